/* Copies of a context, seen as one effect that moves samples from one queue to another. */
#ifndef TAC_AUDIO_NETWORK_H
#define TAC_AUDIO_NETWORK_H

#include "audio/effect.h"
#include "audio/knobs.h"
#include "audio/reading.h"

/* An argument of the contexts'. */
typedef struct tac_network_port {
    tac_audio_port info;
    float *data;        /* The first copy's... */
    int64_t copy_pitch; /* ...and how much further on the next one's is. */

    /* A reading's. It has `frames` for each `hop` of the input, or else `hop` is 0. */
    int64_t frames, hop;
    int64_t most;             /* From one call. */
    int64_t latency, to_skip; /* In its own frames, like the network's. */
    tac_reading reading;
} tac_network_port;

/* See spread.c. */
typedef struct tac_spread {
    int64_t frames; /* The extra latency; 0 if it does not spread. */
    double cost_a_frame, credit;
    int64_t held; /* Frames that have come in and not gone out. */
    int64_t copy; /* Whose call is under way, or -1. */
} tac_spread;

typedef struct tac_network {
    tac_routing routing;
    tac_context **copies;
    tac_playback stated;
    size_t port_count, output_count;
    tac_network_port *ports;
    tac_knobs knobs;

    /* The present call. It has buffers of its own, which stay put while it is spread. */
    tac_planes in, out;
    int64_t frames;
    tac_tensor *args;
    tac_shape *shapes; /* If not NULL, each call must ask how much its readings give. */

    bool streams;
    int64_t hop, most; /* The least and most frames that one call takes. It gives as many. */
    int64_t window;    /* As in tac_effect. */
    int64_t period;    /* After so many frames its work repeats. */
    tac_spread spread;

    /* A stream whose result is shorter than its input needs frames on either side of it. */
    int64_t history, look_ahead;
    int64_t latency, tail;
    int64_t to_skip; /* What is left of the latency, which is thrown away. */
    int64_t to_end;  /* The frames until the stream ends; -1 if that is not in sight. */
} tac_network;

/* setup.c. Set the routing, and make the knobs, first. Clones the effect's contexts for calls of up
 * to `block` frames, or says why it cannot be played. */
tac_status tac_network_init(tac_network *network, tac_pool *pool, const tac_effect *effect,
                            const tac_play_options *options, int64_t block, tac_error *error);
void tac_network_free(tac_network *network);

void tac_network_reset(tac_network *network) TAC_RT;
/* The signal ends after the frames that are `waiting` to be taken. */
void tac_network_end(tac_network *network, int64_t waiting) TAC_RT;

/* The most frames that it holds back, beside its latency. */
static inline int64_t tac_network_backlog(const tac_network *network) TAC_RT
{
    return network->hop - 1 + network->spread.frames;
}

/* Takes all of `from` that it can, for which `to` needs room. */
tac_status tac_network_run(tac_network *network, tac_queue *to, tac_queue *from) TAC_RT;

/* A call has three stages. The first moves frames into `in`, and latches the knobs. */
int64_t tac_network_take(tac_network *network, tac_queue *from) TAC_RT;
/* The second turns from `hop` to `most` frames of `in` into `out`. It is these two for each copy,
 * and then tac_execute. */
tac_status tac_network_call(tac_network *network, int64_t frames) TAC_RT;
tac_status tac_network_size_call(tac_network *network, int64_t frames) TAC_RT;
const tac_tensor *tac_network_arguments(tac_network *network, int64_t copy) TAC_RT;
/* The third passes on the sound and the readings, less their warm-up. */
tac_status tac_network_give(tac_network *network, tac_queue *to) TAC_RT;

/* spread.c */

/* Sets the extra latency, and the most frames in a call, which may be up to `bound`. */
void tac_plan_spread(tac_network *network, int64_t bound);
/* Plays silence to find what a frame costs. It needs a reset afterwards. */
void tac_weigh_spread(tac_network *network);
tac_status tac_run_spread(tac_network *network, tac_queue *to, tac_queue *from) TAC_RT;

/* prewarm.c: plays silence as the model and the options ask, and makes that the state to which a
 * reset returns. */
void tac_prewarm_network(tac_network *network, const tac_play_options *options);

/* seams.c: refuses a filter that was fixed at one length, and so forgets its past at each call. */
tac_status tac_check_seams(tac_network *network, const tac_allocator *allocator, tac_error *error);

#endif
