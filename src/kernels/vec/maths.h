/* The functions that networks spend their time in, inline, and a way out to the rest.
 * The coefficients are minimax fits of the relative error; tests hold each to its bound. */
#ifndef TAC_KERNELS_VEC_MATHS_H
#define TAC_KERNELS_VEC_MATHS_H

#include "kernels/vec/vec.h"

#define tac_precise_maths TAC_MAP_ISA(tac_precise_maths)

/* x[i] = op(x[i]), or pow(x[i], y[i]), to 1 or 2 ULP, for `count` whole vectors. */
void tac_precise_maths(tac_op op, float *x, const float *y, int count) TAC_RT;

TAC_INLINE vec vec_precisely(tac_op op, vec x)
{
    float lanes[VEC_LANES];
    vec_store(lanes, x);
    tac_precise_maths(op, lanes, NULL, 1);
    return vec_load(lanes);
}

/* c[0] + c[1] x + ... */
TAC_INLINE vec vec_polynomial(vec x, const float *c, int degree)
{
    vec sum = vec_splat(c[degree]);
    TAC_UNROLLED(i, degree)
        sum = vec_fma(sum, x, vec_splat(c[degree - 1 - i]));
    return sum;
}

/* tanh(x) is x times the first polynomial in x * x, over the second. */
static const float vec_tanh_odd[] = {1, 0.134467945F, 0.0035743129F, 2.19391168e-05F,
                                     1.529245e-08F};
static const float vec_tanh_even[] = {1, 0.467801243F, 0.0261748023F, 0.00034157178F,
                                      8.54768984e-07F};

/* Within 6 ULP. With FMA, the fit is exactly 1 at the clamp and below 1 before it; and scaling the
 * denominator's first coefficient to 1 moves an operation from the FMA units to the adders. */
TAC_INLINE vec vec_tanh(vec x)
{
    const float limit = VEC_HAS_FMA ? 7.90972424F : 9.0F,
                scale = VEC_HAS_FMA ? vec_tanh_even[4] : 1;
    x = vec_clamp(x, -limit, limit);
    vec square = x * x;
    vec odd =
        vec_fma(square, vec_splat(vec_tanh_odd[4] / scale), vec_splat(vec_tanh_odd[3] / scale));
    vec even = square * (vec_tanh_even[4] / scale) + vec_tanh_even[3] / scale;
    TAC_UNROLLED(i, 3) {
        odd = vec_fma(odd, square, vec_splat(vec_tanh_odd[2 - i] / scale));
        even = vec_fma(even, square, vec_splat(vec_tanh_even[2 - i] / scale));
    }
    vec y = x * odd / even;
    return VEC_HAS_FMA ? y : vec_clamp(y, -1, 1);
}

/* Within 8 ULP. */
TAC_INLINE vec vec_erf(vec x)
{
    const float odd[] = {1.12837923F,    0.189160421F,    0.0526018143F,
                         0.00371657754F, 0.000284564245F, 2.07041012e-06F};
    const float even[] = {
        1, 0.500972033F, 0.113610119F, 0.0148710515F, 0.00115206069F, 3.82844228e-05F};
    x = vec_clamp(x, -4.5F, 4.5F);
    vec square = x * x;
    return vec_clamp(x * vec_polynomial(square, odd, 5) / vec_polynomial(square, even, 5), -1, 1);
}

/* Splits exp(x), for |x| < 128, into the result and 2 to the power of the low bits of `*power`. */
TAC_INLINE vec vec_exp_fraction(vec x, ivec *power)
{
    const float c[] = {1, 0.999999702F, 0.499991506F, 0.166676357F, 0.0418979302F, 0.00829031505F};
    const vec shift = vec_splat(0x1.8p23F);
    vec shifted = vec_fma(x, vec_splat(1.44269504F), shift), whole = shifted - shift;
    vec rest = vec_fma(whole, vec_splat(-0.693359375F), x);
    rest = vec_fma(whole, vec_splat(2.12194440e-4F), rest);
    *power = (ivec)shifted - (ivec)shift;
    return vec_polynomial(rest, c, 5);
}

/* For powers from -127, which gives 0, to 128, which gives infinity. */
TAC_INLINE vec vec_two_to(ivec power)
{
    typedef uint32_t bits __attribute__((vector_size(sizeof(vec))));
    return (vec)(((bits)power + 127) << 23);
}

/* Within 3 ULP. */
TAC_INLINE vec vec_exp(vec x)
{
    ivec power;
    vec fraction = vec_exp_fraction(vec_clamp(x, -105, 89), &power);
    ivec half = power >> 1;
    return fraction * vec_two_to(half) * vec_two_to(power - half);
}

/* The same, and quicker, for x <= 0. */
TAC_INLINE vec vec_exp_of_negative(vec x)
{
    ivec power;
    vec fraction = vec_exp_fraction(vec_max(vec_splat(-88), x), &power);
    return fraction * vec_two_to(power);
}

/* Within 4 ULP. */
TAC_INLINE vec vec_sigmoid(vec x)
{
    ivec power;
    vec fraction = vec_exp_fraction(vec_clamp(-x, -88, 88.7F), &power);
    return 1 / vec_fma(fraction, vec_two_to(power), vec_splat(1));
}

#endif
