#include "opt/rewrite/passes.h"
#include "passes/fixture.h"

#include <math.h>
#include <string.h>

static void expect(random_graph *r, const char *operators)
{
    expect_outline(r, tac_simplify, operators);
}

static bool has_tuned_kernels(void)
{
    tac_graph *g = tac_graph_new();
    tac_output("y", tac_neg(tac_input(g, "x", TAC_F32, TAC_SCALAR)));
    tac_context *ctx = tac_compile(g, NULL, NULL);
    tac_plan_info plan = TAC_INIT(tac_plan_info);
    tac_context_plan(ctx, &plan);
    bool is_tuned = strcmp(plan.isa, "portable") != 0;
    tac_context_free(ctx);
    tac_graph_free(g);
    return is_tuned;
}

static tac_value indices(random_graph *r, tac_shape shape, const int64_t *values)
{
    return tac_constant(r->g, tac_tensor_wrap(values, TAC_I64, shape));
}

static tac_value with(tac_value (*apply)(tac_value, tac_value), tac_value x, double number)
{
    return apply(x, tac_scalar(x, number));
}

GRAPH_TEST(constants_fold_but_broadcasts_stay_views)
{
    tac_value gain = tac_transpose(tac_tanh(weights(r, TAC_SHAPE(2, 3))), TAC_ALL_AXES);
    output(r, tac_mul(input(r, TAC_SHAPE(3, 2)), gain));
    expect(r, "mul");

    tac_value plane = tac_broadcast(weights(r, TAC_SHAPE(50)), TAC_SHAPE(40, 50));
    output(r, tac_concat((tac_value[]){input(r, TAC_SHAPE(1, 50)), tac_exp(plane)}, 2, 0));
    expect(r, "broadcast concat");
}

GRAPH_TEST(an_image_is_cut_into_patches_by_one_transpose)
{
    tac_value x = tac_reshape(input(r, TAC_SHAPE(1, 5, 6, 8)), TAC_SHAPE(15, 2, 4, 2));
    x = tac_reshape(tac_transpose(x, TAC_AXES(0, 2, 1, 3)), TAC_SHAPE(5, 12, 4));
    output(r, tac_transpose(x, TAC_AXES(2, 1, 0)));
    expect(r, "reshape transpose reshape");

    /* No split of the axes suits both of these. */
    x = tac_transpose(input(r, TAC_SHAPE(2, 3)), TAC_ALL_AXES);
    output(r, tac_transpose(tac_reshape(x, TAC_SHAPE(2, 3)), TAC_ALL_AXES));
    expect(r, "transpose reshape transpose");
}

GRAPH_TEST(any_chain_of_reshapes_and_transposes_keeps_its_result)
{
    for (int chain = 0; chain < 100; chain++) {
        start_again(r);
        r->random = (test_random){(uint64_t)chain};
        tac_value x = input(r, TAC_SHAPE(4, 6, 12));
        for (int link = 0; link < 3; link++) {
            tac_shape shape = TAC_SHAPE(1, 1, 1, 1), order = TAC_SHAPE(0, 1, 2, 3);
            for (int factor = 0; factor < 7; factor++)
                shape.dims[pick(r, 0, 3)] *= factor < 5 ? 2 : 3;
            for (int axis = 1; axis < 4; axis++)
                tac_swap64(&order.dims[axis], &order.dims[pick(r, 0, axis)]);
            x = tac_transpose(tac_reshape(x, shape), order);
        }
        output(r, x);
        compile_without(r, 0);
    }
}

GRAPH_TEST(one_row_reads_f32_weights_as_f16_only_if_that_holds_them)
{
    enum { SIDE = 256 };
    static float numbers[SIDE * SIDE];
    for (int is_exact = 0; is_exact < 2; is_exact++) {
        for (int i = 0; i < SIDE * SIDE; i++)
            numbers[i] = (float)(i % 7 - 3);
        numbers[SIDE * SIDE - 1] = is_exact ? 2048 : 2049;
        start_again(r);
        tac_value w = tac_constant(r->g, tac_tensor_wrap(numbers, TAC_F32, TAC_SHAPE(SIDE, SIDE)));
        output(r, tac_matmul(input(r, TAC_SHAPE(1, SIDE)), w));
        bool is_halved = compile_without(r, 0).plan.weight_bytes < sizeof numbers;
        assert_int_equal(is_halved, is_exact && has_tuned_kernels());
    }
}

