/* Seeded random loops against the reference: offline and streamed, on the loop machine of each
 * instruction set and as steps. */
#include "streams.h"

#include <stdlib.h>
#include <tactus/inspect.h>

enum { FRAMES = 150, ALL_PASSES = 2 * TAC_PASS_MEMORY_SHARING - 1 };
enum { CARRIED = 3, VALUES = 14 };

#define PICK(r, array) (array)[random_between(r, 0, sizeof(array) / sizeof *(array) - 1)]

static tac_value scaled(tac_value x, double factor)
{
    return tac_mul(x, tac_scalar(x, factor));
}

/* No step has a gain above 1, or a jump, so that rounding does not build up. */
static tac_value elementwise_step(tac_loop loop, tac_value x, tac_value y, test_random *r)
{
    tac_value one = tac_scalar(x, 1), less = tac_less(x, y), at_most = tac_less_equal(y, x);
    tac_value fixed = tac_abs(weights_like(x, r, tac_shape_of(x)));
    tac_value choices[] = {
        scaled(tac_add(x, y), 0.5),
        tac_sub(scaled(x, 0.5), scaled(y, 0.25)),
        tac_sub(tac_mul(fixed, x), fixed),
        tac_sub(fixed, tac_mul(tac_tanh(x), tac_sigmoid(y))),
        tac_max(x, tac_neg(y)),
        tac_min(tac_abs(x), y),
        tac_select(less, x, y),
        tac_select(tac_and(tac_not(less), at_most), x, y),
        tac_select(tac_xor(less, tac_or(at_most, tac_equal(x, y))), x, fixed),
        tac_mul(tac_cast(tac_cast(x, TAC_BOOL), TAC_F32), x),
        tac_mul(tac_sign(x), x),
        tac_add(tac_floor(fixed), tac_prelu(x, fixed)),
        tac_div(x, tac_add(one, tac_abs(x))),
        tac_sqrt(tac_add(one, tac_mul(x, x))),
        tac_exp(tac_neg(tac_abs(x))),
        tac_log(tac_add(one, tac_abs(x))),
        tac_sin(x),
        scaled(tac_erf(x), 0.8),
        tac_loop_delay(loop, x, scaled(fixed, 40), 17),
        tac_loop_delay(loop, tac_tanh(x), scaled(tac_tanh(y), 0.2), 1),
    };
    return PICK(r, choices);
}

static tac_value inner_loop(tac_value x, tac_value y)
{
    tac_loop loop = tac_loop_begin(x.graph, tac_dim_of(x, 1));
    tac_value kept = tac_loop_carry(loop, tac_narrow(y, 1, 0, 1));
    tac_loop_update(kept, scaled(tac_add(kept, tac_loop_each(loop, x, 1)), 0.5));
    return scaled(tac_sub(tac_loop_join(loop, kept, 1), tac_loop_last(loop, kept)), 0.5);
}

static tac_value mixing_step(tac_value x, tac_value y, test_random *r)
{
    tac_dim width = tac_dim_of(x, 1);
    tac_value first = tac_narrow(x, 1, 0, 1), rest = tac_narrow(y, 1, 1, width - 1);
    tac_value matrix = scaled(weights_like(x, r, TAC_SHAPE(width, width)), 1 / (double)width);
    tac_value choices[] = {
        tac_concat((tac_value[]){rest, first}, 2, 1),
        tac_slice_assign(y, &(tac_range){1, 0, 1, 1}, 1, first),
        tac_pad(rest, TAC_SHAPE(0, 1, 0), TAC_SHAPE(0, 0, 0), NULL),
        tac_reverse(x, TAC_AXES(1)),
        tac_matmul(matrix, x),
        tac_transpose(tac_matmul(tac_transpose(x, TAC_AXES(0, 2, 1)), matrix), TAC_AXES(0, 2, 1)),
        tac_min(y, tac_reduce_max(x, TAC_AXES(1), true)),
        tac_broadcast(scaled(tac_reduce_sum(x, TAC_AXES(1), true), 1 / (double)width),
                      tac_shape_of(x)),
        tac_softmax(x, 1),
        inner_loop(x, y),
    };
    return PICK(r, choices);
}

