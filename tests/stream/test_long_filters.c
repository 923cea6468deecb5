/* Filters that run by FFT stream as the plain convolution does. */
#include "streams.h"

#include <stdlib.h>
#include <tactus/inspect.h>

enum { ROOM_TAPS = 70001, ECHOES = 200 };

static bool uses_fft(const tac_context *ctx)
{
    tac_step_info step = TAC_INIT(tac_step_info);
    for (size_t i = 0; tac_context_step(ctx, i, &step); i++)
        if (strstr(step.kernel, "fft_conv"))
            return true;
    return false;
}

static tac_value long_layer(tac_value x, test_random *random, tac_conv_options options)
{
    options.groups = random_between(random, 1, 2);
    return convolve(tac_mul(x, tac_scalar(x, 0.1)), random, 1500, options);
}

static tac_value centred(tac_value x, test_random *random)
{
    return long_layer(x, random, (tac_conv_options){.padding = TAC_PADDING_SAME_UPPER});
}

static tac_value strided(tac_value x, test_random *random)
{
    return long_layer(x, random, (tac_conv_options){.stride = {2}, .pad_before = {1203}});
}

static tac_value over_padded(tac_value x, test_random *random)
{
    return long_layer(x, random, (tac_conv_options){.pad_before = {1700}, .pad_after = {100}});
}

static tac_value padded_with_a_level(tac_value x, test_random *random)
{
    return convolve(pad_time(tac_mul(x, tac_scalar(x, 0.1)), 1600, 0, 0.1), random, 1500,
                    (tac_conv_options){0});
}

static tac_value padded_with(tac_pad_mode mode, tac_value x, test_random *random)
{
    x = convolve(tac_mul(x, tac_scalar(x, 0.1)), random, 3, (tac_conv_options){0});
    x = tac_pad(x, TAC_SHAPE(0, 0, 1499), TAC_SHAPE(0, 0, 20),
                TAC_OPTIONS(tac_pad_options, .mode = mode));
    return convolve(x, random, 1500, (tac_conv_options){0});
}

static tac_value padded_with_its_edge(tac_value x, test_random *random)
{
    return padded_with(TAC_PAD_EDGE, x, random);
}

static tac_value reflected(tac_value x, test_random *random)
{
    return padded_with(TAC_PAD_REFLECT, x, random);
}

/* The warm-up is infinite until the last step. */
static tac_value after_a_logarithm(tac_value x, test_random *random)
{
    tac_value late = tac_mul(tac_slice_axis(x, 2, 0, -5), tac_slice_axis(x, 2, 5, TAC_END));
    tac_value y =
        long_layer(tac_log(tac_abs(late)), random, (tac_conv_options){.pad_after = {100}});
    return tac_select(tac_less(tac_abs(y), tac_scalar(y, 1e6)), y, tac_scalar(y, 0));
}

static tac_value transposed(tac_value x, test_random *random)
{
    return tac_conv_transpose(tac_mul(x, tac_scalar(x, 0.1)),
                              weights_like(x, random, TAC_SHAPE(CHANNELS, 1, 1400)),
                              TAC_OPTIONS(tac_conv_options, .stride = {2}));
}

static void timing_is_that_of_the_plain_convolution(void **state)
{
    (void)state;
    network *networks[] = {
        centred,           strided,   over_padded, padded_with_a_level, padded_with_its_edge,
        after_a_logarithm, transposed};
    for (uint64_t i = 0; i < sizeof networks / sizeof *networks; i++) {
        tac_graph *g = build_network(networks[i], i, TAC_ANY);
        tac_context *quick = compile_stream(g, NULL);
        tac_context *plain =
            compile_stream(g, TAC_OPTIONS(tac_compile_options, .precise_math = true));
        assert_true(uses_fft(quick) && !uses_fft(plain));
        tac_stream_info got = assert_streams(networks[i], i, 1900, 0),
                        wanted = output_timing(plain);
        assert_int_equal(got.latency, wanted.latency);
        assert_int_equal(got.tail, wanted.tail);
        tac_context_free(quick);
        tac_context_free(plain);
        tac_graph_free(g);
    }
}

static void a_reflection_is_played_in_first(void **state)
{
    (void)state;
    assert_int_equal(assert_streams(reflected, 1, 1900, 0).latency, 2 + 1499 + 1499);
}

