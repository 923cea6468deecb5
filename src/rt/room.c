/* The memory whose size follows the bounds of the flexible sizes: the arena, the kernels' scratch,
 * and copies of inputs. */
#include "rt/context.h"
#include "rt/system.h"

/* A stream's input is copied whole only where an output lies over it and is laid out otherwise. */
enum { LONGEST_COPIED_BLOCK = 1 << 20, COPIED_BLOCK_IF_UNBOUNDED = 8192 };

/* Even a tiny graph may need this much scratch, so the limit on memory does not count it. */
enum { SMALL_SCRATCH = 1 << 18 };

static tac_status out_of_memory(tac_error *error)
{
    return tac_error_set(error, TAC_ERR_MEMORY, "out of memory for the context's arena");
}

static tac_status past_limit(const tac_program *program, tac_error *error)
{
    return tac_error_set(
        error, TAC_ERR_LIMIT,
        "the graph needs more than the limit of %zu bytes of working memory. Lower "
        "the bounds of its sizes, or raise memory_limit.",
        program->options.memory_limit);
}

static tac_status widen_limits(const tac_program *program, int64_t *limits, const tac_shape *inputs,
                               tac_error *error)
{
    for (size_t i = program->output_count; i < program->argument_count; i++) {
        const tac_argument *argument = &program->arguments[i];
        const tac_shape *shape = &inputs[i - program->output_count];
        bool fits = shape->rank == argument->view.rank;
        for (int axis = 0; fits && axis < shape->rank; axis++) {
            tac_dim dim = shape->dims[axis], declared = argument->declared.dims[axis];
            fits = dim >= 0 && (declared == TAC_ANY ? dim <= TAC_MAX_ELEMENTS
                                : declared >= 0     ? dim == declared
                                                    : TAC_UPTO(0) - declared >= dim);
            if (fits && declared == TAC_ANY) {
                int64_t *limit = &limits[tac_size_index(argument->view.dims[axis])];
                *limit = tac_max64(*limit, dim);
            }
        }
        if (!fits)
            return tac_error_set(
                error, TAC_ERR_SHAPE,
                "cannot reserve: the shape given for input \"%s\" does not fit the "
                "one that it was declared with",
                argument->name);
    }
    return TAC_OK;
}

static void first_limits(const tac_program *program, int64_t *limits)
{
    for (size_t i = 0; i < program->size_count; i++)
        limits[i] = INT64_MAX;
    for (size_t i = 0; i < program->symbol_count; i++) {
        const tac_symbol *symbol = &program->symbols[i];
        limits[symbol->index] = symbol->bound == INT64_MAX ? 0 : symbol->bound;
    }
    for (size_t i = 0; i < program->counter_count; i++)
        if (limits[tac_size_index(program->counters[i].symbol)] == 0)
            limits[tac_size_index(program->counters[i].symbol)] = TAC_MAX_ELEMENTS;
}

/* Bounds every size, with a stream's block at most `block`. */
static void bound_sizes(const tac_program *program, tac_room *room, int64_t *least, int64_t block)
{
    memcpy(room->greatest, room->limits, program->size_count * sizeof *room->limits);
    if (program->options.streaming)
        room->greatest[tac_size_index(program->block)] = block;
    tac_bound_sizes(program, least, room->greatest);
}

static tac_status plan_copies(const tac_program *program, tac_room *room, tac_error *error)
{
    for (size_t i = program->output_count; i < program->argument_count; i++) {
        const tac_argument *argument = &program->arguments[i];
        double bytes = argument->copyable ? argument->view.item : 0;
        for (int axis = 0; axis < argument->view.rank; axis++)
            bytes *= (double)tac_max64(tac_resolve(room->greatest, argument->view.dims[axis]), 0);
        if (bytes > (double)program->options.memory_limit)
            return past_limit(program, error);
        if (bytes + (double)room->bulk_bytes > (double)(PTRDIFF_MAX / 2))
            return out_of_memory(error);
        room->given[i].copy_bytes = (size_t)bytes;
        room->bulk_bytes += tac_align((size_t)bytes);
    }
    return TAC_OK;
}

