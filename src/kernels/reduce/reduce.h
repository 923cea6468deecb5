/* Parameters of the kernels that work along axes. Their operands are the result, then x. A "line"
 * is the elements of x that differ only along those axes. */
#ifndef TAC_KERNELS_REDUCE_REDUCE_H
#define TAC_KERNELS_REDUCE_REDUCE_H

#include "kernels/map/map.h"

/* reduce, exact_reduce and scan. A reduction's one size is what it divides by. */
typedef struct tac_reduce_params {
    tac_op combine;
    uint32_t axes;
    /* The float kernel alone: if above 1, each line is cut into this many parts, whose results lie
     * along the first of the axes. */
    int64_t parts;
} tac_reduce_params;

/* Short or strided lines are worked on side by side, in a tile of up to this many floats. */
enum { TAC_LINE_TILE = 4096 };

/* Its scratch is a tile or one line, whichever is more. */
typedef struct tac_softmax_params {
    int axis;
    bool log, precise;
} tac_softmax_params;

/* top_softmax's operands are the result, x and the indices, and its parameter is the axis, an int.
 */

/* Its first operands are the epilogue's, and its scratch is a tile. */
typedef struct tac_normalize_params {
    const tac_map_program *epilogue;
    uint32_t axes;
    bool center;
    float epsilon;
} tac_normalize_params;

/* Its scratch is a candidate for each index in a line of the result, and then a tile. */
typedef struct tac_rank_params {
    int axis;
    bool ascending;
} tac_rank_params;

typedef struct tac_candidate {
    uint64_t key; /* The least goes first. */
    int64_t index;
} tac_candidate;

#endif
