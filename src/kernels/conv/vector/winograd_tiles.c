#include "kernels/conv/vector/winograd_tiles.h"

enum { MOST = TAC_WINOGRAD_MOST_POINTS };

/* These two are given constants, so that a factor of 1 costs nothing. */
TAC_INLINE vec times(float factor, vec x)
{
    return factor == 1 ? x : x * factor;
}

TAC_INLINE vec add_multiple(vec sum, float factor, vec x)
{
    return factor == 1 ? sum + x : factor == -1 ? sum - x : vec_fma(x, vec_splat(factor), sum);
}

/* Takes d[0], d[2], d[4]... for the powers of z, in the product of z - p * p over all pairs of
 * points but one, which may be none. */
TAC_INLINE vec vanish_at_pairs(const vec *d, int points, int but)
{
    float coefficients[MOST / 2] = {1}; /* From the highest power down. */
    int degree = 0;
    TAC_UNROLLED(pair, points / 2 - 1) {
        if (pair == but)
            continue;
        float p = tac_winograd_point(points, pair);
        TAC_UNROLLED(i, MOST / 2 - 1)
            coefficients[MOST / 2 - 1 - i] -= p * p * coefficients[MOST / 2 - 2 - i];
        degree++;
    }
    vec sum = d[2 * degree];
    TAC_UNROLLED(i, MOST / 2 - 1)
        if (i < degree)
            sum = add_multiple(sum, coefficients[i + 1], d[2 * (degree - 1 - i)]);
    return sum;
}

/* Each point's value is the inputs, weighed by the polynomial that vanishes at all other points. */
TAC_INLINE void to_points(vec *values, const vec *d, int points)
{
    values[0] = vanish_at_pairs(d, points, -1);
    TAC_UNROLLED(pair, points / 2 - 1) {
        vec odd = vanish_at_pairs(d + 1, points, pair), even = vanish_at_pairs(d + 2, points, pair);
        values[2 * pair + 1] = add_multiple(even, tac_winograd_point(points, pair), odd);
        values[2 * pair + 2] = add_multiple(even, -tac_winograd_point(points, pair), odd);
    }
    values[points - 1] = vanish_at_pairs(d + 1, points, -1);
}

/* Result j is the sum of the products, each times its point to the power j. */
TAC_INLINE void from_points(vec *results, const vec *m, int points, int count)
{
    TAC_UNROLLED(pair, points / 2 - 1) {
        vec parts[] = {m[2 * pair + 1] + m[2 * pair + 2], m[2 * pair + 1] - m[2 * pair + 2]};
        float power = 1;
        TAC_UNROLLED(j, count) {
            vec before = pair > 0 ? results[j] : j == 0 ? m[0] : m[points - 1];
            results[j] = pair > 0 || j == 0 || j == count - 1
                             ? add_multiple(before, power, parts[j % 2])
                             : times(power, parts[j % 2]);
            power *= tac_winograd_point(points, pair);
        }
    }
}

/* `row` is at the first column that exists, and the mask has a bit for each of those. */
TAC_INLINE void row_to_points(vec *values, const float *row, int64_t pitch, uint32_t mask,
                              int points)
{
    vec d[MOST];
    if (__builtin_expect(mask == (1U << points) - 1, true)) {
        TAC_UNROLLED(x, points) {
            d[x] = vec_load(row);
            row = tac_opaque(row + pitch);
        }
    } else {
        TAC_UNROLLED(x, points) {
            d[x] = vec_zero();
            if (mask >> x & 1) {
                d[x] = vec_load(row);
                row += pitch;
            }
        }
    }
    to_points(values, d, points);
}

TAC_INLINE void store_points(float *to, int64_t apart, const vec *values, int points)
{
    TAC_UNROLLED(i, points) {
        vec_store(to, values[i]);
        to = (float *)tac_opaque(to + apart);
    }
}

