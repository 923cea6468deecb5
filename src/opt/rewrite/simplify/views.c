/* Drops views that change nothing, and merges chains of them. */
#include "opt/rewrite/simplify/rules.h"

/* A view of one element repeated is that element repeated. */
static bool is_splat(tac_value value)
{
    return tac_op_of(value) == TAC_OP_BROADCAST && tac_fixed_count(tac_operand(value, 0)) == 1;
}

/* True if the axes longer than 1 keep their order, so that no element moves. */
static bool moves_only_unit_axes(const tac_node *transpose)
{
    int previous = -1;
    for (int axis = 0; axis < transpose->shape.rank; axis++) {
        if (transpose->shape.dims[axis] == 1)
            continue;
        if (transpose->attrs.order[axis] < previous)
            return false;
        previous = transpose->attrs.order[axis];
    }
    return true;
}

static tac_value simplify_transpose(tac_value value, tac_value x)
{
    tac_node node = *tac_node_of(value);
    /* Streaming follows a flexible axis more surely through a transpose than a reshape. */
    if (moves_only_unit_axes(&node) && tac_fixed_count(value) >= 0)
        return tac_reshaped(x, node.shape);
    bool moves = false;
    for (int axis = 0; axis < node.shape.rank; axis++)
        moves |= node.attrs.order[axis] != axis;
    return !moves || tac_op_of(x) == TAC_OP_TRANSPOSE ? tac_transposed(x, node.attrs.order) : value;
}

static tac_value simplify_slice(tac_value value, tac_value x)
{
    tac_box box = tac_box_of(value);
    return tac_is_whole(x, &box) || tac_op_of(x) == TAC_OP_SLICE ? tac_sliced(x, &box) : value;
}

static tac_value simplify_broadcast(tac_value value, tac_value x)
{
    tac_shape shape = tac_shape_of(value);
    if (tac_has_shape(x, &shape) ||
        (tac_fixed_count(x) > 0 && tac_fixed_count(x) == tac_fixed_count(value)))
        return tac_reshaped(x, shape);
    return tac_op_of(x) == TAC_OP_BROADCAST ? tac_broadcast(tac_operand(x, 0), shape) : value;
}

tac_value tac_simplify_views(tac_rewriter *rewriter, tac_value value, void *user)
{
    (void)rewriter, (void)user;
    tac_op op = tac_op_of(value);
    if (!tac_op_is_view(op))
        return value;
    tac_value x = tac_operand(value, 0);
    tac_shape shape = tac_shape_of(value);
    if (is_splat(x))
        return tac_broadcast(tac_reshaped(tac_operand(x, 0), TAC_SCALAR), shape);

    switch (op) {
    case TAC_OP_RESHAPE:
        return tac_has_shape(x, &shape) || tac_op_of(x) == op ? tac_reshaped(x, shape) : value;
    case TAC_OP_TRANSPOSE:
        return simplify_transpose(value, x);
    case TAC_OP_SLICE:
        return simplify_slice(value, x);
    case TAC_OP_BROADCAST:
        return simplify_broadcast(value, x);
    default:
        return value;
    }
}
