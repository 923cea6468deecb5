/* Pixel by pixel: a small matrix on the channels, or the conversion of planes of YUV.
 *
 * Vectors run along a row, with one for each channel. Samples that cannot be loaded where they lie
 * are staged as rows of f32, and so are results that an epilogue needs.
 *
 * Operands: the epilogue's, the input, then the weights [inputs, outputs] and the bias [outputs],
 * or U and V. For YUV, the sizes are the phases of the columns and of the rows. */
#ifndef TAC_KERNELS_COLOUR_COLOUR_H
#define TAC_KERNELS_COLOUR_COLOUR_H

#include "kernels/map/map.h"
#include "kernels/picture.h"

typedef struct tac_colour_params {
    const tac_map_program *epilogue;
    int column_axis, channel_axis;
    bool has_no_epilogue; /* But for the store. */

    bool is_yuv;
    bool coarse; /* Bytes of YUV may be converted in fixed point. */
    int column_shift, row_shift;
    tac_colours colours;
} tac_colour_params;

#endif
