/* The vertical stage of a resize from YUV. Pixels are converted and clamped before they are
 * blended, so the result is that of converting the whole frame first. */
#include "kernels/vector/planes.h"
#include "kernels/vector/resize_stages.h"

enum { STAGED = 256 };

static const char *sample_at(const tac_picture *plane, int64_t row, int64_t column)
{
    return plane->data +
           (row * plane->row_stride + column * plane->column_stride) * tac_item_size(plane->dtype);
}

static void read_samples(float *to, const tac_picture *plane, int64_t row, int64_t column,
                         int64_t count)
{
    tac_plane part = {(char *)sample_at(plane, row, column), 0, plane->column_stride, plane->dtype};
    TAC_ISA(tac_read_plane)(to, count, &part, 1, count);
}

/* Reads the chroma of `count` pixels, the first of which is half `half` of its pair. */
static void read_chroma(float *to, const tac_picture *plane, int64_t row, int64_t half,
                        int64_t count)
{
    float pairs[STAGED / 2 + 1];
    read_samples(pairs, plane, row, half / 2, (half % 2 + count + 1) / 2);
    for (int64_t i = 0; i < count; i++)
        to[i] = pairs[(uint64_t)(i + half % 2) / 2];
}

/* Any type and strides, for the columns from `begin` up to `end`. It may write past them. */
static void blend_staged(float *to, int64_t pitch, const tac_yuv_picture *from,
                         const tac_row_blend *blend, int64_t begin, int64_t end)
{
    const tac_colours c = *from->colours;
    float ys[STAGED], us[STAGED], vs[STAGED];
    for (int64_t column = begin; column < end; column += STAGED) {
        int64_t count = tac_min64(end - column, STAGED);
        for (int64_t i = count; i % VEC_LANES; i++)
            ys[i] = us[i] = vs[i] = 0;
        for (int64_t tap = 0; tap < blend->count; tap++) {
            int64_t row = blend->first + tap, chroma_row = (row + from->row_phase) / 2;
            read_samples(ys, &from->y, row, column, count);
            read_chroma(us, &from->u, chroma_row, column + from->column_phase, count);
            read_chroma(vs, &from->v, chroma_row, column + from->column_phase, count);
            vec weight = vec_splat(blend->weights[tap * blend->stride]);
            for (int64_t at = 0; at < count; at += VEC_LANES) {
                vec y = vec_load(ys + at) * c.luma, u = vec_load(us + at), v = vec_load(vs + at);
                vec chroma[3] = {v * c.red_v, u * c.green_u + v * c.green_v, u * c.blue_u};
                TAC_UNROLLED(i, 3) {
                    float *sum = to + i * pitch + column + at;
                    vec level = vec_clamp(chroma[i] + c.offsets[i] + y, 0, 1);
                    vec_store(sum, vec_fma(level, weight, tap ? vec_load(sum) : vec_zero()));
                }
            }
        }
    }
}

#ifdef __AVX2__
/* Rows of u8 whose chroma is packed: in planes, or in pairs of either order. */
typedef struct byte_rows {
    const uint8_t *y, *u, *v;
    int64_t y_stride, u_stride, v_stride;
    __m256i pick_u, pick_v; /* Shuffles that widen four samples, and double them. */
    __m256 luma, red_v, green_u, green_v, blue_u, offsets[3];
} byte_rows;

/* Floats that are not negative sort as their bits do, and integer units are the idle ones here. */
TAC_INLINE __m256 clamp_level(__m256 x)
{
    __m256i positive = _mm256_max_epi32((__m256i)x, _mm256_setzero_si256());
    return (__m256)_mm256_min_epi32(positive, (__m256i)_mm256_set1_ps(1));
}

/* Eight pixels, from a column at which a pair begins. */
TAC_INLINE void convert_bytes(__m256 *levels, const byte_rows *r, int64_t row, int64_t chroma_row,
                              int64_t column, bool paired)
{
    __m256i u_bytes, v_bytes;
    if (paired) {
        u_bytes = _mm256_broadcastq_epi64(_mm_loadu_si64(r->u + chroma_row * r->u_stride + column));
        v_bytes = u_bytes;
    } else {
        const uint8_t *u = r->u + chroma_row * r->u_stride, *v = r->v + chroma_row * r->v_stride;
        u_bytes = _mm256_broadcastd_epi32(_mm_loadu_si32(u + (column >> 1)));
        v_bytes = _mm256_broadcastd_epi32(_mm_loadu_si32(v + (column >> 1)));
    }
    __m256 u = _mm256_cvtepi32_ps(_mm256_shuffle_epi8(u_bytes, r->pick_u));
    __m256 v = _mm256_cvtepi32_ps(_mm256_shuffle_epi8(v_bytes, r->pick_v));
    __m256i y_bytes = _mm256_cvtepu8_epi32(_mm_loadu_si64(r->y + row * r->y_stride + column));
    __m256 y = _mm256_cvtepi32_ps(y_bytes) * r->luma;
    __m256 green = _mm256_fmadd_ps(u, r->green_u, _mm256_fmadd_ps(v, r->green_v, r->offsets[1]));
    levels[0] = clamp_level(_mm256_fmadd_ps(v, r->red_v, r->offsets[0]) + y);
    levels[1] = clamp_level(green + y);
    levels[2] = clamp_level(_mm256_fmadd_ps(u, r->blue_u, r->offsets[2]) + y);
}

