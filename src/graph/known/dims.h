/* Evaluating small tensors whose elements are flexible sizes. */
#ifndef TAC_GRAPH_KNOWN_DIMS_H
#define TAC_GRAPH_KNOWN_DIMS_H

#include "graph/ops/operators.h"

/* A node's elements as sizes, from its `data` or `dims`. False if some cannot be written so. */
bool tac_read_as_dims(const tac_graph *g, tac_id id, tac_dim *dims);

/* Works out, as sizes, the elements of a small node whose inputs are known. */
bool tac_evaluate_as_dims(tac_graph *g, const tac_node *node, tac_dim *result);

/* No size has this handle. */
#define TAC_UNKNOWN_DIM TAC_UPTO(0)
/* An elementwise operator, whose result has this type, on sizes; or TAC_UNKNOWN_DIM. */
tac_dim tac_compute_dim(tac_graph *g, tac_op op, tac_dtype dtype, const tac_dim *x);
/* A tensor may overflow where a size may not, so that is no mistake. False if the graph had failed,
 * for this or any other reason. */
bool tac_forgive_overflow(tac_graph *g);

/* a / b towards zero, for b >= 0. */
tac_dim tac_truncated_quotient(tac_graph *g, tac_dim a, tac_dim b);

/* Whether a node makes whole numbers of its input; and if so, the same as tac_evaluate_as_dims for
 * an input that is a fraction of sizes. */
bool tac_rounds(const tac_node *node);
bool tac_round_as_dims(tac_graph *g, const tac_node *node, tac_dim *result);

#endif
