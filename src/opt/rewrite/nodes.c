#include "opt/rewrite/nodes.h"

#include "graph/ops/operators.h"
#include "graph/ops/reference.h"

int64_t tac_fixed_product(const tac_shape *shape, int first, int end)
{
    int64_t product = 1;
    for (int axis = first; axis < end; axis++) {
        tac_dim size = shape->dims[axis];
        if (!tac_dim_is_fixed(size) || (size > 0 && product > TAC_MAX_ELEMENTS / size))
            return -1;
        product *= size;
    }
    return product;
}

tac_dim tac_count_along(tac_graph *g, tac_shape shape, uint32_t axes)
{
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = axes >> axis & 1 ? shape.dims[axis] : 1;
    return tac_element_count(g, &shape);
}

int64_t tac_fixed_count(tac_value value)
{
    return tac_fixed_product(&tac_node_of(value)->shape, 0, tac_rank_of(value));
}

/* Whether the sizes from axis `first` to `end` of two shapes are known to have one product. */
static bool same_product(const tac_shape *a, int a_first, int a_end, const tac_shape *b,
                         int b_first, int b_end)
{
    int64_t product = tac_fixed_product(a, a_first, a_end);
    if (product >= 0)
        return product > 0 && product == tac_fixed_product(b, b_first, b_end);
    return a_end - a_first == b_end - b_first &&
           memcmp(a->dims + a_first, b->dims + b_first,
                  (size_t)(a_end - a_first) * sizeof(tac_dim)) == 0;
}

int tac_kept_axis(const tac_shape *from, const tac_shape *to, int axis)
{
    for (int i = 0; i < from->rank; i++)
        if (from->dims[i] == to->dims[axis] &&
            (same_product(from, 0, i, to, 0, axis) ||
             same_product(from, i + 1, from->rank, to, axis + 1, to->rank)))
            return i;
    return -1;
}

bool tac_is_uniform(tac_value value, double *number)
{
    if (tac_op_of(value) == TAC_OP_BROADCAST)
        value = tac_operand(value, 0);
    if (!tac_is_constant(value) || tac_fixed_count(value) != 1)
        return false;
    tac_tensor data =
        tac_packed(tac_node_of(value)->attrs.constant.data, tac_dtype_of(value), TAC_SCALAR);
    *number = tac_load_real(&data, 0);
    return tac_is_float(data.dtype) || (*number >= INT32_MIN && *number <= INT32_MAX);
}

bool tac_varies_only_along(tac_value operand, int axis, int rank)
{
    const tac_shape *shape = &tac_node_of(operand)->shape;
    for (int i = 0; i < shape->rank; i++)
        if (shape->dims[i] != 1 && i + rank - shape->rank != axis)
            return false;
    return shape->rank <= rank;
}

bool tac_works_along(const tac_node *node, int axis)
{
    tac_axes axes = tac_attribute_dims(node, "axes");
    axes = axes.rank < 0 ? tac_attribute_dims(node, "axis") : axes;
    for (int i = 0; i < axes.rank; i++)
        if (axes.dims[i] == axis)
            return true;
    return false;
}

tac_box tac_whole_box(tac_value value)
{
    const tac_shape *shape = &tac_node_of(value)->shape;
    tac_box box = {0};
    for (int axis = 0; axis < shape->rank; axis++)
        box.ranges[axis] = tac_whole_range(shape->dims[axis]);
    return box;
}

uint32_t tac_cut_axes(tac_value value, const tac_box *box)
{
    uint32_t cut = 0;
    for (int axis = 0; axis < tac_rank_of(value); axis++)
        if (!tac_same_range(box->ranges[axis], tac_whole_range(tac_dim_of(value, axis))))
            cut |= 1U << axis;
    return cut;
}

tac_box tac_box_of(tac_value slice)
{
    const tac_node *node = tac_node_of(slice);
    tac_box box = tac_whole_box(node->op == TAC_OP_SLICE ? slice : tac_operand(slice, 1));
    for (int axis = 0; axis < node->shape.rank; axis++) {
        box.ranges[axis].start = node->attrs.slice.start[axis];
        box.ranges[axis].step = box.ranges[axis].count == 1 ? 1 : node->attrs.slice.step[axis];
    }
    return box;
}

