/* Nodes without operands. The evaluator itself supplies inputs, constants and states. */
#include "graph/ops/operators.h"

void tac_infer_iota(tac_graph *g, tac_node *node)
{
    node->dtype = TAC_I64;
    tac_check_range(g, "the rank", node->shape.rank, 1, 1);
    tac_check_dim(g, "the start", node->attrs.start);
}

void tac_evaluate_iota(tac_evaluation *e)
{
    uint64_t *out = e->out.data;
    for (int64_t i = 0; i < e->out.shape.dims[0]; i++)
        out[i] = (uint64_t)e->node->attrs.start + (uint64_t)i;
}

const tac_attribute tac_iota_attributes[] = {
    TAC_ATTRIBUTE("start", DIM, start, 1),
    {0},
};
