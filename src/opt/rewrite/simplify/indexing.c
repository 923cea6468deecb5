/* Turns a gather or scatter into the slices, windows, assignments and overlap-adds that the formula
 * of its indices stands for. An index that may be out of range is left for the run to clamp or
 * report.
 *
 * A stream has no other way to index time, so it asks for more: indices that are worked out in
 * floats, and quotients and clamps, which are repeats and edge padding. */
#include "graph/compose/compose.h"
#include "graph/known/dims.h"
#include "graph/sizes/polynomial.h"
#include "opt/rewrite/formulas.h"
#include "opt/rewrite/simplify/rules.h"

enum { MOST_STAGES = 6 };

/* place = scale * (inner place `kind` operand) + a shift, which the ends show. */
typedef struct stage {
    tac_dim_kind kind;
    tac_dim operand;
    int64_t scale;
    tac_dim least, greatest; /* Of the brackets. */
    tac_dim inner_least, inner_greatest;
} stage;

/* How the picked elements move along one axis of x: stages, the outermost first, around a sum of
 * multiples of at most two digits. Of two, the second has a fixed count, and moves within a window.
 */
typedef struct path {
    tac_dim least, greatest;
    int stage_count, digit_count;
    stage stages[MOST_STAGES];
    int digits[2];
    int64_t steps[2];
} path;

typedef struct indexing {
    tac_graph *g;
    tac_value x;
    bool for_stream;
    tac_position position; /* Among the picked elements. */
    uint32_t digits_used;
    path paths[TAC_MAX_RANK];
} indexing;

static tac_dim count_of(const indexing *ix, const path *p, int i)
{
    return ix->position.digits[p->digits[i]].count;
}

static tac_dim extent(tac_graph *g, tac_dim least, tac_dim greatest)
{
    return tac_dim_add(g, tac_dim_sub(g, greatest, least), 1);
}

static bool add_digit(indexing *ix, path *p, int digit, int64_t step)
{
    if (p->digit_count == 2 || ix->digits_used >> digit & 1)
        return false;
    ix->digits_used |= 1U << digit;
    tac_dim count = ix->position.digits[digit].count;
    int i = p->digit_count++;
    if (i == 1 &&
        (count < 0 || (count_of(ix, p, 0) > 0 && tac_abs64(step) > tac_abs64(p->steps[0])))) {
        p->digits[1] = p->digits[0];
        p->steps[1] = p->steps[0];
        i = 0;
    }
    p->digits[i] = digit;
    p->steps[i] = step;
    tac_dim *end = step < 0 ? &p->least : &p->greatest;
    *end = tac_dim_add(ix->g, *end, tac_dim_mul(ix->g, tac_dim_sub(ix->g, count, 1), step));
    return p->digit_count < 2 || count_of(ix, p, 1) > 0;
}

static bool read_path(indexing *ix, path *p, tac_dim place);

static bool read_stage(indexing *ix, path *p, tac_size atom, int64_t scale)
{
    tac_graph *g = ix->g;
    if (atom.kind != TAC_DIM_DIV && tac_varies(&ix->position, atom.b))
        tac_swap64(&atom.a, &atom.b);
    if (!ix->for_stream || p->stage_count == MOST_STAGES || scale < 1 ||
        (atom.kind == TAC_DIM_DIV ? atom.b < 1 : tac_varies(&ix->position, atom.b)))
        return false;
    stage *added = &p->stages[p->stage_count++];
    if (!read_path(ix, p, atom.a))
        return false;
    *added = (stage){atom.kind,
                     atom.b,
                     scale,
                     tac_dim_apply(g, atom.kind, p->least, atom.b),
                     tac_dim_apply(g, atom.kind, p->greatest, atom.b),
                     p->least,
                     p->greatest};
    if (atom.kind != TAC_DIM_DIV && !(tac_proven_at_most(g, p->least, added->least) &&
                                      tac_proven_at_most(g, added->greatest, p->greatest)))
        return false;
    p->least = tac_dim_mul(g, added->least, scale);
    p->greatest = tac_dim_mul(g, added->greatest, scale);
    return true;
}

