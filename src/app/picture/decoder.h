/* What the decoders of picture files share. Each exits with a message if it cannot decode. */
#ifndef TAC_APP_PICTURE_DECODER_H
#define TAC_APP_PICTURE_DECODER_H

#include "app/picture.h"

/* A whole file in memory, and a decoder's place in it. */
typedef struct picture_file {
    const char *path;
    const unsigned char *bytes;
    size_t count, at;
    bool ran_out; /* The decoder asked for bytes past the end. */
} picture_file;

app_picture picture_decode_jpeg(picture_file *file);
app_picture picture_decode_png(picture_file *file);
app_picture picture_decode_stb(picture_file *file);
app_picture picture_decode_webp(picture_file *file);
app_picture picture_decode_tiff(picture_file *file);
app_picture picture_decode_netpbm(picture_file *file);

/* Copies up to `wanted` bytes from the decoder's place, and returns how many there were. */
size_t picture_take(picture_file *file, void *to, size_t wanted);

/* Gives `reason`, unless the file ran out, which is then the cause. */
_Noreturn void picture_fail(const picture_file *file, const char *reason);

/* Exits if a picture of this size is empty, or past the limit. */
void picture_check_size(const picture_file *file, int64_t width, int64_t height);

/* A black, upright picture of 1, 3 or 4 channels, if its size passes that check. */
app_picture picture_new(const picture_file *file, int64_t width, int64_t height, int channels,
                        tac_dtype dtype);
size_t picture_bytes(const app_picture *picture);

/* What an orientation tag says. Cameras write 0 when they do not know. */
tac_orientation picture_orientation(unsigned tag);

/* Whether `bytes` start with the header that EXIF data has in a JPEG. */
bool picture_has_exif_header(const unsigned char *bytes, size_t count);
/* The orientation in EXIF data, with that header or without. */
tac_orientation picture_exif_orientation(const unsigned char *bytes, size_t count);

#endif
