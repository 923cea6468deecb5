/* The loop machine's interpreter. */
#ifndef TAC_KERNELS_LOOP_VECTOR_TURNS_H
#define TAC_KERNELS_LOOP_VECTOR_TURNS_H

#include "kernels/loop/loop.h"
#include "kernels/vec/vec.h"

#define tac_run_turns TAC_ISA(tac_run_turns)

/* An instruction, and where its code begins. */
typedef struct tac_threaded {
    const void *entry;
    tac_loop_instruction in;
} tac_threaded;

/* Runs the body on each frame from `frame` up to `end`, of which there is at least one. With no
 * frame, it fills `code` instead, since only it can name its own labels. */
void tac_run_turns(const tac_loop_program *program, tac_threaded *code, float *const *lines,
                   char *frame, const char *end) TAC_RT;

#endif
