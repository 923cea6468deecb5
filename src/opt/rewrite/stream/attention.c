/* Rewrites sums over a matrix with time on both axes, where a mask leaves only a band about its
 * diagonal. Each such matrix becomes its band: a row for each frame, with a column for each place
 * in that frame's window. Keys and values become windows, which a stream reads from a ring. */
#include "base/functions.h"
#include "graph/compose/compose.h"
#include "opt/rewrite/formulas.h"
#include "opt/rewrite/stream/stream.h"

#include <math.h>

enum { WIDEST_REACH = 1 << 16, MOST_STEPS = 1024 };

/* Models write this, or less, for minus infinity. It outweighs any score. */
#define MASKED (-1e4)

/* The axes of a value that are the matrix's, or -1 where it does not vary along one. */
typedef struct roles {
    int row, column;
} roles;

typedef struct band {
    tac_streamer *s;
    tac_position position; /* Any that the questions ask about. */
    tac_dim row, column;   /* The element in question. */
    int64_t distance;      /* The least by which its column is ahead, or behind if negative. */
    bool trusts_scores;    /* An answer took a finite number for minus infinity. */
    int steps_left;
    tac_id stored; /* The last stored matrix that proved to be the same along each diagonal. */
    tac_dim rows, columns;
    int64_t behind, ahead, width;
} band;

/* The axis of `from` that a reshape keeps whole as `axis`, or -1. */
static int kept_axis(tac_graph *g, const tac_shape *from, const tac_shape *to, int axis)
{
    for (int i = 0; i < from->rank; i++)
        if (from->dims[i] == to->dims[axis] &&
            tac_count_along(g, *from, (1U << i) - 1) == tac_count_along(g, *to, (1U << axis) - 1))
            return i;
    return -1;
}

/* The axis of an operand that is `*axis` of the value, or -1. False if they do not line up. */
static bool follow_axis(tac_value value, uint32_t operand, int *axis)
{
    const tac_node *node = tac_node_of(value);
    const tac_shape *from = tac_input_shape(value.graph, node, operand);
    if (*axis < 0)
        return true;
    tac_dim size = node->shape.dims[*axis];
    if (tac_op_is_elementwise(node->op) || node->op == TAC_OP_BROADCAST) {
        *axis -= node->shape.rank - from->rank;
        *axis = *axis < 0 || from->dims[*axis] == 1 ? -1 : *axis;
        return true;
    }
    if (node->op == TAC_OP_TRANSPOSE)
        *axis = node->attrs.order[*axis];
    else if (node->op == TAC_OP_RESHAPE)
        *axis = kept_axis(value.graph, from, &node->shape, *axis);
    else if (node->op == TAC_OP_GATHER)
        *axis -= node->attrs.index.axis;
    else if (node->op == TAC_OP_SLICE)
        return node->attrs.slice.step[*axis] == 1 && from->dims[*axis] == size;
    else if (node->op != TAC_OP_GATHER_ND && node->op != TAC_OP_SOFTMAX &&
             node->op != TAC_OP_REDUCE)
        return false;
    return *axis >= 0 && *axis < from->rank && from->dims[*axis] == size;
}

static bool follow_roles(tac_value value, uint32_t operand, roles *r)
{
    return follow_axis(value, operand, &r->row) && follow_axis(value, operand, &r->column);
}

static tac_formula formula_at(band *b, tac_value value, roles r, tac_dim row, tac_dim column)
{
    tac_dim index[TAC_MAX_RANK];
    for (int axis = 0; axis < tac_rank_of(value); axis++)
        index[axis] = axis == r.row                  ? row
                      : axis == r.column             ? column
                      : tac_dim_of(value, axis) == 1 ? 0
                                                     : tac_any_index(value.graph, axis);
    return tac_formula_at(&b->position, value, index);
}

/* A corner of a constant, as a model takes of a mask that it has stored for its longest signal. If
 * it is the same along each diagonal, it is taken to go on so, and past its last diagonal with that
 * one. */
