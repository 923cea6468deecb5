/* What fusion needs to know of each node: who reads it, and whether it is a view of another. */
#include "opt/compiler.h"

void tac_find_facts(tac_compiler *c)
{
    const tac_graph *g = c->g;
    c->facts = tac_scratch(c, g->node_count, sizeof *c->facts);
    for (tac_id id = 1; id < g->node_count; id++) {
        const tac_node *node = tac_node_at(c, id);
        tac_facts *facts = &c->facts[id];
        facts->is_alias = tac_op_is_view(node->op);
        facts->root = facts->is_alias ? c->facts[node->inputs[0]].root : id;
        for (uint32_t i = 0; i < node->input_count; i++)
            c->facts[node->inputs[i]].readers++;
    }
    for (size_t i = 0; i < g->outputs.count; i++)
        c->facts[g->outputs.items[i].node].readers++;
    for (size_t i = 0; i < g->states.count; i++)
        c->facts[g->states.items[i].next].readers++;
}
