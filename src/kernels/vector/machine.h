/* The vector machine of map.h, on operands that are already rows of f32. */
#ifndef TAC_KERNELS_VECTOR_MACHINE_H
#define TAC_KERNELS_VECTOR_MACHINE_H

#include "kernels/map.h"
#include "kernels/vec.h"

/* Element i of a slot is data[i]; or, for a temporary, i counted from the start of the tile; or,
 * for a scalar, data[0]. The values are masks for the tile's position, in bytes. */
enum { TAC_SLOT_ROW = -1, TAC_SLOT_TEMPORARY = 0, TAC_SLOT_SCALAR = 1 };

typedef struct tac_slot {
    float *data;
    intptr_t kind;
} tac_slot;

void TAC_ISA(tac_run_machine)(const tac_map_program *program, const tac_slot *slots, int64_t count)
    TAC_RT;

#endif
