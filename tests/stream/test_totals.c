/* What a stream carries from block to block stays as precise as the offline sum. */
#include "streams.h"

#include <stdlib.h>

static const double TURN = 6.283185307179586, PITCH = 440;

static recording constant_signal(int64_t frames, double level)
{
    recording signal = silence(1, frames);
    for (int64_t i = 0; i < frames; i++)
        signal.samples[i] = (float)level;
    return signal;
}

static tac_graph *build_mono(tac_value (*build)(tac_value x))
{
    tac_graph *g = tac_graph_new();
    tac_output("y", build(tac_input(g, "x", TAC_F32, TAC_SHAPE(1, 1, TAC_UPTO(1 << 16)))));
    return g;
}

static recording play(const tac_graph *g, recording input, int64_t block)
{
    tac_context *ctx = compile_stream(g, NULL);
    recording output = silence(1, input.frames);
    for (int64_t at = 0; at < input.frames; at += block) {
        tac_shape shape = TAC_SHAPE(1, 1, block < input.frames - at ? block : input.frames - at);
        tac_tensor args[] = {tac_tensor_wrap(output.samples + at, TAC_F32, shape),
                             tac_tensor_wrap(input.samples + at, TAC_F32, shape)};
        assert_int_equal(tac_execute(ctx, args, 2), TAC_OK);
    }
    tac_context_free(ctx);
    return output;
}

/* From the first and last rising zero crossings of the last second. */
static double final_pitch(recording sound, int64_t rate)
{
    const float *y = sound.samples + sound.frames - rate;
    double first = 0, last = 0, cycles = -1;
    for (int64_t i = 1; i < rate; i++) {
        if (y[i - 1] < 0 && y[i] >= 0) {
            last = (double)i - y[i] / (y[i] - y[i - 1]);
            first = ++cycles == 0 ? last : first;
        }
    }
    return cycles * (double)rate / (last - first);
}

static void assert_in_tune(tac_value (*build)(tac_value x), int64_t rate, int64_t seconds,
                           int64_t block)
{
    tac_graph *g = build_mono(build);
    recording steps = constant_signal(rate * seconds, PITCH / (double)rate),
              sound = play(g, steps, block);
    assert_float_equal(final_pitch(sound, rate), PITCH, 0.1);
    free(steps.samples);
    free(sound.samples);
    tac_graph_free(g);
}

static tac_value sum(tac_value x)
{
    return tac_cumulative_sum(x, 2, NULL);
}

static tac_value oscillator(tac_value x)
{
    return tac_sin(tac_mul(sum(x), tac_scalar(x, TURN)));
}

static tac_value wrapped_oscillator(tac_value x)
{
    tac_value cycles = sum(tac_cast(x, TAC_F64));
    tac_value phase = tac_cast(tac_mod(cycles, tac_scalar(cycles, 1)), TAC_F32);
    return tac_sin(tac_mul(phase, tac_scalar(x, TURN)));
}

/* The phase grows as large at a low rate, which is quicker to play. */
static void an_oscillator_is_in_tune_after_a_minute(void **state)
{
    (void)state;
    assert_in_tune(oscillator, 6000, 60, 1);
    assert_in_tune(oscillator, 48000, 60, 64);
}

static void a_phase_in_double_is_in_tune_after_an_hour(void **state)
{
    (void)state;
    assert_in_tune(wrapped_oscillator, 1500, 3600, 64);
}

static tac_value product(tac_value x)
{
    return tac_cumulative_product(tac_add(tac_mul(x, tac_scalar(x, 0x1p-10)), tac_scalar(x, 1)), 2,
                                  NULL);
}

static tac_value half_sum(tac_value x)
{
    return tac_cast(sum(tac_cast(x, TAC_F16)), TAC_F32);
}

/* It passes 2^24, where an f32 can no longer count. */
static tac_value frame_counter(tac_value x)
{
    tac_value places = tac_iota(x.graph, tac_dim_of(x, 2));
    tac_value is_first = tac_cast(tac_equal(places, tac_scalar(places, 0)), TAC_F32);
    tac_value ones = tac_cast(tac_equal(x, x), TAC_F32);
    return sum(tac_add(ones, tac_mul(is_first, tac_scalar(x, 0x1p24 - 100))));
}

static void totals_are_the_offline_ones_bit_for_bit(void **state)
{
    (void)state;
    tac_value (*const builds[])(tac_value) = {sum, product, half_sum, frame_counter};
    recording input = silence(1, 3000);
    random_fill(&(test_random){1}, input.samples, (size_t)input.frames);
    for (size_t i = 0; i < sizeof builds / sizeof *builds; i++) {
        tac_graph *g = build_mono(builds[i]);
        recording whole = silence(1, input.frames);
        tac_shape shape = TAC_SHAPE(1, 1, input.frames);
        tac_tensor args[] = {tac_tensor_wrap(whole.samples, TAC_F32, shape),
                             tac_tensor_wrap(input.samples, TAC_F32, shape)};
        assert_int_equal(tac_evaluate(g, args, 2, NULL), TAC_OK);
        for (int64_t block = 1; block < input.frames; block *= 7) {
            recording streamed = play(g, input, block);
            assert_memory_equal(streamed.samples, whole.samples,
                                (size_t)input.frames * sizeof(float));
            free(streamed.samples);
        }
        free(whole.samples);
        tac_graph_free(g);
    }
    free(input.samples);
}

/* The offset would swallow the signal in f32. */
static tac_value filter_in_double(tac_value x, test_random *r)
{
    tac_value wide = tac_cast(x, TAC_F64), offset = tac_scalar(wide, 0x1p30);
    tac_value mean = tac_average_pool(tac_add(wide, offset),
                                      TAC_OPTIONS(tac_pool_options, .window = {5}, .stride = {2}));
    tac_value filter =
        tac_cast(random_weights(x.graph, r, TAC_SHAPE(CHANNELS, CHANNELS, 3)), TAC_F64);
    tac_value y =
        tac_conv(tac_sub(mean, offset), filter,
                 TAC_OPTIONS(tac_conv_options, .dilation = {9}, .padding = TAC_PADDING_CAUSAL));
    return tac_cast(y, TAC_F32);
}

static void windows_of_doubles_stream(void **state)
{
    (void)state;
    assert_streams(filter_in_double, 1, 300, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_oscillator_is_in_tune_after_a_minute),
        cmocka_unit_test(a_phase_in_double_is_in_tune_after_an_hour),
        cmocka_unit_test(windows_of_doubles_stream),
        cmocka_unit_test(totals_are_the_offline_ones_bit_for_bit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
