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
    if (VEC_MULTIPLIES_BY_LANE && rows > 1) { /* The panel of such a tile has whole vectors. */
        TAC_UNROLLED(i, (rows + VEC_LANES - 1) / VEC_LANES)
            held[i] = vec_in_register(vec_load(weights + i * VEC_LANES));
        TAC_UNROLLED(v, vectors) {
            vec x = load_positions(inputs + v * VEC_LANES, vectors, lanes);
            TAC_UNROLLED(r, rows) {
                vec w = vec_splat(held[r / VEC_LANES][r % VEC_LANES]);
                sums[r * vectors + v] = vec_fma(x, w, sums[r * vectors + v]);
            }
        }
    } else if (vectors <= rows) {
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
    TAC_FORGET(block);
    TAC_FORGET(channel);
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
        int64_t step = run->step, width = block->width;
        TAC_NOT_UNROLLED
        for (int64_t k = run->count; k > 0; k--, inputs += step, weights += width) {
            if (kind == TAC_CONV_DENSE)
                add_products(sums, inputs, weights, rows, vectors, lanes);
            else
                add_own_products(kind, sums, inputs, run->inputs.pitch, weights, rows, vectors,
                                 lanes);
        }
    }
    TAC_FORGET(channel);
    scale_rows(block, sums, channel, rows, vectors);
    finish_tile(ends_of(kind), block, sums, channel, position, rows, vectors, lanes);
}

/* Fills as many of its tiles as fit from `position` up to `end`, and returns where they end. */
typedef int64_t planar_fn(const tac_block *block, const float *weights, int64_t channel,
                          int64_t position, int64_t end) TAC_RT;

