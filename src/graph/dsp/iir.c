/* Recursive filters from their coefficients. */
#include "graph/dsp/iir.h"

#include "graph/ops/operators.h"

/* With axes of size 1 in front. */
static tac_value with_rank(tac_value x, int rank)
{
    tac_shape shape = tac_shape_of(x), ones = {.rank = rank};
    if (!tac_check_range(x.graph, "the rank of the coefficients", rank, shape.rank, TAC_MAX_RANK))
        return tac_value_at(x.graph, 0);
    for (int axis = 0, added = rank - shape.rank; axis < rank; axis++)
        ones.dims[axis] = axis < added ? 1 : shape.dims[axis - added];
    return tac_reshape(x, ones);
}

static bool widen_to_fit(tac_shape *shape, tac_value x, tac_shape own)
{
    if (tac_ok(x.graph) && !tac_broadcast_shapes(x.graph, shape, &own))
        tac_refuse(x.graph, TAC_ERR_SHAPE, "coefficients for %s do not broadcast with %s.",
                   tac_show_shape(x.graph, own), tac_show_shape(x.graph, *shape));
    return tac_ok(x.graph);
}

tac_value tac_join_lists(tac_value *lists, size_t count)
{
    tac_shape shape = TAC_SCALAR;
    tac_dtype dtype = TAC_F32;
    for (size_t i = 0; i < count; i++) {
        tac_shape own = tac_shape_of(lists[i]);
        own.dims[0] = 1;
        if (!widen_to_fit(&shape, lists[i], own))
            return tac_value_at(lists[i].graph, 0);
        dtype = tac_dtype_of(lists[i]) == TAC_F64 ? TAC_F64 : dtype;
    }
    for (size_t i = 0; i < count; i++) {
        shape.dims[0] = tac_dim_of(lists[i], 0);
        lists[i] = tac_broadcast(tac_cast(lists[i], dtype), shape);
    }
    return tac_concat(lists, count, 0);
}

tac_value tac_list_of(const tac_value *items, size_t count, int rank)
{
    tac_value *lists = tac_graph_take(items->graph, count, sizeof *lists);
    for (size_t i = 0; lists && i < count; i++)
        lists[i] = with_rank(items[i], rank + 1);
    return lists ? tac_join_lists(lists, count) : tac_value_at(items->graph, 0);
}

static bool widen_to_list(tac_shape *shape, tac_value list)
{
    tac_shape listed = tac_shape_of(list), channels = {.rank = shape->rank};
    memcpy(channels.dims, listed.dims + 1, sizeof listed.dims - sizeof *listed.dims);
    return widen_to_fit(shape, list, channels);
}

tac_value tac_filter_by(tac_value x, tac_iir_attrs iir, tac_value coefficients, tac_value initial)
{
    tac_graph *g = x.graph;
    if (!tac_ok(g))
        return tac_value_at(g, 0);
    tac_shape shape = tac_shape_of(x);
    tac_dim frames = tac_dim_of(coefficients, iir.axis + 1);
    if (frames != 1 && tac_dim_is_fixed(frames) && frames != shape.dims[iir.axis])
        return tac_refuse(g, TAC_ERR_SHAPE,
                          "%s, but the coefficients have size %s along its axis %d. Give them size "
                          "1 there, or the signal's length.",
                          tac_show(x), tac_show_dim(g, frames), iir.axis);
    if (!tac_is_given(initial)) {
        tac_shape states = tac_shape_of(with_rank(tac_scalar(x, 0), shape.rank + 1));
        states.dims[0] =
            tac_dim_of(coefficients, 0) / tac_iir_width(iir.form, iir.order) * iir.order;
        initial = tac_broadcast(tac_number(g, TAC_F64, 0), states);
    }
    if (!widen_to_list(&shape, coefficients) || !widen_to_list(&shape, initial))
        return tac_value_at(g, 0);
    tac_value y = tac_emit(g, (tac_node){.op = TAC_OP_IIR, .attrs.iir = iir},
                           TAC_VALUES(tac_broadcast(tac_widen(x), shape), tac_widen(coefficients),
                                      tac_cast(initial, TAC_F64)));
    return tac_cast(y, tac_dtype_of(x));
}

bool tac_check_signal(tac_value x, int *axis)
{
    return tac_check_type(x, TAC_FLOATS) && tac_check_rank(x, 1, TAC_MAX_RANK - 1) &&
           tac_resolve_axis(x, axis);
}

/* The last `own` axes hold one filter's coefficients, and the rest broadcast to x. */
static bool check_coefficients(tac_value coefficients, int own, tac_value x)
{
    int rank = tac_shape_of(coefficients).rank;
    bool fits = tac_check_type(coefficients, TAC_FLOATS) &&
                tac_check_rank(coefficients, own, tac_shape_of(x).rank + own);
    for (int axis = rank - own; fits && axis < rank; axis++)
        fits = tac_check_fixed(coefficients, axis) &&
               tac_check_range(x.graph, "the number of coefficients",
                               tac_dim_of(coefficients, axis), 1, INT32_MAX);
    return fits;
}

