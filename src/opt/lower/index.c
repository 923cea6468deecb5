/* Gather and scatter. */
#include "kernels/move/move.h"
#include "opt/lower/lowerings.h"

void tac_lower_gather(tac_compiler *c, const tac_group *group)
{
    const tac_node *node = tac_node_at(c, group->anchor);
    tac_index_params params = {.op = node->op, .axis = node->attrs.index.axis};
    tac_add_plain_step(c, group, &tac_kernel_gather, &params, sizeof params);
}

void tac_lower_scatter(tac_compiler *c, const tac_group *group)
{
    static const tac_op combines[] = {
        [TAC_SCATTER_REPLACE] = TAC_OP_NONE, [TAC_SCATTER_ADD] = TAC_OP_ADD,
        [TAC_SCATTER_SUB] = TAC_OP_SUB,      [TAC_SCATTER_MUL] = TAC_OP_MUL,
        [TAC_SCATTER_DIV] = TAC_OP_DIV,      [TAC_SCATTER_MIN] = TAC_OP_MIN,
        [TAC_SCATTER_MAX] = TAC_OP_MAX,
    };
    const tac_node *node = tac_node_at(c, group->anchor);
    tac_view result = tac_view_of(c, group->anchor);
    tac_add_copy(c, group, result, tac_view_of(c, node->inputs[0]));

    tac_index_params params = {node->op, node->attrs.index.axis, combines[node->attrs.index.mode]};
    tac_draft *step = tac_add_step(c, group, &tac_kernel_scatter, &params, sizeof params);
    tac_add_updated(c, step, result);
    tac_add_source(c, step, tac_view_of(c, node->inputs[1]));
    tac_add_source(c, step, tac_view_of(c, node->inputs[2]));
}
