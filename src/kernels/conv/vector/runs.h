/* Turns the windows of one task of plan.h into runs for the tiles.
 *
 * There is no im2col buffer. Inputs are read where they lie, and a stretch is cut into segments
 * wherever a tap enters or leaves the padding. Only what the tiles cannot read is staged: another
 * type, the wrong axis contiguous, or padding under vectors that run along positions. */
#ifndef TAC_KERNELS_CONV_RUNS_H
#define TAC_KERNELS_CONV_RUNS_H

#include "kernels/conv/vector/plan.h"

/* The lines of a term's input that a task's windows meet. */
typedef struct tac_lines {
    int64_t start, weights; /* Of the first. */
    int level_count;        /* Or -1 if there are none. */
    struct {
        int64_t count, pitch, weights;
    } levels[TAC_CONV_WINDOW_AXES];
} tac_lines;

typedef struct tac_conv_task {
    const tac_conv_params *params;
    const tac_conv_plan *plan;
    const tac_worker *worker;
    int64_t index[TAC_MAX_RANK]; /* Of its first result. */
    int64_t group, channels;
    tac_lines lines[TAC_CONV_MAX_TERMS];

    /* The segment. */
    int64_t at, positions;
    tac_conv_run *runs, *runs_end;
    int64_t staged; /* Floats of scratch in use. */
} tac_conv_task;

void TAC_ISA(tac_find_lines)(tac_conv_task *t) TAC_RT;

/* For the sliding tiles: that of the task's position `at`, and of those a dilation apart. */
tac_sliding_window TAC_ISA(tac_find_window)(const tac_conv_task *t, const tac_block *block,
                                            int64_t at) TAC_RT;

/* Makes the runs of the segment that starts at t->at, and ends at `end` or before. */
void TAC_ISA(tac_make_runs)(tac_conv_task *t, int64_t end) TAC_RT;

#endif
