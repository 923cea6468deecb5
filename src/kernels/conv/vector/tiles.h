/* The register tiles under the kernel of conv.h. They see no windows and no padding: only a block
 * of results, and runs of inputs to sum into it. */
#ifndef TAC_KERNELS_CONV_TILES_H
#define TAC_KERNELS_CONV_TILES_H

#include "kernels/conv/conv.h"
#include "kernels/vec/vec.h"

enum { TAC_PANEL = 2 * VEC_LANES };

/* Floats from a pointer that is looked up on use, so that it can outlast a change of address. */
typedef struct tac_address {
    char *const *origin; /* NULL for an operand that is absent. */
    int64_t start, pitch;
} tac_address;

/* `count` inputs for each position, `step` apart, to meet as many consecutive rows of weights. A
 * depthwise run has that for each channel, and its pitch is along the axis that the vectors are
 * not; a dense one's is always along positions. */
typedef struct tac_conv_run {
    tac_address inputs;
    int64_t count, step, weights;
} tac_conv_run;

_Static_assert(sizeof(tac_conv_run) <= TAC_CONV_RUN_FLOATS * sizeof(float),
               "a tap has room for a run");

/*     kept = activation((bias + the runs' products) * scale + shift + residual);  result = kept +
 * addend These are contiguous along the vectors, and have their pitch the other way. */
typedef struct tac_block {
    const tac_conv_run *runs, *runs_end;
    int64_t positions, channels, width;
    const float *bias, *scale, *shift; /* Either the first or the other two may be there. */
    tac_address weights;               /* Its pitch is from panel to panel. */
    tac_address result, residual, addend, kept;
    tac_activation activation;
} tac_block;

typedef void tac_block_fn(const tac_block *block) TAC_RT;

/* With vectors along channels, and along positions. */
tac_block_fn TAC_ISA(tac_dense_block), TAC_ISA(tac_depthwise_block), TAC_ISA(tac_pool_block);
tac_block_fn TAC_ISA(tac_planar_dense_block), TAC_ISA(tac_planar_depthwise_block),
    TAC_ISA(tac_planar_pool_block);
/* Dense, for one position and one or two vectors of channels. */
tac_block_fn TAC_ISA(tac_narrow_single_block), TAC_ISA(tac_wide_single_block);
/* Dense, for one channel, with vectors along the runs where they are contiguous. */
tac_block_fn TAC_ISA(tac_dot_block);

static inline float *tac_locate(const tac_address *address, int64_t row)
{
    return (float *)*address->origin + address->start + row * address->pitch;
}

#endif
