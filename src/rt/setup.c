/* Binds steps to calls. Each call notes the sizes for which it holds, so a change of size binds
 * again only the steps that it makes stale. */
#include "rt/context.h"

/* Waking a pool's threads costs some microseconds. */
enum { WORTH_SHARING_CYCLES = 24000 };

static bool add_step(tac_context *ctx, tac_setup *setup, uint32_t index)
{
    const tac_program_step *from = &ctx->program->steps[index];
    const tac_kernel *kernel = from->kernel;
    size_t tail = kernel->plan_tail_bytes ? kernel->plan_tail_bytes(from->params) : 0;
    tac_bound_step *bound = tac_pool_take(&ctx->pool, 1, sizeof *bound + kernel->plan_bytes + tail);
    if (!bound)
        return false;
    setup->steps[index] = bound;
    *bound = (tac_bound_step){
        .step = {.params = from->params,
                 .operands = tac_pool_copy(&ctx->pool, from->operands, from->operand_count,
                                           sizeof(tac_view)),
                 .operand_count = from->operand_count,
                 .sizes = tac_pool_take(&ctx->pool, from->size_count, sizeof(int64_t)),
                 .caller = ctx->workers,
                 .length_axis = from->length_axis,
                 .length = tac_locate_size(ctx, &from->length)},
        .ctx = ctx,
        .index = index,
        .guards = setup->guards + setup->guard_count};

    for (int i = from->length_axis < 0 ? 0 : -1; i < from->watched_count; i++)
        setup->guards[setup->guard_count++] = (tac_guard){
            .size = i < 0 ? bound->step.length : tac_locate_size(ctx, &from->watched[i]),
            .step = bound};
    bound->guards_end = setup->guards + setup->guard_count;
    return bound->step.operands && bound->step.sizes;
}

bool tac_make_setup(tac_context *ctx, tac_setup *setup)
{
    const tac_program *program = ctx->program;
    size_t guards = 0;
    for (size_t i = 0; i < program->step_count; i++)
        guards += (size_t)program->steps[i].watched_count + 1;
    setup->guards = tac_pool_take(&ctx->pool, guards, sizeof *setup->guards);
    setup->steps =
        (tac_bound_step **)tac_pool_take(&ctx->pool, program->step_count, sizeof *setup->steps);
    tac_bound_call *calls = tac_pool_take(&ctx->pool, program->step_count, sizeof *calls);
    setup->regions = tac_pool_take(&ctx->pool, program->region_count, sizeof *setup->regions);
    bool made = setup->guards && setup->steps && calls && setup->regions;
    for (uint32_t r = 0, i = 0; made && r < program->region_count; r++) {
        setup->regions[r] =
            (tac_bound_region){.calls = calls + i, .guards = setup->guards + setup->guard_count};
        for (; made && i < program->regions[r].end_step; i++)
            made = add_step(ctx, setup, i);
        setup->regions[r].guards_end = setup->guards + setup->guard_count;
    }
    return made;
}

/* Gives a step its numbers, and returns the bytes of scratch that it needs for them. */
static int64_t resolve_step(const tac_program_step *from, const int64_t *sizes,
                            const int64_t *greatest, tac_step *step)
{
    for (int i = 0; i < from->operand_count; i++) {
        const tac_view *flexible = &from->operands[i];
        tac_view *view = (tac_view *)&step->operands[i];
        view->offset = tac_resolve(sizes, flexible->offset);
        for (int axis = 0; axis < flexible->rank; axis++) {
            view->dims[axis] = tac_max64(tac_resolve(sizes, flexible->dims[axis]), 0);
            view->strides[axis] = tac_resolve(sizes, flexible->strides[axis]);
        }
    }
    step->longest = tac_resolve(greatest, from->length);
    for (int i = 0; i < from->size_count; i++)
        ((int64_t *)step->sizes)[i] = tac_resolve(sizes, from->sizes[i]);

    bool runs = tac_count_axes(step->operands, 0, step->operands->rank) > 0;
    return runs && from->kernel->scratch_bytes ? from->kernel->scratch_bytes(step) : 0;
}