static bool is_stored(band *b, tac_value value, roles r)
{
    const tac_node *slice = tac_node_of(value), *table = tac_node_of(tac_operand(value, 0));
    if (slice->op != TAC_OP_SLICE || table->op != TAC_OP_CONSTANT)
        return false;
    int64_t size = table->shape.dims[r.row];
    const tac_slice_attrs *cut = &slice->attrs.slice;
    if (table->shape.dims[r.column] != size || tac_count_of(&table->shape) != size * size ||
        cut->start[r.row] || cut->start[r.column] || cut->step[r.row] != 1 ||
        cut->step[r.column] != 1)
        return false;
    const char *rows = table->attrs.constant.data;
    size_t item = tac_dtype_size(table->dtype), pitch = (size_t)size * item;
    for (int64_t i = 1; i < size && value.id != b->stored; i++, rows += pitch)
        if (memcmp(rows, rows + pitch + item, pitch - item) != 0)
            return false;
    b->stored = value.id;
    return size > 0;
}

static double stored_at(tac_value value, roles r, int64_t distance)
{
    const tac_node *table = tac_node_of(tac_operand(value, 0));
    tac_tensor data = tac_packed(table->attrs.constant.data, table->dtype, table->shape);
    int64_t steps = tac_min64(tac_abs64(distance), table->shape.dims[r.row] - 1);
    return tac_load_real(&data, steps * data.strides[distance < 0 ? r.row : r.column]);
}

static double stored_from(tac_value value, roles r, int64_t distance)
{
    double first = stored_at(value, r, distance);
    int64_t size = tac_dim_of(tac_operand(value, 0), r.row);
    for (; distance != 0 && tac_abs64(distance) < size; distance += distance < 0 ? -1 : 1)
        if (stored_at(value, r, distance) != first)
            return NAN;
    return first;
}

static double assume_masked(band *b, double score, double result)
{
    b->trusts_scores |= score != -INFINITY;
    return result;
}

/* NaN stands for a number that is not known, though taken to be finite. */
static double compute(band *b, const tac_node *node, const double *x)
{
    tac_op op = node->op;
    bool is_bool = node->dtype == TAC_BOOL;
    if (op == TAC_OP_SELECT)
        return isnan(x[0]) ? (x[1] == x[2] ? x[1] : NAN) : x[x[0] != 0 ? 1 : 2];
    if (op == TAC_OP_SOFTMAX)
        return x[0] <= MASKED && !node->attrs.softmax.log ? assume_masked(b, x[0], 0) : NAN;
    if (!tac_op_is_elementwise(op))
        return tac_op_is_view(op) ? x[0] : NAN;
    if (((op == TAC_OP_MUL || op == TAC_OP_AND) && (x[0] == 0 || x[1] == 0)) ||
        (op == TAC_OP_DIV && x[0] == 0))
        return 0;
    if (op == TAC_OP_OR && is_bool && (x[0] == 1 || x[1] == 1))
        return 1;
    if (isnan(x[0]) || isnan(x[1])) {
        double known = op == TAC_OP_ADD ? fmin(x[0], x[1]) : op == TAC_OP_SUB ? x[0] : NAN;
        return known <= MASKED ? assume_masked(b, known, known) : NAN;
    }
    if (is_bool && !tac_op_is(op, TAC_COMPARES))
        return op == TAC_OP_NOT ? x[0] == 0 : op == TAC_OP_XOR ? x[0] != x[1] : x[0] != 0;
    if (op == TAC_OP_CAST)
        return tac_is_float(node->dtype) || x[0] == 0 || x[0] == 1 ? x[0] : NAN;
    return (is_bool || tac_is_float(node->dtype)) && op != TAC_OP_BITCAST
               ? tac_compute_real(op, x[0], x[1])
               : NAN;
}

