/* Tiles whose vectors run along channels, with a row for each position. */
#include "kernels/vector/tile_ends.h"

TAC_INLINE void start_tile(tac_conv_kind kind, const tac_block *block, vec *sums, int64_t channel,
                           int rows, int vectors)
{
    TAC_UNROLLED(v, vectors) {
        vec bias = kind == TAC_CONV_MAX_POOL || !block->bias
                       ? no_sum(kind)
                       : vec_load(block->bias + channel + v * VEC_LANES);
        TAC_UNROLLED(r, rows)
            sums[r * vectors + v] = bias;
    }
}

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
    start_tile(TAC_CONV_DENSE, block, sums, channel, rows, vectors);
    TAC_UNROLLED(i, TILE_MOST)
        if (i >= size)
            sums[i] = vec_zero();

    int64_t width = vectors == 2 ? TAC_PANEL : block->width;
    for (const tac_run *run = block->runs; run < block->runs_end; run++) {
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
    finish_tile(block, sums, position, channel, rows, vectors,
                tac_min64(block->channels - channel - (vectors - 1) * VEC_LANES, VEC_LANES));
}

/* Neighbouring positions share most of a window, so each input is loaded once for all of them. */
TAC_INLINE void slide_window(vec *sums, const float *inputs, int64_t pitch, const float *weights,
                             int64_t width, int rows, int vectors, int taps)
{
    TAC_UNROLLED(v, vectors) {
        vec w[5];
        TAC_UNROLLED(k, taps)
            w[k] = vec_load(weights + k * width + v * VEC_LANES);
        TAC_UNROLLED(i, rows + taps - 1) {
            vec x = vec_in_register(vec_load(inputs + i * pitch + v * VEC_LANES));
            TAC_UNROLLED(k, taps)
                if (i - k >= 0 && i - k < rows)
                    sums[(i - k) * vectors + v] = vec_fma(x, w[k], sums[(i - k) * vectors + v]);
        }
    }
}

/* Only a tile of one vector may be partial. */
TAC_INLINE void depthwise_tile(tac_conv_kind kind, const tac_block *block, const float *panel,
                               int64_t channel, int64_t position, int rows, int vectors)
{
    vec sums[TILE_MOST];
    start_tile(kind, block, sums, channel, rows, vectors);
    int64_t lanes = vectors == 1 ? tac_min64(block->channels - channel, VEC_LANES) : VEC_LANES;
    for (const tac_run *run = block->runs; run < block->runs_end; run++) {
        const float *inputs = tac_locate(&run->inputs, position) + channel;
        const float *weights = panel + run->weights;
        int64_t pitch = run->inputs.pitch;
        if (kind == TAC_CONV_DEPTHWISE && rows > 1 && lanes == VEC_LANES && run->step == pitch &&
            (run->count == 3 || run->count == 5)) {
            if (run->count == 3)
                slide_window(sums, inputs, pitch, weights, block->width, rows, vectors, 3);
            else
                slide_window(sums, inputs, pitch, weights, block->width, rows, vectors, 5);
            continue;
        }
        TAC_NOT_UNROLLED
        for (int64_t k = 0; k < run->count; k++, inputs += run->step, weights += block->width) {
            TAC_UNROLLED(v, vectors) {
                vec w = vec_load(weights + v * VEC_LANES);
                TAC_UNROLLED(r, rows) {
                    const float *p = inputs + r * pitch + v * VEC_LANES;
                    vec x = vectors == 1 ? vec_load_first(p, lanes) : vec_load(p);
                    sums[r * vectors + v] = accumulate(kind, x, w, sums[r * vectors + v]);
                }
            }
        }
    }
    finish_tile(block, sums, position, channel, rows, vectors, lanes);
}

#define DEFINE_TILE(name, kind, rows, vectors)                                                     \
    static void name##_##rows##x##vectors(const tac_block *block, const float *weights,            \
                                          int64_t channel, int64_t begin, int64_t end) TAC_RT      \
    {                                                                                              \
        for (int64_t position = begin; position < end; position += (rows))                         \
            if ((kind) == TAC_CONV_DENSE)                                                          \
                dense_tile(block, weights, channel, position, rows, vectors);                      \
            else                                                                                   \
                depthwise_tile(kind, block, weights, channel, position, rows, vectors);            \
    }
