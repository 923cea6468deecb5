/* Operators that read an image between its elements. What tac_image_remap cannot do (volumes,
 * doubles, RoiAlign's bins) works out, for every point, a few taps (an index and a weight), gathers
 * those elements and sums them. */
#include "io/onnx/read/ops/window.h"

typedef struct taps {
    tac_value index, weight;
} taps;

static tac_value plus(tac_value x, double number)
{
    return tac_add(x, tac_scalar(x, number));
}

static tac_value times(tac_value x, double number)
{
    return tac_mul(x, tac_scalar(x, number));
}

static tac_value iota_like(tac_value like, tac_dim count)
{
    return tac_onnx_cast_like(tac_iota(like.graph, count), like);
}

/* Makes one axis of this one, counted from the back, and the one before it. */
static tac_value merge_axes(tac_value x, int axis)
{
    tac_shape shape = tac_shape_of(x);
    axis += shape.rank;
    if (axis < 1)
        return x;
    shape.dims[axis - 1] = tac_size_product(x.graph, &shape, axis - 1, axis + 1);
    for (shape.rank--; axis < shape.rank; axis++)
        shape.dims[axis] = shape.dims[axis + 1];
    return tac_reshape(x, shape);
}

/* Keys's kernel, with a = -0.75, at distances up to 2. */
static tac_value cubic_weight(tac_value d)
{
    tac_value inner = plus(tac_mul(tac_mul(plus(times(d, 1.25), -2.25), d), d), 1);
    tac_value outer = plus(tac_mul(plus(tac_mul(plus(times(d, -0.75), 3.75), d), -6), d), 3);
    return tac_select(tac_less_equal(d, tac_scalar(d, 1)), inner, outer);
}

static tac_value reflect(tac_value index, tac_value last, bool align_corners)
{
    tac_value turn = align_corners ? times(last, 2) : plus(times(last, 2), 1);
    tac_value period = tac_max(align_corners ? turn : plus(turn, 1), tac_scalar(last, 1));
    tac_value folded = tac_mod(index, period);
    return tac_min(folded, tac_sub(turn, folded));
}

/* From [..., points] to [..., taps, points], which leaves the long axis innermost. */
static taps taps_along(tac_value position, tac_dim size, tac_warp_options how)
{
    tac_value at = tac_unsqueeze(position, TAC_AXES(-2)), zero = tac_scalar(at, 0);
    tac_value last = plus(tac_onnx_size_like(at, size), -1), index, weight;
    if (how.filter == TAC_RESIZE_NEAREST) {
        index = tac_round(at);
        weight = tac_broadcast(tac_scalar(at, 1), tac_shape_of(at));
    } else {
        bool cubic = how.filter == TAC_RESIZE_CUBIC;
        tac_value steps = cubic ? plus(iota_like(at, 4), -1) : iota_like(at, 2);
        index = tac_add(tac_floor(at), tac_unsqueeze(steps, TAC_AXES(1)));
        tac_value distance = tac_abs(tac_sub(index, at));
        weight = cubic ? cubic_weight(distance) : plus(tac_neg(distance), 1);
    }
    if (how.border == TAC_PAD_REFLECT || how.border == TAC_PAD_SYMMETRIC)
        index = reflect(index, last, how.border == TAC_PAD_REFLECT);
    tac_value clamped = tac_clip(index, zero, last);
    if (how.border == TAC_PAD_CONSTANT)
        weight = tac_select(tac_equal(clamped, index), weight, zero);
    return (taps){tac_cast(clamped, TAC_I64), weight};
}

/* Every pairing of a tap along the image's outer axes with one along an inner axis of that size.
 * The taps lie along `axis`, counted from the back. */
static taps pair_taps(taps outer, taps inner, tac_dim size, int axis)
{
    tac_value index =
        tac_fma(tac_unsqueeze(outer.index, TAC_AXES(axis)), tac_onnx_size_like(outer.index, size),
                tac_unsqueeze(inner.index, TAC_AXES(axis - 1)));
    tac_value weight = tac_mul(tac_unsqueeze(outer.weight, TAC_AXES(axis)),
                               tac_unsqueeze(inner.weight, TAC_AXES(axis - 1)));
    return (taps){merge_axes(index, axis), merge_axes(weight, axis)};
}

static tac_value remap(tac_value x, const tac_value *positions, const tac_warp_options *how)
{
    tac_value planes[] = {tac_unsqueeze(positions[1], TAC_AXES(1, 2)),
                          tac_unsqueeze(positions[0], TAC_AXES(1, 2))};
    tac_value points = tac_image_from_planar(tac_concat(planes, 2, 1));
    tac_value y = tac_image_remap(tac_image_from_planar(tac_cast(x, TAC_F32)), points, how);
    return tac_onnx_cast_like(tac_squeeze(tac_image_to_planar(y), TAC_AXES(2)), tac_onnx_real(x));
}

