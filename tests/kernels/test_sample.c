/* The sample kernel, on tensors. tests/image/test_warp.c has frames. */
#include "kernels/trial.h"

#include <math.h>

static tac_warp_options any_options(trial *t)
{
    return (tac_warp_options){.size = sizeof(tac_warp_options),
                              .filter = (tac_resize_filter)trial_between(t, 0, TAC_RESIZE_CUBIC),
                              .border = (tac_pad_mode)trial_between(t, 0, TAC_PAD_WRAP),
                              .fill = (float)trial_between(t, -1, 1),
                              .inverse = true};
}

/* Of about 1 in size, whatever its samples are. */
static tac_value any_image(trial *t, tac_shape batch, int64_t width, int64_t height)
{
    tac_dtype dtype = (tac_dtype)TRIAL_PICK(t, TAC_U8, TAC_U8, TAC_U16, TAC_F16, TAC_F32, TAC_F32);
    bool whole = dtype == TAC_U8 || dtype == TAC_U16;
    int64_t channels = trial_one_in(t, 12) ? trial_between(t, 5, 70) : trial_between(t, 1, 4);
    batch.dims[batch.rank++] = trial_flexible(t, height);
    batch.dims[batch.rank++] = trial_flexible(t, width);
    batch.dims[batch.rank++] = channels;
    tac_value x =
        tac_cast(trial_input(t, dtype, batch, whole ? FILL_EXTREME : FILL_SMALL), TAC_F32);
    t->absolute = 4e-6;
    t->kernel = "sample";
    return whole ? tac_mul(x, tac_scalar(x, dtype == TAC_U8 ? 1.0 / 255 : 1.0 / 65535)) : x;
}

static tac_value with_epilogue(trial *t, tac_value y)
{
    if (trial_one_in(t, 3))
        y = tac_relu(
            tac_sub(y, trial_constant(t, TAC_F32, TAC_SHAPE(tac_dim_of(y, -1)), FILL_SMALL)));
    return trial_one_in(t, 3) ? tac_image_to_planar(y) : y;
}

/* Matrices that keep most of the result well inside the image, or else that take it far outside. */
static tac_value warps(trial *t)
{
    int64_t width = trial_between(t, 1, 60), height = trial_between(t, 1, 40);
    int64_t count = trial_between(t, 0, 3), lines = trial_between(t, 2, 3);
    tac_dim batch = trial_flexible(t, count);
    tac_shape shape =
        count || trial_one_in(t, 4) ? TAC_SHAPE(batch, lines, 3) : TAC_SHAPE(lines, 3);
    tac_value image = any_image(
        t, shape.rank == 3 && trial_one_in(t, 2) ? TAC_SHAPE(batch) : TAC_SCALAR, width, height);
    float slope = trial_one_in(t, 4) ? 9 : trial_one_in(t, 2) ? 0.2F : 1;
    float x = (float)width / 2, y = (float)height / 2;
    const float spread[] = {slope, slope, x, slope, slope, y, 0.01F, 0.01F, 0.1F};
    const float middle[] = {0, 0, x, 0, 0, y, 0, 0, 1};
    tac_value spreads = tac_constant(t->g, tac_tensor_wrap(spread, TAC_F32, TAC_SHAPE(lines, 3)));
    tac_value middles = tac_constant(t->g, tac_tensor_wrap(middle, TAC_F32, TAC_SHAPE(lines, 3)));
    /* The product is rounded to 256ths, so that it cannot matter whether the sum is fused with it.
     */
    tac_value matrix = tac_mul(trial_input(t, TAC_F32, shape, FILL_SMALL), spreads);
    matrix =
        tac_mul(tac_round(tac_mul(matrix, tac_scalar(matrix, 256))), tac_scalar(matrix, 1.0 / 256));
    tac_warp_options options = any_options(t);
    return with_epilogue(t, tac_image_warp(image, tac_add(matrix, middles), trial_size(t, 140),
                                           trial_size(t, 9), &options));
}

static tac_value wild_matrices(trial *t)
{
    tac_value image = any_image(t, TAC_SCALAR, trial_size(t, 30), trial_size(t, 30));
    tac_value matrix =
        trial_input(t, TAC_F32, TAC_SHAPE(8, trial_between(t, 2, 3), 3), FILL_EXTREME);
    tac_warp_options options = any_options(t);
    return tac_image_warp(image, matrix, trial_size(t, 20), 3, &options);
}

static tac_value remaps(trial *t)
{
    int64_t side = trial_between(t, 1, 40);
    tac_value image = any_image(t, trial_one_in(t, 2) ? TAC_SHAPE(2, 1) : TAC_SCALAR, side, side);
    trial_fill fill = (trial_fill)trial_between(t, FILL_SMALL, FILL_EXTREME);
    tac_shape shape = TAC_SHAPE(trial_between(t, 1, 2), trial_size(t, 5), trial_size(t, 140), 2);
    tac_value points = trial_input(t, TAC_F32, shape, fill);
    points = tac_mul(points, tac_scalar(points, fill == FILL_TIES ? 0.5 : 16));
    tac_warp_options options = any_options(t);
    return with_epilogue(t, tac_image_remap(image, points, &options));
}

/* A table that is read at positions that a signal gives. */
static tac_value streamed_points(trial *t)
{
    tac_value points = trial_input(t, TAC_F32, TAC_SHAPE(2, trial_length(t, 50), 2), FILL_POSITIVE);
    tac_value table = trial_constant(t, TAC_F32, TAC_SHAPE(5, 9, 2), FILL_SMALL);
    tac_warp_options options = any_options(t);
    t->time_axis = 1;
    t->absolute = 4e-6;
    return tac_image_remap(table, tac_mul(points, tac_scalar(points, 4)), &options);
}

TRIAL_TEST(warps, 400)
TRIAL_TEST(wild_matrices, 60)
TRIAL_TEST(remaps, 150)
TRIAL_TEST(streamed_points, 10)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_warps),  cmocka_unit_test(test_wild_matrices),
        cmocka_unit_test(test_remaps), cmocka_unit_test(test_streamed_points),
        VARIANTS_TEST("sample"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
