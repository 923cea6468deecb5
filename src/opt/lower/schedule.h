/* The order in which an elementwise program computes a group's members. */
#ifndef TAC_OPT_LOWER_SCHEDULE_H
#define TAC_OPT_LOWER_SCHEDULE_H

#include "opt/lower/steps.h"

/* A value that the program reads or computes. */
typedef struct tac_map_term {
    tac_id id;
    int opcode; /* 0 for one that it reads. */
    struct tac_map_term *inputs[3];
    int input_count;
    int reads; /* Still to come. */
    int depth;
    bool escapes;   /* The program stores it. */
    bool invariant; /* It is one number, the same for every tile. */
    bool scheduled;
    int slot;   /* Where it can be read, or -1. */
    int result; /* Where it is stored, or -1. */
} tac_map_term;

typedef struct tac_schedule {
    /* The host's result if there is one, the members, and then what they read. */
    tac_map_term terms[4 * TAC_MAP_MAX_NODES + 1];
    int count, made_count;
    /* The invariant terms, and then the rest, each just before its reader where it can be. */
    tac_map_term *order[TAC_MAP_MAX_NODES + 1];
    int length;
} tac_schedule;

/* Fills one that is zeroed. */
void tac_make_schedule(tac_compiler *c, tac_schedule *s, const tac_group *group, tac_id raw,
                       size_t first_member);

#endif
