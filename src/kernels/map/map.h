/* Fused elementwise work, as a program for a machine with one accumulator. The vector machine keeps
 * eight vectors of it in registers from one instruction to the next. It is a kernel of its own, and
 * the epilogue of others. */
#ifndef TAC_KERNELS_MAP_MAP_H
#define TAC_KERNELS_MAP_MAP_H

#include "kernels/kernel.h"

enum {
    TAC_MAP_MAX_OPERANDS = 16,
    TAC_MAP_MAX_NODES = 128,
    TAC_MAP_MAX_SLOTS = TAC_MAP_MAX_OPERANDS + 1 + 3 * TAC_MAP_MAX_NODES,
    TAC_MAP_STRIP = 512, /* Floats of scratch for each operand that needs converting... */
    TAC_MAP_TILE = 8 * TAC_MOST_LANES /* ...and for each temporary. */
};

/* An opcode is one of these, or an elementwise tac_op that works on the accumulator and `slot`.
 * Select takes the accumulator as its condition, and `slot` if true, else `other`. */
enum {
    TAC_MAP_END = TAC_OP_NONE,
    TAC_MAP_LOAD = TAC_OP_COUNT,
    TAC_MAP_STORE,
    TAC_MAP_SUB_FROM, /* slot - accumulator */
    TAC_MAP_DIV_INTO, /* slot / accumulator */
    TAC_MAP_GREATER,  /* accumulator > slot */
    TAC_MAP_GREATER_EQUAL,
    TAC_MAP_AT_LEAST,     /* max, where the slot is known not to be NaN */
    TAC_MAP_AT_MOST,      /* min, likewise */
    TAC_MAP_MULTIPLY_ADD, /* accumulator * slot + other */
    TAC_MAP_ADD_PRODUCT,  /* accumulator + slot * other */
    TAC_MAP_PRECISE,      /* The tac_op in `other`, out of line and to 1 or 2 ULP. */
    TAC_MAP_OPCODES
};

typedef struct tac_map_instruction {
    uint8_t opcode;
    uint8_t from, to; /* The tac_dtype of what it works on, and of its result. */
    uint16_t slot, other;
} tac_map_instruction;

/* Slots number the operands, then the host kernel's result if there is one, then the constants,
 * then the temporaries. The step's first operands are the program's, its results first, all of one
 * shape.
 *
 * The vector machine computes in f32, with bool as 0 or 1, and converts as it loads and stores. So
 * it takes f32, f16, bool, and those operators on 8 and 16-bit integers that cannot overflow. The
 * exact machine takes the rest, f64 among it, and has no constants and no opcode after
 * TAC_MAP_GREATER_EQUAL. */
typedef struct tac_map_program {
    const tac_map_instruction *code;
    /* What comes before this works on single numbers, so only the first tile need run it. */
    const tac_map_instruction *repeated;
    const float *constants;
    int result_count, operand_count, constant_count, temporary_count;
    uint32_t only_moved; /* A mask of the operands that are only loaded or stored. */
    bool hosted;
    bool is_copy; /* It only stores its second operand in its first. */
    /* If not 0, it only multiplies its host's result by this, rounds it, and stores it as u8. */
    float byte_gain;
} tac_map_program;

/* A program uses this much from the start of the scratch. */
static inline int64_t tac_map_scratch_floats(const tac_map_program *program)
{
    return (program->operand_count + program->hosted) * TAC_MAP_STRIP +
           program->temporary_count * TAC_MAP_TILE;
}

/* Two dimensions of an operand. Strides count elements. */
typedef struct tac_plane {
    char *data;
    int64_t row_stride, column_stride;
    tac_dtype dtype;
} tac_plane;

/* What lies from a row and a column onwards. */
static inline tac_plane tac_plane_from(tac_plane plane, int64_t row, int64_t column)
{
    plane.data +=
        (row * plane.row_stride + column * plane.column_stride) * tac_item_size(plane.dtype);
    return plane;
}

#endif
