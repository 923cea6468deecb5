/* Operators that combine or order the elements along axes. f16 is summed in f32.
 * Every function here is [not real-time safe]. */
#ifndef TACTUS_REDUCE_H
#define TACTUS_REDUCE_H

#include <tactus/graph.h>

TAC_BEGIN_C

/* Whether a reduced axis stays, with size 1. */
typedef enum tac_keep { TAC_KEEP_AXES, TAC_DROP_AXES } tac_keep;

/* TAC_ALL_AXES reduces everything, and an empty list nothing. On bool, min is "all" and max "any".
 */
TAC_API tac_value tac_reduce_sum(tac_value x, tac_axes axes, tac_keep keep);
TAC_API tac_value tac_reduce_mean(tac_value x, tac_axes axes, tac_keep keep);
TAC_API tac_value tac_reduce_product(tac_value x, tac_axes axes, tac_keep keep);
TAC_API tac_value tac_reduce_min(tac_value x, tac_axes axes, tac_keep keep);
TAC_API tac_value tac_reduce_max(tac_value x, tac_axes axes, tac_keep keep);
TAC_API tac_value tac_reduce_sum_square(tac_value x, tac_axes axes, tac_keep keep);
TAC_API tac_value tac_reduce_l1(tac_value x, tac_axes axes, tac_keep keep);
TAC_API tac_value tac_reduce_l2(tac_value x, tac_axes axes, tac_keep keep);
TAC_API tac_value tac_reduce_log_sum(tac_value x, tac_axes axes, tac_keep keep);
TAC_API tac_value tac_reduce_log_sum_exp(tac_value x, tac_axes axes, tac_keep keep);

/* Indices are i32. The first wins a tie, and NaN counts as the greatest. */
TAC_API tac_value tac_argmin(tac_value x, int axis, tac_keep keep);
TAC_API tac_value tac_argmax(tac_value x, int axis, tac_keep keep);

typedef enum tac_order { TAC_DESCENDING, TAC_ASCENDING } tac_order;

typedef struct tac_ranked {
    tac_value values, indices;
} tac_ranked;

/* The first k elements in that order, and all of them. Equal elements keep their order. */
TAC_API tac_ranked tac_top_k(tac_value x, tac_dim k, int axis, tac_order order);
TAC_API tac_ranked tac_sort(tac_value x, int axis, tac_order order);

typedef struct tac_cumulative_options {
    size_t size;
    bool exclusive; /* An element is left out of its own total. */
    bool reverse;
} tac_cumulative_options;

TAC_API tac_value tac_cumulative_sum(tac_value x, int axis, const tac_cumulative_options *options);
TAC_API tac_value tac_cumulative_product(tac_value x, int axis,
                                         const tac_cumulative_options *options);

TAC_API tac_value tac_softmax(tac_value x, int axis);
TAC_API tac_value tac_log_softmax(tac_value x, int axis);

TAC_END_C

#endif
