/* The context's half of inspect.h. */
#include "base/options.h"
#include "rt/context.h"
#include "rt/system.h"

void tac_context_plan(const tac_context *ctx, tac_plan_info *info)
{
    tac_plan_info ours = {.isa = ""};
    if (ctx)
        ours = (tac_plan_info){.isa = ctx->program->isa,
                               .step_count = ctx->program->step_count,
                               .arena_bytes = ctx->room.arena_bytes,
                               .arena_lower_bound_bytes = ctx->room.lower_bound,
                               .weight_bytes = ctx->program->weight_bytes,
                               .state_bytes = ctx->program->state_bytes,
                               .scratch_bytes = ctx->room.scratch_bytes};
    tac_write_info(info, &ours, sizeof ours);
}

static uint64_t greatest(const tac_context *ctx, tac_dim dim)
{
    return (uint64_t)tac_max64(tac_resolve(ctx->room.greatest, dim), 0);
}

static uint64_t bytes_touched(const tac_context *ctx, const tac_program_step *step)
{
    uint64_t total = 0;
    for (const tac_view *view = step->operands; view < step->operands + step->operand_count;
         view++) {
        uint64_t bytes = (uint64_t)view->item;
        for (int axis = 0; axis < view->rank; axis++)
            bytes *= view->strides[axis] == 0 && view->dims[axis] != 0
                         ? 1
                         : greatest(ctx, view->dims[axis]);
        /* Packed weights are read whole, whatever their view says. */
        const tac_base *base = &ctx->program->bases[view->base];
        total += base->kind == TAC_BASE_CONSTANT && !base->node ? (uint64_t)base->bytes : bytes;
    }
    return total;
}

bool tac_context_step(const tac_context *ctx, size_t index, tac_step_info *info)
{
    if (!ctx || index >= ctx->program->step_count)
        return false;
    const tac_program_step *step = &ctx->program->steps[index];
    tac_step_info ours = {.kernel = step->variant ? step->variant : step->kernel->name,
                          .name = step->name,
                          .operators = step->operators,
                          .multiply_adds = greatest(ctx, step->multiply_adds),
                          .bytes = bytes_touched(ctx, step),
                          .nodes = step->nodes,
                          .node_count = step->node_count};
    return tac_write_info(info, &ours, sizeof ours);
}

bool tac_context_buffer(const tac_context *ctx, size_t index, tac_buffer_info *info)
{
    if (!ctx || index >= ctx->program->buffer_count)
        return false;
    uint32_t at = ctx->program->buffers[index];
    const tac_base *base = &ctx->program->bases[at];
    tac_buffer_info ours = {.name = base->name,
                            .offset = ctx->room.offsets[at],
                            .bytes = ctx->room.bytes[at],
                            .first_step = base->first_step,
                            .last_step = base->last_step,
                            .node = base->node};
    return tac_write_info(info, &ours, sizeof ours);
}

bool tac_context_pass(const tac_context *ctx, size_t index, tac_pass_info *info)
{
    return ctx && index < TAC_PROGRAM_PASSES &&
           tac_write_info(info, &ctx->program->passes[index], sizeof *info);
}

const tac_graph *tac_context_graph(const tac_context *ctx)
{
    return ctx ? ctx->program->plan : NULL;
}

/* The clock is read without a system call, and only for tac_profile. */
TAC_TRUST_BEGIN
static tac_status watch_time(tac_context *ctx, const tac_bound_step *done) TAC_RT
{
    double now = tac_now_ns();
    ctx->step_ns[done->index] += now - ctx->last_ns;
    ctx->last_ns = now;
    return TAC_OK;
}
TAC_TRUST_END

tac_status tac_profile(tac_context *ctx, const tac_tensor *args, size_t count, double *step_ns)
{
    if (!ctx || (!step_ns && ctx->program->step_count > 0))
        return TAC_ERR_ARGUMENT;
    tac_watch_fn *usual = ctx->watch;
    ctx->watch = watch_time;
    ctx->step_ns = step_ns;
    ctx->last_ns = tac_now_ns();
    tac_status status = tac_execute(ctx, args, count);
    ctx->watch = usual;
    return status;
}