/* The one number that the value has at all the elements in question, or NaN. */
static double value_there(band *b, tac_value value, roles r)
{
    const tac_node node = *tac_node_of(value);
    double x[3] = {0};
    if (tac_is_uniform(value, x))
        return x[0];
    if (r.row < 0 || r.column < 0 || node.input_count > 3 || b->steps_left-- <= 0)
        return NAN;
    if (is_stored(b, value, r))
        return stored_from(value, r, b->distance);
    if (tac_op_is(node.op, TAC_COMPARES)) {
        tac_formula truth = formula_at(b, value, r, b->row, b->column);
        if (truth.denominator && tac_dim_is_fixed(truth.numerator))
            return (double)truth.numerator;
    }
    for (uint32_t i = 0; i < node.input_count; i++) {
        roles beneath = r;
        x[i] =
            follow_roles(value, i, &beneath) ? value_there(b, tac_operand(value, i), beneath) : NAN;
    }
    return compute(b, &node, x);
}

/* Whether the matrix is `blank`, which is 0 or minus infinity, from so far ahead of the diagonal
 * onwards, or from so far behind it if that is negative. At 0, it asks about the diagonal alone. */
static bool is_blank_from(band *b, tac_value matrix, roles r, int64_t distance, double blank)
{
    tac_graph *g = matrix.graph;
    tac_dim near = b->position.digits[0].symbol, far = tac_dim_add(g, near, tac_abs64(distance));
    if (distance != 0)
        far = tac_dim_add(g, far, b->position.digits[1].symbol);
    b->row = distance < 0 ? far : near;
    b->column = distance < 0 ? near : far;
    b->distance = distance;
    b->steps_left = MOST_STEPS;
    double found = value_there(b, matrix, r);
    return blank == 0 ? found == 0 : found <= MASKED && assume_masked(b, found, 1) != 0;
}

/* How far the band reaches in one direction, or -1 if there is no end to it. */
static int64_t find_reach(band *b, tac_value matrix, roles r, int direction, double blank)
{
    int64_t within = 0, beyond = WIDEST_REACH + 1;
    if (!is_blank_from(b, matrix, r, direction * beyond, blank))
        return -1;
    while (beyond - within > 1) {
        int64_t middle = (within + beyond) / 2;
        *(is_blank_from(b, matrix, r, direction * middle, blank) ? &beyond : &within) = middle;
    }
    return within;
}

/* With finite masks, a row that is all masked would attend to the whole signal. */
static bool fits_band(band *b, tac_value matrix, roles r, double blank)
{
    b->trusts_scores = false;
    return is_blank_from(b, matrix, r, b->ahead + 1, blank) &&
           is_blank_from(b, matrix, r, -b->behind - 1, blank) &&
           !(b->trusts_scores && is_blank_from(b, matrix, r, 0, blank));
}

/* x with `axis` as two: the rows, and each one's window. Places outside the signal are zero. */
static tac_value windows_of(const band *b, tac_value x, int axis)
{
    tac_graph *g = x.graph;
    tac_dim after = tac_dim_add(g, tac_dim_sub(g, b->rows, tac_dim_of(x, axis)), b->ahead);
    return tac_unfold(tac_pad_axis(x, axis, b->behind, after, TAC_NONE), axis, b->width, 1);
}

/* The band of what varies along the columns alone, as an operand of a matrix of this rank. */
static tac_value band_of_columns(const band *b, tac_value x, int rank, roles r)
{
    tac_shape own = tac_shape_of(x), shape = {rank, {1, 1, 1, 1, 1, 1, 1, 1}};
    memcpy(shape.dims + rank - own.rank, own.dims, (size_t)own.rank * sizeof(tac_dim));
    int order[TAC_MAX_RANK] = {0, 1, 2, 3, 4, 5, 6, 7}, unit = r.row + (r.row > r.column);
    order[unit] = r.column;
    order[r.column] = unit;
    x = tac_transposed(windows_of(b, tac_reshaped(x, shape), r.column), order);
    shape.dims[r.row] = b->rows;
    shape.dims[r.column] = b->width;
    return tac_reshaped(x, shape);
}

/* A band with `blank` where its windows lie outside the signal. */
static tac_value within_signal(const band *b, tac_value x, roles r, double blank)
{
    int rank = tac_rank_of(x);
    tac_value all = tac_broadcast(tac_number(x.graph, TAC_BOOL, 1), TAC_SHAPE(b->columns));
    tac_value inside = band_of_columns(b, tac_along_axis(all, r.column, rank), rank, r);
    return tac_select(inside, x, tac_scalar(x, blank));
}

