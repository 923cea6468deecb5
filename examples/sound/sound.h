/* A sound file in and a sound file out, through libsndfile. A failure ends the program. */
#ifndef EXAMPLES_SOUND_SOUND_H
#define EXAMPLES_SOUND_SOUND_H

#include <sndfile.h>
#include <stdio.h>

typedef struct sound {
    const char *path;
    SNDFILE *file;
    SF_INFO info;
    FILE *stream;    /* Of an output. */
    sf_count_t done; /* Frames read so far. */
} sound;

sound sound_open(const char *path);

/* An output with the rate, channels and, if its container allows, sample format of `like`. */
sound sound_create(const char *path, const sound *like);

/* Samples are interleaved. A read gives fewer frames than asked only at the end. */
size_t sound_read(sound *in, float *samples, size_t frames);
void sound_write(sound *out, float *samples, size_t frames);

/* Closes both, and puts the output in place. */
void sound_finish(sound *out, sound *in);

#endif
