/* What a kernel is given. Every kernel takes any strides, and picks its fast paths from them when
 * it runs, since an argument's strides are the caller's to choose. It touches no byte outside its
 * operands, and the order of its sums depends on the shapes alone, never on the tasks it is given.
 */
#ifndef TAC_KERNELS_KERNEL_H
#define TAC_KERNELS_KERNEL_H

#include "base/functions.h"
#include "base/numbers.h"

#define TAC_INLINE static inline __attribute__((always_inline))
#define TAC_NOINLINE __attribute__((noinline))

/* A strided view of one block of memory. While compiling, the numbers may be flexible sizes. */
typedef struct tac_view {
    uint32_t base; /* An argument, constant, state, or buffer of the arena. */
    tac_dtype dtype;
    int32_t item; /* Bytes in an element. */
    int32_t rank;
    int64_t offset; /* This and the strides count elements. A stride means nothing at size 1. */
    int64_t dims[TAC_MAX_RANK], strides[TAC_MAX_RANK];
} tac_view;

typedef struct tac_step {
    const void *params; /* The kernel's own constants. */
    const tac_view *operands;
    int operand_count;
    const int64_t *sizes; /* Whatever else may be flexible, such as padding. */

    /* Filled by `prepare`. */
    void *plan;    /* The kernel's own notes. */
    int64_t tasks; /* Pieces of work that may run at once, in any order. Starts as 1. */
    int64_t cost;  /* Roughly in cycles, to judge whether threads would pay. */
} tac_step;

/* One worker's view of one call. */
typedef struct tac_frame {
    char *const *bases;
    char *scratch; /* The bytes that this step asked for, on a cache line. */
    union {        /* A small workspace that all steps share, as for tac_map_plane. */
        float *tiles;
        char *tile_bytes;
    };
    bool bad_index; /* A kernel sets this on clamping one. */
} tac_frame;

/* Runs whenever a size or stride of the step has changed, before `run`. Addresses can change
 * without it. Neither is called while the first result is empty. */
typedef void tac_prepare_fn(tac_step *step) TAC_RT;
/* Does the tasks from `begin` up to `end`. */
typedef void tac_run_fn(const tac_step *step, tac_frame *frame, int64_t begin, int64_t end) TAC_RT;

typedef struct tac_kernel {
    const char *name;
    tac_prepare_fn *prepare; /* May be NULL. */
    tac_run_fn *run;
    size_t plan_bytes; /* A lowering may ask for more. */
    int lanes;
} tac_kernel;

static inline char *tac_data(const tac_frame *frame, const tac_view *operand)
{
    return frame->bases[operand->base] + operand->offset * operand->item;
}

/* Takes the lowest digit, of the given base, off a task's number. It rarely has to divide. */
static inline int64_t tac_take_digit(int64_t *number, int64_t base)
{
    int64_t rest = base == 1 ? *number : *number < base ? 0 : *number / base;
    int64_t digit = *number - rest * base;
    *number = rest;
    return digit;
}

/* The product of the sizes of the axes from `first` up to `end`. */
static inline int64_t tac_count_axes(const tac_view *operand, int first, int end)
{
    int64_t count = 1;
    for (int axis = first; axis < end; axis++)
        count *= operand->dims[axis];
    return count;
}

#endif
