/* Gathers recursive filters in series into one cascade, whose sections then run side by side. For
 * that, views move from before a filter to after it, fixed biquads take the direct form, and one
 * with only poles takes in a short convolution before it as its zeros. */
#include "graph/dsp/iir.h"
#include "opt/rewrite/simplify/rules.h"

enum { WIDTH = 6 }; /* Of a biquad in the direct form. */
enum {
    MOST_VIEWS = 4,
    MOST_COEFFICIENTS = 64 * WIDTH
}; /* These bound the work on a long series. */

/* A list for the view's result, as one for its operand. sources[axis] is where an axis came from.
 */
static tac_value list_beneath(tac_value list, tac_value view, const int *sources)
{
    tac_shape listed = tac_shape_of(list), shape = {.rank = tac_rank_of(tac_operand(view, 0)) + 1};
    int order[TAC_MAX_RANK] = {0};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = axis ? 1 : listed.dims[0];
    for (int axis = 1; axis < listed.rank; axis++) {
        if (sources[axis - 1] >= 0) {
            order[sources[axis - 1] + 1] = axis;
            shape.dims[sources[axis - 1] + 1] = listed.dims[axis];
        }
    }
    return tac_op_of(view) == TAC_OP_TRANSPOSE ? tac_transposed(list, order)
                                               : tac_reshaped(list, shape);
}

static tac_value gather_into(const tac_rewriter *rewriter, tac_value filter, int views);

/* Takes a transpose, or a reshape that only adds and drops axes of size 1. */
static tac_value pass_view(const tac_rewriter *rewriter, tac_value filter, tac_value view,
                           int views)
{
    tac_node node = *tac_node_of(filter), moved = *tac_node_of(view);
    tac_value x = tac_operand(view, 0);
    tac_shape from = tac_shape_of(x);
    int sources[TAC_MAX_RANK] = {0};
    for (int axis = 0; axis < moved.shape.rank; axis++) {
        bool is_unit = moved.shape.dims[axis] == 1;
        sources[axis] = moved.op == TAC_OP_TRANSPOSE ? moved.attrs.order[axis]
                        : is_unit                    ? -1
                                                     : tac_kept_axis(&from, &moved.shape, axis);
        if (sources[axis] < 0 && (!is_unit || axis == node.attrs.iir.axis))
            return filter;
    }
    if (from.rank == TAC_MAX_RANK)
        return filter;
    node.attrs.iir.axis = sources[node.attrs.iir.axis];
    tac_value y = tac_rebuild(
        x.graph, &node,
        TAC_VALUES(x, list_beneath(tac_operand(filter, TAC_IIR_COEFFICIENTS), view, sources),
                   list_beneath(tac_operand(filter, TAC_IIR_INITIAL), view, sources)));
    y = gather_into(rewriter, y, views + 1);
    return tac_rebuild(x.graph, &moved, &y, 1);
}

static bool varies(tac_value filter)
{
    int axis = tac_node_of(filter)->attrs.iir.axis;
    return tac_dim_of(tac_operand(filter, TAC_IIR_COEFFICIENTS), axis + 1) != 1;
}

static tac_value join_cascades(tac_value second, tac_value first)
{
    tac_iir_attrs a = tac_node_of(first)->attrs.iir, b = tac_node_of(second)->attrs.iir;
    if (a.axis != b.axis || a.form != b.form || a.order != b.order || a.form == TAC_IIR_DECAY ||
        a.carries_state || varies(first) || varies(second) ||
        tac_dim_of(tac_operand(first, TAC_IIR_COEFFICIENTS), 0) >= MOST_COEFFICIENTS)
        return second;
    tac_value operands[TAC_IIR_OPERANDS] = {tac_operand(first, TAC_IIR_X)};
    for (size_t i = TAC_IIR_COEFFICIENTS; i < TAC_IIR_OPERANDS; i++)
        operands[i] =
            tac_join_lists((tac_value[]){tac_operand(first, i), tac_operand(second, i)}, 2);
    return tac_redo(second, operands, TAC_IIR_OPERANDS);
}

/* The elements as doubles, if constants decide them and they are few. */
static const double *numbers_of(tac_value value, tac_shape shape)
{
    tac_tensor known;
    int64_t count = tac_fixed_product(&shape, 0, shape.rank);
    bool found = count >= 0 && count < TAC_LARGE_CONSTANT &&
                 tac_known_data(tac_broadcast(tac_cast(value, TAC_F64), shape), &known);
    return found ? known.data : NULL;
}

static bool starts_at_rest(tac_value filter)
{
    tac_value initial = tac_operand(filter, TAC_IIR_INITIAL);
    const double *states = numbers_of(initial, tac_shape_of(initial));
    for (int64_t i = 0; states && i < tac_fixed_count(initial); i++)
        if (states[i] != 0)
            return false;
    return states;
}

/* Whether it is causal, of at most three taps, and keeps its channels apart. */
static bool is_numerator(const tac_node *conv, tac_value x)
{
    const tac_window_attrs *w = &conv->attrs.window;
    return conv->shape.rank == 3 && w->size[0] <= 3 && w->stride[0] == 1 && w->dilation[0] == 1 &&
           w->before[0] == w->size[0] - 1 && w->after[0] == 0 && w->groups == tac_dim_of(x, 1) &&
           w->groups == conv->shape.dims[1];
}

