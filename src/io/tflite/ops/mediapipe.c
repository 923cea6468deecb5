/* The custom operators of MediaPipe's vision models. */
#include "io/tflite/ops/call.h"

#include <float.h>
#include <math.h>

/* The first three operators' options are LiteRT's C structs, of 32-bit fields. */
enum { PADDING, STRIDE_X, STRIDE_Y, WINDOW_X, WINDOW_Y, ACTIVATION };
enum { PADDING_SAME = 1, PADDING_VALID };

static int field_of(const tfl_call *c, int field)
{
    fb_buffer options = tac_tfl_custom_options(c);
    int number = (int)tac_fb_signed_at(&options, 4 * (uint64_t)field, 4);
    if (options.damaged || (field == PADDING && number != PADDING_SAME && number != PADDING_VALID))
        tac_tfl_refuse(c, TAC_ERR_FORMAT, "its options are damaged");
    return field == ACTIVATION ? number : tac_tfl_positive(c, number, "stride or window");
}

/* What SAME adds to an axis, before and after together. */
static tac_dim total_padding(const tfl_call *c, tac_dim size, tac_dim window, int64_t stride)
{
    tac_graph *g = c->g;
    tac_dim last_start = tac_dim_mul(g, tac_dim_div(g, tac_dim_sub(g, size, 1), stride), stride);
    tac_dim excess = tac_dim_sub(g, tac_dim_add(g, last_start, window), size);
    return field_of(c, PADDING) == PADDING_SAME ? tac_dim_max(g, excess, 0) : 0;
}

/* Unlike TRANSPOSE_CONV, it works its padding out from the input's size. */
static tac_value conv_transpose_bias(tfl_call *c)
{
    tac_value x = tac_tfl_numbers(c, 0), filter = tac_tfl_numbers(c, 1);
    tac_conv_options options = {sizeof options, .bias = tac_tfl_numbers(c, 2),
                                .layout = TAC_CHANNELS_LAST, .filter_layout = TAC_FILTER_OXI};
    for (int i = 0; i < 2; i++) {
        options.stride[i] = field_of(c, STRIDE_Y - i);
        tac_dim total =
            total_padding(c, tac_dim_of(x, 1 + i), tac_dim_of(filter, 1 + i), options.stride[i]);
        options.pad_before[i] = tac_dim_div(c->g, total, 2);
        options.pad_after[i] = tac_dim_sub(c->g, total, options.pad_before[i]);
    }
    return tac_conv_transpose(x, filter, &options);
}

/* The second output is each maximum's place in its window, plus 0.1 so that it survives a GPU. */
static tac_value max_pool_with_places(tfl_call *c)
{
    tac_value x = tac_tfl_numbers(c, 0);
    if (!tac_tfl_has_rank(c, x, 4, 4))
        return x;
    tac_shape before = {.rank = 4}, after = before;
    int64_t window[2], stride[2];
    for (int i = 0; i < 2; i++) {
        window[i] = field_of(c, WINDOW_Y - i);
        stride[i] = field_of(c, STRIDE_Y - i);
        tac_dim total = total_padding(c, tac_dim_of(x, 1 + i), window[i], stride[i]);
        before.dims[1 + i] = tac_dim_div(c->g, total, 2);
        after.dims[1 + i] = tac_dim_sub(c->g, total, before.dims[1 + i]);
    }
    x = tac_pad(x, before, after,
                TAC_OPTIONS(tac_pad_options, .value = tac_scalar(x, -(double)FLT_MAX)));
    x = tac_unfold(tac_unfold(x, 2, window[1], stride[1]), 1, window[0], stride[0]);

    tac_value best = {0}, place = tac_scalar(x, 0.1);
    for (int64_t k = 0;
         k < window[0] * window[1] && tac_tfl_count_work(c->reader, TFL_OPERATOR_WORK); k++) {
        tac_value tap = tac_narrow(tac_narrow(x, 2, k / window[1], 1), 4, k % window[1], 1);
        tap = tac_squeeze(tap, TAC_AXES(2, 4));
        if (k > 0)
            place = tac_select(tac_greater(tap, best), tac_scalar(x, (double)k + 0.1), place);
        best = k > 0 ? tac_max(best, tap) : tap;
    }
    tac_tfl_set_output(c, 1, tac_broadcast(place, tac_shape_of(best)));
    return tac_tfl_clamp(c, field_of(c, ACTIVATION), best);
}

