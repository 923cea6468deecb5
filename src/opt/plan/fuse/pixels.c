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

static bool has_rows_of_pixels(tac_value x)
{
    return tac_rank_of(x) >= 3 && is_narrow(tac_dim_of(x, -1)) &&
           (!tac_dim_is_fixed(tac_dim_of(x, -2)) || tac_dim_of(x, -2) >= SHORTEST_ROW);
}

static tac_value colour(tac_value x, tac_value weights, tac_value bias)
{
    tac_node node = {.op = TAC_OP_COLOUR, .dtype = TAC_F32, .shape = tac_shape_of(x)};
    node.shape.dims[node.shape.rank - 1] = tac_dim_of(weights, 1);
    return tac_emit(x.graph, node, TAC_VALUES(x, weights, bias));
}

tac_value tac_mix_channels(tac_value matmul)
{
    tac_value x = tac_operand(matmul, 0), weights = tac_operand(matmul, 1);
    if (tac_dtype_of(matmul) != TAC_F32 || !has_rows_of_pixels(x) || tac_rank_of(weights) != 2 ||
        !is_narrow(tac_dim_of(weights, 1)) || (tac_is_static(weights) && !tac_is_constant(weights)))
        return matmul;
    float gain = 1;
    x = tac_samples_of(x, false, &gain);
    if (gain != 1)
        weights = tac_fold(tac_mul(weights, tac_scalar(weights, gain)));
    tac_value bias = tac_broadcast(tac_scalar(weights, 0), TAC_SHAPE(tac_dim_of(weights, 1)));
    return colour(x, weights, bias);
}

tac_value tac_add_colour_bias(tac_value sum)
{
    tac_value mixed = tac_operand(sum, 0), more = tac_operand(sum, 1);
    int rank = tac_rank_of(mixed);
    if (!tac_has_shape(sum, &tac_node_of(mixed)->shape) ||
        !tac_varies_only_along(more, rank - 1, rank))
        return sum;
    more = tac_reshaped(more, TAC_SHAPE(tac_fixed_count(more)));
    return colour(tac_operand(mixed, 0), tac_operand(mixed, 1),
                  tac_fold(tac_add(tac_operand(mixed, 2), more)));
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

/* Whether the value is three channels with a fourth of 1 added. */
static bool adds_alpha(tac_value value)
{
    const tac_node *node = tac_node_of(value);
    if (node->op != TAC_OP_PAD || node->attrs.pad.mode != TAC_PAD_CONSTANT)
        return false;
    tac_shape three = node->shape;
    three.dims[three.rank - 1] = 3;
    return tac_has_shape(tac_operand(value, 0), &three) && tac_dim_of(value, -1) == 4 &&
           node->attrs.pad.after[three.rank - 1] == 1 && tac_is_number(tac_operand(value, 1), 1);
}

static tac_value with_opaque_row(tac_value conversion)
{
    tac_value inputs[TAC_RESIZE_OPERANDS];
    for (size_t i = 0; i < TAC_RESIZE_OPERANDS; i++)
        inputs[i] = tac_operand(conversion, i);
    tac_value row = tac_reshaped(tac_floats_constant(conversion.graph, (float[]){0, 0, 0, 1}, 4),
                                 TAC_SHAPE(1, 4));
    inputs[TAC_RESIZE_MATRIX] = tac_fold(tac_concat(TAC_VALUES(inputs[TAC_RESIZE_MATRIX], row), 0));
    return tac_redo(conversion, inputs, TAC_RESIZE_OPERANDS);
}

/* Levels that only pick channels from bytes, or add alpha to those or to a conversion of YUV, as
 * one node of the colour kernel; or none. */
static tac_value rearranged(tac_value levels)
{
    bool opaque = adds_alpha(levels);
    tac_value colours = opaque ? tac_operand(levels, 0) : levels;
    const int *axes = tac_node_of(colours)->attrs.resize.axes;
    if (tac_is_yuv_conversion(colours))
        return opaque && axes[0] == 1 && axes[1] == 0 ? with_opaque_row(colours) : TAC_NONE;

    float gain = 1, weights[TAC_MOST_CHANNELS * TAC_MOST_CHANNELS] = {0};
    tac_value samples = tac_samples_of(colours, true, &gain);
    int64_t inputs = tac_dim_of(colours, -1), outputs = inputs + opaque;
    bool picks = tac_op_of(samples) == TAC_OP_SLICE && inputs > 1 &&
                 (tac_node_of(samples)->attrs.slice.step[tac_rank_of(samples) - 1] != 1 ||
                  tac_dim_of(tac_operand(samples, 0), -1) != inputs);
    if (tac_dtype_of(samples) != TAC_U8 || !(opaque || picks))
        return TAC_NONE;
    for (int64_t i = 0; i < inputs; i++)
        weights[i * outputs + i] = gain;
    tac_graph *g = levels.graph;
    return colour(samples,
                  tac_constant(g, tac_tensor_wrap(weights, TAC_F32, TAC_SHAPE(inputs, outputs))),
                  tac_floats_constant(g, (float[]){0, 0, 0, opaque}, outputs));
}

/* Nothing merges with bytes, so no other kernel meets a conversion that has alpha. */
tac_value tac_rearrange_bytes(tac_value cast)
{
    tac_value whole = tac_operand(cast, 0), scaled = tac_operand(whole, 0);
    if (tac_dtype_of(cast) != TAC_U8 || tac_dtype_of(whole) != TAC_F32 ||
        tac_op_of(scaled) != TAC_OP_MUL || !tac_is_number(tac_operand(scaled, 1), UINT8_MAX) ||
        !has_rows_of_pixels(tac_operand(scaled, 0)))
        return cast;
    tac_value levels = rearranged(tac_operand(scaled, 0));
    if (!tac_is_given(levels))
        return cast;
    return tac_cast(tac_round(tac_mul(levels, tac_operand(scaled, 1))), TAC_U8);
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
