/* The processor acts on what a model states, whether it is given the graph or a context. */
#include "audio/models.h"
#include "support/building.h"
#include "support/heap.h"

enum { FRAMES = 4000, TAPS = 301 };

typedef tac_status hand_over_fn(tac_processor *processor, const tac_graph *g,
                                const tac_play_options *options, tac_error *error);

static tac_status load_context(tac_processor *processor, const tac_graph *g,
                               const tac_play_options *options, tac_error *error)
{
    tac_context *ctx =
        tac_compile(g, TAC_OPTIONS(tac_compile_options, .streaming = true, .time_axis = 2), NULL);
    tac_status status = tac_processor_load(processor, ctx, options, error);
    tac_context_free(ctx);
    return status;
}

static hand_over_fn *const ways[] = {tac_processor_play, load_context};

static tac_processor *new_processor(void)
{
    return tac_processor_new(TAC_OPTIONS(tac_processor_options, .no_fades = true), NULL);
}

static tac_processor *start(int way, const tac_graph *g, const tac_play_options *options)
{
    tac_processor *processor = new_processor();
    tac_error error;
    if (ways[way](processor, g, options, &error) != TAC_OK)
        fail_msg("%s", error.message);
    return processor;
}

static float respond(tac_processor *processor, float sample)
{
    assert_int_equal(tac_processor_process(processor, &sample, &sample, 1), TAC_OK);
    return sample;
}

static tac_value add_audio(tac_graph *g)
{
    return tac_input(g, "x", TAC_F32, TAC_SHAPE(1, 1, TAC_ANY));
}

/* h = x + keep * h */
static tac_value leak(tac_value x, float keep)
{
    tac_graph *g = x.graph;
    tac_recurrent cell =
        tac_rnn(tac_transpose(x, TAC_AXES(2, 0, 1)), tac_reshape(FLOATS(g, 1), TAC_SHAPE(1, 1, 1)),
                tac_reshape(FLOATS(g, keep), TAC_SHAPE(1, 1, 1)),
                TAC_OPTIONS(tac_recurrent_options, .functions = {TAC_GATE_IDENTITY}));
    return tac_transpose(tac_squeeze(cell.sequence, TAC_AXES(1)), TAC_AXES(1, 2, 0));
}

static void check_lag(tac_processor *processor, int latency, int delay)
{
    assert_int_equal(tac_processor_latency(processor), latency);
    float in[FRAMES], out[FRAMES];
    random_fill(&(test_random){3}, in, FRAMES);
    for (int round = 0; round < 2; round++) {
        memcpy(out, in, sizeof in);
        play_randomly(processor, out, FRAMES, 500);
        for (int i = latency; i < FRAMES; i++)
            assert_true(out[i] == (i < delay ? 0 : in[i - delay]));
        tac_processor_reset(processor);
    }
    tac_processor_free(processor);
}

static void history_is_no_latency(void **state)
{
    tac_graph *g = *state;
    float taps[TAPS] = {[TAPS - 1 - 20] = 1};
    tac_value filter = tac_constant(g, tac_tensor_wrap(taps, TAC_F32, TAC_SHAPE(1, 1, TAPS)));
    tac_output("y", tac_conv(add_audio(g), filter, NULL));
    for (int way = 0; way < 2; way++) {
        tac_graph_set_look_ahead(g, 0);
        check_lag(start(way, g, NULL), 0, 20);
        check_lag(start(way, g, PLAY(.look_ahead = 20)), 20, 20);
        tac_graph_set_look_ahead(g, 7);
        check_lag(start(way, g, NULL), 7, 20);
        check_lag(start(way, g, PLAY(.look_ahead = TAC_NO_FRAMES)), 0, 20);
    }
}

static void stated_rate_and_prewarm_hold_unless_overridden(void **state)
{
    tac_graph *g = *state;
    tac_value x = add_audio(g);
    tac_output("count", leak(tac_add(x, tac_scalar(x, 1)), 1));
    tac_graph_set_sample_rate(g, 96000);
    tac_graph_set_prewarm(g, 500, false);
    for (int way = 0; way < 2; way++) {
        tac_processor *processor = start(way, g, NULL);
        float counted[FRAMES] = {0};
        play_randomly(processor, counted, FRAMES, 300);
        assert_float_equal(counted[1000 + tac_processor_latency(processor)], 501 + 2000, 0.01);
        tac_processor_free(processor);

        processor = start(way, g, PLAY(.sample_rate = 48000, .prewarm = TAC_NO_FRAMES));
        assert_true(respond(processor, 0) == 1 && respond(processor, 0) == 2);
        tac_processor_free(processor);
    }

    tac_graph_set_sample_rate(g, NAN);
    tac_processor *processor = new_processor();
    tac_error error;
    assert_int_equal(tac_processor_play(processor, g, NULL, &error), TAC_ERR_ARGUMENT);
    assert_contains(error.message, "different sample rates");
    tac_processor_free(processor);
}

