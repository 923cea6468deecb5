/* Sampling away from the borders. Two neighbouring pixels are loaded at once, as a window of 8
 * bytes, and a shuffle picks a channel's left and right sample from it. They stay side by side
 * until the last sum. Only the shuffles know the layout. Pixels of several floats are too
 * wide for that, and are blended whole. */
#include "kernels/sample/vector/tile.h"

#if defined(VEC_AVX2) || defined(VEC_NEON)

/* Two floats, or a window, for each lane of a vector. */
typedef struct pairs {
    vec half[2];
} pairs;

#ifdef VEC_AVX2
TAC_INLINE __m256d repeat_window(const char *from)
{
    double window;
    memcpy(&window, from, sizeof window);
    return _mm256_set1_pd(window);
}

TAC_INLINE vec load_half(const char *from, const int32_t *at)
{
    __m256d low = _mm256_blend_pd(repeat_window(from + at[0]), repeat_window(from + at[1]), 2);
    __m256d high = _mm256_blend_pd(repeat_window(from + at[4]), repeat_window(from + at[5]), 8);
    return (vec)_mm256_blend_pd(low, high, 12);
}

TAC_INLINE ivec pick_bytes(vec windows, ivec picks)
{
    return (ivec)_mm256_shuffle_epi8((__m256i)windows, (__m256i)picks);
}

TAC_INLINE pairs pair_up(vec left, vec right)
{
    return (pairs){{_mm256_unpacklo_ps(left, right), _mm256_unpackhi_ps(left, right)}};
}

TAC_INLINE pairs split_pairs(pairs p)
{
    return (pairs){{_mm256_shuffle_ps(p.half[0], p.half[1], 0x88),
                    _mm256_shuffle_ps(p.half[0], p.half[1], 0xdd)}};
}
#else
TAC_INLINE vec load_half(const char *from, const int32_t *at)
{
    const uint8_t *bytes = (const uint8_t *)from;
    return (vec)vcombine_u8(vld1_u8(bytes + at[0]), vld1_u8(bytes + at[1]));
}

TAC_INLINE ivec pick_bytes(vec windows, ivec picks)
{
    return (ivec)vqtbl1q_u8((uint8x16_t)windows, (uint8x16_t)picks);
}

TAC_INLINE pairs pair_up(vec left, vec right)
{
    return (pairs){{vzip1q_f32(left, right), vzip2q_f32(left, right)}};
}

TAC_INLINE pairs split_pairs(pairs p)
{
    return (pairs){{vuzp1q_f32(p.half[0], p.half[1]), vuzp2q_f32(p.half[0], p.half[1])}};
}
#endif

enum { WINDOW = 8, EACH_BYTE = 0x01010101, LONGEST_RUN = 256 };

/* How the windows of a plane are read. Steps count bytes, across the pair and then down. */
typedef struct plane {
    const char *start; /* Of the first pixel's first window. */
    int32_t steps[2];
    int64_t channel_step;
    int64_t ahead;  /* From what this tile reads to what the next one will. */
    int shared;     /* The channels that a window holds: all, or one. */
    int32_t margin; /* Pixels that it may reach past the pair. */
    ivec picks[TAC_MOST_CHANNELS];
} plane;

typedef enum source { INTEGERS, FLOATS, LUMA, YUV, PIXELS } source;

/* Here x is the axis whose pixels lie closer together. */
typedef struct reader {
    const tac_sample_tile *tile;
    const float *positions[2];
    float least[2], greatest[2]; /* First taps. */
    plane main, chroma;
    int32_t phase[2], shift[2];
    source kind;
} reader;

/* Neighbouring positions, all of whose windows are in the image. */
typedef struct run {
    int64_t first, length;
    int32_t offsets[LONGEST_RUN];
    int32_t chroma_offsets[2][LONGEST_RUN]; /* For the first two rows. */
    float beyond[2][LONGEST_RUN];           /* The first taps. */
    float chroma_back[LONGEST_RUN]; /* Taken from the right picks where a pair has one U and V. */
} run;

