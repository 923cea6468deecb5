/* PNG, BMP and GIF, through stb_image. */
#include "app/picture/decoder.h"

#include <stb_image.h>
#include <stdlib.h>
#include <string.h>

/* stb_image reads zeros past the end of a file, so these callbacks notice when it gets there. */
static int on_read(void *user, char *to, int wanted)
{
    picture_file *file = user;
    size_t count = picture_take(file, to, (size_t)wanted);
    file->ran_out |= count == 0 && wanted > 0; /* A short read only fills its buffer. */
    return (int)count;
}

static void on_skip(void *user, int count)
{
    picture_file *file = user;
    file->at = (size_t)count < file->count - file->at ? file->at + (size_t)count : file->count;
}

static int on_end(void *user)
{
    const picture_file *file = user;
    return file->at == file->count;
}

app_picture picture_decode_stb(picture_file *file)
{
    int width = 0, height = 0, stored = 0;
    if (!stbi_info_from_memory(file->bytes, (int)file->count, &width, &height, &stored))
        picture_fail(file, "its header is damaged, or of a kind that is not supported");
    int channels = stored < 3 ? 1 : 3;
    bool deep = stbi_is_16_bit_from_memory(file->bytes, (int)file->count);
    /* A BMP whose rows go downwards has a negative height. */
    app_picture picture =
        picture_new(file, width, llabs(height), channels, deep ? TAC_U16 : TAC_U8);

    const stbi_io_callbacks callbacks = {on_read, on_skip, on_end};
    void *pixels;
    if (deep)
        pixels = stbi_load_16_from_callbacks(&callbacks, file, &width, &height, &stored, channels);
    else
        pixels = stbi_load_from_callbacks(&callbacks, file, &width, &height, &stored, channels);
    if (!pixels || file->ran_out || width != picture.frame.width || height != picture.frame.height)
        picture_fail(file, stbi_failure_reason());
    memcpy(picture.pixels, pixels, picture_bytes(&picture));
    stbi_image_free(pixels);
    return picture;
}

static uint32_t big_endian(const unsigned char *bytes)
{
    return (uint32_t)bytes[0] << 24 | (uint32_t)bytes[1] << 16 | (uint32_t)bytes[2] << 8 | bytes[3];
}

/* The data of a PNG's first chunk of this type, or NULL. */
static const unsigned char *png_chunk(const picture_file *file, const char *type, size_t *length)
{
    enum { SIGNATURE = 8, FRAME = 12 }; /* Length and type before the data, and a checksum after. */
    for (size_t at = SIGNATURE; file->count - at >= FRAME; at += *length + FRAME) {
        *length = big_endian(file->bytes + at);
        if (*length > file->count - at - FRAME)
            break;
        if (memcmp(file->bytes + at + 4, type, 4) == 0)
            return file->bytes + at + 8;
    }
    return NULL;
}

app_picture picture_decode_png(picture_file *file)
{
    /* stb_image will not tell the size of a PNG that it finds too large. */
    size_t length = 0;
    const unsigned char *header = png_chunk(file, "IHDR", &length);
    if (header && length >= 8)
        picture_check_size(file, big_endian(header), big_endian(header + 4));
    if (!png_chunk(file, "IEND", &length))
        picture_fail(file, "it is cut short, or damaged");

    app_picture picture = picture_decode_stb(file);
    const unsigned char *exif = png_chunk(file, "eXIf", &length);
    if (exif)
        picture.orientation = picture_exif_orientation(exif, length);
    return picture;
}
