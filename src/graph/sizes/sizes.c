/* The table of sizes, and arithmetic that keeps them in normal form. */
#include "graph/sizes/sizes.h"

#include "graph/core/checks.h"
#include "graph/sizes/polynomial.h"

enum { MAX_SIZES = 1 << 20, FIRST_SLOT_COUNT = 64 };

static tac_interval range_of(const tac_sizes *sizes, tac_dim dim)
{
    const tac_size *size = tac_size_of(sizes, dim);
    return size ? size->range : (tac_interval){dim, dim};
}

static void compute_range(const tac_sizes *sizes, tac_size *size)
{
    size->range =
        size->kind == TAC_DIM_SYMBOL
            ? (tac_interval){0, size->bound}
            : tac_interval_apply(size->kind, range_of(sizes, size->a), range_of(sizes, size->b));
}

void tac_dim_range(const tac_graph *g, tac_dim dim, int64_t *least, int64_t *greatest)
{
    tac_interval range = {INT64_MIN, INT64_MAX};
    if (tac_dim_is_fixed(dim))
        range = (tac_interval){dim, dim};
    else if (dim <= TAC_UPTO(0) && dim >= TAC_UPTO(TAC_MAX_ELEMENTS))
        range = (tac_interval){0, TAC_UPTO(0) - dim};
    else if (g && tac_size_of(&g->sizes, dim))
        range = range_of(&g->sizes, dim);
    if (least)
        *least = range.least;
    if (greatest)
        *greatest = range.greatest;
}

void tac_set_bound(tac_graph *g, tac_dim symbol, int64_t bound)
{
    g->sizes.items[tac_size_index(symbol)].bound = bound;
    for (size_t i = tac_size_index(symbol); i < g->sizes.count; i++)
        compute_range(&g->sizes, &g->sizes.items[i]);
}

static tac_dim append(tac_graph *g, tac_size size)
{
    tac_sizes *sizes = &g->sizes;
    if (sizes->count == MAX_SIZES)
        tac_refuse(g, TAC_ERR_LIMIT, "a graph may have at most %d flexible sizes.", MAX_SIZES);
    tac_size *items = tac_ok(g) ? tac_graph_grow(g, sizes->items, sizes->count, sizeof size) : NULL;
    if (!items)
        return 0;
    sizes->items = items;
    items[sizes->count] = size;
    return tac_size_at(sizes->count++);
}

/* The slot that holds this operation, or the empty one where it belongs. */
static uint32_t *find_slot(const tac_sizes *sizes, const tac_size *wanted)
{
    const uint64_t golden = 0x9e3779b97f4a7c15U;
    uint64_t hash = (((uint64_t)wanted->a * golden + wanted->kind) ^ (uint64_t)wanted->b) * golden;
    for (size_t at = (size_t)(hash >> 32);; at++) {
        uint32_t *slot = &sizes->slots[at & (sizes->slot_count - 1)];
        const tac_size *size = *slot ? &sizes->items[*slot - 1] : NULL;
        if (!size || (size->kind == wanted->kind && size->a == wanted->a && size->b == wanted->b))
            return slot;
    }
}

static bool reserve_slot(tac_graph *g)
{
    tac_sizes *sizes = &g->sizes;
    if (2 * sizes->count < sizes->slot_count)
        return true;
    size_t count = FIRST_SLOT_COUNT;
    while (count <= 2 * sizes->count)
        count *= 2;
    uint32_t *slots = tac_graph_take(g, count, sizeof *slots);
    if (!slots)
        return false;
    sizes->slots = slots;
    sizes->slot_count = count;
    for (size_t i = 0; i < sizes->count; i++)
        if (sizes->items[i].kind != TAC_DIM_SYMBOL)
            *find_slot(sizes, &sizes->items[i]) = (uint32_t)i + 1;
    return true;
}

static tac_interval proven_of(const tac_sizes *sizes, tac_dim dim)
{
    tac_polynomial p = tac_polynomial_of(sizes, dim);
    return tac_polynomial_interval(sizes, &p);
}

static tac_interval prove_operation(const tac_sizes *sizes, const tac_size *size)
{
    return tac_interval_apply(size->kind, proven_of(sizes, size->a), proven_of(sizes, size->b));
}