/* Two signals of different latencies enter it, and two results leave. */
static tac_value random_loop(tac_value x, test_random *r)
{
    const tac_dim widths[] = {1, 2, 3, 5, 11, 40}, width = PICK(r, widths);
    bool mixes = width > 1 && random_bits(r) % 2;
    tac_value late = random_bits(r) % 2
                         ? convolve(x, r, 5, (tac_conv_options){.padding = TAC_PADDING_SAME_UPPER})
                         : x;
    tac_loop loop = tac_loop_begin(x.graph, tac_dim_of(x, 2));
    tac_shape shape = TAC_SHAPE(1, width, 1);
    tac_value values[VALUES];
    int count = 0;
    for (; count < CARRIED; count++)
        values[count] = tac_loop_carry(loop, weights_like(x, r, shape));
    values[count++] =
        tac_matmul(weights_like(x, r, TAC_SHAPE(width, CHANNELS)), tac_loop_each(loop, x, 2));
    values[count++] = tac_broadcast(tac_loop_each(loop, tac_narrow(late, 1, 1, 1), -1), shape);
    values[count++] = weights_like(x, r, shape);
    for (; count < VALUES; count++) {
        tac_value a = values[random_between(r, 0, count - 1)];
        tac_value b = values[random_between(r, 0, count - 1)];
        values[count] = mixes && random_bits(r) % 3 == 0 ? mixing_step(a, b, r)
                                                         : elementwise_step(loop, a, b, r);
    }
    for (int i = 0; i < CARRIED; i++) {
        tac_value next = PICK(r, values);
        if (random_bits(r) % 8)
            tac_loop_update(values[i], random_bits(r) % 4 ? scaled(next, 0.9) : next);
    }
    tac_value first = tac_loop_join(loop, PICK(r, values), 2);
    tac_value sum = tac_add(first, tac_loop_join(loop, tac_sub(values[VALUES - 1], *values), 2));
    return tac_matmul(weights_like(x, r, TAC_SHAPE(CHANNELS, width)), sum);
}

static tac_value two_loops(tac_value x, test_random *r)
{
    return random_loop(tac_tanh(random_loop(x, r)), r);
}

static uint32_t some_passes(uint64_t seed)
{
    return seed % 3 ? 0 : (uint32_t)random_bits(&(test_random){seed}) & ALL_PASSES;
}

static bool has_kernel(const tac_context *ctx, const char *kernel)
{
    tac_step_info step = TAC_INIT(tac_step_info);
    for (size_t i = 0; tac_context_step(ctx, i, &step); i++)
        if (strcmp(step.kernel, kernel) == 0)
            return true;
    return false;
}

static void loops_run_offline(void **state)
{
    (void)state;
    const char *const sets[] = {"portable", "avx2", NULL};
    uint64_t on_machine = 0, delays_as_steps = 0;
    for (uint64_t seed = 0; seed < trial_count(200); seed++) {
        test_random random = {seed};
        tac_graph *g = build_network(seed % 5 ? random_loop : two_loops, seed, TAC_UPTO(FRAMES));
        recording input = noise(&random, random_between(&random, 1, FRAMES));
        recording wanted = run_offline(g, input);
        for (size_t i = 0; i < sizeof sets / sizeof *sets; i++) {
            tac_error error;
            tac_context *ctx = tac_compile(g,
                                           TAC_OPTIONS(tac_compile_options, .isa = sets[i],
                                                       .precise_math = seed % 7 == 0,
                                                       .disabled_passes = some_passes(seed)),
                                           &error);
            if (!ctx)
                fail_msg("seed %d: %s", (int)seed, error.message);
            on_machine += has_kernel(ctx, "loop");
            delays_as_steps += has_kernel(ctx, "delay");
            for (int call = 0; call < 2; call++) {
                recording got = silence(CHANNELS, input.frames);
                tac_shape shape = TAC_SHAPE(1, CHANNELS, input.frames);
                tac_tensor args[] = {tac_tensor_wrap(got.samples, TAC_F32, shape),
                                     tac_tensor_wrap(input.samples, TAC_F32, shape)};
                assert_int_equal(tac_execute(ctx, args, 2), TAC_OK);
                assert_same_signal(got, wanted, seed);
            }
            tac_context_free(ctx);
        }
        tac_graph_free(g);
        free(input.samples);
        free(wanted.samples);
    }
    assert_true(on_machine > trial_count(200) && delays_as_steps > trial_count(20));
}

static void loops_stream(void **state)
{
    (void)state;
    for (uint64_t seed = 1000; seed < 1000 + trial_count(200); seed++)
        assert_streams(seed % 5 ? random_loop : two_loops, seed, FRAMES, some_passes(seed));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loops_run_offline),
        cmocka_unit_test(loops_stream),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
