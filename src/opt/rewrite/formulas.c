#include "opt/rewrite/formulas.h"

#include "base/ratio.h"
#include "graph/known/dims.h"

#include <math.h>

/* The steps keep a question's cost bounded, and so a pass linear. */
enum { MOST_STEPS = 1024, FINEST_CONSTANT = 1 << 16, FINEST_FORMULA = 1 << 24 };

static const tac_formula none = {0};

static tac_formula whole(tac_dim number)
{
    return (tac_formula){number, 1};
}

/* One for each axis, and then the digits, of which each split takes two more. All positions share
 * them, so that the table of sizes does not grow with every question. */
enum { SYMBOLS = 4 * TAC_MAX_RANK };

static tac_dim shared_symbol(tac_graph *g, int index)
{
    if (!g->sizes.first_position) {
        g->sizes.first_position = tac_size_at(g->sizes.count);
        for (int i = 0; i < SYMBOLS; i++)
            tac_dim_new(g, "position", TAC_ANY);
    }
    return tac_ok(g) ? g->sizes.first_position + index : 0;
}

tac_dim tac_any_index(tac_graph *g, int axis)
{
    return shared_symbol(g, axis);
}

static tac_digit new_digit(tac_position *p, tac_dim count, int axis)
{
    return (tac_digit){shared_symbol(p->g, TAC_MAX_RANK + p->symbols_used++), count, axis};
}

static void join_digits(tac_position *p)
{
    memset(p->index, 0, sizeof p->index);
    for (const tac_digit *d = p->digits; d < p->digits + p->digit_count; d++)
        p->index[d->axis] =
            tac_dim_add(p->g, tac_dim_mul(p->g, p->index[d->axis], d->count), d->symbol);
}

tac_position tac_any_position(tac_graph *g, const tac_shape *shape, bool follows_floats)
{
    tac_position p = {.g = g, .follows_floats = follows_floats};
    for (int axis = 0; axis < shape->rank; axis++)
        if (shape->dims[axis] != 1)
            p.digits[p.digit_count++] = new_digit(&p, shape->dims[axis], axis);
    join_digits(&p);
    return p;
}

int tac_digit_of(const tac_position *p, tac_dim symbol)
{
    for (int i = 0; i < p->digit_count; i++)
        if (p->digits[i].symbol == symbol)
            return i;
    return -1;
}

static bool varies(tac_position *p, tac_dim dim)
{
    const tac_size *size = tac_size_of(&p->g->sizes, dim);
    tac_dim first = p->g->sizes.first_position;
    if (!size || dim < first)
        return false;
    if (size->kind == TAC_DIM_SYMBOL)
        return dim < first + SYMBOLS;
    return p->steps_left-- <= 0 || varies(p, size->a) || varies(p, size->b);
}

bool tac_varies(tac_position *p, tac_dim dim)
{
    p->steps_left = MOST_STEPS;
    return varies(p, dim);
}

static bool divides(tac_graph *g, tac_dim divisor, tac_dim dim)
{
    return tac_dim_mul(g, tac_dim_div(g, dim, divisor), divisor) == dim;
}

/* offset modulo size. Where a digit can give that, it does, if need be by splitting in two. */
static tac_dim last_place(tac_position *p, tac_dim offset, tac_dim size)
{
    tac_graph *g = p->g;
    for (tac_digit *d = p->digits, *end = d + p->digit_count; d < end; d++) {
        if (!divides(g, size, tac_dim_sub(g, offset, d->symbol)))
            continue;
        if (d->count == size)
            return d->symbol;
        if (p->digit_count < TAC_MAX_RANK && divides(g, size, d->count)) {
            memmove(d + 1, d, (size_t)(end - d) * sizeof *d);
            d[0] = new_digit(p, tac_dim_div(g, d->count, size), d->axis);
            d[1] = new_digit(p, size, d->axis);
            p->digit_count++;
            p->was_split = true;
            return d[1].symbol;
        }
    }
    return tac_dim_sub(g, offset, tac_dim_mul(g, tac_dim_div(g, offset, size), size));
}

/* A reshape maps runs of axes onto runs with as many elements. */
static void unreshape(tac_position *p, const tac_shape *from, const tac_shape *to,
                      const tac_dim *index, tac_dim *beneath)
{
    tac_graph *g = p->g;
    for (int end = from->rank, first = end - 1, to_end = to->rank; first >= 0; first--) {
        tac_dim wanted = tac_count_along(g, *from, (1U << end) - (1U << first));
        tac_dim count = 1, offset = 0;
        int to_first = to_end;
        while (to_first > 0 && (count != wanted || first == 0)) {
            offset = tac_dim_add(g, offset, tac_dim_mul(g, index[--to_first], count));
            count = tac_dim_mul(g, count, to->dims[to_first]);
        }
        if (count != wanted && first > 0)
            continue;
        while (first < end - 1 && from->dims[first] == 1)
            first++;
        while (--end > first) {
            beneath[end] = from->dims[end] == 1 ? 0 : last_place(p, offset, from->dims[end]);
            offset = tac_dim_div(g, tac_dim_sub(g, offset, beneath[end]), from->dims[end]);
        }
        beneath[first] = from->dims[first] == 1 ? 0 : offset;
        to_end = to_first;
    }
}

