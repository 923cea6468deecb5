/* Blurs, erosion and dilation. */
#include "kernels/trial.h"

static tac_value any_image(trial *t, tac_dtype dtype, trial_fill fill)
{
    bool wide = trial_one_in(t, 6);
    int64_t channels = wide ? TRIAL_PICK(t, 1, 3) : TRIAL_PICK(t, 1, 1, 2, 3, 3, 4, 5, 37);
    tac_dim rows = trial_flexible(t, trial_size(t, wide ? 6 : channels > 4 ? 9 : 80));
    tac_dim columns = trial_flexible(t, wide ? trial_between(t, 300, 1500) : trial_size(t, 70));
    tac_shape planes = TAC_SHAPE(channels, rows, columns);
    if (trial_one_in(t, 5))
        return tac_image_from_planar(trial_input(t, dtype, planes, fill));
    return trial_input(t, dtype,
                       trial_one_in(t, 6) ? TAC_SHAPE(2, rows, columns, channels)
                                          : TAC_SHAPE(rows, columns, channels),
                       fill);
}

static int64_t any_side(trial *t)
{
    return trial_between(t, 1, trial_one_in(t, 3) ? 45 : 9);
}

static tac_pad_mode any_border(trial *t)
{
    return (tac_pad_mode)trial_between(t, TAC_PAD_CONSTANT, TAC_PAD_SYMMETRIC);
}

static tac_value any_blur(trial *t, tac_value x, float fill)
{
    int64_t width = any_side(t), height = any_side(t);
    tac_pad_mode border = any_border(t);
    t->kernel = "filter";
    if (trial_one_in(t, 2))
        return tac_image_box_blur(x, width, height, border, fill);
    return tac_image_gaussian_blur(x, width | 1, height | 1, 0.7 * (double)trial_between(t, 0, 6),
                                   border, fill);
}

static tac_value any_extreme(trial *t, tac_value x, float fill)
{
    int64_t width = any_side(t), height = any_side(t);
    tac_pad_mode border = any_border(t);
    return (trial_one_in(t, 2) ? tac_image_erode : tac_image_dilate)(x, width, height, border,
                                                                     fill);
}

static tac_value levels_of(tac_value bytes)
{
    tac_value wide = tac_cast(bytes, TAC_F32);
    return tac_mul(wide, tac_scalar(wide, 1 / 255.0));
}

static tac_value blur_of_floats(trial *t)
{
    t->absolute = 2e-6;
    tac_value x = any_image(t, TAC_F32, FILL_SMALL), y = any_blur(t, x, -0.5F);
    return trial_one_in(t, 3) ? tac_sub(x, y) : y;
}
TRIAL_TEST(blur_of_floats, 60)

static tac_value blur_of_integers(trial *t)
{
    t->codes = 1;
    t->precise = trial_one_in(t, 4);
    tac_dtype dtype = (tac_dtype)TRIAL_PICK(t, TAC_U8, TAC_U8, TAC_U8, TAC_I8, TAC_U16, TAC_I16);
    return any_blur(t, any_image(t, dtype, FILL_EXTREME), (float)TRIAL_PICK(t, 0, 114, 300));
}
TRIAL_TEST(blur_of_integers, 60)

/* Fixed point may be half a level off, and is far less. */
static tac_value blur_of_levels(trial *t)
{
    t->precise = trial_one_in(t, 4);
    t->absolute = t->precise ? 2e-6 : 0.25 / 255;
    t->codes = 1;
    tac_value x = levels_of(any_image(t, TAC_U8, FILL_EXTREME));
    if (trial_one_in(t, 3))
        x = tac_image_dilate(x, 2, 2, TAC_PAD_EDGE, 0);
    tac_value y = any_blur(t, x, trial_one_in(t, 4) ? -1 : 0.3F);
    return trial_one_in(t, 3) ? tac_image_to_u8(y) : trial_one_in(t, 2) ? tac_max(x, y) : y;
}
TRIAL_TEST(blur_of_levels, 60)

static tac_value extremes(trial *t)
{
    tac_dtype dtype = (tac_dtype)TRIAL_PICK(t, TAC_U8, TAC_U8, TAC_F32, TAC_F16, TAC_I16, TAC_BOOL);
    return any_extreme(t, any_image(t, dtype, FILL_EXTREME), 1);
}
TRIAL_TEST(extremes, 80)

static tac_value extremes_of_levels(trial *t)
{
    t->absolute = 2e-7;
    tac_value y = any_extreme(t, levels_of(any_image(t, TAC_U8, FILL_EXTREME)),
                              trial_one_in(t, 2) ? 0.2F : 0.33F);
    return trial_one_in(t, 2) ? y : tac_image_to_u8(trial_one_in(t, 2) ? y : tac_add(y, y));
}
TRIAL_TEST(extremes_of_levels, 30)

/* Only the part that is kept is computed, with the borders of the whole. */
static tac_value cropped(trial *t)
{
    int64_t height = trial_size(t, 30), width = trial_size(t, 60);
    tac_value x = trial_input(t, TAC_F32, TAC_SHAPE(height, width, 3), FILL_SMALL);
    x = any_blur(t, any_extreme(t, x, 0.5F), 0.5F);
    int64_t left = trial_between(t, 0, width - 1), top = trial_between(t, 0, height - 1);
    int64_t columns = trial_size(t, width - left), rows = trial_size(t, height - top);
    t->absolute = 2e-6;
    return tac_image_crop(x, left, top, columns, rows);
}
TRIAL_TEST(cropped, 40)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_blur_of_floats),
        cmocka_unit_test(test_blur_of_integers),
        cmocka_unit_test(test_blur_of_levels),
        cmocka_unit_test(test_extremes),
        cmocka_unit_test(test_extremes_of_levels),
        cmocka_unit_test(test_cropped),
        VARIANTS_TEST("filters"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