GRAPH_TEST(duplicates_merge_and_dead_code_goes)
{
    tac_value x = input(r, TAC_SHAPE(4)), y = input(r, TAC_SHAPE(4));
    tac_exp(x);
    output(r, tac_sub(tac_tanh(with(tac_mul, x, 3)), tac_tanh(with(tac_mul, x, 3))));
    output(r, with(tac_mul, x, 5));
    output(r, with(tac_mul, y, 3));
    expect(r, "mul tanh sub mul mul");
}

GRAPH_TEST(identities_go_where_they_are_exact)
{
    tac_value x = new_input(r, TAC_F16, TAC_SHAPE(flexible(r, 9))).value;
    tac_value y = tac_neg(tac_neg(with(tac_sub, with(tac_div, with(tac_mul, x, 1), 1), 0)));
    output(r, tac_cast(tac_cast(with(tac_max, y, -INFINITY), TAC_F32), TAC_F16));
    expect(r, "");

    x = input(r, TAC_SHAPE(9));
    output(r, tac_cast(tac_cast(with(tac_div, with(tac_add, x, 0), 3), TAC_F16), TAC_F32));
    expect(r, "add div cast cast");

    x = new_input(r, TAC_I8, TAC_SHAPE(9)).value;
    output(r, tac_cast(tac_cast(x, TAC_U16), TAC_I8));
    output(r, tac_cast(tac_cast(x, TAC_I32), TAC_F32));
    expect(r, "cast cast cast");

    x = tac_abs(input(r, TAC_SHAPE(9)));
    output(r, with(tac_pow, with(tac_div, with(tac_pow, x, 2), 4), 0.5));
    expect(r, "abs mul mul sqrt");
}

GRAPH_TEST(chains_of_views_merge)
{
    tac_value x = input(r, TAC_SHAPE(flexible(r, 12), 4, 6));
    x = tac_slice_axis(tac_slice(x, &(tac_range){0, -1, TAC_END, -2}, 1), 0, 1, -1);
    x = tac_transpose(tac_transpose(x, TAC_AXES(1, 2, 0)), TAC_AXES(2, 0, 1));
    output(r, tac_reshape(tac_reshape(x, TAC_SHAPE(-1, 24)), TAC_SHAPE(-1, 8, 3)));
    expect(r, "slice reshape");
}

GRAPH_TEST(transposes_cancel_across_elementwise_operators)
{
    tac_value a = tac_transpose(input(r, TAC_SHAPE(2, 3, 4)), TAC_AXES(2, 0, 1));
    tac_value b = tac_transpose(input(r, TAC_SHAPE(2, 3, 4)), TAC_AXES(2, 0, 1));
    tac_value y = tac_relu(tac_add(tac_mul(a, weights(r, TAC_SHAPE(2, 1))), b));
    output(r, tac_transpose(y, TAC_AXES(1, 2, 0)));
    expect(r, "mul add max");
}

GRAPH_TEST(parts_are_read_from_where_they_came)
{
    tac_value parts[] = {input(r, TAC_SHAPE(2, 3)), input(r, TAC_SHAPE(2, 4)),
                         input(r, TAC_SHAPE(2, 5))};
    output(r, tac_slice_axis(tac_concat(parts, 3, 1), 1, 3, 7));
    output(r, tac_slice_axis(tac_concat(parts, 2, 1), 1, 1, TAC_END));
    expect(r, "slice concat");

    tac_value x = input(r, TAC_SHAPE(2, 6));
    tac_split(x, 1, NULL, parts, 3);
    output(r, tac_concat(parts, 3, 1));
    output(r, tac_slice_axis(tac_pad(x, TAC_SHAPE(0, 2), TAC_SHAPE(0, 1), NULL), 1, 2, 8));
    expect(r, "");
}

GRAPH_TEST(regular_indices_become_views)
{
    tac_value x = input(r, TAC_SHAPE(3, 8));
    output(r, tac_gather(x, indices(r, TAC_SCALAR, (int64_t[]){-1}), 0));
    output(r, tac_gather(x, indices(r, TAC_SHAPE(3), (int64_t[]){6, 4, 2}), 1));
    output(r, tac_gather_nd(x, indices(r, TAC_SHAPE(2, 2), (int64_t[]){1, 2, 1, 5}), 0));
    expect(r, "slice reshape slice slice reshape");

    x = input(r, TAC_SHAPE(3, 4));
    output(r, tac_gather(x, indices(r, TAC_SHAPE(2, 3), (int64_t[]){0, 1, 2, 1, 2, 3}), 1));
    expect(r, "unfold");

    x = input(r, TAC_SHAPE(3, 4));
    output(r, tac_gather(x, indices(r, TAC_SHAPE(3), (int64_t[]){0, 1, 3}), 1));
    output(r, tac_gather(x, indices(r, TAC_SHAPE(2), (int64_t[]){3, 4}), 1));
    output(r, tac_gather_nd(x, indices(r, TAC_SHAPE(2, 2), (int64_t[]){0, 0, 1, 1}), 0));
    expect(r, "gather gather gather_nd");
}

