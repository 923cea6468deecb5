/* The softmax of attention's scores, and the product with its values. */
#include "graph/ops/operators.h"

#include <math.h>

const tac_attribute tac_attend_attributes[] = {
    TAC_ATTRIBUTE("zero_if_blind", BOOL, attend.zero_if_blind, 1),
    TAC_ATTRIBUTE("zero_if_nan", BOOL, attend.zero_if_nan, 1),
    {0},
};

void tac_infer_attend(tac_graph *g, tac_node *node)
{
    tac_infer_matmul(g, node);
}

/* Turns one query's scores into its weights. */
static void weigh(double *scores, int64_t count, const tac_attend_attrs *attrs)
{
    double peak = -INFINITY, total = 0;
    for (int64_t i = 0; i < count; i++)
        peak = isnan(peak) || peak > scores[i] ? peak : scores[i];
    for (int64_t i = 0; i < count; i++)
        total += exp(scores[i] - peak);
    bool is_zero =
        (attrs->zero_if_blind && peak == -INFINITY) || (attrs->zero_if_nan && isnan(total));
    for (int64_t i = 0; i < count; i++)
        scores[i] = is_zero ? 0 : exp(scores[i] - peak) / total;
}

void tac_evaluate_attend(tac_evaluation *e)
{
    const tac_shape *shape = &e->in->shape;
    int64_t count = tac_count_of(shape), keys = shape->dims[shape->rank - 1];
    double *weights = tac_evaluation_doubles(e, e->in);
    if (!weights)
        return;
    for (int64_t row = 0; row < count; row += keys)
        weigh(weights + row, keys, &e->node->attrs.attend);
    for (int64_t i = 0; e->node->input_count > 2 && i < count; i++)
        weights[i] *= tac_load_real(&e->in[2], i);

    const tac_tensor operands[] = {tac_packed(weights, TAC_F64, *shape), e->in[1]};
    tac_evaluation product = {
        e->node, operands, e->out, {.allocator = e->scratch.allocator}, false};
    tac_evaluate_matmul(&product);
    tac_pool_free(&product.scratch);
    e->out_of_memory = product.out_of_memory;
}
