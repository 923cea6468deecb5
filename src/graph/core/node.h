/* A node, and what each primitive's operands and attributes mean.
 * Axes are never negative here, and a mask has bit i set for axis i. */
#ifndef TAC_GRAPH_CORE_NODE_H
#define TAC_GRAPH_CORE_NODE_H

#include "base/operators.h"
#include "base/recurrent.h"
#include "base/sampling.h"
#include "base/window.h"

#include <tactus/tactus.h>

/* An index into a graph's nodes. Node 0 is a placeholder that stands for "none". */
typedef uint32_t tac_id;

/* constant */
typedef struct tac_constant_attrs {
    const void *data; /* Packed, and aligned to its element. */
    bool borrowed;    /* From tac_constant_borrowed. */
} tac_constant_attrs;

/* slice (x): element i of an axis is x[start + i * step]. The node's shape gives the counts.
 * slice_assign (x, update): the same places, as many as `update` has, which has x's rank. */
typedef struct tac_slice_attrs {
    tac_dim start[TAC_MAX_RANK];
    int64_t step[TAC_MAX_RANK];
} tac_slice_attrs;

/* unfold (x) */
typedef struct tac_unfold_attrs {
    int axis;
    int64_t length, hop;
} tac_unfold_attrs;

/* pad (x, scalar value if the mode is constant). No count is negative. */
typedef struct tac_pad_attrs {
    tac_pad_mode mode;
    tac_dim before[TAC_MAX_RANK], after[TAC_MAX_RANK];
} tac_pad_attrs;

/* gather, gather_elements, gather_nd (x, indices); scatter_elements, scatter_nd (x, indices,
 * updates). For gather_nd, `axis` counts the batch axes. */
typedef struct tac_index_attrs {
    int axis;
    tac_scatter_mode mode;
} tac_index_attrs;

/* reduce (x): the axes stay, with size 1. scan (x): inclusive and forward, along one axis. */
typedef struct tac_reduce_attrs {
    tac_op combine; /* add, mul, min or max */
    uint32_t axes;
    bool mean;
} tac_reduce_attrs;

/* rank (x): the i32 indices of the first elements in order, as many as the node's shape says.
 * Ties keep their order, and NaN is the greatest. */
typedef struct tac_rank_attrs {
    int axis;
    tac_order order;
} tac_rank_attrs;

/* softmax (x)
 * top_softmax (x, indices), made by the optimiser: the softmax of x along `axis`, at the indices
 * that a descending rank of x gave. */
typedef struct tac_softmax_attrs {
    int axis;
    bool log;
} tac_softmax_attrs;

/* normalize (x): d / sqrt(mean(d * d) + epsilon), where d is x, less its mean if `center`. */
typedef struct tac_normalize_attrs {
    uint32_t axes;
    bool center;
    float epsilon;
} tac_normalize_attrs;

/* dft (x [..., n, 1 or 2]), along the last axis but one. n is `length`, or length / 2 + 1 for a
 * one-sided inverse. */
typedef struct tac_dft_attrs {
    int64_t length;
    bool inverse, one_sided;
} tac_dft_attrs;

/* conv (x [batch, inputs, spatial...], filter [outputs, inputs / groups, spatial...]), no bias.
 * pool (x): the sum or the maximum of each window; padding takes no part.
 * Outputs number floor((size + before + after - span) / stride) + 1. No padding is negative. */
typedef struct tac_window_attrs {
    int64_t size[TAC_MAX_SPATIAL], stride[TAC_MAX_SPATIAL], dilation[TAC_MAX_SPATIAL];
    tac_dim before[TAC_MAX_SPATIAL], after[TAC_MAX_SPATIAL];
    int64_t groups; /* conv */
    tac_op combine; /* pool: add or max */
} tac_window_attrs;

static inline tac_sliding tac_window_axis(const tac_window_attrs *window, int axis)
{
    return tac_sliding_of(window->size[axis], window->dilation[axis], window->stride[axis]);
}

