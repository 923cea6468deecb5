/* The builder calls that cut an axis short or make it longer. */
#include "graph/calls/builder.h"

/* The slice that keeps all of x. */
static tac_node full_slice(tac_value x)
{
    tac_node node = {.op = TAC_OP_SLICE, .shape = tac_shape_of(x)};
    for (int axis = 0; axis < node.shape.rank; axis++)
        node.attrs.slice.step[axis] = 1;
    return node;
}

static tac_value emit_slice(tac_value x, const tac_node *slice)
{
    bool whole = tac_same_shape(&slice->shape, &tac_node_of(x)->shape);
    for (int axis = 0; axis < slice->shape.rank; axis++)
        whole &= slice->attrs.slice.start[axis] == 0 && slice->attrs.slice.step[axis] == 1;
    return whole ? x : tac_emit(x.graph, *slice, &x, 1);
}

/* Counts from the front, without clamping. */
static tac_dim from_front(tac_graph *g, tac_dim position, tac_dim size)
{
    if (position >= TAC_MAX_ELEMENTS)
        return size;
    if (tac_dim_is_fixed(position) && position < -TAC_MAX_ELEMENTS)
        return -1;
    tac_dim is_negative = tac_dim_clamp(g, tac_dim_mul(g, position, -1), 0, 1);
    return tac_dim_add(g, position, tac_dim_mul(g, is_negative, size));
}

static void apply_range(tac_graph *g, tac_range range, tac_node *slice)
{
    tac_dim size = slice->shape.dims[range.axis];
    int64_t step = range.step ? tac_clamp64(range.step, -TAC_MAX_ELEMENTS, TAC_MAX_ELEMENTS) : 1;
    tac_dim begin = from_front(g, range.begin, size), end = from_front(g, range.end, size), length;
    if (step > 0) {
        begin = tac_dim_max(g, begin, 0);
        length = tac_dim_sub(g, tac_dim_min(g, end, size), begin);
    } else {
        begin = tac_dim_min(g, begin, tac_dim_sub(g, size, 1));
        length = tac_dim_sub(g, begin, range.end == TAC_END ? -1 : tac_dim_max(g, end, -1));
    }
    tac_dim count = tac_dim_div(g, tac_dim_add(g, length, tac_abs64(step) - 1), tac_abs64(step));
    slice->shape.dims[range.axis] = tac_dim_max(g, count, 0);
    slice->attrs.slice.start[range.axis] = begin;
    slice->attrs.slice.step[range.axis] = step;
}

static tac_node resolve_ranges(tac_value x, const tac_range *ranges, size_t count)
{
    tac_graph *g = x.graph;
    tac_node slice = full_slice(x);
    uint32_t seen = 0;
    if (count && !ranges)
        tac_refuse(g, TAC_ERR_ARGUMENT, "the ranges are NULL.");
    for (size_t i = 0; ranges && i < count && tac_ok(g); i++) {
        tac_range range = ranges[i];
        tac_resolve_axis(x, &range.axis);
        if (seen >> range.axis & 1)
            tac_refuse(g, TAC_ERR_ARGUMENT, "axis %d has two ranges.", range.axis);
        seen |= 1U << range.axis;
        if (tac_check_dim(g, "a range's begin", range.begin) &&
            tac_check_dim(g, "a range's end", range.end))
            apply_range(g, range, &slice);
    }
    return slice;
}

tac_value tac_slice(tac_value x, const tac_range *ranges, size_t count)
{
    tac_graph *g = TAC_ENTER("slice", x);
    tac_node slice = resolve_ranges(x, ranges, count);
    return tac_leave(g, emit_slice(x, &slice));
}

tac_value tac_slice_axis(tac_value x, int axis, tac_dim begin, tac_dim end)
{
    tac_graph *g = TAC_ENTER("slice_axis", x);
    return tac_leave(g, tac_slice(x, &(tac_range){axis, begin, end, 1}, 1));
}

tac_value tac_slice_assign(tac_value x, const tac_range *ranges, size_t count, tac_value update)
{
    tac_graph *g = TAC_ENTER("slice_assign", x, update);
    tac_node node = resolve_ranges(x, ranges, count);
    node.op = TAC_OP_SLICE_ASSIGN;
    if (tac_check_same_type(x, update))
        update = tac_broadcast(update, node.shape);
    return tac_leave(g, tac_emit(g, node, TAC_VALUES(x, update)));
}

tac_value tac_narrow(tac_value x, int axis, tac_dim start, tac_dim size)
{
    tac_graph *g = TAC_ENTER("narrow", x);
    if (!tac_resolve_axis(x, &axis))
        return tac_leave(g, x);
    tac_node slice = full_slice(x);
    tac_dim given = slice.shape.dims[axis];
    tac_dim first = tac_dim_is_fixed(start) && start < 0 ? tac_dim_add(g, given, start) : start;
    const char *rule = "the elements kept must all exist";
    if (!tac_require_at_most(g, 0, first, rule) ||
        !tac_require_at_most(g, tac_dim_add(g, first, size), given, rule))
        tac_refuse(g, TAC_ERR_SHAPE,
                   "%s, so its axis %d lacks %s elements from %s. To clamp, use tac_slice_axis.",
                   tac_show(x), axis, tac_show_dim(g, size), tac_show_dim(g, start));
    slice.shape.dims[axis] = size;
    slice.attrs.slice.start[axis] = first;
    return tac_leave(g, emit_slice(x, &slice));
}

