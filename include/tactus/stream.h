/* Streaming runs a graph written for whole signals block by block.
 *
 * Compile with `streaming` set and the time axis named. Each tac_execute then takes the next block,
 * of any size up to the axis's bound (any size at all for TAC_ANY), and the blocks that come out,
 * less the latency, join up to the offline result. Where the graph changes the rate, ask
 * tac_output_shapes how much the next call gives. Other inputs may change between blocks. */
#ifndef TACTUS_STREAM_H
#define TACTUS_STREAM_H

#include <tactus/context.h>

TAC_BEGIN_C

typedef struct tac_stream_info {
    size_t size;
    int time_axis; /* Of this argument; -1 if it has none. */
    /* It moves by `frames` each time that the input has moved by `hop`. */
    int64_t frames, hop;
    /* In its own frames: how many come out before the signal's first, and for how long after its
     * last the past can still be heard. The tail of a recurrence is INT64_MAX. */
    int64_t latency, tail;
    /* How many frames short of that pace the offline result is, as after unpadded convolutions. */
    int64_t shortfall;
    /* In the input's frames: after so many, every stride inside the graph has come round. */
    int64_t period;
} tac_stream_info;

/* Fills `info`, made with TAC_INIT, for the argument at `position`. TAC_ERR_ARGUMENT if there is
 * none, or the context does not stream. [real-time safe] */
TAC_API tac_status tac_stream_query(const tac_context *ctx, size_t position, tac_stream_info *info)
    TAC_RT;

/* Says that the signal has ended. Later blocks only flush the latency: what they hold is ignored,
 * and each layer sees the padding that it would offline. tac_reset starts anew. [real-time safe] */
TAC_API void tac_stream_end(tac_context *ctx) TAC_RT;

/* For a network written for one frame. tac_each_frame gives x with its time axis fixed at 1; all
 * that is built from it runs, and updates its states, once for each frame. tac_join_frames turns a
 * result's axis of size 1 back into time. Such a graph can only stream. [not real-time safe] */
TAC_API tac_value tac_each_frame(tac_value x, int axis);
TAC_API tac_value tac_join_frames(tac_value frame, int axis);

TAC_END_C

#endif
