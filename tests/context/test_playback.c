/* What a graph states about playback, on its way through tac_call and into a context. */
#include "support/building.h"

static tac_playback stated_by(const tac_graph *g)
{
    tac_playback playback = TAC_INIT(tac_playback);
    assert_sound(g);
    tac_graph_playback(g, &playback);
    return playback;
}

/* The running sum of (x + 1) / drive, at `hz`. */
static tac_graph *new_amp(double hz)
{
    tac_graph *g = tac_graph_new();
    tac_value x = tac_input(g, "x", TAC_F32, TAC_SHAPE(1, TAC_ANY));
    tac_value drive = tac_input(g, "drive", TAC_F32, TAC_SHAPE(1));
    tac_output("y", tac_cumulative_sum(tac_div(tac_add(x, tac_scalar(x, 1)), drive), 1, NULL));
    tac_graph_set_sample_rate(g, hz);
    tac_graph_set_time_axis(g, "x", -1);
    tac_graph_set_prewarm(g, 100, true);
    tac_graph_set_look_ahead(g, 6);
    tac_graph_set_levels(g, -20, hz / 1000, NAN);
    tac_graph_set_knob(g, (tac_knob){"drive", 1, 8, 4});
    return g;
}

static tac_value call_amp(double hz, tac_value x, tac_value drive)
{
    tac_graph *amp = new_amp(hz);
    tac_value y;
    x = tac_reshape(x, TAC_SHAPE(1, tac_dim_of(x, -1)));
    tac_call(x.graph, amp, (tac_value[]){x, drive}, 2, &y, 1);
    tac_graph_free(amp);
    return y;
}

static void new_graph_states_nothing(void **state)
{
    tac_playback playback = stated_by(*state);
    assert_true(playback.sample_rate == 0 && isnan(playback.loudness_db));
    assert_true(!playback.time_input && playback.time_axis == -1);
    assert_true(!playback.prewarm && !playback.settles && !playback.knob_count);
}

static void caller_inherits_under_its_own_names(void **state)
{
    tac_graph *g = *state;
    tac_value gain = tac_input(g, "gain", TAC_F32, TAC_SCALAR);
    tac_value in = tac_input(g, "in", TAC_F32, TAC_SHAPE(TAC_ANY));
    call_amp(44100, tac_pad(in, TAC_SHAPE(3), TAC_SHAPE(0), NULL), tac_reshape(gain, TAC_SHAPE(1)));

    tac_playback playback = stated_by(g);
    assert_true(playback.sample_rate == 44100 && playback.loudness_db == -20);
    assert_string_equal(playback.time_input, "in");
    assert_int_equal(playback.time_axis, 0);
    assert_true(playback.prewarm == 100 && playback.settles && playback.look_ahead == 6);
    assert_int_equal(playback.knob_count, 1);
    assert_string_equal(playback.knobs[0].name, "gain");
    assert_true(playback.knobs[0].least == 1 && playback.knobs[0].initial == 4);
}

static void look_ahead_adds_up_in_series_only(void **state)
{
    tac_graph *g = *state;
    tac_value in = tac_input(g, "in", TAC_F32, TAC_SHAPE(TAC_ANY)), drive = FLOATS(g, 2);
    tac_value left = call_amp(48000, in, drive);
    call_amp(48000, in, drive);
    assert_int_equal(stated_by(g).look_ahead, 6);
    call_amp(48000, tac_tanh(left), drive);

    tac_playback playback = stated_by(g);
    assert_true(playback.look_ahead == 12 && playback.prewarm >= 200);
    assert_true(playback.sample_rate == 48000 && playback.knob_count == 0);
}

static void oversampling_caller_runs_slower(void **state)
{
    tac_graph *g = *state;
    tac_value in = tac_input(g, "in", TAC_F32, TAC_SHAPE(TAC_ANY, 1));
    tac_dim length = tac_dim_of(in, 0);
    tac_value twice =
        tac_reshape(tac_broadcast(in, TAC_SHAPE(length, 2)), TAC_SHAPE(tac_dim_mul(g, length, 2)));
    call_amp(96000, twice, FLOATS(g, 2));

    tac_playback playback = stated_by(g);
    assert_true(playback.sample_rate == 48000 && playback.time_axis == 0);
    assert_true(playback.prewarm == 50 && playback.look_ahead == 3);
}

static void parts_of_two_rates_need_a_choice(void **state)
{
    tac_graph *g = *state;
    tac_value in = tac_input(g, "in", TAC_F32, TAC_SHAPE(TAC_ANY)), drive = FLOATS(g, 2);
    tac_value y = call_amp(48000, call_amp(44100, in, drive), drive);
    assert_true(isnan(stated_by(g).sample_rate) && stated_by(g).input_level_dbu == 44.1);
    tac_graph_set_sample_rate(g, 48000);
    call_amp(44100, y, drive);
    assert_true(stated_by(g).sample_rate == 48000);
}

