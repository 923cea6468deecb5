/* Rebuilds the primitives that only move elements. Any whose pattern is known is a gather: the same
 * move, made on the elements' positions, gives its indices. */
#include "io/nnef/write/rebuild.h"

#include "base/numbers.h"

#include <math.h>

/* Khronos's interpreter pads, slices, tiles and transposes no more axes than this. */
enum { PLAIN_RANK = 5 };

static tac_value flatten(tac_value x)
{
    return tac_reshape(x, TAC_SHAPE(nnef_element_count(tac_shape_of(x))));
}

/* x's positions in a flat tensor that has the elements of `earlier`, if any, before them. */
static tac_value positions(const nnef_node *node, tac_value x, tac_value earlier)
{
    int64_t count = nnef_element_count(tac_shape_of(x));
    int64_t first = earlier.graph ? nnef_element_count(tac_shape_of(earlier)) : 0;
    if (tac_max64(count, nnef_element_count(node->info.shape)) > NNEF_MAX_TABLE)
        return tac_nnef_refuse_node(node, "its indices would be more than %d", NNEF_MAX_TABLE);
    return tac_reshape(tac_narrow(tac_iota(x.graph, first + count), 0, first, count),
                       tac_shape_of(x));
}

static tac_value pick(tac_value x, tac_value more, tac_value indices)
{
    x = flatten(x);
    return tac_gather(more.graph ? tac_concat((tac_value[]){x, flatten(more)}, 2, 0) : x, indices,
                      0);
}

static bool is_known(tac_value value)
{
    tac_tensor data;
    return tac_known_data(value, &data);
}

static void fill_ranges(const nnef_node *node, tac_shape counts, tac_range *ranges)
{
    tac_shape start = nnef_list_attribute(node, "start"), step = nnef_list_attribute(node, "step");
    for (int axis = 0; axis < counts.rank; axis++) {
        int64_t past = start.dims[axis] + counts.dims[axis] * step.dims[axis];
        ranges[axis] =
            (tac_range){axis, start.dims[axis], past < 0 ? TAC_END : past, step.dims[axis]};
    }
}

/* The node's own move, made on `x` and `other` in place of its data. */
static tac_value move(const nnef_node *node, tac_value x, tac_value other)
{
    tac_range ranges[TAC_MAX_RANK];
    tac_value indices = nnef_input(node, 1);
    size_t rank = (size_t)node->info.shape.rank;
    if (nnef_node_is(node, "transpose"))
        return tac_transpose(x, nnef_list_attribute(node, "order"));
    if (nnef_node_is(node, "broadcast"))
        return tac_broadcast(x, node->info.shape);
    if (nnef_node_is(node, "pad"))
        return tac_pad(x, nnef_list_attribute(node, "before"), nnef_list_attribute(node, "after"),
                       TAC_OPTIONS(tac_pad_options,
                                   .mode = (tac_pad_mode)nnef_int_attribute(node, "mode"),
                                   .value = other));
    if (nnef_node_is(node, "gather_elements"))
        return tac_gather_elements(x, indices, nnef_int_attribute(node, "axis"));
    if (nnef_node_is(node, "gather_nd"))
        return tac_gather_nd(x, indices, nnef_int_attribute(node, "batch_axes"));
    if (nnef_node_is(node, "scatter_elements"))
        return tac_scatter_elements(x, indices, other, nnef_int_attribute(node, "axis"),
                                    TAC_SCATTER_REPLACE);
    if (nnef_node_is(node, "scatter_nd"))
        return tac_scatter_nd(x, indices, other, TAC_SCATTER_REPLACE);
    fill_ranges(node, other.graph ? tac_shape_of(other) : node->info.shape, ranges);
    return other.graph ? tac_slice_assign(x, ranges, rank, other) : tac_slice(x, ranges, rank);
}

static tac_value as_gather(const nnef_node *node, tac_value other)
{
    tac_value x = nnef_input(node, 0), none = {0};
    tac_value others = other.graph ? positions(node, other, x) : none;
    return pick(x, other, move(node, positions(node, x, none), others));
}

static bool is_plain_pad(const nnef_node *node)
{
    int mode = nnef_int_attribute(node, "mode");
    tac_tensor value;
    if (!tac_is_float(node->info.dtype) || node->info.shape.rank > PLAIN_RANK ||
        mode == TAC_PAD_WRAP)
        return false;
    if (mode == TAC_PAD_CONSTANT)
        return tac_known_data(tac_cast(nnef_input(node, 1), TAC_F32), &value) &&
               value.shape.rank == 0 && isfinite(*(const float *)value.data);
    tac_shape before = nnef_list_attribute(node, "before"),
              after = nnef_list_attribute(node, "after");
    for (int axis = 0; axis < before.rank; axis++)
        if (tac_max64(before.dims[axis], after.dims[axis]) >= tac_dim_of(nnef_input(node, 0), axis))
            return mode == TAC_PAD_EDGE;
    return true;
}

