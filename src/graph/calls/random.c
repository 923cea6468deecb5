#include "graph/calls/builder.h"

enum { REACHED = 1, LEFT = 2 };

/* Marks what the values are built from, and the loops whose results are among that. */
static void mark_sources(const tac_graph *g, const tac_value *values, size_t count, uint8_t *marks)
{
    for (size_t i = 0; i < count; i++)
        marks[values[i].id] = REACHED;
    for (tac_id id = g->node_count - 1; id > 0; id--) {
        const tac_node *node = &g->nodes[id];
        for (uint32_t i = 0; marks[id] && i < node->input_count; i++)
            marks[node->inputs[i]] |= REACHED;
        if (marks[id] && tac_op_is(node->op, TAC_LEAVES_LOOP))
            marks[tac_loop_of(g, node->inputs[0])] |= LEFT;
    }
}

tac_value tac_draw(tac_graph *g, tac_node node, const tac_value *beside, size_t count)
{
    tac_id end = g->node_count, loops[TAC_MAX_RANK];
    uint8_t *marks = tac_ok(g) ? tac_graph_scratch(g, end, 1) : NULL;
    if (!marks)
        return tac_value_at(g, 0);
    mark_sources(g, beside, count, marks);
    int depth = 0;
    tac_shape *shape = &node.shape;
    for (tac_id id = end - 1; id > 0; id--) {
        if (marks[id] != REACHED || g->nodes[id].op != TAC_OP_LOOP ||
            !tac_check_range(g, "the rank, with an axis for each loop around it,", shape->rank + 1,
                             0, TAC_MAX_RANK))
            continue;
        memmove(shape->dims + 1, shape->dims, (size_t)shape->rank++ * sizeof(tac_dim));
        shape->dims[0] = g->nodes[id].shape.dims[0];
        loops[depth++] = id;
    }
    tac_release(&g->pool.allocator, marks);

    tac_value drawn = tac_emit(g, node, NULL, 0);
    while (depth-- > 0)
        drawn = tac_emit(g, (tac_node){.op = TAC_OP_LOOP_EACH},
                         TAC_VALUES(tac_value_at(g, loops[depth]), drawn));
    return drawn;
}
