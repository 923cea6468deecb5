/* Random networks, in random blocks, give their offline result. */
#include "indexed.h"

#include <stdlib.h>

enum { NETWORKS = 500 };

static tac_value random_convolution(tac_value x, test_random *r, int64_t stride)
{
    tac_conv_options options = {.stride = {stride}};
    options.dilation[0] = random_bits(r) % 6 ? random_between(r, 1, 3) : 19;
    options.groups = random_between(r, 1, CHANNELS);
    options.pad_before[0] = random_between(r, 0, 6);
    options.pad_after[0] = random_bits(r) % 2 * random_between(r, 0, 4);
    if (options.dilation[0] > 3 || random_bits(r) % 4 == 0)
        options = (tac_conv_options){
            .stride = {stride}, .dilation = {options.dilation[0]}, .padding = TAC_PADDING_CAUSAL};
    return convolve(x, r, random_between(r, 1, 4), options);
}

static tac_value random_pooling(tac_value x, test_random *r, int64_t stride)
{
    tac_pool_options options = {.size = sizeof options, .stride = {stride}};
    options.window[0] = random_between(r, 1, 4);
    options.pad_before[0] = random_between(r, 0, options.window[0] - 1);
    options.pad_after[0] = random_between(r, 0, options.window[0] - 1);
    options.round_up = random_bits(r) % 4 == 0;
    options.count_padding = random_bits(r) % 2;
    return (random_bits(r) % 2 ? tac_max_pool : tac_average_pool)(x, &options);
}

static tac_value random_transposed(tac_value x, test_random *r, int64_t stride)
{
    tac_conv_options options = {.size = sizeof options, .stride = {stride}};
    options.bias = weights_like(x, r, TAC_SHAPE(CHANNELS));
    options.dilation[0] = random_between(r, 1, 2);
    options.pad_before[0] = random_between(r, 0, 3);
    options.pad_after[0] = random_between(r, 0, 3);
    tac_dim taps = random_between(r, 1, 6);
    return tac_conv_transpose(x, weights_like(x, r, TAC_SHAPE(CHANNELS, CHANNELS, taps)), &options);
}

static tac_value random_recurrence(tac_value x, test_random *r)
{
    bool is_lstm = random_bits(r) % 2;
    tac_dim rows = (is_lstm ? 4 : 3) * CHANNELS;
    tac_recurrent_options options = TAC_INIT(tac_recurrent_options);
    options.bias = weights_like(x, r, TAC_SHAPE(1, rows));
    options.initial_hidden = weights_like(x, r, TAC_SHAPE(1, 1, CHANNELS));
    tac_value weights = weights_like(x, r, TAC_SHAPE(1, rows, CHANNELS));
    tac_value recurrence = weights_like(x, r, TAC_SHAPE(1, rows, CHANNELS));
    tac_recurrent y = (is_lstm ? tac_lstm : tac_gru)(tac_transpose(x, TAC_AXES(2, 0, 1)), weights,
                                                     recurrence, &options);
    return tac_transpose(tac_squeeze(y.sequence, TAC_AXES(1)), TAC_AXES(1, 2, 0));
}

static tac_value between_constants(tac_value x, test_random *r)
{
    tac_value parts[] = {x, x, x};
    for (int i = 0; i < 3; i += 2)
        parts[i] = weights_like(x, r, TAC_SHAPE(1, CHANNELS, random_between(r, 0, 3)));
    return tac_concat(parts, 3, 2);
}

