/* Loops whose bodies are too small to run as steps, and delay lines.
 *
 * The loop machine interprets a body whose every value is one register. A register is a vector, of
 * which a body may use one lane, or one for each channel. Each turn has its own frame of registers,
 * so a carried value is simply a register of the frame before; and what enters and leaves the loop
 * is copied for a whole strip of turns at once. The last result also stays in the accumulator. */
#ifndef TAC_KERNELS_LOOP_LOOP_H
#define TAC_KERNELS_LOOP_LOOP_H

#include "kernels/kernel.h"

/* An opcode is one of these, or an elementwise tac_op. A bool is 0 or 1. */
enum {
    TAC_LOOP_END = TAC_OP_NONE,
    TAC_LOOP_MOVE = TAC_OP_COUNT,
    TAC_LOOP_MULTIPLY_ADD,      /* a * b + c */
    TAC_LOOP_MULTIPLY_SUBTRACT, /* a * b - c */
    TAC_LOOP_SUBTRACT_PRODUCT,  /* c - a * b */
    TAC_LOOP_PRECISE,           /* The tac_op in `detail`, out of line and in double. */
    TAC_LOOP_DELAY,             /* a, b turns ago, by the lines that `detail` numbers. */
    TAC_LOOP_OPCODES
};

/* Registers are named by their offsets in bytes from the turn's frame. */
typedef struct tac_loop_instruction {
    uint8_t opcode;
    uint8_t held;  /* Which source is in the accumulator, from 1; or 0. */
    uint8_t lanes; /* In use. If that is 1, they all have its value. */
    uint16_t detail;
    int16_t to, from[3];
} tac_loop_instruction;

/* Ties an element of an operand, of f32 or bool, to a lane of a register. */
typedef struct tac_loop_port {
    uint16_t operand, element; /* The element counts within one turn's part. */
    int16_t at;                /* In bytes from the frame. */
    uint8_t lane;
} tac_loop_port;

typedef enum tac_port_role {
    TAC_ROLE_FIXED,
    TAC_ROLE_CARRIED, /* Its register is that of the next value. */
    TAC_ROLE_EACH,    /* The operand's first axis counts turns, here and in the next. */
    TAC_ROLE_JOINED,
    TAC_ROLES
} tac_port_role;

/* A register's delay lines, which lie end to end in an operand. */
typedef struct tac_loop_lines {
    uint16_t operand, first;
    int32_t longest;
} tac_loop_lines;

/* The step's sizes are the first turn and, unless that is the step's length, the number of them. */
typedef struct tac_loop_program {
    const tac_loop_instruction *code;
    const tac_loop_port *ports; /* By role. */
    const tac_loop_lines *lines;
    int length, line_count, port_starts[TAC_ROLES + 1];
    int frame_bytes;
    bool turns_are_length;
} tac_loop_program;

enum { TAC_LOOP_MOST_FRAME_BYTES = 1 << 14 };

/* A delay line starts as zeros. It holds its newest sample's place, and then a ring of them that is
 * written backwards. */
static inline int64_t tac_line_floats(int64_t longest)
{
    return longest + 3;
}

/* Puts x into the line, and gives what was put in `back` turns ago. */
TAC_INLINE float tac_run_line(float *line, int32_t longest, float x, float back)
{
    int32_t size = longest + 2, newest;
    float *ring = line + 1;
    memcpy(&newest, line, sizeof newest);
    newest = (newest ? newest : size) - 1;
    memcpy(line, &newest, sizeof newest);
    ring[newest] = x;

    back = back > 0 ? back : 0;
    back = back < (float)longest ? back : (float)longest;
    int32_t whole = (int32_t)back, newer = newest + whole;
    newer -= newer >= size ? size : 0;
    float share = back - (float)whole, near = ring[newer];
    return share > 0 ? near + share * (ring[newer + 1 < size ? newer + 1 : 0] - near) : near;
}

#endif
