/* Convolution, products, pooling, recurrence and Fourier transforms. */
#include "kernels/trial.h"

#include <math.h>

/* A sum of this many products of numbers within 1. */
static void allow_for_sum(trial *t, int64_t terms, tac_dtype dtype)
{
    t->absolute = dtype == TAC_F16 ? 2e-3 * sqrt((double)terms) + 2e-3 : 2e-7 * (double)(terms + 4);
}

static tac_value activated(trial *t, tac_value y)
{
    switch (trial_between(t, 0, 8)) {
    case 0:
        return tac_sigmoid(y);
    case 1:
        return tac_silu(y);
    case 2:
        return tac_hard_swish(y);
    case 3:
        return tac_gelu(y, (tac_gelu_form)trial_between(t, TAC_GELU_EXACT, TAC_GELU_SIGMOID));
    case 4:
        return tac_leaky_relu(y, 0.25F);
    case 5:
    case 6:
        return tac_relu(y);
    default:
        return tac_tanh(y);
    }
}

static tac_value with_epilogue(trial *t, tac_value y)
{
    if (trial_one_in(t, 2))
        y = activated(t, y);
    tac_shape shape = tac_shape_of(y);
    for (int axis = 0; axis < shape.rank; axis++)
        if (!tac_dim_is_fixed(shape.dims[axis]) || trial_one_in(t, 8))
            shape.dims[axis] = 1;
    return trial_one_in(t, 3) ? tac_add(y, trial_input(t, tac_dtype_of(y), shape, FILL_SMALL)) : y;
}

typedef struct window {
    int64_t size, stride, dilation, before, after;
    tac_dim length;
} window;

static window any_window(trial *t, int rank)
{
    window w = {.size = TRIAL_PICK(t, 1, 1, 2, 3, 3, 3, rank == 3 ? 2 : 5)};
    w.stride = TRIAL_PICK(t, 1, 1, 1, 2, 3);
    w.dilation = TRIAL_PICK(t, 1, 1, 1, 2);
    w.before = trial_between(t, 0, w.size - 1);
    w.after = trial_between(t, 0, w.size - 1);
    int64_t length = trial_size(t, rank == 1 ? 150 : rank == 2 ? 26 : 5);
    w.length = trial_flexible(t, (w.size - 1) * w.dilation + length);
    return w;
}

static tac_value any_image(trial *t, tac_dtype dtype, int64_t channels, const window *windows,
                           int rank, tac_layout layout, trial_fill fill)
{
    tac_shape shape = {rank + 2, {trial_flexible(t, TRIAL_PICK(t, 1, 1, 1, 2))}};
    shape.dims[layout == TAC_CHANNELS_LAST ? rank + 1 : 1] = channels;
    for (int i = 0; i < rank; i++)
        shape.dims[i + 1 + (layout == TAC_CHANNELS_FIRST)] = windows[i].length;
    return trial_input(t, dtype, shape, fill);
}

static tac_value convolution(trial *t)
{
    int rank = (int)TRIAL_PICK(t, 1, 1, 2, 2, 2, 3);
    bool depthwise = trial_one_in(t, 4), transposed = trial_one_in(t, 6);
    tac_conv_options options = {sizeof options, .layout = (tac_layout)trial_between(t, 0, 1)};
    options.groups = depthwise ? trial_size(t, 70) : TRIAL_PICK(t, 1, 1, 1, 2, 3);
    int64_t inputs = depthwise ? 1 : trial_size(t, 24), terms = inputs;
    int64_t outputs = depthwise ? TRIAL_PICK(t, 1, 1, 1, 2) : trial_size(t, 70 / options.groups);
    tac_shape filter = {rank + 2, {outputs * options.groups, inputs}};
    if (transposed)
        filter = (tac_shape){rank + 2, {inputs * options.groups, outputs}};
    window windows[TAC_MAX_SPATIAL];
    for (int i = 0; i < rank; i++) {
        windows[i] = any_window(t, rank);
        terms *= filter.dims[i + 2] = windows[i].size;
        options.stride[i] = windows[i].stride;
        options.dilation[i] = windows[i].dilation;
        options.pad_before[i] = windows[i].before;
        options.pad_after[i] = windows[i].after;
    }
    tac_dtype dtype = trial_float_type(t);
    allow_for_sum(t, terms, dtype);
    tac_value x =
        any_image(t, dtype, inputs * options.groups, windows, rank, options.layout, FILL_SMALL);
    if (trial_one_in(t, 2))
        options.bias = trial_weights(t, dtype, TAC_SHAPE(outputs * options.groups), FILL_SMALL);
    tac_value weights = trial_weights(t, dtype, filter, FILL_SMALL);
    return with_epilogue(t, (transposed ? tac_conv_transpose : tac_conv)(x, weights, &options));
}
TRIAL_TEST(convolution, 300)

