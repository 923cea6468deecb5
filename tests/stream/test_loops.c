/* Loops and delay lines against values worked out by hand: by the reference, offline and streamed.
 */
#include "streams.h"

enum { FRAMES = 6 };

static tac_value signal_of(tac_graph *g)
{
    return tac_input(g, "x", TAC_F32, TAC_SHAPE(TAC_UPTO(FRAMES)));
}

static void assert_gives(tac_value y, const float *wanted, bool streams)
{
    tac_output("y", y);
    assert_sound(y.graph);
    float in[FRAMES] = {1, -4, 2, 0, 0, 8}, out[FRAMES] = {0};
    tac_tensor args[] = {tac_tensor_wrap(out, TAC_F32, TAC_SHAPE(FRAMES)),
                         tac_tensor_wrap(in, TAC_F32, TAC_SHAPE(FRAMES))};
    tac_error error;
    if (tac_evaluate(y.graph, args, 2, &error) != TAC_OK)
        fail_msg("%s", error.message);
    assert_memory_equal(out, wanted, sizeof out);
    for (int run = 0; run < (streams ? 4 : 2); run++) {
        bool streaming = run >= 2;
        uint32_t disabled = run % 2 ? TAC_PASS_FUSION | TAC_PASS_SIMPLIFY : 0;
        tac_context *ctx = tac_compile(
            y.graph,
            TAC_OPTIONS(tac_compile_options, .streaming = streaming, .disabled_passes = disabled),
            &error);
        if (!ctx)
            fail_msg("%s", error.message);
        memset(out, 0, sizeof out);
        for (int call = 0; call < 3; call++) {
            ptrdiff_t first = streaming ? 2 * call : 0, count = streaming ? 2 : FRAMES;
            args[0] = tac_tensor_wrap(out + first, TAC_F32, TAC_SHAPE(count));
            args[1] = tac_tensor_wrap(in + first, TAC_F32, TAC_SHAPE(count));
            assert_int_equal(tac_execute(ctx, args, 2), TAC_OK);
        }
        assert_memory_equal(out, wanted, sizeof out);
        tac_context_free(ctx);
    }
}

static void assert_refused(tac_value y, bool streaming, const char *reason)
{
    tac_output("y", y);
    float samples[FRAMES] = {0};
    tac_tensor block = tac_tensor_wrap(samples, TAC_F32, TAC_SHAPE(FRAMES));
    tac_error error;
    if (!streaming) {
        assert_int_not_equal(tac_evaluate(y.graph, (tac_tensor[]){block, block}, 2, &error),
                             TAC_OK);
        assert_contains(error.message, reason);
    }
    assert_null(
        tac_compile(y.graph, TAC_OPTIONS(tac_compile_options, .streaming = streaming), &error));
    assert_contains(error.message, reason);
}

static tac_loop loop_along(tac_value x)
{
    return tac_loop_begin(x.graph, tac_dim_of(x, 0));
}

static tac_value carry(tac_loop loop, float initial)
{
    return tac_loop_carry(loop, FLOATS(loop.graph, initial));
}

static void a_peak_decays(void **state)
{
    tac_value x = signal_of(*state);
    tac_loop loop = loop_along(x);
    tac_value peak = carry(loop, 0);
    tac_value next = tac_max(tac_abs(tac_loop_each(loop, x, 0)), tac_mul(peak, tac_scalar(x, 0.5)));
    tac_loop_update(peak, next);
    assert_gives(tac_loop_join(loop, next, 0), (float[]){1, 4, 2, 1, 0.5F, 8}, true);
}

static void carried_values_change_at_once(void **state)
{
    tac_value x = signal_of(*state);
    tac_loop loop = loop_along(x);
    tac_value a = carry(loop, 1), b = carry(loop, 2), never_updated = carry(loop, 10);
    tac_loop_update(a, b);
    tac_loop_update(b, a);
    assert_gives(tac_loop_join(loop, tac_add(a, never_updated), 0),
                 (float[]){11, 12, 11, 12, 11, 12}, true);
}

static void the_last_value_needs_the_whole_signal(void **state)
{
    tac_value x = signal_of(*state);
    tac_loop loop = loop_along(x);
    tac_value sum = tac_loop_carry(loop, tac_narrow(x, 0, 0, 1));
    tac_loop_update(sum, tac_add(sum, tac_loop_each(loop, x, 0)));
    assert_gives(tac_add(x, tac_loop_last(loop, sum)), (float[]){9, 4, 10, 8, 8, 16}, false);
}

static void no_turns_leave_the_initial_value(void **state)
{
    tac_value x = signal_of(*state);
    tac_loop loop = tac_loop_begin(*state, 0);
    tac_value count = carry(loop, 3);
    tac_loop_update(count, tac_neg(count));
    tac_value none = tac_loop_join(loop, count, 0);
    tac_value last = tac_concat((tac_value[]){none, tac_loop_last(loop, count)}, 2, 0);
    assert_gives(tac_add(x, last), (float[]){4, -1, 5, 3, 3, 11}, true);
}

static void loops_nest(void **state)
{
    tac_value x = signal_of(*state);
    tac_loop outer = loop_along(x), inner = tac_loop_begin(*state, 3);
    tac_value total = carry(outer, 0), power = carry(inner, 1);
    tac_loop_update(power, tac_mul(power, tac_loop_each(outer, x, 0)));
    tac_value next = tac_add(total, tac_loop_last(inner, power));
    tac_loop_update(total, next);
    assert_gives(tac_loop_join(outer, next, 0), (float[]){1, -63, -55, -55, -55, 457}, true);
}

