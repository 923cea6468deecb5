/* Operators that rearrange, cut or join tensors. */
#include "io/common/bounds.h"
#include "io/common/sizes.h"
#include "io/onnx/read/call.h"

static tac_value replace(tac_value x, double number, tac_value other)
{
    return tac_select(tac_equal(x, tac_scalar(x, number)), other, x);
}

/* Measures the sizes of `to` that data decides, any of which may turn out to be 0 or -1. */
static void measure_shape(onnx_call *c, const onnx_list *sizes, tac_shape *to, bool zero_copies)
{
    tac_graph *g = c->g;
    tac_shape from = tac_shape_of(c->in[0]);
    tac_dim rest = tac_size_product(g, &from, 0, from.rank);
    int open = 0;
    for (int axis = 0; axis < to->rank; axis++) {
        if (to->dims[axis] == ONNX_FROM_DATA || to->dims[axis] == -1)
            open++;
        else
            rest = tac_dim_div(g, rest, to->dims[axis]);
    }
    tac_value asked[TAC_MAX_RANK] = {0}, missing = {0};
    for (int axis = 0; axis < to->rank; axis++) {
        if (to->dims[axis] != ONNX_FROM_DATA)
            continue;
        tac_value size = tac_onnx_item(c, sizes, axis);
        bool copies = zero_copies && axis < from.rank;
        asked[axis] = copies ? replace(size, 0, tac_onnx_size_like(size, from.dims[axis])) : size;
        missing =
            tac_div(missing.graph ? missing : tac_onnx_size_like(size, rest), tac_abs(asked[axis]));
    }
    for (int axis = 0; axis < to->rank; axis++) {
        if (!asked[axis].graph)
            continue;
        to->dims[axis] = tac_onnx_size(c, replace(asked[axis], -1, missing), rest, "shape");
        if (open == 1) { /* The others leave it no choice, so it need not be flexible. */
            tac_dim_require(g, rest, to->dims[axis], "a Reshape must keep every element");
            to->dims[axis] = rest;
        }
    }
}

static tac_value op_reshape(onnx_call *c)
{
    onnx_list sizes = tac_onnx_list(c, 1, "shape");
    if (!sizes.given)
        return tac_onnx_fail(c, TAC_ERR_FORMAT, "it has no shape");
    tac_shape from = tac_shape_of(c->in[0]), to = tac_onnx_shape(c, &sizes);
    bool zero_copies = !tac_onnx_int(c, "allowzero", 0), from_data = false;
    for (int axis = 0; axis < to.rank; axis++) {
        from_data |= to.dims[axis] == ONNX_FROM_DATA;
        if (zero_copies && axis < from.rank)
            to.dims[axis] = tac_size_or_copy(c->g, to.dims[axis], from.dims[axis]);
    }
    if (from_data)
        measure_shape(c, &sizes, &to, zero_copies);
    return tac_reshape(c->in[0], to);
}

static tac_value op_flatten(onnx_call *c)
{
    tac_shape shape = tac_shape_of(c->in[0]);
    int64_t given = tac_onnx_int(c, "axis", 1);
    int axis = given == shape.rank ? shape.rank : tac_onnx_axis(c, given, shape.rank);
    return tac_reshape(c->in[0], TAC_SHAPE(tac_size_product(c->g, &shape, 0, axis),
                                           tac_size_product(c->g, &shape, axis, shape.rank)));
}

static tac_value op_squeeze(onnx_call *c)
{
    bool given;
    tac_axes axes = tac_onnx_axes(c, 1, tac_onnx_rank(c->in[0]), &given);
    return tac_squeeze(c->in[0], axes.rank ? axes : TAC_ALL_AXES);
}

static tac_value op_unsqueeze(onnx_call *c)
{
    onnx_list axes = tac_onnx_ints(c, 1, "axes");
    if (!axes.given)
        return tac_onnx_fail(c, TAC_ERR_FORMAT, "it has no axes");
    return tac_unsqueeze(c->in[0], tac_onnx_shape(c, &axes));
}

static tac_value op_transpose(onnx_call *c)
{
    onnx_list order = tac_onnx_ints(c, -1, "perm");
    return tac_transpose(c->in[0], order.count ? tac_onnx_shape(c, &order) : TAC_ALL_AXES);
}

