/* Seeded random loops with linear feedback, spelled in many ways. Each must become filters, and
 * give what the reference gives for the loop. */
#include "stream/streams.h"

#include <tactus/inspect.h>

enum { MOST_STATES = 4, MOST_CARRIED = 32 };

typedef struct writer {
    tac_loop loop;
    test_random *random;
    tac_value carried[MOST_CARRIED], next[MOST_CARRIED];
    int count;
} writer;

static bool one_in(const writer *w, int64_t n)
{
    return random_between(w->random, 1, n) == 1;
}

/* From -1 to 1, for all channels or for each. */
static tac_value number(const writer *w)
{
    return random_weights(w->loop.graph, w->random,
                          one_in(w, 2) ? TAC_SCALAR : TAC_SHAPE(CHANNELS, 1));
}

static tac_value times(tac_value x, double factor)
{
    return tac_mul(x, tac_scalar(x, factor));
}

/* No larger than x. `u` may steer it. */
static tac_value scaled(const writer *w, tac_value x, tac_value u)
{
    tac_value factor = tac_tanh(number(w));
    switch (random_between(w->random, 0, 9)) {
    case 0:
        return tac_div(x, tac_add(tac_abs(factor), tac_scalar(x, 1)));
    case 1:
        return tac_neg(tac_mul(factor, x));
    case 2:
        return tac_reshape(tac_mul(tac_squeeze(x, TAC_AXES(0)), factor), tac_shape_of(x));
    case 3:
        return tac_sub(x, tac_mul(x, tac_abs(factor)));
    case 4:
        return tac_mul(tac_sigmoid(u), x);
    case 5:
        return tac_select(tac_less(u, factor), x, tac_scalar(x, 0));
    default:
        return tac_mul(x, factor);
    }
}

static tac_value plus(const writer *w, tac_value a, tac_value b)
{
    return one_in(w, 3) ? tac_sub(a, b) : one_in(w, 2) ? tac_add(a, b) : tac_add(b, a);
}

static int carry(writer *w)
{
    tac_value initial = one_in(w, 2) ? number(w) : times(number(w), 0);
    w->carried[w->count] =
        tac_loop_carry(w->loop, tac_broadcast(initial, TAC_SHAPE(1, CHANNELS, 1)));
    return w->count++;
}

static tac_value delayed(writer *w, tac_value x)
{
    int at = carry(w);
    w->next[at] = x;
    return w->carried[at];
}

static tac_value drive(writer *w, tac_value u)
{
    switch (random_between(w->random, 0, 7)) {
    case 0:
        return tac_tanh(u);
    case 1:
        return tac_add(u, number(w));
    case 2:
        return plus(w, u, delayed(w, u));
    default:
        return tac_mul(u, number(w));
    }
}

/* Each state is a carried value. Some are only passed on, as in a direct form. */
static tac_value separate_states(writer *w, tac_value u)
{
    int order = (int)random_between(w->random, 1, MOST_STATES), first = w->count;
    for (int i = 0; i < order; i++)
        carry(w);
    const tac_value *states = w->carried + first;
    for (int i = 0; i < order; i++) {
        tac_value sum = states[(i + 1) % order];
        if (i == 0 || one_in(w, 2)) {
            for (int j = 0; j < order; j++)
                sum = one_in(w, 3) ? sum : plus(w, sum, scaled(w, states[j], u));
            sum = times(sum, 1.0 / (order + 2));
            sum = i > 0 && one_in(w, 2) ? sum : plus(w, sum, drive(w, u));
        }
        w->next[first + i] = sum;
    }
    tac_value y = w->next[first];
    return one_in(w, 2) ? y : plus(w, plus(w, y, scaled(w, states[order - 1], u)), u);
}

/* The channels are the states, and mix. */
static tac_value packed_states(writer *w, tac_value u)
{
    int at = carry(w);
    tac_value h = w->carried[at], mixed;
    tac_value matrix =
        tac_tanh(random_weights(w->loop.graph, w->random, TAC_SHAPE(CHANNELS, CHANNELS)));
    if (one_in(w, 3))
        mixed = tac_matmul(matrix, h);
    else if (one_in(w, 2))
        mixed = tac_sub(h, tac_reduce_mean(h, TAC_AXES(1), TAC_KEEP_AXES));
    else
        mixed = tac_concat((tac_value[]){tac_narrow(h, 1, 1, 1), tac_narrow(h, 1, 0, 1)}, 2, 1);
    u = one_in(w, 2) ? u : tac_narrow(u, 1, 0, 1);
    return w->next[at] = plus(w, times(mixed, 0.45), tac_mul(u, number(w)));
}

