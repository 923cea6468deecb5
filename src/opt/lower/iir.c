#include "kernels/iir/iir.h"

#include "opt/lower/steps.h"

/* With the axes of x, and then its own. */
static tac_view list_view(tac_compiler *c, tac_id list, const tac_shape *x)
{
    tac_view view = tac_view_of(c, list);
    view = tac_move_view_axis(view, 0, x->rank);
    tac_shape shape = *x;
    shape.dims[shape.rank++] = view.dims[x->rank];
    return tac_broadcast_view(view, &shape);
}

void tac_lower_iir(tac_compiler *c, const tac_group *group)
{
    const tac_node *node = tac_node_at(c, group->anchor);
    const tac_iir_attrs *iir = &node->attrs.iir;
    const tac_shape *listed = tac_input_shape(c->g, node, TAC_IIR_COEFFICIENTS);
    int64_t width = tac_iir_width(iir->form, iir->order);
    tac_filter_params params = {*iir, listed->dims[0] / width, width,
                                listed->dims[iir->axis + 1] != 1};
    tac_shape frame = node->shape;
    frame.dims[iir->axis] = 1;

    tac_draft *step = tac_add_step(c, group, c->kernels.iir, &params, sizeof params);
    tac_add_result(c, step, tac_view_of(c, group->anchor));
    tac_add_source(c, step, tac_view_of(c, node->inputs[TAC_IIR_X]));
    tac_add_source(c, step, list_view(c, node->inputs[TAC_IIR_COEFFICIENTS], &node->shape));
    tac_view state = list_view(c, node->inputs[TAC_IIR_INITIAL], &frame);
    (iir->carries_state ? tac_add_updated : tac_add_source)(c, step, state);
    tac_add_size(c, step, iir->skipped);
    step->step.multiply_adds =
        tac_dim_mul(c->g, tac_element_count(c->g, &node->shape), listed->dims[0]);
}
