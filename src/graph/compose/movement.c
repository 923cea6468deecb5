/* Tiling, triangles and scattering along an axis. */
#include "graph/compose/compose.h"

tac_value tac_tile(tac_value x, tac_shape repeats)
{
    tac_graph *g = TAC_ENTER("tile", x);
    if (tac_ok(g) && repeats.rank != tac_shape_of(x).rank)
        tac_refuse(g, TAC_ERR_SHAPE, "%s but there are %d repeats; give one for each axis.",
                   tac_show(x), repeats.rank);
    for (int axis = repeats.rank; tac_ok(g) && axis-- > 0;) {
        tac_dim times = repeats.dims[axis];
        if (tac_dim_is_fixed(times) ? tac_check_range(g, "a repeat", times, 0, TAC_MAX_ELEMENTS)
                                    : tac_check_dim(g, "a repeat", times))
            x = tac_repeat(x, axis, times, TAC_REPEAT_WHOLE);
    }
    return tac_leave(g, x);
}

tac_value tac_triangular(tac_value x, tac_triangle keep, tac_value diagonal)
{
    tac_graph *g = TAC_ENTER("triangular", x);
    tac_check_range(g, "the triangle", keep, TAC_UPPER, TAC_LOWER);
    if (!tac_check_rank(x, 2, TAC_MAX_RANK) || !tac_check_optional(g, diagonal))
        return tac_leave(g, x);
    if (!tac_is_given(diagonal))
        diagonal = tac_number(g, TAC_I64, 0);
    tac_check_type(diagonal, TAC_INTEGERS);
    tac_value edge = tac_reshape(tac_cast(diagonal, TAC_I64), TAC_SCALAR);

    tac_value row = tac_along_axis(tac_iota(g, tac_dim_of(x, -2)), 0, 2);
    tac_value height = tac_sub(tac_iota(g, tac_dim_of(x, -1)), row);
    tac_value kept =
        keep == TAC_UPPER ? tac_less_equal(edge, height) : tac_less_equal(height, edge);
    return tac_leave(g, tac_select(kept, x, tac_scalar(x, 0)));
}

/* The updates have the shape that tac_gather would give. */
static bool check_updates(tac_value x, tac_value indices, tac_value updates, int axis)
{
    tac_shape whole = tac_shape_of(x), places = tac_shape_of(indices), gathered = {0};
    if (!tac_check_rank(indices, 0, TAC_MAX_RANK + 1 - whole.rank))
        return false;
    for (int i = 0; i < whole.rank; i++) {
        if (i != axis)
            gathered.dims[gathered.rank++] = whole.dims[i];
        for (int j = 0; i == axis && j < places.rank; j++)
            gathered.dims[gathered.rank++] = places.dims[j];
    }
    return tac_check_operand(updates, x, gathered);
}

tac_value tac_scatter(tac_value x, tac_value indices, tac_value updates, int axis,
                      tac_scatter_mode mode)
{
    tac_graph *g = TAC_ENTER("scatter", x, indices, updates);
    if (!tac_check_type(indices, TAC_INTEGERS) || !tac_resolve_axis(x, &axis) ||
        !check_updates(x, indices, updates, axis))
        return tac_leave(g, x);

    tac_shape shape = tac_shape_of(x), places = tac_shape_of(indices);
    shape.dims[axis] = tac_element_count(g, &places);
    tac_value list = tac_reshape(indices, TAC_SHAPE(shape.dims[axis]));
    tac_value each = tac_broadcast(tac_along_axis(list, axis, shape.rank), shape);
    return tac_leave(g, tac_scatter_elements(x, each, tac_reshape(updates, shape), axis, mode));
}
