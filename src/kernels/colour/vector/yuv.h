/* Whole runs of YUV bytes in fixed point, on x86. */
#ifndef TAC_KERNELS_COLOUR_YUV_H
#define TAC_KERNELS_COLOUR_YUV_H

#include "kernels/colour/vector/mix.h"
#include "kernels/colour/vector/yuv_bytes.h"

#ifdef __AVX2__

typedef struct tac_yuv_converter {
    converter samples;
    const tac_yuv_picture *picture;
    int channels;
    parts picks[2][2]; /* The first 16 bytes of eight pixels and the rest, from two vectors. */
} tac_yuv_converter;

/* For a picture of a known form. Bytes need three channels or four. */
void TAC_ISA(tac_start_yuv)(tac_yuv_converter *k, const tac_yuv_picture *picture, int channels,
                            bool to_bytes) TAC_RT;

/* An even count of at least STEP pixels, `first` after the first whole pair. The lanes are red,
 * green and blue, whatever the channels. */
void TAC_ISA(tac_convert_yuv)(const tac_yuv_converter *k, const tac_pixel_run *to, int64_t row,
                              int64_t first, int64_t count) TAC_RT;

#endif

#endif
