#include "opt/rewrite/parts.h"

static bool is_pointwise(const tac_window_attrs *w, int i)
{
    return w->size[i] == 1 && !w->before[i] && !w->after[i];
}

static bool is_depthwise(tac_value conv)
{
    const tac_node *node = tac_node_of(conv);
    return node->shape.dims[1] == node->attrs.window.groups &&
           tac_dim_of(tac_operand(conv, 1), 1) == 1;
}

static bool can_cut_window(tac_value value, int axis, tac_axis_range range)
{
    const tac_node *node = tac_node_of(value);
    const tac_window_attrs *w = &node->attrs.window;
    if (axis == 1 && node->op == TAC_OP_CONV)
        return range.count > 0 && tac_dim_is_fixed(range.start) &&
               (w->groups == 1 || is_depthwise(value));
    /* A range that may be empty has no first window to start from. */
    return axis < 2 || (range.step <= INT32_MAX / w->stride[axis - 2] &&
                        (range.count > 0 || is_pointwise(w, axis - 2)));
}

/* The operand's axis that a reshape merges with those after it into `axis`, or -1. */
static int merged_axis(tac_value value, int axis)
{
    tac_shape from = tac_shape_of(tac_operand(value, 0)), to = tac_shape_of(value);
    tac_dim outer = tac_count_along(value.graph, to, (1U << axis) - 1);
    for (int own = 0; own < from.rank && to.dims[axis] > 0; own++)
        if (from.dims[own] > 1 && to.dims[axis] % from.dims[own] == 0 &&
            tac_count_along(value.graph, from, (1U << own) - 1) == outer)
            return own;
    return -1;
}

static int kept_axis(tac_value reshape, int axis)
{
    return tac_kept_axis(&tac_node_of(tac_operand(reshape, 0))->shape, &tac_node_of(reshape)->shape,
                         axis);
}

int64_t tac_cut_grain(tac_value value, int axis)
{
    int own = tac_op_of(value) == TAC_OP_RESHAPE && kept_axis(value, axis) < 0
                  ? merged_axis(value, axis)
                  : -1;
    return own < 0 ? 1 : tac_dim_of(value, axis) / tac_dim_of(tac_operand(value, 0), own);
}

static bool can_cut_reshape(tac_value value, int axis, tac_axis_range range)
{
    int64_t grain = tac_cut_grain(value, axis);
    return kept_axis(value, axis) >= 0 ||
           (grain > 1 && range.step == 1 && range.start >= 0 && range.count > 0 &&
            range.start % grain == 0 && range.count % grain == 0);
}

/* Of an image's axis, or -1. */
static int direction_of(const tac_node *image, int axis)
{
    int direction = axis - tac_filter_axis(image->shape.rank, 0);
    return direction >= 0 && direction < TAC_FILTER_DIRECTIONS ? direction : -1;
}

bool tac_can_cut(tac_value value, int axis, tac_axis_range range)
{
    const tac_node *node = tac_node_of(value);
    switch (node->op) {
    case TAC_OP_TRANSPOSE:
    case TAC_OP_SLICE:
    case TAC_OP_BROADCAST:
    case TAC_OP_LOOK_UP:
        return true;
    case TAC_OP_RESHAPE:
        return can_cut_reshape(value, axis, range);
    case TAC_OP_PAD:
        return !node->attrs.pad.before[axis] && !node->attrs.pad.after[axis];
    case TAC_OP_CONCAT:
    case TAC_OP_REDUCE:
    case TAC_OP_SCAN:
    case TAC_OP_NORMALIZE:
    case TAC_OP_SOFTMAX:
        return !tac_works_along(node, axis);
    case TAC_OP_MATMUL: /* Weights are packed once, so their columns must be known. */
        return axis < node->shape.rank - 1 || (range.count > 0 && tac_dim_is_fixed(range.start));
    case TAC_OP_COLOUR:
        return axis < node->shape.rank - 1;
    case TAC_OP_FILTER:
        return direction_of(node, axis) < 0 || range.step == 1;
    case TAC_OP_SAMPLE:
        return direction_of(node, axis) >= 0 && range.step == 1;
    case TAC_OP_CONV:
    case TAC_OP_POOL:
        return can_cut_window(value, axis, range);
    default:
        return tac_op_is_elementwise(node->op);
    }
}

