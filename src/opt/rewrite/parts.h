/* Computing a box of a value from boxes of its operands. */
#ifndef TAC_OPT_REWRITE_PARTS_H
#define TAC_OPT_REWRITE_PARTS_H

#include "opt/rewrite/nodes.h"

/* Whether the operator can compute just this range of an axis. */
bool tac_can_cut(tac_value value, int axis, tac_axis_range range);
/* What the ends of such a range must be multiples of. */
int64_t tac_cut_grain(tac_value value, int axis);

/* The axis of an operand that runs alongside `axis` of the result, or -1. */
int tac_matching_axis(tac_value value, int axis, uint32_t operand);

/* What a range of a filter's result lies over, which may pass the ends of its operand. */
tac_axis_range tac_under_filter(tac_value filter, int axis, tac_axis_range range);
/* The part of a range, of step 1, that lies within an axis. They must meet or touch. */
tac_axis_range tac_clip_range(tac_value value, int axis, tac_axis_range range);

/* The box of one operand that such a box of the value needs. */
tac_box tac_operand_needs(tac_value value, const tac_box *box, uint32_t operand);

/* Builds that box of the value from just those boxes of its operands. */
tac_value tac_compute_part(tac_value value, const tac_box *box, const tac_value *operands);

#endif