static tac_value max_unpool(tfl_call *c)
{
    tac_value x = tac_tfl_numbers(c, 0), places = tac_floor(tac_tfl_numbers(c, 1));
    tac_dim high = field_of(c, WINDOW_Y), wide = field_of(c, WINDOW_X);
    if (high != field_of(c, STRIDE_Y) || wide != field_of(c, STRIDE_X))
        return tac_tfl_refuse(c, TAC_ERR_UNSUPPORTED, "its strides must equal its window");
    tac_shape shape = TAC_SHAPE(tac_dim_of(x, 0), tac_dim_mul(c->g, tac_dim_of(x, 1), high),
                                tac_dim_mul(c->g, tac_dim_of(x, 2), wide), tac_dim_of(x, 3));
    tac_value window =
        tac_reshape(tac_cast(tac_iota(c->g, high * wide), TAC_F32), TAC_SHAPE(high, 1, wide, 1));
    tac_value chosen = tac_equal(tac_unsqueeze(places, TAC_AXES(2, 4)), window);
    return tac_reshape(tac_select(chosen, tac_unsqueeze(x, TAC_AXES(2, 4)), tac_scalar(x, 0)),
                       shape);
}

static tac_value size_as_float(tac_value x, int axis)
{
    return tac_cast(tac_from_dims(x.graph, &(tac_dim){tac_dim_of(x, axis)}, 1), TAC_F32);
}

/* Whether a position is from the first pixel of the image's axis to its last. */
static tac_value is_within(tac_value position, tac_value image, int axis)
{
    tac_value last = tac_sub(size_as_float(image, axis), tac_scalar(position, 1));
    return tac_and(tac_greater_equal(position, tac_scalar(position, 0)),
                   tac_less_equal(position, last));
}

static tac_value resample(tfl_call *c)
{
    return tac_image_remap(tac_tfl_numbers(c, 0), tac_tfl_numbers(c, 1), NULL);
}

/* One coordinate of a point that a 4 x 4 matrix has moved in the plane. */
static tac_value moved(tac_value matrix, int64_t coordinate, tac_value x, tac_value y)
{
    tac_value row = tac_narrow(tac_reshape(matrix, TAC_SHAPE(16)), 0, 4 * coordinate, 4);
    return tac_fma(tfl_element(row, 0), x, tac_fma(tfl_element(row, 1), y, tfl_element(row, 3)));
}

static tac_value pixel_centres(const tfl_call *c, tac_dim count, int axis)
{
    tac_value places = tac_cast(tac_iota(c->g, count), TAC_F32);
    return tac_vector_along(tac_add(places, tac_scalar(places, 0.5)), axis, 4);
}

static tac_value transform_image(tfl_call *c)
{
    fb_buffer buffer = tac_tfl_custom_options(c);
    flex_value map = tac_flex_root(&buffer);
    tac_value image = tac_tfl_numbers(c, 0), matrix = tac_tfl_numbers(c, 1);
    tac_value rows = pixel_centres(c, tac_tfl_custom_count(c, map, "output_height", 0), 1);
    tac_value columns = pixel_centres(c, tac_tfl_custom_count(c, map, "output_width", 0), 2);
    tac_value half = tac_scalar(rows, 0.5), x = tac_sub(moved(matrix, 0, columns, rows), half);
    tac_value y = tac_sub(moved(matrix, 1, columns, rows), half);
    tac_value inside = tac_and(is_within(y, image, 1), is_within(x, image, 2));
    x = tac_select(inside, x, tac_scalar(x, NAN)); /* Which gives 0. */
    return tac_image_remap(image, tac_concat((tac_value[]){x, y}, 2, -1), NULL);
}

static tac_value transform_landmarks(tfl_call *c)
{
    tac_value points = tac_tfl_numbers(c, 0), matrix = tac_tfl_numbers(c, 1);
    tac_value x = tac_narrow(points, -1, 0, 1), y = tac_narrow(points, -1, 1, 1);
    tac_value parts[] = {moved(matrix, 0, x, y), moved(matrix, 1, x, y),
                         tac_slice_axis(points, -1, 2, TAC_END)};
    return tac_concat(parts, TAC_COUNT(parts), -1);
}

static int32_t landmark_index(const tfl_call *c, flex_value value, tac_value points)
{
    double index = tac_flex_number(value, 0);
    if (index >= 0 && index < (double)tac_dim_of(points, 0) && index < INT32_MAX)
        return (int32_t)index;
    tac_tfl_refuse(c, TAC_ERR_FORMAT, "it has no landmark %g", index);
    return 0;
}