/* Where in an operand a view, or an elementwise operator, finds its element. */
static void look_beneath(tac_position *p, const tac_node *node, const tac_shape *from,
                         const tac_dim *index, tac_dim *beneath)
{
    tac_graph *g = p->g;
    if (node->op == TAC_OP_RESHAPE) {
        unreshape(p, from, &node->shape, index, beneath);
        return;
    }
    const tac_slice_attrs *slice = &node->attrs.slice;
    const tac_unfold_attrs *unfold = &node->attrs.unfold;
    for (int axis = 0; axis < from->rank; axis++) {
        if (node->op == TAC_OP_TRANSPOSE)
            beneath[node->attrs.order[axis]] = index[axis];
        else if (node->op == TAC_OP_SLICE)
            beneath[axis] =
                tac_dim_add(g, slice->start[axis], tac_dim_mul(g, index[axis], slice->step[axis]));
        else if (node->op != TAC_OP_UNFOLD)
            beneath[axis] = from->dims[axis] == 1 ? 0 : index[axis + node->shape.rank - from->rank];
        else if (axis != unfold->axis)
            beneath[axis] = index[axis + (axis > unfold->axis)];
        else
            beneath[axis] =
                tac_dim_add(g, tac_dim_mul(g, index[axis], unfold->hop), index[axis + 1]);
    }
}

static tac_formula of_number(const tac_tensor *data, int64_t offset)
{
    double number = tac_load_real(data, offset);
    if (number == floor(number))
        return fabs(number) <= (double)TAC_MAX_ELEMENTS ? whole((tac_dim)number) : none;
    tac_ratio ratio = tac_ratio_behind((float)number, FINEST_CONSTANT);
    return (tac_formula){ratio.numerator, ratio.denominator};
}

/* A constant has a formula where it is evenly spaced along each axis whose index is no number. */
static tac_formula of_constant(tac_graph *g, const tac_node *node, const tac_dim *index)
{
    tac_tensor data = tac_packed(node->attrs.constant.data, node->dtype, node->shape);
    tac_shape open = node->shape;
    int64_t origin = 0, at[TAC_MAX_RANK] = {0};
    for (int axis = 0; axis < open.rank; axis++) {
        if (open.dims[axis] == 0 || index[axis] >= open.dims[axis] ||
            (tac_dim_is_fixed(index[axis]) && index[axis] < 0))
            return none;
        if (tac_dim_is_fixed(index[axis])) {
            origin += index[axis] * data.strides[axis];
            open.dims[axis] = 1;
        }
    }
    tac_formula first = of_number(&data, origin), result = first;
    tac_tensor steps = {.shape = open};
    for (int axis = 0; axis < open.rank; axis++) {
        if (open.dims[axis] == 1)
            continue;
        steps.strides[axis] =
            of_number(&data, origin + data.strides[axis]).numerator - first.numerator;
        result.numerator =
            tac_dim_add(g, result.numerator, tac_dim_mul(g, index[axis], steps.strides[axis]));
    }
    while (tac_next_index(&open, at)) {
        tac_formula next = of_number(&data, origin + tac_offset_of(&data, at));
        if (next.denominator != first.denominator ||
            next.numerator != first.numerator + tac_offset_of(&steps, at))
            return none;
    }
    return result;
}

static tac_formula element_of(tac_position *p, tac_value value, const tac_dim *index);

static tac_formula of_concat(tac_position *p, tac_value value, const tac_dim *index)
{
    const tac_node node = *tac_node_of(value);
    tac_dim within[TAC_MAX_RANK], *place = &within[node.attrs.axis];
    memcpy(within, index, (size_t)node.shape.rank * sizeof *index);
    for (uint32_t i = 0; i < node.input_count && *place >= 0; i++) {
        tac_dim size = tac_dim_of(tac_operand(value, i), node.attrs.axis);
        if (!tac_dim_is_fixed(size))
            break;
        if (*place < size)
            return element_of(p, tac_operand(value, i), within);
        *place -= size;
    }
    return none;
}

static tac_formula of_quotient(tac_graph *g, tac_formula a, tac_formula b)
{
    if (!tac_dim_is_fixed(b.numerator) || tac_abs64(b.numerator) > FINEST_FORMULA)
        return none;
    return (tac_formula){
        tac_dim_mul(g, a.numerator, b.numerator < 0 ? -b.denominator : b.denominator),
        a.denominator * tac_abs64(b.numerator)};
}

/* Operators that do not keep the denominator of their operands. */
static tac_formula of_scaling(tac_graph *g, const tac_node *node, tac_formula a, tac_formula b)
{
    if (node->op == TAC_OP_MUL)
        return (tac_formula){tac_dim_mul(g, a.numerator, b.numerator),
                             a.denominator * b.denominator};
    if (node->op == TAC_OP_DIV)
        return of_quotient(g, a, b);
    if (node->op == TAC_OP_CAST)
        return whole(tac_truncated_quotient(g, a.numerator, a.denominator));
    int64_t lift = node->op == TAC_OP_CEIL ? a.denominator - 1 : 0;
    return whole(tac_dim_div(g, tac_dim_add(g, a.numerator, lift), a.denominator));
}

