/* The horizontal stage of a resize. */
#include "kernels/resize/vector/stages.h"
#include "kernels/vec/quads.h"

/* Adds in the taps from `tap` that four floats hold, for a span of outputs. */
TAC_INLINE void add_taps(quads *sums, const float *row, int width, const int32_t *firsts,
                         const float *weights, int64_t stride, int64_t tap, int64_t taps)
{
    quads q[4];
    TAC_UNROLLED(i, 4)
        q[i] = load_quads(row + tap * width, firsts + i);
    transpose_quads(q);
    int held = 4 / width;
    TAC_UNROLLED(next, held) {
        if (next > 0 && tap + next >= taps)
            break;
        quads weight = load_span(weights + (tap + next) * stride);
        TAC_UNROLLED(i, width) {
            quads value = q[next * width + i];
            sums[i] = tap + next == 0 ? value * weight : multiply_add(value, weight, sums[i]);
        }
    }
}

TAC_INLINE void blend_span(quads *sums, const float *rows, int64_t row_pitch, int row_count,
                           int width, const tac_taps *t, int64_t taps, int64_t at)
{
    TAC_UNROLLED(r, row_count)
        add_taps(sums + r, rows + r * row_pitch, width, t->firsts + at, t->weights + at, t->count,
                 0, taps);
    for (int64_t tap = 4 / width; tap < taps; tap += 4 / width)
        TAC_UNROLLED(r, row_count)
            add_taps(sums + r, rows + r * row_pitch, width, t->firsts + at, t->weights + at,
                     t->count, tap, taps);
}

/* The last span overlaps the one before it, if there is one. */
TAC_INLINE void blend_spans(tac_lanes lanes, const float *rows, int64_t row_pitch, int row_count,
                            int width, tac_taps t, int64_t taps)
{
    int lane_count = width * row_count;
    int64_t last = tac_max64(t.count - SPAN, 0);
    for (int64_t next = 0; next < t.count; next += SPAN) {
        int64_t at = tac_min64(next, last);
        quads sums[TAC_RESIZE_NARROW] = {0};
        blend_span(sums, rows, row_pitch, row_count, width, &t, taps, at);
        TAC_UNROLLED(i, lane_count) {
            quads value =
                multiply_add(sums[i], lanes.scales[i] - (quads){0}, lanes.shifts[i] - (quads){0});
            memcpy(lanes.to[i] + at, &value, sizeof value);
        }
    }
}

TAC_INLINE void blend_narrow(const tac_lanes *given, const float *rows, int64_t row_pitch,
                             int row_count, int width, const tac_taps *t)
{
    float short_rows[TAC_RESIZE_NARROW][SPAN];
    tac_lanes lanes = *given;
    for (int i = 0; t->count < SPAN && i < TAC_RESIZE_NARROW; i++)
        lanes.to[i] = short_rows[i];
    if (t->taps == 2)
        blend_spans(lanes, rows, row_pitch, row_count, width, *t, 2);
    else
        blend_spans(lanes, rows, row_pitch, row_count, width, *t, t->taps);
    for (int i = 0; t->count < SPAN && i < width * row_count; i++)
        memcpy(given->to[i], short_rows[i], (size_t)t->count * sizeof(float));
}

void TAC_ISA(tac_blend_narrow_columns)(const tac_lanes *lanes, const float *row, int64_t width,
                                       const tac_taps *taps) TAC_RT
{
    // clang-format off
    switch (width) {
    case 1:  blend_narrow(lanes, row, 0, 1, 1, taps); break;
    case 2:  blend_narrow(lanes, row, 0, 1, 2, taps); break;
    case 3:  blend_narrow(lanes, row, 0, 1, 3, taps); break;
    default: blend_narrow(lanes, row, 0, 1, 4, taps); break;
    }
    // clang-format on
}

void TAC_ISA(tac_blend_planar_columns)(const tac_lanes *lanes, const float *rows, int64_t row_pitch,
                                       const tac_taps *taps) TAC_RT
{
    blend_narrow(lanes, rows, row_pitch, 3, 1, taps);
}

TAC_INLINE void blend_wide(float *to, const float *row, int64_t width, tac_taps t, int64_t taps)
{
    for (int64_t i = 0; i < t.count; i++, to += width) {
        const float *from = row + t.firsts[i] * width;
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
