/* A file's format may depend on the peak and length of all its samples. So they wait as floats in a
 * scratch file, and are encoded at the end. A pipe takes them as they come. */
#include "app/messages.h"
#include "app/output.h"
#include "app/sound/formats.h"
#include "app/sound/metadata.h"
#include "app/system/system.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { BATCH_FRAMES = 4096 };

/* A limiter that rounds a last bit past 1 is not clipping. */
#define FULL_SCALE (1 + 0x1p-20F)

struct app_sound_writer {
    const char *path;
    const app_sound *like;
    app_sound_options options;
    SF_INFO info;
    SNDFILE *file;
    FILE *stream, *scratch;
    float *batch;
    int64_t frames;
    float peak;
};

static _Noreturn void fail_to_write(const app_sound_writer *out, const char *cause)
{
    app_fail("cannot write %s: %s", out->path, cause);
}

/* Through a stream, which remembers a failed write. libsndfile drops those that it meets while
 * closing a file. */
static sf_count_t stream_tell(void *stream)
{
    return app_tell(stream);
}

static sf_count_t stream_seek(sf_count_t offset, int whence, void *stream)
{
    return app_seek(stream, offset, whence) ? app_tell(stream) : -1;
}

static sf_count_t stream_length(void *stream)
{
    int64_t bytes = fflush(stream) == 0 ? app_file_bytes(app_descriptor_of(stream)) : 0;
    return bytes > 0 ? bytes : 0;
}

static sf_count_t stream_write(const void *bytes, sf_count_t count, void *stream)
{
    return (sf_count_t)fwrite(bytes, 1, (size_t)count, stream);
}

static void open_encoder(app_sound_writer *out, FILE *stream)
{
    SF_VIRTUAL_IO io = {stream_length, stream_seek, NULL, stream_write, stream_tell};
    SF_INFO info = out->info;
    out->file = out->scratch
                    ? sf_open_virtual(&io, SFM_WRITE, &info, stream)
                    : sf_open_fd(app_descriptor_of(out->stream), SFM_WRITE, &info, SF_FALSE);
    if (!out->file)
        fail_to_write(out, sf_strerror(NULL));
    sf_command(out->file, SFC_SET_ADD_PEAK_CHUNK, NULL, SF_FALSE); /* It holds the time of day. */
    sf_command(out->file, SFC_SET_CLIPPING, NULL, SF_TRUE); /* Scales as reading does, too. */
    app_copy_metadata(out->file, stream, out->info.format, out->like);
}

static void close_encoder(const app_sound_writer *out)
{
    int fault = sf_close(out->file);
    if (fault)
        fail_to_write(out, sf_error_number(fault));
}

static void rewind_scratch(const app_sound_writer *out)
{
    if (!app_seek(out->scratch, 0, SEEK_SET) || ferror(out->scratch))
        fail_to_write(out, strerror(errno));
}

app_sound_writer *app_sound_create(const char *path, const app_sound *like,
                                   const app_sound_options *options)
{
    app_sound_writer *out = app_allocate(1, sizeof *out);
    *out = (app_sound_writer){.path = path, .like = like, .info = like->info};
    out->options = options ? *options : (app_sound_options){.cure = "A .wav file can hold it."};
    int format = app_choose_format(path, like, out->options.encoding);
    bool needs_mask = container_of(format) == SF_FORMAT_WAV && app_has_channel_map(like);
    out->info.format = needs_mask ? SF_FORMAT_WAVEX | encoding_of(format) : format;
    out->batch = app_allocate((size_t)out->info.channels * BATCH_FRAMES, sizeof *out->batch);

    out->stream = app_open_output(path);
    if (app_move(app_descriptor_of(out->stream), 0, SEEK_CUR) < 0) {
        open_encoder(out, out->stream);
        return out;
    }
    /* A rehearsal, so that a rate or channels that the format lacks are refused before the work. */
    out->scratch = app_open_scratch(out->stream);
    open_encoder(out, out->scratch);
    close_encoder(out);
    rewind_scratch(out);
    return out;
}

