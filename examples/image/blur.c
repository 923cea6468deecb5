/* Blurs all but the person in a photo, with MediaPipe's selfie segmentation. */
#include "demos.h"

enum { SIDE = 256, BLUR_CELLS = 24 };

tac_value demo_blur(tac_value photo, const tac_graph *const *models)
{
    tac_graph *g = photo.graph;
    tac_dim width = tac_dim_of(photo, 1), height = tac_dim_of(photo, 0);

    tac_value small = tac_image_resize(photo, SIDE, SIDE, TAC_PILLOW_BILINEAR);
    tac_value input = tac_unsqueeze(small, TAC_AXES(0)), person;
    tac_call(g, models[0], &input, 1, &person, 1);
    person = tac_reshape(person, TAC_SHAPE(SIDE, SIDE, 1));

    /* Shrinking with a wide filter and enlarging again is a cheap blur. Weighing the pixels by how
     * much background they are keeps the person from bleeding into it. */
    tac_value weight = tac_sub(tac_scalar(person, 1.001), person);
    tac_value colour =
        tac_image_resize(tac_mul(small, weight), BLUR_CELLS, BLUR_CELLS, TAC_PILLOW_BILINEAR);
    weight = tac_image_resize(weight, BLUR_CELLS, BLUR_CELLS, TAC_PILLOW_BILINEAR);
    tac_value back = tac_image_resize(tac_div(colour, weight), width, height, TAC_OPENCV_CUBIC);

    return tac_image_blend(photo, back, tac_image_resize(person, width, height, TAC_OPENCV_LINEAR));
}
