/* Layers on quantised tensors. Half of the trials have scales that are powers of two, so that every
 * step is exact, ties included, and so must the result be. The rest may be off by one code. */
#include "kernels/trial.h"

#include <math.h>
#include <stdlib.h>

typedef struct quantizer {
    tac_value scale, zero;
} quantizer;

static void choose_exactness(trial *t)
{
    t->codes = trial_one_in(t, 2);
    t->same_at_every_set = t->precise = trial_one_in(t, 4);
}

static tac_dtype any_codes(trial *t)
{
    return trial_one_in(t, 2) ? TAC_U8 : TAC_I8;
}

static tac_value scalar(trial *t, tac_dtype dtype, double value)
{
    return tac_cast(tac_constant(t->g, tac_tensor_wrap(&value, TAC_F64, TAC_SCALAR)), dtype);
}

static float scale_near(trial *t, double size)
{
    float power = exp2f(roundf(log2f((float)size)));
    return t->codes ? power * (1 + random_float(&t->random) / 4) : power;
}

static quantizer any_quantizer(trial *t, tac_dtype dtype, double size)
{
    int64_t zero = TRIAL_PICK(t, 0, 128, 255, trial_between(t, 0, 255), trial_between(t, 99, 155));
    return (quantizer){scalar(t, TAC_F32, scale_near(t, size)),
                       scalar(t, dtype, (double)(dtype == TAC_I8 ? zero - 128 : zero))};
}

static tac_value dequantized(tac_value codes, quantizer q)
{
    return tac_dequantize(codes, q.scale, q.zero);
}

static tac_value quantized(trial *t, tac_value x, double size)
{
    quantizer q = any_quantizer(t, any_codes(t), size);
    return tac_quantize(x, q.scale, q.zero);
}

/* Mostly within 8 of zero. Some are an argument's floats, which are quantised first. */
static tac_value any_activations(trial *t, tac_shape shape)
{
    tac_dtype dtype = any_codes(t);
    quantizer q = any_quantizer(t, dtype, 1.0 / 32);
    if (trial_one_in(t, 3))
        return dequantized(
            tac_quantize(trial_input(t, TAC_F32, shape, FILL_EXTREME), q.scale, q.zero), q);
    return dequantized(trial_input(t, dtype, shape, FILL_EXTREME), q);
}

/* Within 2 of zero. `along` is the shape of a vector for each channel. */
static tac_value any_weights(trial *t, tac_shape shape, tac_shape along)
{
    tac_dtype dtype = any_codes(t);
    quantizer q = any_quantizer(t, dtype, 1.0 / 128);
    if (trial_one_in(t, 2)) {
        float *scales = calloc((size_t)along.dims[0], sizeof *scales);
        for (int64_t i = 0; i < along.dims[0]; i++)
            scales[i] = scale_near(t, trial_one_in(t, 2) ? 1.0 / 128 : 1.0 / 256);
        q.scale = tac_constant(t->g, tac_tensor_wrap(scales, TAC_F32, along));
        free(scales);
    }
    if (trial_one_in(t, 2))
        q.zero = scalar(t, dtype, dtype == TAC_U8 ? 128 : 0);
    else if (trial_one_in(t, 2))
        q.zero = trial_weights(t, dtype, along, FILL_EXTREME);
    return dequantized(trial_weights(t, dtype, shape, FILL_EXTREME), q);
}

static tac_value any_bias(trial *t, int64_t channels)
{
    return trial_one_in(t, 3) ? (tac_value){0}
                              : trial_weights(t, TAC_F32, TAC_SHAPE(channels), FILL_TIES);
}

/* What follows a sum of this many products. */
static tac_value any_ending(trial *t, tac_value y, int64_t terms)
{
    if (trial_one_in(t, 3))
        y = trial_one_in(t, 2) ? tac_relu(y) : tac_clip(y, tac_scalar(y, -1.25), tac_scalar(y, 6));
    if (trial_one_in(t, 4)) {
        t->absolute = t->codes ? 4e-6 * (double)terms : 0;
        return trial_one_in(t, 2) ? y : tac_abs(y);
    }
    quantizer q = any_quantizer(t, any_codes(t), sqrt((double)terms) / 8);
    y = tac_quantize(y, q.scale, q.zero);
    if (t->codes || trial_one_in(t, 2))
        return y;
    return quantized(t, tac_silu(dequantized(y, q)), sqrt((double)terms) / 8);
}