static tac_value in_direct_form(tac_value filter, tac_value x, const double *list, tac_shape shape)
{
    tac_node node = *tac_node_of(filter);
    node.attrs.iir.form = TAC_IIR_DIRECT;
    tac_value coefficients = tac_constant(x.graph, tac_tensor_wrap(list, TAC_F64, shape));
    return tac_rebuild(x.graph, &node,
                       TAC_VALUES(x, coefficients, tac_operand(filter, TAC_IIR_INITIAL)));
}

/* The direct form has half the products. In double it is exact enough for a signal of f32. */
static tac_value make_direct(tac_value filter)
{
    enum { A00, A01, B0, A10, A11, B1, C0, C1, D, ITEMS };
    tac_value list = tac_operand(filter, TAC_IIR_COEFFICIENTS);
    tac_shape shape = tac_shape_of(list);
    const double *matrices = shape.dims[0] == ITEMS ? numbers_of(list, shape) : NULL;
    if (!matrices || tac_dtype_of(filter) != TAC_F32)
        return filter;
    int64_t channels = tac_fixed_count(list) / ITEMS;
    double *rows = tac_graph_take(filter.graph, channels * WIDTH, sizeof *rows), k[ITEMS];
    for (int64_t channel = 0; rows && channel < channels; channel++) {
        for (int i = 0; i < ITEMS; i++)
            k[i] = matrices[i * channels + channel];
        double a1 = -(k[A00] + k[A11]), a2 = k[A00] * k[A11] - k[A01] * k[A10];
        double b1 = k[D] * a1 + k[C0] * k[B0] + k[C1] * k[B1];
        double b2 = k[D] * a2 + k[C0] * (k[A01] * k[B1] - k[A11] * k[B0]) +
                    k[C1] * (k[A10] * k[B0] - k[A00] * k[B1]);
        const double row[WIDTH] = {k[D], b1, b2, 1, a1, a2};
        for (int i = 0; i < WIDTH; i++)
            rows[i * channels + channel] = row[i];
    }
    shape.dims[0] = WIDTH;
    return in_direct_form(filter, tac_operand(filter, TAC_IIR_X), rows, shape);
}

static tac_value absorb_numerator(tac_value filter, tac_value conv)
{
    tac_value x = tac_operand(conv, 0), weights = tac_operand(conv, 1),
              list = tac_operand(filter, TAC_IIR_COEFFICIENTS);
    if (tac_node_of(filter)->attrs.iir.axis != 2 || !is_numerator(tac_node_of(conv), x) ||
        tac_dim_of(list, 1) != 1)
        return filter;
    int64_t channels = tac_dim_of(x, 1), count = tac_dim_of(weights, 2);
    tac_shape shape = TAC_SHAPE(tac_dim_of(list, 0), 1, channels, 1);
    const double *taps = numbers_of(weights, tac_shape_of(weights)), *old = numbers_of(list, shape);
    double *b =
        taps && old ? tac_graph_keep(x.graph, old, shape.dims[0] * channels, sizeof *b) : NULL;
    for (int64_t channel = 0; channel < channels; channel++) {
        if (!b || old[channels + channel] != 0 || old[2 * channels + channel] != 0)
            return filter;
        for (int64_t i = 0; i < count; i++) /* The taps are oldest first. */
            b[i * channels + channel] = old[channel] * taps[(channel + 1) * count - 1 - i];
    }
    return in_direct_form(filter, x, b, shape);
}

static bool is_resting_biquad(tac_value filter, tac_iir_form form)
{
    tac_iir_attrs iir = tac_node_of(filter)->attrs.iir;
    return iir.form == form && iir.order == 2 && !varies(filter) && starts_at_rest(filter);
}

/* Each step leads on to the next, so that a long series takes no more rounds than a short one. */
static tac_value gather_into(const tac_rewriter *rewriter, tac_value filter, int views)
{
    tac_value x = tac_operand(filter, TAC_IIR_X);
    if (!tac_read_once(rewriter, x))
        return filter;
    switch (tac_op_of(x)) {
    case TAC_OP_TRANSPOSE:
    case TAC_OP_RESHAPE:
        return views < MOST_VIEWS ? pass_view(rewriter, filter, x, views) : filter;
    case TAC_OP_IIR:
        return join_cascades(filter, x);
    case TAC_OP_CONV:
        return is_resting_biquad(filter, TAC_IIR_DIRECT) ? absorb_numerator(filter, x) : filter;
    default:
        return filter;
    }
}

tac_value tac_simplify_filters(tac_rewriter *rewriter, tac_value value, void *user)
{
    (void)user;
    if (tac_op_of(value) != TAC_OP_IIR || tac_node_of(value)->attrs.iir.carries_state)
        return value;
    return gather_into(
        rewriter, is_resting_biquad(value, TAC_IIR_STATE_SPACE) ? make_direct(value) : value, 0);
}
