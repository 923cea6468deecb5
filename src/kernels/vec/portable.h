/* Any CPU: the compiler turns these into SSE2, or whatever its baseline has. See vec.h. */
#include <math.h>

#ifndef TAC_PORTABLE_LANES /* Tests widen it, to try a width that their CPU lacks. */
#define TAC_PORTABLE_LANES 4
#endif

enum { VEC_LANES = TAC_PORTABLE_LANES, VEC_REGISTERS = 16, VEC_HAS_FMA = 0 };

typedef float vec __attribute__((vector_size(4 * VEC_LANES)));
typedef int32_t ivec __attribute__((vector_size(4 * VEC_LANES)));

/* The body of a function whose result has `expression` in lane i. */
#define VEC_BY_LANE(expression)                                                                    \
    vec result = {0};                                                                              \
    TAC_UNROLLED(i, VEC_LANES)                                                                     \
        result[i] = (expression);                                                                  \
    return result

TAC_INLINE vec vec_splat(float x)
{
    return x - (vec){0};
}

TAC_INLINE vec vec_load_first(const float *p, int64_t n)
{
    VEC_BY_LANE(i < n ? p[i] : 0);
}

TAC_INLINE void vec_store_first(float *p, vec v, int64_t n)
{
    TAC_UNROLLED(i, VEC_LANES)
        if (i < n)
            p[i] = v[i];
}

TAC_INLINE vec vec_load_f16(const uint16_t *p)
{
    VEC_BY_LANE(tac_half_to_float(p[i]));
}

TAC_INLINE vec vec_load_u8(const uint8_t *p)
{
    VEC_BY_LANE(p[i]);
}

TAC_INLINE vec vec_load_i8(const int8_t *p)
{
    VEC_BY_LANE(p[i]);
}

TAC_INLINE vec vec_load_u16(const uint16_t *p)
{
    VEC_BY_LANE(p[i]);
}

TAC_INLINE vec vec_load_i16(const int16_t *p)
{
    VEC_BY_LANE(p[i]);
}

TAC_INLINE void vec_store_f16(uint16_t *p, vec v)
{
    for (int i = 0; i < VEC_LANES; i++)
        p[i] = tac_float_to_half(v[i]);
}

TAC_INLINE void vec_store_u8(uint8_t *p, vec v)
{
    TAC_UNROLLED(i, VEC_LANES)
        p[i] = (uint8_t)v[i];
}

TAC_INLINE void vec_store_i8(int8_t *p, vec v)
{
    TAC_UNROLLED(i, VEC_LANES)
        p[i] = (int8_t)v[i];
}

TAC_INLINE vec vec_fma(vec a, vec b, vec c)
{
    return a * b + c;
}

TAC_INLINE vec vec_select(ivec mask, vec if_set, vec if_clear)
{
    return (vec)((mask & (ivec)if_set) | (~mask & (ivec)if_clear));
}

TAC_INLINE vec vec_min(vec a, vec b)
{
    return vec_select(a < b, a, b);
}

TAC_INLINE vec vec_max(vec a, vec b)
{
    return vec_select(a > b, a, b);
}

TAC_INLINE vec vec_sqrt(vec x)
{
    VEC_BY_LANE(sqrtf(x[i]));
}

TAC_INLINE vec vec_with_sign_of(vec magnitude, vec x)
{
    return (vec)(((ivec)magnitude & INT32_MAX) | ((ivec)x & INT32_MIN));
}

/* Floats from 2^23 up are whole, so adding that rounds. */
TAC_INLINE vec vec_round(vec x)
{
    vec magnitude = (vec)((ivec)x & INT32_MAX);
    vec rounded = magnitude + 0x1p23F - 0x1p23F;
    return vec_select(magnitude < 0x1p23F, vec_with_sign_of(rounded, x), x);
}

TAC_INLINE vec vec_floor(vec x)
{
    vec nearest = vec_round(x);
    return vec_select(nearest > x, nearest - 1, nearest);
}

TAC_INLINE vec vec_ceil(vec x)
{
    return -vec_floor(-x);
}

TAC_INLINE vec vec_trunc(vec x)
{
    return vec_with_sign_of(vec_floor((vec)((ivec)x & INT32_MAX)), x);
}

TAC_INLINE float vec_sum(vec v)
{
    float sum = v[0];
    TAC_UNROLLED(i, VEC_LANES - 1)
        sum += v[i + 1];
    return sum;
}

TAC_INLINE float vec_greatest(vec v)
{
    float greatest = v[0];
    TAC_UNROLLED(i, VEC_LANES)
        greatest = greatest > v[i] ? greatest : v[i];
    return greatest;
}

TAC_INLINE uint32_t vec_mask_bits(ivec mask)
{
    uint32_t bits = 0;
    TAC_UNROLLED(i, VEC_LANES)
        bits |= (uint32_t)mask[i] & 1U << i;
    return bits;
}

TAC_INLINE bool vec_any(ivec mask)
{
    int32_t any = 0;
    TAC_UNROLLED(i, VEC_LANES)
        any |= mask[i];
    return any != 0;
}

TAC_INLINE vec vec_column(const vec *rows, int column)
{
    VEC_BY_LANE(rows[i][column]);
}

TAC_INLINE void vec_transpose(vec *rows)
{
    vec columns[VEC_LANES];
    TAC_UNROLLED(i, VEC_LANES)
        columns[i] = vec_column(rows, i);
    memcpy(rows, columns, sizeof columns);
}
