/* Loops whose bodies are too small to run as steps.
 *
 * The loop machine interprets a body whose every value is one register. A register is a vector, of
 * which a body may use one lane, or one for each channel. Each turn has its own frame of registers,
 * so a carried value is simply a register of the frame before; and what enters and leaves the loop
 * is copied for a whole strip of turns at once. The last result also stays in the accumulator. */
#ifndef TAC_KERNELS_LOOP_LOOP_H
#define TAC_KERNELS_LOOP_LOOP_H

#include "kernels/loop/line.h"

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

/* A line that nothing but its own feedback ties to the next turn, as in tac_delay. A body of those
 * needs no machine: each runs for all the turns by itself. These are numbers of ports.
 *
 * delayed = line(fed, back)
 * fed     = x + feedback * delayed, for the next turn; or, with no feedback, x at once */
typedef struct tac_comb {
    int x, back, feedback, fed, delayed; /* With no feedback, `feedback` and `fed` are -1. */
    int line;
} tac_comb;

/* The step's sizes are the first turn and, unless that is the step's length, the number of them. */
typedef struct tac_loop_program {
    const tac_loop_instruction *code;
    const tac_loop_port *ports; /* By role. */
    const tac_loop_lines *lines;
    const tac_comb *combs; /* In place of the code, if there are any. */
    int length, line_count, comb_count, port_starts[TAC_ROLES + 1];
    int frame_bytes;
    bool turns_are_length;
} tac_loop_program;

enum { TAC_LOOP_MOST_FRAME_BYTES = 1 << 14 };

/* comb.c: the loop kernel's variant for combs. */
tac_run_fn tac_run_combs;

/* A bound step's plan is the offset of each port's element. */
static inline char *tac_port_data(const tac_step *step, const tac_worker *worker, int port,
                                  int64_t turn, int64_t *stride)
{
    const tac_loop_program *program = step->params;
    const tac_view *view = &step->operands[program->ports[port].operand];
    *stride = port >= program->port_starts[TAC_ROLE_EACH] ? view->strides[0] : 0;
    return tac_data_at(worker, view, ((const int64_t *)tac_plan_of(step))[port] + turn * *stride);
}

static inline int64_t tac_turns_of(const tac_step *step)
{
    const tac_loop_program *program = step->params;
    return program->turns_are_length ? *step->length : step->sizes[1];
}

static inline float *tac_lines_data(const tac_step *step, const tac_worker *worker, int index)
{
    const tac_loop_lines *lines = &((const tac_loop_program *)step->params)->lines[index];
    return (float *)tac_data_at(worker, &step->operands[lines->operand],
                                lines->first * tac_line_floats(lines->longest));
}

#endif
