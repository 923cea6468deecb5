/* Pictures as models take and give them. */
#ifndef TAC_CLI_IMAGE_SHAPE_H
#define TAC_CLI_IMAGE_SHAPE_H

#include <tactus/graph.h>

/* How a tensor holds one picture. A size is flexible where the tensor's is. */
typedef struct image_shape {
    tac_dim width, height, channels;
    bool planar;
    int rank, channel_axes; /* A grey picture may have no axis of channels. */
} image_shape;

/* False if `shape` is not that of a grey or colour picture. */
bool image_input_shape(tac_shape shape, image_shape *picture);
/* The same for a result, which may have any number of channels. */
bool image_output_shape(tac_shape shape, const image_shape *input, image_shape *picture);
tac_shape image_tensor_shape(const image_shape *picture);

static inline bool image_is_colour_count(tac_dim channels)
{
    return channels == 1 || channels == 3;
}

#endif
