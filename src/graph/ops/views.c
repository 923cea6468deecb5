/* Operators that give another way to index the same elements. */
#include "graph/ops/operators.h"

#include <inttypes.h>

void tac_infer_reshape(tac_graph *g, tac_node *node)
{
    tac_value x = tac_input_of(g, node, 0);
    tac_dim given = tac_element_count(g, tac_input_shape(g, node, 0));
    tac_dim asked = tac_element_count(g, &node->shape);
    if (!tac_require_equal(g, given, asked, "a reshape keeps the number of elements"))
        tac_refuse(g, TAC_ERR_SHAPE,
                   "%s, with %s elements, but %s has %s; the counts must match. Write -1 for one "
                   "size to have it worked out.",
                   tac_show(x), tac_show_dim(g, given), tac_show_shape(g, node->shape),
                   tac_show_dim(g, asked));
}

void tac_evaluate_reshape(tac_evaluation *e)
{
    tac_tensor view = tac_packed(e->in->data, e->in->dtype, e->out.shape);
    tac_copy_tensor(&e->out, &view);
}

void tac_infer_transpose(tac_graph *g, tac_node *node)
{
    tac_axes order = {.rank = node->shape.rank};
    for (int axis = 0; axis < order.rank; axis++)
        order.dims[axis] = node->attrs.order[axis];
    uint32_t mask;
    if (!tac_resolve_axes(tac_input_of(g, node, 0), order, &mask))
        return;
    for (int axis = 0; axis < order.rank; axis++)
        node->shape.dims[axis] = tac_input_shape(g, node, 0)->dims[order.dims[axis]];
}

void tac_evaluate_transpose(tac_evaluation *e)
{
    tac_tensor view = *e->in;
    view.shape = e->out.shape;
    for (int axis = 0; axis < view.shape.rank; axis++)
        view.strides[axis] = e->in->strides[e->node->attrs.order[axis]];
    tac_copy_tensor(&e->out, &view);
}

const tac_attribute tac_transpose_attributes[] = {
    TAC_ATTRIBUTE("order", INT, order, TAC_PER_AXIS),
    {0},
};

/* Whoever makes a slice with flexible sizes sees to it that they fit. */
static void check_places(tac_value x, tac_slice_attrs *slice, const tac_shape *counts)
{
    if (!tac_check_rank(x, counts->rank, counts->rank))
        return;
    for (int axis = 0; axis < counts->rank; axis++) {
        tac_dim count = counts->dims[axis], size = tac_dim_of(x, axis);
        if (count == 0)
            slice->start[axis] = 0;
        if (count == 0 || count == 1)
            slice->step[axis] = 1;
        tac_dim start = slice->start[axis];
        if (count <= 0 || !tac_dim_is_fixed(start) || !tac_dim_is_fixed(size))
            continue;
        int64_t last = tac_size_apply(TAC_DIM_ADD, start,
                                      tac_size_apply(TAC_DIM_MUL, count - 1, slice->step[axis]));
        if (tac_min64(start, last) < 0 || tac_max64(start, last) >= size)
            tac_refuse(x.graph, TAC_ERR_SHAPE,
                       "%s, so its axis %d has no elements %" PRId64 " to %" PRId64 ".",
                       tac_show(x), axis, start, last);
    }
}

void tac_infer_slice(tac_graph *g, tac_node *node)
{
    check_places(tac_input_of(g, node, 0), &node->attrs.slice, &node->shape);
}

void tac_evaluate_slice(tac_evaluation *e)
{
    tac_tensor view = tac_slice_tensor(e->in, &e->node->attrs.slice, &e->out.shape);
    tac_copy_tensor(&e->out, &view);
}

const tac_attribute tac_slice_attributes[] = {
    TAC_ATTRIBUTE("start", DIM, slice.start, TAC_PER_AXIS),
    TAC_ATTRIBUTE("step", I64, slice.step, TAC_PER_AXIS),
    {0},
};

void tac_infer_slice_assign(tac_graph *g, tac_node *node)
{
    tac_value x = tac_input_of(g, node, 0);
    if (tac_check_same_type(x, tac_input_of(g, node, 1)))
        check_places(x, &node->attrs.slice, tac_input_shape(g, node, 1));
}

void tac_evaluate_slice_assign(tac_evaluation *e)
{
    const tac_tensor *update = &e->in[1];
    tac_copy_tensor(&e->out, &e->in[0]);
    if (tac_count_of(&update->shape) > 0) {
        tac_tensor view = tac_slice_tensor(&e->out, &e->node->attrs.slice, &update->shape);
        tac_copy_tensor(&view, update);
    }
}

void tac_infer_broadcast(tac_graph *g, tac_node *node)
{
    const tac_shape *given = tac_input_shape(g, node, 0);
    int added = node->shape.rank - given->rank;
    bool fits = added >= 0;
    for (int axis = 0; fits && axis < given->rank; axis++)
        fits = given->dims[axis] == 1 ||
               tac_require_equal(g, given->dims[axis], node->shape.dims[added + axis],
                                 "a flexible size never broadcasts if it can exceed 1");
    if (!fits)
        tac_refuse(g, TAC_ERR_SHAPE,
                   "%s, which does not broadcast to %s; counted from the back, each of its sizes "
                   "must match or be 1.",
                   tac_show(tac_input_of(g, node, 0)), tac_show_shape(g, node->shape));
}

void tac_evaluate_broadcast(tac_evaluation *e)
{
    tac_tensor view = tac_broadcast_tensor(e->in, &e->out.shape);
    tac_copy_tensor(&e->out, &view);
}

void tac_infer_unfold(tac_graph *g, tac_node *node)
{
    tac_value x = tac_input_of(g, node, 0);
    tac_unfold_attrs *unfold = &node->attrs.unfold;
    if (!tac_resolve_axis(x, &unfold->axis) || !tac_check_rank(x, 1, TAC_MAX_RANK - 1) ||
        !tac_check_range(g, "the length", unfold->length, 1, TAC_MAX_ELEMENTS) ||
        !tac_check_range(g, "the hop", unfold->hop, 1, TAC_MAX_ELEMENTS))
        return;
    tac_dim *dims = node->shape.dims;
    for (int axis = node->shape.rank++; axis > unfold->axis; axis--)
        dims[axis] = dims[axis - 1];
    dims[unfold->axis] = tac_window_count(x, unfold->axis, 0, unfold->length, unfold->hop);
    dims[unfold->axis + 1] = unfold->length;
}

void tac_evaluate_unfold(tac_evaluation *e)
{
    const tac_unfold_attrs *unfold = &e->node->attrs.unfold;
    tac_tensor view = *e->in;
    view.shape = e->out.shape;
    for (int axis = unfold->axis + 1; axis < view.shape.rank; axis++)
        view.strides[axis] = e->in->strides[axis - 1];
    view.strides[unfold->axis] *= view.shape.dims[unfold->axis] > 1 ? unfold->hop : 0;
    tac_copy_tensor(&e->out, &view);
}

const tac_attribute tac_unfold_attributes[] = {
    TAC_ATTRIBUTE("axis", INT, unfold.axis, 1),
    TAC_ATTRIBUTE("length", I64, unfold.length, 1),
    TAC_ATTRIBUTE("hop", I64, unfold.hop, 1),
    {0},
};
