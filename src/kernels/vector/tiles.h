/* The register tiles under the kernel of conv.h. They see no windows and no padding: only a block
 * of results, and runs of inputs to sum into it. */
#ifndef TAC_KERNELS_VECTOR_TILES_H
#define TAC_KERNELS_VECTOR_TILES_H

#include "kernels/conv.h"
#include "kernels/vec.h"

enum { TAC_PANEL = 2 * VEC_LANES };

/* Floats from a pointer that is looked up on use, so that it can outlast a change of address. */
typedef struct tac_address {
    char *const *origin; /* NULL for an operand that is absent. */
    int64_t start, pitch;
} tac_address;

/* `count` inputs for each position, `step` apart, to meet as many consecutive rows of weights. A
 * depthwise run has that for each channel, and its pitch is along the axis that the vectors are
 * not; a dense one's is always along positions. */
typedef struct tac_run {
    tac_address inputs;
    int64_t count, step, weights;
} tac_run;

_Static_assert(sizeof(tac_run) <= TAC_CONV_RUN_FLOATS * sizeof(float), "a tap has room for a run");

/*     kept = activation(bias + residual + the runs' products);  result = kept + addend
 * These are contiguous along the vectors, and have their pitch the other way. */
typedef struct tac_block {
    const tac_run *runs, *runs_end;
    int64_t positions, channels, width;
    const float *bias;
    tac_address weights; /* Its pitch is from panel to panel. */
    tac_address result, residual, addend, kept;
    tac_activation activation;
} tac_block;

typedef void tac_block_fn(const tac_block *block) TAC_RT;

/* By tac_conv_kind. */
extern tac_block_fn *const TAC_ISA(tac_channel_blocks)[3];
extern tac_block_fn *const TAC_ISA(tac_planar_blocks)[3];
/* For a dense block of one position, by whether it is wider than a vector. */
extern tac_block_fn *const TAC_ISA(tac_single_blocks)[2];

static inline float *tac_locate(const tac_address *address, int64_t row)
{
    return (float *)*address->origin + address->start + row * address->pitch;
}

#endif
