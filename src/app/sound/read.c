#include "app/messages.h"
#include "app/sound/decoder.h"
#include "app/sound/formats.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct plain {
    app_sound_decoder decoder;
    app_excerpt whole; /* Used if its header needs correcting. */
} plain;

/* Programs that write to a pipe give a length near the greatest, signed or not. */
static bool is_placeholder(uint64_t length, int width)
{
    if (width == 8)
        return length > INT64_MAX / 2;
    return (length >= 0x7f000000 && length <= 0x80000100) || length >= 0xffff0000;
}

static _Noreturn void fail_as_overlong(const char *path, int64_t left)
{
    app_fail("%s goes on for %" PRId64 " bytes after the length in its header. It is unfinished, "
             "or several files joined.",
             path, left);
}

static bool ends_with_trailer(const app_outline *outline, int64_t at)
{
    unsigned char head[APP_TRAILER_HEAD] = {0};
    return pread(outline->file, head, sizeof head, at) >= 0 &&
           app_is_trailer(head, outline->bytes - at);
}

/* A few stray bytes, which the finished header counts as part of the file. */
static bool ends_with_junk(const app_outline *outline, int64_t at)
{
    uint64_t outer = app_read_field(outline->file, app_outer_length(outline));
    return outer == (uint64_t)(outline->bytes - outline->start - 8) &&
           outline->bytes - at < APP_TRAILER_HEAD;
}

/* A recorder writes the length last. Where it wrote none, the samples go on to the end of the file.
 * Where it wrote too little, what follows may be sound or not, so the file is refused. */
static void check_length(const char *path, app_excerpt *whole)
{
    app_outline outline = app_outline_of(whole->file);
    app_chunk samples;
    if (!app_find_samples(&outline, &samples) || samples.end == outline.bytes)
        return;

    bool is_unknown = is_placeholder(samples.stated, samples.length.width);
    if (samples.end > outline.bytes && !is_unknown)
        app_fail_as_cut_short(path);
    if (samples.end < outline.bytes) {
        if (ends_with_trailer(&outline, samples.end))
            return;
        is_unknown |= samples.end == samples.begin;
        if (!is_unknown && ends_with_junk(&outline, samples.end))
            return;
        if (!is_unknown)
            fail_as_overlong(path, outline.bytes - samples.end);
    }
    if (samples.begin > outline.bytes)
        app_fail_as_cut_short(path);

    uint64_t length = (uint64_t)(outline.bytes - samples.counted_from);
    if (samples.length.width == 4 && length > UINT32_MAX) {
        if (app_outer_length(&outline).width > 0)
            app_fail("%s holds more than the 4 GiB that its header can count", path);
        return; /* AU, which needs no length. */
    }
    whole->end = outline.bytes;
    whole->corrected = samples.length;
    app_encode_field(samples.length, length, whole->correction);
}

static size_t read_plain(app_sound *in, float *samples, size_t frames)
{
    return app_read_frames(in->path, in->file, samples, frames);
}

static size_t fill(int pipe, unsigned char bytes[APP_TRAILER_HEAD])
{
    size_t filled = 0;
    for (ssize_t count; (count = read(pipe, bytes + filled, APP_TRAILER_HEAD - filled)) > 0;)
        filled += (size_t)count;
    return filled;
}

/* A pipe cannot be looked into beforehand, so its length is judged at the end. */
static size_t read_pipe(app_sound *in, float *samples, size_t frames)
{
    size_t count = read_plain(in, samples, frames);
    if (count == frames)
        return count;
    double stated = (double)in->info.frames * in->info.channels * app_sample_bits(in->info.format);
    if (in->done + (int64_t)count < in->info.frames && stated > 0 && stated / 8 < 0x7e000000)
        app_fail_as_cut_short(in->path);

    unsigned char head[APP_TRAILER_HEAD] = {0}, rest[APP_TRAILER_HEAD];
    int64_t left = (int64_t)fill(in->descriptor, head);
    for (size_t more; (more = fill(in->descriptor, rest)) > 0;)
        left += (int64_t)more;
    if (!app_is_trailer(head, left))
        fail_as_overlong(in->path, left);
    return count;
}

/* NULL where libsndfile alone reads the whole file. */
static app_sound_decoder *decoder_for(app_sound *in)
{
    switch (container_of(in->info.format)) {
    case SF_FORMAT_OGG:
        return app_chain_decoder(in, app_next_ogg_link);
    case SF_FORMAT_FLAC:
        return app_chain_decoder(in, app_next_flac_link);
    case SF_FORMAT_MPEG:
        return app_mpeg_decoder(in);
    default:
        return NULL;
    }
}

app_sound app_sound_open(const char *path)
{
    app_sound in = {.path = path};
    in.descriptor = strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY);
    struct stat status;
    if (in.descriptor < 0 || fstat(in.descriptor, &status) != 0)
        app_fail("cannot read %s: %s", path, strerror(errno));
    bool is_file = S_ISREG(status.st_mode);

    plain *p = app_allocate(1, sizeof *p);
    *p = (plain){.decoder.read = is_file ? read_plain : read_pipe, .whole.file = in.descriptor};
    in.decoder = &p->decoder;
    check_length(path, &p->whole);
    if (p->whole.corrected.width > 0)
        in.file = app_open_excerpt(path, &p->whole, &in.info);
    else if (is_file) /* By name, which alone identifies some formats. */
        in.file = sf_open(path, SFM_READ, &in.info);
    else
        in.file = sf_open_fd(in.descriptor, SFM_READ, &in.info, SF_FALSE);
    if (!in.file)
        app_fail("cannot read %s as sound: %s", path, sf_strerror(NULL));

    app_sound_decoder *own = is_file ? decoder_for(&in) : NULL;
    if (own) {
        free(in.decoder);
        in.decoder = own;
    }
    return in;
}

size_t app_sound_read(app_sound *in, float *samples, size_t frames)
{
    size_t count = in->decoder->read(in, samples, frames);
    in->done += (int64_t)count;
    return count;
}

void app_sound_close(app_sound *in)
{
    if (in->decoder->close)
        in->decoder->close(in);
    sf_close(in->file);
    free(in->decoder);
    close(in->descriptor);
}
