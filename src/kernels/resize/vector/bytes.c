/* Stages for u8 pixels in 16-bit fixed point, which holds twice the samples in a vector and halves
 * the loads of the horizontal stage. They are right to a sixteenth of a level. */
#include "kernels/colour/vector/yuv_bytes.h"
#include "kernels/resize/vector/stages.h"
#include "kernels/vec/quads.h"

#ifdef __AVX2__

/* A sample of a blended row is a converter's colour, and a column's weights sum to 2^14. */
enum { WHOLE = 1 << 14, RGBX = 4 };

/* a + (b - a) * share / 2^15, which leaves a flat colour exactly as it is. */
TAC_INLINE __m256i between(__m256i a, __m256i b, __m256i share)
{
    return _mm256_add_epi16(a, _mm256_mulhrs_epi16(_mm256_sub_epi16(b, a), share));
}

static __m256i second_share(const tac_row_blend *blend)
{
    return _mm256_set1_epi16(rounded(blend->weights[blend->stride] * 32768));
}

static void blend_two_rows(int16_t *to, const tac_picture *from, const tac_row_blend *blend)
{
    const char *upper = from->data + blend->first * from->row_stride;
    const char *lower = upper + from->row_stride;
    __m256i share = second_share(blend);
    for (int64_t next = 0, last = from->columns - STEP; next < last + STEP; next += STEP) {
        int64_t at = tac_min64(next, last);
        __m256i a = _mm256_cvtepu8_epi16(_mm_loadu_si128((const void *)(upper + at)));
        __m256i b = _mm256_cvtepu8_epi16(_mm_loadu_si128((const void *)(lower + at)));
        _mm256_storeu_si256((void *)(to + at), between(_mm256_slli_epi16(a, FRACTION_BITS),
                                                       _mm256_slli_epi16(b, FRACTION_BITS), share));
    }
}

bool TAC_ISA(tac_yuv_is_bytes)(const tac_yuv_picture *p) TAC_RT
{
    return form_of(p) != OTHER_FORM;
}

/* Whether a row has other chroma than the one before it. */
TAC_INLINE bool has_new_chroma(const tac_yuv_picture *p, int64_t row)
{
    return !((row + p->row_phase) & p->row_shift);
}

TAC_INLINE void convert_to_planes(float *to, int64_t pitch, const converter *k, tac_row_blend blend,
                                  const tac_yuv_picture *restrict p, yuv_form form)
{
    for (int64_t next = 0; next < k->count; next += STEP) {
        int64_t at = tac_min64(next, k->count - STEP);
        __m256 sums[3][2] = {0};
        __m256i terms[3] = {0}, colours[3];
        for (int64_t row = blend.first; row < blend.first + blend.count; row++) {
            if (row == blend.first || has_new_chroma(p, row))
                convert_chroma(terms, k, tac_chroma_row(p, row), at, form);
            convert_luma(colours, k, terms, row, at, form);
            __m256 weight =
                _mm256_set1_ps(blend.weights[(row - blend.first) * blend.stride] * (1.0F / WHITE));
            TAC_UNROLLED(i, 6)
                sums[i / 2][i % 2] = _mm256_fmadd_ps(colour_floats(colours[i / 2], i % 2), weight,
                                                     sums[i / 2][i % 2]);
        }
        TAC_UNROLLED(i, 6)
            _mm256_storeu_ps(to + i / 2 * pitch + at + i % 2 * 8, sums[i / 2][i % 2]);
    }
}

void TAC_ISA(tac_blend_yuv_bytes)(float *to, int64_t pitch, const tac_yuv_picture *from,
                                  const tac_row_blend *blend) TAC_RT
{
    converter k = start_converter(from, order_for_floats());
    int64_t begin = from->column_phase;
    TAC_ISA(tac_blend_yuv_rows)(to, pitch, from, blend, 0, begin);
    if (k.form == PAIRED)
        convert_to_planes(to + begin, pitch, &k, *blend, from, PAIRED);
    else
        convert_to_planes(to + begin, pitch, &k, *blend, from, k.form);
    TAC_ISA(tac_blend_yuv_rows)(to + begin + k.count, pitch, from, blend, begin + k.count,
                                from->y.columns);
}

TAC_INLINE void convert_to_pixels(int16_t *to, const converter *k, int64_t row,
                                  const tac_yuv_picture *restrict p, __m256i share, yuv_form form)
{
    for (int64_t next = 0; next < k->count; next += STEP) {
        int64_t at = tac_min64(next, k->count - STEP);
        __m256i terms[3], upper[3], lower[3];
        convert_chroma(terms, k, tac_chroma_row(p, row), at, form);
        convert_luma(upper, k, terms, row, at, form);
        if (has_new_chroma(p, row + 1))
            convert_chroma(terms, k, tac_chroma_row(p, row + 1), at, form);
        convert_luma(lower, k, terms, row + 1, at, form);
        __m256i red = between(upper[0], lower[0], share),
                green = between(upper[1], lower[1], share);
        __m256i blue = between(upper[2], lower[2], share);

        __m256i firsts[] = {_mm256_unpacklo_epi16(red, green), _mm256_unpackhi_epi16(red, green)};
        __m256i lasts[] = {_mm256_unpacklo_epi16(blue, blue), _mm256_unpackhi_epi16(blue, blue)};
        TAC_UNROLLED(i, 2) {
            int16_t *eight = to + (at + 8 * i) * RGBX;
            _mm256_storeu_si256((void *)eight, _mm256_unpacklo_epi32(firsts[i], lasts[i]));
            _mm256_storeu_si256((void *)(eight + STEP), _mm256_unpackhi_epi32(firsts[i], lasts[i]));
        }
    }
}

