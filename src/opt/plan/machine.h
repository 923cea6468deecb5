/* A loop's body as a program for the loop machine; see kernels/loop/loop.h. */
#ifndef TAC_OPT_PLAN_MACHINE_H
#define TAC_OPT_PLAN_MACHINE_H

#include "kernels/loop/loop.h"
#include "opt/compiler.h"

typedef struct tac_machine {
    const tac_kernel *kernel;
    tac_loop_program program;
    /* The joins come first. A delay stands for its lines, and an entry for what it takes apart. */
    tac_ids operands;
} tac_machine;

/* NULL if the body is better run as steps. */
const tac_machine *tac_choose_machine(tac_compiler *c, const tac_planned_loop *loop);

/* A body in single assignment, where a register's number is that of the term that makes it. */
enum { TAC_MOST_TERMS = 1024 };

typedef struct tac_loop_term {
    tac_loop_instruction in; /* Its sources are terms. It has no opcode if a port fills it. */
    int source_count;
    int next; /* Of a carried value: the term that it becomes. Otherwise -1. */
    int readers;
} tac_loop_term;

static inline bool tac_term_runs(const tac_loop_term *term)
{
    return term->in.opcode && term->readers > 0;
}

typedef struct tac_loop_ports {
    tac_loop_port *items; /* `at` is a term. */
    int count;
} tac_loop_ports;

typedef struct tac_scalar_body {
    tac_loop_term *terms;
    int count;
    tac_loop_ports ports[TAC_ROLES];
    tac_loop_lines *lines;
    int line_count;
    tac_ids operands;
} tac_scalar_body;

/* scalarise.c: with this many elements to a register. False if it has too many terms. */
bool tac_scalarise(tac_compiler *c, const tac_planned_loop *loop, int lanes, tac_scalar_body *body);

/* combs.c: gives the program its combs, if a body with one element to a register is nothing else.
 */
bool tac_find_combs(tac_compiler *c, const tac_scalar_body *body, tac_loop_program *program);

#endif