/* x is [batch, channels, spatial...], with a position [batch, points] for each spatial axis.
 * The result is [batch, channels, points], in floats. */
static tac_value sample(tac_value x, const tac_value *positions, tac_warp_options how)
{
    tac_shape image = tac_onnx_spatial(x);
    if (image.rank == 2 && tac_dtype_of(x) != TAC_F64)
        return remap(x, positions, &how);
    taps all = taps_along(positions[0], image.dims[0], how);
    for (int axis = 1; axis < image.rank; axis++)
        all = pair_taps(all, taps_along(positions[axis], image.dims[axis], how), image.dims[axis],
                        -2);
    tac_value pixels = tac_transpose(tac_onnx_flatten_spatial(x), TAC_AXES(0, 2, 1));
    tac_value read = tac_gather_nd(pixels, tac_unsqueeze(all.index, TAC_AXES(-1)), 1);
    read = tac_onnx_real(read);
    tac_value weighed =
        tac_mul(read, tac_unsqueeze(tac_onnx_cast_like(all.weight, read), TAC_AXES(-1)));
    return tac_transpose(tac_reduce_sum(weighed, TAC_AXES(1), TAC_DROP_AXES), TAC_AXES(0, 2, 1));
}

static tac_value op_grid_sample(onnx_call *c)
{
    static const tac_resize_filter filters[] = {TAC_RESIZE_LINEAR, TAC_RESIZE_LINEAR,
                                                TAC_RESIZE_NEAREST, TAC_RESIZE_CUBIC,
                                                TAC_RESIZE_CUBIC};
    tac_value x = c->in[0];
    tac_shape image = tac_onnx_spatial(x), grid = tac_shape_of(c->in[1]);
    if (!tac_onnx_has_rank(c, 0, 3, TAC_MAX_SPATIAL + 2) || grid.rank != image.rank + 2 ||
        grid.dims[grid.rank - 1] != image.rank)
        return tac_onnx_fail(c, TAC_ERR_SHAPE, "its grid must be [batch, %d sizes, %d]", image.rank,
                             image.rank);
    bool align_corners = tac_onnx_int(c, "align_corners", 0) != 0;
    const tac_pad_mode borders[] = {TAC_PAD_CONSTANT, TAC_PAD_EDGE,
                                    align_corners ? TAC_PAD_REFLECT : TAC_PAD_SYMMETRIC};
    tac_warp_options how = TAC_INIT(tac_warp_options);
    how.filter = filters[tac_onnx_choice(
        c, "mode", ONNX_CHOICES("linear", "bilinear", "nearest", "cubic", "bicubic"))];
    how.border =
        borders[tac_onnx_choice(c, "padding_mode", ONNX_CHOICES("zeros", "border", "reflection"))];

    tac_shape points = TAC_SHAPE(grid.dims[0], tac_size_product(c->g, &grid, 1, grid.rank - 1));
    tac_shape result = TAC_SHAPE(grid.dims[0], tac_dim_of(x, 1));
    tac_value positions[TAC_MAX_SPATIAL] = {0};
    for (int axis = 0; axis < image.rank; axis++) {
        tac_value given = tac_narrow(c->in[1], -1, image.rank - 1 - axis, 1);
        given = tac_cast(given, tac_wide_type(tac_dtype_of(given)));
        tac_value twice = plus(tac_reshape(given, points), 1);
        tac_value size = tac_onnx_size_like(twice, image.dims[axis]);
        positions[axis] = align_corners ? tac_mul(times(twice, 0.5), plus(size, -1))
                                        : times(plus(tac_mul(twice, size), -1), 0.5);
        result.dims[result.rank++] = grid.dims[axis + 1];
    }
    return tac_onnx_cast_like(tac_reshape(sample(x, positions, how), result), x);
}

