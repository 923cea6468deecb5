/* Sound files in and out, through libsndfile. Samples are interleaved. */
#ifndef TAC_APP_SOUND_H
#define TAC_APP_SOUND_H

#include <sndfile.h>
#include <stdio.h>

typedef struct app_sound {
    const char *path;
    SNDFILE *file;
    SF_INFO info;
    int64_t done; /* Frames read so far. */

    /* For an output. */
    FILE *stream;
    int64_t clipped;
    float peak;
} app_sound;

app_sound app_sound_open(const char *path);

/* Gives fewer frames than asked only at the end. */
size_t app_sound_read(app_sound *in, float *samples, size_t frames);

/* The container goes by the ending of `path`, or else is that of `like`. The rate and channels are
 * those of `like`, as is the sample format where the container has it. */
app_sound app_sound_create(const char *path, const app_sound *like);

/* First rounds and clips `samples` to what the file can hold. */
void app_sound_write(app_sound *out, float *samples, size_t frames);

/* Warns of any clipping. An output then waits for app_commit_outputs. */
void app_sound_close(app_sound *sound);

#endif
