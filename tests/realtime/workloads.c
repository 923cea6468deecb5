#include "realtime/workloads.h"

#include <stdio.h>
#include <stdlib.h>

static const tac_value none;

static tac_value input(tac_graph *g, tac_dtype dtype, tac_shape shape)
{
    char name[32];
    snprintf(name, sizeof name, "x%zu", tac_graph_port_count(g, TAC_PORT_INPUT));
    return tac_input(g, name, dtype, shape);
}

static void output(tac_value value)
{
    char name[32];
    snprintf(name, sizeof name, "y%zu", tac_graph_port_count(value.graph, TAC_PORT_OUTPUT));
    tac_output(name, value);
}

static tac_value weights(tac_value like, tac_shape shape)
{
    size_t count = 1;
    for (int axis = 0; axis < shape.rank; axis++)
        count *= (size_t)shape.dims[axis];
    float *values = malloc(count * sizeof *values);
    if (!values)
        abort();
    random_fill(&(test_random){count}, values, count);
    tac_value constant = tac_constant(like.graph, tac_tensor_wrap(values, TAC_F32, shape));
    free(values);
    return tac_cast(constant, tac_dtype_of(like));
}

static void maths(tac_graph *g, tac_dtype dtype)
{
    static tac_value (*const functions[])(tac_value) = {
        tac_floor, tac_ceil,  tac_round, tac_reciprocal, tac_sqrt,     tac_rsqrt,      tac_exp,
        tac_exp2,  tac_expm1, tac_log,   tac_log1p,      tac_erf,      tac_sin,        tac_cos,
        tac_tan,   tac_asin,  tac_acos,  tac_atan,       tac_sinh,     tac_cosh,       tac_tanh,
        tac_asinh, tac_acosh, tac_atanh, tac_sigmoid,    tac_softplus, tac_hard_swish, tac_is_nan,
    };
    tac_value x = input(g, dtype, TAC_SHAPE(TAC_UPTO(300)));
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++)
        output(functions[i](x));
}

static void arithmetic(tac_graph *g, tac_dtype dtype)
{
    static tac_value (*const functions[])(tac_value, tac_value) = {
        tac_add, tac_sub, tac_mul, tac_div,  tac_rem,   tac_mod,
        tac_pow, tac_min, tac_max, tac_less, tac_equal,
    };
    tac_value x = input(g, dtype, TAC_SHAPE(3, TAC_UPTO(300)));
    tac_value column = input(g, dtype, TAC_SHAPE(3, 1));
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++)
        output(functions[i](x, column));
    output(tac_select(tac_greater(x, column), tac_abs(x), column));
    for (tac_dtype to = TAC_F32; to <= TAC_F64; to++)
        output(tac_cast(x, to));
}

static void reductions(tac_graph *g, tac_dtype dtype)
{
    tac_value x = input(g, dtype, TAC_SHAPE(19, TAC_UPTO(300)));
    output(tac_reduce_sum(x, TAC_ALL_AXES, TAC_DROP_AXES));
    for (int axis = 0; axis < 2; axis++) {
        output(tac_reduce_sum(tac_mul(x, x), TAC_AXES(axis), TAC_KEEP_AXES));
        output(tac_reduce_max(x, TAC_AXES(axis), TAC_KEEP_AXES));
        output(tac_reduce_product(x, TAC_AXES(axis), TAC_KEEP_AXES));
        output(tac_argmax(x, axis, TAC_DROP_AXES));
        output(tac_cumulative_sum(x, axis, NULL));
        output(tac_sort(x, axis, TAC_ASCENDING).values);
        output(tac_top_k(x, 3, axis, TAC_DESCENDING).indices);
    }
}

