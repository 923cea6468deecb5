/* Sampling at any position, from any layout: each tap is placed by the border and read alone. */
#include "kernels/sample/vector/tile.h"

/* Along one axis. Every index is in the image, even for a tap that takes the fill instead. */
typedef struct axis_taps {
    ivec index[MOST_TAPS], inside[MOST_TAPS];
    vec weight[MOST_TAPS];
} axis_taps;

/* One of each axis's. Its offsets count elements of the image, or of Y. */
typedef struct tap {
    vec weight;
    ivec inside;
    int64_t offsets[VEC_LANES];
} tap;

TAC_INLINE ivec choose(ivec mask, ivec if_set, ivec if_clear)
{
    return (ivec)vec_select(mask, (vec)if_set, (vec)if_clear);
}

static ivec fold(ivec index, int32_t size, tac_pad_mode border)
{
    if (border == TAC_PAD_CONSTANT || border == TAC_PAD_EDGE || size == 1)
        return choose(index < size, index & (index > 0), (ivec){0} + (size - 1));
    int32_t period = border == TAC_PAD_WRAP ? size : 2 * (size - (border == TAC_PAD_REFLECT));
    /* The quotient may be one too many or too few. */
    vec periods = vec_floor(__builtin_convertvector(index, vec) / (float)period);
    index -= __builtin_convertvector(periods, ivec) * period;
    index += (period & (index < 0)) - (period & (index >= period));
    return choose(index < size, index, period - (border == TAC_PAD_SYMMETRIC) - index);
}

static void place_taps(axis_taps *taps, const tac_sample_tile *tile, int axis, int64_t at)
{
    vec position = vec_load(tile->positions[axis] + at);
    ivec is_number = ~vec_is_nan(position);
    position = vec_clamp((vec)((ivec)position & is_number), -TAC_SAMPLE_REACH, TAC_SAMPLE_REACH);
    vec first = first_tap(position, tile->taps);
    weigh_taps(taps->weight, position - first, tile->taps);
    for (int i = 0; i < tile->taps; i++) {
        ivec index = __builtin_convertvector(first, ivec) + i;
        taps->index[i] = fold(index, tile->size[axis], tile->how->border);
        taps->inside[i] = is_number;
        if (tile->how->border == TAC_PAD_CONSTANT)
            taps->inside[i] &= taps->index[i] == index;
    }
}

static void locate(int64_t *offsets, const tac_picture *plane, ivec columns, ivec rows)
{
    int32_t x[VEC_LANES], y[VEC_LANES];
    memcpy(x, &columns, sizeof x);
    memcpy(y, &rows, sizeof y);
    for (int i = 0; i < VEC_LANES; i++)
        offsets[i] = x[i] * plane->column_stride + y[i] * plane->row_stride;
}

static TAC_NOINLINE vec gather(const char *data, tac_dtype dtype, const int64_t *offsets)
{
    if (dtype == TAC_F32) {
        vec floats = vec_zero();
        TAC_UNROLLED(i, VEC_LANES)
            floats[i] = ((const float *)data)[offsets[i]];
        return floats;
    }
    if (dtype == TAC_U8) {
        ivec bits = {0};
        TAC_UNROLLED(i, VEC_LANES)
            bits[i] = ((const uint8_t *)data)[offsets[i]];
        return __builtin_convertvector(bits, vec);
    }
    uint16_t words[VEC_LANES];
    for (int i = 0; i < VEC_LANES; i++)
        words[i] = ((const uint16_t *)data)[offsets[i]];
    return dtype == TAC_F16 ? vec_load_f16(words) : vec_load_as(words, 0, TAC_U16);
}

static void sum_channels(const tac_sample_tile *tile, int64_t at, const tap *taps, int count)
{
    const tac_picture *from = &tile->from.y;
    vec fill = vec_splat(tile->how->fill), gain = vec_splat(tile->how->gain);
    for (int64_t channel = 0; channel < from->channels; channel++) {
        const char *data = from->data + channel * from->channel_stride * tac_item_size(from->dtype);
        vec sum = vec_zero();
        for (const tap *t = taps; t < taps + count; t++)
            sum = vec_fma(vec_select(t->inside, gather(data, from->dtype, t->offsets) * gain, fill),
                          t->weight, sum);
        vec_store(tile->to + channel * tile->pitch + at, sum);
    }
}

