/* Running: a loop over bound calls, inside one over regions, inside one over a block's pieces. */
#include "rt/execute.h"
#include "rt/float_mode.h"

static TAC_NOINLINE bool watch_calls(tac_context *ctx, const tac_bound_call *call,
                                     const tac_bound_call *end)
{
    for (; call < end; call++) {
        call->run(call->step, ctx->workers, 0, call->tasks);
        if (ctx->watch(ctx, tac_bound_step_of(call->step)) != TAC_OK)
            return false;
    }
    return true;
}

/* False if a watch found a fault. */
TAC_INLINE bool run_calls(tac_context *ctx, const tac_bound_call *call, const tac_bound_call *end)
{
    if (ctx->watch)
        return watch_calls(ctx, call, end);
    for (tac_worker *worker = ctx->workers; call < end; call++)
        call->run(call->step, worker, 0, call->tasks);
    return true;
}

static TAC_NOINLINE bool run_regions(tac_context *ctx)
{
    const tac_bound_region *regions = ctx->setup->regions;
    size_t r = 0;
    for (size_t end = ctx->program->region_count; r < end; r = tac_next_region(ctx, r))
        if (!run_calls(ctx, regions[r].calls, regions[r].end))
            return false;
    return r != TAC_REGION_FAILED;
}

TAC_INLINE tac_status run_piece(tac_context *ctx)
{
    const tac_program *program = ctx->program;
    if (tac_open_piece(ctx) != TAC_OK)
        return ctx->fault.status;
    if (!(program->is_straight
              ? run_calls(ctx, ctx->setup->regions->calls, ctx->setup->regions->end)
              : run_regions(ctx)))
        return ctx->fault.status;
    tac_close_piece(ctx);
    return TAC_OK;
}

void tac_move_past_piece(tac_context *ctx) TAC_RT
{
    for (size_t i = 0; i < ctx->program->argument_count; i++) {
        const tac_argument *argument = &ctx->program->arguments[i];
        int time = argument->stream.time_axis;
        if (time >= 0)
            ctx->bases[i] +=
                ctx->given[i].frame_bytes * tac_resolve(ctx->sizes, argument->view.dims[time]);
    }
}

int64_t tac_cut_piece(tac_context *ctx, int64_t done) TAC_RT
{
    const tac_program *program = ctx->program;
    int64_t frames = tac_min64(ctx->block - done, program->chunk);
    if (frames != tac_resolve(ctx->sizes, program->block)) {
        ctx->sizes[tac_size_index(program->block)] = frames;
        ctx->generation++;
    }
    tac_copy_inputs(ctx, TAC_COPY_PIECES, done, frames);
    return frames;
}

static TAC_NOINLINE tac_status run_pieces(tac_context *ctx)
{
    tac_copy_inputs(ctx, TAC_COPY_WHOLE, 0, 0);
    for (int64_t done = 0;;) {
        done += tac_cut_piece(ctx, done);
        tac_status status = run_piece(ctx);
        if (status != TAC_OK || done == ctx->block)
            return status;
        tac_move_past_piece(ctx);
    }
}

tac_status tac_execute(tac_context *ctx, const tac_tensor *args, size_t count) TAC_RT
{
    if (!ctx)
        return TAC_ERR_ARGUMENT;
    tac_status status = tac_take_arguments(ctx, args, count);
    if (status != TAC_OK)
        return status;

    uint64_t mode = tac_enter_float_mode();
    status =
        ctx->copies_inputs || ctx->block > ctx->program->chunk ? run_pieces(ctx) : run_piece(ctx);
    tac_leave_float_mode(mode);
    return tac_report_call(ctx, status);
}
