/* Points each window of a ring at its frames. */
#include "rt/context.h"

static void begin_lap(const tac_ring *ring, tac_ring_position *position, char *first_frame)
{
    char *prefix = first_frame - ring->prefix * ring->frame_bytes;
    for (int64_t lane = 0; lane < ring->lanes; lane++, prefix += ring->lane_bytes)
        memmove(prefix, prefix + position->frame * ring->frame_bytes,
                (size_t)(ring->prefix * ring->frame_bytes));
    position->lap_end = position->frame;
    position->frame = 0;
}

static TAC_NOINLINE void place_windows(tac_context *ctx, const tac_ring *ring,
                                       tac_ring_position *position)
{
    char *first_frame = ctx->state + ring->offset;
    if (position->frame + position->count > ring->capacity)
        begin_lap(ring, position, first_frame);

    int64_t steady_until = ring->capacity;
    for (size_t w = 0; w < ring->window_count; w++) {
        int64_t back = tac_resolve(ctx->sizes, ring->backs[w]), start = position->frame - back;
        if (tac_is_flexible(ring->backs[w]))
            steady_until = -1;
        if (start < -ring->prefix) {
            start += position->lap_end;
            steady_until = tac_min64(steady_until, back - ring->prefix);
        }
        ctx->bases[ring->first_base + w] = first_frame + start * ring->frame_bytes;
    }
    position->steady_until = steady_until;
}

void tac_open_rings(tac_context *ctx) TAC_RT
{
    const int64_t *sizes = ctx->sizes;
    char **bases = ctx->bases;
    tac_ring_position *position = ctx->ring_positions;
    for (const tac_ring *ring = ctx->program->rings, *end = ring + ctx->program->ring_count;
         ring < end; ring++, position++) {
        int64_t moved = position->count * ring->frame_bytes;
        position->frame += position->count;
        position->count = tac_resolve(sizes, ring->count);
        if (position->frame + position->count > position->steady_until) {
            place_windows(ctx, ring, position);
            continue;
        }
        char **window = bases + ring->first_base, **last = window + ring->window_count;
        do {
            TAC_FORGET(window); /* There are too few for vectors to pay. */
            *window += moved;
        } while (++window < last);
    }
}
