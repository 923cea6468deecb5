/* A program is what compiling makes: immutable, and shared by a context and its clones.
 * Wherever it holds a tac_dim, or an operand, the numbers may be flexible sizes. */
#ifndef TAC_RT_PROGRAM_H
#define TAC_RT_PROGRAM_H

#include "base/memory.h"
#include "base/sizes.h"
#include "kernels/kernel.h"

#include <stdatomic.h>
#include <tactus/tactus.h>

enum { TAC_MAX_RESULTS = 16, TAC_PROGRAM_PASSES = 8 };

/* Quicker than tac_dim_is_fixed, for the numbers that a program can hold. */
static inline bool tac_is_flexible(tac_dim dim)
{
    return dim >= TAC_FIRST_FLEXIBLE && dim < TAC_FIRST_FLEXIBLE / 2;
}

/* Works out the flexible size numbered `index`. A symbol here is measured, and is at most `b`. */
typedef struct tac_size_step {
    uint32_t index;
    tac_dim_kind kind;
    tac_dim a, b;
} tac_size_step;

/* The size steps and checks after the last phase's, up to these. The first phase is a call's start,
 * and each other is a measure, whose symbol is its first size step. */
typedef struct tac_phase_ends {
    size_t size_steps, checks;
} tac_phase_ends;

/* A size that comes from outside: from an input's shape or, in a stream, from a counter. */
typedef struct tac_symbol {
    uint32_t index;
    int64_t bound; /* INT64_MAX for TAC_ANY. */
} tac_symbol;

/* Argument i is base i. */
typedef struct tac_argument {
    const char *name;
    tac_view view;      /* Its strides are symbols that each call sets, unless it is `packed`. */
    tac_shape room;     /* What a call must give: more than the view, where data decides that. */
    tac_shape declared; /* As tac_argument_shape gives it. */
    bool packed;        /* The steps need it so. */
    bool copyable;   /* An input with room for a copy, to pack it or to save it from an output. */
    uint32_t *twins; /* Outputs that may lie over this input element for element. */
    size_t twin_count;
    tac_stream_info stream;
    const tac_knob *knob; /* If the graph says that it is one. */
} tac_argument;

typedef enum tac_base_kind {
    TAC_BASE_ARGUMENT,
    TAC_BASE_CONSTANT,
    TAC_BASE_ARENA,
    TAC_BASE_CURSOR,
    TAC_BASE_STATE /* Its address follows a tac_swapped_state or a tac_ring. */
} tac_base_kind;

typedef struct tac_base {
    tac_base_kind kind;
    uint32_t over, loop; /* The base that a cursor was made over, and the loop that moves it. */
    const void *data;    /* A constant's. */
    tac_dim bytes;
    /* If not 0, its contiguous lines have this length, and then room to the end of a vector. */
    tac_dim slack_after;

    /* In the arena. */
    const char *name;
    uint32_t node;
    uint32_t partner;               /* If not 0, the base that it changes places with. */
    uint32_t first_step, last_step; /* It is unused if the first is after the last. */
} tac_base;

/* Two blocks of the state memory that change places after each call, or each turn of a loop. */
typedef struct tac_swapped_state {
    uint32_t current, next; /* Bases. They are the same if it is never swapped. */
    size_t offset, pitch, bytes;
    const void *initial;
} tac_swapped_state;

/* Keeps the last frames of a stream, so that any window of them is contiguous in time.
 *
 * Blocks are appended until the next would pass `capacity`. Then a new lap begins at frame 0, with
 * a copy of the last `prefix` frames before it. No window is longer than that copy, so each lies
 * wholly in one lap, and the copy costs no more than reading the window does. */
typedef struct tac_ring {
    size_t offset; /* Of frame 0, in the state memory. */
    int64_t prefix, capacity;
    int64_t frame_bytes; /* From one frame to the next. */
    int64_t lanes,
        lane_bytes; /* Time may not be the outermost axis: each lane has all the frames. */
    tac_dim count;  /* Frames in this block. */
    uint8_t fill;   /* Each byte of the frames before the stream began. */
    /* Each window is a base, from this one on, and begins so many frames before the block. */
    uint32_t first_base;
    const tac_dim *backs;
    size_t window_count;
} tac_ring;

/* A base that moves over another, by so many bytes with each turn of a loop. */
typedef struct tac_cursor {
    uint32_t base, over;
    tac_dim step_bytes;
} tac_cursor;

/* Two bases that change places. */
typedef struct tac_swap {
    uint32_t current, next;
    uint32_t state; /* The one that they are, or TAC_NO_STATE for buffers. */
} tac_swap;

#define TAC_NO_STATE UINT32_MAX

/* Regions that run once for each turn from `begin` up to `end`. Loop 0 is the whole program, whose
 * first turn is its last. */
typedef struct tac_program_loop {
    tac_dim begin, end;
    uint32_t first_region, end_region;
    tac_cursor *cursors;
    size_t cursor_count;
    tac_swap *swaps; /* After each turn. */
    size_t swap_count;
} tac_program_loop;

/* The steps after the last region's, up to `end_step`. Then the last step's result is a `measure`,
 * counted from 1; or else `loop` begins, or a turn of it ends. */
typedef struct tac_region {
    uint32_t end_step, measure, loop;
} tac_region;

typedef struct tac_program_step {
    const tac_kernel *kernel;
    const void *params;
    tac_view *operands;
    int operand_count, result_count;
    tac_dim *sizes;
    int size_count;

    /* As in tac_step; and every other flexible size that it has, but for those that follow that. */
    int length_axis;
    tac_dim length;
    tac_dim *watched;
    int watched_count;

    /* For inspect.h. */
    const char *name, *operators;
    const char *variant; /* Names the kernel more closely, if not NULL. */
    const uint32_t *nodes;
    size_t node_count;
    tac_dim multiply_adds;
} tac_program_step;

typedef struct tac_program {
    atomic_size_t users;
    tac_pool pool; /* Holds all that follows, and the program itself. */
    tac_compile_options options;
    tac_playback playback;
    const char *isa;

    tac_argument *arguments;
    size_t argument_count, output_count;

    size_t size_count;
    tac_symbol *symbols;
    size_t symbol_count;
    tac_counter *counters;
    size_t counter_count;
    tac_size_step *size_steps;
    size_t size_step_count; /* Those after the last phase only bound the memory. */
    tac_phase_ends *phases;
    uint32_t measure_count;
    bool sizes_follow_strides; /* Such as the offset of a slice of an argument. */
    tac_size_check *checks;
    size_t check_count;

    tac_base *bases;
    size_t base_count;
    uint32_t *buffers; /* The bases that are in use in the arena. */
    size_t buffer_count;
    tac_program_step *steps;
    size_t step_count;
    tac_region *regions; /* At least one. */
    size_t region_count;
    tac_program_loop *loops;
    size_t loop_count;
    bool is_straight; /* It has no loop of steps, and swaps nothing. */

    tac_swapped_state *states;
    size_t state_count;
    tac_ring *rings;
    size_t ring_count;
    size_t state_bytes;

    /* A stream runs each block in pieces of at most `chunk` frames. */
    tac_dim block, ended;
    int64_t chunk;

    tac_pass_info passes[TAC_PROGRAM_PASSES];
    size_t weight_bytes;
    tac_graph *plan;
    void (*free_plan)(tac_graph *plan);
} tac_program;

/* Makes the first context, and prewarms it. It owns the program even if it fails. */
tac_context *tac_start_program(tac_program *program, tac_error *error);

#endif
