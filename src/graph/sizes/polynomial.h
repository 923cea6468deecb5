/* The normal form of a size: a sum of terms, each a number times a product of atoms. An atom is a
 * symbol, a quotient, a minimum or a maximum, named by its index in the table of sizes.
 *
 * The table holds a sum as ADD(the earlier terms, the last), a term as MUL(its atoms, its number)
 * and a product as MUL(the earlier atoms, the last), so the form can be read back from it. */
#ifndef TAC_GRAPH_SIZES_POLYNOMIAL_H
#define TAC_GRAPH_SIZES_POLYNOMIAL_H

#include "graph/core/size_table.h"

enum { TAC_MAX_TERMS = 16, TAC_MAX_DEGREE = TAC_MAX_RANK };

/* No coefficient is larger, so none can be taken for a handle. */
#define TAC_MAX_COEFFICIENT ((int64_t)1 << 59)

typedef struct tac_monomial {
    int64_t coefficient;
    int degree;
    uint32_t atoms[TAC_MAX_DEGREE]; /* In rising order. */
} tac_monomial;

/* The terms are in graded lexicographic order, so a constant comes last. None is zero. */
typedef struct tac_polynomial {
    int count;
    bool too_long, overflowed; /* Either makes it, and all that is made from it, meaningless. */
    tac_monomial terms[TAC_MAX_TERMS];
} tac_polynomial;

tac_polynomial tac_polynomial_of(const tac_sizes *sizes, tac_dim dim);

void tac_polynomial_add_term(tac_polynomial *sum, tac_monomial term);
/* sum += scale * p */
void tac_polynomial_add(tac_polynomial *sum, const tac_polynomial *p, int64_t scale);
void tac_polynomial_add_dim(tac_polynomial *sum, const tac_sizes *sizes, tac_dim dim,
                            int64_t scale);
tac_polynomial tac_polynomial_product(const tac_polynomial *a, const tac_polynomial *b);
/* False unless `divisor`, which is not zero, leaves no remainder. */
bool tac_polynomial_divide(const tac_polynomial *p, const tac_polynomial *divisor,
                           tac_polynomial *quotient);

/* Whether p is coefficient * atom + constant, for one atom. */
bool tac_polynomial_is_linear(const tac_polynomial *p);
int64_t tac_polynomial_constant(const tac_polynomial *p);

/* From the atoms' proven intervals alone. */
tac_interval tac_polynomial_interval(const tac_sizes *sizes, const tac_polynomial *p);

#endif
