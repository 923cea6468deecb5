/* Small graphs that between them reach every kernel. */
#ifndef TESTS_REALTIME_WORKLOADS_H
#define TESTS_REALTIME_WORKLOADS_H

#include "support/testing.h"

typedef struct workload {
    const char *name;
    void (*build)(tac_graph *g, tac_dtype dtype);
    enum { FLOATS, EVERY_TYPE, STREAM } kind; /* A stream is f32, with time last. */
} workload;

extern const workload workloads[];
extern const size_t workload_count;

#endif
