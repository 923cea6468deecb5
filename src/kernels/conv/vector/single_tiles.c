/* A dense product for one position and one panel, as a stream of single frames makes by the
 * hundred. Here the instructions around the sums cost more than the sums, so there are few. */
#include "kernels/conv/vector/tile_ends.h"

enum { SETS = 4 }; /* Of sums, to hide their latency. */

TAC_INLINE void add_product(vec *sums, float input, const float *weights, int vectors)
{
    TAC_UNROLLED(v, vectors)
        sums[v] = vec_fma(vec_splat(input), vec_load(weights + v * VEC_LANES), sums[v]);
}

TAC_INLINE void add_run(vec (*sums)[2], const float *inputs, int64_t step, const float *weights,
                        int64_t count, int vectors)
{
    const int width = vectors * VEC_LANES;
    TAC_NOT_UNROLLED
    for (; count >= SETS; count -= SETS) {
        TAC_UNROLLED(s, SETS)
            add_product(sums[s], inputs[s * step], weights + s * width, vectors);
        inputs = tac_opaque(inputs + SETS * step);
        weights = tac_opaque(weights + SETS * width);
    }
    TAC_UNROLLED(s, SETS - 1) {
        if (count == s)
            break;
        add_product(sums[SETS - 1 - s], inputs[s * step], weights + s * width, vectors);
    }
}

TAC_INLINE void single_block(const tac_block *block, int vectors)
{
    vec sums[SETS][2];
    TAC_UNROLLED(s, SETS)
        TAC_UNROLLED(v, vectors)
            sums[s][v] = s == 0 && block->bias ? vec_load(block->bias + v * VEC_LANES) : vec_zero();

    const float *panel = tac_locate(&block->weights, 0);
    for (const tac_conv_run *run = block->runs; run < block->runs_end; run++) {
        const float *inputs = tac_locate(&run->inputs, 0), *weights = panel + run->weights;
        if (__builtin_expect(run->step == 1, true))
            add_run(sums, inputs, 1, weights, run->count, vectors);
        else
            add_run(sums, inputs, run->step, weights, run->count, vectors);
    }
    TAC_UNROLLED(v, vectors)
        sums[0][v] = (sums[0][v] + sums[1][v]) + (sums[2][v] + sums[3][v]);
    scale_columns(block, sums[0], 0, 1, vectors);
    finish_rows(block, sums[0], 0, 0, 1, vectors, block->channels - (vectors - 1) * VEC_LANES);
}

void TAC_ISA(tac_narrow_single_block)(const tac_block *block) TAC_RT
{
    single_block(block, 1);
}

void TAC_ISA(tac_wide_single_block)(const tac_block *block) TAC_RT
{
    single_block(block, 2);
}
