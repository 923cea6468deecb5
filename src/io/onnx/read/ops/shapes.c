/* Operators that rearrange, cut or join tensors. */
#include "io/common/sizes.h"
#include "io/onnx/read/call.h"

static tac_value op_reshape(onnx_call *c)
{
    onnx_list sizes = tac_onnx_dims(c, 1, "shape");
    if (!sizes.given)
        return tac_onnx_fail(c, TAC_ERR_FORMAT, "it has no shape");
    tac_shape from = tac_shape_of(c->in[0]), to = tac_onnx_shape(c, &sizes);
    bool zero_copies = !tac_onnx_int(c, "allowzero", 0);
    for (int axis = 0; zero_copies && axis < to.rank && axis < from.rank; axis++)
        to.dims[axis] = tac_size_or_copy(c->g, to.dims[axis], from.dims[axis]);
    return tac_reshape(c->in[0], to);
}

static tac_value op_flatten(onnx_call *c)
{
    tac_shape shape = tac_shape_of(c->in[0]);
    int64_t given = tac_onnx_int(c, "axis", 1);
    int axis = given == shape.rank ? shape.rank : tac_onnx_axis(c, given, shape.rank);
    return tac_reshape(c->in[0], TAC_SHAPE(tac_onnx_product(c->g, &shape, 0, axis),
                                           tac_onnx_product(c->g, &shape, axis, shape.rank)));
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

/* Unlike tac_broadcast, it keeps the input's size where the shape has 1 or nothing. */
static tac_value op_expand(onnx_call *c)
{
    onnx_list sizes = tac_onnx_dims(c, 1, "shape");
    tac_shape from = tac_shape_of(c->in[0]), asked = tac_onnx_shape(c, &sizes);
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
        tac_onnx_known_dims(c, given, sizes, c->out_count, "split");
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

static tac_value op_slice(onnx_call *c)
{
    tac_value this_turn = tac_onnx_slice_at_counter(c);
    if (this_turn.graph)
        return this_turn;
    onnx_list starts = tac_onnx_dims(c, 1, "starts"), ends = tac_onnx_dims(c, 2, "ends");
    tac_axes axes = axes_or_first(c, 3, starts.count);
    onnx_list steps = tac_onnx_ints(c, 4, "steps");
    if (!starts.given || starts.count != axes.rank || ends.count != axes.rank ||
        (steps.given && steps.count != axes.rank))
        return tac_onnx_fail(c, TAC_ERR_SHAPE, "it needs a start, an end and a step for each axis");
    tac_range ranges[TAC_MAX_RANK];
    for (int i = 0; i < axes.rank; i++) {
        tac_range range = {(int)axes.dims[i], starts.items[i], ends.items[i],
                           steps.given ? steps.items[i] : 1};
        if (range.step == 0)
            return tac_onnx_fail(c, TAC_ERR_ARGUMENT, "a step is 0");
        ranges[i] = slice_range(c->g, tac_dim_of(c->in[0], range.axis), range);
    }
    return tac_slice(c->in[0], ranges, (size_t)axes.rank);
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

    onnx_list pads = tac_onnx_dims(c, 1, c->opset < 2 ? "paddings" : "pads");
    tac_axes axes = axes_or_first(c, 3, TAC_MAX_RANK);
    if (pads.count != 2 * axes.rank)
        return tac_onnx_fail(c, TAC_ERR_SHAPE, "it has %d pads for %d axes, and needs two for each",
                             pads.count, axes.rank);
    tac_shape before = {.rank = tac_onnx_rank(x)}, after = before;
    for (int i = 0; i < axes.rank; i++) {
        before.dims[axes.dims[i]] = pads.items[i];
        after.dims[axes.dims[i]] = pads.items[axes.rank + i];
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