static void movement(tac_graph *g, tac_dtype dtype)
{
    tac_value x = input(g, dtype, TAC_SHAPE(19, TAC_UPTO(70)));
    output(tac_transpose(x, TAC_ALL_AXES));
    output(tac_reverse(x, TAC_AXES(1)));
    output(tac_concat((tac_value[]){x, x}, 2, 1));
    output(tac_tile(x, TAC_SHAPE(2, 2)));
    output(tac_slice_assign(x, &(tac_range){0, 1, 9, 2}, 1, tac_scalar(x, 1)));
    output(tac_triangular(x, TAC_LOWER, none));
    output(tac_from_dims(g, tac_shape_of(x).dims, 2));
    for (tac_pad_mode mode = TAC_PAD_CONSTANT; mode <= TAC_PAD_WRAP; mode++)
        output(tac_pad(x, TAC_SHAPE(2, 1), TAC_SHAPE(1, 2),
                       TAC_OPTIONS(tac_pad_options, .mode = mode)));
}

static void indexing(tac_graph *g, tac_dtype dtype)
{
    tac_value x = input(g, dtype, TAC_SHAPE(9, 19)), updates = input(g, dtype, TAC_SHAPE(5, 19));
    tac_value rows = input(g, TAC_I64, TAC_SHAPE(5, 1));
    tac_value elements = input(g, TAC_I32, TAC_SHAPE(5, 19));
    output(tac_gather(x, rows, 0));
    output(tac_gather(x, input(g, TAC_I32, TAC_SHAPE(TAC_UPTO(40))), 1));
    output(tac_gather_elements(x, elements, 0));
    output(tac_gather_nd(x, rows, 0));
    output(tac_scatter_elements(x, elements, updates, 0, TAC_SCATTER_ADD));
    output(tac_scatter_nd(x, rows, updates, TAC_SCATTER_REPLACE));
}

static void products(tac_graph *g, tac_dtype dtype)
{
    tac_value x = input(g, dtype, TAC_SHAPE(TAC_UPTO(70), 37));
    output(tac_matmul(x, weights(x, TAC_SHAPE(37, 45))));
    output(tac_matmul(x, weights(x, TAC_SHAPE(37, 1))));
    output(tac_matmul(weights(x, TAC_SHAPE(5, 37)), tac_transpose(x, TAC_ALL_AXES)));
    output(tac_matmul(x, input(g, dtype, TAC_SHAPE(2, 37, 19))));
    output(tac_matmul(input(g, dtype, TAC_SHAPE(1, 37)), weights(x, TAC_SHAPE(37, 130))));
    if (dtype == TAC_F32 || dtype == TAC_F16)
        output(tac_matmul(input(g, dtype, TAC_SHAPE(1, 256)), weights(x, TAC_SHAPE(256, 260))));
}

static void normalisations(tac_graph *g, tac_dtype dtype)
{
    tac_value x = input(g, dtype, TAC_SHAPE(2, 6, TAC_UPTO(70)));
    for (int axis = 1; axis < 3; axis++) {
        output(tac_softmax(x, axis));
        output(tac_log_softmax(x, axis));
        output(tac_layer_norm(x, TAC_AXES(axis), NULL));
    }
    output(tac_group_norm(x, 1, 2, NULL));
}

static void attention(tac_graph *g, tac_dtype dtype)
{
    tac_value x = input(g, dtype, TAC_SHAPE(2, TAC_UPTO(70), 12));
    tac_value places = tac_iota(g, tac_dim_of(x, 1));
    tac_value is_past = tac_less_equal(places, tac_unsqueeze(places, TAC_AXES(1)));
    output(tac_attention(x, x, x, TAC_OPTIONS(tac_attention_options, .mask = is_past)).result);
    output(tac_attention(input(g, dtype, TAC_SHAPE(2, 1, 12)), x, x, NULL).result);
}

