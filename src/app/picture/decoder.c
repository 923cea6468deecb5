#include "app/picture/decoder.h"
#include "app/messages.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

size_t picture_take(picture_file *file, void *to, size_t wanted)
{
    size_t left = file->at < file->count ? file->count - file->at : 0;
    size_t count = left < wanted ? left : wanted;
    if (count)
        memcpy(to, file->bytes + file->at, count);
    file->at += count;
    return count;
}

void picture_fail(const picture_file *file, const char *reason)
{
    app_fail("cannot decode %s: %s", file->path,
             file->ran_out       ? "it is cut short"
             : reason && *reason ? reason
                                 : "it is damaged");
}

void picture_check_size(const picture_file *file, int64_t width, int64_t height)
{
    if (width < 1 || height < 1)
        picture_fail(file, "its header is damaged");
    if (width > APP_MOST_PIXELS / height)
        app_fail("%s is too large: %" PRId64 " x %" PRId64
                 ", and the limit is %d pixels. Scale it down.",
                 file->path, width, height, APP_MOST_PIXELS);
}

size_t picture_bytes(const app_picture *picture)
{
    return (size_t)picture->frame.height * (size_t)picture->frame.strides[0];
}

app_picture picture_new(const picture_file *file, int64_t width, int64_t height, int channels,
                        tac_dtype dtype)
{
    picture_check_size(file, width, height);
    app_picture picture = {.frame = {.width = width, .height = height},
                           .format = TAC_INIT(tac_pixel_format),
                           .orientation = TAC_UPRIGHT};
    picture.frame.strides[0] = width * channels * (int64_t)tac_dtype_size(dtype);
    picture.format.dtype = dtype;
    picture.format.layout = channels == 1   ? TAC_PIXELS_GRAY
                            : channels == 3 ? TAC_PIXELS_RGB
                                            : TAC_PIXELS_RGBA;
    /* calloc touches no page, so a short file that claims to be large fails at once. */
    picture.pixels = calloc(picture_bytes(&picture), 1);
    if (!picture.pixels)
        picture_fail(file, "out of memory");
    picture.frame.planes[0] = picture.pixels;
    return picture;
}
