/* Slice reordering: computes only the part of each value that some reader needs.
 *
 * A walk backward gathers, for every node, one box around all that its readers want. A walk forward
 * then builds each node again for just that box, from slices of its operands. Left whole: outputs,
 * states, and an axis whose wanted parts cannot be put in order while sizes are unknown. */
#include "opt/rewrite/nodes.h"
#include "opt/rewrite/passes.h"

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

static bool can_cut(tac_value value, int axis, tac_axis_range range)
{
    const tac_node *node = tac_node_of(value);
    switch (node->op) {
    case TAC_OP_TRANSPOSE:
    case TAC_OP_SLICE:
    case TAC_OP_BROADCAST:
        return true;
    case TAC_OP_RESHAPE:
        return tac_kept_axis(&tac_node_of(tac_operand(value, 0))->shape, &node->shape, axis) >= 0;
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
    case TAC_OP_CONV:
    case TAC_OP_POOL:
        return can_cut_window(value, axis, range);
    default:
        return tac_op_is_elementwise(node->op);
    }
}

/* Makes the box whole along each axis that the operator cannot compute a part of. */
static void widen_to_computable(tac_value value, tac_box *box)
{
    uint32_t cut = tac_cut_axes(value, box);
    for (int axis = 0; axis < tac_rank_of(value); axis++)
        if (cut >> axis & 1 && !can_cut(value, axis, box->ranges[axis]))
            box->ranges[axis] = tac_whole_range(tac_dim_of(value, axis));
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

/* The axis of an operand that runs alongside `axis` of the result, or -1. */
static int matching_axis(tac_value value, int axis, uint32_t operand)
{
    const tac_node *node = tac_node_of(value);
    const tac_shape *own = &tac_node_of(tac_operand(value, operand))->shape;
    if (node->op == TAC_OP_TRANSPOSE)
        return node->attrs.order[axis];
    if (node->op == TAC_OP_RESHAPE)
        return tac_kept_axis(own, &node->shape, axis);
    if (node->op == TAC_OP_MATMUL && axis == node->shape.rank - 1 - (int)operand)
        return -1;
    int aligned = axis + own->rank - node->shape.rank;
    return aligned < 0 || own->dims[aligned] == 1 ? -1 : aligned;
}

/* The box of one operand that such a box of the value needs. */
static tac_box operand_needs(tac_value value, const tac_box *box, uint32_t operand)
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
        } else {
            int own = matching_axis(value, axis, operand);
            if (own >= 0)
                needed.ranges[own] = range;
        }
    }
    return needed;
}

/* Builds that box of the value from just those boxes of its operands. */
static tac_value compute_part(tac_value value, const tac_box *box, const tac_value *operands)
{
    tac_node node = *tac_node_of(value);
    if (node.op == TAC_OP_SLICE)
        return operands[0];
    uint32_t cut = node.op == TAC_OP_CONV || node.op == TAC_OP_POOL ? tac_cut_axes(value, box) : 0;
    tac_box exact = {0};
    for (int axis = 0; axis < node.shape.rank; axis++) {
        if (axis >= 2 && cut >> axis & 1)
            under_windows(value, axis - 2, box->ranges[axis], &node.attrs.window);
        node.shape.dims[axis] = box->ranges[axis].count;
        exact.ranges[axis] = tac_whole_range(node.shape.dims[axis]);
    }
    if (node.op == TAC_OP_CONV && node.attrs.window.groups > 1 && is_depthwise(value))
        node.attrs.window.groups = node.shape.dims[1];
    /* Inference may spell a flexible size in another way. */
    return tac_sliced(tac_rebuild(value.graph, &node, operands, node.input_count), &exact);
}

typedef struct demand {
    tac_box box;
    bool read;
    const tac_id *inputs; /* As they were before the walk forward. */
    tac_value part;       /* The box of the node, once it has been built by itself; or none. */
} demand;

static tac_dim end_of(tac_graph *g, tac_axis_range range)
{
    return tac_dim_add(g, range.start,
                       tac_dim_add(g, tac_dim_mul(g, range.count, range.step), 1 - range.step));
}

static bool are_ordered(tac_graph *g, tac_dim a, tac_dim b, tac_dim *low, tac_dim *high)
{
    bool ascending = tac_proven_at_most(g, a, b);
    *low = ascending ? a : b;
    *high = ascending ? b : a;
    return ascending || tac_proven_at_most(g, b, a);
}

/* A range that holds both. */
static tac_axis_range unite(tac_graph *g, tac_axis_range a, tac_axis_range b, tac_dim size)
{
    tac_dim start, end, other;
    if (tac_same_range(a, b))
        return a;
    if (a.count < 1 || b.count < 1 || !are_ordered(g, a.start, b.start, &start, &other) ||
        !are_ordered(g, end_of(g, a), end_of(g, b), &other, &end))
        return tac_whole_range(size);
    return (tac_axis_range){start, tac_dim_sub(g, end, start), 1};
}

