/* Depthwise tiles for the usual windows, with vectors along channels. Neighbouring positions share
 * most of a window, so each input is loaded once for all of them. Unlike the other tiles these step
 * over the padding themselves, since a small image is mostly border. */
#include "kernels/conv/vector/tile_ends.h"

enum { MOST_TAPS = 7, WIDEST = 14 };

/* The positions in a tile: the registers that its weights and one input leave. */
TAC_INLINE int width_for(int taps, int stride)
{
    if (stride > 1) /* Such a tile waits for its loads, however wide it is. */
        return 7;
    return VEC_REGISTERS >= 32 ? WIDEST : taps == 3 ? 10 : 15 - taps;
}

/* Of the tile's inputs, those from `first` up to `end` exist. `first` is within the first window.
 */
typedef struct tile_inputs {
    const float *data;
    int64_t first, end;
} tile_inputs;

TAC_INLINE void add_line(vec *sums, tile_inputs in, int64_t pitch, const float *weights,
                         int64_t weight_pitch, int taps, int stride, bool is_full)
{
    const int width = width_for(taps, stride);
    vec w[MOST_TAPS];
    TAC_UNROLLED(k, taps) {
        w[k] = vec_load(weights);
        weights = tac_opaque(weights + weight_pitch);
    }
    TAC_FORGET(in.first);
    TAC_FORGET(in.end);
    TAC_UNROLLED(i, (width - 1) * stride + taps) {
        if ((!is_full || i > (width - 1) * stride) && __builtin_expect(i >= in.end, false))
            break;
        if (i < taps - 1 && __builtin_expect(i < in.first, false))
            continue;
        vec x = vec_in_register(vec_load(in.data));
        in.data = tac_opaque(in.data + pitch);
        TAC_UNROLLED(k, taps)
            if (i >= k && (i - k) % stride == 0 && (i - k) / stride < width)
                sums[(i - k) / stride] = vec_fma(x, w[k], sums[(i - k) / stride]);
    }
}

/* In a full tile, every window's first input is before the end. */
TAC_INLINE void add_lines(vec *sums, tile_inputs line, const tac_sliding_window *w, int64_t channel,
                          int taps, int stride, bool is_full)
{
    const float *weights = w->weights + channel;
    TAC_NOT_UNROLLED
    for (int64_t left = w->lines; left > 0; left--) {
        add_line(sums, line, w->pitch, weights, w->weight_pitch, taps, stride, is_full);
        line.data += w->line_pitch;
        weights += w->line_weights;
    }
}

static TAC_NOINLINE void finish_spilled(const tac_block *block, vec *sums, int64_t position,
                                        int64_t channel, int64_t count)
{
    for (int64_t i = 0; block->scale && i < count; i++)
        scale_columns(block, &sums[i], channel, 1, 1);
    TAC_ISA(tac_finish_sums)(block, sums, position, channel, count, VEC_LANES);
}

TAC_INLINE void finish_positions(const tac_block *block, bool only_clamps, vec *sums,
                                 int64_t position, int64_t channel, int64_t count, int width)
{
    if (!only_clamps) {
        vec spilled[WIDEST];
        TAC_UNROLLED(i, width)
            spilled[i] = sums[i];
        finish_spilled(block, spilled, position, channel, count);
        return;
    }
    if (block->activation.kind == TAC_ACTIVATE_CLAMP)
        activate_inline(SHORT_ENDS, sums, width, &block->activation);
    float *to = tac_locate(&block->result, position) + channel;
    int64_t pitch = block->result.pitch;
    TAC_UNROLLED(i, width) {
        vec_store(to, sums[i]);
        if (__builtin_expect(i + 1 == count, false))
            break;
        to = (float *)tac_opaque(to + pitch);
    }
}

TAC_INLINE void slide(const tac_block *block, const tac_sliding_window *window, int64_t positions,
                      int taps, int stride)
{
    const int width = width_for(taps, stride);
    const tac_sliding_window w = *window;
    bool only_clamps = block->activation.kind <= TAC_ACTIVATE_CLAMP && !block->scale &&
                       !block->residual.origin && !block->addend.origin;
    int64_t last = block->channels - VEC_LANES;
    for (int64_t at = 0, count; at < positions; at += count) {
        /* The last two tiles share what is left, so that neither waits on a few sums. */
        count = positions - at;
        count = count <= width ? count : count < 2 * width ? count / 2 : width;
        int64_t first = tac_max64(w.first - at * stride, 0);
        int64_t end = tac_min64(w.end - at * stride, (count - 1) * stride + taps);
        const float *inputs =
            w.inputs + (first < end ? at * stride + first - w.first : 0) * w.pitch;
        for (int64_t next = 0; next < block->channels; next += VEC_LANES) {
            int64_t channel = tac_min64(next, last);
            vec sums[WIDEST];
            start_tile(TAC_CONV_DEPTHWISE, block, sums, channel, width, 1);
            tile_inputs line = {inputs + channel, first, end};
            /* With so few products for each input, NEON has no time to ask whether each exists. */
            if (VEC_MULTIPLIES_BY_LANE && end > (width - 1) * stride)
                add_lines(sums, line, &w, channel, taps, stride, true);
            else
                add_lines(sums, line, &w, channel, taps, stride, false);
            finish_positions(block, only_clamps, sums, at, channel, count, width);
        }
    }
}

#define DEFINE_SLIDING(taps, stride)                                                               \
    static void slide_##taps##_##stride(const tac_block *block, const tac_sliding_window *window,  \
                                        int64_t positions) TAC_RT                                  \
    {                                                                                              \
        slide(block, window, positions, taps, stride);                                             \
    }

// clang-format off
DEFINE_SLIDING(3, 1)
DEFINE_SLIDING(3, 2)
DEFINE_SLIDING(5, 1)
DEFINE_SLIDING(5, 2)
DEFINE_SLIDING(7, 1)

static tac_sliding_fn *const tiles[MOST_TAPS + 1][2] = {
    [3] = {slide_3_1, slide_3_2}, [5] = {slide_5_1, slide_5_2}, [7] = {slide_7_1}};
// clang-format on

tac_sliding_fn *TAC_ISA(tac_find_sliding_tile)(int64_t taps, int64_t stride) TAC_RT
{
    return taps <= MOST_TAPS && stride <= 2 ? tiles[taps][stride - 1] : NULL;
}
