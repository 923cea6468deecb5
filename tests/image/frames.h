/* Frames of any format, with padded or upward rows, whose planes touch guard pages. */
#ifndef TESTS_IMAGE_FRAMES_H
#define TESTS_IMAGE_FRAMES_H

#include "images.h"

/* Half of them are of bytes. */
static inline tac_pixel_format random_format(test_random *random)
{
    static const tac_dtype others[] = {TAC_U16, TAC_U16, TAC_F16, TAC_F32};
    tac_pixel_format format = TAC_INIT(tac_pixel_format);
    format.layout = (tac_pixel_layout)random_between(random, 0, TAC_PIXELS_I444);
    format.dtype = random_between(random, 0, 1) ? TAC_U8 : others[random_between(random, 0, 3)];
    format.matrix = (tac_yuv_matrix)random_between(random, 0, TAC_YUV_BT2020);
    format.range = (tac_yuv_range)random_between(random, 0, TAC_YUV_FULL);
    if (format.dtype == TAC_U16 && random_between(random, 0, 1)) {
        format.bits = 10;
        format.alignment = (tac_bit_alignment)random_between(random, 0, TAC_HIGH_BITS);
    }
    return format;
}

typedef struct random_frame {
    tac_pixels pixels;
    guarded memory[TAC_MAX_PLANES];
    size_t bytes[TAC_MAX_PLANES], planes;
} random_frame;

static inline random_frame random_frame_new(test_random *random, const tac_pixel_format *format,
                                            int64_t width, int64_t height)
{
    random_frame frame = {.pixels = {.width = width, .height = height}};
    tac_tensor tight[TAC_MAX_PLANES];
    size_t tensors = tac_image_wrap(tight, &frame.pixels, format);
    assert_true(tensors > 0);
    frame.planes = tight[0].strides[1] == tight[0].shape.dims[2] ? tensors : 1;
    int64_t item = (int64_t)tac_dtype_size(format->dtype);
    for (size_t i = 0; i < frame.planes; i++) {
        int64_t row = tight[i].strides[0];
        int64_t stride = row + (random_between(random, 0, 1) ? random_between(random, 1, 9) : 0);
        int64_t last = stride * (tight[i].shape.dims[0] - 1);
        bool upwards = random_between(random, 0, 4) == 0;
        frame.bytes[i] = (size_t)((last + row) * item);
        frame.memory[i] = guarded_new(frame.bytes[i], random_between(random, 0, 1));
        random_samples(random, frame.memory[i].bytes, format->dtype, (size_t)(last + row));
        for (int64_t at = 0; format->bits && at < last + row; at++)
            ((uint16_t *)frame.memory[i].bytes)[at] &= format->alignment ? 0xffc0 : 0x3ff;
        frame.pixels.planes[i] = frame.memory[i].bytes + (upwards ? last * item : 0);
        frame.pixels.strides[i] = (upwards ? -stride : stride) * item;
    }
    return frame;
}

static inline void random_frame_free(const random_frame *frame)
{
    for (size_t i = 0; i < frame->planes; i++)
        guarded_free(frame->memory[i]);
}

#endif