TAC_INLINE void blend_byte_columns(float *to, int64_t pitch, const byte_rows *r,
                                   tac_row_blend blend, int64_t phase, int64_t count, int64_t rows,
                                   bool paired)
{
    for (int64_t next = 0; next < count; next += 8) {
        int64_t at = tac_min64(next, count - 8);
        __m256 sums[3], levels[3];
        convert_bytes(levels, r, blend.first, (blend.first + phase) >> 1, at, paired);
        TAC_UNROLLED(i, 3)
            sums[i] = levels[i] * blend.weights[0];
        for (int64_t tap = 1; tap < rows; tap++) {
            convert_bytes(levels, r, blend.first + tap, (blend.first + tap + phase) >> 1, at,
                          paired);
            __m256 weight = _mm256_set1_ps(blend.weights[tap * blend.stride]);
            TAC_UNROLLED(i, 3)
                sums[i] = _mm256_fmadd_ps(levels[i], weight, sums[i]);
        }
        TAC_UNROLLED(i, 3)
            _mm256_storeu_ps(to + i * pitch + at, sums[i]);
    }
}

static __m256i doubling_shuffle(int first, int step)
{
    __m256i samples =
        _mm256_mullo_epi32(_mm256_setr_epi32(0, 0, 1, 1, 2, 2, 3, 3), _mm256_set1_epi32(step));
    return _mm256_add_epi32(samples, _mm256_set1_epi32(first - 256));
}

/* Does the whole pairs of columns from `begin`, if it can, and returns where it stopped. */
static int64_t blend_bytes(float *to, int64_t pitch, const tac_yuv_picture *from,
                           const tac_row_blend *blend, int64_t begin)
{
    const tac_picture *u = &from->u, *v = &from->v;
    intptr_t apart = (intptr_t)v->data - (intptr_t)u->data;
    int64_t count = (from->y.columns - begin) / 2 * 2;
    bool paired = u->column_stride == 2 && tac_abs64(apart) == 1 && u->row_stride == v->row_stride;
    if (from->y.dtype != TAC_U8 || from->y.column_stride != 1 || count < 8 ||
        u->column_stride != v->column_stride || (!paired && u->column_stride != 1))
        return begin;

    const tac_colours *c = from->colours;
    bool v_first = paired && apart < 0;
    byte_rows r = {
        .y = (const uint8_t *)sample_at(&from->y, 0, begin),
        .u = (const uint8_t *)sample_at(v_first ? v : u, 0, begin),
        .v = (const uint8_t *)sample_at(v, 0, begin),
        .y_stride = from->y.row_stride,
        .u_stride = u->row_stride,
        .v_stride = v->row_stride,
        .pick_u = doubling_shuffle(v_first, 1 + paired),
        .pick_v = doubling_shuffle(paired && !v_first, 1 + paired),
        .luma = _mm256_set1_ps(c->luma),
        .red_v = _mm256_set1_ps(c->red_v),
        .green_u = _mm256_set1_ps(c->green_u),
        .green_v = _mm256_set1_ps(c->green_v),
        .blue_u = _mm256_set1_ps(c->blue_u),
    };
    TAC_UNROLLED(i, 3)
        r.offsets[i] = _mm256_set1_ps(c->offsets[i]);

    to += begin;
    if (paired && blend->count == 2)
        blend_byte_columns(to, pitch, &r, *blend, from->row_phase, count, 2, true);
    else if (paired)
        blend_byte_columns(to, pitch, &r, *blend, from->row_phase, count, blend->count, true);
    else
        blend_byte_columns(to, pitch, &r, *blend, from->row_phase, count, blend->count, false);
    return begin + count;
}
#endif

void TAC_ISA(tac_blend_yuv_rows)(float *to, int64_t pitch, const tac_yuv_picture *from,
                                 const tac_row_blend *blend) TAC_RT
{
    int64_t done = 0;
#ifdef __AVX2__
    if (from->column_phase)
        blend_staged(to, pitch, from, blend, 0, 1);
    done = blend_bytes(to, pitch, from, blend, from->column_phase);
#endif
    if (done < from->y.columns)
        blend_staged(to, pitch, from, blend, done, from->y.columns);
}
