/* Finds work on pixels that has a quicker kernel than its operators': a product with a small
 * matrix, and whatever a table of 256 bytes can stand for. */
#include "kernels/picture.h"
#include "opt/plan/fuse/patterns.h"
#include "opt/rewrite/integers/integers.h"

/* Less than these does not pay for starting a row, or for making a table. */
enum { SHORTEST_ROW = 16, FEWEST_SAMPLES = 1024 };

static bool is_narrow(tac_dim channels)
{
    return channels >= 1 && channels <= TAC_MOST_CHANNELS;
}

tac_value tac_mix_channels(tac_value matmul)
{
    tac_value x = tac_operand(matmul, 0), weights = tac_operand(matmul, 1);
    tac_node node = {.op = TAC_OP_COLOUR, .dtype = TAC_F32, .shape = tac_shape_of(matmul)};
    if (tac_dtype_of(matmul) != TAC_F32 || tac_rank_of(x) < 3 || tac_rank_of(weights) != 2 ||
        !is_narrow(tac_dim_of(weights, 0)) || !is_narrow(tac_dim_of(weights, 1)) ||
        (tac_dim_is_fixed(tac_dim_of(x, -2)) && tac_dim_of(x, -2) < SHORTEST_ROW) ||
        (tac_is_static(weights) && !tac_is_constant(weights)))
        return matmul;
    float gain = 1;
    x = tac_samples_of(x, false, &gain);
    if (gain != 1)
        weights = tac_fold(tac_mul(weights, tac_scalar(weights, gain)));
    tac_value bias = tac_broadcast(tac_scalar(weights, 0), TAC_SHAPE(tac_dim_of(weights, 1)));
    return tac_emit(x.graph, node, TAC_VALUES(x, weights, bias));
}

tac_value tac_add_colour_bias(tac_value sum)
{
    tac_value colour = tac_operand(sum, 0), more = tac_operand(sum, 1);
    int rank = tac_rank_of(colour);
    if (!tac_has_shape(sum, &tac_node_of(colour)->shape) ||
        !tac_varies_only_along(more, rank - 1, rank))
        return sum;
    more = tac_reshaped(more, TAC_SHAPE(tac_fixed_count(more)));
    return tac_redo(colour, TAC_VALUES(tac_operand(colour, 0), tac_operand(colour, 1),
                                       tac_fold(tac_add(tac_operand(colour, 2), more))));
}

/* The greatest level of an image that has none under 0, or else 0. */
static float brightest(tac_value levels)
{
    double gain;
    if (tac_is_yuv_conversion(levels))
        return 1;
    tac_value cast = tac_operand(levels, 0);
    if (tac_op_of(levels) != TAC_OP_MUL || tac_dtype_of(levels) != TAC_F32 ||
        tac_op_of(cast) != TAC_OP_CAST || tac_dtype_of(tac_operand(cast, 0)) != TAC_U8 ||
        !tac_is_uniform(tac_operand(levels, 1), &gain))
        return 0;
    return (float)gain * UINT8_MAX;
}

tac_value tac_skip_clamp(tac_value clamp)
{
    tac_value levels = tac_operand(clamp, 0);
    float greatest = brightest(levels);
    double bound;
    bool is_idle = greatest > 0 && tac_is_uniform(tac_operand(clamp, 1), &bound) &&
                   (tac_op_of(clamp) == TAC_OP_MAX ? bound <= 0 : bound >= greatest);
    return is_idle && tac_has_shape(clamp, &tac_node_of(levels)->shape) ? levels : clamp;
}

static bool has_many_samples(tac_value value)
{
    return tac_is_byte(tac_dtype_of(value)) &&
           (tac_fixed_count(value) < 0 || tac_fixed_count(value) >= FEWEST_SAMPLES);
}

tac_value tac_tabulate_cast(tac_value cast)
{
    return has_many_samples(cast) && tac_is_float(tac_dtype_of(tac_operand(cast, 0)))
               ? tac_as_table(cast)
               : cast;
}

tac_value tac_gather_from_table(tac_value gather)
{
    tac_value table = tac_operand(gather, 0), samples = tac_operand(gather, 1);
    if (tac_op_of(samples) == TAC_OP_CAST && tac_item_size(tac_dtype_of(samples)) > 1)
        samples = tac_operand(samples, 0);
    if (!has_many_samples(gather) || tac_dtype_of(samples) != TAC_U8 ||
        !tac_has_shape(table, &TAC_SHAPE(UINT8_MAX + 1)))
        return gather;
    tac_node node = {.op = TAC_OP_LOOK_UP, .dtype = tac_dtype_of(table)};
    return tac_emit(gather.graph, node, TAC_VALUES(samples, tac_fold(table)));
}
