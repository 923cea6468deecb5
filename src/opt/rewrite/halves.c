/* A product of one row takes as long as its weights take to fetch. Many networks are trained in f16
 * and published in f32, and then half as many bytes hold the very same numbers. */
#include "opt/rewrite/nodes.h"
#include "opt/rewrite/passes.h"

enum { FEW_ROWS = 2, LARGE_WEIGHTS = 1 << 16 };

static bool is_half(float x)
{
    return tac_float_bits(tac_half_to_float(tac_float_to_half(x))) == tac_float_bits(x);
}

/* The same constant in f16, or none. */
static tac_value as_halves(tac_value constant)
{
    tac_node node = *tac_node_of(constant);
    const float *wide = node.attrs.constant.data;
    int64_t count = tac_fixed_count(constant);
    for (int64_t i = 0; i < count; i++)
        if (!is_half(wide[i]))
            return TAC_NONE;
    uint16_t *halves = tac_graph_take(constant.graph, count, sizeof *halves);
    for (int64_t i = 0; halves && i < count; i++)
        halves[i] = tac_float_to_half(wide[i]);
    node.dtype = TAC_F16;
    node.attrs.constant = (tac_constant_attrs){halves, false};
    return tac_add_node(constant.graph, &node);
}

static tac_value halve_weights(tac_rewriter *rewriter, tac_value value, void *user)
{
    (void)user;
    if (tac_op_of(value) != TAC_OP_MATMUL || tac_dtype_of(value) != TAC_F32)
        return value;
    tac_value weights = tac_operand(value, 1);
    bool is_turned = tac_op_of(weights) == TAC_OP_TRANSPOSE;
    tac_value stored = is_turned ? tac_operand(weights, 0) : weights;
    tac_dim rows =
        tac_count_along(value.graph, tac_shape_of(value), (1U << (tac_rank_of(value) - 1)) - 1);
    /* Products that share their weights would each get a copy. */
    if (!tac_is_constant(stored) || tac_fixed_count(stored) < LARGE_WEIGHTS ||
        tac_use_count(rewriter, weights.id) > 1 ||
        !tac_proven_at_most(value.graph, rows, FEW_ROWS) ||
        !tac_is_given(stored = as_halves(stored)))
        return value;
    stored = tac_cast(stored, TAC_F32);
    return tac_redo(value, TAC_VALUES(tac_operand(value, 0),
                                      is_turned ? tac_redo(weights, &stored, 1) : stored));
}

size_t tac_halve_weights(tac_graph *g)
{
    return tac_rewrite(g, halve_weights, NULL);
}
