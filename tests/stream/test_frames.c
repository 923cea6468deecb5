/* Networks for one frame, in blocks of any size, against the same network stepped by hand. */
#include "streams.h"

#include <stdlib.h>

enum { FRAMES = 300, ALL_PASSES = 2 * TAC_PASS_MEMORY_SHARING - 1 };

static tac_value new_state(tac_value like, const char *name, test_random *r)
{
    return tac_state(name, random_weights(like.graph, r, TAC_SHAPE(1, CHANNELS, 1)));
}

static tac_value follower(tac_value frame, test_random *r)
{
    tac_value level = new_state(frame, "level", r);
    tac_value next = tac_max(tac_abs(frame), tac_mul(level, tac_scalar(frame, 0.9)));
    tac_state_update(level, next);
    return next;
}

/* Only the first state is updated from the frame, and the counter not at all. */
static tac_value delay_line(tac_value frame, test_random *r)
{
    tac_value once = new_state(frame, "once", r), twice = new_state(frame, "twice", r);
    tac_value count = new_state(frame, "count", r);
    tac_state_update(once, frame);
    tac_state_update(twice, once);
    tac_state_update(count, tac_add(count, tac_scalar(count, 0.125)));
    return tac_mul(twice, tac_sin(count));
}

/* Random steps, each on earlier values. Some are the same on every turn, but are not constants, and
 * so are memory that the body must not overwrite. */
static tac_value random_body(tac_value frame, test_random *r)
{
    enum { STATES = 2, COUNT = 12 };
    tac_value values[COUNT] = {new_state(frame, "a", r), new_state(frame, "b", r), frame,
                               tac_sin(new_state(frame, "fixed", r))};
    for (int64_t i = STATES + 2; i < COUNT; i++) {
        tac_value x = values[random_between(r, 0, i - 1)], y = values[random_between(r, 0, i - 1)];
        tac_value first = tac_narrow(x, 1, 0, 1), pair = tac_concat((tac_value[]){x, y}, 2, 2);
        tac_value turned = tac_reshape(tac_transpose(pair, TAC_AXES(0, 2, 1)), TAC_SHAPE(1, -1, 1));
        tac_value choices[] = {
            tac_tanh(tac_add(x, y)),
            tac_sin(x),
            tac_softmax(x, 1),
            tac_tanh(convolve(x, r, 1, (tac_conv_options){0})),
            tac_concat((tac_value[]){tac_narrow(y, 1, 1, CHANNELS - 1), first}, 2, 1),
            tac_slice_assign(y, &(tac_range){1, 0, 1, 1}, 1, first),
            tac_narrow(turned, 1, 1, CHANNELS),
        };
        values[i] = choices[random_between(r, 0, sizeof choices / sizeof *choices - 1)];
    }
    tac_value result = frame;
    for (int i = 0; i < STATES; i++) {
        tac_state_update(values[i], values[random_between(r, 0, COUNT - 1)]);
        result = tac_add(tac_mul(result, tac_scalar(frame, 0.5)), values[i]);
    }
    return tac_sub(values[random_between(r, 0, COUNT - 1)], result);
}

static tac_value as_it_is(tac_value x, test_random *r)
{
    (void)r;
    return x;
}

static tac_value looking_ahead(tac_value x, test_random *r)
{
    return convolve(x, r, 7, (tac_conv_options){.padding = TAC_PADDING_SAME_UPPER});
}

static tac_value slower(tac_value x, test_random *r)
{
    return convolve(x, r, 8, (tac_conv_options){.stride = {3}, .pad_before = {1}});
}

static tac_value faster(tac_value x, test_random *r)
{
    (void)r;
    tac_shape sizes = TAC_SHAPE(tac_dim_mul(x.graph, tac_dim_of(x, 2), 3));
    return tac_resize(x, TAC_AXES(2), sizes,
                      TAC_OPTIONS(tac_resize_options, .filter = TAC_RESIZE_NEAREST));
}

static recording run_whole(network *build, uint64_t seed, recording input)
{
    tac_graph *g = build_network(build, seed, TAC_ANY);
    recording output = run_offline(g, input);
    tac_graph_free(g);
    free(input.samples);
    return output;
}

/* One call for each frame, with no streaming. */
static recording step_by_hand(network *body, uint64_t seed, recording input)
{
    tac_graph *g = build_network(body, seed, 1);
    tac_context *ctx = tac_compile(g, NULL, NULL);
    recording output = silence(CHANNELS, input.frames);
    for (int64_t i = 0; i < input.frames; i++) {
        float x[CHANNELS], y[CHANNELS] = {0};
        for (int c = 0; c < CHANNELS; c++)
            x[c] = input.samples[c * input.frames + i];
        tac_tensor args[] = {tac_tensor_wrap(y, TAC_F32, TAC_SHAPE(1, CHANNELS, 1)),
                             tac_tensor_wrap(x, TAC_F32, TAC_SHAPE(1, CHANNELS, 1))};
        assert_int_equal(tac_execute(ctx, args, 2), TAC_OK);
        for (int c = 0; c < CHANNELS; c++)
            output.samples[c * input.frames + i] = y[c];
    }
    tac_context_free(ctx);
    tac_graph_free(g);
    free(input.samples);
    return output;
}

typedef struct stage {
    network *build;
    bool by_frame;
} stage;

static tac_graph *build_stages(const stage *stages, uint64_t seed)
{
    tac_graph *g = tac_graph_new();
    tac_value x = tac_input(g, "x", TAC_F32, TAC_SHAPE(1, CHANNELS, TAC_ANY));
    for (const stage *s = stages; s->build; s++) {
        test_random random = {seed};
        x = s->by_frame ? tac_join_frames(s->build(tac_each_frame(x, 2), &random), 2)
                        : s->build(x, &random);
    }
    tac_output("y", x);
    return g;
}

