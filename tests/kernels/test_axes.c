/* Reductions, scans, ranks, softmax and normalisation. */
#include "kernels/trial.h"

static tac_value any_input(trial *t, tac_dtype dtype, trial_fill fill)
{
    int rank = (int)trial_between(t, 1, 4);
    tac_shape shape = trial_shape(t, rank, trial_one_in(t, 25) ? 150000 : 5000);
    return trial_input(t, dtype, trial_loosen(t, shape), fill);
}

static int any_axis(trial *t, tac_value x)
{
    return (int)trial_between(t, 0, tac_shape_of(x).rank - 1);
}

static tac_axes some_axes(trial *t, tac_value x)
{
    tac_axes axes = {0};
    int64_t mask = trial_between(t, 1, (1 << tac_shape_of(x).rank) - 1);
    for (int axis = 0; axis < TAC_MAX_RANK; axis++)
        if (mask >> axis & 1)
            axes.dims[axes.rank++] = axis;
    return axes;
}

static tac_value float_sum(trial *t)
{
    tac_dtype dtype = (tac_dtype)TRIAL_PICK(t, TAC_F32, TAC_F32, TAC_F16, TAC_U8, TAC_I32);
    tac_value x = any_input(t, dtype, FILL_POSITIVE);
    if (dtype != TAC_F16 || trial_one_in(t, 2))
        x = tac_cast(x, TAC_F32);
    t->relative = 1e-6;
    tac_axes axes = some_axes(t, x);
    return (trial_one_in(t, 2) ? tac_reduce_mean : tac_reduce_sum)(x, axes, TAC_KEEP_AXES);
}
TRIAL_TEST(float_sum, 250)

static tac_value float_product(trial *t)
{
    tac_shape shape = trial_shape(t, 3, 300);
    tac_value x = trial_input(t, TAC_F32, trial_loosen(t, shape), FILL_POSITIVE);
    t->relative = 1e-5;
    return tac_reduce_product(x, some_axes(t, x), TAC_DROP_AXES);
}
TRIAL_TEST(float_product, 60)

static tac_value least_and_greatest(trial *t)
{
    tac_value x = any_input(t, trial_any_type(t), FILL_EXTREME);
    tac_axes axes = some_axes(t, x);
    return (trial_one_in(t, 2) ? tac_reduce_min : tac_reduce_max)(x, axes, TAC_KEEP_AXES);
}
TRIAL_TEST(least_and_greatest, 200)

static tac_value integer_totals(trial *t)
{
    tac_value (*const calls[])(tac_value, tac_axes, tac_keep) = {tac_reduce_sum, tac_reduce_mean,
                                                                 tac_reduce_product};
    tac_dtype dtype = trial_integer_type(t);
    tac_value x = any_input(t, dtype, trial_one_in(t, 2) ? FILL_EXTREME : FILL_POSITIVE);
    tac_axes axes = some_axes(t, x);
    return calls[trial_between(t, 0, 2)](x, axes, TAC_DROP_AXES);
}
TRIAL_TEST(integer_totals, 80)

static tac_value scan(trial *t)
{
    bool floats = trial_one_in(t, 2);
    tac_value x = any_input(t, floats ? trial_float_type(t) : trial_integer_type(t),
                            floats ? FILL_SMALL : FILL_EXTREME);
    tac_cumulative_options options = TAC_INIT(tac_cumulative_options);
    options.exclusive = trial_one_in(t, 3);
    options.reverse = trial_one_in(t, 3);
    t->absolute = 1e-30;
    int axis = any_axis(t, x);
    return (trial_one_in(t, 3) ? tac_cumulative_product : tac_cumulative_sum)(x, axis, &options);
}
TRIAL_TEST(scan, 80)

