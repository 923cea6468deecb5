/* AVX-512 F, BW, DQ and VL, the parts that came with Skylake. See vec.h. */
#include <immintrin.h>

enum { VEC_LANES = 16, VEC_REGISTERS = 32, VEC_HAS_FMA = 1 };
#define VEC_AVX512
#define VEC_SLEEF(function, accuracy) Sleef_##function##f16_##accuracy##avx512f

typedef float vec __attribute__((vector_size(64)));
typedef int32_t ivec __attribute__((vector_size(64)));

TAC_INLINE __mmask16 vec_first_lanes(int64_t n)
{
    return (__mmask16)((1U << n) - 1);
}

TAC_INLINE vec vec_load_first(const float *p, int64_t n)
{
    return _mm512_maskz_loadu_ps(vec_first_lanes(n), p);
}

TAC_INLINE void vec_store_first(float *p, vec v, int64_t n)
{
    _mm512_mask_storeu_ps(p, vec_first_lanes(n), v);
}

TAC_INLINE vec vec_load_f16(const uint16_t *p)
{
    return _mm512_cvtph_ps(_mm256_loadu_si256((const __m256i *)p));
}

TAC_INLINE ivec vec_widen(const void *p, tac_dtype dtype)
{
    if (tac_item_size(dtype) == 1) {
        __m128i bytes = _mm_loadu_si128(p);
        return (ivec)(dtype == TAC_I8 ? _mm512_cvtepi8_epi32(bytes) : _mm512_cvtepu8_epi32(bytes));
    }
    __m256i words = _mm256_loadu_si256(p);
    return (ivec)(dtype == TAC_I16 ? _mm512_cvtepi16_epi32(words) : _mm512_cvtepu16_epi32(words));
}

TAC_INLINE void vec_store_f16(uint16_t *p, vec v)
{
    _mm256_storeu_si256((__m256i *)p, _mm512_cvtps_ph(v, _MM_FROUND_TO_NEAREST_INT));
}

TAC_INLINE void vec_store_bytes(void *p, vec v)
{
    _mm_storeu_si128((__m128i *)p, _mm512_cvtepi32_epi8(_mm512_cvttps_epi32(v)));
}

TAC_INLINE vec vec_fma(vec a, vec b, vec c)
{
    return _mm512_fmadd_ps(a, b, c);
}

TAC_INLINE vec vec_min(vec a, vec b)
{
    return _mm512_min_ps(a, b);
}

TAC_INLINE vec vec_max(vec a, vec b)
{
    return _mm512_max_ps(a, b);
}

/* Written so, compilers keep a comparison's result in its mask register. */
TAC_INLINE vec vec_select(ivec mask, vec if_set, vec if_clear)
{
    return (vec)((mask & (ivec)if_set) | (~mask & (ivec)if_clear));
}

TAC_INLINE vec vec_sqrt(vec x)
{
    return _mm512_sqrt_ps(x);
}

TAC_INLINE vec vec_floor(vec x)
{
    return _mm512_roundscale_ps(x, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC);
}

TAC_INLINE vec vec_ceil(vec x)
{
    return _mm512_roundscale_ps(x, _MM_FROUND_TO_POS_INF | _MM_FROUND_NO_EXC);
}

TAC_INLINE vec vec_round(vec x)
{
    return _mm512_roundscale_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
}

TAC_INLINE float vec_sum(vec v)
{
    return _mm512_reduce_add_ps(v);
}

TAC_INLINE float vec_greatest(vec v)
{
    return _mm512_reduce_max_ps(v);
}

TAC_INLINE uint32_t vec_mask_bits(ivec mask)
{
    return _mm512_movepi32_mask((__m512i)mask);
}

/* Two rounds transpose each block of 4 by 4, and two more move the blocks. */
TAC_INLINE void vec_transpose(vec *rows)
{
    vec pairs[16], quads[16], halves[16];
    TAC_UNROLLED(i, 8) {
        pairs[2 * i] = _mm512_unpacklo_ps(rows[2 * i], rows[2 * i + 1]);
        pairs[2 * i + 1] = _mm512_unpackhi_ps(rows[2 * i], rows[2 * i + 1]);
    }
    TAC_UNROLLED(i, 8) {
        int first = i / 2 * 4 + i % 2;
        quads[2 * i] = _mm512_shuffle_ps(pairs[first], pairs[first + 2], 0x44);
        quads[2 * i + 1] = _mm512_shuffle_ps(pairs[first], pairs[first + 2], 0xee);
    }
    TAC_UNROLLED(i, 8) {
        int first = i / 4 * 8 + i % 4;
        halves[first] = _mm512_shuffle_f32x4(quads[first], quads[first + 4], 0x88);
        halves[first + 4] = _mm512_shuffle_f32x4(quads[first], quads[first + 4], 0xdd);
    }
    TAC_UNROLLED(i, 8) {
        rows[i] = _mm512_shuffle_f32x4(halves[i], halves[i + 8], 0x88);
        rows[i + 8] = _mm512_shuffle_f32x4(halves[i], halves[i + 8], 0xdd);
    }
}
