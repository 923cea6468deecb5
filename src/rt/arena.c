/* Places buffers in one arena, each in the tightest gap among those that are alive with it.
 * Largest first nearly always meets the lower bound; where it does not, other orders are tried. */
#include "rt/context.h"

#include <stdlib.h>

/* Among more neighbours than CROWD, a buffer just goes on top, which keeps planning quick. */
enum { GROUP = 64, CROWD = 512, SHUFFLES = 48, SHUFFLE_BUDGET = 20000 };

typedef struct buffer {
    uint64_t bytes, offset; /* Their sums may not fit a size_t. */
    uint32_t base, first, last;
    bool placed;
    double priority;
} buffer;

typedef struct planner {
    buffer *buffers; /* By first step. */
    size_t count;
    buffer **order, **neighbours;
    uint32_t *group_ends; /* For each GROUP of buffers, one past the last step of those placed. */
    uint64_t *alive;      /* Bytes, by step. */
} planner;

static int compare(double a, double b)
{
    return (a > b) - (a < b);
}

static int by_first_step(const void *a, const void *b)
{
    const buffer *x = a, *y = b;
    return x->first != y->first ? compare(x->first, y->first) : compare(x->base, y->base);
}

static int by_priority(const void *a, const void *b)
{
    const buffer *x = *(buffer *const *)a, *y = *(buffer *const *)b;
    return x->priority != y->priority ? compare(y->priority, x->priority) : by_first_step(x, y);
}

static int by_offset(const void *a, const void *b)
{
    return compare((double)(*(buffer *const *)a)->offset, (double)(*(buffer *const *)b)->offset);
}

static size_t find_neighbours(const planner *p, const buffer *b)
{
    size_t found = 0;
    for (size_t group = 0; group < p->count && p->buffers[group].first <= b->last; group += GROUP) {
        if (p->group_ends[group / GROUP] <= b->first)
            continue;
        for (buffer *n = p->buffers + group;
             n < p->buffers + p->count && n < p->buffers + group + GROUP; n++)
            if (n->placed && n->first <= b->last && n->last >= b->first)
                p->neighbours[found++] = n;
    }
    return found;
}

/* With a `ceiling`, a buffer that would go on top goes right up against it instead, so that a chain
 * alternates between the two ends. */
static uint64_t find_offset(const planner *p, const buffer *b, uint64_t ceiling)
{
    size_t count = find_neighbours(p, b);
    uint64_t top = 0, best = UINT64_MAX, best_gap = UINT64_MAX;
    if (count <= CROWD)
        qsort((void *)p->neighbours, count, sizeof *p->neighbours, by_offset);
    for (size_t i = 0; i < count; i++) {
        const buffer *n = p->neighbours[i];
        if (count <= CROWD && n->offset >= top + b->bytes && n->offset - top < best_gap) {
            best = top;
            best_gap = n->offset - top;
        }
        top = n->offset + n->bytes > top ? n->offset + n->bytes : top;
    }
    if (best != UINT64_MAX)
        return best;
    return top > 0 && top + b->bytes < ceiling ? ceiling - b->bytes : top;
}

static uint64_t place_all(planner *p, uint64_t ceiling)
{
    qsort((void *)p->order, p->count, sizeof *p->order, by_priority);
    memset(p->group_ends, 0, (p->count / GROUP + 1) * sizeof *p->group_ends);
    for (size_t i = 0; i < p->count; i++)
        p->buffers[i].placed = false;

    uint64_t total = 0;
    for (size_t i = 0; i < p->count; i++) {
        buffer *b = p->order[i];
        b->offset = find_offset(p, b, ceiling);
        b->placed = true;
        uint32_t *end = &p->group_ends[(size_t)(b - p->buffers) / GROUP];
        *end = b->last >= *end ? b->last + 1 : *end;
        total = b->offset + b->bytes > total ? b->offset + b->bytes : total;
    }
    return total;
}

/* Attempt 0 is by size, 1 by time, and the rest by size with a repeatable disturbance. */
static void set_priorities(planner *p, uint32_t attempt)
{
    for (buffer *b = p->buffers; b < p->buffers + p->count; b++) {
        uint32_t noise = (b->base * 2654435761U ^ attempt * 2246822519U) * 3266489917U >> 24;
        b->priority = (double)b->bytes * (attempt == 0 ? 1 : attempt == 1 ? 0 : 32 + noise);
    }
}

static uint64_t most_alive(const planner *p, size_t step_count)
{
    for (const buffer *b = p->buffers; b < p->buffers + p->count; b++) {
        p->alive[b->first] += b->bytes;
        p->alive[b->last + 1] -= b->bytes;
    }
    uint64_t alive = 0, most = 0;
    for (size_t step = 0; step < step_count; step++) {
        alive += p->alive[step];
        most = alive > most ? alive : most;
    }
    return most;
}

static size_t saturated(uint64_t bytes)
{
    return (size_t)bytes == bytes ? (size_t)bytes : SIZE_MAX;
}

static void plan(planner *p, const tac_program *program, tac_room *room)
{
    qsort(p->buffers, p->count, sizeof *p->buffers, by_first_step);
    room->lower_bound = saturated(most_alive(p, program->step_count));
    if (program->options.disabled_passes & TAC_PASS_MEMORY_SHARING) {
        for (const buffer *b = p->buffers; b < p->buffers + p->count; b++) {
            room->offsets[b->base] = room->arena_bytes;
            room->arena_bytes = saturated(room->arena_bytes + b->bytes);
        }
        return;
    }

    room->arena_bytes = SIZE_MAX;
    uint64_t good_enough = (uint64_t)room->lower_bound + room->lower_bound / 16;
    size_t attempts = 2 + (size_t)tac_min64(SHUFFLES, SHUFFLE_BUDGET / (int64_t)(p->count + 1));
    for (uint32_t attempt = 0; attempt < attempts && room->arena_bytes > good_enough; attempt++) {
        set_priorities(p, attempt);
        uint64_t total = place_all(p, attempt % 2 ? room->lower_bound : 0);
        if (total >= room->arena_bytes)
            continue;
        room->arena_bytes = (size_t)total;
        for (const buffer *b = p->buffers; b < p->buffers + p->count; b++)
            room->offsets[b->base] = (size_t)b->offset;
    }
}

bool tac_plan_arena(const tac_program *program, tac_room *room)
{
    tac_pool pool = {.allocator = program->options.allocator};
    size_t most = program->base_count;
    planner p = {
        .buffers = tac_pool_take(&pool, most, sizeof *p.buffers),
        .order = (buffer **)tac_pool_take(&pool, most, sizeof *p.order),
        .neighbours = (buffer **)tac_pool_take(&pool, most, sizeof *p.neighbours),
        .group_ends = tac_pool_take(&pool, most / GROUP + 1, sizeof *p.group_ends),
        .alive = tac_pool_take(&pool, program->step_count + 1, sizeof *p.alive),
    };
    bool enough = p.buffers && p.order && p.neighbours && p.group_ends && p.alive;
    for (uint32_t i = 0; enough && i < most; i++) {
        const tac_base *base = &program->bases[i];
        if (room->bytes[i] == 0)
            continue;
        p.order[p.count] = &p.buffers[p.count];
        p.buffers[p.count++] = (buffer){
            .bytes = room->bytes[i], .base = i, .first = base->first_step, .last = base->last_step};
    }
    if (enough)
        plan(&p, program, room);
    tac_pool_free(&pool);
    return enough;
}