/* Leaves the place's own ends in `least` and `greatest`. */
static bool read_path(indexing *ix, path *p, tac_dim place)
{
    tac_graph *g = ix->g;
    tac_polynomial sum = tac_polynomial_of(&g->sizes, place);
    int outer_stages = p->stage_count;
    for (const tac_monomial *term = sum.terms; term < sum.terms + sum.count; term++) {
        bool moves = false;
        for (int i = 0; i < term->degree; i++)
            moves |= tac_varies(&ix->position, tac_size_at(term->atoms[i]));
        if (!moves)
            continue;
        tac_dim atom = tac_size_at(term->atoms[0]);
        int digit = tac_digit_of(&ix->position, atom);
        if (term->degree > 1 || p->stage_count > outer_stages ||
            tac_abs64(term->coefficient) > INT32_MAX ||
            !(digit >= 0 ? add_digit(ix, p, digit, term->coefficient)
                         : !p->digit_count && read_stage(ix, p, g->sizes.items[term->atoms[0]],
                                                         term->coefficient)))
            return false;
        place = tac_dim_sub(g, place, tac_dim_mul(g, atom, term->coefficient));
    }
    p->least = tac_dim_add(g, p->least, place);
    p->greatest = tac_dim_add(g, p->greatest, place);
    return !sum.too_long && !sum.overflowed;
}

/* Whether the path keeps to the axis. One that is all negative counts from the back. */
static bool keep_within(tac_graph *g, path *p, tac_dim size)
{
    if (tac_proven_at_most(g, p->greatest, -1) && tac_proven_at_most(g, p->least, -1)) {
        p->least = tac_dim_add(g, p->least, size);
        p->greatest = tac_dim_add(g, p->greatest, size);
    }
    tac_dim end = tac_dim_add(g, p->greatest, 1);
    return tac_proven_at_most(g, 0, p->least) && tac_proven_at_most(g, end, size) &&
           (p->digit_count < 2 || tac_proven_at_most(g, p->least, end));
}

/* The place in x, axis by axis, of any picked element. */
static bool find_places(indexing *ix, tac_value value, tac_dim *places)
{
    const tac_node node = *tac_node_of(value);
    tac_value indices = tac_operand(value, 1);
    bool is_nd = node.op == TAC_OP_GATHER_ND || node.op == TAC_OP_SCATTER_ND;
    int first = node.attrs.index.axis, width = is_nd ? (int)tac_dim_of(indices, -1) : 1;
    int rank = tac_rank_of(ix->x), table_rank = tac_rank_of(indices) - is_nd;
    int picked_rank = tac_rank_of(node.input_count > 2 ? tac_operand(value, 2) : value);
    const tac_dim *index = ix->position.index;
    tac_dim entry[TAC_MAX_RANK + 1];
    memcpy(entry, index + (node.op == TAC_OP_GATHER ? first : 0),
           (size_t)table_rank * sizeof *entry);
    for (int axis = 0; axis < rank; axis++) {
        if (axis < first || axis >= first + width) {
            places[axis] = index[axis < first ? axis : axis + picked_rank - rank];
            continue;
        }
        entry[table_rank] = axis - first;
        tac_formula place = tac_formula_at(&ix->position, indices, entry);
        if (!place.denominator)
            return false;
        places[axis] = place.numerator;
    }
    return true;
}

static bool find_path(indexing *ix, path *p, tac_dim place, tac_dim size)
{
    uint32_t used = ix->digits_used;
    if (!read_path(ix, p, place))
        return false;
    if (keep_within(ix->g, p, size))
        return true;
    /* At some lengths it may pass the signal's end, where a gather clamps it. */
    *p = (path){0};
    ix->digits_used = used;
    place = tac_dim_min(ix->g, place, tac_dim_sub(ix->g, size, 1));
    return !tac_dim_is_fixed(size) && read_path(ix, p, place) && p->stage_count > 0 &&
           keep_within(ix->g, p, size);
}

static bool find_paths(indexing *ix, tac_value value)
{
    tac_dim places[TAC_MAX_RANK] = {0};
    while (!find_places(ix, value, places)) {
        if (!ix->position.was_split)
            return false;
        ix->position.was_split = false;
    }
    for (int axis = 0; axis < tac_rank_of(ix->x); axis++)
        if (!find_path(ix, &ix->paths[axis], places[axis], tac_dim_of(ix->x, axis)))
            return false;
    return true;
}

/* The places that a digit visits, if they lie from 0 up to `size`, and take in both ends. */
static tac_axis_range range_across(tac_graph *g, tac_dim size, tac_dim count, int64_t step)
{
    return (tac_axis_range){step < 0 ? tac_dim_sub(g, size, 1) : 0, count, step};
}

