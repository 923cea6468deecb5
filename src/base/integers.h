/* The operands of the nodes that compute on codes, which are integers of 8 bits. Only the optimiser
 * makes them, and each states its own type.
 *
 * integer_conv and integer_matmul have the operands below, and otherwise are as conv and matmul:
 *
 *     i32     sum((x - x_zero) * (weights - weight_zero)), which wraps
 *     f32     that * scale + bias, clamped
 *     codes   round(that * scale + bias) + zero, clamped, and then looked up in the table if any
 *
 * If x has neither scale nor zero point, it is quantised to u8 by those that just cover its range
 * and 0, and `scale` is multiplied by that scale.
 *
 * integer_pool (x): the maximum of each window.
 * look_up (x, table [256]): indexed by the bits of x.
 * integer_add (a, b, [gain, zero] of each, limits): the codes of the sum of (code - zero) * gain.
 */
#ifndef TAC_BASE_INTEGERS_H
#define TAC_BASE_INTEGERS_H

enum {
    TAC_INTEGER_X,       /* Codes, or f32 that is quantised as it is read... */
    TAC_INTEGER_WEIGHTS, /* Codes. */
    TAC_INTEGER_X_SCALE, /* ...with this scalar... */
    TAC_INTEGER_X_ZERO,  /* ...and this, which has the type of x's codes. */
    TAC_INTEGER_SCALE,   /* These three are vectors: for each channel, or for all. */
    TAC_INTEGER_BIAS,
    TAC_INTEGER_WEIGHT_ZERO,
    TAC_INTEGER_LIMITS, /* A constant of f32: the result's least, greatest and zero. */
    TAC_INTEGER_TABLE,  /* Optional. */
    TAC_INTEGER_OPERANDS
};

#endif