static bool open_plane(plane *p, const tac_picture *from, int64_t channel_step, int64_t channels,
                       const tac_sample_tile *tile, bool turned)
{
    int64_t item = tac_item_size(from->dtype);
    int64_t across = from->column_stride * item, down = from->row_stride * item;
    if (tac_times(tac_abs64(across), tile->size[X]) + tac_times(tac_abs64(down), tile->size[Y]) >
        INT32_MAX)
        return false;
    int64_t ahead = tile->ahead[X] * across + tile->ahead[Y] * down;
    if (turned)
        tac_swap64(&across, &down);
    *p = (plane){
        from->data, {(int32_t)across, (int32_t)down}, channel_step, ahead + down, .shared = 1};
    if (tile->by_pixel)
        return tile->taps == 2;
    int64_t spare = WINDOW - item - tac_abs64(across);
    if (across == 0 || spare < 0 || from->dtype == TAC_F16)
        return false;

    bool may_share = item < 4 && (tile->taps < MOST_TAPS || tile->from.colours);
    bool fits = may_share && channels <= TAC_MOST_CHANNELS &&
                (channels - 1) * tac_abs64(channel_step) <= spare;
    p->shared = fits ? (int)channels : 1;
    int64_t first = -tac_min64(across, 0) - tac_min64((p->shared - 1) * channel_step, 0);
    p->start -= first;
    p->margin = (int32_t)tac_ceil_div(spare, tac_abs64(across));

    /* A pick with its top bit set gives zero. */
    const int32_t sides[] = {0, 1, 0, 1, 0, 1, 0, 1}, windows[] = {0, 0, 8, 8, 0, 0, 8, 8};
    ivec bytes = (ivec)vec_load(sides) * p->steps[X] + (ivec)vec_load(windows) + (int32_t)first;
    ivec picks =
        (bytes * EACH_BYTE + 0x03020100) | (int32_t)(item < 4 ? 0xc0c0c0c0 << 8 * item : 0);
    for (int c = 0; c < TAC_MOST_CHANNELS; c++)
        p->picks[c] = picks + (c < p->shared ? (int32_t)(c * channel_step) * EACH_BYTE : 0);
    return true;
}

static bool open_chroma(reader *r, bool turned)
{
    const tac_yuv_picture *from = &r->tile->from;
    const tac_picture *u = &from->u, *v = &from->v;
    r->phase[turned] = (int32_t)from->column_phase;
    r->phase[!turned] = (int32_t)from->row_phase;
    r->shift[turned] = from->column_shift;
    r->shift[!turned] = from->row_shift;
    int64_t apart = (int64_t)((uintptr_t)v->data - (uintptr_t)u->data);
    if (u->row_stride != v->row_stride || u->column_stride != v->column_stride ||
        !open_plane(&r->chroma, u, (intptr_t)apart, 2, r->tile, turned))
        return false;
    r->chroma.ahead /= 1 << r->shift[Y];
    float margin = (float)((r->chroma.margin + 1) << r->shift[X]);
    r->least[X] += margin;
    r->greatest[X] -= margin;
    return true;
}

static bool open_reader(reader *r, const tac_sample_tile *tile)
{
    const tac_picture *from = &tile->from.y;
    bool turned = from->row_stride && tac_abs64(from->row_stride) < tac_abs64(from->column_stride);
    r->tile = tile;
    const tac_colours *c = tile->from.colours;
    if (c)
        r->kind = c->red_v != 0 || c->green_u != 0 || c->blue_u != 0 ? YUV : LUMA;
    else
        r->kind = tile->by_pixel ? PIXELS : from->dtype == TAC_F32 ? FLOATS : INTEGERS;
    if ((c && from->dtype == TAC_F32) ||
        !open_plane(&r->main, from, from->channel_stride * tac_item_size(from->dtype),
                    from->channels, tile, turned))
        return false;
    bool backwards = r->main.steps[X] < 0;
    r->positions[X] = tile->positions[turned];
    r->positions[Y] = tile->positions[!turned];
    r->least[X] = (float)(backwards ? r->main.margin : 0);
    r->greatest[X] =
        (float)(tile->size[turned] - tac_max64(tile->taps, 2) - (backwards ? 0 : r->main.margin));
    r->least[Y] = 0;
    r->greatest[Y] = (float)(tile->size[!turned] - tile->taps);
    return r->kind != YUV || open_chroma(r, turned);
}

TAC_INLINE void fetch_ahead(const plane *p, int32_t offset)
{
    tac_prefetch((uintptr_t)p->start + (uintptr_t)(offset + p->ahead));
}

