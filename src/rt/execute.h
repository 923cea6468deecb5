/* The stages of a call, which execute.c runs at once and parts.c a little at a time:
 *
 *     take the arguments
 *     for each piece of the block:   cut it, open it
 *         from region to region:     run the calls, and see which region is next
 *         close it, move past it
 *     report */
#ifndef TAC_RT_EXECUTE_H
#define TAC_RT_EXECUTE_H

#include "rt/context.h"

TAC_INLINE bool tac_is_laid_out_as_before(const tac_given *given, const tac_tensor *tensor)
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
TAC_INLINE tac_status tac_take_arguments(tac_context *ctx, const tac_tensor *args, size_t count)
{
    if (ctx->progress.under_way)
        return tac_note_fault(ctx, TAC_FAULT_UNDER_WAY, 0);
    if (!args || count != ctx->program->argument_count)
        return tac_note_fault(ctx, TAC_FAULT_COUNT, args ? count : 0);
    if (ctx->checked_generation != ctx->generation)
        return tac_take_layouts(ctx, args);
    uintptr_t moved = 0;
    const tac_given *given = ctx->given;
    for (const tac_tensor *tensor = args; tensor < args + count; tensor++, given++) {
        if (!tac_is_laid_out_as_before(given, tensor))
            return tac_take_layouts(ctx, args);
        moved |= (uintptr_t)tensor->data ^ (uintptr_t)given->data;
    }
    return moved ? tac_take_addresses(ctx, args) : TAC_OK;
}

/* A long block is run in pieces, so that a whole stack of layers works in the cache. This makes
 * the one that starts `done` frames in the present one, and returns its length. */
int64_t tac_cut_piece(tac_context *ctx, int64_t done) TAC_RT;
void tac_move_past_piece(tac_context *ctx) TAC_RT;

TAC_INLINE tac_status tac_open_piece(tac_context *ctx)
{
    if (ctx->setup->generation != ctx->generation && tac_bind_steps(ctx) != TAC_OK)
        return ctx->fault.status;
    if (ctx->program->ring_count > 0)
        tac_open_rings(ctx);
    return TAC_OK;
}

TAC_INLINE void tac_close_piece(tac_context *ctx)
{
    if (ctx->program->counter_count > 0)
        tac_advance_counters(ctx);
}

TAC_INLINE void tac_swap_bases(tac_context *ctx, const tac_program_loop *loop)
{
    for (const tac_swap *swap = loop->swaps, *end = swap + loop->swap_count; swap < end; swap++) {
        char *current = ctx->bases[swap->current];
        ctx->bases[swap->current] = ctx->bases[swap->next];
        ctx->bases[swap->next] = current;
        if (swap->state != TAC_NO_STATE)
            ctx->swapped[swap->state] ^= 1;
    }
}

TAC_INLINE size_t tac_cross_loop_edge(tac_context *ctx, size_t done)
{
    uint32_t index = ctx->program->regions[done].loop;
    const tac_program_loop *loop = &ctx->program->loops[index];
    bool begins = done < loop->first_region;
    if (!begins)
        tac_swap_bases(ctx, loop);
    int64_t turn = ctx->turns[index] =
        begins ? tac_resolve(ctx->sizes, loop->begin) : ctx->turns[index] + 1;
    if (turn >= tac_resolve(ctx->sizes, loop->end))
        return loop->end_region;
    const tac_cursor *end = loop->cursors + loop->cursor_count;
    for (const tac_cursor *cursor = loop->cursors; cursor < end; cursor++)
        ctx->bases[cursor->base] =
            ctx->bases[cursor->over] + turn * tac_resolve(ctx->sizes, cursor->step_bytes);
    return loop->first_region;
}

#define TAC_REGION_FAILED SIZE_MAX

/* The region to run after one that is done, with all made ready for it; or the number of them. */
TAC_INLINE size_t tac_next_region(tac_context *ctx, size_t done)
{
    const tac_program *program = ctx->program;
    if (program->measure_count == 0)
        return tac_cross_loop_edge(ctx, done);
    const tac_region *region = &program->regions[done];
    if (region->measure && tac_take_measure(ctx, region) != TAC_OK)
        return TAC_REGION_FAILED;
    size_t next = region->measure ? done + 1 : tac_cross_loop_edge(ctx, done);
    return next == program->region_count || tac_bind_region(ctx, next) == TAC_OK
               ? next
               : TAC_REGION_FAILED;
}

/* What the caller is told of a call that ended with `status`. */
TAC_INLINE tac_status tac_report_call(tac_context *ctx, tac_status status)
{
    if (!ctx->workers->bad_index)
        return status;
    ctx->workers->bad_index = false;
    bool reported = status == TAC_OK && ctx->program->options.report_bad_indices;
    return reported ? tac_note_fault(ctx, TAC_FAULT_INDEX, 0) : status;
}

#endif
