/* Arithmetic on views, whose numbers may be flexible sizes. */
#ifndef TAC_OPT_PLAN_VIEWS_H
#define TAC_OPT_PLAN_VIEWS_H

#include "graph/graph.h"
#include "kernels/kernel.h"

tac_shape tac_view_shape(const tac_view *view);
bool tac_same_view(const tac_view *a, const tac_view *b);

/* Packed, with the axes in `order`, outermost first; NULL is row-major. */
tac_view tac_packed_view(tac_graph *g, uint32_t base, tac_dtype dtype, const tac_shape *shape,
                         const uint8_t *order);

/* Takes one axis out and puts it back at `to`. */
tac_view tac_move_view_axis(tac_view view, int from, int to);
/* Without its first axis. */
tac_view tac_first_row(tac_view view);
tac_view tac_broadcast_view(tac_view view, const tac_shape *shape);
tac_view tac_slice_view(tac_graph *g, tac_view view, int axis, tac_dim start, tac_dim count,
                        int64_t step);

/* Turns a view of a node's input into a view of the node, for which tac_op_is_view holds. */
bool tac_apply_view(tac_graph *g, tac_view *view, const tac_node *node);

/* The other way. False unless the node has each of its input's elements exactly once, and the
 * strides allow it. */
bool tac_undo_view(tac_graph *g, tac_view *view, const tac_node *node);

#endif
