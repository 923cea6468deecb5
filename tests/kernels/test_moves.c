/* The kernels that move elements without changing them, and scatter's arithmetic. */
#include "kernels/trial.h"

#include <string.h>

/* Mostly in range, from either end; in some trials, far outside it. */
static tac_value indices_for(trial *t, tac_shape shape, int64_t size)
{
    tac_dtype dtype = trial_integer_type(t);
    tac_value indices = trial_input(t, dtype, shape, FILL_EXTREME);
    bool wild = trial_one_in(t, 4), is_signed = tac_dtype_name(dtype)[0] == 'i';
    for (int64_t i = 0; i < tensor_count(trial_last_input(t)); i++)
        if (!wild || trial_one_in(t, 2))
            tensor_set(trial_last_input(t), i,
                       (double)trial_between(t, is_signed ? -size : 0, size - 1));
    return indices;
}

static tac_value gather(trial *t)
{
    tac_shape shape = trial_shape(t, (int)trial_between(t, 1, 4), 600);
    tac_shape picks = trial_shape(t, (int)trial_between(t, 0, 3), 150);
    int axis = (int)trial_between(t, 0, shape.rank - 1);
    tac_value x = trial_input(t, trial_any_type(t), shape, FILL_EXTREME);
    return tac_gather(x, indices_for(t, trial_loosen(t, picks), shape.dims[axis]), axis);
}
TRIAL_TEST(gather, 120)

/* Data for a scatter of a mode chosen at random. */
static tac_value scatter_target(trial *t, tac_shape shape, tac_scatter_mode *mode, trial_fill *fill)
{
    tac_dtype dtype = trial_any_type(t);
    *mode = (tac_scatter_mode)trial_between(t, TAC_SCATTER_REPLACE, TAC_SCATTER_MAX);
    bool arithmetic = *mode >= TAC_SCATTER_ADD && *mode <= TAC_SCATTER_DIV;
    if (arithmetic && dtype == TAC_BOOL)
        *mode = TAC_SCATTER_REPLACE;
    *fill = arithmetic && dtype == TAC_F32 ? FILL_POSITIVE : FILL_EXTREME;
    return trial_input(t, dtype, shape, *fill);
}

static tac_value by_elements(trial *t)
{
    tac_shape shape = trial_shape(t, (int)trial_between(t, 1, 4), 600), picks = shape;
    int axis = (int)trial_between(t, 0, shape.rank - 1);
    for (int i = 0; i < shape.rank; i++)
        picks.dims[i] = i == axis ? trial_size(t, 150) : trial_between(t, 1, shape.dims[i]);
    picks = trial_loosen(t, picks);
    tac_scatter_mode mode;
    trial_fill fill;
    tac_value x = scatter_target(t, shape, &mode, &fill);
    tac_value indices = indices_for(t, picks, shape.dims[axis]);
    if (trial_one_in(t, 3))
        return tac_gather_elements(x, indices, axis);
    return tac_scatter_elements(x, indices, trial_input(t, tac_dtype_of(x), picks, fill), axis,
                                mode);
}
TRIAL_TEST(by_elements, 150)

static tac_value by_slices(trial *t)
{
    bool scatters = trial_one_in(t, 2);
    tac_shape shape = trial_shape(t, (int)trial_between(t, 1, 4), 600);
    int batch = scatters ? 0 : (int)trial_between(t, 0, shape.rank - 1);
    int depth = (int)trial_between(t, 1, shape.rank - batch);
    tac_shape more = trial_shape(t, (int)trial_between(t, 0, 2), 80), picks = shape;
    more = trial_loosen(t, more);
    memcpy(picks.dims + batch, more.dims, (size_t)more.rank * sizeof *more.dims);
    picks.rank = batch + more.rank;
    tac_shape updates = picks;
    picks.dims[picks.rank++] = depth;
    for (int axis = depth; axis < shape.rank && scatters; axis++)
        updates.dims[updates.rank++] = shape.dims[axis];

    tac_scatter_mode mode;
    trial_fill fill;
    tac_value x = scatter_target(t, shape, &mode, &fill);
    tac_value indices = indices_for(t, picks, shape.dims[batch]);
    if (!scatters)
        return tac_gather_nd(x, indices, batch);
    return tac_scatter_nd(x, indices, trial_input(t, tac_dtype_of(x), updates, fill), mode);
}
TRIAL_TEST(by_slices, 150)

