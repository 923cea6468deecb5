/* An allocator that counts its blocks, and can be made to fail. */
#ifndef TESTS_SUPPORT_HEAP_H
#define TESTS_SUPPORT_HEAP_H

#include <tactus/types.h>

typedef struct test_heap {
    long allowed; /* How many more allocations succeed. Negative: all. */
    long live;
} test_heap;

tac_allocator heap_allocator(test_heap *heap);

#endif