void tac_assume_at_least(tac_graph *g, tac_dim symbol, int64_t least)
{
    tac_size *size = &g->sizes.items[tac_size_index(symbol)];
    for (size->proven.least = least; size < g->sizes.items + g->sizes.count; size++)
        if (size->kind != TAC_DIM_SYMBOL)
            size->proven.least =
                tac_max64(size->proven.least, prove_operation(&g->sizes, size).least);
}

static tac_dim intern(tac_graph *g, tac_dim_kind kind, tac_dim a, tac_dim b)
{
    if (!tac_ok(g) || !reserve_slot(g))
        return 0;
    tac_size size = {.kind = kind, .a = a, .b = b};
    uint32_t *slot = find_slot(&g->sizes, &size);
    if (*slot)
        return tac_size_at(*slot - 1);

    size.from_data = tac_is_from_data(g, a) || tac_is_from_data(g, b);
    compute_range(&g->sizes, &size);
    size.proven = prove_operation(&g->sizes, &size);
    tac_dim dim = append(g, size);
    if (tac_ok(g))
        *slot = (uint32_t)g->sizes.count;
    return dim;
}

static tac_dim refuse_overflow(tac_graph *g)
{
    tac_refuse(g, TAC_ERR_LIMIT, "a size overflows: sizes must stay within 2^59.");
    return 0;
}

static tac_dim intern_term(tac_graph *g, const tac_monomial *term)
{
    if (term->degree == 0)
        return term->coefficient;
    tac_dim product = tac_size_at(term->atoms[0]);
    for (int i = 1; i < term->degree; i++)
        product = intern(g, TAC_DIM_MUL, product, tac_size_at(term->atoms[i]));
    return term->coefficient == 1 ? product : intern(g, TAC_DIM_MUL, product, term->coefficient);
}

static tac_dim intern_polynomial(tac_graph *g, const tac_polynomial *p)
{
    if (p->overflowed || p->too_long)
        return refuse_overflow(g);
    tac_dim sum = p->count ? intern_term(g, &p->terms[0]) : 0;
    for (int i = 1; i < p->count; i++)
        sum = intern(g, TAC_DIM_ADD, sum, intern_term(g, &p->terms[i]));
    return sum;
}

static tac_polynomial expand(const tac_sizes *sizes, tac_dim_kind kind, tac_dim a, tac_dim b)
{
    tac_polynomial p = tac_polynomial_of(sizes, a), q = tac_polynomial_of(sizes, b);
    if (kind == TAC_DIM_MUL)
        return tac_polynomial_product(&p, &q);
    tac_polynomial_add(&p, &q, 1);
    return p;
}

/* The same size as one atom, which no later sum or product will expand. */
static tac_dim as_atom(tac_graph *g, tac_dim dim)
{
    return tac_dim_is_fixed(dim) ? dim : intern(g, TAC_DIM_MAX, dim, dim);
}

static tac_dim add_or_multiply(tac_graph *g, tac_dim_kind kind, tac_dim a, tac_dim b)
{
    tac_polynomial p = expand(&g->sizes, kind, a, b);
    if (p.too_long) {
        a = as_atom(g, a);
        b = as_atom(g, b);
        p = expand(&g->sizes, kind, a, b);
    }
    return intern_polynomial(g, &p);
}

/* Moves into `whole` what the divisor divides, and cancels any common factor from the rest.
 * Returns the divisor that is left. */
static int64_t take_whole_part(tac_polynomial *p, int64_t divisor, tac_polynomial *whole)
{
    tac_polynomial rest = {0};
    int64_t common = divisor;
    for (int i = 0; i < p->count; i++) {
        tac_monomial term = p->terms[i], part = term;
        bool splits = term.degree == 0 || term.coefficient % divisor == 0;
        part.coefficient = splits ? tac_floor_div(term.coefficient, divisor) : 0;
        term.coefficient -= part.coefficient * divisor;
        tac_polynomial_add_term(whole, part);
        tac_polynomial_add_term(&rest, term);
        if (!splits)
            common = tac_gcd(common, term.coefficient);
    }
    *p = (tac_polynomial){0};
    for (int i = 0; i < rest.count; i++) {
        rest.terms[i].coefficient /= common;
        tac_polynomial_add_term(p, rest.terms[i]);
    }
    return divisor / common;
}

