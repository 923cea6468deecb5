/* A branch is two loops, of which one has a turn. */
#include "graph/control/measure.h"

tac_branch tac_if(tac_value condition)
{
    tac_graph *g = TAC_ENTER("if", condition);
    bool ok = tac_check_type(condition, TAC_BOOLS);
    tac_dim turns = ok ? tac_size_from(condition, 1, 1) : 0;
    tac_branch branch = {.sides[0] = tac_loop_begin(g, turns)};
    branch.sides[1] = tac_loop_begin(g, tac_dim_sub(g, 1, turns));
    branch.older_sizes = g ? g->sizes.count : 0;
    tac_leave(g, condition);
    return branch;
}

static tac_value each_turn(tac_loop side, tac_value x)
{
    tac_value row = tac_unsqueeze(x, TAC_AXES(0));
    tac_shape rows = tac_shape_of(row);
    rows.dims[0] = tac_dim_of((tac_value){side.graph, side.id}, 0);
    return tac_squeeze(tac_loop_each(side, tac_broadcast(row, rows), 0), TAC_AXES(0));
}

/* The side's own symbol for a size from outside. Checks of it are then made only if the side runs.
 */
static tac_dim size_within(tac_branch branch, tac_loop side, tac_dim size)
{
    tac_graph *g = side.graph;
    for (size_t i = branch.older_sizes; i < g->sizes.count; i++) {
        const tac_size *own = &g->sizes.items[i];
        tac_value source = tac_value_at(g, own->a == size && own->b == size ? own->measure : 0);
        while (source.id && tac_node_of(source)->op != TAC_OP_LOOP)
            source = tac_operand(source, 0);
        if (source.id == side.id)
            return tac_size_at(i);
    }
    return tac_measure(each_turn(side, tac_size_as_value(g, size)), size, size);
}

static tac_value give(const char *call, tac_branch branch, tac_loop side, tac_value x)
{
    tac_graph *g = TAC_ENTER(call, x, (tac_value){side.graph, side.id});
    tac_shape shape = tac_shape_of(x);
    x = each_turn(side, x);
    for (int axis = 0; axis < shape.rank && tac_ok(g); axis++)
        if (!tac_dim_is_fixed(shape.dims[axis]))
            x = tac_narrow(x, axis, 0, size_within(branch, side, shape.dims[axis]));
    return tac_leave(g, x);
}

tac_value tac_then(tac_branch branch, tac_value x)
{
    return give("then", branch, branch.sides[0], x);
}

tac_value tac_else(tac_branch branch, tac_value x)
{
    return give("else", branch, branch.sides[1], x);
}

/* Of two values with one shape. One side has no turn, so the two have one between them. */
static tac_value join_sides(tac_branch branch, const tac_value *values)
{
    tac_value rows[2];
    for (int side = 0; side < 2; side++)
        rows[side] = tac_loop_join(branch.sides[side], tac_unsqueeze(values[side], TAC_AXES(0)), 0);
    return tac_reshape(tac_concat(rows, 2, 0), tac_shape_of(values[0]));
}

/* Pads an axis of both values to a size that is known outside, and returns the true one there. */
static tac_dim pad_to_fit(tac_branch branch, tac_value *values, int axis)
{
    tac_graph *g = values->graph;
    tac_dim own[] = {tac_dim_of(values[0], axis), tac_dim_of(values[1], axis)};
    tac_dim_bounds a = tac_bounds_without_data(g, own[0], branch.older_sizes);
    tac_dim_bounds b = tac_bounds_without_data(g, own[1], branch.older_sizes);
    tac_dim room = tac_dim_max(g, a.greatest, b.greatest);
    bool is_same = a.least == room && b.least == room;
    room = is_same ? room : tac_dim_max(g, room, 0);
    tac_value sizes[2];
    for (int side = 0; side < 2; side++) {
        if (!is_same)
            values[side] =
                tac_pad_axis(values[side], axis, 0, tac_dim_sub(g, room, own[side]), TAC_NONE);
        if (tac_dim_of(values[side], axis) !=
            room) /* It is, but is spelled with the side's sizes. */
            values[side] = tac_narrow(values[side], axis, 0, room);
        sizes[side] = tac_size_as_value(g, own[side]);
    }
    return is_same ? room : tac_measure(join_sides(branch, sizes), 0, room);
}

tac_value tac_either(tac_branch branch, tac_value if_true, tac_value if_false)
{
    tac_graph *g =
        TAC_ENTER("either", if_true, if_false, (tac_value){branch.sides->graph, branch.sides->id});
    tac_shape shape = tac_shape_of(if_true);
    if (!tac_check_same_type(if_true, if_false) ||
        !tac_check_rank(if_false, shape.rank, shape.rank))
        return tac_leave(g, if_true);
    tac_value values[] = {if_true, if_false};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = pad_to_fit(branch, values, axis);
    tac_value joined = join_sides(branch, values);
    for (int axis = 0; axis < shape.rank; axis++)
        if (shape.dims[axis] != tac_dim_of(joined, axis))
            joined = tac_narrow(joined, axis, 0, shape.dims[axis]);
    return tac_leave(g, joined);
}