#define DEFINE_TILE(name, kind, rows, vectors)                                                     \
    static int64_t name##_##rows##x##vectors(const tac_block *block, const float *weights,         \
                                             int64_t channel, int64_t position, int64_t end)       \
        TAC_RT                                                                                     \
    {                                                                                              \
        do {                                                                                       \
            planar_tile(kind, block, weights, channel, position, end, rows, vectors);              \
            position += (vectors) * VEC_LANES;                                                     \
        } while (end - position >= (vectors) * VEC_LANES);                                         \
        return position;                                                                           \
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
DEFINE_TILE(dense, TAC_CONV_DENSE, 8, 1)
DEFINE_TILE(dense, TAC_CONV_DENSE, 4, 3)
DEFINE_TILE(dense, TAC_CONV_DENSE, 1, 4)
DEFINE_TILE(dense, TAC_CONV_DENSE, 2, 4)
DEFINE_TILE(dense, TAC_CONV_DENSE, 3, 4)
DEFINE_TILE(dense, TAC_CONV_DENSE, 1, 8)
#if VEC_MULTIPLIES_BY_LANE
DEFINE_TILE(dense, TAC_CONV_DENSE, 2, 8)
DEFINE_TILE(dense, TAC_CONV_DENSE, 3, 6)
DEFINE_TILE(dense, TAC_CONV_DENSE, 4, 4)
DEFINE_TILE(dense, TAC_CONV_DENSE, 5, 4)
DEFINE_TILE(dense, TAC_CONV_DENSE, 6, 3)
DEFINE_TILE(dense, TAC_CONV_DENSE, 8, 2)
#endif
DEFINE_TILES(depthwise, TAC_CONV_DEPTHWISE, 1)
DEFINE_TILES(depthwise, TAC_CONV_DEPTHWISE, 4)
DEFINE_TILE(depthwise, TAC_CONV_DEPTHWISE, 1, 8)
DEFINE_TILES(pool, TAC_CONV_MAX_POOL, 1)
DEFINE_TILES(pool, TAC_CONV_MAX_POOL, 4)

/* By rows, and then by the whole vectors that are left, up to 8. 2 + 2 beats 3 + 1. */
enum { MOST_VECTORS = 8 };
typedef planar_fn *const tile_widths[MOST_VECTORS + 1];
#define WIDTHS(name, a, b, c, d, e)                                                                \
    {name##x1, name##x1, name##x2, name##x##a, name##x##b, name##x##c, name##x##c, name##x##d, name##x##e}
static tile_widths dense_tiles[] = {
    [1] = WIDTHS(dense_1, 2, 4, 4, 4, 8),
#if VEC_MULTIPLIES_BY_LANE
    [2] = WIDTHS(dense_2, 2, 4, 4, 4, 8),
    [3] = WIDTHS(dense_3, 2, 4, 4, 4, 6),
    [4] = WIDTHS(dense_4, 3, 4, 3, 4, 4),
    [5] = WIDTHS(dense_5, 2, 4, 4, 4, 4),
    [6] = WIDTHS(dense_6, 3, 2, 3, 3, 3),
    [8] = WIDTHS(dense_8, 2, 2, 2, 2, 2),
#else
    [2] = WIDTHS(dense_2, 2, 4, 4, 4, 4),
    [3] = WIDTHS(dense_3, 2, 4, 4, 4, 4),
    [4] = WIDTHS(dense_4, 3, 2, 3, 3, 3),
    [5] = WIDTHS(dense_5, 2, 2, 2, 2, 2),
    [6] = WIDTHS(dense_6, 2, 2, 2, 2, 2),
#endif
};
static tile_widths depthwise_tiles[] = {
    [1] = WIDTHS(depthwise_1, 2, 2, 2, 2, 8),
    [4] = WIDTHS(depthwise_4, 2, 2, 2, 2, 2),
};
static tile_widths pool_tiles[] = {
    [1] = WIDTHS(pool_1, 2, 2, 2, 2, 2),
    [4] = WIDTHS(pool_4, 2, 2, 2, 2, 2),
};
// clang-format on

TAC_INLINE void fill_rows(const tac_block *block, const float *weights, int64_t channel,
                          int64_t positions, tile_widths tiles)
{
    int64_t at = 0;
    do {
        uint64_t left = (uint64_t)(positions - at) / VEC_LANES;
        at = tiles[left < MOST_VECTORS ? left : MOST_VECTORS](block, weights, channel, at,
                                                              positions);
    } while (at < positions);
}

static TAC_NOINLINE void fill_panels(const tac_block *block, int64_t positions)
{
    const float *panel = tac_locate(&block->weights, 0);
    for (int64_t first = 0; first < block->channels;
         first += TAC_PANEL, panel += block->weights.pitch) {
        int64_t count = tac_min64(block->channels - first, TAC_PANEL), done = 0;
        for (; positions <= VEC_LANES && count - done >= 8; done += 8)
            dense_8x1(block, panel + done, first + done, 0, positions);
        for (int64_t rows; done < count; done += rows) {
            int64_t left = count - done;
            bool has_tile = left <= 6 || (VEC_MULTIPLIES_BY_LANE && left == 8);
            rows = has_tile ? left : left < 10 ? (left + 1) / 2 : 6;
            fill_rows(block, panel + done, first + done, positions, dense_tiles[rows]);
        }
    }
}

/* A narrow layer in a short block is only a tile or two, which are worth finding quickly. */
void TAC_ISA(tac_planar_dense_block)(const tac_block *block, int64_t positions) TAC_RT
{
    const float *weights = tac_locate(&block->weights, 0);
    int64_t channels = block->channels, half = channels / 2;
    if (channels <= 6 && (positions <= VEC_LANES || positions == 2 * VEC_LANES)) {
        dense_tiles[channels][(uint64_t)positions / VEC_LANES](block, weights, 0, 0, positions);
    } else if (channels <= tac_min64(12, TAC_PANEL) && positions == 2 * VEC_LANES) {
        dense_tiles[half][2](block, weights, 0, 0, positions);
        dense_tiles[channels - half][2](block, weights + half, half, 0, positions);
    } else {
        fill_panels(block, positions);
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
