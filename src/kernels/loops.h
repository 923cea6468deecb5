/* Nested loops over several operands at once, with as few levels as their strides allow. */
#ifndef TAC_KERNELS_LOOPS_H
#define TAC_KERNELS_LOOPS_H

#include "kernels/kernel.h"

enum { TAC_MAX_LOOP_OPERANDS = 20 };

/* Level 0 is the innermost. Those from `levels` on have size 1. */
typedef struct tac_loops {
    int levels, operand_count;
    int64_t sizes[TAC_MAX_RANK];
    int64_t strides[TAC_MAX_LOOP_OPERANDS][TAC_MAX_RANK];
} tac_loops;

/* Loops over the axes in the mask `axes`, whose sizes are those of the first operand. They nest in
 * that operand's memory order; axes of size 1 are dropped, and neighbours merged where they can be.
 */
void tac_plan_loops(tac_loops *loops, const tac_view *operands, int count, uint32_t axes) TAC_RT;

/* Iterations of the levels from `level` outwards. */
static inline int64_t tac_loop_count(const tac_loops *loops, int level)
{
    int64_t count = 1;
    for (; level < loops->levels; level++)
        count *= loops->sizes[level];
    return count;
}

/* Each operand's offset, in elements, at iteration `index` of those levels. */
static inline void tac_loop_offsets(const tac_loops *loops, int level, int64_t index,
                                    int64_t *offsets)
{
    for (int i = 0; i < loops->operand_count; i++)
        offsets[i] = 0;
    for (; index > 0; level++) {
        int64_t digit = tac_take_digit(&index, loops->sizes[level]);
        for (int i = 0; i < loops->operand_count; i++)
            offsets[i] += digit * loops->strides[i][level];
    }
}

static inline void tac_swap_levels(tac_loops *loops, int a, int b)
{
    tac_swap64(&loops->sizes[a], &loops->sizes[b]);
    for (int i = 0; i < loops->operand_count; i++)
        tac_swap64(&loops->strides[i][a], &loops->strides[i][b]);
}

/* Copies `count` elements of `item` bytes. The strides count elements. */
void tac_copy_row(char *to, int64_t to_stride, const char *from, int64_t from_stride, int64_t count,
                  int64_t item) TAC_RT;

/* Copies the second operand of `loops` to the first, for iterations `begin` to `end` of level 1. */
void tac_copy_loops(const tac_loops *loops, char *to, const char *from, int64_t item, int64_t begin,
                    int64_t end) TAC_RT;

/* Loops whose innermost level is cut into stretches, each of which is a task. */
typedef struct tac_stretches {
    int64_t length, per_row;
    tac_loops loops;
} tac_stretches;

/* For work that may be done in any order. Starting a stretch costs as much as several elements, so
 * a longer loop takes the place of a very short one, though it strides. */
static inline void tac_lengthen_stretches(tac_loops *loops)
{
    enum { SHORT_STRETCH = 16 };
    for (int level = 1; level < loops->levels && loops->sizes[0] < SHORT_STRETCH; level++)
        if (loops->sizes[level] > loops->sizes[0])
            tac_swap_levels(loops, 0, level);
}

/* Cuts loops that are already planned, and returns the number of stretches. */
static inline int64_t tac_cut_stretches(tac_stretches *stretches, int64_t longest)
{
    stretches->length = tac_clamp64(stretches->loops.sizes[0], 1, longest);
    stretches->per_row = tac_ceil_div(stretches->loops.sizes[0], stretches->length);
    return stretches->per_row * tac_loop_count(&stretches->loops, 1);
}

/* Gives each operand's offset, in elements, at the start of a stretch, and returns its length. */
static inline int64_t tac_locate_stretch(const tac_stretches *stretches, int64_t stretch,
                                         int64_t *offsets)
{
    int64_t start = tac_take_digit(&stretch, stretches->per_row) * stretches->length;
    tac_loop_offsets(&stretches->loops, 1, stretch, offsets);
    for (int i = 0; i < stretches->loops.operand_count; i++)
        offsets[i] += start * stretches->loops.strides[i][0];
    return tac_min64(stretches->length, stretches->loops.sizes[0] - start);
}

/* An operand's stride along a stretch. */
static inline int64_t tac_stretch_stride(const tac_stretches *stretches, int operand)
{
    return stretches->loops.strides[operand][0];
}

#endif