static void convolutions(tac_graph *g, tac_dtype dtype)
{
    tac_value x = input(g, dtype, TAC_SHAPE(1, 18, 9, TAC_UPTO(35)));
    tac_conv_options same = {.size = sizeof same, .padding = TAC_PADDING_SAME_UPPER};
    same.bias = weights(x, TAC_SHAPE(18));
    output(tac_relu(tac_add(tac_conv(x, weights(x, TAC_SHAPE(18, 18, 3, 3)), &same), x)));
    output(tac_conv(x, weights(x, TAC_SHAPE(5, 18, 1, 1)), NULL));
    output(tac_conv(x, weights(x, TAC_SHAPE(6, 6, 2, 3)),
                    TAC_OPTIONS(tac_conv_options, .groups = 3, .stride = {2, 2})));
    output(tac_conv(x, input(g, dtype, TAC_SHAPE(3, 18, 2, 2)), NULL));
    output(tac_conv_transpose(x, weights(x, TAC_SHAPE(18, 4, 3, 3)),
                              TAC_OPTIONS(tac_conv_options, .stride = {2, 2})));
    same.groups = 18;
    output(tac_hard_swish(tac_conv(x, weights(x, TAC_SHAPE(18, 1, 3, 3)), &same)));

    tac_value volume = input(g, dtype, TAC_SHAPE(1, 5, 6, 7, 3));
    output(tac_conv(volume, weights(x, TAC_SHAPE(9, 3, 2, 2, 2)),
                    TAC_OPTIONS(tac_conv_options, .layout = TAC_CHANNELS_LAST)));
    tac_value wide = input(g, dtype, TAC_SHAPE(1, 64, 24, 24));
    output(tac_conv(wide, weights(x, TAC_SHAPE(64, 64, 3, 3)), NULL));
}

static void pools(tac_graph *g, tac_dtype dtype)
{
    tac_value x = input(g, dtype, TAC_SHAPE(1, 11, 9, TAC_UPTO(35)));
    tac_pool_options options = {.size = sizeof options, .window = {3, 2}, .stride = {2, 2}};
    options.padding = TAC_PADDING_SAME_LOWER;
    output(tac_max_pool(x, &options));
    output(tac_average_pool(x, &options));
    output(tac_average_pool(x, NULL));
}

static void resizes(tac_graph *g, tac_dtype dtype)
{
    tac_value x = input(g, dtype, TAC_SHAPE(TAC_UPTO(40), TAC_UPTO(70), 3));
    for (tac_resize_filter filter = TAC_RESIZE_LINEAR; filter <= TAC_RESIZE_AREA; filter++)
        output(tac_resize(x, TAC_AXES(0, 1), TAC_SHAPE(50, 21),
                          TAC_OPTIONS(tac_resize_options, .filter = filter,
                                      .antialias = filter == TAC_RESIZE_CUBIC)));
}

static void camera(tac_graph *g, tac_dtype dtype)
{
    tac_value frame =
        tac_image_input(g, "frame", 38, 22,
                        TAC_OPTIONS(tac_pixel_format, .layout = TAC_PIXELS_NV12), TAC_PIXELS_RGB);
    tac_value box = input(g, TAC_F32, TAC_SHAPE(4));
    output(tac_image_to_u8(frame));
    output(tac_image_to_planar(tac_image_letterbox(frame, 17, 19, TAC_OPENCV_LINEAR, 0)));
    output(tac_image_resize_crop(frame, 12, 12, 9, 9, TAC_PILLOW_BILINEAR));
    output(tac_image_crop_resize(tac_cast(frame, dtype), box, 9, 7, TAC_PILLOW_BICUBIC));
    output(
        tac_resize(input(g, TAC_U8, TAC_SHAPE(21, 35, 3)), TAC_AXES(0, 1), TAC_SHAPE(9, 50), NULL));

    tac_value boxes = input(g, dtype, TAC_SHAPE(TAC_UPTO(50), 4));
    tac_value scores = input(g, dtype, TAC_SHAPE(tac_dim_of(boxes, 0)));
    output(tac_suppress(boxes, scores, 8, 0.5F, NULL).boxes);
    tac_value logits = input(g, TAC_F32, TAC_SHAPE(2, 301));
    output(tac_top_k(tac_softmax(logits, 1), 5, 1, TAC_DESCENDING).values);
}

