/* Parameters of the kernels that move elements of any type. */
#ifndef TAC_KERNELS_MOVE_MOVE_H
#define TAC_KERNELS_MOVE_MOVE_H

#include "kernels/kernel.h"

/* gather (result, x, indices) and scatter (x, indices, updates), which updates x. */
typedef struct tac_index_params {
    tac_op op;
    int axis;       /* Or, where an index has several components, the number of batch axes. */
    tac_op combine; /* How an update meets what is there; none replaces it. */
} tac_index_params;

#endif