/* The second result's body needs outside work that comes after a reader of the first. */
static void results_may_be_taken_one_by_one(void **state)
{
    tac_value x = signal_of(*state);
    tac_loop loop = loop_along(x);
    tac_value previous = carry(loop, 0);
    tac_loop_update(previous, tac_loop_each(loop, x, 0));
    tac_value first = tac_neg(tac_loop_join(loop, previous, 0));
    tac_value second = tac_mul(previous, tac_loop_each(loop, tac_abs(x), 0));
    assert_gives(tac_add(first, tac_loop_join(loop, second, 0)), (float[]){0, 3, -4, -2, 0, 0},
                 true);
}

static void a_delay_is_linear_between_frames(void **state)
{
    tac_value x = signal_of(*state);
    assert_gives(tac_delay(x, tac_scalar(x, 1.25), (tac_value){0}, 4, 0),
                 (float[]){0, 0.75F, -2.75F, 0.5F, 0.5F, 0}, true);
}

static void a_delay_is_held_within_its_line(void **state)
{
    tac_value x = signal_of(*state);
    assert_gives(tac_delay(x, x, (tac_value){0}, 3, 0), (float[]){0, -4, 1, 0, 0, 2}, true);
}

static void an_echo_feeds_back(void **state)
{
    tac_value x = signal_of(*state);
    assert_gives(tac_delay(x, tac_scalar(x, 2), tac_scalar(x, 0.5), 2, 0),
                 (float[]){0, 0, 1, -4, 2.5F, -2}, true);
}

static void an_echo_may_be_of_halves(void **state)
{
    tac_value x = signal_of(*state), halves = tac_cast(x, TAC_F16);
    tac_value echoes = tac_delay(halves, tac_scalar(x, 2), tac_scalar(halves, 0.5), 2, 0);
    assert_int_equal(tac_dtype_of(echoes), TAC_F16);
    assert_gives(tac_cast(echoes, TAC_F32), (float[]){0, 0, 1, -4, 2.5F, -2}, true);
}

static void a_value_cannot_slip_out(void **state)
{
    tac_value x = signal_of(*state);
    assert_refused(tac_add(x, tac_loop_each(loop_along(x), x, 0)), false, "is inside a loop");
}

static void a_loop_cannot_read_its_own_result(void **state)
{
    tac_value x = signal_of(*state);
    tac_loop loop = loop_along(x);
    tac_value once = tac_loop_join(loop, tac_loop_each(loop, x, 0), 0);
    assert_refused(tac_loop_join(loop, tac_loop_each(loop, once, 0), 0), false,
                   "a result of its own");
}

static void an_initial_value_comes_from_outside(void **state)
{
    tac_value x = signal_of(*state);
    tac_loop loop = loop_along(x);
    assert_refused(tac_loop_join(loop, tac_loop_carry(loop, tac_loop_each(loop, x, 0)), 0), false,
                   "must come from outside");
}

static void an_update_cannot_follow_a_result(void **state)
{
    tac_value x = signal_of(*state);
    tac_loop loop = loop_along(x);
    tac_value kept = carry(loop, 0), y = tac_loop_join(loop, kept, 0);
    tac_loop_update(kept, kept);
    assert_refused(y, false, "already has a result");
}

static void a_value_has_one_update(void **state)
{
    tac_value x = signal_of(*state), kept = carry(loop_along(x), 0);
    tac_loop_update(kept, kept);
    tac_loop_update(kept, kept);
    assert_refused(x, false, "already has an update");
}

static void nesting_has_a_limit(void **state)
{
    enum { DEPTH = 9 };
    tac_value x = signal_of(*state), sum = FLOATS(*state, 0);
    tac_loop loops[DEPTH];
    for (int i = 0; i < DEPTH; i++) {
        loops[i] = tac_loop_begin(*state, 1);
        sum = tac_add(sum, carry(loops[i], 1));
    }
    for (int i = DEPTH; i-- > 0;)
        sum = tac_loop_join(loops[i], sum, 0);
    assert_refused(tac_add(x, sum), false, "more than 8 deep");
}

static void a_stream_has_no_last_value(void **state)
{
    tac_value x = signal_of(*state);
    tac_loop loop = loop_along(x);
    tac_value kept = carry(loop, 0);
    tac_loop_update(kept, tac_loop_each(loop, x, 0));
    assert_refused(tac_add(x, tac_loop_last(loop, kept)), true, "whole signal");
}

static void a_streamed_body_takes_no_whole_signal(void **state)
{
    tac_value x = signal_of(*state);
    tac_loop loop = tac_loop_begin(*state, 2);
    tac_value kept = tac_loop_carry(loop, x);
    tac_loop_update(kept, tac_mul(kept, kept));
    assert_refused(tac_loop_last(loop, kept), true, "inside a loop");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GRAPH_TEST(a_peak_decays),
        GRAPH_TEST(carried_values_change_at_once),
        GRAPH_TEST(the_last_value_needs_the_whole_signal),
        GRAPH_TEST(no_turns_leave_the_initial_value),
        GRAPH_TEST(loops_nest),
        GRAPH_TEST(results_may_be_taken_one_by_one),
        GRAPH_TEST(a_delay_is_linear_between_frames),
        GRAPH_TEST(a_delay_is_held_within_its_line),
        GRAPH_TEST(an_echo_feeds_back),
        GRAPH_TEST(an_echo_may_be_of_halves),
        GRAPH_TEST(a_value_cannot_slip_out),
        GRAPH_TEST(a_loop_cannot_read_its_own_result),
        GRAPH_TEST(an_initial_value_comes_from_outside),
        GRAPH_TEST(an_update_cannot_follow_a_result),
        GRAPH_TEST(a_value_has_one_update),
        GRAPH_TEST(nesting_has_a_limit),
        GRAPH_TEST(a_stream_has_no_last_value),
        GRAPH_TEST(a_streamed_body_takes_no_whole_signal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