/* A room with few echoes, so that its sound is quick to work out in double. */
typedef struct room {
    tac_graph *g;
    recording input, wanted;
} room;

static room make_room(int64_t taps, int64_t frames)
{
    test_random random = {(uint64_t)taps};
    room r = {tac_graph_new(), noise(&random, frames), silence(CHANNELS, frames)};
    recording response = silence(CHANNELS, taps);
    double *sums = calloc((size_t)frames, sizeof *sums);
    assert_non_null(sums);
    for (int64_t c = 0; c < CHANNELS; c++) {
        for (int64_t echo = 0; echo < ECHOES; echo++) {
            int64_t age = (int64_t)pow((double)taps, (double)echo / (ECHOES - 1)) - 1;
            response.samples[c * taps + (echo == ECHOES - 1 ? taps - 1 : age)] =
                random_float(&random);
        }
        memset(sums, 0, (size_t)frames * sizeof *sums);
        for (int64_t age = 0; age < taps; age++)
            for (int64_t i = age; response.samples[c * taps + age] != 0 && i < frames; i++)
                sums[i] += (double)response.samples[c * taps + age] *
                           r.input.samples[c * frames + i - age];
        for (int64_t i = 0; i < frames; i++)
            r.wanted.samples[c * frames + i] = (float)sums[i];
    }
    tac_value x = tac_input(r.g, "x", TAC_F32, TAC_SHAPE(1, CHANNELS, TAC_ANY));
    tac_tensor data = tac_tensor_wrap(response.samples, TAC_F32, TAC_SHAPE(CHANNELS, taps));
    tac_output("y", tac_fir(x, tac_constant(r.g, data), -1));
    free(sums);
    free(response.samples);
    return r;
}

static void free_room(room *r)
{
    tac_graph_free(r->g);
    free(r->input.samples);
    free(r->wanted.samples);
}

/* Plays the frames from `first` up to `end` into their place. */
static void play(tac_context *ctx, recording to, recording from, int64_t first, int64_t end,
                 int64_t block)
{
    for (int64_t at = first; at < end; at += block) {
        tac_shape shape = TAC_SHAPE(1, CHANNELS, block < end - at ? block : end - at);
        tac_tensor args[] = {tac_tensor_wrap(to.samples + at, TAC_F32, shape),
                             tac_tensor_wrap(from.samples + at, TAC_F32, shape)};
        for (int i = 0; i < 2; i++) {
            args[i].has_strides = true;
            args[i].strides[1] = from.frames;
            args[i].strides[2] = 1;
        }
        assert_int_equal(tac_execute(ctx, args, 2), TAC_OK);
    }
}

/* Within -120 dB. It wipes `got`. */
static void assert_clean(recording got, recording wanted)
{
    double error = 0, signal = 0;
    for (int64_t i = 0; i < CHANNELS * got.frames; i++) {
        error += pow(got.samples[i] - wanted.samples[i], 2);
        signal += pow(wanted.samples[i], 2);
        got.samples[i] = NAN;
    }
    if (!(error <= 1e-12 * signal))
        fail_msg("the error is %.0f dB", 10 * log10(error / signal));
}

static void a_room_is_right_at_any_block_size_and_offline(void **state)
{
    (void)state;
    static const int64_t lengths[] = {ROOM_TAPS, 300000};
    static const char *const sets[] = {"portable", NULL};
    for (size_t i = 0; i < 2; i++) {
        room r = make_room(lengths[i], lengths[i] + 20000);
        recording got = silence(CHANNELS, r.input.frames);
        for (size_t set = 0; set < 2; set++) {
            tac_compile_options options = {sizeof options, .isa = sets[set]};
            tac_context *stream = compile_stream(r.g, &options);
            assert_true(uses_fft(stream));
            assert_int_equal(output_timing(stream).latency, 0);
            for (int64_t block = 37; block < 10000; block *= 100) {
                tac_reset(stream);
                play(stream, got, r.input, 0, got.frames, block);
                assert_clean(got, r.wanted);
            }
            tac_context_free(stream);

            tac_context *offline = tac_compile(r.g, &options, NULL);
            assert_true(uses_fft(offline));
            assert_int_equal(tac_reserve(offline, &TAC_SHAPE(1, CHANNELS, got.frames), 1, NULL),
                             TAC_OK);
            play(offline, got, r.input, 0, got.frames, got.frames);
            assert_clean(got, r.wanted);
            tac_context_free(offline);
        }
        free(got.samples);
        free_room(&r);
    }
}