/* From coefficients along the last axis. */
static tac_value as_list(tac_value coefficients, tac_value x)
{
    int rank = tac_shape_of(x).rank;
    return tac_move_axis(with_rank(coefficients, rank + 1), rank, 0);
}

static tac_value rows_as_list(tac_value rows, tac_value x)
{
    tac_shape shape = tac_shape_of(rows);
    shape.rank--;
    shape.dims[shape.rank - 1] *= shape.dims[shape.rank];
    return as_list(tac_reshape(rows, shape), x);
}

/* It divides the others, so a zero would make every output NaN. */
static void check_a0(tac_value a, int64_t at)
{
    tac_value a0 = tac_narrow(a, -1, at, 1);
    tac_tensor known;
    if (!tac_known_data(a0, &known))
        return;
    for (int64_t i = 0; i < tac_count_of(&known.shape); i++)
        if (tac_load_real(&known, i) == 0)
            tac_refuse(a.graph, TAC_ERR_ARGUMENT,
                       "a0 is 0. It is the first of the denominator's coefficients, usually 1.");
}

tac_value tac_iir(tac_value x, tac_value b, tac_value a, int axis)
{
    tac_graph *g = TAC_ENTER("iir", x, b, a);
    if (!tac_check_signal(x, &axis) || !check_coefficients(b, 1, x) || !check_coefficients(a, 1, x))
        return tac_leave(g, x);
    int64_t order = tac_max64(tac_max64(tac_dim_of(b, -1), tac_dim_of(a, -1)) - 1, 1);
    if (!tac_check_range(g, "the order", order, 1, TAC_IIR_HIGHEST_ORDER))
        return tac_leave(g, x);
    check_a0(a, 0);
    tac_value lists[] = {as_list(b, x), as_list(a, x)};
    for (size_t i = 0; i < TAC_COUNT(lists); i++)
        lists[i] = tac_pad_axis(lists[i], 0, 0, order + 1 - tac_dim_of(lists[i], 0), TAC_NONE);
    tac_iir_attrs iir = {.axis = axis, .form = TAC_IIR_DIRECT, .order = (int)order};
    return tac_leave(g, tac_filter_by(x, iir, tac_join_lists(lists, 2), TAC_NONE));
}

tac_value tac_iir_cascade(tac_value x, tac_value sections, int axis)
{
    enum { A0 = 3, WIDTH = 6 };
    tac_graph *g = TAC_ENTER("iir_cascade", x, sections);
    if (!tac_check_signal(x, &axis) || !check_coefficients(sections, 2, x))
        return tac_leave(g, x);
    if (!tac_check_size(sections, tac_shape_of(sections).rank - 1, WIDTH))
        return tac_leave(g, x);
    check_a0(sections, A0);
    tac_iir_attrs iir = {.axis = axis, .form = TAC_IIR_DIRECT, .order = 2};
    return tac_leave(g, tac_filter_by(x, iir, rows_as_list(sections, x), TAC_NONE));
}

tac_value tac_state_space(tac_value x, tac_value system, int axis)
{
    tac_graph *g = TAC_ENTER("state_space", x, system);
    if (!tac_check_signal(x, &axis) || !check_coefficients(system, 2, x))
        return tac_leave(g, x);
    int64_t order = tac_dim_of(system, -2) - 1;
    if (!tac_check_size(system, tac_shape_of(system).rank - 1, order + 1) ||
        !tac_check_range(g, "the order", order, 1, TAC_IIR_HIGHEST_ORDER))
        return tac_leave(g, x);
    tac_iir_attrs iir = {.axis = axis, .form = TAC_IIR_STATE_SPACE, .order = (int)order};
    return tac_leave(g, tac_filter_by(x, iir, rows_as_list(system, x), TAC_NONE));
}

tac_value tac_linear_recurrence(tac_value x, tac_value decay, tac_value initial, int axis)
{
    tac_graph *g = TAC_ENTER("linear_recurrence", x, decay);
    int rank = tac_shape_of(x).rank;
    if (!tac_check_signal(x, &axis) || !tac_check_type(decay, TAC_FLOATS) ||
        !tac_check_rank(decay, 0, rank) || !tac_check_optional(g, initial))
        return tac_leave(g, x);
    if (tac_is_given(initial) && tac_check_type(initial, TAC_FLOATS) &&
        tac_check_rank(initial, 0, rank))
        initial = with_rank(initial, rank + 1);
    tac_iir_attrs iir = {.axis = axis, .form = TAC_IIR_DECAY, .order = 1};
    return tac_leave(g, tac_filter_by(x, iir, with_rank(decay, rank + 1), initial));
}
