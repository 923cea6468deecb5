#include "kernels/move/move.h"
#include "opt/lower/lowerings.h"

void tac_lower_pad_from_edges(tac_compiler *c, const tac_group *group)
{
    static const tac_edge_rule rules[] = {
        [TAC_PAD_EDGE] = TAC_EDGE_REPEAT,
        [TAC_PAD_REFLECT] = TAC_EDGE_REFLECT,
        [TAC_PAD_SYMMETRIC] = TAC_EDGE_SYMMETRIC,
        [TAC_PAD_WRAP] = TAC_EDGE_WRAP,
    };
    const tac_node *node = tac_node_at(c, group->anchor);
    if (node->shape.rank == 0) {
        tac_add_copy(c, group, tac_view_of(c, group->anchor), tac_view_of(c, node->inputs[0]));
        return;
    }
    tac_draft *step = tac_add_plain_step(c, group, &tac_kernel_pad_from_edges,
                                         &rules[node->attrs.pad.mode], sizeof *rules);
    for (int axis = 0; axis < node->shape.rank; axis++)
        tac_add_size(c, step, node->attrs.pad.before[axis]);
}