/* Axes of one or two that padding alone makes long, so that any may be the kernel's line. */
static tac_value mostly_padding(trial *t)
{
    int rank = (int)trial_between(t, 1, 3);
    bool depthwise = trial_one_in(t, 4);
    int64_t inputs = TRIAL_PICK(t, 1, 1, 2, 9), outputs = depthwise ? inputs : trial_size(t, 20);
    tac_conv_options options = {sizeof options, .groups = depthwise ? inputs : 1,
                                .layout = (tac_layout)trial_between(t, 0, 1)};
    tac_shape filter = {rank + 2, {outputs, inputs / options.groups}};
    window windows[TAC_MAX_SPATIAL];
    int64_t terms = inputs;
    for (int i = 0; i < rank; i++) {
        bool padded = trial_one_in(t, 2);
        windows[i].length = trial_flexible(t, TRIAL_PICK(t, 1, 1, 2));
        terms *= filter.dims[i + 2] = padded ? trial_between(t, 1, 3) : 1;
        options.stride[i] = TRIAL_PICK(t, 1, 1, 1, 2);
        options.pad_before[i] = padded ? trial_between(t, 1, 9) : 0;
        options.pad_after[i] = padded ? trial_between(t, 1, 9) : 0;
    }
    allow_for_sum(t, terms, TAC_F32);
    tac_value x = any_image(t, TAC_F32, inputs, windows, rank, options.layout, FILL_SMALL);
    return with_epilogue(t, tac_conv(x, trial_weights(t, TAC_F32, filter, FILL_SMALL), &options));
}
TRIAL_TEST(mostly_padding, 200)

/* One or two images, which a window of `size` fits once it has its uneven padding. */
static tac_value padded_images(trial *t, tac_conv_options *options, int64_t channels, int64_t size,
                               int64_t least_width)
{
    window windows[2] = {0};
    options->layout = (tac_layout)trial_between(t, 0, 1);
    for (int i = 0; i < 2; i++) {
        options->pad_before[i] = trial_between(t, 0, size - 1);
        options->pad_after[i] = trial_between(t, 0, size - 1);
        int64_t length = i == 0 ? trial_between(t, 4, 7) : least_width + trial_size(t, 20);
        windows[i].length = trial_flexible(t, size - 1 + length);
    }
    return any_image(t, TAC_F32, channels, windows, 2, options->layout, FILL_SMALL);
}

/* A scale, a residual and a skip sum, each perhaps, in whatever layout the inputs come in. */
static tac_value with_long_epilogue(trial *t, tac_value y, int channel_axis)
{
    tac_shape shape = tac_shape_of(y), by_channel = shape;
    for (int axis = 0; axis < shape.rank; axis++) {
        by_channel.dims[axis] = axis == channel_axis ? shape.dims[axis] : 1;
        shape.dims[axis] = tac_dim_is_fixed(shape.dims[axis]) ? shape.dims[axis] : 1;
    }
    if (trial_one_in(t, 3))
        y = tac_mul(y, trial_weights(t, TAC_F32, by_channel, FILL_SMALL));
    if (trial_one_in(t, 3))
        y = tac_add(y, trial_input(t, TAC_F32, shape, FILL_SMALL));
    y = with_epilogue(t, y);
    return trial_one_in(t, 6) ? tac_abs(y) : y;
}

