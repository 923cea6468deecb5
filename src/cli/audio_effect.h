/* Makes any model of sound into what the audio processor plays: one input and one output. */
#ifndef TAC_CLI_AUDIO_EFFECT_H
#define TAC_CLI_AUDIO_EFFECT_H

#include "cli/model.h"

/* The command line's words. Each may be NULL. */
typedef struct cli_effect_words {
    char **settings, **states;
    char *time_axis, *hop, *look_ahead;
} cli_effect_words;

typedef struct cli_effect {
    tac_context *ctx;
    int64_t delay; /* In the model's frames, beyond the latency that the context knows of. */
} cli_effect;

/* Loads `path` into `model`, and compiles it for blocks of up to `block` frames. */
cli_effect cli_effect_new(cli_model *model, const char *path, const cli_effect_words *words,
                          int64_t block);

#endif
