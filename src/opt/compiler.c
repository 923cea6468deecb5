#include "opt/compiler.h"

#include <stdlib.h>

/* Stands in for a size that has no bound, or a huge one. */
enum { TYPICAL_SIZE = 1024 };

_Noreturn void tac_give_up(tac_compiler *c, tac_status status, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    tac_error_vset(&c->error, status, format, values);
    va_end(values);
    longjmp(c->on_failure, 1);
}

void tac_check_graph(tac_compiler *c)
{
    if (c->g->error.status != TAC_OK)
        tac_give_up(c, c->g->error.status, "%s", c->g->error.message);
}

static void *or_refuse(tac_compiler *c, void *memory)
{
    if (!memory)
        tac_give_up(c, TAC_ERR_MEMORY, "out of memory while compiling");
    return memory;
}

static void *take(tac_compiler *c, tac_pool *pool, uint64_t count, size_t size)
{
    if (size > 0 && count > c->options.memory_limit / size && count * size > 1 << 24)
        tac_give_up(
            c, TAC_ERR_LIMIT,
            "compiling needs a block larger than the limit of %zu bytes. Raise memory_limit.",
            c->options.memory_limit);
    return or_refuse(c, tac_pool_take(pool, count, size));
}

void *tac_scratch(tac_compiler *c, uint64_t count, size_t size)
{
    return take(c, &c->scratch, count, size);
}

void *tac_keep_memory(tac_compiler *c, uint64_t count, size_t size)
{
    return take(c, &c->program->pool, count, size);
}

void *tac_keep_copy(tac_compiler *c, const void *from, uint64_t count, size_t size)
{
    void *copy = tac_keep_memory(c, count, size);
    return count > 0 ? memcpy(copy, from, count * size) : copy;
}

const char *tac_keep_string(tac_compiler *c, const char *text)
{
    return or_refuse(c, tac_pool_string(&c->program->pool, text));
}

void *tac_grow(tac_compiler *c, tac_pool *pool, void *items, size_t count, size_t size)
{
    return or_refuse(c, tac_pool_grow(pool, items, count, size));
}

void tac_push_id(tac_compiler *c, tac_ids *ids, tac_id id)
{
    *TAC_APPEND(c, &c->scratch, ids->items, ids->count) = id;
}

static int by_id(const void *a, const void *b)
{
    return (*(const tac_id *)a > *(const tac_id *)b) - (*(const tac_id *)a < *(const tac_id *)b);
}

void tac_sort_ids(tac_id *ids, size_t count)
{
    qsort(ids, count, sizeof *ids, by_id);
}

uint32_t tac_add_base(tac_compiler *c, tac_base base)
{
    tac_program *program = c->program;
    base.first_step = UINT32_MAX;
    *TAC_APPEND(c, &c->scratch, program->bases, program->base_count) = base;
    return (uint32_t)program->base_count - 1;
}

int64_t tac_greatest(const tac_compiler *c, tac_dim dim)
{
    int64_t least, greatest;
    tac_dim_range(c->g, dim, &least, &greatest);
    return tac_clamp64(greatest, 0, TAC_MAX_ELEMENTS);
}

void tac_bound_by_piece(tac_compiler *c, bool by_piece)
{
    if (c->options.streaming)
        tac_set_bound(c->g, c->stream.block, by_piece ? c->program->chunk : c->declared_block);
}

static int64_t known_typical(const tac_compiler *c, tac_dim dim)
{
    return tac_dim_is_fixed(dim) ? dim : c->typical_sizes[tac_size_index(dim)];
}

int64_t tac_typical(tac_compiler *c, tac_dim dim)
{
    while (!tac_dim_is_fixed(dim) && c->typical_count <= tac_size_index(dim)) {
        const tac_size *size = &c->g->sizes.items[c->typical_count];
        int64_t value = size->bound == TAC_UNBOUNDED ? TYPICAL_SIZE : size->bound;
        if (tac_size_at(c->typical_count) == c->stream.block)
            value = c->program->chunk;
        if (size->kind != TAC_DIM_SYMBOL)
            value =
                tac_size_apply(size->kind, known_typical(c, size->a), known_typical(c, size->b));
        *TAC_APPEND(c, &c->scratch, c->typical_sizes, c->typical_count) =
            tac_clamp64(value, -TAC_MAX_ELEMENTS, TAC_MAX_ELEMENTS);
    }
    return known_typical(c, dim);
}

void tac_set_typical(tac_compiler *c, tac_dim symbol, int64_t size)
{
    tac_typical(c, symbol);
    c->typical_sizes[tac_size_index(symbol)] = size;
}

double tac_typical_elements(tac_compiler *c, const tac_shape *shape)
{
    double count = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        count *= (double)tac_max64(tac_typical(c, shape->dims[axis]), 0);
    return count;
}
