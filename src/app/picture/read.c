#include "app/picture.h"
#include "app/messages.h"
#include "app/output.h"
#include "app/words.h"

#include <errno.h>
#include <libexif/exif-data.h>
#include <stb_image.h>
#include <stb_image_write.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_BYTES = 1 << 30, FIRST_READ = 1 << 16, JPEG_QUALITY = 92, JPEG_LONGEST_SIDE = 65535 };

static const char png_signature[] = "\x89PNG\r\n\x1a\n", jpeg_signature[] = "\xff\xd8\xff";
static const unsigned char exif_header[] = {'E', 'x', 'i', 'f', 0, 0};

/* A file in memory, and a decoder's place in it. */
typedef struct source {
    const char *path;
    unsigned char *bytes;
    size_t count, at;
    bool ran_out;
} source;

static bool starts_with(const source *s, const char *signature)
{
    return s->count >= strlen(signature) && memcmp(s->bytes, signature, strlen(signature)) == 0;
}

/* stb_image has other decoders, but they take almost anything for a picture. */
static bool is_picture(const source *s)
{
    return starts_with(s, png_signature) || starts_with(s, jpeg_signature) ||
           starts_with(s, "BM") || starts_with(s, "GIF8");
}

/* Reads as far as the end, which a pipe does not tell in advance, or until it is no picture. */
static void read_bytes(source *s, FILE *file)
{
    for (size_t room = FIRST_READ; room <= MOST_BYTES; room *= 2) {
        unsigned char *longer = realloc(s->bytes, room);
        if (!longer)
            app_fail("%s: out of memory", s->path);
        s->bytes = longer;
        s->count += fread(s->bytes + s->count, 1, room - s->count, file);
        if (ferror(file))
            app_fail("cannot read %s: %s", s->path, strerror(errno));
        if (s->count == 0)
            app_fail("%s is empty", s->path);
        if (!is_picture(s))
            app_fail("%s is not a JPEG, PNG, BMP or GIF picture. Convert it to one of those.",
                     s->path);
        if (s->count < room)
            return;
    }
    app_fail("%s is past the limit of 1 GiB for a picture", s->path);
}

static size_t big_endian(const unsigned char *bytes)
{
    return (size_t)bytes[0] << 24 | (size_t)bytes[1] << 16 | (size_t)bytes[2] << 8 | bytes[3];
}

/* The data of a PNG's first chunk of this type, or NULL. */
static unsigned char *png_chunk(const source *s, const char *type, size_t *length)
{
    enum { FRAME = 12 }; /* Length and type before the data, and a checksum after. */
    if (!starts_with(s, png_signature))
        return NULL;
    for (size_t at = strlen(png_signature); s->count - at >= FRAME; at += *length + FRAME) {
        *length = big_endian(s->bytes + at);
        if (*length > s->count - at - FRAME)
            break;
        if (memcmp(s->bytes + at + 4, type, 4) == 0)
            return s->bytes + at + 8;
    }
    return NULL;
}

/* The data of a JPEG's EXIF segment, or NULL. libexif's own search gives up at a comment. */
static const unsigned char *jpeg_exif(const source *s, size_t *length)
{
    enum { APP1 = 0xe1, START_OF_SCAN = 0xda };
    if (!starts_with(s, jpeg_signature))
        return NULL;
    for (size_t at = 2; at + 4 + sizeof exif_header <= s->count; at += *length + 2) {
        const unsigned char *segment = s->bytes + at;
        *length = big_endian(segment) & 0xffff; /* It counts its own two bytes. */
        if (segment[0] != 0xff || segment[1] == START_OF_SCAN || *length < 2 ||
            *length + 2 > s->count - at)
            break;
        if (segment[1] == APP1 && memcmp(segment + 4, exif_header, sizeof exif_header) == 0) {
            *length -= 2;
            return segment + 4;
        }
    }
    return NULL;
}

/* The EXIF data of a JPEG or PNG, or NULL. It spoils the bytes of a PNG. */
static ExifData *take_exif(source *s)
{
    size_t length = 0;
    unsigned char *chunk = png_chunk(s, "eXIf", &length);
    if (chunk) /* libexif wants the header that a JPEG has. It fits over the length and type. */
        return exif_data_new_from_data(
            memcpy(chunk - sizeof exif_header, exif_header, sizeof exif_header),
            length + sizeof exif_header);
    const unsigned char *segment = jpeg_exif(s, &length);
    return segment ? exif_data_new_from_data(segment, length) : NULL;
}

static tac_orientation take_orientation(source *s)
{
    ExifData *data = take_exif(s);
    if (!data)
        return TAC_UPRIGHT;
    const ExifEntry *entry = exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
    unsigned tag = 0;
    if (entry && entry->format == EXIF_FORMAT_SHORT && entry->size >= 2)
        tag = exif_get_short(entry->data, exif_data_get_byte_order(data));
    else if (entry && entry->format == EXIF_FORMAT_LONG && entry->size >= 4)
        tag = exif_get_long(entry->data, exif_data_get_byte_order(data));
    exif_data_unref(data);
    return tag >= TAC_UPRIGHT && tag <= TAC_TURN_COUNTERCLOCKWISE ? (tac_orientation)tag
                                                                  : TAC_UPRIGHT;
}

