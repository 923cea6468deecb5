/* Any CPU: the compiler turns these into SSE2, or whatever its baseline has. See vec.h. */
#include <math.h>

enum { VEC_LANES = 4, VEC_REGISTERS = 16, VEC_HAS_FMA = 0 };

typedef float vec __attribute__((vector_size(4 * VEC_LANES)));
typedef int32_t ivec __attribute__((vector_size(4 * VEC_LANES)));

/* gcc does not find the one SSE instruction for a few of these, so they name it. */
#ifdef __SSE2__
#include <emmintrin.h>
#endif

/* The body of a function whose result has `expression` in lane i. */
#define VEC_BY_LANE(expression)                                                                    \
    vec result = {0};                                                                              \
    TAC_UNROLLED(i, VEC_LANES)                                                                     \
        result[i] = (expression);                                                                  \
    return result

TAC_INLINE vec vec_select(ivec mask, vec if_set, vec if_clear)
{
    return (vec)((mask & (ivec)if_set) | (~mask & (ivec)if_clear));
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

TAC_INLINE ivec vec_widen(const void *p, tac_dtype dtype)
{
    bool bytes = tac_item_size(dtype) == 1;
#ifdef __SSE2__
    int32_t four;
    memcpy(&four, p, sizeof four);
    __m128i zero = _mm_setzero_si128();
    __m128i words = bytes ? _mm_unpacklo_epi8(_mm_cvtsi32_si128(four), zero) : _mm_loadu_si64(p);
    ivec wide = (ivec)_mm_unpacklo_epi16(words, zero);
#else
    ivec wide = {0};
    TAC_UNROLLED(i, VEC_LANES)
        wide[i] = bytes ? ((const uint8_t *)p)[i] : ((const uint16_t *)p)[i];
#endif
    int32_t sign = dtype == TAC_I8 ? 0x80 : dtype == TAC_I16 ? 0x8000 : 0;
    return (wide ^ sign) - sign;
}

#include "kernels/vec/halves.h"

TAC_INLINE void vec_store_f16(uint16_t *p, vec v)
{
    ivec half = vec_to_halves(v);
#ifdef __SSE2__
    _mm_storeu_si64(p, _mm_packs_epi32((__m128i)half, (__m128i)half));
#else
    TAC_UNROLLED(i, VEC_LANES)
        p[i] = (uint16_t)half[i];
#endif
}

TAC_INLINE void vec_store_bytes(void *p, vec v)
{
    ivec bytes = __builtin_convertvector(v, ivec) & 0xff;
#ifdef __SSE2__
    __m128i halves = _mm_packs_epi32((__m128i)bytes, (__m128i)bytes);
    int32_t four = _mm_cvtsi128_si32(_mm_packus_epi16(halves, halves));
    memcpy(p, &four, sizeof four);
#else
    TAC_UNROLLED(i, VEC_LANES)
        ((uint8_t *)p)[i] = (uint8_t)bytes[i];
#endif
}

TAC_INLINE vec vec_fma(vec a, vec b, vec c)
{
    return a * b + c;
}

TAC_INLINE vec vec_min(vec a, vec b)
{
#ifdef __SSE2__
    return _mm_min_ps(a, b);
#else
    return vec_select(a < b, a, b);
#endif
}

TAC_INLINE vec vec_max(vec a, vec b)
{
#ifdef __SSE2__
    return _mm_max_ps(a, b);
#else
    return vec_select(a > b, a, b);
#endif
}

TAC_INLINE vec vec_sqrt(vec x)
{
#ifdef __SSE2__
    return _mm_sqrt_ps(x);
#else
    VEC_BY_LANE(sqrtf(x[i]));
#endif
}

/* Floats from 2^23 up are whole, so adding that rounds. */
TAC_INLINE vec vec_round(vec x)
{
    vec magnitude = (vec)((ivec)x & INT32_MAX);
    ivec rounded = (ivec)(magnitude + 0x1p23F - 0x1p23F);
    return vec_select(magnitude < 0x1p23F, (vec)(rounded | ((ivec)x & INT32_MIN)), x);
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
#ifdef __SSE2__
    return (uint32_t)_mm_movemask_ps((vec)mask);
#else
    uint32_t bits = 0;
    TAC_UNROLLED(i, VEC_LANES)
        bits |= (uint32_t)mask[i] & 1U << i;
    return bits;
#endif
}

TAC_INLINE void vec_transpose(vec *rows)
{
#ifdef __SSE2__
    _MM_TRANSPOSE4_PS(rows[0], rows[1], rows[2], rows[3]);
#else
    vec columns[VEC_LANES] = {0};
    TAC_UNROLLED(i, VEC_LANES)
        TAC_UNROLLED(j, VEC_LANES)
            columns[i][j] = rows[j][i];
    memcpy(rows, columns, sizeof columns);
#endif
}
