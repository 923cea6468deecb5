/* Running a graph on made-up inputs, and failing a job's allocations in turn. */
#ifndef TESTS_ROBUST_TRIAL_H
#define TESTS_ROBUST_TRIAL_H

#include "realtime/workloads.h"

tac_graph *build_workload(const workload *chosen, const tac_allocator *allocator);
tac_context *compile_workload(const workload *chosen, const tac_graph *g,
                              const tac_allocator *allocator, tac_error *error);

/* A hash of what a few calls give, or 0 if one fails. It may run on any thread. */
uint64_t hash_of_results(tac_context *ctx);

/* Frees all that it makes, and returns the status of the first step to fail. */
typedef tac_status job(const void *subject, const tac_allocator *allocator, tac_error *error);

/* Runs the job once for each allocation that it makes, failing that one alone, and again failing
 * all from that one on. Each run must report TAC_ERR_MEMORY, and leak nothing. */
void fail_each_allocation(const char *name, job *run, const void *subject);

#endif