/* Whether the value is a formula of the distance from the diagonal alone. */
static bool follows_distance(band *b, tac_value value, roles r)
{
    tac_graph *g = value.graph;
    tac_dim shift = b->position.digits[0].symbol, place = b->position.digits[1].symbol;
    if (tac_count_along(g, tac_shape_of(value), ~(1U << r.row | 1U << r.column)) != 1)
        return false;
    tac_formula first = formula_at(b, value, r, b->behind, place);
    return first.denominator &&
           first.numerator == formula_at(b, value, r, tac_dim_add(g, shift, b->behind),
                                         tac_dim_add(g, shift, place))
                                  .numerator;
}

/* The band of what has the same window in each row, or none. */
static tac_value constant_window(band *b, tac_value value, roles r)
{
    tac_graph *g = value.graph;
    bool stored = is_stored(b, value, r);
    if (!stored && !follows_distance(b, value, r))
        return TAC_NONE;
    double *window = tac_graph_take(g, b->width, sizeof *window);
    for (int64_t i = 0; window && i < b->width; i++) {
        tac_formula element = stored ? (tac_formula){0, 1} : formula_at(b, value, r, b->behind, i);
        if (!element.denominator || !tac_dim_is_fixed(element.numerator))
            return TAC_NONE;
        window[i] = stored ? stored_at(value, r, i - b->behind)
                           : (double)element.numerator / (double)element.denominator;
    }
    tac_value numbers = tac_constant(g, tac_tensor_wrap(window, TAC_F64, TAC_SHAPE(b->width)));
    return tac_fold(
        tac_cast(tac_along_axis(numbers, r.column, tac_rank_of(value)), tac_dtype_of(value)));
}

static tac_value swap_last_axes(tac_value x)
{
    return tac_move_axis(x, tac_rank_of(x) - 1, tac_rank_of(x) - 2);
}

/* Each row of `rows` [..., rows, k] times its own matrix of `matrices` [..., rows, k, n]. */
static tac_value multiply_by_row(tac_value rows, tac_value matrices)
{
    return tac_squeeze(tac_matmul(tac_unsqueeze(rows, TAC_AXES(-2)), matrices), TAC_AXES(-2));
}

static tac_value band_of_product(const band *b, tac_value product, roles r)
{
    int last = tac_rank_of(product) - 1;
    bool flipped = r.row == last;
    if (r.row + r.column != 2 * last - 1)
        return TAC_NONE;
    tac_value queries = tac_operand(product, flipped), keys = tac_operand(product, !flipped);
    queries = flipped ? swap_last_axes(queries) : queries;
    keys = flipped ? keys : swap_last_axes(keys);
    tac_value scores =
        multiply_by_row(queries, swap_last_axes(windows_of(b, keys, tac_rank_of(keys) - 2)));
    return flipped ? swap_last_axes(scores) : scores;
}

/* The same shape, but for the columns; or none. */
static tac_value band_of(band *b, tac_value value, roles r, int *steps_left)
{
    tac_node node = *tac_node_of(value);
    if (node.input_count > 3 || node.shape.rank == TAC_MAX_RANK || (*steps_left)-- <= 0)
        return TAC_NONE;
    if (node.op == TAC_OP_MATMUL)
        return band_of_product(b, value, r);
    node.shape.dims[r.column] = b->width;
    tac_value window = constant_window(b, value, r), operands[3];
    if (window.id)
        return tac_broadcast(window, node.shape);

    for (uint32_t i = 0; i < node.input_count; i++) {
        roles beneath = r;
        operands[i] = tac_operand(value, i);
        if (i == 0 && tac_op_is(node.op, TAC_INDEXES) && tac_fixed_count(operands[i]) >= 0)
            continue; /* A table, as of a bias for each distance. */
        if (!follow_roles(value, i, &beneath))
            return TAC_NONE;
        if (beneath.column >= 0)
            operands[i] = beneath.row < 0 ? band_of_columns(b, operands[i], node.shape.rank, r)
                                          : band_of(b, operands[i], beneath, steps_left);
        if (!operands[i].id)
            return TAC_NONE;
    }
    if (node.op == TAC_OP_SOFTMAX && node.attrs.softmax.axis == r.column) {
        if (!fits_band(b, tac_operand(value, 0), r, -INFINITY))
            return TAC_NONE;
        operands[0] = within_signal(b, operands[0], r, -INFINITY);
    } else if (!node.input_count ||
               (node.op == TAC_OP_SOFTMAX && node.attrs.softmax.axis == r.row)) {
        return TAC_NONE;
    }
    return tac_rebuild(value.graph, &node, operands, node.input_count);
}

