/* A dense product with one channel out, which would leave all lanes but one idle in the other
 * tiles. Here the vectors run along the sum itself, and their lanes are added at the end. */
#include "kernels/conv/vector/tile_ends.h"

enum { ROWS = 8 };

/* Positions from `end` on repeat the last. */
TAC_INLINE void add_run(vec *sums, const tac_block *block, const tac_conv_run *run,
                        int64_t position, int64_t end, int rows)
{
    const float *inputs[ROWS], *weights = tac_locate(&block->weights, 0) + run->weights;
    TAC_UNROLLED(r, rows)
        inputs[r] = tac_opaque(tac_locate(&run->inputs, tac_min64(position + r, end - 1)));

    int64_t k = 0;
    if (run->step == 1) {
        TAC_NOT_UNROLLED
        for (; k + VEC_LANES <= run->count; k += VEC_LANES) {
            vec w = vec_load(weights + k);
            TAC_UNROLLED(r, rows)
                sums[r] = vec_fma(vec_load(inputs[r] + k), w, sums[r]);
        }
        if (k < run->count) {
            vec w = vec_load_first(weights + k, run->count - k);
            TAC_UNROLLED(r, rows)
                sums[r] = vec_fma(vec_load_first(inputs[r] + k, run->count - k), w, sums[r]);
        }
        return;
    }
    for (; k < run->count; k++)
        TAC_UNROLLED(r, rows)
            sums[r] = vec_fma((vec){inputs[r][k * run->step]}, (vec){weights[k]}, sums[r]);
}

TAC_INLINE void sum_rows(float *totals, const tac_block *block, int64_t position, int64_t end,
                         int rows)
{
    vec sums[ROWS];
    TAC_UNROLLED(r, rows)
        sums[r] = vec_zero();
    for (const tac_conv_run *run = block->runs; run < block->runs_end; run++)
        add_run(sums, block, run, position, end, rows);
    TAC_UNROLLED(r, rows)
        totals[r] = vec_sum(sums[r]);
}

static bool is_contiguous(const tac_address *address)
{
    return !address->origin || address->pitch == 1;
}

void TAC_ISA(tac_dot_block)(const tac_block *block, int64_t positions) TAC_RT
{
    bool contiguous = is_contiguous(&block->result) && is_contiguous(&block->residual) &&
                      is_contiguous(&block->addend) && is_contiguous(&block->kept);
    int64_t lanes = contiguous ? VEC_LANES : 1;
    for (int64_t first = 0; first < positions; first += 64) {
        float totals[64 + VEC_LANES];
        int64_t count = tac_min64(positions - first, 64);
        if (count == 1)
            sum_rows(totals, block, first, positions, 1);
        for (int64_t at = 0; count > 1 && at < count; at += ROWS)
            sum_rows(totals + at, block, first + at, positions, ROWS);

        for (int64_t at = 0; at < count; at += lanes) {
            int64_t some = tac_min64(count - at, lanes);
            vec sums = some == 1 ? vec_splat(totals[at]) : vec_load_first(totals + at, some);
            sums += block->bias ? *block->bias : 0;
            scale_rows(block, &sums, 0, 1, 1);
            finish_tile(ends_of(TAC_CONV_DENSE), block, &sums, first + at, 0, 1, 1, some);
        }
    }
}
