#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

enum { BLOCK_BYTES = 32 * 1024, SMALL_ALIGNMENT = 16, FIRST_CAPACITY = 4 };

struct tac_pool_block {
    struct tac_pool_block *previous;
    size_t bytes;
};

static bool too_large(uint64_t count, size_t size)
{
    return size != 0 && count > PTRDIFF_MAX / 2 / size;
}

static void *allocate_untouched(const tac_allocator *allocator, uint64_t count, size_t size)
{
    if (too_large(count, size))
        return NULL;
    size_t padded = count * size + TAC_ALIGNMENT;
    unsigned char *raw =
        allocator->allocate ? allocator->allocate(allocator->user, padded) : malloc(padded);
    if (!raw)
        return NULL;

    /* The byte before the block says how far back the allocation began. */
    size_t shift = TAC_ALIGNMENT - (uintptr_t)raw % TAC_ALIGNMENT;
    raw[shift - 1] = (unsigned char)shift;
    return raw + shift;
}

void *tac_allocate(const tac_allocator *allocator, uint64_t count, size_t size)
{
    void *memory = allocate_untouched(allocator, count, size);
    return memory ? memset(memory, 0, count * size) : NULL;
}

void tac_release(const tac_allocator *allocator, void *memory)
{
    if (!memory)
        return;
    unsigned char *raw = memory;
    raw -= raw[-1];
    if (!allocator->allocate)
        free(raw);
    else if (allocator->release)
        allocator->release(allocator->user, raw);
}

void *tac_pool_take_untouched(tac_pool *pool, size_t bytes)
{
    if (too_large(bytes, 1))
        return NULL;
    struct tac_pool_block *block = allocate_untouched(&pool->allocator, 1, TAC_ALIGNMENT + bytes);
    if (!block)
        return NULL;
    *block = (struct tac_pool_block){pool->blocks, TAC_ALIGNMENT + bytes};
    pool->blocks = block;
    return (char *)block + TAC_ALIGNMENT;
}

static char *add_block(tac_pool *pool, size_t bytes)
{
    char *memory = tac_pool_take_untouched(pool, bytes);
    return memory ? memset(memory, 0, bytes) : NULL;
}

void *tac_pool_take(tac_pool *pool, uint64_t count, size_t size)
{
    if (too_large(count, size))
        return NULL;
    size_t bytes = count * size;
#ifdef TAC_POOL_SEPARATELY /* Lets AddressSanitizer see the end of each allocation. */
    return add_block(pool, bytes);
#endif
    if (bytes > BLOCK_BYTES / 4)
        return add_block(pool, bytes);

    size_t padding = pool->left % (bytes < TAC_ALIGNMENT ? SMALL_ALIGNMENT : TAC_ALIGNMENT);
    if (pool->left <= padding + bytes) {
        char *block = add_block(pool, BLOCK_BYTES);
        if (!block)
            return NULL;
        pool->next = block;
        pool->left = BLOCK_BYTES;
        padding = 0;
    }
    char *memory = pool->next + padding;
    pool->next = memory + bytes;
    pool->left -= padding + bytes;
    return memory;
}

void *tac_pool_copy(tac_pool *pool, const void *source, uint64_t count, size_t size)
{
    void *copy = tac_pool_take(pool, count, size);
    return copy && count ? memcpy(copy, source, count * size) : copy;
}

char *tac_pool_string(tac_pool *pool, const char *text)
{
    return tac_pool_copy(pool, text, strlen(text) + 1, 1);
}

void *tac_pool_grow(tac_pool *pool, void *items, size_t count, size_t size)
{
    bool full = !items || (count >= FIRST_CAPACITY && (count & (count - 1)) == 0);
    if (!full)
        return items;
    void *longer = tac_pool_take(pool, count ? 2 * count : FIRST_CAPACITY, size);
    return longer && items ? memcpy(longer, items, count * size) : longer;
}

bool tac_pool_visit(const tac_pool *pool, bool (*visit)(void *memory, size_t bytes))
{
    for (struct tac_pool_block *block = pool->blocks; block; block = block->previous)
        if (!visit(block, block->bytes))
            return false;
    return true;
}

void tac_pool_free(tac_pool *pool)
{
    /* The pool itself may live in one of its blocks. */
    tac_pool freed = *pool;
    *pool = (tac_pool){.allocator = freed.allocator};
    while (freed.blocks) {
        struct tac_pool_block *previous = freed.blocks->previous;
        tac_release(&freed.allocator, freed.blocks);
        freed.blocks = previous;
    }
}