/* (a / b + c) / divisor is (a + b * c) / (b * divisor). */
static void merge_quotients(const tac_sizes *sizes, tac_polynomial *p, int64_t *divisor)
{
    if (!tac_polynomial_is_linear(p) || p->terms[0].coefficient != 1)
        return;
    const tac_size *inner = &sizes->items[p->terms[0].atoms[0]];
    if (inner->kind != TAC_DIM_DIV || !tac_dim_is_fixed(inner->b) ||
        tac_size_apply(TAC_DIM_MUL, inner->b, *divisor) > TAC_MAX_ELEMENTS)
        return;
    tac_polynomial merged = tac_polynomial_of(sizes, inner->a);
    tac_polynomial_add_dim(&merged, sizes, inner->b, tac_polynomial_constant(p));
    if (!merged.too_long && !merged.overflowed) {
        *p = merged;
        *divisor *= inner->b;
    }
}

static tac_dim divide_by_number(tac_graph *g, tac_dim a, int64_t divisor)
{
    if (divisor < -TAC_MAX_COEFFICIENT || divisor > TAC_MAX_COEFFICIENT)
        return refuse_overflow(g);
    tac_polynomial rest = {0}, whole = {0};
    tac_polynomial_add_dim(&rest, &g->sizes, a, divisor < 0 ? -1 : 1);
    divisor = take_whole_part(&rest, tac_abs64(divisor), &whole);
    merge_quotients(&g->sizes, &rest, &divisor);

    tac_dim fraction = 0;
    tac_interval interval = tac_polynomial_interval(&g->sizes, &rest);
    if (interval.least < 0 || interval.greatest >= divisor)
        fraction = intern(g, TAC_DIM_DIV, intern_polynomial(g, &rest), divisor);
    return add_or_multiply(g, TAC_DIM_ADD, intern_polynomial(g, &whole), fraction);
}

static tac_dim divide(tac_graph *g, tac_dim a, tac_dim b)
{
    if (tac_dim_is_fixed(b))
        return b == 0 ? 0 : divide_by_number(g, a, b);
    tac_polynomial p = tac_polynomial_of(&g->sizes, a), q = tac_polynomial_of(&g->sizes, b), exact;
    if (p.overflowed)
        return refuse_overflow(g);
    return tac_polynomial_divide(&p, &q, &exact) ? intern_polynomial(g, &exact)
                                                 : intern(g, TAC_DIM_DIV, a, b);
}

static bool is_proven_extreme(tac_graph *g, tac_dim_kind kind, tac_dim a, tac_dim b)
{
    return kind == TAC_DIM_MIN ? tac_proven_at_most(g, a, b) : tac_proven_at_most(g, b, a);
}

/* Within max(max(p, 0) + c, rival), the 0 can go if the rival is at least c; likewise for min. */
static tac_dim drop_inner_limit(tac_graph *g, tac_dim_kind kind, tac_dim dim, tac_dim rival)
{
    tac_polynomial p = tac_polynomial_of(&g->sizes, dim);
    if (!tac_polynomial_is_linear(&p) || p.terms[0].coefficient != 1)
        return dim;
    tac_size inner = g->sizes.items[p.terms[0].atoms[0]];
    int64_t shift = tac_polynomial_constant(&p);
    if (inner.kind != kind || !tac_dim_is_fixed(inner.b) ||
        !is_proven_extreme(g, kind, rival, inner.b + shift))
        return dim;
    return add_or_multiply(g, TAC_DIM_ADD, inner.a, shift);
}

static tac_dim min_or_max(tac_graph *g, tac_dim_kind kind, tac_dim a, tac_dim b)
{
    if (is_proven_extreme(g, kind, a, b))
        return a;
    if (is_proven_extreme(g, kind, b, a))
        return b;
    a = drop_inner_limit(g, kind, a, b);
    b = drop_inner_limit(g, kind, b, a);
    /* Handles lie below numbers, so a number comes second. */
    return intern(g, kind, tac_min64(a, b), tac_max64(a, b));
}

