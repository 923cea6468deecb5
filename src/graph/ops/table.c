#include "graph/ops/operators.h"

const tac_attribute tac_no_attributes[] = {{0}};
const tac_attribute tac_axis_attributes[] = {TAC_ATTRIBUTE("axis", INT, axis, 1), {0}};

#define tac_infer_none NULL
#define tac_evaluate_none NULL
#define ROW(ID, name, least, most, types, traits, infer, evaluate, attributes, ...)                \
    [TAC_OP_##ID] = {least,                                                                        \
                     most,                                                                         \
                     TAC_##types,                                                                  \
                     tac_infer_##infer,                                                            \
                     tac_evaluate_##evaluate,                                                      \
                     tac_##attributes##_attributes},

static const tac_operator rows[TAC_OP_COUNT] = {[TAC_OP_NONE] = {.attributes = tac_no_attributes},
                                                TAC_OPERATORS(ROW)};

const tac_operator *tac_operator_of(tac_op op)
{
    return op != TAC_OP_NONE && (size_t)op < TAC_OP_COUNT ? &rows[op] : NULL;
}

const tac_attribute *tac_attributes_of(tac_op op)
{
    return rows[op].attributes;
}

bool tac_evaluate_node(const tac_node *node, const tac_tensor *inputs, void *result,
                       const tac_allocator *allocator)
{
    tac_evaluation e = {.node = node,
                        .in = inputs,
                        .out = tac_packed(result, node->dtype, node->shape),
                        .scratch = {.allocator = *allocator}};
    if (tac_count_of(&node->shape) > 0)
        tac_operator_of(node->op)->reference(&e);
    tac_pool_free(&e.scratch);
    return !e.out_of_memory;
}
