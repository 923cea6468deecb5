/* Seeded random effects: the parts of dsp.h in series, side by side and inside each other. */
#include "streams.h"

enum { SEEDS = 60, FRAMES = 150 };

static const tac_value NONE = {0};

static tac_value times(tac_value x, double factor)
{
    return tac_mul(x, tac_scalar(x, factor));
}

static bool one_in(test_random *r, int64_t n)
{
    return random_between(r, 1, n) == 1;
}

/* A constant, or a frame near the signal's start. */
static tac_value starting_frame(tac_value x, test_random *r)
{
    return one_in(r, 3) ? weights_like(x, r, TAC_SHAPE(1, CHANNELS, 1))
                        : tac_narrow(x, 2, one_in(r, 2) ? 0 : random_between(r, 1, 5), 1);
}

/* From `least` to `greatest`: a constant, one for each channel, or a signal. */
static tac_value setting(tac_value x, test_random *r, double least, double greatest)
{
    tac_value v = one_in(r, 3)   ? x
                  : one_in(r, 2) ? starting_frame(x, r)
                                 : weights_like(x, r, TAC_SCALAR);
    return tac_add(times(tac_sigmoid(v), greatest - least), tac_scalar(x, least));
}

static tac_value biquad(tac_value x, test_random *r)
{
    tac_biquad_type type = (tac_biquad_type)random_between(r, TAC_LOW_PASS, TAC_HIGH_SHELF);
    tac_value frequency = setting(x, r, 0.02, 0.3);
    return tac_biquad(x, type, frequency, NONE, setting(x, r, -3, 3), -1);
}

static tac_value smoother(tac_value x, test_random *r)
{
    tac_value decay = setting(x, r, 0.2, 0.9);
    return tac_linear_recurrence(times(x, 0.4), decay, starting_frame(x, r), -1);
}

static tac_value follower(tac_value x, test_random *r)
{
    tac_loop loop = tac_loop_begin(x.graph, tac_dim_of(x, -1));
    tac_value peak = tac_loop_carry(loop, starting_frame(x, r));
    tac_value frame = one_in(r, 4) ? starting_frame(x, r) : tac_loop_each(loop, x, -1);
    tac_value next = tac_max(frame, times(peak, 0.9));
    tac_loop_update(peak, next);
    return tac_loop_join(loop, one_in(r, 2) ? next : peak, -1);
}

/* Its feedback is linear, so it becomes a filter of two states. */
static tac_value resonator(tac_value x, test_random *r)
{
    tac_value gain = setting(x, r, 0.2, 0.6);
    tac_loop loop = tac_loop_begin(x.graph, tac_dim_of(x, -1));
    if (tac_shape_of(gain).rank > 0 && tac_dim_of(gain, -1) != 1)
        gain = tac_loop_each(loop, gain, -1);
    tac_value a = tac_loop_carry(loop, starting_frame(x, r));
    tac_value b = tac_loop_carry(loop, starting_frame(x, r));
    tac_value next = tac_add(tac_loop_each(loop, x, -1), tac_sub(tac_mul(a, gain), times(b, 0.3)));
    tac_loop_update(a, next);
    tac_loop_update(b, a);
    return tac_loop_join(loop, next, -1);
}

static tac_value echo(tac_value x, test_random *r)
{
    tac_value frames = setting(x, r, 3, 6);
    return tac_delay(x, frames, one_in(r, 2) ? NONE : setting(x, r, 0, 0.5), 9, -1);
}

static tac_value room(tac_value x, test_random *r)
{
    int64_t taps = one_in(r, 2) ? 5 : 400;
    return tac_fir(x, times(weights_like(x, r, TAC_SHAPE(CHANNELS, taps)), 0.2), -1);
}

static tac_value look_ahead(tac_value x, test_random *r)
{
    return convolve(x, r, random_between(r, 2, 9),
                    (tac_conv_options){.padding = TAC_PADDING_SAME_UPPER});
}

static tac_value dither(tac_value x, test_random *r)
{
    return tac_add(x, tac_uniform_noise(x, -0.1, 0.1, (uint32_t)random_between(r, 0, 2)));
}

static tac_value tremolo(tac_value x, test_random *r)
{
    tac_value cycle = tac_phase(tac_broadcast(setting(x, r, 0.01, 0.02), tac_shape_of(x)), -1);
    return tac_mul(x, tac_sin(times(cycle, 6.283185307179586)));
}

static tac_value chain(tac_value x, test_random *r, int depth)
{
    static network *const parts[] = {biquad, smoother,   follower, resonator, echo,
                                     room,   look_ahead, dither,   tremolo};
    for (int64_t left = random_between(r, 1, 3); left > 0; left--) {
        if (depth > 0 && one_in(r, 4)) {
            int factor = (int)random_between(r, 2, 3);
            x = tac_downsample(chain(tac_upsample(x, factor, -1), r, depth - 1), factor, -1);
        } else if (depth > 0 && one_in(r, 4)) {
            x = times(tac_add(x, chain(x, r, depth - 1)), 0.5);
        } else {
            x = parts[random_between(r, 0, sizeof parts / sizeof *parts - 1)](x, r);
        }
    }
    return x;
}

static tac_value effect(tac_value x, test_random *r)
{
    return chain(x, r, 2);
}

static void effects_stream(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= SEEDS; seed++)
        assert_streams(effect, seed, FRAMES, seed % 5 ? 0 : TAC_PASS_SIMPLIFY | TAC_PASS_FUSION);
}

/* It starts where the knob is, and so does not glide in from zero. */
static void a_smoother_starts_at_its_knob(void **state)
{
    tac_graph *g = *state;
    tac_value x = tac_input(g, "x", TAC_F32, TAC_SHAPE(TAC_ANY));
    tac_value knob = tac_input(g, "knob", TAC_F32, TAC_SHAPE(1));
    tac_value halves = tac_broadcast(times(knob, 0.5), tac_shape_of(x));
    tac_output("y", tac_mul(x, tac_linear_recurrence(halves, tac_scalar(x, 0.5), knob, 0)));
    tac_context *ctx = compile_stream(g, NULL);
    float ones[] = {1, 1}, got[4], settings[] = {8, 0};
    for (ptrdiff_t i = 0; i < 2; i++) {
        tac_tensor args[] = {tac_tensor_wrap(got + 2 * i, TAC_F32, TAC_SHAPE(2)),
                             tac_tensor_wrap(ones, TAC_F32, TAC_SHAPE(2)),
                             tac_tensor_wrap(settings + i, TAC_F32, TAC_SHAPE(1))};
        assert_int_equal(tac_execute(ctx, args, 3), TAC_OK);
    }
    assert_memory_equal(got, ((float[]){8, 8, 4, 2}), sizeof got);
    tac_context_free(ctx);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(effects_stream),
        GRAPH_TEST(a_smoother_starts_at_its_knob),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
