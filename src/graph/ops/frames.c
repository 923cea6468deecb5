/* Operators that have a meaning only in a stream. */
#include "graph/operators.h"

static void infer_each_frame(tac_graph *g, tac_node *node)
{
    if (tac_resolve_axis(tac_input_of(g, node, 0), &node->attrs.axis))
        node->shape.dims[node->attrs.axis] = 1;
}

/* The node asks only for the size of its time axis. */
static void infer_join_frames(tac_graph *g, tac_node *node)
{
    tac_value frame = tac_input_of(g, node, 0);
    if (!tac_resolve_axis(frame, &node->attrs.axis) || !tac_check_size(frame, node->attrs.axis, 1))
        return;
    tac_dim frames = node->shape.dims[node->attrs.axis];
    node->shape = tac_shape_of(frame);
    node->shape.dims[node->attrs.axis] = frames;
}

const tac_operator tac_each_frame_row = {
    .name = "each_frame",
    .operands = 1,
    .types = TAC_ALL_TYPES,
    .streaming = TAC_STREAMS_BY_RULE,
    .infer = infer_each_frame,
    .attributes = TAC_ATTRIBUTES(TAC_ATTRIBUTE("axis", INT, axis, 1)),
};

const tac_operator tac_join_frames_row = {
    .name = "join_frames",
    .operands = 1,
    .types = TAC_ALL_TYPES,
    .asks_shape = true,
    .streaming = TAC_STREAMS_BY_RULE,
    .infer = infer_join_frames,
    .attributes = TAC_ATTRIBUTES(TAC_ATTRIBUTE("axis", INT, axis, 1)),
};

const tac_operator tac_history_row = {
    .name = "history",
    .operands = 1,
    .types = TAC_ALL_TYPES,
    .asks_shape = true,
    .attributes = TAC_ATTRIBUTES(TAC_ATTRIBUTE("axis", INT, history.axis, 1),
                                 TAC_ATTRIBUTE("back", DIM, history.back, 1),
                                 TAC_ATTRIBUTE("reach", I64, history.reach, 1)),
};
