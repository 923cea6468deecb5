/* Parameters of the kernels that work along axes. Their operands are the result, then x. A "line"
 * is the elements of x that differ only along those axes. */
#ifndef TAC_KERNELS_REDUCE_REDUCE_H
#define TAC_KERNELS_REDUCE_REDUCE_H

#include "kernels/map/map.h"

/* reduce and exact_reduce. Their one size is what it divides by. */
typedef struct tac_reduce_params {
    tac_op combine;
    uint32_t axes;
    /* The float kernel alone: if above 1, each line is cut into this many parts, whose results lie
     * along the first of the axes. */
    int64_t parts;
} tac_reduce_params;

typedef struct tac_softmax_params {
    int axis;
    bool log, precise;
} tac_softmax_params;

/* A few lines that may be long are reduced in parts, which threads can share. That is so with or
 * without threads, since results must not depend on them. The counts are bounds. */
static inline int64_t tac_choose_reduce_parts(int64_t lines, int64_t length)
{
    enum { PARTS = 32, FEW_LINES = 512, LONG_LINE = 1 << 16 };
    return lines <= FEW_LINES && length > LONG_LINE ? PARTS : 1;
}

/* Its first operands are the epilogue's. */
typedef struct tac_normalize_params {
    const tac_map_program *epilogue;
    uint32_t axes;
    bool center;
    float epsilon;
} tac_normalize_params;

#endif
