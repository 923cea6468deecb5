/* MIL's operations that make shapes, and that rearrange whole tensors. */
#include "io/common/sizes.h"
#include "io/coreml/ops/operations.h"

#include <math.h>

static tac_value shape_of(mil_call *call)
{
    tac_shape shape = tac_shape_of(mil_x(call));
    return tac_from_dims(call->reader->graph, shape.dims, (size_t)shape.rank);
}

static tac_value fill(mil_call *call)
{
    tac_shape shape = mil_is(call, "fill") ? tac_mil_shape(call, "shape")
                                           : tac_shape_of(tac_mil_tensor(call, "ref_tensor"));
    tac_value value = tac_mil_optional(call, "value");
    if (!value.graph)
        value =
            tac_constant(call->reader->graph, tac_tensor_wrap(&(float){0}, TAC_F32, TAC_SCALAR));
    return tac_broadcast(value, shape);
}

/* A whole number, even one that is a float, as a size is after a cast. */
static bool whole_number(tac_value value, tac_dim *number)
{
    tac_node_info node = TAC_INIT(tac_node_info);
    tac_tensor known;
    if (tac_dtype_of(value) != TAC_F32)
        return tac_known_dims(value, number, 1) &&
               (!tac_dim_is_fixed(*number) || fabs((double)*number) <= INT32_MAX);
    if (mil_rank(value) == 0 && tac_known_data(value, &known)) {
        float real = *(const float *)known.data;
        *number = fabsf(real) < 0x1p31F ? (tac_dim)real : 0;
        return (float)*number == real;
    }
    return tac_graph_node(value.graph, value.id, &node) && strcmp(node.op, "cast") == 0 &&
           whole_number((tac_value){value.graph, node.inputs[0]}, number);
}

static tac_dim count_steps(const mil_call *call)
{
    tac_graph *g = call->reader->graph;
    tac_dim start = 0, end = 0, step = 0;
    if (whole_number(tac_mil_tensor(call, "start"), &start) &&
        whole_number(tac_mil_tensor(call, "end"), &end) &&
        whole_number(tac_mil_tensor(call, "step"), &step) && tac_dim_is_fixed(step) && step != 0) {
        int64_t stride = step < 0 ? -step : step;
        tac_dim span = step < 0 ? tac_dim_sub(g, start, end) : tac_dim_sub(g, end, start);
        return tac_dim_max(g, tac_dim_div(g, tac_dim_add(g, span, stride - 1), stride), 0);
    }
    tac_value from = tac_mil_tensor(call, "start"), to = tac_mil_tensor(call, "end");
    tac_value by = tac_mil_tensor(call, "step");
    if (!tac_known_data(from, NULL) || !tac_known_data(to, NULL) || !tac_known_data(by, NULL)) {
        tac_value steps = tac_div(tac_cast(tac_sub(to, from), TAC_F64), tac_cast(by, TAC_F64));
        return tac_loader_size(call->reader->loader, tac_relu(tac_ceil(steps)), 0, TAC_ANY);
    }
    double span = (double)tac_mil_number(call, "end", 0) - tac_mil_number(call, "start", 0);
    double count = ceil(span / tac_mil_number(call, "step", 1));
    if (!(fabs(count) <= INT32_MAX))
        tac_mil_refuse(call, TAC_ERR_FORMAT, "its step does not reach its end");
    return count > 0 && count <= INT32_MAX ? (tac_dim)count : 0;
}

static tac_value range(mil_call *call)
{
    tac_value start = tac_mil_tensor(call, "start"), step = tac_mil_tensor(call, "step");
    tac_value steps = tac_iota(call->reader->graph, count_steps(call));
    return tac_add(tac_mul(tac_cast(steps, tac_dtype_of(start)), step), start);
}

/* A 0 copies the size that stands as far from the last axis. */
static tac_value reshape(mil_call *call)
{
    tac_value x = mil_x(call);
    tac_dim count = 1;
    for (int axis = 0; axis < mil_rank(x); axis++)
        count = tac_dim_mul(x.graph, count, tac_dim_of(x, axis));
    tac_shape shape = tac_mil_shape_within(call, "shape", count);
    for (int axis = 0; axis < shape.rank; axis++) {
        tac_dim copied = shape.rank - axis > mil_rank(x) ? 1 : tac_dim_of(x, axis - shape.rank);
        shape.dims[axis] = tac_size_or_copy(x.graph, shape.dims[axis], copied);
    }
    return tac_reshape(x, shape);
}