tac_value tac_reverse(tac_value x, tac_axes axes)
{
    tac_graph *g = TAC_ENTER("reverse", x);
    tac_node slice = full_slice(x);
    uint32_t mask;
    tac_resolve_axes(x, axes, &mask);
    for (int axis = 0; axis < slice.shape.rank; axis++)
        if (mask >> axis & 1)
            apply_range(g, (tac_range){axis, -1, TAC_END, -1}, &slice);
    return tac_leave(g, emit_slice(x, &slice));
}

static void split(tac_value x, int axis, const tac_dim *sizes, tac_value *parts, size_t count)
{
    tac_graph *g = x.graph;
    tac_dim given = tac_dim_of(x, axis), equal = tac_dim_div(g, given, (tac_dim)count), total = 0;
    for (size_t i = 0; i < count; i++)
        total = tac_dim_add(g, total, sizes ? sizes[i] : equal);
    if (!tac_require_equal(g, total, given, "the parts must add up to the axis"))
        tac_refuse(g, TAC_ERR_SHAPE,
                   "%s, but the %zu parts of its axis %d add up to %s. Give sizes that fill it.",
                   tac_show(x), count, axis, tac_show_dim(g, total));

    tac_node slice = full_slice(x);
    for (size_t i = 0; i < count; i++) {
        tac_dim *start = &slice.attrs.slice.start[axis];
        slice.shape.dims[axis] = sizes ? sizes[i] : equal;
        parts[i] = emit_slice(x, &slice);
        *start = tac_dim_add(g, *start, slice.shape.dims[axis]);
    }
}

void tac_split(tac_value x, int axis, const tac_dim *sizes, tac_value *parts, size_t count)
{
    tac_graph *g = TAC_ENTER("split", x);
    if (!parts)
        tac_refuse(g, TAC_ERR_ARGUMENT, "the array for the parts is NULL.");
    else if (tac_check_range(g, "the number of parts", (int64_t)count, 1, TAC_MAX_NODES) &&
             tac_resolve_axis(x, &axis))
        split(x, axis, sizes, parts, count);
    for (size_t i = 0; parts && i < count && !tac_ok(g); i++)
        parts[i] = tac_value_at(g, 0);
    tac_leave(g, x);
}

static tac_value padding_value(tac_value x, tac_value value)
{
    tac_graph *g = x.graph;
    if (!tac_is_given(value))
        return tac_scalar(x, 0);
    if (tac_check_same_type(x, value) && tac_element_count(g, &tac_node_of(value)->shape) != 1)
        return tac_refuse(g, TAC_ERR_SHAPE, "%s, but the padding value must be one element.",
                          tac_show(value));
    return tac_reshape(value, TAC_SCALAR);
}

/* Crops by the negative counts first, then pads by the positive ones. */
static tac_value crop_and_pad(tac_value x, const tac_shape *before, const tac_shape *after,
                              const tac_pad_options *options)
{
    tac_graph *g = x.graph;
    tac_node crop = full_slice(x), node = {.op = TAC_OP_PAD, .attrs.pad.mode = options->mode};
    tac_pad_attrs *pad = &node.attrs.pad;
    bool grows = false;
    for (int axis = 0; axis < before->rank; axis++) {
        pad->before[axis] = tac_dim_max(g, before->dims[axis], 0);
        pad->after[axis] = tac_dim_max(g, after->dims[axis], 0);
        grows |= pad->before[axis] != 0 || pad->after[axis] != 0;
        tac_dim front = tac_dim_max(g, tac_dim_mul(g, before->dims[axis], -1), 0);
        tac_dim back = tac_dim_max(g, tac_dim_mul(g, after->dims[axis], -1), 0);
        crop.attrs.slice.start[axis] = front;
        crop.shape.dims[axis] = tac_dim_sub(g, crop.shape.dims[axis], tac_dim_add(g, front, back));
    }
    x = emit_slice(x, &crop);
    if (!grows || !tac_ok(g))
        return x;
    if (options->mode != TAC_PAD_CONSTANT)
        return tac_emit(g, node, &x, 1);
    return tac_emit(g, node, TAC_VALUES(x, padding_value(x, options->value)));
}

tac_value tac_pad(tac_value x, tac_shape before, tac_shape after, const tac_pad_options *options)
{
    tac_graph *g = TAC_ENTER("pad", x);
    tac_pad_options ours;
    if (before.rank != tac_shape_of(x).rank || after.rank != before.rank)
        tac_refuse(g, TAC_ERR_SHAPE,
                   "%s, but the padding is %s and %s; give a count for each axis.", tac_show(x),
                   tac_show_shape(g, before), tac_show_shape(g, after));
    if (tac_resolve_options(g, &ours, sizeof ours, options))
        x = crop_and_pad(x, &before, &after, &ours);
    return tac_leave(g, x);
}
