/* TIFF, through libtiff. Its conversion to RGBA takes any colour model, but rounds to 8 bits and
 * multiplies by alpha, so samples that are already grey or RGB are read as they lie. */
#include "app/picture/decoder.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tiffio.h>

enum { MOST_BLOCK_BYTES = INT32_MAX };
enum { REASON_SIZE = 1024 }; /* As TIFFRGBAImageBegin asks. */

typedef struct reader {
    picture_file *file;
    TIFF *tiff;
    char reason[REASON_SIZE]; /* The last error. libtiff recovers from some. */
    uint32_t width, height;
} reader;

static tmsize_t on_read(thandle_t user, void *to, tmsize_t wanted)
{
    picture_file *file = ((reader *)user)->file;
    size_t count = picture_take(file, to, (size_t)wanted);
    file->ran_out |= count < (size_t)wanted;
    return (tmsize_t)count;
}

static toff_t on_seek(thandle_t user, toff_t offset, int whence)
{
    picture_file *file = ((reader *)user)->file;
    offset += whence == SEEK_CUR ? file->at : whence == SEEK_END ? file->count : 0;
    file->at = offset < file->count ? (size_t)offset : file->count;
    return offset;
}

static toff_t on_size(thandle_t user)
{
    return ((reader *)user)->file->count;
}

static int on_close(thandle_t user)
{
    (void)user;
    return 0;
}

__attribute__((format(printf, 3, 0))) static void on_error(thandle_t user, const char *module,
                                                           const char *format, va_list values)
{
    (void)module;
    if (user)
        vsnprintf(((reader *)user)->reason, REASON_SIZE, format, values);
}

static void require(const reader *r, bool ok)
{
    if (!ok)
        picture_fail(r->file, r->reason);
}

/* A field of 16 bits, or of 32; 0 if it is missing and has no default. */
static unsigned short_field(const reader *r, uint32_t tag)
{
    uint16_t value = 0;
    TIFFGetFieldDefaulted(r->tiff, tag, &value);
    return value;
}

static uint32_t long_field(const reader *r, uint32_t tag)
{
    uint32_t value = 0;
    TIFFGetFieldDefaulted(r->tiff, tag, &value);
    return value;
}

/* The type of the samples, or 0 if a picture cannot have it. */
static tac_dtype sample_type(const reader *r)
{
    unsigned bits = short_field(r, TIFFTAG_BITSPERSAMPLE);
    unsigned kind = short_field(r, TIFFTAG_SAMPLEFORMAT);
    if (kind == SAMPLEFORMAT_IEEEFP)
        return bits == 16 ? TAC_F16 : bits == 32 ? TAC_F32 : 0;
    if (kind != SAMPLEFORMAT_UINT && kind != SAMPLEFORMAT_VOID)
        picture_fail(r->file, "its samples are signed or complex. Save them unsigned.");
    return bits == 8 ? TAC_U8 : bits == 16 ? TAC_U16 : 0;
}

/* 1 for grey or 3 for RGB, if the first samples of a pixel are just that; else 0. */
static int plain_channels(const reader *r)
{
    uint16_t extras = 0, *meanings = NULL;
    TIFFGetFieldDefaulted(r->tiff, TIFFTAG_EXTRASAMPLES, &extras, &meanings);
    if (extras && meanings[0] == EXTRASAMPLE_ASSOCALPHA)
        return 0;
    unsigned model = short_field(r, TIFFTAG_PHOTOMETRIC);
    if (model == PHOTOMETRIC_RGB && short_field(r, TIFFTAG_SAMPLESPERPIXEL) >= 3)
        return 3;
    return model == PHOTOMETRIC_MINISBLACK;
}

/* A strip or a tile, of all channels or of one. */
typedef struct block {
    unsigned char *samples;
    uint32_t left, top, width, height;
    size_t pixel_bytes;
    int first_channel, channels;
} block;

static void read_block(reader *r, const block *b)
{
    uint16_t plane = (uint16_t)b->first_channel;
    if (TIFFIsTiled(r->tiff))
        require(r, TIFFReadTile(r->tiff, b->samples, b->left, b->top, 0, plane) >= 0);
    else
        require(r, TIFFReadEncodedStrip(r->tiff, TIFFComputeStrip(r->tiff, b->top, plane),
                                        b->samples, -1) >= 0);
}

