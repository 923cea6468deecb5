/* The memory whose size follows the bounds of the flexible sizes: the arena, and copies of inputs.
 */
#include "rt/context.h"
#include "rt/system.h"

/* A stream's input is copied whole only where an output lies over it and is laid out otherwise. */
enum { LONGEST_COPIED_BLOCK = 1 << 20, COPIED_BLOCK_IF_UNBOUNDED = 8192 };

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
        if (limits[program->counters[i].index] == 0)
            limits[program->counters[i].index] = TAC_MAX_ELEMENTS;
}

/* Bounds every size, with a stream's block at most `block`. */
static void bound_sizes(const tac_program *program, tac_room *room, int64_t *least, int64_t block)
{
    memcpy(room->greatest, room->limits, program->size_count * sizeof *room->limits);
    if (program->options.streaming)
        room->greatest[tac_size_index(program->block)] = block;
    tac_bound_sizes(program, least, room->greatest);
}

static tac_status make_copies(const tac_program *program, tac_room *room, tac_given *given,
                              tac_error *error)
{
    for (size_t i = program->output_count; i < program->argument_count; i++) {
        const tac_argument *argument = &program->arguments[i];
        double bytes = argument->copyable ? argument->view.item : 0;
        for (int axis = 0; axis < argument->view.rank; axis++)
            bytes *= (double)tac_max64(tac_resolve(room->greatest, argument->view.dims[axis]), 0);
        if (bytes > (double)program->options.memory_limit)
            return past_limit(program, error);
        given[i].copy_bytes = (size_t)bytes;
        given[i].copy = tac_pool_take(&room->pool, 1, given[i].copy_bytes);
        if (!given[i].copy)
            return out_of_memory(error);
    }
    return TAC_OK;
}

static tac_status make_arena(const tac_context *ctx, tac_room *room, tac_error *error)
{
    const tac_program *program = ctx->program;
    for (size_t i = 0; i < program->base_count; i++) {
        const tac_base *base = &program->bases[i];
        if (base->kind != TAC_BASE_ARENA || base->first_step > base->last_step)
            continue;
        int64_t bytes = tac_max64(tac_resolve(room->greatest, base->bytes), 0);
        if ((uint64_t)bytes > program->options.memory_limit)
            return past_limit(program, error);
        room->bytes[i] = tac_align((size_t)bytes);
    }
    if (!tac_plan_arena(program, ctx->workers, room))
        return out_of_memory(error);
    if (room->arena_bytes > program->options.memory_limit)
        return past_limit(program, error);
    if (program->options.external_arena && room->arena_bytes > 0)
        return TAC_OK;
    room->arena = tac_pool_take(&room->pool, 1, room->arena_bytes);
    return room->arena ? TAC_OK : out_of_memory(error);
}

static void point_into_arena(tac_context *ctx)
{
    for (size_t i = 0; i < ctx->program->base_count; i++)
        if (ctx->program->bases[i].kind == TAC_BASE_ARENA)
            ctx->bases[i] = ctx->room.arena ? ctx->room.arena + ctx->room.offsets[i] : NULL;
    ctx->sizes_hold = false;
}

static tac_status build_room(tac_context *ctx, tac_room *room, const tac_context *like,
                             const tac_shape *inputs, tac_error *error)
{
    const tac_program *program = ctx->program;
    tac_pool *pool = &room->pool;
    room->limits = tac_pool_take(pool, program->size_count, sizeof *room->limits);
    room->greatest = tac_pool_take(pool, program->size_count, sizeof *room->greatest);
    room->offsets = tac_pool_take(pool, program->base_count, sizeof *room->offsets);
    room->bytes = tac_pool_take(pool, program->base_count, sizeof *room->bytes);
    int64_t *least = tac_pool_take(pool, program->size_count, sizeof *least);
    tac_given *given = tac_pool_take(pool, program->argument_count, sizeof *given);
    if (!room->limits || !room->greatest || !room->offsets || !room->bytes || !least || !given)
        return out_of_memory(error);

    if (like)
        memcpy(room->limits, like->room.limits, program->size_count * sizeof *room->limits);
    else
        first_limits(program, room->limits);
    tac_status status = inputs ? widen_limits(program, room->limits, inputs, error) : TAC_OK;
    if (status != TAC_OK)
        return status;

    int64_t block = tac_resolve(room->limits, program->block);
    block = tac_min64(block ? block : COPIED_BLOCK_IF_UNBOUNDED, LONGEST_COPIED_BLOCK);
    bound_sizes(program, room, least, tac_max64(block, program->chunk));
    status = make_copies(program, room, given, error);
    if (status != TAC_OK)
        return status;

    bound_sizes(program, room, least, program->chunk);
    status = make_arena(ctx, room, error);
    if (status == TAC_OK && program->options.lock_memory)
        status = tac_lock_pool(pool, error);
    if (status == TAC_OK)
        ctx->given = given;
    return status;
}

tac_status tac_make_room(tac_context *ctx, const tac_context *like, const tac_shape *inputs,
                         tac_error *error)
{
    tac_room room = {.pool.allocator = ctx->program->options.allocator};
    tac_status status = build_room(ctx, &room, like, inputs, error);
    if (status != TAC_OK) {
        tac_free_room(ctx->program, &room);
        return status;
    }
    tac_free_room(ctx->program, &ctx->room);
    ctx->room = room;
    point_into_arena(ctx);
    return TAC_OK;
}

void tac_free_room(const tac_program *program, tac_room *room)
{
    if (program->options.lock_memory)
        tac_unlock_pool(&room->pool);
    tac_pool_free(&room->pool);
}

tac_status tac_reserve(tac_context *ctx, const tac_shape *inputs, size_t input_count,
                       tac_error *error)
{
    tac_error_clear(error);
    if (!ctx || (!inputs && input_count > 0))
        return tac_error_set(error, TAC_ERR_ARGUMENT, "cannot reserve: no context or no shapes");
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
