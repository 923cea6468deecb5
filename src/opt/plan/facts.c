/* What fusion needs to know of each node: who reads it, whether it is only an alias of another, and
 * whether it belongs to tac_each_frame. */
#include "opt/lower.h"
#include "opt/products.h"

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

/* What some reader asks of a node. One that wants it in its type also wants it rounded. */
enum { WANTED_EVERY_CALL = 1, WANTED_ROUNDED = 2, WANTED_IN_ITS_TYPE = 4 };
enum { WANTED_AS_IT_IS = WANTED_ROUNDED | WANTED_IN_ITS_TYPE };

static uint32_t wants_of(const tac_compiler *c, tac_id reader, uint32_t input)
{
    const tac_node *node = tac_node_at(c, reader);
    uint32_t when = c->facts[reader].per_frame ? 0 : WANTED_EVERY_CALL;
    if (tac_op_is_view(node->op))
        return when | (c->facts[reader].mark & WANTED_AS_IT_IS);
    if (tac_is_product(node))
        return when | (c->options.precise_math ? WANTED_ROUNDED : 0);
    bool converts = input == 0 && tac_op_is(node->op, TAC_CONVERTS_INPUT);
    return when | (converts ? WANTED_ROUNDED : WANTED_AS_IT_IS);
}

/* A cast of what elementwise work has just made is better fused with that. */
static bool can_leave_to_readers(const tac_compiler *c, tac_id id)
{
    const tac_node *node = tac_node_at(c, id);
    if (node->op != TAC_OP_CAST || c->facts[id].mark & WANTED_IN_ITS_TYPE)
        return false;
    const tac_node *source = tac_node_at(c, c->facts[node->inputs[0]].root);
    bool harmless =
        node->dtype == TAC_F32 ||
        (node->dtype == TAC_F16 &&
         (tac_item_size(source->dtype) == 1 ||
          (source->op == TAC_OP_INPUT && source->dtype == TAC_F32 && c->facts[id].may_stay_wide)));
    return harmless && source->dtype != TAC_F64 && !tac_op_is_elementwise(source->op) &&
           tac_pass_is_on(c, TAC_PASS_FUSION);
}

static void look_backwards(tac_compiler *c)
{
    const tac_graph *g = c->g;
    for (size_t i = 0; i < g->outputs.count; i++) {
        tac_facts *facts = &c->facts[g->outputs.items[i].node];
        facts->readers++;
        facts->mark = WANTED_EVERY_CALL | WANTED_AS_IT_IS;
    }
    for (size_t i = 0; i < g->states.count; i++) {
        tac_facts *facts = &c->facts[g->states.items[i].next];
        facts->readers++;
        facts->mark |= (facts->per_frame ? 0 : WANTED_EVERY_CALL) | WANTED_AS_IT_IS;
    }

    for (tac_id id = g->node_count - 1; id > 0; id--) {
        const tac_node *node = tac_node_at(c, id);
        tac_facts *facts = &c->facts[id];
        facts->per_frame |= !(facts->mark & WANTED_EVERY_CALL) &&
                            !tac_op_is(node->op, TAC_REMEMBERS) && !is_frame_edge(node->op);
        facts->may_stay_wide = node->dtype == TAC_F16 && !(facts->mark & WANTED_ROUNDED);
        facts->is_alias |= can_leave_to_readers(c, id);
        for (uint32_t i = 0; i < node->input_count; i++)
            c->facts[node->inputs[i]].mark |= wants_of(c, id, i);
    }
}

void tac_find_facts(tac_compiler *c)
{
    c->facts = tac_scratch(c, c->g->node_count, sizeof *c->facts);
    look_forwards(c);
    look_backwards(c);
    for (tac_id id = 0; id < c->g->node_count; id++) {
        tac_facts *facts = &c->facts[id];
        facts->root = facts->is_alias ? c->facts[tac_node_at(c, id)->inputs[0]].root : id;
        facts->mark = 0;
    }
}
