/* Which way up a photo is, through libexif. */
#include "app/messages.h"
#include "app/picture/decoder.h"

#include <libexif/exif-data.h>
#include <stdlib.h>
#include <string.h>

static const unsigned char header[] = {'E', 'x', 'i', 'f', 0, 0};

tac_orientation picture_orientation(unsigned tag)
{
    return tag >= TAC_UPRIGHT && tag <= TAC_TURN_COUNTERCLOCKWISE ? (tac_orientation)tag
                                                                  : TAC_UPRIGHT;
}

bool picture_has_exif_header(const unsigned char *bytes, size_t count)
{
    return count >= sizeof header && memcmp(bytes, header, sizeof header) == 0;
}

/* libexif wants the header, which PNG and WebP should leave out, though some editors do not. */
static ExifData *parse(const unsigned char *bytes, size_t count)
{
    size_t missing = picture_has_exif_header(bytes, count) ? 0 : sizeof header;
    unsigned char *whole = app_allocate(missing + count, 1);
    memcpy(whole, header, missing);
    memcpy(whole + missing, bytes, count);
    ExifData *data = exif_data_new_from_data(whole, (unsigned)(missing + count));
    free(whole);
    return data;
}

tac_orientation picture_exif_orientation(const unsigned char *bytes, size_t count)
{
    ExifData *data = parse(bytes, count);
    if (!data)
        app_fail("out of memory");
    const ExifEntry *entry = exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
    unsigned tag = 0;
    if (entry && entry->format == EXIF_FORMAT_SHORT && entry->size >= 2)
        tag = exif_get_short(entry->data, exif_data_get_byte_order(data));
    else if (entry && entry->format == EXIF_FORMAT_LONG && entry->size >= 4)
        tag = exif_get_long(entry->data, exif_data_get_byte_order(data));
    exif_data_unref(data);
    return picture_orientation(tag);
}
