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

/* Oversampling. */

TAC_END_C

#endif
