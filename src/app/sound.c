#include "app/sound.h"
#include "app/messages.h"
#include "app/output.h"
#include "app/words.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int container_of(const app_sound *sound)
{
    return sound->info.format & SF_FORMAT_TYPEMASK;
}

static int encoding_of(const app_sound *sound)
{
    return sound->info.format & SF_FORMAT_SUBMASK;
}

static _Noreturn void fail_as_cut_short(const app_sound *in)
{
    app_fail("%s is cut short: it holds fewer samples than its header says", in->path);
}

/* libsndfile takes a WAV or AIFF file that was cut short for a shorter one. */
static void check_length(const app_sound *in, off_t file_bytes)
{
    const unsigned unknown = 0x7f000000; /* Programs that write to a pipe put this or more. */
    SF_CHUNK_INFO chunk = {.id_size = 4};
    memcpy(chunk.id, container_of(in) == SF_FORMAT_AIFF ? "SSND" : "data", 4);
    const SF_CHUNK_ITERATOR *found = sf_get_chunk_iterator(in->file, &chunk);
    if (found && sf_get_chunk_size(found, &chunk) == 0 && chunk.datalen < unknown &&
        chunk.datalen > file_bytes)
        fail_as_cut_short(in);
}

app_sound app_sound_open(const char *path)
{
    app_sound in = {.path = path};
    in.file = sf_open(path, SFM_READ, &in.info);
    if (!in.file)
        app_fail("cannot read %s as sound: %s", path, sf_strerror(NULL));
    struct stat file;
    if (stat(path, &file) == 0 && S_ISREG(file.st_mode))
        check_length(&in, file.st_size);
    return in;
}

size_t app_sound_read(app_sound *in, float *samples, size_t frames)
{
    sf_count_t count = sf_readf_float(in->file, samples, (sf_count_t)frames);
    in->done += count;
    if (sf_error(in->file))
        app_fail("%s is damaged: %s", in->path, sf_strerror(in->file));
    if ((size_t)count < frames && container_of(in) == SF_FORMAT_FLAC &&
        in->info.frames != SF_COUNT_MAX && in->done < in->info.frames)
        fail_as_cut_short(in);
    return (size_t)count;
}

/* Each with the encoding to use when it lacks the input's. */
static const struct {
    const char *ending;
    int container, encoding;
} containers[] = {
    {".wav", SF_FORMAT_WAV, SF_FORMAT_FLOAT},    {".w64", SF_FORMAT_W64, SF_FORMAT_FLOAT},
    {".rf64", SF_FORMAT_RF64, SF_FORMAT_FLOAT},  {".aif", SF_FORMAT_AIFF, SF_FORMAT_FLOAT},
    {".aiff", SF_FORMAT_AIFF, SF_FORMAT_FLOAT},  {".aifc", SF_FORMAT_AIFF, SF_FORMAT_FLOAT},
    {".caf", SF_FORMAT_CAF, SF_FORMAT_FLOAT},    {".au", SF_FORMAT_AU, SF_FORMAT_FLOAT},
    {".flac", SF_FORMAT_FLAC, SF_FORMAT_PCM_24}, {".ogg", SF_FORMAT_OGG, SF_FORMAT_VORBIS},
    {".opus", SF_FORMAT_OGG, SF_FORMAT_OPUS},    {".mp3", SF_FORMAT_MPEG, SF_FORMAT_MPEG_LAYER_III},
};

/* Bits in a sample; 0 for a compressed encoding. */
static int bits_in(int encoding)
{
    switch (encoding) {
    case SF_FORMAT_PCM_S8:
    case SF_FORMAT_PCM_U8:
    case SF_FORMAT_ULAW:
    case SF_FORMAT_ALAW:
        return 8;
    case SF_FORMAT_PCM_16:
        return 16;
    case SF_FORMAT_PCM_24:
        return 24;
    case SF_FORMAT_PCM_32:
    case SF_FORMAT_FLOAT:
        return 32;
    case SF_FORMAT_DOUBLE:
        return 64;
    default:
        return 0;
    }
}

static int choose_format(const char *path, const app_sound *like)
{
    for (size_t i = 0; i < sizeof containers / sizeof *containers; i++) {
        if (!app_has_ending(path, containers[i].ending))
            continue;
        int container = containers[i].container, own = container_of(like);
        if (container == SF_FORMAT_WAV && (own == SF_FORMAT_WAVEX || own == SF_FORMAT_RF64))
            container = own;
        SF_INFO kept = like->info;
        kept.format = container | encoding_of(like);
        bool moves_well = bits_in(encoding_of(like)) > 0 && sf_format_check(&kept);
        if (container == own || moves_well)
            return kept.format;
        if (container == SF_FORMAT_FLAC && encoding_of(like) == SF_FORMAT_PCM_U8)
            return container | SF_FORMAT_PCM_S8;
        return container | containers[i].encoding;
    }
    return like->info.format;
}

