/* An impulse response, made ready to follow a model: in its graph if it streams, or else apart. */
#ifndef TAC_AUDIO_CABINET_H
#define TAC_AUDIO_CABINET_H

#include "audio/routing.h"

#include <tactus/audio.h>

typedef struct tac_cabinet {
    tac_planes taps; /* At the rate at which it plays, and `pitch` long. */
    int64_t lead;    /* Taps before time 0, from a resampler's ringing. */
} tac_cabinet;

/* For playing at `rate`. `options` has an impulse response, and its sample rate resolved. */
tac_status tac_cabinet_init(tac_cabinet *cabinet, tac_pool *pool, const tac_play_options *options,
                            int64_t rate, tac_error *error);

/* Takes [channels, time], and gives the same. It has a row of taps for each, or either has one. */
tac_value tac_apply_cabinet(const tac_cabinet *cabinet, tac_value x);

/* A cabinet as a stream of its own, at the host's rate. It takes the host's blocks, so its cost is
 * even whatever the model's hop. */
typedef struct tac_cabinet_stage {
    tac_context *ctx; /* NULL if there is none. */
    tac_planes out;   /* As many channels as it takes, or the response's if it takes one. */
    int64_t latency, tail;
} tac_cabinet_stage;

/* `options` has an impulse response, and its sample rate resolved. Free `ctx`, fail or not. */
tac_status tac_cabinet_stage_init(tac_cabinet_stage *stage, tac_pool *pool, int64_t channels,
                                  const tac_host *host, const tac_play_options *options,
                                  tac_error *error);
tac_status tac_cabinet_stage_run(tac_cabinet_stage *stage, tac_planes in, int64_t frames) TAC_RT;

#endif