static void colours(tac_graph *g, tac_dtype dtype)
{
    const tac_pixel_format webcam = {sizeof webcam, .layout = TAC_PIXELS_YUYV};
    const tac_pixel_format encoder = {sizeof encoder, .layout = TAC_PIXELS_NV12};
    tac_value frame = tac_image_input(g, "frame", 39, 23, &webcam, TAC_PIXELS_RGB);
    tac_value graded = tac_image_transform(frame, input(g, dtype, TAC_SHAPE(3, 4)));
    tac_value mask = input(g, TAC_F32, TAC_SHAPE(23, 39, 1));
    tac_image_output("encoded", tac_image_blend(graded, frame, mask), TAC_PIXELS_RGB, &encoder);

    tac_value bytes = input(g, TAC_U8, TAC_SHAPE(TAC_UPTO(21), TAC_UPTO(35), 3));
    tac_image_output("photo", bytes, TAC_PIXELS_BGR, &encoder);
    output(tac_image_look_up(bytes, input(g, TAC_U8, TAC_SHAPE(256))));
}

/* As many warps and crops as data decides, each of which goes through another graph. */
static void warps(tac_graph *g, tac_dtype dtype)
{
    tac_value frame =
        tac_image_input(g, "frame", 64, 40,
                        TAC_OPTIONS(tac_pixel_format, .layout = TAC_PIXELS_NV12), TAC_PIXELS_RGB);
    tac_value rows = input(g, TAC_F32, TAC_SHAPE(4, 9));
    tac_value first = tac_reshape(tac_narrow(rows, 1, 0, 1), TAC_SHAPE(4));
    rows =
        tac_compress(rows, tac_less(first, tac_reduce_max(first, TAC_ALL_AXES, TAC_DROP_AXES)), 0);
    tac_value matrices = tac_reshape(rows, TAC_SHAPE(tac_dim_of(rows, 0), 3, 3));
    tac_value batches[] = {
        tac_image_warp(frame, matrices, 20, 20, NULL),
        tac_image_crop_resize_each(frame, tac_narrow(rows, 1, 0, 4), 20, 20, TAC_OPENCV_LINEAR)};
    tac_graph *second = tac_graph_new();
    output(tac_reduce_mean(input(second, TAC_F32, TAC_SHAPE(1, 20, 20, 3)), TAC_AXES(1, 2),
                           TAC_DROP_AXES));
    for (size_t i = 0; i < 2; i++) {
        tac_call_each(g, second, &batches[i], 1, &batches[i], 1);
        output(tac_reduce_sum(batches[i], TAC_AXES(0), TAC_DROP_AXES));
    }
    tac_graph_free(second);
    output(tac_image_remap(
        input(g, dtype, TAC_SHAPE(9, 11, 5)), input(g, dtype, TAC_SHAPE(TAC_UPTO(7), 13, 2)),
        TAC_OPTIONS(tac_warp_options, .filter = TAC_RESIZE_CUBIC, .border = TAC_PAD_WRAP)));
}

/* The frame is large enough to be taken by strips. */
static void image_filters(tac_graph *g, tac_dtype dtype)
{
    tac_value x = input(g, dtype, TAC_SHAPE(TAC_UPTO(20), TAC_UPTO(50), 3));
    output(
        tac_image_erode(tac_image_box_blur(x, 31, 2, TAC_PAD_CONSTANT, 1), 3, 3, TAC_PAD_EDGE, 0));
    output(tac_image_dilate(input(g, TAC_U8, TAC_SHAPE(9, 70, 1)), 7, 7, TAC_PAD_SYMMETRIC, 0));
    const tac_pixel_format nv12 = {.size = sizeof nv12, .layout = TAC_PIXELS_NV12};
    tac_value frame = tac_image_input(g, "frame", 640, 100, &nv12, TAC_PIXELS_RGB);
    tac_value back = tac_image_gaussian_blur(frame, 5, 5, 0, TAC_PAD_REFLECT, 0);
    tac_image_output("out", tac_min(frame, back), TAC_PIXELS_RGB, &nv12);
}

