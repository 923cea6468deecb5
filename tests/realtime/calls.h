/* A series of calls to a context, with every argument against a guard page. */
#ifndef TESTS_REALTIME_CALLS_H
#define TESTS_REALTIME_CALLS_H

#include "support/system.h"
#include "support/testing.h"

enum { MOST_ARGUMENTS = 64 };

typedef struct calls {
    size_t count, output_count;
    size_t rounds; /* How many calls it takes to meet every case. */
    bool streams;
    tac_shape declared[MOST_ARGUMENTS];
    guarded_pages regions[MOST_ARGUMENTS];
    tac_tensor args[MOST_ARGUMENTS];
} calls;

/* Inputs are read-only, and hold extreme values among ordinary ones. */
bool prepare_calls(calls *c, const tac_context *ctx);

/* Rounds differ in their sizes, their strides and the guard page that the arguments touch.
 * Round 0 has the largest sizes. A later one may have sizes that the graph refuses. */
tac_status make_call(calls *c, tac_context *ctx, size_t round) TAC_RT;

#endif
