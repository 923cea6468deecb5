#include "audio/converter.h"

#include "base/numbers.h"

#include <math.h>

/* The filter is a sinc under a Kaiser window, measured in frames of the lower rate. From 44.1 kHz
 * it is within 0.2 dB up to 20 kHz, and 100 dB down from 23 kHz. */
#define CUTOFF 0.478 /* Cycles a frame. */
#define KAISER_BETA 10.0
#define PI 3.141592653589793

enum {
    HALF_LENGTH = 40,
    ROWS_A_FRAME = 512, /* A blend of two is then within -108 dB. */
    LANES = 8           /* Sums side by side, which a compiler can make one vector. */
};

static double bessel_i0(double x)
{
    double sum = 1, term = 1;
    for (int k = 1; term > 1e-12 * sum; k++) {
        term *= x * x / (4.0 * k * k);
        sum += term;
    }
    return sum;
}

/* Up to a factor, at `t` frames from the centre. */
static double impulse_response(double t)
{
    double edge = t / HALF_LENGTH, angle = 2 * PI * CUTOFF * t;
    if (fabs(edge) >= 1)
        return 0;
    double sinc = angle == 0 ? 1 : sin(angle) / angle;
    /* What is left of a zero would make denormals. */
    return fabs(sinc) < 1e-6 ? 0 : sinc * bessel_i0(KAISER_BETA * sqrt(1 - edge * edge));
}

/* A row sums to 1, so that a constant stays one. */
static void fill_row(float *row, int64_t taps, double centre, double scale)
{
    double sum = 0;
    for (int64_t i = 0; i < taps; i++)
        sum += row[i] = (float)impulse_response(((double)i - centre) * scale);
    for (int64_t i = 0; i < taps; i++)
        row[i] = (float)(row[i] / sum);
}

bool tac_converter_init(tac_converter *converter, tac_pool *pool, int64_t channels, int64_t from_hz,
                        int64_t to_hz)
{
    *converter = (tac_converter){.from_hz = from_hz, .to_hz = to_hz};
    if (from_hz == to_hz)
        return true;
    int64_t lower_hz = tac_min64(from_hz, to_hz);
    int64_t half = tac_round_up(tac_ceil_div(HALF_LENGTH * from_hz, lower_hz), LANES / 2);
    int64_t taps = 2 * half, phases = to_hz / tac_gcd(from_hz, to_hz);
    int64_t rows = tac_min64(phases, tac_ceil_div(ROWS_A_FRAME * lower_hz, from_hz));
    float *filter = tac_pool_take(pool, (rows + 1) * taps, sizeof *filter);
    if (!filter || !tac_planes_init(&converter->window.memory, pool, channels, 4 * taps))
        return false;
    for (int64_t row = 0; row <= rows; row++)
        fill_row(filter + row * taps, taps, (double)(half - 1) + (double)row / (double)rows,
                 (double)lower_hz / (double)from_hz);
    converter->look_ahead = half;
    converter->rows = rows;
    converter->filter = filter;
    return true;
}

void tac_converter_reset(tac_converter *converter) TAC_RT
{
    if (!converter->filter)
        return;
    converter->phase = converter->window.start = 0;
    converter->window.count = converter->look_ahead - 1;
    tac_clear_planes(converter->window.memory, converter->window.count);
}

static float dot(const float *a, const float *b, int64_t count) TAC_RT
{
    float sums[LANES] = {0};
    for (int64_t i = 0; i < count; i += LANES)
        for (int lane = 0; lane < LANES; lane++)
            sums[lane] += a[i + lane] * b[i + lane];
    return ((sums[0] + sums[4]) + (sums[2] + sums[6])) +
           ((sums[1] + sums[5]) + (sums[3] + sums[7]));
}

static void convert_frame(tac_converter *c, tac_planes to) TAC_RT
{
    int64_t taps = 2 * c->look_ahead, position = c->phase * c->rows, past_row = position % c->to_hz;
    const float *row = c->filter + position / c->to_hz * taps;
    for (int64_t channel = 0; channel < to.channels; channel++) {
        const float *x = tac_plane(tac_queue_front(&c->window), channel);
        float y = dot(row, x, taps);
        if (past_row > 0)
            y += (dot(row + taps, x, taps) - y) * ((float)past_row / (float)c->to_hz);
        *tac_plane(to, channel) = y;
    }
    for (c->phase += c->from_hz; c->phase >= c->to_hz; c->phase -= c->to_hz)
        tac_queue_drop(&c->window, 1);
}

static bool fill_window(tac_converter *c, tac_queue *from) TAC_RT
{
    tac_queue *window = &c->window;
    if (window->count < 2 * c->look_ahead && from->count > 0)
        window->count += tac_queue_take(from, tac_queue_back(window), tac_queue_room(window));
    return window->count >= 2 * c->look_ahead;
}

int64_t tac_converter_run(tac_converter *converter, tac_planes to, int64_t wanted, tac_queue *from)
    TAC_RT
{
    if (!converter->filter)
        return tac_queue_take(from, to, wanted);
    int64_t done = 0;
    for (; done < wanted && fill_window(converter, from); done++)
        convert_frame(converter, tac_planes_from(to, done));
    return done;
}