static bool would_clip(const app_sound_writer *out)
{
    return out->peak > FULL_SCALE && !out->options.clip && !app_has_headroom(out->info.format);
}

static double peak_db(const app_sound_writer *out)
{
    return ceil(2000 * log10((double)out->peak)) / 100;
}

static _Noreturn void refuse_to_clip(const app_sound_writer *out)
{
    app_fail("%s would be clipped: the sound reaches %+.2f dBFS. %s", out->path, peak_db(out),
             out->options.cure);
}

/* Left to itself, libsndfile rounds down, and wraps around in some encodings. */
static void encode_batch(const app_sound_writer *out, size_t frames)
{
    int bits = app_sample_bits(out->info.format);
    bool is_linear = bits > 0 && encoding_of(out->info.format) <= SF_FORMAT_PCM_U8;
    float levels = ldexpf(1, (is_linear ? bits : 32) - 1);
    if (out->options.clip || !app_has_headroom(out->info.format))
        for (float *x = out->batch; x < out->batch + frames * (size_t)out->info.channels; x++)
            *x = rintf(fminf(fmaxf(*x, -1), 1) * levels) / levels;

    if (sf_writef_float(out->file, out->batch, (sf_count_t)frames) != (sf_count_t)frames ||
        ferror(out->stream))
        fail_to_write(out, ferror(out->stream) ? strerror(errno) : sf_strerror(out->file));
}

void app_sound_write(app_sound_writer *out, const float *samples, size_t frames)
{
    size_t channels = (size_t)out->info.channels;
    float gain = (float)pow(10, out->options.gain_db / 20);
    out->frames += (int64_t)frames;
    for (size_t count; frames > 0; frames -= count, samples += count * channels) {
        count = frames < BATCH_FRAMES ? frames : BATCH_FRAMES;
        for (size_t i = 0; i < count * channels; i++) {
            out->batch[i] = samples[i] * gain;
            out->peak = fabsf(out->batch[i]) > out->peak ? fabsf(out->batch[i]) : out->peak;
        }
        if (!out->scratch && would_clip(out))
            refuse_to_clip(out);
        if (!out->scratch)
            encode_batch(out, count);
        else if (fwrite(out->batch, channels * sizeof *samples, count, out->scratch) != count)
            fail_to_write(out, strerror(errno));
    }
}

static void settle_format(app_sound_writer *out)
{
    int container = container_of(out->info.format);
    if (out->frames == 0 && (container == SF_FORMAT_FLAC || container == SF_FORMAT_MPEG ||
                             encoding_of(out->info.format) == SF_FORMAT_OPUS))
        fail_to_write(out, "there is no sound, and such a file cannot be empty. A .wav file can.");
    if (would_clip(out)) {
        out->info.format = container | SF_FORMAT_FLOAT;
        if (out->options.encoding || !sf_format_check(&out->info))
            refuse_to_clip(out);
        app_note("%s is written in floating point, since the sound reaches %+.2f dBFS", out->path,
                 peak_db(out));
    }
    out->info.format = app_format_for_length(out->path, out->info, out->frames);
}

static void encode_scratch(app_sound_writer *out)
{
    rewind_scratch(out);
    settle_format(out);
    open_encoder(out, out->stream);
    size_t frame_bytes = (size_t)out->info.channels * sizeof *out->batch;
    for (int64_t left = out->frames; left > 0; left -= BATCH_FRAMES) {
        size_t count = left < BATCH_FRAMES ? (size_t)left : BATCH_FRAMES;
        if (fread(out->batch, frame_bytes, count, out->scratch) != count)
            fail_to_write(out, strerror(errno));
        encode_batch(out, count);
    }
    fclose(out->scratch);
}

void app_sound_finish(app_sound_writer *out)
{
    if (out->scratch)
        encode_scratch(out);
    close_encoder(out);
    app_copy_chunks(out->stream, out->info.format, out->like);
    free(out->batch);
    free(out);
}