static tac_value rank(trial *t)
{
    tac_shape shape = trial_shape(t, (int)trial_between(t, 1, 3), 10000);
    int axis = (int)trial_between(t, 0, shape.rank - 1);
    int64_t length = shape.dims[axis], k = trial_size(t, length);
    k = TRIAL_PICK(t, 1, 1, k, k, length);
    shape.dims[axis] = trial_flexible(t, length);
    tac_dtype dtype = trial_any_type(t);
    tac_value x = trial_input(t, dtype, shape, (trial_fill)trial_between(t, 0, FILL_EXTREME));
    return tac_top_k(x, k, axis, (tac_order)trial_between(t, 0, 1)).indices;
}
TRIAL_TEST(rank, 300)

static tac_value softmax(trial *t)
{
    bool extreme = trial_one_in(t, 4), log = trial_one_in(t, 3);
    tac_value x = any_input(t, trial_float_type(t), extreme ? FILL_EXTREME : FILL_SMALL);
    t->precise = trial_one_in(t, 4);
    t->absolute = log ? 1e-6 : 1e-37;
    t->relative = extreme ? 1e-5 : 2e-6; /* Far from the peak, x - peak has been rounded. */
    return (log ? tac_log_softmax : tac_softmax)(x, any_axis(t, x));
}
TRIAL_TEST(softmax, 250)

static tac_value layer_norm(trial *t)
{
    tac_shape shape =
        trial_shape(t, (int)trial_between(t, 1, 4), trial_one_in(t, 8) ? 60000 : 5000);
    tac_shape thin = shape;
    int thin_axis = (int)trial_between(t, 0, shape.rank - 1);
    thin.dims[thin_axis] = 1;
    shape.dims[thin_axis] = trial_flexible(t, shape.dims[thin_axis]);
    tac_dtype dtype = trial_float_type(t);
    tac_value x = trial_input(t, dtype, shape, FILL_SMALL);
    tac_norm_options options = {sizeof options, .epsilon = 0.01F};
    if (!trial_one_in(t, 4)) {
        options.scale = trial_weights(t, dtype, thin, FILL_SMALL);
        options.bias = trial_weights(t, dtype, thin, FILL_SMALL);
    }
    t->absolute = dtype == TAC_F16 ? 4e-3 : 3e-6;
    tac_axes axes = some_axes(t, x);
    tac_value y = (trial_one_in(t, 3) ? tac_rms_norm : tac_layer_norm)(x, axes, &options);
    return trial_one_in(t, 3) ? tac_add(y, trial_input(t, dtype, shape, FILL_SMALL)) : y;
}
TRIAL_TEST(layer_norm, 250)

/* A mean that is off by one rounding would be all that such lines have left. */
static tac_value layer_norm_of_flat_lines(trial *t)
{
    tac_value x = any_input(t, TAC_F32, FILL_TIES);
    const tac_tensor *data = trial_last_input(t);
    double level = (double)TRIAL_PICK(t, 1, -30, 5000) * 0.7;
    double ripple = level * 1e-7 * (double)TRIAL_PICK(t, 0, 0, 1, 1000);
    for (int64_t i = tensor_count(data); i-- > 0;)
        tensor_set(data, i, level + ripple * tensor_get(data, i));
    t->absolute = 1e-5;
    return tac_layer_norm(x, some_axes(t, x), TAC_OPTIONS(tac_norm_options, .epsilon = 1e-12F));
}
TRIAL_TEST(layer_norm_of_flat_lines, 60)

/* Every block rounds the same way on a flat picture, which is the worst case for a long sum. */
static tac_value mean_of_a_large_picture(trial *t)
{
    tac_value x = trial_input(t, TAC_F32, TAC_SHAPE(1), FILL_POSITIVE);
    tac_value row = tac_add(x, trial_input(t, TAC_F32, TAC_SHAPE(3840), FILL_TIES));
    for (int64_t i = 0; i < 3840; i++)
        tensor_set(trial_last_input(t), i, 0);
    t->relative = 1e-6;
    return tac_reduce_mean(tac_broadcast(row, TAC_SHAPE(2160, 3840)), TAC_ALL_AXES, TAC_DROP_AXES);
}
TRIAL_TEST(mean_of_a_large_picture, 1)

