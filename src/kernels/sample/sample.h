/* Reading an image between its pixels, at positions that a list or a matrix gives.
 *
 * A task is a tile of the result, for a block of channels. Its positions are worked out, then
 * sampled a vector at a time, and the epilogue takes the result.
 *
 * Operands: the epilogue's, the image, the points or the matrix, then U and V if there are. All
 * have the result's leading axes. */
#ifndef TAC_KERNELS_SAMPLE_SAMPLE_H
#define TAC_KERNELS_SAMPLE_SAMPLE_H

#include "kernels/map/map.h"
#include "kernels/picture.h"

typedef struct tac_sample_params {
    const tac_map_program *epilogue;
    tac_sample_attrs how;
    bool is_yuv;
    tac_colours colours;
} tac_sample_params;

/* The step's sizes, each for x and then for y. */
enum { TAC_SAMPLE_PHASE = 0, TAC_SAMPLE_ORIGIN = 2 };

#endif
