/* Linear layers and einsum, as matrix products. */
#include "graph/calls/broadcast.h"
#include "graph/compose/compose.h"

tac_value tac_linear(tac_value x, tac_value weights, tac_value bias)
{
    tac_graph *g = TAC_ENTER("linear", x, weights);
    if (!tac_check_rank(x, 1, TAC_MAX_RANK) || !tac_check_rank(weights, 2, 2) ||
        !tac_check_same_type(x, weights) || !tac_check_size(weights, 1, tac_dim_of(x, -1)) ||
        !tac_check_operand(bias, x, TAC_SHAPE(tac_dim_of(weights, 0))))
        return tac_leave(g, x);
    tac_value product = tac_matmul(x, tac_transpose(weights, TAC_ALL_AXES));
    return tac_leave(g, tac_is_given(bias) ? tac_add(product, bias) : product);
}

/* An index is a letter's place here, or one of the axes that "..." stands for, the last of which
 * is always INDICES - 1. Sets of indices are masks. */
static const char letters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
enum { LETTERS = sizeof letters - 1, INDICES = LETTERS + TAC_MAX_RANK, MAX_OPERANDS = 32 };

typedef struct term {
    tac_value value;
    int rank, indices[TAC_MAX_RANK];
} term;

typedef struct einsum {
    tac_graph *g;
    const char *equation, *at;
    tac_dim sizes[INDICES];
    int uses[INDICES];
} einsum;

static bool refuse(const einsum *e, tac_status status, const char *reason)
{
    tac_refuse(e->g, status, "in \"%.200s\", %s.", e->equation, reason);
    return false;
}

static bool accept(einsum *e, const char *token)
{
    e->at += strspn(e->at, " ");
    bool found = strncmp(e->at, token, strlen(token)) == 0;
    e->at += found ? strlen(token) : 0;
    return found;
}

static bool append(const einsum *e, term *t, int index)
{
    if (t->rank == TAC_MAX_RANK)
        return refuse(e, TAC_ERR_LIMIT, "a term or a partial product has more than 8 axes");
    t->indices[t->rank++] = index;
    return true;
}

/* Reads letters and at most one ellipsis, which stands for `unnamed` axes. */
static bool parse_term(einsum *e, term *t, int unnamed)
{
    bool expanded = false;
    while (tac_ok(e->g)) {
        if (!expanded && accept(e, "...")) {
            expanded = true;
            for (int index = INDICES - unnamed; index < INDICES; index++)
                append(e, t, index);
            continue;
        }
        e->at += strspn(e->at, " ");
        const char *letter = *e->at ? strchr(letters, *e->at) : NULL;
        if (!letter)
            break;
        append(e, t, (int)(letter - letters));
        e->at++;
    }
    return tac_ok(e->g);
}

static bool parse_operand(einsum *e, term *t, tac_value value)
{
    const char *start = e->at;
    tac_shape shape = tac_shape_of(value);
    term named = {0};
    parse_term(e, &named, 0);
    e->at = start;
    *t = (term){.value = value};
    if (!parse_term(e, t, shape.rank - named.rank) || !tac_check_rank(value, t->rank, t->rank))
        return false;
    for (int axis = 0; axis < t->rank; axis++) {
        int index = t->indices[axis];
        tac_dim *size = &e->sizes[index], own = shape.dims[axis];
        if (e->uses[index]++ == 0 || *size == 1 ||
            (*size != 0 && tac_proven_at_most(e->g, *size, 1) && !tac_proven_at_most(e->g, own, 1)))
            *size = own;
    }
    return tac_ok(e->g);
}

static uint64_t set_of(const term *t)
{
    uint64_t set = 0;
    for (int axis = 0; axis < t->rank; axis++)
        set |= (uint64_t)1 << t->indices[axis];
    return set;
}

/* The first axis with this index, or -1. */
static int find(const term *t, int index)
{
    for (int axis = 0; axis < t->rank; axis++)
        if (t->indices[axis] == index)
            return axis;
    return -1;
}

static bool parse_result(einsum *e, term *t)
{
    int unnamed = 0;
    for (int index = LETTERS; index < INDICES; index++)
        unnamed += e->uses[index] > 0;
    if (accept(e, "->")) {
        parse_term(e, t, unnamed);
    } else {
        for (int index = INDICES - unnamed; index < INDICES; index++)
            append(e, t, index);
        for (int index = 0; index < LETTERS; index++)
            if (e->uses[index] == 1)
                append(e, t, index);
    }
    if (*e->at)
        return refuse(e, TAC_ERR_ARGUMENT,
                      "there must be a term of letters for each operand, then \"->\" and the "
                      "result's, or nothing");
    for (int axis = 0; axis < t->rank; axis++)
        if (!e->uses[t->indices[axis]] || find(t, t->indices[axis]) != axis)
            return refuse(e, TAC_ERR_ARGUMENT,
                          "each letter of the result must come from an operand, and only once");
    return tac_ok(e->g);
}

static void forget_axis(term *t, int axis)
{
    for (t->rank--; axis < t->rank; axis++)
        t->indices[axis] = t->indices[axis + 1];
}

/* Two axes of one size become their diagonal, last: every (size + 1)th element of the square. */
static void take_diagonal(term *t, int first, int second)
{
    int index = t->indices[first], last = t->rank - 1;
    if (!tac_check_fixed(t->value, first))
        return;
    tac_value square = tac_move_axis(tac_move_axis(t->value, second, last), first, last);
    tac_shape shape = tac_shape_of(square);
    int64_t size = shape.dims[--shape.rank];
    shape.dims[last - 1] = tac_dim_mul(square.graph, size, size);
    tac_range diagonal = {-1, 0, TAC_END, size + 1};
    t->value = tac_slice(tac_reshape(square, shape), &diagonal, 1);
    forget_axis(t, second);
    forget_axis(t, first);
    t->indices[t->rank++] = index;
}

