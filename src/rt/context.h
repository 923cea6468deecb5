/* A context: a program, and all that running it changes. */
#ifndef TAC_RT_CONTEXT_H
#define TAC_RT_CONTEXT_H

#include "base/error.h"
#include "rt/program.h"

/* A call holds while *size is from `least` to `spread` more. */
typedef struct tac_guard {
    const int64_t *size;
    int64_t least;
    uint64_t spread;
    struct tac_bound_step *step;
} tac_guard;

/* The tasks that one worker has yet to take. No two of these share a pair of cache lines. */
typedef struct tac_task_range {
    atomic_llong next;
    int64_t end, apart[14];
} tac_task_range;

/* A step with plain numbers for its sizes, and how it runs at those. */
typedef struct tac_bound_step {
    tac_kernel_call call;
    int64_t length; /* For which the call states its cost. */
    tac_run_fn *run;
    tac_context *ctx;
    uint32_t index;
    tac_guard *guards, *guards_end; /* Its length's is the first. */
    tac_step step;                  /* And then its plan. */
} tac_bound_step;

static inline const tac_bound_step *tac_bound_step_of(const tac_step *step)
{
    return (const tac_bound_step *)((const char *)step - offsetof(tac_bound_step, step));
}

typedef struct tac_bound_call {
    tac_run_fn *run;
    const tac_step *step;
    int64_t tasks;
} tac_bound_call;

typedef struct tac_bound_region {
    tac_bound_call *calls, *end; /* `end` is NULL while nothing is bound. */
    const tac_guard *guards, *guards_end;
} tac_bound_region;

/* The steps, bound. */
typedef struct tac_setup {
    uint64_t generation; /* In which every guard last held, but for those after a measure. */
    tac_bound_region *regions;
    tac_bound_step **steps;
    tac_guard *guards;
    size_t guard_count;
} tac_setup;

/* A stream keeps three, so that none is bound again as blocks vary: single frames have kernels and
 * strides of their own, and a block that is cut up has pieces of two sizes. */
enum { TAC_SETUP_USUAL, TAC_SETUP_SINGLE, TAC_SETUP_WHOLE_PIECE, TAC_SETUPS };

typedef enum tac_copying { TAC_COPY_NOTHING, TAC_COPY_WHOLE, TAC_COPY_PIECES } tac_copying;

/* An argument as the last call gave it. */
typedef struct tac_given {
    char *data;
    int32_t has_strides;
    bool to_pack; /* The steps need it packed, and it is not. */
    tac_view view;
    int64_t low, high; /* The bytes that it spans, from `data`. */
    tac_copying copying;
    char *copy;
    size_t copy_bytes;
    int64_t frame_bytes; /* How far the steps move along it with each frame. */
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
    TAC_FAULT_UNDER_WAY,
    TAC_FAULT_POINTER,
    TAC_FAULT_STRIDES,
    TAC_FAULT_NOT_PACKED,
    TAC_FAULT_TYPE,
    TAC_FAULT_SHAPE,
    TAC_FAULT_ROOM,
    TAC_FAULT_CHECK,
    TAC_FAULT_EXCESS,
    TAC_FAULT_OVERLAP,
    TAC_FAULT_SCRATCH,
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
    int64_t frame, count; /* Of the last block. */
    int64_t lap_end;
    /* Up to this frame no lap begins and no window leaves the last, so they all just move on. */
    int64_t steady_until;
} tac_ring_position;

/* Where things lie for one set of bounds on the sizes. */
typedef struct tac_room {
    int64_t *limits;         /* By size: the most that a symbol may be... */
    int64_t *greatest;       /* ...and the most that any size is in one run of the steps. */
    size_t *offsets, *bytes; /* By base. */
    size_t arena_bytes, lower_bound;
    char *arena;
    size_t scratch_bytes; /* The most that any step needs. */
    char **scratches;     /* By worker. */
    tac_given *given;     /* By argument. */
    tac_pool pool;

    /* One block for the copies of inputs, then the arena unless that is the caller's. It has a pool
     * of its own so that it can pass to the next room. */
    char *bulk;
    size_t bulk_bytes;
    tac_pool bulk_pool;
} tac_room;

/* How far a call that runs in parts has come. */
typedef struct tac_progress {
    bool under_way;
    tac_status status;
    int64_t budget;
    int64_t frames; /* Up to the end of the present piece. */
    size_t region;
    int64_t calls, tasks; /* Those that are done, each within the one before. */
} tac_progress;

