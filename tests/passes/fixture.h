/* Graphs written by hand on random data, for tests of what a pass does. Every check here also holds
 * the results to those of the graph as it was written. */
#ifndef TESTS_PASSES_FIXTURE_H
#define TESTS_PASSES_FIXTURE_H

#include "random/trial.h"

#include <tactus/inspect.h>

/* A test that is given a `random_graph *r` with nothing in it. */
#define GRAPH_TEST(name)                                                                           \
    static void name##_on(random_graph *r);                                                        \
    static void name(void **state)                                                                 \
    {                                                                                              \
        (void)state;                                                                               \
        with_new_graph(name##_on);                                                                 \
    }                                                                                              \
    static void name##_on(random_graph *r)

void with_new_graph(void (*test)(random_graph *r));
void start_again(random_graph *r);

tac_dim flexible(random_graph *r, int64_t limit);
/* f32. */
tac_value input(random_graph *r, tac_shape shape);
tac_value weights(random_graph *r, tac_shape shape);
/* It must stay the same to the bit, or within `error`. */
void output(random_graph *r, tac_value value);
void output_within(random_graph *r, tac_value value, double error);

/* Checks the operators that are left after a pass, less inputs and constants, as in "conv add".
 * Then it starts again. */
void expect_outline(random_graph *r, size_t (*pass)(tac_graph *), const char *operators);

/* Checks the graph after a pass, by the reference and compiled with no more rewriting. Then it
 * starts again, and returns what the pass did. */
size_t expect_same_after(random_graph *r, size_t (*pass)(tac_graph *));

typedef struct compiled {
    tac_plan_info plan;
    uint64_t multiply_adds, bytes;
    char kernels[256]; /* Of all steps. */
} compiled;

compiled compile_without(random_graph *r, uint32_t passes);

#endif