static tac_value top_softmax(trial *t)
{
    int64_t classes = trial_size(t, 600);
    tac_shape shape = TAC_SHAPE(trial_flexible(t, trial_size(t, 9)), classes);
    tac_value odds = tac_softmax(trial_input(t, TAC_F32, shape, FILL_SMALL), 1);
    t->relative = 2e-6;
    return tac_top_k(odds, trial_size(t, classes < 8 ? classes : 8), 1, TAC_DESCENDING).values;
}
TRIAL_TEST(top_softmax, 40)

/* Both sizes may be flexible, and the scratch must do for any ratio of them. */
static tac_value resizing(trial *t)
{
    tac_shape shape = TAC_SHAPE(trial_flexible(t, trial_size(t, 40)),
                                trial_flexible(t, trial_size(t, 40)), trial_size(t, 9));
    tac_dim rows = trial_one_in(t, 3) ? shape.dims[1] : trial_size(t, 40);
    tac_resize_options options = {
        sizeof options, .filter = trial_one_in(t, 2) ? TAC_RESIZE_LINEAR : TAC_RESIZE_CUBIC,
        .antialias = trial_one_in(t, 2)};
    t->absolute = 1e-5;
    return tac_resize(trial_input(t, TAC_F32, shape, FILL_SMALL), TAC_AXES(0, 1),
                      TAC_SHAPE(rows, trial_size(t, 40)), &options);
}
TRIAL_TEST(resizing, 100)

/* A small matrix on each pixel, from floats or bytes, to floats or bytes. */
static tac_value mixing_channels(trial *t)
{
    int64_t inputs = trial_between(t, 1, 4), outputs = trial_between(t, 1, 4);
    tac_dim rows = trial_flexible(t, trial_size(t, 4));
    tac_shape shape = TAC_SHAPE(rows, trial_flexible(t, trial_size(t, 600)), inputs);
    tac_value x = trial_one_in(t, 3) ? trial_input(t, TAC_F32, shape, FILL_SMALL)
                                     : trial_input(t, TAC_U8, shape, FILL_EXTREME);
    int64_t step = trial_between(t, 1, 2);
    x = tac_cast(tac_slice(x, &(tac_range){1, 0, TAC_END, step}, 1), TAC_F32);
    tac_value y = tac_matmul(x, trial_input(t, TAC_F32, TAC_SHAPE(inputs, outputs), FILL_SMALL));
    if (trial_one_in(t, 2))
        y = tac_add(y, trial_constant(t, TAC_F32, TAC_SHAPE(outputs), FILL_SMALL));
    t->absolute = 2e-4; /* Sums reach 1,000. */
    t->codes = 1;
    t->kernel = "colour";
    if (trial_one_in(t, 2))
        return tac_cast(tac_round(tac_mul(y, tac_scalar(y, 3))), TAC_U8);
    return trial_one_in(t, 2) ? y : tac_abs(y);
}
TRIAL_TEST(mixing_channels, 200)

static tac_value suppression(trial *t)
{
    tac_dim count = trial_flexible(t, trial_size(t, 100));
    tac_value boxes = trial_input(t, TAC_F32, TAC_SHAPE(count, 4), FILL_TIES);
    tac_value scores = trial_input(t, TAC_F32, TAC_SHAPE(count), FILL_SMALL);
    return tac_suppress(boxes, scores, trial_size(t, 20), 0.31F, NULL).indices;
}
TRIAL_TEST(suppression, 40)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_float_sum),
        cmocka_unit_test(test_float_product),
        cmocka_unit_test(test_least_and_greatest),
        cmocka_unit_test(test_integer_totals),
        cmocka_unit_test(test_scan),
        cmocka_unit_test(test_rank),
        cmocka_unit_test(test_softmax),
        cmocka_unit_test(test_layer_norm),
        cmocka_unit_test(test_layer_norm_of_flat_lines),
        cmocka_unit_test(test_mean_of_a_large_picture),
        cmocka_unit_test(test_top_softmax),
        cmocka_unit_test(test_resizing),
        cmocka_unit_test(test_mixing_channels),
        cmocka_unit_test(test_suppression),
        VARIANTS_TEST("axes"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