tac_axis_range tac_compose_ranges(tac_graph *g, tac_axis_range outer, tac_axis_range inner)
{
    tac_dim start = tac_dim_add(g, outer.start, tac_dim_mul(g, inner.start, outer.step));
    /* A step longer than any axis is never taken, so it may as well stay short of overflow. */
    bool taken = tac_abs64(inner.step) <= TAC_MAX_ELEMENTS / tac_max64(tac_abs64(outer.step), 1);
    return (tac_axis_range){start, inner.count,
                            taken && inner.count != 1 ? outer.step * inner.step : 1};
}

static tac_node node_for_box(tac_op op, int rank, const tac_box *box)
{
    tac_node node = {.op = op, .shape.rank = rank};
    for (int axis = 0; axis < rank; axis++) {
        node.shape.dims[axis] = box->ranges[axis].count;
        node.attrs.slice.start[axis] = box->ranges[axis].start;
        node.attrs.slice.step[axis] = box->ranges[axis].step;
    }
    return node;
}

tac_value tac_sliced(tac_value x, const tac_box *box)
{
    if (!tac_cut_axes(x, box))
        return x;
    tac_box total = *box;
    if (tac_op_of(x) == TAC_OP_SLICE) {
        tac_box outer = tac_box_of(x);
        for (int axis = 0; axis < tac_rank_of(x); axis++)
            total.ranges[axis] = tac_compose_ranges(x.graph, outer.ranges[axis], box->ranges[axis]);
        x = tac_operand(x, 0);
        if (!tac_cut_axes(x, &total))
            return x;
    }
    return tac_emit(x.graph, node_for_box(TAC_OP_SLICE, tac_rank_of(x), &total), TAC_VALUES(x));
}

tac_value tac_sliced_along(tac_value x, int axis, tac_axis_range range)
{
    tac_box box = tac_whole_box(x);
    box.ranges[axis] = range;
    return tac_sliced(x, &box);
}

tac_value tac_assigned(tac_value x, const tac_box *box, tac_value update,
                       tac_value (*fit)(tac_value, tac_shape))
{
    tac_node node = node_for_box(TAC_OP_SLICE_ASSIGN, tac_rank_of(x), box);
    return tac_emit(x.graph, node, TAC_VALUES(x, fit(update, node.shape)));
}

tac_value tac_reshaped(tac_value x, tac_shape shape)
{
    if (tac_op_of(x) == TAC_OP_RESHAPE && !tac_has_shape(x, &shape))
        x = tac_operand(x, 0);
    if (tac_has_shape(x, &shape))
        return x;
    return tac_emit(x.graph, (tac_node){.op = TAC_OP_RESHAPE, .shape = shape}, TAC_VALUES(x));
}

tac_value tac_transposed(tac_value x, const int *order)
{
    const tac_node *inner = tac_node_of(x);
    tac_node node = {.op = TAC_OP_TRANSPOSE};
    bool merges = inner->op == TAC_OP_TRANSPOSE, moves = false;
    for (int axis = 0; axis < inner->shape.rank; axis++) {
        node.attrs.order[axis] = merges ? inner->attrs.order[order[axis]] : order[axis];
        moves |= node.attrs.order[axis] != axis;
    }
    if (merges)
        x = tac_operand(x, 0);
    return moves ? tac_emit(x.graph, node, TAC_VALUES(x)) : x;
}

bool tac_is_yuv_conversion(tac_value value)
{
    const tac_node *node = tac_node_of(value);
    const tac_resize_attrs *a = &node->attrs.resize;
    if (node->op != TAC_OP_YUV || node->inputs[TAC_RESIZE_REGION] ||
        a->filter != TAC_RESIZE_NEAREST)
        return false;
    tac_value luma = tac_operand(value, TAC_RESIZE_INPUT);
    for (int i = 0; i < 2; i++)
        if (node->shape.dims[a->axes[i]] != tac_dim_of(luma, a->axes[i]) || a->scales[i] != 0 ||
            a->before[i] != 0 || a->after[i] != 0)
            return false;
    return a->grid == TAC_GRID_HALF_PIXEL && a->rounding == TAC_NEAREST_HALF_DOWN;
}
