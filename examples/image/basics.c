/* Three small graphs that need no model. */
#include "demos.h"

enum { CROP = 640 };

/* The middle of an axis, or all of it if it is short. A slice moves no data. */
static tac_value middle(tac_value x, int axis)
{
    tac_graph *g = x.graph;
    tac_dim size = tac_dim_of(x, axis), kept = tac_dim_min(g, size, CROP);
    tac_dim margin = tac_dim_div(g, tac_dim_sub(g, size, kept), 2);
    return tac_slice_axis(x, axis, margin, tac_dim_add(g, margin, kept));
}

tac_value demo_crop(tac_value photo, const tac_graph *const *models)
{
    (void)models;
    return middle(middle(photo, 0), 1);
}

tac_value demo_threshold(tac_value photo, const tac_graph *const *models)
{
    (void)models;
    tac_value grey = tac_cast(tac_image_gray(photo), TAC_F16);
    return tac_image_threshold(grey, tac_reduce_mean(grey, TAC_AXES(0, 1), TAC_KEEP_AXES));
}

void demo_top(tac_value logits, tac_dim k)
{
    tac_ranked best = tac_top_k(tac_softmax(logits, 0), k, 0, TAC_DESCENDING);
    tac_output("probabilities", best.values);
    tac_output("indices", best.indices);
}