/* stb_image reads zeros past the end of a file, so these callbacks notice when it gets there. */
static int on_read(void *user, char *to, int wanted)
{
    source *s = user;
    size_t count = s->count - s->at < (size_t)wanted ? s->count - s->at : (size_t)wanted;
    memcpy(to, s->bytes + s->at, count);
    s->at += count;
    s->ran_out |= count == 0 && wanted > 0;
    return (int)count;
}

static void on_skip(void *user, int count)
{
    source *s = user;
    s->at = (size_t)count < s->count - s->at ? s->at + (size_t)count : s->count;
}

static int on_end(void *user)
{
    const source *s = user;
    return s->at == s->count;
}

static void *decode(source *s, app_picture *file, int *channels, int wanted)
{
    const stbi_io_callbacks callbacks = {on_read, on_skip, on_end};
    int width = 0, height = 0;
    void *pixels;
    s->at = 0;
    if (file->format.dtype == TAC_U16)
        pixels = stbi_load_16_from_callbacks(&callbacks, s, &width, &height, channels, wanted);
    else
        pixels = stbi_load_from_callbacks(&callbacks, s, &width, &height, channels, wanted);
    file->frame = (tac_pixels){.width = width, .height = height, .planes = {pixels}};
    return pixels;
}

static void check_size(const source *s)
{
    /* stb_image will not tell the size of a PNG that it finds too large. */
    size_t length = 0;
    const unsigned char *header = png_chunk(s, "IHDR", &length);
    int x = 0, y = 0;
    bool readable = stbi_info_from_memory(s->bytes, (int)s->count, &x, &y, NULL);
    bool from_header = header && length >= 8;
    double width = from_header ? (double)big_endian(header) : x;
    double height = from_header ? (double)big_endian(header + 4) : y < 0 ? -(double)y : y;
    if (width * height > APP_MOST_PIXELS)
        app_fail("%s is too large: %.0f x %.0f, and the limit is %d pixels. Scale it down.",
                 s->path, width, height, APP_MOST_PIXELS);
    if (!readable || width < 1 || height < 1)
        app_fail("%s has a damaged header, or a coding that is not supported (such as "
                 "arithmetic or 12-bit JPEG)",
                 s->path);
}

static void read_pixels(source *s, app_picture *file)
{
    check_size(s);
    file->format.dtype = stbi_is_16_bit_from_memory(s->bytes, (int)s->count) ? TAC_U16 : TAC_U8;
    int channels = 0;
    file->pixels = decode(s, file, &channels, 0);
    if (file->pixels && channels == 2) { /* Grey with alpha has no layout of its own. */
        app_picture_free(file);
        file->pixels = decode(s, file, &channels, 4);
    }
    if (!file->pixels || s->ran_out) {
        const char *reason = s->ran_out ? "it is cut short" : stbi_failure_reason();
        app_fail("cannot decode %s: %s", s->path, reason && *reason ? reason : "it is damaged");
    }
    file->format.layout = channels == 1   ? TAC_PIXELS_GRAY
                          : channels == 3 ? TAC_PIXELS_RGB
                                          : TAC_PIXELS_RGBA;
    file->orientation = take_orientation(s);
}

app_picture app_picture_read(const char *path)
{
    FILE *stream = fopen(path, "rb");
    if (!stream)
        app_fail("cannot open %s: %s", path, strerror(errno));
    source s = {.path = path};
    read_bytes(&s, stream);
    fclose(stream);

    app_picture picture = {.format = TAC_INIT(tac_pixel_format)};
    read_pixels(&s, &picture);
    free(s.bytes);
    return picture;
}

void app_picture_free(app_picture *file)
{
    stbi_image_free(file->pixels);
    file->pixels = NULL;
}

tac_value app_picture_input(tac_graph *g, const app_picture *file, tac_pixel_layout wanted)
{
    tac_value stored =
        tac_image_input(g, "photo", file->frame.width, file->frame.height, &file->format, wanted);
    return tac_image_orient(stored, file->orientation);
}

app_encoding app_encoding_of(const char *path)
{
    static const struct {
        const char *ending;
        app_encoding encoding;
    } known[] = {{".png", APP_PNG}, {".jpg", APP_JPEG}, {".jpeg", APP_JPEG}, {".bmp", APP_BMP}};
    for (size_t i = 0; i < sizeof known / sizeof *known; i++)
        if (app_has_ending(path, known[i].ending))
            return known[i].encoding;
    return APP_NO_ENCODING;
}

static void on_write(void *to, void *bytes, int count)
{
    fwrite(bytes, 1, (size_t)count, to);
}

/* A failure to write shows in ferror. */
static bool encode(FILE *to, app_encoding encoding, const tac_tensor *picture)
{
    const tac_dim *dims = picture->shape.dims;
    if (dims[0] < 1 || dims[1] < 1 || dims[0] > APP_MOST_PIXELS / dims[1])
        return false;
    int height = (int)dims[0], width = (int)dims[1], channels = (int)dims[2];
    if (encoding == APP_JPEG)
        return width <= JPEG_LONGEST_SIDE && height <= JPEG_LONGEST_SIDE &&
               stbi_write_jpg_to_func(on_write, to, width, height, channels, picture->data,
                                      JPEG_QUALITY);
    if (encoding == APP_BMP)
        return stbi_write_bmp_to_func(on_write, to, width, height, channels, picture->data);
    return stbi_write_png_to_func(on_write, to, width, height, channels, picture->data, 0);
}

void app_picture_write(const char *path, const tac_tensor *picture)
{
    if (!encode(app_open_output(path), app_encoding_of(path), picture))
        app_fail("cannot encode %s: the picture is too large", path);
}
