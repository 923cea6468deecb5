/* The register tiles under the kernel of conv.h. They see no windows and no padding: only a block
 * of results, and runs of inputs to sum into it. */
#ifndef TAC_KERNELS_VECTOR_TILES_H
#define TAC_KERNELS_VECTOR_TILES_H

#include "kernels/conv.h"
#include "kernels/vec.h"

enum { TAC_PANEL = 2 * VEC_LANES };

/* `count` inputs for each position, to meet as many consecutive rows of weights. Numbers count
 * floats. A depthwise run has that for each channel, and its `pitch` is along the axis that the
 * vectors are not; a dense one's is always along positions. */
typedef struct tac_run {
    char *const *origin; /* Indirect, so that a run can outlast a change of address. */
    int64_t start, count, step, pitch;
    int64_t weights;
} tac_run;

_Static_assert(sizeof(tac_run) <= TAC_CONV_RUN_FLOATS * sizeof(float), "a tap has room for a run");

/* The result and the residual are contiguous along the vectors, and have a pitch the other way. */
typedef struct tac_block {
    const tac_run *runs, *runs_end;
    int64_t positions, channels;
    const float *weights, *bias, *residual;
    float *result;
    int64_t width, panel_pitch, residual_pitch, result_pitch;
    tac_activation activation;
} tac_block;

typedef void tac_block_fn(const tac_block *block) TAC_RT;

/* By tac_conv_kind. */
extern tac_block_fn *const TAC_ISA(tac_channel_blocks)[3];
extern tac_block_fn *const TAC_ISA(tac_planar_blocks)[3];

#endif
