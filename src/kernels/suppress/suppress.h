/* Non-maximum suppression. Operands: the indices, boxes, scores, and classes if there are any.
 * The scratch holds a candidate for each box. */
#ifndef TAC_KERNELS_SUPPRESS_SUPPRESS_H
#define TAC_KERNELS_SUPPRESS_SUPPRESS_H

#include "base/boxes.h"
#include "kernels/kernel.h"

typedef struct tac_suppress_params {
    float overlap, score_threshold;
} tac_suppress_params;

typedef struct tac_scored_box {
    tac_corners box;
    float score;
    int32_t index, category;
} tac_scored_box;

#endif
