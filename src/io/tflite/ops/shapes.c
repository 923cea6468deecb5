/* Operators that make, reshape, join and pad tensors. */
#include "io/tflite/ops/call.h"

#include "base/numbers.h"

#include <math.h>

/* Sparse constants are spread out as they are read. */
static tac_value densify(tfl_call *c)
{
    return tac_tfl_stored(c, 0);
}

static tac_value shape_of(tfl_call *c)
{
    tac_shape shape = tac_shape_of(tac_tfl_stored(c, 0));
    c->has_complex_input = false;
    if (tfl_is(c, "RANK"))
        return tac_reshape(tac_from_dims(c->g, &(tac_dim){shape.rank}, 1), TAC_SCALAR);
    return tac_from_dims(c->g, shape.dims, (size_t)shape.rank);
}

/* Early converters gave the shape as an option, in which [0] is a scalar's. */
static tac_value reshape(tfl_call *c)
{
    tac_value x = tac_tfl_stored(c, 0);
    if (tac_tfl_has_input(c, 1) && tfl_rank(tac_tfl_stored(c, 1)) == 1)
        return tac_reshape(x, tac_tfl_shape(c, 1, "shape"));
    tac_shape shape = tac_tfl_list(c->reader, fb_list(c->options, 0));
    return tac_reshape(x, shape.rank == 1 && shape.dims[0] == 0 ? TAC_SCALAR : shape);
}

static tac_value squeeze(tfl_call *c)
{
    tac_axes axes = tac_tfl_list(c->reader, fb_list(c->options, 0));
    tac_value x = tac_tfl_stored(c, 0);
    for (int axis = 0; axes.rank == 0 && axis < tfl_rank(x); axis++)
        if (!tac_dim_is_fixed(tac_dim_of(x, axis)))
            return tac_tfl_refuse(c, TAC_ERR_UNSUPPORTED,
                                  "it names no axes, so its input needs fixed sizes");
    return tac_squeeze(x, axes.rank ? axes : TAC_ALL_AXES);
}

static tac_value expand_dims(tfl_call *c)
{
    tac_value x = tac_tfl_stored(c, 0);
    return tac_unsqueeze(x, TAC_AXES(tac_tfl_integer(c, 1, "axis")));
}

static tac_value transpose(tfl_call *c)
{
    tac_value x = tac_tfl_stored(c, 0);
    return tac_transpose(x, tac_tfl_integers(c, 1, "order"));
}

static tac_value reverse(tfl_call *c)
{
    tac_value x = tac_tfl_stored(c, 0);
    return tac_reverse(x, tac_tfl_integers(c, 1, "axes"));
}

static tac_value tile(tfl_call *c)
{
    tac_value x = tac_tfl_stored(c, 0);
    return tac_tile(x, tac_tfl_shape(c, 1, "multiples"));
}

static tac_value broadcast_to(tfl_call *c)
{
    tac_value x = tac_tfl_stored(c, 0);
    return tac_broadcast(x, tac_tfl_shape(c, 1, "shape"));
}

static tac_value broadcast_shapes(tfl_call *c)
{
    tac_value a = tfl_zeros(c, TAC_BOOL, tac_tfl_shape(c, 0, "first shape"));
    tac_shape both = tac_shape_of(tac_or(a, tfl_zeros(c, TAC_BOOL, tac_tfl_shape(c, 1, "shape"))));
    return tac_from_dims(c->g, both.dims, (size_t)both.rank);
}

static tac_value fill(tfl_call *c)
{
    tac_shape shape = tac_tfl_shape(c, 0, "shape");
    return tac_broadcast(tac_tfl_stored(c, 1), shape);
}

static tac_value zeros_like(tfl_call *c)
{
    tac_value x = tac_tfl_stored(c, 0);
    return tac_broadcast(tac_scalar(x, 0), tac_shape_of(x));
}

