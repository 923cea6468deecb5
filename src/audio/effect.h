/* Makes any graph of sound into what the processor runs: contexts whose arguments are all f32, and
 * whose only flexible size is time. */
#ifndef TAC_AUDIO_EFFECT_H
#define TAC_AUDIO_EFFECT_H

#include "audio/routing.h"

typedef struct tac_effect {
    tac_model_ports ports; /* Of the caller's context, or of the first that was compiled here. */
    /* If there are several, one for each copy of the model, with its own impulse response. */
    tac_context *contexts[TAC_MOST_SPEAKERS];
    int64_t context_count;
    bool has_cabinet; /* Otherwise any impulse response is left for the voice. */

    /* What a context cannot tell of a model of fixed size inside it. */
    int64_t window; /* The latest frames, on which alone a call's result depends; 0 if unknown. */
    int64_t delay;  /* By which its output is late. */
} tac_effect;

/* `options` has its sample rate resolved. Free the effect, whether they fail or not. */
tac_status tac_effect_of_graph(tac_effect *effect, const tac_graph *model, const tac_host *host,
                               const tac_play_options *options, tac_error *error);
tac_status tac_effect_of_context(tac_effect *effect, const tac_context *model,
                                 const tac_play_options *options, tac_error *error);
void tac_effect_free(tac_effect *effect);

/* padding.c: refuses a graph of fixed size, with sound and no state, that pads its signal. */
tac_status tac_check_padding(const tac_model_ports *ports, const tac_allocator *allocator,
                             tac_error *error);

/* Of the `lost` frames that a model takes but does not give, those that are the future. */
tac_status tac_resolve_look_ahead(int64_t *frames, const tac_play_options *options,
                                  const tac_playback *stated, int64_t lost, tac_error *error);

#endif
