/* filter. The kernel itself scales its result by a number and rounds it to u8, where the epilogue
 * begins with that. */
#include "kernels/filter/filter.h"
#include "opt/lower/steps.h"

#include <math.h>

/* The group's member `index`, if it is this operator and the only reader of what comes before. */
static const tac_node *next_member(const tac_compiler *c, const tac_group *group, size_t index,
                                   tac_op op)
{
    if (index >= group->members.count)
        return NULL;
    tac_id last = index ? group->members.items[index - 1] : group->anchor;
    const tac_node *member = tac_node_at(c, group->members.items[index]);
    return member->op == op && member->inputs[0] == last && c->facts[last].readers == 1 ? member
                                                                                        : NULL;
}

/* Returns how many members it took. */
static size_t fold_members(const tac_compiler *c, const tac_group *group, float *gain, bool *rounds)
{
    size_t count = 0;
    float factor;
    for (const tac_node *product; (product = next_member(c, group, count, TAC_OP_MUL)) &&
                                  tac_is_immediate(c, product->inputs[1], &factor) &&
                                  isnormal(*gain * factor / TAC_FILTER_FIXED_WHITE);
         count++)
        *gain *= factor;
    const tac_node *cast = next_member(c, group, count + 1, TAC_OP_CAST);
    *rounds = next_member(c, group, count, TAC_OP_ROUND) && cast && cast->dtype == TAC_U8;
    return *rounds ? count + 2 : count;
}

void tac_lower_filter(tac_compiler *c, const tac_group *group)
{
    const tac_node *node = tac_node_at(c, group->anchor);
    tac_view input = tac_view_of(c, node->inputs[0]);
    tac_filter_problem problem = {&node->attrs.filter, .input = input.dtype, .gain = 1,
                                  .precise = c->options.precise_math};
    tac_filter_params *params = tac_keep_memory(c, 1, sizeof *params);
    size_t folded = fold_members(c, group, &problem.gain, &params->rounds);
    params->only_stores = folded == group->members.count;
    for (int i = 0; i < TAC_FILTER_DIRECTIONS; i++) {
        if (node->input_count > 1)
            problem.weights[i] = tac_elements_of(c, node->inputs[1 + i]).data;
        params->passes[i].grouping.items = tac_keep_memory(
            c, tac_most_filter_pairs(problem.attrs->size[i]), sizeof(tac_filter_pair));
    }
    tac_filter_choose(&problem, params);

    tac_draft *step = tac_add_step(c, group, c->kernels.filter, NULL, 0);
    step->step.params = params;
    params->epilogue = tac_add_epilogue(
        c, step, group, folded ? group->members.items[folded - 1] : group->anchor, folded);
    tac_add_source(c, step, input);
    for (int i = 0; i < TAC_FILTER_DIRECTIONS; i++)
        tac_add_size(c, step, problem.attrs->start[i]);
}
