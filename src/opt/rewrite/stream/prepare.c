/* Rewrites the offline graph, for a signal that is long, into operators that have streaming rules.
 */
#include "graph/compose/compose.h"
#include "opt/rewrite/formulas.h"
#include "opt/rewrite/simplify/rules.h"
#include "opt/rewrite/stream/stream.h"

/* The most that the small difference of two counts may span, in steps of its formula. */
enum { WIDEST_DIFFERENCE = 1 << 24 };

/* A quotient of two lengths, such as the scale of a resize to another signal's length. */
static tac_value settle_quotient(tac_streamer *s, tac_value value)
{
    tac_graph *g = s->g;
    tac_position only = tac_any_position(g, &TAC_SCALAR, true);
    tac_formula a = tac_formula_at(&only, tac_operand(value, 0), only.index);
    tac_formula b = tac_formula_at(&only, tac_operand(value, 1), only.index);
    if (!a.denominator || !b.denominator || !tac_period_of(s, a.numerator) ||
        !tac_period_of(s, b.numerator))
        return value;
    tac_ratio ratio = tac_length_ratio(s, a.numerator, b.numerator);
    if (!ratio.denominator) {
        tac_set_current_node(s, value.id);
        return tac_cannot_stream(s,
                                 "%s over %s depends on the signal's length, as the scale of a "
                                 "resize with aligned corners does. Resize by a fixed factor.",
                                 tac_show_dim(g, a.numerator), tac_show_dim(g, b.numerator))
            .block;
    }
    double quotient =
        (double)(ratio.numerator * b.denominator) / (double)(ratio.denominator * a.denominator);
    return tac_broadcast(tac_scalar(value, quotient), tac_shape_of(value));
}

/* A size that depends on the position, as an i64 tensor of that rank; or none. */
static tac_value spell_out(tac_position *p, tac_dim dim, int rank, int *steps_left)
{
    tac_graph *g = p->g;
    int digit = tac_digit_of(p, dim);
    if (digit >= 0)
        return tac_along_axis(tac_iota(g, p->digits[digit].count), p->digits[digit].axis, rank);
    if (tac_dim_is_fixed(dim))
        return tac_from_dims(g, &dim, 1);
    const tac_size size = *tac_size_of(&g->sizes, dim);
    static const tac_op ops[] = {[TAC_DIM_ADD] = TAC_OP_ADD,
                                 [TAC_DIM_MUL] = TAC_OP_MUL,
                                 [TAC_DIM_DIV] = TAC_OP_DIV,
                                 [TAC_DIM_MIN] = TAC_OP_MIN,
                                 [TAC_DIM_MAX] = TAC_OP_MAX};
    /* A size's quotient rounds down, and a tensor's towards zero. */
    if (size.kind == TAC_DIM_SYMBOL || (*steps_left)-- <= 0 ||
        (size.kind == TAC_DIM_DIV && (size.b < 1 || !tac_proven_at_most(g, 0, size.a))))
        return TAC_NONE;
    tac_value a = spell_out(p, size.a, rank, steps_left),
              b = spell_out(p, size.b, rank, steps_left);
    return a.id && b.id ? tac_emit(g, (tac_node){.op = ops[size.kind]}, TAC_VALUES(a, b))
                        : TAC_NONE;
}

/* An f32 stops counting after some minutes of a stream. So the small difference of two counts,
 * such as the weight of a linear interpolation, is worked out in integers, as its indices are. */
static tac_value count_in_integers(tac_value value)
{
    tac_graph *g = value.graph;
    tac_shape shape = tac_shape_of(value);
    tac_position p = tac_any_position(g, &shape, true);
    tac_formula exact = tac_formula_at(&p, value, p.index);
    if (!exact.denominator || p.was_split || !tac_varies(&p, exact.numerator) ||
        !tac_proven_at_most(g, -WIDEST_DIFFERENCE, exact.numerator) ||
        !tac_proven_at_most(g, exact.numerator, WIDEST_DIFFERENCE))
        return value;
    tac_value steps = spell_out(&p, exact.numerator, shape.rank, &(int){64});
    if (!steps.id)
        return value;
    tac_value result =
        tac_div(tac_cast(steps, TAC_F32), tac_scalar(value, (double)exact.denominator));
    return tac_broadcast(result, shape);
}

