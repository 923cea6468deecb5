/* Makes any graph of sound into what the processor runs: f32 audio in and out, and knobs. */
#ifndef TAC_AUDIO_EFFECT_H
#define TAC_AUDIO_EFFECT_H

#include <tactus/audio.h>

/* The most that a hop, a latency or a block may be. */
enum { TAC_MAX_AUDIO_FRAMES = 1 << 22 };

/* A context, and what it cannot tell of a model of fixed size inside it. */
typedef struct tac_effect {
    const tac_context *ctx;
    int64_t window; /* The latest frames, on which alone a call's result depends; 0 if unknown. */
    int64_t delay;  /* By which its output is late. */
} tac_effect;

/* Returns the context, which is the caller's to free, and describes it in `effect`; or NULL.
 * `allocator` serves unless the options have their own. */
tac_context *tac_compile_effect(tac_effect *effect, const tac_graph *model,
                                const tac_play_options *options, const tac_allocator *allocator,
                                tac_error *error);

/* Of the `lost` frames that a model takes but does not give, those that are the future. */
tac_status tac_resolve_look_ahead(int64_t *frames, const tac_play_options *options,
                                  const tac_playback *stated, int64_t lost, tac_error *error);

/* The refusals that a graph and a context share. */
tac_status tac_refuse_arguments(size_t outputs, size_t inputs, tac_error *error);
tac_status tac_refuse_rate(int64_t given, int64_t taken, tac_error *error);

#endif
