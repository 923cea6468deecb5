/* Seeded trials of one kernel. A trial builds a small graph, which then runs at every instruction
 * set that the CPU has, on fenced tensors, against the reference evaluator. Each context is called
 * several times without a reset, with other values, strides and flexible sizes. A second one splits
 * the work among workers, which must not change a bit.
 *
 * TACTUS_TRIALS=N multiplies the number of trials, and TACTUS_SEED=N runs just that one. */
#ifndef TESTS_KERNELS_TRIAL_H
#define TESTS_KERNELS_TRIAL_H

#include "kernels/variants.h"
#include "support/tensors.h"

enum { TRIAL_MAX_TENSORS = 10 };

typedef enum trial_fill {
    FILL_SMALL,    /* Floats from -1 to 1; integers within 9 of zero. */
    FILL_POSITIVE, /* Floats from 0.5 to 1.5; integers from 1 to 3. */
    FILL_TIES,     /* A few whole numbers, so that many are equal. */
    FILL_EXTREME   /* Any size, with zeros, infinities, NaN and the ends of the type's range. */
} trial_fill;

typedef struct trial {
    tac_graph *g;
    test_random random;
    /* A float may be wrong by `absolute`, plus `relative` times itself. The builder sets them. */
    double absolute, relative;
    int codes; /* An integer may be wrong by this. */
    bool precise;
    bool same_at_every_set; /* Bit for bit. */
    /* The graph is causal along this axis of its first input and of its result, if it is not 0. It
     * then also runs as a stream, in blocks of changing sizes. */
    int time_axis;
    const char *kernel; /* If set, some trial of the test must compile to a step of this name. */

    tac_tensor inputs[TRIAL_MAX_TENSORS];
    size_t input_count, flexible_count;
    struct {
        tac_dim dim;
        int64_t size;
    } flexible[TRIAL_MAX_TENSORS];
} trial;

void run_trials(int count, tac_value (*build)(trial *t));

/* Defines the cmocka test test_BUILD. */
#define TRIAL_TEST(build, count)                                                                   \
    static void test_##build(void **state)                                                         \
    {                                                                                              \
        (void)state;                                                                               \
        run_trials(count, build);                                                                  \
    }

bool isa_runs_here(const char *isa);

int64_t trial_between(trial *t, int64_t least, int64_t greatest);
bool trial_one_in(trial *t, int64_t n);
#define TRIAL_PICK(t, ...)                                                                         \
    ((const int64_t[]){__VA_ARGS__})[trial_between(                                                \
        t, 0, sizeof((const int64_t[]){__VA_ARGS__}) / sizeof(int64_t) - 1)]

tac_dtype trial_float_type(trial *t);
tac_dtype trial_integer_type(trial *t);
tac_dtype trial_any_type(trial *t);

/* From 1 to `greatest`, as often small as large, and often next to a multiple of a vector. */
int64_t trial_size(trial *t, int64_t greatest);
/* A fixed shape with at most that many elements. */
tac_shape trial_shape(trial *t, int rank, int64_t elements);
/* A flexible size that will be this one; and sometimes that, but more often the size itself. */
tac_dim trial_length(trial *t, int64_t size);
tac_dim trial_flexible(trial *t, int64_t size);
/* The shape with one axis perhaps made flexible, or empty. */
tac_shape trial_loosen(trial *t, tac_shape shape);

tac_value trial_input(trial *t, tac_dtype dtype, tac_shape shape, trial_fill fill);
/* The data of the input just made, which the builder may change. */
tac_tensor *trial_last_input(trial *t);
tac_value trial_constant(trial *t, tac_dtype dtype, tac_shape shape, trial_fill fill);
/* Of fixed shape: usually a constant, and sometimes an input. */
tac_value trial_weights(trial *t, tac_dtype dtype, tac_shape shape, trial_fill fill);

#endif
