/* Long convolutions, by overlap-save with a partitioned filter.
 *
 * A level cuts a stretch of the filter into partitions of one size, and the signal into blocks of
 * that size. Its job for a block has three stages: transform the last two blocks of each input;
 * sum the products of each partition's spectrum with the input's of that age; transform back.
 *
 * Offline, one level has all the taps. In a stream a job is spread evenly over the block after its
 * input, and is heard in the block after that. So a level of size n can have no tap younger than
 * 2 n, and smaller levels take those. With vectors of eight floats:
 *
 *   age of tap   0 ....... 128 ....... 1024 ....... 8192 ....... 65536 ...
 *   done by       plain conv   14 of 64    14 of 512    14 of 4096    32768
 *
 * A bank is the channels of one group, for one item of the batch. It is a task, and has memory of
 * its own: state in a stream, and otherwise scratch. */
#ifndef TAC_KERNELS_FFT_CONV_FFT_CONV_H
#define TAC_KERNELS_FFT_CONV_FFT_CONV_H

#include "base/memory.h"
#include "kernels/kernel.h"

enum {
    TAC_LEAST_PARTITION = 64,
    TAC_GREATEST_PARTITION = 32768,
    TAC_MOST_PARTITION_LEVELS = 5,
    TAC_FFT_CONV_LAG = 2 * TAC_LEAST_PARTITION /* The age of a stream's youngest tap. */
};

/* The operands of fft_conv. Those of pack_spectra are the spectra and the filter. */
enum { TAC_FFT_CONV_RESULT, TAC_FFT_CONV_X, TAC_FFT_CONV_SPECTRA, TAC_FFT_CONV_STATE };

typedef struct tac_fft_conv_problem {
    int64_t groups, inputs, outputs; /* The channels are those of one group. */
    int64_t taps;
    bool streams;
    int64_t frames;     /* Offline: the results of a likely call. */
    bool filter_varies; /* So each call must transform it. */
} tac_fft_conv_problem;

/* Places count floats. */
typedef struct tac_partition_level {
    int64_t size, partitions;
    int64_t first_tap; /* Counted from the youngest. */
    int passes;        /* Of a transform. The size is the vector's width to this power. */
    int64_t forward_end, products_end; /* In a stream: the frames by which those stages are done. */

    int64_t spectra;               /* In a group's packed filter. */
    int64_t history, sums, output; /* In a bank. */
} tac_partition_level;

/* A bank starts with its count of frames, and a ring of `ring` frames for each input. */
enum { TAC_BANK_RINGS = TAC_ALIGNMENT / sizeof(float) };

typedef struct tac_fft_conv_params {
    tac_fft_conv_problem problem;
    int64_t ring, bank_floats, group_floats;
    int level_count;
    tac_partition_level levels[TAC_MOST_PARTITION_LEVELS];
    const float *twiddles;
} tac_fft_conv_params;

/* The size of the largest partitions that it is cheapest to use, or 0 if the plain convolution is
 * cheaper still, which would take so many `multiply_adds` for each frame of a bank. */
int64_t tac_choose_partition(const tac_kernel *kernel, const tac_fft_conv_problem *problem,
                             double multiply_adds);

/* Fills in the rest from the problem, with a table from `pool`. False if out of memory. */
bool tac_plan_fft_conv(const tac_kernel *kernel, int64_t partition, tac_pool *pool,
                       tac_fft_conv_params *params);

#endif
