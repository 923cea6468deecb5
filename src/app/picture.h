/* Picture files, in and out. */
#ifndef TAC_APP_PICTURE_H
#define TAC_APP_PICTURE_H

#include <tactus/image.h>

#define APP_MOST_PIXELS 134217728

/* The pixels as they are stored: grey, RGB or RGBA, of u8, u16, f16 or f32. Alpha may be lost. */
typedef struct app_picture {
    tac_pixels frame;
    tac_pixel_format format;
    tac_orientation orientation;
    void *pixels;
} app_picture;

/* Reads a JPEG, PNG, WebP, TIFF, PPM, BMP or GIF: the first page or frame, if it has more. */
app_picture app_picture_read(const char *path);
void app_picture_free(app_picture *file);

/* Its size when upright. */
int64_t app_picture_width(const app_picture *file);
int64_t app_picture_height(const app_picture *file);

/* Declares the file's pixels as an input, and returns them upright. */
tac_value app_picture_input(tac_graph *g, const app_picture *file, tac_pixel_layout wanted);

typedef enum app_encoding { APP_NO_ENCODING, APP_PNG, APP_JPEG, APP_BMP } app_encoding;

/* By the ending of `path`, in either case. */
app_encoding app_encoding_of(const char *path);

/* Writes packed u8 [height, width, 1, 3 or 4], which then waits for app_commit_outputs. */
void app_picture_write(const char *path, const tac_tensor *picture);

#endif
