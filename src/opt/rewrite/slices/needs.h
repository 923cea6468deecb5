/* What each operator needs of its operands to compute one box of its result. */
#ifndef TAC_OPT_REWRITE_SLICES_NEEDS_H
#define TAC_OPT_REWRITE_SLICES_NEEDS_H

#include "opt/rewrite/nodes.h"

/* Makes the box whole along each axis that the operator cannot compute a part of. */
void tac_widen_to_computable(tac_value value, tac_box *box);

/* The box of one operand that such a box needs. */
tac_box tac_operand_needs(tac_value value, const tac_box *box, uint32_t operand);

/* Builds that box of the value from just those boxes of its operands. */
tac_value tac_compute_part(tac_value value, const tac_box *box, const tac_value *operands);

#endif
