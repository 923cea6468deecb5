/* What the builder calls that are made of other calls have in common. */
#ifndef TAC_GRAPH_COMPOSE_COMPOSE_H
#define TAC_GRAPH_COMPOSE_COMPOSE_H

#include "graph/calls/builder.h"

/* An f16 value as f32, so that a formula of several steps rounds once. Anything else, none
 * included, comes back as it is. */
tac_value tac_widen(tac_value x);
/* tac_leave, with the result cast back to the type of `like`. */
tac_value tac_leave_as(tac_graph *g, tac_value result, tac_value like);

/* An optional operand: none, or a value with the type of `like` and this shape. */
bool tac_check_operand(tac_value value, tac_value like, tac_shape shape);

/* x with one axis moved, and the others in their order. Neither position is negative. */
tac_value tac_move_axis(tac_value x, int from, int to);
/* x with axes of size 1 before its own. */
tac_value tac_prepend_axes(tac_value x, int rank);
/* A vector, shaped to broadcast along `axis` of a tensor of rank `rank`. */
tac_value tac_along_axis(tac_value vector, int axis, int rank);
/* x with `axis`, which is not negative, lengthened at each end by `value`, or by zeros if none. */
tac_value tac_pad_axis(tac_value x, int axis, tac_dim before, tac_dim after, tac_value value);
/* The filter with dilation - 1 zeros after each tap along `axis` but the last. */
tac_value tac_dilate(tac_value filter, int axis, int64_t dilation);

typedef enum tac_repetition {
    TAC_REPEAT_WHOLE, /* a b a b */
    TAC_REPEAT_EACH   /* a a b b */
} tac_repetition;

tac_value tac_repeat(tac_value x, int axis, tac_dim times, tac_repetition how);

/* Each overlapping frame costs a node. */
enum { TAC_MAX_OVERLAP = 4096 };
/* [..., frames, length] as [..., time]. */
tac_value tac_overlap_add(tac_value frames, int64_t hop);

/* Whether constants decide these codes, and each is a byte that holds only 4 bits. */
bool tac_are_nibbles(tac_value codes);

#endif
