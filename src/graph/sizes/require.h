/* Relations between sizes, which are proven while building or else checked by each call. */
#ifndef TAC_GRAPH_SIZES_REQUIRE_H
#define TAC_GRAPH_SIZES_REQUIRE_H

#include "graph/sizes/sizes.h"

/* False, refusing nothing, if the relation can never hold. If it may, and cannot be proven, each
 * call checks it and reports `rule`, such as "the window must fit the input". */
bool tac_require_equal(tac_graph *g, tac_dim a, tac_dim b, const char *rule);
bool tac_require_at_most(tac_graph *g, tac_dim a, tac_dim b, const char *rule);

/* Takes on a check from another graph, whose slack is now a size of `g`, unless it is proven. */
void tac_carry_check(tac_graph *g, tac_size_check check);

/* These two refuse, with a full message, where they return false. The axis is not negative. */
bool tac_check_size(tac_value x, int axis, tac_dim size);
/* x has this shape. `what` names it, such as "the updates". */
bool tac_check_shape(tac_value x, const char *what, tac_shape shape);

#endif
