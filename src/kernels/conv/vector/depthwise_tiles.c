/* Depthwise and pooling tiles whose vectors run along channels, with a row for each position. */
#include "kernels/conv/vector/tile_ends.h"

/* Positions whose lines stay in the first-level cache while each vector of channels goes by. */
enum { STRETCH = 32 };

/* Only a tile of one vector may be partial. */
TAC_INLINE void any_tile(tac_conv_kind kind, const tac_block *block, const float *panel,
                         int64_t channel, int64_t position, int rows, int vectors)
{
    vec sums[TILE_MOST];
    start_tile(kind, block, sums, channel, rows, vectors);
    int64_t lanes = vectors == 1 ? tac_min64(block->channels - channel, VEC_LANES) : VEC_LANES;
    for (const tac_conv_run *run = block->runs; run < block->runs_end; run++) {
        const float *inputs = tac_locate(&run->inputs, position) + channel;
        const float *weights = panel + run->weights;
        TAC_NOT_UNROLLED
        for (int64_t k = run->count; k > 0; k--, inputs += run->step, weights += block->width) {
            const float *row = inputs;
            TAC_UNROLLED(r, rows) {
                TAC_UNROLLED(v, vectors) {
                    vec x =
                        vectors == 1 ? vec_load_first(row, lanes) : vec_load(row + v * VEC_LANES);
                    sums[r * vectors + v] = accumulate(kind, x, vec_load(weights + v * VEC_LANES),
                                                       sums[r * vectors + v]);
                }
                row = tac_opaque(row + run->inputs.pitch);
            }
        }
    }
    scale_columns(block, sums, channel, rows, vectors);
    finish_tile(SHORT_ENDS, block, sums, position, channel, rows, vectors, lanes);
}

// clang-format off
#define DEFINE_TILE(name, rows, call)                                                              \
    static void name(const tac_block *block, const float *weights, int64_t channel, int64_t begin, \
                     int64_t end) TAC_RT                                                           \
    {                                                                                              \
        for (int64_t position = begin; position < end; position += (rows))                         \
            call;                                                                                  \
    }
#define DEFINE_ANY(name, kind, rows, vectors)                                                      \
    DEFINE_TILE(name##_##rows##x##vectors, rows,                                                   \
                any_tile(kind, block, weights, channel, position, rows, vectors))
#define DEFINE_KIND(name, kind)                                                                    \
    DEFINE_ANY(name, kind, 4, 2)                                                                   \
    DEFINE_ANY(name, kind, 4, 1)                                                                   \
    DEFINE_ANY(name, kind, 1, 4)                                                                   \
    DEFINE_ANY(name, kind, 1, 2)                                                                   \
    DEFINE_ANY(name, kind, 1, 1)                                                                   \
    static const any_tiles name##_tiles = {                                                        \
        name##_4x2, name##_4x1, {name##_1x4, name##_1x2, name##_1x1}};

typedef struct any_tiles {
    tile_fn *wide, *narrow, *single[3];
} any_tiles;

DEFINE_KIND(depthwise, TAC_CONV_DEPTHWISE)
DEFINE_KIND(pool, TAC_CONV_MAX_POOL)
// clang-format on

static void fill_any(const tac_block *block, const any_tiles *tiles, int64_t last)
{
    const float *weights = tac_locate(&block->weights, 0);
    int64_t channels = block->channels, at = 0;
    while (last - at >= 4) {
        int64_t end = at + tac_min64(STRETCH, last - at) / 4 * 4;
        for (int64_t channel = 0; channel < channels;) {
            bool wide = channels - channel >= TAC_PANEL;
            (wide ? tiles->wide : tiles->narrow)(block, weights + channel, channel, at, end);
            channel += wide ? TAC_PANEL : VEC_LANES;
        }
        at = end;
    }
    for (int64_t channel = 0; at < last && channel < channels;) {
        int size = channels - channel >= 2 * TAC_PANEL ? 0
                   : channels - channel >= TAC_PANEL   ? 1
                                                       : 2;
        tiles->single[size](block, weights + channel, channel, at, last);
        channel += 2 * TAC_PANEL >> size;
    }
}

void TAC_ISA(tac_depthwise_block)(const tac_block *block, int64_t positions) TAC_RT
{
    fill_any(block, &depthwise_tiles, positions);
}

void TAC_ISA(tac_pool_block)(const tac_block *block, int64_t positions) TAC_RT
{
    fill_any(block, &pool_tiles, positions);
}
