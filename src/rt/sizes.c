#include "rt/context.h"

/* Larger than any real size, and small enough to add to itself. */
#define HUGE_SIZE ((int64_t)1 << 60)

static int64_t limit(int64_t size)
{
    return tac_clamp64(size, -HUGE_SIZE, HUGE_SIZE);
}

static void compute_sizes(const tac_program *program, size_t first, size_t end, int64_t *sizes)
{
    for (size_t i = first; i < end; i++) {
        const tac_size_step *step = &program->size_steps[i];
        sizes[step->index] = limit(
            tac_size_apply(step->kind, tac_resolve(sizes, step->a), tac_resolve(sizes, step->b)));
    }
}

void tac_compute_sizes(const tac_program *program, int64_t *sizes) TAC_RT
{
    compute_sizes(program, 0, program->phases->size_steps, sizes);
}

tac_status tac_run_checks(tac_context *ctx, uint32_t phase) TAC_RT
{
    const tac_program *program = ctx->program;
    for (size_t i = phase ? program->phases[phase - 1].checks : 0;
         i < program->phases[phase].checks; i++) {
        int64_t slack = tac_resolve(ctx->sizes, program->checks[i].slack);
        if (slack < 0 || (slack > 0 && program->checks[i].exact))
            return tac_note_fault(ctx, TAC_FAULT_CHECK, i);
    }
    return TAC_OK;
}

tac_status tac_take_measure(tac_context *ctx, const tac_region *region) TAC_RT
{
    const tac_program *program = ctx->program;
    const tac_phase_ends *phase = &program->phases[region->measure];
    const tac_size_step *symbol = &program->size_steps[phase[-1].size_steps];
    const tac_view *result = ctx->setup->steps[region->end_step - 1]->step.operands;
    int64_t count = tac_max64(*(const int64_t *)tac_data(ctx->workers, result), 0);
    int64_t bound = tac_resolve(ctx->sizes, symbol->b);
    if (count > bound) {
        ctx->fault.got = TAC_SHAPE(count);
        ctx->fault.wanted = TAC_SHAPE(bound);
        return tac_note_fault(ctx, TAC_FAULT_EXCESS, region->end_step - 1);
    }
    ctx->sizes[symbol->index] = count;
    compute_sizes(program, phase[-1].size_steps + 1, phase->size_steps, ctx->sizes);
    return tac_run_checks(ctx, region->measure);
}

void tac_bound_sizes(const tac_program *program, int64_t *least, int64_t *greatest)
{
    for (size_t i = 0; i < program->size_step_count; i++) {
        const tac_size_step *step = &program->size_steps[i];
        tac_interval a = {tac_resolve(least, step->a), tac_resolve(greatest, step->a)};
        tac_interval b = {tac_resolve(least, step->b), tac_resolve(greatest, step->b)};
        tac_interval result = step->kind == TAC_DIM_SYMBOL
                                  ? (tac_interval){0, tac_max64(b.greatest, 0)}
                                  : tac_interval_apply(step->kind, a, b);
        least[step->index] = limit(result.least);
        greatest[step->index] = limit(result.greatest);
    }
}

tac_shape tac_resolve_shape(const int64_t *sizes, const tac_dim *dims, int rank) TAC_RT
{
    tac_shape shape = {.rank = rank};
    for (int axis = 0; axis < rank; axis++)
        shape.dims[axis] = tac_resolve(sizes, dims[axis]);
    return shape;
}

tac_shape tac_result_shape(const tac_context *ctx, size_t position) TAC_RT
{
    if (!ctx || position >= ctx->program->output_count)
        return TAC_SCALAR;
    const tac_argument *output = &ctx->program->arguments[position];
    const tac_view *view = output->packed ? &output->view : &ctx->given[position].view;
    return tac_resolve_shape(ctx->sizes, view->dims, view->rank);
}
