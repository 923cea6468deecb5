/* Nodes without operands. The evaluator itself supplies inputs, constants and states. */
#include "graph/operators.h"

const tac_operator tac_input_row = {
    .name = "input", .types = TAC_ALL_TYPES, .asks_type = true, .asks_shape = true};
const tac_operator tac_constant_row = {
    .name = "constant", .types = TAC_ALL_TYPES, .asks_type = true, .asks_shape = true};
const tac_operator tac_state_row = {
    .name = "state", .types = TAC_ALL_TYPES, .asks_type = true, .asks_shape = true};

static void infer_iota(tac_graph *g, tac_node *node)
{
    node->dtype = TAC_I64;
    tac_check_range(g, "the rank", node->shape.rank, 1, 1);
    tac_check_dim(g, "the start", node->attrs.start);
}

static void evaluate_iota(tac_evaluation *e)
{
    uint64_t *out = e->out.data;
    for (int64_t i = 0; i < e->out.shape.dims[0]; i++)
        out[i] = (uint64_t)e->node->attrs.start + (uint64_t)i;
}

const tac_operator tac_iota_row = {
    .name = "iota",
    .types = 1 << TAC_I64,
    .asks_shape = true,
    .infer = infer_iota,
    .reference = evaluate_iota,
    .attributes = TAC_ATTRIBUTES(TAC_ATTRIBUTE("start", DIM, start, 1)),
};
