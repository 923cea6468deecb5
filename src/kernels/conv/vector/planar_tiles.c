/* Tiles whose vectors run along positions, with a row for each channel. They waste no lanes however
 * few the channels are. Only a tile of one vector may be partial. */
#include "kernels/conv/vector/tile_ends.h"

TAC_INLINE vec load_positions(const float *p, int vectors, int64_t lanes)
{
    return vectors == 1 ? vec_load_first(p, lanes) : vec_load(p);
}

/* Holds whichever are fewer in registers, the inputs or the weights, and streams the others. */
TAC_INLINE void add_products(vec *sums, const float *inputs, const float *weights, int rows,
                             int vectors, int64_t lanes)
{
    vec held[3];
    if (vectors <= rows) {
        TAC_UNROLLED(v, vectors)
            held[v] = load_positions(inputs + v * VEC_LANES, vectors, lanes);
        TAC_UNROLLED(r, rows) {
            vec w = vec_splat(weights[r]);
            TAC_UNROLLED(v, vectors)
                sums[r * vectors + v] = vec_fma(held[v], w, sums[r * vectors + v]);
        }
    } else {
        TAC_UNROLLED(r, rows)
            held[r] = vec_splat(weights[r]);
        TAC_UNROLLED(v, vectors) {
            vec x = vec_in_register(vec_load(inputs + v * VEC_LANES));
            TAC_UNROLLED(r, rows)
                sums[r * vectors + v] = vec_fma(x, held[r], sums[r * vectors + v]);
        }
    }
}

TAC_INLINE void add_own_products(tac_conv_kind kind, vec *sums, const float *inputs, int64_t pitch,
                                 const float *weights, int rows, int vectors, int64_t lanes)
{
    TAC_UNROLLED(r, rows) {
        vec w = vec_splat(weights[r]);
        TAC_UNROLLED(v, vectors) {
            vec x = load_positions(inputs + r * pitch + v * VEC_LANES, vectors, lanes);
            sums[r * vectors + v] = accumulate(kind, x, w, sums[r * vectors + v]);
        }
    }
}

TAC_INLINE void planar_tile(tac_conv_kind kind, const tac_block *block, const float *panel,
                            int64_t channel, int64_t position, int64_t end, int rows, int vectors)
{
    vec sums[TILE_MOST];
    TAC_UNROLLED(r, rows) {
        vec bias = kind == TAC_CONV_MAX_POOL || !block->bias ? no_sum(kind)
                                                             : vec_splat(block->bias[channel + r]);
        TAC_UNROLLED(v, vectors)
            sums[r * vectors + v] = bias;
    }

    int64_t lanes = vectors == 1 ? tac_min64(end - position, VEC_LANES) : VEC_LANES;
    for (const tac_conv_run *run = block->runs; run < block->runs_end; run++) {
        const float *inputs =
            tac_locate(&run->inputs, kind == TAC_CONV_DENSE ? 0 : channel) + position;
        const float *weights = panel + run->weights;
        TAC_NOT_UNROLLED
        for (int64_t k = run->count; k > 0; k--, inputs += run->step, weights += block->width) {
            if (kind == TAC_CONV_DENSE)
                add_products(sums, inputs, weights, rows, vectors, lanes);
            else
                add_own_products(kind, sums, inputs, run->inputs.pitch, weights, rows, vectors,
                                 lanes);
        }
    }
    scale_rows(block, sums, channel, rows, vectors);
    finish_tile(block, sums, channel, position, rows, vectors, lanes);
}