static float next_sample(tac_context *ctx)
{
    float y = NAN, x = 0, drive = 1;
    tac_tensor args[] = {tac_tensor_wrap(&y, TAC_F32, TAC_SHAPE(1, 1)),
                         tac_tensor_wrap(&x, TAC_F32, TAC_SHAPE(1, 1)),
                         tac_tensor_wrap(&drive, TAC_F32, TAC_SHAPE(1))};
    assert_int_equal(tac_execute(ctx, args, 3), TAC_OK);
    return y;
}

static void context_knows_and_prewarms_at_initial_values(void **state)
{
    (void)state;
    tac_graph *amp = new_amp(44100);
    tac_context *ctx =
        tac_compile(amp, TAC_OPTIONS(tac_compile_options, .streaming = true, .prewarm = 8), NULL);
    tac_graph_free(amp);
    assert_true(next_sample(ctx) == 8 / 4.0F + 1);

    tac_playback playback = TAC_INIT(tac_playback);
    tac_context_playback(ctx, &playback);
    assert_true(playback.sample_rate == 44100 && playback.time_axis == 1);
    assert_true(playback.prewarm == 100 && playback.prewarmed == 8);
    assert_string_equal(playback.time_input, "x");
    assert_string_equal(playback.knobs[0].name, "drive");
    tac_context_free(ctx);
}

static void reset_point_moves_and_is_cloned(void **state)
{
    (void)state;
    tac_graph *amp = new_amp(0);
    tac_context *ctx = tac_compile(amp, TAC_OPTIONS(tac_compile_options, .streaming = true), NULL);
    tac_context *earlier = tac_context_clone(ctx, NULL);
    assert_true(next_sample(ctx) == 1);
    tac_set_reset_point(ctx);
    assert_true(next_sample(ctx) == 2);
    tac_context *later = tac_context_clone(ctx, NULL);
    tac_reset(ctx);
    tac_reset(earlier);
    assert_true(next_sample(ctx) == 2 && next_sample(later) == 2 && next_sample(earlier) == 1);
    tac_context_free(earlier);
    tac_context_free(later);
    tac_context_free(ctx);
    tac_graph_free(amp);
}

static void stream_says_how_short_its_result_is(void **state)
{
    tac_graph *g = *state;
    tac_value x = tac_input(g, "x", TAC_F32, TAC_SHAPE(1, 1, TAC_ANY));
    tac_value filter = ramp(g, TAC_SHAPE(1, 1, 5));
    tac_output("valid", tac_conv(x, filter, NULL));
    tac_output("same", tac_conv(x, filter,
                                TAC_OPTIONS(tac_conv_options, .padding = TAC_PADDING_SAME_UPPER)));
    tac_context *ctx =
        tac_compile(g, TAC_OPTIONS(tac_compile_options, .streaming = true, .time_axis = 2), NULL);
    tac_stream_info valid = TAC_INIT(tac_stream_info), same = valid;
    tac_stream_query(ctx, 0, &valid);
    tac_stream_query(ctx, 1, &same);
    assert_true(valid.latency == 4 && valid.shortfall == 4);
    assert_true(same.latency == 2 && same.shortfall == 0);
    tac_context_free(ctx);
}

static void assert_refused(tac_graph *g, const char *part)
{
    tac_error error;
    assert_int_not_equal(tac_graph_error(g, &error), TAC_OK);
    assert_contains(error.message, part);
    tac_graph_free(g);
}

static void mistakes_are_named(void **state)
{
    (void)state;
    tac_graph *g;
    tac_graph_set_sample_rate(g = new_amp(0), -5);
    assert_refused(g, "-5 Hz");
    tac_graph_set_time_axis(g = new_amp(0), "x", 2);
    assert_refused(g, "axis");
    tac_graph_set_time_axis(g = new_amp(0), "z", 0);
    assert_refused(g, "no input named \"z\"");
    tac_graph_set_prewarm(g = new_amp(0), -1, false);
    assert_refused(g, "set_prewarm");
    tac_graph_set_knob(g = new_amp(0), (tac_knob){"drive", 0, 1, 2});
    assert_refused(g, "the initial value is 2");
    tac_graph_set_knob(NULL, (tac_knob){0});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GRAPH_TEST(new_graph_states_nothing),
        GRAPH_TEST(caller_inherits_under_its_own_names),
        GRAPH_TEST(look_ahead_adds_up_in_series_only),
        GRAPH_TEST(oversampling_caller_runs_slower),
        GRAPH_TEST(parts_of_two_rates_need_a_choice),
        cmocka_unit_test(context_knows_and_prewarms_at_initial_values),
        cmocka_unit_test(reset_point_moves_and_is_cloned),
        GRAPH_TEST(stream_says_how_short_its_result_is),
        cmocka_unit_test(mistakes_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