/* The band of a matrix that is blank outside it, or none. */
static tac_value find_band(band *b, tac_value matrix, roles r, double blank)
{
    tac_graph *g = matrix.graph;
    b->rows = tac_dim_of(matrix, r.row);
    b->columns = tac_dim_of(matrix, r.column);
    if (!tac_dim_is_fixed(tac_dim_sub(g, b->rows, b->columns)))
        return TAC_NONE;
    b->position = tac_any_position(g, &TAC_SHAPE(b->rows, b->columns), true);
    b->behind = find_reach(b, matrix, r, -1, blank);
    b->ahead = find_reach(b, matrix, r, 1, blank);
    b->width = b->behind + b->ahead + 1;
    if (b->behind < 0 || b->ahead < 0 || !fits_band(b, matrix, r, blank))
        return TAC_NONE;
    tac_value found = band_of(b, matrix, r, &(int){MOST_STEPS});
    return found.id ? within_signal(b, found, r, blank) : TAC_NONE;
}

static bool is_matrix(tac_streamer *s, tac_value x, roles r)
{
    return r.row >= 0 && r.column >= 0 && r.row != r.column &&
           tac_period_of(s, tac_dim_of(x, r.row)) && tac_period_of(s, tac_dim_of(x, r.column));
}

/* weights * values, or the transpose of that, whose weights come second. */
static tac_value weigh_values(band *b, tac_value product, bool flipped)
{
    tac_value weights = tac_operand(product, flipped), values = tac_operand(product, !flipped);
    int last = tac_rank_of(weights) - 1;
    roles r = {last - !flipped, last - flipped};
    if (!is_matrix(b->s, weights, r) || tac_rank_of(product) == TAC_MAX_RANK ||
        !(weights = find_band(b, weights, r, 0)).id)
        return TAC_NONE;
    weights = flipped ? swap_last_axes(weights) : weights;
    values = flipped ? swap_last_axes(values) : values;
    tac_value y = multiply_by_row(weights, windows_of(b, values, tac_rank_of(values) - 2));
    return flipped ? swap_last_axes(y) : y;
}

static tac_value reduce_rows(band *b, tac_value value)
{
    const tac_node node = *tac_node_of(value);
    const tac_reduce_attrs *reduce = &node.attrs.reduce;
    tac_value matrix = tac_operand(value, 0);
    roles r = {tac_time_axis_of(b->s, &node.shape, 0), -1};
    for (int axis = 0; axis < node.shape.rank; axis++)
        if (reduce->axes >> axis & 1 && tac_period_of(b->s, tac_dim_of(matrix, axis)))
            r.column = axis;
    bool sums = reduce->combine == TAC_OP_ADD && !reduce->mean;
    bool takes_max = reduce->combine == TAC_OP_MAX && tac_is_float(node.dtype);
    if (!is_matrix(b->s, matrix, r) || !(sums || takes_max))
        return TAC_NONE;
    tac_value found = find_band(b, matrix, r, sums ? 0 : -INFINITY);
    return found.id ? tac_rebuild(value.graph, &node, &found, 1) : TAC_NONE;
}

tac_value tac_attend_by_windows(tac_streamer *s, tac_value value)
{
    band b = {.s = s};
    tac_value result = tac_op_of(value) == TAC_OP_REDUCE ? reduce_rows(&b, value) : TAC_NONE;
    for (int side = 0; side < 2 && tac_op_of(value) == TAC_OP_MATMUL && !result.id; side++)
        result = weigh_values(&b, value, side);
    return result.id ? result : value;
}
