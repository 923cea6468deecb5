/* Fusion puts nodes into groups, each of which becomes one step.
 *
 * An elementwise node joins the latest group that it reads from, so everything else that it needs
 * is ready by then and no cycle can form. An earlier elementwise group that nothing else reads is
 * then drawn in after it. It leaves alone a node that reads that group through a view, or has
 * another shape. */
#include "opt/lower.h"
#include "opt/products.h"

static uint32_t group_of(const tac_compiler *c, tac_id id)
{
    return c->facts[c->facts[id].root].group;
}

static tac_group *new_group(tac_compiler *c, tac_id id)
{
    c->facts[id].group = (uint32_t)c->group_count;
    tac_group *group = TAC_APPEND(c, &c->scratch, c->groups, c->group_count);
    *group = (tac_group){.per_frame = c->facts[id].per_frame};
    return group;
}

/* The members that one elementwise program would compute. */
typedef struct chain {
    tac_id items[TAC_MAP_MAX_NODES];
    size_t count;
} chain;

/* The group's members after its head, merged in order with others. False if they are too many. */
static bool make_chain(chain *all, const tac_group *group, const tac_id *others, size_t count)
{
    size_t at = group->head.member_count, end = group->members.count, other = 0;
    if (end - at + count > TAC_MAP_MAX_NODES)
        return false;
    for (all->count = 0; at < end || other < count; all->count++) {
        bool ours = other == count || (at < end && group->members.items[at] < others[other]);
        all->items[all->count] = ours ? group->members.items[at++] : others[other++];
    }
    return true;
}

/* Adds to each node's mark the times that the chain reads it. */
static void count_reads(tac_compiler *c, const chain *all, int each)
{
    for (size_t m = 0; m < all->count; m++) {
        const tac_node *node = tac_node_at(c, all->items[m]);
        for (uint32_t i = 0; i < node->input_count; i++)
            c->facts[node->inputs[i]].mark += (uint32_t)each;
    }
}

/* Whether the machine has operands enough for the chain, which must be the only reader of `inner`.
 */
static bool chain_fits(tac_compiler *c, const chain *all, const tac_ids *inner, bool exact)
{
    count_reads(c, all, 1);
    bool sole_reader = true;
    for (size_t m = 0; inner && m < inner->count; m++)
        sole_reader &= c->facts[inner->items[m]].mark == c->facts[inner->items[m]].readers;

    size_t operands = 1; /* A host's own result may be stored too. */
    for (size_t m = 0; m < all->count; m++) {
        tac_facts *facts = &c->facts[all->items[m]];
        operands += facts->mark < facts->readers;
        facts->mark = 0;
    }
    for (size_t m = 0; m < all->count; m++) {
        const tac_node *node = tac_node_at(c, all->items[m]);
        for (uint32_t i = 0; i < node->input_count; i++) {
            tac_facts *facts = &c->facts[node->inputs[i]];
            float unused;
            operands +=
                facts->mark > 0 && (exact || !tac_is_immediate(c, node->inputs[i], &unused));
            facts->mark = 0;
        }
    }
    return sole_reader && operands <= TAC_MAP_MAX_OPERANDS;
}

static void adopt_chain(tac_compiler *c, tac_group *group, const chain *all)
{
    size_t at = group->head.member_count;
    while (group->members.count < at + all->count)
        tac_push_id(c, &group->members, 0);
    for (size_t m = 0; m < all->count; m++) {
        group->members.items[at + m] = all->items[m];
        c->facts[all->items[m]].group = (uint32_t)(group - c->groups);
    }
    c->changes++;
}

static bool can_host(const tac_compiler *c, const tac_group *group, tac_id id)
{
    const tac_node *node = tac_node_at(c, id), *lead = tac_node_at(c, tac_lead_of(group));
    if (group->anchor &&
        !(tac_is_vector_float(lead->dtype) && tac_op_is(lead->op, TAC_HOSTS_EPILOGUE)))
        return false;
    for (uint32_t i = 0; i < node->input_count; i++)
        if (c->facts[node->inputs[i]].is_alias && &c->groups[group_of(c, node->inputs[i])] == group)
            return false;
    return group->exact == tac_needs_exact_machine(c, node) &&
           group->per_frame == c->facts[id].per_frame && tac_same_shape(&lead->shape, &node->shape);
}

