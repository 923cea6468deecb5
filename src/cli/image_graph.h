/* The parts of the one graph that `tactus image` runs: photo to input, and output to answer. */
#ifndef TAC_CLI_IMAGE_GRAPH_H
#define TAC_CLI_IMAGE_GRAPH_H

#include "app/picture.h"

#include <tactus/tactus.h>

typedef enum image_fit { IMAGE_STRETCH, IMAGE_CROP, IMAGE_LETTERBOX } image_fit;

/* What the model was trained on. */
typedef struct image_recipe {
    tac_image_method method;
    image_fit fit;
    bool bgr;
    bool normalize;
    float mean[3], deviation[3]; /* In the model's order of channels. */
} image_recipe;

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

/* The model's input, from the photo as an image. */
tac_value image_prepare(tac_value photo, const image_recipe *recipe, const image_shape *input,
                        tac_dtype dtype);

/* A result as u8 [height, width, channels]: a picture, or a grey level for each pixel's best class.
 * Given the photo, it takes the photo's size. */
tac_value image_render(tac_value result, const image_shape *output, const image_recipe *recipe,
                       const image_shape *input, tac_value photo);

/* The likeliest k classes of a vector of logits or of probabilities. */
tac_ranked image_classify(tac_value scores, tac_dim k);

#endif
