/* What can be said of a size without knowing its symbols: intervals, and proofs of inequalities. */
#include "base/numbers.h"
#include "graph/sizes/polynomial.h"
#include "graph/sizes/sizes.h"

/* A proof gives up after looking inside this many atoms. */
enum { PROOF_STEPS = 24 };

tac_interval tac_polynomial_interval(const tac_sizes *sizes, const tac_polynomial *p)
{
    if (p->too_long || p->overflowed)
        return (tac_interval){INT64_MIN, INT64_MAX};
    tac_interval sum = {0, 0};
    for (const tac_monomial *term = p->terms; term < p->terms + p->count; term++) {
        tac_interval product = {term->coefficient, term->coefficient};
        for (int i = 0; i < term->degree; i++)
            product = tac_interval_apply(TAC_DIM_MUL, product, sizes->items[term->atoms[i]].proven);
        sum = tac_interval_apply(TAC_DIM_ADD, sum, product);
    }
    return sum;
}

/* The term that is a multiple of the newest atom that a proof can look inside, after `skipped` such
 * terms; or NULL. */
static const tac_monomial *term_to_open(const tac_sizes *sizes, const tac_polynomial *p,
                                        int skipped)
{
    for (int i = p->count - 1; i >= 0; i--) {
        if (p->terms[i].degree != 1)
            continue;
        const tac_size *atom = &sizes->items[p->terms[i].atoms[0]];
        bool opens =
            atom->kind == TAC_DIM_DIV ? tac_dim_is_fixed(atom->b) : atom->kind != TAC_DIM_SYMBOL;
        if (opens && skipped-- == 0)
            return &p->terms[i];
    }
    return NULL;
}

/* A short search, of so many `steps`, for a proof that p is never negative. */
static bool prove(const tac_sizes *sizes, const tac_polynomial *p, int skipped, int *steps)
{
    if (tac_polynomial_interval(sizes, p).least >= 0)
        return true;
    const tac_monomial *term = term_to_open(sizes, p, skipped);
    if (!term || p->too_long || p->overflowed || (*steps)-- <= 0)
        return false;

    const tac_size *atom = &sizes->items[term->atoms[0]];
    int64_t scale = term->coefficient;
    tac_polynomial rest = *p;
    tac_polynomial_add_dim(&rest, sizes, tac_size_at(term->atoms[0]), -scale);

    if (atom->kind == TAC_DIM_DIV) {
        /* b * (a / b) lies from a - (b - 1) to a, and p >= 0 if b * p + (b - 1) >= 0. */
        tac_polynomial scaled = {0};
        tac_polynomial_add(&scaled, &rest, atom->b);
        tac_polynomial_add_dim(&scaled, sizes, atom->a, scale);
        tac_polynomial_add_dim(&scaled, sizes, atom->b - 1, 1 - tac_max64(scale, 0));
        return prove(sizes, &scaled, 0, steps);
    }

    bool needs_both = (atom->kind == TAC_DIM_MIN) == (scale > 0);
    tac_polynomial first = rest;
    tac_polynomial_add_dim(&first, sizes, atom->a, scale);
    if (prove(sizes, &first, 0, steps) != needs_both)
        return !needs_both;
    tac_polynomial_add_dim(&rest, sizes, atom->b, scale);
    return prove(sizes, &rest, 0, steps);
}

bool tac_proven_at_most(tac_graph *g, tac_dim a, tac_dim b)
{
    if (a == b || (tac_dim_is_fixed(a) && tac_dim_is_fixed(b)))
        return a <= b;
    if (!g)
        return false;
    /* ONNX writes "no limit" as the ends of i64, which no flexible size comes near. */
    if (b > TAC_MAX_COEFFICIENT || (tac_dim_is_fixed(a) && a < -TAC_MAX_COEFFICIENT))
        return true;
    tac_polynomial slack = tac_polynomial_of(&g->sizes, b);
    tac_polynomial_add_dim(&slack, &g->sizes, a, -1);
    /* The order can matter: max(n, 0) - max(n - 1, 0) <= 1 needs the cases of the older atom first.
     */
    return prove(&g->sizes, &slack, 0, &(int){PROOF_STEPS}) ||
           prove(&g->sizes, &slack, 1, &(int){PROOF_STEPS});
}

/* Raises the least value of the atom that `slack` rests on, and of the dividends inside it. */
static void assume_not_negative(tac_sizes *sizes, tac_dim slack)
{
    tac_polynomial p = tac_polynomial_of(sizes, slack);
    while (tac_polynomial_is_linear(&p) && p.terms[0].coefficient > 0 && !p.overflowed) {
        tac_size *atom = &sizes->items[p.terms[0].atoms[0]];
        int64_t least = -tac_floor_div(tac_polynomial_constant(&p), p.terms[0].coefficient);
        atom->proven.least = tac_max64(atom->proven.least, least);
        if (atom->kind != TAC_DIM_DIV || !tac_dim_is_fixed(atom->b))
            break;
        p = tac_polynomial_of(sizes, atom->a);
        tac_polynomial_add_dim(&p, sizes, atom->b, -least);
    }
}

void tac_add_check(tac_graph *g, tac_size_check check)
{
    tac_sizes *sizes = &g->sizes;
    tac_size_check *checks = tac_graph_grow(g, sizes->checks, sizes->check_count, sizeof check);
    if (!checks)
        return;
    sizes->checks = checks;
    checks[sizes->check_count++] = check;
    tac_size *slack = &sizes->items[tac_size_index(check.slack)];
    slack->checked_zero |= check.exact;
    slack->checked_not_negative |= !check.exact;
    assume_not_negative(sizes, check.slack);
}
