/* Each demo adds to a graph that begins with a photo's pixels, as an upright RGB image, and returns
 * the picture to save. */
#ifndef EXAMPLES_IMAGE_DEMOS_H
#define EXAMPLES_IMAGE_DEMOS_H

#include <tactus/tactus.h>

typedef tac_value demo_fn(tac_value photo, const tac_graph *const *models);

demo_fn demo_crop, demo_threshold, demo_blur;

/* It also declares three outputs: how many faces, their boxes and their scores. */
demo_fn demo_faces;

/* It also declares an output: the boxes of as many faces as there are. */
demo_fn demo_portraits;

/* Declares two outputs: the k greatest probabilities, and their positions. */
void demo_top(tac_value logits, tac_dim k);

#endif
