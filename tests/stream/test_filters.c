/* What recursive filters promise: their equations, stability, and the same bits in any blocks. */
#include "stream/streams.h"

#include <complex.h>
#include <stdlib.h>

static const tac_value none;
static const double pi = 3.14159265358979323846;

static void assert_elements(tac_value value, const double *wanted, size_t count)
{
    tac_tensor got;
    assert_true(tac_known_data(tac_cast(value, TAC_F64), &got));
    for (size_t i = 0; i < count; i++)
        assert_true(fabs(((const double *)got.data)[i] - wanted[i]) < 1e-6);
}

static void test_equations(void **state)
{
    tac_graph *g = *state;
    tac_value impulse = FLOATS(g, 1, 0, 0, 0);
    assert_elements(tac_iir(impulse, FLOATS(g, 2, 4), FLOATS(g, 2, -1, 0.5F), 0),
                    (double[]){1, 2.5, 1, -0.125}, 4);
    tac_value rows = FLOATS(g, 2, 4, 0, 2, -1, 0.5F, 0, 1, 1, 1, 0, 0);
    assert_elements(tac_iir_cascade(impulse, tac_reshape(rows, TAC_SHAPE(2, 6)), 0),
                    (double[]){0, 1, 3.5, 3.5}, 4);
    assert_elements(tac_linear_recurrence(impulse, FLOATS(g, 0.5F, 2, 0, 3), FLOATS(g, 4), 0),
                    (double[]){3, 6, 0, 0}, 4);

    tac_value bank = tac_reshape(FLOATS(g, 0.5F, -1), TAC_SHAPE(2, 1));
    assert_elements(tac_linear_recurrence(tac_unsqueeze(impulse, TAC_AXES(0)), bank, none, 1),
                    (double[]){1, 0.5, 0.25, 0.125, 1, -1, 1, -1}, 8);
}

/* The analogue filter that each is the bilinear transform of, where s is i at its frequency. */
static double complex prototype(tac_biquad_type type, double complex s, double q, double decibels)
{
    double a = pow(10, decibels / 40), slope = sqrt(a) / q;
    const double complex numerators[] = {1, s * s, s / q, s * s + 1, s * s - s / q + 1};
    if (type == TAC_PEAK)
        return (s * s + s * a / q + 1) / (s * s + s / (a * q) + 1);
    if (type == TAC_LOW_SHELF)
        return a * (s * s + slope * s + a) / (a * s * s + slope * s + 1);
    if (type == TAC_HIGH_SHELF)
        return a * (a * s * s + slope * s + 1) / (s * s + slope * s + a);
    return numerators[type] / (s * s + s / q + 1);
}

static void test_responses(void **state)
{
    enum { FRAMES = 1000 };
    const double centre = 0.04, q = 1.7, decibels = -7;
    static const double one[FRAMES] = {1};
    tac_value x = tac_constant(*state, tac_tensor_wrap(one, TAC_F64, TAC_SHAPE(FRAMES)));
    for (tac_biquad_type type = TAC_LOW_PASS; type <= TAC_HIGH_SHELF; type++) {
        tac_tensor response;
        assert_true(tac_known_data(tac_biquad(x, type, tac_scalar(x, centre), tac_scalar(x, q),
                                              tac_scalar(x, decibels), 0),
                                   &response));
        for (int step = 0; step < 25; step++) {
            double frequency = step * 0.02;
            double complex got = 0, s = I * tan(pi * frequency) / tan(pi * centre);
            for (int t = 0; t < FRAMES; t++)
                got += ((const double *)response.data)[t] * cexp(-2 * pi * I * frequency * t);
            assert_true(cabs(got - prototype(type, s, q, decibels)) < 1e-9);
        }
    }
}

/* After a look-ahead, so that the filters must sit out a warm-up. */
static tac_value late_filters(tac_value x, test_random *random)
{
    x = convolve(x, random, 7, (tac_conv_options){.size = sizeof(tac_conv_options)});
    x = tac_linear_recurrence(x, tac_sigmoid(x), tac_scalar(x, 3), 2);
    tac_value frequency = tac_mul(tac_sigmoid(x), tac_scalar(x, 0.25));
    x = tac_biquad(x, TAC_HIGH_PASS, frequency, none, none, 2);
    return tac_iir(x, FLOATS(x.graph, 0.5F, 0.25F), FLOATS(x.graph, 1, -0.5F, 0.25F), 2);
}

