/* What a kernel is, and what it is given.
 *
 * When compiling, a family chooses how to compute a step and packs its weights; its header says
 * how. When a size or stride has changed, the kernel binds a call. Running is then a loop over
 * calls.
 *
 * Every kernel takes any strides, since an argument's are the caller's to choose. It touches no
 * byte outside its operands, and the order of its sums depends on the shapes alone, never on the
 * tasks that it is given. */
#ifndef TAC_KERNELS_KERNEL_H
#define TAC_KERNELS_KERNEL_H

#include "base/functions.h"
#include "base/numbers.h"

/* Each call gets its own copy, in which constant arguments fold. A build that asks for compact code
 * has one copy and no unrolling: the same results, slowly, from a fraction of the size. */
#ifdef TAC_COMPACT
#define TAC_INLINE static inline __attribute__((unused))
#else
#define TAC_INLINE static inline __attribute__((always_inline))
#endif
#define TAC_NOINLINE __attribute__((noinline))

/* Makes a value new to the compiler. In a loop, that keeps it from working out beforehand all that
 * follows from the value, for which it has no registers. */
#define TAC_FORGET(value) __asm__ volatile("" : "+r"(value))

/* Floats in the widest vector of any instruction set. */
enum { TAC_MOST_LANES = 16 };

/* A strided view of one block of memory. While compiling, the numbers may be flexible sizes. */
typedef struct tac_view {
    uint32_t base; /* An argument, constant, state, or buffer of the arena. */
    tac_dtype dtype;
    int16_t item; /* Bytes in an element. */
    /* Along a step's length axis, where that has stride 1 and is longer than 1, the kernel may go
     * on to the end of a vector. What lies there means nothing. */
    bool has_slack;
    int32_t rank;
    int64_t offset; /* This and the strides count elements. A stride means nothing at size 1. */
    int64_t dims[TAC_MAX_RANK], strides[TAC_MAX_RANK];
} tac_view;

/* What one thread has while it runs a call. */
typedef struct tac_worker {
    char *const *bases;
    char *scratch;  /* On a cache line. All steps share it, so it holds nothing between them. */
    bool bad_index; /* A kernel sets this on clamping one. */
} tac_worker;

typedef struct tac_step {
    const void *params; /* The kernel's own constants. */
    const tac_view *operands;
    int operand_count;
    const int64_t *sizes;     /* Whatever else may be flexible, such as padding. */
    const tac_worker *caller; /* The one that runs a call of one task. */

    /* The result's one flexible axis, such as a stream's time, or -1. Its size is *length, of at
     * most `longest`, and the other operands' sizes along it keep the same distance from that. */
    int length_axis;
    const int64_t *length;
    int64_t longest;
} tac_step;

/* What the kernel works out when it binds. It follows the step, so finding it costs no load. */
static inline void *tac_plan_of(const tac_step *step)
{
    return (void *)(step + 1);
}

/* How a step runs at its present sizes. */
typedef struct tac_kernel_call {
    int variant;   /* Of the kernel's. */
    int64_t tasks; /* Pieces of work that may run at once, in any order. */
    int64_t cost;  /* Roughly in cycles, to judge whether threads would pay. */
    /* It reads *length as it runs, and not the operands' sizes along that axis, so it need not be
     * bound again for any length from 2 to the longest. */
    bool any_length;
} tac_kernel_call;

/* Does the tasks from `begin` up to `end`. */
typedef void tac_run_fn(const tac_step *step, tac_worker *worker, int64_t begin, int64_t end)
    TAC_RT;

typedef struct tac_variant {
    const char *name;
    tac_run_fn *run;
} tac_variant;

#define TAC_VARIANTS(...) ((const tac_variant[]){__VA_ARGS__, {0}})
#define TAC_ONE_VARIANT(run) TAC_VARIANTS({"any", run})

/* None of these is called while the first result is empty. */
typedef struct tac_kernel {
    const char *name;
    int lanes; /* Floats in one of its vectors, if it has any. */
    size_t plan_bytes;
    size_t (*plan_tail_bytes)(const void *params); /* More after those; may be NULL. */

    /* The most scratch that a call uses, whatever the strides; NULL for none. It is asked at the
     * bounds of the sizes, to make room, so it must not fall as they grow. It is asked again before
     * each binding, and a step that would not fit does not run. */
    int64_t (*scratch_bytes)(const tac_step *step) TAC_RT;

    /* Fills the plan and the call, which comes as one task of the first variant. Addresses can
     * change without it. May be NULL. */
    void (*bind)(const tac_step *step, tac_kernel_call *call) TAC_RT;
    const tac_variant *variants; /* Made by TAC_VARIANTS. */
} tac_kernel;

/* Defines tac_kernel_ID, from the fields after `lanes`. */
#define TAC_SCALAR_KERNEL(id, ...) const tac_kernel tac_kernel_##id = {.name = #id, __VA_ARGS__}

static inline char *tac_data(const tac_worker *worker, const tac_view *operand)
{
    return worker->bases[operand->base] + operand->offset * operand->item;
}

/* The element `at` from an operand's first. */
static inline char *tac_data_at(const tac_worker *worker, const tac_view *operand, int64_t at)
{
    return worker->bases[operand->base] + (operand->offset + at) * operand->item;
}

/* Takes the lowest digit, of the given base, off a task's number. It rarely has to divide. */
static inline int64_t tac_take_digit(int64_t *number, int64_t base)
{
    int64_t rest = base == 1 ? *number : *number < base ? 0 : *number / base;
    int64_t digit = *number - rest * base;
    *number = rest;
    return digit;
}

/* For sizes at their bounds: stops at a count that no memory holds, and that sums can bear. */
static inline int64_t tac_times(int64_t a, int64_t b)
{
    const int64_t huge = (int64_t)1 << 52;
    int64_t product;
    return __builtin_mul_overflow(a, b, &product) || product > huge ? huge : product;
}

/* The product of the sizes of the axes from `first` up to `end`. */
static inline int64_t tac_count_axes(const tac_view *operand, int first, int end)
{
    int64_t count = 1;
    for (int axis = first; axis < end; axis++)
        count = tac_times(count, operand->dims[axis]);
    return count;
}

#endif
