/* An attend node, with the product and the elementwise work that make its scores. */
#include "kernels/attention/attention.h"
#include "opt/lower/steps.h"

/* How a node moves as the product grows. */
typedef enum trend { STAYS, RISES, OTHER } trend;

static trend trend_of(const tac_compiler *c, tac_id id, tac_id product)
{
    if (id == product || !c->facts[id].is_score)
        return id == product ? RISES : STAYS;
    const tac_node *node = tac_node_at(c, id);
    tac_op op = node->op;
    trend all = STAYS;
    for (uint32_t i = 0; i < node->input_count; i++) {
        float by = 0;
        bool scales = (op == TAC_OP_MUL || (op == TAC_OP_DIV && i == 0)) &&
                      tac_is_immediate(c, node->inputs[!i], &by) && by > 0;
        bool follows = scales || op == TAC_OP_ADD || op == TAC_OP_MIN || op == TAC_OP_MAX ||
                       op == TAC_OP_TANH || op == (i == 0 ? TAC_OP_SUB : TAC_OP_SELECT);
        trend own = trend_of(c, node->inputs[i], product);
        if (own == OTHER || (own == RISES && !follows))
            return OTHER;
        all = own == RISES ? RISES : all;
    }
    return all;
}

/* The program of the nodes after `scaled`. Its results stay in the kernel, so only its sources
 * become the step's. */
static void add_score_program(tac_compiler *c, tac_draft *step, const tac_group *group,
                              tac_id scaled, tac_attention_params *params)
{
    const tac_node *attend = tac_node_at(c, group->anchor);
    tac_group work = {0};
    for (size_t i = 0; i < group->prologue.count; i++) {
        tac_id id = group->prologue.items[i];
        if (id != scaled && tac_node_at(c, id)->op != TAC_OP_MATMUL)
            tac_push_id(c, &work.members, id);
    }
    if (work.members.count == 0)
        return;
    for (uint32_t i = 0; i < attend->input_count; i += 2)
        c->facts[attend->inputs[i]].escapes = true;
    params->rises = trend_of(c, attend->inputs[0], scaled) == RISES;
    tac_draft alone = {0};
    params->program = tac_add_epilogue(c, &alone, &work, scaled, 0);
    for (int i = params->program->result_count; i < alone.step.operand_count; i++)
        tac_add_source(c, step, alone.step.operands[i]);
}

void tac_lower_attend(tac_compiler *c, const tac_group *group)
{
    const tac_node *node = tac_node_at(c, group->anchor);
    const tac_id *at = group->prologue.items;
    while (tac_node_at(c, *at)->op != TAC_OP_MATMUL)
        at++;
    const tac_node *product = tac_node_at(c, at[0]), *scaled = tac_node_at(c, at[1]);
    tac_attention_params *params = tac_keep_memory(c, 1, sizeof *params);
    *params =
        (tac_attention_params){.attrs = node->attrs.attend, .precise = c->options.precise_math};
    tac_is_immediate(c, scaled->inputs[1], &params->scale);

    tac_draft *step = tac_add_step(c, group, c->kernels.attention, NULL, 0);
    step->step.params = params;
    tac_add_result(c, step, tac_view_of(c, group->anchor));
    tac_add_source(c, step, tac_view_of(c, product->inputs[0]));
    tac_add_source(c, step, tac_view_of(c, product->inputs[1]));
    tac_add_source(c, step, tac_view_of(c, node->inputs[1]));
    add_score_program(c, step, group, at[1], params);

    int last = node->shape.rank - 1;
    tac_dim widths = tac_dim_add(c->g, tac_node_at(c, product->inputs[0])->shape.dims[last],
                                 node->shape.dims[last]);
    step->step.multiply_adds = tac_dim_mul(c->g, tac_element_count(c->g, &product->shape), widths);
}
