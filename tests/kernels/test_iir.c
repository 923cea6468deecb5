/* Recursive filters, against the reference. */
#include "kernels/trial.h"

#include <math.h>

static const tac_value none;

/* [rows, channels, time], or with time in the middle. */
static tac_value signal(trial *t, int64_t most_channels)
{
    t->kernel = "iir";
    t->time_axis = (int)trial_between(t, 1, 2);
    tac_shape shape = TAC_SHAPE(trial_between(t, 1, 2), 0, 0);
    shape.dims[t->time_axis] = trial_length(t, trial_size(t, 300));
    shape.dims[3 - t->time_axis] = trial_one_in(t, 3) ? 1 : trial_size(t, most_channels);
    tac_dtype dtype = trial_one_in(t, 6) ? TAC_F64 : TAC_F32;
    t->absolute = t->relative = dtype == TAC_F64 ? 1e-11 : 1e-6;
    return trial_input(t, dtype, shape, FILL_SMALL);
}

/* Numbers within `most` of zero, `count` for each filter if that is not 0. They are shared or not
 * by rows and channels, and may follow the signal. */
static tac_value settings(trial *t, tac_value x, int64_t count, double most)
{
    tac_shape shape = tac_shape_of(x);
    for (int axis = 0; axis < shape.rank; axis++)
        if (axis == t->time_axis || trial_one_in(t, 2))
            shape.dims[axis] = 1;
    if (count)
        shape.dims[shape.rank++] = count;
    tac_dtype dtype = trial_one_in(t, 3) ? TAC_F64 : TAC_F32;
    tac_value values = trial_weights(t, dtype, shape, FILL_SMALL);
    if (trial_one_in(t, 3)) {
        tac_value signs = tac_sign(tac_cast(x, dtype));
        values = tac_mul(values, count ? tac_unsqueeze(signs, TAC_AXES(-1)) : signs);
    }
    return tac_mul(values, tac_scalar(values, most));
}

/* A stable one, whose a0 is not 1. */
static tac_value denominator(trial *t, tac_value x, int64_t order)
{
    tac_value a = settings(t, x, order, exp2(-ceil(log2((double)order))));
    tac_pad_options first = {sizeof first, .value = tac_scalar(a, 1.25)};
    return tac_pad(a, TAC_SHAPE(0, 0, 0, 1), TAC_SHAPE(0, 0, 0, 0), &first);
}

static tac_value difference_equations(trial *t)
{
    tac_value x = signal(t, 20), b = settings(t, x, trial_between(t, 1, 4), 1);
    return tac_iir(x, b, denominator(t, x, TRIAL_PICK(t, 1, 1, 2, 2, 3, 9)), t->time_axis);
}
TRIAL_TEST(difference_equations, 60)

static tac_value cascades(trial *t)
{
    tac_value x = signal(t, 20);
    int64_t count = trial_one_in(t, 5) ? 19 : trial_between(t, 1, 9);
    tac_value rows = settings(t, x, 6 * count, 0.5);
    tac_shape shape = tac_shape_of(rows);
    shape.dims[shape.rank - 1] = count;
    shape.dims[shape.rank++] = 6;
    const tac_range a0 = {-1, 3, 4, 1};
    rows = tac_slice_assign(tac_reshape(rows, shape), &a0, 1, tac_scalar(rows, 1.25));
    return tac_iir_cascade(x, rows, t->time_axis);
}
TRIAL_TEST(cascades, 60)

static tac_value state_spaces(trial *t)
{
    tac_value x = signal(t, 20);
    int64_t side = TRIAL_PICK(t, 2, 3, 3, 4);
    tac_value rows = settings(t, x, side * side, 0.25);
    tac_shape shape = tac_shape_of(rows);
    shape.dims[shape.rank - 1] = side;
    shape.dims[shape.rank++] = side;
    return tac_state_space(x, tac_reshape(rows, shape), t->time_axis);
}
TRIAL_TEST(state_spaces, 40)

static tac_value designed(trial *t)
{
    tac_value x = signal(t, 20), y = x;
    t->absolute = t->relative = tac_dtype_of(x) == TAC_F64 ? 1e-9 : 1e-4; /* The design's own. */
    for (int64_t left = trial_between(t, 1, 2); left > 0; left--) {
        tac_value frequency = settings(t, x, 0, 0.125), q = settings(t, x, 0, 1);
        y = tac_biquad(y, (tac_biquad_type)trial_between(t, TAC_LOW_PASS, TAC_HIGH_SHELF),
                       tac_add(frequency, tac_scalar(frequency, 0.15)),
                       tac_add(q, tac_scalar(q, 1.5)), settings(t, x, 0, 8), t->time_axis);
    }
    return y;
}
TRIAL_TEST(designed, 40)

static tac_value decays(trial *t)
{
    tac_value x = signal(t, trial_one_in(t, 8) ? 300 : 40), decay = settings(t, x, 0, 1);
    tac_shape frame = tac_shape_of(x);
    frame.dims[t->time_axis] = 1;
    tac_value initial = trial_one_in(t, 2) ? trial_constant(t, TAC_F32, frame, FILL_SMALL) : none;
    return tac_linear_recurrence(x, decay, initial, t->time_axis);
}
TRIAL_TEST(decays, 60)

/* Each frame is filtered by itself. */
static tac_value across_channels(trial *t)
{
    tac_value x = signal(t, 20);
    return tac_linear_recurrence(x, settings(t, x, 0, 1), none, 3 - t->time_axis);
}
TRIAL_TEST(across_channels, 15)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_difference_equations),
        cmocka_unit_test(test_cascades),
        cmocka_unit_test(test_state_spaces),
        cmocka_unit_test(test_designed),
        cmocka_unit_test(test_decays),
        cmocka_unit_test(test_across_channels),
        VARIANTS_TEST("iir"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
