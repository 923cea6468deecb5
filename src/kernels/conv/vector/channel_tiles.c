/* Dense tiles whose vectors run along channels, with a row for each position. */
#include "kernels/conv/vector/tile_ends.h"

TAC_INLINE void add_products(vec *sums, const float *const *inputs, int64_t at,
                             const float *weights, int rows, int vectors)
{
    vec w[2];
    TAC_UNROLLED(v, vectors)
        w[v] = vec_load(weights + v * VEC_LANES);
    TAC_UNROLLED(r, rows) {
        vec x = vec_splat(inputs[r][at]);
        TAC_UNROLLED(v, vectors)
            sums[r * vectors + v] = vec_fma(x, w[v], sums[r * vectors + v]);
    }
}

/* A small tile keeps several sets of sums, or it would wait on each one's latency. */
TAC_INLINE void dense_tile(const tac_block *block, const float *panel, int64_t channel,
                           int64_t position, int rows, int vectors)
{
    const int size = rows * vectors, sets = size <= 2 ? 4 : size <= 4 ? 2 : 1;
    vec sums[TILE_MOST];
    TAC_FORGET(block);
    TAC_FORGET(channel);
    start_tile(TAC_CONV_DENSE, block, sums, channel, rows, vectors);
    TAC_UNROLLED(i, TILE_MOST)
        if (i >= size)
            sums[i] = vec_zero();

    int64_t width = vectors == 2 ? TAC_PANEL : block->width;
    for (const tac_conv_run *run = block->runs; run < block->runs_end; run++) {
        const float *inputs[8], *weights = panel + run->weights;
        inputs[0] = tac_locate(&run->inputs, position);
        TAC_UNROLLED(r, rows - 1)
            inputs[r + 1] = tac_opaque(inputs[r] + run->inputs.pitch);
        const float *end = weights + run->count * width;
        int64_t at = 0, step = run->step;
        for (; sets > 1 && end - weights >= sets * width;
             weights += sets * width, at += sets * step)
            TAC_UNROLLED(s, sets)
                add_products(sums + s * size, inputs, at + s * step, weights + s * width, rows,
                             vectors);
        TAC_NOT_UNROLLED
        for (; weights < end; weights += width, at += step)
            add_products(sums, inputs, at, weights, rows, vectors);
    }

    TAC_UNROLLED(i, size) {
        if (sets > 1)
            sums[i] += sums[size + i];
        if (sets > 2)
            sums[i] += sums[2 * size + i] + sums[3 * size + i];
    }
    TAC_FORGET(channel);
    scale_columns(block, sums, channel, rows, vectors);
    finish_tile(TAC_CONV_DENSE, block, sums, position, channel, rows, vectors,
                tac_min64(block->channels - channel - (vectors - 1) * VEC_LANES, VEC_LANES));
}

#define DEFINE_TILE(rows, vectors)                                                                 \
    static void dense_##rows##x##vectors(const tac_block *block, const float *weights,             \
                                         int64_t channel, int64_t begin, int64_t end) TAC_RT       \
    {                                                                                              \
        for (int64_t position = begin; position < end; position += (rows))                         \
            dense_tile(block, weights, channel, position, rows, vectors);                          \
    }
#define DEFINE_TILES(rows) DEFINE_TILE(rows, 1) DEFINE_TILE(rows, 2)

// clang-format off
DEFINE_TILES(1)
DEFINE_TILES(2)
DEFINE_TILES(3)
DEFINE_TILES(4)
DEFINE_TILES(5)
DEFINE_TILES(6)
DEFINE_TILE(7, 1)
DEFINE_TILE(8, 1)

/* By rows. */
static tile_fn *const narrow_tiles[] = {NULL, dense_1x1, dense_2x1, dense_3x1, dense_4x1,
                                        dense_5x1, dense_6x1, dense_7x1, dense_8x1};
static tile_fn *const wide_tiles[] = {NULL, dense_1x2, dense_2x2, dense_3x2, dense_4x2,
                                      dense_5x2, dense_6x2};
// clang-format on

/* What the tallest tile leaves over is shared between the last two, so that neither is tiny. */
TAC_INLINE void fill_panel(const tac_block *block, const float *panel, int64_t channel,
                           int64_t count, tile_fn *const *tiles, int64_t tallest)
{
    if (count <= tallest) {
        tiles[count](block, panel, channel, 0, count);
        return;
    }
    int64_t over = count % tallest, rest = over == 0 || over >= 4 ? over : over + tallest;
    int64_t half = rest > tallest ? rest / 2 : 0;
    if (count > rest)
        tiles[tallest](block, panel, channel, 0, count - rest);
    if (half > 0)
        tiles[half](block, panel, channel, count - rest, count - rest + half);
    if (rest > 0)
        tiles[rest - half](block, panel, channel, count - rest + half, count);
}

void TAC_ISA(tac_dense_block)(const tac_block *block, int64_t positions) TAC_RT
{
    const float *panel = tac_locate(&block->weights, 0);
    int64_t channel = 0;
    for (; block->channels - channel > VEC_LANES;
         channel += TAC_PANEL, panel += block->weights.pitch)
        fill_panel(block, panel, channel, positions, wide_tiles, 6);
    if (channel < block->channels)
        fill_panel(block, panel, channel, positions, narrow_tiles, 8);
}
