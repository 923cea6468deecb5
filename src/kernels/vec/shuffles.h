/* The byte shuffles of x86, at the width of a `vec`. They keep to each *part* of 16 bytes. */
#ifndef TAC_KERNELS_VEC_SHUFFLES_H
#define TAC_KERNELS_VEC_SHUFFLES_H

#include "kernels/vec/integer.h"

#ifdef __AVX2__

enum { PART_BYTES = 16, VEC_PARTS = BVEC_BYTES / PART_BYTES };

#ifdef VEC_AVX512
typedef __m512i parts;
#define X86(intrinsic) _mm512_##intrinsic

TAC_INLINE parts in_every_part(const void *bytes)
{
    return _mm512_broadcast_i32x4(_mm_loadu_si128(bytes));
}

TAC_INLINE parts permute_lanes(parts v, ivec order)
{
    return _mm512_permutexvar_epi32((parts)order, v);
}
#else
typedef __m256i parts;
#define X86(intrinsic) _mm256_##intrinsic

TAC_INLINE parts in_every_part(const void *bytes)
{
    return _mm256_broadcastsi128_si256(_mm_loadu_si128(bytes));
}

TAC_INLINE parts permute_lanes(parts v, ivec order)
{
    return _mm256_permutevar8x32_epi32(v, (parts)order);
}
#endif

TAC_INLINE ivec ivec_in_turn(void)
{
    return (ivec)vec_load((const int32_t[]){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15});
}

/* The same numbering for lanes of 16 bits. */
TAC_INLINE hvec hvec_in_turn(void)
{
    return (hvec)(ivec_in_turn() * 0x20002 + 0x10000);
}

#endif

#endif
