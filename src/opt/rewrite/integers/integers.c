/* Quantised graphs come as floats between a dequantize and a quantize. This makes integer nodes of
 * what it can, so that codes go from layer to layer. Of the rest it makes arithmetic, which fuses
 * as any other does; so no quantize or dequantize is ever lowered. */
#include "opt/rewrite/integers/integers.h"

#include "opt/rewrite/passes.h"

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
