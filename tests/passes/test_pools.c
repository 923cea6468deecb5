/* Long windows become chains of short ones. */
#include "opt/rewrite/passes.h"
#include "passes/fixture.h"

typedef tac_value pool_fn(tac_value x, const tac_pool_options *options);
static pool_fn *const pools[] = {tac_max_pool, tac_average_pool};

/* The taps of all the pools that simplifying leaves. */
static int64_t taps_left(const tac_graph *written)
{
    tac_graph *g = tac_graph_copy(written, &(tac_allocator){0}, false);
    tac_graph_sweep(g);
    tac_simplify(g);
    int64_t total = 0;
    for (const tac_node *node = g->nodes + 1; node < g->nodes + g->node_count; node++) {
        int64_t taps = node->op == TAC_OP_POOL;
        for (int i = 0; taps && i < node->shape.rank - 2; i++)
            taps *= node->attrs.window.size[i];
        total += taps;
    }
    tac_graph_free(g);
    return total;
}

/* Also holds the results to those of the whole window. */
static int64_t cost(random_graph *r, pool_fn *pool, tac_shape shape, tac_pool_options options)
{
    options.size = sizeof options;
    output_within(r, pool(input(r, shape), &options), pool == tac_max_pool ? 0 : 1e-6);
    compile_without(r, 0);
    int64_t taps = taps_left(r->g);
    start_again(r);
    return taps;
}

GRAPH_TEST(cost_grows_with_the_logarithm_of_the_window)
{
    for (int i = 0; i < 2; i++) {
        tac_pool_options line = {.window = {1023}, .padding = TAC_PADDING_CAUSAL};
        assert_in_range(cost(r, pools[i], TAC_SHAPE(1, 1, 3000), line), 1, 40);
        tac_pool_options square = {.window = {15, 15}};
        assert_in_range(cost(r, pools[i], TAC_SHAPE(1, 1, 50, 50), square), 1, 30);
    }
}

GRAPH_TEST(any_stride_dilation_and_padding_gives_the_same)
{
    test_random random = {1};
    for (int turn = 0; turn < 60; turn++) {
        int64_t stride = random_between(&random, 1, 3), dilation = random_between(&random, 1, 2);
        int64_t window = random_between(&random, 70, 110) * stride, span = window * dilation;
        tac_pool_options options = {
            .window = {2, window},
            .stride = {1, stride},
            .dilation = {1, dilation},
            .pad_before = {0, random_between(&random, 0, 1) * random_between(&random, 0, span)},
            .pad_after = {1, random_between(&random, 0, 1) * random_between(&random, 0, span)},
            .round_up = turn % 5 == 0};
        tac_dim length = turn % 3 ? 4 * span : flexible(r, 3 * span);
        assert_in_range(cost(r, pools[turn % 2], TAC_SHAPE(1, 1, 2, length), options), 1, 60);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cost_grows_with_the_logarithm_of_the_window),
        cmocka_unit_test(any_stride_dilation_and_padding_gives_the_same),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
