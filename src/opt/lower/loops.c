/* The steps that start a loop, the one that is all of it on the machine, and a delay's. */
#include "opt/lower/steps.h"
#include "opt/plan/machine.h"

static void add_zeros(tac_compiler *c, tac_id id, tac_view to)
{
    static const uint64_t zero = 0;
    tac_base base = {.kind = TAC_BASE_CONSTANT, .data = &zero, .bytes = to.item};
    tac_add_plain_copy(c, id, to,
                       tac_packed_view(c->g, tac_add_base(c, base), to.dtype, &TAC_SCALAR, NULL));
}

static void start_part(tac_compiler *c, tac_id id, const tac_loop_attrs *loop)
{
    const tac_node *node = tac_node_at(c, id);
    if (node->op == TAC_OP_LOOP_JOIN)
        add_zeros(c, id, tac_slice_view(c->g, tac_view_of(c, id), 0, 0, loop->begin, 1));
    else if (node->op == TAC_OP_LOOP_CARRY && !loop->resumes)
        tac_add_plain_copy(c, id, tac_view_of(c, id), tac_view_of(c, node->inputs[1]));
    else if (node->op == TAC_OP_LOOP_DELAY && !loop->resumes)
        add_zeros(c, id, c->facts[id].next);
}

static void add_machine_step(tac_compiler *c, const tac_group *group, const tac_planned_loop *loop)
{
    const tac_machine *m = loop->machine;
    tac_loop_program program = m->program;
    program.turns_are_length = tac_node_at(c, m->operands.items[0])->op == TAC_OP_LOOP_JOIN &&
                               tac_is_flexible(loop->kept.end);
    tac_draft *step = tac_add_step(c, group, m->kernel, &program, sizeof program);
    for (const tac_id *id = m->operands.items; id < m->operands.items + m->operands.count; id++) {
        const tac_node *node = tac_node_at(c, *id);
        tac_op part = &c->loops[c->facts[*id].loop] == loop ? node->op : TAC_OP_NONE;
        if (part == TAC_OP_LOOP_JOIN)
            tac_add_result(c, step, tac_view_of(c, *id));
        else if (part == TAC_OP_LOOP_CARRY || part == TAC_OP_LOOP_DELAY)
            tac_add_updated(c, step,
                            part == TAC_OP_LOOP_CARRY ? tac_view_of(c, *id) : c->facts[*id].next);
        else
            tac_add_source(c, step, tac_view_of(c, part ? node->inputs[1] : *id));
    }
    tac_add_size(c, step, loop->kept.begin);
    if (!program.turns_are_length)
        tac_add_size(c, step, loop->kept.end);
}

void tac_lower_loop(tac_compiler *c, const tac_group *group)
{
    uint32_t index = c->facts[group->anchor].loop;
    const tac_planned_loop *loop = &c->loops[index];
    for (const tac_id *id = loop->body.items; id < loop->body.items + loop->body.count; id++)
        if (c->facts[*id].loop == index)
            start_part(c, *id, &tac_node_at(c, loop->node)->attrs.loop);
    if (loop->machine)
        add_machine_step(c, group, loop);
}

void tac_lower_loop_delay(tac_compiler *c, const tac_group *group)
{
    const tac_node *node = tac_node_at(c, group->anchor);
    tac_view lines =
        tac_packed_view(c->g, c->facts[group->anchor].next.base, TAC_F32, &node->shape, NULL);
    for (int axis = 0; axis < lines.rank; axis++)
        lines.strides[axis] =
            tac_dim_mul(c->g, lines.strides[axis], tac_line_floats(node->attrs.longest));
    tac_draft *step =
        tac_add_step(c, group, &tac_kernel_delay, &node->attrs.longest, sizeof node->attrs.longest);
    tac_add_result(c, step, tac_view_of(c, group->anchor));
    tac_add_source(c, step, tac_view_of(c, node->inputs[1]));
    tac_add_source(c, step, tac_view_of(c, node->inputs[2]));
    tac_add_updated(c, step, lines);
}
