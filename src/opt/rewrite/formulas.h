/* What an index or a mask means. An element of a tensor that is made from counts, sizes and
 * constants is a formula of its position. The position is given as flexible sizes, so a formula is
 * one too: however it was spelled, it comes out in the normal form of graph/sizes, where a rule can
 * read it or prove things of it. */
#ifndef TAC_OPT_REWRITE_FORMULAS_H
#define TAC_OPT_REWRITE_FORMULAS_H

#include "opt/rewrite/nodes.h"

/* numerator / denominator, and a bool is 0 or 1. A denominator of 0 says that there is none. */
typedef struct tac_formula {
    tac_dim numerator;
    int64_t denominator;
} tac_formula;

/* A symbol that runs from 0 up to `count`. */
typedef struct tac_digit {
    tac_dim symbol, count;
    int axis;
} tac_digit;

/* Any position in a shape. Each axis but those of size 1 has a digit, or several where a reshape
 * has merged axes, as it does a table of frames and taps. */
typedef struct tac_position {
    tac_graph *g;
    tac_dim index[TAC_MAX_RANK];
    tac_digit digits[TAC_MAX_RANK]; /* The most significant first. */
    int digit_count;
    /* Whether floats are followed too, as the exact ratios that they stand for. That is what a
     * model means, but not always what it computes. */
    bool follows_floats;
    bool was_split; /* A digit has become two, so formulas from before are void. Ask again. */
    int symbols_used, steps_left;
} tac_position;

tac_position tac_any_position(tac_graph *g, const tac_shape *shape, bool follows_floats);

/* A symbol that is no digit, for an axis along which any element will do. */
tac_dim tac_any_index(tac_graph *g, int axis);

/* The element of `value` at an index that is made of the position's digits and other sizes. */
tac_formula tac_formula_at(tac_position *position, tac_value value, const tac_dim *index);

/* Whether a size depends on the position, or is too intricate to tell. */
bool tac_varies(tac_position *position, tac_dim dim);
/* The digit that is this symbol, or -1. */
int tac_digit_of(const tac_position *position, tac_dim symbol);

#endif
