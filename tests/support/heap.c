#include "support/heap.h"

#include <stdlib.h>

static void *allocate(void *user, size_t bytes)
{
    test_heap *heap = user;
    if (heap->allowed == 0)
        return NULL;
    heap->allowed -= heap->allowed > 0;
    heap->live++;
    return malloc(bytes);
}

static void release(void *user, void *memory)
{
    ((test_heap *)user)->live -= memory != NULL;
    free(memory);
}

tac_allocator heap_allocator(test_heap *heap)
{
    return (tac_allocator){allocate, release, heap};
}
