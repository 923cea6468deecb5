/* Steps hold plain numbers. When the sizes change, those that follow them are patched, and only the
 * steps that this touched are prepared again. */
#include "rt/context.h"

/* Waking a pool's threads costs some microseconds. */
enum { WORTH_SHARING_CYCLES = 80000 };

static bool add_patches(tac_context *ctx, tac_setup *setup, uint32_t step, int64_t *fields,
                        int count)
{
    for (int i = 0; i < count; i++) {
        if (!tac_is_flexible(fields[i]))
            continue;
        setup->patches =
            tac_pool_grow(&ctx->pool, setup->patches, setup->patch_count, sizeof(tac_patch));
        if (!setup->patches)
            return false;
        setup->patches[setup->patch_count++] =
            (tac_patch){&fields[i], tac_size_index(fields[i]), step};
    }
    return true;
}

static bool add_step(tac_context *ctx, tac_setup *setup, uint32_t index)
{
    const tac_program_step *from = &ctx->program->steps[index];
    tac_view *operands =
        tac_pool_copy(&ctx->pool, from->operands, (size_t)from->operand_count, sizeof *operands);
    int64_t *sizes =
        tac_pool_copy(&ctx->pool, from->sizes, (size_t)from->size_count, sizeof *sizes);
    void *plan = tac_pool_take(&ctx->pool, 1, from->plan_bytes);
    if (!operands || !sizes || !plan)
        return false;
    setup->steps[index] = (tac_step){.params = from->params,
                                     .operands = operands,
                                     .operand_count = from->operand_count,
                                     .sizes = sizes,
                                     .plan = plan};
    setup->stale[index] = true;

    for (tac_view *view = operands; view < operands + from->operand_count; view++)
        if (!add_patches(ctx, setup, index, &view->offset, 1) ||
            !add_patches(ctx, setup, index, view->dims, view->rank) ||
            !add_patches(ctx, setup, index, view->strides, view->rank))
            return false;
    return add_patches(ctx, setup, index, sizes, from->size_count);
}

bool tac_make_setup(tac_context *ctx, tac_setup *setup)
{
    const tac_program *program = ctx->program;
    setup->sizes = tac_pool_take(&ctx->pool, program->size_count, sizeof *setup->sizes);
    setup->steps = tac_pool_take(&ctx->pool, program->step_count, sizeof *setup->steps);
    setup->stale = tac_pool_take(&ctx->pool, program->step_count, sizeof *setup->stale);
    setup->ready = tac_pool_take(&ctx->pool, program->step_count, sizeof *setup->ready);
    bool made = setup->sizes && setup->steps && setup->stale && setup->ready;
    for (uint32_t i = 0; made && i < program->step_count; i++)
        made = add_step(ctx, setup, i);
    return made;
}

static void prepare(const tac_kernel *kernel, tac_step *step)
{
    step->cost = tac_count_axes(step->operands, 0, step->operands->rank);
    step->tasks = step->cost > 0;
    if (step->tasks && kernel->prepare)
        kernel->prepare(step);
}

static void refit(tac_context *ctx, tac_setup *setup)
{
    const tac_program *program = ctx->program;
    for (size_t i = 0; i < program->symbol_count; i++)
        setup->sizes[program->symbols[i].index] = ctx->sizes[program->symbols[i].index];
    tac_compute_sizes(program, setup->sizes);

    for (size_t i = 0; i < setup->patch_count; i++) {
        const tac_patch *patch = &setup->patches[i];
        setup->stale[patch->step] |= *patch->field != setup->sizes[patch->size];
        *patch->field = setup->sizes[patch->size];
    }

    bool has_frame = tac_resolve(setup->sizes, program->frames) > 0;
    setup->ready_count = 0;
    for (uint32_t i = 0; i < program->step_count; i++) {
        const tac_program_step *from = &program->steps[i];
        tac_step *step = &setup->steps[i];
        if (from->per_frame && !has_frame)
            continue;
        if (setup->stale[i])
            prepare(from->kernel, step);
        setup->stale[i] = false;
        bool share = ctx->workers > 1 && step->tasks > 1 && step->cost >= WORTH_SHARING_CYCLES;
        if (step->tasks > 0)
            setup->ready[setup->ready_count++] =
                (tac_ready_step){from->kernel->run, step, i, from->scratch, share};
    }
    setup->valid = true;
}

static bool fits(const tac_context *ctx, const tac_setup *setup)
{
    const tac_program *program = ctx->program;
    bool same = setup->valid;
    for (size_t i = 0; same && i < program->symbol_count; i++)
        same = setup->sizes[program->symbols[i].index] == ctx->sizes[program->symbols[i].index];
    return same;
}

void tac_choose_setup(tac_context *ctx) TAC_RT
{
    if (fits(ctx, ctx->setup))
        return;
    const tac_program *program = ctx->program;
    if (program->options.streaming)
        ctx->setup = &ctx->setups[tac_resolve(ctx->sizes, program->block) != program->chunk];
    if (!fits(ctx, ctx->setup))
        refit(ctx, ctx->setup);
}
