/* Layer normalisation, with the sum or the embeddings that come before it. */
#include "io/onnx/read/ort/ort.h"

#include <float.h>

typedef tac_value norm_fn(tac_value x, tac_axes axes, const tac_norm_options *options);

/* Along the last axis of x, which is not f16. The builder reads an epsilon of 0 as 1e-5. */
static tac_value normalized(onnx_call *c, norm_fn *norm, tac_value x, tac_value gamma,
                            tac_value beta)
{
    float epsilon = tac_onnx_float(c, "epsilon", 1e-12F);
    return norm(x, TAC_AXES(-1),
                TAC_OPTIONS(tac_norm_options, .scale = tac_onnx_widen(gamma),
                            .bias = tac_onnx_widen(beta),
                            .epsilon = epsilon == 0 ? FLT_MIN : epsilon));
}

/* Outputs 1 and 2 are statistics for training. */
static tac_value skip_sum(onnx_call *c, int bias_input)
{
    tac_value x = tac_ort_add_bias(c->in[0], tac_onnx_optional(c, bias_input));
    return c->out[3] = tac_add(x, c->in[1]);
}

static tac_value op_skip_layer_norm(onnx_call *c)
{
    return normalized(c, tac_layer_norm, skip_sum(c, 4), c->in[2], tac_onnx_optional(c, 3));
}

static tac_value op_skip_rms_norm(onnx_call *c)
{
    return normalized(c, tac_rms_norm, skip_sum(c, 3), c->in[2], (tac_value){0});
}

static tac_value op_rms_norm(onnx_call *c)
{
    return ONNX_STEP(c, "RMSNormalization", c->in[0], c->in[1]);
}

/* The inputs of both embedding operators. The quantised one then has a scale for each of the five
 * tables, and then a zero point for each. */
enum { WORD_IDS, SEGMENT_IDS, WORDS, POSITIONS, SEGMENTS, GAMMA, BETA, MASK, AFTER_MASK };
enum { TABLES = MASK - WORDS };

/* Turns elements of the table at that input into floats. */
typedef tac_value decode_fn(onnx_call *c, int table, tac_value elements);

static tac_value look_up(onnx_call *c, decode_fn *decode, int table, tac_value ids)
{
    return decode(c, table, tac_gather(tac_onnx_required(c, table), ids, 0));
}

static tac_value embed(onnx_call *c, decode_fn *decode, tac_value position_ids)
{
    tac_value ids = c->in[WORD_IDS], segment_ids = tac_onnx_optional(c, SEGMENT_IDS);
    if (!tac_onnx_has_rank(c, WORD_IDS, 2, 2))
        return ids;
    tac_value positions = tac_onnx_required(c, POSITIONS);
    positions = position_ids.graph ? tac_gather(positions, position_ids, 0)
                                   : tac_narrow(positions, 0, 0, tac_dim_of(ids, 1));
    tac_value sum = tac_add(look_up(c, decode, WORDS, ids), decode(c, POSITIONS, positions));
    if (segment_ids.graph)
        sum = tac_add(sum, look_up(c, decode, SEGMENTS, segment_ids));
    c->out[2] = sum;

    /* How many words each sequence has. */
    tac_value mask = tac_onnx_optional(c, MASK), zero = tac_scalar(ids, 0);
    c->out[1] = mask.graph ? tac_reduce_sum(tac_cast(tac_equal(mask, tac_scalar(mask, 1)), TAC_I32),
                                            TAC_AXES(1), TAC_DROP_AXES)
                           : tac_broadcast(zero, TAC_SHAPE(tac_dim_of(ids, 0)));

    tac_value gamma = decode(c, GAMMA, tac_onnx_required(c, GAMMA));
    return normalized(c, tac_layer_norm, sum, gamma, decode(c, BETA, tac_onnx_required(c, BETA)));
}

static tac_value widened(onnx_call *c, int table, tac_value elements)
{
    (void)c, (void)table;
    return tac_onnx_widen(elements);
}

static tac_value op_embed(onnx_call *c)
{
    tac_onnx_dismiss(c, "mask_index_type"); /* It is for inferring shapes. */
    tac_value y = embed(c, widened, tac_onnx_optional(c, AFTER_MASK));
    c->out[2] = tac_onnx_cast_like(c->out[2], tac_onnx_required(c, WORDS));
    return tac_onnx_cast_like(y, c->out[2]);
}

static tac_value dequantized(onnx_call *c, int table, tac_value elements)
{
    int scale = AFTER_MASK + table - WORDS;
    tac_value step = tac_ort_scalar(tac_onnx_required(c, scale));
    return tac_dequantize(elements, step, tac_ort_scalar(tac_onnx_required(c, scale + TABLES)));
}

static tac_value op_quantized_embed(onnx_call *c)
{
    return embed(c, dequantized, (tac_value){0});
}

onnx_family tac_onnx_ort_norms(void)
{
    static const onnx_operator rows[] = {
        {ONNX_ORT("EmbedLayerNormalization"), 1, op_embed, {0}},
        {ONNX_ORT("QEmbedLayerNormalization"), 1, op_quantized_embed, {0}},
        {ONNX_ORT("SkipLayerNormalization"), 3, tac_onnx_formula, {.formula = op_skip_layer_norm}},
        {ONNX_ORT("SkipSimplifiedLayerNormalization"),
         3,
         tac_onnx_formula,
         {.formula = op_skip_rms_norm}},
        {"SimplifiedLayerNormalization", 2, op_rms_norm, {0}}, /* In the default domain. */
    };
    return (onnx_family){rows, TAC_COUNT(rows)};
}