int64_t tac_most_scratch(tac_context *ctx, const int64_t *greatest)
{
    int64_t most = 0;
    for (size_t i = 0; i < ctx->program->step_count; i++)
        most = tac_max64(most, resolve_step(&ctx->program->steps[i], greatest, greatest,
                                            &ctx->setups->steps[i]->step));
    for (tac_setup *setup = ctx->setups; setup < ctx->setups + ctx->setup_count; setup++) {
        setup->generation = 0;
        for (size_t r = 0; r < ctx->program->region_count; r++)
            setup->regions[r].end = NULL;
    }
    return most;
}

static void set_guards(const tac_bound_step *bound)
{
    for (tac_guard *guard = bound->guards; guard < bound->guards_end; guard++) {
        bool open = guard == bound->guards && bound->call.any_length;
        guard->least = open ? 2 : *guard->size;
        guard->spread = open ? INT64_MAX - 2 : 0;
    }
}

/* False if the step would need more scratch than there is. */
static bool bind_step(const tac_context *ctx, tac_bound_step *bound)
{
    const tac_program_step *from = &ctx->program->steps[bound->index];
    tac_step *step = &bound->step;
    if (resolve_step(from, ctx->sizes, ctx->room.greatest, step) > (int64_t)ctx->room.scratch_bytes)
        return false;

    int64_t elements = tac_count_axes(step->operands, 0, step->operands->rank);
    bound->call = (tac_kernel_call){.tasks = elements > 0, .cost = elements};
    if (elements > 0 && from->kernel->bind)
        from->kernel->bind(step, &bound->call);
    bound->run = from->kernel->variants[bound->call.variant].run;
    bound->length = *step->length;
    set_guards(bound);
    return true;
}

/* Steps with nothing to do are left out. */
static void list_calls(const tac_context *ctx, tac_bound_region *region,
                       tac_bound_step *const *first, tac_bound_step *const *end)
{
    region->end = region->calls;
    for (; first < end; first++) {
        const tac_kernel_call *call = &(*first)->call;
        bool shared =
            ctx->worker_count > 1 && call->tasks > 1 && call->cost >= WORTH_SHARING_CYCLES;
        if (call->tasks > 0)
            *region->end++ = (tac_bound_call){shared ? tac_share_out : (*first)->run,
                                              &(*first)->step, call->tasks};
    }
}

static tac_status cannot_bind(tac_context *ctx, tac_bound_region *region,
                              const tac_bound_step *bound)
{
    region->end = NULL;
    return tac_note_fault(ctx, TAC_FAULT_SCRATCH, bound->index);
}

tac_status tac_bind_region(tac_context *ctx, size_t index) TAC_RT
{
    tac_bound_region *region = &ctx->setup->regions[index];
    tac_bound_step *const *first = ctx->setup->steps + (region->calls - ctx->setup->regions->calls);
    tac_bound_step *const *end = ctx->setup->steps + ctx->program->regions[index].end_step;
    bool changed = !region->end;
    for (tac_bound_step *const *step = first; changed && step < end; step++)
        if (!bind_step(ctx, *step))
            return cannot_bind(ctx, region, *step);
    for (const tac_guard *guard = region->guards; guard < region->guards_end; guard++) {
        if ((uint64_t)*guard->size - (uint64_t)guard->least <= guard->spread)
            continue;
        changed = true;
        if (!bind_step(ctx, guard->step))
            return cannot_bind(ctx, region, guard->step);
    }
    if (changed)
        list_calls(ctx, region, first, end);
    return TAC_OK;
}

tac_status tac_bind_steps(tac_context *ctx) TAC_RT
{
    const tac_program *program = ctx->program;
    if (ctx->checked_generation != ctx->generation)
        tac_compute_sizes(program, ctx->sizes);
    int64_t frames = tac_resolve(ctx->sizes, program->block);
    size_t which = frames == 1                                       ? TAC_SETUP_SINGLE
                   : frames == program->chunk && ctx->block > frames ? TAC_SETUP_WHOLE_PIECE
                                                                     : TAC_SETUP_USUAL;
    tac_setup *setup = ctx->setup = &ctx->setups[which < ctx->setup_count ? which : 0];

    for (size_t r = 0; r < (program->measure_count ? 1 : program->region_count); r++)
        if (tac_bind_region(ctx, r) != TAC_OK)
            return ctx->fault.status;
    setup->generation = ctx->generation;
    return TAC_OK;
}
