/* What the passes from fusion onwards share while they turn a graph into a program. */
#ifndef TAC_OPT_COMPILER_H
#define TAC_OPT_COMPILER_H

#include "graph/graph.h"
#include "graph/ops/nesting.h"
#include "kernels/conv/conv.h"
#include "kernels/table.h"
#include "opt/rewrite/passes.h"
#include "rt/program.h"

#include <setjmp.h>

typedef struct tac_ids {
    tac_id *items;
    size_t count;
} tac_ids;

/* What a convolution, matrix product or pool does before its sums leave their registers. */
typedef struct tac_fused_product {
    tac_ids terms;  /* The anchor, and others like it that are summed with it. */
    tac_ids affine; /* Members that add, subtract or multiply by a constant for each channel. */
    bool scaled;    /* One of them multiplies. */
    tac_id residual;
    tac_activation activation;
    size_t member_count; /* The group's first members are all that. */
    tac_id result;       /* The last of those, or the anchor; 0 if that is no product. */
} tac_fused_product;

/* Nodes that are computed together. */
typedef struct tac_group {
    tac_id anchor;    /* The node whose kernel runs, or 0 for a map machine. */
    tac_ids prologue; /* What that kernel computes before the anchor, in order. */
    tac_ids members;  /* The elementwise nodes after it, in order. */
    tac_fused_product fused;
    tac_ids copies; /* Views of its results that have to be copied out after it. */
    bool exact;     /* The members need the exact machine. */
} tac_group;

/* Nodes that run equally often, and become one range of steps. */
typedef struct tac_planned_region {
    uint32_t loop; /* That it is in. */
    size_t measures_before;
    tac_ids nodes;
    uint32_t first_group; /* It has no nodes, but may have copies. */
    uint32_t first_step;
    tac_region kept; /* As the program will have it. */
} tac_planned_region;

typedef struct tac_planned_loop {
    tac_id node;
    uint32_t outer;
    tac_ids body;                      /* In order, with those of the loops inside it. */
    const struct tac_machine *machine; /* NULL if it runs as steps. */
    tac_program_loop kept;
} tac_planned_loop;

/* What the passes have found out about one node. */
typedef struct tac_facts {
    uint32_t readers; /* Outputs and states count. */
    bool is_result;   /* It is an output, the next value of a state, or a measure. */
    bool is_alias;    /* It is a view of its first input, or a cast that its readers do. */
    tac_id root;      /* The first node up its chain of aliases that is none. */

    uint32_t region;
    uint32_t loop;      /* That it is in, or that it begins. */
    int32_t *registers; /* Of its elements, while a body is spelled out for the loop machine. */
    tac_dtype stored;
    bool must_round; /* To f16, before anything but a clamp is done with it. */

    uint32_t group;        /* 0 for a node that needs no step. */
    bool is_score;         /* An attend node's kernel computes it, a block at a time. */
    bool escapes;          /* Something outside its group needs it. */
    uint32_t true_readers; /* Nodes that are no alias, through any that are. */

    uint8_t order[TAC_MAX_RANK]; /* Its axes as it would like them in memory, outermost first. */
    int64_t line_room; /* If not 0, its innermost axis has room for this many, whatever its size. */
    bool is_copied;    /* An alias that needs memory of its own after all. */
    bool placed;       /* Its view is decided. */
    tac_view view;
    tac_view
        next; /* Where a next value goes, or what a history or a join is given; a delay's lines. */
} tac_facts;

/* A step being made. */
typedef struct tac_draft {
    tac_program_step step;
    bool in_body;
    /* For each result, a mask of the sources that may be the very same view. */
    uint32_t may_overwrite[TAC_MAX_RESULTS];
} tac_draft;

typedef struct tac_compiler {
    tac_graph *g;
    tac_compile_options options;
    tac_kernels kernels;
    tac_stream_plan stream;
    int64_t declared_block; /* Its bound. */
    tac_program *program;

    tac_facts *facts;            /* By node. */
    tac_planned_region *regions; /* In the order that they run. */
    size_t region_count;
    tac_nesting nesting;
    tac_planned_loop *loops; /* The first is the whole program. */
    size_t loop_count;
    tac_group *groups; /* In the order that they run. Group 0 is the first region's first. */
    size_t group_count;
    tac_draft *drafts;
    size_t draft_count;
    struct tac_packed **packed; /* The weights so far, by a hash. */
    size_t changes;             /* By the pass that is running. */
    int64_t *typical_sizes;
    size_t typical_count;

    tac_pool scratch;
    tac_error error;
    jmp_buf on_failure;
} tac_compiler;

