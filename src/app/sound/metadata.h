/* What a sound file holds beside its samples goes from the input to the output. */
#ifndef TAC_APP_SOUND_METADATA_H
#define TAC_APP_SOUND_METADATA_H

#include "app/sound.h"

#include <stdio.h>

/* True if `in` says which speaker each channel is for. */
bool app_has_channel_map(const app_sound *in);

/* Before any samples are written: what libsndfile can carry, between any containers. */
void app_copy_metadata(SNDFILE *out, FILE *stream, int format, const app_sound *in);

/* After libsndfile has closed the file: the rest, from one WAV to another, byte for byte. */
void app_copy_chunks(FILE *out, int format, const app_sound *in);

#endif
