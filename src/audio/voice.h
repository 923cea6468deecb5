/* A model made ready for one host: so many frames in, as many out, a fixed latency later.
 *
 *     host rate          model rate                     host rate
 *     arrived -> convert -> unheard -> network -> played -> convert -> ready
 *
 * No stage shifts the signal, but each may hold samples back. The latency is the most that they can
 * hold together: after that much silence, `ready` never runs dry. So it is a whole number of the
 * host's frames, whatever the two rates. */
#ifndef TAC_AUDIO_VOICE_H
#define TAC_AUDIO_VOICE_H

#include "audio/converter.h"
#include "audio/network.h"
#include "base/memory.h"

typedef struct tac_host {
    tac_allocator allocator;
    int64_t rate, block;
} tac_host;

typedef struct tac_voice {
    tac_pool pool;
    tac_network network;
    tac_converter to_model, to_host;
    tac_queue arrived, unheard, played, ready;
    int64_t latency, tail;
    int64_t silence; /* What is left of the latency. */
    float input_gain, output_gain;

    /* The DC blocker takes away a running mean, which starts at the level of the model at rest. */
    double dc_rate, dc_level, rest_level;

    struct tac_voice *next_retired;
} tac_voice;

/* `options` has its defaults resolved. Returns NULL on failure, and needs an `error`. */
tac_voice *tac_voice_new(const tac_effect *effect, const tac_host *host,
                         const tac_play_options *options, const float *knobs, tac_error *error);
void tac_voice_free(tac_voice *voice);
void tac_voice_reset(tac_voice *voice) TAC_RT;
void tac_voice_end(tac_voice *voice) TAC_RT;

/* Takes up to a block of clean samples. If the model fails, `out` is silence and the voice is
 * reset. */
tac_status tac_voice_run(tac_voice *voice, float *out, const float *in, int64_t frames,
                         const float *knobs) TAC_RT;

/* Scales samples, and zeroes those so small that filtering them would give slow denormals. Returns
 * false if it also zeroed NaN, infinity or a value so large that filtering could give one. */
bool tac_clean_samples(float *out, const float *in, int64_t count, float gain) TAC_RT;

#endif