/* Ends the compilation. All its memory is in pools, so nothing leaks. */
_Noreturn void tac_give_up(tac_compiler *c, tac_status status, const char *format, ...)
    TAC_PRINTF(3, 4);

/* Refuses with the graph's mistake, if it has one. */
void tac_check_graph(tac_compiler *c);

/* Zeroed memory until compiling ends, and for as long as the program lasts. */
void *tac_scratch(tac_compiler *c, uint64_t count, size_t size);
void *tac_keep_memory(tac_compiler *c, uint64_t count, size_t size);
void *tac_keep_copy(tac_compiler *c, const void *from, uint64_t count, size_t size);
const char *tac_keep_string(tac_compiler *c, const char *text);

/* Makes room for one more in an array from that pool, and gives the new element. */
void *tac_grow(tac_compiler *c, tac_pool *pool, void *items, size_t count, size_t size);
#define TAC_APPEND(c, pool, items, count)                                                          \
    ((items) = tac_grow(c, pool, items, (size_t)(count), sizeof *(items)), &(items)[(count)++])
void tac_push_id(tac_compiler *c, tac_ids *ids, tac_id id);
void tac_sort_ids(tac_id *ids, size_t count);

uint32_t tac_add_base(tac_compiler *c, tac_base base);

/* State for a node that starts as `initial`, with a second block if a loop is to swap them. */
void tac_declare_carried_state(tac_compiler *c, tac_id id, tac_id initial,
                               tac_planned_loop *swapper);

/* Gives a state that is never swapped memory of another size, whose start the caller must fill from
 * `*initial`. */
void *tac_repack_state(tac_compiler *c, uint32_t base, size_t bytes, const void **initial);

/* State that starts as zeros, and that only one step knows of. Its sizes are fixed. */
tac_view tac_add_kernel_state(tac_compiler *c, tac_dtype dtype, tac_shape shape);

/* fft_conv, or NULL if the options rule it out. */
const tac_kernel *tac_long_filter_kernel(const tac_compiler *c);

/* The most that a size can be, from 0 to TAC_MAX_ELEMENTS. */
int64_t tac_greatest(const tac_compiler *c, tac_dim dim);
/* Bounds a stream's block by its longest piece, or else as it was declared. */
void tac_bound_by_piece(tac_compiler *c, bool by_piece);

/* A size at a likely call, for weighing one choice against another. */
int64_t tac_typical(tac_compiler *c, tac_dim dim);
/* For a symbol that nothing is made of yet, in place of its bound. */
void tac_set_typical(tac_compiler *c, tac_dim symbol, int64_t size);
double tac_typical_elements(tac_compiler *c, const tac_shape *shape);

/* Whether elementwise work needs the exact machine; and the number in a constant of one element
 * that the vector machine can hold. */
bool tac_needs_exact_machine(const tac_compiler *c, const tac_node *node);
bool tac_is_immediate(const tac_compiler *c, tac_id id, float *value);

/* The innermost axis of a node's order whose size is not 1, or -1. */
int tac_line_axis(const tac_compiler *c, tac_id id);

/* The passes from a graph to a program, in order. Each needs those before it. */
void tac_transform_long_filters(tac_compiler *c);
void tac_merge_nodes(tac_compiler *c);
void tac_run_by_strips(tac_compiler *c);
void tac_find_facts(tac_compiler *c);
void tac_find_regions(tac_compiler *c);
void tac_choose_types(tac_compiler *c);
void tac_group_nodes(tac_compiler *c);
void tac_choose_layouts(tac_compiler *c);
void tac_declare_arguments(tac_compiler *c);
void tac_declare_state(tac_compiler *c);
void tac_declare_loops(tac_compiler *c);
void tac_keep_playback(tac_compiler *c, const tac_playback *stated);
void tac_place_values(tac_compiler *c);
void tac_lower(tac_compiler *c);
void tac_share_memory(tac_compiler *c);
void tac_assemble(tac_compiler *c);

static inline bool tac_pass_is_on(const tac_compiler *c, uint32_t pass)
{
    return !(c->options.disabled_passes & pass);
}

/* The node that gives a group its shape, or 0 if the group was merged into another. */
static inline tac_id tac_lead_of(const tac_group *group)
{
    return group->anchor || !group->members.count ? group->anchor
                                                  : group->members.items[group->members.count - 1];
}

static inline const tac_node *tac_node_at(const tac_compiler *c, tac_id id)
{
    return &c->g->nodes[id];
}

static inline bool tac_runs_on_machine(const tac_compiler *c, tac_id id)
{
    return c->loops[c->facts[id].loop].machine != NULL;
}

static inline tac_view tac_view_of(const tac_compiler *c, tac_id id)
{
    return c->facts[id].view;
}

#endif