static void test_warm_up_leaves_the_state_alone(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 5; seed++)
        assert_int_equal(assert_streams(late_filters, seed, 200, 0).latency, 6);
}

static recording play(network *build, recording input, uint64_t blocks)
{
    tac_graph *g = build_network(build, 1, TAC_UPTO(LONGEST_BLOCK));
    tac_context *ctx = compile_stream(g, NULL);
    recording played = run_in_blocks(ctx, input, input.frames, &(test_random){blocks});
    tac_context_free(ctx);
    tac_graph_free(g);
    return played;
}

static tac_value rumble_filter(tac_value x, test_random *random)
{
    (void)random;
    return tac_biquad(x, TAC_HIGH_PASS, tac_scalar(x, 5.0 / 192000), none, none, 2);
}

static void test_a_low_pole_is_exact_in_any_blocks(void **state)
{
    (void)state;
    recording input = noise(&(test_random){1}, 20000);
    tac_graph *g = build_network(rumble_filter, 1, input.frames);
    recording wanted = run_offline(g, input), one = play(rumble_filter, input, 1),
              other = play(rumble_filter, input, 2);
    assert_memory_equal(one.samples, other.samples, sizeof(float[CHANNELS][20000]));
    for (int64_t i = 0; i < CHANNELS * input.frames; i++)
        assert_true(fabsf(one.samples[i] - wanted.samples[i]) < 2e-7F);
    tac_graph_free(g);
    free(input.samples);
    free(wanted.samples);
    free(one.samples);
    free(other.samples);
}

/* The frequency leaps with every frame, half the time out of range. */
static tac_value leaping_filter(tac_value x, test_random *random)
{
    (void)random;
    tac_value frequency = tac_sin(tac_mul(x, tac_scalar(x, 1000)));
    return tac_biquad(x, TAC_LOW_PASS, tac_mul(frequency, tac_scalar(x, 0.6)), tac_scalar(x, 10),
                      none, 2);
}

static void test_any_modulation_is_stable(void **state)
{
    (void)state;
    recording input = noise(&(test_random){1}, 20000), output = play(leaping_filter, input, 1);
    for (int64_t i = 0; i < CHANNELS * input.frames; i++)
        assert_true(fabsf(output.samples[i]) < 20);
    free(input.samples);
    free(output.samples);
}

static void assert_refused(tac_value value, const char *reason)
{
    tac_error error;
    assert_int_not_equal(tac_graph_error(value.graph, &error), TAC_OK);
    assert_contains(error.message, reason);
    tac_graph_free(value.graph);
}

static tac_value stereo(void)
{
    return tac_input(tac_graph_new(), "x", TAC_F32, TAC_SHAPE(2, TAC_ANY));
}

static void test_mistakes(void **state)
{
    (void)state;
    tac_value x = stereo();
    assert_refused(tac_iir(x, FLOATS(x.graph, 1), FLOATS(x.graph, 0, 1), 1), "a0 is 0");
    x = stereo();
    assert_refused(tac_iir(x, ramp(x.graph, TAC_SHAPE(2, 3)), FLOATS(x.graph, 1), 1),
                   "size 2 along its axis 1");
    x = stereo();
    assert_refused(tac_iir(x, ramp(x.graph, TAC_SHAPE(3, 1, 3)), FLOATS(x.graph, 1), 1),
                   "do not broadcast");
    x = stereo();
    assert_refused(tac_iir(x, ramp(x.graph, TAC_SHAPE(2000)), FLOATS(x.graph, 1), 1), "the order");
    x = stereo();
    assert_refused(tac_iir_cascade(x, ramp(x.graph, TAC_SHAPE(2, 5)), 1), "6");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GRAPH_TEST(test_equations),
        GRAPH_TEST(test_responses),
        cmocka_unit_test(test_warm_up_leaves_the_state_alone),
        cmocka_unit_test(test_a_low_pole_is_exact_in_any_blocks),
        cmocka_unit_test(test_any_modulation_is_stable),
        cmocka_unit_test(test_mistakes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
