/* Sound files in and out, through libsndfile. Samples are interleaved. */
#ifndef TAC_CLI_AUDIO_FILE_H
#define TAC_CLI_AUDIO_FILE_H

#include <sndfile.h>
#include <stdio.h>

typedef struct cli_sound {
    const char *path;
    SNDFILE *file;
    SF_INFO info;
    int64_t done; /* Frames read so far. */

    /* For an output. */
    FILE *stream;
    int64_t clipped;
    float peak;
} cli_sound;

cli_sound cli_sound_open(const char *path);

/* Gives fewer frames than asked only at the end. */
size_t cli_sound_read(cli_sound *in, float *samples, size_t frames);

/* The container goes by the ending of `path`, or else is that of `like`. The rate and channels are
 * those of `like`, as is the sample format where the container has it. */
cli_sound cli_sound_create(const char *path, const cli_sound *like);

/* First rounds and clips `samples` to what the file can hold. */
void cli_sound_write(cli_sound *out, float *samples, size_t frames);

/* Warns of any clipping. An output then waits for cli_commit_outputs. */
void cli_sound_close(cli_sound *sound);

#endif
