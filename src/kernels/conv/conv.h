/* One kernel serves convolution, matrix products and pooling:
 *
 *     result = epilogue(activation(scale * the sum of the terms + bias + residual))
 *
 * Every operand has its channels on axis 0 and its positions on the others. The operands are the
 * epilogue's, the residual if there is one, the weights, and each term's input. A term slides its
 * window over the last three axes, and the step's sizes are each term's padding before them,
 * and then the floats of scratch that there are for staging inputs.
 *
 * Dense weights are panels [group][panel][row][width], where the rows run through the terms, their
 * taps and their input channels. Axis 0 of their view counts the panels, and its other strides are
 * 0 unless the product is batched. Depthwise weights are one panel, a row for each tap. */
#ifndef TAC_KERNELS_CONV_CONV_H
#define TAC_KERNELS_CONV_CONV_H

#include "kernels/map/map.h"

enum {
    TAC_CONV_WINDOW_AXES = 3,
    TAC_CONV_MAX_TERMS = 32,
    TAC_CONV_MAX_TAPS = 1 << 20,
    TAC_CONV_RAW_FLOATS = 6144,     /* A block of results waiting for its epilogue. */
    TAC_CONV_WIDEST_BLOCK = 192,    /* In channels. */
    TAC_CONV_WEIGHT_FLOATS = 32768, /* A block's weights should fit in the second-level cache. */
    TAC_CONV_TERM_BYTES = 576,      /* The room that one term takes in the plan. */
    TAC_CONV_RUN_FLOATS = 12        /* The room that one tap takes in `tiles`. */
};

typedef enum tac_conv_kind { TAC_CONV_DENSE, TAC_CONV_DEPTHWISE, TAC_CONV_MAX_POOL } tac_conv_kind;

typedef struct tac_conv_term {
    int64_t size[TAC_CONV_WINDOW_AXES], stride[TAC_CONV_WINDOW_AXES],
        dilation[TAC_CONV_WINDOW_AXES];
} tac_conv_term;

typedef enum tac_activation_kind {
    TAC_ACTIVATE_NOT,
    TAC_ACTIVATE_CLAMP,
    TAC_ACTIVATE_LEAK,
    TAC_ACTIVATE_TANH
} tac_activation_kind;

/* What is done while the sums are still in registers. */
typedef struct tac_activation {
    tac_activation_kind kind;
    float least, greatest, slope;
} tac_activation;

typedef struct tac_conv_params {
    tac_conv_kind kind;
    bool planar; /* Vectors run along positions, if there are enough, and not along channels. */
    bool stages_padding; /* Short lines are copied out with their padding, not cut into segments. */
    bool has_residual;
    bool only_stores; /* The epilogue does nothing else... */
    /* ...or it only adds its last operand, for its last result. The tiles can do both. */
    bool only_adds;
    int term_count;
    const tac_conv_term *terms;
    int64_t groups;
    int64_t width;      /* Of a panel. 0 means that every tap has the same row. */
    const float *bias;  /* For each channel, and then a panel of padding; or NULL. */
    const float *scale; /* The same. With it, the bias comes after it. */
    tac_activation activation;
    const tac_map_program *epilogue;

    /* In floats: `tiles` holds the epilogue's own, the raw block and then the taps; and scratch
     * holds widened weights and then staged inputs. */
    int64_t raw_at, widened_floats;
} tac_conv_params;

/* The pack kernel writes [batch..., panel, row, width] from [batch..., channel, rows...]. */
typedef struct tac_pack_params {
    int64_t groups;
} tac_pack_params;

/* The channels that are worked on together, out of a group's, for dense weights with these rows. */
static inline int64_t tac_conv_block_channels(int64_t channels, int64_t rows, int64_t width)
{
    int64_t most = tac_min64(TAC_CONV_WEIGHT_FLOATS / tac_max64(rows, 1), TAC_CONV_WIDEST_BLOCK);
    return tac_min64(channels, tac_max64(most / width, 1) * width);
}

enum { TAC_WINOGRAD_PATCHES = 30 };

/* A line more than the patches need, so that the 16 points fall in different sets of the cache. */
static inline int64_t tac_winograd_point_floats(int64_t channels)
{
    return TAC_WINOGRAD_PATCHES * channels + 16;
}

/* For channels in whole vectors. */
static inline int64_t tac_winograd_scratch_floats(int64_t inputs, int64_t outputs)
{
    return 4 * ((2 * TAC_WINOGRAD_PATCHES + 2) * inputs + TAC_WINOGRAD_PATCHES * outputs) +
           16 * (tac_winograd_point_floats(inputs) + tac_winograd_point_floats(outputs));
}

/* For tac_kernel_sgemm, whose operands are packed matrices: the product and its two factors. */
typedef struct tac_sgemm_params {
    void (*sgemm)(int, int, int, int, int, int, float, const float *, int, const float *, int,
                  float, float *, int);
} tac_sgemm_params;

#endif
