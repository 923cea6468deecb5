/* Allocation through the caller's allocator, and pools that are freed all at once. */
#ifndef TAC_BASE_MEMORY_H
#define TAC_BASE_MEMORY_H

#include <tactus/types.h>

#define TAC_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* A cache line, and the widest vector. */
enum { TAC_ALIGNMENT = 64 };

static inline size_t tac_align(size_t bytes)
{
    return (bytes + TAC_ALIGNMENT - 1) & ~(size_t)(TAC_ALIGNMENT - 1);
}

/* Zeroed memory on a cache line, or NULL. Counts come from shapes, so they have 64 bits even where
 * size_t has 32, and only these functions need ask whether one fits. */
void *tac_allocate(const tac_allocator *allocator, uint64_t count, size_t size);
void tac_release(const tac_allocator *allocator, void *memory);

typedef struct tac_pool {
    tac_allocator allocator;
    struct tac_pool_block *blocks;
    char *next;
    size_t left;
} tac_pool;

/* Zeroed memory, on a cache line if it is that large, or NULL. */
void *tac_pool_take(tac_pool *pool, uint64_t count, size_t size);
/* A block of its own that is not zeroed, so that the system need not supply its pages yet. */
void *tac_pool_take_untouched(tac_pool *pool, size_t bytes);
void *tac_pool_copy(tac_pool *pool, const void *source, uint64_t count, size_t size);
char *tac_pool_string(tac_pool *pool, const char *text);
/* Returns `items`, or a longer copy, with room for one more than `count`; NULL if out of memory.
 * The array must have grown by this function alone, which derives its capacity from its count. */
void *tac_pool_grow(tac_pool *pool, void *items, size_t count, size_t size);
/* Calls `visit` on each block until it returns false, which this then returns. */
bool tac_pool_visit(const tac_pool *pool, bool (*visit)(void *memory, size_t bytes));
void tac_pool_free(tac_pool *pool);

#endif
