/* What a pixel format says: where a frame's samples lie, and what they stand for. */
#ifndef TAC_GRAPH_IMAGE_FORMATS_H
#define TAC_GRAPH_IMAGE_FORMATS_H

#include "graph/image/image.h"

typedef struct tac_layout_traits {
    int tensors, channels; /* More than one tensor is YUV. The channels are those of the first. */
    bool reversed;         /* Blue comes before red, or V before U. */
    int chroma_shift[2];   /* Along the columns and the rows. */
    bool packed;           /* Y, U and V share a plane... */
    uint8_t offsets[3];    /* ...and the first of each lies here. */
} tac_layout_traits;

const tac_layout_traits *tac_traits_of_layout(tac_pixel_layout layout) TAC_RT;

/* Fills in the defaults, or refuses the format. */
bool tac_resolve_format(tac_graph *g, tac_pixel_format *format, const tac_pixel_format *given);

/* What an integer sample's lowest bit in use is worth, and the sample that stands for level 1. */
double tac_format_step(const tac_pixel_format *format);
double tac_format_white(const tac_pixel_format *format);

/* Three rows, each of three weights and an offset. */
typedef struct tac_affine {
    float rows[3][4];
} tac_affine;

/* Between samples of Y, U and V, and levels of red, green and blue. */
tac_affine tac_yuv_to_rgb(const tac_pixel_format *format);
tac_affine tac_rgb_to_yuv(const tac_pixel_format *format);

#endif
