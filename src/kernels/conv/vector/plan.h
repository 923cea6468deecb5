/* How the kernel of conv.h divides its work.
 *
 * One axis of positions, merged with its neighbours where it can be, is the line. A task is a
 * stretch of one line for a block of one group's channels. */
#ifndef TAC_KERNELS_CONV_PLAN_H
#define TAC_KERNELS_CONV_PLAN_H

#include "kernels/conv/vector/tiles.h"

enum { TAC_KEPT_RUNS = 20 };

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

_Static_assert(sizeof(tac_term_plan) <= TAC_CONV_TERM_BYTES, "a term has room for its plan");

typedef struct tac_conv_plan {
    /* A step that is one block, which the tiles finish, keeps it from call to call. */
    tac_block_fn *kept_fill;
    tac_block block;
    tac_conv_run runs[TAC_KEPT_RUNS];
    bool is_one_block, has_block;

    tac_block_fn *fill;
    bool planar, direct, residual_in_place;
    const tac_view *residual, *weights;

    int line;
    uint32_t outer; /* A mask of the other axes of positions that are longer than 1. */
    int64_t length, stretch, stretches;
    int64_t channels, block_channels, channel_blocks; /* Of one group. */
    int64_t inner_begin, inner_end; /* Between these, no window of the line meets padding. */
    tac_term_plan terms[];
} tac_conv_plan;

void TAC_ISA(tac_prepare_conv)(tac_step *step) TAC_RT;

#endif
