/* Attention's two products, of a tile of queries by a block of keys or of values. */
#ifndef TAC_KERNELS_ATTENTION_PRODUCTS_H
#define TAC_KERNELS_ATTENTION_PRODUCTS_H

#include "kernels/vec/vec.h"

enum { TAC_TILE_VECTORS = VEC_REGISTERS >= 32 ? 4 : 3, TAC_TILE_ROWS = 4 };

/* f32 [depth, count], where it lies. */
typedef struct tac_block {
    const float *first;
    int64_t depth, count, depth_stride, count_stride;
} tac_block;

/* out[j] = out[j] * keep + the sum over k of in[k] * block[k][j], or without `keep` just the sum.
 *
 * An element of `out`, `in` or `keep` is some whole vectors of queries. `out` has room for whole
 * tiles of rows. */
void TAC_ISA(tac_multiply_many)(float *out, const float *in, const tac_block *block,
                                const float *keep, int vectors) TAC_RT;

/* The same for one query. One of the block's strides is 1, and `out` has room for whole vectors. */
void TAC_ISA(tac_multiply_one)(float *out, const float *in, const tac_block *block,
                               const float *keep) TAC_RT;

#endif
