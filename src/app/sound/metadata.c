#include "app/sound/metadata.h"
#include "app/messages.h"
#include "app/sound/chunks.h"
#include "app/sound/formats.h"
#include "app/system/system.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Tags, markers and loops. Other chunks may describe the old samples, as peaks and checksums do. */
static const char kept_chunks[][5] = {"LIST", "id3 ", "ID3 ", "iXML", "axml", "chna", "_PMX",
                                      "cart", "cue ", "plst", "smpl", "inst", "acid"};

typedef SF_BROADCAST_INFO_VAR(16000) broadcast_info;

static bool can_copy_chunks(FILE *out, int format, const app_sound *in)
{
    app_outline outline = app_outline_of(in->descriptor);
    bool can_read_back = app_read_at(app_descriptor_of(out), &(char){0}, 1, 0) >= 0;
    return can_read_back && is_wav(format) && is_wav(in->info.format) && outline.layout &&
           !app_outer_length(&outline).big_endian;
}

/* Whether the output has the file's own channels. */
static bool keeps_channels(const app_sound *in)
{
    SF_INFO own = {0};
    return in->file && sf_command(in->file, SFC_GET_CURRENT_SF_INFO, &own, sizeof own) == 0 &&
           own.channels == in->info.channels;
}

/* NULL if there is none. */
static int *channel_map(const app_sound *in)
{
    if (!keeps_channels(in))
        return NULL;
    int *map = app_allocate((size_t)in->info.channels, sizeof *map);
    if (sf_command(in->file, SFC_GET_CHANNEL_MAP_INFO, map, in->info.channels * (int)sizeof *map))
        return map;
    free(map);
    return NULL;
}

bool app_has_channel_map(const app_sound *in)
{
    int *map = channel_map(in);
    bool found = map != NULL;
    free(map);
    return found;
}

void app_copy_metadata(SNDFILE *out, FILE *stream, int format, const app_sound *in)
{
    if (!in->file)
        return;
    int *map = channel_map(in);
    if (map)
        sf_command(out, SFC_SET_CHANNEL_MAP_INFO, map, in->info.channels * (int)sizeof *map);
    free(map);
    if (is_wav(in->info.format) && is_wav(format) && keeps_channels(in))
        sf_command(out, SFC_WAVEX_SET_AMBISONIC, NULL,
                   sf_command(in->file, SFC_WAVEX_GET_AMBISONIC, NULL, 0));

    broadcast_info broadcast = {0};
    if (sf_command(in->file, SFC_GET_BROADCAST_INFO, &broadcast, sizeof broadcast))
        sf_command(out, SFC_SET_BROADCAST_INFO, &broadcast, sizeof broadcast);

    if (can_copy_chunks(stream, format, in))
        return;
    for (int kind = SF_STR_FIRST; kind <= SF_STR_LAST; kind++) {
        const char *text = sf_get_string(in->file, kind);
        if (text && *text)
            sf_set_string(out, kind, text);
    }
}

static void write_field(FILE *out, app_field field, uint64_t value)
{
    unsigned char bytes[8];
    app_encode_field(field, value, bytes);
    if (app_seek(out, field.at, SEEK_SET))
        fwrite(bytes, 1, (size_t)field.width, out);
}

static bool find_channel_mask(const app_outline *outline, app_field *mask)
{
    enum { EXTENSIBLE = 0xfffe, MASK_AT = 20 };
    for (app_chunk chunk = {0}; app_next_chunk(outline, &chunk);) {
        if (memcmp(chunk.id, "fmt ", 4) != 0)
            continue;
        *mask = (app_field){.at = chunk.begin + MASK_AT, .width = 4};
        return app_read_field(outline->file, (app_field){.at = chunk.begin, .width = 2}) ==
               EXTENSIBLE;
    }
    return false;
}

static bool is_kept(const app_chunk *chunk, const app_sound *in)
{
    bool of_channels = memcmp(chunk->id, "chna", 4) == 0 || memcmp(chunk->id, "axml", 4) == 0;
    if (of_channels && !keeps_channels(in))
        return false;
    for (size_t i = 0; i < sizeof kept_chunks / sizeof *kept_chunks; i++)
        if (memcmp(chunk->id, kept_chunks[i], 4) == 0)
            return true;
    return false;
}

static void append_chunk(FILE *out, const app_sound *in, const app_chunk *chunk)
{
    char bytes[4096];
    for (int64_t at = chunk->begin - 8; at < chunk->end; at += (int64_t)sizeof bytes) {
        size_t count =
            chunk->end - at < (int64_t)sizeof bytes ? (size_t)(chunk->end - at) : sizeof bytes;
        if (app_read_at(in->descriptor, bytes, count, at) != (int64_t)count)
            app_fail("cannot read %s: %s", in->path, strerror(errno));
        fwrite(bytes, 1, count, out);
    }
    if (chunk->stated % 2)
        fputc(0, out);
}

/* A failed write stays in `out`, for app_commit_outputs to find. */
void app_copy_chunks(FILE *out, int format, const app_sound *in)
{
    if (!can_copy_chunks(out, format, in) || fflush(out) != 0)
        return;
    app_outline from = app_outline_of(in->descriptor), to = app_outline_of(app_descriptor_of(out));
    if (!to.layout || !app_seek(out, 0, SEEK_END))
        return;
    if (to.bytes % 2)
        fputc(0, out);
    for (app_chunk chunk = {0}; app_next_chunk(&from, &chunk);)
        if (is_kept(&chunk, in) && chunk.end <= from.bytes)
            append_chunk(out, in, &chunk);
    write_field(out, app_outer_length(&to), (uint64_t)app_tell(out) - 8);

    /* libsndfile makes up a mask in place of one that leaves any channel without a speaker. */
    app_field mask, new_mask;
    if (keeps_channels(in) && find_channel_mask(&from, &mask) && find_channel_mask(&to, &new_mask))
        write_field(out, new_mask, app_read_field(from.file, mask));
}
