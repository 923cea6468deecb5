/* The top k of a softmax need only k divisions, and no line of probabilities: a softmax keeps the
 * order of its input, so the input is ranked instead. Elements whose probabilities round to the
 * same number then come in the order of their inputs, rather than of their positions. It leaves
 * alone short lines, and a softmax that anything else reads. */
#include "opt/plan/fuse/patterns.h"
#include "opt/rewrite/nodes.h"

enum { LONG_LINE = 128 };

static bool is_long_along(tac_value softmax, int axis)
{
    const tac_node *node = tac_node_of(softmax);
    return node->dtype == TAC_F32 && !node->attrs.softmax.log && node->attrs.softmax.axis == axis &&
           !tac_proven_at_most(softmax.graph, node->shape.dims[axis], LONG_LINE);
}

static bool ranks_downwards(const tac_node *node)
{
    return node->op == TAC_OP_RANK && node->attrs.rank.order == TAC_DESCENDING;
}

tac_value tac_rank_before_softmax(tac_value rank)
{
    const tac_node *node = tac_node_of(rank);
    tac_value softmax = tac_operand(rank, 0), x = tac_operand(softmax, 0);
    if (!ranks_downwards(node) || !is_long_along(softmax, node->attrs.rank.axis))
        return rank;
    return tac_rebuild(rank.graph, node, &x, 1);
}

tac_value tac_gather_top_softmax(tac_value gather)
{
    int axis = tac_node_of(gather)->attrs.index.axis;
    tac_value softmax = tac_operand(gather, 0), x = tac_operand(softmax, 0),
              indices = tac_operand(gather, 1);
    const tac_node *rank = tac_node_of(indices);
    if (!ranks_downwards(rank) || rank->inputs[0] != x.id || rank->attrs.rank.axis != axis ||
        !is_long_along(softmax, axis))
        return gather;
    tac_node merged = {.op = TAC_OP_TOP_SOFTMAX, .attrs.axis = axis};
    return tac_emit(gather.graph, merged, TAC_VALUES(x, indices));
}
