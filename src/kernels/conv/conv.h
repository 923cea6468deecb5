/* One family serves convolution, matrix products and pooling:
 *
 *     result = epilogue(activation(scale * the sum of the terms + bias + residual))
 *
 * Every operand has its channels on axis 0 and its positions on the others. The operands are the
 * epilogue's, the residual if there is one, the packed weights unless it pools, and each term's
 * input. A term slides its window over the last three axes. The step's sizes are the inputs to each
 * result, and then each term's padding before those axes.
 *
 * Packed weights are one opaque array along axis 0. Their other strides are 0 unless the product is
 * batched. */
#ifndef TAC_KERNELS_CONV_CONV_H
#define TAC_KERNELS_CONV_CONV_H

#include "kernels/conv/nibbles.h"
#include "kernels/map/map.h"
#include "kernels/table.h"

#include <tactus/nn.h>

enum {
    TAC_CONV_WINDOW_AXES = 3,
    TAC_CONV_MAX_TERMS = 32,
    TAC_CONV_MAX_TAPS = 1 << 20,
    TAC_CONV_BIAS_SLACK = 2 * TAC_MOST_LANES /* Floats that may be read after a bias or scale. */
};

enum { TAC_CONV_DEPTH, TAC_CONV_BEFORE }; /* Among the step's sizes. */

typedef enum tac_conv_kind { TAC_CONV_DENSE, TAC_CONV_DEPTHWISE, TAC_CONV_MAX_POOL } tac_conv_kind;

typedef struct tac_conv_window {
    int64_t size[TAC_CONV_WINDOW_AXES], stride[TAC_CONV_WINDOW_AXES],
        dilation[TAC_CONV_WINDOW_AXES];
} tac_conv_window;

static inline int64_t tac_conv_taps(const tac_conv_window *window)
{
    return window->size[0] * window->size[1] * window->size[2];
}

typedef enum tac_activation_kind {
    TAC_ACTIVATE_NOT,
    TAC_ACTIVATE_CLAMP, /* clamp(x), from least to greatest */
    TAC_ACTIVATE_LEAK,  /* max(x, slope x), for a slope from 0 to 1 */
    TAC_ACTIVATE_TANH,
    TAC_ACTIVATE_SIGMOID,     /* sigmoid(slope x) */
    TAC_ACTIVATE_SWISH,       /* x sigmoid(slope x) */
    TAC_ACTIVATE_CUBIC_SWISH, /* x sigmoid(slope x + cubic x^3), which stands in for GELU */
    TAC_ACTIVATE_HARD_SWISH,  /* x gain clamp(slope x + offset) */
    TAC_ACTIVATE_GELU         /* x (1 + erf(slope x)) / 2 */
} tac_activation_kind;

/* What is done to a tile of sums before it is stored. */
typedef struct tac_activation {
    tac_activation_kind kind;
    float least, greatest, slope;
    float cubic, gain, offset;
} tac_activation;

/* One term, at likely sizes. */
typedef struct tac_conv_problem {
    tac_op op;
    tac_conv_kind kind;
    tac_conv_window window;
    bool padded;  /* Along the last axis. */
    bool streams; /* So that any call may be for a single frame. */
    int64_t groups;
    int64_t channels, depth; /* Of one group of the result; and the inputs to each result. */
    bool flexible_channels, flexible_depth;

    int position_axes;      /* Of the result. */
    int64_t height, length; /* The last two of them. */
    double results, inputs; /* Elements. */
    int64_t input_channels;
    bool only_channels_last; /* As the columns of a matrix product are. */
    tac_layout input_layout;

    /* The type of constant weights, which may then be packed in any way; otherwise 0. */
    tac_dtype constant_weights;
    bool nibbles; /* Those are codes of 4 bits, in blocks. Such a term is its step's only one. */
    bool precise; /* The products must be the ones written. */
} tac_conv_problem;

/* See winograd.h. All zero for a layer that is computed otherwise. */
typedef struct tac_winograd_method {
    int form;
    int64_t group_outputs;
    int64_t inputs, outputs; /* Of a bundle, with their padding. The last may have fewer. */
} tac_winograd_method;

/* The family's own notes on how it will compute a step. */
typedef struct tac_conv_method {
    tac_winograd_method winograd;
    bool planar; /* Vectors run along positions, if there are enough, and not along channels. */
    bool sums_nibbles;   /* A position or two may take such weights unscaled, a block at a time. */
    bool stages_padding; /* Short lines are copied out with their padding, not cut into segments. */
    /* Weights are [group][panel][row][width], where the rows run through the terms, their taps and
     * their input channels. A depthwise layer has one panel, with a row for each tap. */
    int64_t groups, width;
} tac_conv_method;

typedef struct tac_conv_choice {
    const tac_kernel *kernel;
    tac_conv_method method;
    /* Packed weights are of this type. Each group's channels, rounded up to the multiple, have as
     * many each as the depth and `extra_depth`. */
    tac_dtype packed_dtype;
    int64_t channel_multiple, extra_depth;
    const char *name; /* Of the step, if not the kernel's. */
} tac_conv_choice;

/* Rough cycles for a term whose input, and whose result, have these layouts. With -1 for either,
 * it is taken to have whichever suits. */
double tac_conv_cycles(const tac_kernels *kernels, const tac_conv_problem *term, int input,
                       int result);

/* The same to turn this many elements from one layout to the other. */
double tac_cycles_to_turn(const tac_kernels *kernels, double elements, int64_t channels);

/* Whether a term has a quicker method, which summing it with others would rule out. */
bool tac_conv_is_better_alone(const tac_kernels *kernels, const tac_conv_problem *term);

tac_conv_choice tac_conv_choose(const tac_kernels *kernels, const tac_conv_problem *terms,
                                size_t count, tac_layout result);

/* The pack kernel (packed [batch..., elements], weights [batch..., channel, depth...]) packs one
 * term's weights. Its parameters are the method. */
enum { TAC_PACK_DEPTH, TAC_PACK_DEPTH_BEFORE }; /* Its sizes: of all terms, and of earlier ones. */

/* The tiles do the first two themselves. */
typedef enum tac_epilogue_kind {
    TAC_EPILOGUE_STORE,
    TAC_EPILOGUE_ADD_SKIP, /* Its last result is the value plus its last operand. */
    TAC_EPILOGUE_MAP
} tac_epilogue_kind;

typedef struct tac_conv_params {
    tac_conv_kind kind;
    tac_conv_method method;
    bool has_weights, has_residual;
    int term_count;
    const tac_conv_window *windows;
    const float *bias;  /* For each channel, or NULL. */
    const float *scale; /* The same. With it, the bias comes after it. */
    tac_activation activation;
    tac_epilogue_kind epilogue_kind;
    const tac_map_program *epilogue;
    const tac_nibble_format *nibbles; /* Of weights that are packed as u32; otherwise NULL. */
} tac_conv_params;

/* For tac_kernel_sgemm, whose operands are packed matrices: the product and its two factors. */
typedef struct tac_sgemm_params {
    void (*sgemm)(int, int, int, int, int, int, float, const float *, int, const float *, int,
                  float, float *, int);
} tac_sgemm_params;

#endif
