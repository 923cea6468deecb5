/* Everything here writes whole vectors, from the front, so what runs over is overwritten. */
#include "kernels/integer/vector/stage.h"
#include "kernels/loops.h"

enum { Z, Y, X };

/* As tac_quantize does: by division, and with the code 0 for NaN. */
TAC_INLINE bvec quantize(const tac_stager *s, const float *from)
{
    const float beyond = 512;
    ivec steps[4];
    TAC_UNROLLED(v, 4) {
        vec ratio = vec_load(from + v * VEC_LANES) / s->scale;
        steps[v] = vec_to_nearest(vec_select(vec_is_nan(ratio), vec_splat(s->steps_for_nan),
                                             vec_clamp(ratio, -beyond, beyond)));
    }
    return bvec_pack(steps, (int16_t)s->zero + (hvec){0});
}

/* The same, sooner. With fused steps, one correction makes a product with the reciprocal the very
 * quotient (Brisebarre, Muller and Raina, 2004). */
TAC_INLINE bvec quantize_in_range(const tac_stager *s, const float *from, vec reciprocal)
{
    ivec steps[4];
    TAC_UNROLLED(v, 4) {
        vec x = vec_load(from + v * VEC_LANES), near = x * reciprocal;
        steps[v] =
            vec_to_nearest(vec_fma(vec_fma(near, vec_splat(-s->scale), x), reciprocal, near));
    }
    return bvec_pack(steps, (int16_t)s->zero + (hvec){0});
}

/* Up to a vector of inputs that are not a whole one, side by side. */
static TAC_NOINLINE bvec gather(const tac_stager *s, const char *from, int64_t stride,
                                int64_t count)
{
    float gathered[BVEC_BYTES] = {0};
    tac_copy_row((char *)gathered, 1, from, stride, count, s->quantizes ? 4 : 1);
    return s->quantizes ? quantize(s, gathered) : bvec_load(gathered);
}

TAC_INLINE void put(char *to, bvec codes, int64_t item)
{
    if (DOT_DEPTH == 4 || item == 1)
        bvec_store(to, codes);
    else
        bvec_store_words(to, codes);
}

/* Rows whose inputs stay together. The plane's strides count inputs, and `pitch` bytes. */
static void stage_rows(char *to, int64_t pitch, int64_t item, const tac_stager *s, tac_plane from,
                       int64_t rows, int64_t columns)
{
    const bvec flip = bvec_splat(s->flip);
    const int64_t size = s->quantizes ? 4 : 1;
    const int64_t whole = from.column_stride == 1 ? columns - columns % BVEC_BYTES : 0;
    if (!s->quantizes && from.column_stride == 1) {
        for (; rows > 0; rows--, to += pitch, from.data += from.row_stride) {
            for (int64_t at = 0; at < whole; at += BVEC_BYTES)
                put(to + at * item, bvec_load(from.data + at) ^ flip, item);
            if (whole < columns)
                put(to + whole * item, bvec_load_first(from.data + whole, columns - whole) ^ flip,
                    item);
        }
        return;
    }
    /* Where a row has a whole vector, its last overlaps the one before it. */
    const tac_stager own = *s;
    const vec reciprocal = vec_splat(1 / own.scale);
    for (; rows > 0; rows--, to += pitch, from.data += from.row_stride * size) {
        for (int64_t next = 0; whole > 0 && next < columns; next += BVEC_BYTES) {
            int64_t at = tac_min64(next, columns - BVEC_BYTES);
            const float *floats = (const float *)from.data + at;
            bvec codes = VEC_HAS_FMA && own.is_in_range
                             ? quantize_in_range(&own, floats, reciprocal)
                             : quantize(&own, floats);
            put(to + at * item, codes ^ flip, item);
        }
        for (int64_t at = 0; whole == 0 && at < columns; at += BVEC_BYTES)
            put(to + at * item,
                gather(s, from.data + at * from.column_stride * size, from.column_stride,
                       tac_min64(columns - at, BVEC_BYTES)) ^
                    flip,
                item);
    }
}

/* From channels that are each a row. A word of each position is made at a time: the last first,
 * since it may run into the next position. */
