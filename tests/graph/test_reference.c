/* The reference evaluator, against values worked out from each operator's definition. */
#include "support/building.h"

static void check_values(tac_value value, const double *wanted, size_t count, int line)
{
    tac_tensor data;
    tac_value flat = tac_reshape(tac_cast(value, TAC_F32), TAC_SHAPE((tac_dim)count));
    assert_sound(value.graph);
    assert_true(tac_known_data(flat, &data));
    for (size_t i = 0; i < count; i++) {
        double got = ((const float *)data.data)[i];
        if (isnan(wanted[i]) ? !isnan(got) : got != wanted[i] && !(fabs(got - wanted[i]) < 1e-6))
            fail_msg("line %d, element %zu: %.9g, not %.9g", line, i, got, wanted[i]);
    }
}

#define ASSERT_VALUES(value, ...)                                                                  \
    check_values(value, (double[]){__VA_ARGS__}, sizeof((double[]){__VA_ARGS__}) / sizeof(double), \
                 __LINE__)

static void floats(void **state)
{
    tac_graph *g = *state;
    tac_value x = FLOATS(g, -2.5F, 0.5F, 1.5F, NAN);
    ASSERT_VALUES(tac_round(x), -2, 0, 2, NAN);
    ASSERT_VALUES(tac_sign(x), -1, 1, 1, NAN);
    ASSERT_VALUES(tac_min(tac_scalar(x, 1), x), -2.5, 0.5, 1, NAN);
    ASSERT_VALUES(tac_max(x, tac_scalar(x, 1)), 1, 1, 1.5, NAN);
    ASSERT_VALUES(tac_rem(x, tac_scalar(x, 2)), -0.5, 0.5, 1.5, NAN);
    ASSERT_VALUES(tac_not_equal(x, x), 0, 0, 0, 1);
    ASSERT_VALUES(tac_greater_equal(x, tac_scalar(x, 0.5)), 0, 1, 1, 0);
    ASSERT_VALUES(tac_sigmoid(FLOATS(g, -1000, 0, logf(3))), 0, 0.5, 0.75);
    ASSERT_VALUES(tac_cast(FLOATS(g, 2049, 2051, 1e5F), TAC_F16), 2048, 2052, INFINITY);
}

static void integers(void **state)
{
    tac_graph *g = *state;
    tac_value a = VECTOR(g, TAC_I8, int8_t, -128, -7, 7, 127),
              b = VECTOR(g, TAC_I8, int8_t, -1, 2, 0, 8);
    ASSERT_VALUES(tac_add(a, b), 127, -5, 7, -121);
    ASSERT_VALUES(tac_div(a, b), -128, -3, 0, 15);
    ASSERT_VALUES(tac_rem(a, b), 0, -1, 0, 7);
    ASSERT_VALUES(tac_pow(a, b), 0, 49, 1, 1);
    ASSERT_VALUES(tac_abs(a), -128, 7, 7, 127);
    ASSERT_VALUES(tac_shift_left(a, b), 0, -28, 7, 0);
    ASSERT_VALUES(tac_shift_right(a, b), -1, -2, 7, 0);
    ASSERT_VALUES(tac_cast(a, TAC_U8), 0, 0, 7, 127);
    ASSERT_VALUES(tac_bitcast(a, TAC_U8), 128, 249, 7, 127);
    ASSERT_VALUES(tac_cast(FLOATS(g, -1e9F, -1.9F, NAN, INFINITY), TAC_I16), -32768, -1, 0, 32767);
    ASSERT_VALUES(tac_div(VECTOR(g, TAC_I64, int64_t, INT64_MIN), VECTOR(g, TAC_I64, int64_t, -1)),
                  -0x1p63);
    ASSERT_VALUES(
        tac_less(VECTOR(g, TAC_U64, uint64_t, 1), VECTOR(g, TAC_U64, uint64_t, UINT64_MAX)), 1);
    ASSERT_VALUES(tac_xor(VECTOR(g, TAC_BOOL, uint8_t, 2, 0), VECTOR(g, TAC_BOOL, uint8_t, 1, 9)),
                  0, 1);
}

static tac_value padded(tac_graph *g, tac_pad_mode mode)
{
    return tac_pad(FLOATS(g, 1, 2, 3), TAC_SHAPE(4), TAC_SHAPE(1),
                   TAC_OPTIONS(tac_pad_options, .mode = mode, .value = FLOATS(g, 9)));
}

