/* Changing an image's levels, pixel by pixel. */
#include "graph/image/image.h"

#include <math.h>

enum { MOST_COLUMNS = 4 }; /* Of a look-up table. */

static bool check_levels(tac_value image)
{
    return tac_check_image(image) && tac_check_type(image, TAC_FLOATS);
}

tac_value tac_image_normalize(tac_value image, const float *mean, const float *deviation,
                              size_t count)
{
    tac_graph *g = TAC_ENTER("image_normalize", image);
    if (!check_levels(image))
        return tac_leave(g, image);
    if (!mean || !deviation || (count != 1 && (tac_dim)count != tac_dim_of(image, TAC_CHANNELS)))
        return tac_leave(g, tac_refuse(g, TAC_ERR_ARGUMENT,
                                       "%s, with %zu means and deviations; give one of each, or "
                                       "one for each channel of the last axis.",
                                       tac_show(image), mean && deviation ? count : 0));
    for (size_t i = 0; i < count; i++)
        if (!isfinite(mean[i]) || !isnormal(deviation[i]))
            tac_refuse(g, TAC_ERR_ARGUMENT,
                       "channel %zu has mean %g and deviation %g; both must be finite, and the "
                       "deviation not 0.",
                       i, (double)mean[i], (double)deviation[i]);

    tac_dtype dtype = tac_dtype_of(image);
    tac_value offset = tac_cast(tac_float_vector(g, mean, count), dtype);
    tac_value gain = tac_cast(tac_reciprocal(tac_float_vector(g, deviation, count)), dtype);
    return tac_leave(g, tac_mul(tac_sub(image, offset), gain));
}

tac_value tac_image_gray(tac_value image)
{
    static const float weights[] = {0.299F, 0.587F, 0.114F};
    tac_graph *g = TAC_ENTER("image_gray", image);
    if (!check_levels(image) || !tac_check_size(image, tac_shape_of(image).rank - 1, 3))
        return tac_leave(g, image);
    tac_value matrix = tac_constant(g, tac_tensor_wrap(weights, TAC_F32, TAC_SHAPE(1, 3)));
    return tac_leave(g, tac_image_transform(image, matrix));
}

tac_value tac_image_transform(tac_value image, tac_value matrix)
{
    tac_graph *g = TAC_ENTER("image_transform", image, matrix);
    if (!check_levels(image) || !tac_check_type(matrix, TAC_FLOATS) ||
        !tac_check_rank(matrix, 2, 2))
        return tac_leave(g, image);
    tac_dim channels = tac_dim_of(image, TAC_CHANNELS);
    bool adds = tac_dim_of(matrix, 1) == tac_dim_add(g, channels, 1);
    if (!adds && tac_dim_of(matrix, 1) != channels)
        return tac_leave(g, tac_refuse(g, TAC_ERR_SHAPE,
                                       "%s and %s; the matrix must have a column for each channel, "
                                       "and may have one more.",
                                       tac_show(image), tac_show(matrix)));
    tac_value columns = tac_transpose(tac_cast(matrix, tac_dtype_of(image)), TAC_AXES(1, 0));
    tac_value mixed = tac_matmul(image, tac_narrow(columns, 0, 0, channels));
    return tac_leave(g, adds ? tac_add(mixed, tac_narrow(columns, 0, channels, 1)) : mixed);
}

tac_value tac_image_look_up(tac_value image, tac_value table)
{
    tac_graph *g = TAC_ENTER("image_look_up", image, table);
    if (!tac_check_image(image) || !tac_check_type(image, TAC_FLOATS | 1 << TAC_U8) ||
        !tac_check_rank(table, 1, 2) || !tac_check_size(table, 0, 256))
        return tac_leave(g, image);
    tac_value samples = tac_dtype_of(image) == TAC_U8 ? image : tac_image_to_u8(image);
    tac_dim channels = tac_dim_of(image, TAC_CHANNELS);
    tac_dim columns = tac_shape_of(table).rank == 2 ? tac_dim_of(table, 1) : 1;
    if (columns < 1 || columns > MOST_COLUMNS ||
        (columns != 1 && channels != 1 && columns != channels))
        return tac_leave(g, tac_refuse(g, TAC_ERR_SHAPE,
                                       "%s and %s; the table must have one column, or one for each "
                                       "of up to %d channels.",
                                       tac_show(image), tac_show(table), MOST_COLUMNS));
    table = tac_reshape(table, TAC_SHAPE(256, columns));
    tac_value parts[MOST_COLUMNS];
    for (int64_t i = 0; i < columns; i++) {
        tac_value own = channels == columns ? tac_narrow(samples, TAC_CHANNELS, i, 1) : samples;
        parts[i] = tac_gather(tac_reshape(tac_narrow(table, 1, i, 1), TAC_SHAPE(256)), own, 0);
    }
    return tac_leave(g, tac_concat(parts, (size_t)columns, TAC_CHANNELS));
}

tac_value tac_image_to_u8(tac_value image)
{
    tac_graph *g = TAC_ENTER("image_to_u8", image);
    tac_check_type(image, TAC_FLOATS);
    tac_value levels = tac_cast(image, tac_wide_type(tac_dtype_of(image)));
    return tac_leave(g, tac_round_to(tac_mul(levels, tac_scalar(levels, 255)), TAC_U8));
}

tac_value tac_image_threshold(tac_value image, tac_value level)
{
    tac_graph *g = TAC_ENTER("image_threshold", image, level);
    return tac_leave(g, tac_cast(tac_greater(image, level), tac_dtype_of(image)));
}

tac_value tac_image_argmax(tac_value scores)
{
    tac_graph *g = TAC_ENTER("image_argmax", scores);
    if (tac_check_image(scores) && !tac_require_at_most(g, tac_dim_of(scores, TAC_CHANNELS), 256,
                                                        "a u8 mask holds 256 classes"))
        tac_refuse(g, TAC_ERR_SHAPE, "%s, but a u8 mask holds 256 classes. Use tac_argmax.",
                   tac_show(scores));
    return tac_leave(g, tac_cast(tac_argmax(scores, TAC_CHANNELS, TAC_KEEP_AXES), TAC_U8));
}

tac_value tac_image_blend(tac_value front, tac_value back, tac_value alpha)
{
    tac_graph *g = TAC_ENTER("image_blend", front, back, alpha);
    tac_check_type(front, TAC_FLOATS);
    tac_value rest = tac_sub(tac_scalar(alpha, 1), alpha);
    return tac_leave(g, tac_add(tac_mul(front, alpha), tac_mul(back, rest)));
}
