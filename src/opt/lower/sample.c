/* sample. */
#include "kernels/sample/sample.h"
#include "opt/lower/steps.h"

/* An operand with the result's leading axes, before `own` of its own. */
static tac_view with_batch(const tac_compiler *c, const tac_node *node, int operand, int own)
{
    tac_view view = tac_view_of(c, node->inputs[operand]);
    tac_shape shape = node->shape;
    shape.rank -= 3;
    for (int back = own; back > 0; back--)
        shape.dims[shape.rank++] = view.dims[view.rank - back];
    return tac_broadcast_view(view, &shape);
}

void tac_lower_sample(tac_compiler *c, const tac_group *group)
{
    const tac_node *node = tac_node_at(c, group->anchor);
    const tac_sample_attrs *attrs = &node->attrs.sample;
    tac_sample_params *params = tac_keep_memory(c, 1, sizeof *params);
    params->how = *attrs;
    params->is_yuv = node->input_count > TAC_RESIZE_MATRIX;
    if (params->is_yuv)
        params->colours = tac_colours_of(c, node->inputs[TAC_RESIZE_MATRIX]);

    tac_draft *step = tac_add_step(c, group, c->kernels.sample, NULL, 0);
    params->epilogue = tac_add_epilogue(c, step, group, group->anchor, 0);
    step->step.params = params;
    for (int i = 0; i < (int)node->input_count && i < TAC_RESIZE_MATRIX; i++) {
        int own = i == TAC_RESIZE_REGION && attrs->by_matrix ? 2 : 3;
        tac_add_source(c, step, with_batch(c, node, i, own));
    }
    for (int i = 0; i < 4; i++)
        tac_add_size(c, step, (i < TAC_SAMPLE_ORIGIN ? attrs->phase : attrs->origin)[i % 2]);
}
