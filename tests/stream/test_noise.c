/* Random numbers: their distributions, and when they repeat. */
#include "streams.h"

#include <stdlib.h>

enum { COUNT = 1 << 15 };

static tac_value uniform(tac_value x, test_random *random)
{
    (void)random;
    return tac_uniform_noise(x, -1, 1, 0);
}

static tac_value normal(tac_value x, test_random *random)
{
    (void)random;
    return tac_normal_noise(x, 1, 2, 0);
}

static recording call(tac_context *ctx, int64_t frames)
{
    recording y = silence(CHANNELS, frames), x = silence(CHANNELS, frames);
    tac_tensor args[] = {tac_tensor_wrap(y.samples, TAC_F32, TAC_SHAPE(1, CHANNELS, frames)),
                         tac_tensor_wrap(x.samples, TAC_F32, TAC_SHAPE(1, CHANNELS, frames))};
    assert_int_equal(tac_execute(ctx, args, 2), TAC_OK);
    free(x.samples);
    return y;
}

static recording first_call(network *build, int64_t frames)
{
    tac_graph *g = build_network(build, 0, frames);
    tac_context *ctx = tac_compile(g, NULL, NULL);
    recording y = call(ctx, frames);
    assert_same_signal(run_offline(g, y), y, 0);
    tac_context_free(ctx);
    tac_graph_free(g);
    return y;
}

static double moment(const float *x, double centre, int power)
{
    double sum = 0;
    for (int i = 0; i < COUNT; i++)
        sum += pow(x[i] - centre, power);
    return sum / COUNT;
}

/* Of uniform noise, within five standard errors. */
static void assert_unrelated(const float *a, const float *b, int count)
{
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += 3.0 * a[i] * b[i];
    assert_true(fabs(sum) < 5 * sqrt(count));
}

static void noise_is_white_and_has_its_distribution(void **state)
{
    (void)state;
    recording u = first_call(uniform, COUNT), n = first_call(normal, COUNT);
    for (int i = 0; i < COUNT; i++)
        assert_true(u.samples[i] >= -1 && u.samples[i] < 1);
    assert_float_equal(moment(u.samples, 0, 1), 0, 0.015);
    assert_float_equal(moment(u.samples, 0, 2), 1 / 3.0, 0.008);
    assert_float_equal(moment(u.samples, 0, 4), 1 / 5.0, 0.008);
    assert_float_equal(moment(n.samples, 1, 1), 0, 0.05);
    assert_float_equal(moment(n.samples, 1, 2), 4, 0.15);
    assert_float_equal(moment(n.samples, 1, 4), 48, 4);
    for (int lag = 1; lag <= 32; lag++) {
        assert_unrelated(u.samples, u.samples + lag, COUNT - lag);
        assert_unrelated(u.samples, u.samples + COUNT + lag - 16, COUNT - 16);
    }
    free(u.samples);
    free(n.samples);
}

static void calls_differ_but_resets_and_clones_repeat(void **state)
{
    (void)state;
    tac_graph *g = build_network(uniform, 0, COUNT);
    tac_context *ctx = tac_compile(g, NULL, NULL);
    recording first = call(ctx, COUNT), second = call(ctx, COUNT);
    assert_unrelated(first.samples, second.samples, CHANNELS * COUNT);
    tac_context *clone = tac_context_clone(ctx, NULL);
    assert_same_signal(call(clone, COUNT), first, 0);
    tac_reset(ctx);
    assert_same_signal(call(ctx, COUNT), first, 0);
    tac_set_reset_point(ctx);
    free(call(ctx, COUNT).samples);
    tac_reset(ctx);
    assert_same_signal(call(ctx, COUNT), second, 0);
    free(first.samples);
    free(second.samples);
    tac_context_free(clone);
    tac_context_free(ctx);
    tac_graph_free(g);
}

static tac_value side_by_side(tac_value a, tac_value b)
{
    return tac_concat((tac_value[]){tac_narrow(a, 1, 0, 1), tac_narrow(b, 1, 0, 1)}, 2, 1);
}

static tac_value two_nodes(tac_value x, test_random *random)
{
    tac_value first = uniform(x, random);
    return side_by_side(first, uniform(x, random));
}

static tac_value called(tac_value x)
{
    tac_graph *callee = build_network(uniform, 0, TAC_ANY);
    tac_value y;
    tac_call(x.graph, callee, &x, 1, &y, 1);
    tac_graph_free(callee);
    return y;
}

static tac_value two_calls(tac_value x, test_random *random)
{
    (void)random;
    tac_value first = called(x);
    return side_by_side(first, called(x));
}

static tac_value call_then_node(tac_value x, test_random *random)
{
    tac_value first = called(x);
    return side_by_side(first, uniform(x, random));
}

