/* Operators that have a meaning only in a stream. */
#include "graph/ops/operators.h"

void tac_infer_each_frame(tac_graph *g, tac_node *node)
{
    if (tac_resolve_axis(tac_input_of(g, node, 0), &node->attrs.axis))
        node->shape.dims[node->attrs.axis] = 1;
}

/* The node asks only for the size of its time axis. */
void tac_infer_join_frames(tac_graph *g, tac_node *node)
{
    tac_value frame = tac_input_of(g, node, 0);
    if (!tac_resolve_axis(frame, &node->attrs.axis) || !tac_check_size(frame, node->attrs.axis, 1))
        return;
    tac_dim frames = node->shape.dims[node->attrs.axis];
    node->shape = tac_shape_of(frame);
    node->shape.dims[node->attrs.axis] = frames;
}

const tac_attribute tac_history_attributes[] = {
    TAC_ATTRIBUTE("axis", INT, history.axis, 1),
    TAC_ATTRIBUTE("back", DIM, history.back, 1),
    TAC_ATTRIBUTE("reach", I64, history.reach, 1),
    TAC_ATTRIBUTE("fill", INT, history.fill, 1),
    {0},
};
