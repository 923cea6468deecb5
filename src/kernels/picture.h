/* How kernels see a source of pixels: planes with any strides, and what makes colours of YUV. */
#ifndef TAC_KERNELS_PICTURE_H
#define TAC_KERNELS_PICTURE_H

#include "kernels/kernel.h"

enum { TAC_MOST_CHANNELS = 4 }; /* Of a pixel. */

/* red = luma * y + red_v * v + offsets[0], and so on, each clamped to 0..1. */
typedef struct tac_colours {
    float luma, red_v, green_u, green_v, blue_u, offsets[3];
    /* For each channel of the result: 0 for red, 1 for green, 2 for blue. Only the colour kernel is
     * asked for a fourth, which is an alpha of 1. */
    int order[3];
} tac_colours;

/* The part of one picture that is read. Strides count elements. */
typedef struct tac_picture {
    const char *data;
    tac_dtype dtype;
    int64_t columns, channels;
    int64_t row_stride, column_stride, channel_stride;
} tac_picture;

/* A pixel has the U and V in row (row + row_phase) >> row_shift, and likewise for its column. */
typedef struct tac_yuv_picture {
    tac_picture y, u, v;
    int64_t row_phase, column_phase;
    int row_shift, column_shift;
    const tac_colours *colours; /* NULL if `y` is the whole picture, and not luma. */
} tac_yuv_picture;

static inline int64_t tac_size_along(const tac_view *view, int axis)
{
    return axis < 0 ? 1 : view->dims[axis];
}

static inline int64_t tac_stride_along(const tac_view *view, int axis)
{
    return axis < 0 || view->dims[axis] == 1 ? 0 : view->strides[axis];
}

static inline const char *tac_sample_at(const tac_picture *plane, int64_t row, int64_t column)
{
    return plane->data +
           (row * plane->row_stride + column * plane->column_stride) * tac_item_size(plane->dtype);
}

static inline int64_t tac_chroma_row(const tac_yuv_picture *picture, int64_t row)
{
    return (row + picture->row_phase) >> picture->row_shift;
}

#endif
