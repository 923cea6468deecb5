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

TAC_INLINE vec vec_splat(float x)
{
    return x - (vec){0};
}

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

TAC_INLINE ivec vec_widen_u16(const uint16_t *p)
{
#ifdef __SSE2__
    return (ivec)_mm_unpacklo_epi16(_mm_loadu_si64(p), _mm_setzero_si128());
#else
    ivec wide = {0};
    TAC_UNROLLED(i, VEC_LANES)
        wide[i] = p[i];
    return wide;
#endif
}

TAC_INLINE ivec vec_widen_u8(const uint8_t *p)
{
#ifdef __SSE2__
    int32_t four;
    memcpy(&four, p, sizeof four);
    __m128i zero = _mm_setzero_si128();
    return (ivec)_mm_unpacklo_epi16(_mm_unpacklo_epi8(_mm_cvtsi32_si128(four), zero), zero);
#else
    ivec wide = {0};
    TAC_UNROLLED(i, VEC_LANES)
        wide[i] = p[i];
    return wide;
#endif
}

/* tac_half_to_float, without its branches. */
TAC_INLINE vec vec_load_f16(const uint16_t *p)
{
    ivec half = vec_widen_u16(p), magnitude = half & 0x7fff;
    ivec rebias = (127 - 15) + ((magnitude >= 0x7c00) & (127 - 15));
    vec small = __builtin_convertvector(magnitude, vec) * 0x1p-24F;
    vec value = vec_select(magnitude < 0x400, small, (vec)((magnitude << 13) + (rebias << 23)));
    return (vec)((ivec)value | ((half > 0x7fff) & INT32_MIN));
}

TAC_INLINE vec vec_load_u8(const uint8_t *p)
{
    return __builtin_convertvector(vec_widen_u8(p), vec);
}

TAC_INLINE vec vec_load_i8(const int8_t *p)
{
    return __builtin_convertvector((vec_widen_u8((const uint8_t *)p) ^ 0x80) - 0x80, vec);
}

TAC_INLINE vec vec_load_u16(const uint16_t *p)
{
    return __builtin_convertvector(vec_widen_u16(p), vec);
}

TAC_INLINE vec vec_load_i16(const int16_t *p)
{
    return __builtin_convertvector((vec_widen_u16((const uint16_t *)p) ^ 0x8000) - 0x8000, vec);
}

/* tac_float_to_half, likewise. */
TAC_INLINE void vec_store_f16(uint16_t *p, vec v)
{
    ivec magnitude = (ivec)v & INT32_MAX;
    ivec normal = (magnitude - ((127 - 15) << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
    ivec small = (ivec)((vec)magnitude + 0.5F) & 0x7ff;
    ivec huge = 0x7c00 | ((magnitude > 0x7f800000) & 0x200);
    vec finite = vec_select(magnitude < (127 - 14) << 23, (vec)small, (vec)normal);
    ivec half = (ivec)vec_select(magnitude < (127 + 16) << 23, finite, (vec)huge);
    half |= (ivec)v >> 16 & ~0x7fff; /* As a signed number, it fits 16 bits. */
#ifdef __SSE2__
    _mm_storeu_si64(p, _mm_packs_epi32((__m128i)half, (__m128i)half));
#else
    TAC_UNROLLED(i, VEC_LANES)
        p[i] = (uint16_t)half[i];
#endif
}

TAC_INLINE void vec_store_u8(uint8_t *p, vec v)
{
    ivec bytes = __builtin_convertvector(v, ivec) & 0xff;
#ifdef __SSE2__
    __m128i halves = _mm_packs_epi32((__m128i)bytes, (__m128i)bytes);
    int32_t four = _mm_cvtsi128_si32(_mm_packus_epi16(halves, halves));
    memcpy(p, &four, sizeof four);
#else
    TAC_UNROLLED(i, VEC_LANES)
        p[i] = (uint8_t)bytes[i];
#endif
}

TAC_INLINE void vec_store_i8(int8_t *p, vec v)
{
    vec_store_u8((uint8_t *)p, v);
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
#ifdef __SSE2__
    return (uint32_t)_mm_movemask_ps((vec)mask);
#else
    uint32_t bits = 0;
    TAC_UNROLLED(i, VEC_LANES)
        bits |= (uint32_t)mask[i] & 1U << i;
    return bits;
#endif
}

TAC_INLINE bool vec_any(ivec mask)
{
    return vec_mask_bits(mask) != 0;
}

TAC_INLINE vec vec_column(const vec *rows, int column)
{
    VEC_BY_LANE(rows[i][column]);
}

TAC_INLINE void vec_transpose(vec *rows)
{
#ifdef __SSE2__
    _MM_TRANSPOSE4_PS(rows[0], rows[1], rows[2], rows[3]);
#else
    vec columns[VEC_LANES];
    TAC_UNROLLED(i, VEC_LANES)
        columns[i] = vec_column(rows, i);
    memcpy(rows, columns, sizeof columns);
#endif
}