/* Layers large enough for each of its forms to be chosen, at any width of vector. */
static tac_value winograd(trial *t)
{
    int rank = (int)trial_between(t, 1, 2);
    int64_t taps = rank == 1 ? TRIAL_PICK(t, 3, 5, 7) : TRIAL_PICK(t, 3, 3, 3, 5);
    tac_conv_options options = {sizeof options, .layout = (tac_layout)trial_between(t, 0, 1)};
    int64_t inputs = TRIAL_PICK(t, 32, 32, 33, 38), outputs = TRIAL_PICK(t, 16, 30, 32, 45, 80);
    options.groups = 1;
    if (rank == 1) {
        inputs += 32;
    } else if (trial_one_in(t, 3)) {
        options.groups = trial_between(t, 3, 7);
        inputs = TRIAL_PICK(t, 4, 8, 12, 16);
        outputs = inputs * TRIAL_PICK(t, 1, 1, 2);
    }
    window windows[2] = {0};
    for (int i = 0; i < rank; i++) {
        int64_t dilation = rank == 1 ? TRIAL_PICK(t, 1, 1, 3, 20) : TRIAL_PICK(t, 1, 1, 1, 2);
        int64_t span = (taps - 1) * dilation, length = trial_between(t, 2, i ? 24 : 8);
        options.dilation[i] = dilation;
        options.pad_before[i] = trial_between(t, 0, span + trial_one_in(t, 4) * 5);
        options.pad_after[i] = trial_between(t, 0, span);
        length = rank == 1 ? trial_between(t, 40, 160) : length;
        windows[i].length = trial_flexible(t, span + length);
    }
    outputs *= options.groups;
    tac_value x =
        any_image(t, TAC_F32, inputs * options.groups, windows, rank, options.layout, FILL_SMALL);
    if (trial_one_in(t, 2))
        options.bias = trial_weights(t, TAC_F32, TAC_SHAPE(outputs), FILL_SMALL);
    tac_shape filter = {rank + 2, {outputs, inputs, taps, taps}};
    allow_for_sum(t, inputs * taps * (rank == 2 ? taps : 1), TAC_F32);
    t->kernel = "winograd";
    tac_value y = tac_conv(x, trial_constant(t, TAC_F32, filter, FILL_SMALL), &options);
    return with_long_epilogue(t, y, options.layout == TAC_CHANNELS_LAST ? rank + 1 : 1);
}
TRIAL_TEST(winograd, 40)

/* Between pointwise layers, which draw it into their layout. */
static tac_value sliding_depthwise(trial *t)
{
    int64_t channels = trial_one_in(t, 8) ? trial_between(t, 190, 200) : trial_between(t, 7, 48);
    int64_t size = TRIAL_PICK(t, 3, 5, 7), stride = TRIAL_PICK(t, 1, 1, 2);
    tac_conv_options options = {sizeof options, .groups = channels, .stride = {stride, stride},
                                .dilation = {1, TRIAL_PICK(t, 1, 1, 2, 3)}};
    int64_t span = (size - 1) * (options.dilation[1] - 1);
    tac_value x = padded_images(t, &options, 1, size, span + TRIAL_PICK(t, 0, 0, 30));
    const tac_conv_options *pointwise = TAC_OPTIONS(tac_conv_options, .layout = options.layout);
    x = tac_conv(x, trial_weights(t, TAC_F32, TAC_SHAPE(channels, 1, 1, 1), FILL_SMALL), pointwise);
    tac_value filter = trial_weights(t, TAC_F32, TAC_SHAPE(channels, 1, size, size), FILL_SMALL);
    x = with_long_epilogue(t, tac_conv(x, filter, &options),
                           options.layout == TAC_CHANNELS_LAST ? 3 : 1);
    allow_for_sum(t, size * size * channels, TAC_F32);
    t->kernel = "depthwise_channels";
    return tac_conv(x, trial_weights(t, TAC_F32, TAC_SHAPE(16, channels, 1, 1), FILL_SMALL),
                    pointwise);
}
TRIAL_TEST(sliding_depthwise, 60)

static tac_value scaled(tac_value x, double factor)
{
    return tac_mul(x, tac_scalar(x, factor));
}

/* x * gate(x) as exporters write it, and formulas that differ from an activation by a little. */
static tac_value written_activation(trial *t)
{
    tac_value x = trial_input(t, TAC_F32, TAC_SHAPE(trial_size(t, 20), 2), FILL_SMALL);
    x = tac_matmul(x, trial_weights(t, TAC_F32, TAC_SHAPE(2, trial_size(t, 40)), FILL_TIES));
    tac_value u = trial_one_in(t, 2) ? x : tac_div(x, tac_scalar(x, -1.5));
    if (trial_one_in(t, 4))
        u = tac_add(u, scaled(tac_mul(trial_one_in(t, 4) ? x : tac_mul(x, x), x), 0.04));
    if (trial_one_in(t, 6))
        u = tac_add(tac_scalar(u, 0.5), u);

    int64_t kind = trial_between(t, 0, 3);
    tac_value gate = kind == 0   ? tac_sigmoid(u)
                     : kind == 1 ? tac_hard_sigmoid(u, 0.2F, 0.5F)
                                 : tac_add((kind == 2 ? tac_erf : tac_tanh)(u), tac_scalar(u, 1));
    double gain = (kind < 2 ? 1 : 0.5) * (trial_one_in(t, 6) ? 0.75 : 1);
    tac_value y = trial_one_in(t, 5)   ? scaled(gate, gain)
                  : trial_one_in(t, 2) ? tac_mul(scaled(x, gain), gate)
                                       : scaled(tac_mul(gate, x), gain);
    t->absolute = t->relative = 2e-6;
    return trial_one_in(t, 4) ? tac_add(y, trial_one_in(t, 2) ? gate : x) : y;
}
TRIAL_TEST(written_activation, 200)

