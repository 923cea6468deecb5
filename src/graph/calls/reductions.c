/* The builder calls that combine or order elements, and are one primitive. */
#include "graph/calls/broadcast.h"

static tac_value keep_or_drop(tac_value reduced, tac_axes axes, tac_keep keep)
{
    if (!tac_check_range(reduced.graph, "`keep`", keep, TAC_KEEP_AXES, TAC_DROP_AXES))
        return reduced;
    return keep == TAC_DROP_AXES ? tac_squeeze(reduced, axes) : reduced;
}

static tac_value reduce(const char *call, tac_reduce_attrs attrs, tac_value x, tac_axes axes,
                        tac_keep keep)
{
    tac_graph *g = TAC_ENTER(call, x);
    if (tac_resolve_axes(x, axes, &attrs.axes) && attrs.axes)
        x = tac_emit(g, (tac_node){.op = TAC_OP_REDUCE, .attrs.reduce = attrs}, &x, 1);
    return tac_leave(g, keep_or_drop(x, axes, keep));
}

tac_value tac_reduce_sum(tac_value x, tac_axes axes, tac_keep keep)
{
    return reduce("reduce_sum", (tac_reduce_attrs){.combine = TAC_OP_ADD}, x, axes, keep);
}

tac_value tac_reduce_mean(tac_value x, tac_axes axes, tac_keep keep)
{
    return reduce("reduce_mean", (tac_reduce_attrs){.combine = TAC_OP_ADD, .mean = true}, x, axes,
                  keep);
}

tac_value tac_reduce_product(tac_value x, tac_axes axes, tac_keep keep)
{
    return reduce("reduce_product", (tac_reduce_attrs){.combine = TAC_OP_MUL}, x, axes, keep);
}

tac_value tac_reduce_min(tac_value x, tac_axes axes, tac_keep keep)
{
    return reduce("reduce_min", (tac_reduce_attrs){.combine = TAC_OP_MIN}, x, axes, keep);
}

tac_value tac_reduce_max(tac_value x, tac_axes axes, tac_keep keep)
{
    return reduce("reduce_max", (tac_reduce_attrs){.combine = TAC_OP_MAX}, x, axes, keep);
}

static tac_value top_indices(tac_value x, tac_dim count, int axis, tac_order order)
{
    tac_resolve_axis(x, &axis);
    tac_node node = {.op = TAC_OP_RANK, .shape = tac_shape_of(x), .attrs.rank = {axis, order}};
    node.shape.dims[axis] = count;
    return tac_emit(x.graph, node, &x, 1);
}

static tac_value extreme(const char *call, tac_order order, tac_value x, int axis, tac_keep keep)
{
    tac_graph *g = TAC_ENTER(call, x);
    return tac_leave(g, keep_or_drop(top_indices(x, 1, axis, order), TAC_AXES(axis), keep));
}

tac_value tac_argmin(tac_value x, int axis, tac_keep keep)
{
    return extreme("argmin", TAC_ASCENDING, x, axis, keep);
}

tac_value tac_argmax(tac_value x, int axis, tac_keep keep)
{
    return extreme("argmax", TAC_DESCENDING, x, axis, keep);
}

tac_ranked tac_top_k(tac_value x, tac_dim k, int axis, tac_order order)
{
    tac_graph *g = TAC_ENTER("top_k", x);
    tac_value indices = top_indices(x, k, axis, order);
    tac_value values = tac_leave(g, tac_gather_elements(x, indices, axis));
    return (tac_ranked){values, tac_ok(g) ? indices : values};
}

tac_ranked tac_sort(tac_value x, int axis, tac_order order)
{
    tac_graph *g = TAC_ENTER("sort", x);
    tac_ranked sorted = tac_top_k(x, tac_dim_of(x, axis), axis, order);
    tac_leave(g, x);
    return sorted;
}

static tac_value softmax(const char *call, tac_value x, tac_softmax_attrs attrs)
{
    tac_graph *g = TAC_ENTER(call, x);
    return tac_leave(g,
                     tac_emit(g, (tac_node){.op = TAC_OP_SOFTMAX, .attrs.softmax = attrs}, &x, 1));
}

tac_value tac_softmax(tac_value x, int axis)
{
    return softmax("softmax", x, (tac_softmax_attrs){axis, false});
}

tac_value tac_log_softmax(tac_value x, int axis)
{
    return softmax("log_softmax", x, (tac_softmax_attrs){axis, true});
}

/* An operand of a product of this shape, with the product's first two axes as one. */
static tac_value merge_leading_axes(tac_value x, const tac_shape *product)
{
    tac_shape own = tac_shape_of(x), full = *product, merged = {.rank = product->rank - 1};
    if (own.rank < merged.rank)
        return x;
    for (int axis = 2; axis < full.rank; axis++)
        merged.dims[axis - 1] = full.dims[axis] = own.dims[axis + own.rank - full.rank];
    merged.dims[0] = tac_dim_mul(x.graph, full.dims[0], full.dims[1]);
    return tac_reshape(tac_broadcast(x, full), merged);
}

/* Only the axes before the last two broadcast. */
static tac_value ready_to_multiply(tac_value x, tac_value other)
{
    tac_shape batch = tac_shape_of(other);
    for (int back = 1; back <= 2 && back <= batch.rank; back++)
        batch.dims[batch.rank - back] = 1;
    return tac_ready_to_broadcast(x, batch);
}

tac_value tac_matmul(tac_value a, tac_value b)
{
    tac_graph *g = TAC_ENTER("matmul", a, b);
    if (!tac_check_same_type(a, b) || !tac_check_rank(a, 1, TAC_MAX_RANK) ||
        !tac_check_rank(b, 1, TAC_MAX_RANK))
        return tac_leave(g, a);

    /* A vector is a matrix for as long as the product takes. */
    tac_axes added = {0};
    if (tac_shape_of(a).rank == 1) {
        a = tac_unsqueeze(a, TAC_AXES(0));
        added.dims[added.rank++] = -2;
    }
    if (tac_shape_of(b).rank == 1) {
        b = tac_unsqueeze(b, TAC_AXES(1));
        added.dims[added.rank++] = -1;
    }
    a = ready_to_multiply(a, b);
    b = ready_to_multiply(b, a);
    tac_value product = tac_emit(g, (tac_node){.op = TAC_OP_MATMUL}, TAC_VALUES(a, b));
    tac_shape shape = tac_shape_of(product);
    if (shape.rank == TAC_MAX_RANK) { /* Packing an operand takes one more axis. */
        a = merge_leading_axes(a, &shape);
        b = merge_leading_axes(b, &shape);
        product = tac_reshape(tac_matmul(a, b), shape);
    }
    return tac_leave(g, tac_squeeze(product, added));
}