static tac_status plan_arena(const tac_program *program, tac_room *room, tac_error *error)
{
    for (size_t i = 0; i < program->buffer_count; i++) {
        uint32_t base = program->buffers[i];
        int64_t bytes = tac_max64(tac_resolve(room->greatest, program->bases[base].bytes), 0);
        if ((uint64_t)bytes > program->options.memory_limit)
            return past_limit(program, error);
        room->bytes[base] = tac_align((size_t)bytes);
    }
    if (!tac_plan_arena(program, room))
        return out_of_memory(error);
    if (room->arena_bytes > program->options.memory_limit)
        return past_limit(program, error);
    if (program->options.external_arena)
        return TAC_OK;
    room->bulk_bytes += room->arena_bytes;
    return TAC_OK;
}

static tac_status make_scratch(tac_context *ctx, tac_room *room, tac_error *error)
{
    const tac_program *program = ctx->program;
    int64_t most = tac_most_scratch(ctx, room->greatest);
    if (most > SMALL_SCRATCH && (uint64_t)most > program->options.memory_limit / ctx->worker_count)
        return past_limit(program, error);

    room->scratch_bytes = tac_align((size_t)most);
    room->scratches = (char **)tac_pool_take(&room->pool, ctx->worker_count, sizeof(char *));
    bool enough = room->scratches != NULL;
    for (size_t i = 0; enough && i < ctx->worker_count; i++)
        enough = (room->scratches[i] = tac_pool_take(&room->pool, 1, room->scratch_bytes)) != NULL;
    return enough ? TAC_OK : out_of_memory(error);
}

static void point_into_arena(tac_context *ctx)
{
    for (size_t i = 0; i < ctx->program->base_count; i++)
        if (ctx->program->bases[i].kind == TAC_BASE_ARENA)
            ctx->bases[i] = ctx->room.arena ? ctx->room.arena + ctx->room.offsets[i] : NULL;
    ctx->generation++;
}

static tac_status choose_limits(const tac_program *program, tac_room *room, const tac_context *like,
                                const tac_shape *inputs, tac_error *error)
{
    room->limits = tac_pool_take(&room->pool, program->size_count, sizeof *room->limits);
    if (!room->limits)
        return out_of_memory(error);
    if (like)
        memcpy(room->limits, like->room.limits, program->size_count * sizeof *room->limits);
    else
        first_limits(program, room->limits);
    return inputs ? widen_limits(program, room->limits, inputs, error) : TAC_OK;
}

static tac_status plan_room(tac_context *ctx, tac_room *room, tac_error *error)
{
    const tac_program *program = ctx->program;
    tac_pool *pool = &room->pool;
    room->greatest = tac_pool_take(pool, program->size_count, sizeof *room->greatest);
    room->offsets = tac_pool_take(pool, program->base_count, sizeof *room->offsets);
    room->bytes = tac_pool_take(pool, program->base_count, sizeof *room->bytes);
    room->given = tac_pool_take(pool, program->argument_count, sizeof *room->given);
    int64_t *least = tac_pool_take(pool, program->size_count, sizeof *least);
    if (!room->greatest || !room->offsets || !room->bytes || !room->given || !least)
        return out_of_memory(error);

    int64_t block = tac_resolve(room->limits, program->block);
    block = tac_min64(block ? block : COPIED_BLOCK_IF_UNBOUNDED, LONGEST_COPIED_BLOCK);
    bound_sizes(program, room, least, tac_max64(block, program->chunk));
    tac_status status = plan_copies(program, room, error);
    if (status != TAC_OK)
        return status;

    bound_sizes(program, room, least, program->chunk);
    status = plan_arena(program, room, error);
    if (status == TAC_OK)
        status = make_scratch(ctx, room, error);
    return status == TAC_OK && program->options.lock_memory ? tac_lock_pool(pool, error) : status;
}

/* Takes over the old room's block if that is large enough. A new one is left untouched, so that it
 * takes no pages while the old is still held. */