static void stage_planar(char *to, int64_t pitch, int64_t item, const tac_stager *s, tac_plane from,
                         int64_t positions)
{
    enum { PIECE = 256 };
    const int64_t in_word = 4 / item;
    char rows[4][PIECE];
    uint32_t words[PIECE];
    for (int64_t first = 0; first < positions; first += PIECE) {
        int64_t count = tac_min64(positions - first, PIECE);
        for (int64_t channel = (s->channels - 1) / in_word * in_word; channel >= 0;
             channel -= in_word) {
            int64_t some = tac_min64(s->channels - channel, in_word);
            stage_rows(rows[0], PIECE, 1, s, tac_plane_from(from, channel, first), some, count);
            for (int64_t at = 0; at < count; at += VEC_LANES) {
                uvec word = {0};
                for (int64_t i = some; i-- > 0;)
                    word = word << (8 * item) | (uvec)vec_widen(&rows[i][at], TAC_U8);
                memcpy(words + at, &word, sizeof word);
            }
            char *place = to + first * pitch + channel * item;
#pragma GCC unroll 4
            for (int64_t at = 0; at < count; at++)
                memcpy(place + at * pitch, &words[at], sizeof *words);
        }
    }
}

static void stage_positions(char *to, const tac_stager *s, const tac_integer_plan *plan,
                            int64_t offset, int64_t count)
{
    const tac_band_axis *x = &plan->axes[X];
    int64_t stride = x->step * x->input_stride, item = plan->item;
    tac_plane from = {(char *)s->data + offset * (s->quantizes ? 4 : 1), stride,
                      s->channels > 1 ? s->channel_stride : 1, s->quantizes ? TAC_F32 : TAC_U8};
    if (from.column_stride == 1 && stride == s->channels && x->pitch == stride * item) {
        stage_rows(to, 0, item, s, from, 1, count * stride);
    } else if (s->channels == 1 || (from.column_stride != 1 && count > 1)) {
        tac_swap64(&from.row_stride, &from.column_stride);
        stage_planar(to, x->pitch, item, s, from, count);
    } else {
        stage_rows(to, x->pitch, item, s, from, count, s->channels);
    }
}

static void pad(char *to, int64_t bytes, const tac_stager *s, int64_t item)
{
    bvec padding = DOT_DEPTH == 2 && item == 2 ? (bvec)((int16_t)s->padding + (hvec){0})
                                               : bvec_splat(s->padding);
    for (int64_t at = 0; at < bytes; at += BVEC_BYTES)
        bvec_store(to + at, padding);
}

/* How many of the staged inputs from `first` on come before input `limit`. */
static int64_t count_before(const tac_band_axis *axis, int64_t first, int64_t limit, int64_t count)
{
    int64_t before = tac_max64(limit - first, 0);
    return tac_min64(axis->step > 1 ? tac_ceil_div(before, axis->step) : before, count);
}

/* `offset` is that of the line in the input, if it is not padding. */
static void stage_line(char *line, const tac_stager *s, const tac_integer_plan *plan,
                       const int64_t *offset, int64_t first, int64_t outputs)
{
    const tac_band_axis *x = &plan->axes[X];
    int64_t width = tac_staged_count(x, outputs);
    for (int64_t piece = 0; piece < x->pieces; piece++, first += x->gap) {
        char *to = line + piece * x->dilation * x->pitch;
        int64_t begin = count_before(x, first, 0, width);
        int64_t end = count_before(x, first, x->inputs, width);
        if (offset && begin < end) {
            pad(to, begin * x->pitch, s, plan->item);
            stage_positions(to + begin * x->pitch, s, plan,
                            *offset + (first + begin * x->step) * x->input_stride, end - begin);
        } else {
            end = 0;
        }
        pad(to + end * x->pitch, (width - end) * x->pitch, s, plan->item);
    }
}

/* Of the staged input `index` along an axis, from the band's first. */
static int64_t input_at(const tac_band_axis *axis, int64_t index)
{
    if (axis->pieces == 1)
        return index * axis->step;
    return index / axis->band * axis->gap + index % axis->band * axis->step;
}

void tac_stage_band(char *band, const tac_stager *s, const tac_integer_plan *plan,
                    const int64_t *first, const int64_t *counts) TAC_RT
{
    const tac_band_axis *z = &plan->axes[Z], *y = &plan->axes[Y];
    int64_t rows = (y->pieces - 1) * y->band + tac_staged_count(y, counts[Y]);
    for (int64_t i = 0; i < z->pieces + z->reach; i++) {
        for (int64_t j = 0; j < rows; j++) {
            int64_t plane = first[Z] + input_at(z, i), row = first[Y] + input_at(y, j);
            bool inside = plane >= 0 && plane < z->inputs && row >= 0 && row < y->inputs;
            int64_t offset = inside ? plane * z->input_stride + row * y->input_stride : 0;
            stage_line(band + i * z->pitch + j * y->pitch, s, plan, inside ? &offset : NULL,
                       first[X], counts[X]);
        }
    }
}

