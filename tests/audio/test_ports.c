/* Channels, sidechains, knobs of several elements, and outputs that are not sound. */
#include "audio/models.h"
#include "support/building.h"
#include "support/heap.h"

enum { FRAMES = 3000, GLIDE = 960, HOP = 100 };

static tac_value add_audio(tac_graph *g, tac_dim channels)
{
    return tac_input(g, "x", TAC_F32, TAC_SHAPE(1, channels, TAC_ANY));
}

static void check_frame(const tac_graph *g, size_t keys, const float *in, size_t ins,
                        const float *want, size_t outs)
{
    tac_processor *processor = new_graph_player(HOST(.no_fades = true, .channels = ins - keys,
                                                     .key_channels = keys, .output_channels = outs),
                                                g, NULL);
    float out[8];
    assert_int_equal(tac_processor_process(processor, out, in, 1), TAC_OK);
    assert_memory_equal(out, want, outs * sizeof *out);
    tac_processor_free(processor);
}

/* The samples of one frame, and their count. */
#define FRAME(...) (float[]){__VA_ARGS__}, sizeof((float[]){__VA_ARGS__}) / sizeof(float)

static void stereo_model_meets_other_hosts(void **state)
{
    tac_graph *g = *state;
    tac_output("y", tac_mul(add_audio(g, 2), tac_reshape(FLOATS(g, 10, 100), TAC_SHAPE(2, 1))));
    check_frame(g, 0, FRAME(1, 2), FRAME(10, 200));
    check_frame(g, 0, FRAME(1, 2, 3, 4), FRAME(10, 200, 30, 400));
    check_frame(g, 0, FRAME(1), FRAME(10, 100));
    check_frame(g, 0, FRAME(1, 2), FRAME(105));
    check_frame(g, 1, FRAME(1, 2, 3), FRAME(10, 200));

    tac_error error;
    tac_processor *processor = tac_processor_new(HOST(.channels = 3), NULL);
    assert_int_equal(tac_processor_play(processor, g, NULL, &error), TAC_ERR_SHAPE);
    assert_contains(error.message, "takes 2 channels");
    tac_processor_free(processor);
}

static void mono_model_may_give_more(void **state)
{
    tac_graph *g = *state;
    tac_output("y", tac_mul(add_audio(g, 1), tac_reshape(FLOATS(g, 10, 100), TAC_SHAPE(2, 1))));
    check_frame(g, 0, FRAME(1), FRAME(10, 100));
    check_frame(g, 0, FRAME(1, 3), FRAME(20, 200));
    check_frame(g, 0, FRAME(1, 3), FRAME(10, 100, 30, 300));
}

static void check_keys(const tac_graph *g)
{
    check_frame(g, 0, FRAME(3), FRAME(9));
    check_frame(g, 0, FRAME(3, 5), FRAME(15));
    check_frame(g, 1, FRAME(3, 5), FRAME(15));
    check_frame(g, 2, FRAME(3, 5, 7), FRAME(18));
    check_frame(g, 1, FRAME(2, 3, 5), FRAME(10, 15));
    check_frame(g, 2, FRAME(2, 3, 5, 7), FRAME(10, 21));
}

static void key_may_be_a_channel(void **state)
{
    tac_value x = add_audio(*state, 2);
    tac_output("y", tac_mul(tac_narrow(x, 1, 0, 1), tac_narrow(x, 1, 1, 1)));
    check_keys(*state);
}

static void key_may_be_an_input(void **state)
{
    tac_graph *g = *state;
    tac_value x = add_audio(g, 1);
    tac_output("y", tac_mul(x, tac_input(g, "key", TAC_F32, TAC_SHAPE(1, 1, TAC_ANY))));
    check_keys(g);
}

static void several_outputs_may_be_sound(void **state)
{
    tac_graph *g = *state;
    tac_value x = add_audio(g, 1);
    tac_output("slow", tac_slice(x, &(tac_range){.axis = 2, .end = TAC_END, .step = 2}, 1));
    tac_output("left", tac_neg(x));
    tac_output("right", tac_mul(x, x));
    check_frame(g, 0, FRAME(3), FRAME(-3, -3));

    tac_processor *processor =
        new_graph_player(HOST(.no_fades = true, .output_channels = 2), g,
                         PLAY(.sounds = (const char *[]){"left", "right", NULL}));
    float in = 3, out[2];
    tac_processor_process(processor, out, &in, 1);
    assert_true(out[0] == -3 && out[1] == 9);
    tac_error error;
    tac_processor_play(processor, g, PLAY(.sounds = (const char *[]){"slow", NULL}), &error);
    assert_contains(error.message, "at the rate at which it enters");
    tac_processor_play(processor, g, PLAY(.sounds = (const char *[]){"wet", NULL}), &error);
    assert_contains(error.message, "no output \"wet\"");
    tac_processor_free(processor);
}

