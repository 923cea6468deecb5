/* The loops that make a run of pixels. */
#ifndef TAC_KERNELS_COLOUR_MIX_H
#define TAC_KERNELS_COLOUR_MIX_H

#include "kernels/colour/colour.h"
#include "kernels/vec/shuffles.h"

/* A row of f32 for each channel, or else, on x86, pixels of u8. Those that are written lie end
 * to end, and are rounded and saturated. */
typedef struct tac_pixel_run {
    float *lanes[TAC_MOST_CHANNELS];
    char *bytes;
} tac_pixel_run;

typedef struct tac_mixer {
    vec weights[TAC_MOST_CHANNELS][TAC_MOST_CHANNELS], bias[TAC_MOST_CHANNELS]; /* By output. */
    int inputs, outputs;
    bool clamps; /* To 0..1. */
#ifdef __AVX2__
    parts picks[TAC_MOST_CHANNELS], gathers[2];
#endif
    int64_t stride, extent; /* Bytes from a vector's first pixel to its second, and to their end. */
} tac_mixer;

/* Whether the mixer can now read such pixels as bytes, from the lowest of each. */
bool TAC_ISA(tac_mix_from_bytes)(tac_mixer *mixer, int64_t pixel_stride, int64_t channel_stride)
    TAC_RT;

/* For at least a vector of pixels. */
void TAC_ISA(tac_mix)(const tac_mixer *mixer, const tac_pixel_run *to, const tac_pixel_run *from,
                      int64_t count) TAC_RT;

#endif