/* A pixel at either end of a row, whose pair the crop has cut. */
static void convert_single(int16_t *to, const tac_yuv_picture *from, const tac_row_blend *blend,
                           int64_t column)
{
    float colours[3][VEC_LANES];
    TAC_ISA(tac_blend_yuv_rows)(colours[0], VEC_LANES, from, blend, column, column + 1);
    for (int i = 0; i < 3; i++)
        to[column * RGBX + i] = rounded(colours[i][0] * WHITE);
}

static void convert_two_rows(int16_t *to, const tac_yuv_picture *from, const tac_row_blend *blend)
{
    converter k = start_converter(
        from, _mm256_setr_epi16(0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15));
    int16_t *pairs = to + from->column_phase * RGBX;
    if (k.form == PAIRED)
        convert_to_pixels(pairs, &k, blend->first, from, second_share(blend), PAIRED);
    else if (k.form == PACKED)
        convert_to_pixels(pairs, &k, blend->first, from, second_share(blend), PACKED);
    else
        convert_to_pixels(pairs, &k, blend->first, from, second_share(blend), k.form);
    if (from->column_phase)
        convert_single(to, from, blend, 0);
    if (from->column_phase + k.count < from->y.columns)
        convert_single(to, from, blend, from->y.columns - 1);
}

/* One load holds both of an output's pixels, and one instruction weighs and adds them. */
TAC_INLINE void blend_two_columns(tac_lanes lanes, int lane_count, const int16_t *row, int width,
                                  tac_taps t, float unit)
{
    const __m256i lefts = _mm256_setr_epi32(0x100, 0x302, 0x504, 0x706, 0x100, 0x302, 0x504, 0x706);
    const __m256i rights = _mm256_add_epi32(lefts, _mm256_set1_epi32(width * 0x202));
    const __m256i side_by_side = _mm256_or_si256(lefts, _mm256_slli_epi32(rights, 16));
    __m256 scales[RGBX], shifts[RGBX];
    TAC_UNROLLED(i, lane_count) {
        scales[i] = _mm256_set1_ps(lanes.scales[i] * unit);
        shifts[i] = _mm256_set1_ps(lanes.shifts[i]);
    }
    for (int64_t next = 0; next < t.count; next += SPAN) {
        int64_t at = tac_min64(next, t.count - SPAN);
        quads q[4];
        TAC_UNROLLED(i, 4) {
            __m256i pixels = _mm256_blend_epi32(in_every_part(row + t.firsts[at + i]),
                                                in_every_part(row + t.firsts[at + i + 4]), 0xf0);
            q[i] = (quads)_mm256_shuffle_epi8(pixels, side_by_side);
        }
        transpose_quads(q);
        __m256i weights = _mm256_loadu_si256((const void *)(t.weights + at));
        TAC_UNROLLED(i, lane_count) {
            __m256 sum = _mm256_cvtepi32_ps(_mm256_madd_epi16((__m256i)q[i], weights));
            _mm256_storeu_ps(lanes.to[i] + at, _mm256_fmadd_ps(sum, scales[i], shifts[i]));
        }
    }
}

bool TAC_ISA(tac_start_bilinear_bytes)(tac_taps *columns, const tac_yuv_picture *from,
                                       int64_t width) TAC_RT
{
    const tac_picture *p = &from->y;
    bool fits = from->colours
                    ? TAC_ISA(tac_yuv_is_bytes)(from)
                    : p->dtype == TAC_U8 && width >= 3 && p->channels == 1 && p->columns >= STEP;
    if (!fits || columns->taps != 2 || columns->count < SPAN)
        return false;
    for (int64_t i = 0; i < columns->count; i++) {
        int32_t right = rounded(columns->weights[columns->count + i] * WHOLE);
        memcpy(&columns->weights[i], &(int32_t){right << 16 | (WHOLE - right)}, sizeof(int32_t));
        columns->firsts[i] *= from->colours ? RGBX : 1;
    }
    return true;
}

void TAC_ISA(tac_blend_bilinear_bytes)(const tac_lanes *lanes, void *row,
                                       const tac_yuv_picture *from, int64_t width,
                                       const tac_row_blend *rows, const tac_taps *columns,
                                       float gain) TAC_RT
{
    float unit = gain / (WHOLE << FRACTION_BITS);
    if (from->colours) {
        convert_two_rows(row, from, rows);
        blend_two_columns(*lanes, 3, row, RGBX, *columns, unit / 255);
        return;
    }
    blend_two_rows(row, &from->y, rows);
    if (width == 3)
        blend_two_columns(*lanes, 3, row, 3, *columns, unit);
    else
        blend_two_columns(*lanes, 4, row, 4, *columns, unit);
}

#endif
