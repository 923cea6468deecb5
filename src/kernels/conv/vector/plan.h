/* How the kernel of conv.h divides its work.
 *
 * One axis of positions, merged with its neighbours where it can be, is the line. A task is a
 * stretch of one line for a block of one group's channels. */
#ifndef TAC_KERNELS_CONV_PLAN_H
#define TAC_KERNELS_CONV_PLAN_H

#include "kernels/conv/vector/tiles.h"

enum {
    TAC_CONV_RAW_FLOATS = 8192,  /* A block of results waiting for its epilogue. */
    TAC_CONV_WIDEST_BLOCK = 192, /* In channels. */
    TAC_CONV_MOST_BOUND_BLOCKS = 16,
    TAC_CONV_MOST_BOUND_RUNS = 128
};

/* The kernel's variants: first by the tiles that fill its tasks. A small step has its blocks, with
 * their runs, made when the call is bound; those for one position are all such. */
typedef enum tac_conv_variant {
    TAC_TILES_DENSE,
    TAC_TILES_PLANAR_DENSE,
    TAC_TILES_DEPTHWISE,
    TAC_TILES_PLANAR_DEPTHWISE,
    TAC_TILES_POOL,
    TAC_TILES_PLANAR_POOL,
    TAC_TILES_SLIDING,
    TAC_TILES_DOT,
    TAC_TILES_NIBBLES,
    TAC_TILES_FETCHING,
    TAC_TILES_SINGLE_DOT,
    TAC_TILES_SINGLE_NARROW,
    TAC_TILES_SINGLE_WIDE,
    TAC_ONE_SQUARE_BLOCK,
    TAC_ONE_BLOCK,
    TAC_BOUND_BLOCKS
} tac_conv_variant;

/* A term's window along one axis of its input. */
typedef struct tac_slide {
    int axis;
    int64_t size, stride, dilation, before;
    int64_t extent, pitch; /* The input's size and stride. */
    int64_t weights;       /* Floats of them from one tap to the next. */
} tac_slide;

typedef struct tac_term_plan {
    const tac_view *input;
    int64_t channels; /* Of one group, if it is dense. */
    int64_t weights;  /* Where its own begin. */
    bool in_place;    /* The tiles can read it where it lies, away from padding. */
    bool taps_join;   /* The weights of the line's taps follow on. */
    tac_slide line;
    int across_count; /* The other axes that have a window, or more than one position. */
    tac_slide across[TAC_MAX_RANK - 2];
} tac_term_plan;

/* Where each part of the scratch begins, in floats. The epilogue's own comes first. */
typedef struct tac_conv_scratch {
    int64_t raw, runs, widened, staged, end;
} tac_conv_scratch;

typedef struct tac_conv_plan {
    tac_term_plan *terms;
    tac_conv_scratch scratch;
    tac_conv_variant tiles;
    bool planar;
    bool keeps_taps_apart; /* Each is a run, even where they follow on. */
    bool direct;           /* The tiles do all that the epilogue would. */
    bool stages_residual;  /* The tiles cannot read it where it lies. */
    const tac_view *residual, *weights;
    int64_t width, panel_floats; /* Of the weights. A pool's width is 0: its taps share a row. */

    int line;
    uint32_t outer; /* A mask of the other axes of positions that are longer than 1. */
    int64_t length, stretch, stretches;
    int64_t channels, block_channels, channel_blocks; /* Of one group. */
    int64_t inner_begin, inner_end; /* Between these, no window of the line meets padding. */

    tac_sliding_fn *slide; /* If the tiles are those. */

    int64_t bound_blocks; /* Or 0, if each task makes its own. */
    tac_conv_run *runs;

    /* All that a call of one block reads lies together. A line has *positions, which the tiles may
     * round up to a multiple of `spare` + 1, and the epilogue likewise. */
    tac_block_fn *fill;
    const int64_t *positions;
    int64_t spare, epilogue_spare;
    tac_block blocks[]; /* And then the runs, and the terms. */
} tac_conv_plan;

static inline bool tac_is_one_position(const tac_conv_plan *plan)
{
    return plan->tiles >= TAC_TILES_SINGLE_DOT;
}

size_t TAC_ISA(tac_conv_plan_tail_bytes)(const void *params);
tac_conv_scratch TAC_ISA(tac_lay_out_conv_scratch)(const tac_step *step) TAC_RT;
/* Fills all of the plan but its blocks and their spares, and all of the call but its variant. */
void TAC_ISA(tac_plan_conv)(const tac_step *step, tac_kernel_call *call) TAC_RT;

#endif