static bool is_at_most_one(tac_graph *g, tac_dim size)
{
    return tac_dim_max(g, size, 1) == 1;
}

/* For a size that data decides. Only an axis of 1 can change. */
static tac_dim expanded_size(onnx_call *c, tac_value asked, tac_dim own)
{
    if (is_at_most_one(c->g, own))
        return tac_onnx_size(c, asked, TAC_ANY, "shape");
    tac_dim size =
        tac_onnx_size(c, replace(asked, 1, tac_onnx_size_like(asked, own)), own, "shape");
    tac_dim_require(c->g, own, size, "an Expand cannot shorten an axis");
    return own;
}

/* Unlike tac_broadcast, it keeps the input's size where the shape has 1 or nothing. */
static tac_value op_expand(onnx_call *c)
{
    onnx_list sizes = tac_onnx_list(c, 1, "shape");
    tac_shape from = tac_shape_of(c->in[0]), asked = tac_onnx_shape(c, &sizes);
    for (int axis = 0; axis < asked.rank; axis++) {
        int own_axis = axis + from.rank - asked.rank;
        if (asked.dims[axis] == ONNX_FROM_DATA)
            asked.dims[axis] = expanded_size(c, tac_onnx_item(c, &sizes, axis),
                                             own_axis < 0 ? 1 : from.dims[own_axis]);
    }
    tac_shape to = asked.rank > from.rank ? asked : from;
    for (int back = 1; back <= from.rank && back <= asked.rank; back++) {
        tac_dim size = asked.dims[asked.rank - back], own = from.dims[from.rank - back];
        bool keeps =
            size == 1 || (size != 0 && is_at_most_one(c->g, size) && !is_at_most_one(c->g, own));
        if (keeps)
            tac_dim_require(c->g, tac_dim_min(c->g, own, 1), size,
                            "an Expand cannot empty a flexible axis");
        to.dims[to.rank - back] = keeps ? own : size;
    }
    return tac_broadcast(c->in[0], to);
}

static tac_value op_tile(onnx_call *c)
{
    onnx_list repeats = tac_onnx_dims(c, 1, "repeats");
    return tac_tile(c->in[0], tac_onnx_shape(c, &repeats));
}

static tac_value op_concat(onnx_call *c)
{
    return tac_concat(tac_onnx_inputs(c), c->in_count, tac_onnx_axis_attribute(c, 1));
}

/* Equal parts, but for a shorter last one. */
static void split_evenly(tac_graph *g, tac_dim whole, tac_dim *sizes, size_t count)
{
    tac_dim parts = (tac_dim)count;
    tac_dim each = tac_dim_div(g, tac_dim_add(g, whole, parts - 1), parts);
    for (size_t i = 0; i + 1 < count; i++)
        sizes[i] = each;
    sizes[count - 1] = tac_dim_sub(g, whole, tac_dim_mul(g, each, parts - 1));
}

static tac_value op_split(onnx_call *c)
{
    int axis = tac_onnx_axis_attribute(c, 0);
    tac_value given = tac_onnx_optional(c, 1);
    const onnx_attribute *listed = given.graph ? NULL : tac_onnx_attribute(c, "split", KIND_INTS);
    if (listed && listed->int_count)
        given = tac_constant(
            c->g, tac_tensor_wrap(listed->ints, TAC_I64, TAC_SHAPE((tac_dim)listed->int_count)));
    bool has_sizes = given.graph && tac_onnx_element_count(given) != 0;
    bool uneven = tac_onnx_attribute(c, "num_outputs", KIND_INT);
    tac_onnx_confirm(c, "num_outputs", (tac_dim)c->out_count);
    tac_dim *sizes = tac_onnx_allocate(c, c->out_count, sizeof *sizes);
    if (!tac_onnx_ok(c))
        return c->in[0];
    if (has_sizes)
        tac_onnx_sizes(c, given, sizes, c->out_count, tac_dim_of(c->in[0], axis), "split");
    else if (uneven)
        split_evenly(c->g, tac_dim_of(c->in[0], axis), sizes, c->out_count);
    tac_split(c->in[0], axis, has_sizes || uneven ? sizes : NULL, c->out, c->out_count);
    return c->out[0];
}

