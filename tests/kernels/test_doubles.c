/* Work on f64, to a tolerance that any step in f32 would miss. Casts, moves and ranks are tried
 * with the other types. */
#include "kernels/trial.h"
#include "support/building.h"

#define PICK_FROM(t, array) (array)[trial_between(t, 0, sizeof(array) / sizeof *(array) - 1)]

static tac_value doubles(trial *t, tac_shape shape, trial_fill fill)
{
    t->absolute = t->relative = 1e-12;
    return trial_input(t, TAC_F64, shape, fill);
}

static tac_value elementwise(trial *t)
{
    static tac_value (*const binaries[])(tac_value, tac_value) = {
        tac_add, tac_sub, tac_mul, tac_div, tac_mod, tac_pow, tac_min, tac_max, tac_prelu};
    static tac_value (*const unaries[])(tac_value) = {
        tac_neg, tac_sign, tac_round, tac_sqrt, tac_tanh, tac_log, tac_sin, tac_erf, tac_softplus};
    static tac_value (*const tests[])(tac_value, tac_value) = {tac_less, tac_greater_equal,
                                                               tac_equal};
    tac_shape shape = trial_loosen(t, trial_shape(t, 2, 300));
    tac_value x = doubles(t, shape, FILL_EXTREME), y = doubles(t, shape, FILL_SMALL);
    x = PICK_FROM(t, unaries)(x);
    tac_value z = trial_one_in(t, 2) ? PICK_FROM(t, binaries)(x, y) : PICK_FROM(t, binaries)(y, x);
    tac_value holds = trial_one_in(t, 2) ? PICK_FROM(t, tests)(z, y) : PICK_FROM(t, tests)(y, z);
    return trial_one_in(t, 2) ? z : tac_select(holds, x, z);
}
TRIAL_TEST(elementwise, 150)

static tac_value along_axes(trial *t)
{
    static tac_value (*const reductions[])(tac_value, tac_axes, tac_keep) = {
        tac_reduce_sum, tac_reduce_mean, tac_reduce_product, tac_reduce_l2, tac_reduce_log_sum_exp};
    tac_value x = doubles(t, trial_loosen(t, trial_shape(t, 3, 500)), FILL_SMALL);
    int axis = (int)trial_between(t, 0, 2);
    switch (trial_between(t, 0, 4)) {
    case 0:
        return (trial_one_in(t, 2) ? tac_softmax : tac_log_softmax)(x, axis);
    case 1:
        return (trial_one_in(t, 2) ? tac_layer_norm : tac_rms_norm)(x, TAC_AXES(axis), NULL);
    case 2:
        return (trial_one_in(t, 2) ? tac_cumulative_sum : tac_cumulative_product)(x, axis, NULL);
    default:
        return PICK_FROM(t, reductions)(x, TAC_AXES(axis), TAC_DROP_AXES);
    }
}
TRIAL_TEST(along_axes, 100)

static tac_value product(trial *t)
{
    int64_t rows = trial_size(t, 9), depth = trial_size(t, 40), columns = trial_size(t, 80);
    tac_value x = doubles(t, TAC_SHAPE(2, trial_flexible(t, rows), depth), FILL_SMALL);
    return tac_relu(
        tac_matmul(x, trial_weights(t, TAC_F64, TAC_SHAPE(depth, columns), FILL_SMALL)));
}
TRIAL_TEST(product, 30)

static tac_value windows(trial *t)
{
    int64_t groups = trial_between(t, 1, 2), inputs = trial_between(t, 1, 2);
    int rank = (int)trial_between(t, 3, 5);
    tac_shape shape = {rank, {2, groups * inputs}}, filter = {rank, {groups * 2, inputs}};
    tac_conv_options conv = {sizeof conv, .groups = groups};
    tac_pool_options pool = TAC_INIT(tac_pool_options);
    for (int i = 0; i < rank - 2; i++) {
        filter.dims[2 + i] = pool.window[i] = trial_between(t, 2, 3);
        conv.stride[i] = pool.stride[i] = trial_between(t, 1, 2);
        conv.dilation[i] = pool.dilation[i] = trial_between(t, 1, 2);
        conv.pad_before[i] = pool.pad_before[i] = trial_between(t, 0, 1);
        conv.pad_after[i] = pool.pad_after[i] = trial_between(t, 0, 1);
        shape.dims[2 + i] = trial_flexible(t, trial_between(t, 5, 7));
    }
    tac_value x = doubles(t, shape, FILL_SMALL);
    if (trial_one_in(t, 2))
        return tac_conv(x, trial_weights(t, TAC_F64, filter, FILL_SMALL), &conv);
    return (trial_one_in(t, 2) ? tac_max_pool : tac_average_pool)(x, &pool);
}
TRIAL_TEST(windows, 60)

static tac_value transform(trial *t)
{
    tac_dft_options options = {sizeof options, .length = trial_size(t, 100)};
    options.inverse = trial_one_in(t, 2);
    options.one_sided = trial_one_in(t, 2);
    int64_t parts = options.one_sided ? 1 + options.inverse : trial_between(t, 1, 2);
    return tac_dft(doubles(t, TAC_SHAPE(trial_flexible(t, 3), options.length, parts), FILL_SMALL),
                   1, &options);
}
TRIAL_TEST(transform, 60)

static void a_recurrent_layer_refuses_doubles(void **state)
{
    tac_value x = tac_input(*state, "x", TAC_F64, TAC_SHAPE(1, 1, 1));
    tac_rnn(x, x, x, NULL);
    tac_error error;
    assert_int_equal(tac_graph_error(*state, &error), TAC_ERR_TYPE);
    assert_contains(error.message, "rnn");
    assert_contains(error.message, "f32 or f16");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_elementwise), cmocka_unit_test(test_along_axes),
        cmocka_unit_test(test_product),     cmocka_unit_test(test_windows),
        cmocka_unit_test(test_transform),   GRAPH_TEST(a_recurrent_layer_refuses_doubles),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
