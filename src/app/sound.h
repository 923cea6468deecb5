/* Sound files in and out, through libsndfile. Samples are interleaved. */
#ifndef TAC_APP_SOUND_H
#define TAC_APP_SOUND_H

#include <sndfile.h>
#include <stdbool.h>

typedef struct app_sound {
    const char *path;
    SF_INFO info;
    int64_t done; /* Frames read so far. */

    SNDFILE *file;
    int descriptor; /* Of the same file, for what libsndfile does not tell. */
    struct app_sound_decoder *decoder;
} app_sound;

/* A file plays whole, or is refused with the cause. "-" is standard input. */
app_sound app_sound_open(const char *path);
/* Gives fewer frames than asked only at the end. */
size_t app_sound_read(app_sound *in, float *samples, size_t frames);
void app_sound_close(app_sound *in);

typedef struct app_sound_writer app_sound_writer;

typedef struct app_sound_options {
    double gain_db;
    int encoding;     /* From app_sound_encoding. 0 means the input's, if the container has it. */
    bool clip;        /* Rather than write floats, or stop. */
    const char *cure; /* Names the program's options for sound that does not fit. */
} app_sound_options;

/* The encoding that `name`, the value of `option`, stands for. */
int app_sound_encoding(const char *option, const char *name);

/* The container goes by the ending of `path`, or with none is that of `like`. The rate, channels
 * and tags are those of `like`, which must stay open until the end. It may be a copy of an input
 * with other channels, or have no `file` and a `descriptor` of -1. `options` may be NULL. */
app_sound_writer *app_sound_create(const char *path, const app_sound *like,
                                   const app_sound_options *options);
void app_sound_write(app_sound_writer *out, const float *samples, size_t frames);
/* Frees the writer. The file then waits for app_commit_outputs. */
void app_sound_finish(app_sound_writer *out);

#endif