#define DEFINE_TILES(name, kind, rows)                                                             \
    DEFINE_TILE(name, kind, rows, 1) DEFINE_TILE(name, kind, rows, 2)

// clang-format off
DEFINE_TILES(dense, TAC_CONV_DENSE, 1)
DEFINE_TILES(dense, TAC_CONV_DENSE, 2)
DEFINE_TILES(dense, TAC_CONV_DENSE, 3)
DEFINE_TILES(dense, TAC_CONV_DENSE, 4)
DEFINE_TILES(dense, TAC_CONV_DENSE, 5)
DEFINE_TILES(dense, TAC_CONV_DENSE, 6)
DEFINE_TILE(dense, TAC_CONV_DENSE, 7, 1)
DEFINE_TILE(dense, TAC_CONV_DENSE, 8, 1)
DEFINE_TILES(depthwise, TAC_CONV_DEPTHWISE, 1)
DEFINE_TILES(depthwise, TAC_CONV_DEPTHWISE, 4)
DEFINE_TILE(depthwise, TAC_CONV_DEPTHWISE, 1, 4)
DEFINE_TILES(pool, TAC_CONV_MAX_POOL, 1)
DEFINE_TILES(pool, TAC_CONV_MAX_POOL, 4)
DEFINE_TILE(pool, TAC_CONV_MAX_POOL, 1, 4)

/* By rows. */
static tile_fn *const narrow_tiles[] = {NULL, dense_1x1, dense_2x1, dense_3x1, dense_4x1,
                                        dense_5x1, dense_6x1, dense_7x1, dense_8x1};
static tile_fn *const wide_tiles[] = {NULL, dense_1x2, dense_2x2, dense_3x2, dense_4x2,
                                      dense_5x2, dense_6x2};
// clang-format on

/* What the tallest tile leaves over is shared between the last two, so that neither is tiny. */
TAC_INLINE void fill_panel(const tac_block *block, const float *panel, int64_t channel,
                           tile_fn *const *tiles, int64_t tallest)
{
    int64_t count = block->positions;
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

static void dense_block(const tac_block *block) TAC_RT
{
    const float *panel = tac_locate(&block->weights, 0);
    int64_t channel = 0;
    for (; block->channels - channel > VEC_LANES;
         channel += TAC_PANEL, panel += block->weights.pitch)
        fill_panel(block, panel, channel, wide_tiles, 6);
    if (channel < block->channels)
        fill_panel(block, panel, channel, narrow_tiles, 8);
}

/* `tiles` are 4x2, 4x1, 1x4, 1x2 and 1x1. Channels go innermost, as memory does. */
TAC_INLINE void fill_depthwise(const tac_block *block, tile_fn *const *tiles)
{
    const float *weights = tac_locate(&block->weights, 0);
    int64_t at = 0, channels = block->channels;
    int64_t stretch = channels <= TAC_PANEL ? block->positions : 16;
    while (block->positions - at >= 4) {
        int64_t end = at + tac_min64(stretch, block->positions - at) / 4 * 4;
        for (int64_t channel = 0; channel < channels;) {
            bool wide = channels - channel >= TAC_PANEL;
            tiles[wide ? 0 : 1](block, weights + channel, channel, at, end);
            channel += wide ? TAC_PANEL : VEC_LANES;
        }
        at = end;
    }
    for (int64_t channel = 0; at < block->positions && channel < channels;) {
        int size = channels - channel >= 2 * TAC_PANEL ? 0
                   : channels - channel >= TAC_PANEL   ? 1
                                                       : 2;
        tiles[2 + size](block, weights + channel, channel, at, block->positions);
        channel += 2 * TAC_PANEL >> size;
    }
}

static tile_fn *const depthwise_tiles[] = {depthwise_4x2, depthwise_4x1, depthwise_1x4,
                                           depthwise_1x2, depthwise_1x1};

static void depthwise_block(const tac_block *block) TAC_RT
{
    fill_depthwise(block, depthwise_tiles);
}

static tile_fn *const pool_tiles[] = {pool_4x2, pool_4x1, pool_1x4, pool_1x2, pool_1x1};

static void pool_block(const tac_block *block) TAC_RT
{
    fill_depthwise(block, pool_tiles);
}

tac_block_fn *const TAC_ISA(tac_channel_blocks)[3] = {dense_block, depthwise_block, pool_block};
