/* Turns each group into steps, by the lowering that its operator names. */
#include "opt/lower/lowerings.h"

/* Sources and aliases need no step. */
#define tac_lower_none NULL
#define LOWERING(ID, name, least, most, types, traits, infer, evaluate, attributes, stream, lower) \
    [TAC_OP_##ID] = tac_lower_##lower,
static tac_lower_fn *const lowerings[TAC_OP_COUNT] = {TAC_OPERATORS(LOWERING)};

static void lower_group(tac_compiler *c, const tac_group *group)
{
    tac_id lead = tac_lead_of(group);
    if (lead)
        lowerings[tac_node_at(c, lead)->op](c, group);

    for (size_t i = 0; i < group->copies.count; i++) {
        tac_id id = group->copies.items[i];
        tac_lower_copied_alias(c, &(tac_group){.anchor = id, .per_frame = c->facts[id].per_frame});
    }
    tac_check_graph(c);
}

/* A copy of an argument or a state computes no node. */
static void copy_port(tac_compiler *c, tac_id id, tac_view to, tac_view from)
{
    size_t before = c->draft_count;
    tac_add_copy(c, &(tac_group){.anchor = id, .per_frame = c->facts[id].per_frame}, to, from);
    if (c->draft_count > before) {
        c->drafts[before].step.operators = "copy";
        c->drafts[before].step.node_count = 0;
    }
}

void tac_lower(tac_compiler *c)
{
    const tac_graph *g = c->g;
    for (size_t i = 0; i < g->inputs.count; i++)
        copy_port(c, g->inputs.items[i].node, tac_view_of(c, g->inputs.items[i].node),
                  c->program->arguments[g->outputs.count + i].view);
    for (size_t i = 0; i < c->group_count; i++)
        lower_group(c, &c->groups[i]);
    for (const tac_port *state = g->states.items; state < g->states.items + g->states.count;
         state++)
        if (state->next)
            copy_port(c, state->next, c->facts[state->node].next, tac_view_of(c, state->next));
    for (size_t i = 0; i < g->outputs.count; i++)
        copy_port(c, g->outputs.items[i].node, c->program->arguments[i].view,
                  tac_view_of(c, g->outputs.items[i].node));
}