/* Each copy has its own past and its own resamplers, and fades with the others. */
static void channels_sound_as_they_would_alone(void **state)
{
    (void)state;
    static float planes[3][FRAMES], want[3][FRAMES], mixed[FRAMES][3];
    tac_context *model = feedback_model(0.5F, 0.1F, 0);
    const tac_play_options *how = PLAY(.sample_rate = 44100, .dc_block = true);
    tac_processor *processor = tac_processor_new(HOST(.channels = 3, .max_block = 50), NULL);
    assert_int_equal(tac_processor_load(processor, model, how, NULL), TAC_OK);
    random_fill(&(test_random){1}, (float *)planes, 3 * FRAMES);
    memset(planes[2], 0, sizeof planes[2]);
    memcpy(want, planes, sizeof want);
    for (int c = 0; c < 3; c++) {
        tac_processor *alone =
            new_player(HOST(.max_block = 50), tac_context_clone(model, NULL), how);
        tac_processor_process(alone, want[c], want[c], FRAMES);
        tac_processor_free(alone);
        for (int i = 0; i < FRAMES; i++)
            mixed[i][c] = planes[c][i];
    }
    assert_int_equal(tac_processor_process(processor, *mixed, *mixed, FRAMES), TAC_OK);
    for (int i = 0; i < 3 * FRAMES; i++)
        assert_true(mixed[i / 3][i % 3] == want[i % 3][i / 3]);

    tac_processor_reset(processor);
    const float *in[] = {planes[0], planes[1], NULL};
    float *out[] = {planes[1], NULL, planes[0]};
    assert_int_equal(tac_processor_process_planar(processor, out, in, FRAMES), TAC_OK);
    assert_memory_equal(planes[1], want[0], sizeof want[0]);
    assert_memory_equal(planes[0], want[2], sizeof want[2]);
    tac_processor_free(processor);
    tac_context_free(model);
}

static void context_may_have_time_first(void **state)
{
    tac_graph *g = *state;
    tac_value x = tac_input(g, "x", TAC_F32, TAC_SHAPE(TAC_UPTO(7), 2));
    tac_output("y", tac_reverse(x, TAC_AXES(1)));
    tac_output("sum", tac_transpose(tac_add(x, FLOATS(g, 1, 2)), TAC_AXES(1, 0)));
    tac_processor *processor =
        new_player(HOST(.channels = 4, .no_fades = true),
                   tac_compile(g, TAC_OPTIONS(tac_compile_options, .streaming = true), NULL), NULL);
    float in[4 * HOP], out[4 * HOP], sum[4 * HOP];
    random_fill(&(test_random){2}, in, 4 * HOP);
    assert_int_equal(tac_processor_process(processor, out, in, HOP), TAC_OK);
    assert_int_equal(tac_processor_read(processor, "sum", sum, 4 * HOP, NULL), 4 * HOP);
    for (int i = 0; i < 4 * HOP; i++)
        assert_true(out[i] == in[i ^ 1] && sum[i] == in[i] + (float)(1 + i % 2));
    tac_processor_free(processor);
}

static void elements_of_a_knob_glide_apart(void **state)
{
    tac_graph *g = *state;
    tac_value x = add_audio(g, 1), gains = tac_input(g, "gains", TAC_F32, TAC_SHAPE(2, 1));
    tac_output("y", tac_fma(x, gains, tac_input(g, "offset", TAC_F32, TAC_SCALAR)));
    tac_graph_set_knob(g, (tac_knob){"gains", 0, 8, 2});
    tac_processor *processor =
        new_graph_player(HOST(.no_fades = true, .output_channels = 2), g, NULL);
    float ones[FRAMES], left[FRAMES], right[FRAMES], *out[] = {left, right};
    const float *in = ones;
    fill_level(ones, FRAMES, 1);
    tac_processor_set_knob(processor, 1, 10);
    tac_processor_process_planar(processor, out, &in, 1);
    assert_true(left[0] == 12 && right[0] == 12);

    assert_int_equal(tac_processor_set_knob_element(processor, 0, 1, 4), TAC_OK);
    tac_processor_process_planar(processor, out, &in, FRAMES);
    assert_true(largest_step(left, FRAMES) == 0 && largest_step(right, FRAMES) < 0.02F);
    assert_true(right[0] < 12.1F && right[GLIDE] == 14);

    tac_processor_set_knob(processor, 0, 3);
    tac_processor_process_planar(processor, out, &in, FRAMES);
    assert_true(left[GLIDE] == 13 && right[GLIDE] == 13);
    assert_int_equal(tac_processor_set_knob_element(processor, 0, TAC_MAX_KNOB_ELEMENTS, 1),
                     TAC_ERR_ARGUMENT);
    tac_processor_free(processor);
}

