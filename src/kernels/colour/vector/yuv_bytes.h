/* Bytes of YUV to colours in 16-bit fixed point, a STEP of pixels at a time, on x86. A colour
 * counts 64ths of a level, and is right to a sixteenth of one. */
#ifndef TAC_KERNELS_COLOUR_YUV_BYTES_H
#define TAC_KERNELS_COLOUR_YUV_BYTES_H

#include "kernels/picture.h"
#include "kernels/vec/shuffles.h"

#ifdef __AVX2__

enum { FRACTION_BITS = 6, WHITE = 255 << FRACTION_BITS, STEP = 2 * VEC_LANES };

/* Where the chroma of sixteen pixels lies. */
typedef enum yuv_form {
    OTHER_FORM,
    HALF_PLANES, /* In 8 bytes of U and 8 of V. */
    FULL_PLANES, /* In 16 of each. */
    PAIRED,      /* In the same 16. */
    PACKED       /* In 32, with their luma. */
} yuv_form;

static inline int16_t rounded(float x)
{
    return (int16_t)tac_min64(_mm_cvtss_si32(_mm_set_ss(x)), INT16_MAX);
}

/* Each part of a load has the bytes of the sixteen pixels that its own are among. Colours that lie
 * in order_for_floats give their floats in two halves, which follow each other. */
#ifdef VEC_AVX512
TAC_INLINE parts load_step(const char *bytes)
{
    return _mm512_mask_broadcast_i32x4(in_every_part(bytes), 0xff00,
                                       _mm_loadu_si128((const void *)(bytes + PART_BYTES)));
}

#define load_half_step in_every_part
#define order_for_floats() ((parts)hvec_in_turn())

TAC_INLINE vec colour_floats(parts colour, int half)
{
    return _mm512_cvtepi32_ps(_mm512_cvtepu16_epi32(half ? _mm512_extracti64x4_epi64(colour, 1)
                                                         : _mm512_castsi512_si256(colour)));
}
#else
#define load_step in_every_part
#define order_for_floats() _mm256_setr_epi16(0, 1, 2, 3, 8, 9, 10, 11, 4, 5, 6, 7, 12, 13, 14, 15)

TAC_INLINE parts load_half_step(const char *bytes)
{
    return _mm256_broadcastq_epi64(_mm_loadu_si64(bytes));
}

TAC_INLINE vec colour_floats(parts colour, int half)
{
    return _mm256_cvtepi32_ps(half ? _mm256_unpackhi_epi16(colour, (parts){0})
                                   : _mm256_unpacklo_epi16(colour, (parts){0}));
}
#endif

/* The whole pairs of columns of a picture, which begin at its column_phase. */
typedef struct converter {
    yuv_form form;
    const char *y, *u, *v;
    int64_t y_stride, u_stride, v_stride, count;
    parts pairs;                  /* Puts packed pixels in order. */
    parts pick_y, pick_u, pick_v; /* Each moves a pixel's byte to the top of its 16 bits. */
    parts luma, red_v, green_u, green_v, blue_u, offsets[3];
} converter;

/* Bytes from the luma of the first whole pair to a plane's sample for it. */
static inline int64_t chroma_offset(const tac_yuv_picture *p, const tac_picture *plane)
{
    return (int64_t)(intptr_t)((uintptr_t)plane->data - (uintptr_t)p->y.data) +
           p->column_phase * (plane->column_stride - p->y.column_stride);
}

static inline yuv_form form_of(const tac_yuv_picture *p)
{
    int64_t step = p->u.column_stride, u = chroma_offset(p, &p->u), v = chroma_offset(p, &p->v);
    if (p->y.dtype != TAC_U8 || p->y.columns <= STEP || p->v.column_stride != step)
        return OTHER_FORM;
    if (p->y.column_stride == 1 && step == 1)
        return p->column_shift ? HALF_PLANES : FULL_PLANES;
    if (!p->column_shift || p->u.row_stride != p->v.row_stride)
        return OTHER_FORM;
    if (p->y.column_stride == 1 && step == 2)
        return tac_abs64(u - v) == 1 ? PAIRED : OTHER_FORM;
    bool among_luma = tac_abs64(u - v) == 2 && tac_abs64(tac_min64(u, v)) == 1 && !p->row_shift &&
                      p->u.row_stride == p->y.row_stride;
    return p->y.column_stride == 2 && step == 4 && among_luma ? PACKED : OTHER_FORM;
}

TAC_INLINE parts to_top(parts index, int64_t offset)
{
    return X86(add_epi16)(X86(slli_epi16)(index, 8),
                          X86(set1_epi16)((int16_t)(offset * 256 + 0x80)));
}

/* `order` numbers the pixels as they are to lie in a vector, and keeps each pair together. Chroma
 * is taken about 128. */
