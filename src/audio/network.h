/* A context seen as a mono effect that moves samples from one queue to another. */
#ifndef TAC_AUDIO_NETWORK_H
#define TAC_AUDIO_NETWORK_H

#include "audio/queue.h"

#include <tactus/audio.h>

/* The positions of tac_execute's arguments. */
enum { TAC_AUDIO_OUT, TAC_AUDIO_IN, TAC_FIRST_KNOB, TAC_AUDIO_ARGUMENTS = 2 + TAC_MAX_KNOBS };

/* The most that a hop, a latency or a block may be. */
enum { TAC_MAX_AUDIO_FRAMES = 1 << 22 };

typedef struct tac_network {
    tac_context *ctx;
    size_t argument_count;
    tac_tensor args[TAC_AUDIO_ARGUMENTS];
    tac_shape input_shapes[TAC_AUDIO_ARGUMENTS - 1];
    float knobs[TAC_MAX_KNOBS];
    int time_axis[TAC_FIRST_KNOB];
    int64_t least, most; /* Frames that one call takes. */
    int64_t hop;         /* Output comes this many frames at a time. */
    int64_t latency, tail;
    int64_t to_skip; /* What is left of the latency, which is thrown away. */
    bool streams;
} tac_network;

/* Clones `model` for calls of up to `block` frames, or says why it is no mono effect. */
tac_status tac_network_init(tac_network *network, const tac_context *model, int64_t block,
                            tac_error *error);
void tac_network_free(tac_network *network);
void tac_network_reset(tac_network *network) TAC_RT;

/* Takes all of `from` that it can. `to` needs room for that and one hop more. */
tac_status tac_network_run(tac_network *network, tac_queue *to, tac_queue *from, const float *knobs)
    TAC_RT;

/* The most frames by which the output ever trails the input, latency included. The queues are
 * scratch, as for tac_network_run, and the network needs a reset afterwards. */
int64_t tac_network_lag(tac_network *network, tac_queue *to, tac_queue *from);

#endif
