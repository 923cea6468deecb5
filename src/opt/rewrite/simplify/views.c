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

/* The view, built by a call that merges it with what is beneath. */
static tac_value merged(tac_value view, tac_value x)
{
    const tac_node node = *tac_node_of(view);
    tac_box box;
    switch (node.op) {
    case TAC_OP_RESHAPE:
        return tac_reshaped(x, node.shape);
    case TAC_OP_TRANSPOSE:
        /* Streaming follows a flexible axis more surely through a transpose than a reshape. */
        if (moves_only_unit_axes(&node) && tac_fixed_count(view) >= 0)
            return tac_reshaped(x, node.shape);
        return tac_transposed(x, node.attrs.order);
    case TAC_OP_SLICE:
        box = tac_box_of(view);
        return tac_sliced(x, &box);
    case TAC_OP_BROADCAST:
        if (tac_has_shape(x, &node.shape) ||
            (tac_fixed_count(x) > 0 && tac_fixed_count(x) == tac_fixed_count(view)))
            return tac_reshaped(x, node.shape);
        return tac_op_of(x) == node.op ? tac_broadcast(tac_operand(x, 0), node.shape) : view;
    default:
        return view;
    }
}

tac_value tac_simplify_views(tac_rewriter *rewriter, tac_value value, void *user)
{
    (void)rewriter, (void)user;
    tac_value x = tac_operand(value, 0);
    if (tac_op_is_view(tac_op_of(value)) && is_splat(x))
        return tac_broadcast(tac_reshaped(tac_operand(x, 0), TAC_SCALAR), tac_shape_of(value));
    tac_value result = merged(value, x);
    bool same = tac_op_of(result) == tac_op_of(value) && tac_operand(result, 0).id == x.id;
    return same ? value : result;
}