/* One output channel, or one frame, or narrow weights with a scale for each channel. */
static tac_value narrow_layers(trial *t)
{
    int64_t inputs = trial_size(t, 70), outputs = trial_one_in(t, 2) ? 1 : trial_size(t, 70);
    window w = any_window(t, 1);
    if (trial_one_in(t, 3))
        w = (window){w.size, 1, 1, 0, 0, w.size};
    tac_conv_options options = {sizeof options, .stride = {w.stride}, .dilation = {w.dilation},
                                .pad_before = {w.before}, .pad_after = {w.after}};
    options.layout = (tac_layout)trial_between(t, 0, 1);
    tac_value x = any_image(t, TAC_F32, inputs, &w, 1, options.layout, FILL_SMALL);
    tac_dtype stored = (tac_dtype)TRIAL_PICK(t, TAC_F32, TAC_F16, TAC_I8);
    tac_value filter = trial_weights(t, stored, TAC_SHAPE(outputs, inputs, w.size), FILL_SMALL);
    tac_value scale = trial_weights(t, TAC_F32, TAC_SHAPE(outputs, 1, 1), FILL_SMALL);
    filter = stored == TAC_I8 ? tac_dequantize(filter, scale, (tac_value){0})
                              : tac_mul(tac_cast(filter, TAC_F32), scale);
    allow_for_sum(t, inputs * w.size * (stored == TAC_I8 ? 9 : 1), TAC_F32);
    return with_epilogue(t, tac_conv(x, filter, &options));
}
TRIAL_TEST(narrow_layers, 120)

/* As in a WaveNet, each layer's result feeds the next and is added to a running total. */
static tac_value skip_sums(trial *t)
{
    int64_t channels = trial_size(t, 20);
    tac_shape shape = TAC_SHAPE(1, channels, trial_flexible(t, trial_size(t, 150)));
    tac_value x = trial_input(t, TAC_F32, shape, FILL_SMALL), total = x;
    for (int layer = 0; layer < 3; layer++) {
        tac_value filter = trial_weights(t, TAC_F32, TAC_SHAPE(channels, channels, 3), FILL_SMALL);
        x = tac_tanh(tac_conv(
            x, tac_mul(filter, tac_scalar(filter, 0.25)),
            TAC_OPTIONS(tac_conv_options, .padding = TAC_PADDING_CAUSAL, .dilation = {layer + 1})));
        total = tac_add(total, x);
    }
    t->absolute = 1e-5;
    return total;
}
TRIAL_TEST(skip_sums, 40)

static tac_value pooling(trial *t)
{
    int rank = (int)TRIAL_PICK(t, 1, 2, 2, 3);
    tac_pool_options options = {sizeof options, .layout = (tac_layout)trial_between(t, 0, 1)};
    options.round_up = trial_one_in(t, 4);
    options.count_padding = trial_one_in(t, 2);
    window windows[TAC_MAX_SPATIAL];
    for (int i = 0; i < rank; i++) {
        windows[i] = any_window(t, rank);
        options.window[i] = windows[i].size;
        options.stride[i] = windows[i].stride;
        options.dilation[i] = windows[i].dilation;
        options.pad_before[i] = windows[i].before;
        options.pad_after[i] = windows[i].after;
    }
    bool greatest = trial_one_in(t, 2);
    tac_dtype dtype = trial_float_type(t);
    tac_value x = any_image(t, dtype, trial_size(t, 70), windows, rank, options.layout,
                            greatest ? FILL_EXTREME : FILL_SMALL);
    t->absolute = greatest ? 0 : dtype == TAC_F16 ? 1e-3 : 1e-6;
    return (greatest ? tac_max_pool : tac_average_pool)(x, &options);
}
TRIAL_TEST(pooling, 150)

