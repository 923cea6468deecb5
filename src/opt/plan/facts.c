/* What fusion needs to know of each node: who reads it, whether it is a view of another, and what
 * the map machines make of it. */
#include "opt/compiler.h"
#include "opt/rewrite/nodes.h"

void tac_find_facts(tac_compiler *c)
{
    const tac_graph *g = c->g;
    c->facts = tac_scratch(c, g->node_count, sizeof *c->facts);
    for (tac_id id = 1; id < g->node_count; id++) {
        const tac_node *node = tac_node_at(c, id);
        tac_facts *facts = &c->facts[id];
        facts->is_result = node->op == TAC_OP_MEASURE;
        facts->is_alias = tac_op_is_view(node->op);
        facts->root = facts->is_alias ? c->facts[node->inputs[0]].root : id;
        for (uint32_t i = 0; i < node->input_count; i++)
            c->facts[node->inputs[i]].readers++;
    }
    for (size_t i = 0; i < g->outputs.count + g->states.count; i++) {
        bool is_output = i < g->outputs.count;
        tac_id id =
            is_output ? g->outputs.items[i].node : g->states.items[i - g->outputs.count].next;
        c->facts[id].readers++;
        c->facts[id].is_result = true;
    }
}

bool tac_needs_exact_machine(const tac_compiler *c, const tac_node *node)
{
    tac_dtype from = tac_node_at(c, node->inputs[node->input_count - 1])->dtype;
    switch (node->op) {
    case TAC_OP_BITCAST:
        return true;
    case TAC_OP_CAST:
        return !tac_is_vector_float(node->dtype) &&
               !(tac_fits_f32(from) && tac_fits_f32(node->dtype));
    case TAC_OP_MIN:
    case TAC_OP_MAX:
    case TAC_OP_EQUAL:
    case TAC_OP_LESS:
    case TAC_OP_LESS_EQUAL:
    case TAC_OP_SELECT:
        return !tac_fits_f32(from);
    default:
        return tac_is_integer(from) || from == TAC_F64;
    }
}

bool tac_is_immediate(const tac_compiler *c, tac_id id, float *value)
{
    tac_value root = tac_value_at(c->g, c->facts[id].root);
    double number;
    if (!tac_is_vector_float(tac_dtype_of(root)) || !tac_is_uniform(root, &number))
        return false;
    *value = (float)number;
    return true;
}