/* For a path with no stage and no window. */
static tac_axis_range plain_range(const indexing *ix, const path *p)
{
    if (p->digit_count == 0)
        return (tac_axis_range){p->least, 1, 1};
    return (tac_axis_range){p->steps[0] < 0 ? p->greatest : p->least, count_of(ix, p, 0),
                            p->steps[0]};
}

static int64_t window_span(const indexing *ix, const path *p)
{
    return (count_of(ix, p, 1) - 1) * tac_abs64(p->steps[1]) + 1;
}

/* From an element for each value of the stage, to one for each of the place within it. */
static tac_value undo_stage(tac_value x, int axis, const stage *s)
{
    tac_graph *g = x.graph;
    tac_dim least = s->inner_least, greatest = s->inner_greatest;
    x = tac_sliced_along(x, axis, (tac_axis_range){0, extent(g, s->least, s->greatest), s->scale});
    if (s->kind == TAC_DIM_DIV) {
        tac_dim skipped = tac_dim_sub(g, least, tac_dim_mul(g, s->least, s->operand));
        return tac_sliced_along(tac_repeat(x, axis, s->operand, TAC_REPEAT_EACH), axis,
                                (tac_axis_range){skipped, extent(g, least, greatest), 1});
    }
    tac_shape before = {.rank = tac_rank_of(x)}, after = before;
    before.dims[axis] = tac_dim_sub(g, s->least, least);
    after.dims[axis] = tac_dim_sub(g, greatest, s->greatest);
    return tac_pad(x, before, after, TAC_OPTIONS(tac_pad_options, .mode = TAC_PAD_EDGE));
}

/* x with the axis replaced by one for each of the path's digits, or by one of size 1. */
static tac_value follow_path(const indexing *ix, tac_value x, int axis)
{
    tac_graph *g = ix->g;
    const path *p = &ix->paths[axis];
    if (p->stage_count == 0 && p->digit_count < 2)
        return tac_sliced_along(x, axis, plain_range(ix, p));
    x = tac_sliced_along(x, axis, (tac_axis_range){p->least, extent(g, p->least, p->greatest), 1});
    for (int i = 0; i < p->stage_count; i++)
        x = undo_stage(x, axis, &p->stages[i]);
    if (p->digit_count < 2)
        return tac_sliced_along(
            x, axis, range_across(g, tac_dim_of(x, axis), count_of(ix, p, 0), p->steps[0]));

    x = tac_unfold(x, axis, window_span(ix, p), tac_abs64(p->steps[0]));
    tac_box box = tac_whole_box(x);
    box.ranges[axis] =
        range_across(g, count_of(ix, p, 0), count_of(ix, p, 0), p->steps[0] < 0 ? -1 : 1);
    box.ranges[axis + 1] = range_across(g, window_span(ix, p), count_of(ix, p, 1), p->steps[1]);
    return tac_sliced(x, &box);
}

/* The digit of each axis once the paths have been followed, or -1. Returns the rank. */
static int list_digits(const indexing *ix, int *digits)
{
    int rank = 0;
    for (const path *p = ix->paths; p < ix->paths + tac_rank_of(ix->x); p++)
        for (int i = 0; i == 0 || i < p->digit_count; i++)
            digits[rank++] = p->digit_count ? p->digits[i] : -1;
    return rank;
}

/* An axis for each digit. Those that are not in the mask have size 1. */
static tac_shape shape_of_digits(const indexing *ix, uint32_t mask)
{
    tac_shape shape = {.rank = ix->position.digit_count};
    for (int i = 0; i < shape.rank; i++)
        shape.dims[i] = mask >> i & 1 ? ix->position.digits[i].count : 1;
    return shape;
}

static tac_value gather_by_views(const indexing *ix, tac_shape shape)
{
    int digits[2 * TAC_MAX_RANK], order[TAC_MAX_RANK], rank = list_digits(ix, digits);
    if (rank > TAC_MAX_RANK)
        return TAC_NONE;
    tac_value x = ix->x;
    for (int axis = tac_rank_of(x) - 1; axis >= 0; axis--)
        x = follow_path(ix, x, axis);

    /* Sorts the axes that have digits, and leaves the others where they are. */
    for (int axis = 0; axis < rank; axis++) {
        order[axis] = axis;
        for (int earlier = 0; digits[axis] >= 0 && earlier < axis; earlier++) {
            if (digits[order[earlier]] > digits[order[axis]]) {
                int moved = order[earlier];
                order[earlier] = order[axis];
                order[axis] = moved;
            }
        }
    }
    x = tac_reshaped(tac_transposed(x, order), shape_of_digits(ix, ix->digits_used));
    return tac_reshaped(tac_broadcast(x, shape_of_digits(ix, ~0U)), shape);
}