static void open_state_is_not_taken_for_a_knob(void **state)
{
    tac_graph *g = *state;
    tac_value x = tac_input(g, "x", TAC_F32, TAC_SHAPE(64));
    tac_value past = tac_input(g, "past", TAC_F32, TAC_SHAPE(4));
    tac_output("y", tac_add(x, tac_narrow(past, 0, 0, 1)));
    tac_output("next", tac_narrow(x, 0, 60, 4));
    tac_error error;
    tac_processor *processor = tac_processor_new(NULL, NULL);
    assert_int_not_equal(tac_processor_play(processor, g, NULL, &error), TAC_OK);
    assert_contains(error.message, "tac_state");
    tac_graph_set_knob(g, (tac_knob){"past", 0, 1, 0});
    assert_int_equal(tac_processor_play(processor, g, NULL, &error), TAC_OK);
    tac_processor_free(processor);
}

/* Run block by block, the filter would lose its past. */
static void meter_of_blocks_does_not_cut_a_stream(void **state)
{
    tac_graph *g = *state;
    tac_value x = add_audio(g, 1), peak = tac_state("peak", tac_scalar(x, 0));
    tac_output("y", tac_fir(x, FLOATS(g, 1, 2, 3), 2));
    tac_state_update(peak, tac_max(peak, tac_reduce_max(x, TAC_ALL_AXES, TAC_DROP_AXES)));
    tac_output("held", peak);
    tac_error error;
    tac_processor *processor = tac_processor_new(NULL, NULL);
    assert_int_equal(tac_processor_play(processor, g, NULL, &error), TAC_ERR_UNSUPPORTED);
    assert_contains(error.message, "cannot stream");
    tac_processor_free(processor);
}

/* The last sample of each hop. */
static void add_sampler(tac_value x)
{
    tac_range last = {.axis = 2, .begin = HOP - 1, .end = TAC_END, .step = HOP};
    tac_output("last", tac_slice(x, &last, 1));
}

/* Plays a count from `first` on, and checks that it passes through untouched. */
static void play_count(tac_processor *processor, int first)
{
    float samples[FRAMES];
    for (int i = 0; i < FRAMES; i++)
        samples[i] = (float)(first + i);
    play_randomly(processor, samples, FRAMES, 300);
    for (int i = 0; i < FRAMES; i++)
        assert_true(samples[i] == (float)(first + i));
}

static void listener_passes_sound_and_keeps_a_second(void **state)
{
    add_sampler(add_audio(*state, 1));
    tac_processor *processor = new_graph_player(HOST(.sample_rate = 4000), *state, NULL);
    tac_audio_port port = TAC_INIT(tac_audio_port);
    assert_true(tac_processor_port(processor, 0, &port));
    assert_true(port.role == TAC_AUDIO_READING && port.rate == 40 && port.elements == 1);
    assert_true(tac_processor_port(processor, 1, &port) && port.role == TAC_AUDIO_SIGNAL);
    assert_false(tac_processor_port(processor, 2, &port));
    assert_int_equal(tac_processor_latency(processor), 0);

    float values[200];
    int64_t position = 0;
    assert_int_equal(tac_processor_read(processor, "last", values, 200, NULL), 0);
    play_count(processor, 1);
    assert_int_equal(tac_processor_read(processor, "first", values, 200, NULL), 0);
    assert_int_equal(tac_processor_read(processor, "last", values, 2, NULL), 2);
    assert_true(values[0] == FRAMES - HOP && values[1] == FRAMES);
    for (int i = 1; i <= FRAMES / HOP; i++) {
        assert_int_equal(tac_processor_read(processor, "last", values, 1, &position), 1);
        assert_true(*values == (float)(i * HOP));
    }
    assert_int_equal(tac_processor_read(processor, "last", values, 200, &position), 0);

    for (int i = 1; i < 5; i++)
        play_count(processor, 1 + i * FRAMES);
    size_t count = tac_processor_read(processor, "last", values, 200, &position);
    assert_in_range(count, 40, 4 * FRAMES / HOP - 1);
    for (size_t i = 0; i < count; i++)
        assert_true(values[count - 1 - i] == (float)(5 * FRAMES - (int)i * HOP));

    assert_int_equal(tac_processor_play(processor, *state, NULL, NULL), TAC_OK);
    play_count(processor, 1);
    assert_int_equal(tac_processor_read(processor, "last", values, 200, &position), FRAMES / HOP);
    assert_true(*values == HOP);
    tac_processor_free(processor);
}

