/* Non-maximum suppression. Operands: the indices, boxes, scores, and classes if there are any. */
#ifndef TAC_KERNELS_SUPPRESS_SUPPRESS_H
#define TAC_KERNELS_SUPPRESS_SUPPRESS_H

#include "kernels/kernel.h"

typedef struct tac_suppress_params {
    float overlap, score_threshold;
} tac_suppress_params;

#endif