tac_dim tac_dim_apply(tac_graph *g, tac_dim_kind kind, tac_dim a, tac_dim b)
{
    if (tac_dim_is_fixed(a) && tac_dim_is_fixed(b)) {
        int64_t result = tac_size_apply(kind, a, b);
        bool is_operand = result == a || result == b;
        return is_operand || (result >= TAC_LEAST_FIXED && result < INT64_MAX) ? result
                                                                               : refuse_overflow(g);
    }
    if (!tac_check_dim(g, "an operand", a) || !tac_check_dim(g, "an operand", b))
        return 0;
    if (kind == TAC_DIM_ADD || kind == TAC_DIM_MUL)
        return add_or_multiply(g, kind, a, b);
    return kind == TAC_DIM_DIV ? divide(g, a, b) : min_or_max(g, kind, a, b);
}

tac_dim tac_dim_add(tac_graph *g, tac_dim a, tac_dim b)
{
    return tac_dim_apply(g, TAC_DIM_ADD, a, b);
}

tac_dim tac_dim_sub(tac_graph *g, tac_dim a, tac_dim b)
{
    return tac_dim_add(g, a, tac_dim_mul(g, b, -1));
}

tac_dim tac_dim_mul(tac_graph *g, tac_dim a, tac_dim b)
{
    return tac_dim_apply(g, TAC_DIM_MUL, a, b);
}

tac_dim tac_dim_div(tac_graph *g, tac_dim a, tac_dim b)
{
    return tac_dim_apply(g, TAC_DIM_DIV, a, b);
}

tac_dim tac_dim_min(tac_graph *g, tac_dim a, tac_dim b)
{
    return tac_dim_apply(g, TAC_DIM_MIN, a, b);
}

tac_dim tac_dim_max(tac_graph *g, tac_dim a, tac_dim b)
{
    return tac_dim_apply(g, TAC_DIM_MAX, a, b);
}

tac_dim tac_dim_clamp(tac_graph *g, tac_dim x, tac_dim least, tac_dim greatest)
{
    return tac_dim_min(g, tac_dim_max(g, x, least), greatest);
}

tac_dim tac_dim_within(tac_graph *g, tac_dim x, int64_t least, int64_t greatest)
{
    if (tac_dim_is_fixed(x))
        return tac_clamp64(x, least, greatest);
    return intern(g, TAC_DIM_MIN, intern(g, TAC_DIM_MAX, x, least), greatest);
}

tac_dim tac_dim_limited(tac_graph *g, tac_dim x, tac_dim greatest)
{
    return intern(g, TAC_DIM_MAX, intern(g, TAC_DIM_MIN, x, greatest), 0);
}

tac_dim tac_dim_new(tac_graph *g, const char *name, tac_dim bound)
{
    if (bound != TAC_ANY && (bound > TAC_UPTO(0) || bound < TAC_UPTO(TAC_MAX_ELEMENTS)))
        tac_refuse(g, TAC_ERR_ARGUMENT,
                   "a flexible size's bound must be TAC_ANY, or TAC_UPTO(n) for n from 0 to 2^40.");
    if (!tac_ok(g))
        return 0;
    tac_size size = {.kind = TAC_DIM_SYMBOL,
                     .name = tac_graph_string(g, name ? name : "n"),
                     .bound = bound == TAC_ANY ? TAC_UNBOUNDED : TAC_UPTO(0) - bound,
                     .proven = {0, INT64_MAX}};
    compute_range(&g->sizes, &size);
    return append(g, size);
}

tac_dim tac_element_count(tac_graph *g, const tac_shape *shape)
{
    tac_dim count = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        count = tac_dim_mul(g, count, shape->dims[axis]);
    return count;
}

void tac_copy_sizes(tac_graph *g, const tac_sizes *source)
{
    g->sizes.measured_count = source->measured_count;
    for (size_t i = 0; i < source->count; i++) {
        tac_size size = source->items[i];
        size.name = tac_graph_string(g, size.name);
        append(g, size);
    }
    for (size_t i = 0; i < source->check_count && tac_ok(g); i++) {
        tac_size_check check = source->checks[i];
        check.message = tac_graph_string(g, check.message);
        tac_add_check(g, check);
    }
}
