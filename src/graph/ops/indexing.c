/* Gathers and scatters. */
#include "graph/ops/operators.h"

/* Indices are clamped, which needs an element to clamp them to. */
static bool check_indexable(tac_value x, int axis, tac_value indices)
{
    tac_graph *g = x.graph;
    tac_dim any = tac_dim_min(g, tac_element_count(g, &tac_node_of(indices)->shape), 1);
    if (tac_check_type(indices, TAC_INTEGERS) &&
        !tac_require_at_most(g, any, tac_dim_of(x, axis), "an empty axis cannot be indexed"))
        tac_refuse(g, TAC_ERR_SHAPE, "%s, so its axis %d has no element to index.", tac_show(x),
                   axis);
    return tac_ok(g);
}

static void append_dims(tac_graph *g, tac_shape *shape, const tac_shape *source, int first, int end)
{
    if (!tac_check_range(g, "the result's rank", shape->rank + end - first, 0, TAC_MAX_RANK))
        return;
    for (int axis = first; axis < end; axis++)
        shape->dims[shape->rank++] = source->dims[axis];
}

void tac_infer_gather(tac_graph *g, tac_node *node)
{
    tac_value x = tac_input_of(g, node, 0);
    const tac_shape *source = tac_input_shape(g, node, 0), *indices = tac_input_shape(g, node, 1);
    int *axis = &node->attrs.index.axis;
    if (!tac_resolve_axis(x, axis) || !check_indexable(x, *axis, tac_input_of(g, node, 1)))
        return;
    node->shape.rank = *axis;
    append_dims(g, &node->shape, indices, 0, indices->rank);
    append_dims(g, &node->shape, source, *axis + 1, source->rank);
}

/* The shape of the elements that indices pick along one axis. */
static tac_shape picked_elements(tac_graph *g, tac_node *node)
{
    tac_value x = tac_input_of(g, node, 0), indices = tac_input_of(g, node, 1);
    int *along = &node->attrs.index.axis, rank = node->shape.rank;
    if (tac_resolve_axis(x, along) && tac_check_rank(indices, rank, rank))
        check_indexable(x, *along, indices);
    for (int axis = 0; axis < rank && tac_ok(g); axis++)
        if (axis != *along &&
            !tac_require_at_most(g, tac_dim_of(indices, axis), tac_dim_of(x, axis),
                                 "the indices must lie within the data"))
            tac_refuse(g, TAC_ERR_SHAPE, "%s but %s; the indices may be longer only on axis %d.",
                       tac_show(x), tac_show(indices), *along);
    return tac_shape_of(indices);
}

/* The shape of the slices that rows of indices pick. */
static tac_shape picked_slices(tac_graph *g, const tac_node *node)
{
    tac_value x = tac_input_of(g, node, 0), indices = tac_input_of(g, node, 1);
    tac_shape shape = tac_shape_of(indices), source = tac_shape_of(x);
    int batch = node->attrs.index.axis;
    if (!tac_check_rank(indices, 1, TAC_MAX_RANK) || !tac_check_fixed(indices, shape.rank - 1) ||
        !tac_check_range(g, "the number of batch axes", batch, 0, shape.rank - 1))
        return shape;
    tac_dim depth = shape.dims[--shape.rank];
    if (depth < 1 || batch + depth > source.rank) {
        tac_refuse(g, TAC_ERR_SHAPE,
                   "%s but %s; the indices' last size counts the axes indexed, from 1 to %d.",
                   tac_show(x), tac_show(indices), source.rank - batch);
        return shape;
    }
    for (int axis = 0; axis < batch + depth; axis++) {
        if (axis < batch)
            tac_check_size(indices, axis, source.dims[axis]);
        else
            check_indexable(x, axis, indices);
    }
    append_dims(g, &shape, &source, batch + (int)depth, source.rank);
    return shape;
}

void tac_infer_gather_elements(tac_graph *g, tac_node *node)
{
    node->shape = picked_elements(g, node);
}

void tac_infer_gather_nd(tac_graph *g, tac_node *node)
{
    node->shape = picked_slices(g, node);
}