static tac_value product_of(trial *t, tac_dtype dtype, trial_fill fill, int64_t work)
{
    tac_shape sizes = trial_shape(t, 3, work);
    int64_t k = sizes.dims[1] % 600 * !trial_one_in(t, 30), batch = TRIAL_PICK(t, 1, 1, 3);
    tac_dim m = trial_flexible(t, sizes.dims[0] % 300), n = sizes.dims[2] % 300;
    allow_for_sum(t, k, dtype);
    if (trial_one_in(t, 2)) {
        tac_value a = trial_input(t, dtype, TAC_SHAPE(batch, m, trial_flexible(t, k)), fill);
        return tac_matmul(a, trial_weights(t, dtype, TAC_SHAPE(k, n), fill));
    }
    if (trial_one_in(t, 3)) {
        tac_value a = trial_weights(t, dtype, TAC_SHAPE(n, k), fill);
        tac_dim depth = trial_flexible(t, k);
        return tac_matmul(a, trial_input(t, dtype, TAC_SHAPE(batch, depth, m), fill));
    }
    tac_dim depth = trial_flexible(t, k), columns = trial_flexible(t, n);
    tac_value a = trial_input(t, dtype, TAC_SHAPE(2, 1, m, depth), fill);
    return tac_matmul(a, trial_input(t, dtype, TAC_SHAPE(batch, depth, columns), fill));
}

static tac_value float_product(trial *t)
{
    return with_epilogue(t, product_of(t, trial_float_type(t), FILL_SMALL, 300000));
}
TRIAL_TEST(float_product, 250)

/* A row or two by many weights, which may be codes, or f32 that f16 holds. */
static tac_value wide_product(trial *t)
{
    int64_t depth = trial_between(t, 230, 300), channels = trial_between(t, 290, 400);
    tac_dtype dtype = trial_float_type(t);
    allow_for_sum(t, depth, dtype);
    tac_value weights = trial_constant(t, dtype, TAC_SHAPE(depth, channels),
                                       trial_one_in(t, 2) ? FILL_TIES : FILL_SMALL);
    if (dtype == TAC_F32 && trial_one_in(t, 2)) {
        tac_value step = tac_scalar(weights, 1.0 / 32), zero = tac_cast(step, TAC_I8);
        weights = tac_dequantize(tac_quantize(weights, step, zero), step, zero);
    }
    tac_value x = trial_input(t, dtype, TAC_SHAPE(trial_between(t, 1, 2), depth), FILL_SMALL);
    tac_value y = tac_matmul(x, weights);
    if (trial_one_in(t, 2))
        y = tac_add(y, trial_weights(t, dtype, TAC_SHAPE(channels), FILL_SMALL));
    return with_epilogue(t, y);
}
TRIAL_TEST(wide_product, 16)

static tac_value integer_product(trial *t)
{
    return product_of(t, trial_integer_type(t), FILL_EXTREME, 5000);
}
TRIAL_TEST(integer_product, 50)

static void choose_unusual_options(trial *t, tac_recurrent_options *options, int gates,
                                   tac_shape state)
{
    bool bounded = true;
    for (int i = 0; i < 3; i++) {
        if (!trial_one_in(t, 3))
            continue;
        tac_gate_function function = (tac_gate_function)trial_between(t, 1, TAC_GATE_SOFTPLUS);
        /* A threshold is a jump unless it is 0, and rounding would decide the side. */
        double alpha = function == TAC_GATE_THRESHOLDED_RELU ? 0 : 0.375;
        if (alpha != 0 && trial_one_in(t, 2))
            options->functions[i] = function;
        else
            options->activations[trial_one_in(t, 3)][i] =
                (tac_gate_activation){function, alpha, 0.625};
        bounded = false;
    }
    options->clip = bounded && trial_one_in(t, 2) ? 0 : 0.75F;
    options->reset_before = trial_one_in(t, 2);
    t->precise = trial_one_in(t, 3);
    if (gates == 4 && trial_one_in(t, 2))
        options->peepholes =
            trial_weights(t, TAC_F32, TAC_SHAPE(state.dims[0], 3 * state.dims[2]), FILL_SMALL);
    if (trial_one_in(t, 2))
        options->lengths = trial_input(t, TAC_I32, TAC_SHAPE(state.dims[1]), FILL_POSITIVE);
}

