/* A dense product for one position, as a stream of single frames makes by the hundred. Here the
 * instructions around the sums cost more than the sums, so there are few. */
#include "kernels/conv/vector/tile_ends.h"

enum { SETS = 4 }; /* Of sums, to hide their latency. */

/* `width` is the floats in a row of weights: 1, or one or two vectors. It is a constant here. */
TAC_INLINE int vectors_in(int width)
{
    return width > VEC_LANES ? 2 : 1;
}

TAC_INLINE void add_products(vec (*sums)[2], const float *inputs, int64_t step,
                             const float *weights, int count, int width)
{
    TAC_UNROLLED(k, count) {
        if (k > 0 && k % SETS == 0)
            inputs = tac_opaque(inputs + SETS * step);
        vec x = vec_splat(inputs[k % SETS * step]), *set = sums[SETS - 1 - k % SETS];
        TAC_UNROLLED(v, vectors_in(width)) {
            const float *row = weights + k * width + v * VEC_LANES;
            set[v] = vec_fma(x, width == 1 ? vec_splat(*row) : vec_load(row), set[v]);
        }
    }
}

/* For runs that are alike, and have this constant count. */
TAC_INLINE void add_short_runs(vec (*sums)[2], const tac_conv_run *run, const float *weights,
                               int count, int width)
{
    const tac_conv_run *end = run->unlike;
    int64_t step = run->step;
    TAC_NOT_UNROLLED
    do {
        add_products(sums, tac_locate(&run->inputs, 0), step, weights, count, width);
        weights = tac_opaque(weights + count * width);
    } while (++run < end);
}

TAC_INLINE void add_long_runs(vec (*sums)[2], const tac_conv_run *run, const float *weights,
                              int width)
{
    const tac_conv_run *end = run->unlike;
    int64_t step = run->step, count = run->count;
    do {
        const float *inputs = tac_locate(&run->inputs, 0);
        int64_t left = count;
        TAC_NOT_UNROLLED
        for (; left >= 2 * SETS; left -= 2 * SETS) {
            add_products(sums, inputs, step, weights, 2 * SETS, width);
            inputs = tac_opaque(inputs + 2 * SETS * step);
            weights = tac_opaque(weights + 2 * SETS * width);
        }
        TAC_UNROLLED(bit, 3) {
            const int some = SETS >> bit;
            if (left == 0)
                break;
            if (left < some)
                continue;
            add_products(sums, inputs, step, weights, some, width);
            inputs += some * step;
            weights += some * width;
            left -= some;
        }
    } while (++run < end);
}

TAC_INLINE void add_runs(vec (*sums)[2], const tac_conv_run *run, const float *weights, int width)
{
    // clang-format off
    switch (run->count) {
    case 1:  add_short_runs(sums, run, weights, 1, width); break;
    case 2:  add_short_runs(sums, run, weights, 2, width); break;
    case 3:  add_short_runs(sums, run, weights, 3, width); break;
    case 4:  add_short_runs(sums, run, weights, 4, width); break;
    case 6:  add_short_runs(sums, run, weights, 6, width); break;
    case 8:  add_short_runs(sums, run, weights, 8, width); break;
    default: add_long_runs(sums, run, weights, width); break;
    }
    // clang-format on
}

TAC_INLINE vec load_channels(const tac_address *address, int64_t channel, int64_t count)
{
    return vec_load_strided(tac_locate(address, channel), address->pitch, count);
}

TAC_INLINE void store_channels(const tac_address *address, int64_t channel, int64_t count, vec v)
{
    vec_store_strided(tac_locate(address, channel), address->pitch, v, count);
}

/* Up to a vector of channels. */
TAC_INLINE void finish_channels(const tac_block *block, vec sums, int64_t channel, int64_t count)
{
    if (block->residual.origin)
        sums += load_channels(&block->residual, channel, count);
    activate(&sums, 1, &block->activation);
    if (block->addend.origin) {
        if (block->kept.origin)
            store_channels(&block->kept, channel, count, sums);
        sums += load_channels(&block->addend, channel, count);
    }
    store_channels(&block->result, channel, count, sums);
}

TAC_INLINE void fill_panel(const tac_block *block, const float *panel, int64_t channel, int width)
{
    const int vectors = vectors_in(width);
    vec sums[SETS][2];
    TAC_UNROLLED(s, SETS)
        TAC_UNROLLED(v, vectors)
            sums[s][v] = vec_zero();
    start_tile(TAC_CONV_DENSE, block, sums[0], channel, 1, vectors);
    for (const tac_conv_run *run = block->runs; run < block->runs_end; run = run->unlike)
        add_runs(sums, run, panel + run->weights, width);

    TAC_UNROLLED(v, vectors)
        sums[0][v] = (sums[0][v] + sums[1][v]) + (sums[2][v] + sums[3][v]);
    scale_columns(block, sums[0], channel, 1, vectors);
    int64_t left = block->channels - channel;
    finish_channels(block, sums[0][0], channel, vectors == 1 ? left : tac_min64(left, VEC_LANES));
    if (vectors == 2 && left > VEC_LANES)
        finish_channels(block, sums[0][1], channel + VEC_LANES,
                        tac_min64(left - VEC_LANES, VEC_LANES));
}

void TAC_ISA(tac_single_narrow_block)(const tac_block *block, int64_t positions) TAC_RT
{
    (void)positions;
    fill_panel(block, tac_locate(&block->weights, 0), 0, VEC_LANES);
}

void TAC_ISA(tac_single_wide_block)(const tac_block *block, int64_t positions) TAC_RT
{
    (void)positions;
    const float *panel = tac_locate(&block->weights, 0);
    for (int64_t channel = 0; channel < block->channels; channel += TAC_PANEL) {
        fill_panel(block, panel, channel, TAC_PANEL);
        panel += block->weights.pitch;
    }
}

/* Runs that are contiguous go by vectors, and the others by numbers. */
void TAC_ISA(tac_single_dot_block)(const tac_block *block, int64_t positions) TAC_RT
{
    (void)positions;
    vec sums[SETS][2] = {0}, along = vec_zero();
    for (const tac_conv_run *run = block->runs; run < block->runs_end;) {
        const float *inputs = tac_locate(&run->inputs, 0);
        const float *weights = tac_locate(&block->weights, 0) + run->weights;
        if (run->step != 1) {
            add_long_runs(sums, run, weights, 1);
            run = run->unlike;
            continue;
        }
        int64_t k = 0, count = run++->count;
        for (; k + VEC_LANES <= count; k += VEC_LANES)
            along = vec_fma(vec_load(inputs + k), vec_load(weights + k), along);
        if (k < count)
            along = vec_fma(vec_load_first(inputs + k, count - k),
                            vec_load_first(weights + k, count - k), along);
    }
    vec total = (sums[0][0] + sums[1][0]) + (sums[2][0] + sums[3][0]) + vec_sum(along);
    total += block->bias ? *block->bias : 0;
    scale_rows(block, &total, 0, 1, 1);
    finish_channels(block, total, 0, 1);
}