static tac_value range(tfl_call *c)
{
    tac_value start = tac_reshape(tac_tfl_stored(c, 0), TAC_SCALAR);
    tac_dtype dtype = tac_dtype_of(start);
    tac_dim count;
    if (tac_is_float(dtype)) {
        float first = tac_tfl_number(c, 0, "start"), limit = tac_tfl_number(c, 1, "limit");
        float steps = ceilf((limit - first) / tac_tfl_number(c, 2, "step"));
        if (!(steps >= 0 && steps < 0x1p31F))
            return tac_tfl_refuse(c, TAC_ERR_FORMAT, "its step does not lead to its limit");
        count = (tac_dim)steps;
    } else {
        tac_dim first = tac_tfl_size(c, 0, "start"), limit = tac_tfl_size(c, 1, "limit");
        int step = tac_tfl_integer(c, 2, "step"),
            stride = tac_tfl_positive(c, tac_abs64(step), "step");
        tac_dim span = step > 0 ? tac_dim_sub(c->g, limit, first) : tac_dim_sub(c->g, first, limit);
        count =
            tac_dim_div(c->g, tac_dim_add(c->g, tac_dim_max(c->g, span, 0), stride - 1), stride);
    }
    tac_value step = tac_reshape(tac_tfl_stored(c, 2), TAC_SCALAR);
    return tac_add(start, tac_mul(tac_cast(tac_iota(c->g, count), dtype), step));
}

static bool have_same_data(tac_value a, tac_value b)
{
    tac_tensor first, second;
    return tac_known_data(a, &first) && tac_known_data(b, &second) && first.dtype == second.dtype &&
           first.shape.rank == 0 && second.shape.rank == 0 &&
           memcmp(first.data, second.data, tac_dtype_size(first.dtype)) == 0;
}

/* An input as codes of the output's scale. */
static tac_value rescaled(tfl_call *c, size_t i)
{
    tac_value data = tac_tfl_stored(c, i);
    tfl_quantization from = tac_tfl_input_quantization(c, i),
                     to = tac_tfl_output_quantization(c, 0);
    if (!from.scale.graph || !to.scale.graph ||
        (have_same_data(from.scale, to.scale) && have_same_data(from.zero_point, to.zero_point)))
        return data;
    return tac_tfl_encode(to, tac_dtype_of(data), tac_tfl_decode(from, data));
}

static tac_value join(tfl_call *c)
{
    enum { CONCAT_AXIS, CONCAT_ACTIVATION, PACK_AXIS = 1 };
    bool packs = tfl_is(c, "PACK");
    int axis = fb_int(c->options, packs ? PACK_AXIS : CONCAT_AXIS);
    if (!packs && fb_byte(c->options, CONCAT_ACTIVATION) != FUSED_NONE)
        return tac_tfl_refuse(c, TAC_ERR_UNSUPPORTED, "it cannot fuse an activation");
    tac_value *parts = tac_tfl_take(c->reader, c->inputs.count, sizeof *parts);
    if (!parts || c->inputs.count == 0)
        return tac_tfl_stored(c, 0);
    for (size_t i = 0; i < c->inputs.count; i++)
        parts[i] = packs ? tac_unsqueeze(rescaled(c, i), TAC_AXES(axis)) : rescaled(c, i);
    return tac_concat(parts, c->inputs.count, axis);
}

/* Input i has a count before and a count after for each of the axes from `first` on. */
static tac_value pad_axes(tfl_call *c, tac_value x, size_t i, int first, int count,
                          const tac_pad_options *options, int sign)
{
    tac_dim counts[2 * TAC_MAX_RANK] = {0};
    if (tac_tfl_sizes(c, i, "padding", counts, TAC_COUNT(counts)) != 2 * (size_t)count)
        return tac_tfl_refuse(c, TAC_ERR_FORMAT, "its padding must be %d pairs", count);
    tac_shape before = {.rank = tfl_rank(x)}, after = before;
    for (size_t k = 0; k < (size_t)count; k++) {
        before.dims[(size_t)first + k] = tac_dim_mul(c->g, counts[2 * k], sign);
        after.dims[(size_t)first + k] = tac_dim_mul(c->g, counts[2 * k + 1], sign);
    }
    return tac_pad(x, before, after, options);
}

static tac_value pad(tfl_call *c)
{
    tac_value x = tac_tfl_stored(c, 0);
    tac_pad_options options = {.size = sizeof options};
    if (tfl_is(c, "MIRROR_PAD"))
        options.mode = fb_byte(c->options, 0) ? TAC_PAD_SYMMETRIC : TAC_PAD_REFLECT;
    else if (tac_tfl_has_input(c, 2))
        options.value = tac_tfl_stored(c, 2);
    else
        options.value = tac_tfl_output_quantization(c, 0).zero_point;
    return pad_axes(c, x, 1, 0, tfl_rank(x), &options, 1);
}