/* Takes as many of `count` positions from `at` as make a run. */
static TAC_NOINLINE void find_run(run *restrict found, const reader *restrict r, int64_t at,
                                  int64_t count)
{
    const float *positions[] = {r->positions[X] + at, r->positions[Y] + at};
    const int taps = r->tile->taps;
    int64_t i = 0;
    for (; i < count; i += VEC_LANES) {
        vec first[2];
        ivec inside = ~(ivec){0};
        TAC_UNROLLED(axis, 2) {
            vec position = vec_load(positions[axis] + i);
            first[axis] = first_tap(position, taps);
            inside &= (first[axis] >= r->least[axis]) & (first[axis] <= r->greatest[axis]);
            vec_store(found->beyond[axis] + i, position - first[axis]);
        }
        if (vec_mask_bits(inside) != (1U << VEC_LANES) - 1)
            break;
        ivec x = __builtin_convertvector(first[X], ivec),
             y = __builtin_convertvector(first[Y], ivec);
        ivec offsets = x * r->main.steps[X] + y * r->main.steps[Y];
        memcpy(found->offsets + i, &offsets, sizeof offsets);
        fetch_ahead(&r->main, offsets[0]);
        if (r->kind != YUV)
            continue;
        x += r->phase[X];
        ivec column = x >> r->shift[X];
        ivec is_shared = column == (x + 1) >> r->shift[X];
        vec_store(found->chroma_back + i, (vec)(is_shared & (r->chroma.steps[X] * EACH_BYTE)));
        TAC_UNROLLED(row, 2) {
            offsets = column * r->chroma.steps[X] +
                      ((y + (r->phase[Y] + row)) >> r->shift[Y]) * r->chroma.steps[Y];
            memcpy(found->chroma_offsets[row] + i, &offsets, sizeof offsets);
        }
        fetch_ahead(&r->chroma, offsets[0]);
    }
    found->first = at;
    found->length = i;
}

TAC_INLINE pairs load_windows(const char *from, const int32_t *offsets)
{
    return (pairs){{load_half(from, offsets), load_half(from, offsets + 2)}};
}

TAC_INLINE vec pick_integers(vec windows, ivec picks)
{
    return __builtin_convertvector(pick_bytes(windows, picks), vec);
}

/* What is known of a blend when it is compiled. Taps of 0 are left to the tile. */
typedef struct form {
    source kind;
    int channels, taps;
} form;

/* The colours of the pairs whose left taps are at this row and column of the taps. */
TAC_INLINE void read_colours(pairs *levels, const reader *r, const run *found, int64_t i, int row,
                             int column, pairs luma)
{
    const plane *p = &r->chroma;
    const char *from = p->start + (int64_t)(column >> r->shift[X]) * p->steps[X] +
                       (int64_t)((row & ~1) >> r->shift[Y]) * p->steps[Y];
    const int32_t *offsets = found->chroma_offsets[row % 2] + i;
    pairs u = load_windows(from, offsets);
    pairs v = p->shared == 2 ? u : load_windows(from + p->channel_step, offsets);
    pairs backs = pair_up(vec_zero(), vec_load(found->chroma_back + i));
    TAC_UNROLLED(h, 2) {
        vec ys = pick_integers(luma.half[h], r->main.picks[0]);
        vec us = pick_integers(u.half[h], p->picks[0] - (ivec)backs.half[h]);
        vec vs = pick_integers(v.half[h], p->picks[1] - (ivec)backs.half[h]);
        TAC_UNROLLED(c, 3)
            levels[c].half[h] = colour_of(&r->tile->palette, c, ys, us, vs);
    }
}

/* Adds such a row of pairs to the sums down the columns, or begins them with it. */
TAC_INLINE void add_row(pairs *sums, const reader *r, const run *found, const char *from, int64_t i,
                        int row, int column, vec weight, form f)
{
    pairs windows = load_windows(from, found->offsets + i), levels[TAC_MOST_CHANNELS];
    pairs weights = pair_up(weight, weight);
    if (f.kind == YUV)
        read_colours(levels, r, found, i, row, column, windows);
    TAC_UNROLLED(c, f.channels) {
        TAC_UNROLLED(h, 2) {
            vec level = f.kind == YUV      ? levels[c].half[h]
                        : f.kind == FLOATS ? (vec)pick_bytes(windows.half[h], r->main.picks[c])
                                           : pick_integers(windows.half[h], r->main.picks[c]);
            if (f.kind == LUMA)
                level = colour_of(&r->tile->palette, 0, level, vec_zero(), vec_zero());
            sums[c].half[h] = f.taps == 1 ? level
                              : f.taps && row == 0
                                  ? level * weights.half[h]
                                  : vec_fma(level, weights.half[h], sums[c].half[h]);
        }
    }
}

