#include "app/sound/chunks.h"
#include "app/system/system.h"

#include <string.h>

typedef struct app_layout {
    const char *magic, *samples_id;
    bool big_endian;
    int first_chunk; /* 0 for AU, which has only a header and samples. */
    int id_bytes, length_bytes, alignment;
    bool length_counts_header;
    int before_samples; /* Bytes in their chunk. */
    /* Where the lengths of the file and of the samples are, if they have fixed places. */
    int outer_at, samples_at, fixed_width;
} app_layout;

static const app_layout layouts[] = {
    {"RIFF", "data", false, 12, 4, 4, 2, .outer_at = 4, .fixed_width = 4},
    {"RIFX", "data", true, 12, 4, 4, 2, .outer_at = 4, .fixed_width = 4},
    {"RF64", "data", false, 12, 4, 4, 2, .outer_at = 20, .samples_at = 28, .fixed_width = 8},
    {"FORM", "SSND", true, 12, 4, 4, 2, .before_samples = 8, .outer_at = 4, .fixed_width = 4},
    {"riff", "data", false, 40, 16, 8, 8, .length_counts_header = true},
    {"caff", "data", true, 8, 4, 8, 1, .before_samples = 4},
    {".snd", .big_endian = true, .samples_at = 8, .fixed_width = 4},
    {"dns.", .big_endian = false, .samples_at = 8, .fixed_width = 4},
};

static const app_layout *layout_of(const unsigned char magic[4])
{
    for (size_t i = 0; i < sizeof layouts / sizeof *layouts; i++)
        if (memcmp(magic, layouts[i].magic, 4) == 0)
            return &layouts[i];
    return NULL;
}

uint64_t app_read_field(int file, app_field field)
{
    unsigned char bytes[8];
    if (app_read_at(file, bytes, (size_t)field.width, field.at) != field.width)
        return 0;
    uint64_t value = 0;
    for (int i = 0; i < field.width; i++)
        value = value << 8 | bytes[field.big_endian ? i : field.width - 1 - i];
    return value;
}

void app_encode_field(app_field field, uint64_t value, unsigned char bytes[8])
{
    for (int i = 0; i < field.width; i++, value >>= 8)
        bytes[field.big_endian ? field.width - 1 - i : i] = (unsigned char)value;
}

app_outline app_outline_of(int file)
{
    app_outline outline = {.file = file};
    int64_t bytes = app_file_bytes(file);
    if (bytes < 0)
        return outline;
    outline.bytes = bytes;
    unsigned char head[10];
    while (app_read_at(file, head, sizeof head, outline.start) == sizeof head) {
        outline.layout = layout_of(head);
        if (memcmp(head, "ID3", 3) != 0)
            break;
        outline.start += 10 + (head[6] << 21 | head[7] << 14 | head[8] << 7 | head[9]);
    }
    return outline;
}

static app_field fixed_field(const app_outline *outline, int at)
{
    const app_layout *layout = outline->layout;
    return (app_field){outline->start + at, at ? layout->fixed_width : 0, layout->big_endian};
}

app_field app_outer_length(const app_outline *outline)
{
    return fixed_field(outline, outline->layout->outer_at);
}

static void measure(const app_outline *outline, app_chunk *chunk)
{
    const uint64_t past_any_file = INT64_MAX / 2;
    chunk->stated = app_read_field(outline->file, chunk->length);
    chunk->end = chunk->counted_from +
                 (int64_t)(chunk->stated < past_any_file ? chunk->stated : past_any_file);
    if (chunk->end < chunk->begin)
        chunk->end = chunk->begin;
}

bool app_next_chunk(const app_outline *outline, app_chunk *chunk)
{
    const app_layout *layout = outline->layout;
    if (!layout || !layout->first_chunk)
        return false;
    int64_t at = chunk->end ? chunk->end - outline->start : layout->first_chunk;
    at = outline->start + (at + layout->alignment - 1) / layout->alignment * layout->alignment;
    chunk->length = (app_field){at + layout->id_bytes, layout->length_bytes, layout->big_endian};
    chunk->begin = chunk->length.at + layout->length_bytes;
    chunk->counted_from = layout->length_counts_header ? at : chunk->begin;
    if (chunk->begin > outline->bytes || app_read_at(outline->file, chunk->id, 4, at) != 4 ||
        chunk->id[0] == '\0')
        return false;
    if (layout->samples_at && memcmp(chunk->id, layout->samples_id, 4) == 0)
        chunk->length = fixed_field(outline, layout->samples_at);
    measure(outline, chunk);
    return true;
}

bool app_find_samples(const app_outline *outline, app_chunk *chunk)
{
    const app_layout *layout = outline->layout;
    *chunk = (app_chunk){0};
    if (layout && !layout->first_chunk) {
        chunk->begin = chunk->counted_from =
            outline->start + (int64_t)app_read_field(outline->file, fixed_field(outline, 4));
        chunk->length = fixed_field(outline, layout->samples_at);
        measure(outline, chunk);
        return true;
    }
    while (layout && app_next_chunk(outline, chunk)) {
        if (memcmp(chunk->id, layout->samples_id, 4) != 0)
            continue;
        chunk->begin += layout->before_samples;
        measure(outline, chunk);
        return true;
    }
    return false;
}

/* Loud samples can spell a name, but seldom follow it with a length that fits. */
static bool is_chunk(const unsigned char *head, int64_t left)
{
    for (int i = 0; i < 4; i++)
        if (head[i] < ' ' || head[i] > '~')
            return false;
    int64_t little = 0, big = 0;
    for (int i = 0; i < 4; i++) {
        little = little << 8 | head[7 - i];
        big = big << 8 | head[4 + i];
    }
    static const unsigned char wave64_id_ending[] = {0x4f, 0x8e, 0xdb, 0x8a};
    bool fits = little <= left || big <= left || memcmp(head + 12, wave64_id_ending, 4) == 0;
    return fits && !layout_of(head) && memcmp(head, "OggS", 4) != 0 && memcmp(head, "fLaC", 4) != 0;
}

bool app_is_trailer(int file, int64_t begin, int64_t end)
{
    enum { MOST_ALIGNMENT = 8 };
    unsigned char head[APP_TRAILER_HEAD] = {0};
    if (app_read_at(file, head, sizeof head, begin) < 0)
        return false;
    int64_t left = end - begin, zeros = 0;
    while (zeros < left && zeros < APP_TRAILER_HEAD && head[zeros] == 0)
        zeros++;
    if (zeros == left || left < MOST_ALIGNMENT)
        return true;
    if (zeros >= MOST_ALIGNMENT)
        return false;
    const unsigned char *next = head + zeros;
    return is_chunk(next, left) || memcmp(next, "ID3", 3) == 0 || memcmp(next, "TAG", 3) == 0 ||
           memcmp(next, "APETAGEX", 8) == 0 || memcmp(next, "LYRICSBEGIN", 11) == 0;
}
