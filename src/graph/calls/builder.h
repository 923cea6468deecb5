/* What builder calls share, and the form that each has:
 *
 *     tac_value tac_relu(tac_value x)
 *     {
 *         tac_graph *g = TAC_ENTER("relu", x);
 *         tac_check_type(x, TAC_SIGNED_NUMBERS);
 *         return tac_leave(g, tac_max(x, tac_scalar(x, 0)));
 *     }
 */
#ifndef TAC_GRAPH_CALLS_BUILDER_H
#define TAC_GRAPH_CALLS_BUILDER_H

#include "graph/core/checks.h"
#include "graph/known/known.h"
#include "graph/ops/add_node.h"
#include "graph/sizes/require.h"

/* A constant of rank 0, converted as by tac_cast. */
tac_value tac_number(tac_graph *g, tac_dtype dtype, double number);
/* The i64 vector start, start + 1 ... */
tac_value tac_count_from(tac_graph *g, tac_dim start, tac_dim count);
/* Adds a random node. If the values `beside` it are inside loops, it draws for all their turns
 * beforehand, and gives this turn's part. */
tac_value tac_draw(tac_graph *g, tac_node node, const tac_value *beside, size_t count);

#endif
