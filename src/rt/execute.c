/* Running: a loop over bound calls, inside one over regions, inside one over a block's pieces. */
#include "rt/context.h"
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
    const tac_program *program = ctx->program;
    const tac_bound_call *calls = ctx->setup->calls;
    for (size_t r = 0; r < program->region_count; calls = ctx->setup->region_ends[r++]) {
        const tac_region *region = &program->regions[r];
        const tac_cursor *cursors_end = region->cursors + region->cursor_count;
        int64_t end = tac_resolve(ctx->sizes, region->end);
        for (int64_t turn = tac_resolve(ctx->sizes, region->begin); turn < end; turn++) {
            for (const tac_cursor *cursor = region->cursors; cursor < cursors_end; cursor++)
                ctx->bases[cursor->base] =
                    ctx->bases[cursor->over] + turn * tac_resolve(ctx->sizes, cursor->step_bytes);
            if (!run_calls(ctx, calls, ctx->setup->region_ends[r]))
                return false;
            tac_swap_states(ctx, region);
        }
    }
    return true;
}

TAC_INLINE tac_status run_piece(tac_context *ctx)
{
    const tac_program *program = ctx->program;
    if (ctx->setup->generation != ctx->generation && tac_bind_steps(ctx) != TAC_OK)
        return ctx->fault.status;
    if (program->ring_count > 0)
        tac_open_rings(ctx);

    /* Most programs are one region that runs once and swaps nothing. */
    bool straight = program->region_count == 1 && program->regions->state_count == 0;
    if (!(straight ? run_calls(ctx, ctx->setup->calls, ctx->setup->region_ends[0])
                   : run_regions(ctx)))
        return ctx->fault.status;
    if (program->counter_count > 0)
        tac_advance_counters(ctx);
    return TAC_OK;
}

static void move_past_piece(tac_context *ctx)
{
    for (size_t i = 0; i < ctx->program->argument_count; i++) {
        const tac_argument *argument = &ctx->program->arguments[i];
        int time = argument->stream.time_axis;
        if (time >= 0)
            ctx->bases[i] +=
                ctx->given[i].frame_bytes * tac_resolve(ctx->sizes, argument->view.dims[time]);
    }
}

/* A long block is run in pieces, so that a whole stack of layers works in the cache. */
static TAC_NOINLINE tac_status run_pieces(tac_context *ctx)
{
    const tac_program *program = ctx->program;
    tac_copy_inputs(ctx, TAC_COPY_WHOLE, 0, 0);
    for (int64_t done = 0;;) {
        int64_t frames = tac_min64(ctx->block - done, program->chunk);
        if (frames != tac_resolve(ctx->sizes, program->block)) {
            ctx->sizes[tac_size_index(program->block)] = frames;
            ctx->generation++;
        }
        tac_copy_inputs(ctx, TAC_COPY_PIECES, done, frames);
        tac_status status = run_piece(ctx);
        done += frames;
        if (status != TAC_OK || done == ctx->block)
            return status;
        move_past_piece(ctx);
    }
}

TAC_INLINE bool is_laid_out_as_before(const tac_given *given, const tac_tensor *tensor)
{
    const tac_view *view = &given->view;
    if (tensor->dtype != view->dtype || tensor->shape.rank != view->rank ||
        tensor->has_strides != given->has_strides)
        return false;
    for (int64_t axis = view->rank; axis-- > 0;)
        if (tensor->shape.dims[axis] != view->dims[axis])
            return false;
    if (given->has_strides)
        for (int64_t axis = view->rank; axis-- > 0;)
            if (tensor->strides[axis] != view->strides[axis] && view->dims[axis] > 1)
                return false;
    return true;
}

/* A call like the last one costs only the comparison. */
TAC_INLINE tac_status take_arguments(tac_context *ctx, const tac_tensor *args, size_t count)
{
    if (!args || count != ctx->program->argument_count)
        return tac_note_fault(ctx, TAC_FAULT_COUNT, args ? count : 0);
    if (ctx->checked_generation != ctx->generation)
        return tac_take_layouts(ctx, args);
    uintptr_t moved = 0;
    const tac_given *given = ctx->given;
    for (const tac_tensor *tensor = args; tensor < args + count; tensor++, given++) {
        if (!is_laid_out_as_before(given, tensor))
            return tac_take_layouts(ctx, args);
        moved |= (uintptr_t)tensor->data ^ (uintptr_t)given->data;
    }
    return moved ? tac_take_addresses(ctx, args) : TAC_OK;
}

tac_status tac_execute(tac_context *ctx, const tac_tensor *args, size_t count) TAC_RT
{
    if (!ctx)
        return TAC_ERR_ARGUMENT;
    tac_status status = take_arguments(ctx, args, count);
    if (status != TAC_OK)
        return status;

    uint64_t mode = tac_enter_float_mode();
    status =
        ctx->copies_inputs || ctx->block > ctx->program->chunk ? run_pieces(ctx) : run_piece(ctx);
    tac_leave_float_mode(mode);
    if (!ctx->workers->bad_index)
        return status;
    ctx->workers->bad_index = false;
    bool reported = status == TAC_OK && ctx->program->options.report_bad_indices;
    return reported ? tac_note_fault(ctx, TAC_FAULT_INDEX, 0) : status;
}
