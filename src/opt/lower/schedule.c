#include "opt/lower/schedule.h"

static tac_map_term *find(tac_schedule *s, tac_id id)
{
    for (int i = 0; i < s->count; i++)
        if (s->terms[i].id == id)
            return &s->terms[i];
    s->terms[s->count] = (tac_map_term){.id = id, .slot = -1, .result = -1};
    return &s->terms[s->count++];
}

static void link_inputs(tac_compiler *c, tac_schedule *s, tac_map_term *term, bool single)
{
    const tac_node *node = tac_node_at(c, term->id);
    term->opcode = (int)node->op;
    term->input_count = (int)node->input_count;
    term->invariant = !single && tac_element_count(c->g, &node->shape) == 1;
    for (int i = 0; i < term->input_count; i++) {
        tac_map_term *input = term->inputs[i] = find(s, node->inputs[i]);
        input->reads++;
        if (!term->invariant && input->depth >= term->depth)
            term->depth = input->depth + 1;
    }
}

static bool is_lone_product(const tac_map_term *term)
{
    return term && term->opcode == TAC_OP_MUL && term->reads == 1 && !term->escapes &&
           !term->invariant;
}

/* Of two products, the shallower is folded in, which leaves the accumulator to the deeper. */
static void fold_product(tac_map_term *sum)
{
    tac_map_term *a = sum->inputs[0], *b = sum->inputs[1];
    bool first = is_lone_product(a) && (!is_lone_product(b) || a->depth < b->depth);
    tac_map_term *product = first ? a : b;
    if (!is_lone_product(product))
        return;
    sum->opcode = TAC_MAP_MULTIPLY_ADD;
    sum->input_count = 3;
    sum->inputs[0] = product->inputs[0];
    sum->inputs[1] = product->inputs[1];
    sum->inputs[2] = first ? b : a;
}

/* The deepest input goes last, so that it is in the accumulator when it is wanted. */
static void visit(tac_schedule *s, tac_map_term *term)
{
    if (term->scheduled || !term->opcode)
        return;
    term->scheduled = true;
    int deepest = 0;
    for (int i = 1; i < term->input_count; i++)
        if (term->inputs[i]->depth > term->inputs[deepest]->depth)
            deepest = i;
    for (int i = 1; i <= term->input_count; i++)
        visit(s, term->inputs[(deepest + i) % term->input_count]);
    s->order[s->length++] = term;
}

void tac_make_schedule(tac_compiler *c, tac_schedule *s, const tac_group *group, tac_id raw,
                       size_t first_member)
{
    if (raw)
        find(s, raw);
    for (size_t m = first_member; m < group->members.count; m++)
        find(s, group->members.items[m]);
    s->made_count = s->count;

    tac_map_term *members = s->terms + (raw != 0), *end = s->terms + s->made_count;
    bool single = tac_element_count(c->g, &tac_node_at(c, tac_lead_of(group))->shape) == 1;
    for (tac_map_term *term = s->terms; term < end; term++)
        term->escapes = c->facts[term->id].escapes;
    for (tac_map_term *term = members; term < end; term++)
        link_inputs(c, s, term, single);

    for (tac_map_term *term = members; term < end; term++) {
        if (term->opcode == TAC_OP_ADD && !group->exact && !c->options.precise_math)
            fold_product(term);
        if (term->invariant)
            visit(s, term);
    }
    if (raw && s->terms->escapes)
        s->order[s->length++] = s->terms;
    for (tac_map_term *term = members; term < end; term++)
        if (term->escapes)
            visit(s, term);
}