/* Exporters write "to the end" as a huge number, which a flexible size need not be clamped to. */
static tac_range slice_range(tac_graph *g, tac_dim size, tac_range range)
{
    bool endless = tac_dim_is_fixed(range.end) &&
                   (range.step > 0 ? range.end >= INT32_MAX : range.end <= -INT32_MAX);
    if (endless && (!tac_dim_is_fixed(size) || size < INT32_MAX))
        range.end = TAC_END;
    if (range.step < 0 && range.begin >= INT32_MAX && !tac_dim_is_fixed(size))
        range.begin = -1;
    /* Going backwards, a start before the first element is that element; in Python it is none. */
    if (range.step < 0 && range.begin != -1)
        range.begin = tac_dim_max(g, range.begin, tac_dim_mul(g, size, -1));
    return range;
}

/* The axes listed, or else the first `count`. */
static tac_axes axes_or_first(onnx_call *c, int input, int count)
{
    bool given;
    int rank = tac_onnx_rank(c->in[0]);
    tac_axes axes = tac_onnx_axes(c, input, rank, &given);
    for (; !given && axes.rank < count && axes.rank < rank; axes.rank++)
        axes.dims[axes.rank] = axes.rank;
    return axes;
}

/* One of a slice's ends, from 0; or from -1, where it can lie before the first element. */
static tac_value clamp_end(tac_value end, tac_value size, tac_value least, tac_value greatest)
{
    end = tac_select(tac_less(end, tac_scalar(end, 0)), tac_add(end, size), end);
    return tac_max(tac_min(end, greatest), least);
}

/* Item `i` of the starts, ends and steps, of which data decides some. It gathers, so that only the
 * length is a size and has a bound. */
static tac_value slice_by_data(onnx_call *c, tac_value x, int axis, const onnx_list *lists, int i)
{
    tac_graph *g = c->g;
    tac_dim bound = tac_dim_of(x, axis), stride = lists[2].items[i];
    tac_value step = tac_onnx_item(c, &lists[2], i), size = tac_onnx_size_like(step, bound);
    tac_value zero = tac_scalar(step, 0), back = tac_min(tac_sign(step), zero);
    tac_value last = tac_add(size, back);
    tac_value start = clamp_end(tac_onnx_item(c, &lists[0], i), size, zero, last);
    tac_value end = clamp_end(tac_onnx_item(c, &lists[1], i), size, back, last);
    tac_value span = tac_min(tac_mul(tac_sub(end, start), tac_sign(step)), size);
    tac_value more = tac_div(tac_sub(span, tac_scalar(span, 1)), tac_abs(step));
    tac_value length = tac_select(tac_less(zero, span), tac_add(more, tac_scalar(span, 1)), zero);

    if (stride > 0 && stride != ONNX_FROM_DATA) {
        tac_dim distance = lists[0].value.graph && lists[1].value.graph
                               ? tac_element_distance(lists[0].value, lists[1].value, i)
                               : TAC_NO_BOUND;
        tac_bounds ends = tac_element_bounds(tac_onnx_item(c, &lists[1], i), 0);
        if (distance != TAC_NO_BOUND && tac_dim_min(g, distance, 0) == 0)
            bound = tac_dim_min(g, bound, distance);
        if (ends.least >= 0 && ends.least != TAC_NO_BOUND && ends.greatest < INT32_MAX)
            bound = tac_dim_min(g, bound, ends.greatest);
        bound = tac_dim_div(g, tac_dim_add(g, bound, stride - 1), stride);
    }
    tac_dim count = tac_onnx_size(c, tac_max(length, zero), bound, "length");
    return tac_gather(x, tac_add(tac_mul(tac_iota(g, count), step), start), axis);
}