static void recurrences(tac_graph *g, tac_dtype dtype)
{
    tac_value x = input(g, dtype, TAC_SHAPE(TAC_UPTO(20), 3, 5));
    const tac_recurrent_options *both =
        TAC_OPTIONS(tac_recurrent_options, .direction = TAC_BIDIRECTIONAL);
    tac_value given = input(g, dtype, TAC_SHAPE(1, 7, 7));
    output(tac_rnn(x, weights(x, TAC_SHAPE(1, 7, 5)), given, NULL).hidden);
    output(tac_gru(x, weights(x, TAC_SHAPE(2, 27, 5)), weights(x, TAC_SHAPE(2, 27, 9)), both)
               .sequence);
    output(tac_lstm(x, weights(x, TAC_SHAPE(1, 80, 5)), weights(x, TAC_SHAPE(1, 80, 20)), NULL)
               .sequence);
}

static void spectra(tac_graph *g, tac_dtype dtype)
{
    tac_value signal = input(g, dtype, TAC_SHAPE(TAC_UPTO(200)));
    tac_value window = weights(signal, TAC_SHAPE(16));
    output(tac_inverse_stft(tac_stft(signal, window, 4), window, 4));
    output(tac_dft(input(g, dtype, TAC_SHAPE(3, 60, 2)), 1, NULL));
    output(tac_dft(input(g, dtype, TAC_SHAPE(257, 1)), 0, NULL));
}

static void quantised(tac_graph *g, tac_dtype dtype)
{
    tac_value x = input(g, TAC_I8, TAC_SHAPE(1, 16, 9, 11));
    tac_value scale = tac_cast(tac_scalar(tac_cast(x, TAC_F32), 0.125), dtype);
    tac_value zero = tac_scalar(x, 0), real = tac_dequantize(x, scale, zero);
    tac_value filter = tac_quantize(weights(real, TAC_SHAPE(8, 16, 3, 3)), scale, zero);
    output(tac_quantize(tac_conv(real, tac_dequantize(filter, scale, zero), NULL), scale, zero));

    tac_value given = tac_dequantize(input(g, TAC_I8, TAC_SHAPE(16, 1, 3, 3)), scale, zero);
    tac_value y = tac_conv(real, given, TAC_OPTIONS(tac_conv_options, .groups = 16));
    output(tac_quantize(y, scale, zero));
    y = tac_max_pool(real, TAC_OPTIONS(tac_pool_options, .window = {2, 2}));
    output(tac_quantize(tac_tanh(y), scale, zero));
    tac_value other = tac_dequantize(input(g, TAC_I8, tac_shape_of(x)), scale, zero);
    output(tac_quantize(tac_add(real, other), scale, zero));
}

static void dynamically_quantised(tac_graph *g, tac_dtype dtype)
{
    tac_value x = tac_cast(input(g, dtype, TAC_SHAPE(TAC_UPTO(20), 32)), TAC_F32);
    tac_value zero = tac_scalar(x, 0);
    tac_value least = tac_min(tac_reduce_min(x, TAC_ALL_AXES, TAC_DROP_AXES), zero);
    tac_value greatest = tac_max(tac_reduce_max(x, TAC_ALL_AXES, TAC_DROP_AXES), zero);
    tac_value step = tac_div(tac_sub(greatest, least), tac_scalar(x, 255));
    tac_value scale = tac_select(tac_equal(step, zero), tac_scalar(x, 1), step);
    zero = tac_cast(tac_round(tac_div(tac_neg(least), scale)), TAC_U8);
    tac_value codes = tac_cast(weights(x, TAC_SHAPE(32, 24)), TAC_I8);
    tac_value matrix = tac_dequantize(codes, tac_scalar(x, 0.5), none);
    output(tac_matmul(tac_dequantize(tac_quantize(x, scale, zero), scale, zero), matrix));
}

