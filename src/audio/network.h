/* A context seen as a mono effect that moves samples from one queue to another. */
#ifndef TAC_AUDIO_NETWORK_H
#define TAC_AUDIO_NETWORK_H

#include "audio/effect.h"
#include "audio/knobs.h"
#include "audio/queue.h"

/* The positions of tac_execute's arguments. */
enum { TAC_AUDIO_OUT, TAC_AUDIO_IN, TAC_FIRST_KNOB, TAC_AUDIO_ARGUMENTS = 2 + TAC_MAX_KNOBS };

typedef struct tac_network {
    tac_context *ctx;
    tac_playback stated;
    size_t argument_count;
    tac_tensor args[TAC_AUDIO_ARGUMENTS];
    tac_knob_map knob_map;
    float knobs[TAC_MAX_KNOBS];
    int time_axis[TAC_FIRST_KNOB];
    bool streams;
    int64_t hop, most; /* The least and most frames that one call takes. It gives as many. */
    int64_t window;    /* As in tac_effect. */

    /* A stream whose result is shorter than its input needs frames on either side of it. */
    int64_t history, look_ahead;
    int64_t latency, tail;
    int64_t to_skip; /* What is left of the latency, which is thrown away. */
    int64_t to_end;  /* The frames until the stream ends; -1 if that is not in sight. */
} tac_network;

/* Clones the effect's context for calls of up to `block` frames, or says why it cannot be played.
 */
tac_status tac_network_init(tac_network *network, const tac_effect *effect,
                            const tac_play_options *options, int64_t block, tac_error *error);
void tac_network_free(tac_network *network);
void tac_network_reset(tac_network *network) TAC_RT;
void tac_network_end(tac_network *network) TAC_RT;
void tac_network_set_knobs(tac_network *network, const float *values) TAC_RT;

/* One call of the context, on from `hop` to `most` frames. */
tac_status tac_network_call(tac_network *network, float *out, const float *in, int64_t frames)
    TAC_RT;

/* Takes all of `from` that it can, for which `to` needs room. */
tac_status tac_network_run(tac_network *network, tac_queue *to, tac_queue *from) TAC_RT;

/* prewarm.c: plays silence as the model and the options ask, and makes that the state to which a
 * reset returns. Each buffer has room for a call. */
void tac_prewarm_network(tac_network *network, const tac_play_options *options, float *out,
                         float *silence);

/* seams.c: refuses a filter that was fixed at one length, and so forgets its past at each call. */
tac_status tac_check_seams(tac_network *network, const tac_allocator *allocator, tac_error *error);

#endif
