/* The sliding windows of NNEF's convolutions and pools, with their padding resolved. */
#ifndef TAC_IO_NNEF_READ_OPS_WINDOW_H
#define TAC_IO_NNEF_READ_OPS_WINDOW_H

#include "base/window.h"
#include "io/nnef/read/ops/operations.h"

#define NNEF_WINDOW                                                                                \
    ", border: string = 'constant', padding: (integer, integer)[] = [], stride: integer[] = [], "  \
    "dilation: integer[] = []"
#define NNEF_REVERSE_WINDOW NNEF_WINDOW ", output_shape: integer[] = []"

/* Every list covers all the tensor's axes. Padding may be negative. */
typedef struct nnef_window {
    tac_shape size, stride, dilation, before, after;
    tac_pad_mode border;
    bool ignore_border;
} nnef_window;

/* The window that changes nothing. */
nnef_window tac_nnef_unit_window(int rank);
void tac_nnef_read_border(const nnef_call *call, nnef_window *window);
/* The call's lists begin at axis `first`. False if it asks for automatic padding. */
bool tac_nnef_read_padding(const nnef_call *call, int first, nnef_window *window);

/* The call's window over x. `size` has x's rank; axes before `first` do not slide. */
nnef_window tac_nnef_window(const nnef_call *call, tac_value x, tac_shape size, int first);

/* The same for an operation that spreads x into a larger result, which the padding crops:
 * (in - 1) * stride + span - before - after is each of the result's sizes. */
nnef_window tac_nnef_reverse_window(const nnef_call *call, tac_value x, tac_shape size, int first);

/* Pads x as the window says, with `value` for a constant border, and leaves it no padding. */
tac_value tac_nnef_apply_padding(tac_value x, nnef_window *window, double value);
/* Whether the builder's own options can express its padding. */
bool tac_nnef_is_zero_padding(const tac_graph *g, const nnef_window *window);

/* The transposed convolution of x over a reverse window, whatever its padding and border. */
tac_value tac_nnef_conv_transpose(tac_value x, tac_value filter, int64_t groups,
                                  nnef_window window);

static inline tac_sliding nnef_axis(const nnef_window *window, int axis)
{
    return tac_sliding_of(window->size.dims[axis], window->dilation.dims[axis],
                          window->stride.dims[axis]);
}

#endif