static tac_value op_affine_grid(onnx_call *c)
{
    onnx_list sizes = tac_onnx_dims(c, 1, "size");
    if (sizes.count != 4 && sizes.count != 5)
        return tac_onnx_fail(c, TAC_ERR_SHAPE, "its size must have 4 or 5 elements");
    int rank = sizes.count - 2;
    bool align_corners = tac_onnx_int(c, "align_corners", 0);
    tac_shape spread = TAC_SHAPE(sizes.items[0], 1, 1, 1, 1);
    spread.rank = sizes.count;
    spread.dims[rank + 1] = rank;

    tac_value theta = c->in[0];
    tac_value grid = tac_reshape(tac_narrow(theta, 2, rank, 1), spread);
    for (int axis = 0; axis < rank; axis++) {
        tac_value steps = times(iota_like(theta, sizes.items[axis + 2]), 2);
        tac_value size = tac_onnx_size_like(steps, sizes.items[axis + 2]);
        tac_value line = align_corners
                             ? tac_div(steps, tac_max(plus(size, -1), tac_scalar(size, 1)))
                             : tac_div(plus(steps, 1), size);
        tac_value column = tac_reshape(tac_narrow(theta, 2, rank - 1 - axis, 1), spread);
        grid = tac_fma(tac_vector_along(plus(line, -1), axis + 1, sizes.count), column, grid);
    }
    return grid;
}

static tac_value op_deform_conv(onnx_call *c)
{
    tac_graph *g = c->g;
    tac_value x = c->in[0], filter_bank = c->in[1];
    tac_value bias = tac_onnx_optional(c, 3), mask = tac_onnx_optional(c, 4);
    onnx_window window = tac_onnx_filter_window(c, filter_bank);
    int rank = window.size.rank;
    int64_t groups = tac_onnx_count(c, "group", 1, 1);
    int64_t fields = tac_onnx_count(c, "offset_group", 1, 1);
    if (!tac_onnx_has_rank(c, 0, rank + 2, rank + 2))
        return x;
    tac_shape image = tac_onnx_spatial(x), counts = tac_onnx_window_counts(g, &window, &image);
    tac_dim batch = tac_dim_of(x, 0), channels = tac_dim_of(x, 1),
            planes = tac_dim_mul(g, batch, fields);
    tac_dim tap_count = tac_size_product(g, &window.size, 0, rank);
    tac_dim windows = tac_size_product(g, &counts, 0, rank);

    tac_value offsets = tac_reshape(c->in[2], TAC_SHAPE(planes, tap_count, rank, windows));
    tac_value positions[TAC_MAX_SPATIAL] = {0};
    for (int axis = 0; axis < rank; axis++) {
        tac_value regular =
            tac_onnx_cast_like(tac_onnx_tap_places(g, &window, &counts, axis), offsets);
        tac_value moved = tac_squeeze(tac_narrow(offsets, 2, axis, 1), TAC_AXES(2));
        positions[axis] = merge_axes(tac_add(regular, moved), -1);
    }
    x = tac_reshape(x, tac_onnx_with_spatial(planes, tac_dim_div(g, channels, fields), &image));
    tac_value columns = sample(x, positions, (tac_warp_options)TAC_INIT(tac_warp_options));
    if (mask.graph)
        columns = tac_mul(columns, tac_reshape(mask, TAC_SHAPE(planes, 1, tac_dim_of(columns, 2))));

    tac_dim depth = tac_dim_mul(g, tac_dim_div(g, channels, groups), tap_count);
    tac_value y = tac_matmul(tac_reshape(filter_bank, TAC_SHAPE(groups, -1, depth)),
                             tac_reshape(columns, TAC_SHAPE(batch, groups, depth, windows)));
    y = tac_reshape(y, tac_onnx_with_spatial(batch, tac_dim_of(filter_bank, 0), &counts));
    if (bias.graph)
        y = tac_add(y, tac_vector_along(bias, 1, rank + 2));
    return y;
}

/* RoiAlign's taps along the rows (axis 0) or columns, [regions, bins, taps]. With a `ratio` of 0,
 * a bin has as many samples as it is long: room is made for all that can fall on the image. */
