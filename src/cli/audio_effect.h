/* Settles a model's other inputs and outputs as the command line says, which leaves a graph that
 * the audio processor plays. */
#ifndef TAC_CLI_AUDIO_EFFECT_H
#define TAC_CLI_AUDIO_EFFECT_H

#include "cli/model.h"

/* The command line's words. Each may be NULL. */
typedef struct cli_effect_words {
    char **settings, **states, *time_axis;
} cli_effect_words;

/* Loads `path` into `model`, which must outlive the graph. */
tac_graph *cli_effect_new(cli_model *model, const char *path, const cli_effect_words *words);

#endif
