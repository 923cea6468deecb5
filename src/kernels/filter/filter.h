/* A separable window over an image: a weighted sum, a minimum or a maximum.
 *
 * Each row of the result is made in two passes: the window's rows are combined into one line, and
 * then that line's columns. A pass only ever combines whole runs of elements that lie some distance
 * apart, so channels that are interleaved cost no more than one plane does.
 *
 * Operands: the epilogue's, then the input. Sizes: the start in each direction. */
#ifndef TAC_KERNELS_FILTER_FILTER_H
#define TAC_KERNELS_FILTER_FILTER_H

#include "kernels/map/map.h"

#include "base/operators.h"

/* Fixed point has 6 bits below those of a byte, so that the sum of two numbers fits an i16. */
enum { TAC_FILTER_FRACTION_BITS = 6, TAC_FILTER_FIXED_WHITE = 255 << TAC_FILTER_FRACTION_BITS };

/* Two runs with one weight. A run is numbered by its tap, and the group that starts there by the
 * window's size more. Only the first pair of a list is spared a load by naming one run twice. */
typedef struct tac_filter_pair {
    int16_t runs[2];
    float weight;
    int16_t fixed_weights[2]; /* Both the same, in 32768ths. */
} tac_filter_pair;

typedef struct tac_filter_pairs {
    tac_filter_pair *items;
    int64_t count;
} tac_filter_pairs;

/* Windows with even weights share work. Rows are made four at a time, and the one pair then only
 * holds the weight of their totals. Columns first combine every `group` neighbours, and then some
 * of those groups, which takes about the square root of the work. */
typedef struct tac_filter_pass {
    int64_t size, group;
    tac_filter_pairs grouping, pairs;
} tac_filter_pass;

typedef struct tac_filter_params {
    const tac_map_program *epilogue;
    tac_filter_pass passes[TAC_FILTER_DIRECTIONS];
    tac_op combine;
    tac_pad_mode border;
    int64_t batch;     /* Rows that are made at once: 1 or 4. */
    tac_dtype working; /* u8, i16 for fixed point, or f32. */
    float scale; /* From the input to that. Rows that are added up have fewer fraction bits. */
    float fills[TAC_FILTER_DIRECTIONS]; /* As each pass reads it. */
    float gain;                         /* From that to what the epilogue is given. */
    bool keeps_levels; /* The gain only undoes the fraction bits, if there are any. */
    bool rounds;       /* The epilogue is given that as u8 would hold it. */
    bool only_stores;  /* The epilogue does nothing else. */
} tac_filter_params;

typedef struct tac_filter_problem {
    const tac_filter_attrs *attrs;
    const float *weights[TAC_FILTER_DIRECTIONS]; /* Or NULL. */
    tac_dtype input;
    float gain; /* Of the result. */
    bool precise;
} tac_filter_problem;

/* Room enough for a pass's two lists. */
static inline size_t tac_most_filter_pairs(int64_t size)
{
    return (size_t)size + 4;
}

/* Sets all but what concerns the epilogue. Each pass comes with that room at `grouping.items`. */
void tac_filter_choose(const tac_filter_problem *problem, tac_filter_params *params);

#endif
