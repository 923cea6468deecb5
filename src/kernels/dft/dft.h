/* The plan of a Fourier transform, made when compiling. The operands are the result and x.
 *
 * A complex FFT of `columns` * `rows` points sees them as that many rows and columns, at most one
 * vector wide. It transforms down the columns, turns each point by a twiddle, transposes, and
 * transforms down the columns again. So every butterfly is of whole vectors. */
#ifndef TAC_KERNELS_DFT_DFT_H
#define TAC_KERNELS_DFT_DFT_H

#include "base/memory.h"
#include "kernels/kernel.h"

enum { TAC_FFT_MAX_RADIX = 13, TAC_FFT_MAX_STAGES = 34 };

/* Complex numbers, with a vector to spare at the end. */
typedef struct tac_split_complex {
    float *re, *im;
} tac_split_complex;

/* A transform down columns. */
typedef struct tac_fft_pass {
    int64_t length;
    uint8_t radices[TAC_FFT_MAX_STAGES]; /* 4 or a prime, up to a 0. */
    tac_split_complex roots;             /* exp(-2 pi i k / length) */
} tac_fft_pass;

typedef struct tac_fft {
    tac_fft_pass rows, columns; /* Their lengths count the rows and the columns. */
    tac_split_complex twiddles; /* [row][lane] */
} tac_fft;

typedef struct tac_dft_params {
    int64_t length;
    bool inverse;

    /* A real signal of even length goes as half as many complex points, which these untangle:
     * exp(-2 pi i k / length). Otherwise they are NULL. */
    tac_split_complex half_turns;
    int64_t points;

    /* A count of points with a large prime factor becomes a convolution with a chirp, by longer
     * FFTs (Bluestein). Otherwise these are NULL. */
    tac_split_complex chirp, chirp_spectrum;
    tac_fft fft;

    /* Scratch is two signals, then two tables of complex vectors; each has this many floats. */
    int64_t signal_floats, table_floats;
} tac_dft_params;

/* Fills in the rest from the length and direction, with tables from `pool`. `real` is for a real
 * signal and a one-sided spectrum. False if out of memory. */
bool tac_plan_dft(const tac_kernel *kernel, bool real, tac_pool *pool, tac_dft_params *params);

#endif
