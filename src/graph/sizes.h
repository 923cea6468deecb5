/* Flexible sizes: interned expressions over symbols, kept in a normal form so that equal sizes are
 * nearly always the same tac_dim, and what a call must check about them.
 *
 * Simplifying never relies on a symbol's upper bound, since streaming and tac_call give the symbol
 * a new meaning. */
#ifndef TAC_GRAPH_SIZES_H
#define TAC_GRAPH_SIZES_H

#include "base/sizes.h"

#include <tactus/tactus.h>

#define TAC_UNBOUNDED INT64_MAX

/* INT64_MIN and INT64_MAX stand for the infinities. */
typedef struct tac_interval {
    int64_t least, greatest;
} tac_interval;

/* Operands are fixed, or come earlier in the table. */
typedef struct tac_size {
    tac_dim_kind kind;
    tac_dim a, b;
    const char *name; /* A symbol's; it runs from 0 to `bound`. */
    int64_t bound;    /* Change it with tac_set_bound. */

    tac_interval range;  /* Given the symbols' bounds. */
    tac_interval proven; /* Whatever their bounds, given that the checks pass. */
    bool checked[2];     /* It is the slack of a check already; indexed by `exact`. */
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
    uint32_t *slots; /* A hash table of item indices, plus one. */
    size_t slot_count;
} tac_sizes;

/* The entry of a flexible size; NULL for any other number. */
const tac_size *tac_size_of(const tac_sizes *sizes, tac_dim dim);

/* One of the tac_dim_ operations, by its kind. */
tac_dim tac_dim_apply(tac_graph *g, tac_dim_kind kind, tac_dim a, tac_dim b);
tac_dim tac_dim_clamp(tac_graph *g, tac_dim x, tac_dim least, tac_dim greatest);
/* A clamp that is never simplified away, so that tac_dim_range knows the limits. */
tac_dim tac_dim_within(tac_graph *g, tac_dim x, int64_t least, int64_t greatest);

/* Gives a symbol another upper bound, or TAC_UNBOUNDED, and works out every range again. */
void tac_set_bound(tac_graph *g, tac_dim symbol, int64_t bound);

/* The product of a shape's sizes. */
tac_dim tac_element_count(tac_graph *g, const tac_shape *shape);

bool tac_same_shape(const tac_shape *a, const tac_shape *b);

/* True if a <= b whatever the symbols are. */
bool tac_proven_at_most(tac_graph *g, tac_dim a, tac_dim b);

/* Records a check, which later proofs then assume. The message must last as long as the graph. */
void tac_add_check(tac_graph *g, tac_size_check check);

/* Gives `g` its own copy of another graph's sizes and checks. */
void tac_copy_sizes(tac_graph *g, const tac_sizes *source);

#endif
