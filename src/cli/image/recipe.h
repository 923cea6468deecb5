/* From a photo to a model's input, and from places in that input back to the photo. */
#ifndef TAC_CLI_IMAGE_RECIPE_H
#define TAC_CLI_IMAGE_RECIPE_H

#include "app/picture.h"
#include "cli/image/shape.h"

typedef enum image_fit {
    IMAGE_STRETCH,
    IMAGE_CROP,
    IMAGE_LETTERBOX,
    IMAGE_RESIZE_CROP /* By a short side or a crop fraction. */
} image_fit;

/* What the model was trained on. */
typedef struct image_recipe {
    tac_image_method method;
    image_fit fit;
    int64_t short_side; /* 0 if not given. */
    double crop_fraction;
    bool bgr;
    bool normalize;
    float mean[3], deviation[3]; /* In the model's order of channels. */
} image_recipe;

/* Declares the photo as an input of `g`, and returns the model's input. */
tac_value image_prepare(tac_graph *g, const app_picture *photo, const image_recipe *recipe,
                        const image_shape *input, tac_dtype dtype);

/* Moves f32 boxes [n, 4] from the input's pixels to the upright photo's, and clamps them to it. */
tac_value image_locate(tac_value boxes, const app_picture *photo, const image_recipe *recipe,
                       const image_shape *input);

#endif
