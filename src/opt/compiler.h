/* What the passes from fusion onwards share while they turn a graph into a program. */
#ifndef TAC_OPT_COMPILER_H
#define TAC_OPT_COMPILER_H

#include "graph/graph.h"
#include "kernels/table.h"
#include "opt/passes.h"
#include "rt/program.h"

#include <setjmp.h>

typedef struct tac_ids {
    tac_id *items;
    size_t count;
} tac_ids;

/* Nodes that are computed together. */
typedef struct tac_group {
    tac_id anchor;   /* Its one node that is not elementwise, or 0. */
    tac_ids terms;   /* Products: the anchor, and others like it that are summed with it. */
    tac_ids members; /* The elementwise nodes, in order. */
    bool exact;      /* The members need the exact machine. */
    bool per_frame;  /* It comes of tac_each_frame. */
    size_t operands; /* At most how many the members read and write. */
    bool merged;     /* Into another; it is no step. */
} tac_group;

/* What the passes have found out about one node. */
typedef struct tac_facts {
    uint32_t readers; /* Outputs and states count. */
    uint32_t group;   /* From 1; 0 for what is computed by no step: a view, or a source. */
    bool escapes;     /* Something outside its group needs it. */
    bool is_alias;    /* It is a view of its first input, or a cast that its readers do. */
    bool per_frame;
    tac_id root;                 /* The node whose memory it lies in. */
    uint32_t last_reader;        /* Of a root: the last group to read it or a view of it. */
    uint8_t order[TAC_MAX_RANK]; /* Its axes as it would like them in memory, outermost first. */
    bool placed;                 /* Its view is decided. */
    tac_view view;
} tac_facts;

/* A step being made. */
typedef struct tac_draft {
    tac_program_step step;
    tac_dim scratch_bytes; /* For each worker. */
    uint32_t written;      /* A mask of the operands. */
    /* For each result, a mask of the sources that may be the very same view. */
    uint32_t may_overwrite[TAC_MAX_RESULTS];
} tac_draft;

typedef struct tac_compiler {
    tac_graph *g;
    tac_compile_options options;
    const tac_kernels *kernels;
    tac_stream_plan stream;
    tac_program *program;

    tac_facts *facts;  /* By node. */
    tac_group *groups; /* In the order that they run. Group 0 is a placeholder. */
    size_t group_count;
    tac_draft *drafts;
    size_t draft_count;
    size_t changes[TAC_PROGRAM_PASSES];

    tac_pool scratch;
    tac_error error;
    jmp_buf on_failure;
} tac_compiler;

/* Ends the compilation. All its memory is in pools, so nothing leaks. */
_Noreturn void tac_refuse(tac_compiler *c, tac_status status, const char *format, ...)
    TAC_PRINTF(3, 4);

static inline const tac_node *tac_node_at(const tac_compiler *c, tac_id id)
{
    return &c->g->nodes[id];
}

static inline tac_view tac_view_of(const tac_compiler *c, tac_id id)
{
    return c->facts[id].view;
}

#endif
