/* Operators that put tensors side by side, or a border around one. */
#include "graph/ops/operators.h"

static void join_part(tac_value first, tac_value part, int joined, tac_shape *shape)
{
    tac_graph *g = first.graph;
    tac_shape sizes = tac_shape_of(part);
    bool fits = sizes.rank == shape->rank;
    for (int axis = 0; fits && axis < sizes.rank; axis++) {
        tac_dim *size = &shape->dims[axis];
        if (axis == joined)
            *size = tac_dim_add(g, *size, sizes.dims[axis]);
        else if (!tac_require_equal(g, *size, sizes.dims[axis], "the parts must line up"))
            fits = false;
        else if (tac_dim_is_fixed(sizes.dims[axis]))
            *size = sizes.dims[axis];
    }
    if (!fits)
        tac_refuse(g, TAC_ERR_SHAPE,
                   "%s but %s; their ranks must match, and their sizes on every axis but %d.",
                   tac_show(first), tac_show(part), joined);
}

void tac_infer_concat(tac_graph *g, tac_node *node)
{
    tac_value first = tac_input_of(g, node, 0);
    tac_resolve_axis(first, &node->attrs.axis);
    for (uint32_t i = 1; i < node->input_count; i++)
        if (tac_check_same_type(first, tac_input_of(g, node, i)))
            join_part(first, tac_input_of(g, node, i), node->attrs.axis, &node->shape);
}

void tac_evaluate_concat(tac_evaluation *e)
{
    int axis = e->node->attrs.axis;
    tac_tensor rest = e->out;
    for (uint32_t i = 0; i < e->node->input_count; i++) {
        tac_copy_tensor(&rest, &e->in[i]);
        int64_t elements = e->in[i].shape.dims[axis] * rest.strides[axis];
        rest.data = (char *)rest.data + (size_t)elements * tac_dtype_size(rest.dtype);
    }
}

void tac_infer_pad(tac_graph *g, tac_node *node)
{
    const tac_pad_attrs *pad = &node->attrs.pad;
    tac_value x = tac_input_of(g, node, 0), value = tac_input_of(g, node, 1);
    tac_check_range(g, "the mode", pad->mode, TAC_PAD_CONSTANT, TAC_PAD_WRAP);
    if (pad->mode == TAC_PAD_CONSTANT && tac_check_same_type(x, value))
        tac_check_shape(value, "the padding value", TAC_SCALAR);

    for (int axis = 0; axis < node->shape.rank; axis++) {
        tac_dim size = node->shape.dims[axis];
        tac_dim added = tac_dim_add(g, pad->before[axis], pad->after[axis]);
        if (pad->mode != TAC_PAD_CONSTANT &&
            !tac_require_at_most(g, tac_dim_min(g, added, 1), size, "padding repeats elements"))
            tac_refuse(g, TAC_ERR_SHAPE,
                       "%s, so its axis %d has no element to repeat. Pad with a constant.",
                       tac_show(x), axis);
        node->shape.dims[axis] = tac_dim_add(g, size, added);
    }
}

void tac_evaluate_pad(tac_evaluation *e)
{
    const tac_pad_attrs *pad = &e->node->attrs.pad;
    const tac_tensor *x = &e->in[0];
    int64_t index[TAC_MAX_RANK] = {0}, i = 0;
    do {
        int64_t offset = 0;
        for (int axis = 0; axis < x->shape.rank && offset >= 0; axis++) {
            int64_t at = index[axis] - pad->before[axis], size = x->shape.dims[axis];
            at = tac_padded_source(pad->mode, at, size);
            offset = at < 0 ? -1 : offset + at * x->strides[axis];
        }
        tac_copy_element(&e->out, i++, offset < 0 ? &e->in[1] : x, tac_max64(offset, 0));
    } while (tac_next_index(&e->out.shape, index));
}

const tac_attribute tac_pad_attributes[] = {
    TAC_ATTRIBUTE("mode", INT, pad.mode, 1),
    TAC_ATTRIBUTE("before", DIM, pad.before, TAC_PER_AXIS),
    TAC_ATTRIBUTE("after", DIM, pad.after, TAC_PER_AXIS),
    {0},
};