/* Vectors lie along the channels, which are neighbouring floats. */
static void sum_pixels(const tac_sample_tile *tile, int64_t at, const tap *taps, int count)
{
    const float *data = (const float *)tile->from.y.data;
    int64_t channels = tile->from.y.channels;
    vec fill = vec_splat(tile->how->fill), gain = vec_splat(tile->how->gain);
    for (int lane = 0; lane < VEC_LANES; lane++) {
        for (int64_t channel = 0; channel < channels; channel += VEC_LANES) {
            int64_t width = tac_min64(channels - channel, VEC_LANES);
            vec sum = vec_zero();
            for (const tap *t = taps; t < taps + count; t++) {
                const float *pixel = data + t->offsets[lane] + channel;
                sum = vec_fma(t->inside[lane] ? vec_load_first(pixel, width) * gain : fill,
                              vec_splat(t->weight[lane]), sum);
            }
            vec_store(tile->to + (at + lane) * channels + channel, sum);
        }
    }
}

static void sum_colours(const tac_sample_tile *tile, int64_t at, const tap *taps, int count,
                        const axis_taps *axes)
{
    const tac_yuv_picture *from = &tile->from;
    const tac_picture *planes[] = {&from->y, &from->u, &from->v};
    vec sums[3] = {0};
    for (int i = 0; i < count; i++) {
        ivec columns = axes[X].index[i % tile->taps] + (int32_t)from->column_phase;
        ivec rows = axes[Y].index[i / tile->taps] + (int32_t)from->row_phase;
        vec samples[3];
        for (int p = 0; p < 3; p++) {
            int64_t offsets[VEC_LANES];
            if (p > 0)
                locate(offsets, planes[p], columns >> from->column_shift, rows >> from->row_shift);
            samples[p] = gather(planes[p]->data, planes[p]->dtype, p ? offsets : taps[i].offsets);
        }
        TAC_UNROLLED(c, 3) {
            vec level = colour_of(&tile->palette, c, samples[0], samples[1], samples[2]);
            sums[c] = vec_fma(vec_select(taps[i].inside, level, vec_splat(tile->how->fill)),
                              taps[i].weight, sums[c]);
        }
    }
    for (int c = 0; c < 3; c++)
        vec_store(tile->to + c * tile->pitch + at, sums[c]);
}

/* Whether some position's taps may reach the image. */
static bool is_near(const tac_sample_tile *tile, int64_t at)
{
    const float reach = (float)MOST_TAPS / 2;
    ivec within = ~(ivec){0};
    TAC_UNROLLED(axis, 2) {
        vec position = vec_load(tile->positions[axis] + at);
        within &= (position > -reach) & (position < (float)tile->size[axis] + reach);
    }
    return vec_any(within);
}

void TAC_ISA(tac_sample_anywhere)(const tac_sample_tile *tile, int64_t at) TAC_RT
{
    if (tile->how->border == TAC_PAD_CONSTANT && !is_near(tile, at)) {
        int64_t channels = tile->from.colours ? 3 : tile->from.y.channels;
        for (int64_t c = 0; c < channels; c++)
            vec_store(tile->to +
                          (tile->by_pixel ? at * channels + c * VEC_LANES : c * tile->pitch + at),
                      vec_splat(tile->how->fill));
        return;
    }

    axis_taps axes[2];
    for (int axis = 0; axis < 2; axis++)
        place_taps(&axes[axis], tile, axis, at);
    tap taps[MOST_TAPS * MOST_TAPS];
    int count = 0;
    for (int row = 0; row < tile->taps; row++) {
        for (int column = 0; column < tile->taps; column++) {
            tap *t = &taps[count++];
            t->weight = axes[X].weight[column] * axes[Y].weight[row];
            t->inside = axes[X].inside[column] & axes[Y].inside[row];
            locate(t->offsets, &tile->from.y, axes[X].index[column], axes[Y].index[row]);
        }
    }
    if (tile->from.colours)
        sum_colours(tile, at, taps, count, axes);
    else if (tile->by_pixel)
        sum_pixels(tile, at, taps, count);
    else
        sum_channels(tile, at, taps, count);
}