/* WAV and AIFF count their bytes in 32 bits. RF64 is the WAV that does not. */
static void allow_for_length(app_sound *out, const app_sound *like)
{
    double bytes = (double)like->info.frames * like->info.channels * bits_in(encoding_of(out)) / 8;
    if (bytes < UINT32_MAX - 4096.0 || like->info.frames == SF_COUNT_MAX || !like->info.seekable)
        return;
    if (container_of(out) == SF_FORMAT_WAV || container_of(out) == SF_FORMAT_WAVEX)
        out->info.format = SF_FORMAT_RF64 | encoding_of(out);
    if (container_of(out) == SF_FORMAT_AIFF)
        app_fail("%s would pass the 4 GiB that AIFF can hold. Write .wav or .caf.", out->path);
}

/* Through a stream, which remembers a failed write. libsndfile drops those that it meets while
 * closing a file. */
static sf_count_t stream_tell(void *stream)
{
    return ftello(stream);
}

static sf_count_t stream_seek(sf_count_t offset, int whence, void *stream)
{
    return fseeko(stream, offset, whence) == 0 ? ftello(stream) : -1;
}

static sf_count_t stream_length(void *stream)
{
    struct stat file;
    return fflush(stream) == 0 && fstat(fileno(stream), &file) == 0 ? file.st_size : 0;
}

static sf_count_t stream_write(const void *bytes, sf_count_t count, void *stream)
{
    return (sf_count_t)fwrite(bytes, 1, (size_t)count, stream);
}

app_sound app_sound_create(const char *path, const app_sound *like)
{
    app_sound out = {.path = path, .info = like->info};
    out.info.format = choose_format(path, like);
    allow_for_length(&out, like);
    out.stream = app_open_output(path);

    SF_VIRTUAL_IO io = {stream_length, stream_seek, NULL, stream_write, stream_tell};
    bool is_pipe = lseek(fileno(out.stream), 0, SEEK_CUR) < 0;
    out.file = is_pipe ? sf_open_fd(fileno(out.stream), SFM_WRITE, &out.info, SF_FALSE)
                       : sf_open_virtual(&io, SFM_WRITE, &out.info, out.stream);
    if (!out.file)
        app_fail("cannot write %s: %s", path, sf_strerror(NULL));
    sf_command(out.file, SFC_SET_ADD_PEAK_CHUNK, NULL, SF_FALSE); /* It holds the time of day. */
    sf_command(out.file, SFC_SET_CLIPPING, NULL, SF_TRUE);        /* Scales as reading does, too. */
    return out;
}

/* Left to itself, libsndfile rounds down, and wraps around in some encodings. */
static void round_and_clip(app_sound *out, float *samples, size_t count)
{
    int bits = bits_in(encoding_of(out));
    bool is_linear = bits > 0 && encoding_of(out) <= SF_FORMAT_PCM_U8;
    float levels = ldexpf(1, (is_linear ? bits : 32) - 1);
    for (size_t i = 0; i < count; i++) {
        float size = fabsf(samples[i]);
        if (size > 1) {
            out->clipped++;
            out->peak = fmaxf(out->peak, size);
            samples[i] = copysignf(1, samples[i]);
        }
        samples[i] = rintf(samples[i] * levels) / levels;
    }
}

void app_sound_write(app_sound *out, float *samples, size_t frames)
{
    if (encoding_of(out) != SF_FORMAT_FLOAT && encoding_of(out) != SF_FORMAT_DOUBLE)
        round_and_clip(out, samples, frames * (size_t)out->info.channels);
    if (sf_writef_float(out->file, samples, (sf_count_t)frames) != (sf_count_t)frames ||
        ferror(out->stream))
        app_fail("cannot write %s: %s", out->path,
                 ferror(out->stream) ? strerror(errno) : sf_strerror(out->file));
}

void app_sound_close(app_sound *sound)
{
    int fault = sf_close(sound->file);
    if (fault && sound->stream)
        app_fail("cannot write %s: %s", sound->path, sf_error_number(fault));
    if (sound->clipped > 0)
        app_note("warning: %" PRId64 " samples clipped in %s; the peak was %+.1f dBFS. A "
                 "floating-point input keeps them.",
                 sound->clipped, sound->path, 20 * log10f(sound->peak));
}