static bool join(tac_compiler *c, tac_group *group, tac_id id)
{
    if (group == c->groups || !can_host(c, group, id))
        return false;
    if (tac_extend_head(c, group, id))
        return true;
    chain all;
    if (group->head.rounded || !make_chain(&all, group, &id, 1) ||
        !chain_fits(c, &all, NULL, group->exact))
        return false;
    adopt_chain(c, group, &all);
    return true;
}

/* Arithmetic on a single number costs less done again for each tile than in a step of its own. */
static bool is_small_change(const tac_compiler *c, const tac_group *group)
{
    bool cheap = group->members.count <= 4;
    for (size_t m = 0; cheap && m < group->members.count; m++) {
        const tac_node *node = tac_node_at(c, group->members.items[m]);
        cheap = tac_element_count(c->g, &node->shape) == 1 && tac_op_is(node->op, TAC_CHEAP);
    }
    return cheap;
}

static void draw_in(tac_compiler *c, tac_group *group, tac_group *earlier)
{
    if (earlier == c->groups || earlier == group || earlier->anchor ||
        earlier->exact != group->exact || earlier->per_frame != group->per_frame)
        return;
    if (!tac_same_shape(&tac_node_at(c, tac_lead_of(earlier))->shape,
                        &tac_node_at(c, tac_lead_of(group))->shape) &&
        !is_small_change(c, earlier))
        return;
    chain all;
    if (make_chain(&all, group, earlier->members.items, earlier->members.count) &&
        chain_fits(c, &all, &earlier->members, group->exact)) {
        adopt_chain(c, group, &all);
        *earlier = (tac_group){0};
    }
}

static void add_elementwise(tac_compiler *c, tac_id id)
{
    const tac_node *node = tac_node_at(c, id);
    bool fusing = tac_pass_is_on(c, TAC_PASS_FUSION);
    uint32_t latest = 0;
    for (uint32_t i = 0; i < node->input_count; i++)
        latest = (uint32_t)tac_max64(latest, group_of(c, node->inputs[i]));

    if (!fusing || !join(c, &c->groups[latest], id)) {
        tac_group *group = new_group(c, id);
        group->exact = tac_needs_exact_machine(c, node);
        tac_push_id(c, &group->members, id);
    }
    for (uint32_t i = 0; fusing && i < node->input_count; i++)
        draw_in(c, &c->groups[c->facts[id].group], &c->groups[c->facts[node->inputs[i]].group]);
}

static void find_escapes(tac_compiler *c)
{
    const tac_graph *g = c->g;
    for (tac_id id = 1; id < g->node_count; id++) {
        const tac_node *node = tac_node_at(c, id);
        for (uint32_t i = 0; i < node->input_count; i++)
            c->facts[node->inputs[i]].escapes |=
                c->facts[node->inputs[i]].group != c->facts[id].group;
    }
    for (size_t i = 0; i < g->outputs.count; i++)
        c->facts[g->outputs.items[i].node].escapes = true;
    for (size_t i = 0; i < g->states.count; i++)
        c->facts[g->states.items[i].next].escapes = true;
}

void tac_fuse(tac_compiler *c)
{
    new_group(c, 0)->per_frame = false;
    for (tac_id id = 1; id < c->g->node_count; id++) {
        const tac_node *node = tac_node_at(c, id);
        if (c->facts[id].is_alias || tac_op_is(node->op, TAC_SOURCE))
            continue;
        if (tac_op_is_elementwise(node->op)) {
            add_elementwise(c, id);
            continue;
        }
        tac_group *group = new_group(c, id);
        group->anchor = group->head.tip = id;
        if (tac_is_product(node))
            tac_push_id(c, &group->head.terms, id);
        else if (node->op == TAC_OP_RECURRENT && tac_pass_is_on(c, TAC_PASS_FUSION))
            tac_take_projection(c, group);
    }
    find_escapes(c);
}
