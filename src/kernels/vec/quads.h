/* Vectors seen as groups of four floats, for work on pixels. A gather instruction
 * fetches one float for each load; here each load fetches four neighbours, which are channels or
 * taps, and a transposition sorts them out. */
#ifndef TAC_KERNELS_VEC_QUADS_H
#define TAC_KERNELS_VEC_QUADS_H

#include "kernels/vec/vec.h"

/* `quads` is one group of four floats, or two side by side. */
#ifdef __AVX2__
enum { SPAN = 8 };
typedef float quads __attribute__((vector_size(32)));

TAC_INLINE quads load_quads(const float *row, const int32_t *firsts)
{
    __m128 low = _mm_loadu_ps(row + firsts[0]), high = _mm_loadu_ps(row + firsts[4]);
    return _mm256_blend_ps(_mm256_castps128_ps256(low),
                           (__m256)_mm256_broadcastsi128_si256((__m128i)high), 0xf0);
}

TAC_INLINE void transpose_quads(quads *q)
{
    quads low[2] = {_mm256_unpacklo_ps(q[0], q[1]), _mm256_unpacklo_ps(q[2], q[3])};
    quads high[2] = {_mm256_unpackhi_ps(q[0], q[1]), _mm256_unpackhi_ps(q[2], q[3])};
    q[0] = _mm256_shuffle_ps(low[0], low[1], 0x44);
    q[1] = _mm256_shuffle_ps(low[0], low[1], 0xee);
    q[2] = _mm256_shuffle_ps(high[0], high[1], 0x44);
    q[3] = _mm256_shuffle_ps(high[0], high[1], 0xee);
}

TAC_INLINE quads multiply_add(quads a, quads b, quads c)
{
    return _mm256_fmadd_ps(a, b, c);
}
#else
enum { SPAN = 4 };
typedef float quads __attribute__((vector_size(16)));

TAC_INLINE quads load_quads(const float *row, const int32_t *firsts)
{
    quads q;
    memcpy(&q, row + firsts[0], sizeof q);
    return q;
}

TAC_INLINE void transpose_quads(quads *q)
{
    quads low[2], high[2];
    TAC_UNROLLED(i, 2) {
        quads a = q[2 * i], b = q[2 * i + 1];
        low[i] = (quads){a[0], b[0], a[1], b[1]};
        high[i] = (quads){a[2], b[2], a[3], b[3]};
    }
    TAC_UNROLLED(i, 2) {
        quads a = i ? high[0] : low[0], b = i ? high[1] : low[1];
        q[2 * i] = (quads){a[0], a[1], b[0], b[1]};
        q[2 * i + 1] = (quads){a[2], a[3], b[2], b[3]};
    }
}

TAC_INLINE quads multiply_add(quads a, quads b, quads c)
{
    return a * b + c;
}
#endif

TAC_INLINE quads load_span(const float *p)
{
    quads q;
    memcpy(&q, p, sizeof q);
    return q;
}

#endif
