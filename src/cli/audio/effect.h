/* Settles a model's other inputs and outputs as the command line says, which leaves a graph that
 * the audio processor plays. */
#ifndef TAC_CLI_AUDIO_EFFECT_H
#define TAC_CLI_AUDIO_EFFECT_H

#include "cli/model.h"

#include <tactus/audio.h>

/* The command line's words. Each but `outputs` may be NULL. */
typedef struct cli_effect_words {
    char **settings, **states, *time_axis;
    const char *const *outputs; /* [NAME=]FILE */
    size_t output_count;
} cli_effect_words;

/* Its first input is the signal. It has an output for each file, and any sound file's is first. */
typedef struct cli_effect {
    tac_graph *graph;
    const char **paths;
    size_t output_count;
} cli_effect;

/* Loads `path` into `model`, which must outlive the effect. */
cli_effect cli_effect_new(cli_model *model, const char *path, const cli_effect_words *words);
void cli_effect_free(cli_effect *effect);

/* Exits if the processor has taken an input for a knob, though nothing gives it a value. */
void cli_effect_check_knobs(const cli_effect *effect, const tac_processor *processor);

/* Whether a file is for numbers, and not for sound. */
bool cli_is_table(const char *path);

#endif