static void four_bits(tac_graph *g, tac_dtype dtype)
{
    tac_value row = input(g, dtype, TAC_SHAPE(1, 64)),
              rows = input(g, dtype, TAC_SHAPE(TAC_UPTO(9), 64));
    tac_value codes =
        tac_cast(tac_mul(weights(row, TAC_SHAPE(64, 40)), tac_scalar(row, 7)), TAC_I8);
    tac_value matrix = tac_dequantize(codes, weights(row, TAC_SHAPE(2, 40)), none);
    output(tac_matmul(row, matrix));
    output(tac_matmul(rows, matrix));
}

static void wavenet(tac_graph *g, tac_dtype dtype)
{
    tac_value x = input(g, dtype, TAC_SHAPE(1, 1, TAC_UPTO(64)));
    x = tac_conv(x, weights(x, TAC_SHAPE(6, 1, 1)), NULL);
    for (int64_t dilation = 1; dilation <= 256; dilation *= 4) {
        tac_value gate = tac_conv(
            x, weights(x, TAC_SHAPE(6, 6, 3)),
            TAC_OPTIONS(tac_conv_options, .dilation = {dilation}, .padding = TAC_PADDING_CAUSAL));
        x = tac_add(x, tac_conv(tac_tanh(gate), weights(x, TAC_SHAPE(6, 6, 1)), NULL));
    }
    output(tac_conv(x, weights(x, TAC_SHAPE(1, 6, 1)), NULL));
}

static void two_rates(tac_graph *g, tac_dtype dtype)
{
    tac_value x = input(g, dtype, TAC_SHAPE(1, 2, TAC_UPTO(100)));
    const tac_conv_options *third =
        TAC_OPTIONS(tac_conv_options, .stride = {3}, .pad_before = {1}, .pad_after = {1});
    tac_value slow = tac_relu(tac_conv(x, weights(x, TAC_SHAPE(5, 2, 5)), third));
    output(tac_max_pool(slow, TAC_OPTIONS(tac_pool_options, .window = {2})));
    output(tac_conv_transpose(slow, weights(x, TAC_SHAPE(5, 2, 5)), third));
}

static void streamed_lstm(tac_graph *g, tac_dtype dtype)
{
    tac_value x = tac_transpose(input(g, dtype, TAC_SHAPE(1, 1, TAC_UPTO(64))), TAC_ALL_AXES);
    output(tac_lstm(x, weights(x, TAC_SHAPE(1, 48, 1)), weights(x, TAC_SHAPE(1, 48, 12)), NULL)
               .sequence);
}

static void frame_by_frame(tac_graph *g, tac_dtype dtype)
{
    tac_value frame = tac_each_frame(input(g, dtype, TAC_SHAPE(9, TAC_UPTO(20))), 1);
    tac_value level = tac_state("level", weights(frame, TAC_SHAPE(9, 1)));
    tac_value next = tac_tanh(tac_add(tac_matmul(weights(frame, TAC_SHAPE(9, 9)), level), frame));
    tac_state_update(level, next);
    output(tac_join_frames(next, 1));
}

/* One body runs on the loop machine; a softmax keeps the other as steps, with a loop inside. */
static void loops(tac_graph *g, tac_dtype dtype)
{
    tac_value x = tac_cast(input(g, dtype, TAC_SHAPE(3, TAC_UPTO(90))), TAC_F32);
    tac_value time = tac_mul(tac_abs(x), tac_scalar(x, 50));
    output(tac_delay(x, time, tac_scalar(x, 0.5), 1000, 1));

    tac_loop loop = tac_loop_begin(g, tac_dim_of(x, 1)), inner = tac_loop_begin(g, 2);
    tac_value kept = tac_loop_carry(loop, weights(x, TAC_SHAPE(3, 1)));
    tac_value guess = tac_loop_carry(inner, tac_add(kept, tac_loop_each(loop, x, 1)));
    tac_loop_update(guess, tac_sin(guess));
    tac_value next = tac_softmax(tac_loop_last(inner, guess), 0);
    tac_loop_update(kept, tac_loop_delay(loop, next, tac_scalar(x, 2.5), 3));
    output(tac_loop_join(loop, next, 1));
}

