#include "opt/lower/lowerings.h"

void tac_lower_integer_matmul(tac_compiler *c, const tac_group *group)
{
    const tac_node *node = tac_node_at(c, group->anchor);
    tac_draft *step = tac_add_step(c, group, &tac_kernel_exact_matmul, NULL, 0);
    tac_add_result(c, step, tac_view_of(c, group->anchor));
    for (int side = 0; side < 2; side++) {
        tac_view view = tac_view_of(c, node->inputs[side]);
        tac_shape shape = node->shape;
        tac_dim depth = shape.dims[shape.rank - 1 - side] = view.dims[view.rank - 1 - side];
        tac_add_source(c, step, tac_broadcast_view(view, &shape));
        step->step.multiply_adds = tac_dim_mul(c->g, tac_element_count(c->g, &node->shape), depth);
    }
}