/* The inputs under a range of windows along spatial axis i, and the padding that is left. */
static tac_axis_range under_windows(tac_value value, int i, tac_axis_range range,
                                    tac_window_attrs *w)
{
    tac_graph *g = value.graph;
    int64_t stride = w->stride[i] * range.step;
    tac_dim first = tac_dim_sub(g, tac_dim_mul(g, range.start, w->stride[i]), w->before[i]);
    if (is_pointwise(w, i)) {
        w->stride[i] = 1;
        return (tac_axis_range){first, range.count, stride};
    }
    int64_t length = (range.count - 1) * stride + (w->size[i] - 1) * w->dilation[i] + 1;
    w->stride[i] = stride;

    tac_dim size = tac_dim_of(tac_operand(value, 0), 2 + i);
    tac_dim excess = tac_dim_sub(g, tac_dim_add(g, first, length), size);
    if (w->before[i])
        w->before[i] = tac_dim_min(g, tac_dim_max(g, tac_dim_sub(g, 0, first), 0), length);
    if (w->after[i])
        w->after[i] = tac_dim_min(g, tac_dim_max(g, excess, 0), length);
    bool padded = w->before[i] || w->after[i];
    tac_dim start = padded ? tac_dim_min(g, tac_dim_max(g, first, 0), size) : first;
    tac_dim count = tac_dim_sub(g, length, tac_dim_add(g, w->before[i], w->after[i]));
    return (tac_axis_range){start, count, 1};
}

/* Sets in `needed` what the range of one axis of a conv or pool asks of an operand. */
static void window_needs(tac_value value, int axis, tac_axis_range range, uint32_t operand,
                         tac_box *needed)
{
    tac_window_attrs window = tac_node_of(value)->attrs.window;
    bool channels = axis == 1 && tac_op_of(value) == TAC_OP_CONV;
    if (operand == 1) {
        if (channels)
            needed->ranges[0] = range;
    } else if (axis >= 2) {
        needed->ranges[axis] = under_windows(value, axis - 2, range, &window);
    } else if (!channels || window.groups > 1) {
        needed->ranges[axis] = range;
    }
}

tac_axis_range tac_under_filter(tac_value filter, int axis, tac_axis_range range)
{
    tac_graph *g = filter.graph;
    const tac_node *node = tac_node_of(filter);
    int direction = direction_of(node, axis);
    if (direction < 0)
        return range;
    /* The same reach both ways holds all that a border reflects. */
    int64_t reach = node->attrs.filter.size[direction] / 2;
    tac_dim start = tac_dim_add(g, range.start, node->attrs.filter.start[direction]);
    return (tac_axis_range){tac_dim_sub(g, start, reach), tac_dim_add(g, range.count, 2 * reach),
                            1};
}

tac_axis_range tac_clip_range(tac_value value, int axis, tac_axis_range range)
{
    tac_graph *g = value.graph;
    tac_dim start = tac_dim_max(g, range.start, 0);
    tac_dim end = tac_dim_min(g, tac_dim_add(g, range.start, range.count), tac_dim_of(value, axis));
    return (tac_axis_range){start, tac_dim_sub(g, end, start), 1};
}

static tac_axis_range filter_needs(tac_value filter, int axis, tac_axis_range range)
{
    if (direction_of(tac_node_of(filter), axis) < 0)
        return range;
    return tac_clip_range(tac_operand(filter, 0), axis, tac_under_filter(filter, axis, range));
}

/* Where a range of the filter starts in the part of its operand that it needs. */
static void start_filter(tac_value filter, int axis, tac_axis_range range, tac_filter_attrs *attrs)
{
    tac_graph *g = filter.graph;
    int direction = direction_of(tac_node_of(filter), axis);
    if (direction >= 0)
        attrs->start[direction] =
            tac_dim_sub(g, tac_dim_add(g, attrs->start[direction], range.start),
                        filter_needs(filter, axis, range).start);
}