static void moves(void **state)
{
    tac_graph *g = *state;
    tac_value x = ramp(g, TAC_SHAPE(2, 3));
    ASSERT_VALUES(tac_transpose(x, TAC_ALL_AXES), 0, 3, 1, 4, 2, 5);
    ASSERT_VALUES(tac_reverse(x, TAC_AXES(1)), 2, 1, 0, 5, 4, 3);
    ASSERT_VALUES(tac_unfold(x, 1, 2, 1), 0, 1, 1, 2, 3, 4, 4, 5);
    ASSERT_VALUES(tac_concat((tac_value[]){x, ramp(g, TAC_SHAPE(2, 1))}, 2, 1), 0, 1, 2, 0, 3, 4, 5,
                  1);
    ASSERT_VALUES(tac_slice_assign(x, &(tac_range){1, -1, TAC_END, -2}, 1, FLOATS(g, 8, 9)), 9, 1,
                  8, 9, 4, 8);
    ASSERT_VALUES(padded(g, TAC_PAD_CONSTANT), 9, 9, 9, 9, 1, 2, 3, 9);
    ASSERT_VALUES(padded(g, TAC_PAD_EDGE), 1, 1, 1, 1, 1, 2, 3, 3);
    ASSERT_VALUES(padded(g, TAC_PAD_REFLECT), 1, 2, 3, 2, 1, 2, 3, 2);
    ASSERT_VALUES(padded(g, TAC_PAD_SYMMETRIC), 3, 3, 2, 1, 1, 2, 3, 3);
    ASSERT_VALUES(padded(g, TAC_PAD_WRAP), 3, 1, 2, 3, 1, 2, 3, 1);
}

static void indexing(void **state)
{
    tac_graph *g = *state;
    tac_value x = ramp(g, TAC_SHAPE(2, 3)),
              pairs = tac_reshape(INTS(g, 1, -1, 0, 0), TAC_SHAPE(2, 2));
    ASSERT_VALUES(tac_gather(x, INTS(g, -1, 7, -9), 1), 2, 2, 0, 5, 5, 3);
    ASSERT_VALUES(tac_gather_elements(x, pairs, 1), 1, 2, 3, 3);
    ASSERT_VALUES(tac_gather_nd(x, pairs, 0), 5, 0);
    ASSERT_VALUES(tac_gather_nd(x, tac_reshape(INTS(g, 2, 1), TAC_SHAPE(2, 1)), 1), 2, 4);
    ASSERT_VALUES(tac_scatter_elements(x, pairs, ramp(g, TAC_SHAPE(2, 2)), 1, TAC_SCATTER_ADD), 0,
                  1, 3, 8, 4, 5);
    ASSERT_VALUES(tac_scatter_nd(x, pairs, FLOATS(g, 8, 9), TAC_SCATTER_REPLACE), 9, 1, 2, 3, 4, 8);
}

static void reductions(void **state)
{
    tac_graph *g = *state;
    tac_value x = ramp(g, TAC_SHAPE(2, 3)), empty = ramp(g, TAC_SHAPE(2, 0)),
              ties = FLOATS(g, 1, NAN, -0.F, 1, 0);
    ASSERT_VALUES(tac_reduce_mean(x, TAC_AXES(0), TAC_DROP_AXES), 1.5, 2.5, 3.5);
    ASSERT_VALUES(tac_reduce_product(x, TAC_AXES(1), TAC_DROP_AXES), 0, 60);
    ASSERT_VALUES(tac_reduce_sum(FLOATS(g, 1e8F, 1, -1e8F), TAC_ALL_AXES, TAC_DROP_AXES), 1);
    ASSERT_VALUES(tac_reduce_sum(empty, TAC_AXES(1), TAC_DROP_AXES), 0, 0);
    ASSERT_VALUES(tac_reduce_max(empty, TAC_ALL_AXES, TAC_DROP_AXES), -INFINITY);
    ASSERT_VALUES(tac_reduce_min(tac_cast(x, TAC_BOOL), TAC_AXES(1), TAC_DROP_AXES), 0, 1);
    ASSERT_VALUES(tac_cumulative_sum(x, 1, NULL), 0, 1, 3, 3, 7, 12);
    ASSERT_VALUES(tac_sort(ties, 0, TAC_DESCENDING).indices, 1, 0, 3, 2, 4);
    ASSERT_VALUES(tac_sort(ties, 0, TAC_ASCENDING).values, 0, 0, 1, 1, NAN);
    ASSERT_VALUES(tac_argmax(x, 0, TAC_DROP_AXES), 1, 1, 1);
    ASSERT_VALUES(tac_softmax(FLOATS(g, 1000, 1000, -INFINITY), 0), 0.5, 0.5, 0);
    ASSERT_VALUES(
        tac_layer_norm(FLOATS(g, 1, 7), TAC_AXES(0), TAC_OPTIONS(tac_norm_options, .epsilon = 16)),
        -0.6, 0.6);
}

