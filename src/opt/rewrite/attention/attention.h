/* Attention is recognised by what it computes: a product, any elementwise work, a softmax, perhaps
 * some weights scaled or dropped, and a product. It becomes
 *
 *     attend(scores, values, factors)
 *
 * whose scores and factors are elementwise nodes of its own, all of one shape, on f32 and bool.
 * They read only each other, broadcasts, and mul(matmul(queries, keys), number). That is how fusion
 * finds them, and it lets one program of the map machine compute any block of them. */
#ifndef TAC_OPT_REWRITE_ATTENTION_ATTENTION_H
#define TAC_OPT_REWRITE_ATTENTION_ATTENTION_H

#include "opt/rewrite/nodes.h"

enum { TAC_LONGEST_SPINE = 32 };

/* The nodes from the weights down to the first product, each an operand of the one before. */
typedef struct tac_spine {
    tac_value nodes[TAC_LONGEST_SPINE];
    int count, softmax;
    bool is_turned;      /* The product is [..., keys, queries]. */
    bool is_factored;    /* Something scales or drops weights. */
    tac_value nan_guard; /* The select that makes NaN weights 0, or none. */
    tac_value biased;    /* The sum whose other operand bars keys whatever their scores, or none. */
    tac_attend_attrs attrs;
} tac_spine;

typedef struct tac_score_options {
    tac_shape shape;
    tac_value product; /* Of that shape. It stands for the spine's last node. */
    bool streams;
} tac_score_options;

/* A broadcast, though it change nothing. No search for an attention's nodes goes past it. */
static inline tac_value tac_fenced(tac_value x, tac_shape shape)
{
    return tac_emit(x.graph, (tac_node){.op = TAC_OP_BROADCAST, .shape = shape}, TAC_VALUES(x));
}

/* Builds the scores, and any factors. False if they are too much for one program. */
bool tac_build_scores(const tac_spine *spine, const tac_score_options *options, tac_value *scores,
                      tac_value *factors);

#endif
