#include "opt/plan/views.h"

tac_shape tac_view_shape(const tac_view *view)
{
    tac_shape shape = {.rank = view->rank};
    memcpy(shape.dims, view->dims, (size_t)view->rank * sizeof *view->dims);
    return shape;
}

bool tac_same_view(const tac_view *a, const tac_view *b)
{
    if (a->base != b->base || a->dtype != b->dtype || a->rank != b->rank || a->offset != b->offset)
        return false;
    for (int axis = 0; axis < a->rank; axis++)
        if (a->dims[axis] != b->dims[axis] ||
            (a->dims[axis] != 1 && a->strides[axis] != b->strides[axis]))
            return false;
    return true;
}

tac_view tac_packed_view(tac_graph *g, uint32_t base, tac_dtype dtype, const tac_shape *shape,
                         const uint8_t *order)
{
    tac_view view = {
        .base = base, .dtype = dtype, .item = tac_item_size(dtype), .rank = shape->rank};
    tac_dim stride = 1;
    for (int level = shape->rank - 1; level >= 0; level--) {
        int axis = order ? order[level] : level;
        view.dims[axis] = shape->dims[axis];
        view.strides[axis] = shape->dims[axis] == 1 ? 0 : stride;
        stride = tac_dim_mul(g, stride, shape->dims[axis] == 0 ? 1 : shape->dims[axis]);
    }
    return view;
}

/* Axis i of the transposed view is axis order[i] of the other. */
static tac_view permute(tac_view view, const int *order, bool backwards)
{
    tac_view result = view;
    for (int axis = 0; axis < view.rank; axis++) {
        int to = backwards ? order[axis] : axis, from = backwards ? axis : order[axis];
        result.dims[to] = view.dims[from];
        result.strides[to] = view.strides[from];
    }
    return result;
}

tac_view tac_move_view_axis(tac_view view, int from, int to)
{
    for (int step = from < to ? 1 : -1; from != to; from += step) {
        tac_swap64(&view.dims[from], &view.dims[from + step]);
        tac_swap64(&view.strides[from], &view.strides[from + step]);
    }
    return view;
}

tac_view tac_first_row(tac_view view)
{
    view = tac_move_view_axis(view, 0, view.rank - 1);
    view.rank--;
    return view;
}

tac_view tac_broadcast_view(tac_view view, const tac_shape *shape)
{
    tac_view result = view;
    result.rank = shape->rank;
    for (int axis = 0; axis < shape->rank; axis++) {
        int from = axis - (shape->rank - view.rank);
        result.dims[axis] = shape->dims[axis];
        result.strides[axis] = from < 0 || view.dims[from] == 1 ? 0 : view.strides[from];
    }
    return result;
}

tac_view tac_slice_view(tac_graph *g, tac_view view, int axis, tac_dim start, tac_dim count,
                        int64_t step)
{
    if (count != 0)
        view.offset = tac_dim_add(g, view.offset, tac_dim_mul(g, start, view.strides[axis]));
    view.strides[axis] = count == 0 || count == 1 ? 0 : tac_dim_mul(g, view.strides[axis], step);
    view.dims[axis] = count;
    return view;
}

/* Walks both shapes from the inside. The old axes fall into runs that are evenly spaced in memory,
 * and each run must be exactly the product of some new axes.
 * False if the strides are not known to allow it. */
static bool reshape(tac_graph *g, tac_view *view, const tac_shape *shape)
{
    tac_view result = *view;
    result.rank = shape->rank;
    memcpy(result.dims, shape->dims, sizeof result.dims);
    memset(result.strides, 0, sizeof result.strides);

    int old = tac_element_count(g, shape) == 0 ? -1 : view->rank - 1, axis = shape->rank - 1;
    while (old >= 0) {
        tac_dim run = view->dims[old], stride = view->strides[old];
        old--;
        if (run == 1)
            continue;
        for (; old >= 0; old--) {
            if (view->dims[old] != 1 && view->strides[old] != tac_dim_mul(g, stride, run))
                break;
            run = tac_dim_mul(g, run, view->dims[old]);
        }
        /* The outermost run holds all that is left, even where that cannot be proven. */
        tac_dim covered = 1;
        for (; axis >= 0 && (covered != run || old < 0); axis--) {
            result.strides[axis] = shape->dims[axis] == 1 ? 0 : tac_dim_mul(g, stride, covered);
            covered = tac_dim_mul(g, covered, shape->dims[axis]);
        }
        if (covered != run && old >= 0)
            return false;
    }
    *view = result;
    return true;
}

static tac_view unfold(tac_graph *g, tac_view view, const tac_node *node)
{
    int axis = node->attrs.unfold.axis;
    for (int i = view.rank++; i > axis; i--)
        view.strides[i] = view.strides[i - 1];
    view.strides[axis] = tac_dim_mul(g, view.strides[axis], node->attrs.unfold.hop);
    memcpy(view.dims, node->shape.dims, sizeof view.dims);
    return view;
}

bool tac_apply_view(tac_graph *g, tac_view *view, const tac_node *node)
{
    switch (node->op) {
    case TAC_OP_RESHAPE:
        return reshape(g, view, &node->shape);
    case TAC_OP_TRANSPOSE:
        *view = permute(*view, node->attrs.order, false);
        break;
    case TAC_OP_BROADCAST:
        *view = tac_broadcast_view(*view, &node->shape);
        break;
    case TAC_OP_UNFOLD:
        *view = unfold(g, *view, node);
        break;
    case TAC_OP_SLICE:
        for (int axis = 0; axis < view->rank; axis++)
            *view = tac_slice_view(g, *view, axis, node->attrs.slice.start[axis],
                                   node->shape.dims[axis], node->attrs.slice.step[axis]);
        break;
    default: /* The same elements, yet to be cast. */
        memcpy(view->dims, node->shape.dims, sizeof view->dims);
        break;
    }
    return true;
}

bool tac_undo_view(tac_graph *g, tac_view *view, const tac_node *node)
{
    const tac_shape *input = &g->nodes[node->inputs[0]].shape;
    switch (node->op) {
    case TAC_OP_RESHAPE:
        return reshape(g, view, input);
    case TAC_OP_TRANSPOSE:
        *view = permute(*view, node->attrs.order, true);
        return true;
    case TAC_OP_SLICE: /* One that keeps everything is a reversal, and its own inverse. */
        return tac_same_shape(input, &node->shape) && tac_apply_view(g, view, node);
    default:
        return false;
    }
}