static void layers(void **state)
{
    tac_graph *g = *state;
    tac_value signal = ramp(g, TAC_SHAPE(1, 2, 4)),
              filter = tac_reshape(FLOATS(g, 1, 10, -1, 2), TAC_SHAPE(2, 1, 2));
    ASSERT_VALUES(tac_matmul(ramp(g, TAC_SHAPE(2, 1, 2)), ramp(g, TAC_SHAPE(2, 3))), 3, 4, 5, 9, 14,
                  19);
    ASSERT_VALUES(tac_conv(signal, filter,
                           TAC_OPTIONS(tac_conv_options, .groups = 2, .dilation = {2},
                                       .stride = {2}, .pad_before = {1})),
                  10, 31, 10, 9);
    ASSERT_VALUES(tac_max_pool(tac_neg(signal), TAC_OPTIONS(tac_pool_options, .window = {3},
                                                            .stride = {3}, .pad_before = {2})),
                  0, -1, -4, -5);

    tac_value spectrum =
        tac_dft(ramp(g, TAC_SHAPE(4, 1)), 0, TAC_OPTIONS(tac_dft_options, .one_sided = true));
    ASSERT_VALUES(spectrum, 6, 0, -2, 2, -2, 0);
    ASSERT_VALUES(
        tac_dft(spectrum, 0, TAC_OPTIONS(tac_dft_options, .one_sided = true, .inverse = true)), 0,
        1, 2, 3);
}

static void recurrences(void **state)
{
    tac_graph *g = *state;
    tac_value x = tac_reshape(FLOATS(g, 1, 2), TAC_SHAPE(2, 1, 1));
    tac_value three = tac_reshape(FLOATS(g, 0.5F, 0.25F, 2), TAC_SHAPE(1, 3, 1));
    tac_value four = tac_reshape(FLOATS(g, 0.5F, 0.25F, 2, 1), TAC_SHAPE(1, 4, 1));
    const tac_recurrent_options *linear =
        TAC_OPTIONS(tac_recurrent_options,
                    .functions = {TAC_GATE_IDENTITY, TAC_GATE_IDENTITY, TAC_GATE_IDENTITY});
    /* Second step: r = 1.75, z = 0.875, n = 4 + 1.75 * 3. */
    ASSERT_VALUES(tac_gru(x, three, three, linear).sequence, 1.5, 0.125 * 9.25 + 0.875 * 1.5);
    /* Second step: i = 1.5, f = 0.75, g = 6, o = 3. */
    ASSERT_VALUES(tac_lstm(x, four, four, linear).sequence, 1, 3 * (0.75 + 1.5 * 6));
}

static void takes_strided_arguments_in_place(void **state)
{
    tac_graph *g = *state;
    tac_value x = tac_input(g, "x", TAC_F32, TAC_SHAPE(TAC_ANY));
    tac_output("y", tac_add(x, tac_cast(tac_iota(g, tac_dim_of(x, 0)), TAC_F32)));
    float data[] = {10, -1, 20, -1, 30};
    tac_tensor args[] = {tac_tensor_wrap_strided(data + 4, TAC_F32, TAC_SHAPE(3), TAC_SHAPE(-2)),
                         tac_tensor_wrap_strided(data, TAC_F32, TAC_SHAPE(3), TAC_SHAPE(2))};
    assert_int_equal(tac_evaluate(g, args, 2, NULL), TAC_OK);
    assert_memory_equal(data, ((float[]){32, -1, 21, -1, 10}), sizeof data);

    tac_error error;
    args[0].shape.dims[0] = 2;
    assert_int_equal(tac_evaluate(g, args, 2, &error), TAC_ERR_SHAPE);
    assert_contains(error.message, "\"y\" must be f32[3], but was given f32[2]");
    assert_int_equal(tac_evaluate(g, args, 1, NULL), TAC_ERR_ARGUMENT);
    args[0] = args[1] = tac_tensor_wrap(NULL, TAC_F32, TAC_SHAPE(0));
    assert_int_equal(tac_evaluate(g, args, 2, NULL), TAC_OK);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GRAPH_TEST(floats),      GRAPH_TEST(integers),
        GRAPH_TEST(moves),       GRAPH_TEST(indexing),
        GRAPH_TEST(reductions),  GRAPH_TEST(layers),
        GRAPH_TEST(recurrences), GRAPH_TEST(takes_strided_arguments_in_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
