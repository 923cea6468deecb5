/* Attention becomes one step however it is spelled, and its memory grows only with the tokens. */
#include "passes/fixture.h"

#include <math.h>
#include <string.h>

enum { HEADS = 2, WIDTH = 8, FEW_TOKENS = 70 };

/* Each is [2, HEADS, tokens, WIDTH]. */
typedef struct heads {
    random_graph *r;
    tac_dim tokens;
    tac_value q, k, v;
} heads;

typedef tac_value spelling(const heads *h);

static tac_value turned(tac_value x)
{
    return tac_transpose(x, tac_shape_of(x).rank == 3 ? TAC_AXES(0, 2, 1) : TAC_AXES(0, 1, 3, 2));
}

static tac_value times(tac_value x, double number)
{
    return tac_mul(x, tac_scalar(x, number));
}

static tac_value products(const heads *h)
{
    return tac_matmul(h->q, turned(h->k));
}

static tac_value attended(const heads *h, tac_value scores)
{
    return tac_matmul(tac_softmax(scores, -1), h->v);
}

/* How far each key is behind each query. */
static tac_value ages(const heads *h)
{
    tac_value positions = tac_iota(h->r->g, h->tokens);
    return tac_sub(tac_unsqueeze(positions, TAC_AXES(1)), positions);
}

static tac_value is_past(const heads *h)
{
    tac_value positions = tac_iota(h->r->g, h->tokens);
    return tac_less_equal(positions, tac_unsqueeze(positions, TAC_AXES(1)));
}

static tac_value padding(const heads *h)
{
    return input(h->r, TAC_SHAPE(2, 1, 1, h->tokens));
}

static tac_value split_scale(const heads *h)
{
    return attended(h, tac_matmul(times(h->q, 0.6), times(turned(h->k), 0.6)));
}

static tac_value padded(const heads *h)
{
    return attended(h, tac_add(tac_div(products(h), tac_scalar(h->q, 3)), padding(h)));
}

static tac_value triangle(const heads *h)
{
    tac_value zero = tac_scalar(h->q, 0);
    tac_value ones = tac_broadcast(tac_scalar(h->q, 1), TAC_SHAPE(h->tokens, h->tokens));
    tac_value barred = tac_equal(tac_triangular(ones, TAC_LOWER, (tac_value){0}), zero);
    return attended(h, tac_add(products(h), tac_select(barred, tac_scalar(zero, -INFINITY), zero)));
}

/* A mask that is expanded first and inverted after, with a guard on the weights. */
static tac_value expanded(const heads *h)
{
    tac_value zero = tac_scalar(h->q, 0);
    tac_value allowed = tac_and(tac_greater(padding(h), zero), is_past(h));
    allowed = tac_broadcast(allowed, TAC_SHAPE(2, HEADS, h->tokens, h->tokens));
    tac_value bias = tac_select(tac_not(allowed), tac_scalar(zero, -INFINITY), zero);
    tac_value weights = tac_softmax(tac_add(bias, products(h)), -1);
    return tac_matmul(tac_select(tac_is_nan(weights), zero, weights), h->v);
}

static tac_value filled_twice(const heads *h)
{
    tac_value zero = tac_scalar(h->q, 0), barred = tac_less(padding(h), zero);
    tac_value weights = tac_softmax(tac_select(barred, tac_scalar(zero, -1e9), products(h)), -1);
    return tac_matmul(tac_select(barred, zero, weights), h->v);
}

static tac_value sloped(const heads *h)
{
    tac_value distance = tac_cast(tac_abs(ages(h)), TAC_F32);
    tac_value slopes = times(tac_abs(weights(h->r, TAC_SHAPE(HEADS, 1, 1))), 0.25);
    return attended(h, tac_sub(products(h), tac_mul(slopes, distance)));
}

/* Its offset is past what f32 counts, and known only at the call. */
static tac_value far_offset(const heads *h)
{
    tac_value offset = tac_cast(times(input(h->r, TAC_SCALAR), 0x1p40), TAC_I64);
    tac_value allowed = tac_less_equal(tac_add(ages(h), offset), tac_scalar(offset, 3));
    return attended(h, tac_select(allowed, products(h), tac_scalar(h->q, -1e4)));
}