static tac_value pad(trial *t)
{
    tac_shape shape = trial_shape(t, (int)trial_between(t, 1, 3), 200);
    tac_shape before = shape, after = shape;
    for (int axis = 0; axis < shape.rank; axis++) {
        before.dims[axis] = TRIAL_PICK(t, 0, 0, 1, 2, 9);
        after.dims[axis] = TRIAL_PICK(t, 0, 0, 1, 3, 12);
        shape.dims[axis] = trial_flexible(t, shape.dims[axis]);
    }
    tac_value x = trial_input(t, trial_any_type(t), shape, FILL_EXTREME);
    tac_pad_options options = {sizeof options, .mode = (tac_pad_mode)trial_between(t, 0, 4)};
    if (options.mode == TAC_PAD_CONSTANT)
        options.value = trial_weights(t, tac_dtype_of(x), TAC_SCALAR, FILL_SMALL);
    return tac_pad(x, before, after, &options);
}
TRIAL_TEST(pad, 150)

static tac_value concat(trial *t)
{
    tac_shape shape = trial_shape(t, (int)trial_between(t, 1, 4), 600);
    int axis = (int)trial_between(t, 0, shape.rank - 1);
    tac_dtype dtype = trial_any_type(t);
    tac_value parts[3];
    for (int i = 0; i < 3; i++) {
        shape.dims[axis] = trial_flexible(t, trial_size(t, 40) - 1);
        parts[i] = trial_input(t, dtype, shape, FILL_EXTREME);
    }
    return tac_concat(parts, 3, axis);
}
TRIAL_TEST(concat, 100)

static tac_value iota(trial *t)
{
    tac_dim size = trial_flexible(t, trial_size(t, 300));
    tac_value x = trial_input(t, TAC_I64, TAC_SHAPE(size), FILL_SMALL);
    return tac_mul(tac_add(x, tac_iota(t->g, size)), tac_from_dims(t->g, &size, 1));
}
TRIAL_TEST(iota, 30)

static void test_a_bad_index_is_reported_only_if_asked(void **state)
{
    (void)state;
    tac_graph *g = tac_graph_new();
    tac_value x = tac_input(g, "x", TAC_F32, TAC_SHAPE(3));
    tac_output("y", tac_gather(x, tac_input(g, "i", TAC_I32, TAC_SHAPE(1)), 0));
    for (int asked = 0; asked < 2; asked++) {
        tac_context *ctx =
            tac_compile(g, TAC_OPTIONS(tac_compile_options, .report_bad_indices = asked), NULL);
        for (int32_t index = -4; index <= 3; index++) {
            float values[] = {10, 20, 30}, picked = 0;
            const float expected[] = {10, 10, 20, 30, 10, 20, 30, 30};
            tac_tensor args[] = {tac_tensor_wrap(&picked, TAC_F32, TAC_SHAPE(1)),
                                 tac_tensor_wrap(values, TAC_F32, TAC_SHAPE(3)),
                                 tac_tensor_wrap(&index, TAC_I32, TAC_SHAPE(1))};
            bool bad = index == -4 || index == 3;
            assert_int_equal(tac_execute(ctx, args, 3), bad && asked ? TAC_ERR_INDEX : TAC_OK);
            assert_true(picked == expected[index + 4]);
        }
        tac_context_free(ctx);
    }
    tac_graph_free(g);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_gather),
        cmocka_unit_test(test_by_elements),
        cmocka_unit_test(test_by_slices),
        cmocka_unit_test(test_pad),
        cmocka_unit_test(test_concat),
        cmocka_unit_test(test_iota),
        cmocka_unit_test(test_a_bad_index_is_reported_only_if_asked),
        VARIANTS_TEST("moves"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
