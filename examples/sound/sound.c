#include "sound.h"

#include "files.h"

#include <err.h>
#include <errno.h>
#include <math.h>
#include <stdbool.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

/* libsndfile takes a WAV or AIFF file that was cut short for a shorter one. */
static bool lacks_samples(const sound *in)
{
    SF_CHUNK_INFO chunk = {.id = "data", .id_size = 4};
    if ((in->info.format & SF_FORMAT_TYPEMASK) == SF_FORMAT_AIFF)
        strcpy(chunk.id, "SSND");
    const SF_CHUNK_ITERATOR *found = sf_get_chunk_iterator(in->file, &chunk);
    struct stat file;
    return found && sf_get_chunk_size(found, &chunk) == 0 && chunk.datalen < 0x7f000000 &&
           stat(in->path, &file) == 0 && S_ISREG(file.st_mode) && file.st_size < chunk.datalen;
}

sound sound_open(const char *path)
{
    sound in = {.path = path};
    in.file = sf_open(path, SFM_READ, &in.info);
    if (!in.file)
        errx(1, "cannot read %s as sound: %s", path, sf_strerror(NULL));
    if (lacks_samples(&in))
        errx(1, "%s is cut short: it holds fewer samples than its header says", path);
    return in;
}

static int container_named(const char *path, int otherwise)
{
    const char *dot = strrchr(path, '.');
    if (dot && strcasecmp(dot, ".wav") == 0)
        return SF_FORMAT_WAV;
    if (dot && strcasecmp(dot, ".flac") == 0)
        return SF_FORMAT_FLAC;
    if (dot && strncasecmp(dot, ".aif", 4) == 0)
        return SF_FORMAT_AIFF;
    return otherwise;
}

sound sound_create(const char *path, const sound *like)
{
    sound out = {.path = path, .info = like->info};
    int own = like->info.format & SF_FORMAT_TYPEMASK, container = container_named(path, own);
    int encoding = like->info.format & SF_FORMAT_SUBMASK;
    out.info.format = container | encoding;
    if (container != own && (encoding > SF_FORMAT_DOUBLE || !sf_format_check(&out.info)))
        out.info.format = container | SF_FORMAT_PCM_24;

    protect_input(path, like->path);
    out.stream = begin_output(path);
    out.file = sf_open_fd(fileno(out.stream), SFM_WRITE, &out.info, SF_FALSE);
    if (!out.file)
        errx(1, "cannot write %s: %s", path, sf_strerror(NULL));
    sf_command(out.file, SFC_SET_CLIPPING, NULL, SF_TRUE);
    return out;
}

size_t sound_read(sound *in, float *samples, size_t frames)
{
    size_t count = (size_t)sf_readf_float(in->file, samples, (sf_count_t)frames);
    in->done += (sf_count_t)count;
    if (sf_error(in->file))
        errx(1, "%s is damaged: %s", in->path, sf_strerror(in->file));
    bool counts_exactly = (in->info.format & SF_FORMAT_TYPEMASK) == SF_FORMAT_FLAC;
    if (count < frames && counts_exactly && in->done < in->info.frames &&
        in->info.frames != SF_COUNT_MAX)
        errx(1, "%s is cut short: it holds fewer samples than its header says", in->path);
    return count;
}

void sound_write(sound *out, float *samples, size_t frames)
{
    int encoding = out->info.format & SF_FORMAT_SUBMASK;
    if (encoding != SF_FORMAT_FLOAT && encoding != SF_FORMAT_DOUBLE)
        for (size_t i = 0; i < frames * (size_t)out->info.channels; i++)
            samples[i] = fmaxf(-1, fminf(samples[i], 1));
    if (sf_writef_float(out->file, samples, (sf_count_t)frames) != (sf_count_t)frames)
        errx(1, "cannot write %s: %s", out->path, sf_strerror(out->file));
}

void sound_finish(sound *out, sound *in)
{
    sf_close(in->file);
    errno = 0; /* A compressed format's last write fails without a word from sf_close. */
    if (sf_close(out->file) != 0 || errno == ENOSPC || errno == EFBIG || errno == EDQUOT)
        err(1, "cannot write %s", out->path);
    commit_output(out->stream);
}
