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

/* Loops and delay lines. */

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
