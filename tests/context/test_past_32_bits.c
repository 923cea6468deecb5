/* Sizes that come to a little over 2^32 bytes, which a size_t of 32 bits would take for that
 * little. Each must be refused, here by an allocator that has only small blocks. */
#include "support/testing.h"

#include <stdlib.h>

#define PAST_32_BITS (((tac_dim)1 << 32) + 4)

static void *allocate_small(void *user, size_t bytes)
{
    (void)user;
    return bytes <= 1 << 24 ? malloc(bytes) : NULL;
}

static void release(void *user, void *memory)
{
    (void)user;
    free(memory);
}

static const tac_allocator small = {allocate_small, release, NULL};

static void assert_no_room(tac_status status)
{
    assert_true(status == TAC_ERR_MEMORY || status == TAC_ERR_LIMIT);
}

static tac_context *compile(tac_graph *g, uint32_t disabled_passes, tac_error *error)
{
    tac_context *ctx =
        tac_compile(g,
                    TAC_OPTIONS(tac_compile_options, .allocator = small, .memory_limit = SIZE_MAX,
                                .disabled_passes = disabled_passes),
                    error);
    tac_graph_free(g);
    return ctx;
}

static void constant(void **state)
{
    (void)state;
    tac_graph *g = tac_graph_new_with(&small);
    tac_constant(
        g, tac_tensor_wrap_strided(&(float){1}, TAC_F32, TAC_SHAPE(PAST_32_BITS), TAC_SHAPE(0)));
    assert_no_room(tac_graph_error(g, NULL));
    tac_graph_free(g);
}

static void evaluated_value(void **state)
{
    (void)state;
    tac_graph *g = tac_graph_new_with(&small);
    tac_value wide =
        tac_broadcast(tac_input(g, "x", TAC_F32, TAC_SHAPE(1)), TAC_SHAPE(PAST_32_BITS));
    tac_output("y", tac_reduce_sum(tac_exp(wide), TAC_AXES(0), TAC_KEEP_AXES));
    float x = 0, y = 0;
    const tac_tensor args[] = {tac_tensor_wrap(&y, TAC_F32, TAC_SHAPE(1)),
                               tac_tensor_wrap(&x, TAC_F32, TAC_SHAPE(1))};
    assert_no_room(tac_evaluate(g, args, 2, NULL));
    tac_graph_free(g);
}

/* Sixteen values of this length are alive at once. */
static tac_graph *many_alive(tac_dim length)
{
    enum { ALIVE = 16 };
    tac_graph *g = tac_graph_new_with(&small);
    tac_value values[ALIVE] = {tac_softmax(tac_input(g, "x", TAC_F32, TAC_SHAPE(length)), 0)};
    for (int i = 1; i < ALIVE; i++)
        values[i] = tac_softmax(values[i - 1], 0);
    tac_value sum = values[ALIVE - 1];
    for (int i = 0; i < ALIVE - 1; i++)
        sum = tac_add(sum, values[i]);
    tac_output("y", sum);
    return g;
}

static void arena(void **state)
{
    (void)state;
    const uint32_t passes[] = {0, TAC_PASS_MEMORY_SHARING};
    for (int i = 0; i < 2; i++) {
        tac_error error;
        assert_null(compile(many_alive((1 << 26) + 16), passes[i], &error));
        assert_no_room(error.status);
    }
}

static void reserved_arena(void **state)
{
    (void)state;
    tac_context *ctx = compile(many_alive(TAC_ANY), 0, NULL);
    assert_non_null(ctx);
    const tac_shape shapes[] = {TAC_SHAPE((1 << 26) + 16), TAC_SHAPE(PAST_32_BITS), TAC_SHAPE(16)};
    assert_no_room(tac_reserve(ctx, &shapes[0], 1, NULL));
    assert_no_room(tac_reserve(ctx, &shapes[1], 1, NULL));
    assert_int_equal(tac_reserve(ctx, &shapes[2], 1, NULL), TAC_OK);
    tac_context_free(ctx);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(constant),
                                       cmocka_unit_test(evaluated_value), cmocka_unit_test(arena),
                                       cmocka_unit_test(reserved_arena)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
