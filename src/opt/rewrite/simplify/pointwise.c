/* Merges a pointwise convolution into the linear operator before it: another convolution, where one
 * is less work than the two, or the unfolding of a row into channels, which is a convolution's own
 * job. Left alone: weights that are large, narrow or not constant. It also goes in front of an
 * enlargement. */
#include "opt/rewrite/simplify/rules.h"

static bool has_small_weights(tac_value conv)
{
    tac_value filter = tac_operand(conv, 1);
    return tac_is_constant(filter) && tac_fixed_count(filter) > 0 &&
           tac_fixed_count(filter) < TAC_LARGE_CONSTANT;
}

static bool is_pointwise(tac_value conv)
{
    const tac_node *node = tac_node_of(conv);
    const tac_window_attrs *w = &node->attrs.window;
    for (int i = 0; i < node->shape.rank - 2; i++)
        if (w->size[i] != 1 || w->stride[i] != 1 || w->before[i] || w->after[i])
            return false;
    return w->groups == 1;
}

static tac_value merge_convolutions(tac_value second, tac_value first)
{
    tac_node node = *tac_node_of(first);
    tac_value inner = tac_operand(first, 1), outer = tac_operand(second, 1);
    tac_shape shape = tac_shape_of(inner);
    int64_t groups = node.attrs.window.groups, each = shape.dims[0] / groups;
    int64_t outputs = tac_dim_of(outer, 0), taps = tac_fixed_product(&shape, 1, shape.rank);
    if (outputs * groups * taps > tac_fixed_count(inner) + tac_fixed_count(outer))
        return second;

    const int swap[] = {1, 0, 2};
    tac_value mixers = tac_transposed(tac_reshaped(outer, TAC_SHAPE(outputs, groups, each)), swap);
    tac_value by_group = tac_matmul(mixers, tac_reshaped(inner, TAC_SHAPE(groups, each, taps)));
    shape.dims[0] = outputs;
    shape.dims[1] *= groups;
    tac_value filter = tac_fold(tac_reshaped(tac_transposed(by_group, swap), shape));
    node.attrs.window.groups = 1;
    return tac_rebuild(second.graph, &node, TAC_VALUES(tac_operand(first, 0), filter));
}

/* `columns` is [batch, channels * taps, 1..., width], made of a row's shifted copies. */
static tac_value merge_unfolding(tac_value conv, tac_value columns)
{
    tac_value copies = tac_operand(columns, 0);
    tac_shape shape = tac_shape_of(columns), filter = tac_shape_of(tac_operand(conv, 1));
    const tac_node unfold = *tac_node_of(copies);
    int last = shape.rank - 1, axis = unfold.attrs.unfold.axis;
    int64_t taps = tac_dim_of(copies, -2);
    if (axis != unfold.shape.rank - 2 || unfold.attrs.unfold.length != shape.dims[last] ||
        tac_fixed_product(&shape, 2, last) != 1 || tac_fixed_count(columns) < 1 ||
        shape.dims[1] % taps != 0 || unfold.attrs.unfold.hop > INT32_MAX)
        return conv;

    tac_value row = tac_operand(copies, 0);
    tac_node node = *tac_node_of(conv);
    node.attrs.window.dilation[last - 2] = unfold.attrs.unfold.hop;
    filter.dims[1] = shape.dims[1] /= taps;
    filter.dims[last] = taps;
    shape.dims[last] = tac_dim_of(row, -1);
    tac_value weights = tac_settled(tac_reshaped(tac_operand(conv, 1), filter));
    return tac_rebuild(conv.graph, &node, TAC_VALUES(tac_reshaped(row, shape), weights));
}

/* Resizing mixes positions and the convolution channels, so it can work on the fewer positions. */
static tac_value convolve_before_resizing(tac_value conv, tac_value resized)
{
    tac_node node = *tac_node_of(resized);
    const tac_resize_attrs *resize = &node.attrs.resize;
    tac_value x = tac_operand(resized, 0);
    int64_t before = tac_fixed_product(&tac_node_of(x)->shape, 2, node.shape.rank);
    if (resize->axes[0] < 2 || resize->axes[1] < 2 || tac_dtype_of(x) != TAC_F32 ||
        tac_operand(resized, 1).id || resize->grid == TAC_GRID_CROP_AND_RESIZE ||
        resize->ceiling != 0 || before < 1 ||
        2 * before > tac_fixed_product(&node.shape, 2, node.shape.rank) ||
        tac_dim_of(conv, 1) > 4 * tac_dim_of(x, 1))
        return conv;
    node.shape = tac_shape_of(conv);
    tac_value small = tac_redo(conv, TAC_VALUES(x, tac_operand(conv, 1)));
    return tac_rebuild(conv.graph, &node, TAC_VALUES(small, TAC_NONE));
}

tac_value tac_merge_pointwise(tac_rewriter *rewriter, tac_value value, void *user)
{
    (void)user;
    if (tac_op_of(value) != TAC_OP_CONV || !is_pointwise(value))
        return value;
    tac_value x = tac_operand(value, 0);
    if (tac_op_of(x) == TAC_OP_RESIZE && tac_read_once(rewriter, x))
        return convolve_before_resizing(value, x);
    if (!has_small_weights(value))
        return value;
    if (tac_op_of(x) == TAC_OP_RESHAPE && tac_op_of(tac_operand(x, 0)) == TAC_OP_UNFOLD)
        return merge_unfolding(value, x);
    bool merges = tac_op_of(x) == TAC_OP_CONV && tac_dtype_of(x) == TAC_F32 && has_small_weights(x);
    return merges && tac_read_once(rewriter, x) ? merge_convolutions(value, x) : value;
}