static void detector_of_fixed_size_is_resampled(void **state)
{
    tac_graph *g = *state;
    tac_output("last", tac_narrow(tac_input(g, "x", TAC_F32, TAC_SHAPE(1, HOP)), 1, HOP - 1, 1));
    tac_graph_set_sample_rate(g, 16000);
    tac_processor *processor = new_graph_player(NULL, g, PLAY(.only_listens = true, .hop = 50));
    tac_audio_port port = TAC_INIT(tac_audio_port);
    tac_processor_port(processor, 0, &port);
    assert_true(port.rate == 320 && port.time_axis == -1);
    play_count(processor, 0);
    float values[FRAMES];
    size_t count = tac_processor_read(processor, "last", values, FRAMES, NULL);
    assert_in_range(count, (FRAMES - port.latency) / 150, FRAMES / 150);
    for (size_t i = 1; i < count; i++)
        assert_float_equal(values[i], 3 * (50 * i + 49), 0.01);
    tac_processor_free(processor);
}

static void every_allocation_may_fail(void **state)
{
    static const float taps[] = {1, 2, 3, 4};
    tac_value x = add_audio(*state, 1);
    tac_output("y", tac_mul(x, tac_input(*state, "gain", TAC_F32, TAC_SCALAR)));
    add_sampler(x);
    const tac_play_options *how =
        PLAY(.spread = true, .impulse_response = &(tac_impulse_response){taps, 2, 2, 24000});
    tac_error error = {.status = TAC_ERR_MEMORY};
    for (long allowed = 0; error.status != TAC_OK; allowed++) {
        assert_int_equal(error.status, TAC_ERR_MEMORY);
        test_heap heap = {.allowed = allowed};
        tac_processor *processor =
            tac_processor_new(HOST(.allocator = heap_allocator(&heap), .channels = 2), &error);
        if (processor)
            tac_processor_play(processor, *state, how, &error);
        tac_processor_free(processor);
        assert_int_equal(heap.live, 0);
    }
}

static void impulse_response_follows_a_context(void **state)
{
    (void)state;
    const float taps[] = {1, 0, 0.5F};
    tac_processor *processor =
        new_player(HOST(.no_fades = true), fixed_model(2),
                   PLAY(.impulse_response = &(tac_impulse_response){taps, 3, 1, 0}));
    assert_int_equal(tac_processor_latency(processor), 1);
    assert_int_equal(tac_processor_tail(processor), 3);
    for (int run = 0; run < 2; run++) {
        float samples[] = {4, 0, 0, 2, 8, 8};
        assert_int_equal(tac_processor_process(processor, samples, samples, 6), TAC_OK);
        assert_memory_equal(samples, ((float[]){0, 4, 0, 2, 2, 8}), sizeof samples);
        tac_processor_reset(processor);
    }
    tac_processor_free(processor);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GRAPH_TEST(stereo_model_meets_other_hosts),
        GRAPH_TEST(mono_model_may_give_more),
        GRAPH_TEST(key_may_be_a_channel),
        GRAPH_TEST(key_may_be_an_input),
        GRAPH_TEST(several_outputs_may_be_sound),
        cmocka_unit_test(channels_sound_as_they_would_alone),
        GRAPH_TEST(context_may_have_time_first),
        cmocka_unit_test(impulse_response_follows_a_context),
        GRAPH_TEST(elements_of_a_knob_glide_apart),
        GRAPH_TEST(open_state_is_not_taken_for_a_knob),
        GRAPH_TEST(meter_of_blocks_does_not_cut_a_stream),
        GRAPH_TEST(listener_passes_sound_and_keeps_a_second),
        GRAPH_TEST(detector_of_fixed_size_is_resampled),
        GRAPH_TEST(every_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