TAC_INLINE void patch_to_points(float *to, int64_t apart, const float *from,
                                const tac_patch_inputs *in, uint32_t mask, int down, int across)
{
    vec rows[MOST][MOST];
    if (down == 1) {
        row_to_points(rows[0], from, in->across.pitch, mask, across);
        store_points(to, apart, rows[0], across);
        return;
    }
    TAC_NOT_UNROLLED
    for (int y = 0; y < down; y++) {
        bool exists = y >= in->down.first && y < in->down.end;
        row_to_points(rows[y], from, in->across.pitch, exists ? mask : 0, across);
        from += exists ? in->down.pitch : 0;
    }
    TAC_NOT_UNROLLED
    for (int x = 0; x < across; x++, to += down * apart) {
        vec column[MOST], values[MOST];
        TAC_UNROLLED(y, down)
            column[y] = rows[y][x];
        to_points(values, column, down);
        store_points(to, apart, values, down);
    }
}

TAC_INLINE void inputs_to_points(tac_points to, int64_t patch, int64_t count, tac_patch_inputs in,
                                 int64_t step, int down, int across)
{
    for (int64_t left = 0; count > 0; count--, patch++, left += step) {
        int64_t first = tac_clamp64(in.across.first - left, 0, across);
        int64_t end = tac_clamp64(in.across.end - left, first, across);
        uint32_t mask = in.down.first < in.down.end ? (1U << end) - (1U << first) : 0;
        const float *from = in.data + (mask ? left + first - in.across.first : 0) * in.across.pitch;
        float *points =
            to.data + patch / TAC_PATCH_ROWS * to.tile_floats + patch % TAC_PATCH_ROWS * TAC_CHUNK;
        for (int64_t channel = 0; channel < in.channels; channel += VEC_LANES)
            patch_to_points(points + tac_chunked((uint64_t)channel), to.point_floats,
                            from + channel, &in, mask, down, across);
    }
}

TAC_INLINE void patch_from_points(float *to, const tac_patch_results *out, const float *products,
                                  vec scale, vec bias, tac_winograd_form form)
{
    const int rows = tac_winograd_results(form.down, form.taps);
    const int columns = tac_winograd_results(form.across, form.taps);
    const int columns_first = form.down > 1 ? form.across : 0;
    vec halfway[MOST][MOST];
    TAC_NOT_UNROLLED
    for (int x = 0; x < columns_first; x++) {
        vec m[MOST], results[MOST];
        TAC_UNROLLED(y, form.down)
            m[y] = vec_load(products + (x * form.down + y) * TAC_PANEL);
        from_points(results, m, form.down, rows);
        TAC_UNROLLED(y, rows)
            halfway[y][x] = results[y];
    }
    TAC_NOT_UNROLLED
    for (int y = 0; y < rows; y++, to += out->row_pitch) {
        vec m[MOST], results[MOST];
        TAC_UNROLLED(x, form.across)
            m[x] = form.down > 1 ? halfway[y][x] : vec_load(products + x * TAC_PANEL);
        from_points(results, m, form.across, columns);
        TAC_UNROLLED(x, columns)
            results[x] = vec_fma(results[x], scale, bias);
        store_points(to, out->column_pitch, results, columns);
    }
}

TAC_INLINE void results_from_points(tac_patch_results out, tac_point_products in,
                                    tac_winograd_form form)
{
    for (int64_t channel = 0; channel < in.vectors * VEC_LANES; channel += VEC_LANES) {
        vec scale = out.scale ? vec_load(out.scale + channel) : vec_splat(1);
        vec bias = out.bias ? vec_load(out.bias + channel) : vec_zero();
        for (int64_t patch = 0; patch < in.patches; patch++)
            patch_from_points(out.data + out.starts[patch] + channel, &out,
                              in.products + patch * form.down * form.across * TAC_PANEL + channel,
                              scale, bias, form);
    }
}

#define DEFINE_TO_POINTS(down, across)                                                             \
    static void to_##down##x##across(const tac_points *to, int64_t patch, int64_t count,           \
                                     int64_t step, const tac_patch_inputs *from) TAC_RT            \
    {                                                                                              \
        inputs_to_points(*to, patch, count, *from, step, down, across);                            \
    }
#define DEFINE_FROM_POINTS(down, across, taps)                                                     \
    static void from_##down##x##across##_##taps(const tac_patch_results *to,                       \
                                                const tac_point_products *from) TAC_RT             \
    {                                                                                              \
        results_from_points(*to, *from, (tac_winograd_form){down, across, taps});                  \
    }
