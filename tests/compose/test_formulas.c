/* The calls that are formulas over other calls. */
#include "compose/values.h"

GRAPH_TEST(activations_follow_their_definitions)
{
    const double points[] = {-100, -4, -0.5, 0, 0.25, 2, 7, 100};
    for (size_t i = 0; i < sizeof points / sizeof *points; i++) {
        double v = points[i];
        tac_value x = make(g, TAC_F32, TAC_SCALAR, &v);
        const struct {
            tac_value got;
            double want;
        } rows[] = {
            {tac_relu(x), fmax(v, 0)},
            {tac_relu6(x), fmin(fmax(v, 0), 6)},
            {tac_leaky_relu(x, 0.1F), v < 0 ? v / 10 : v},
            {tac_thresholded_relu(x, 2), v > 2 ? v : 0},
            {tac_elu(x, 2), v < 0 ? 2 * expm1(v) : v},
            {tac_hard_sigmoid(x, 0.2F, 0.5F), fmin(fmax(v / 5 + 0.5, 0), 1)},
            {tac_hard_swish(x), v * fmin(fmax(v / 6 + 0.5, 0), 1)},
            {tac_silu(x), v / (1 + exp(-v))},
            {tac_softplus(x), log1p(exp(v))},
            {tac_softsign(x), v / (1 + fabs(v))},
            {tac_scaled_tanh(x, 2, 0.5F), 2 * tanh(v / 2)},
            {tac_gelu(x, TAC_GELU_EXACT), v * (1 + erf(v / sqrt(2))) / 2},
            {tac_gelu(x, TAC_GELU_TANH),
             v * (1 + tanh(0.79788456 * v * (1 + 0.044715 * v * v))) / 2},
            {tac_gelu(x, TAC_GELU_SIGMOID), v / (1 + exp(-1.702 * v))},
            {tac_exp2(x), exp2(v)},
            {tac_rsqrt(tac_abs(x)), 1 / sqrt(fabs(v))},
            {tac_fma(x, x, x), v * v + v},
            {tac_clip(x, NONE, tac_scalar(x, 1)), fmin(v, 1)},
        };
        for (size_t row = 0; row < sizeof rows / sizeof *rows; row++)
            expect(rows[row].got, TAC_SCALAR, &rows[row].want);
    }
}

GRAPH_TEST(f16_formulas_round_once)
{
    tac_value x = make(g, TAC_F16, TAC_SHAPE(2), NUMBERS(300, 400));
    expect(tac_reduce_l2(x, TAC_ALL_AXES, TAC_DROP_AXES), TAC_SCALAR, NUMBERS(500));
    assert_int_equal(tac_dtype_of(tac_gelu(x, TAC_GELU_TANH)), TAC_F16);
}

GRAPH_TEST(mod_takes_the_divisors_sign)
{
    for (int i = 0; i < 2; i++) {
        tac_dtype dtype = i ? TAC_I8 : TAC_F32;
        tac_value a = make(g, dtype, TAC_SHAPE(5), NUMBERS(7, -7, 7, -7, 6));
        tac_value b = make(g, dtype, TAC_SHAPE(5), NUMBERS(3, 3, -3, -3, -3));
        expect(tac_mod(a, b), TAC_SHAPE(5), NUMBERS(1, 2, -2, -1, 0));
    }
}

GRAPH_TEST(quantising_saturates_by_blocks)
{
    tac_value x = make(g, TAC_F32, TAC_SHAPE(4), NUMBERS(-9, 1.25, 5, 900));
    tac_value scale = make(g, TAC_F32, TAC_SHAPE(2), NUMBERS(0.5, 2));
    tac_value zero = make(g, TAC_U8, TAC_SHAPE(2), NUMBERS(10, 1));
    expect(tac_quantize(x, scale, zero), TAC_SHAPE(4), NUMBERS(0, 12, 3, 255));
    expect(tac_dequantize(tac_quantize(x, scale, zero), scale, zero), TAC_SHAPE(4),
           NUMBERS(-5, 1, 4, 508));

    tac_value wide = make(g, TAC_I32, TAC_SCALAR, NUMBERS(INT32_MAX - 3));
    tac_value one = tac_scalar(x, 1), counted = tac_quantize(x, one, wide);
    expect(tac_dequantize(counted, one, wide), TAC_SHAPE(4), NUMBERS(-9, 1, 3, 3));
}

