/* Reads bytes as a sequence of builder calls, right or wrong. */
#ifndef TESTS_FUZZ_CALLS_H
#define TESTS_FUZZ_CALLS_H

#include <tactus/tactus.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* No graph has more inputs or outputs. BOUND is that of the first input's last axis. */
enum { MOST_INPUTS = 4 + TAC_MAX_PLANES, MOST_OUTPUTS = 2, BOUND = 9 };

/* The graph that is left once each call that is a mistake has been tried, and taken out. */
tac_graph *fuzz_build(const uint8_t *bytes, size_t size, const tac_allocator *allocator);

#endif