static void decided_by_data(tac_graph *g, tac_dtype dtype)
{
    tac_value x = input(g, dtype, TAC_SHAPE(TAC_UPTO(40), 6));
    tac_value sums = tac_reduce_sum(x, TAC_AXES(1), TAC_DROP_AXES);
    tac_value rows = tac_compress(x, tac_greater(sums, tac_scalar(x, 0)), 0);
    tac_value best = tac_reduce_max(sums, TAC_AXES(0), TAC_DROP_AXES);
    tac_branch branch = tac_if(tac_greater(best, tac_scalar(x, 1)));
    tac_value layer = tac_matmul(tac_then(branch, rows), weights(x, TAC_SHAPE(6, 6)));
    tac_value y = tac_either(branch, tac_softmax(layer, 0), tac_else(branch, x));
    output(tac_reduce_sum(y, TAC_AXES(0), TAC_DROP_AXES));
}

static void running_total(tac_graph *g, tac_dtype dtype)
{
    output(tac_cumulative_sum(input(g, dtype, TAC_SHAPE(3, TAC_UPTO(64))), 1, NULL));
}

static void long_filters(tac_graph *g, tac_dtype dtype)
{
    tac_value x = input(g, dtype, TAC_SHAPE(2, TAC_UPTO(3000)));
    output(tac_fir(x, weights(x, TAC_SHAPE(2, 1500)), 1));
    output(tac_fir(x, input(g, dtype, TAC_SHAPE(1500)), 1));
}

static void room(tac_graph *g, tac_dtype dtype)
{
    tac_value x = input(g, dtype, TAC_SHAPE(2, TAC_UPTO(300)));
    output(tac_fir(x, weights(x, TAC_SHAPE(2, 5000)), 1));
}

static void recursive_filters(tac_graph *g, tac_dtype dtype)
{
    tac_value x = input(g, dtype, TAC_SHAPE(9, TAC_UPTO(300))), mono = tac_narrow(x, 0, 0, 1);
    tac_value knob = input(g, dtype, TAC_SHAPE(1));
    output(tac_biquad(tac_biquad(mono, TAC_PEAK, knob, knob, knob, 1), TAC_NOTCH, knob, none, none,
                      1));
    output(tac_biquad(x, TAC_LOW_PASS, tac_scalar(x, 0.1), none, none, 1));
    output(tac_biquad(mono, TAC_LOW_PASS, mono, none, none, 1));
    output(tac_iir(mono, weights(x, TAC_SHAPE(5)), tac_exp(knob), 1));
    output(tac_linear_recurrence(x, tac_sigmoid(x), none, 1));

    tac_loop loop = tac_loop_begin(g, tac_dim_of(x, 1));
    tac_value old = tac_loop_carry(loop, weights(x, TAC_SHAPE(9, 1))),
              older = tac_loop_carry(loop, weights(x, TAC_SHAPE(9, 1)));
    tac_value y = tac_sub(tac_loop_each(loop, x, 1), tac_mul(tac_add(old, older), knob));
    tac_loop_update(old, y);
    tac_loop_update(older, old);
    output(tac_loop_join(loop, y, 1));
}

static void synthesiser(tac_graph *g, tac_dtype dtype)
{
    tac_value pitch = input(g, dtype, TAC_SHAPE(2, TAC_UPTO(64)));
    tac_value saw = tac_downsample(tac_phase(tac_upsample(pitch, 4, 1), 1), 4, 1);
    output(tac_add(saw, tac_mul(tac_uniform_noise(saw, -1, 1, 0), tac_normal_noise(saw, 0, 1, 0))));
}

