/* The vector layer's integers.
 *
 * `bvec` holds as many bytes as a `vec` has. A *word* is one lane's share of a dot product:
 * DOT_DEPTH factors in 32 bits. Four are bytes, and two have 16 bits each.
 * Weights are signed; inputs are unsigned bytes unless DOT_IS_SIGNED. No sum saturates.
 *
 *   dot_load_weights(p)                From DOT_DEPTH bytes for each lane in turn.
 *   dot_load_words(p)                  From a word for each.
 *   dot_splat(p)                       One word, in every lane.
 *   dot_interleave(words, rows)        Four vectors of words to store, from a bvec for each factor.
 *   dot_add(sums, words, weights)
 *   vec_to_nearest(v)                  As an ivec, which must hold it. Ties go to even.
 *   bvec_pack(four, zero)              Four ivecs, each plus the i16s of `zero`, saturated to u8.
 *   bvec_store_words(p, v)             Its bytes, as the factors of words.
 *   bvec_load_first(p, n), bvec_store_first(p, v, n)      0 < n <= BVEC_BYTES.
 *   bvec_min(a, b), bvec_max(a, b)
 *   bvec_look_up(table, v)             In 256 bytes. */
#ifndef TAC_KERNELS_VEC_INTEGER_H
#define TAC_KERNELS_VEC_INTEGER_H

#include "kernels/vec/vec.h"

enum { BVEC_BYTES = sizeof(vec) };

typedef uint8_t bvec __attribute__((vector_size(BVEC_BYTES)));
typedef int16_t hvec __attribute__((vector_size(BVEC_BYTES)));
typedef uint32_t uvec __attribute__((vector_size(BVEC_BYTES))); /* Its arithmetic may wrap. */

TAC_INLINE bvec bvec_load(const void *p)
{
    return (bvec)vec_load(p);
}

TAC_INLINE void bvec_store(void *p, bvec v)
{
    memcpy(p, &v, sizeof v);
}

TAC_INLINE bvec bvec_splat(uint8_t byte)
{
    return byte + (bvec){0};
}

TAC_INLINE ivec ivec_load_splat(const void *p)
{
    int32_t word;
    memcpy(&word, p, sizeof word);
    return word + (ivec){0};
}

/* Stops the compiler from doing many products before their sums, with no registers left. */
TAC_INLINE ivec ivec_in_order(ivec v)
{
#ifdef __AVX__
    __asm__ volatile("" : "+v"(v));
#elif defined(__aarch64__)
    __asm__ volatile("" : "+w"(v) : : "memory");
#endif
    return v;
}

/* Some quarters of a vector, whose first and count are constants. Three are the first three. */
TAC_INLINE void bvec_store_quarters(char *p, bvec v, int first, int count)
{
    const size_t quarter = BVEC_BYTES / 4;
    if (count == 3) {
        memcpy(p, &v, 2 * quarter);
        memcpy(p + 2 * quarter, (const char *)&v + 2 * quarter, quarter);
    } else {
        memcpy(p, (const char *)&v + first * quarter, count * quarter);
    }
}

/* For sets that cannot mask bytes. */
TAC_INLINE bvec bvec_load_unmasked(const void *p, int64_t n)
{
    if (n == BVEC_BYTES)
        return bvec_load(p);
    bvec v = {0};
    memcpy(&v, p, (size_t)n % BVEC_BYTES);
    return v;
}

TAC_INLINE void bvec_store_unmasked(void *p, bvec v, int64_t n)
{
    if (n == BVEC_BYTES)
        bvec_store(p, v);
    else if (n == BVEC_BYTES / 2)
        memcpy(p, &v, BVEC_BYTES / 2);
    else
        memcpy(p, (const bvec[]){v}, (size_t)n % BVEC_BYTES);
}

#if defined(VEC_AVX512)
#include "kernels/vec/integer/avx512.h"
#elif defined(VEC_AVX2)
#include "kernels/vec/integer/avx2.h"
#elif defined(VEC_NEON)
#include "kernels/vec/integer/neon.h"
#elif defined(VEC_SIMD128)
#include "kernels/vec/integer/simd128.h"
#else
#include "kernels/vec/integer/portable.h"
#endif

#endif
