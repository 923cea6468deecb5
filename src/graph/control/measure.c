/* Sizes that data decides, and selection by a mask. */
#include "graph/control/measure.h"

tac_dim tac_measure(tac_value count, tac_dim least, tac_dim greatest)
{
    tac_graph *g = count.graph;
    tac_node node = {.op = TAC_OP_MEASURE, .attrs.size = tac_new_measured_size(g, least, greatest)};
    tac_emit(g, node, TAC_VALUES(tac_reshape(count, TAC_SCALAR)));
    return tac_ok(g) ? node.attrs.size : 0;
}

static bool check_single(tac_value x)
{
    tac_shape shape = tac_shape_of(x);
    if (tac_element_count(x.graph, &shape) != 1)
        tac_refuse(x.graph, TAC_ERR_SHAPE, "%s, but it must have one element.", tac_show(x));
    return tac_ok(x.graph);
}

tac_dim tac_size_from(tac_value count, tac_dim bound, tac_dim limit)
{
    tac_graph *g = count.graph;
    tac_dim known;
    if (!check_single(count))
        return 0;
    if (!tac_known_dims(count, &known, 1))
        return tac_measure(tac_cast(count, TAC_I64), 0, limit);
    known = tac_dim_max(g, known, 0);
    if (bound != TAC_ANY)
        tac_dim_require(g, known, bound, "a count must keep within its bound");
    return known;
}

static bool check_bound(tac_graph *g, tac_dim bound)
{
    return tac_dim_is_fixed(bound) ? tac_check_range(g, "the bound", bound, 0, INT64_MAX)
                                   : tac_check_dim(g, "the bound", bound);
}

tac_dim tac_dim_from(tac_value count, tac_dim bound)
{
    tac_graph *g = TAC_ENTER("dim_from", count);
    tac_dim size = 0;
    if (tac_check_type(count, TAC_BITS) && (bound == TAC_ANY || check_bound(g, bound))) {
        int64_t limit = g->size_limit;
        size = tac_size_from(count, bound,
                             bound == TAC_ANY ? (limit ? limit : TAC_DEFAULT_SIZE_LIMIT)
                             : limit          ? tac_dim_min(g, bound, limit)
                                              : bound);
    }
    tac_leave(g, count);
    return size;
}

void tac_graph_set_size_limit(tac_graph *g, int64_t limit)
{
    tac_enter_graph(g, "graph_set_size_limit");
    if (tac_check_range(g, "the limit", limit, 0, TAC_MAX_ELEMENTS))
        g->size_limit = limit;
    tac_leave(g, TAC_NONE);
}

/* Each true element writes its index at its rank among them, and the rest write one spare place. */
static tac_value where_true(tac_value flags)
{
    tac_graph *g = flags.graph;
    tac_dim length = tac_dim_of(flags, 0);
    tac_value ones = tac_cast(flags, TAC_I64), ranks = tac_cumulative_sum(ones, 0, NULL);
    tac_value zeros = tac_broadcast(tac_scalar(ones, 0), TAC_SHAPE(tac_dim_add(g, length, 1)));
    tac_value indices = tac_scatter_elements(zeros, tac_mul(ranks, ones), tac_iota(g, length), 0,
                                             TAC_SCATTER_REPLACE);
    return tac_narrow(indices, 0, 1,
                      tac_dim_from(tac_reduce_sum(ones, TAC_ALL_AXES, TAC_DROP_AXES), length));
}

tac_value tac_nonzero(tac_value x)
{
    tac_graph *g = TAC_ENTER("nonzero", x);
    if (!tac_check_rank(x, 1, TAC_MAX_RANK))
        return tac_leave(g, x);
    tac_shape shape = tac_shape_of(x);
    tac_value rest =
        where_true(tac_reshape(tac_cast(x, TAC_BOOL), TAC_SHAPE(tac_element_count(g, &shape))));
    tac_value rows[TAC_MAX_RANK] = {0};
    for (int axis = shape.rank - 1; axis >= 0; axis--) {
        tac_value size = tac_size_as_value(g, tac_dim_max(g, shape.dims[axis], 1));
        rows[axis] = tac_unsqueeze(axis ? tac_rem(rest, size) : rest, TAC_AXES(0));
        rest = tac_div(rest, size);
    }
    return tac_leave(g, tac_concat(rows, (size_t)shape.rank, 0));
}

tac_value tac_compress(tac_value x, tac_value keep, int axis)
{
    tac_graph *g = TAC_ENTER("compress", x, keep);
    if (!tac_resolve_axis(x, &axis) || !tac_check_type(keep, TAC_BOOLS) ||
        !tac_check_rank(keep, 1, 1))
        return tac_leave(g, x);
    tac_dim_require(g, tac_dim_of(keep, 0), tac_dim_of(x, axis), "the mask must fit the axis");
    return tac_leave(g, tac_gather(x, where_true(keep), axis));
}
