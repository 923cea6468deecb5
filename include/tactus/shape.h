/* Operators that move elements without changing them. They take every type, and a negative axis
 * counts from the back. Every function here is [not real-time safe]. */
#ifndef TACTUS_SHAPE_H
#define TACTUS_SHAPE_H

#include <tactus/graph.h>

TAC_BEGIN_C

/* An i64 vector that holds these sizes, fixed or flexible. */
TAC_API tac_value tac_from_dims(tac_graph *g, const tac_dim *dims, size_t count);
/* The i64 vector 0, 1 ... count - 1. */
TAC_API tac_value tac_iota(tac_graph *g, tac_dim count);

/* One size may be -1, to be worked out. */
TAC_API tac_value tac_reshape(tac_value x, tac_shape shape);
/* TAC_ALL_AXES drops every axis of size 1. */
TAC_API tac_value tac_squeeze(tac_value x, tac_axes axes);
/* The axes are positions in the result. */
TAC_API tac_value tac_unsqueeze(tac_value x, tac_axes axes);
/* Axis i of the result is axis order[i] of x. TAC_ALL_AXES reverses the order. */
TAC_API tac_value tac_transpose(tac_value x, tac_axes order);
TAC_API tac_value tac_broadcast(tac_value x, tac_shape shape);
TAC_API tac_value tac_tile(tac_value x, tac_shape repeats);
TAC_API tac_value tac_reverse(tac_value x, tac_axes axes);
TAC_API tac_value tac_concat(const tac_value *parts, size_t count, int axis);
/* Cuts x into `count` parts of the given sizes, or equal ones if `sizes` is NULL. */
TAC_API void tac_split(tac_value x, int axis, const tac_dim *sizes, tac_value *parts, size_t count);

/* Replaces `axis` with two: the windows that fit, `hop` apart, and the `length` elements of each.
 */
TAC_API tac_value tac_unfold(tac_value x, int axis, int64_t length, int64_t hop);

/* As an end: as far as the axis goes, in the step's direction. */
#define TAC_END INT64_MAX

/* Python's begin:end:step. Negative ends count from the back, and ends past the axis are clamped.
 * A step of 0 means 1. */
typedef struct tac_range {
    int axis;
    tac_dim begin, end;
    int64_t step;
} tac_range;

TAC_API tac_value tac_slice(tac_value x, const tac_range *ranges, size_t count);
TAC_API tac_value tac_slice_axis(tac_value x, int axis, tac_dim begin, tac_dim end);
/* Exactly `size` elements from `start`, so a fixed size stays fixed. They must all exist. */
TAC_API tac_value tac_narrow(tac_value x, int axis, tac_dim start, tac_dim size);
/* x with that slice replaced by `update`, which broadcasts to it. */
TAC_API tac_value tac_slice_assign(tac_value x, const tac_range *ranges, size_t count,
                                   tac_value update);

/* What comes before `a b c`. */
typedef enum tac_pad_mode {
    TAC_PAD_CONSTANT,  /* v v | a b c */
    TAC_PAD_EDGE,      /* a a | a b c */
    TAC_PAD_REFLECT,   /* c b | a b c */
    TAC_PAD_SYMMETRIC, /* b a | a b c */
    TAC_PAD_WRAP       /* b c | a b c */
} tac_pad_mode;

typedef struct tac_pad_options {
    size_t size;
    tac_pad_mode mode;
    tac_value value; /* One element; zero if none. */
} tac_pad_options;

/* `before` and `after` have a count for each axis. A negative one crops. */
TAC_API tac_value tac_pad(tac_value x, tac_shape before, tac_shape after,
                          const tac_pad_options *options);

typedef enum tac_triangle { TAC_UPPER, TAC_LOWER } tac_triangle;
/* Zeroes all but one triangle of the last two axes. `diagonal` is a scalar integer, or none for 0.
 */
TAC_API tac_value tac_triangular(tac_value x, tac_triangle keep, tac_value diagonal);

/* Gather and scatter follow ONNX. Indices have any integer type, and negative ones count from the
 * back. One out of range is clamped, and reported if the context's options ask. */
TAC_API tac_value tac_gather(tac_value x, tac_value indices, int axis);
TAC_API tac_value tac_gather_elements(tac_value x, tac_value indices, int axis);
TAC_API tac_value tac_gather_nd(tac_value x, tac_value indices, int batch_axes);

/* How an update meets what is there. Updates apply in row-major order. */
typedef enum tac_scatter_mode {
    TAC_SCATTER_REPLACE,
    TAC_SCATTER_ADD,
    TAC_SCATTER_SUB,
    TAC_SCATTER_MUL,
    TAC_SCATTER_DIV,
    TAC_SCATTER_MIN,
    TAC_SCATTER_MAX
} tac_scatter_mode;

TAC_API tac_value tac_scatter(tac_value x, tac_value indices, tac_value updates, int axis,
                              tac_scatter_mode mode);
TAC_API tac_value tac_scatter_elements(tac_value x, tac_value indices, tac_value updates, int axis,
                                       tac_scatter_mode mode);
TAC_API tac_value tac_scatter_nd(tac_value x, tac_value indices, tac_value updates,
                                 tac_scatter_mode mode);

TAC_END_C

#endif
