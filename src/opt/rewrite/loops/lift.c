#include "opt/rewrite/loops/lift.h"

tac_shape tac_lifted_shape(tac_dim turns, tac_shape frame)
{
    tac_shape shape = {.rank = frame.rank + 1, .dims = {turns}};
    memcpy(shape.dims + 1, frame.dims, sizeof frame.dims - sizeof *frame.dims);
    return shape;
}

static bool is_lifted(tac_value value, const tac_value *operands, uint32_t i)
{
    return tac_rank_of(operands[i]) > tac_rank_of(tac_operand(value, i));
}

/* With axes of size 1 after the first, so that it broadcasts as it did. */
static tac_value aligned(tac_value lifted, int rank)
{
    while (tac_ok(lifted.graph) && tac_rank_of(lifted) < rank)
        lifted = tac_unsqueeze(lifted, TAC_AXES(1));
    return lifted;
}

static void shift_up(int64_t *per_axis, int64_t first)
{
    memmove(per_axis + 1, per_axis, (TAC_MAX_RANK - 1) * sizeof *per_axis);
    per_axis[0] = first;
}

/* Makes room in the attributes for an axis in front. False if they cannot be. */
static bool shift_axes(tac_node *node)
{
    tac_attrs *attrs = &node->attrs;
    switch (node->op) {
    case TAC_OP_TRANSPOSE:
        for (int axis = node->shape.rank - 1; axis >= 0; axis--)
            attrs->order[axis] = axis ? attrs->order[axis - 1] + 1 : 0;
        return true;
    case TAC_OP_SLICE:
        shift_up(attrs->slice.start, 0);
        shift_up(attrs->slice.step, 1);
        return true;
    case TAC_OP_REDUCE:
    case TAC_OP_SCAN:
        attrs->reduce.axes <<= 1;
        return true;
    case TAC_OP_NORMALIZE:
        attrs->normalize.axes <<= 1;
        return true;
    case TAC_OP_SOFTMAX:
        attrs->softmax.axis++;
        return true;
    case TAC_OP_GATHER:
        attrs->index.axis++;
        return true;
    case TAC_OP_CONCAT:
        attrs->axis++;
        return true;
    default:
        return node->op == TAC_OP_RESHAPE;
    }
}

tac_value tac_lift(tac_value value, tac_value *operands)
{
    tac_node node = *tac_node_of(value);
    tac_dim turns = 1;
    for (uint32_t i = 0; i < node.input_count; i++)
        if (is_lifted(value, operands, i) && tac_dim_of(operands[i], 0) != 1)
            turns = tac_dim_of(operands[i], 0);
    if (node.shape.rank == TAC_MAX_RANK)
        return TAC_NONE;
    node.shape = tac_lifted_shape(turns, node.shape);

    bool broadcasts =
        tac_op_is_elementwise(node.op) || node.op == TAC_OP_MATMUL || node.op == TAC_OP_BROADCAST;
    if (node.op == TAC_OP_GATHER && is_lifted(value, operands, 1)) {
        if (is_lifted(value, operands, 0) || node.attrs.index.axis != 0)
            return TAC_NONE;
    } else if (!broadcasts && !shift_axes(&node)) {
        return TAC_NONE;
    }
    for (uint32_t i = 0; i < node.input_count; i++) {
        if (broadcasts && is_lifted(value, operands, i))
            operands[i] = aligned(operands[i], node.shape.rank);
        if (node.op == TAC_OP_CONCAT)
            operands[i] = tac_broadcast(
                operands[i], tac_lifted_shape(turns, tac_shape_of(tac_operand(value, i))));
    }
    return tac_rebuild(value.graph, &node, operands, node.input_count);
}
