/* The passes that rewrite a graph. Each returns how many changes it made; a failure sticks to the
 * graph. They keep the order of the inputs, outputs and states. */
#ifndef TAC_OPT_REWRITE_PASSES_H
#define TAC_OPT_REWRITE_PASSES_H

#include "graph/graph.h"

size_t tac_simplify(tac_graph *g);
size_t tac_reorder_slices(tac_graph *g);

/* A symbol that starts at 0 and becomes `next` after each block. */
typedef struct tac_counter {
    tac_dim symbol, next;
} tac_counter;

/* What running a streamed graph needs. Its arrays are the graph's. */
typedef struct tac_stream_plan {
    /* Every size along time is an expression over these symbols, right for a block of any length,
     * and with a range that tac_dim_range bounds closely once `block` is bounded. */
    tac_dim block; /* The input's own time symbol: now the frames in this block. */
    tac_dim ended; /* 1 after tac_stream_end, else 0. */
    tac_counter *counters;
    size_t counter_count;

    /* With tac_each_frame: the frames in this block, 0 or 1, and the longest block for which that
     * holds. each_frame and join_frames nodes stay, as views. Otherwise 1 and TAC_UNBOUNDED. */
    tac_dim frames;
    int64_t longest_block;

    tac_stream_info *arguments; /* Outputs, then inputs. */
} tac_stream_plan;

/* Rewrites a graph for whole signals as one for a block, with history nodes, states and counters.
 */
size_t tac_make_streaming(tac_graph *g, size_t input, int axis, tac_stream_plan *plan);

#endif