static tac_value recurrence(trial *t)
{
    int gates = (int)TRIAL_PICK(t, 1, 3, 3, 4, 4);
    tac_recurrent_options options = {sizeof options,
                                     .direction = (tac_direction)TRIAL_PICK(t, 0, 0, 1, 2)};
    int64_t hidden = trial_size(t, 72), ways = options.direction == TAC_BIDIRECTIONAL ? 2 : 1;
    tac_dim time = trial_flexible(t, trial_size(t, 7)),
            batch = trial_flexible(t, trial_size(t, 35));
    int64_t inputs = trial_size(t, 30);
    tac_shape state = TAC_SHAPE(ways, batch, hidden);
    tac_value x = trial_input(t, TAC_F32, TAC_SHAPE(time, batch, inputs), FILL_SMALL);
    tac_value weights =
        trial_weights(t, TAC_F32, TAC_SHAPE(ways, gates * hidden, inputs), FILL_SMALL);
    tac_value loop = trial_weights(t, TAC_F32, TAC_SHAPE(ways, gates * hidden, hidden), FILL_SMALL);
    loop = tac_mul(loop, tac_scalar(loop, 1 / sqrt((double)hidden))); /* Errors do not grow. */
    if (trial_one_in(t, 2))
        options.recurrent_bias =
            trial_weights(t, TAC_F32, TAC_SHAPE(ways, gates * hidden), FILL_SMALL);
    if (trial_one_in(t, 2))
        options.initial_hidden = trial_input(t, TAC_F32, state, FILL_SMALL);
    if (gates == 4 && trial_one_in(t, 2))
        options.initial_cell = trial_input(t, TAC_F32, state, FILL_SMALL);
    if (trial_one_in(t, 3))
        choose_unusual_options(t, &options, gates, state);

    t->absolute = t->relative = 5e-6;
    tac_recurrent r = (gates == 4   ? tac_lstm
                       : gates == 3 ? tac_gru
                                    : tac_rnn)(x, weights, loop, &options);
    return trial_one_in(t, 3) ? gates == 4 ? r.cell : r.hidden : r.sequence;
}
TRIAL_TEST(recurrence, 250)

static tac_value fourier(trial *t)
{
    tac_dft_options options = {sizeof options, trial_size(t, 300), false, false};
    if (trial_one_in(t, 5))
        options.length = TRIAL_PICK(t, 143, 320, 400, 441, 512, 514, 960, 1024);
    options.inverse = trial_one_in(t, 2);
    options.one_sided = trial_one_in(t, 2);
    int64_t points = options.inverse && options.one_sided ? options.length / 2 + 1 : options.length;
    int64_t parts = options.one_sided && !options.inverse ? 1 : TRIAL_PICK(t, 1, 2, 2);
    tac_dim batch = trial_flexible(t, trial_size(t, 3));
    tac_value x = trial_input(t, TAC_F32, TAC_SHAPE(batch, points, parts), FILL_SMALL);
    t->absolute = 1e-6 * pow((double)options.length, options.inverse ? -0.5 : 0.5);
    return tac_dft(x, 1, &options);
}
TRIAL_TEST(fourier, 250)

static tac_value short_time_fourier(trial *t)
{
    int64_t length = trial_size(t, 100), hop = trial_between(t, 1 + length / 4, length);
    tac_dim time = trial_flexible(t, length + trial_size(t, 300));
    tac_value x = trial_input(t, TAC_F32, TAC_SHAPE(2, time), FILL_SMALL);
    tac_value shape = trial_weights(t, TAC_F32, TAC_SHAPE(length), FILL_POSITIVE);
    tac_value spectrum = tac_stft(x, shape, hop);
    t->absolute = 1e-5;
    return trial_one_in(t, 2) ? spectrum : tac_inverse_stft(spectrum, shape, hop);
}
TRIAL_TEST(short_time_fourier, 40)

static tac_value small_constant(trial *t, tac_shape shape, double scale)
{
    tac_value numbers = trial_constant(t, TAC_F32, shape, FILL_SMALL);
    return tac_mul(numbers, tac_scalar(numbers, scale));
}

static tac_value causal_layer(trial *t, tac_value x, int64_t outputs, int64_t taps, int64_t groups)
{
    int64_t inputs = tac_dim_of(x, 1) / groups;
    tac_conv_options options = {sizeof options, .padding = TAC_PADDING_CAUSAL,
                                .dilation = {TRIAL_PICK(t, 1, 2, 7, 40)}, .groups = groups};
    if (trial_one_in(t, 2))
        options.bias = small_constant(t, TAC_SHAPE(outputs), 0.5);
    double scale = 1 / sqrt((double)(inputs * taps));
    return tac_conv(x, small_constant(t, TAC_SHAPE(outputs, inputs, taps), scale), &options);
}

static tac_value any_activation(trial *t, tac_value x)
{
    switch (trial_between(t, 0, 4)) {
    case 0:
        return tac_leaky_relu(x, 0.1F);
    case 1:
        return tac_relu(tac_mul(x, small_constant(t, TAC_SHAPE(tac_dim_of(x, 1), 1), 1)));
    case 2:
        return tac_mul(tac_sigmoid(x), x);
    default:
        return tac_tanh(x);
    }
}

