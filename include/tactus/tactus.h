/* tactus runs a graph of tensor operations on the CPU, inside a deadline.
 * This header is the whole core library. File formats are in io.h, the processor in audio.h. */
#ifndef TACTUS_TACTUS_H
#define TACTUS_TACTUS_H

#include <tactus/context.h>
#include <tactus/control.h>
#include <tactus/dsp.h>
#include <tactus/elementwise.h>
#include <tactus/graph.h>
#include <tactus/image.h>
#include <tactus/inspect.h>
#include <tactus/nn.h>
#include <tactus/playback.h>
#include <tactus/reduce.h>
#include <tactus/shape.h>
#include <tactus/spectral.h>
#include <tactus/stream.h>
#include <tactus/types.h>

#endif
