/* Flexible sizes: interned expressions over symbols, kept in a normal form so that equal sizes are
 * nearly always the same tac_dim, and what a call must check about them.
 *
 * Simplifying never relies on a symbol's upper bound, since streaming and tac_call give the symbol
 * a new meaning. */
#ifndef TAC_GRAPH_SIZES_SIZES_H
#define TAC_GRAPH_SIZES_SIZES_H

#include "graph/core/graph.h"

/* One of the tac_dim_ operations, by its kind. */
tac_dim tac_dim_apply(tac_graph *g, tac_dim_kind kind, tac_dim a, tac_dim b);
tac_dim tac_dim_clamp(tac_graph *g, tac_dim x, tac_dim least, tac_dim greatest);
/* A clamp that is never simplified away, so that tac_dim_range knows the limits. */
tac_dim tac_dim_within(tac_graph *g, tac_dim x, int64_t least, int64_t greatest);
/* The same for a flexible x, from 0 to a size that may be flexible too. */
tac_dim tac_dim_limited(tac_graph *g, tac_dim x, tac_dim greatest);

/* Gives a symbol another upper bound, or TAC_UNBOUNDED, and works out every range again. */
void tac_set_bound(tac_graph *g, tac_dim symbol, int64_t bound);

/* Lets later proofs assume that a symbol is at least this. Nothing checks it. */
void tac_assume_at_least(tac_graph *g, tac_dim symbol, int64_t least);

/* The product of a shape's sizes. */
tac_dim tac_element_count(tac_graph *g, const tac_shape *shape);

static inline bool tac_is_from_data(const tac_graph *g, tac_dim dim)
{
    const tac_size *size = tac_size_of(&g->sizes, dim);
    return size && size->from_data;
}

/* True if a <= b whatever the symbols are. */
bool tac_proven_at_most(tac_graph *g, tac_dim a, tac_dim b);

/* Records a check, which later proofs then assume. The message must last as long as the graph. */
void tac_add_check(tac_graph *g, tac_size_check check);

/* Gives `g` its own copy of another graph's sizes and checks. */
void tac_copy_sizes(tac_graph *g, const tac_sizes *source);

#endif
