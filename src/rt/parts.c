/* Runs a call a little at a time. These are execute.c's loops, with their counters kept in the
 * context, so that they can stop before any task. Each returns false when it has stopped. */
#include "rt/execute.h"
#include "rt/float_mode.h"

/* Kernels count their arithmetic. Getting to it costs too, with plans and weights seldom in the
 * nearest cache. */
enum { CALL_CYCLES = 250, TASK_CYCLES = 100 };

static int64_t cost_of_task(const tac_bound_call *call)
{
    const tac_bound_step *bound = tac_bound_step_of(call->step);
    int64_t cost = bound->call.cost;
    if (bound->call.any_length)
        cost = tac_times(cost, *call->step->length) / tac_max64(bound->length, 1);
    return tac_ceil_div(cost + CALL_CYCLES, call->tasks) + TASK_CYCLES;
}

static bool run_calls(tac_context *ctx, const tac_bound_call *first, const tac_bound_call *end)
{
    tac_progress *at = &ctx->progress;
    for (; first + at->calls < end; at->calls++, at->tasks = 0) {
        const tac_bound_call *call = first + at->calls;
        if (at->budget <= 0)
            return false;
        int64_t cost = cost_of_task(call);
        int64_t tasks = tac_min64(call->tasks - at->tasks, (at->budget - 1) / cost + 1);
        call->run(call->step, ctx->workers, at->tasks, at->tasks + tasks);
        at->budget -= tasks * cost;
        at->tasks += tasks;
        if (at->tasks < call->tasks)
            return false;
        if (ctx->watch && (at->status = ctx->watch(ctx, tac_bound_step_of(call->step))) != TAC_OK)
            return false;
    }
    at->calls = 0;
    return true;
}

static bool run_regions(tac_context *ctx)
{
    tac_progress *at = &ctx->progress;
    for (; at->region < ctx->program->region_count; at->region = tac_next_region(ctx, at->region))
        if (!run_calls(ctx, ctx->setup->regions[at->region].calls,
                       ctx->setup->regions[at->region].end))
            return false;
    if (at->region == TAC_REGION_FAILED)
        at->status = ctx->fault.status;
    at->region = 0;
    return at->status == TAC_OK;
}

static bool open_piece(tac_context *ctx)
{
    tac_progress *at = &ctx->progress;
    at->frames += tac_cut_piece(ctx, at->frames);
    at->status = tac_open_piece(ctx);
    return at->status == TAC_OK;
}

static bool run_pieces(tac_context *ctx)
{
    while (run_regions(ctx)) {
        tac_close_piece(ctx);
        if (ctx->progress.frames == ctx->block)
            return true;
        tac_move_past_piece(ctx);
        if (!open_piece(ctx))
            break;
    }
    return false;
}

tac_status tac_execute_begin(tac_context *ctx, const tac_tensor *args, size_t count) TAC_RT
{
    tac_status status = ctx ? tac_take_arguments(ctx, args, count) : TAC_ERR_ARGUMENT;
    if (status != TAC_OK)
        return status;
    ctx->progress = (tac_progress){0};
    tac_copy_inputs(ctx, TAC_COPY_WHOLE, 0, 0);
    ctx->progress.under_way = open_piece(ctx);
    return ctx->progress.status;
}

tac_status tac_execute_resume(tac_context *ctx, int64_t *budget, bool *finished) TAC_RT
{
    if (!ctx || !budget || !finished || !ctx->progress.under_way)
        return TAC_ERR_ARGUMENT;
    tac_progress *at = &ctx->progress;
    at->budget = *budget;
    uint64_t mode = tac_enter_float_mode();
    *finished = run_pieces(ctx) || at->status != TAC_OK;
    tac_leave_float_mode(mode);
    *budget = at->budget;
    at->under_way = !*finished;
    return *finished ? tac_report_call(ctx, at->status) : TAC_OK;
}