static tac_value merged_heads(const heads *h)
{
    tac_shape flat = TAC_SHAPE(2 * HEADS, h->tokens, WIDTH);
    tac_value scores = tac_matmul(tac_reshape(h->q, flat), turned(tac_reshape(h->k, flat)));
    scores = tac_reshape(scores, TAC_SHAPE(2, HEADS, h->tokens, h->tokens));
    scores = tac_select(is_past(h), tac_add(scores, padding(h)), tac_scalar(h->q, -1e4));
    scores = tac_reshape(scores, TAC_SHAPE(2 * HEADS, h->tokens, h->tokens));
    return tac_matmul(tac_softmax(scores, -1), tac_reshape(h->v, flat));
}

static tac_value keys_first(const heads *h)
{
    tac_value scores = tac_add(tac_matmul(h->k, turned(h->q)), turned(padding(h)));
    return tac_matmul(turned(h->v), tac_softmax(scores, 2));
}

static tac_value by_the_builder(const heads *h)
{
    tac_value k = tac_narrow(h->k, 1, 0, 1), v = tac_narrow(h->v, 1, 0, 1);
    return tac_attention(h->q, k, v,
                         TAC_OPTIONS(tac_attention_options, .mask = is_past(h), .softcap = 5))
        .result;
}

static void build(random_graph *r, spelling *spell, tac_dim tokens)
{
    start_again(r);
    tokens = tokens ? tokens : flexible(r, FEW_TOKENS);
    tac_shape shape = TAC_SHAPE(2, HEADS, tokens, WIDTH);
    heads h = {.r = r, .tokens = tokens};
    h.q = input(r, shape);
    h.k = input(r, shape);
    h.v = input(r, shape);
    output_within(r, spell(&h), 1e-4);
}

static size_t memory_of(const tac_graph *g)
{
    tac_context *ctx = tac_compile(g, NULL, NULL);
    assert_non_null(ctx);
    tac_plan_info plan = TAC_INIT(tac_plan_info);
    tac_context_plan(ctx, &plan);
    tac_context_free(ctx);
    return plan.arena_bytes + plan.weight_bytes;
}

GRAPH_TEST(every_spelling_is_one_step_in_little_memory)
{
    static spelling *const spellings[] = {split_scale,  padded,        triangle,   expanded,
                                          filled_twice, sloped,        far_offset, merged_heads,
                                          keys_first,   by_the_builder};
    for (size_t i = 0; i < sizeof spellings / sizeof *spellings; i++) {
        for (int is_fixed = 0; is_fixed < 2; is_fixed++) {
            build(r, spellings[i], is_fixed ? FEW_TOKENS : 0);
            compiled c = compile_without(r, 0);
            if (!strstr(c.kernels, "attention") || strstr(c.kernels, "softmax"))
                fail_msg("spelling %d is %s", (int)i, c.kernels);
        }
        for (int is_longer = 0; is_longer < 2; is_longer++) {
            tac_dim tokens = is_longer ? 10240 : 4096;
            build(r, spellings[i], tokens);
            if (memory_of(r->g) > 100 * (size_t)tokens)
                fail_msg("spelling %d takes %d bytes", (int)i, (int)memory_of(r->g));
        }
    }
}

GRAPH_TEST(shared_heads_are_not_copied)
{
    tac_value q = input(r, TAC_SHAPE(2, 6, 3, WIDTH)), k = input(r, TAC_SHAPE(2, 2, 90, WIDTH));
    output_within(r, tac_attention(q, k, input(r, tac_shape_of(k)), NULL).result, 1e-4);
    compiled c = compile_without(r, 0);
    assert_int_equal(c.plan.step_count, 1);
    assert_int_equal(c.plan.arena_bytes, 0);
}

static tac_value weights_read_too(const heads *h)
{
    tac_attended a = tac_attention(h->q, h->k, h->v, NULL);
    output_within(h->r, a.weights, 1e-5);
    return a.result;
}

static tac_value softmax_over_queries(const heads *h)
{
    return tac_matmul(tac_softmax(products(h), 2), h->v);
}

static tac_value weights_squared(const heads *h)
{
    tac_value weights = tac_softmax(products(h), -1);
    return tac_matmul(tac_mul(weights, weights), h->v);
}

GRAPH_TEST(what_is_not_attention_is_left_alone)
{
    static spelling *const others[] = {weights_read_too, softmax_over_queries, weights_squared};
    for (size_t i = 0; i < sizeof others / sizeof *others; i++) {
        build(r, others[i], 9);
        compiled c = compile_without(r, 0);
        assert_null(strstr(c.kernels, "attention"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_is_one_step_in_little_memory),
        cmocka_unit_test(shared_heads_are_not_copied),
        cmocka_unit_test(what_is_not_attention_is_left_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
