/* The walk that passes share. It takes time in proportion to the graph's size. */
#ifndef TAC_GRAPH_OPS_REWRITE_H
#define TAC_GRAPH_OPS_REWRITE_H

#include "graph/ops/add_node.h"

typedef struct tac_rewriter tac_rewriter;

/* Returns `value` to keep it, or a value of the same type and shape to take its place: an earlier
 * one, or one made with builder calls, whose nodes get the old one's name. The node's inputs are
 * already their replacements. Nodes that a rule builds are not offered to it in the same walk. */
typedef tac_value tac_rule(tac_rewriter *rewriter, tac_value value, void *user);

/* Offers each live node to the rule, in order; then points the ports at the replacements and
 * sweeps, which renumbers the nodes. Returns how many were replaced. A failure sticks to `g`. */
size_t tac_rewrite(tac_graph *g, tac_rule *rule, void *user);

/* How many operands of live nodes, outputs and states read this node now. Readers that the walk has
 * not reached count too. It is 0 for a node that the running rule has just built. */
size_t tac_use_count(const tac_rewriter *rewriter, tac_id id);

/* The id that the node on offer had before the walk, for facts gathered beforehand. */
tac_id tac_original_id(const tac_rewriter *rewriter);

/* A node like `node`, with the same attributes, on other inputs. Its type and shape are inferred
 * again, except where they are what the node asks for. */
tac_value tac_rebuild(tac_graph *g, const tac_node *node, const tac_value *inputs, size_t count);

#endif
