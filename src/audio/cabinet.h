/* An impulse response, made ready to follow a model in its graph. */
#ifndef TAC_AUDIO_CABINET_H
#define TAC_AUDIO_CABINET_H

#include "audio/queue.h"

#include <tactus/audio.h>

typedef struct tac_cabinet {
    tac_planes taps; /* At the model's rate, and `pitch` long. */
    int64_t lead;    /* Taps before time 0, from a resampler's ringing. */
} tac_cabinet;

tac_status tac_cabinet_init(tac_cabinet *cabinet, tac_pool *pool,
                            const tac_impulse_response *response, int64_t model_hz,
                            tac_error *error);

/* Takes [channels, time], and gives the same. It has a row of taps for each, or either has one. */
tac_value tac_apply_cabinet(const tac_cabinet *cabinet, tac_value x);

#endif
