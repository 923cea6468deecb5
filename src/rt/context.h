/* A context: a program, and all that running it changes. */
#ifndef TAC_RT_CONTEXT_H
#define TAC_RT_CONTEXT_H

#include "base/error.h"
#include "rt/program.h"

/* A number in a step that follows a flexible size. */
typedef struct tac_patch {
    int64_t *field;
    uint32_t size, step;
} tac_patch;

typedef struct tac_ready_step {
    tac_run_fn *run;
    const tac_step *step;
    uint32_t index, scratch;
    bool shared_out; /* Among the caller's workers. */
} tac_ready_step;

/* The steps, prepared for one set of sizes. */
typedef struct tac_setup {
    int64_t *sizes;
    tac_step *steps;
    bool *stale;
    tac_patch *patches;
    size_t patch_count;
    tac_ready_step *ready; /* Those with work to do. */
    size_t ready_count;
    bool valid;
} tac_setup;

typedef enum tac_copying { TAC_COPY_NOTHING, TAC_COPY_WHOLE, TAC_COPY_PIECES } tac_copying;

/* An argument as the last call gave it. */
typedef struct tac_given {
    char *data;
    tac_view view;
    int64_t low, high; /* The bytes that it spans, from `data`. */
    int32_t has_strides;
    bool is_packed;
    tac_copying copying;
    char *copy;
    size_t copy_bytes;
    /* Where the steps find it, and how far that moves with each frame. */
    char *start;
    int64_t frame_bytes;
} tac_given;

/* The addresses from `begin` up to `end`, among which an argument lies. */
typedef struct tac_span {
    uint64_t begin, end;
    uint32_t argument;
    uint32_t next_output; /* Among the spans, once they are sorted. */
} tac_span;

typedef enum tac_fault_kind {
    TAC_FAULT_NONE,
    TAC_FAULT_COUNT,
    TAC_FAULT_NO_ARENA,
    TAC_FAULT_POINTER,
    TAC_FAULT_STRIDES,
    TAC_FAULT_TYPE,
    TAC_FAULT_SHAPE,
    TAC_FAULT_ROOM,
    TAC_FAULT_CHECK,
    TAC_FAULT_OVERLAP,
    TAC_FAULT_INDEX,
    TAC_FAULT_NOT_FINITE
} tac_fault_kind;

/* What went wrong, kept as numbers until someone outside the callback asks. */
typedef struct tac_fault {
    tac_status status;
    tac_fault_kind kind;
    size_t at, other; /* Arguments; or a count, check or step. */
    tac_dtype dtype;
    tac_shape got, wanted;
} tac_fault;

typedef struct tac_ring_position {
    int64_t frame, lap_end;
} tac_ring_position;

/* Where things lie for one set of bounds on the sizes. */
typedef struct tac_room {
    int64_t *limits;         /* By size: the most that a symbol may be... */
    int64_t *greatest;       /* ...and the most that any size is in one run of the steps. */
    size_t *offsets, *bytes; /* By base. Bytes are one worker's. */
    size_t arena_bytes, lower_bound;
    char *arena;
    tac_given *given; /* By argument. */
    tac_pool pool;

    /* One block for the copies of inputs, then the arena unless that is the caller's. It has a pool
     * of its own so that it can pass to the next room. */
    char *bulk;
    size_t bulk_bytes;
    tac_pool bulk_pool;
} tac_room;

typedef tac_status tac_watch_fn(tac_context *ctx, const tac_ready_step *done) TAC_RT;

struct tac_context {
    tac_program *program;
    char **bases;
    tac_given *given;
    tac_span *spans; /* Scratch, one for each argument. */
    int64_t *sizes;  /* Of the whole call. */
    int64_t block;
    bool sizes_hold;  /* For another call with the same shapes. */
    bool setup_holds; /* No symbol has changed since the setup was chosen. */
    bool copies_inputs;

    /* A stream has two, since a block that is cut into pieces has pieces of two sizes. */
    tac_setup setups[2];
    tac_setup *setup;
    tac_frame *frames; /* By worker. */
    size_t workers;

    /* One block, which tac_reset overwrites with a copy. */
    char *state, *reset_point;
    size_t state_bytes;
    tac_ring_position *ring_positions;
    int64_t *counters, *ended, *swapped;

    tac_watch_fn *watch; /* Called after each step, if set. */
    double *step_ns, last_ns;
    tac_fault fault;
    tac_room room;
    tac_pool pool;
};

static inline int64_t tac_resolve(const int64_t *sizes, tac_dim dim)
{
    return tac_is_flexible(dim) ? sizes[tac_size_index(dim)] : dim;
}

/* sizes.c */

/* Works out every size from the symbols among them. */
void tac_compute_sizes(const tac_program *program, int64_t *sizes) TAC_RT;
/* The same for ranges: takes the greatest of each symbol, whose least is 0. */
void tac_bound_sizes(const tac_program *program, int64_t *least, int64_t *greatest);
tac_shape tac_resolve_shape(const int64_t *sizes, const tac_view *view) TAC_RT;

/* setup.c */

bool tac_make_setup(tac_context *ctx, tac_setup *setup);
/* Makes ctx->setup fit the symbols in ctx->sizes. */
void tac_choose_setup(tac_context *ctx) TAC_RT;

/* room.c */

/* Plans and allocates for at least the context's present room and these inputs, if not NULL. */
tac_status tac_make_room(tac_context *ctx, const tac_context *like, const tac_shape *inputs,
                         tac_error *error);
void tac_free_room(const tac_program *program, tac_room *room);

/* arena.c: gives each buffer an offset, from `room->bytes`. False if out of memory. */
bool tac_plan_arena(const tac_program *program, size_t workers, tac_room *room);

/* arguments.c */

tac_status tac_note_fault(tac_context *ctx, tac_fault_kind kind, size_t at) TAC_RT;
tac_status tac_take_arguments(tac_context *ctx, const tac_tensor *args, size_t count) TAC_RT;
/* Copies an input, or `frames` of it from `first` if it is copied by pieces. */
void tac_copy_input(tac_context *ctx, size_t input, int64_t first, int64_t frames) TAC_RT;

/* spans.c */

/* The bytes that a tensor spans once every stride that `period` divides is left out. */
void tac_span_within(const tac_view *view, int64_t period, int64_t *low, int64_t *high) TAC_RT;
/* Calls `visit`, until it fails, on each output and each later argument that may share a byte. */
typedef tac_status tac_pair_fn(tac_context *ctx, size_t output, size_t other) TAC_RT;
tac_status tac_visit_neighbours(tac_context *ctx, tac_pair_fn *visit) TAC_RT;

/* overlap.c: decides which inputs to copy, or refuses. */
tac_status tac_check_overlaps(tac_context *ctx) TAC_RT;

/* state.c */

size_t tac_state_size(const tac_program *program);
void tac_attach_state(tac_context *ctx);
void tac_load_counters(tac_context *ctx) TAC_RT;
/* Before and after each run of the steps. */
void tac_open_rings(tac_context *ctx) TAC_RT;
void tac_advance_state(tac_context *ctx) TAC_RT;

/* stream.c */
tac_status tac_prewarm(tac_context *ctx, tac_error *error);

/* finite.c */
tac_status tac_watch_finite(tac_context *ctx, const tac_ready_step *done) TAC_RT;

#endif
