/* What a context remembers between calls. It is all one block, with no pointers in it: the
 * program's states and rings, then their positions and the counters. */
#include "rt/context.h"

size_t tac_state_size(const tac_program *program)
{
    return program->state_bytes + program->ring_count * sizeof(tac_ring_position) +
           (program->state_count + program->counter_count + 1) * sizeof(int64_t);
}

static void point_at_state(tac_context *ctx, size_t index)
{
    const tac_swapped_state *state = &ctx->program->states[index];
    size_t shift = ctx->swapped[index] ? state->pitch : 0;
    ctx->bases[state->next] = ctx->state + state->offset + state->pitch - shift;
    ctx->bases[state->current] = ctx->state + state->offset + shift;
}

void tac_attach_state(tac_context *ctx)
{
    const tac_program *program = ctx->program;
    ctx->ring_positions = (tac_ring_position *)(ctx->state + program->state_bytes);
    ctx->swapped = (int64_t *)(ctx->ring_positions + program->ring_count);
    ctx->counters = ctx->swapped + program->state_count;
    ctx->ended = ctx->counters + program->counter_count;

    for (size_t i = 0; i < program->state_count; i++) {
        const tac_swapped_state *state = &program->states[i];
        memcpy(ctx->state + state->offset, state->initial, state->bytes);
        point_at_state(ctx, i);
    }
    for (size_t i = 0; i < program->ring_count; i++) {
        const tac_ring *ring = &program->rings[i];
        ctx->ring_positions[i] = (tac_ring_position){.lap_end = ring->capacity, .steady_until = -1};
        for (int64_t lane = 0; ring->fill && lane < ring->lanes; lane++)
            memset(ctx->state + ring->offset + lane * ring->lane_bytes -
                       ring->prefix * ring->frame_bytes,
                   ring->fill, (size_t)((ring->prefix + ring->capacity) * ring->frame_bytes));
    }
}

void tac_set_reset_point(tac_context *ctx) TAC_RT
{
    if (ctx)
        memcpy(ctx->reset_point, ctx->state, ctx->state_bytes);
}

void tac_reset(tac_context *ctx) TAC_RT
{
    if (!ctx)
        return;
    ctx->progress.under_way = false;
    memcpy(ctx->state, ctx->reset_point, ctx->state_bytes);
    for (size_t i = 0; i < ctx->program->state_count; i++)
        point_at_state(ctx, i);
    for (size_t i = 0; i < ctx->program->ring_count; i++)
        ctx->ring_positions[i].steady_until = -1;
    ctx->generation++;
}

void tac_load_counters(tac_context *ctx) TAC_RT
{
    const tac_program *program = ctx->program;
    for (size_t i = 0; i < program->counter_count; i++)
        ctx->sizes[tac_size_index(program->counters[i].symbol)] = ctx->counters[i];
    if (tac_is_flexible(program->ended))
        ctx->sizes[tac_size_index(program->ended)] = *ctx->ended;
}

void tac_advance_counters(tac_context *ctx) TAC_RT
{
    const tac_program *program = ctx->program;
    bool changed = false;
    for (size_t i = 0; i < program->counter_count; i++) {
        int64_t next = tac_resolve(ctx->sizes, program->counters[i].next);
        changed |= next != ctx->counters[i];
        ctx->counters[i] = next;
    }
    if (changed) {
        ctx->generation++;
        tac_load_counters(ctx);
    }
}