static tac_status take_bulk(const tac_program *program, tac_room *room, tac_room *old,
                            tac_error *error)
{
    if (old->bulk && old->bulk_bytes >= room->bulk_bytes) {
        room->bulk = old->bulk;
        room->bulk_bytes = old->bulk_bytes;
        room->bulk_pool = old->bulk_pool;
        old->bulk_pool = (tac_pool){0};
        return TAC_OK;
    }
    room->bulk = tac_pool_take_untouched(&room->bulk_pool, room->bulk_bytes);
    if (!room->bulk)
        return out_of_memory(error);
    return program->options.lock_memory ? tac_lock_pool(&room->bulk_pool, error) : TAC_OK;
}

/* Cannot fail, so the old room goes first. */
static void move_into(tac_context *ctx, tac_room room)
{
    const tac_program *program = ctx->program;
    tac_free_room(program, &ctx->room);
    char *next = memset(room.bulk, 0, room.bulk_bytes); /* Brings in its pages. */
    for (size_t i = 0; i < ctx->worker_count; i++)
        ctx->workers[i].scratch = room.scratches[i];
    for (size_t i = 0; i < program->argument_count; i++) {
        room.given[i].view = program->arguments[i].view;
        room.given[i].copy = next;
        next += tac_align(room.given[i].copy_bytes);
    }
    room.arena = program->options.external_arena && room.arena_bytes > 0 ? NULL : next;
    ctx->room = room;
    ctx->given = room.given;
    point_into_arena(ctx);
}

tac_status tac_make_room(tac_context *ctx, const tac_context *like, const tac_shape *inputs,
                         tac_error *error)
{
    const tac_program *program = ctx->program;
    const tac_pool empty = {.allocator = program->options.allocator};
    tac_room room = {.pool = empty, .bulk_pool = empty};
    tac_status status = choose_limits(program, &room, like, inputs, error);
    if (status == TAC_OK && like == ctx &&
        memcmp(room.limits, ctx->room.limits, program->size_count * sizeof *room.limits) == 0) {
        tac_pool_free(&room.pool);
        return TAC_OK;
    }

    if (status == TAC_OK)
        status = plan_room(ctx, &room, error);
    if (status == TAC_OK)
        status = take_bulk(program, &room, &ctx->room, error);
    if (status == TAC_OK)
        move_into(ctx, room);
    else
        tac_free_room(program, &room);
    return status;
}

void tac_free_room(const tac_program *program, tac_room *room)
{
    if (program->options.lock_memory) {
        tac_unlock_pool(&room->pool);
        tac_unlock_pool(&room->bulk_pool);
    }
    tac_pool_free(&room->pool);
    tac_pool_free(&room->bulk_pool);
}

tac_status tac_reserve(tac_context *ctx, const tac_shape *inputs, size_t input_count,
                       tac_error *error)
{
    tac_error_clear(error);
    if (!ctx || (!inputs && input_count > 0))
        return tac_error_set(error, TAC_ERR_ARGUMENT, "cannot reserve: no context or no shapes");
    if (ctx->progress.under_way)
        return tac_error_set(error, TAC_ERR_ARGUMENT, "cannot reserve: a call is under way");
    size_t wanted = ctx->program->argument_count - ctx->program->output_count;
    if (input_count != wanted)
        return tac_error_set(error, TAC_ERR_ARGUMENT,
                             "cannot reserve: %zu shapes were given for %zu inputs", input_count,
                             wanted);
    return tac_make_room(ctx, ctx, inputs, error);
}

size_t tac_arena_size(const tac_context *ctx)
{
    return ctx && ctx->room.arena_bytes ? ctx->room.arena_bytes + TAC_ALIGNMENT - 1 : 0;
}

tac_status tac_use_arena(tac_context *ctx, void *memory, size_t bytes)
{
    size_t needed = tac_arena_size(ctx);
    if (!ctx || bytes < needed || (!memory && needed > 0))
        return TAC_ERR_ARGUMENT;
    if (needed > 0) {
        memset(memory, 0, needed); /* Brings in its pages. */
        ctx->room.arena = (char *)memory + (tac_align((uintptr_t)memory) - (uintptr_t)memory);
        point_into_arena(ctx);
    }
    return TAC_OK;
}
