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
    finish_tile(kind, block, sums, position, channel, rows, vectors, lanes);
}

/* Neighbouring positions share most of a window, so each input is loaded once for all of them. */
TAC_INLINE void sliding_tile(const tac_block *block, const float *panel, int64_t channel,
                             int64_t position, int rows, int taps, int stride)
{
    vec sums[TILE_MOST];
    start_tile(TAC_CONV_DEPTHWISE, block, sums, channel, rows, 1);
    for (const tac_conv_run *run = block->runs; run < block->runs_end; run++) {
        vec w[5];
        TAC_UNROLLED(k, taps)
            w[k] = vec_load(panel + run->weights + k * block->width);
        const float *inputs = tac_locate(&run->inputs, position) + channel;
        TAC_UNROLLED(i, (rows - 1) * stride + taps) {
            vec x = vec_in_register(vec_load(inputs));
            inputs = tac_opaque(inputs + run->step);
            TAC_UNROLLED(k, taps)
                if (i >= k && (i - k) % stride == 0 && (i - k) / stride < rows)
                    sums[(i - k) / stride] = vec_fma(x, w[k], sums[(i - k) / stride]);
        }
    }
    scale_columns(block, sums, channel, rows, 1);
    finish_tile(TAC_CONV_DEPTHWISE, block, sums, position, channel, rows, 1, VEC_LANES);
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
#define DEFINE_SLIDING(rows, taps, stride)                                                         \
    DEFINE_TILE(slide_##rows##_##taps##_##stride, rows,                                            \
                sliding_tile(block, weights, channel, position, rows, taps, stride))

typedef struct any_tiles {
    tile_fn *wide, *narrow, *single[3];
} any_tiles;

DEFINE_KIND(depthwise, TAC_CONV_DEPTHWISE)
DEFINE_KIND(pool, TAC_CONV_MAX_POOL)
DEFINE_SLIDING(8, 3, 1)
DEFINE_SLIDING(8, 3, 2)
DEFINE_SLIDING(8, 5, 1)
DEFINE_SLIDING(8, 5, 2)
// clang-format on

/* Fills the positions from `at` up to `last`. */
TAC_INLINE void fill_any(const tac_block *block, const any_tiles *tiles, int64_t at, int64_t last)
{
    const float *weights = tac_locate(&block->weights, 0);
    int64_t channels = block->channels;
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

static tile_fn *const sliding_tiles[2][2] = {{slide_8_3_1, slide_8_3_2},
                                             {slide_8_5_1, slide_8_5_2}};

/* The tile that slides over all the runs, or NULL. */
static tile_fn *find_sliding_tile(const tac_block *block)
{
    const tac_conv_run *first = block->runs;
    if (first == block->runs_end || (first->count != 3 && first->count != 5))
        return NULL;
    int64_t stride = first->inputs.pitch == first->step ? 1 : 2;
    for (const tac_conv_run *run = first; run < block->runs_end; run++)
        if (run->count != first->count || run->inputs.pitch != stride * run->step)
            return NULL;
    return sliding_tiles[first->count == 5][stride - 1];
}

void TAC_ISA(tac_depthwise_block)(const tac_block *block, int64_t positions) TAC_RT
{
    tile_fn *slide = positions >= 8 ? find_sliding_tile(block) : NULL;
    int64_t slid = slide ? positions / 8 * 8 : 0;
    int64_t whole = block->channels / VEC_LANES * VEC_LANES;
    for (int64_t at = 0; at < slid; at += STRETCH) {
        int64_t end = tac_min64(at + STRETCH, slid);
        for (int64_t channel = 0; channel < whole; channel += VEC_LANES)
            slide(block, tac_locate(&block->weights, 0) + channel, channel, at, end);
        if (whole < block->channels)
            depthwise_4x1(block, tac_locate(&block->weights, 0) + whole, whole, at, end);
    }
    fill_any(block, &depthwise_tiles, slid, positions);
}

void TAC_ISA(tac_pool_block)(const tac_block *block, int64_t positions) TAC_RT
{
    fill_any(block, &pool_tiles, 0, positions);
}
