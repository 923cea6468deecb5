/* The families of rules that tac_simplify applies, a file each, and what they ask about constants.
 * Results stay the same but for rounding, unless a rule's comment says otherwise. */
#ifndef TAC_OPT_REWRITE_SIMPLIFY_RULES_H
#define TAC_OPT_REWRITE_SIMPLIFY_RULES_H

#include "opt/rewrite/nodes.h"

tac_rule tac_fold_constants;      /* constants.c */
tac_rule tac_keep_weights_narrow; /* narrow.c */
tac_rule tac_simplify_views;      /* views.c */
tac_rule tac_merge_shuffles;      /* shuffles.c */
tac_rule tac_simplify_joins;      /* joins.c */
tac_rule tac_simplify_indexing;   /* indexing.c */
tac_rule tac_simplify_arithmetic; /* arithmetic.c */
tac_rule tac_cross_views;         /* crossing.c */
tac_rule tac_simplify_layers;     /* layers.c */
tac_rule tac_split_pools;         /* pools.c */
tac_rule tac_merge_pointwise;     /* pointwise.c */
tac_rule tac_recognise_norms;     /* norms.c */
tac_rule tac_simplify_filters;    /* filters.c */

/* tac_simplify_indexing, which can do more for a stream. */
tac_value tac_index_by_views(tac_value value, bool for_stream);

size_t tac_merge_duplicates(tac_graph *g); /* duplicates.c */

/* Also of narrow.c, and for opt/rewrite/integers too. A scale or zero point whose elements are all
 * equal becomes a scalar; and product(x, dequantize(weights)) becomes
 * product(x, cast(narrow weights)) * scale. */
tac_rule tac_merge_equal_parameters, tac_scale_after_product;

/* A view like this one, or a padding with zeros, of the dequantize x: as a dequantize; or none. */
tac_value tac_view_codes(tac_value view, tac_value x);

/* A constant that broadcasts to a tensor of this rank, for that tensor transposed by `order`. */
tac_value tac_transpose_constant(tac_value constant, const int *order, int rank);

/* A vector for `axis` of the shape `to`, as one for the axis of `from` that contains it; or none.
 */
tac_value tac_reshape_vector(tac_value vector, int axis, const tac_shape *from,
                             const tac_shape *to);

/* From these numbers of elements, weights stay narrow, and constants are not copied without need.
 */
enum { TAC_NARROW_WEIGHTS = 256, TAC_LARGE_CONSTANT = 16384 };

/* A constant, or one of the few things made of one that folding leaves alone. */
bool tac_is_static(tac_value value);
/* Folds a value that a rule has built from static ones, unless it is such a thing. */
tac_value tac_settled(tac_value value);
/* Whether it is uniformly this number, the sign of a zero included. */
bool tac_is_number(tac_value value, double number);
/* Whether an f32 value is a constant, all of whose elements are in this range, or finite. */
bool tac_is_within(tac_value constant, float least, float greatest);
bool tac_is_finite(tac_value constant);

/* The axis of a conv's or matmul's result, and of its weights, that counts output channels. */
int tac_channel_axis(tac_value product);
int tac_weight_channel_axis(tac_value product);

static inline bool tac_is_conv_or_matmul(tac_value value)
{
    return tac_op_of(value) == TAC_OP_CONV || tac_op_of(value) == TAC_OP_MATMUL;
}

static inline bool tac_is_narrow(tac_dtype dtype)
{
    return dtype == TAC_F16 || dtype == TAC_I8 || dtype == TAC_U8;
}

static inline bool tac_read_once(const tac_rewriter *rewriter, tac_value value)
{
    return tac_use_count(rewriter, value.id) == 1;
}

#endif
