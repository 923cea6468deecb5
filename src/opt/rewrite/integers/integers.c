/* Quantised graphs come as floats between a dequantize and a quantize. This makes integer nodes of
 * what it can, so that codes go from layer to layer. Of the rest it makes arithmetic, which fuses
 * as any other does; so no quantize or dequantize is ever lowered. */
#include "opt/rewrite/integers/integers.h"

#include "opt/rewrite/passes.h"

#include <math.h>

bool tac_is_per_tensor(tac_value value, tac_op op, tac_quantizer *q)
{
    if (tac_op_of(value) != op)
        return false;
    *q = tac_quantizer_of(value);
    if (tac_fixed_count(q->scale) != 1 || tac_fixed_count(q->zero) != 1 ||
        !tac_has_shape(q->x, &tac_node_of(value)->shape))
        return false;
    q->scale = tac_fold(tac_reshaped(q->scale, TAC_SCALAR));
    q->zero = tac_fold(tac_reshaped(q->zero, TAC_SCALAR));
    return true;
}

bool tac_has_known_scale(tac_value value, tac_op op, double *scale, double *zero)
{
    tac_quantizer q;
    return tac_is_per_tensor(value, op, &q) && tac_dtype_of(q.scale) == TAC_F32 &&
           tac_is_uniform(q.scale, scale) && tac_is_uniform(q.zero, zero) && *scale > 0 &&
           isnormal((float)*scale);
}

int tac_clamped_operand(tac_value value)
{
    double limit;
    if (tac_op_of(value) != TAC_OP_MIN && tac_op_of(value) != TAC_OP_MAX)
        return -1;
    for (int side = 0; side < 2; side++)
        if (tac_is_uniform(tac_operand(value, !side), &limit) && !isnan(limit) &&
            tac_has_shape(tac_operand(value, (size_t)side), &tac_node_of(value)->shape))
            return side;
    return -1;
}

tac_limits tac_clamp_limits(tac_value clamp, tac_limits limits)
{
    double limit = 0;
    tac_is_uniform(tac_operand(clamp, !tac_clamped_operand(clamp)), &limit);
    float (*bound)(float, float) = tac_op_of(clamp) == TAC_OP_MAX ? fmaxf : fminf;
    return (tac_limits){bound(limits.least, (float)limit), bound(limits.greatest, (float)limit), 0};
}

tac_limits tac_quantize_limits(tac_limits floats, double scale, double zero, tac_dtype dtype)
{
    float lowest = dtype == TAC_I8 ? INT8_MIN : 0, ends[] = {floats.least, floats.greatest};
    for (int i = 0; i < 2; i++)
        ends[i] = fminf(fmaxf(nearbyintf(ends[i] / (float)scale) + (float)zero, lowest),
                        lowest + UINT8_MAX);
    return (tac_limits){ends[0], ends[1], (float)zero};
}

static tac_value compute_in_integers(tac_rewriter *rewriter, tac_value value, void *precise)
{
    static tac_rule *const rules[] = {tac_tabulate, tac_multiply_codes, tac_add_codes};
    tac_value result = value;
    for (size_t i = 0; i < TAC_COUNT(rules) && result.id == value.id; i++)
        result = rules[i](rewriter, value, precise);
    return result;
}

static tac_value spell_out(tac_rewriter *rewriter, tac_value value, void *user)
{
    (void)rewriter, (void)user;
    tac_op op = tac_op_of(value);
    if (op != TAC_OP_QUANTIZE && op != TAC_OP_DEQUANTIZE)
        return value;
    tac_quantizer q = tac_quantizer_of(value);
    tac_value zero = tac_fold(tac_cast(q.zero, tac_dtype_of(q.scale)));
    bool centred = tac_is_number(zero, 0) && tac_rank_of(zero) <= tac_rank_of(q.x);
    if (op == TAC_OP_QUANTIZE) {
        tac_value steps = tac_round(tac_div(q.x, q.scale));
        return tac_cast(centred ? steps : tac_add(steps, zero), tac_dtype_of(value));
    }
    tac_value steps = tac_cast(q.x, tac_dtype_of(value));
    return tac_mul(centred ? steps : tac_sub(steps, zero), q.scale);
}

static bool has_quantizers(const tac_graph *g)
{
    for (tac_id id = 1; id < g->node_count; id++)
        if (g->nodes[id].op == TAC_OP_QUANTIZE || g->nodes[id].op == TAC_OP_DEQUANTIZE)
            return true;
    return false;
}

size_t tac_use_integers(tac_graph *g, bool precise)
{
    static tac_rule *const walks[] = {tac_move_codes, compute_in_integers, tac_merge_tables,
                                      tac_quantize_in_stage, tac_scale_after_product};
    size_t changes = 0;
    for (size_t i = 0; i < TAC_COUNT(walks) && (changes > 0 || has_quantizers(g)); i++)
        changes += tac_rewrite(g, walks[i], &precise);
    return changes;
}

size_t tac_spell_out_quantizers(tac_graph *g)
{
    return has_quantizers(g) ? tac_rewrite(g, spell_out, NULL) : 0;
}