static void add_demand(tac_value value, demand *d, const tac_box *wanted)
{
    tac_shape shape = tac_shape_of(value);
    for (int axis = 0; axis < shape.rank; axis++) {
        tac_axis_range range = wanted->ranges[axis];
        tac_dim size = shape.dims[axis];
        /* An axis of size 1 may broadcast, and so must not become flexible. */
        if (range.step < 0 || range.count == 0 || size == 1)
            range = tac_whole_range(size);
        d->box.ranges[axis] =
            d->read ? unite(value.graph, d->box.ranges[axis], range, size) : range;
    }
    d->read = true;
}

static void demand_whole(tac_graph *g, demand *demands, tac_id id)
{
    tac_box box = tac_whole_box(tac_value_at(g, id));
    add_demand(tac_value_at(g, id), &demands[id], &box);
}

static void gather_demands(tac_graph *g, demand *demands)
{
    for (size_t i = 0; i < g->outputs.count; i++)
        demand_whole(g, demands, g->outputs.items[i].node);
    for (size_t i = 0; i < g->states.count; i++)
        demand_whole(g, demands, g->states.items[i].next);

    for (tac_id id = g->node_count - 1; id > 0; id--) {
        tac_value value = tac_value_at(g, id);
        demand *d = &demands[id];
        uint32_t count = g->nodes[id].input_count;
        if (!d->read || count == 0)
            continue;
        d->inputs = g->nodes[id].inputs;
        widen_to_computable(value, &d->box);
        for (uint32_t i = 0; i < count; i++) {
            tac_box needed = operand_needs(value, &d->box, i);
            add_demand(tac_operand(value, i), &demands[d->inputs[i]], &needed);
        }
    }
}

/* The box `wanted` of an operand, from its part if that has been built. */
static tac_value take(tac_value operand, const demand *d, tac_box wanted)
{
    if (!tac_is_given(d->part)) {
        tac_value part = tac_sliced(operand, &wanted);
        /* Kernels pack weights from constants, not from what is made of them. */
        bool is_weights = tac_op_of(operand) == TAC_OP_CAST &&
                          tac_op_of(tac_operand(operand, 0)) == TAC_OP_CONSTANT;
        if (!is_weights || part.id == operand.id)
            return part;
        return tac_cast(tac_fold(tac_sliced(tac_operand(operand, 0), &wanted)), tac_dtype_of(part));
    }
    for (int axis = 0; axis < tac_rank_of(operand); axis++) {
        tac_axis_range *range = &wanted.ranges[axis], held = d->box.ranges[axis];
        if (tac_same_range(*range, held))
            *range = tac_whole_range(held.count);
        else
            range->start = tac_dim_sub(operand.graph, range->start, held.start);
    }
    return tac_sliced(d->part, &wanted);
}

static tac_value build_part(tac_rewriter *rewriter, tac_value value, void *user)
{
    demand *demands = user, *d = &demands[tac_original_id(rewriter)];
    tac_op op = tac_op_of(value);
    if (!d->inputs)
        return value;
    /* A view costs nothing, so it is built again only to reach a part beneath it. */
    bool whole = !tac_cut_axes(value, &d->box);
    bool costs = !tac_op_is_view(op) &&
                 !(op == TAC_OP_CAST && tac_op_of(tac_operand(value, 0)) == TAC_OP_CONSTANT);
    uint32_t count = tac_node_of(value)->input_count;
    bool reads_a_part = false;
    for (uint32_t i = 0; i < count; i++)
        reads_a_part |= tac_is_given(demands[d->inputs[i]].part);
    if (!reads_a_part && (whole || !costs))
        return value;

    tac_value *operands = tac_graph_take(value.graph, count, sizeof *operands);
    for (uint32_t i = 0; operands && i < count; i++)
        operands[i] =
            take(tac_operand(value, i), &demands[d->inputs[i]], operand_needs(value, &d->box, i));
    tac_value part = operands ? compute_part(value, &d->box, operands) : value;
    if (whole)
        return part;
    d->part = part;
    return value;
}

size_t tac_reorder_slices(tac_graph *g)
{
    demand *demands = tac_ok(g) ? tac_graph_scratch(g, g->node_count, sizeof *demands) : NULL;
    if (!demands)
        return 0;
    gather_demands(g, demands);
    size_t moved = tac_rewrite(g, build_part, demands);
    tac_release(&g->pool.allocator, demands);
    return moved;
}