/* Residual layers of every narrow width, each of which also hears the input. */
static tac_value streamed_stack(trial *t)
{
    int64_t groups = TRIAL_PICK(t, 1, 1, 1, 1, 2, 4);
    int64_t channels =
        groups * (trial_one_in(t, 8) ? trial_size(t, 40) : trial_between(t, 1, 16 / groups));
    tac_shape shape = TAC_SHAPE(1, TRIAL_PICK(t, 1, 1, 2), trial_length(t, trial_size(t, 330)));
    tac_value input = trial_input(t, TAC_F32, shape, FILL_SMALL);
    tac_value x = causal_layer(t, input, channels, 1, 1), skips = {0};
    for (int layer = 0; layer < 3; layer++) {
        tac_value z = causal_layer(t, x, channels, TRIAL_PICK(t, 2, 3, 6), groups);
        z = any_activation(t, tac_add(z, causal_layer(t, input, channels, 1, 1)));
        skips = layer == 0 ? z : tac_add(skips, z);
        x = tac_add(x, causal_layer(t, z, channels, 1, groups));
    }
    t->time_axis = 2;
    t->absolute = t->relative = 1e-5;
    return causal_layer(t, tac_add(skips, x), TRIAL_PICK(t, 1, 1, 2, 9), TRIAL_PICK(t, 1, 4), 1);
}
TRIAL_TEST(streamed_stack, 120)

static tac_value streamed_cell(trial *t)
{
    int gates = (int)TRIAL_PICK(t, 1, 3, 4);
    int64_t hidden = trial_size(t, 50), inputs = trial_size(t, 20),
            batch = TRIAL_PICK(t, 1, 1, 1, 3, 18);
    tac_value x = trial_input(
        t, TAC_F32, TAC_SHAPE(batch, trial_length(t, trial_size(t, 20)), inputs), FILL_SMALL);
    tac_recurrent_options options = TAC_INIT(tac_recurrent_options);
    options.initial_hidden = small_constant(t, TAC_SHAPE(1, batch, hidden), 1);
    if (gates == 4)
        options.initial_cell = small_constant(t, TAC_SHAPE(1, batch, hidden), 1);
    tac_value weights = small_constant(t, TAC_SHAPE(1, gates * hidden, inputs), 1);
    tac_value loop =
        small_constant(t, TAC_SHAPE(1, gates * hidden, hidden), 1 / sqrt((double)hidden));
    tac_recurrent r =
        (gates == 4   ? tac_lstm
         : gates == 3 ? tac_gru
                      : tac_rnn)(tac_transpose(x, TAC_AXES(1, 0, 2)), weights, loop, &options);
    t->time_axis = 1;
    t->absolute = t->relative = 5e-6;
    return tac_unsqueeze(r.sequence, TAC_AXES(0));
}
TRIAL_TEST(streamed_cell, 90)

/* The gates saturate, so the state stays finite, in a vector's idle lanes too. */
static tac_value cell_with_infinite_input(trial *t)
{
    int gates = (int)TRIAL_PICK(t, 1, 3, 4);
    int64_t hidden = trial_between(t, 1, 19);
    tac_value x = trial_input(t, TAC_F32, TAC_SHAPE(6, 1, 1), FILL_SMALL);
    tac_value weights = trial_constant(t, TAC_F32, TAC_SHAPE(1, gates * hidden, 1), FILL_POSITIVE);
    tac_value loop = small_constant(t, TAC_SHAPE(1, gates * hidden, hidden), 0.2);
    x = tac_div(x, tac_round(x));
    t->absolute = t->relative = 5e-6;
    return (gates == 4   ? tac_lstm
            : gates == 3 ? tac_gru
                         : tac_rnn)(x, weights, loop, NULL)
        .sequence;
}
TRIAL_TEST(cell_with_infinite_input, 20)

