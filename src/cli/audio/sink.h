/* Where one of the model's outputs goes: a sound file, a .npy file or a .csv file. */
#ifndef TAC_CLI_AUDIO_SINK_H
#define TAC_CLI_AUDIO_SINK_H

#include "app/sound.h"

#include <stdio.h>
#include <tactus/audio.h>

typedef struct cli_sink {
    tac_audio_port port; /* Its rate is 0 if frames are to be counted, and not timed. */
    size_t width;        /* Values in a frame. */
    int64_t frames;      /* Those written so far... */
    int64_t limit;       /* ...and the most that it takes. */
    bool met_not_finite;

    app_sound like;
    app_sound_writer *sound;
    FILE *table;
    bool is_csv;
    float *kept; /* A .npy file's frames, until their number is known. */
    size_t kept_room;
} cli_sink;

/* A sound file takes what it can from `like`, which must stay open until the end. */
void cli_sink_open(cli_sink *sink, const char *path, const tac_audio_port *port,
                   const app_sound *like, const app_sound_options *options);
/* It may change the values. */
void cli_sink_write(cli_sink *sink, float *values, size_t frames);
/* The file then waits for app_commit_outputs. */
void cli_sink_finish(cli_sink *sink);

#endif