GRAPH_TEST(tile_triangular_and_scatter)
{
    tac_value x = make(g, TAC_I32, TAC_SHAPE(2, 3), NUMBERS(1, 2, 3, 4, 5, 6));
    const double *twice = NUMBERS(1, 2, 3, 1, 2, 3, 4, 5, 6, 4, 5, 6);
    expect(tac_tile(x, TAC_SHAPE(1, 2)), TAC_SHAPE(2, 6), twice);
    expect(tac_tile(tac_reshape(x, TAC_SHAPE(1, 2, 1, 1, 3, 1, 1, 1)),
                    TAC_SHAPE(1, 1, 1, 1, 2, 1, 1, 1)),
           TAC_SHAPE(1, 2, 1, 1, 6, 1, 1, 1), twice);
    expect(tac_triangular(x, TAC_LOWER, NONE), TAC_SHAPE(2, 3), NUMBERS(1, 0, 0, 4, 5, 0));
    expect(tac_triangular(x, TAC_UPPER, tac_scalar(x, 1)), TAC_SHAPE(2, 3),
           NUMBERS(0, 2, 3, 0, 0, 6));
    tac_value places = make(g, TAC_I8, TAC_SHAPE(3), NUMBERS(-1, 0, 2));
    expect(tac_scatter(x, places, x, 1, TAC_SCATTER_ADD), TAC_SHAPE(2, 3),
           NUMBERS(3, 2, 7, 9, 5, 16));
}

GRAPH_TEST(reductions_and_running_totals)
{
    tac_value x =
        make(g, TAC_F32, TAC_SHAPE(3, 2), NUMBERS(1000, 1000, -INFINITY, -INFINITY, 0, INFINITY));
    expect(tac_reduce_log_sum_exp(x, TAC_AXES(-1), TAC_DROP_AXES), TAC_SHAPE(3),
           NUMBERS(1000 + log(2), -INFINITY, INFINITY));
    x = make(g, TAC_I32, TAC_SHAPE(3), NUMBERS(2, -3, 4));
    expect(tac_reduce_l1(x, TAC_ALL_AXES, TAC_KEEP_AXES), TAC_SHAPE(1), NUMBERS(9));
    expect(tac_cumulative_sum(x, 0, NULL), TAC_SHAPE(3), NUMBERS(2, -1, 3));
    tac_cumulative_options both = {sizeof both, true, true};
    expect(tac_cumulative_product(x, 0, &both), TAC_SHAPE(3), NUMBERS(-12, 4, 1));
}

GRAPH_TEST(einsum_matches_the_calls_it_stands_for)
{
    tac_value a = any(g, TAC_SHAPE(2, 3, 4)), b = any(g, TAC_SHAPE(1, 4, 5));
    tac_value v = any(g, TAC_SHAPE(5)), ab = tac_matmul(a, b);
    expect_same(tac_einsum("...ij, ...jk", (tac_value[]){a, b}, 2), ab);
    expect_same(tac_einsum("bij,bjk,k->ib", (tac_value[]){a, b, v}, 3),
                tac_transpose(tac_matmul(ab, v), TAC_ALL_AXES));
    expect_same(tac_einsum("cba", &a, 1), tac_transpose(a, TAC_ALL_AXES));
    expect_same(tac_einsum("i,j", (tac_value[]){v, v}, 2),
                tac_mul(tac_unsqueeze(v, TAC_AXES(1)), v));
    tac_value cube = make(g, TAC_I32, TAC_SHAPE(2, 2, 2), NUMBERS(1, 2, 3, 4, 5, 6, 7, 8));
    expect(tac_einsum("iji->ji", &cube, 1), TAC_SHAPE(2, 2), NUMBERS(1, 6, 3, 8));
    expect(tac_einsum("iii", &cube, 1), TAC_SCALAR, NUMBERS(9));
}

GRAPH_TEST(norms)
{
    tac_value x = make(g, TAC_F32, TAC_SHAPE(1, 4, 1), NUMBERS(1, 3, -4, 4));
    tac_norm_options o = {.size = sizeof o, .epsilon = 1e-12F};
    expect(tac_rms_norm(tac_slice_axis(x, 1, 2, 4), TAC_AXES(1), &o), TAC_SHAPE(1, 2, 1),
           NUMBERS(-1, 1));
    expect(tac_l2_normalize(tac_slice_axis(x, 1, 1, 3), TAC_AXES(1), 0), TAC_SHAPE(1, 2, 1),
           NUMBERS(0.6, -0.8));
    o.scale = o.bias = make(g, TAC_F32, TAC_SHAPE(4), NUMBERS(1, 2, 3, 4));
    expect(tac_group_norm(x, 1, 2, &o), TAC_SHAPE(1, 4, 1), NUMBERS(0, 4, 0, 8));
    expect(tac_instance_norm(x, 1, &o), TAC_SHAPE(1, 4, 1), NUMBERS(1, 2, 3, 4));
    expect(tac_batch_norm(x, o.scale, tac_mul(o.scale, o.scale), 1, &o), TAC_SHAPE(1, 4, 1),
           NUMBERS(1, 3, -4, 4));
}