GRAPH_TEST(a_cache_updated_row_by_row_becomes_one_concat)
{
    tac_value cache = input(r, TAC_SHAPE(3, 5));
    for (int64_t row = 2; row >= 0; row--) {
        tac_value next = tac_tanh(tac_slice_axis(cache, 0, row, row + 1));
        cache = tac_scatter_nd(cache, indices(r, TAC_SHAPE(1, 1), &row), next, TAC_SCATTER_REPLACE);
    }
    output(r, cache);
    expect(r, "slice tanh slice tanh slice tanh concat");
}

GRAPH_TEST(padding_and_batch_norm_fold_into_a_convolution)
{
    tac_value x = input(r, TAC_SHAPE(1, 3, flexible(r, 9), 5));
    x = tac_pad(x, TAC_SHAPE(0, 0, 2, 1), TAC_SHAPE(0, 0, 0, 1), NULL);
    x = tac_conv(x, weights(r, TAC_SHAPE(4, 3, 3, 3)),
                 TAC_OPTIONS(tac_conv_options, .bias = weights(r, TAC_SHAPE(4))));
    tac_norm_options norm = {sizeof norm, weights(r, TAC_SHAPE(4)), weights(r, TAC_SHAPE(4)), 1};
    x = tac_batch_norm(x, weights(r, TAC_SHAPE(4)), tac_abs(weights(r, TAC_SHAPE(4))), 1, &norm);
    output_within(r, tac_relu(x), 1e-5);
    expect(r, "conv add max");

    x = tac_conv_transpose(input(r, TAC_SHAPE(1, 2, flexible(r, 6))),
                           weights(r, TAC_SHAPE(2, 3, 2)),
                           TAC_OPTIONS(tac_conv_options, .stride = {2}));
    output(r, tac_relu(tac_mul(x, weights(r, TAC_SHAPE(3, 1)))));
    expect(r, "conv max reshape transpose reshape");
}

GRAPH_TEST(a_pointwise_convolution_merges_where_that_is_less_work)
{
    for (int64_t groups = 2; groups <= 8; groups += 6) {
        tac_value x = tac_conv(input(r, TAC_SHAPE(1, groups, 9)), weights(r, TAC_SHAPE(8, 1, 3)),
                               TAC_OPTIONS(tac_conv_options, .groups = groups, .pad_before = {2}));
        output(r, tac_conv(x, weights(r, TAC_SHAPE(5, 8, 1)), NULL));
        expect(r, groups == 2 ? "conv" : "conv conv");
    }
    tac_value copies = tac_unfold(input(r, TAC_SHAPE(2, 4, 11)), 2, 7, 2);
    output(r, tac_conv(tac_reshape(copies, TAC_SHAPE(2, 12, 1, 7)),
                       weights(r, TAC_SHAPE(5, 12, 1, 1)), NULL));
    expect(r, "reshape conv");
}

GRAPH_TEST(a_pointwise_convolution_goes_before_an_enlargement)
{
    for (tac_dim side = 2; side <= 8; side += 6) {
        tac_value x = tac_resize(input(r, TAC_SHAPE(1, 3, 4, 4)), TAC_AXES(2, 3),
                                 TAC_SHAPE(side, side), NULL);
        output_within(r, tac_conv(x, weights(r, TAC_SHAPE(5, 3, 1, 1)), NULL), 1e-5);
        expect(r, side == 2 ? "resize conv" : "conv resize");
    }
}

GRAPH_TEST(what_would_change_results_or_repeat_work_stays)
{
    tac_value x =
        tac_pad(input(r, TAC_SHAPE(1, 2, 6)), TAC_SHAPE(0, 0, 1), TAC_SHAPE(0, 0, 1), NULL);
    output(r, tac_max_pool(x, TAC_OPTIONS(tac_pool_options, .window = {2})));
    expect(r, "pad pool");

    tac_value y = tac_matmul(input(r, TAC_SHAPE(3, 3)), weights(r, TAC_SHAPE(3, 3)));
    output(r, y);
    output(r, with(tac_mul, y, 3));
    output(r, tac_mul(tac_matmul(y, weights(r, TAC_SHAPE(3, 3))), weights(r, TAC_SHAPE(3, 1))));
    expect(r, "matmul mul matmul mul");
}