static tac_value space_to_depth(tfl_call *c)
{
    tac_value x = tac_tfl_stored(c, 0);
    tac_dim block = tac_tfl_positive(c, fb_int(c->options, 0), "block size");
    if (!tac_tfl_has_rank(c, x, 4, 4))
        return x;
    tac_graph *g = c->g;
    tac_dim n = tac_dim_of(x, 0), h = tac_dim_of(x, 1), w = tac_dim_of(x, 2), d = tac_dim_of(x, 3);
    tac_shape split, joined;
    if (tfl_is(c, "SPACE_TO_DEPTH")) {
        h = tac_dim_div(g, h, block);
        w = tac_dim_div(g, w, block);
        split = TAC_SHAPE(n, h, block, w, block, d);
        joined = TAC_SHAPE(n, h, w, tac_dim_mul(g, d, block * block));
    } else {
        d = tac_dim_div(g, d, block * block);
        split = TAC_SHAPE(n, h, w, block, block, d);
        joined = TAC_SHAPE(n, tac_dim_mul(g, h, block), tac_dim_mul(g, w, block), d);
    }
    return tac_reshape(tac_transpose(tac_reshape(x, split), TAC_AXES(0, 1, 3, 2, 4, 5)), joined);
}

/* Both go through [batch, rows, block height, columns, block width, channels], in space's order. */
static tac_value space_to_batch(tfl_call *c)
{
    tac_graph *g = c->g;
    tac_value x = tac_tfl_stored(c, 0);
    tac_shape block = tac_tfl_integers(c, 1, "block");
    if (!tac_tfl_has_rank(c, x, 3, 4) || !tac_tfl_has_rank(c, x, block.rank + 2, block.rank + 2))
        return x;
    bool to_batch = tfl_is(c, "SPACE_TO_BATCH_ND");
    tac_pad_options zeros = {sizeof zeros, .value = tac_tfl_output_quantization(c, 0).zero_point};
    if (to_batch)
        x = pad_axes(c, x, 2, 1, block.rank, &zeros, 1);
    if (block.rank == 1)
        x = tac_unsqueeze(x, TAC_AXES(2));

    tac_dim high = tac_tfl_positive(c, block.dims[0], "block");
    tac_dim wide = block.rank == 1 ? 1 : tac_tfl_positive(c, block.dims[1], "block");
    tac_dim n = tac_dim_of(x, 0), h = tac_dim_of(x, 1), w = tac_dim_of(x, 2), d = tac_dim_of(x, 3);
    if (to_batch) {
        h = tac_dim_div(g, h, high);
        w = tac_dim_div(g, w, wide);
        x = tac_transpose(tac_reshape(x, TAC_SHAPE(n, h, high, w, wide, d)),
                          TAC_AXES(2, 4, 0, 1, 3, 5));
        x = tac_reshape(x, TAC_SHAPE(tac_dim_mul(g, n, high * wide), h, w, d));
    } else {
        n = tac_dim_div(g, n, high * wide);
        x = tac_transpose(tac_reshape(x, TAC_SHAPE(high, wide, n, h, w, d)),
                          TAC_AXES(2, 3, 0, 4, 1, 5));
        x = tac_reshape(x, TAC_SHAPE(n, tac_dim_mul(g, h, high), tac_dim_mul(g, w, wide), d));
    }
    if (block.rank == 1)
        x = tac_squeeze(x, TAC_AXES(2));
    return to_batch ? x : pad_axes(c, x, 2, 1, block.rank, NULL, -1);
}

const tfl_operator tac_tfl_shapes[] = {
    {"BATCH_TO_SPACE_ND", .build = space_to_batch},
    {"BROADCAST_ARGS", .build = broadcast_shapes},
    {"BROADCAST_TO", broadcast_to, .by_parts = true},
    {"CONCATENATION", join, .by_parts = true},
    {"DENSIFY", .build = densify},
    {"DEPTH_TO_SPACE", .build = space_to_depth},
    {"EXPAND_DIMS", expand_dims, .by_parts = true},
    {"FILL", .build = fill},
    {"MIRROR_PAD", .build = pad},
    {"PACK", join, .by_parts = true},
    {"PAD", pad, .by_parts = true},
    {"PADV2", .build = pad},
    {"RANGE", .build = range},
    {"RANK", shape_of, .by_parts = true},
    {"RESHAPE", reshape, .by_parts = true},
    {"REVERSE_V2", reverse, .by_parts = true},
    {"SHAPE", shape_of, .by_parts = true},
    {"SPACE_TO_BATCH_ND", .build = space_to_batch},
    {"SPACE_TO_DEPTH", .build = space_to_depth},
    {"SQUEEZE", squeeze, .by_parts = true},
    {"TILE", tile, .by_parts = true},
    {"TRANSPOSE", transpose, .by_parts = true},
    {"ZEROS_LIKE", zeros_like, .by_parts = true},
    {.name = NULL},
};
