/* Keeps in f32 what flows out of an f16 convolution, as a fused step would, up to where something
 * needs the f16. Kernels compute in f32, and a window would convert each element once for every tap
 * that reads it. The weights stay f16, and so does all that no convolution leads to. */
#include "opt/simplify/rules.h"

enum { MAX_OPERANDS = 16 };

static bool passes_precision_on(const tac_node *node)
{
    if (!tac_is_float(node->dtype) || node->input_count > MAX_OPERANDS)
        return false;
    if (tac_op_is_elementwise(node->op))
        return node->op != TAC_OP_BITCAST;
    return tac_op_is_view(node->op) || node->op == TAC_OP_CONCAT || node->op == TAC_OP_PAD ||
           node->op == TAC_OP_POOL;
}

static tac_value as_f32(tac_value x)
{
    if (tac_dtype_of(x) != TAC_F16)
        return x;
    bool was_f32 = tac_op_of(x) == TAC_OP_CAST && tac_dtype_of(tac_operand(x, 0)) == TAC_F32;
    return was_f32 ? tac_operand(x, 0) : tac_cast(x, TAC_F32);
}

static tac_value compute_in_f32(tac_rewriter *rewriter, tac_value value, void *user)
{
    const bool *wide = user;
    tac_node node = *tac_node_of(value);
    if (!wide[tac_original_id(rewriter)])
        return value;
    if (node.op == TAC_OP_CAST)
        return node.dtype == TAC_F32 ? as_f32(tac_operand(value, 0)) : value;
    if (node.dtype == TAC_F32)
        return value;

    tac_value operands[MAX_OPERANDS];
    for (uint32_t i = 0; i < node.input_count; i++)
        operands[i] = as_f32(tac_operand(value, i));
    return tac_cast(tac_rebuild(value.graph, &node, operands, node.input_count), TAC_F16);
}

size_t tac_widen_activations(tac_graph *g)
{
    bool *wide = tac_graph_take(g, g->node_count, sizeof *wide), any = false;
    for (tac_id id = 1; wide && id < g->node_count; id++) {
        const tac_node *node = &g->nodes[id];
        wide[id] = node->op == TAC_OP_CONV && node->dtype == TAC_F16;
        for (uint32_t i = 0; i < node->input_count && passes_precision_on(node); i++)
            wide[id] |= wide[node->inputs[i]];
        any |= wide[id];
    }
    return any ? tac_rewrite(g, compute_in_f32, wide) : 0;
}