/* Windows, on `axis` and the next, added up along one. */
static tac_value add_windows(const path *p, tac_value windows, int axis)
{
    int last = tac_rank_of(windows) - 1;
    windows = tac_move_axis(tac_move_axis(windows, axis, last), axis, last);
    windows = tac_dilate(windows, last, p->steps[1]);
    return tac_move_axis(tac_overlap_add(windows, p->steps[0]), last - 1, axis);
}

static bool can_scatter_along(const indexing *ix, const path *p, tac_op combine)
{
    return p->stage_count == 0 &&
           (p->digit_count < 2 || (combine == TAC_OP_ADD && p->steps[0] > 0 && p->steps[1] > 0 &&
                                   window_span(ix, p) <= TAC_MAX_OVERLAP * p->steps[0]));
}

static tac_value scatter_by_views(const indexing *ix, tac_value updates, tac_op combine)
{
    int digits[2 * TAC_MAX_RANK], order[TAC_MAX_RANK], rank = list_digits(ix, digits), count = 0;
    int x_rank = tac_rank_of(ix->x);
    bool fits = rank + (rank > x_rank) <= TAC_MAX_RANK &&
                ix->digits_used == (1U << ix->position.digit_count) - 1 &&
                (combine == TAC_OP_NONE || tac_dtype_of(updates) != TAC_BOOL);
    for (int axis = 0; axis < x_rank; axis++)
        fits &= can_scatter_along(ix, &ix->paths[axis], combine);
    if (!fits)
        return TAC_NONE;

    tac_shape shape = {.rank = rank};
    for (int axis = 0; axis < rank; axis++) {
        shape.dims[axis] = digits[axis] < 0 ? 1 : ix->position.digits[digits[axis]].count;
        if (digits[axis] >= 0)
            order[count++] = digits[axis];
    }
    updates = tac_transposed(tac_reshaped(updates, shape_of_digits(ix, ~0U)), order);
    updates = tac_reshaped(updates, shape);

    tac_box box = tac_whole_box(ix->x);
    for (int axis = 0; axis < x_rank; axis++) {
        const path *p = &ix->paths[axis];
        box.ranges[axis] = plain_range(ix, p);
        if (p->digit_count == 2) {
            updates = add_windows(p, updates, axis);
            box.ranges[axis] = (tac_axis_range){p->least, tac_dim_of(updates, axis), 1};
        }
    }
    if (combine != TAC_OP_NONE && !(combine == TAC_OP_ADD && tac_is_number(ix->x, 0)))
        updates = tac_emit(ix->g, (tac_node){.op = combine},
                           TAC_VALUES(tac_sliced(ix->x, &box), updates));
    return tac_assigned(ix->x, &box, updates, tac_reshaped);
}

tac_value tac_index_by_views(tac_value value, bool for_stream)
{
    const tac_node node = *tac_node_of(value);
    if (!tac_op_is(node.op, TAC_INDEXES))
        return value;
    tac_graph *g = value.graph;
    tac_value picked = node.input_count > 2 ? tac_operand(value, 2) : value;
    tac_shape shape = tac_shape_of(picked);
    for (int axis = 0; axis < shape.rank; axis++)
        if (shape.dims[axis] == 0)
            return value;

    indexing ix = {.g = g, .x = tac_operand(value, 0), .for_stream = for_stream};
    ix.position = tac_any_position(g, &shape, for_stream);
    if (!tac_ok(g))
        return value;
    bool found = find_paths(&ix, value);
    if (!tac_forgive_overflow(g) || !found)
        return value;
    tac_value result =
        picked.id == value.id
            ? gather_by_views(&ix, shape)
            : scatter_by_views(&ix, picked, tac_scatter_combiner(node.attrs.index.mode));
    return tac_is_given(result) ? result : value;
}

tac_value tac_simplify_indexing(tac_rewriter *rewriter, tac_value value, void *user)
{
    (void)rewriter, (void)user;
    return tac_index_by_views(value, false);
}