/* For the channels from `channel` that share their windows. It may make more than there are. */
TAC_INLINE void blend_pairs(const reader *restrict r, const run *restrict found, int64_t channel,
                            form f)
{
    const int64_t pitch = r->tile->pitch;
    const int taps = f.taps ? f.taps : r->tile->taps;
    const vec gain = vec_splat(r->tile->how->gain);
    const char *top = r->main.start + channel * r->main.channel_step;
    float *restrict to = r->tile->to + channel * pitch + found->first;
    for (int64_t i = 0; i < found->length; i += VEC_LANES) {
        vec across[MOST_TAPS], down[MOST_TAPS], totals[TAC_MOST_CHANNELS] = {0};
        weigh_taps(across, vec_load(found->beyond[X] + i), taps);
        weigh_taps(down, vec_load(found->beyond[Y] + i), taps);
        for (int column = 0; column < taps; column += 2) {
            pairs sums[TAC_MOST_CHANNELS] = {0};
            const char *from = top + (int64_t)column * r->main.steps[X];
            if (f.taps)
                add_row(sums, r, found, from, i, 0, 0, down[0], f);
            for (int row = f.taps > 0; row < taps; row++) {
                const char *line = from + (int64_t)row * r->main.steps[Y];
                TAC_FORGET(line);
                add_row(sums, r, found, line, i, row, column, down[row], f);
            }
            vec left = across[column] * gain, right = across[column + 1] * gain;
            TAC_UNROLLED(c, f.channels) {
                pairs sides = split_pairs(sums[c]);
                vec total = f.taps ? sides.half[0] * left : vec_fma(sides.half[0], left, totals[c]);
                totals[c] = taps == 1 ? total : vec_fma(sides.half[1], right, total);
            }
        }
        TAC_UNROLLED(c, f.channels)
            vec_store(to + c * pitch + i, totals[c]);
    }
}

/* Linear, with vectors along the channels, which are neighbouring floats. */
static TAC_NOINLINE void blend_pixels(const reader *r, const run *found)
{
    const int64_t channels = r->tile->from.y.channels, across = r->main.steps[X],
                  down = r->main.steps[Y];
    const vec gain = vec_splat(r->tile->how->gain);
    /* The last vector of each pixel runs over into the next, and so is stored first. */
    for (int64_t channel = (channels - 1) / VEC_LANES * VEC_LANES; channel >= 0;
         channel -= VEC_LANES) {
        const int64_t width = tac_min64(channels - channel, VEC_LANES);
        const char *start = r->main.start + channel * (int64_t)sizeof(float);
        float *to = r->tile->to + found->first * channels + channel;
        for (int64_t i = 0; i < found->length; i++, to += channels) {
            vec right = vec_splat(found->beyond[X][i]), lower = vec_splat(found->beyond[Y][i]),
                rows[2];
            TAC_UNROLLED(row, 2) {
                const char *left = start + found->offsets[i] + row * down;
                rows[row] = vec_fma(vec_load_first((const float *)(left + across), width), right,
                                    vec_load_first((const float *)left, width) * (1 - right));
            }
            vec_store(to, vec_fma(rows[1], lower, rows[0] * (1 - lower)) * gain);
        }
    }
}

static TAC_NOINLINE void blend_run(const reader *r, const run *found, int64_t channel)
{
    source kind = r->kind;
    int taps = r->tile->taps, shared = kind == INTEGERS ? r->main.shared : 0;
    // clang-format off
    if (kind == PIXELS)                   blend_pixels(r, found);
    else if (kind == YUV && taps == 2)    blend_pairs(r, found, 0, (form){YUV, 3, 2});
    else if (kind == YUV)                 blend_pairs(r, found, 0, (form){YUV, 3, 0});
    else if (kind == FLOATS && taps == 2) blend_pairs(r, found, channel, (form){FLOATS, 1, 2});
    else if (shared == 1 && taps == 2)    blend_pairs(r, found, channel, (form){INTEGERS, 1, 2});
    else if (shared == 3 && taps == 2)    blend_pairs(r, found, 0, (form){INTEGERS, 3, 2});
    else if (shared > 1 && taps == 2)     blend_pairs(r, found, 0, (form){INTEGERS, 4, 2});
    else if (shared > 1 && taps == 1)     blend_pairs(r, found, 0, (form){INTEGERS, 4, 1});
    else                                  blend_pairs(r, found, channel, (form){kind, 1, 0});
    // clang-format on
}

bool TAC_ISA(tac_sample_inside)(const tac_sample_tile *tile) TAC_RT
{
    reader r;
    run found;
    if (!open_reader(&r, tile))
        return false;
    int64_t channels = r.kind == INTEGERS || r.kind == FLOATS ? tile->from.y.channels : 1;
    for (int64_t at = 0; at < tile->pitch; at += tac_max64(found.length, VEC_LANES)) {
        find_run(&found, &r, at, tac_min64(tile->pitch - at, LONGEST_RUN));
        for (int64_t channel = 0; found.length && channel < channels; channel += r.main.shared)
            blend_run(&r, &found, channel);
        if (found.length == 0)
            TAC_ISA(tac_sample_anywhere)(tile, at);
    }
    return true;
}

#else

bool TAC_ISA(tac_sample_inside)(const tac_sample_tile *tile) TAC_RT
{
    (void)tile;
    return false; /* There is no shuffle of bytes. */
}

#endif
