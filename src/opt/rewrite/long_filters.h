/* Convolutions with a long window, as fft_conv nodes. */
#ifndef TAC_OPT_REWRITE_LONG_FILTERS_H
#define TAC_OPT_REWRITE_LONG_FILTERS_H

#include "kernels/fft_conv/fft_conv.h"
#include "opt/rewrite/nodes.h"

/* A convolution, with one spatial axis singled out. */
typedef struct tac_long_conv {
    tac_value x, filter;
    tac_window_attrs window;
    int axis;
} tac_long_conv;

/* The size of partitions that would be cheaper than the plain convolution, or 0. `frames` is the
 * likely length of the result of a whole signal, or 0 for a stream. `kernel` may be NULL. */
int64_t tac_partition_for(const tac_kernel *kernel, const tac_long_conv *conv, int64_t frames);

/* The convolution at a stride of 1 along the axis, for `length` frames, where `attrs` says which
 * windows those are. A stream's leaves out the taps younger than TAC_FFT_CONV_LAG. */
tac_value tac_convolve_by_fft(const tac_long_conv *conv, tac_fft_conv_attrs attrs, tac_dim length);

#endif