/* The point and the prewarming both fall in the middle of every level's job. */
static void reset_points_and_clones_resume_the_transforms(void **state)
{
    (void)state;
    enum { POINT = 23457 };
    room r = make_room(ROOM_TAPS, 50000);
    recording got = silence(CHANNELS, r.input.frames);
    tac_context *ctx = compile_stream(r.g, TAC_OPTIONS(tac_compile_options, .prewarm = 4321));
    for (int cloned = 0; cloned < 2; cloned++) {
        tac_context *start = tac_context_clone(ctx, NULL);
        play(start, got, r.input, 0, POINT, 64);
        tac_set_reset_point(start);
        play(start, got, r.wanted, POINT, POINT + 5000, 64);
        tac_context *resumed = cloned ? tac_context_clone(start, NULL) : start;
        if (!cloned)
            tac_reset(resumed);
        play(resumed, got, r.input, POINT, got.frames, 50);
        assert_clean(got, r.wanted);
        tac_context_free(cloned ? resumed : NULL);
        tac_context_free(start);
    }
    tac_context_free(ctx);
    free(got.samples);
    free_room(&r);
}

static void taps_may_change_between_blocks(void **state)
{
    tac_graph *g = *state;
    tac_value x = tac_input(g, "x", TAC_F32, TAC_SHAPE(TAC_UPTO(4096)));
    tac_output("y", tac_fir(x, tac_input(g, "taps", TAC_F32, TAC_SHAPE(2000)), 0));
    tac_context *ctx = compile_stream(g, NULL);
    static float taps[2000], in[1999] = {1}, out[1999];
    for (int64_t frames = 1999; frames > 0; frames -= 1998) {
        taps[1999] = (float)frames + 2;
        tac_tensor args[] = {tac_tensor_wrap(out, TAC_F32, TAC_SHAPE(frames)),
                             tac_tensor_wrap(in, TAC_F32, TAC_SHAPE(frames)),
                             tac_tensor_wrap(taps, TAC_F32, TAC_SHAPE(2000))};
        assert_int_equal(tac_execute(ctx, args, 3), TAC_OK);
    }
    assert_float_equal(out[0], 3, 0);
    tac_context_free(ctx);
}

static void assert_known(tac_value value, const char *description, const float *wanted)
{
    tac_tensor data;
    assert_described(value, description);
    assert_true(tac_known_data(value, &data));
    assert_memory_equal(data.data, wanted, 6 * sizeof *wanted);
}

static void rows_of_taps_go_with_channels(void **state)
{
    tac_graph *g = *state;
    tac_value x = ramp(g, TAC_SHAPE(3, 2));
    tac_value rows = tac_reshape(FLOATS(g, 1, 10, 0, -1), TAC_SHAPE(2, 2));
    assert_known(tac_fir(x, FLOATS(g, 1, 10), 0), "f32[3, 2]", (float[]){0, 1, 2, 13, 24, 35});
    assert_known(tac_fir(x, rows, 0), "f32[3, 2]", (float[]){0, 0, 2, -1, 24, -3});
    assert_known(tac_fir(ramp(g, TAC_SHAPE(1, 3)), rows, -1), "f32[2, 3]",
                 (float[]){0, 1, 12, 0, 0, -1});
    tac_fir(x, rows, 1);
    tac_error error;
    assert_int_equal(tac_graph_error(g, &error), TAC_ERR_SHAPE);
    assert_contains(error.message, "one for each channel");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(timing_is_that_of_the_plain_convolution),
        cmocka_unit_test(a_reflection_is_played_in_first),
        cmocka_unit_test(a_room_is_right_at_any_block_size_and_offline),
        cmocka_unit_test(reset_points_and_clones_resume_the_transforms),
        GRAPH_TEST(taps_may_change_between_blocks),
        GRAPH_TEST(rows_of_taps_go_with_channels),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