GRAPH_TEST(spelled_out_norms_are_recognised)
{
    tac_value x = input(r, TAC_SHAPE(3, 8));
    tac_value d = tac_sub(x, tac_reduce_mean(x, TAC_AXES(1), TAC_KEEP_AXES));
    tac_value variance = tac_reduce_mean(with(tac_pow, d, 2), TAC_AXES(1), TAC_KEEP_AXES);
    output_within(r, tac_div(d, tac_sqrt(with(tac_add, variance, 1e-5))), 1e-6);
    tac_value power = tac_reduce_mean(tac_mul(x, x), TAC_AXES(0), TAC_KEEP_AXES);
    output_within(r, tac_mul(tac_rsqrt(with(tac_add, power, 1e-5)), x), 1e-6);
    expect(r, "normalize normalize");
}

GRAPH_TEST(scales_after_narrow_weights_become_one)
{
    tac_value stored = new_constant(r, TAC_I8, TAC_SHAPE(16, 16)).value;
    tac_value scales = tac_exp(weights(r, TAC_SHAPE(16, 1)));
    tac_value w = tac_dequantize(stored, with(tac_mul, scales, 1e-3), (tac_value){0});
    tac_value y = tac_linear(input(r, TAC_SHAPE(2, 16)), w, weights(r, TAC_SHAPE(16)));
    output_within(r, with(tac_sub, with(tac_div, y, 3), 1), 1e-6);
    expect(r, "cast matmul add mul");
}

GRAPH_TEST(weights_stay_narrow)
{
    for (tac_dtype dtype = TAC_I8; dtype <= TAC_U8; dtype++) {
        tac_value zero = new_constant(r, dtype, TAC_SHAPE(128, 1)).value;
        tac_value w = tac_dequantize(new_constant(r, dtype, TAC_SHAPE(128, 130)).value,
                                     weights(r, TAC_SHAPE(128, 1)), zero);
        output(r, tac_linear(input(r, TAC_SHAPE(2, 130)), w, weights(r, TAC_SHAPE(128))));
        expect(r, "cast matmul mul add");
    }
    tac_value filter = tac_cast(new_constant(r, TAC_F16, TAC_SHAPE(4, 64, 64)).value, TAC_F32);
    output(r, tac_conv(input(r, TAC_SHAPE(1, 64, 5)), filter,
                       TAC_OPTIONS(tac_conv_options, .filter_layout = TAC_FILTER_XIO)));
    expect(r, "cast conv");

    tac_value stored = new_constant(r, TAC_I8, TAC_SHAPE(130, 128)).value;
    tac_value by_input = tac_dequantize(stored, weights(r, TAC_SHAPE(130, 1)), (tac_value){0});
    output(r, tac_matmul(input(r, TAC_SHAPE(2, 130)), by_input));
    output(r, tac_add(input(r, TAC_SHAPE(128)), tac_cast(stored, TAC_F32)));
    expect(r, "dequantize matmul add"); /* That is folded once it cannot join an integer product. */
}

GRAPH_TEST(a_long_chain_settles_at_once)
{
    tac_value x = input(r, TAC_SHAPE(2, 3));
    for (int i = 0; i < 5000; i++)
        x = tac_neg(tac_transpose(with(tac_mul, tac_transpose(x, TAC_ALL_AXES), 1), TAC_ALL_AXES));
    output(r, x);
    expect(r, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(constants_fold_but_broadcasts_stay_views),
        cmocka_unit_test(an_image_is_cut_into_patches_by_one_transpose),
        cmocka_unit_test(any_chain_of_reshapes_and_transposes_keeps_its_result),
        cmocka_unit_test(one_row_reads_f32_weights_as_f16_only_if_that_holds_them),
        cmocka_unit_test(duplicates_merge_and_dead_code_goes),
        cmocka_unit_test(identities_go_where_they_are_exact),
        cmocka_unit_test(chains_of_views_merge),
        cmocka_unit_test(transposes_cancel_across_elementwise_operators),
        cmocka_unit_test(parts_are_read_from_where_they_came),
        cmocka_unit_test(regular_indices_become_views),
        cmocka_unit_test(a_cache_updated_row_by_row_becomes_one_concat),
        cmocka_unit_test(padding_and_batch_norm_fold_into_a_convolution),
        cmocka_unit_test(a_pointwise_convolution_merges_where_that_is_less_work),
        cmocka_unit_test(a_pointwise_convolution_goes_before_an_enlargement),
        cmocka_unit_test(what_would_change_results_or_repeat_work_stays),
        cmocka_unit_test(spelled_out_norms_are_recognised),
        cmocka_unit_test(scales_after_narrow_weights_become_one),
        cmocka_unit_test(weights_stay_narrow),
        cmocka_unit_test(a_long_chain_settles_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
