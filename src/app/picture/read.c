/* Reads a picture file into memory, and picks its decoder by its first bytes. */
#include "app/messages.h"
#include "app/picture/decoder.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_BYTES = 1 << 30, FIRST_READ = 1 << 16 };

#define READABLE "JPEG, PNG, WebP, TIFF, PPM, BMP or GIF"
#define SIGNATURE(text) text, sizeof(text) - 1

typedef struct format {
    const char *signature; /* '?' stands for any byte. */
    size_t length;
    app_picture (*decode)(picture_file *file);
} format;

static app_picture refuse_heif(picture_file *file)
{
    app_fail("%s is HEIC, AVIF or a video. Convert it to " READABLE ".", file->path);
}

static const format formats[] = {
    {SIGNATURE("\xff\xd8\xff"), picture_decode_jpeg},
    {SIGNATURE("\x89PNG\r\n\x1a\n"), picture_decode_png},
    {SIGNATURE("RIFF????WEBP"), picture_decode_webp},
    {SIGNATURE("II*\0"), picture_decode_tiff},
    {SIGNATURE("MM\0*"), picture_decode_tiff},
    {SIGNATURE("II+\0"), picture_decode_tiff}, /* BigTIFF */
    {SIGNATURE("MM\0+"), picture_decode_tiff},
    {SIGNATURE("P1"), picture_decode_netpbm},
    {SIGNATURE("P2"), picture_decode_netpbm},
    {SIGNATURE("P3"), picture_decode_netpbm},
    {SIGNATURE("P4"), picture_decode_netpbm},
    {SIGNATURE("P5"), picture_decode_netpbm},
    {SIGNATURE("P6"), picture_decode_netpbm},
    {SIGNATURE("BM"), picture_decode_stb},
    {SIGNATURE("GIF8"), picture_decode_stb},
    {SIGNATURE("????ftyp"), refuse_heif},
};

static bool has_signature(const picture_file *file, const format *f)
{
    if (file->count < f->length)
        return false;
    for (size_t i = 0; i < f->length; i++)
        if (f->signature[i] != '?' && (unsigned char)f->signature[i] != file->bytes[i])
            return false;
    return true;
}

static const format *require_format(const picture_file *file)
{
    if (file->count == 0)
        app_fail("%s is empty", file->path);
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++)
        if (has_signature(file, &formats[i]))
            return &formats[i];
    app_fail("%s is not a " READABLE " picture. Convert it to one of those.", file->path);
}

/* Whether a stream that can seek holds too much. It is left where it was. */
static bool is_too_long(FILE *stream, size_t position)
{
    if (fseek(stream, MOST_BYTES - 1, SEEK_SET) != 0)
        return false;
    bool has_more = getc(stream) != EOF;
    return fseek(stream, (long)position, SEEK_SET) != 0 || has_more;
}

/* Reads as far as the end, which a pipe does not tell in advance, or until it is no picture. */
static unsigned char *read_bytes(picture_file *file, FILE *stream)
{
    unsigned char *bytes = NULL;
    for (size_t room = FIRST_READ; room <= MOST_BYTES; room *= 2) {
        unsigned char *longer = realloc(bytes, room);
        if (!longer)
            app_fail("%s: out of memory", file->path);
        file->bytes = bytes = longer;
        file->count += fread(bytes + file->count, 1, room - file->count, stream);
        if (ferror(stream))
            app_fail("cannot read %s: %s", file->path, strerror(errno));
        require_format(file);
        if (file->count < room)
            return bytes;
        if (is_too_long(stream, file->count))
            break;
    }
    app_fail("%s is past the limit of 1 GiB for a picture", file->path);
}

app_picture app_picture_read(const char *path)
{
    FILE *stream = fopen(path, "rb");
    if (!stream)
        app_fail("cannot open %s: %s", path, strerror(errno));
    picture_file file = {.path = path};
    unsigned char *bytes = read_bytes(&file, stream);
    fclose(stream);

    app_picture picture = require_format(&file)->decode(&file);
    free(bytes);
    return picture;
}

void app_picture_free(app_picture *file)
{
    free(file->pixels);
    file->pixels = NULL;
}

int64_t app_picture_width(const app_picture *file)
{
    return file->orientation >= TAC_FLIP_DIAGONAL ? file->frame.height : file->frame.width;
}

int64_t app_picture_height(const app_picture *file)
{
    return file->orientation >= TAC_FLIP_DIAGONAL ? file->frame.width : file->frame.height;
}

tac_value app_picture_input(tac_graph *g, const app_picture *file, tac_pixel_layout wanted)
{
    tac_value stored =
        tac_image_input(g, "photo", file->frame.width, file->frame.height, &file->format, wanted);
    return tac_image_orient(stored, file->orientation);
}
