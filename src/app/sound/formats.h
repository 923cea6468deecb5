/* Containers and encodings, as libsndfile numbers them. A format is one of each. */
#ifndef TAC_APP_SOUND_FORMATS_H
#define TAC_APP_SOUND_FORMATS_H

#include "app/sound.h"

static inline int container_of(int format)
{
    return format & SF_FORMAT_TYPEMASK;
}

static inline int encoding_of(int format)
{
    return format & SF_FORMAT_SUBMASK;
}

static inline bool is_wav(int format)
{
    int container = container_of(format);
    return container == SF_FORMAT_WAV || container == SF_FORMAT_WAVEX ||
           container == SF_FORMAT_RF64;
}

static inline bool is_mpeg(int format)
{
    return encoding_of(format) >= SF_FORMAT_MPEG_LAYER_I &&
           encoding_of(format) <= SF_FORMAT_MPEG_LAYER_III;
}

/* 0 for a compressed encoding. */
int app_sample_bits(int format);

/* True if samples past full scale survive. */
bool app_has_headroom(int format);

/* The format for `path`, as near as it can be to that of `like`, in `encoding` unless that is 0. */
int app_choose_format(const char *path, const app_sound *like, int encoding);

/* `info`'s format, or its like for a length that 32 bits cannot count. */
int app_format_for_length(const char *path, SF_INFO info, int64_t frames);

#endif