/* Leaves each index at most once, and at its full size. */
static void drop_repeats_and_broadcasts(const einsum *e, term *t)
{
    tac_shape full = {.rank = t->rank};
    for (int axis = 0; axis < t->rank; axis++)
        full.dims[axis] = e->sizes[t->indices[axis]];
    t->value = tac_ready_to_broadcast(t->value, full);
    for (int axis = t->rank - 1; axis >= 0 && tac_ok(e->g); axis--) {
        if (tac_dim_of(t->value, axis) == 1 && full.dims[axis] != 1) {
            t->value = tac_squeeze(t->value, TAC_AXES(axis));
            forget_axis(t, axis);
        } else {
            tac_check_size(t->value, axis, full.dims[axis]);
        }
    }
    for (int axis = 0; axis < t->rank && tac_ok(e->g); axis++) {
        int first = find(t, t->indices[axis]);
        if (first != axis) {
            take_diagonal(t, first, axis);
            axis = 0;
        }
    }
}

static void sum_all_but(term *t, uint64_t kept)
{
    tac_axes axes = {0};
    for (int axis = t->rank - 1; axis >= 0; axis--) {
        if (!(kept >> t->indices[axis] & 1)) {
            axes.dims[axes.rank++] = axis;
            forget_axis(t, axis);
        }
    }
    if (axes.rank)
        t->value = tac_reduce_sum(t->value, axes, TAC_DROP_AXES);
}

/* The indices of `t` that are in `set`, in its order. */
static term subset(const term *t, uint64_t set)
{
    term part = {0};
    for (int axis = 0; axis < t->rank; axis++)
        if (set >> t->indices[axis] & 1)
            part.indices[part.rank++] = t->indices[axis];
    return part;
}

/* The term with one axis for each of three groups of its indices. */
static tac_value as_matrices(const einsum *e, const term *t, const term groups[3])
{
    tac_axes order = {0};
    tac_shape shape = TAC_SHAPE(1, 1, 1);
    for (int i = 0; i < 3; i++) {
        for (int j = 0; j < groups[i].rank; j++) {
            order.dims[order.rank++] = find(t, groups[i].indices[j]);
            shape.dims[i] = tac_dim_mul(e->g, shape.dims[i], e->sizes[groups[i].indices[j]]);
        }
    }
    return tac_reshape(tac_transpose(t->value, order), shape);
}

/* The product of two terms, summed over every index that is not `needed`. */
static term contract(const einsum *e, term a, term b, uint64_t needed)
{
    sum_all_but(&a, needed | set_of(&b));
    sum_all_but(&b, needed | set_of(&a));
    uint64_t shared = set_of(&a) & set_of(&b);
    term batch = subset(&a, shared & needed), inner = subset(&a, shared & ~needed);
    term rows = subset(&a, ~shared), columns = subset(&b, ~shared);
    tac_value left = as_matrices(e, &a, (term[]){batch, rows, inner});
    tac_value right = as_matrices(e, &b, (term[]){batch, inner, columns});

    term product = batch;
    for (int i = 0; i < rows.rank; i++)
        append(e, &product, rows.indices[i]);
    for (int i = 0; i < columns.rank; i++)
        append(e, &product, columns.indices[i]);
    tac_shape shape = {.rank = product.rank};
    for (int axis = 0; axis < product.rank; axis++)
        shape.dims[axis] = e->sizes[product.indices[axis]];
    product.value = tac_reshape(inner.rank ? tac_matmul(left, right) : tac_mul(left, right), shape);
    return product;
}

/* Multiplies from left to right. */
static tac_value evaluate(const einsum *e, term *terms, size_t count, const term *result)
{
    for (size_t i = 0; i < count; i++) {
        if (count > 1)
            terms[i].value = tac_widen(terms[i].value);
        drop_repeats_and_broadcasts(e, &terms[i]);
    }
    term product = terms[0];
    for (size_t i = 1; i < count && tac_ok(e->g); i++) {
        uint64_t needed = set_of(result);
        for (size_t later = i + 1; later < count; later++)
            needed |= set_of(&terms[later]);
        product = contract(e, product, terms[i], needed);
    }
    sum_all_but(&product, set_of(result));
    tac_axes order = {.rank = result->rank};
    for (int axis = 0; axis < result->rank; axis++)
        order.dims[axis] = find(&product, result->indices[axis]);
    return tac_transpose(product.value, order);
}

tac_value tac_einsum(const char *equation, const tac_value *operands, size_t count)
{
    tac_graph *g = tac_enter("einsum", operands, operands ? count : 0);
    if (tac_ok(g) && !equation)
        tac_refuse(g, TAC_ERR_ARGUMENT, "the equation is NULL.");
    if (!equation || !operands ||
        !tac_check_range(g, "the number of operands", (int64_t)count, 1, MAX_OPERANDS))
        return tac_leave(g, TAC_NONE);

    einsum e = {.g = g, .equation = equation, .at = equation};
    term terms[MAX_OPERANDS] = {0}, result = {0};
    tac_check_type(operands[0], TAC_NUMBERS);
    for (size_t i = 0; i < count && tac_check_same_type(operands[0], operands[i]); i++) {
        if (i > 0 && !accept(&e, ","))
            refuse(&e, TAC_ERR_ARGUMENT, "there must be a term of letters for each operand");
        parse_operand(&e, &terms[i], operands[i]);
    }
    if (!tac_ok(g) || !parse_result(&e, &result))
        return tac_leave(g, TAC_NONE);
    return tac_leave_as(g, evaluate(&e, terms, count, &result), operands[0]);
}