/* A batch of images that windows of these sizes fit. It fills in the rest of the options. */
static tac_shape any_images(trial *t, tac_pool_options *o, int rank, int64_t channels)
{
    o->layout = (tac_layout)trial_between(t, 0, 1);
    tac_shape shape = {rank + 2, {trial_flexible(t, TRIAL_PICK(t, 1, 1, 1, 2))}};
    shape.dims[o->layout == TAC_CHANNELS_LAST ? rank + 1 : 1] = channels;
    for (int i = 0; i < rank; i++) {
        o->window[i] = TRIAL_PICK(t, 1, 1, 2, 3, 3, rank == 3 ? 2 : 5);
        o->stride[i] = TRIAL_PICK(t, 1, 1, 1, 2, 3);
        o->dilation[i] = TRIAL_PICK(t, 1, 1, 1, 1, 1, 2, rank == 1 || o->window[i] == 2 ? 10 : 1);
        o->pad_before[i] = trial_between(t, 0, o->window[i] - 1);
        o->pad_after[i] = trial_between(t, 0, o->window[i] - 1);
        int64_t length = trial_size(t, rank == 1 ? 400 : rank == 2 ? 22 : 4);
        shape.dims[i + 1 + (o->layout == TAC_CHANNELS_FIRST)] =
            trial_flexible(t, (o->window[i] - 1) * o->dilation[i] + length);
    }
    return shape;
}

typedef struct layer {
    tac_shape x, filter, along;
    tac_conv_options options;
    int64_t terms;
} layer;

static layer any_layer(trial *t, bool depthwise, int64_t most_terms)
{
    int rank = (int)TRIAL_PICK(t, 1, 2, 2, 2, 3);
    int64_t groups = depthwise ? trial_size(t, 200) + 1 : TRIAL_PICK(t, 1, 1, 1, 2, 3);
    tac_pool_options w = {0};
    layer l = {.x = any_images(t, &w, rank, 0), .terms = 1};
    l.options = (tac_conv_options){sizeof l.options, .groups = groups, .layout = w.layout};
    l.filter = l.along = (tac_shape){rank + 2, {1, 1, 1, 1, 1}};
    for (int i = 0; i < rank; i++) {
        l.terms *= l.filter.dims[i + 2] = w.window[i];
        l.options.stride[i] = w.stride[i];
        l.options.dilation[i] = w.dilation[i];
        l.options.pad_before[i] = w.pad_before[i];
        l.options.pad_after[i] = w.pad_after[i];
    }
    l.terms *= l.filter.dims[1] = depthwise ? 1 : trial_size(t, most_terms / l.terms);
    l.filter.dims[0] = l.along.dims[0] = groups * (depthwise ? 1 : trial_size(t, 130 / groups));
    l.x.dims[w.layout == TAC_CHANNELS_LAST ? rank + 1 : 1] = groups * l.filter.dims[1];
    return l;
}

/* Sums of so few products are exact in f32. */
enum { FEW_TERMS = 120 };

static tac_value convolve(trial *t, bool depthwise)
{
    choose_exactness(t);
    layer l = any_layer(t, depthwise, FEW_TERMS);
    tac_value x = any_activations(t, l.x), filter = any_weights(t, l.filter, l.along);
    l.options.bias = any_bias(t, l.filter.dims[0]);
    t->kernel = "integer_product";
    return any_ending(t, tac_conv(x, filter, &l.options), l.terms);
}

static tac_value dense(trial *t)
{
    return convolve(t, false);
}
TRIAL_TEST(dense, 200)

static tac_value depthwise(trial *t)
{
    return convolve(t, true);
}
TRIAL_TEST(depthwise, 100)

static tac_value transposed(trial *t)
{
    choose_exactness(t);
    t->same_at_every_set = false; /* A filter that is padded stays f32 if its zero points differ. */
    int64_t inputs = trial_size(t, 12), outputs = trial_size(t, 20), size = trial_between(t, 2, 3);
    tac_value x = any_activations(t, TAC_SHAPE(1, inputs, trial_size(t, 6), trial_size(t, 9)));
    tac_value filter =
        any_weights(t, TAC_SHAPE(inputs, outputs, size, size), TAC_SHAPE(outputs, 1, 1));
    t->kernel = "integer_product";
    tac_value y = tac_conv_transpose(x, filter, TAC_OPTIONS(tac_conv_options, .stride = {2, 2}));
    return any_ending(t, y, inputs * size * size);
}
TRIAL_TEST(transposed, 20)

static tac_value product(trial *t)
{
    choose_exactness(t);
    int64_t depth = trial_size(t, FEW_TERMS), batch = TRIAL_PICK(t, 1, 1, 3);
    int64_t rows = trial_size(t, 70), columns = trial_size(t, rows > 4 ? 140 : 700);
    tac_value a = any_activations(t, TAC_SHAPE(batch, trial_flexible(t, rows), depth));
    tac_shape b = trial_one_in(t, 4) ? TAC_SHAPE(batch, depth, columns) : TAC_SHAPE(depth, columns);
    tac_value y = tac_matmul(a, any_weights(t, b, TAC_SHAPE(columns)));
    tac_value bias = any_bias(t, columns);
    t->kernel = "integer_product";
    return any_ending(t, bias.graph ? tac_add(y, bias) : y, depth);
}
TRIAL_TEST(product, 100)

