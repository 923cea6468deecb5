/* AVX2 with FMA and F16C. See vec.h. */
#include <immintrin.h>

enum { VEC_LANES = 8, VEC_REGISTERS = 16, VEC_HAS_FMA = 1 };
#define VEC_AVX2
#define VEC_SLEEF(function, accuracy) Sleef_##function##f8_##accuracy##avx2

typedef float vec __attribute__((vector_size(32)));
typedef int32_t ivec __attribute__((vector_size(32)));

static const int32_t vec_ramp[16] = {-1, -1, -1, -1, -1, -1, -1, -1};

/* A masked load must wait for the stores before it to reach the cache, so a constant count is
 * loaded in the pieces in which it was stored. */
TAC_INLINE vec vec_load_first(const float *p, int64_t n)
{
    if (__builtin_constant_p(n) && n != 5 && n < 7) {
        const float *pair = p + (n & 4);
        __m128 rest = n & 2 ? _mm_castsi128_ps(_mm_loadu_si64(pair)) : _mm_setzero_ps();
        rest = n == 1 ? _mm_load_ss(p) : n == 3 ? _mm_movelh_ps(rest, _mm_load_ss(p + 2)) : rest;
        return n & 4 ? _mm256_set_m128(rest, _mm_loadu_ps(p)) : _mm256_zextps128_ps256(rest);
    }
    return _mm256_maskload_ps(p, _mm256_loadu_si256((const __m256i *)(vec_ramp + 8 - n)));
}

/* In pieces, since AMD's masked store takes some 40 operations. */
TAC_INLINE void vec_store_first(float *p, vec v, int64_t n)
{
    if (n == VEC_LANES) {
        _mm256_storeu_ps(p, v);
        return;
    }
    __m128 piece = _mm256_castps256_ps128(v);
    if (n & 4) {
        _mm_storeu_ps(p, piece);
        piece = _mm256_extractf128_ps(v, 1);
        p += 4;
    }
    if (n & 2) {
        _mm_storeu_si64(p, _mm_castps_si128(piece));
        piece = _mm_movehl_ps(piece, piece);
        p += 2;
    }
    if (n & 1)
        _mm_store_ss(p, piece);
}

TAC_INLINE vec vec_load_f16(const uint16_t *p)
{
    return _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)p));
}

TAC_INLINE ivec vec_widen(const void *p, tac_dtype dtype)
{
    if (tac_item_size(dtype) == 1) {
        __m128i bytes = _mm_loadu_si64(p);
        return (ivec)(dtype == TAC_I8 ? _mm256_cvtepi8_epi32(bytes) : _mm256_cvtepu8_epi32(bytes));
    }
    __m128i words = _mm_loadu_si128(p);
    return (ivec)(dtype == TAC_I16 ? _mm256_cvtepi16_epi32(words) : _mm256_cvtepu16_epi32(words));
}

TAC_INLINE void vec_store_f16(uint16_t *p, vec v)
{
    _mm_storeu_si128((__m128i *)p, _mm256_cvtps_ph(v, _MM_FROUND_TO_NEAREST_INT));
}

TAC_INLINE void vec_store_bytes(void *p, vec v)
{
    __m256i low = _mm256_shuffle_epi8(_mm256_cvttps_epi32(v), _mm256_set1_epi32(0x0c080400));
    __m256i joined = _mm256_permutevar8x32_epi32(low, _mm256_setr_epi32(0, 4, 0, 0, 0, 0, 0, 0));
    _mm_storeu_si64(p, _mm256_castsi256_si128(joined));
}

TAC_INLINE vec vec_fma(vec a, vec b, vec c)
{
    return _mm256_fmadd_ps(a, b, c);
}

TAC_INLINE vec vec_min(vec a, vec b)
{
    return _mm256_min_ps(a, b);
}

TAC_INLINE vec vec_max(vec a, vec b)
{
    return _mm256_max_ps(a, b);
}

TAC_INLINE vec vec_select(ivec mask, vec if_set, vec if_clear)
{
    return _mm256_blendv_ps(if_clear, if_set, (vec)mask);
}

TAC_INLINE vec vec_sqrt(vec x)
{
    return _mm256_sqrt_ps(x);
}

TAC_INLINE vec vec_floor(vec x)
{
    return _mm256_round_ps(x, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC);
}

TAC_INLINE vec vec_ceil(vec x)
{
    return _mm256_round_ps(x, _MM_FROUND_TO_POS_INF | _MM_FROUND_NO_EXC);
}

TAC_INLINE vec vec_round(vec x)
{
    return _mm256_round_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
}

TAC_INLINE float vec_sum(vec v)
{
    __m128 four = _mm256_castps256_ps128(v) + _mm256_extractf128_ps(v, 1);
    __m128 two = four + _mm_movehl_ps(four, four);
    return two[0] + two[1];
}

TAC_INLINE float vec_greatest(vec v)
{
    __m128 four = _mm_max_ps(_mm256_castps256_ps128(v), _mm256_extractf128_ps(v, 1));
    __m128 two = _mm_max_ps(four, _mm_movehl_ps(four, four));
    return _mm_max_ss(two, _mm_movehdup_ps(two))[0];
}

TAC_INLINE uint32_t vec_mask_bits(ivec mask)
{
    return (uint32_t)_mm256_movemask_ps((vec)mask);
}

TAC_INLINE void vec_transpose(vec *rows)
{
    vec pairs[8], quads[8];
    TAC_UNROLLED(i, 4) {
        pairs[2 * i] = _mm256_unpacklo_ps(rows[2 * i], rows[2 * i + 1]);
        pairs[2 * i + 1] = _mm256_unpackhi_ps(rows[2 * i], rows[2 * i + 1]);
    }
    TAC_UNROLLED(i, 4) {
        int first = i / 2 * 4 + i % 2;
        quads[2 * i] = _mm256_shuffle_ps(pairs[first], pairs[first + 2], 0x44);
        quads[2 * i + 1] = _mm256_shuffle_ps(pairs[first], pairs[first + 2], 0xee);
    }
    TAC_UNROLLED(i, 4) {
        rows[i] = _mm256_permute2f128_ps(quads[i], quads[i + 4], 0x20);
        rows[i + 4] = _mm256_permute2f128_ps(quads[i], quads[i + 4], 0x31);
    }
}
