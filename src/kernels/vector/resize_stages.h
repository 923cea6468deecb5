/* The stages that make a row of a resize. Their destinations are scratch, which has slack. */
#ifndef TAC_KERNELS_VECTOR_RESIZE_STAGES_H
#define TAC_KERNELS_VECTOR_RESIZE_STAGES_H

#include "kernels/resize.h"
#include "kernels/vec.h"

/* The inputs and weights of `count` outputs. Weight t of output i is weights[t * count + i]. */
typedef struct tac_taps {
    int32_t *firsts;
    float *weights;
    int64_t count, taps;
} tac_taps;

/* The part of one picture that is read. Strides count elements. */
typedef struct tac_picture {
    const char *data;
    tac_dtype dtype;
    int64_t columns, channels;
    int64_t row_stride, column_stride, channel_stride;
} tac_picture;

/* Pixel (row, column) has the U and V at ((row + row_phase) / 2, (column + column_phase) / 2). */
typedef struct tac_yuv_picture {
    tac_picture y, u, v;
    int64_t row_phase, column_phase;
    const tac_colours *colours;
} tac_yuv_picture;

/* `count` rows from `first`, whose weights lie `stride` apart. */
typedef struct tac_row_blend {
    int64_t first, count;
    const float *weights;
    int64_t stride;
} tac_row_blend;

/* Blends rows into one of packed pixels. */
void TAC_ISA(tac_blend_rows)(float *to, const tac_picture *from, const tac_row_blend *blend) TAC_RT;

/* Converts rows, and blends them into a red, a green and a blue one, `pitch` apart. */
void TAC_ISA(tac_blend_yuv_rows)(float *to, int64_t pitch, const tac_yuv_picture *from,
                                 const tac_row_blend *blend) TAC_RT;

/* Blends the columns of a row whose pixels have `width` floats, into a row for each of those,
 * `pitch` apart. The firsts count floats, and width is at most TAC_RESIZE_NARROW. */
void TAC_ISA(tac_blend_narrow_columns)(float *to, int64_t pitch, const float *row, int64_t width,
                                       const tac_taps *taps) TAC_RT;

/* The same for three rows of single floats, `row_pitch` apart. */
void TAC_ISA(tac_blend_planar_columns)(float *to, int64_t pitch, const float *rows,
                                       int64_t row_pitch, const tac_taps *taps) TAC_RT;

/* The same from pixels of any width to pixels of that width. */
void TAC_ISA(tac_blend_wide_columns)(float *to, const float *row, int64_t width,
                                     const tac_taps *taps) TAC_RT;

/* Makes `count` pixels from the first `channels` of these rows, all of which can be read. */
void TAC_ISA(tac_interleave)(float *to, const float *const rows[TAC_RESIZE_NARROW],
                             int64_t channels, int64_t count) TAC_RT;

#endif