int tac_matching_axis(tac_value value, int axis, uint32_t operand)
{
    const tac_node *node = tac_node_of(value);
    const tac_shape *own = &tac_node_of(tac_operand(value, operand))->shape;
    if (node->op == TAC_OP_TRANSPOSE)
        return node->attrs.order[axis];
    if (node->op == TAC_OP_RESHAPE)
        return tac_cut_grain(value, axis) > 1 ? merged_axis(value, axis) : kept_axis(value, axis);
    if (operand > 0 &&
        (node->op == TAC_OP_FILTER || node->op == TAC_OP_COLOUR || node->op == TAC_OP_LOOK_UP))
        return -1;
    if (node->op == TAC_OP_SAMPLE && (operand != 1 || node->attrs.sample.by_matrix))
        return -1;
    if (node->op == TAC_OP_MATMUL && axis == node->shape.rank - 1 - (int)operand)
        return -1;
    int aligned = axis + own->rank - node->shape.rank;
    return aligned < 0 || own->dims[aligned] == 1 ? -1 : aligned;
}

tac_box tac_operand_needs(tac_value value, const tac_box *box, uint32_t operand)
{
    const tac_node *node = tac_node_of(value);
    tac_box needed =
        node->op == TAC_OP_SLICE ? tac_box_of(value) : tac_whole_box(tac_operand(value, operand));
    for (uint32_t cut = tac_cut_axes(value, box); cut; cut &= cut - 1) {
        int axis = __builtin_ctz(cut);
        tac_axis_range range = box->ranges[axis];
        if (node->op == TAC_OP_SLICE) {
            needed.ranges[axis] = tac_compose_ranges(value.graph, needed.ranges[axis], range);
        } else if (node->op == TAC_OP_CONV || node->op == TAC_OP_POOL) {
            window_needs(value, axis, range, operand, &needed);
        } else if (node->op == TAC_OP_FILTER) {
            if (operand == 0)
                needed.ranges[axis] = filter_needs(value, axis, range);
        } else {
            int own = tac_matching_axis(value, axis, operand);
            int64_t grain = tac_cut_grain(value, axis);
            if (own >= 0)
                needed.ranges[own] =
                    grain == 1 ? range
                               : (tac_axis_range){range.start / grain, range.count / grain, 1};
        }
    }
    return needed;
}

tac_value tac_compute_part(tac_value value, const tac_box *box, const tac_value *operands)
{
    tac_node node = *tac_node_of(value);
    if (node.op == TAC_OP_SLICE)
        return operands[0];
    uint32_t cut = tac_cut_axes(value, box);
    tac_box exact = {0};
    for (int axis = 0; axis < node.shape.rank; axis++) {
        if (cut >> axis & 1 && node.op == TAC_OP_FILTER)
            start_filter(value, axis, box->ranges[axis], &node.attrs.filter);
        if (cut >> axis & 1 && node.op == TAC_OP_SAMPLE && node.attrs.sample.by_matrix) {
            tac_dim *origin =
                &node.attrs.sample.origin[direction_of(&node, axis) == TAC_FILTER_ROWS];
            *origin = tac_dim_add(value.graph, *origin, box->ranges[axis].start);
        }
        if (cut >> axis & 1 && axis >= 2 && (node.op == TAC_OP_CONV || node.op == TAC_OP_POOL))
            under_windows(value, axis - 2, box->ranges[axis], &node.attrs.window);
        node.shape.dims[axis] = box->ranges[axis].count;
        exact.ranges[axis] = tac_whole_range(node.shape.dims[axis]);
    }
    if (node.op == TAC_OP_CONV && node.attrs.window.groups > 1 && is_depthwise(value))
        node.attrs.window.groups = node.shape.dims[1];
    /* Inference may spell a flexible size in another way. */
    return tac_sliced(tac_rebuild(value.graph, &node, operands, node.input_count), &exact);
}