static void assert_stages(const stage *stages, uint64_t seed, uint32_t disabled_passes)
{
    test_random random = {seed};
    recording input = noise(&random, FRAMES), wanted = noise(&(test_random){seed}, FRAMES);
    for (const stage *s = stages; s->build; s++)
        wanted = (s->by_frame ? step_by_hand : run_whole)(s->build, seed, wanted);

    tac_graph *g = build_stages(stages, seed);
    tac_context *ctx =
        compile_stream(g, TAC_OPTIONS(tac_compile_options, .disabled_passes = disabled_passes));
    for (int round = 0; round < 2; round++, tac_reset(ctx))
        assert_same_signal(run_in_blocks(ctx, input, wanted.frames, &random), wanted, seed);
    tac_context_free(ctx);
    tac_graph_free(g);
    free(input.samples);
    free(wanted.samples);
}

static void a_body_runs_once_a_frame_at_any_rate(void **state)
{
    (void)state;
    network *const outer[] = {as_it_is, looking_ahead, slower, faster};
    for (uint64_t seed = 0; seed < 192; seed++) {
        network *body = seed < 16 ? follower : seed < 32 ? delay_line : random_body;
        uint32_t disabled = seed % 3 ? 0 : (uint32_t)random_bits(&(test_random){seed}) & ALL_PASSES;
        assert_stages(
            (stage[]){{outer[seed % 4], false}, {body, true}, {outer[seed / 4 % 4], false}, {0}},
            seed, disabled);
    }
}

static tac_value causal(tac_value x, test_random *r)
{
    return convolve(x, r, 3, (tac_conv_options){.padding = TAC_PADDING_CAUSAL});
}

static void a_body_may_be_opened_again_on_its_own_result(void **state)
{
    (void)state;
    network *const first[] = {as_it_is, looking_ahead, slower};
    for (uint64_t seed = 0; seed < 30; seed++)
        assert_stages((stage[]){{first[seed % 3], false},
                                {random_body, true},
                                {causal, false},
                                {delay_line, true},
                                {0}},
                      seed, seed % 5 ? 0 : ALL_PASSES);

    tac_graph *g =
        build_stages((stage[]){{faster, false}, {follower, true}, {delay_line, true}, {0}}, 1);
    tac_error error;
    assert_null(tac_compile(g, TAC_OPTIONS(tac_compile_options, .streaming = true, .time_axis = 2),
                            &error));
    assert_contains(error.message, "one input frame brings several");
    tac_graph_free(g);
}

static void assert_plays(const tac_graph *g, const float *wanted)
{
    tac_context *ctx = tac_compile(g, TAC_OPTIONS(tac_compile_options, .streaming = true), NULL);
    float block[] = {1, 2, 3, 4};
    tac_tensor in_place = tac_tensor_wrap(block, TAC_F32, TAC_SHAPE(4));
    assert_int_equal(tac_execute(ctx, (tac_tensor[]){in_place, in_place}, 2), TAC_OK);
    assert_memory_equal(block, wanted, sizeof block);
    tac_context_free(ctx);
}

static void a_signal_sees_a_state_as_it_was_before_each_frame(void **state)
{
    tac_graph *g = *state;
    tac_value x = tac_input(g, "x", TAC_F32, TAC_SHAPE(TAC_UPTO(4))),
              sum = tac_state("sum", FLOATS(g, 0));
    tac_state_update(sum, tac_add(sum, tac_each_frame(x, 0)));
    tac_output("y", tac_mul(x, sum));
    assert_plays(g, (float[]){0, 2, 9, 24});
}

static void a_state_apart_from_the_body_moves_on_once_a_call(void **state)
{
    tac_graph *g = *state;
    tac_value x = tac_input(g, "x", TAC_F32, TAC_SHAPE(TAC_UPTO(4))),
              calls = tac_state("calls", FLOATS(g, 10));
    tac_state_update(calls, tac_add(calls, calls));
    tac_output("y", tac_add(tac_join_frames(tac_neg(tac_each_frame(x, 0)), 0), calls));
    assert_plays(g, (float[]){9, 8, 7, 6});
}

static void a_value_from_outside_is_there_on_every_turn(void **state)
{
    tac_graph *g = *state;
    tac_value x = tac_input(g, "x", TAC_F32, TAC_SHAPE(TAC_UPTO(4))), frame = tac_each_frame(x, 0);
    tac_value gain = tac_neg(tac_state("fixed", FLOATS(g, -2))),
              last = tac_state("last", FLOATS(g, 0));
    tac_state_update(last, gain);
    tac_output("y", tac_mul(tac_join_frames(tac_add(frame, last), 0), gain));
    assert_plays(g, (float[]){2, 8, 10, 12});
}

static void an_output_may_be_the_input_of_a_body(void **state)
{
    tac_graph *g = *state;
    tac_value frame = tac_each_frame(tac_input(g, "x", TAC_F32, TAC_SHAPE(TAC_UPTO(4))), 0);
    tac_value last = tac_state("last", FLOATS(g, 0));
    tac_state_update(last, frame);
    tac_output("y", tac_join_frames(tac_neg(last), 0));
    assert_plays(g, (float[]){-0.0F, -1, -2, -3});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_body_runs_once_a_frame_at_any_rate),
        cmocka_unit_test(a_body_may_be_opened_again_on_its_own_result),
        GRAPH_TEST(a_signal_sees_a_state_as_it_was_before_each_frame),
        GRAPH_TEST(a_state_apart_from_the_body_moves_on_once_a_call),
        GRAPH_TEST(a_value_from_outside_is_there_on_every_turn),
        GRAPH_TEST(an_output_may_be_the_input_of_a_body),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