static tac_value flatten2d(mil_call *call)
{
    tac_value x = mil_x(call);
    tac_shape shape = tac_shape_of(x), flat = TAC_SHAPE(1, 1);
    int split = tac_mil_integer(call, "axis", 1);
    for (int axis = 0; axis < shape.rank; axis++) {
        tac_dim *size = &flat.dims[axis >= (split < 0 ? split + shape.rank : split)];
        *size = tac_dim_mul(x.graph, *size, shape.dims[axis]);
    }
    return tac_reshape(x, flat);
}

static tac_value expand_dims(mil_call *call)
{
    tac_value x = mil_x(call);
    return tac_unsqueeze(x, tac_mil_integers(call, "axes"));
}

/* As in PyTorch, a listed axis whose size is not 1 stays. */
static tac_value squeeze(mil_call *call)
{
    tac_value x = mil_x(call);
    if (!tac_mil_argument(call, "axes"))
        return tac_squeeze(x, TAC_ALL_AXES);
    tac_axes listed = tac_mil_integers(call, "axes"), axes = TAC_SCALAR;
    for (int i = 0; i < listed.rank; i++) {
        tac_dim size = tac_dim_of(x, (int)listed.dims[i]);
        if (size == 1 || !tac_dim_is_fixed(size))
            axes.dims[axes.rank++] = listed.dims[i];
    }
    return tac_squeeze(x, axes);
}

static tac_value transpose(mil_call *call)
{
    tac_value x = mil_x(call);
    return tac_transpose(x, tac_mil_integers(call, "perm"));
}

static tac_value reverse(mil_call *call)
{
    tac_value x = mil_x(call);
    return tac_reverse(x, tac_mil_argument(call, "axes") ? tac_mil_integers(call, "axes")
                                                         : TAC_ALL_AXES);
}

static tac_value tile(mil_call *call)
{
    tac_value x = mil_x(call);
    return tac_tile(x, tac_mil_shape(call, "reps"));
}

static tac_value stack_along(tac_value *parts, size_t count, int axis)
{
    for (size_t i = 0; i < count; i++)
        parts[i] = tac_unsqueeze(parts[i], TAC_AXES(axis));
    return tac_concat(parts, count, axis);
}

static tac_value stack(mil_call *call)
{
    size_t count;
    tac_value *parts = tac_mil_tensors(call, "values", &count);
    if (!parts)
        return (tac_value){0};
    return stack_along(parts, count, tac_mil_axis(call, "axis", 0, mil_rank(parts[0]) + 1));
}

static tac_value concat(mil_call *call)
{
    size_t count;
    tac_value *parts = tac_mil_tensors(call, "values", &count);
    if (!parts)
        return (tac_value){0};
    for (size_t i = 0; i < count; i++)
        if (mil_rank(parts[i]) == 0)
            parts[i] = tac_unsqueeze(parts[i], TAC_AXES(0));
    tac_shape shape = tac_shape_of(parts[0]);
    int axis = tac_mil_axis(call, "axis", 0, shape.rank);
    if (!tac_mil_integer(call, "interleave", false))
        return tac_concat(parts, count, axis);
    shape.dims[axis] = tac_dim_mul(call->reader->graph, shape.dims[axis], (tac_dim)count);
    return tac_reshape(stack_along(parts, count, axis + 1), shape);
}

static tac_value split(mil_call *call)
{
    size_t count = call->output_count;
    tac_value x = mil_x(call);
    tac_value *parts = tac_loader_take(call->reader->loader, count + 1, sizeof *parts);
    tac_dim *sizes = tac_loader_take(call->reader->loader, count + 1, sizeof *sizes);
    if (!parts || !sizes)
        return x;
    size_t given = tac_mil_sizes(call, "split_sizes", sizes, count);
    if ((given && given != count) || tac_mil_integer(call, "num_splits", (int)count) != (int)count)
        return tac_mil_refuse(call, TAC_ERR_FORMAT,
                              "it does not make %zu parts, one for each output", count);
    tac_split(x, tac_mil_axis(call, "axis", 0, mil_rank(x)), given ? sizes : NULL, parts, count);
    for (size_t i = 0; i < count; i++)
        tac_mil_set_output(call, i, parts[i]);
    return (tac_value){0};
}

static tac_value pad(mil_call *call)
{
    tac_value x = mil_x(call);
    tac_dim counts[2 * TAC_MAX_RANK];
    tac_shape before = {mil_rank(x), {0}}, after = before;
    size_t pairs = tac_mil_sizes(call, "pad", counts, 2 * (size_t)before.rank) / 2;
    for (size_t i = 0; i < pairs; i++) {
        before.dims[(size_t)before.rank - pairs + i] = counts[2 * i];
        after.dims[(size_t)before.rank - pairs + i] = counts[2 * i + 1];
    }
    int mode = tac_mil_choice(call, "mode", MIL_CHOICES("constant", "replicate", "reflect"),
                              TAC_PAD_CONSTANT);
    tac_pad_options options = {sizeof options, (tac_pad_mode)mode,
                               tac_scalar(x, tac_mil_number(call, "constant_val", 0))};
    return tac_pad(x, before, after, &options);
}

