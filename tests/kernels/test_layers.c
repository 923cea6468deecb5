/* Convolution, products, pooling, recurrence and Fourier transforms. */
#include "kernels/trial.h"

#include <math.h>

/* A sum of this many products of numbers within 1. */
static void allow_for_sum(trial *t, int64_t terms, tac_dtype dtype)
{
    t->absolute = dtype == TAC_F16 ? 2e-3 * sqrt((double)terms) + 2e-3 : 2e-7 * (double)(terms + 4);
}

static tac_value with_epilogue(trial *t, tac_value y)
{
    if (trial_one_in(t, 3))
        y = trial_one_in(t, 2) ? tac_relu(y) : tac_tanh(y);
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
        tac_value a = trial_input(t, dtype, TAC_SHAPE(batch, m, k), fill);
        return tac_matmul(a, trial_weights(t, dtype, TAC_SHAPE(k, n), fill));
    }
    if (trial_one_in(t, 3)) {
        tac_value a = trial_weights(t, dtype, TAC_SHAPE(n, k), fill);
        return tac_matmul(a, trial_input(t, dtype, TAC_SHAPE(batch, k, m), fill));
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

static tac_value integer_product(trial *t)
{
    return product_of(t, trial_integer_type(t), FILL_EXTREME, 5000);
}
TRIAL_TEST(integer_product, 50)

static void choose_unusual_options(trial *t, tac_recurrent_options *options, int gates,
                                   tac_shape state)
{
    for (int i = 0; i < 3; i++)
        if (trial_one_in(t, 3))
            options->functions[i] = (tac_gate_function)trial_between(t, 1, TAC_GATE_IDENTITY);
    bool bounded = !options->functions[0] && !options->functions[1] && !options->functions[2];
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_convolution),        cmocka_unit_test(test_pooling),
        cmocka_unit_test(test_float_product),      cmocka_unit_test(test_integer_product),
        cmocka_unit_test(test_recurrence),         cmocka_unit_test(test_fourier),
        cmocka_unit_test(test_short_time_fourier),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
