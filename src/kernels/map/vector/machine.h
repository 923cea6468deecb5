/* The vector machine of map.h, on operands that are already rows of f32. */
#ifndef TAC_KERNELS_MAP_MACHINE_H
#define TAC_KERNELS_MAP_MACHINE_H

#include "kernels/map/map.h"
#include "kernels/vec/vec.h"

/* Element i of a slot is in a row, at data[i]; or in a temporary, counted from the start of the
 * tile; or it is a scalar, data[0]. */
typedef struct tac_slot {
    float *data;
    int32_t position_mask; /* All ones for a row, which moves with the tile. */
    int32_t opcode_offset; /* Added to an opcode, to find its code for this kind of slot. */
} tac_slot;

static inline tac_slot tac_row_slot(float *data)
{
    return (tac_slot){data, -1, 0};
}

/* A row of f16, which only loads and stores can take. */
static inline tac_slot tac_half_slot(char *data)
{
    return (tac_slot){(float *)data, -1, 2 * TAC_MAP_OPCODES};
}

static inline tac_slot tac_temporary_slot(float *data)
{
    return (tac_slot){data, 0, 0};
}

static inline tac_slot tac_scalar_slot(const float *data)
{
    return (tac_slot){(float *)data, 0, TAC_MAP_OPCODES};
}

/* Fills every slot of the program. True if the machine can use every operand where it lies. */
bool TAC_ISA(tac_fill_slots)(const tac_map_program *program, const tac_plane *planes,
                             tac_slot *slots, int64_t rows, int64_t columns, float *scratch) TAC_RT;

void TAC_ISA(tac_run_machine)(const tac_map_program *program, const tac_slot *slots, int64_t count)
    TAC_RT;

#endif