static taps region_taps(onnx_call *c, int axis, int64_t ratio, bool averaged)
{
    tac_graph *g = c->g;
    tac_dim size = tac_dim_of(c->in[0], axis + 2);
    int64_t bins = tac_onnx_count(c, axis ? "output_width" : "output_height", 1, 1);
    const char *mode = "coordinate_transformation_mode";
    bool half_pixel = (c->opset >= 16 || tac_onnx_attribute(c, mode, KIND_STRING)) &&
                      !tac_onnx_choice(c, mode, ONNX_CHOICES("half_pixel", "output_half_pixel"));
    tac_value corners = times(c->in[1], tac_onnx_float(c, "spatial_scale", 1));
    corners = plus(tac_unsqueeze(corners, TAC_AXES(1)), half_pixel ? -0.5 : 0);
    tac_value zero = tac_scalar(corners, 0), one = tac_scalar(corners, 1);
    tac_value start = tac_narrow(corners, 2, 1 - axis, 1);
    tac_value length = tac_sub(tac_narrow(corners, 2, 3 - axis, 1), start);
    tac_value bin =
        tac_div(half_pixel ? length : tac_max(length, one), tac_scalar(one, (double)bins));
    start = tac_fma(tac_vector_along(iota_like(bin, bins), 0, 2), bin, start);

    tac_value count = ratio ? tac_scalar(bin, (double)ratio) : tac_ceil(bin);
    tac_value step = tac_div(bin, tac_max(count, one));
    tac_value ordinal = iota_like(bin, ratio ? ratio : tac_dim_add(g, tac_dim_mul(g, size, 2), 4));
    if (!ratio) {
        tac_value skipped = tac_floor(plus(tac_div(tac_neg(plus(start, 1)), step), -0.5));
        ordinal = tac_add(ordinal, tac_select(tac_greater(skipped, zero), skipped, zero));
    }
    tac_value at = tac_fma(plus(ordinal, 0.5), step, start);
    tac_value near_image = tac_equal(at, tac_clip(at, tac_neg(one), tac_onnx_size_like(at, size)));
    tac_value share = averaged ? tac_reciprocal(tac_max(count, one)) : one;
    share = tac_select(tac_and(near_image, tac_less(ordinal, count)), share, zero);

    at = tac_clip(at, zero, plus(tac_onnx_size_like(at, size), -1));
    taps found = taps_along(at, size, (tac_warp_options){.border = TAC_PAD_EDGE});
    return (taps){merge_axes(found.index, -1),
                  merge_axes(tac_mul(found.weight, tac_unsqueeze(share, TAC_AXES(-2))), -1)};
}

/* Taps as a matrix [regions, 1, bins, size]. */
static tac_value tap_matrix(taps t, tac_dim size)
{
    tac_shape shape = TAC_SHAPE(tac_dim_of(t.index, 0), tac_dim_of(t.index, 1), size);
    tac_value blank = tac_broadcast(tac_scalar(t.weight, 0), shape);
    return tac_unsqueeze(tac_scatter_elements(blank, t.index, t.weight, 2, TAC_SCATTER_ADD),
                         TAC_AXES(1));
}

static tac_value op_roi_align(onnx_call *c)
{
    tac_onnx_has_rank(c, 0, 4, 4);
    tac_value x = c->in[0];
    tac_dim height = tac_dim_of(x, 2), width = tac_dim_of(x, 3);
    int64_t ratio = tac_clamp64(tac_onnx_int(c, "sampling_ratio", 0), 0, INT32_MAX);
    bool averaged = !tac_onnx_choice(c, "mode", ONNX_CHOICES("avg", "max"));
    if (!ratio && !averaged)
        return tac_onnx_fail(c, TAC_ERR_UNSUPPORTED, "the mode \"max\" needs a sampling_ratio");
    taps rows = region_taps(c, 0, ratio, averaged), columns = region_taps(c, 1, ratio, averaged);
    if (!ratio) {
        tac_value images = tac_dim_of(x, 0) == 1 ? x : tac_gather(x, c->in[2], 0);
        tac_value across = tac_transpose(tap_matrix(columns, width), TAC_AXES(0, 1, 3, 2));
        return tac_matmul(tac_matmul(tap_matrix(rows, height), images), across);
    }

    rows.index = tac_fma(tac_vector_along(tac_cast(c->in[2], TAC_I64), 0, 3),
                         tac_onnx_size_like(rows.index, height), rows.index);
    rows = (taps){tac_unsqueeze(rows.index, TAC_AXES(2)), tac_unsqueeze(rows.weight, TAC_AXES(2))};
    columns = (taps){tac_unsqueeze(columns.index, TAC_AXES(1)),
                     tac_unsqueeze(columns.weight, TAC_AXES(1))};
    taps all = pair_taps(rows, columns, width, -1);
    tac_value planes = merge_axes(merge_axes(tac_transpose(x, TAC_AXES(1, 0, 2, 3)), -1), -1);
    tac_value weighed = tac_mul(tac_gather(planes, all.index, 1), all.weight);
    tac_value y = (averaged ? tac_reduce_sum : tac_reduce_max)(weighed, TAC_AXES(4), TAC_DROP_AXES);
    return tac_transpose(y, TAC_AXES(1, 0, 2, 3));
}

onnx_family tac_onnx_sampling(void)
{
    static const onnx_operator rows[] = {
        {"AffineGrid", 2, tac_onnx_formula, {.formula = op_affine_grid}},
        {"DeformConv", 3, tac_onnx_formula, {.formula = op_deform_conv}},
        {"GridSample", 2, tac_onnx_formula, {.formula = op_grid_sample}},
        {"RoiAlign", 3, tac_onnx_formula, {.formula = op_roi_align}},
    };
    return (onnx_family){rows, TAC_COUNT(rows)};
}
