/* The builder calls that rearrange axes, join tensors or index them. */
#include "graph/calls/builder.h"

static tac_value with_shape(tac_value x, tac_shape shape)
{
    if (tac_same_shape(&tac_node_of(x)->shape, &shape))
        return x;
    return tac_emit(x.graph, (tac_node){.op = TAC_OP_RESHAPE, .shape = shape}, &x, 1);
}

/* The size that gives `shape`, in which it stands as 1, as many elements as x has. */
static tac_dim missing_size(tac_value x, tac_shape shape)
{
    /* Cancelling first keeps the quotient simple, and right for empty tensors. */
    tac_shape given = tac_shape_of(x);
    for (int i = 0; i < shape.rank; i++)
        for (int k = 0; k < given.rank; k++)
            if (given.dims[k] == shape.dims[i])
                given.dims[k] = shape.dims[i] = 1;
    tac_graph *g = x.graph;
    return tac_dim_div(g, tac_element_count(g, &given), tac_element_count(g, &shape));
}

tac_value tac_reshape(tac_value x, tac_shape shape)
{
    tac_graph *g = TAC_ENTER("reshape", x);
    if (!tac_check_range(g, "the rank", shape.rank, 0, TAC_MAX_RANK))
        return tac_leave(g, x);
    int missing = -1;
    for (int axis = 0; axis < shape.rank; axis++) {
        if (shape.dims[axis] == -1 && missing >= 0)
            tac_refuse(g, TAC_ERR_SHAPE, "the shape is %s, but only one size may be -1.",
                       tac_show_shape(g, shape));
        missing = shape.dims[axis] == -1 ? axis : missing;
    }
    if (missing >= 0) {
        shape.dims[missing] = 1;
        shape.dims[missing] = missing_size(x, shape);
    }
    return tac_leave(g, with_shape(x, shape));
}

/* Whether a squeeze of all axes drops one of this size. A rank cannot be flexible, so a size that
 * may be more than 1 stays, and a call in which it is 1 is refused. */
static bool is_dropped(tac_graph *g, tac_dim size)
{
    if (tac_dim_is_fixed(size))
        return size == 1;
    if (tac_proven_at_most(g, size, 1))
        return true;
    tac_dim slack = tac_dim_max(g, tac_dim_sub(g, size, 2), tac_dim_mul(g, size, -1));
    if (tac_ok(g) && !tac_proven_at_most(g, 0, slack)) {
        const char *message = tac_check_message(
            g, "the rank would change, so %s must not be 1. Squeeze listed axes, or fix the size.",
            tac_show_dim(g, size));
        tac_add_check(g, (tac_size_check){slack, false, message});
    }
    return false;
}

tac_value tac_squeeze(tac_value x, tac_axes axes)
{
    tac_graph *g = TAC_ENTER("squeeze", x);
    tac_shape given = tac_shape_of(x), shape = {0};
    uint32_t mask;
    tac_resolve_axes(x, axes, &mask);
    for (int axis = 0; axis < given.rank; axis++) {
        if (axes.rank < 0 ? is_dropped(g, given.dims[axis]) : mask >> axis & 1)
            tac_check_size(x, axis, 1);
        else
            shape.dims[shape.rank++] = given.dims[axis];
    }
    return tac_leave(g, with_shape(x, shape));
}

tac_value tac_unsqueeze(tac_value x, tac_axes axes)
{
    tac_graph *g = TAC_ENTER("unsqueeze", x);
    tac_shape given = tac_shape_of(x), shape = {0};
    if (!tac_check_range(g, "the number of new axes", axes.rank, 0, TAC_MAX_RANK - given.rank))
        return tac_leave(g, x);
    shape.rank = given.rank + axes.rank;
    for (int i = 0; i < axes.rank; i++) {
        if (!tac_check_range(g, "a new axis", axes.dims[i], -shape.rank, shape.rank - 1))
            break;
        tac_dim *size = &shape.dims[axes.dims[i] < 0 ? axes.dims[i] + shape.rank : axes.dims[i]];
        if ((*size)++)
            tac_refuse(g, TAC_ERR_ARGUMENT, "the axes %s repeat one.", tac_show_shape(g, axes));
    }
    for (int axis = 0, next = 0; axis < shape.rank; axis++)
        if (shape.dims[axis] == 0)
            shape.dims[axis] = given.dims[next++];
    return tac_leave(g, with_shape(x, shape));
}

