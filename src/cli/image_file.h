/* Picture files, through stb_image and libexif. The image example uses this too. */
#ifndef TAC_CLI_IMAGE_FILE_H
#define TAC_CLI_IMAGE_FILE_H

#include <stdio.h>
#include <tactus/image.h>

#define IMAGE_FILE_MOST_PIXELS 134217728

/* The pixels as they are stored: grey, RGB or RGBA, of u8 or u16. */
typedef struct image_file {
    tac_pixels frame;
    tac_pixel_format format;
    tac_orientation orientation;
    void *pixels;
} image_file;

/* Reads a JPEG, PNG, BMP or GIF. On failure there is nothing to free. */
tac_status image_file_read(image_file *file, const char *path, tac_error *error);
void image_file_free(image_file *file);

/* Declares the file's pixels as an input, and returns them upright. */
tac_value image_file_input(tac_graph *g, const image_file *file, tac_pixel_layout wanted);

typedef enum image_encoding { IMAGE_UNKNOWN, IMAGE_PNG, IMAGE_JPEG, IMAGE_BMP } image_encoding;

/* By the ending of `path`, in either case. */
image_encoding image_encoding_of(const char *path);

/* Writes packed u8 [height, width, 1, 3 or 4]. False if it cannot be encoded; a failure to write
 * shows in ferror. */
bool image_file_write(FILE *to, image_encoding encoding, const tac_tensor *picture);

#endif
