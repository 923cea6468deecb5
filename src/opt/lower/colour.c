/* colour, and a yuv that only converts. */
#include "kernels/colour/colour.h"
#include "opt/lower/steps.h"
#include "opt/rewrite/nodes.h"

static tac_draft *add_colour_step(tac_compiler *c, const tac_group *group, tac_colour_params params,
                                  const tac_id sources[3])
{
    tac_draft *step = tac_add_step(c, group, c->kernels.colour, NULL, 0);
    params.epilogue = tac_add_epilogue(c, step, group, group->anchor, 0);
    params.has_no_epilogue = group->members.count == 0;
    step->step.params = tac_keep_copy(c, &params, 1, sizeof params);
    for (int i = 0; i < 3; i++)
        tac_add_source(c, step, tac_view_of(c, sources[i]));
    return step;
}

void tac_lower_colour(tac_compiler *c, const tac_group *group)
{
    const tac_node *node = tac_node_at(c, group->anchor);
    int rank = node->shape.rank;
    add_colour_step(c, group,
                    (tac_colour_params){.column_axis = rank - 2, .channel_axis = rank - 1},
                    node->inputs);
}

/* The resize kernel is the better one after a quarter turn, as it works by blocks. */
void tac_lower_yuv(tac_compiler *c, const tac_group *group)
{
    const tac_node *node = tac_node_at(c, group->anchor);
    const tac_resize_attrs *attrs = &node->attrs.resize;
    if (!tac_is_yuv_conversion(tac_value_at(c->g, group->anchor)) ||
        attrs->axes[0] < attrs->axes[1]) {
        tac_lower_resize(c, group);
        return;
    }
    tac_colour_params params = {.column_axis = attrs->axes[0],
                                .channel_axis = 3 - attrs->axes[0] - attrs->axes[1],
                                .is_yuv = true,
                                .coarse = !c->options.precise_math,
                                .column_shift = attrs->chroma_shift[0],
                                .row_shift = attrs->chroma_shift[1],
                                .colours = tac_colours_of(c, node->inputs[TAC_RESIZE_MATRIX])};
    const tac_id planes[] = {node->inputs[TAC_RESIZE_INPUT], node->inputs[TAC_RESIZE_U],
                             node->inputs[TAC_RESIZE_V]};
    tac_draft *step = add_colour_step(c, group, params, planes);
    for (int i = 0; i < 2; i++)
        tac_add_size(c, step, attrs->phase[i]);
}