/* A signal's first frames, and then others in place of the rest, are an assignment. As that, they
 * need not all have come before the first goes out. */
static tac_value assign_after_start(tac_value value)
{
    const tac_node node = *tac_node_of(value);
    tac_value start = tac_operand(value, 0), x = tac_operand(start, 0),
              rest = tac_operand(value, 1);
    int axis = node.attrs.axis;
    if (node.input_count != 2 || tac_op_of(start) != TAC_OP_SLICE ||
        !tac_has_shape(x, &node.shape) || tac_dim_is_fixed(node.shape.dims[axis]) ||
        tac_dim_of(start, axis) < 2)
        return value;
    tac_box box = tac_box_of(start);
    if (tac_cut_axes(x, &box) != 1U << axis ||
        !tac_same_range(box.ranges[axis], tac_whole_range(box.ranges[axis].count)))
        return value;
    box.ranges[axis] = (tac_axis_range){box.ranges[axis].count, tac_dim_of(rest, axis), 1};
    return tac_assigned(x, &box, rest, tac_reshaped);
}

/* One number after the signal, as many times as its length decides, is padding. */
static tac_value pad_after_end(tac_value value)
{
    const tac_node node = *tac_node_of(value);
    tac_value last = tac_operand(value, node.input_count - 1);
    tac_dim count = tac_dim_of(last, node.attrs.axis);
    double number;
    if (tac_dim_is_fixed(count) || !tac_is_uniform(last, &number) ||
        tac_dim_is_fixed(tac_dim_sub(value.graph, node.shape.dims[node.attrs.axis], count)))
        return value;
    tac_node others = node;
    others.input_count--;
    return tac_pad_axis(tac_add_node(value.graph, &others), node.attrs.axis, 0, count,
                        tac_scalar(value, number));
}

static tac_value rewrite_quotient(tac_rewriter *rewriter, tac_value value, void *user)
{
    (void)rewriter;
    bool divides = tac_op_of(value) == TAC_OP_DIV && tac_is_float(tac_dtype_of(value));
    return divides && tac_fixed_count(value) == 1 ? settle_quotient(user, value) : value;
}

static tac_value rewrite_resize(tac_rewriter *rewriter, tac_value value, void *user)
{
    tac_streamer *s = user;
    tac_set_current_node(s, value.id);
    s->id = tac_original_id(rewriter);
    return s->node.op == TAC_OP_RESIZE ? tac_resize_by_windows(s, value) : value;
}

static tac_value rewrite_joins_and_attention(tac_rewriter *rewriter, tac_value value, void *user)
{
    (void)rewriter;
    if (tac_op_of(value) != TAC_OP_CONCAT)
        return tac_attend_by_windows(user, value);
    tac_value padded = pad_after_end(value);
    return padded.id != value.id ? padded : assign_after_start(value);
}

static tac_value rewrite_indexing(tac_rewriter *rewriter, tac_value value, void *user)
{
    (void)rewriter, (void)user;
    return tac_index_by_views(value, true);
}

static tac_value rewrite_fraction(tac_rewriter *rewriter, tac_value value, void *user)
{
    (void)rewriter, (void)user;
    bool subtracts = tac_op_of(value) == TAC_OP_SUB || tac_op_of(value) == TAC_OP_REM;
    return subtracts && tac_dtype_of(value) == TAC_F32 && tac_fixed_count(value) < 0
               ? count_in_integers(value)
               : value;
}

void tac_prepare_stream(tac_streamer *s, bool simplifies)
{
    tac_graph *g = s->g;
    /* First, since the builder would not resize a signal that it knew to be so long. */
    size_t changes = tac_rewrite(g, rewrite_resize, s);
    changes += tac_assume_long_signal(s);
    changes += tac_rewrite(g, rewrite_quotient, s);
    changes += tac_rewrite(g, rewrite_joins_and_attention, s);
    size_t indexed = tac_rewrite(g, rewrite_indexing, s);
    /* Without such indices to agree with, floats round as they do offline. */
    if (indexed > 0)
        changes += indexed + tac_rewrite(g, rewrite_fraction, s);
    if (changes > 0 && simplifies)
        tac_simplify(g);
    tac_start_from_zero(s); /* Last, since simplifying turns loops into filters. */
    tac_drop_length_checks(s);
}
