/* Who reads each node, and dropping those that nobody does. */
#include "graph/core/graph.h"

void tac_count_uses(const tac_graph *g, uint32_t *uses)
{
    const tac_ports *lists[] = {&g->inputs, &g->outputs, &g->states};
    for (size_t list = 0; list < TAC_COUNT(lists); list++) {
        for (size_t i = 0; i < lists[list]->count; i++) {
            const tac_port *port = &lists[list]->items[i];
            uses[port->node]++;
            uses[port->initial]++;
            uses[port->next]++;
        }
    }
    for (size_t i = 0; g->sizes.measured_count > 0 && i < g->sizes.count; i++)
        uses[g->sizes.items[i].measure]++;
    for (tac_id id = g->node_count - 1; id > 0; id--)
        for (uint32_t i = 0; uses[id] && i < g->nodes[id].input_count; i++)
            uses[g->nodes[id].inputs[i]]++;
    uses[0] = 0;
}

void tac_map_ports(tac_graph *g, const tac_id *map)
{
    tac_ports *lists[] = {&g->inputs, &g->outputs, &g->states};
    for (size_t list = 0; list < TAC_COUNT(lists); list++) {
        for (size_t i = 0; i < lists[list]->count; i++) {
            tac_port *port = &lists[list]->items[i];
            port->node = map[port->node];
            port->initial = map[port->initial];
            port->next = map[port->next];
        }
    }
}

/* `map` comes with each node's uses, and leaves with its new id. */
static void renumber(tac_graph *g, tac_id *map)
{
    size_t operand_count = 0;
    for (tac_id id = 1; id < g->node_count; id++)
        operand_count += map[id] ? g->nodes[id].input_count : 0;
    tac_id *operands = tac_graph_take(g, operand_count, sizeof *operands), kept = 1;
    if (!operands)
        return;

    for (tac_id id = 1; id < g->node_count; id++) {
        if (!map[id])
            continue;
        tac_node node = g->nodes[id];
        for (uint32_t i = 0; i < node.input_count; i++)
            operands[i] = map[node.inputs[i]];
        node.inputs = operands;
        operands += node.input_count;
        if (node.op == TAC_OP_MEASURE)
            g->sizes.items[tac_size_index(node.attrs.size)].measure = kept;
        g->nodes[kept] = node;
        g->known[kept] = g->known[id];
        map[id] = kept++;
    }
    g->node_count = kept;
    tac_map_ports(g, map);
}

void tac_graph_sweep(tac_graph *g)
{
    tac_id *map = tac_ok(g) ? tac_graph_scratch(g, g->node_count, sizeof *map) : NULL;
    if (!map)
        return;
    tac_count_uses(g, map);
    renumber(g, map);
    tac_release(&g->pool.allocator, map);
}
