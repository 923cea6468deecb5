/* Convolution by FFT. tests/stream has filters too long for the reference. */
#include "kernels/trial.h"

#include <math.h>

static tac_value filtered(trial *t, tac_value x, tac_shape filter, const tac_conv_options *options,
                          bool constant)
{
    tac_dtype dtype = tac_dtype_of(x);
    double terms = 1;
    for (int axis = 1; axis < filter.rank; axis++)
        terms *= (double)filter.dims[axis];
    t->absolute = (dtype == TAC_F16 ? 2e-3 : 2e-6) * sqrt(terms);
    t->kernel = "fft_conv";
    return tac_conv(x, (constant ? trial_constant : trial_weights)(t, dtype, filter, FILL_SMALL),
                    options);
}

static tac_dtype any_type(trial *t)
{
    return trial_one_in(t, 6) ? TAC_F16 : TAC_F32;
}

/* Depthwise, grouped or dense. */
static tac_shape any_filter(trial *t, tac_conv_options *options, int64_t taps)
{
    options->groups = TRIAL_PICK(t, 1, 1, 2, 3);
    return TAC_SHAPE(options->groups * TRIAL_PICK(t, 1, 1, 2, 3), TRIAL_PICK(t, 1, 1, 2), taps);
}

static tac_value whole_signal(trial *t)
{
    tac_conv_options options = TAC_INIT(tac_conv_options);
    tac_shape filter = any_filter(t, &options, trial_between(t, 200, 700));
    options.stride[0] = TRIAL_PICK(t, 1, 1, 1, 2);
    options.dilation[0] = TRIAL_PICK(t, 1, 1, 1, 2);
    int64_t span = (filter.dims[2] - 1) * options.dilation[0] + 1;
    options.pad_before[0] = TRIAL_PICK(t, 0, span - 1, span / 2, span + 70);
    options.pad_after[0] = TRIAL_PICK(t, 0, 0, span / 2, span + 70);
    tac_shape shape =
        TAC_SHAPE(trial_flexible(t, TRIAL_PICK(t, 1, 1, 2)), filter.dims[1] * options.groups,
                  trial_flexible(t, span + trial_between(t, 200, 900)));
    return filtered(t, trial_input(t, any_type(t), shape, FILL_SMALL), filter, &options, false);
}
TRIAL_TEST(whole_signal, 20)

static tac_value causal_stream(trial *t)
{
    tac_conv_options options = {sizeof options, .padding = TAC_PADDING_CAUSAL};
    tac_shape filter = any_filter(t, &options, trial_between(t, 400, 1100));
    options.dilation[0] = TRIAL_PICK(t, 1, 1, 1, 2, 3);
    int64_t length = filter.dims[2] * options.dilation[0] + trial_between(t, 1, 300);
    tac_shape shape =
        TAC_SHAPE(TRIAL_PICK(t, 1, 1, 2), filter.dims[1] * options.groups, trial_length(t, length));
    t->time_axis = 2;
    return filtered(t, trial_input(t, any_type(t), shape, FILL_SMALL), filter, &options, true);
}
TRIAL_TEST(causal_stream, 12)

/* The window is long on one axis of two or three. */
static tac_value beside_other_axes(trial *t)
{
    int others = (int)trial_between(t, 1, 2), time = (int)trial_between(t, 0, others);
    tac_conv_options options = {sizeof options, .groups = trial_between(t, 1, 2)};
    tac_shape filter = {3 + others, {2, 1}}, shape = {3 + others, {1, options.groups}};
    for (int i = 0; i <= others; i++) {
        filter.dims[2 + i] = i == time ? 600 : trial_between(t, 1, 2);
        shape.dims[2 + i] = i == time ? trial_length(t, 700) : 3;
        options.pad_before[i] = i == time ? 599 : trial_between(t, 0, 1);
        options.stride[i] = i == time ? 1 : trial_between(t, 1, 2);
        options.dilation[i] = i == time ? 1 : trial_between(t, 1, 2);
    }
    t->time_axis = 2 + time;
    return filtered(t, trial_input(t, TAC_F32, shape, FILL_SMALL), filter, &options, true);
}
TRIAL_TEST(beside_other_axes, 6)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_whole_signal),
        cmocka_unit_test(test_causal_stream),
        cmocka_unit_test(test_beside_other_axes),
        VARIANTS_TEST("long filters"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
