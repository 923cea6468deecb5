/* Stacks of layers by bands: seeded random ones against the reference, and what a large one saves.
 */
#include "fixture.h"

#include "opt/rewrite/passes.h"

enum { CHANNELS = 4, LAYERS = 9 };

static tac_value filter_for(random_graph *r, tac_dim outputs, tac_dim inputs, tac_dim side)
{
    tac_value filter = weights(r, TAC_SHAPE(outputs, inputs, side, side));
    return tac_mul(filter, tac_scalar(filter, 1 / (double)(inputs * side * side)));
}

static tac_value convolve(random_graph *r, tac_value x, tac_dim outputs, tac_dim side)
{
    return tac_relu(tac_conv(x, filter_for(r, outputs, tac_dim_of(x, 1), side),
                             TAC_OPTIONS(tac_conv_options, .padding = TAC_PADDING_SAME_UPPER)));
}

static tac_value enlarge(random_graph *r, tac_value x, tac_dim side)
{
    return tac_conv_transpose(
        x, filter_for(r, tac_dim_of(x, 1), tac_dim_of(x, 1), side),
        TAC_OPTIONS(tac_conv_options, .stride = {2, 2}, .padding = TAC_PADDING_SAME_UPPER));
}

static tac_value shrink(tac_value x)
{
    return tac_max_pool(x, TAC_OPTIONS(tac_pool_options, .window = {2, 2}, .stride = {2, 2},
                                       .padding = TAC_PADDING_SAME_UPPER));
}

static tac_value any_window(random_graph *r, tac_value x, test_random *random)
{
    tac_conv_options options = TAC_INIT(tac_conv_options);
    options.groups = random_bits(random) % 2 ? CHANNELS : 1;
    options.stride[0] = random_between(random, 1, tac_dim_of(x, 2) > 20 ? 3 : 1);
    options.dilation[0] = random_between(random, 1, 2);
    options.pad_before[0] = random_between(random, 0, 12);
    options.pad_after[0] = random_between(random, 4, 12);
    options.pad_after[1] = 2;
    tac_dim side = random_between(random, 1, 3);
    return tac_conv(x, filter_for(r, CHANNELS, CHANNELS / options.groups, side), &options);
}

static tac_value any_layer(random_graph *r, tac_value x, test_random *random)
{
    tac_shape shape = tac_shape_of(x);
    switch (random_between(random, 0, 9)) {
    case 0:
        return tac_add(x, convolve(r, convolve(r, x, 6, 1), CHANNELS, 3));
    case 1: {
        tac_value deep =
            enlarge(r, convolve(r, shrink(x), CHANNELS, 3), random_between(random, 2, 4));
        deep = tac_narrow(tac_narrow(deep, 2, 0, shape.dims[2]), 3, 0, shape.dims[3]);
        return convolve(r, tac_concat((tac_value[]){x, deep}, 2, 1), CHANNELS, 3);
    }
    case 2:
        return tac_mul(x, tac_reduce_mean(x, TAC_AXES(2, 3), TAC_KEEP_AXES));
    case 3:
        x = tac_matmul(tac_transpose(x, TAC_AXES(0, 2, 3, 1)),
                       weights(r, TAC_SHAPE(CHANNELS, CHANNELS)));
        return tac_transpose(tac_softmax(x, 3), TAC_AXES(0, 3, 1, 2));
    case 4:
        return tac_slice(x, &(tac_range){2, shape.dims[2] > 8, TAC_END, 1 + (shape.dims[2] > 30)},
                         1);
    case 5:
        return tac_add(tac_reverse(x, TAC_AXES(2)),
                       tac_sub(x, weights(r, TAC_SHAPE(shape.dims[2], 1))));
    case 6:
        if (r->output_count < 2)
            output_within(r, x, 1e-4);
        return x;
    default:
        return any_window(r, x, random);
    }
}

static size_t run_by_small_bands(tac_graph *g)
{
    tac_simplify(g);
    return tac_run_by_bands(g, 256);
}

GRAPH_TEST(random_stacks_give_the_same_by_bands)
{
    enum { SEEDS = 100 };
    int changes = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        test_random random = {seed};
        tac_dim batch = seed % 4 ? 1 : flexible(r, 2), rows = random_between(&random, 9, 70);
        tac_value x = input(r, TAC_SHAPE(batch, CHANNELS, rows, random_between(&random, 3, 7)));
        for (int64_t layers = random_between(&random, 2, LAYERS); layers > 0; layers--)
            x = any_layer(r, x, &random);
        output_within(r, x, 1e-4);
        changes += expect_same_after(r, run_by_small_bands) > 0;
    }
    assert_true(changes > SEEDS / 2);
}

GRAPH_TEST(a_large_tensor_is_never_whole)
{
    enum { SIDE = 256, WIDE = 16 };
    tac_value skip = convolve(r, input(r, TAC_SHAPE(1, 1, SIDE, SIDE)), WIDE, 1);
    tac_value deep = enlarge(r, convolve(r, shrink(skip), 1, 3), 2);
    output_within(r, convolve(r, tac_add(skip, deep), 1, 1), 1e-4);
    compiled whole = compile_without(r, TAC_PASS_FUSION), banded = compile_without(r, 0);
    assert_true(banded.plan.arena_bytes < (size_t)SIDE * SIDE * WIDE * sizeof(float) / 2);
    assert_int_equal(banded.multiply_adds, whole.multiply_adds);
}

GRAPH_TEST(a_window_over_most_rows_needs_no_second_copy)
{
    enum { ROWS = 4096, WIDE = 32, COLUMNS = 3 };
    tac_value x = convolve(r, input(r, TAC_SHAPE(1, 1, ROWS, COLUMNS)), WIDE, 1);
    output_within(r,
                  tac_conv(x, filter_for(r, 1, WIDE, 3),
                           TAC_OPTIONS(tac_conv_options, .dilation = {ROWS * 7 / 16, 1})),
                  1e-4);
    assert_true(compile_without(r, 0).plan.arena_bytes <
                (size_t)ROWS * COLUMNS * WIDE * sizeof(float) * 5 / 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_stacks_give_the_same_by_bands),
        cmocka_unit_test(a_large_tensor_is_never_whole),
        cmocka_unit_test(a_window_over_most_rows_needs_no_second_copy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
