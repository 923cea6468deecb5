/* Plans a Fourier transform. Tables are worked out in double. */
#include "kernels/dft/dft.h"

#include <math.h>

typedef struct point {
    double re, im;
} point;

/* exp(-2 pi i k / n), for k below n. It is exact at the quarter turns. */
static point root_of_unity(int64_t k, int64_t n)
{
    double angle = 1.57079632679489661923 * (double)(4 * k % n) / (double)n;
    point root = {cos(angle), -sin(angle)};
    for (int64_t quarter = 4 * k / n; quarter > 0; quarter--)
        root = (point){root.im, -root.re};
    return root;
}

/* Once memory has run out, tables are NULL and nothing is put in them. */
typedef struct planner {
    tac_pool *pool;
    int64_t lanes;
    bool failed;
} planner;

static tac_split_complex new_table(planner *p, int64_t count)
{
    size_t floats = (size_t)tac_round_up(count + p->lanes, TAC_MOST_LANES);
    float *re = p->failed ? NULL : tac_pool_take(p->pool, 2 * floats, sizeof(float));
    p->failed = !re;
    return (tac_split_complex){re, re ? re + floats : NULL};
}

static void put(tac_split_complex table, int64_t at, point value)
{
    if (!table.re)
        return;
    table.re[at] = (float)value.re;
    table.im[at] = (float)value.im;
}

static tac_split_complex table_of_roots(planner *p, int64_t count, int64_t n)
{
    tac_split_complex table = new_table(p, count);
    for (int64_t k = 0; k < count; k++)
        put(table, k, root_of_unity(k, n));
    return table;
}

/* False if the length has a factor that is no radix. */
static bool factorize(int64_t length, uint8_t *radices)
{
    static const uint8_t choices[] = {4, 2, 3, 5, 7, 11, TAC_FFT_MAX_RADIX};
    for (size_t i = 0; i < TAC_COUNT(choices); i++)
        for (; length % choices[i] == 0; length /= choices[i])
            *radices++ = choices[i];
    return length == 1;
}

static tac_fft_pass plan_pass(planner *p, int64_t length)
{
    tac_fft_pass pass = {.length = length, .roots = table_of_roots(p, length, length)};
    factorize(length, pass.radices);
    return pass;
}

static tac_fft plan_fft(planner *p, int64_t points)
{
    int64_t lanes = p->lanes, columns = lanes;
    while (points % columns != 0)
        columns--;
    int64_t rows = points / columns;
    tac_fft fft = {.rows = plan_pass(p, rows)};
    fft.columns = plan_pass(p, columns);
    fft.twiddles = new_table(p, rows * lanes);
    for (int64_t row = 0; row < rows; row++)
        for (int64_t column = 0; column < columns; column++)
            put(fft.twiddles, row * lanes + column, root_of_unity(row * column, points));
    return fft;
}

/* A plain FFT of a power of two, whose result is in bit-reversed order. */
static void transform_exactly(point *x, int64_t count)
{
    for (int64_t half = count / 2; half > 0; half /= 2) {
        for (int64_t k = 0; k < half; k++) {
            point turn = root_of_unity(k, 2 * half);
            for (int64_t i = k; i < count; i += 2 * half) {
                point a = x[i], b = x[i + half], d = {a.re - b.re, a.im - b.im};
                x[i] = (point){a.re + b.re, a.im + b.im};
                x[i + half] =
                    (point){d.re * turn.re - d.im * turn.im, d.re * turn.im + d.im * turn.re};
            }
        }
    }
}

static int64_t reverse_bits(int64_t index, int64_t count)
{
    int64_t reversed = 0;
    for (; count > 1; count /= 2, index /= 2)
        reversed = 2 * reversed + index % 2;
    return reversed;
}

/* Returns the length of the convolution. */
static int64_t plan_chirp(planner *p, tac_dft_params *params)
{
    int64_t points = params->points, padded = 1;
    while (padded < 2 * points - 1)
        padded *= 2;
    point *filter = tac_allocate(&p->pool->allocator, padded, sizeof *filter);
    if (!filter) {
        p->failed = true;
        return padded;
    }

    params->chirp = new_table(p, points);
    for (int64_t k = 0; k < points; k++) {
        point chirp = root_of_unity(k * k % (2 * points), 2 * points);
        put(params->chirp, k, chirp);
        filter[k] = filter[(padded - k) % padded] =
            (point){chirp.re / (double)padded, -chirp.im / (double)padded};
    }
    transform_exactly(filter, padded);
    params->chirp_spectrum = new_table(p, padded);
    for (int64_t k = 0; k < padded; k++)
        put(params->chirp_spectrum, reverse_bits(k, padded), filter[k]);
    tac_release(&p->pool->allocator, filter);
    return padded;
}

bool tac_plan_dft(const tac_kernel *kernel, bool real, tac_pool *pool, tac_dft_params *params)
{
    planner p = {pool, kernel->lanes, false};
    params->points = params->length;
    if (real && params->length % 2 == 0) {
        params->points /= 2;
        params->half_turns = table_of_roots(&p, params->points + 1, params->length);
    }

    uint8_t radices[TAC_FFT_MAX_STAGES];
    int64_t points = factorize(params->points, radices) ? params->points : plan_chirp(&p, params);
    params->fft = plan_fft(&p, points);
    params->signal_floats = 2 * (tac_round_up(points + 1, p.lanes) + p.lanes);
    params->table_floats = 2 * p.lanes * tac_round_up(params->fft.rows.length, p.lanes);
    return !p.failed;
}