tac_value tac_transpose(tac_value x, tac_axes order)
{
    tac_graph *g = TAC_ENTER("transpose", x);
    int rank = tac_node_of(x)->shape.rank;
    uint32_t mask;
    if (tac_resolve_axes(x, order, &mask) && mask != (1U << rank) - 1)
        tac_refuse(g, TAC_ERR_SHAPE, "%s, but the order %s does not list each of its axes.",
                   tac_show(x), tac_show_shape(g, order));

    tac_node node = {.op = TAC_OP_TRANSPOSE};
    bool moves = false;
    for (int axis = 0; axis < rank && tac_ok(g); axis++) {
        node.attrs.order[axis] =
            order.rank < 0 ? rank - 1 - axis : ((int)order.dims[axis] + rank) % rank;
        moves |= node.attrs.order[axis] != axis;
    }
    return tac_leave(g, moves ? tac_emit(g, node, &x, 1) : x);
}

tac_value tac_unfold(tac_value x, int axis, int64_t length, int64_t hop)
{
    tac_graph *g = TAC_ENTER("unfold", x);
    tac_node node = {.op = TAC_OP_UNFOLD, .attrs.unfold = {axis, length, hop}};
    return tac_leave(g, tac_emit(g, node, &x, 1));
}

tac_value tac_concat(const tac_value *parts, size_t count, int axis)
{
    tac_graph *g = tac_enter("concat", parts, count);
    if (g && count == 1 && tac_resolve_axis(parts[0], &axis))
        return tac_leave(g, parts[0]);
    tac_node node = {.op = TAC_OP_CONCAT, .attrs.axis = axis};
    return tac_leave(g, tac_emit(g, node, parts, g ? count : 0));
}

static tac_value indexed(tac_op op, tac_index_attrs attrs, const tac_value *operands, size_t count)
{
    tac_graph *g = tac_enter(tac_op_name(op), operands, count);
    return tac_leave(g, tac_emit(g, (tac_node){.op = op, .attrs.index = attrs}, operands, count));
}

tac_value tac_gather(tac_value x, tac_value indices, int axis)
{
    return indexed(TAC_OP_GATHER, (tac_index_attrs){.axis = axis}, TAC_VALUES(x, indices));
}

tac_value tac_gather_elements(tac_value x, tac_value indices, int axis)
{
    return indexed(TAC_OP_GATHER_ELEMENTS, (tac_index_attrs){.axis = axis}, TAC_VALUES(x, indices));
}

tac_value tac_gather_nd(tac_value x, tac_value indices, int batch_axes)
{
    return indexed(TAC_OP_GATHER_ND, (tac_index_attrs){.axis = batch_axes}, TAC_VALUES(x, indices));
}

tac_value tac_scatter_elements(tac_value x, tac_value indices, tac_value updates, int axis,
                               tac_scatter_mode mode)
{
    return indexed(TAC_OP_SCATTER_ELEMENTS, (tac_index_attrs){axis, mode},
                   TAC_VALUES(x, indices, updates));
}

tac_value tac_scatter_nd(tac_value x, tac_value indices, tac_value updates, tac_scatter_mode mode)
{
    return indexed(TAC_OP_SCATTER_ND, (tac_index_attrs){0, mode}, TAC_VALUES(x, indices, updates));
}

tac_value tac_each_frame(tac_value x, int axis)
{
    tac_graph *g = TAC_ENTER("each_frame", x);
    tac_node node = {.op = TAC_OP_EACH_FRAME, .attrs.axis = axis};
    return tac_leave(g, tac_emit(g, node, &x, 1));
}

tac_value tac_join_frames(tac_value frame, int axis)
{
    tac_graph *g = TAC_ENTER("join_frames", frame);
    if (!tac_resolve_axis(frame, &axis))
        return tac_leave(g, frame);
    const tac_node *split = &g->nodes[frame.id];
    while (split > g->nodes && split->op != TAC_OP_EACH_FRAME)
        split--;
    if (split == g->nodes)
        return tac_leave(g, tac_refuse(g, TAC_ERR_ARGUMENT,
                                       "%s is not a frame. Build it from tac_each_frame.",
                                       tac_show_name(frame)));

    tac_node node = {.op = TAC_OP_JOIN_FRAMES, .shape = tac_shape_of(frame), .attrs.axis = axis};
    node.shape.dims[axis] = g->nodes[split->inputs[0]].shape.dims[split->attrs.axis];
    return tac_leave(g, tac_emit(g, node, &frame, 1));
}
