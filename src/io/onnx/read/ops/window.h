/* The attributes that convolution, pooling and their relatives share. */
#ifndef TAC_IO_ONNX_READ_OPS_WINDOW_H
#define TAC_IO_ONNX_READ_OPS_WINDOW_H

#include "base/window.h"
#include "io/onnx/read/call.h"

typedef struct onnx_window {
    tac_shape size; /* Its rank counts the spatial axes. */
    int64_t stride[TAC_MAX_SPATIAL], dilation[TAC_MAX_SPATIAL];
    tac_dim before[TAC_MAX_SPATIAL], after[TAC_MAX_SPATIAL];
    tac_padding padding;
} onnx_window;

/* All but the first two axes. */
tac_shape tac_onnx_spatial(tac_value x);
/* [first, second, spatial...] */
tac_shape tac_onnx_with_spatial(tac_dim first, tac_dim second, const tac_shape *spatial);
/* x as [batch, channels, all the rest]. */
tac_value tac_onnx_flatten_spatial(tac_value x);

/* Exactly `count` fixed values from `least` to 2^31 - 1, or `least` for each if it is absent. */
void tac_onnx_per_axis(onnx_call *c, const char *name, int64_t *values, int count, int64_t least);

/* Reads the attributes for a window of this size. After a mistake its rank is 0. */
onnx_window tac_onnx_window(onnx_call *c, tac_shape size);
/* The same for the window of a filter [outputs, inputs, spatial...]. */
onnx_window tac_onnx_filter_window(onnx_call *c, tac_value filter);
/* Adds "auto_pad", for the operators that have it. */
onnx_window tac_onnx_auto_pad(onnx_call *c, onnx_window window);
tac_sliding tac_onnx_sliding(const onnx_window *window, int axis);
/* How many windows fit along each axis, with explicit padding. */
tac_shape tac_onnx_window_counts(tac_graph *g, const onnx_window *window, const tac_shape *image);

/* i64 [taps, windows]: where along `axis` each tap of each window lies, given the windows' counts.
 */
tac_value tac_onnx_tap_places(tac_graph *g, const onnx_window *window, const tac_shape *counts,
                              int axis);

/* A convolution with the node's attributes. */
tac_value tac_onnx_convolve(onnx_call *c, tac_value x, tac_value filter, tac_value bias);

/* The position in the whole of x of the first element in each window that equals its maximum. */
tac_value tac_onnx_max_pool_indices(tac_value x, const onnx_window *window, tac_shape pooled,
                                    bool column_major);

#endif