/* Indices as NNEF takes them: counted from the front, and in range. */
static tac_value in_range(tac_value indices, int64_t size, tac_dtype dtype)
{
    indices = tac_cast(indices, dtype);
    tac_value zero = tac_scalar(indices, 0);
    tac_value wrapped = tac_add(indices, tac_scalar(indices, (double)size));
    indices = tac_select(tac_less(indices, zero), wrapped, indices);
    return tac_clip(indices, zero, tac_scalar(indices, (double)size - 1));
}

static tac_value gather(const nnef_node *node)
{
    tac_value x = nnef_input(node, 0), indices = nnef_input(node, 1);
    int axis = nnef_int_attribute(node, "axis");
    tac_tensor known;
    if (!tac_known_data(tac_cast(indices, TAC_I64), &known))
        return node->value;
    for (int64_t i = 0, size = tac_dim_of(x, axis); i < nnef_element_count(known.shape); i++)
        if (((const uint64_t *)known.data)[i] >= (uint64_t)size)
            return tac_gather(x, in_range(indices, size, TAC_I64), axis);
    return node->value;
}

/* Each result's position is that of index 0, plus a step for each unit of its own index. */
static tac_value gather_elements(const nnef_node *node)
{
    tac_value x = nnef_input(node, 0), indices = nnef_input(node, 1), none = {0};
    int axis = nnef_int_attribute(node, "axis");
    tac_value zeros = tac_broadcast(tac_scalar(indices, 0), node->info.shape);
    tac_value firsts =
        tac_cast(tac_gather_elements(positions(node, x, none), zeros, axis), TAC_F32);
    double step = 1;
    for (int later = axis + 1; later < node->info.shape.rank; later++)
        step *= (double)tac_dim_of(x, later);
    tac_value offsets = in_range(indices, tac_dim_of(x, axis), TAC_F32);
    offsets = tac_mul(offsets, tac_scalar(offsets, step));
    return pick(x, none, tac_cast(tac_add(firsts, offsets), TAC_I32));
}

/* NNEF has no empty tensors. */
static tac_value concat(const nnef_node *node)
{
    tac_value joined = {0};
    size_t kept = 0;
    for (size_t i = 0; i < node->info.input_count; i++)
        kept += nnef_element_count(tac_shape_of(nnef_input(node, i))) > 0;
    for (size_t i = 0; kept < node->info.input_count && i < node->info.input_count; i++) {
        tac_value part = nnef_input(node, i);
        if (nnef_element_count(tac_shape_of(part)) > 0)
            joined = joined.graph ? tac_concat((tac_value[]){joined, part}, 2,
                                               nnef_int_attribute(node, "axis"))
                                  : part;
    }
    return joined.graph ? joined : node->value;
}

static tac_value unfold(const nnef_node *node)
{
    tac_value x = nnef_input(node, 0);
    int axis = nnef_int_attribute(node, "axis");
    if ((double)node->info.shape.dims[axis] * nnef_int_attribute(node, "length") > NNEF_MAX_TABLE)
        return tac_nnef_refuse_node(node, "its indices would be more than %d", NNEF_MAX_TABLE);
    tac_value places = tac_iota(x.graph, tac_dim_of(x, axis));
    return tac_gather(x,
                      tac_unfold(places, 0, nnef_int_attribute(node, "length"),
                                 nnef_list_attribute(node, "hop").dims[0]),
                      axis);
}

tac_value tac_nnef_rebuild_movement(const nnef_node *node)
{
    tac_value x = nnef_input(node, 0), second = nnef_input(node, 1), none = {0};
    int rank = node->info.shape.rank;
    bool view = nnef_node_is(node, "transpose") || nnef_node_is(node, "slice") ||
                nnef_node_is(node, "broadcast");
    if (view && rank > PLAIN_RANK)
        return as_gather(node, none);
    if (nnef_node_is(node, "broadcast") && tac_shape_of(x).rank < rank)
        return tac_broadcast(tac_nnef_prepend_axes(x, rank), node->info.shape);
    if (nnef_node_is(node, "slice_assign") || (nnef_node_is(node, "pad") && !is_plain_pad(node)))
        return as_gather(node, second);
    if (nnef_node_is(node, "concat"))
        return concat(node);
    if (nnef_node_is(node, "unfold"))
        return unfold(node);
    if (nnef_node_is(node, "gather"))
        return gather(node);
    if (nnef_node_is(node, "gather_elements"))
        return is_known(second) ? as_gather(node, none) : gather_elements(node);

    bool scatter = strstr(node->info.op, "scatter") != NULL;
    if (!scatter && !nnef_node_is(node, "gather_nd"))
        return node->value;
    if (!is_known(second) || (scatter && nnef_int_attribute(node, "mode") != TAC_SCATTER_REPLACE))
        return tac_nnef_refuse_node(node,
                                    "it can only copy elements by constant indices in that way");
    return as_gather(node, nnef_input(node, 2));
}