/* The lines of a window that share a word. Padding is a vector that does not move. */
typedef struct line_group {
    const char *data[DOT_DEPTH];
    int64_t moves[DOT_DEPTH]; /* A mask. */
    uint8_t flip;
} line_group;

/* Segments of at least a vector, `stride` apart in the lines and `pitch` once staged. */
static TAC_NOINLINE void interleave(char *words, const line_group *group, int64_t segments,
                                    int64_t bytes, int64_t stride, int64_t pitch)
{
    const line_group g = *group;
    const bvec flip = bvec_splat(g.flip);
    for (int64_t first = 0; segments > 0; segments--, first += stride, words += 4 * pitch) {
        for (int64_t next = 0; next < bytes; next += BVEC_BYTES) {
            int64_t at = tac_min64(next, bytes - BVEC_BYTES);
            bvec codes[DOT_DEPTH];
            ivec made[4];
            TAC_UNROLLED(i, DOT_DEPTH)
                codes[i] = bvec_load(g.data[i] + ((first + at) & g.moves[i])) ^ flip;
            dot_interleave(made, codes);
            TAC_UNROLLED(i, 4)
                bvec_store(words + 4 * at + i * BVEC_BYTES, (bvec)made[i]);
        }
    }
}

/* Where the window's lines run out the last is repeated, and its weights there are 0. */
void tac_interleave_band(char *words, const char *band, const tac_integer_plan *plan, int64_t rows)
    TAC_RT
{
    const int64_t *lines = plan->runs + plan->run_count, bytes = plan->axes[Y].pitch;
    for (int64_t row = 0; row < rows; row++, band += plan->axes[Y].stride * bytes) {
        for (int64_t line = 0; line < plan->lines; line += DOT_DEPTH, words += plan->line_bytes) {
            line_group group = {0};
            for (int i = 0; i < DOT_DEPTH; i++) {
                group.data[i] = band + lines[tac_min64(line + i, plan->lines - 1)];
                group.moves[i] = -1;
            }
            interleave(words, &group, 1, tac_round_up(bytes, BVEC_BYTES), 0, 0);
        }
    }
}

bool tac_interleave_input(char *words, const tac_stager *s, const tac_integer_plan *plan,
                          const tac_conv_window *window, const int64_t *first, int64_t rows,
                          int64_t columns) TAC_RT
{
    const tac_band_axis *z = &plan->axes[Z], *y = &plan->axes[Y], *x = &plan->axes[X];
    const int64_t width = tac_staged_count(x, columns), stride = x->step * x->input_stride;
    const int64_t begin = count_before(x, first[X], 0, width);
    const int64_t end = tac_max64(count_before(x, first[X], x->inputs, width), begin);
    const bool is_flat = stride == s->channels && stride == x->pitch;
    if (s->quantizes || (s->channel_stride != 1 && s->channels > 1) || x->pieces > 1 ||
        s->channels * (is_flat ? end - begin : 1) < BVEC_BYTES)
        return false;

    const bvec padding = bvec_splat(s->padding ^ s->flip);
    for (int64_t row = 0; row < rows; row++) {
        for (int64_t line = 0; line < plan->lines; line += DOT_DEPTH, words += plan->line_bytes) {
            line_group group = {.flip = s->flip};
            for (int i = 0; i < DOT_DEPTH; i++) {
                int64_t plane = line + i, down = tac_take_digit(&plane, window->size[Y]) * y->gap;
                down += first[Y] + row * window->stride[Y];
                plane = first[Z] + plane * z->gap;
                bool inside = line + i < plan->lines && plane >= 0 && plane < z->inputs &&
                              down >= 0 && down < y->inputs && begin < end;
                group.moves[i] = -(int64_t)inside;
                group.data[i] = !inside
                                    ? (const char *)&padding
                                    : s->data + plane * z->input_stride + down * y->input_stride +
                                          (first[X] + begin * x->step) * x->input_stride;
            }
            char *inner = words + 4 * begin * x->pitch;
            pad(words, inner - words, s, 4 / DOT_DEPTH);
            if (is_flat)
                interleave(inner, &group, 1, (end - begin) * stride, 0, 0);
            else
                interleave(inner, &group, end - begin, s->channels, stride, x->pitch);
            pad(words + 4 * end * x->pitch, 4 * (width - end) * x->pitch, s, 4 / DOT_DEPTH);
        }
    }
    return true;
}
