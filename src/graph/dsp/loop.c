/* Loops along an axis, and delay lines. */
#include "graph/compose/compose.h"

static tac_value own_node(tac_loop loop)
{
    return (tac_value){loop.graph, loop.id};
}

/* Opens a public call, and gives false if it has failed. */
static bool enter(const char *call, tac_loop loop, tac_value operand)
{
    tac_graph *g = TAC_ENTER(call, operand, own_node(loop));
    if (tac_ok(g) && tac_node_of(own_node(loop))->op != TAC_OP_LOOP)
        tac_refuse(g, TAC_ERR_ARGUMENT, "the loop is not from tac_loop_begin.");
    return tac_ok(g);
}

static tac_value leave(tac_loop loop, tac_value operand, tac_value result)
{
    return tac_leave(operand.graph ? operand.graph : loop.graph, result);
}

static tac_value add_part(tac_op op, tac_value loop, tac_value operand)
{
    return tac_emit(loop.graph, (tac_node){.op = op}, TAC_VALUES(loop, operand));
}

/* The loop's newest part that updates a value or leaves it, or else its own node. */
static tac_value newest_part(tac_loop loop)
{
    tac_graph *g = loop.graph;
    tac_id id = g->node_count - 1;
    for (; id > loop.id; id--) {
        const tac_node *node = &g->nodes[id];
        if ((node->op == TAC_OP_LOOP_UPDATE || tac_op_is(node->op, TAC_LEAVES_LOOP)) &&
            tac_loop_of(g, node->inputs[0]) == loop.id)
            break;
    }
    return tac_value_at(g, id);
}

static bool has_left(tac_value part)
{
    return tac_op_is(tac_node_of(part)->op, TAC_LEAVES_LOOP);
}

static tac_value all_updates(tac_loop loop)
{
    tac_value newest = newest_part(loop);
    return has_left(newest) ? tac_operand(newest, 0) : newest;
}

tac_loop tac_loop_begin(tac_graph *g, tac_dim turns)
{
    tac_enter_graph(g, "loop_begin");
    tac_node node = {.op = TAC_OP_LOOP, .dtype = TAC_BOOL, .shape = TAC_SHAPE(turns)};
    return (tac_loop){g, tac_leave(g, tac_add_node(g, &node)).id};
}

tac_value tac_loop_each(tac_loop loop, tac_value x, int axis)
{
    if (!enter("loop_each", loop, x) || !tac_resolve_axis(x, &axis) ||
        !tac_check_size(x, axis, tac_dim_of(own_node(loop), 0)))
        return leave(loop, x, x);
    tac_value part = add_part(TAC_OP_LOOP_EACH, own_node(loop), tac_move_axis(x, axis, 0));
    return leave(loop, x, tac_unsqueeze(part, TAC_AXES(axis)));
}

tac_value tac_loop_carry(tac_loop loop, tac_value initial)
{
    bool ok = enter("loop_carry", loop, initial);
    return leave(loop, initial,
                 ok ? add_part(TAC_OP_LOOP_CARRY, own_node(loop), initial) : initial);
}

static void update(tac_graph *g, tac_value carried, tac_value next)
{
    if (tac_node_of(carried)->op != TAC_OP_LOOP_CARRY) {
        tac_refuse(g, TAC_ERR_ARGUMENT, "%s is not from tac_loop_carry.", tac_show_name(carried));
        return;
    }
    tac_value newest = newest_part((tac_loop){g, tac_operand(carried, 0).id});
    if (has_left(newest))
        tac_refuse(g, TAC_ERR_ARGUMENT,
                   "the loop already has a result. Give every update before tac_loop_join or "
                   "tac_loop_last.");
    for (tac_value earlier = newest; tac_node_of(earlier)->op == TAC_OP_LOOP_UPDATE;
         earlier = tac_operand(earlier, 0))
        if (tac_operand(earlier, 1).id == carried.id)
            tac_refuse(g, TAC_ERR_ARGUMENT, "%s already has an update.", tac_show_name(carried));
    if (tac_check_shape(next, "the update", tac_shape_of(carried)))
        tac_emit(g, (tac_node){.op = TAC_OP_LOOP_UPDATE},
                 TAC_VALUES(newest, carried, tac_reshape(next, tac_shape_of(carried))));
}