static tac_value op_slice(onnx_call *c)
{
    tac_value x = tac_onnx_slice_at_counter(c);
    if (x.graph)
        return x;
    x = c->in[0];
    onnx_list lists[3];
    onnx_list *starts = &lists[0], *ends = &lists[1], *steps = &lists[2];
    *starts = tac_onnx_list(c, 1, "starts");
    *ends = tac_onnx_list(c, 2, "ends");
    tac_axes axes = axes_or_first(c, 3, starts->count);
    *steps = tac_onnx_list(c, 4, "steps");
    for (; !steps->given && steps->count < axes.rank; steps->count++)
        steps->items[steps->count] = 1;
    if (!starts->given || starts->count != axes.rank || ends->count != axes.rank ||
        steps->count != axes.rank)
        return tac_onnx_fail(c, TAC_ERR_SHAPE, "it needs a start, an end and a step for each axis");
    tac_range ranges[TAC_MAX_RANK];
    size_t count = 0;
    for (int i = 0; i < axes.rank; i++) {
        tac_range range = {(int)axes.dims[i], starts->items[i], ends->items[i], steps->items[i]};
        if (range.step == 0)
            return tac_onnx_fail(c, TAC_ERR_ARGUMENT, "a step is 0");
        if (range.begin == ONNX_FROM_DATA || range.end == ONNX_FROM_DATA ||
            range.step == ONNX_FROM_DATA || !tac_dim_is_fixed(range.step))
            x = slice_by_data(c, x, range.axis, lists, i);
        else
            ranges[count++] = slice_range(c->g, tac_dim_of(x, range.axis), range);
    }
    return tac_slice(x, ranges, count);
}

/* A negative one crops. */
static tac_dim pad_size(onnx_call *c, const onnx_list *pads, int index, tac_dim size)
{
    if (pads->items[index] != ONNX_FROM_DATA)
        return pads->items[index];
    tac_value pad = tac_onnx_item(c, pads, index), zero = tac_scalar(pad, 0);
    tac_dim added = tac_onnx_size(c, tac_max(pad, zero), TAC_ANY, "pads");
    tac_dim cropped = tac_onnx_size(c, tac_max(tac_sub(zero, pad), zero), size, "pads");
    return tac_dim_sub(c->g, added, cropped);
}

/* One end may crop more than the whole axis, and so some of the other end's padding. */
static void crop_into_padding(tac_dim size, tac_dim *before, tac_dim *after)
{
    if (tac_dim_is_fixed(size) && tac_dim_is_fixed(*before) && tac_dim_is_fixed(*after) &&
        size + tac_min64(*before, *after) < 0) {
        *after += *before + size;
        *before = -size;
    }
}

static tac_value op_pad(onnx_call *c)
{
    static const tac_pad_mode modes[] = {TAC_PAD_CONSTANT, TAC_PAD_REFLECT, TAC_PAD_EDGE,
                                         TAC_PAD_WRAP};
    tac_value x = c->in[0];
    tac_pad_options options = TAC_INIT(tac_pad_options);
    options.mode =
        modes[tac_onnx_choice(c, "mode", ONNX_CHOICES("constant", "reflect", "edge", "wrap"))];
    tac_value value =
        c->opset < 11 ? tac_scalar(x, tac_onnx_float(c, "value", 0)) : tac_onnx_optional(c, 2);
    if (options.mode == TAC_PAD_CONSTANT && tac_onnx_element_count(value) != 0)
        options.value = value;

    onnx_list pads = tac_onnx_list(c, 1, c->opset < 2 ? "paddings" : "pads");
    tac_axes axes = axes_or_first(c, 3, TAC_MAX_RANK);
    if (pads.count != 2 * axes.rank)
        return tac_onnx_fail(c, TAC_ERR_SHAPE, "it has %d pads for %d axes, and needs two for each",
                             pads.count, axes.rank);
    tac_shape before = {.rank = tac_onnx_rank(x)}, after = before;
    for (int i = 0; i < axes.rank; i++) {
        int axis = (int)axes.dims[i];
        before.dims[axis] = pad_size(c, &pads, i, tac_dim_of(x, axis));
        after.dims[axis] = pad_size(c, &pads, axes.rank + i, tac_dim_of(x, axis));
    }
    for (int axis = 0; options.mode == TAC_PAD_CONSTANT && axis < before.rank; axis++)
        crop_into_padding(tac_dim_of(x, axis), &before.dims[axis], &after.dims[axis]);
    return tac_pad(x, before, after, &options);
}