GRAPH_TEST(local_response_counts_the_neighbours_asked_for)
{
    tac_value x = make(g, TAC_F16, TAC_SHAPE(3), NUMBERS(300, 400, -300));
    tac_value y = tac_local_response_norm(x, 0, 0, 1, 0x1p-20F, 0.5F, 0);
    expect(y, TAC_SHAPE(3), NUMBERS(614.5, 819, -1024));
}

GRAPH_TEST(attention_shares_heads_and_zeroes_a_query_that_sees_nothing)
{
    tac_value query = make(g, TAC_F32, TAC_SHAPE(4, 1, 1), NUMBERS(0, log(3), log(3), 1));
    tac_value key = make(g, TAC_F32, TAC_SHAPE(2, 2, 1), NUMBERS(0, 1, 1, 0));
    tac_value value = make(g, TAC_F32, TAC_SHAPE(2, 2, 1), NUMBERS(4, 8, 40, 80));
    tac_value mask = make(g, TAC_BOOL, TAC_SHAPE(4, 1, 1), NUMBERS(1, 1, 1, 0));
    tac_attended a =
        tac_attention(query, key, value, TAC_OPTIONS(tac_attention_options, .mask = mask));
    expect(a.result, TAC_SHAPE(4, 1, 1), NUMBERS(6, 7, 50, 0));
    expect(a.weights, TAC_SHAPE(4, 1, 2), NUMBERS(0.5, 0.5, 0.25, 0.75, 0.75, 0.25, 0, 0));
}

static tac_value lone(tac_dtype dtype, tac_shape shape)
{
    return tac_input(tac_graph_new(), "x", dtype, shape);
}

static void mistakes_name_the_call_that_was_made(void **state)
{
    (void)state;
    expect_refusal(tac_gelu(lone(TAC_I32, TAC_SHAPE(2)), TAC_GELU_EXACT), "gelu", "i32[2]");
    expect_refusal(tac_tile(lone(TAC_F32, TAC_SHAPE(2)), TAC_SHAPE(1, 2)), "tile", "each axis");
    expect_refusal(tac_group_norm(lone(TAC_F32, TAC_SHAPE(1, 5)), 1, 2, NULL), "group_norm",
                   "divide");
    expect_refusal(tac_dft(lone(TAC_F32, TAC_SHAPE(8, 2)), 1, NULL), "dft", "last axis");
    tac_value x = lone(TAC_F32, TAC_SHAPE(2, 3));
    expect_refusal(tac_einsum("ij->k", &x, 1), "einsum", "ij->k");
    x = lone(TAC_F32, TAC_SHAPE(2, 3));
    expect_refusal(tac_einsum("ij,jk", &x, 1), "einsum", "each operand");
    x = lone(TAC_F32, TAC_SHAPE(2, 3));
    expect_refusal(tac_linear(x, any(x.graph, TAC_SHAPE(3, 4)), NONE), "linear", "[3, 4]");
    x = lone(TAC_F32, TAC_SHAPE(1, 3, 8));
    expect_refusal(tac_conv_transpose(x, any(x.graph, TAC_SHAPE(4, 3, 2)), NULL), "conv_transpose",
                   "[1, 3, 8]");
    x = lone(TAC_F32, TAC_SHAPE(5, 1, 2));
    tac_value w = any(x.graph, TAC_SHAPE(1, 6, 2));
    expect_refusal(tac_gru(x, w, w, TAC_OPTIONS(tac_recurrent_options, .gate_order = "zzn")).hidden,
                   "gru", "rzn");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(activations_follow_their_definitions),
        cmocka_unit_test(f16_formulas_round_once),
        cmocka_unit_test(mod_takes_the_divisors_sign),
        cmocka_unit_test(quantising_saturates_by_blocks),
        cmocka_unit_test(tile_triangular_and_scatter),
        cmocka_unit_test(reductions_and_running_totals),
        cmocka_unit_test(einsum_matches_the_calls_it_stands_for),
        cmocka_unit_test(norms),
        cmocka_unit_test(local_response_counts_the_neighbours_asked_for),
        cmocka_unit_test(attention_shares_heads_and_zeroes_a_query_that_sees_nothing),
        cmocka_unit_test(mistakes_name_the_call_that_was_made),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
