/* Stands in for the compiler's header, so that kernels for instructions that this CPU lacks run in
 * plain C, over SIMDe. What Debian's release of that lacks is here, as Intel's guide defines it. */
#ifndef TESTS_KERNELS_EMULATED_IMMINTRIN_H
#define TESTS_KERNELS_EMULATED_IMMINTRIN_H
#pragma GCC system_header

#define SIMDE_NO_NATIVE
#define SIMDE_NO_INLINE /* Or the unrolled tiles take minutes to compile. */
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>
#include <simde/x86/f16c.h>
#include <simde/x86/fma.h>

/* The kernels choose their dot product by these, which SIMDe must not see. */
#define __AVXVNNI__ 1

#define _MM_FROUND_NO_EXC SIMDE_MM_FROUND_NO_EXC
#define _mm256_dpbusd_avx_epi32 simde_mm256_dpbusd_epi32
typedef simde__mmask16 __mmask16;
typedef simde__mmask32 __mmask32;

#define EMULATED_VECTOR(type, lanes) type __attribute__((vector_size((lanes) * sizeof(type))))
#define EMULATED_CONVERT(v, from, to)                                                              \
    __builtin_convertvector((EMULATED_VECTOR(from, 16))(v), EMULATED_VECTOR(to, 16))

#define _mm512_cvtepi8_epi32(v) ((__m512i)EMULATED_CONVERT(v, int8_t, int32_t))
#define _mm512_cvtepu8_epi32(v) ((__m512i)EMULATED_CONVERT(v, uint8_t, int32_t))
#define _mm512_cvtepi16_epi32(v) ((__m512i)EMULATED_CONVERT(v, int16_t, int32_t))
#define _mm512_cvtepu16_epi32(v) ((__m512i)EMULATED_CONVERT(v, uint16_t, int32_t))
#define _mm512_cvtepi32_epi8(v) ((__m128i)EMULATED_CONVERT(v, int32_t, int8_t))

/* An instruction that does to each half what a narrower one does. */
#define EMULATED_BY_HALVES(name, result, operand, half_result, half_operand, expression)           \
    static inline result name(operand whole)                                                       \
    {                                                                                              \
        half_operand in[2];                                                                        \
        memcpy(in, &whole, sizeof in);                                                             \
        half_result out[2];                                                                        \
        for (int i = 0; i < 2; i++)                                                                \
            out[i] = (expression);                                                                 \
        result joined;                                                                             \
        memcpy(&joined, out, sizeof joined);                                                       \
        return joined;                                                                             \
    }

EMULATED_BY_HALVES(_mm512_cvtps_epi32, __m512i, __m512, __m256i, __m256, _mm256_cvtps_epi32(in[i]))
EMULATED_BY_HALVES(_mm512_cvttps_epi32, __m512i, __m512, __m256i, __m256,
                   _mm256_cvttps_epi32(in[i]))
EMULATED_BY_HALVES(_mm512_cvtepu8_epi16, __m512i, __m256i, __m256i, __m128i,
                   _mm256_cvtepu8_epi16(in[i]))
EMULATED_BY_HALVES(_mm512_cvtph_ps, __m512, __m256i, __m256, __m128i, _mm256_cvtph_ps(in[i]))
EMULATED_BY_HALVES(emulated_to_halves, __m256i, __m512, __m128i, __m256,
                   _mm256_cvtps_ph(in[i], _MM_FROUND_TO_NEAREST_INT))
#define _mm512_cvtps_ph(v, to_nearest) emulated_to_halves(v)

/* It touches only the lanes in the mask. */
static inline void emulated_copy(void *to, const void *from, uint64_t mask, size_t lane_bytes)
{
    for (size_t at = 0; mask != 0; mask >>= 1, at += lane_bytes)
        if (mask & 1)
            memcpy((char *)to + at, (const char *)from + at, lane_bytes);
}

static inline __m512i emulated_load(const void *from, uint64_t mask, size_t lane_bytes)
{
    __m512i v = _mm512_setzero_si512();
    emulated_copy(&v, from, mask, lane_bytes);
    return v;
}

/* SIMDe's own reads every lane. */
#undef _mm256_maskload_ps
static inline __m256 _mm256_maskload_ps(const float *from, __m256i mask)
{
    __m256 v = _mm256_setzero_ps();
    emulated_copy(&v, from, (uint64_t)_mm256_movemask_ps((__m256)mask), sizeof *from);
    return v;
}

#define _mm512_maskz_loadu_epi8(mask, p) emulated_load(p, mask, 1)
#define _mm512_maskz_loadu_ps(mask, p) ((__m512)emulated_load(p, mask, 4))
#define _mm512_mask_storeu_epi8(p, mask, v) emulated_copy(p, (__m512i[]){v}, mask, 1)
#define _mm512_mask_storeu_ps(p, mask, v) emulated_copy(p, (__m512[]){v}, mask, 4)

/* SIMDe's own only rounds to nearest. */
#undef _mm512_roundscale_ps
static inline __m512 _mm512_roundscale_ps(__m512 v, int mode)
{
    for (int i = 0; i < 16; i++)
        v[i] = (mode & 3) == _MM_FROUND_TO_NEG_INF   ? __builtin_floorf(v[i])
               : (mode & 3) == _MM_FROUND_TO_POS_INF ? __builtin_ceilf(v[i])
                                                     : __builtin_nearbyintf(v[i]);
    return v;
}

static inline float _mm512_reduce_add_ps(__m512 v)
{
    for (int half = 8; half > 0; half /= 2)
        for (int i = 0; i < half; i++)
            v[i] += v[i + half];
    return v[0];
}

static inline float _mm512_reduce_max_ps(__m512 v)
{
    for (int half = 8; half > 0; half /= 2)
        for (int i = 0; i < half; i++)
            v[i] = v[i] > v[i + half] ? v[i] : v[i + half];
    return v[0];
}

static inline __m512 _mm512_shuffle_f32x4(__m512 a, __m512 b, int quarters)
{
    __m512 result = a;
    for (int i = 0; i < 16; i++)
        result[i] = (i < 8 ? a : b)[4 * (quarters >> i / 4 * 2 & 3) + i % 4];
    return result;
}

#endif
