/* JPEG, through libjpeg-turbo. It paints what it cannot decode grey and only warns, so the work
 * here is to tell a file that has lost pixels from one that is merely untidy. */
#include "app/picture/decoder.h"

#include <stdio.h> /* jpeglib.h needs it first. */

#include <jpeglib.h>

#include <jerror.h>

/* Encoders write about ten. Each takes a pass over the picture, however short it is. */
enum { MOST_SCANS = 100 };
enum { EXIF_MARKER = JPEG_APP0 + 1, LONGEST_SEGMENT = 0xffff };

static void on_error(j_common_ptr decoder)
{
    char reason[JMSG_LENGTH_MAX];
    decoder->err->format_message(decoder, reason);
    picture_fail(decoder->client_data, reason);
}

static void on_message(j_common_ptr decoder, int level)
{
    picture_file *file = decoder->client_data;
    switch (decoder->err->msg_code) {
    case JWRN_JPEG_EOF: /* Perhaps only the end marker is missing. */
        file->ran_out = true;
        break;
    case JWRN_EXTRANEOUS_DATA:
    case JWRN_NOT_SEQUENTIAL:
    case JWRN_JFIF_MAJOR:
    case JWRN_ADOBE_XFORM:
        break;
    default:
        if (level < 0)
            on_error(decoder);
    }
}

static void on_progress(j_common_ptr decoder)
{
    if (((j_decompress_ptr)decoder)->input_scan_number > MOST_SCANS)
        picture_fail(decoder->client_data, "it is past the limit of 100 scans");
}

/* A file that stops between two scans gets no warning, nor does arithmetic coding anywhere. */
static bool is_surely_whole(const struct jpeg_decompress_struct *decoder)
{
    for (int component = 0; component < decoder->num_components; component++) {
        if (!decoder->comp_info[component].quant_table) /* Its first scan sets that. */
            return false;
        for (int k = 0; decoder->progressive_mode && k < DCTSIZE2; k++)
            if (decoder->coef_bits[component][k] != 0)
                return false;
    }
    return !decoder->arith_code;
}

static tac_orientation orientation_of(const struct jpeg_decompress_struct *decoder)
{
    for (jpeg_saved_marker_ptr marker = decoder->marker_list; marker; marker = marker->next)
        if (picture_has_exif_header(marker->data, marker->data_length))
            return picture_exif_orientation(marker->data, marker->data_length);
    return TAC_UPRIGHT;
}

/* Inks are stored inverted, as Photoshop has them, so each is the light that it lets through. */
static void cmyk_to_rgba(unsigned char *pixel, size_t count)
{
    for (; count--; pixel += 4) {
        for (int channel = 0; channel < 3; channel++)
            pixel[channel] = (unsigned char)((pixel[channel] * pixel[3] + 127) / 255);
        pixel[3] = 255;
    }
}

app_picture picture_decode_jpeg(picture_file *file)
{
    struct jpeg_error_mgr errors;
    struct jpeg_progress_mgr progress = {.progress_monitor = on_progress};
    struct jpeg_decompress_struct decoder = {.err = jpeg_std_error(&errors), .client_data = file};
    errors.error_exit = on_error;
    errors.emit_message = on_message;
    jpeg_create_decompress(&decoder);
    decoder.progress = &progress;
    jpeg_mem_src(&decoder, file->bytes, (unsigned long)file->count);
    jpeg_save_markers(&decoder, EXIF_MARKER, LONGEST_SEGMENT);
    jpeg_read_header(&decoder, TRUE);
    if (decoder.out_color_space == JCS_UNKNOWN)
        picture_fail(file, "it is not grey, colour or CMYK");

    app_picture picture = picture_new(file, decoder.image_width, decoder.image_height,
                                      decoder.num_components, TAC_U8);
    picture.orientation = orientation_of(&decoder);
    jpeg_start_decompress(&decoder);
    while (decoder.output_scanline < decoder.output_height) {
        JSAMPROW row =
            (JSAMPROW)picture.pixels + decoder.output_scanline * picture.frame.strides[0];
        jpeg_read_scanlines(&decoder, &row, 1);
        if (decoder.out_color_space == JCS_CMYK)
            cmyk_to_rgba(row, decoder.output_width);
    }
    if (file->ran_out && !is_surely_whole(&decoder))
        picture_fail(file, NULL);
    jpeg_destroy_decompress(&decoder);
    return picture;
}
