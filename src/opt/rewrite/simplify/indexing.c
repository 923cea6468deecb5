/* Turns gathers and scatters whose constant indices are evenly spaced into slices, windows and
 * slice assignments. An index out of range is left for the run to clamp or report. */
#include "opt/rewrite/simplify/rules.h"

/* Indices are a table of places in x, each with a component for `width` axes from `first_axis`. */
typedef struct places {
    tac_value x, indices;
    int first_axis, width;
    int64_t count;
} places;

/* The place at position (i, j ...) is origin + i * steps[0] + j * steps[1] ..., where i, j ... run
 * along the table's axes that are longer than 1. */
typedef struct lattice {
    int rank;
    int64_t counts[TAC_MAX_RANK];
    int64_t origin[TAC_MAX_RANK], steps[TAC_MAX_RANK][TAC_MAX_RANK];
} lattice;

/* Counted from the front, or -1 if it is out of range. */
static int64_t component_at(const places *p, int64_t place, int component)
{
    const tac_node *indices = tac_node_of(p->indices);
    int64_t at = place * p->width + component;
    int64_t size = tac_node_of(p->x)->shape.dims[p->first_axis + component];
    int64_t index = indices->dtype == TAC_I64 ? ((const int64_t *)indices->attrs.constant.data)[at]
                                              : ((const int32_t *)indices->attrs.constant.data)[at];
    if (!tac_dim_is_fixed(size) || index < -size || index >= size)
        return -1;
    return index < 0 ? index + size : index;
}

static bool follows(const places *p, const lattice *l)
{
    int64_t position[TAC_MAX_RANK] = {0};
    for (int64_t place = 0; place < p->count; place++) {
        for (int c = 0; c < p->width; c++) {
            int64_t expected = l->origin[c];
            for (int axis = 0; axis < l->rank; axis++)
                expected += position[axis] * l->steps[axis][c];
            if (expected < 0 || component_at(p, place, c) != expected)
                return false;
        }
        for (int axis = l->rank - 1; axis >= 0 && ++position[axis] == l->counts[axis]; axis--)
            position[axis] = 0;
    }
    return true;
}

/* `table_rank` is the rank of the indices, less the axis of components if they have one. */
static bool find_lattice(places *p, int table_rank, lattice *l)
{
    const tac_node *indices = tac_node_of(p->indices);
    if (indices->op != TAC_OP_CONSTANT || (indices->dtype != TAC_I64 && indices->dtype != TAC_I32))
        return false;
    p->count = tac_fixed_product(&indices->shape, 0, table_rank);
    if (p->count < 1)
        return false;

    *l = (lattice){0};
    for (int c = 0; c < p->width; c++)
        l->origin[c] = component_at(p, 0, c);
    for (int axis = 0; axis < table_rank; axis++) {
        if (indices->shape.dims[axis] == 1)
            continue;
        int64_t neighbour = tac_fixed_product(&indices->shape, axis + 1, table_rank);
        for (int c = 0; c < p->width; c++)
            l->steps[l->rank][c] = component_at(p, neighbour, c) - l->origin[c];
        l->counts[l->rank++] = indices->shape.dims[axis];
    }
    return follows(p, l);
}

/* The lattice is a box if each of its axes moves one component, in the components' order. */
static bool as_box(const places *p, const lattice *l, tac_box *box)
{
    *box = tac_whole_box(p->x);
    tac_axis_range *ranges = box->ranges + p->first_axis;
    for (int c = 0; c < p->width; c++)
        ranges[c] = (tac_axis_range){l->origin[c], 1, 1};
    for (int axis = 0, previous = -1; axis < l->rank; axis++) {
        int moved = 0;
        for (int c = 0; c < p->width; c++) {
            if (l->steps[axis][c] == 0)
                continue;
            if (moved++ || c <= previous)
                return false;
            ranges[c] = (tac_axis_range){l->origin[c], l->counts[axis], l->steps[axis][c]};
            previous = c;
        }
        if (!moved)
            return false;
    }
    return true;
}

/* A table of runs of neighbours, as exporters write an unfold, or none. */
static tac_value as_windows(const places *p, const lattice *l, tac_value gather)
{
    int axis = p->first_axis, rank = tac_rank_of(p->x);
    int within = l->steps[1][0] == 1, across = !within;
    int64_t hop = l->steps[across][0], length = l->counts[within];
    if (l->rank != 2 || rank == TAC_MAX_RANK || l->steps[within][0] != 1 || hop < 1)
        return TAC_NONE;

    tac_axis_range covered = {l->origin[0], (l->counts[across] - 1) * hop + length, 1};
    tac_value windows = tac_unfold(tac_sliced_along(p->x, axis, covered), axis, length, hop);
    int order[TAC_MAX_RANK] = {0, 1, 2, 3, 4, 5, 6, 7};
    order[axis] = axis + across;
    order[axis + 1] = axis + within;
    return tac_reshaped(tac_transposed(windows, order), tac_shape_of(gather));
}

tac_value tac_simplify_indexing(tac_rewriter *rewriter, tac_value value, void *user)
{
    (void)rewriter, (void)user;
    tac_op op = tac_op_of(value);
    if (op != TAC_OP_GATHER && op != TAC_OP_GATHER_ND && op != TAC_OP_SCATTER_ND)
        return value;
    tac_index_attrs attrs = tac_node_of(value)->attrs.index;
    bool is_nd = op != TAC_OP_GATHER;
    places p = {tac_operand(value, 0), tac_operand(value, 1), attrs.axis,
                is_nd ? (int)tac_dim_of(tac_operand(value, 1), -1) : 1, 0};
    lattice l;
    if ((is_nd && (attrs.axis != 0 || attrs.mode != TAC_SCATTER_REPLACE)) ||
        !find_lattice(&p, tac_rank_of(p.indices) - is_nd, &l))
        return value;

    tac_box box;
    if (!as_box(&p, &l, &box))
        return is_nd ? value : as_windows(&p, &l, value);
    if (op == TAC_OP_SCATTER_ND)
        return tac_assigned(p.x, &box, tac_operand(value, 2), tac_reshaped);
    return tac_reshaped(tac_sliced(p.x, &box), tac_shape_of(value));
}
