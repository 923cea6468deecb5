/* tac_phase loses nothing, however long it runs. */
#include "streams.h"

#include <stdlib.h>

static tac_value phase(tac_value x, test_random *random)
{
    (void)random;
    return tac_phase(x, -1);
}

/* The frequencies are whole numbers of 2^-40 cycles, so integers give the true sum. They add up to
 * some 2^30 cycles, as 20 kHz does in 15 hours. */
static void the_phase_is_the_true_sum_to_its_last_bit(void **state)
{
    (void)state;
    enum { FRAMES = 1 << 16 };
    test_random random = {1};
    recording steps = silence(CHANNELS, FRAMES);
    for (int64_t i = 0; i < (int64_t)CHANNELS * FRAMES; i++)
        steps.samples[i] = ldexpf((float)random_between(&random, -(1 << 20), 1 << 23),
                                  (int)random_between(&random, -40, -3));
    tac_graph *g = build_network(phase, 0, TAC_ANY);
    tac_context *ctx = compile_stream(g, NULL);
    recording got = run_in_blocks(ctx, steps, FRAMES, &random);
    uint64_t sum = 0;
    for (int64_t i = 0; i < (int64_t)CHANNELS * FRAMES; i++) {
        sum = i % FRAMES ? sum : 0;
        assert_true(got.samples[i] == ldexpf((float)(sum >> 16 & 0xffffff), -24));
        sum += (uint64_t)(int64_t)ldexp(steps.samples[i], 40);
    }
    free(got.samples);
    free(steps.samples);
    tac_context_free(ctx);
    tac_graph_free(g);
}

static void a_bad_frequency_holds_the_phase(void **state)
{
    tac_graph *g = *state;
    tac_tensor data;
    assert_true(tac_known_data(tac_phase(FLOATS(g, -0.25F, NAN, INFINITY, 0.5F, 0), 0), &data));
    assert_memory_equal(data.data, ((float[]){0, 0.75F, 0.75F, 0.75F, 0.25F}), 5 * sizeof(float));
}

static tac_value late_oscillator(tac_value x, test_random *random)
{
    tac_value knob = tac_broadcast(tac_scalar(x, 0.01), tac_shape_of(x));
    tac_value cycle =
        tac_phase(tac_add(knob, tac_slice_axis(pad_time(x, 0, 3, 0), 2, 3, TAC_END)), 2);
    (void)random;
    return tac_sin(tac_mul(cycle, tac_scalar(x, 6.283185307179586)));
}

static void it_streams_after_a_latency(void **state)
{
    (void)state;
    assert_int_equal(assert_streams(late_oscillator, 1, 300, 0).latency, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_phase_is_the_true_sum_to_its_last_bit),
        GRAPH_TEST(a_bad_frequency_holds_the_phase),
        cmocka_unit_test(it_streams_after_a_latency),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
