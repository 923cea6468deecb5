/* The transforms of fft_conv, which can stop after any tile: as many vectors as one has lanes. */
#ifndef TAC_KERNELS_FFT_CONV_TRANSFORM_H
#define TAC_KERNELS_FFT_CONV_TRANSFORM_H

#include "kernels/dft/vector/fft.h"
#include "kernels/fft_conv/fft_conv.h"

enum { TILE_POINTS = VEC_LANES * VEC_LANES };
_Static_assert(TAC_LEAST_PARTITION % TILE_POINTS == 0, "a partition is whole tiles");

/* Spectra are stored in strips of so many vectors, with those that are summed together adjacent. */
enum { STRIP = 4 };

typedef struct transform {
    const cvec *twiddles;
    const tac_partition_level *level;
    cvec *work;
    float *older, *newer; /* The two blocks of a signal. */
} transform;

static inline int64_t tiles_of(const tac_partition_level *level)
{
    return level->size / TILE_POINTS * level->passes;
}

/* The tiles from `begin` up to `end`. The spectrum's strips are `pitch` vectors apart. */
void TAC_ISA(tac_transform_tiles)(const transform *t, cvec *spectrum, int64_t pitch, int64_t begin,
                                  int64_t end) TAC_RT;

/* From a spectrum in `work` to the newer block, times its size. */
void TAC_ISA(tac_invert_tiles)(const transform *t, int64_t begin, int64_t end) TAC_RT;

#endif
