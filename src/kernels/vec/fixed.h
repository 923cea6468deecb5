/* The vector layer's 16-bit fixed point.
 *
 *   hvec_scale(x, factor)      x * factor / 32768, to nearest. Neither is -32768.
 *   hvec_widen(p)              From unsigned bytes.
 *   hvec_narrow(low, high)     Two ivecs that fit, in order.
 *   bvec_narrow(low, high)     Two hvecs, in order, saturated to u8. */
#ifndef TAC_KERNELS_VEC_FIXED_H
#define TAC_KERNELS_VEC_FIXED_H

#include "kernels/vec/integer.h"

#if defined(VEC_AVX512)
TAC_INLINE hvec hvec_scale(hvec x, hvec factor)
{
    return (hvec)_mm512_mulhrs_epi16((__m512i)x, (__m512i)factor);
}

TAC_INLINE hvec hvec_widen(const void *p)
{
    return (hvec)_mm512_cvtepu8_epi16(_mm256_loadu_si256(p));
}

/* Packing keeps to each quarter, whose halves are then sorted. */
TAC_INLINE __m512i sort_packed(__m512i packed)
{
    return _mm512_permutexvar_epi64((__m512i){0, 2, 4, 6, 1, 3, 5, 7}, packed);
}

TAC_INLINE hvec hvec_narrow(ivec low, ivec high)
{
    return (hvec)sort_packed(_mm512_packs_epi32((__m512i)low, (__m512i)high));
}

TAC_INLINE bvec bvec_narrow(hvec low, hvec high)
{
    return (bvec)sort_packed(_mm512_packus_epi16((__m512i)low, (__m512i)high));
}
#elif defined(VEC_AVX2)
TAC_INLINE hvec hvec_scale(hvec x, hvec factor)
{
    return (hvec)_mm256_mulhrs_epi16((__m256i)x, (__m256i)factor);
}

TAC_INLINE hvec hvec_widen(const void *p)
{
    return (hvec)_mm256_cvtepu8_epi16(_mm_loadu_si128(p));
}

/* Packing keeps to each half, so the middle quarters then change places. */
TAC_INLINE hvec hvec_narrow(ivec low, ivec high)
{
    return (hvec)_mm256_permute4x64_epi64(_mm256_packs_epi32((__m256i)low, (__m256i)high), 0xd8);
}

TAC_INLINE bvec bvec_narrow(hvec low, hvec high)
{
    return (bvec)_mm256_permute4x64_epi64(_mm256_packus_epi16((__m256i)low, (__m256i)high), 0xd8);
}
#elif defined(VEC_NEON)
TAC_INLINE hvec hvec_scale(hvec x, hvec factor)
{
    return vqrdmulhq_s16(x, factor);
}

TAC_INLINE hvec hvec_widen(const void *p)
{
    return (hvec)vmovl_u8(vld1_u8(p));
}

TAC_INLINE hvec hvec_narrow(ivec low, ivec high)
{
    return vmovn_high_s32(vmovn_s32(low), high);
}

TAC_INLINE bvec bvec_narrow(hvec low, hvec high)
{
    return vqmovun_high_s16(vqmovun_s16(low), high);
}
#else
enum { HVEC_LANES = 2 * VEC_LANES };

TAC_INLINE hvec hvec_scale(hvec x, hvec factor)
{
#ifdef __SSE2__
    __m128i low = _mm_mullo_epi16((__m128i)x, (__m128i)factor);
    hvec high = (hvec)_mm_mulhi_epi16((__m128i)x, (__m128i)factor);
    return high + high + (hvec)_mm_avg_epu16(_mm_srli_epi16(low, 14), _mm_setzero_si128());
#else
    typedef int32_t wide __attribute__((vector_size(2 * BVEC_BYTES)));
    wide product = __builtin_convertvector(x, wide) * __builtin_convertvector(factor, wide);
    return __builtin_convertvector((product + 16384) >> 15, hvec);
#endif
}

TAC_INLINE hvec hvec_widen(const void *p)
{
    uint8_t bytes __attribute__((vector_size(HVEC_LANES)));
    memcpy(&bytes, p, sizeof bytes);
    return __builtin_convertvector(bytes, hvec);
}

TAC_INLINE hvec hvec_narrow(ivec low, ivec high)
{
    hvec both = {0};
    for (int i = 0; i < HVEC_LANES; i++)
        both[i] = (int16_t)(i < VEC_LANES ? low : high)[i % VEC_LANES];
    return both;
}

TAC_INLINE bvec bvec_narrow(hvec low, hvec high)
{
    bvec both = {0};
    for (int i = 0; i < BVEC_BYTES; i++)
        both[i] = (uint8_t)tac_clamp64((i < HVEC_LANES ? low : high)[i % HVEC_LANES], 0, UINT8_MAX);
    return both;
}
#endif

#endif
