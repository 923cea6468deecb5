/* A model made ready for one host: so many frames in, as many out, a fixed latency later.
 *
 *     host rate                   model rate                         host rate
 *     route -> arrived -> convert -> unheard -> network -> played -> convert -> ready -> mix
 *
 * An impulse response that is not in the network's graph comes just before the mix.
 *
 * No stage shifts the signal, but each may hold samples back. The latency is the most that they can
 * hold together: after that much silence, `played` never runs dry. So it is a whole number of the
 * host's frames, whatever the two rates. The last stages make only what each block needs, so a
 * burst from the network costs them nothing. */
#ifndef TAC_AUDIO_VOICE_H
#define TAC_AUDIO_VOICE_H

#include "audio/cabinet.h"
#include "audio/converter.h"
#include "audio/network.h"

/* The DC blocker takes away a running mean, which starts at the level of the model at rest. */
typedef struct tac_dc_level {
    double now, at_rest;
} tac_dc_level;

typedef struct tac_voice {
    tac_pool pool;
    const tac_host *host;
    tac_network network;
    tac_converter to_model, to_host;
    tac_queue arrived, unheard, played;
    tac_planes ready;
    tac_cabinet_stage cabinet;
    int64_t latency, tail;
    int64_t silence; /* What is left of the latency. */
    float input_gain, output_gain;
    double dc_rate;
    tac_dc_level *dc_levels; /* By channel. */

    struct tac_voice *next_retired;
} tac_voice;

/* `options` has its defaults resolved. `host` and `settings` must outlive the voice. Returns NULL
 * on failure, and needs an `error`. */
tac_voice *tac_voice_new(const tac_effect *effect, const tac_host *host,
                         const tac_play_options *options, const tac_setting *settings,
                         tac_error *error);
void tac_voice_free(tac_voice *voice);
void tac_voice_reset(tac_voice *voice) TAC_RT;
void tac_voice_end(tac_voice *voice) TAC_RT;

static inline bool tac_voice_has_sound(const tac_voice *voice) TAC_RT
{
    return voice && voice->ready.channels > 0;
}

/* Takes up to a block of clean samples in the host's channels, and writes `out` if it has sound. If
 * the model fails, that is silence and the voice is reset. */
tac_status tac_voice_run(tac_voice *voice, tac_planes out, tac_planes in, int64_t frames) TAC_RT;

/* The network's, as the cabinet leaves it. */
tac_audio_port tac_voice_port(const tac_voice *voice, size_t position);

/* NULL if it has no reading of that name. */
tac_reading *tac_voice_reading(tac_voice *voice, const char *name) TAC_RT;

/* Scales samples, and zeroes those so small that filtering them would give slow denormals. Returns
 * false if it also zeroed NaN, infinity or a value so large that filtering could give one. */
bool tac_clean_planes(tac_planes planes, int64_t frames, float gain) TAC_RT;

#endif
