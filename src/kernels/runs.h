/* Loops whose innermost level is cut into runs, each of which is a task. */
#ifndef TAC_KERNELS_RUNS_H
#define TAC_KERNELS_RUNS_H

#include "kernels/loops.h"

typedef struct tac_runs {
    int64_t length, per_row;
    tac_loops loops;
} tac_runs;

/* For work that may be done in any order. Starting a run costs as much as several elements, so a
 * longer loop takes the place of a very short one, though it strides. */
static inline void tac_lengthen_runs(tac_loops *loops)
{
    enum { SHORT_RUN = 16 };
    for (int level = 1; level < loops->depth && loops->sizes[0] < SHORT_RUN; level++)
        if (loops->sizes[level] > loops->sizes[0])
            tac_swap_levels(loops, 0, level);
}

/* Cuts loops that are already planned, and returns the number of runs. */
static inline int64_t tac_cut_runs(tac_runs *runs, int64_t longest)
{
    runs->length = tac_clamp64(runs->loops.sizes[0], 1, longest);
    runs->per_row = tac_ceil_div(runs->loops.sizes[0], runs->length);
    return runs->per_row * tac_loop_count(&runs->loops, 1);
}

/* Gives each operand's offset, in elements, at the start of a run, and returns its length. */
static inline int64_t tac_locate_run(const tac_runs *runs, int64_t run, int64_t *offsets)
{
    int64_t start = tac_take_digit(&run, runs->per_row) * runs->length;
    tac_loop_offsets(&runs->loops, 1, run, offsets);
    for (int i = 0; i < runs->loops.operand_count; i++)
        offsets[i] += start * runs->loops.strides[i][0];
    return tac_min64(runs->length, runs->loops.sizes[0] - start);
}

/* An operand's stride along a run. */
static inline int64_t tac_run_stride(const tac_runs *runs, int operand)
{
    return runs->loops.strides[operand][0];
}

#endif