static tac_value op_center_crop_pad(onnx_call *c)
{
    tac_graph *g = c->g;
    onnx_list sizes = tac_onnx_dims(c, 1, "shape");
    tac_axes axes = axes_or_first(c, -1, TAC_MAX_RANK);
    if (sizes.count != axes.rank)
        return tac_onnx_fail(c, TAC_ERR_SHAPE, "it needs a size for each axis");
    tac_shape before = {.rank = tac_onnx_rank(c->in[0])}, after = before;
    for (int i = 0; i < axes.rank; i++) {
        int axis = (int)axes.dims[i];
        tac_dim growth = tac_dim_sub(g, sizes.items[i], tac_dim_of(c->in[0], axis));
        tac_dim added = tac_dim_max(g, growth, 0), removed = tac_dim_sub(g, added, growth);
        before.dims[axis] = tac_dim_sub(g, tac_dim_div(g, added, 2), tac_dim_div(g, removed, 2));
        after.dims[axis] = tac_dim_sub(g, growth, before.dims[axis]);
    }
    return tac_pad(c->in[0], before, after, NULL);
}

static tac_value op_depth_to_space(onnx_call *c)
{
    tac_graph *g = c->g;
    tac_onnx_has_rank(c, 0, 4, 4);
    int64_t block = tac_onnx_count(c, "blocksize", 0, 1);
    tac_shape shape = tac_shape_of(c->in[0]);
    tac_dim n = shape.dims[0], depth = tac_dim_div(g, shape.dims[1], block * block);
    tac_dim h = shape.dims[2], w = shape.dims[3];
    tac_value blocks =
        tac_onnx_choice(c, "mode", ONNX_CHOICES("DCR", "CRD"))
            ? tac_transpose(tac_reshape(c->in[0], TAC_SHAPE(n, depth, block, block, h, w)),
                            TAC_AXES(0, 1, 4, 2, 5, 3))
            : tac_transpose(tac_reshape(c->in[0], TAC_SHAPE(n, block, block, depth, h, w)),
                            TAC_AXES(0, 3, 4, 1, 5, 2));
    return tac_reshape(blocks,
                       TAC_SHAPE(n, depth, tac_dim_mul(g, h, block), tac_dim_mul(g, w, block)));
}

static tac_value op_space_to_depth(onnx_call *c)
{
    tac_graph *g = c->g;
    tac_onnx_has_rank(c, 0, 4, 4);
    int64_t block = tac_onnx_count(c, "blocksize", 0, 1);
    tac_shape shape = tac_shape_of(c->in[0]);
    tac_dim n = shape.dims[0], depth = shape.dims[1];
    tac_dim h = tac_dim_div(g, shape.dims[2], block), w = tac_dim_div(g, shape.dims[3], block);
    tac_axes order = tac_onnx_choice(c, "mode", ONNX_CHOICES("DCR", "CRD"))
                         ? TAC_AXES(0, 1, 3, 5, 2, 4)
                         : TAC_AXES(0, 3, 5, 1, 2, 4);
    tac_value blocks = tac_reshape(c->in[0], TAC_SHAPE(n, depth, h, block, w, block));
    return tac_reshape(tac_transpose(blocks, order),
                       TAC_SHAPE(n, tac_dim_mul(g, depth, block * block), h, w));
}

onnx_family tac_onnx_shapes(void)
{
    static const onnx_operator rows[] = {
        {"CenterCropPad", 2, op_center_crop_pad, {0}},
        {"Concat", 1, op_concat, {0}},
        {"DepthToSpace", 1, op_depth_to_space, {0}},
        {"DynamicSlice", 3, op_slice, {0}},
        {"Expand", 2, op_expand, {0}},
        {"Flatten", 1, op_flatten, {0}},
        {"Pad", 1, op_pad, {0}},
        {"Reshape", 1, op_reshape, {0}},
        {"Slice", 1, op_slice, {0}},
        {"SpaceToDepth", 1, op_space_to_depth, {0}},
        {"Split", 1, op_split, {0}},
        {"Squeeze", 1, op_squeeze, {0}},
        {"Tile", 2, op_tile, {0}},
        {"Transpose", 1, op_transpose, {0}},
        {"Unsqueeze", 1, op_unsqueeze, {0}},
    };
    return (onnx_family){rows, TAC_COUNT(rows)};
}
