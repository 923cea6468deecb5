/* The top k of a softmax need only k divisions, and no line of probabilities: a softmax keeps the
 * order of its input, so the input is ranked instead. Elements whose probabilities round to the
 * same number then come in the order of their inputs, rather than of their positions. It leaves
 * alone short lines, and a softmax that anything else reads. */
#include "opt/passes.h"
#include "opt/rewrite/nodes.h"

enum { LONG_LINE = 128 };

static bool is_long_softmax(tac_value value, int axis)
{
    const tac_node *node = tac_node_of(value);
    return node->op == TAC_OP_SOFTMAX && node->dtype == TAC_F32 && !node->attrs.softmax.log &&
           node->attrs.softmax.axis == axis &&
           !tac_proven_at_most(value.graph, node->shape.dims[axis], LONG_LINE);
}

static bool ranks_downwards(const tac_node *node)
{
    return node->op == TAC_OP_RANK && node->attrs.rank.order == TAC_DESCENDING;
}

static tac_value merge(tac_rewriter *rewriter, tac_value value, void *user)
{
    (void)user;
    const tac_node *node = tac_node_of(value);
    tac_value softmax = tac_operand(value, 0), x = tac_operand(softmax, 0);
    if (ranks_downwards(node) && is_long_softmax(softmax, node->attrs.rank.axis) &&
        tac_use_count(rewriter, softmax.id) <= 2)
        return tac_rebuild(value.graph, node, &x, 1);

    tac_value indices = tac_operand(value, 1);
    const tac_node *rank = tac_node_of(indices);
    if (node->op != TAC_OP_GATHER_ELEMENTS || !ranks_downwards(rank) || rank->inputs[0] != x.id ||
        rank->attrs.rank.axis != node->attrs.index.axis ||
        !is_long_softmax(softmax, node->attrs.index.axis) ||
        tac_use_count(rewriter, softmax.id) != 1)
        return value;
    tac_node merged = {.op = TAC_OP_TOP_SOFTMAX, .attrs.axis = node->attrs.index.axis};
    return tac_emit(value.graph, merged, TAC_VALUES(x, indices));
}

size_t tac_merge_top_softmax(tac_graph *g)
{
    return tac_rewrite(g, merge, NULL);
}