static tac_value same_rate(tac_value x, test_random *r)
{
    int64_t before = random_between(r, 0, 5), after = random_between(r, 0, 3);
    switch (random_between(r, 0, 15)) {
    case 0:
        return random_pooling(x, r, 1);
    case 1:
        return random_transposed(x, r, 1);
    case 2:
        return pad_time(x, before, after, (double)random_between(r, 0, 1));
    case 3:
        return tac_slice_axis(x, 2, before, after ? -after : TAC_END);
    case 4:
        return random_recurrence(x, r);
    case 5:
        return between_constants(x, r);
    case 6:
        return tac_softmax(x, 1);
    case 7:
        return tac_sin(tac_mul(tac_cumulative_sum(tac_tanh(x), 2, NULL), tac_scalar(x, 0.01)));
    case 8:
    case 9:
    case 10:
    case 11:
    case 12:
        return indexed_at_same_rate(x, r);
    default:
        return tac_tanh(random_convolution(x, r, 1));
    }
}

static tac_value slower(tac_value x, test_random *r, int64_t factor)
{
    int64_t length = random_between(r, 1, 5);
    switch (random_between(r, 0, 6)) {
    case 0:
        return random_pooling(x, r, factor);
    case 1:
        return tac_slice(x, &(tac_range){2, length, TAC_END, factor}, 1);
    case 2:
        return tac_matmul(tac_unfold(x, 2, length, factor), weights_like(x, r, TAC_SHAPE(length)));
    case 3:
    case 4:
        return indexed_slower(x, r, factor);
    default:
        return random_convolution(x, r, factor);
    }
}

static tac_value faster(tac_value x, test_random *r, int64_t factor)
{
    if (random_bits(r) % 3 == 0)
        return indexed_faster(x, r, factor);
    if (random_bits(r) % 3)
        return random_transposed(x, r, factor);
    tac_value spread =
        tac_mul(tac_unsqueeze(x, TAC_AXES(3)), weights_like(x, r, TAC_SHAPE(factor)));
    return tac_reshape(spread, TAC_SHAPE(1, CHANNELS, -1));
}

/* Joins two branches of one rate over the frames that both have. */
static tac_value join(tac_value a, tac_value b, test_random *r)
{
    tac_dim length = tac_dim_min(a.graph, tac_dim_of(a, 2), tac_dim_of(b, 2));
    tac_value parts[] = {tac_narrow(a, 2, 0, length), tac_narrow(b, 2, 0, length)};
    if (random_bits(r) % 2)
        return tac_add(parts[0], parts[1]);
    return convolve(tac_concat(parts, 2, 1), r, 1, (tac_conv_options){0});
}

static tac_value random_layer(tac_value x, test_random *r)
{
    int64_t factor = random_between(r, 2, 3);
    switch (random_between(r, 0, 7)) {
    case 0:
        return slower(x, r, factor);
    case 1:
        return faster(x, r, factor);
    case 2:
        return join(x, same_rate(same_rate(x, r), r), r);
    case 3:
        return join(x, faster(same_rate(slower(x, r, factor), r), r, factor), r);
    case 4: {
        tac_value first = slower(x, r, factor);
        return join(first, slower(same_rate(x, r), r, factor), r);
    }
    default:
        return same_rate(x, r);
    }
}

static tac_value random_network(tac_value x, test_random *r)
{
    for (int64_t layers = random_between(r, 1, 3); layers > 0; layers--)
        x = random_layer(x, r);
    return x;
}

static tac_value random_half_network(tac_value x, test_random *r)
{
    return tac_cast(random_network(tac_cast(x, TAC_F16), r), TAC_F32);
}

/* Scales are powers of two, so every sum is exact, and blocks cannot round another way. */
static tac_value requantized(tac_value x, test_random *r, double scale)
{
    tac_dtype dtype = random_bits(r) % 2 ? TAC_U8 : TAC_I8;
    double place = (double)(random_between(r, 60, 200) - (dtype == TAC_I8 ? 128 : 0));
    tac_value step = tac_scalar(x, scale), zero = tac_cast(tac_scalar(x, place), dtype);
    return tac_dequantize(tac_quantize(x, step, zero), step, zero);
}

