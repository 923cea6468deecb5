/* Memory sharing finds when each buffer is alive, and lets a result take over a source that dies in
 * the same step. The offsets are planned by the context, in rt/arena.c, since tac_reserve changes
 * the sizes. The same lifetimes say which arguments may be the same memory. */
#include "opt/compiler.h"
#include "opt/plan/views.h"

static void note_use(tac_base *base, uint32_t first, uint32_t last)
{
    base->first_step = first < base->first_step ? first : base->first_step;
    base->last_step = last > base->last_step ? last : base->last_step;
}

static uint32_t first_step_of(const tac_compiler *c, uint32_t loop)
{
    return c->regions[c->loops[loop].kept.first_region].first_step;
}

static uint32_t last_step_of(const tac_compiler *c, uint32_t loop)
{
    return c->regions[c->loops[loop].kept.end_region].first_step - 1;
}

/* What a loop is given must last for all its turns, and so must what its cursors move over. */
static void note_use_in(tac_compiler *c, uint32_t loop, tac_base *base, uint32_t first,
                        uint32_t last)
{
    tac_base *bases = c->program->bases;
    for (; loop && base->first_step < first_step_of(c, loop); loop = c->loops[loop].outer)
        last = last_step_of(c, loop);
    note_use(base, first, last);
    if (base->partner)
        note_use(&bases[base->partner], first, last);
    if (base->kind == TAC_BASE_CURSOR)
        note_use_in(c, c->loops[base->loop].outer, &bases[base->over], first_step_of(c, base->loop),
                    last_step_of(c, base->loop));
}

static void find_lifetimes(tac_compiler *c)
{
    for (const tac_planned_region *r = c->regions; r < c->regions + c->region_count; r++) {
        for (uint32_t s = r->first_step; s < r->kept.end_step; s++) {
            const tac_program_step *step = &c->drafts[s].step;
            c->drafts[s].in_body = r->loop != 0;
            for (int i = 0; i < step->operand_count; i++)
                note_use_in(c, r->loop, &c->program->bases[step->operands[i].base], s, s);
        }
    }
}

/* Whether the step reads `base` only as `view`, and each element before it writes that result. */
static bool reads_before_writing(const tac_draft *draft, int result, tac_view view, uint32_t base)
{
    view.base = base;
    for (int i = 0; i < draft->step.operand_count; i++) {
        const tac_view *operand = &draft->step.operands[i];
        view.dtype = operand->dtype;
        if (operand->base == base && (i >= 32 || !(draft->may_overwrite[result] >> i & 1) ||
                                      operand->item != view.item || !tac_same_view(operand, &view)))
            return false;
    }
    return true;
}

static void write_in_place(tac_compiler *c, uint32_t s, int result, uint32_t *renamed)
{
    tac_draft *draft = &c->drafts[s];
    tac_view *to = &draft->step.operands[result];
    tac_base *bases = c->program->bases, *born = &bases[to->base];
    if (born->kind != TAC_BASE_ARENA || born->first_step != s || born->partner)
        return;
    for (int i = draft->step.result_count; i < draft->step.operand_count; i++) {
        uint32_t base = draft->step.operands[i].base;
        if (bases[base].kind != TAC_BASE_ARENA || bases[base].last_step != s ||
            bases[base].partner || bases[base].bytes != born->bytes ||
            !reads_before_writing(draft, result, *to, base))
            continue;
        bases[base].last_step = born->last_step;
        born->first_step = UINT32_MAX;
        renamed[to->base] = base;
        c->changes++;
        return;
    }
}

static void rename_bases(tac_program_step *step, const uint32_t *renamed)
{
    for (tac_view *view = step->operands; view < step->operands + step->operand_count; view++)
        if (renamed[view->base])
            view->base = renamed[view->base];
}

/* The view of the input that would be the same memory as this view of the output. */
static bool counterpart(const tac_argument *output, const tac_argument *input, tac_view *view)
{
    if (view->offset != 0 || !tac_same_shape(&output->declared, &input->declared))
        return false;
    for (int axis = 0; axis < view->rank; axis++) {
        int from = 0;
        while (from < output->view.rank && output->view.strides[from] != view->strides[axis])
            from++;
        if (view->dims[axis] == 1)
            continue;
        if (from == output->view.rank)
            return false;
        view->strides[axis] = input->view.strides[from];
    }
    return true;
}

/* Whether the step reads each element of the input before it writes the same one of the output. */
static bool may_coincide(const tac_program *program, const tac_draft *draft, uint32_t output,
                         uint32_t input)
{
    for (int r = 0; r < draft->step.result_count; r++) {
        tac_view view = draft->step.operands[r];
        if (view.base == output &&
            !(counterpart(&program->arguments[output], &program->arguments[input], &view) &&
              reads_before_writing(draft, r, view, input)))
            return false;
    }
    return true;
}

/* Lists the outputs that may be the very same memory as an input, of those that are begun by the
 * last step to read it. False if that is not all of them. */
static bool find_twins(tac_compiler *c, uint32_t input)
{
    tac_program *program = c->program;
    tac_argument *argument = &program->arguments[input];
    uint32_t last = program->bases[input].last_step;
    const tac_draft *draft = &c->drafts[last];
    bool all = true;
    for (int r = 0; r < draft->step.result_count; r++) {
        uint32_t output = draft->step.operands[r].base;
        if (output >= program->output_count || program->bases[output].first_step != last)
            continue;
        if (!draft->in_body && may_coincide(program, draft, output, input))
            *TAC_APPEND(c, &program->pool, argument->twins, argument->twin_count) = output;
        else
            all = false;
    }
    return all;
}

static bool promises_in_place(const tac_graph *g)
{
    for (tac_id id = 1; id < g->node_count; id++)
        if (!tac_op_is(g->nodes[id].op, TAC_IN_PLACE))
            return false;
    return true;
}

static void share_arguments(tac_compiler *c)
{
    tac_program *program = c->program;
    bool promised = promises_in_place(c->g);
    int64_t first_written = UINT32_MAX;
    for (uint32_t i = 0; i < program->output_count; i++)
        first_written = tac_min64(first_written, program->bases[i].first_step);
    for (uint32_t i = (uint32_t)program->output_count; i < program->argument_count; i++) {
        const tac_base *read = &program->bases[i];
        bool clashes = read->first_step != UINT32_MAX &&
                       (!find_twins(c, i) || first_written < read->last_step);
        program->arguments[i].copyable =
            program->arguments[i].packed || c->options.streaming || (promised && clashes);
    }
}

static void rename_cursors(const tac_program_loop *loop, const uint32_t *renamed)
{
    for (tac_cursor *cursor = loop->cursors; cursor < loop->cursors + loop->cursor_count; cursor++)
        cursor->over = renamed[cursor->over] ? renamed[cursor->over] : cursor->over;
}

void tac_share_memory(tac_compiler *c)
{
    find_lifetimes(c);
    share_arguments(c);
    if (!tac_pass_is_on(c, TAC_PASS_MEMORY_SHARING))
        return;
    uint32_t *renamed = tac_scratch(c, c->program->base_count, sizeof *renamed);
    for (uint32_t s = 0; s < c->draft_count; s++) {
        tac_program_step *step = &c->drafts[s].step;
        rename_bases(step, renamed);
        for (int result = 0; result < step->result_count && result < TAC_MAX_RESULTS; result++) {
            write_in_place(c, s, result, renamed);
            rename_bases(step, renamed);
        }
    }
    for (size_t i = 0; i < c->loop_count; i++)
        rename_cursors(&c->loops[i].kept, renamed);
}
