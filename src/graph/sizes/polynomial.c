#include "graph/sizes/polynomial.h"

#include "base/numbers.h"

static bool fits(int64_t coefficient)
{
    return coefficient >= -TAC_MAX_COEFFICIENT && coefficient <= TAC_MAX_COEFFICIENT;
}

/* Negative if a comes before b. */
static int compare_atoms(const tac_monomial *a, const tac_monomial *b)
{
    if (a->degree != b->degree)
        return b->degree - a->degree;
    for (int i = 0; i < a->degree; i++)
        if (a->atoms[i] != b->atoms[i])
            return a->atoms[i] < b->atoms[i] ? -1 : 1;
    return 0;
}

void tac_polynomial_add_term(tac_polynomial *sum, tac_monomial term)
{
    sum->overflowed |= !fits(term.coefficient);
    if (term.coefficient == 0 || sum->overflowed)
        return;

    int at = 0;
    while (at < sum->count && compare_atoms(&sum->terms[at], &term) < 0)
        at++;
    tac_monomial *place = &sum->terms[at];
    if (at < sum->count && compare_atoms(place, &term) == 0) {
        place->coefficient += term.coefficient;
        sum->overflowed |= !fits(place->coefficient);
        if (place->coefficient == 0)
            memmove(place, place + 1, (size_t)(--sum->count - at) * sizeof term);
    } else if (sum->count == TAC_MAX_TERMS) {
        sum->too_long = true;
    } else {
        memmove(place + 1, place, (size_t)(sum->count++ - at) * sizeof term);
        *place = term;
    }
}

static void insert_atom(tac_monomial *term, uint32_t atom)
{
    int at = term->degree++;
    for (; at > 0 && term->atoms[at - 1] > atom; at--)
        term->atoms[at] = term->atoms[at - 1];
    term->atoms[at] = atom;
}

static tac_monomial read_term(const tac_sizes *sizes, tac_dim dim)
{
    tac_monomial term = {.coefficient = 1};
    for (bool more = true; more;) {
        const tac_size *size = tac_size_of(sizes, dim);
        more = size && size->kind == TAC_DIM_MUL;
        tac_dim factor = more ? size->b : dim;
        if (tac_size_of(sizes, factor))
            insert_atom(&term, (uint32_t)tac_size_index(factor));
        else
            term.coefficient = factor;
        dim = more ? size->a : dim;
    }
    return term;
}

void tac_polynomial_add_dim(tac_polynomial *sum, const tac_sizes *sizes, tac_dim dim, int64_t scale)
{
    for (bool more = true; more;) {
        const tac_size *size = tac_size_of(sizes, dim);
        more = size && size->kind == TAC_DIM_ADD;
        tac_monomial term = read_term(sizes, more ? size->b : dim);
        term.coefficient = tac_size_apply(TAC_DIM_MUL, term.coefficient, scale);
        tac_polynomial_add_term(sum, term);
        dim = more ? size->a : dim;
    }
}

tac_polynomial tac_polynomial_of(const tac_sizes *sizes, tac_dim dim)
{
    tac_polynomial p = {0};
    tac_polynomial_add_dim(&p, sizes, dim, 1);
    return p;
}

/* sum += factor * p */
static void add_multiple(tac_polynomial *sum, const tac_polynomial *p, const tac_monomial *factor)
{
    sum->too_long |= p->too_long;
    sum->overflowed |= p->overflowed;
    for (int i = 0; i < p->count; i++) {
        tac_monomial term = p->terms[i];
        if (term.degree + factor->degree > TAC_MAX_DEGREE) {
            sum->too_long = true;
            return;
        }
        for (int k = 0; k < factor->degree; k++)
            insert_atom(&term, factor->atoms[k]);
        term.coefficient = tac_size_apply(TAC_DIM_MUL, term.coefficient, factor->coefficient);
        tac_polynomial_add_term(sum, term);
    }
}

void tac_polynomial_add(tac_polynomial *sum, const tac_polynomial *p, int64_t scale)
{
    add_multiple(sum, p, &(tac_monomial){.coefficient = scale});
}

tac_polynomial tac_polynomial_product(const tac_polynomial *a, const tac_polynomial *b)
{
    tac_polynomial product = {.too_long = b->too_long, .overflowed = b->overflowed};
    for (int i = 0; i < b->count; i++)
        add_multiple(&product, a, &b->terms[i]);
    return product;
}

static bool divide_term(const tac_monomial *term, const tac_monomial *divisor,
                        tac_monomial *quotient)
{
    *quotient = (tac_monomial){.coefficient = term->coefficient / divisor->coefficient};
    int matched = 0;
    for (int i = 0; i < term->degree; i++) {
        if (matched < divisor->degree && term->atoms[i] == divisor->atoms[matched])
            matched++;
        else
            insert_atom(quotient, term->atoms[i]);
    }
    return matched == divisor->degree && term->coefficient % divisor->coefficient == 0;
}

bool tac_polynomial_divide(const tac_polynomial *p, const tac_polynomial *divisor,
                           tac_polynomial *quotient)
{
    tac_polynomial rest = *p;
    *quotient = (tac_polynomial){0};
    while (rest.count > 0) {
        tac_monomial term;
        if (!divide_term(&rest.terms[0], &divisor->terms[0], &term))
            return false;
        tac_polynomial_add_term(quotient, term);
        term.coefficient = -term.coefficient;
        add_multiple(&rest, divisor, &term);
        if (rest.too_long || rest.overflowed || quotient->too_long)
            return false;
    }
    return true;
}

bool tac_polynomial_is_linear(const tac_polynomial *p)
{
    return p->count > 0 && p->terms[0].degree == 1 && (p->count == 1 || p->terms[1].degree == 0);
}

int64_t tac_polynomial_constant(const tac_polynomial *p)
{
    return p->count > 0 && p->terms[p->count - 1].degree == 0 ? p->terms[p->count - 1].coefficient
                                                              : 0;
}
