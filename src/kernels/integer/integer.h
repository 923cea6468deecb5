/* The family for quantised tensors, whose elements are *codes* of 8 bits.
 *
 * Its product kernel does convolutions and matrix products, and takes the maxima of windows:
 *
 *     sums   = the sum of (input - its zero point) * (weight - its zero point), exact in 32 bits
 *     floats = clamp(sums * scale + bias)
 *     codes  = clamp(round(sums * scale + bias) + zero point)
 *
 * and its result is one of the three, as its type says. As in conv.h, the results and the input
 * have their channels on axis 0, and the window slides over their last three axes. The step's sizes
 * are the padding before those.
 *
 * Its operands are the result, or its epilogue's, and then the node's up to the bias, as
 * base/integers.h lists them. The weights are packed along axis 0; their other strides are those of
 * a batch. */
#ifndef TAC_KERNELS_INTEGER_INTEGER_H
#define TAC_KERNELS_INTEGER_INTEGER_H

#include "base/integers.h"
#include "kernels/conv/conv.h"

/* What makes a code unsigned, keeping the order. Kernels work on unsigned ones. */
static inline uint8_t tac_sign_flip(tac_dtype dtype)
{
    return dtype == TAC_I8 ? 0x80 : 0;
}

/* The zero point and the limits of a result, as unsigned codes. */
typedef struct tac_code_range {
    uint8_t zero, least, greatest;
} tac_code_range;

typedef struct tac_integer_params {
    tac_conv_kind kind;
    tac_conv_window window;
    int64_t groups;
    bool winograd;
    bool asymmetric; /* The weights may have a zero point other than the middle of their type. */
    int parts;       /* The signed bytes that may be needed to sum to a centred depthwise weight. */

    bool dynamic;     /* The input's scale multiplies the others. */
    bool finds_range; /* It works out that scale and the zero point, and ignores those operands. */

    tac_dtype result;
    float least, greatest;           /* Of floats. */
    tac_code_range codes;            /* Of codes. */
    const tac_map_program *epilogue; /* Floats always have one... */
    bool only_stores;                /* ...though it may do no more than this. */
    const uint8_t *table;            /* If not NULL, each code is then looked up in this. */
} tac_integer_params;

/* Whether the taps along an axis are so far apart that each has its inputs staged by themselves. */
static inline bool tac_taps_are_apart(const tac_conv_window *window, int axis)
{
    enum { WIDEST_GAP = 8 };
    return window->size[axis] == 1 ||
           window->dilation[axis] >
               WIDEST_GAP * tac_gcd(window->stride[axis], window->dilation[axis]);
}

/* Inputs that no window reads are not staged: along the axis, one in this many is. */
static inline int64_t tac_sampling_step(const tac_conv_window *window, int axis)
{
    return tac_gcd(window->stride[axis],
                   tac_taps_are_apart(window, axis) ? 0 : window->dilation[axis]);
}

/* The taps whose inputs lie end to end in a band, and make one *run* of a dense product. */
static inline int64_t tac_taps_in_run(const tac_conv_window *window)
{
    return window->dilation[2] == tac_sampling_step(window, 2) ? window->size[2] : 1;
}

/* Completes the parameters with how the kernel will compute a product at these likely sizes.
 * `zeros` are the weights' zero points, or NULL if only a call knows them. */
void tac_choose_integer_method(const tac_kernel *kernel, const tac_conv_problem *problem,
                               const tac_tensor *zeros, tac_integer_params *params);

/* The pack kernel (packed [batch..., words], weights [batch..., channel, taps..., input channel],
 * their zero points [channel or 1]) has the product's parameters. Each group's channels are rounded
 * up to the kernel's lanes, and there is one more vector of them. */
enum { TAC_INTEGER_HEADER_WORDS = 2, TAC_WINOGRAD_POINTS = 16 };

/* What a channel of them takes, at any instruction set. */
static inline int64_t tac_most_packed_words(const tac_integer_params *params,
                                            int64_t input_channels)
{
    if (params->winograd)
        return TAC_WINOGRAD_POINTS * (TAC_INTEGER_HEADER_WORDS + input_channels / 2);
    const int64_t *size = params->window.size;
    int64_t lines = size[0] * size[1], in_run = tac_taps_in_run(&params->window);
    int64_t in_column = tac_max64(tac_ceil_div(lines, 2), tac_ceil_div(lines, 4) * params->parts);
    return TAC_INTEGER_HEADER_WORDS +
           (params->kind == TAC_CONV_DEPTHWISE
                ? in_column * size[2]
                : lines * size[2] / in_run * tac_ceil_div(in_run * input_channels, 4));
}

/* The dynamic_range kernel (scale, zero point, floats) finds the same for tasks that run at once.
 */

/* The codes kernel works element by element. Its operands are the result and one source, which it
 * looks up in the table if there is one, or two, which it adds:
 *
 *     result = clamp(round(a * gains[0] + b * gains[1] + offset) + zero point)
 *
 * There, a and b are unsigned. The table is indexed by a code's bits. */
typedef struct tac_codes_params {
    const uint8_t *table;
    bool is_given_table; /* As one more operand, in place of that one. */
    float gains[2], offset;
    tac_code_range codes;
} tac_codes_params;

#endif
