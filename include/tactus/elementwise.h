/* Operators that work element by element. Operands broadcast as in NumPy and must have one type:
 * nothing converts without tac_cast. Every function here is [not real-time safe]. */
#ifndef TACTUS_ELEMENTWISE_H
#define TACTUS_ELEMENTWISE_H

#include <tactus/graph.h>

TAC_BEGIN_C

/* To an integer, it drops any fraction and saturates; NaN gives 0. To bool, it tests for non-zero.
 */
TAC_API tac_value tac_cast(tac_value x, tac_dtype dtype);
/* The same bits as another type of the same size. */
TAC_API tac_value tac_bitcast(tac_value x, tac_dtype dtype);

/* Arithmetic, on floats and integers. Integers wrap around. */
TAC_API tac_value tac_add(tac_value a, tac_value b);
TAC_API tac_value tac_sub(tac_value a, tac_value b);
TAC_API tac_value tac_mul(tac_value a, tac_value b);
/* Integer division rounds towards zero; by zero it gives 0, as do the two remainders. */
TAC_API tac_value tac_div(tac_value a, tac_value b);
TAC_API tac_value tac_rem(tac_value a, tac_value b); /* With the sign of a, as C's. */
TAC_API tac_value tac_mod(tac_value a, tac_value b); /* With the sign of b, as Python's. */
TAC_API tac_value tac_pow(tac_value a, tac_value b);
/* NaN wins in min, max and clip. Either bound of clip may be none. */
TAC_API tac_value tac_min(tac_value a, tac_value b);
TAC_API tac_value tac_max(tac_value a, tac_value b);
TAC_API tac_value tac_clip(tac_value x, tac_value low, tac_value high);
TAC_API tac_value tac_fma(tac_value a, tac_value b, tac_value c); /* a * b + c */
TAC_API tac_value tac_neg(tac_value x);
TAC_API tac_value tac_abs(tac_value x);
TAC_API tac_value tac_sign(tac_value x);

/* Maths, on floats. */
TAC_API tac_value tac_floor(tac_value x);
TAC_API tac_value tac_ceil(tac_value x);
TAC_API tac_value tac_round(tac_value x); /* Halves go to the even neighbour. */
TAC_API tac_value tac_reciprocal(tac_value x);
TAC_API tac_value tac_sqrt(tac_value x);
TAC_API tac_value tac_rsqrt(tac_value x);
TAC_API tac_value tac_exp(tac_value x);
TAC_API tac_value tac_exp2(tac_value x);
TAC_API tac_value tac_expm1(tac_value x);
TAC_API tac_value tac_log(tac_value x);
TAC_API tac_value tac_log1p(tac_value x);
TAC_API tac_value tac_erf(tac_value x);
TAC_API tac_value tac_sin(tac_value x);
TAC_API tac_value tac_cos(tac_value x);
TAC_API tac_value tac_tan(tac_value x);
TAC_API tac_value tac_asin(tac_value x);
TAC_API tac_value tac_acos(tac_value x);
TAC_API tac_value tac_atan(tac_value x);
TAC_API tac_value tac_sinh(tac_value x);
TAC_API tac_value tac_cosh(tac_value x);
TAC_API tac_value tac_tanh(tac_value x);
TAC_API tac_value tac_asinh(tac_value x);
TAC_API tac_value tac_acosh(tac_value x);
TAC_API tac_value tac_atanh(tac_value x);

/* Comparisons give bool. */
TAC_API tac_value tac_equal(tac_value a, tac_value b);
TAC_API tac_value tac_not_equal(tac_value a, tac_value b);
TAC_API tac_value tac_less(tac_value a, tac_value b);
TAC_API tac_value tac_less_equal(tac_value a, tac_value b);
TAC_API tac_value tac_greater(tac_value a, tac_value b);
TAC_API tac_value tac_greater_equal(tac_value a, tac_value b);
TAC_API tac_value tac_is_nan(tac_value x);
TAC_API tac_value tac_is_inf(tac_value x);

/* Logic on bool, and bit by bit on integers. */
TAC_API tac_value tac_and(tac_value a, tac_value b);
TAC_API tac_value tac_or(tac_value a, tac_value b);
TAC_API tac_value tac_xor(tac_value a, tac_value b);
TAC_API tac_value tac_not(tac_value x);
/* A count that is negative, or the type's width or more, shifts every bit out. */
TAC_API tac_value tac_shift_left(tac_value a, tac_value b);
TAC_API tac_value tac_shift_right(tac_value a, tac_value b);
TAC_API tac_value tac_select(tac_value condition, tac_value if_true, tac_value if_false);

/* Activations. tac_relu and tac_prelu take signed integers too. */
TAC_API tac_value tac_relu(tac_value x);
TAC_API tac_value tac_relu6(tac_value x);
TAC_API tac_value tac_leaky_relu(tac_value x, float slope);
TAC_API tac_value tac_prelu(tac_value a, tac_value b); /* a, times the slope b where a < 0. */
TAC_API tac_value tac_thresholded_relu(tac_value x, float threshold); /* x if above, else 0 */
TAC_API tac_value tac_elu(tac_value x, float alpha);
TAC_API tac_value tac_sigmoid(tac_value x);
TAC_API tac_value tac_hard_sigmoid(tac_value x, float alpha,
                                   float beta); /* alpha x + beta, in 0..1 */
TAC_API tac_value tac_hard_swish(tac_value x);
TAC_API tac_value tac_silu(tac_value x);
TAC_API tac_value tac_softplus(tac_value x);
TAC_API tac_value tac_softsign(tac_value x);
TAC_API tac_value tac_scaled_tanh(tac_value x, float alpha, float beta); /* alpha tanh(beta x) */

typedef enum tac_gelu_form { TAC_GELU_EXACT, TAC_GELU_TANH, TAC_GELU_SIGMOID } tac_gelu_form;
TAC_API tac_value tac_gelu(tac_value x, tac_gelu_form form);

/* round(x / scale) + zero_point, saturated to the zero point's type; and (x - zero_point) * scale,
 * in the scale's type. The two broadcast to x, or divide an axis of it into equal blocks.
 * The zero point of tac_dequantize has the type of x or of the scale, or is none for 0. */
TAC_API tac_value tac_quantize(tac_value x, tac_value scale, tac_value zero_point);
TAC_API tac_value tac_dequantize(tac_value x, tac_value scale, tac_value zero_point);

TAC_END_C

#endif
