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
    sums = activate_vector(sums, &block->activation);
    if (block->addend.origin) {
        if (block->kept.origin)
            store_channels(&block->kept, channel, count, sums);
        sums += load_channels(&block->addend, channel, count);
    }
    store_channels(&block->result, channel, count, sums);
}

TAC_INLINE int64_t lanes_of(int64_t left, int vector)
{
    return tac_min64(left - vector * VEC_LANES, VEC_LANES);
}

/* `left` channels remain from `channel` on. */
TAC_INLINE void add_residual(const tac_block *block, vec *sums, int64_t channel, int64_t left,
                             int vectors)
{
    TAC_UNROLLED(v, vectors)
        if (block->residual.origin && (v == 0 || left > VEC_LANES))
            sums[v] += load_channels(&block->residual, channel + v * VEC_LANES, lanes_of(left, v));
}

/* What is not scaled goes in first, off the path from the newest input to the result. */
TAC_INLINE void start_sums(const tac_block *block, vec (*sums)[2], int64_t channel, int64_t left,
                           int vectors)
{
    TAC_UNROLLED(s, SETS)
        TAC_UNROLLED(v, vectors)
            sums[s][v] = vec_splat(-0.0F);
    start_tile(TAC_CONV_DENSE, block, sums[0], channel, 1, vectors);
    if (!block->scale)
        add_residual(block, sums[1], channel, left, vectors);
}

TAC_INLINE void finish_sums(const tac_block *block, vec (*sums)[2], int64_t channel, int64_t left,
                            int vectors)
{
    TAC_UNROLLED(v, vectors)
        sums[0][v] = (sums[0][v] + sums[1][v]) + (sums[2][v] + sums[3][v]);
    if (__builtin_expect(block->scale != NULL, false)) {
        scale_columns(block, sums[0], channel, 1, vectors);
        add_residual(block, sums[0], channel, left, vectors);
    }
    TAC_UNROLLED(v, vectors)
        if (v == 0 || left > VEC_LANES)
            finish_channels(block, sums[0][v], channel + v * VEC_LANES, lanes_of(left, v));
}

TAC_INLINE void fill_panel(const tac_block *block, const float *panel, int64_t channel, int width)
{
    vec sums[SETS][2];
    start_sums(block, sums, channel, block->channels - channel, vectors_in(width));
    for (const tac_conv_run *run = block->runs; run < block->runs_end; run = run->unlike)
        add_long_runs(sums, run, panel + run->weights, width);
    finish_sums(block, sums, channel, block->channels - channel, vectors_in(width));
}

TAC_INLINE bool suits_square(const tac_block *block)
{
    return !block->scale && block->activation.kind <= TAC_ACTIVATE_TANH;
}

/* A layer whose taps have as many inputs as it has channels, or else one, as in a residual stack.
 * With that number a constant, little is left but the sums. */
TAC_INLINE void fill_square(const tac_block *block, int channels)
{
    const int width = channels > VEC_LANES ? TAC_PANEL : VEC_LANES;
    const float *panel = tac_locate(&block->weights, 0);
    vec sums[SETS][2];
    if (!suits_square(block)) /* tac_find_square_tile has seen to it. */
        __builtin_unreachable();
    start_sums(block, sums, 0, channels, vectors_in(width));
    const tac_conv_run *run = block->runs;
    do {
        if (run->count == 1)
            add_short_runs(sums, run, panel + run->weights, 1, width);
        else
            add_short_runs(sums, run, panel + run->weights, channels, width);
        run = run->unlike;
    } while (run < block->runs_end);
    finish_sums(block, sums, 0, channels, vectors_in(width));
}

#define SQUARE_SIZES(X) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(12) X(16)
#define DEFINE_SQUARE(channels)                                                                    \
    static void square_##channels(const tac_block *block, int64_t positions) TAC_RT                \
    {                                                                                              \
        (void)positions;                                                                           \
        if ((channels) <= TAC_PANEL)                                                               \
            fill_square(block, channels);                                                          \
    }
SQUARE_SIZES(DEFINE_SQUARE)
#define SQUARE_ROW(channels) [channels] = square_##channels,
static tac_block_fn *const squares[TAC_MOST_LANES + 1] = {SQUARE_SIZES(SQUARE_ROW)};

tac_block_fn *TAC_ISA(tac_find_square_tile)(const tac_block *block) TAC_RT
{
    bool square = suits_square(block) && block->channels <= tac_min64(TAC_PANEL, TAC_MOST_LANES) &&
                  block->width == tac_round_up(block->channels, VEC_LANES) &&
                  block->runs < block->runs_end;
    for (const tac_conv_run *run = block->runs; run < block->runs_end; run++)
        square &= run->count == 1 || run->count == block->channels;
    return square ? squares[block->channels] : NULL;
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
    add_residual(block, &total, 0, 1, 1);
    finish_channels(block, total, 0, 1);
}
