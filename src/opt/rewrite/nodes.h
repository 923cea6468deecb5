/* Looking at nodes and building views, for the passes that rewrite a graph. A pointer to a node
 * goes stale when another is added, so rules work with values, and copy the nodes that they keep.
 */
#ifndef TAC_OPT_REWRITE_NODES_H
#define TAC_OPT_REWRITE_NODES_H

#include "graph/calls/builder.h"
#include "graph/ops/rewrite.h"

static inline tac_op tac_op_of(tac_value value)
{
    return tac_node_of(value)->op;
}

static inline int tac_rank_of(tac_value value)
{
    return tac_node_of(value)->shape.rank;
}

static inline bool tac_has_shape(tac_value value, const tac_shape *shape)
{
    return tac_same_shape(&tac_node_of(value)->shape, shape);
}

static inline bool tac_is_constant(tac_value value)
{
    return tac_op_of(value) == TAC_OP_CONSTANT;
}

/* A node like `value`'s, on other operands. */
static inline tac_value tac_redo(tac_value value, const tac_value *operands, size_t count)
{
    tac_node node = *tac_node_of(value);
    return tac_rebuild(value.graph, &node, operands, count);
}

/* The product of the sizes from axis `first` up to `end`, or -1 if one is flexible. */
int64_t tac_fixed_product(const tac_shape *shape, int first, int end);
/* The same for all of a value's axes. */
int64_t tac_fixed_count(tac_value value);
/* The product, which may be flexible, of the sizes of the axes in a mask. */
tac_dim tac_count_along(tac_graph *g, tac_shape shape, uint32_t axes);

/* Whether the value is a constant of one element, or a broadcast of one, that a double holds. */
bool tac_is_uniform(tac_value value, double *number);
/* Whether an operand that broadcasts to a value of rank `rank` is the same along all other axes. */
bool tac_varies_only_along(tac_value operand, int axis, int rank);

/* Whether the attribute "axis" or "axes" names this one. */
bool tac_works_along(const tac_node *node, int axis);

/* The axis of `from` that a reshape to `to` keeps whole as `axis`, or -1. */
int tac_kept_axis(const tac_shape *from, const tac_shape *to, int axis);

/* The elements start, start + step ... of one axis. */
typedef struct tac_axis_range {
    tac_dim start, count;
    int64_t step;
} tac_axis_range;

typedef struct tac_box {
    tac_axis_range ranges[TAC_MAX_RANK];
} tac_box;

static inline bool tac_same_range(tac_axis_range a, tac_axis_range b)
{
    return a.start == b.start && a.count == b.count && (a.step == b.step || a.count == 1);
}

static inline tac_axis_range tac_whole_range(tac_dim size)
{
    return (tac_axis_range){0, size, 1};
}

tac_box tac_whole_box(tac_value value);
/* A mask of the axes along which the box is not all of the value. */
uint32_t tac_cut_axes(tac_value value, const tac_box *box);
/* What a slice takes of its operand, or a slice_assign replaces. */
tac_box tac_box_of(tac_value slice);
/* The elements `inner` of the elements `outer`. */
tac_axis_range tac_compose_ranges(tac_graph *g, tac_axis_range outer, tac_axis_range inner);

/* Views that are left out where they would change nothing, and merged with one of their own kind
 * beneath. What they are asked for must be valid. */
tac_value tac_sliced(tac_value x, const tac_box *box);
tac_value tac_sliced_along(tac_value x, int axis, tac_axis_range range);
tac_value tac_reshaped(tac_value x, tac_shape shape);
tac_value tac_transposed(tac_value x, const int *order);

/* x with the box replaced by `update`, to which `fit` gives its shape. */
tac_value tac_assigned(tac_value x, const tac_box *box, tac_value update,
                       tac_value (*fit)(tac_value, tac_shape));

/* A yuv node that only converts, and resizes nothing. */
bool tac_is_yuv_conversion(tac_value value);

#endif