static tac_formula of_function(tac_graph *g, const tac_node *node, const tac_formula *operands)
{
    tac_op op = node->op;
    bool is_float = tac_is_float(node->dtype);
    if (tac_rounds(node) || op == TAC_OP_MUL || (op == TAC_OP_DIV && is_float))
        return of_scaling(g, node, operands[0], operands[1]);

    int64_t common = 1;
    tac_dim x[3] = {0};
    for (uint32_t i = 0; i < node->input_count; i++)
        common *= operands[i].denominator / tac_gcd(common, operands[i].denominator);
    for (uint32_t i = 0; i < node->input_count; i++)
        x[i] = op == TAC_OP_SELECT && i == 0
                   ? operands[i].numerator
                   : tac_dim_mul(g, operands[i].numerator, common / operands[i].denominator);
    tac_dim result = tac_compute_dim(g, op, is_float ? TAC_I64 : node->dtype, x);
    bool keeps_fractions =
        is_float ? op != TAC_OP_ROUND && op != TAC_OP_SIGN : node->dtype == TAC_BOOL;
    if (result == TAC_UNKNOWN_DIM || (common > 1 && !keeps_fractions))
        return none;
    return (tac_formula){result, is_float ? common : 1};
}

static tac_dim substitute(tac_position *p, tac_dim dim, tac_dim symbol, tac_dim with)
{
    const tac_size *found = tac_size_of(&p->g->sizes, dim);
    if (!found || found->kind == TAC_DIM_SYMBOL || p->steps_left-- <= 0)
        return dim == symbol ? with : dim;
    tac_size size = *found;
    tac_dim a = substitute(p, size.a, symbol, with);
    return tac_dim_apply(p->g, size.kind, a, substitute(p, size.b, symbol, with));
}

/* Some truths need two cases, a digit of 0 and any other: so it is with the signs that exporters
 * test to round a quotient down. */
static tac_dim decide_by_cases(tac_position *p, tac_dim truth)
{
    for (int i = 0; i < p->digit_count && !tac_dim_is_fixed(truth); i++) {
        tac_dim symbol = p->digits[i].symbol, at_zero = substitute(p, truth, symbol, 0);
        if (tac_dim_is_fixed(at_zero) &&
            at_zero == substitute(p, truth, symbol, tac_dim_add(p->g, symbol, 1)) &&
            p->steps_left > 0)
            return at_zero;
    }
    return truth;
}

/* Sizes are taken to fit the types of 32 bits and more. */
static bool type_holds(tac_graph *g, tac_dtype dtype, tac_formula f)
{
    if (dtype == TAC_BOOL || (tac_dtype_size(dtype) >= 4 && !tac_is_unsigned(dtype)))
        return f.denominator <= FINEST_FORMULA;
    return f.denominator == 1 && tac_proven_at_most(g, 0, f.numerator) &&
           (tac_dtype_size(dtype) >= 4 || tac_proven_at_most(g, f.numerator, INT8_MAX));
}

static tac_formula element_of(tac_position *p, tac_value value, const tac_dim *index)
{
    tac_graph *g = p->g;
    const tac_node node = *tac_node_of(value);
    tac_dim size, beneath[TAC_MAX_RANK] = {0};
    if (p->steps_left-- <= 0 || p->was_split || !tac_ok(g) ||
        (tac_is_float(node.dtype) && !p->follows_floats))
        return none;
    if (node.op == TAC_OP_CONSTANT)
        return of_constant(g, &node, index);
    if (node.op == TAC_OP_IOTA)
        return whole(tac_dim_add(g, node.attrs.start, index[0]));
    if (node.op == TAC_OP_CONCAT)
        return of_concat(p, value, index);
    if (!tac_op_is_view(node.op) && !tac_op_is_elementwise(node.op))
        return tac_fixed_count(value) == 1 && tac_known_dims(value, &size, 1) ? whole(size) : none;

    tac_formula operands[3] = {0};
    for (uint32_t i = 0; i < node.input_count; i++) {
        look_beneath(p, &node, tac_input_shape(g, &node, i), index, beneath);
        operands[i] = element_of(p, tac_operand(value, i), beneath);
        if (!operands[i].denominator)
            return none;
    }
    tac_formula result = tac_op_is_view(node.op) ? operands[0] : of_function(g, &node, operands);
    if (node.op == TAC_OP_AND && result.denominator)
        result.numerator = decide_by_cases(p, result.numerator);
    return type_holds(g, node.dtype, result) ? result : none;
}

tac_formula tac_formula_at(tac_position *p, tac_value value, const tac_dim *index)
{
    if (!tac_ok(p->g))
        return none;
    p->steps_left = MOST_STEPS;
    tac_formula result = element_of(p, value, index);
    if (p->was_split)
        join_digits(p);
    return tac_forgive_overflow(p->g) ? result : none;
}