static void place_block(const reader *r, const block *b, const app_picture *picture, int channels)
{
    size_t size = tac_dtype_size(picture->format.dtype);
    for (size_t y = 0; y < b->height && b->top + y < r->height; y++)
        for (size_t x = 0; x < b->width && b->left + x < r->width; x++) {
            size_t to = ((b->top + y) * r->width + b->left + x) * channels + b->first_channel;
            memcpy((unsigned char *)picture->pixels + to * size,
                   b->samples + (y * b->width + x) * b->pixel_bytes, b->channels * size);
        }
}

static app_picture read_samples(reader *r, int channels, tac_dtype dtype)
{
    app_picture picture = picture_new(r->file, r->width, r->height, channels, dtype);
    bool tiled = TIFFIsTiled(r->tiff);
    bool planar = short_field(r, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
    block b = {.width = tiled ? long_field(r, TIFFTAG_TILEWIDTH) : r->width,
               .height = long_field(r, tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP),
               .pixel_bytes = tac_dtype_size(dtype),
               .channels = planar ? 1 : channels};
    b.pixel_bytes *= planar ? 1 : short_field(r, TIFFTAG_SAMPLESPERPIXEL);
    if (!tiled && b.height > r->height)
        b.height = r->height;
    tmsize_t bytes = tiled ? TIFFTileSize(r->tiff) : TIFFStripSize(r->tiff);
    if (bytes > MOST_BLOCK_BYTES)
        picture_fail(r->file, "a strip or tile is past the limit of 2 GiB");
    b.samples = bytes > 0 ? calloc((size_t)bytes, 1) : NULL;
    require(r, b.samples);

    for (; b.first_channel < channels; b.first_channel += b.channels)
        for (b.top = 0; b.top < r->height; b.top += b.height)
            for (b.left = 0; b.left < r->width; b.left += b.width) {
                read_block(r, &b);
                place_block(r, &b, &picture, channels);
            }
    free(b.samples);
    return picture;
}

static unsigned char without_alpha(uint32_t level, uint32_t alpha)
{
    return (unsigned char)(level < alpha ? level * 255 / alpha : alpha ? 255 : 0);
}

static app_picture read_as_rgba(reader *r)
{
    app_picture picture = picture_new(r->file, r->width, r->height, 4, TAC_U8);
    TIFFRGBAImage image;
    require(r, TIFFRGBAImageBegin(&image, r->tiff, true, r->reason));
    image.req_orientation = image.orientation; /* As stored: libtiff can flip, but not turn. */
    uint32_t *packed = picture.pixels;
    require(r, TIFFRGBAImageGet(&image, packed, r->width, r->height));
    TIFFRGBAImageEnd(&image);

    for (size_t i = 0; i < (size_t)r->width * r->height; i++) {
        uint32_t alpha = TIFFGetA(packed[i]);
        const unsigned char rgba[] = {
            without_alpha(TIFFGetR(packed[i]), alpha), without_alpha(TIFFGetG(packed[i]), alpha),
            without_alpha(TIFFGetB(packed[i]), alpha), (unsigned char)alpha};
        memcpy(&packed[i], rgba, sizeof rgba);
    }
    return picture;
}

static void open_first_page(reader *r)
{
    TIFFSetWarningHandler(NULL);
    TIFFSetErrorHandler(NULL);
    TIFFSetErrorHandlerExt(on_error);
    r->tiff =
        TIFFClientOpen("TIFF", "rm", r, on_read, on_read, on_seek, on_close, on_size, NULL, NULL);
    require(r, r->tiff);
    while (long_field(r, TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE)
        if (!TIFFReadDirectory(r->tiff))
            picture_fail(r->file, "its pages are only previews, as in a camera's raw file. "
                                  "Export the photo as JPEG or TIFF.");
    r->width = long_field(r, TIFFTAG_IMAGEWIDTH);
    r->height = long_field(r, TIFFTAG_IMAGELENGTH);
    if (TIFFIsTiled(r->tiff))
        picture_check_size(r->file, long_field(r, TIFFTAG_TILEWIDTH),
                           long_field(r, TIFFTAG_TILELENGTH));
}

app_picture picture_decode_tiff(picture_file *file)
{
    reader r = {.file = file};
    open_first_page(&r);
    int channels = plain_channels(&r);
    tac_dtype dtype = sample_type(&r);
    app_picture picture = channels && dtype ? read_samples(&r, channels, dtype) : read_as_rgba(&r);
    picture.orientation = picture_orientation(short_field(&r, TIFFTAG_ORIENTATION));
    TIFFClose(r.tiff);
    return picture;
}
