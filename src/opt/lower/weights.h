/* Weights, in the form that a kernel family asks for. */
#ifndef TAC_OPT_LOWER_WEIGHTS_H
#define TAC_OPT_LOWER_WEIGHTS_H

#include "opt/lower/steps.h"

/* All that decides a packed constant. */
typedef struct tac_packing {
    const tac_kernel *kernel; /* That reads it. */
    int64_t method[2];
    const tac_view *sources;
    size_t count;
    tac_dtype dtype;
    tac_shape shape;
} tac_packing;

/* The constant. If it is new, `*data` is its zeroed memory, to be filled; otherwise NULL. */
tac_view tac_add_packed(tac_compiler *c, const tac_packing *packing, void **data);

/* That constant, or a buffer if only a call knows the sources. True if it has yet to be filled. */
bool tac_place_packed(tac_compiler *c, const tac_group *group, const tac_packing *packing,
                      tac_view *packed);

/* Runs a packing kernel at once if its result is a constant, and otherwise in each call. It may
 * change the step's operands. */
void tac_add_packing_step(tac_compiler *c, const tac_group *group, const tac_kernel *kernel,
                          tac_step step, size_t params_bytes, int size_count);

#endif
