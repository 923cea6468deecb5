#include "app/sound/formats.h"
#include "app/messages.h"
#include "app/words.h"

#include <ctype.h>
#include <string.h>

/* Each with the encoding to use when it lacks the input's. */
static const struct container {
    const char *ending;
    int container, encoding;
} containers[] = {
    {".wav", SF_FORMAT_WAV, SF_FORMAT_FLOAT},   {".wave", SF_FORMAT_WAV, SF_FORMAT_FLOAT},
    {".bwf", SF_FORMAT_WAV, SF_FORMAT_FLOAT},   {".w64", SF_FORMAT_W64, SF_FORMAT_FLOAT},
    {".rf64", SF_FORMAT_RF64, SF_FORMAT_FLOAT}, {".aif", SF_FORMAT_AIFF, SF_FORMAT_FLOAT},
    {".aiff", SF_FORMAT_AIFF, SF_FORMAT_FLOAT}, {".aifc", SF_FORMAT_AIFF, SF_FORMAT_FLOAT},
    {".caf", SF_FORMAT_CAF, SF_FORMAT_FLOAT},   {".au", SF_FORMAT_AU, SF_FORMAT_FLOAT},
    {".snd", SF_FORMAT_AU, SF_FORMAT_FLOAT},    {".flac", SF_FORMAT_FLAC, SF_FORMAT_PCM_24},
    {".ogg", SF_FORMAT_OGG, SF_FORMAT_VORBIS},  {".oga", SF_FORMAT_OGG, SF_FORMAT_VORBIS},
    {".opus", SF_FORMAT_OGG, SF_FORMAT_OPUS},   {".mp3", SF_FORMAT_MPEG, SF_FORMAT_MPEG_LAYER_III},
};

static const struct encoding {
    const char *name;
    int encoding, bits;
} encodings[] = {
    {"pcm16", SF_FORMAT_PCM_16, 16},  {"pcm24", SF_FORMAT_PCM_24, 24},
    {"pcm32", SF_FORMAT_PCM_32, 32},  {"float", SF_FORMAT_FLOAT, 32},
    {"double", SF_FORMAT_DOUBLE, 64}, {NULL, SF_FORMAT_PCM_S8, 8},
    {NULL, SF_FORMAT_PCM_U8, 8},      {NULL, SF_FORMAT_ULAW, 8},
    {NULL, SF_FORMAT_ALAW, 8},
};

enum {
    CONTAINER_COUNT = sizeof containers / sizeof *containers,
    ENCODING_COUNT = sizeof encodings / sizeof *encodings
};

int app_sound_encoding(const char *option, const char *name)
{
    for (const struct encoding *e = encodings; e->name; e++)
        if (strcmp(e->name, name) == 0)
            return e->encoding;
    app_fail_usage("%s must be pcm16, pcm24, pcm32, float or double, not '%s'", option, name);
}

int app_sample_bits(int format)
{
    for (size_t i = 0; i < ENCODING_COUNT; i++)
        if (encodings[i].encoding == encoding_of(format))
            return encodings[i].bits;
    return 0;
}

bool app_has_headroom(int format)
{
    int encoding = encoding_of(format);
    return encoding == SF_FORMAT_FLOAT || encoding == SF_FORMAT_DOUBLE ||
           container_of(format) == SF_FORMAT_OGG || is_mpeg(format);
}

/* NULL unless it could name a format: "take 1.2" and "Mr. Blue" have none. */
static const char *ending_of(const char *path)
{
    const char *dot = strrchr(path, '.');
    bool has_letter = false;
    for (const char *at = dot ? dot + 1 : ""; *at; at++) {
        if (!isalnum((unsigned char)*at))
            return NULL;
        has_letter |= isalpha((unsigned char)*at) != 0;
    }
    return has_letter ? dot : NULL;
}

static int nearest_format(const struct container *named, const app_sound *like)
{
    int container = named->container, own = like->info.format;
    if (container == SF_FORMAT_WAV && is_wav(own))
        container = container_of(own);
    SF_INFO kept = like->info;
    kept.format = container | encoding_of(own);
    bool stays =
        container == container_of(own) && !is_mpeg(own) && named->encoding != SF_FORMAT_OPUS;
    if (stays || (app_sample_bits(own) > 0 && sf_format_check(&kept)))
        return kept.format;
    if (container == SF_FORMAT_FLAC && encoding_of(own) == SF_FORMAT_PCM_U8)
        return container | SF_FORMAT_PCM_S8;
    return container | named->encoding;
}

static int format_by_name(const char *path, const app_sound *like)
{
    const char *ending = ending_of(path);
    if (!ending)
        return like->info.format;
    bool is_rare = container_of(like->info.format) != SF_FORMAT_WAVEX;
    for (const struct container *c = containers; c < containers + CONTAINER_COUNT; c++) {
        if (app_same_word(ending, c->ending))
            return nearest_format(c, like);
        is_rare &= c->container != container_of(like->info.format);
    }
    if (is_rare && app_has_ending(like->path, ending))
        return like->info.format;
    app_fail("cannot write %s: %s is not among the formats. Use .wav, .flac, .aiff, .caf, .w64, "
             ".rf64, .au, .ogg, .opus or .mp3.",
             path, ending);
}

int app_choose_format(const char *path, const app_sound *like, int encoding)
{
    SF_INFO info = like->info;
    info.format = format_by_name(path, like);
    if (!encoding)
        return info.format;
    info.format = container_of(info.format) | encoding;
    if (!sf_format_check(&info))
        app_fail("cannot write %s: its kind of file lacks that sample format. A .wav has them all.",
                 path);
    return info.format;
}

/* WAV and AIFF count their bytes in 32 bits. RF64 is the WAV that does not. */
int app_format_for_length(const char *path, SF_INFO info, int64_t frames)
{
    const double room_for_tags = 1 << 24;
    double bytes = (double)frames * info.channels * app_sample_bits(info.format) / 8;
    if (bytes < UINT32_MAX - room_for_tags)
        return info.format;
    if (container_of(info.format) == SF_FORMAT_AIFF)
        app_fail("%s would pass the 4 GiB that AIFF can hold. Write .wav or .caf.", path);
    return is_wav(info.format) ? SF_FORMAT_RF64 | encoding_of(info.format) : info.format;
}