static tac_value sliding_windows(mil_call *call)
{
    tac_value x = mil_x(call);
    int axis = tac_mil_axis(call, "axis", 0, mil_rank(x)), size = tac_mil_integer(call, "size", 1);
    return tac_unfold(x, axis, size, tac_mil_integer(call, "stride", 1));
}

/* The block's side, or 0 on a mistake. */
static int64_t block_side(const mil_call *call, tac_value x, const char *name)
{
    int side = tac_mil_integer(call, name, 0);
    if (side < 1 || side > UINT16_MAX || mil_rank(x) != 4)
        tac_mil_refuse(call, TAC_ERR_FORMAT, "it needs a tensor of rank 4 and a positive %s", name);
    return mil_ok(call->reader) ? side : 0;
}

/* The two differ in whether a block's place is the slow part of the channel or the fast one. */
static tac_value to_space(mil_call *call)
{
    bool pixels = mil_is(call, "pixel_shuffle");
    tac_value x = mil_x(call);
    int64_t b = block_side(call, x, pixels ? "upscale_factor" : "block_size");
    tac_graph *g = x.graph;
    tac_shape in = tac_shape_of(x);
    tac_dim n = in.dims[0], c = tac_dim_div(g, in.dims[1], b * b), h = in.dims[2], w = in.dims[3];
    x = pixels
            ? tac_transpose(tac_reshape(x, TAC_SHAPE(n, c, b, b, h, w)), TAC_AXES(0, 1, 4, 2, 5, 3))
            : tac_transpose(tac_reshape(x, TAC_SHAPE(n, b, b, c, h, w)),
                            TAC_AXES(0, 3, 4, 1, 5, 2));
    return tac_reshape(x, TAC_SHAPE(n, c, tac_dim_mul(g, h, b), tac_dim_mul(g, w, b)));
}

static tac_value to_depth(mil_call *call)
{
    bool pixels = mil_is(call, "pixel_unshuffle");
    tac_value x = mil_x(call);
    int64_t b = block_side(call, x, pixels ? "downscale_factor" : "block_size");
    tac_graph *g = x.graph;
    tac_shape in = tac_shape_of(x);
    tac_dim h = tac_dim_div(g, in.dims[2], b), w = tac_dim_div(g, in.dims[3], b);
    x = tac_reshape(x, TAC_SHAPE(in.dims[0], in.dims[1], h, b, w, b));
    x = tac_transpose(x, pixels ? TAC_AXES(0, 1, 3, 5, 2, 4) : TAC_AXES(0, 3, 5, 1, 2, 4));
    return tac_reshape(x, TAC_SHAPE(in.dims[0], tac_dim_mul(g, in.dims[1], b * b), h, w));
}

static tac_value keep_triangle(tac_value x, tac_triangle keep, int64_t diagonal)
{
    return tac_triangular(x, keep,
                          tac_constant(x.graph, tac_tensor_wrap(&diagonal, TAC_I64, TAC_SCALAR)));
}

static tac_value band_part(mil_call *call)
{
    tac_value x = mil_x(call);
    int lower = tac_mil_integer(call, "lower", -1), upper = tac_mil_integer(call, "upper", -1);
    if (lower >= 0)
        x = keep_triangle(x, TAC_UPPER, -lower);
    return upper >= 0 ? keep_triangle(x, TAC_LOWER, upper) : x;
}

const mil_operation tac_mil_shape_operations[] = {
    {"shape", .build = shape_of},
    {"fill", .build = fill},
    {"fill_like", .build = fill},
    {"range_1d", .build = range},
    {"reshape", .build = reshape},
    {"flatten2d", .build = flatten2d},
    {"expand_dims", .build = expand_dims},
    {"squeeze", .build = squeeze},
    {"transpose", .build = transpose},
    {"reverse", .build = reverse},
    {"tile", .build = tile},
    {"stack", .build = stack},
    {"concat", .build = concat},
    {"split", .build = split},
    {"pad", .build = pad},
    {"sliding_windows", .build = sliding_windows},
    {"depth_to_space", .build = to_space},
    {"pixel_shuffle", .build = to_space},
    {"space_to_depth", .build = to_depth},
    {"pixel_unshuffle", .build = to_depth},
    {"band_part", .build = band_part},
    {.type = NULL},
};