/* Weights of 4 bits, whose blocks are this large. */
static tac_value nibble_weights(trial *t, tac_dtype dtype, tac_shape shape, tac_shape blocks)
{
    tac_dtype code = trial_one_in(t, 2) ? TAC_I8 : TAC_U8;
    tac_shape grid = shape;
    for (int axis = 0; axis < shape.rank; axis++)
        grid.dims[axis] /= blocks.dims[axis];
    tac_value parts[2];
    for (int i = 0; i < 2; i++) {
        tac_shape own = i == 0 ? shape : trial_one_in(t, 3) ? TAC_SCALAR : grid;
        tac_value noise = trial_constant(t, TAC_F32, own, FILL_SMALL);
        parts[i] =
            tac_fma(noise, tac_scalar(noise, 7.9), tac_scalar(noise, code == TAC_I8 ? 0 : 8));
    }
    tac_value zero =
        trial_one_in(t, 4) ? tac_cast(parts[1], dtype) : tac_cast(tac_floor(parts[1]), code);
    tac_value scale = trial_constant(t, trial_one_in(t, 2) ? TAC_F16 : dtype, grid, FILL_SMALL);
    scale = tac_cast(tac_mul(scale, tac_scalar(scale, 1.0 / 16)), dtype);
    return tac_dequantize(tac_cast(tac_floor(parts[0]), code), scale, zero);
}

static tac_value nibble_product(trial *t)
{
    int64_t block = TRIAL_PICK(t, 4, 8, 16, 24, 32, 32, 128), depth = block * trial_size(t, 5);
    int64_t across = TRIAL_PICK(t, 1, 1, 1, 2), channels = across * trial_size(t, 250 / across);
    tac_dtype dtype = trial_float_type(t);
    tac_value weights =
        trial_one_in(t, 2)
            ? nibble_weights(t, dtype, TAC_SHAPE(depth, channels), TAC_SHAPE(block, across))
            : tac_transpose(
                  nibble_weights(t, dtype, TAC_SHAPE(channels, depth), TAC_SHAPE(across, block)),
                  TAC_ALL_AXES);
    if (trial_one_in(t, 4)) {
        int64_t start = TRIAL_PICK(t, 0, 0, 1, block) % depth;
        depth = trial_between(t, 1, depth - start);
        weights = tac_narrow(weights, 0, start, depth);
    }
    allow_for_sum(t, depth, dtype);
    t->precise = trial_one_in(t, 6);
    tac_shape shape = TAC_SHAPE(TRIAL_PICK(t, 1, 1, 1, 2),
                                trial_flexible(t, TRIAL_PICK(t, 1, 1, 2, 3, 29)), depth);
    tac_value y = tac_matmul(trial_input(t, dtype, shape, FILL_SMALL), weights);
    if (trial_one_in(t, 2))
        y = tac_add(y, trial_weights(t, dtype, TAC_SHAPE(channels), FILL_SMALL));
    if (trial_one_in(t, 4))
        y = tac_mul(y, trial_constant(t, dtype, TAC_SHAPE(channels), FILL_SMALL));
    return with_epilogue(t, y);
}
TRIAL_TEST(nibble_product, 80)

static tac_value nibble_convolution(trial *t)
{
    int64_t block = TRIAL_PICK(t, 3, 8, 16), inputs = block * trial_size(t, 3);
    int64_t taps = trial_between(t, 1, 3), outputs = trial_size(t, 40);
    tac_value filter = nibble_weights(t, TAC_F32, TAC_SHAPE(outputs, inputs, taps),
                                      TAC_SHAPE(1, block, trial_one_in(t, 2) ? taps : 1));
    allow_for_sum(t, inputs * taps, TAC_F32);
    t->time_axis = 2;
    tac_dim length = trial_length(t, TRIAL_PICK(t, 1, 2, 40));
    tac_value x = trial_input(t, TAC_F32, TAC_SHAPE(1, inputs, length), FILL_SMALL);
    return tac_conv(x, filter, TAC_OPTIONS(tac_conv_options, .padding = TAC_PADDING_CAUSAL));
}
TRIAL_TEST(nibble_convolution, 40)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_convolution),
        cmocka_unit_test(test_winograd),
        cmocka_unit_test(test_sliding_depthwise),
        cmocka_unit_test(test_written_activation),
        cmocka_unit_test(test_narrow_layers),
        cmocka_unit_test(test_skip_sums),
        cmocka_unit_test(test_pooling),
        cmocka_unit_test(test_float_product),
        cmocka_unit_test(test_wide_product),
        cmocka_unit_test(test_nibble_product),
        cmocka_unit_test(test_nibble_convolution),
        cmocka_unit_test(test_integer_product),
        cmocka_unit_test(test_recurrence),
        cmocka_unit_test(test_fourier),
        cmocka_unit_test(test_short_time_fourier),
        cmocka_unit_test(test_mostly_padding),
        cmocka_unit_test(test_streamed_stack),
        cmocka_unit_test(test_streamed_cell),
        cmocka_unit_test(test_cell_with_infinite_input),
        VARIANTS_TEST("layers"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
