/* Signal processing along one axis, which is usually time. Everything here streams, and gives the
 * same result at any block size. [not real-time safe] */
#ifndef TACTUS_DSP_H
#define TACTUS_DSP_H

#include <tactus/graph.h>

TAC_BEGIN_C

/* Filters. */

/* y[t] = taps[0] x[t] + taps[1] x[t - 1] + ..., as long as x, which is silent before it starts.
 * `taps` is [n], or [channels, n]; the channels are the last of x's other axes, and a single one
 * is fed to every row. A long filter runs by FFT, with no latency. */
TAC_API tac_value tac_fir(tac_value x, tac_value taps, int axis);

/* Recursive filters. x is silent before it starts, and their sums and states are f64 whatever its
 * type. Coefficients have any float type, and need not be constants. Apart from the last axes that
 * list them, they broadcast with x: so for x [channels, time], b is [n] for one filter,
 * [channels, 1, n] for one a channel, and [time, n] for one that changes with every frame. */

/* a[0] y[t] + a[1] y[t - 1] + ... = b[0] x[t] + b[1] x[t - 1] + ..., as SciPy's lfilter: in the
 * transposed direct form II, of order up to 1024. */
TAC_API tac_value tac_iir(tac_value x, tac_value b, tac_value a, int axis);

/* Second-order sections in series, as SciPy's sosfilt. `sections` is [..., count, 6], and each row
 * is b0 b1 b2 a0 a1 a2. */
TAC_API tac_value tac_iir_cascade(tac_value x, tac_value sections, int axis);

/* y[t] = C s + D x[t], and then s becomes A s + B x[t]. `system` is [..., n + 1, n + 1] for n
 * states: the matrix [A B; C D]. */
TAC_API tac_value tac_state_space(tac_value x, tac_value system, int axis);

typedef enum tac_biquad_type {
    TAC_LOW_PASS,
    TAC_HIGH_PASS,
    TAC_BAND_PASS, /* 0 dB at its centre. */
    TAC_NOTCH,
    TAC_ALL_PASS,
    TAC_PEAK, /* This and the shelves have a gain. */
    TAC_LOW_SHELF,
    TAC_HIGH_SHELF
} tac_biquad_type;

/* A filter with a response of the Audio EQ Cookbook, which stays stable however fast its settings
 * move. `frequency` is in cycles a frame, or hertz over the sample rate, and is held between 1e-6
 * and 0.4999. `q` is at least 0.001, and 0.7071 if none. `gain` is in decibels, and 0 if none. */
TAC_API tac_value tac_biquad(tac_value x, tac_biquad_type type, tac_value frequency, tac_value q,
                             tac_value gain, int axis);

/* y[t] = decay[t] y[t - 1] + x[t]: a one-pole smoother, or a diagonal state-space layer. y[-1] is
 * `initial`, which broadcasts to one frame, or 0 if none. */
TAC_API tac_value tac_linear_recurrence(tac_value x, tac_value decay, tac_value initial, int axis);

/* Loops and delay lines. */

/* A loop runs its body once for each turn. The body is every node that is built from the loop's
 * values, and it may read any value from outside. A loop along time streams, and loops nest.
 *
 *     tac_loop loop = tac_loop_begin(g, tac_dim_of(x, -1));
 *     tac_value level = tac_abs(tac_loop_each(loop, x, -1));
 *     tac_value peak = tac_loop_carry(loop, zeros);
 *     tac_value next = tac_max(level, tac_mul(peak, decay));
 *     tac_loop_update(peak, next);
 *     tac_value peaks = tac_loop_join(loop, next, -1);
 */
typedef struct tac_loop {
    tac_graph *graph;
    uint32_t id;
} tac_loop;

TAC_API tac_loop tac_loop_begin(tac_graph *g, tac_dim turns);

/* This turn's part of x, whose axis is as long as the loop and is kept with size 1. */
TAC_API tac_value tac_loop_each(tac_loop loop, tac_value x, int axis);

/* `initial` on the first turn, and then the last turn's `next`, which has its type and shape. Give
 * every update before the loop's first result. */
TAC_API tac_value tac_loop_carry(tac_loop loop, tac_value initial);
TAC_API void tac_loop_update(tac_value carried, tac_value next);

/* A delay line: an f32 value as it was `turns` turns ago, or 0 before the first. `turns` broadcasts
 * with it, is held from 0 to `longest`, and is linear between whole numbers. */
TAC_API tac_value tac_loop_delay(tac_loop loop, tac_value value, tac_value turns, int64_t longest);

/* The loop's results: every turn's value, joined along its axis of size 1; and a carried value
 * after the last turn. */
TAC_API tac_value tac_loop_join(tac_loop loop, tac_value value, int axis);
TAC_API tac_value tac_loop_last(tac_loop loop, tac_value carried);

/* y[t] = x[t - frames] + feedback * y[t - frames], through such a line. `frames` and `feedback`
 * broadcast with x, so each may be a knob or a signal. With no feedback, pass none; with one,
 * `frames` is at least 1. */
TAC_API tac_value tac_delay(tac_value x, tac_value frames, tac_value feedback, int64_t longest,
                            int axis);

/* Sources. */

/* Random numbers with the shape and float type of `like`, whose values are not read. Each call of a
 * context draws new ones. The reference, and a stream at any block size, draw those of the first
 * call; tac_reset and clones repeat them. Equal seeds give equal numbers, but 0 gives others than
 * the rest of the graph's. */
TAC_API tac_value tac_uniform_noise(tac_value like, double low, double high, uint32_t seed);
TAC_API tac_value tac_normal_noise(tac_value like, double mean, double deviation, uint32_t seed);

/* Where an oscillator is in its cycle, from 0 up to 1: the sum of all earlier frequencies, which
 * are in cycles a frame. The sum wraps in fixed point, so it never drifts or coarsens. */
TAC_API tac_value tac_phase(tac_value frequency, int axis);

/* Oversampling. */

/* Raise and lower the rate by a factor from 1 to 16, through filters of linear phase. Each is flat
 * up to 0.4535 of the lower rate (20 kHz at 44.1) and 90 dB down from 0.5465. Offline they delay
 * nothing; in a stream, each adds a latency of exactly 32 frames of the lower rate. */
TAC_API tac_value tac_upsample(tac_value x, int factor, int axis);
TAC_API tac_value tac_downsample(tac_value x, int factor, int axis);

TAC_END_C

#endif