void tac_infer_scatter(tac_graph *g, tac_node *node)
{
    tac_value x = tac_input_of(g, node, 0), updates = tac_input_of(g, node, 2);
    tac_scatter_mode mode = node->attrs.index.mode;
    tac_check_range(g, "the mode", mode, TAC_SCATTER_REPLACE, TAC_SCATTER_MAX);
    if (mode >= TAC_SCATTER_ADD && mode <= TAC_SCATTER_DIV)
        tac_check_type(x, TAC_NUMBERS);
    tac_check_same_type(x, updates);
    tac_check_shape(updates, "the updates",
                    node->op == TAC_OP_SCATTER_ND ? picked_slices(g, node)
                                                  : picked_elements(g, node));
}

static int64_t read_index(const tac_tensor *indices, int64_t offset, int64_t size)
{
    int64_t index =
        tac_convert_element(tac_load_element(indices, offset), indices->dtype, TAC_I64).whole;
    return tac_clamp64(index < 0 ? index + size : index, 0, size - 1);
}

void tac_evaluate_gather(tac_evaluation *e)
{
    const tac_tensor *x = &e->in[0], *indices = &e->in[1];
    int axis = e->node->attrs.index.axis;
    int64_t size = x->shape.dims[axis], inner = x->strides[axis];
    int64_t count = tac_count_of(&indices->shape);
    for (int64_t row = 0, rows = tac_product_of(&x->shape, 0, axis) * count; row < rows; row++) {
        int64_t source = row / count * size + read_index(indices, row % count, size);
        for (int64_t i = 0; i < inner; i++)
            tac_copy_element(&e->out, row * inner + i, x, source * inner + i);
    }
}

/* Moves element `i` of the picked ones from, or to, its place in x. */
static void transfer(tac_evaluation *e, int64_t i, int64_t place)
{
    tac_scatter_mode mode = e->node->attrs.index.mode;
    if (e->node->input_count == 2)
        tac_copy_element(&e->out, i, &e->in[0], place);
    else if (mode == TAC_SCATTER_REPLACE)
        tac_copy_element(&e->out, place, &e->in[2], i);
    else
        tac_store_element(&e->out, place,
                          tac_combine_elements(tac_scatter_combiner(mode), e->out.dtype,
                                               tac_load_element(&e->out, place),
                                               tac_load_element(&e->in[2], i)));
}

void tac_evaluate_gather_elements(tac_evaluation *e)
{
    const tac_tensor *x = &e->in[0], *indices = &e->in[1];
    int axis = e->node->attrs.index.axis;
    int64_t index[TAC_MAX_RANK] = {0};
    for (int64_t i = 0, count = tac_count_of(&indices->shape); i < count; i++) {
        int64_t moved = read_index(indices, i, x->shape.dims[axis]) - index[axis];
        transfer(e, i, tac_offset_of(x, index) + moved * x->strides[axis]);
        tac_next_index(&indices->shape, index);
    }
}

void tac_evaluate_gather_nd(tac_evaluation *e)
{
    const tac_tensor *x = &e->in[0], *indices = &e->in[1];
    int batch = e->node->attrs.index.axis, last = indices->shape.rank - 1;
    int depth = (int)indices->shape.dims[last];
    int64_t rows_in_batch = tac_product_of(&indices->shape, batch, last);
    int64_t inner = x->strides[batch + depth - 1];
    for (int64_t row = 0, rows = tac_product_of(&indices->shape, 0, last); row < rows; row++) {
        int64_t slice = row / rows_in_batch;
        for (int k = 0; k < depth; k++) {
            int64_t size = x->shape.dims[batch + k];
            slice = slice * size + read_index(indices, row * depth + k, size);
        }
        for (int64_t i = 0; i < inner; i++)
            transfer(e, row * inner + i, slice * inner + i);
    }
}

void tac_evaluate_scatter(tac_evaluation *e)
{
    tac_copy_tensor(&e->out, &e->in[0]);
    if (e->node->op == TAC_OP_SCATTER_ND)
        tac_evaluate_gather_nd(e);
    else
        tac_evaluate_gather_elements(e);
}

const tac_attribute tac_gather_attributes[] = {
    TAC_ATTRIBUTE("axis", INT, index.axis, 1),
    {0},
};

const tac_attribute tac_gather_nd_attributes[] = {
    TAC_ATTRIBUTE("batch_axes", INT, index.axis, 1),
    {0},
};

const tac_attribute tac_scatter_attributes[] = {
    TAC_ATTRIBUTE("axis", INT, index.axis, 1),
    TAC_ATTRIBUTE("mode", INT, index.mode, 1),
    {0},
};

const tac_attribute tac_scatter_nd_attributes[] = {
    TAC_ATTRIBUTE("mode", INT, index.mode, 1),
    {0},
};
