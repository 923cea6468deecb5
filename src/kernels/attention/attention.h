/* Attention by blocks of keys, so that the scores never leave the cache. Each query keeps the peak
 * of its scores so far, the total of their exponentials, and the sum of the values that those
 * weigh; a new peak rescales the other two.
 *
 * Keys and values are never packed. Many queries lie across the vectors, and each element of a key
 * or value is broadcast to them. A few are taken one by one, with the vectors along whichever axis
 * of the keys and of the values is contiguous.
 *
 * A block that a mask leaves without weight is skipped, so a NaN in it may go unseen. */
#ifndef TAC_KERNELS_ATTENTION_ATTENTION_H
#define TAC_KERNELS_ATTENTION_ATTENTION_H

#include "kernels/map/map.h"

/* The operands, which all have the same leading axes. */
enum {
    TAC_ATTENTION_RESULT,  /* f32 [..., queries, value width] */
    TAC_ATTENTION_QUERIES, /* [..., queries, width] */
    TAC_ATTENTION_KEYS,    /* [..., width, keys] */
    TAC_ATTENTION_VALUES,  /* [..., keys, value width] */
    TAC_ATTENTION_TERMS    /* The program's sources from here on, [..., queries, keys] */
};

typedef struct tac_attention_params {
    /* NULL, or it is given the scaled products, and makes the scores and then perhaps factors. */
    const tac_map_program *program;
    bool rises; /* There is one, and it never gives a greater product a smaller score. */
    float scale;
    tac_attend_attrs attrs;
    bool precise;
} tac_attention_params;

#endif
