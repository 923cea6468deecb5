#include "opt/lower/steps.h"

#include <stdio.h>

static const char *name_of(const tac_compiler *c, const tac_group *group)
{
    const char *name = tac_node_at(c, group->anchor)->name;
    for (size_t m = 0; !name && m < group->members.count; m++)
        name = tac_node_at(c, group->members.items[m])->name;
    return name ? name : tac_op_name(tac_node_at(c, tac_lead_of(group))->op);
}

static void describe(tac_compiler *c, const tac_group *group, tac_program_step *step)
{
    const tac_ids anchor = {(tac_id *)&group->anchor, group->anchor != 0};
    const tac_ids *terms = group->fused.terms.count ? &group->fused.terms : &anchor;
    const tac_ids *parts[] = {&group->prologue, terms, &group->members};
    size_t count = group->prologue.count + terms->count + group->members.count;
    tac_id *nodes = tac_keep_memory(c, count, sizeof *nodes);
    for (size_t part = 0, at = 0; part < TAC_COUNT(parts); part++)
        for (size_t i = 0; i < parts[part]->count; i++)
            nodes[at++] = parts[part]->items[i];
    tac_sort_ids(nodes, count);

    char text[96];
    size_t length = 0, shown = 0;
    for (; shown < count && length + 24 < sizeof text; shown++)
        length += (size_t)snprintf(text + length, sizeof text - length, "%s%s", shown ? "+" : "",
                                   tac_op_name(tac_node_at(c, nodes[shown])->op));
    (void)snprintf(text + length, sizeof text - length, "%s", shown < count ? "+..." : "");

    step->name = tac_keep_string(c, name_of(c, group));
    step->operators = tac_keep_string(c, text);
    step->nodes = nodes;
    step->node_count = count;
}

tac_draft *tac_add_step(tac_compiler *c, const tac_group *group, const tac_kernel *kernel,
                        const void *params, size_t bytes)
{
    tac_draft *draft = TAC_APPEND(c, &c->scratch, c->drafts, c->draft_count);
    *draft = (tac_draft){.step.kernel = kernel};
    if (bytes > 0)
        draft->step.params = tac_keep_copy(c, params, 1, bytes);
    describe(c, group, &draft->step);
    return draft;
}

void tac_add_source(tac_compiler *c, tac_draft *step, tac_view view)
{
    view.has_slack = c->program->bases[view.base].slack_after != 0;
    *TAC_APPEND(c, &c->scratch, step->step.operands, step->step.operand_count) = view;
}

/* Only after a whole line is there nothing to lose. */
void tac_add_updated(tac_compiler *c, tac_draft *step, tac_view view)
{
    tac_dim line = c->program->bases[view.base].slack_after;
    view.has_slack = false;
    for (int axis = 0; line != 0 && axis < view.rank; axis++)
        view.has_slack |= view.strides[axis] == 1 && view.dims[axis] == line;
    *TAC_APPEND(c, &c->scratch, step->step.operands, step->step.operand_count) = view;
}

void tac_add_result(tac_compiler *c, tac_draft *step, tac_view view)
{
    step->step.result_count++;
    tac_add_updated(c, step, view);
}

void tac_add_size(tac_compiler *c, tac_draft *step, tac_dim size)
{
    *TAC_APPEND(c, &c->program->pool, step->step.sizes, step->step.size_count) = size;
}

tac_draft *tac_add_plain_step(tac_compiler *c, const tac_group *group, const tac_kernel *kernel,
                              const void *params, size_t bytes)
{
    const tac_node *node = tac_node_at(c, group->anchor);
    tac_draft *step = tac_add_step(c, group, kernel, params, bytes);
    tac_add_result(c, step, tac_view_of(c, group->anchor));
    for (uint32_t i = 0; i < node->input_count; i++)
        if (node->inputs[i])
            tac_add_source(c, step, tac_view_of(c, node->inputs[i]));
    return step;
}

tac_view tac_add_temporary(tac_compiler *c, const tac_group *group, tac_dtype dtype,
                           tac_shape shape)
{
    tac_dim bytes = tac_dim_mul(c->g, tac_element_count(c->g, &shape), tac_item_size(dtype));
    tac_base base = {.kind = TAC_BASE_ARENA, .bytes = bytes, .name = name_of(c, group)};
    return tac_packed_view(c->g, tac_add_base(c, base), dtype, &shape, NULL);
}

const void *tac_constant_data(const tac_compiler *c, const tac_view *view)
{
    const tac_base *base = &c->program->bases[view->base];
    bool known = base->kind == TAC_BASE_CONSTANT && tac_dim_is_fixed(view->offset);
    for (int axis = 0; axis < view->rank; axis++)
        known &= tac_dim_is_fixed(view->dims[axis]) && tac_dim_is_fixed(view->strides[axis]);
    return known && base->data ? (const char *)base->data + view->offset * view->item : NULL;
}

tac_tensor tac_elements_of(tac_compiler *c, tac_id id)
{
    tac_tensor elements;
    if (!tac_known_data(tac_value_at(c->g, id), &elements))
        tac_give_up(c, TAC_ERR_MEMORY, "out of memory while compiling");
    return elements;
}
