#include "graph/core/checks.h"

#include "base/options.h"

#include <inttypes.h>

void tac_enter_graph(tac_graph *g, const char *call)
{
    if (g && g->call.depth++ == 0)
        g->call.name = call;
}

tac_graph *tac_enter(const char *call, const tac_value *operands, size_t count)
{
    tac_graph *g = NULL;
    for (size_t i = 0; operands && i < count && !g; i++)
        g = operands[i].graph;
    tac_enter_graph(g, call);

    for (size_t i = 0; i < count && tac_ok(g); i++) {
        if (!tac_is_given(operands[i]))
            tac_refuse(g, TAC_ERR_ARGUMENT, "operand %zu is none, but it is not optional.", i + 1);
        else if (tac_check_optional(g, operands[i]) && g->call.depth == 1 &&
                 i < TAC_COUNT(g->call.operands))
            g->call.operands[i] = operands[i].id;
    }
    return g;
}

tac_value tac_leave(tac_graph *g, tac_value result)
{
    if (g && --g->call.depth == 0)
        g->call = (tac_open_call){0};
    return tac_ok(g) ? result : tac_value_at(g, 0);
}

bool tac_check_optional(tac_graph *g, tac_value value)
{
    if (tac_is_given(value) && value.graph != g)
        tac_refuse(g, TAC_ERR_ARGUMENT,
                   "an operand belongs to another graph. Use tac_call to join graphs.");
    else if (tac_is_given(value) && tac_node_of(value)->op == TAC_OP_NONE)
        tac_refuse(g, TAC_ERR_ARGUMENT, "an operand is not a value that this graph gave out.");
    return tac_ok(g);
}

static const char *name_types(uint32_t types)
{
    switch (types) {
    case TAC_FLOATS:
        return "a float type";
    case TAC_VECTOR_FLOATS:
        return "f32 or f16";
    case TAC_ONLY_F32:
        return "f32";
    case TAC_INTEGERS:
        return "an integer type";
    case TAC_BITS:
        return "bool or an integer type";
    case TAC_SIGNED_NUMBERS:
        return "a float or a signed integer type";
    case TAC_NUMBERS:
        return "a float or an integer type";
    case TAC_BOOLS:
        return "bool";
    default:
        return "another";
    }
}

bool tac_check_type(tac_value x, uint32_t types)
{
    if (!(types >> tac_dtype_of(x) & 1))
        tac_refuse(x.graph, TAC_ERR_TYPE, "%s, but its type must be %s. Convert it with tac_cast.",
                   tac_show(x), name_types(types));
    return tac_ok(x.graph);
}

bool tac_check_same_type(tac_value a, tac_value b)
{
    if (tac_check_optional(a.graph, b) && tac_dtype_of(a) != tac_dtype_of(b))
        tac_refuse(a.graph, TAC_ERR_TYPE, "%s but %s; types must match. Convert %s with tac_cast.",
                   tac_show(a), tac_show(b), tac_show_name(b));
    return tac_ok(a.graph);
}

bool tac_check_rank(tac_value x, int least, int greatest)
{
    int rank = tac_node_of(x)->shape.rank;
    if (least == greatest && rank != least)
        tac_refuse(x.graph, TAC_ERR_SHAPE, "%s, but its rank must be %d. Use tac_reshape.",
                   tac_show(x), least);
    else if (rank < least || rank > greatest)
        tac_refuse(x.graph, TAC_ERR_SHAPE, "%s, but its rank must be %d to %d. Use tac_reshape.",
                   tac_show(x), least, greatest);
    return tac_ok(x.graph);
}

bool tac_check_range(tac_graph *g, const char *what, int64_t value, int64_t least, int64_t greatest)
{
    if (value < least || value > greatest)
        tac_refuse(g, TAC_ERR_ARGUMENT, "%s is %s, but must be from %" PRId64 " to %" PRId64 ".",
                   what, tac_show_dim(g, value), least, greatest);
    return tac_ok(g);
}

bool tac_check_dim(tac_graph *g, const char *what, tac_dim dim)
{
    if (tac_ok(g) && !tac_dim_is_fixed(dim) && !tac_size_of(&g->sizes, dim))
        tac_refuse(
            g, TAC_ERR_ARGUMENT,
            "%s is neither a number nor a flexible size of this graph. TAC_UPTO is only for "
            "inputs: get a size with tac_dim_of, and work on it with the tac_dim_ functions.",
            what);
    return tac_ok(g);
}

bool tac_check_fixed(tac_value x, int axis)
{
    if (!tac_dim_is_fixed(tac_node_of(x)->shape.dims[axis]))
        tac_refuse(x.graph, TAC_ERR_SHAPE, "%s, but the size of its axis %d must be fixed.",
                   tac_show(x), axis);
    return tac_ok(x.graph);
}

static bool check_axis(tac_value x, int64_t axis)
{
    int rank = tac_node_of(x)->shape.rank;
    if (rank == 0)
        tac_refuse(x.graph, TAC_ERR_SHAPE, "%s, which has no axes. Add one with tac_unsqueeze.",
                   tac_show(x));
    else if (axis < -rank || axis >= rank)
        tac_refuse(x.graph, TAC_ERR_SHAPE,
                   "%s, so it has no axis %" PRId64 "; its axes run from %d to %d.", tac_show(x),
                   axis, -rank, rank - 1);
    return tac_ok(x.graph);
}

bool tac_resolve_axis(tac_value x, int *axis)
{
    if (!check_axis(x, *axis))
        *axis = 0;
    else if (*axis < 0)
        *axis += tac_node_of(x)->shape.rank;
    return tac_ok(x.graph);
}

tac_dim tac_dim_of(tac_value value, int axis)
{
    const tac_shape *shape = &tac_node_of(value)->shape;
    if (axis >= -shape->rank && axis < shape->rank)
        return shape->dims[axis < 0 ? axis + shape->rank : axis];
    tac_graph *g = TAC_ENTER("dim_of", value);
    tac_resolve_axis(value, &axis);
    tac_leave(g, value);
    return 0;
}

bool tac_resolve_axes(tac_value x, tac_axes axes, uint32_t *mask)
{
    int rank = tac_node_of(x)->shape.rank;
    *mask = axes.rank == -1 ? (1U << rank) - 1 : 0;
    tac_check_range(x.graph, "the number of axes", axes.rank, -1, TAC_MAX_RANK);
    for (int i = 0; i < axes.rank && tac_ok(x.graph) && check_axis(x, axes.dims[i]); i++) {
        int axis = (int)(axes.dims[i] < 0 ? axes.dims[i] + rank : axes.dims[i]);
        if (*mask >> axis & 1)
            tac_refuse(x.graph, TAC_ERR_ARGUMENT, "the axes %s name axis %d twice.",
                       tac_show_shape(x.graph, axes), axis);
        *mask |= 1U << axis;
    }
    return tac_ok(x.graph);
}

bool tac_resolve_options(tac_graph *g, void *ours, size_t our_size, const void *theirs)
{
    if (!tac_read_options(ours, our_size, theirs))
        tac_refuse(g, TAC_ERR_ARGUMENT,
                   "the options have a wrong size, or set a field that this release lacks. Make "
                   "them with TAC_INIT or TAC_OPTIONS.");
    return tac_ok(g);
}