#define TRANSFORMS(down, across, taps) {to_##down##x##across, from_##down##x##across##_##taps},

// clang-format off
DEFINE_TO_POINTS(4, 4)
DEFINE_TO_POINTS(6, 6)
DEFINE_TO_POINTS(1, 8)
TAC_WINOGRAD_FORMS(DEFINE_FROM_POINTS)
const tac_transforms TAC_ISA(tac_winograd_transforms)[] = {TAC_WINOGRAD_FORMS(TRANSFORMS)};
// clang-format on

/* Weights are read once for a few tiles, often from memory, so each tile fetches its share of those
 * that come next. */
typedef struct lookahead {
    uintptr_t address, step;
} lookahead;

TAC_INLINE void product_tile(float *to, int64_t pitch, const float *points, const float *weights,
                             const tac_point_products *panel, lookahead *ahead, int rows,
                             int vectors)
{
    vec sums[TAC_PATCH_ROWS][2];
    TAC_UNROLLED(i, rows * vectors)
        sums[i / vectors][i % vectors] = vec_zero();
    int64_t input = panel->first_input, end = input + panel->inputs;
    TAC_NOT_UNROLLED
    do {
        const float *inputs = points + tac_chunked((uint64_t)input);
        TAC_UNROLLED(k, TAC_WINOGRAD_INPUT_MULTIPLE) {
            vec w[2];
            TAC_UNROLLED(v, vectors)
                w[v] = vec_load(weights + (k * vectors + v) * VEC_LANES);
            tac_prefetch(ahead->address);
            ahead->address += ahead->step;
            TAC_UNROLLED(r, rows) {
                vec x =
                    rows * (vectors + 1) + 2 * vectors <= VEC_REGISTERS
                        ? vec_splat_among(inputs + r * TAC_CHUNK, k, TAC_WINOGRAD_INPUT_MULTIPLE)
                        : vec_splat(inputs[r * TAC_CHUNK + k]);
                TAC_UNROLLED(v, vectors)
                    sums[r][v] = vec_fma(x, w[v], sums[r][v]);
            }
        }
        weights += TAC_WINOGRAD_INPUT_MULTIPLE * vectors * VEC_LANES;
        input += TAC_WINOGRAD_INPUT_MULTIPLE;
    } while (input < end);
    TAC_UNROLLED(r, rows) {
        TAC_UNROLLED(v, vectors)
            vec_store(to + v * VEC_LANES, sums[r][v]);
        to = (float *)tac_opaque(to + pitch);
    }
}

/* A last tile that is not full goes on to the end of a third, with whatever points lie there. */
TAC_INLINE void multiply(tac_point_products p, tac_points inputs, int vectors)
{
    enum { THIRD = TAC_PATCH_ROWS / 3, FARTHEST = 512 };
    int64_t pitch = p.points * TAC_PANEL, slab = p.packed_inputs * vectors * VEC_LANES;
    lookahead ahead = {.step = (uintptr_t)vectors * sizeof(vec) /
                               (uintptr_t)tac_ceil_div(p.patches, TAC_PATCH_ROWS)};
    for (int64_t point = 0; point < p.points; point++, p.weights += slab) {
        const float *points = inputs.data + point * inputs.point_floats;
        float *to = p.products + point * TAC_PANEL;
        ahead.address = (uintptr_t)p.weights + (uintptr_t)tac_max64(slab, FARTHEST) * sizeof(float);
        for (int64_t left = p.patches; left > 0; left -= TAC_PATCH_ROWS) {
            if (left > 2 * THIRD || vectors == 1)
                product_tile(to, pitch, points, p.weights, &p, &ahead, 3 * THIRD, vectors);
            else if (left > THIRD)
                product_tile(to, pitch, points, p.weights, &p, &ahead, 2 * THIRD, vectors);
            else
                product_tile(to, pitch, points, p.weights, &p, &ahead, THIRD, vectors);
            points += inputs.tile_floats;
            to += TAC_PATCH_ROWS * pitch;
        }
    }
}

void TAC_ISA(tac_multiply_points)(const tac_point_products *panel, const tac_points *inputs) TAC_RT
{
    if (panel->vectors == 2)
        multiply(*panel, *inputs, 2);
    else
        multiply(*panel, *inputs, 1);
}
