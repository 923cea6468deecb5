/* The stages that make a row of a resize. They may run over into the slack of scratch rows. */
#ifndef TAC_KERNELS_RESIZE_STAGES_H
#define TAC_KERNELS_RESIZE_STAGES_H

#include "kernels/resize/resize.h"
#include "kernels/vec/vec.h"

/* `count` rows from `first`, whose weights lie `stride` apart. */
typedef struct tac_row_blend {
    int64_t first, count;
    const float *weights;
    int64_t stride;
} tac_row_blend;

/* Separate rows, each to receive exactly one value * scale + shift for each output. */
typedef struct tac_lanes {
    float *to[TAC_RESIZE_NARROW];
    float scales[TAC_RESIZE_NARROW], shifts[TAC_RESIZE_NARROW];
} tac_lanes;

/* Blends rows into one of packed pixels. */
void TAC_ISA(tac_blend_rows)(float *to, const tac_picture *from, const tac_row_blend *blend) TAC_RT;

/* Converts the columns from `begin` up to `end` of rows, and blends them into a red, a green and a
 * blue one, `pitch` apart. */
void TAC_ISA(tac_blend_yuv_rows)(float *to, int64_t pitch, const tac_yuv_picture *from,
                                 const tac_row_blend *blend, int64_t begin, int64_t end) TAC_RT;

/* Blends the columns of a row whose pixels have `width` floats, into a lane for each of those.
 * The firsts count floats, and width is at most TAC_RESIZE_NARROW. */
void TAC_ISA(tac_blend_narrow_columns)(const tac_lanes *lanes, const float *row, int64_t width,
                                       const tac_taps *taps) TAC_RT;

/* The same for three rows of single floats, `row_pitch` apart. */
void TAC_ISA(tac_blend_planar_columns)(const tac_lanes *lanes, const float *rows, int64_t row_pitch,
                                       const tac_taps *taps) TAC_RT;

/* The same from pixels of any width to pixels of that width. The firsts count pixels. */
void TAC_ISA(tac_blend_wide_columns)(float *to, const float *row, int64_t width,
                                     const tac_taps *taps) TAC_RT;

#ifdef __AVX2__
/* tac_blend_yuv_rows on all the columns, in fixed point, for pictures that the first accepts. */
bool TAC_ISA(tac_yuv_is_bytes)(const tac_yuv_picture *picture) TAC_RT;
void TAC_ISA(tac_blend_yuv_bytes)(float *to, int64_t pitch, const tac_yuv_picture *from,
                                  const tac_row_blend *blend) TAC_RT;

/* Both stages in fixed point, for two rows and two columns whose weights are shares of 1. The first
 * says whether that suits the picture, and if so recasts the columns' taps for the second. */
bool TAC_ISA(tac_start_bilinear_bytes)(tac_taps *columns, const tac_yuv_picture *from,
                                       int64_t width) TAC_RT;
void TAC_ISA(tac_blend_bilinear_bytes)(const tac_lanes *lanes, void *row,
                                       const tac_yuv_picture *from, int64_t width,
                                       const tac_row_blend *rows, const tac_taps *columns,
                                       float gain) TAC_RT;
#endif

#endif
