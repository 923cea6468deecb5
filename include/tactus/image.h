/* Resizing, and what else stands between a pixel buffer and a model's answer.
 * Every function here is [not real-time safe] unless it says otherwise. */
#ifndef TACTUS_IMAGE_H
#define TACTUS_IMAGE_H

#include <tactus/graph.h>

TAC_BEGIN_C

typedef enum tac_resize_filter {
    TAC_RESIZE_LINEAR,
    TAC_RESIZE_NEAREST,
    TAC_RESIZE_CUBIC,
    TAC_RESIZE_AREA
} tac_resize_filter;

/* Where output element i lies in the input. The names and formulas are ONNX's. */
typedef enum tac_resize_grid {
    TAC_GRID_HALF_PIXEL,
    TAC_GRID_ASYMMETRIC,
    TAC_GRID_ALIGN_CORNERS,
    TAC_GRID_PYTORCH_HALF_PIXEL,
    TAC_GRID_HALF_PIXEL_SYMMETRIC,
    TAC_GRID_CROP_AND_RESIZE
} tac_resize_grid;

typedef enum tac_resize_rounding {
    TAC_NEAREST_HALF_DOWN,
    TAC_NEAREST_HALF_UP,
    TAC_NEAREST_FLOOR,
    TAC_NEAREST_CEIL
} tac_resize_rounding;

typedef struct tac_resize_options {
    size_t size;
    tac_resize_filter filter;
    tac_resize_grid grid;
    tac_resize_rounding rounding;
    bool antialias;       /* Widen the filter when shrinking. */
    bool exclude_outside; /* Drop taps outside the input, rather than repeat its edge. */
    float cubic_a;        /* 0 means -0.75. */
    /* For each axis listed, outputs per input. 0 means the ratio of the sizes. */
    double scales[TAC_MAX_RANK];
    /* f32 [2 * axes]: the starts, then the ends, of the part to resize; none means all of it.
     * They are in elements, or from 0 to 1 with TAC_GRID_CROP_AND_RESIZE. */
    tac_value region;
    float outside; /* TAC_GRID_CROP_AND_RESIZE: the result where the region leaves the input. */
} tac_resize_options;

/* Gives each of `axes` the size at the same place in `sizes`. Integers round to nearest. */
TAC_API tac_value tac_resize(tac_value x, tac_axes axes, tac_shape sizes,
                             const tac_resize_options *options);

TAC_END_C

#endif