typedef tac_status tac_watch_fn(tac_context *ctx, const tac_bound_step *done) TAC_RT;

struct tac_context {
    tac_program *program;
    char **bases;
    tac_given *given;
    tac_span *spans; /* Scratch, one for each argument. */
    int64_t *sizes;  /* Of the call, and then of the piece of it that is running. */
    int64_t *turns;  /* By loop. */
    int64_t block;
    bool copies_inputs;

    /* It counts the changes to any symbol. Whatever noted an earlier one is stale. */
    uint64_t generation;
    uint64_t checked_generation; /* In which `given` was checked, and all the sizes worked out. */

    tac_setup *setup;
    tac_worker *workers;
    tac_task_range *ranges; /* One for each. */
    size_t worker_count;
    tac_setup setups[TAC_SETUPS];
    size_t setup_count;

    /* One block, which tac_reset overwrites with a copy. */
    char *state, *reset_point;
    size_t state_bytes;
    tac_ring_position *ring_positions;
    int64_t *counters, *ended, *swapped;

    tac_progress progress;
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

/* Where to read a size of the program's, as it changes. */
static inline const int64_t *tac_locate_size(const tac_context *ctx, const tac_dim *dim)
{
    return tac_is_flexible(*dim) ? &ctx->sizes[tac_size_index(*dim)] : dim;
}

/* sizes.c */

/* Works out the sizes that a call needs from the symbols among them. */
void tac_compute_sizes(const tac_program *program, int64_t *sizes) TAC_RT;
/* Bounds every size: takes the greatest of each symbol, whose least is 0. */
void tac_bound_sizes(const tac_program *program, int64_t *least, int64_t *greatest);
tac_shape tac_resolve_shape(const int64_t *sizes, const tac_dim *dims, int rank) TAC_RT;
tac_status tac_run_checks(tac_context *ctx, uint32_t phase) TAC_RT;
/* Takes the size that the region has ended by computing, and works out those that follow from it.
 */
tac_status tac_take_measure(tac_context *ctx, const tac_region *region) TAC_RT;

/* setup.c */

bool tac_make_setup(tac_context *ctx, tac_setup *setup);
/* Asks each step's kernel, at these bounds of the sizes. That leaves every setup unbound. */
int64_t tac_most_scratch(tac_context *ctx, const int64_t *greatest);
/* Makes ctx->setup fit the symbols in ctx->sizes. */
tac_status tac_bind_steps(tac_context *ctx) TAC_RT;
/* The same for one region. Where data decides sizes, each but the first is bound as it comes to
 * run. */
tac_status tac_bind_region(tac_context *ctx, size_t index) TAC_RT;

/* workers.c: runs a bound step on the caller's threads. */
tac_run_fn tac_share_out;

/* room.c */

/* Plans and allocates for at least the context's present room and these inputs, if not NULL. */
tac_status tac_make_room(tac_context *ctx, const tac_context *like, const tac_shape *inputs,
                         tac_error *error);
void tac_free_room(const tac_program *program, tac_room *room);

/* arena.c: gives each buffer an offset, from `room->bytes`. False if out of memory. */
bool tac_plan_arena(const tac_program *program, tac_room *room);

/* faults.c */
tac_status tac_note_fault(tac_context *ctx, tac_fault_kind kind, size_t at) TAC_RT;

/* arguments.c */

/* Checks all of a call's arguments; or, where only those have changed, their addresses. */
tac_status tac_take_layouts(tac_context *ctx, const tac_tensor *args) TAC_RT;
tac_status tac_take_addresses(tac_context *ctx, const tac_tensor *args) TAC_RT;
/* Copies the inputs that are copied so: whole, or `frames` of them from `first`. */
void tac_copy_inputs(tac_context *ctx, tac_copying copying, int64_t first, int64_t frames) TAC_RT;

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
void tac_advance_counters(tac_context *ctx) TAC_RT;

/* rings.c: moves on to the next piece, before its steps run. */
void tac_open_rings(tac_context *ctx) TAC_RT;

/* stream.c */
tac_status tac_prewarm(tac_context *ctx, tac_error *error);

/* finite.c */
tac_status tac_watch_finite(tac_context *ctx, const tac_bound_step *done) TAC_RT;

#endif
