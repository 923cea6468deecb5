/* PBM, PGM and PPM: a few numbers, then the samples, as text (P1 to P3) or as bytes (P4 to P6).
 * stb_image reads only the last two, and ignores the number that says which sample is white. */
#include "app/picture/decoder.h"

#include <ctype.h>

static int next_byte(picture_file *file)
{
    file->ran_out = file->at == file->count;
    if (file->ran_out)
        picture_fail(file, NULL);
    return file->bytes[file->at++];
}

/* A comment counts as the end of its line. */
static int next_character(picture_file *file)
{
    int c = next_byte(file);
    if (c == '#')
        while (c != '\n' && c != '\r')
            c = next_byte(file);
    return c;
}

static int next_digit(picture_file *file)
{
    int c = next_character(file);
    while (isspace(c))
        c = next_character(file);
    if (!isdigit(c))
        picture_fail(file, "it has something else where a number should be");
    return c - '0';
}

/* Also takes the one blank that ends the number. */
static int64_t next_number(picture_file *file)
{
    int64_t number = next_digit(file);
    while (file->at < file->count) {
        int c = next_character(file);
        if (isspace(c))
            break;
        if (!isdigit(c) || number > UINT32_MAX)
            picture_fail(file, "it has something else where a number should be");
        number = number * 10 + (c - '0');
    }
    return number;
}

/* The sample that is number `column` of its row. In a bitmap, 1 is black. */
static int64_t next_sample(picture_file *file, char kind, int64_t column, int64_t white)
{
    switch (kind) {
    case '1':
        return !next_digit(file);
    case '2':
    case '3':
        return next_number(file);
    case '4':
        return !((column % 8 ? file->bytes[file->at - 1] : next_byte(file)) & 0x80 >> column % 8);
    default: {
        int first = next_byte(file);
        return white > UINT8_MAX ? first << 8 | next_byte(file) : first;
    }
    }
}

app_picture picture_decode_netpbm(picture_file *file)
{
    char kind = (char)file->bytes[1];
    file->at = 2;
    int64_t width = next_number(file), height = next_number(file);
    int64_t white = kind == '1' || kind == '4' ? 1 : next_number(file);
    if (white < 1 || white > UINT16_MAX)
        picture_fail(file, "its greatest value is not from 1 to 65535");

    int channels = kind == '3' || kind == '6' ? 3 : 1;
    app_picture picture = picture_new(file, width, height, channels, TAC_U16);
    uint16_t *to = picture.pixels;
    for (int64_t row = 0; row < height; row++)
        for (int64_t column = 0; column < width * channels; column++) {
            int64_t sample = next_sample(file, kind, column, white);
            if (sample > white)
                picture_fail(file, "a sample is above its greatest value");
            *to++ = (uint16_t)((sample * UINT16_MAX + white / 2) / white);
        }
    return picture;
}
