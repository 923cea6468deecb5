/* The passes that rewrite a graph. Each returns how many changes it made; a failure sticks to the
 * graph. They keep the order of the inputs, outputs and states. */
#ifndef TAC_OPT_REWRITE_PASSES_H
#define TAC_OPT_REWRITE_PASSES_H

#include "graph/graph.h"
#include "kernels/kernel.h"

size_t tac_simplify(tac_graph *g);
size_t tac_solve_linear_loops(tac_graph *g); /* A part of that. */
size_t tac_reorder_slices(tac_graph *g);
/* `cache_bytes` is how much of one tensor should be worked on at a time. */
size_t tac_run_by_bands(tac_graph *g, int64_t cache_bytes);

/* A part of simplifying: weights of 4 bits stay so where products and gathers can read them. */
size_t tac_keep_nibbles(tac_graph *g);
/* Turns each dequantize_blocks into f32, but perhaps for those that only such products read. */
size_t tac_decode_nibbles(tac_graph *g, bool spare_weights);
size_t tac_shrink_loops(tac_graph *g);
size_t tac_make_batches_by_turn(tac_graph *g); /* Not for a stream. */
size_t tac_halve_weights(tac_graph *g);
/* Makes attend nodes. No rewrite may follow it. */
size_t tac_recognise_attention(tac_graph *g, bool precise, bool streams);

/* The first makes integer nodes of quantised layers. The second makes arithmetic of each quantize
 * and dequantize that is left, and must run. */
size_t tac_use_integers(tac_graph *g, bool precise);
size_t tac_spell_out_quantizers(tac_graph *g);

/* For a graph with no dead nodes. */
void tac_count_draws(tac_graph *g);
/* An i64 state of one element, which grows by `step` with each call. */
tac_value tac_new_counter(tac_graph *g, int64_t first, tac_dim step);

/* How the body between tac_each_frame and tac_join_frames runs. All zero if there is none. */
typedef struct tac_frame_loop {
    tac_dim begin, end; /* Its frames of this block. Those before them are warm-up. */
    int64_t gap;        /* The longest block that never brings two frames; 0 if any may. */
    bool *owns_state;   /* For each state: whether it moves on with each frame. */
} tac_frame_loop;

/* Of a streamed graph. False if a block may then have no more than one frame of the loop's. */
bool tac_loop_over_frames(tac_graph *g, const tac_frame_loop *frames);

/* What running a streamed graph needs. Its arrays are the graph's. */
typedef struct tac_stream_plan {
    /* Every size along time is an expression over these symbols, right for a block of any length,
     * and with a range that tac_dim_range bounds closely once `block` is bounded. */
    tac_dim block; /* The input's own time symbol: now the frames in this block. */
    tac_dim ended; /* 1 after tac_stream_end, else 0. */
    tac_counter *counters;
    size_t counter_count;

    tac_frame_loop loop;
    tac_stream_info *arguments; /* Outputs, then inputs. */
} tac_stream_plan;

/* Rewrites a graph for whole signals as one for a block, with history nodes, states and counters.
 * Long filters are cut to suit the kernel `fft_conv`, unless that is NULL. What it first rewrites
 * offline is simplified, if `simplifies`. */
size_t tac_make_streaming(tac_graph *g, size_t input, int axis, bool simplifies,
                          const tac_kernel *fft_conv, tac_stream_plan *plan);

#endif