static tac_value linear_loop(tac_value x, test_random *random)
{
    writer w = {.loop = tac_loop_begin(x.graph, tac_dim_of(x, 2)), .random = random};
    tac_value y = tac_loop_each(w.loop, x, 2);
    for (int64_t stages = random_between(random, 1, 3); stages > 0; stages--) {
        tac_value out = one_in(&w, 4) ? packed_states(&w, y) : separate_states(&w, y);
        y = one_in(&w, 4) ? tac_add(out, y) : one_in(&w, 4) ? tac_sin(out) : out;
    }
    for (int i = 0; i < w.count; i++)
        tac_loop_update(w.carried[i], w.next[i]);
    return tac_loop_join(w.loop, y, 2);
}

static int count_nodes(network *build, uint64_t seed, const char *op)
{
    tac_graph *g = build_network(build, seed, TAC_UPTO(LONGEST_BLOCK));
    tac_context *ctx = compile_stream(g, TAC_OPTIONS(tac_compile_options, .keep_plan = true));
    tac_node_info node = TAC_INIT(tac_node_info);
    int count = 0;
    for (uint32_t id = 1; tac_graph_node(tac_context_graph(ctx), id, &node); id++)
        count += strcmp(node.op, op) == 0;
    tac_context_free(ctx);
    tac_graph_free(g);
    return count;
}

static void test_random_bodies(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 200; seed++) {
        if (count_nodes(linear_loop, seed, "loop") != 0)
            fail_msg("seed %d is still a loop", (int)seed);
        assert_streams(linear_loop, seed, 60, 0);
    }
}

static tac_value at_rest(tac_loop loop, tac_value like)
{
    return tac_loop_carry(loop, tac_broadcast(tac_scalar(like, 0), TAC_SHAPE(1, CHANNELS, 1)));
}

static tac_value three_biquads(tac_value x, test_random *random)
{
    (void)random;
    tac_loop loop = tac_loop_begin(x.graph, tac_dim_of(x, 2));
    tac_value u = tac_loop_each(loop, x, 2);
    for (int section = 0; section < 3; section++) {
        tac_value first = at_rest(loop, x), second = at_rest(loop, x);
        tac_value y = tac_add(times(u, 0.2), first);
        tac_loop_update(first, tac_add(tac_add(times(u, 0.4), times(y, 1.2)), second));
        tac_loop_update(second, tac_sub(times(u, 0.3), times(y, 0.5)));
        u = y;
    }
    return tac_loop_join(loop, u, 2);
}

/* As torchaudio has it: a convolution, and then a loop for the poles. */
static tac_value zeros_then_poles(tac_value x, test_random *random)
{
    for (int section = 0; section < 2; section++) {
        tac_value taps = random_weights(x.graph, random, TAC_SHAPE(CHANNELS, 1, 3 - section));
        x = tac_conv(pad_time(x, 2 - section, 0, 0), taps,
                     TAC_OPTIONS(tac_conv_options, .groups = CHANNELS));
        tac_loop loop = tac_loop_begin(x.graph, tac_dim_of(x, 2));
        tac_value old = at_rest(loop, x), older = at_rest(loop, x);
        tac_value y =
            tac_sub(tac_add(tac_loop_each(loop, x, 2), times(old, 0.7)), times(older, 0.3));
        tac_loop_update(old, y);
        tac_loop_update(older, old);
        x = tac_loop_join(loop, y, 2);
    }
    return x;
}

static void test_sections_become_one_cascade(void **state)
{
    (void)state;
    network *const networks[] = {three_biquads, zeros_then_poles};
    for (size_t i = 0; i < 2; i++) {
        assert_int_equal(count_nodes(networks[i], 1, "iir"), 1);
        assert_int_equal(count_nodes(networks[i], 1, "conv") + count_nodes(networks[i], 1, "mul"),
                         0);
        assert_streams(networks[i], 1, 100, 0);
    }
}

static tac_value squared_feedback(tac_value x, test_random *random)
{
    writer w = {.loop = tac_loop_begin(x.graph, tac_dim_of(x, 2)), .random = random};
    int at = carry(&w);
    tac_value h = w.carried[at];
    tac_value y = tac_add(times(tac_mul(h, h), 0.1), tac_loop_each(w.loop, x, 2));
    tac_loop_update(h, y);
    return tac_loop_join(w.loop, y, 2);
}

static void test_other_feedback_is_left_alone(void **state)
{
    (void)state;
    assert_int_equal(count_nodes(squared_feedback, 1, "iir"), 0);
    assert_streams(squared_feedback, 1, 100, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_random_bodies),
        cmocka_unit_test(test_sections_become_one_cascade),
        cmocka_unit_test(test_other_feedback_is_left_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