static tac_value quantized_layer(tac_value x, test_random *r)
{
    int64_t taps = random_between(r, 1, 4), stride = random_bits(r) % 4 ? 1 : 2;
    int64_t before = random_between(r, 0, taps - 1), after = random_between(r, 0, taps - 1);
    tac_conv_options options = {sizeof options, .stride = {stride}, .pad_before = {before},
                                .pad_after = {after}, .groups = random_between(r, 1, CHANNELS)};
    options.dilation[0] = random_bits(r) % 6 ? random_between(r, 1, 2) : 19;
    tac_shape shape = TAC_SHAPE(CHANNELS, CHANNELS / options.groups, taps);
    tac_value filter = requantized(weights_like(x, r, shape), r, 0x1p-6);
    switch (random_between(r, 0, 7)) {
    case 0:
        return tac_max_pool(x, TAC_OPTIONS(tac_pool_options, .window = {taps}, .stride = {stride},
                                           .pad_before = {before}, .pad_after = {after}));
    case 1:
        return tac_conv_transpose(x, filter, &options);
    case 2:
        return pad_time(x, before, after, 0);
    case 3:
        return tac_mul(x, tac_abs(x));
    case 4:
        options.stride[0] = 1;
        options.padding = TAC_PADDING_CAUSAL;
        options.pad_before[0] = options.pad_after[0] = 0;
        return tac_add(x, requantized(tac_relu(tac_conv(x, filter, &options)), r, 0x1p-5));
    default:
        return tac_conv(x, filter, &options);
    }
}

static tac_value random_quantized_network(tac_value x, test_random *r)
{
    x = requantized(x, r, 0x1p-6);
    for (int64_t layers = random_between(r, 1, 4); layers > 0; layers--) {
        x = quantized_layer(x, r);
        x = requantized(x, r, random_bits(r) % 2 ? 0x1p-6 : 0x1p-5);
    }
    return x;
}

static void assert_all_stream(network *build, uint64_t count)
{
    for (uint64_t seed = 0; seed < trial_count(count); seed++) {
        uint32_t disabled = seed % 3 ? 0 : (uint32_t)random_bits(&(test_random){seed});
        assert_streams(build, seed, 700 + (int64_t)seed % 37, disabled & 0x7f);
    }
}

static void blocks_equal_the_whole(void **state)
{
    (void)state;
    assert_all_stream(random_network, NETWORKS);
}

static void blocks_of_f16_equal_the_whole(void **state)
{
    (void)state;
    assert_all_stream(random_half_network, NETWORKS / 2);
}

static void blocks_of_codes_equal_the_whole(void **state)
{
    (void)state;
    assert_all_stream(random_quantized_network, NETWORKS / 2);
}

/* Two inputs that differ only early on give the same output once latency and tail have passed. */
static void nothing_is_heard_after_the_tail(void **state)
{
    (void)state;
    enum { EARLY = 108, FRAMES = 900 };
    int checked = 0;
    for (uint64_t seed = 0; seed < 100; seed++) {
        tac_graph *g = build_network(random_network, seed, TAC_ANY);
        tac_context *ctx = compile_stream(g, NULL);
        tac_stream_info timing = output_timing(ctx);
        recording input = noise(&(test_random){seed}, FRAMES), first = run_offline(g, input);
        memset(input.samples, 0, EARLY * sizeof(float));
        recording second = run_offline(g, input);
        int64_t heard = (EARLY * timing.frames + timing.hop - 1) / timing.hop;
        for (int64_t i = heard; i < first.frames; i++) {
            if (i - heard >= timing.tail) {
                assert_true(first.samples[i] == second.samples[i]);
                checked++;
            }
        }
        free(input.samples);
        free(first.samples);
        free(second.samples);
        tac_context_free(ctx);
        tac_graph_free(g);
    }
    assert_true(checked > 10000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_equal_the_whole),
        cmocka_unit_test(blocks_of_f16_equal_the_whole),
        cmocka_unit_test(blocks_of_codes_equal_the_whole),
        cmocka_unit_test(nothing_is_heard_after_the_tail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
