/* Doing a loop's work for all turns at once. A lifted value has one more axis, in front, which
 * counts the turns, or has size 1 if the value is the same on all. */
#ifndef TAC_OPT_REWRITE_LOOPS_LIFT_H
#define TAC_OPT_REWRITE_LOOPS_LIFT_H

#include "opt/rewrite/nodes.h"

/* The node of `value` on `operands`, which it overwrites. Each is the node's own, or that lifted,
 * as at least one is. None if the operator cannot be lifted. */
tac_value tac_lift(tac_value value, tac_value *operands);

/* `frame` with `turns` in front. */
tac_shape tac_lifted_shape(tac_dim turns, tac_shape frame);

#endif
