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
    for (size_t i = 0; i < program->ring_count; i++)
        ctx->ring_positions[i].lap_end = program->rings[i].capacity;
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
    memcpy(ctx->state, ctx->reset_point, ctx->state_bytes);
    for (size_t i = 0; i < ctx->program->state_count; i++)
        point_at_state(ctx, i);
    ctx->sizes_hold = false;
}

void tac_load_counters(tac_context *ctx) TAC_RT
{
    const tac_program *program = ctx->program;
    for (size_t i = 0; i < program->counter_count; i++)
        ctx->sizes[program->counters[i].index] = ctx->counters[i];
    if (tac_is_flexible(program->ended))
        ctx->sizes[tac_size_index(program->ended)] = *ctx->ended;
}

static void begin_lap(const tac_ring *ring, tac_ring_position *position, char *first_frame)
{
    char *prefix = first_frame - ring->prefix * ring->frame_bytes;
    for (int64_t lane = 0; lane < ring->lanes; lane++, prefix += ring->lane_bytes)
        memmove(prefix, prefix + position->frame * ring->frame_bytes,
                (size_t)(ring->prefix * ring->frame_bytes));
    *position = (tac_ring_position){.frame = 0, .lap_end = position->frame};
}

void tac_open_rings(tac_context *ctx) TAC_RT
{
    const int64_t *sizes = ctx->setup->sizes;
    for (size_t i = 0; i < ctx->program->ring_count; i++) {
        const tac_ring *ring = &ctx->program->rings[i];
        tac_ring_position *position = &ctx->ring_positions[i];
        char *first_frame = ctx->state + ring->offset;
        if (position->frame + tac_resolve(sizes, ring->count) > ring->capacity)
            begin_lap(ring, position, first_frame);

        /* In locals, since a store to a base could be to anything for all the compiler knows. */
        char **bases = ctx->bases;
        const tac_ring ours = *ring;
        const tac_ring_position now = *position;
        for (const tac_ring_window *w = ours.windows; w < ours.windows + ours.window_count; w++) {
            int64_t start = now.frame - tac_resolve(sizes, w->back);
            start += start < -ours.prefix ? now.lap_end : 0;
            bases[w->base] = first_frame + start * ours.frame_bytes;
        }
    }
}

void tac_advance_state(tac_context *ctx) TAC_RT
{
    const tac_program *program = ctx->program;
    const int64_t *sizes = ctx->setup->sizes;
    for (size_t i = 0; i < program->ring_count; i++)
        ctx->ring_positions[i].frame += tac_resolve(sizes, program->rings[i].count);

    for (size_t i = 0; i < program->state_count; i++) {
        const tac_swapped_state *state = &program->states[i];
        if (state->current == state->next ||
            (state->per_frame && tac_resolve(sizes, program->frames) == 0))
            continue;
        ctx->swapped[i] ^= 1;
        point_at_state(ctx, i);
    }

    for (size_t i = 0; i < program->counter_count; i++) {
        int64_t next = tac_resolve(sizes, program->counters[i].next);
        if (next != ctx->counters[i])
            ctx->sizes_hold = ctx->setup_holds = false;
        ctx->counters[i] = next;
    }
    tac_load_counters(ctx);
}
