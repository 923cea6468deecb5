/* The complex FFT that dft.h describes. */
#ifndef TAC_KERNELS_DFT_FFT_H
#define TAC_KERNELS_DFT_FFT_H

#include "kernels/dft/dft.h"
#include "kernels/vec/vec.h"

typedef struct cvec {
    vec re, im;
} cvec;

TAC_INLINE cvec cvec_load(tac_split_complex z, int64_t at)
{
    return (cvec){vec_load(z.re + at), vec_load(z.im + at)};
}

TAC_INLINE void cvec_store(tac_split_complex z, int64_t at, cvec value)
{
    vec_store(z.re + at, value.re);
    vec_store(z.im + at, value.im);
}

TAC_INLINE cvec cvec_mul(cvec a, cvec b)
{
    return (cvec){vec_fma(a.re, b.re, -(a.im * b.im)), vec_fma(a.re, b.im, a.im * b.re)};
}

/* The forward transform, in place. With re and im exchanged it is the inverse, but for its scale.
 * It may read and write a vector past the signal's end. */
void TAC_ISA(tac_run_fft)(const tac_fft *fft, tac_split_complex signal, cvec *table, cvec *spare)
    TAC_RT;

#endif
