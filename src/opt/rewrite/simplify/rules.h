/* The families of rules that tac_simplify applies, a file each, and what they ask about constants.
 * Results stay the same but for rounding, unless a rule's comment says otherwise. */
#ifndef TAC_OPT_REWRITE_SIMPLIFY_RULES_H
#define TAC_OPT_REWRITE_SIMPLIFY_RULES_H

#include "opt/rewrite/nodes.h"

tac_rule tac_fold_constants;      /* constants.c */
tac_rule tac_keep_weights_narrow; /* narrow.c */
tac_rule tac_simplify_views;      /* views.c */
tac_rule tac_simplify_joins;      /* joins.c */
tac_rule tac_simplify_indexing;   /* indexing.c */
tac_rule tac_simplify_arithmetic; /* arithmetic.c */
tac_rule tac_cross_views;         /* crossing.c */
tac_rule tac_simplify_layers;     /* layers.c */
tac_rule tac_split_pools;         /* pools.c */
tac_rule tac_merge_pointwise;     /* pointwise.c */
tac_rule tac_recognise_norms;     /* norms.c */

size_t tac_merge_duplicates(tac_graph *g); /* duplicates.c */

/* From these numbers of elements, weights stay narrow, and constants are not copied without need.
 */
enum { TAC_NARROW_WEIGHTS = 256, TAC_LARGE_CONSTANT = 16384 };

/* A constant, or one of the few things made of one that folding leaves alone. */
bool tac_is_static(tac_value value);
/* Folds a value that a rule has built from static ones, unless it is such a thing. */
tac_value tac_settled(tac_value value);
/* Whether the value is a constant of one element, or a broadcast of one, that a double holds. */
bool tac_is_uniform(tac_value value, double *number);
bool tac_is_number(tac_value value, double number);
/* Whether an f32 value is a constant, all of whose elements are finite. */
bool tac_is_finite(tac_value constant);

/* The axis of a conv's or matmul's result, and of its weights, that counts output channels. */
int tac_channel_axis(tac_value product);
int tac_weight_channel_axis(tac_value product);
/* Whether an operand that broadcasts to a value of rank `rank` is the same along all other axes. */
bool tac_varies_only_along(tac_value operand, int axis, int rank);

static inline bool tac_is_conv_or_matmul(tac_value value)
{
    return tac_op_of(value) == TAC_OP_CONV || tac_op_of(value) == TAC_OP_MATMUL;
}

static inline bool tac_is_constant(tac_value value)
{
    return tac_op_of(value) == TAC_OP_CONSTANT;
}

static inline bool tac_read_once(const tac_rewriter *rewriter, tac_value value)
{
    return tac_use_count(rewriter, value.id) == 1;
}

/* A node like `value`'s, on other operands. */
static inline tac_value tac_redo(tac_value value, const tac_value *operands, size_t count)
{
    tac_node node = *tac_node_of(value);
    return tac_rebuild(value.graph, &node, operands, count);
}

#endif
