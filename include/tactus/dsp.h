/* Signal processing along one axis, which is usually time. Everything here streams, and gives the
 * same result at any block size. [not real-time safe] */
#ifndef TACTUS_DSP_H
#define TACTUS_DSP_H

#include <tactus/graph.h>

TAC_BEGIN_C

/* Filters. */

/* Loops and delay lines. */

/* Sources. */

/* Oversampling. */

TAC_END_C

#endif