static void frames_split_twice(tac_graph *g, tac_dtype dtype)
{
    tac_value x = input(g, dtype, TAC_SHAPE(2, TAC_UPTO(20)));
    tac_value gain = tac_exp(input(g, dtype, TAC_SHAPE(2, 1)));
    for (int i = 0; i < 2; i++)
        x = tac_join_frames(tac_mul(tac_each_frame(x, 1), gain), 1);
    output(x);
}

static tac_value counted(tac_value x)
{
    return tac_iota(x.graph, tac_dim_of(x, -1));
}

/* Reflected ends, gathered frames that are added up again, a strided assignment and a resize. */
static void indexed_time(tac_graph *g, tac_dtype dtype)
{
    tac_value x = input(g, dtype, TAC_SHAPE(2, TAC_UPTO(64)));
    tac_value padded = tac_pad(x, TAC_SHAPE(0, 3), TAC_SHAPE(0, 4),
                               TAC_OPTIONS(tac_pad_options, .mode = TAC_PAD_REFLECT));
    tac_value places = tac_add(tac_unsqueeze(counted(x), TAC_AXES(1)), tac_iota(g, 8));
    tac_value y =
        tac_scatter(padded, places, tac_tanh(tac_gather(padded, places, 1)), 1, TAC_SCATTER_ADD);
    y = tac_slice_assign(y, &(tac_range){1, 5, -2, 3}, 1, tac_narrow(x, 1, 0, 1));
    output(tac_resize(y, TAC_AXES(1), TAC_SHAPE(tac_dim_mul(g, tac_dim_of(y, 1), 3)), NULL));
}

static void windowed_attention(tac_graph *g, tac_dtype dtype)
{
    tac_value x = input(g, dtype, TAC_SHAPE(2, 8, TAC_UPTO(64)));
    tac_value age = tac_sub(tac_unsqueeze(counted(x), TAC_AXES(1)), counted(x));
    tac_value mask =
        tac_and(tac_greater(age, tac_scalar(age, -2)), tac_less(age, tac_scalar(age, 16)));
    x = tac_transpose(x, TAC_AXES(0, 2, 1));
    output(tac_attention(x, x, x, TAC_OPTIONS(tac_attention_options, .mask = mask)).result);
}

const workload workloads[] = {
    {"maths", maths, FLOATS_AND_F64},
    {"arithmetic", arithmetic, EVERY_TYPE},
    {"reductions", reductions, EVERY_TYPE},
    {"movement", movement, EVERY_TYPE},
    {"indexing", indexing, EVERY_TYPE},
    {"products", products, EVERY_TYPE},
    {"normalisations", normalisations, FLOATS_AND_F64},
    {"attention", attention, FLOATS},
    {"convolutions", convolutions, FLOATS},
    {"pools", pools, FLOATS_AND_F64},
    {"resizes", resizes, FLOATS},
    {"camera", camera, FLOATS},
    {"image filters", image_filters, FLOATS},
    {"colours", colours, FLOATS},
    {"warps", warps, FLOATS},
    {"recurrences", recurrences, FLOATS},
    {"spectra", spectra, FLOATS},
    {"quantised", quantised, FLOATS},
    {"dynamically quantised", dynamically_quantised, FLOATS},
    {"four bits", four_bits, FLOATS},
    {"wavenet", wavenet, STREAM},
    {"two rates", two_rates, STREAM},
    {"streamed LSTM", streamed_lstm, STREAM},
    {"running total", running_total, STREAM},
    {"long filters", long_filters, FLOATS},
    {"room", room, STREAM},
    {"recursive filters", recursive_filters, FLOATS_AND_F64},
    {"streamed recursive filters", recursive_filters, STREAM},
    {"synthesiser", synthesiser, STREAM},
    {"loops", loops, FLOATS},
    {"decided by data", decided_by_data, FLOATS},
    {"streamed loops", loops, STREAM},
    {"indexed time", indexed_time, STREAM},
    {"windowed attention", windowed_attention, STREAM},
    {"frame by frame", frame_by_frame, STREAM},
    {"frames split twice", frames_split_twice, STREAM},
};

const size_t workload_count = sizeof workloads / sizeof *workloads;
