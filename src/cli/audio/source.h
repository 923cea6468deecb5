/* What is played: a sound file or an array, and beside it any sidechain. */
#ifndef TAC_CLI_AUDIO_SOURCE_H
#define TAC_CLI_AUDIO_SOURCE_H

#include "app/sound.h"

#include <tactus/audio.h>

typedef struct cli_track {
    app_sound sound;  /* An array's has no file, and no rate but the one that it is given. */
    tac_tensor array; /* As [outer channels, time, inner channels]. */
    float *scratch;
} cli_track;

typedef struct cli_source {
    cli_track main, key; /* With no sidechain, the key has no channels. */
} cli_source;

/* An array is laid out like the first input of `effect`, or is [channels, time] or the reverse.
 * `key_path` may be NULL. */
cli_source cli_source_open(const char *path, const char *key_path, const tac_graph *effect,
                           int array_rate);
/* Interleaves the channels and then the keys. Gives fewer frames than asked only at the end, and
 * must be asked for as many each time. */
size_t cli_source_read(cli_source *source, float *samples, size_t frames);
void cli_source_close(cli_source *source);

/* Give its samples to free. */
tac_impulse_response cli_read_impulse_response(const char *path);

#endif
