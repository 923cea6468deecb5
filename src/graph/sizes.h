/* Flexible sizes: interned expressions over symbols, kept in a normal form so that equal sizes are
 * nearly always the same tac_dim, and what a call must check about them.
 *
 * Simplifying never relies on a symbol's upper bound, since streaming and tac_call give the symbol
 * a new meaning. */
#ifndef TAC_GRAPH_SIZES_H
#define TAC_GRAPH_SIZES_H

#include <tactus/tactus.h>

#define TAC_FIRST_FLEXIBLE (-((tac_dim)1 << 62))
#define TAC_UNBOUNDED INT64_MAX

/* Operands are fixed, or come earlier in the table. */
typedef struct tac_size {
    tac_dim_kind kind;
    tac_dim a, b;
    const char *name; /* A symbol's; it runs from 0 to `bound`. */
    int64_t bound;
} tac_size;

/* `slack` must not be negative or, if `exact`, must be zero. */
typedef struct tac_size_check {
    tac_dim slack;
    bool exact;
    const char *message; /* Names the operator and the rule. */
} tac_size_check;

typedef struct tac_sizes {
    tac_size *items;
    size_t count;
    tac_size_check *checks;
    size_t check_count;
} tac_sizes;

static inline size_t tac_size_index(tac_dim flexible)
{
    return (size_t)(flexible - TAC_FIRST_FLEXIBLE);
}

/* The product of a shape's sizes. */
tac_dim tac_element_count(tac_graph *g, const tac_shape *shape);

bool tac_same_shape(const tac_shape *a, const tac_shape *b);

/* True if a <= b whatever the symbols are. */
bool tac_proven_at_most(tac_graph *g, tac_dim a, tac_dim b);

#endif
