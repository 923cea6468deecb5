/* The horizontal stage of a resize. A gather instruction fetches one float for each load; here each
 * load fetches four neighbours, which are channels or taps, and a transposition sorts them out. */
#include "kernels/vector/resize_stages.h"

/* `quads` is one group of four floats, or two side by side. */
#ifdef __AVX2__
enum { SPAN = 8 };
typedef float quads __attribute__((vector_size(32)));

TAC_INLINE quads load_quads(const float *row, const int32_t *firsts)
{
    return _mm256_loadu2_m128(row + firsts[4], row + firsts[0]);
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

/* Adds in the taps from `tap` that four floats hold, for a span of outputs. */
TAC_INLINE void add_taps(quads *sums, const float *row, int width, const int32_t *firsts,
                         const float *weights, int64_t stride, int64_t tap, int64_t taps)
{
    quads q[4];
    TAC_UNROLLED(i, 4)
        q[i] = load_quads(row + tap * width, firsts + i);
    transpose_quads(q);
    TAC_UNROLLED(next, 4 / width) {
        if (next > 0 && tap + next >= taps)
            break;
        quads weight = load_span(weights + (tap + next) * stride);
        TAC_UNROLLED(i, width) {
            quads value = q[next * width + i];
            sums[i] = tap + next == 0 ? value * weight : multiply_add(value, weight, sums[i]);
        }
    }
}

TAC_INLINE void blend_spans(float *to, int64_t pitch, const float *rows, int64_t row_pitch,
                            int row_count, int width, tac_taps t, int64_t taps)
{
    for (int64_t at = 0; at < t.count; at += SPAN) {
        quads sums[TAC_RESIZE_NARROW] = {0};
        TAC_UNROLLED(r, row_count)
            add_taps(sums + r, rows + r * row_pitch, width, t.firsts + at, t.weights + at, t.count,
                     0, taps);
        for (int64_t tap = 4 / width; tap < taps; tap += 4 / width)
            TAC_UNROLLED(r, row_count)
                add_taps(sums + r, rows + r * row_pitch, width, t.firsts + at, t.weights + at,
                         t.count, tap, taps);
        TAC_UNROLLED(i, width * row_count)
            memcpy(to + i * pitch + at, &sums[i], sizeof sums[i]);
    }
}

TAC_INLINE void blend_narrow(float *to, int64_t pitch, const float *rows, int64_t row_pitch,
                             int row_count, int width, const tac_taps *t)
{
    if (t->taps == 2)
        blend_spans(to, pitch, rows, row_pitch, row_count, width, *t, 2);
    else
        blend_spans(to, pitch, rows, row_pitch, row_count, width, *t, t->taps);
}

void TAC_ISA(tac_blend_narrow_columns)(float *to, int64_t pitch, const float *row, int64_t width,
                                       const tac_taps *taps) TAC_RT
{
    // clang-format off
    switch (width) {
    case 1:  blend_narrow(to, pitch, row, 0, 1, 1, taps); break;
    case 2:  blend_narrow(to, pitch, row, 0, 1, 2, taps); break;
    case 3:  blend_narrow(to, pitch, row, 0, 1, 3, taps); break;
    default: blend_narrow(to, pitch, row, 0, 1, 4, taps); break;
    }
    // clang-format on
}

void TAC_ISA(tac_blend_planar_columns)(float *to, int64_t pitch, const float *rows,
                                       int64_t row_pitch, const tac_taps *taps) TAC_RT
{
    blend_narrow(to, pitch, rows, row_pitch, 3, 1, taps);
}

TAC_INLINE void blend_wide(float *to, const float *row, int64_t width, tac_taps t, int64_t taps)
{
    for (int64_t i = 0; i < t.count; i++, to += width) {
        const float *from = row + t.firsts[i];
        vec first = vec_splat(t.weights[i]), last = vec_splat(t.weights[(taps - 1) * t.count + i]);
        for (int64_t at = 0; at < width; at += VEC_LANES) {
            vec sum = vec_load(from + at) * first;
            for (int64_t tap = 1; tap < taps; tap++)
                sum =
                    vec_fma(vec_load(from + tap * width + at),
                            tap == taps - 1 ? last : vec_splat(t.weights[tap * t.count + i]), sum);
            vec_store(to + at, sum);
        }
    }
}

void TAC_ISA(tac_blend_wide_columns)(float *to, const float *row, int64_t width,
                                     const tac_taps *taps) TAC_RT
{
    if (taps->taps == 1)
        blend_wide(to, row, width, *taps, 1);
    else if (taps->taps == 2)
        blend_wide(to, row, width, *taps, 2);
    else
        blend_wide(to, row, width, *taps, taps->taps);
}

/* Each store writes four floats, and the next one covers those that are not the pixel's. */
void TAC_ISA(tac_interleave)(float *to, const float *const rows[TAC_RESIZE_NARROW],
                             int64_t channels, int64_t count) TAC_RT
{
    const float *from[4] = {rows[0], rows[1], rows[2], rows[3]};
    for (int64_t at = 0; at < count; at += SPAN) {
        quads q[4];
        TAC_UNROLLED(i, 4)
            q[i] = load_span(from[i] + at);
        transpose_quads(q);
        TAC_UNROLLED(i, SPAN)
            memcpy(to + (at + i) * channels, (const float *)&q[i % 4] + i / 4 * 4, 4 * sizeof *to);
    }
}
