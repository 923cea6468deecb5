/* Running a call in parts. The stream tests and the real-time proofs do so too. */
#include "support/building.h"
#include "support/parts.h"

enum { CHANNELS = 24, FRAMES = 3000, HOP = 6, VALUES = CHANNELS * FRAMES };

/* Steps of many tasks, a ring, a loop over frames and a state that it swaps. */
static tac_context *compile_stream(tac_graph *g)
{
    tac_value x = tac_input(g, "x", TAC_F32, TAC_SHAPE(1, CHANNELS, TAC_ANY));
    tac_value filter = tac_sin(ramp(g, TAC_SHAPE(CHANNELS, CHANNELS, HOP)));
    const tac_conv_options *strided = TAC_OPTIONS(tac_conv_options, .stride = {HOP});
    tac_value frame = tac_each_frame(tac_tanh(tac_conv(x, filter, strided)), 2);
    tac_value past = tac_state("past", ramp(g, TAC_SHAPE(1, CHANNELS, 1)));
    tac_value next = tac_softmax(tac_add(frame, past), 1);
    tac_state_update(past, next);
    tac_output("y", tac_conv_transpose(tac_join_frames(tac_sub(next, past), 2), filter, strided));
    assert_sound(g);
    tac_context *ctx =
        tac_compile(g, TAC_OPTIONS(tac_compile_options, .streaming = true, .time_axis = 2), NULL);
    assert_non_null(ctx);
    return ctx;
}

static void describe_block(tac_tensor *args, float *out, const float *in, int64_t frames)
{
    args[0] = tac_tensor_wrap(out, TAC_F32, TAC_SHAPE(1, CHANNELS, frames));
    args[1] = tac_tensor_wrap(in, TAC_F32, TAC_SHAPE(1, CHANNELS, frames));
}

static void parts_give_the_same_bits(void **state)
{
    static float in[VALUES], want[VALUES], got[VALUES];
    static const int64_t lengths[] = {FRAMES, 1, 0, 77, 5, 1500};
    tac_context *whole = compile_stream(*state), *parted = tac_context_clone(whole, NULL);
    tac_stream_info info = TAC_INIT(tac_stream_info);
    tac_stream_query(whole, 0, &info);
    assert_int_equal(info.hop, 1);
    assert_int_equal(info.period, HOP);

    test_random random = {1};
    for (int64_t cycles = 1; cycles < 100000000; cycles *= 40) {
        for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++) {
            tac_tensor args[2];
            random_fill(&random, in, VALUES);
            describe_block(args, want, in, lengths[i]);
            assert_int_equal(tac_execute(whole, args, 2), TAC_OK);
            memcpy(got, in, sizeof in);
            describe_block(args, got, got, lengths[i]);
            assert_int_equal(execute_in_parts(parted, args, 2, cycles), TAC_OK);
            assert_memory_equal(got, want, (size_t)lengths[i] * CHANNELS * sizeof(float));
        }
    }
    tac_context_free(whole);
    tac_context_free(parted);
}

static void budget_decides_how_far_a_call_gets(void **state)
{
    static float in[VALUES], out[VALUES];
    tac_context *ctx = compile_stream(*state);
    tac_tensor args[2];
    describe_block(args, out, in, FRAMES);
    int64_t budget = INT64_MAX;
    bool finished;
    assert_int_equal(tac_execute_begin(ctx, args, 2), TAC_OK);
    assert_int_equal(tac_execute_resume(ctx, &budget, &finished), TAC_OK);
    assert_true(finished);
    int64_t share = (INT64_MAX - budget) / 20, parts = 0;

    assert_int_equal(tac_execute_begin(ctx, args, 2), TAC_OK);
    budget = 0;
    for (finished = false; !finished; parts++) {
        assert_true(budget <= 0 && budget > -share);
        budget += parts ? share : 0;
        assert_int_equal(tac_execute_resume(ctx, &budget, &finished), TAC_OK);
    }
    assert_in_range(parts, 20, 23);
    tac_context_free(ctx);
}

static void unfinished_call_keeps_others_out_until_a_reset(void **state)
{
    static float in[VALUES], want[VALUES], got[VALUES];
    tac_context *ctx = compile_stream(*state);
    tac_tensor args[2];
    random_fill(&(test_random){2}, in, VALUES);
    describe_block(args, want, in, FRAMES);
    assert_int_equal(tac_execute(ctx, args, 2), TAC_OK);

    int64_t budget = 5000;
    bool finished;
    tac_shape shape;
    tac_error error;
    describe_block(args, got, in, FRAMES);
    assert_int_equal(tac_execute_resume(ctx, &budget, &finished), TAC_ERR_ARGUMENT);
    assert_int_equal(tac_execute_begin(ctx, args, 2), TAC_OK);
    assert_int_equal(tac_execute_resume(ctx, &budget, &finished), TAC_OK);
    assert_false(finished);
    assert_int_equal(tac_execute(ctx, args, 2), TAC_ERR_ARGUMENT);
    assert_int_equal(tac_execute_begin(ctx, args, 2), TAC_ERR_ARGUMENT);
    assert_int_equal(tac_output_shapes(ctx, &args[1].shape, 1, &shape, 1), TAC_ERR_ARGUMENT);
    assert_int_equal(tac_reserve(ctx, &args[1].shape, 1, NULL), TAC_ERR_ARGUMENT);
    tac_context_error(ctx, &error);
    assert_contains(error.message, "under way");

    tac_reset(ctx);
    assert_int_equal(tac_execute(ctx, args, 2), TAC_OK);
    assert_memory_equal(got, want, sizeof got);
    tac_context_free(ctx);
}

static void failure_finishes_the_call(void **state)
{
    tac_graph *g = *state;
    tac_output("y", tac_log(tac_input(g, "x", TAC_F32, TAC_SHAPE(1))));
    tac_context *ctx = tac_compile(g, TAC_OPTIONS(tac_compile_options, .check_finite = true), NULL);
    float x = -1, y = 1;
    tac_tensor args[] = {tac_tensor_wrap(&y, TAC_F32, TAC_SHAPE(1)),
                         tac_tensor_wrap(&x, TAC_F32, TAC_SHAPE(1))};
    assert_int_equal(execute_in_parts(ctx, args, 1, 1), TAC_ERR_ARGUMENT);
    assert_int_equal(execute_in_parts(ctx, args, 2, 1), TAC_ERR_NOT_FINITE);
    x = 1;
    assert_int_equal(execute_in_parts(ctx, args, 2, 1), TAC_OK);
    assert_true(y == 0);
    tac_context_free(ctx);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GRAPH_TEST(parts_give_the_same_bits),
        GRAPH_TEST(budget_decides_how_far_a_call_gets),
        GRAPH_TEST(unfinished_call_keeps_others_out_until_a_reset),
        GRAPH_TEST(failure_finishes_the_call),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
