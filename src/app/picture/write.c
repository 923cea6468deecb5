/* Writing pictures, through stb_image_write. */
#include "app/messages.h"
#include "app/output.h"
#include "app/picture.h"
#include "app/words.h"

#include <stb_image_write.h>

enum { JPEG_QUALITY = 92, JPEG_LONGEST_SIDE = 65535 };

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
