/* What a change of size makes stale, and what steps share. */
#include "rt/context.h"
#include "support/tensors.h"

#include <math.h>

enum { LONGEST = 64, CHANNELS = 4, USES = 50, UNITS = 48 };

static float numbers[3 * UNITS * UNITS];

static tac_value weights(tac_graph *g, tac_shape shape)
{
    test_random random = {1};
    for (size_t i = 0; i < TAC_COUNT(numbers); i++)
        numbers[i] = random_float(&random) / 8;
    return tac_constant(g, tac_tensor_wrap(numbers, TAC_F32, shape));
}

static tac_context *compile(tac_graph *g, const tac_compile_options *options)
{
    tac_error error;
    tac_context *ctx = tac_compile(g, options, &error);
    if (!ctx)
        fail_msg("%s", error.message);
    tac_graph_free(g);
    return ctx;
}

/* Gated residual layers, a GRU and a head: each kernel that a block's length is an argument of. */
static tac_context *small_amp(bool check_finite)
{
    tac_graph *g = tac_graph_new();
    tac_value input = tac_input(g, "x", TAC_F32, TAC_SHAPE(1, 1, TAC_UPTO(LONGEST)));
    tac_value x = tac_conv(input, weights(g, TAC_SHAPE(CHANNELS, 1, 1)), NULL);
    for (int64_t dilation = 1; dilation < 100; dilation *= 8) {
        tac_value z = tac_conv(
            x, weights(g, TAC_SHAPE(2 * CHANNELS, CHANNELS, 3)),
            TAC_OPTIONS(tac_conv_options, .padding = TAC_PADDING_CAUSAL, .dilation = {dilation}));
        z = tac_mul(tac_tanh(tac_narrow(z, 1, 0, CHANNELS)),
                    tac_sigmoid(tac_narrow(z, 1, CHANNELS, CHANNELS)));
        x = tac_add(x, tac_conv(z, weights(g, TAC_SHAPE(CHANNELS, CHANNELS, 1)), NULL));
    }
    tac_value h =
        tac_gru(tac_transpose(x, TAC_AXES(2, 0, 1)), weights(g, TAC_SHAPE(1, 24, CHANNELS)),
                weights(g, TAC_SHAPE(1, 24, 8)), NULL)
            .sequence;
    tac_value y = tac_matmul(h, weights(g, TAC_SHAPE(8, 1)));
    tac_output("y", tac_reshape(y, tac_shape_of(input)));
    return compile(g, TAC_OPTIONS(tac_compile_options, .streaming = true, .time_axis = 2,
                                  .check_finite = check_finite));
}

static tac_status play(tac_context *ctx, int64_t frames, float last)
{
    float in[LONGEST] = {0}, out[LONGEST];
    in[frames - 1] = last;
    tac_shape shape = TAC_SHAPE(1, 1, frames);
    return tac_execute(
        ctx,
        (tac_tensor[]){tac_tensor_wrap(out, TAC_F32, shape), tac_tensor_wrap(in, TAC_F32, shape)},
        2);
}

/* A step that is bound again takes the new length into its views. */
static void no_size_of_block_binds_a_step_again(void **state)
{
    (void)state;
    tac_context *ctx = small_amp(false);
    assert_int_equal(play(ctx, 37, 1), TAC_OK);
    for (int64_t frames = 1; frames <= LONGEST; frames++)
        assert_int_equal(play(ctx, frames, 1), TAC_OK);
    assert_true(ctx->program->step_count > 8);
    for (size_t i = 0; i < ctx->program->step_count; i++) {
        const tac_step *step = &ctx->setup->steps[i]->step;
        assert_int_equal(step->operands->dims[step->length_axis], 37);
    }
    tac_context_free(ctx);
}

static void the_check_for_nan_follows_the_length(void **state)
{
    (void)state;
    tac_context *ctx = small_amp(true);
    assert_int_equal(play(ctx, 5, 1), TAC_OK);
    assert_int_equal(play(ctx, 50, NAN), TAC_ERR_NOT_FINITE);
    assert_int_equal(ctx->fault.at, 0);
    tac_context_free(ctx);
}

static void a_step_never_runs_short_of_scratch(void **state)
{
    (void)state;
    tac_context *ctx = small_amp(false);
    size_t enough = ctx->room.scratch_bytes;
    ctx->room.scratch_bytes = enough / 2;
    assert_int_equal(play(ctx, LONGEST, 1), TAC_ERR_LIMIT);
    ctx->room.scratch_bytes = enough;
    assert_int_equal(play(ctx, LONGEST, 1), TAC_OK);
    tac_context_free(ctx);
}

static size_t weight_bytes(int uses, int inputs)
{
    tac_graph *g = tac_graph_new();
    tac_value x = tac_input(g, "x", TAC_F32, TAC_SHAPE(3, 1, inputs));
    tac_value gates = weights(g, TAC_SHAPE(1, 3 * UNITS, inputs));
    tac_value loop = weights(g, TAC_SHAPE(1, 3 * UNITS, UNITS)),
              head = weights(g, TAC_SHAPE(UNITS, inputs));
    for (int i = 0; i < uses; i++)
        x = tac_tanh(
            tac_matmul(tac_squeeze(tac_gru(x, gates, loop, NULL).sequence, TAC_AXES(1)), head));
    tac_output("y", x);
    tac_context *ctx = compile(g, NULL);
    tac_plan_info plan = TAC_INIT(tac_plan_info);
    tac_context_plan(ctx, &plan);
    tac_context_free(ctx);
    return plan.weight_bytes;
}

/* With few inputs, the cell makes its own gates. */
static void a_weight_is_packed_once(void **state)
{
    (void)state;
    assert_int_equal(weight_bytes(USES, UNITS), weight_bytes(1, UNITS));
    assert_int_equal(weight_bytes(USES, 8), weight_bytes(1, 8));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_size_of_block_binds_a_step_again),
        cmocka_unit_test(the_check_for_nan_follows_the_length),
        cmocka_unit_test(a_step_never_runs_short_of_scratch),
        cmocka_unit_test(a_weight_is_packed_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