void tac_loop_update(tac_value carried, tac_value next)
{
    tac_graph *g = TAC_ENTER("loop_update", carried, next);
    if (tac_ok(g))
        update(g, carried, next);
    tac_leave(g, carried);
}

tac_value tac_loop_join(tac_loop loop, tac_value value, int axis)
{
    if (!enter("loop_join", loop, value) || !tac_resolve_axis(value, &axis) ||
        !tac_check_size(value, axis, 1))
        return leave(loop, value, value);
    tac_value joined =
        add_part(TAC_OP_LOOP_JOIN, all_updates(loop), tac_squeeze(value, TAC_AXES(axis)));
    return leave(loop, value, tac_ok(loop.graph) ? tac_move_axis(joined, 0, axis) : joined);
}

tac_value tac_loop_last(tac_loop loop, tac_value carried)
{
    bool ok = enter("loop_last", loop, carried);
    return leave(loop, carried,
                 ok ? add_part(TAC_OP_LOOP_LAST, all_updates(loop), carried) : carried);
}

static tac_value fit(tac_value x, tac_shape shape)
{
    tac_shape own = tac_shape_of(x);
    return tac_same_shape(&own, &shape) ? x : tac_broadcast(x, shape);
}

tac_value tac_loop_delay(tac_loop loop, tac_value value, tac_value turns, int64_t longest)
{
    if (!enter("loop_delay", loop, value) || !tac_check_optional(loop.graph, turns) ||
        !tac_check_same_type(value, turns))
        return leave(loop, value, value);
    tac_shape shape = tac_shape_of(tac_add(value, turns));
    tac_node node = {.op = TAC_OP_LOOP_DELAY, .attrs.longest = longest};
    return leave(loop, value,
                 tac_emit(loop.graph, node,
                          TAC_VALUES(own_node(loop), fit(value, shape), fit(turns, shape))));
}

/* This turn's part of a value that broadcasts to a signal of this rank. */
static tac_value each_or_all(tac_loop loop, tac_value value, int axis, int rank)
{
    int own = axis - (rank - tac_shape_of(value).rank);
    return own >= 0 && tac_dim_of(value, own) != 1 ? tac_loop_each(loop, value, own) : value;
}

/* What goes into the line is carried to the next turn, which is the first frame of the delay. */
static tac_value echo(tac_loop loop, tac_value x, tac_value frames, tac_value feedback,
                      int64_t longest)
{
    tac_value fed = tac_loop_carry(loop, tac_broadcast(tac_scalar(x, 0), tac_shape_of(x)));
    tac_value y = tac_loop_delay(loop, fed, tac_sub(frames, tac_scalar(frames, 1)), longest - 1);
    tac_loop_update(fed, tac_add(x, tac_mul(y, feedback)));
    return y;
}

tac_value tac_delay(tac_value x, tac_value frames, tac_value feedback, int64_t longest, int axis)
{
    tac_graph *g = TAC_ENTER("delay", x, frames);
    bool echoes = tac_is_given(feedback);
    if (!tac_resolve_axis(x, &axis) || !tac_check_optional(g, feedback) ||
        !tac_check_range(g, "the longest delay", longest, echoes, TAC_LONGEST_DELAY))
        return tac_leave(g, x);
    tac_dtype dtype = tac_dtype_of(x);
    if (!tac_check_type(x, TAC_VECTOR_FLOATS))
        return tac_leave(g, x);
    x = tac_cast(x, TAC_F32); /* A line is f32, and f16 could not count its frames. */
    frames = tac_cast(frames, TAC_F32);
    feedback = echoes ? tac_cast(feedback, TAC_F32) : feedback;
    axis -= tac_shape_of(x).rank;
    tac_value spread = tac_add(x, echoes ? tac_add(frames, feedback) : frames);
    tac_shape shape = tac_shape_of(spread);
    axis += shape.rank;
    if (!tac_ok(g))
        return tac_leave(g, x);

    tac_loop loop = tac_loop_begin(g, shape.dims[axis]);
    tac_value frame = tac_loop_each(loop, fit(x, shape), axis);
    frames = each_or_all(loop, frames, axis, shape.rank);
    tac_value y =
        echoes ? echo(loop, frame, frames, each_or_all(loop, feedback, axis, shape.rank), longest)
               : tac_loop_delay(loop, frame, frames, longest);
    return tac_leave(g, tac_cast(tac_loop_join(loop, y, axis), dtype));
}
