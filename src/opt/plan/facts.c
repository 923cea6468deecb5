/* What fusion needs to know of each node: who reads it, whether it is only an alias of another, and
 * whether it belongs to tac_each_frame. */
#include "opt/compiler.h"

static bool is_frame_edge(tac_op op)
{
    return tac_op_is(op, TAC_FRAME_EDGE);
}

static void look_forwards(tac_compiler *c)
{
    for (tac_id id = 1; id < c->g->node_count; id++) {
        const tac_node *node = tac_node_at(c, id);
        tac_facts *facts = &c->facts[id];
        if (is_frame_edge(node->op) && !c->options.streaming)
            tac_give_up(c, TAC_ERR_UNSUPPORTED,
                        "a graph with tac_each_frame can only stream. Set the option streaming.");
        facts->is_alias = tac_op_is_view(node->op) || is_frame_edge(node->op);
        facts->root = facts->is_alias ? c->facts[node->inputs[0]].root : id;
        facts->per_frame = node->op == TAC_OP_EACH_FRAME;
        for (uint32_t i = 0; i < node->input_count; i++) {
            c->facts[node->inputs[i]].readers++;
            facts->per_frame |=
                node->op != TAC_OP_JOIN_FRAMES && c->facts[node->inputs[i]].per_frame;
        }
    }
}

/* Work that only frames need is done for them alone. */
static void look_backwards(tac_compiler *c)
{
    const tac_graph *g = c->g;
    bool *needed_every_call = tac_scratch(c, g->node_count, sizeof *needed_every_call);
    for (size_t i = 0; i < g->outputs.count; i++) {
        c->facts[g->outputs.items[i].node].readers++;
        needed_every_call[g->outputs.items[i].node] = true;
    }
    for (size_t i = 0; i < g->states.count; i++) {
        tac_id next = g->states.items[i].next;
        c->facts[next].readers++;
        needed_every_call[next] |= !c->facts[next].per_frame;
    }

    for (tac_id id = g->node_count - 1; id > 0; id--) {
        const tac_node *node = tac_node_at(c, id);
        tac_facts *facts = &c->facts[id];
        facts->per_frame |= !needed_every_call[id] && !tac_op_is(node->op, TAC_REMEMBERS) &&
                            !is_frame_edge(node->op);
        for (uint32_t i = 0; i < node->input_count; i++)
            needed_every_call[node->inputs[i]] |= !facts->per_frame;
    }
}

void tac_find_facts(tac_compiler *c)
{
    c->facts = tac_scratch(c, c->g->node_count, sizeof *c->facts);
    look_forwards(c);
    look_backwards(c);
}
