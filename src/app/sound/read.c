#include "app/messages.h"
#include "app/output.h"
#include "app/sound/decoder.h"
#include "app/sound/formats.h"
#include "app/system/system.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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
        if (app_is_trailer(outline.file, samples.end, outline.bytes))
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

/* What is left of a pipe, in a file that has no name. */
static int copy_to_file(const char *path, int source)
{
    FILE *copy = app_open_scratch(NULL);
    char bytes[1 << 14];
    int64_t count;
    while ((count = app_read(source, bytes, sizeof bytes)) > 0)
        if (fwrite(bytes, 1, (size_t)count, copy) != (size_t)count)
            break;
    int file = count == 0 && fflush(copy) == 0 ? app_duplicate(app_descriptor_of(copy)) : -1;
    if (file < 0)
        app_fail("cannot read %s into a temporary file: %s", path, strerror(errno));
    fclose(copy);
    app_move(file, 0, SEEK_SET);
    return file;
}

/* Recorders write these to a pipe as they go. */
static bool is_live_format(int source)
{
    char magic[5] = "";
    return app_peek(source, magic, 4) &&
           (!strcmp(magic, "RIFF") || !strcmp(magic, "FORM") || !strcmp(magic, ".snd"));
}

/* A pipe that plays as it comes has its length judged at the end. */
static size_t read_live(app_sound *in, float *samples, size_t frames)
{
    size_t count = read_plain(in, samples, frames);
    if (count == frames)
        return count;
    double stated = (double)in->info.frames * in->info.channels * app_sample_bits(in->info.format);
    if (in->done + (int64_t)count < in->info.frames && stated > 0 && stated / 8 < 0x7e000000)
        app_fail_as_cut_short(in->path);

    int rest = copy_to_file(in->path, in->descriptor);
    int64_t left = app_move(rest, 0, SEEK_END);
    if (!app_is_trailer(rest, 0, left))
        fail_as_overlong(in->path, left);
    app_close(rest);
    return count;
}

app_sound app_sound_open(const char *path)
{
    app_sound in = {.path = path, .descriptor = app_open_input(path)};
    if (in.descriptor < 0)
        app_fail("cannot read %s: %s", path, strerror(errno));
    bool is_pipe = app_is_pipe(in.descriptor);
    bool is_live = is_pipe && is_live_format(in.descriptor);
    if (is_pipe && !is_live) {
        int copy = copy_to_file(path, in.descriptor);
        app_close(in.descriptor);
        in.descriptor = copy;
    }

    plain *p = app_allocate(1, sizeof *p);
    *p = (plain){.decoder.read = is_live ? read_live : read_plain, .whole.file = in.descriptor};
    in.decoder = &p->decoder;
    check_length(path, &p->whole);
    if (p->whole.corrected.width > 0)
        in.file = app_open_excerpt(path, &p->whole, &in.info);
    else if (is_pipe)
        in.file = sf_open_fd(in.descriptor, SFM_READ, &in.info, SF_FALSE);
    else /* By name, which alone identifies some formats. */
        in.file = sf_open(path, SFM_READ, &in.info);
    if (!in.file)
        app_fail("cannot read %s as sound: %s", path, sf_strerror(NULL));

    app_sound_decoder *own = is_live ? NULL : decoder_for(&in);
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
    app_close(in->descriptor);
}
