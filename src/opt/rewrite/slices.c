/* Slice reordering: computes only the part of each value that some reader needs.
 *
 * A walk backward gathers, for every node, one box around all that its readers want. A walk forward
 * then builds each node again for just that box, from slices of its operands. Left whole: outputs,
 * states, and an axis whose wanted parts cannot be put in order while sizes are unknown. */
#include "opt/rewrite/parts.h"
#include "opt/rewrite/passes.h"

/* Makes the box whole along each axis that the operator cannot compute a part of. */
static void widen_to_computable(tac_value value, tac_box *box)
{
    uint32_t cut = tac_cut_axes(value, box);
    for (int axis = 0; axis < tac_rank_of(value); axis++)
        if (cut >> axis & 1 && !tac_can_cut(value, axis, box->ranges[axis]))
            box->ranges[axis] = tac_whole_range(tac_dim_of(value, axis));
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
        bool stays_whole = range.step < 0 || range.count == 0 || size == 1;
        /* The value may be needed to measure that size. */
        if (stays_whole || tac_is_from_data(value.graph, range.start) ||
            tac_is_from_data(value.graph, range.count))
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
        d->read |= tac_op_of(value) == TAC_OP_MEASURE;
        uint32_t count = g->nodes[id].input_count;
        if (!d->read || count == 0)
            continue;
        d->inputs = g->nodes[id].inputs;
        widen_to_computable(value, &d->box);
        for (uint32_t i = 0; i < count; i++) {
            tac_box needed = tac_operand_needs(value, &d->box, i);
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
        operands[i] = take(tac_operand(value, i), &demands[d->inputs[i]],
                           tac_operand_needs(value, &d->box, i));
    tac_value part = operands ? tac_compute_part(value, &d->box, operands) : value;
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