static tac_value centred(trial *t, tac_value codes, tac_shape along)
{
    return tac_dequantize(codes, scalar(t, TAC_F64, 1),
                          trial_weights(t, tac_dtype_of(codes), along, FILL_EXTREME));
}

/* Codes at the ends of their range, and more terms than f32 or 16 bits could sum. */
static tac_value exact_sums(trial *t)
{
    layer l = any_layer(t, trial_one_in(t, 3), 600);
    bool multiplies = trial_one_in(t, 2);
    if (multiplies) {
        int64_t depth = trial_between(t, 1, 3000), columns = trial_size(t, 70);
        l = (layer){TAC_SHAPE(trial_size(t, 14), depth), TAC_SHAPE(depth, columns),
                    .along = TAC_SHAPE(columns)};
    }
    tac_value x = centred(t, trial_input(t, any_codes(t), l.x, FILL_EXTREME), TAC_SCALAR);
    tac_value w = centred(t, trial_weights(t, any_codes(t), l.filter, FILL_EXTREME), l.along);
    t->kernel = "integer_product";
    return tac_cast(multiplies ? tac_matmul(x, w) : tac_conv(x, w, &l.options), TAC_I32);
}
TRIAL_TEST(exact_sums, 50)

/* Layers that some sets compute by Winograd's method. */
static tac_value wide_layers(trial *t)
{
    int64_t groups = TRIAL_PICK(t, 1, 1, 2), inputs = 2 * trial_between(t, 8, 13);
    int64_t outputs = groups * (15 + trial_size(t, 60 / groups)), wide = trial_one_in(t, 8);
    tac_conv_options options = {sizeof options, .groups = groups,
                                .pad_before = {trial_between(t, 0, 2), 1}, .pad_after = {1, 1}};
    tac_shape x = TAC_SHAPE(1, groups * inputs, trial_flexible(t, trial_between(t, 11, 13)),
                            trial_flexible(t, wide ? 259 : trial_between(t, 10, 25)));
    tac_shape filter = TAC_SHAPE(wide ? 16 * groups : outputs, inputs, 3, 3);
    tac_shape along = TAC_SHAPE(filter.dims[0], 1, 1, 1);
    if (trial_one_in(t, 2)) {
        t->codes = 1;
        tac_value activations = any_activations(t, x);
        return any_ending(t, tac_conv(activations, any_weights(t, filter, along), &options),
                          9 * inputs);
    }
    tac_value codes = centred(t, trial_input(t, any_codes(t), x, FILL_EXTREME), TAC_SCALAR);
    tac_value w = centred(t, trial_constant(t, any_codes(t), filter, FILL_EXTREME), along);
    return tac_cast(tac_conv(codes, w, &options), TAC_I32);
}
TRIAL_TEST(wide_layers, 24)

/* As ONNX's DynamicQuantizeLinear and MatMulInteger or ConvInteger. */
static tac_value dynamic(trial *t)
{
    layer l = any_layer(t, trial_one_in(t, 3), FEW_TERMS);
    tac_value x = trial_input(t, TAC_F32, l.x, trial_one_in(t, 4) ? FILL_POSITIVE : FILL_SMALL);
    tac_value zero = tac_scalar(x, 0);
    tac_value least = tac_min(tac_reduce_min(x, TAC_ALL_AXES, TAC_DROP_AXES), zero);
    tac_value greatest = tac_max(tac_reduce_max(x, TAC_ALL_AXES, TAC_DROP_AXES), zero);
    tac_value step = tac_div(tac_sub(greatest, least), tac_scalar(x, 255));
    quantizer q = {.scale = tac_select(tac_equal(step, zero), tac_scalar(x, 1), step)};
    q.zero = tac_cast(tac_round(tac_div(tac_neg(least), q.scale)), TAC_U8);

    x = tac_dequantize(tac_quantize(x, q.scale, q.zero), scalar(t, TAC_F64, 1), q.zero);
    tac_value w = centred(t, trial_weights(t, any_codes(t), l.filter, FILL_EXTREME), l.along);
    tac_value sums = tac_cast(tac_cast(tac_conv(x, w, &l.options), TAC_I32), TAC_F32);
    t->kernel = "dynamic_range";
    return tac_mul(sums, tac_mul(q.scale, tac_scalar(sums, 0.0123)));
}
TRIAL_TEST(dynamic, 40)

