/* Turns each group into steps, by the lowering that its operator names. */
#include "opt/lower/steps.h"

/* Sources, entries and aliases need no step. */
#define tac_lower_none NULL
#define tac_lower_kernel(name) tac_lower_by_kernel, .kernel = &tac_kernel_##name
#define tac_lower_vector_kernel(name) tac_lower_by_kernel, .field = offsetof(tac_kernels, name)
#define LOWERING(ID, name, least, most, types, traits, infer, evaluate, attributes, stream, lower) \
    [TAC_OP_##ID] = {.run = tac_lower_##lower},

static const struct {
    tac_lower_fn *run;
    const tac_kernel *kernel;
    size_t field; /* Of tac_kernels, if the kernel depends on the instruction set. */
} lowerings[TAC_OP_COUNT] = {TAC_OPERATORS(LOWERING)};

void tac_lower_by_kernel(tac_compiler *c, const tac_group *group)
{
    const tac_node *node = tac_node_at(c, group->anchor);
    const tac_kernel *kernel = lowerings[node->op].kernel;
    if (!kernel)
        kernel = *(const tac_kernel **)((char *)&c->kernels + lowerings[node->op].field);
    tac_add_plain_step(c, group, kernel, &node->attrs, sizeof node->attrs);
}

static void lower_group(tac_compiler *c, const tac_group *group)
{
    tac_id lead = tac_lead_of(group);
    if (lead)
        lowerings[tac_node_at(c, lead)->op].run(c, group);

    for (size_t i = 0; i < group->copies.count; i++) {
        tac_id id = group->copies.items[i];
        tac_lower_copied_alias(c, &(tac_group){.anchor = id});
    }
    tac_check_graph(c);
}

static void lower_region(tac_compiler *c, uint32_t r)
{
    const tac_graph *g = c->g;
    tac_planned_region *region = &c->regions[r];
    size_t end = r + 1 < c->region_count ? region[1].first_group : c->group_count;
    region->first_step = (uint32_t)c->draft_count;
    for (size_t i = 0; r == 0 && i < g->inputs.count; i++)
        tac_add_plain_copy(c, g->inputs.items[i].node, tac_view_of(c, g->inputs.items[i].node),
                           c->program->arguments[g->outputs.count + i].view);
    for (size_t i = region->first_group; i < end; i++)
        lower_group(c, &c->groups[i]);
    bool is_last = r + 1 == c->region_count;
    for (size_t i = 0; is_last && i < g->states.count; i++) {
        const tac_port *state = &g->states.items[i];
        if (state->next)
            tac_add_plain_copy(c, state->next, c->facts[state->node].next,
                               tac_view_of(c, state->next));
    }
    for (size_t i = 0; is_last && i < g->outputs.count; i++)
        tac_add_plain_copy(c, g->outputs.items[i].node, c->program->arguments[i].view,
                           tac_view_of(c, g->outputs.items[i].node));
    region->kept.end_step = (uint32_t)c->draft_count;
}

void tac_lower(tac_compiler *c)
{
    for (uint32_t r = 0; r < c->region_count; r++)
        lower_region(c, r);
}