/* recurrent: base/recurrent.h has its operands. */
typedef struct tac_recurrent_attrs {
    tac_cell cell;
    tac_gate_function functions[3]; /* Never TAC_GATE_DEFAULT. */
    float alphas[3], betas[3];
    float clip;
    bool reset_before;
    bool carries_state; /* In a stream: the initial operand is a state, which it overwrites. */
} tac_recurrent_attrs;

/* resize (x, region or none): f32, along one or two axes, to the node's shape. It resizes
 * gain * x, and sets the result between margins of `outside`; a negative one crops. Only the
 * optimiser makes margins, a gain other than 1, or an x of u8, u16 or f16.
 *
 * yuv (y, region or none, u, v, matrix [channels, 4]): the same for an image made from planes of
 * rank 3, each with one channel on the axis that is not resized. A pixel's channels are
 * matrix * (y, u, v, 1), clamped to 0..1, and pixel i of an axis has the u and v at
 * (i + phase) / 2. */
typedef struct tac_resize_attrs {
    int axis_count, axes[2]; /* A single axis is listed twice. */
    double scales[2];
    tac_resize_filter filter;
    tac_resize_grid grid;
    tac_resize_rounding rounding;
    tac_ties ties;
    bool antialias, exclude_outside;
    bool coarse; /* From u8, the result may be off by a sixteenth of a level. */
    float cubic_a, outside, gain;
    float ceiling; /* If not 0, clamps from 0 to this after each axis, the first listed first. */
    tac_dim before[2], after[2], phase[2];
} tac_resize_attrs;

/* suppress (boxes [n, 4], scores [n], i32 classes [n] or none): the i32 indices of the boxes kept,
 * as many as the node's shape says, and then -1. */
typedef struct tac_suppress_attrs {
    float overlap, score_threshold;
} tac_suppress_attrs;

/* history (x), made by the streaming pass: a run of the frames that x has had along `axis`, as long
 * as the node's shape says, from `back` frames before this block's first. It never passes the
 * block's end, and `back` is at most `reach`. Frames before the stream began are zero. */
typedef struct tac_history_attrs {
    int axis;
    tac_dim back;
    int64_t reach;
} tac_history_attrs;

/* Unused bytes are zero, so that attributes compare with memcmp. */
typedef union tac_attrs {
    unsigned char bytes[136];
    int axis; /* concat (parts...), each_frame (x), join_frames (frame), top_softmax */
    int order[TAC_MAX_RANK]; /* transpose (x) */
    tac_dim start;           /* iota */
    tac_constant_attrs constant;
    tac_slice_attrs slice;
    tac_unfold_attrs unfold;
    tac_pad_attrs pad;
    tac_index_attrs index;
    tac_reduce_attrs reduce;
    tac_rank_attrs rank;
    tac_softmax_attrs softmax;
    tac_normalize_attrs normalize;
    tac_dft_attrs dft;
    tac_window_attrs window;
    tac_recurrent_attrs recurrent;
    tac_resize_attrs resize;
    tac_suppress_attrs suppress;
    tac_history_attrs history;
} tac_attrs;

/* Without attributes:
 * matmul (a [..., m, k], b [..., k, n]): both have rank 2 or more, and the leading axes broadcast.
 * reshape, broadcast, cast and bitcast (x), which need only the node's shape or type. */
typedef struct tac_node {
    tac_op op;
    tac_dtype dtype;
    tac_shape shape;
    uint32_t input_count;
    const tac_id *inputs;
    const char *name; /* May be NULL. */
    tac_attrs attrs;
} tac_node;

/* How a resize or yuv node samples the axis that it lists at `place`. A region in elements sets the
 * scale itself. */
static inline tac_sampling tac_sampling_of(const tac_node *node, int place)
{
    const tac_resize_attrs *a = &node->attrs.resize;
    bool scaled = !node->inputs[TAC_RESIZE_REGION] || a->grid == TAC_GRID_CROP_AND_RESIZE;
    return (tac_sampling){a->filter,    a->grid,
                          a->rounding,  a->ties,
                          a->antialias, a->exclude_outside,
                          a->cubic_a,   scaled ? a->scales[place] : 0};
}

#endif
