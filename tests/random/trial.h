/* One run of a random graph: sizes, inputs, and what the reference evaluator makes of them. */
#ifndef TESTS_RANDOM_TRIAL_H
#define TESTS_RANDOM_TRIAL_H

#include "random/generator.h"

typedef struct trial {
    random_graph *r;
    int64_t symbols[MAX_SYMBOLS];
    tac_shape input_shapes[MAX_PORTS];
    guarded_tensor inputs[MAX_PORTS], expected[MAX_PORTS];
    char problem[1200];
} trial;

/* Draws the flexible sizes, or takes their largest. False, with nothing to free, if the graph
 * refuses those sizes. */
bool trial_begin(trial *t, random_graph *r, bool largest_sizes);
/* Makes the trials, of the graph with this seed, the calls of one context in that order: each then
 * expects the states that the one before it left, and not the initial ones. */
void trials_run_in_turn(trial *trials, size_t count, uint64_t seed);
void trial_end(trial *t);

/* Each runs with fresh outputs of a random layout. False, with `problem` set, on any difference. */
bool trial_execute(trial *t, tac_context *ctx);
bool trial_evaluate(trial *t, const tac_graph *g);
/* With outputs in the memory of inputs. If the context refuses that, it runs without. */
bool trial_execute_in_place(trial *t, tac_context *ctx);

/* Lists the nodes on standard error. */
void print_graph(const tac_graph *g);

#endif