static tac_value pools(trial *t)
{
    tac_pool_options options = TAC_INIT(tac_pool_options);
    int rank = (int)TRIAL_PICK(t, 1, 2, 2, 3);
    tac_value x = any_activations(t, any_images(t, &options, rank, trial_size(t, 170)));
    t->codes = trial_one_in(t, 2);
    if (t->codes && trial_one_in(t, 4))
        options = (tac_pool_options){sizeof options, .layout = options.layout};
    t->kernel = "integer_product";
    return quantized(t, (t->codes ? tac_average_pool : tac_max_pool)(x, &options), 1.0 / 32);
}
TRIAL_TEST(pools, 80)

static tac_value sums(trial *t)
{
    choose_exactness(t);
    tac_shape shape = trial_loosen(t, trial_shape(t, (int)trial_between(t, 1, 4), 12000));
    tac_value a = any_activations(t, shape), b = any_activations(t, shape);
    tac_value y = (trial_one_in(t, 3) ? tac_sub : tac_add)(a, b);
    y = quantized(t, trial_one_in(t, 3) ? tac_relu(y) : y, 1.0 / 16);
    t->codes &= !t->precise;
    t->kernel = "codes";
    return y;
}
TRIAL_TEST(sums, 60)

/* A table is exact at any scale. */
static tac_value tables(trial *t)
{
    t->codes = 1;
    tac_shape shape = trial_loosen(t, trial_shape(t, (int)trial_between(t, 1, 4), 12000));
    tac_dtype dtype = any_codes(t);
    tac_value codes = trial_input(t, dtype, shape, FILL_EXTREME);
    tac_value x = dequantized(codes, any_quantizer(t, dtype, 1.0 / 32));
    quantizer q = any_quantizer(t, any_codes(t), 1.0 / 256);
    tac_value y = tac_mul(x, dequantized(tac_quantize(tac_sigmoid(x), q.scale, q.zero), q));
    y = quantized(t, trial_one_in(t, 2) ? y : tac_sin(x), 1.0 / 64);
    t->codes = 0;
    t->kernel = "codes";
    return y;
}
TRIAL_TEST(tables, 40)

static tac_value moves(trial *t)
{
    tac_shape shape = TAC_SHAPE(1, trial_size(t, 40), trial_size(t, 9), trial_size(t, 9));
    tac_value x = any_activations(t, shape), other = any_activations(t, shape);
    if (trial_one_in(t, 2))
        x = tac_reverse(x, TAC_AXES(2));
    tac_value y = tac_concat((tac_value[]){x, other}, 2, (int)trial_between(t, 1, 3));
    if (trial_one_in(t, 2)) {
        quantizer q = any_quantizer(t, any_codes(t), 1.0 / 16);
        y = dequantized(tac_quantize(y, q.scale, q.zero), q);
        tac_shape sizes = TAC_SHAPE(2 * tac_dim_of(y, 2),
                                    TRIAL_PICK(t, 2, 2, 3) * tac_dim_of(y, 3) - trial_one_in(t, 3));
        y = tac_resize(y, TAC_AXES(2, 3), sizes,
                       TAC_OPTIONS(tac_resize_options, .filter = TAC_RESIZE_NEAREST));
    }
    return quantized(t, y, 1.0 / 16);
}
TRIAL_TEST(moves, 40)

/* A stream's past is kept as codes, and before its start they are the zero point. */
static tac_value causal_layers(trial *t)
{
    int64_t channels = trial_size(t, 20);
    tac_value x = any_activations(t, TAC_SHAPE(1, channels, trial_length(t, trial_size(t, 200))));
    for (int depth = 0; depth < 2; depth++) {
        int64_t size = trial_between(t, 1, 3), dilation = TRIAL_PICK(t, 1, 1, 2, 12, 40);
        int64_t groups = trial_one_in(t, 3) ? channels : 1;
        tac_conv_options options = {sizeof options, .groups = groups, .dilation = {dilation},
                                    .pad_before = {(size - 1) * dilation}};
        tac_value filter =
            any_weights(t, TAC_SHAPE(channels, channels / groups, size), TAC_SHAPE(channels, 1, 1));
        quantizer q = any_quantizer(t, any_codes(t), 1);
        x = dequantized(tac_quantize(tac_conv(x, filter, &options), q.scale, q.zero), q);
    }
    t->time_axis = 2;
    t->kernel = "integer_product";
    return x;
}
TRIAL_TEST(causal_layers, 50)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_dense),      cmocka_unit_test(test_depthwise),
        cmocka_unit_test(test_transposed), cmocka_unit_test(test_product),
        cmocka_unit_test(test_exact_sums), cmocka_unit_test(test_wide_layers),
        cmocka_unit_test(test_dynamic),    cmocka_unit_test(test_pools),
        cmocka_unit_test(test_sums),       cmocka_unit_test(test_tables),
        cmocka_unit_test(test_moves),      cmocka_unit_test(test_causal_layers),
        VARIANTS_TEST("integers"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