static tac_value chosen_landmarks(const tfl_call *c, flex_value list, tac_value points)
{
    size_t count = tac_flex_count(list);
    int32_t *indices = tac_tfl_take(c->reader, count, sizeof *indices);
    if (!indices || count == 0)
        return tac_tfl_refuse(c, TAC_ERR_FORMAT, "it lists no landmarks");
    for (size_t i = 0; i < count; i++)
        indices[i] = landmark_index(c, tac_flex_item(list, i), points);
    return tac_gather(
        points, tac_constant(c->g, tac_tensor_wrap(indices, TAC_I32, TAC_SHAPE((tac_dim)count))),
        0);
}

static tac_value pair_of(const tfl_call *c, float x, float y)
{
    return tac_constant(c->g, tac_tensor_wrap((float[]){x, y}, TAC_F32, TAC_SHAPE(2)));
}

/* The matrix that leads from an upright crop's pixels to the box around some landmarks, which is
 * turned so that two others lie at a given angle. */
static tac_value crop_matrix(tfl_call *c)
{
    fb_buffer buffer = tac_tfl_custom_options(c);
    flex_value map = tac_flex_root(&buffer);
    tac_value points = tac_narrow(tac_reshape(tac_tfl_numbers(c, 0), TAC_SHAPE(-1, 3)), 1, 0, 2);
    tac_value left = tac_narrow(
        points, 0, landmark_index(c, tac_flex_find(map, "left_rotation_idx"), points), 1);
    tac_value right = tac_narrow(
        points, 0, landmark_index(c, tac_flex_find(map, "right_rotation_idx"), points), 1);
    tac_value line = tac_sub(right, left);
    tac_value target = tac_scalar(line, (double)tac_flex_float(map, "target_rotation_radians"));
    tac_value angle = tac_sub(target, tac_tfl_atan2(tfl_element(line, 1), tfl_element(line, 0)));
    tac_value cosine = tac_cos(angle), sine = tac_sin(angle);
    tac_value back = tac_concat((tac_value[]){cosine, sine, tac_neg(sine), cosine}, 4, 0);
    back = tac_reshape(back, TAC_SHAPE(2, 2));

    tac_value turned =
        tac_matmul(chosen_landmarks(c, tac_flex_find(map, "subset_idxs"), points), back);
    tac_value low = tac_reduce_min(turned, TAC_AXES(0), TAC_DROP_AXES);
    tac_value high = tac_reduce_max(turned, TAC_AXES(0), TAC_DROP_AXES);
    tac_value margin = pair_of(c, tac_flex_float(map, "scale_x"), tac_flex_float(map, "scale_y"));
    tac_value size = tac_mul(tac_sub(high, low), margin);
    tac_value pixels = pair_of(c, (float)tac_tfl_custom_count(c, map, "output_width", 0),
                               (float)tac_tfl_custom_count(c, map, "output_height", 0));
    tac_value corner = tac_mul(tac_sub(tac_add(low, high), size), tac_scalar(size, 0.5));

    static const float identity[] = {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1};
    tac_value matrix = tac_constant(c->g, tac_tensor_wrap(identity, TAC_F32, TAC_SHAPE(1, 4, 4)));
    matrix = tac_slice_assign(matrix, (tac_range[]){{1, 0, 2, 1}, {2, 0, 2, 1}}, 2,
                              tac_mul(back, tac_div(size, pixels)));
    return tac_slice_assign(matrix, (tac_range[]){{1, 0, 2, 1}, {2, 3, 4, 1}}, 2,
                            tac_matmul(back, tac_unsqueeze(corner, TAC_AXES(1))));
}

const tfl_operator tac_tfl_mediapipe[] = {
    {"Convolution2DTransposeBias (custom)", .build = conv_transpose_bias},
    {"Landmarks2TransformMatrix (custom, version 2)", .build = crop_matrix},
    {"MaxPoolingWithArgmax2D (custom)", .build = max_pool_with_places},
    {"MaxUnpooling2D (custom)", .build = max_unpool},
    {"Resampler (custom)", .build = resample},
    {"TransformLandmarks (custom, version 2)", .build = transform_landmarks},
    {"TransformTensorBilinear (custom, version 2)", .build = transform_image},
    {.name = NULL},
};