#define DEFINE_TILE(name, kind, rows, vectors)                                                     \
    static void name##_##rows##x##vectors(const tac_block *block, const float *weights,            \
                                          int64_t channel, int64_t begin, int64_t end) TAC_RT      \
    {                                                                                              \
        for (int64_t position = begin; position < end; position += (vectors) * VEC_LANES)          \
            planar_tile(kind, block, weights, channel, position, end, rows, vectors);              \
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
DEFINE_TILE(dense, TAC_CONV_DENSE, 4, 3)
DEFINE_TILE(dense, TAC_CONV_DENSE, 1, 4)
DEFINE_TILE(dense, TAC_CONV_DENSE, 2, 4)
DEFINE_TILE(dense, TAC_CONV_DENSE, 3, 4)
DEFINE_TILE(dense, TAC_CONV_DENSE, 1, 8)
DEFINE_TILES(depthwise, TAC_CONV_DEPTHWISE, 1)
DEFINE_TILES(depthwise, TAC_CONV_DEPTHWISE, 4)
DEFINE_TILE(depthwise, TAC_CONV_DEPTHWISE, 1, 8)
DEFINE_TILES(pool, TAC_CONV_MAX_POOL, 1)
DEFINE_TILES(pool, TAC_CONV_MAX_POOL, 4)

/* By rows, and then for each of these numbers of vectors. */
static const int widths[] = {1, 2, 3, 4, 8};
typedef tile_fn *const tile_widths[5];
static tile_widths dense_tiles[] = {
    [1] = {dense_1x1, dense_1x2, NULL, dense_1x4, dense_1x8},
    [2] = {dense_2x1, dense_2x2, NULL, dense_2x4},
    [3] = {dense_3x1, dense_3x2, NULL, dense_3x4},
    [4] = {dense_4x1, dense_4x2, dense_4x3},
    [5] = {dense_5x1, dense_5x2},
    [6] = {dense_6x1, dense_6x2},
};
static tile_widths depthwise_tiles[] = {
    [1] = {depthwise_1x1, depthwise_1x2, NULL, NULL, depthwise_1x8},
    [4] = {depthwise_4x1, depthwise_4x2},
};
static tile_widths pool_tiles[] = {[1] = {pool_1x1, pool_1x2}, [4] = {pool_4x1, pool_4x2}};
// clang-format on

TAC_INLINE void fill_rows(const tac_block *block, const float *weights, int64_t channel,
                          int64_t positions, tile_widths tiles)
{
    size_t at = 0, left = (size_t)positions / VEC_LANES;
    TAC_UNROLLED(i, 4) {
        size_t width = (size_t)widths[4 - i];
        if (left < width || !tiles[4 - i] || (width == 3 && left == 4))
            continue;
        size_t over = width == 3 && left % 3 == 1 ? 4 : left % width; /* 2 + 2 beats 3 + 1. */
        size_t end = at + (left - over) * VEC_LANES;
        tiles[4 - i](block, weights, channel, (int64_t)at, (int64_t)end);
        at = end;
        left = over;
    }
    if ((int64_t)at < positions)
        tiles[0](block, weights, channel, (int64_t)at, positions);
}

void TAC_ISA(tac_planar_dense_block)(const tac_block *block, int64_t positions) TAC_RT
{
    const float *panel = tac_locate(&block->weights, 0);
    for (int64_t first = 0; first < block->channels;
         first += TAC_PANEL, panel += block->weights.pitch) {
        int64_t count = tac_min64(block->channels - first, TAC_PANEL);
        for (int64_t done = 0, rows; done < count; done += rows) {
            int64_t left = count - done;
            rows = left <= 6 ? left : left < 10 ? (left + 1) / 2 : 6;
            fill_rows(block, panel + done, first + done, positions, dense_tiles[rows]);
        }
    }
}

TAC_INLINE void fill_depthwise(const tac_block *block, int64_t positions, tile_widths *tiles)
{
    for (int64_t channel = 0, rows; channel < block->channels; channel += rows) {
        rows = block->channels - channel >= 4 ? 4 : 1;
        fill_rows(block, tac_locate(&block->weights, 0) + channel, channel, positions, tiles[rows]);
    }
}

void TAC_ISA(tac_planar_depthwise_block)(const tac_block *block, int64_t positions) TAC_RT
{
    fill_depthwise(block, positions, depthwise_tiles);
}

void TAC_ISA(tac_planar_pool_block)(const tac_block *block, int64_t positions) TAC_RT
{
    fill_depthwise(block, positions, pool_tiles);
}