static void slow_model_settles_where_its_knob_is(void **state)
{
    tac_graph *g = *state;
    tac_value x = add_audio(g), level = tac_input(g, "level", TAC_F32, TAC_SHAPE(1));
    tac_output("y", leak(tac_mul(tac_add(x, level), tac_scalar(x, 0x1p-12)), 1 - 0x1p-12F));
    tac_graph_set_knob(g, (tac_knob){"level", 0, 1, 0.5F});
    tac_graph_set_prewarm(g, 0, true);
    for (int way = 0; way < 2; way++) {
        tac_processor *processor = start(way, g, NULL);
        assert_float_equal(respond(processor, 0), 0.5, 1e-3);
        tac_processor_set_knob(processor, 0, 0.25F);
        assert_int_equal(ways[way](processor, g, NULL, NULL), TAC_OK);
        for (int round = 0; round < 2; round++) {
            tac_processor_reset(processor);
            assert_float_equal(respond(processor, 0), 0.25, 1e-3);
        }
        tac_processor_free(processor);
    }
}

static void knob_starts_and_glides_from_its_initial_value(void **state)
{
    tac_graph *g = *state;
    tac_value x = add_audio(g), drive = tac_input(g, "drive", TAC_F32, TAC_SHAPE(1));
    tac_output("y", leak(tac_div(x, drive), 0));
    tac_processor *processor = new_processor();
    tac_error error;
    assert_int_equal(tac_processor_play(processor, g, NULL, &error), TAC_ERR_NOT_FINITE);
    assert_contains(error.message, "\"drive\" cannot start at 0");
    assert_int_equal(tac_processor_play(processor, g, PLAY(.knobs_by_position = true), NULL),
                     TAC_OK);
    assert_true(respond(processor, 4) == 8);

    tac_graph_set_prewarm(g, 100, false);
    for (int way = 0; way < 2; way++) {
        tac_graph_set_knob(g, (tac_knob){"drive", 1, 8, (float)(2 + 2 * way)});
        assert_int_equal(ways[way](processor, g, NULL, NULL), TAC_OK);
        assert_true(respond(processor, 4) == (float)(2 - way));
    }
    float samples[FRAMES];
    fill_level(samples, FRAMES, 4);
    tac_processor_set_knob(processor, 0, 8);
    play_randomly(processor, samples, FRAMES, 100);
    assert_true(samples[0] > 0.99F && largest_step(samples, FRAMES) < 0.01F);
    assert_true(samples[FRAMES - 1] == 0.5F);
    tac_processor_free(processor);
}

static void context_is_prewarmed_again_for_a_knob_that_was_set(void **state)
{
    tac_graph *g = *state;
    tac_value x = add_audio(g), drive = tac_input(g, "drive", TAC_F32, TAC_SHAPE(1));
    tac_output("y", tac_conv(tac_div(x, drive), ramp(g, TAC_SHAPE(1, 1, 3)),
                             TAC_OPTIONS(tac_conv_options, .padding = TAC_PADDING_CAUSAL)));
    tac_context *ctx = tac_compile(
        g, TAC_OPTIONS(tac_compile_options, .streaming = true, .time_axis = 2, .prewarm = 64),
        NULL);
    tac_processor *processor = new_processor();
    tac_processor_set_knob(processor, 0, 4);
    assert_int_equal(tac_processor_load(processor, ctx, NULL, NULL), TAC_OK);
    assert_true(respond(processor, 1) == 0.5F);
    tac_processor_free(processor);
    tac_context_free(ctx);
}

static void context_of_a_cut_filter_is_refused(void **state)
{
    tac_graph *g = *state;
    tac_output("y", leak(tac_input(g, "x", TAC_F32, TAC_SHAPE(1, 1, 512)), 0.5F));
    tac_context *ctx = tac_compile(g, NULL, NULL);
    tac_processor *processor = new_processor();
    tac_error error;
    assert_int_equal(tac_processor_load(processor, ctx, NULL, &error), TAC_ERR_UNSUPPORTED);
    assert_contains(error.message, "symbolic time axis");
    assert_int_equal(tac_processor_load(processor, ctx, PLAY(.hop = 512), NULL), TAC_OK);
    tac_processor_free(processor);
    tac_context_free(ctx);
}

static void every_allocation_may_fail(void **state)
{
    tac_graph *g = *state;
    tac_value x = tac_input(g, "x", TAC_F16, TAC_SHAPE(TAC_ANY, 40));
    tac_value gain = tac_input(g, "gain", TAC_F16, TAC_SHAPE(1));
    tac_output("y", tac_mul(tac_narrow(x, 1, 8, 32), gain));
    tac_graph_set_time_axis(g, "x", 1);
    tac_graph_set_knob(g, (tac_knob){"gain", 0, 1, 1});
    tac_graph_set_sample_rate(g, 44100);
    tac_error error = {.status = TAC_ERR_MEMORY};
    for (long allowed = 0; error.status != TAC_OK; allowed++) {
        assert_int_equal(error.status, TAC_ERR_MEMORY);
        test_heap heap = {.allowed = allowed};
        tac_processor *processor = tac_processor_new(
            TAC_OPTIONS(tac_processor_options, .allocator = heap_allocator(&heap)), &error);
        if (processor)
            tac_processor_play(processor, g, NULL, &error);
        tac_processor_free(processor);
        assert_int_equal(heap.live, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GRAPH_TEST(history_is_no_latency),
        GRAPH_TEST(stated_rate_and_prewarm_hold_unless_overridden),
        GRAPH_TEST(slow_model_settles_where_its_knob_is),
        GRAPH_TEST(knob_starts_and_glides_from_its_initial_value),
        GRAPH_TEST(context_is_prewarmed_again_for_a_knob_that_was_set),
        GRAPH_TEST(context_of_a_cut_filter_is_refused),
        GRAPH_TEST(every_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