static tac_value two_seeds(tac_value x, test_random *random)
{
    (void)random;
    return side_by_side(tac_uniform_noise(x, -1, 1, 7), tac_uniform_noise(x, -1, 1, 8));
}

static tac_value one_seed(tac_value x, test_random *random)
{
    (void)random;
    return side_by_side(tac_uniform_noise(x, -1, 1, UINT32_MAX),
                        tac_uniform_noise(x, -1, 1, UINT32_MAX));
}

static void only_equal_seeds_give_equal_numbers(void **state)
{
    (void)state;
    network *networks[] = {two_nodes, two_calls, call_then_node, two_seeds, one_seed};
    for (size_t i = 0; i < sizeof networks / sizeof *networks; i++) {
        recording y = first_call(networks[i], COUNT);
        if (networks[i] == one_seed)
            assert_memory_equal(y.samples, y.samples + COUNT, COUNT * sizeof(float));
        else
            assert_unrelated(y.samples, y.samples + COUNT, COUNT);
        free(y.samples);
    }
}

/* At another rate, and late. */
static tac_value sampled_latent(tac_value x, test_random *random)
{
    tac_value mean = convolve(x, random, 7, (tac_conv_options){.stride = {3}});
    return convolve(tac_add(mean, normal(mean, random)), random, 3, (tac_conv_options){0});
}

static tac_value time_first(tac_value x, test_random *random)
{
    return tac_add(x, tac_transpose(uniform(tac_transpose(x, TAC_ALL_AXES), random), TAC_ALL_AXES));
}

static tac_value one_gain_for_the_signal(tac_value x, test_random *random)
{
    return tac_mul(x, normal(tac_scalar(x, 0), random));
}

static void a_stream_draws_what_the_first_call_does(void **state)
{
    (void)state;
    network *networks[] = {uniform, sampled_latent, time_first, one_gain_for_the_signal};
    for (uint64_t seed = 0; seed < 4 * sizeof networks / sizeof *networks; seed++)
        assert_streams(networks[seed / 4], seed, 300, seed % 2 ? ~0U : 0);
}

static tac_value frame_by_frame(tac_value x, test_random *random)
{
    tac_value frame = tac_each_frame(x, 2);
    return tac_join_frames(tac_add(frame, uniform(frame, random)), 2);
}

static void each_frame_draws_anew(void **state)
{
    (void)state;
    tac_graph *g = build_network(frame_by_frame, 0, TAC_ANY);
    tac_context *ctx = compile_stream(g, NULL);
    recording quiet = silence(CHANNELS, 1000), y = call(ctx, 1000);
    assert_unrelated(y.samples, y.samples + 1, 999);
    tac_reset(ctx);
    assert_same_signal(run_in_blocks(ctx, quiet, 1000, &(test_random){1}), y, 0);
    free(quiet.samples);
    free(y.samples);
    tac_context_free(ctx);
    tac_graph_free(g);
}

/* The inner loop goes over channels, and has its noise from a node or from a call. */
static tac_value in_two_loops(tac_value x, test_random *random)
{
    tac_loop time = tac_loop_begin(x.graph, tac_dim_of(x, 2));
    tac_value frame = tac_loop_each(time, x, 2);
    tac_loop channels = tac_loop_begin(x.graph, CHANNELS);
    tac_value sample = tac_loop_each(channels, frame, 1);
    tac_value pair = tac_broadcast(sample, TAC_SHAPE(1, CHANNELS, 1));
    tac_value drawn = random->state ? tac_narrow(called(pair), 1, 0, 1) : uniform(sample, random);
    tac_value joined = tac_loop_join(channels, tac_add(sample, drawn), 1);
    tac_value y = tac_loop_join(time, joined, 2);
    return tac_add(y, tac_uniform_noise(y, 0, 1e-3, 0));
}

static void each_turn_of_a_loop_draws_anew(void **state)
{
    (void)state;
    for (uint64_t by_call = 0; by_call < 2; by_call++) {
        tac_graph *g = build_network(in_two_loops, by_call, TAC_ANY);
        recording quiet = silence(CHANNELS, 1000), y = run_offline(g, quiet);
        assert_unrelated(y.samples, y.samples + 1, 999);
        assert_unrelated(y.samples, y.samples + 1000, 1000);
        assert_streams(in_two_loops, by_call, 100, 0);
        free(quiet.samples);
        free(y.samples);
        tac_graph_free(g);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(noise_is_white_and_has_its_distribution),
        cmocka_unit_test(calls_differ_but_resets_and_clones_repeat),
        cmocka_unit_test(only_equal_seeds_give_equal_numbers),
        cmocka_unit_test(a_stream_draws_what_the_first_call_does),
        cmocka_unit_test(each_frame_draws_anew),
        cmocka_unit_test(each_turn_of_a_loop_draws_anew),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
