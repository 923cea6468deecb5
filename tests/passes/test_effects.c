/* Each optimisation, seen in the compiled program with its switch on and off. */
#include "passes/fixture.h"

/* Winograd's method takes no even window, so its results are exact. */
static tac_value layer(random_graph *r, tac_value x, int64_t outputs)
{
    tac_value filter = weights(r, TAC_SHAPE(outputs, tac_dim_of(x, 1), 2, 2));
    return tac_conv(x, filter,
                    TAC_OPTIONS(tac_conv_options, .bias = weights(r, TAC_SHAPE(outputs)),
                                .padding = TAC_PADDING_SAME_UPPER));
}

GRAPH_TEST(simplifying_removes_steps_and_work)
{
    tac_value x = input(r, TAC_SHAPE(4, 8)), w = weights(r, TAC_SHAPE(8, 8));
    output(r, tac_mul(tac_matmul(x, w), tac_matmul(x, w)));
    assert_int_equal(compile_without(r, 0).multiply_adds, 4 * 8 * 8);
    assert_int_equal(compile_without(r, TAC_PASS_SIMPLIFY).multiply_adds, 2 * 4 * 8 * 8);
}

GRAPH_TEST(slice_reordering_computes_only_what_is_kept)
{
    tac_value y = tac_relu(layer(r, input(r, TAC_SHAPE(1, 4, 32, 32)), 8));
    output(r, tac_slice(y, (tac_range[]){{1, 0, 6, 1}, {2, 8, -8, 1}, {3, -4, TAC_END, 1}}, 3));
    assert_int_equal(compile_without(r, 0).multiply_adds, 6 * 16 * 4 * 16);
    assert_int_equal(compile_without(r, TAC_PASS_SLICE_REORDERING).multiply_adds, 8 * 32 * 32 * 16);
}

static void expect_one_step_rather_than(random_graph *r, size_t unfused)
{
    assert_int_equal(compile_without(r, 0).plan.step_count, 1);
    assert_int_equal(compile_without(r, TAC_PASS_FUSION).plan.step_count, unfused);
    start_again(r);
}

GRAPH_TEST(fusion_makes_one_step_of_a_layer_or_a_chain)
{
    tac_value x = input(r, TAC_SHAPE(1, 8, 12, 12));
    output(r, tac_add(tac_relu(layer(r, x, 8)), x));
    expect_one_step_rather_than(r, 4);

    x = input(r, TAC_SHAPE(5, 16));
    tac_value y = tac_linear(x, weights(r, TAC_SHAPE(16, 16)), weights(r, TAC_SHAPE(16)));
    output_within(r, tac_tanh(tac_add(y, x)), 1e-6);
    expect_one_step_rather_than(r, 4);

    x = input(r, TAC_SHAPE(flexible(r, 100)));
    tac_value gate = tac_cast(tac_less(x, input(r, TAC_SHAPE(1))), TAC_F32);
    output(r, tac_sub(tac_round(tac_mul(x, gate)), x));
    expect_one_step_rather_than(r, 5);
}

GRAPH_TEST(copy_elision_moves_no_data)
{
    tac_value halves[2], x = tac_reshape(input(r, TAC_SHAPE(6, 40)), TAC_SHAPE(12, 20));
    tac_split(tac_slice_axis(x, 0, 2, -2), 1, NULL, halves, 2);
    tac_value parts[] = {tac_matmul(halves[0], weights(r, TAC_SHAPE(10, 16))), tac_relu(halves[1])};
    output(r, tac_reshape(tac_concat(parts, 2, 1), TAC_SHAPE(-1)));

    compiled elided = compile_without(r, 0), copied = compile_without(r, TAC_PASS_COPY_ELISION);
    assert_int_equal(elided.plan.step_count, 2);
    assert_true(copied.plan.step_count >= 7);
    assert_true(elided.bytes < copied.bytes);
}

GRAPH_TEST(memory_sharing_nears_the_lower_bound)
{
    tac_value x = input(r, TAC_SHAPE(1, 4, 24, 24)), skipped = x;
    for (int i = 0; i < 10; i++) {
        x = tac_sign(layer(r, x, 4 + 4 * (i % 3)));
        if (i % 3 == 0)
            x = skipped = tac_add(x, skipped);
    }
    output(r, x);
    tac_plan_info shared = compile_without(r, 0).plan;
    assert_true(shared.arena_lower_bound_bytes >= sizeof(float) * 24 * 24 * (8 + 12));
    assert_in_range(shared.arena_bytes, shared.arena_lower_bound_bytes,
                    shared.arena_lower_bound_bytes * 11 / 10);
    assert_true(compile_without(r, TAC_PASS_MEMORY_SHARING).plan.arena_bytes >
                2 * shared.arena_bytes);
}

GRAPH_TEST(weights_are_repacked_once)
{
    output(r,
           tac_linear(input(r, TAC_SHAPE(24, 40)), weights(r, TAC_SHAPE(50, 40)), (tac_value){0}));
    compiled once = compile_without(r, 0), always = compile_without(r, TAC_PASS_WEIGHT_REPACKING);
    assert_int_equal(once.plan.step_count, 1);
    assert_string_not_equal(once.kernels, always.kernels);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(simplifying_removes_steps_and_work),
        cmocka_unit_test(slice_reordering_computes_only_what_is_kept),
        cmocka_unit_test(fusion_makes_one_step_of_a_layer_or_a_chain),
        cmocka_unit_test(copy_elision_moves_no_data),
        cmocka_unit_test(memory_sharing_nears_the_lower_bound),
        cmocka_unit_test(weights_are_repacked_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