TAC_INLINE converter start_converter(const tac_yuv_picture *p, parts order)
{
    const tac_colours *c = p->colours;
    yuv_form form = form_of(p);
    int64_t u = chroma_offset(p, &p->u), v = chroma_offset(p, &p->v), lower = tac_min64(u, v);
    int64_t y_lead = form == PACKED && lower < 0, first = form == PACKED ? -y_lead : lower;
    int64_t u_lead = form >= PAIRED ? u - first : 0, v_lead = form >= PAIRED ? v - first : 0;
    parts luma = form == PACKED ? (parts)((hvec_in_turn() & 7) * 2) : order;
    int16_t shared =
        form == PACKED ? 3 : form == PAIRED; /* The bits that tell a pair's bytes apart. */
    parts chroma =
        form == HALF_PLANES ? X86(srli_epi16)(order, 1) : (parts)((hvec)luma & (int16_t)~shared);
    converter k = {
        .form = form,
        .y = p->y.data + p->column_phase * p->y.column_stride - y_lead,
        .u = p->u.data + p->column_phase * p->u.column_stride - u_lead,
        .v = p->v.data + p->column_phase * p->v.column_stride - v_lead,
        .y_stride = p->y.row_stride,
        .u_stride = p->u.row_stride,
        .v_stride = p->v.row_stride,
        .count = (p->y.columns - p->column_phase) / 2 * 2,
        .pairs = X86(srli_epi32)(order, 1),
        .pick_y = to_top(luma, y_lead),
        .pick_u = to_top(chroma, u_lead),
        .pick_v = to_top(chroma, v_lead),
        .luma = X86(set1_epi16)(rounded(c->luma * WHITE * 256)),
        .red_v = X86(set1_epi16)(rounded(c->red_v * WHITE * 128)),
        .green_u = X86(set1_epi16)(rounded(c->green_u * WHITE * 128)),
        .green_v = X86(set1_epi16)(rounded(c->green_v * WHITE * 128)),
        .blue_u = X86(set1_epi16)(rounded(c->blue_u * WHITE * 128)),
    };
    const float at_grey[] = {c->red_v, c->green_u + c->green_v, c->blue_u};
    TAC_UNROLLED(i, 3) /* The half makes up for luma's product, which rounds down. */
        k.offsets[i] = X86(set1_epi16)(rounded((c->offsets[i] + 128 * at_grey[i]) * WHITE + 0.5F));
    return k;
}

TAC_INLINE parts load_samples(const converter *k, const char *row, int64_t at, yuv_form form)
{
    if (form == PACKED)
        return permute_lanes((parts)bvec_load(row + 2 * at), (ivec)k->pairs);
    return load_step(row + at);
}

/* What U and V add to the red, green and blue of a step of pixels. `form` is the converter's, and a
 * constant where that pays. */
TAC_INLINE void convert_chroma(parts *terms, const converter *k, int64_t row, int64_t at,
                               yuv_form form)
{
    const char *us = k->u + row * k->u_stride, *vs = k->v + row * k->v_stride;
    parts u, v;
    if (form == HALF_PLANES) {
        u = load_half_step(us + (at >> 1));
        v = load_half_step(vs + (at >> 1));
    } else {
        u = load_samples(k, us, at, form);
        v = form == FULL_PLANES ? load_step(vs + at) : u;
    }
    u = X86(shuffle_epi8)(u ^ X86(set1_epi8)(INT8_MIN), k->pick_u);
    v = X86(shuffle_epi8)(v ^ X86(set1_epi8)(INT8_MIN), k->pick_v);
    terms[0] = X86(mulhrs_epi16)(v, k->red_v);
    terms[1] = X86(add_epi16)(X86(mulhrs_epi16)(u, k->green_u), X86(mulhrs_epi16)(v, k->green_v));
    terms[2] = X86(mulhrs_epi16)(u, k->blue_u);
    TAC_UNROLLED(i, 3)
        terms[i] = X86(add_epi16)(terms[i], k->offsets[i]);
}

/* Colours that have yet to be clamped. */
TAC_INLINE void add_luma(parts *colours, const converter *k, const parts *terms, int64_t row,
                         int64_t at, yuv_form form)
{
    parts y = X86(shuffle_epi8)(load_samples(k, k->y + row * k->y_stride, at, form), k->pick_y);
    y = X86(mulhi_epu16)(y, k->luma);
    TAC_UNROLLED(i, 3)
        colours[i] = X86(adds_epi16)(y, terms[i]);
}

TAC_INLINE void convert_luma(parts *colours, const converter *k, const parts *terms, int64_t row,
                             int64_t at, yuv_form form)
{
    add_luma(colours, k, terms, row, at, form);
    TAC_UNROLLED(i, 3)
        colours[i] = X86(min_epi16)(X86(max_epi16)(colours[i], (parts){0}), X86(set1_epi16)(WHITE));
}

#endif

#endif
