/* Small graphs that between them reach every kernel. */
#ifndef TESTS_REALTIME_WORKLOADS_H
#define TESTS_REALTIME_WORKLOADS_H

#include "support/testing.h"

typedef struct workload {
    const char *name;
    void (*build)(tac_graph *g, tac_dtype dtype);
    /* FLOATS are f32 and f16. A stream is f32, with time last. */
    enum { FLOATS, FLOATS_AND_F64, EVERY_TYPE, STREAM } kind;
} workload;

extern const workload workloads[];
extern const size_t workload_count;

#endif
