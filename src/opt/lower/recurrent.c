#include "kernels/recurrent/recurrent.h"

#include "opt/lower/lowerings.h"
#include "opt/products.h"

static tac_id operand_of(const tac_node *node, uint32_t index)
{
    return index < node->input_count ? node->inputs[index] : 0;
}

static tac_cell_layout layout_for(tac_cell cell, int64_t hidden, int lanes)
{
    tac_cell_layout layout = {
        .hidden = hidden,
        .depth = tac_round_up(hidden, TAC_CELL_DEPTH_STEP),
        .blocks = tac_ceil_div(hidden, lanes),
        .gates = tac_cell_gates(cell),
        .lanes = lanes,
    };
    layout.block_floats = (layout.depth * layout.gates + TAC_CELL_EXTRAS) * layout.lanes;
    return layout;
}

static tac_cell_params params_for(const tac_compiler *c, const tac_node *node, int64_t hidden,
                                  int lanes)
{
    const tac_recurrent_attrs *attrs = &node->attrs.recurrent;
    tac_cell_params params = {
        .layout = layout_for(attrs->cell, hidden, lanes),
        .cell = attrs->cell,
        .clip = attrs->clip,
        .reset_before = attrs->reset_before,
        .has_peepholes = operand_of(node, TAC_RECURRENT_PEEPHOLES) != 0,
        .carries_state = attrs->carries_state,
        .precise = c->options.precise_math,
    };
    params.is_usual = params.clip == 0 && !params.reset_before && !params.has_peepholes &&
                      !params.precise && !operand_of(node, TAC_RECURRENT_ACTIVE);
    for (int i = 0; i < tac_cell_activations(params.cell); i++) {
        bool is_gate = i == 0 && params.cell != TAC_CELL_RNN;
        params.functions[i] = attrs->functions[i];
        params.alphas[i] = attrs->alphas[i];
        params.betas[i] = attrs->betas[i];
        params.is_usual &= params.functions[i] == (is_gate ? TAC_GATE_SIGMOID : TAC_GATE_TANH);
    }
    return params;
}

/* Packs constants now, and anything else in a step of its own. */
static tac_view pack(tac_compiler *c, const tac_group *group, const tac_cell_params *params)
{
    const tac_node *node = tac_node_at(c, group->anchor);
    const tac_cell_layout *layout = &params->layout;
    tac_id extras_id = operand_of(node, params->has_peepholes ? TAC_RECURRENT_PEEPHOLES
                                                              : TAC_RECURRENT_RESET_BIAS);
    tac_view weights = tac_view_of(c, node->inputs[TAC_RECURRENT_WEIGHTS]);
    tac_view extras = tac_view_of(c, extras_id);
    const float *weights_data = tac_constant_data(c, &weights);
    const float *extras_data = extras_id ? tac_constant_data(c, &extras) : NULL;
    tac_shape shape = TAC_SHAPE(layout->blocks, layout->block_floats);

    if (weights_data && (extras_data || !extras_id) &&
        !(c->options.disabled_passes & TAC_PASS_WEIGHT_REPACKING)) {
        void *data;
        tac_view packed = tac_add_constant(c, TAC_F32, shape, &data);
        tac_pack_recurrence(layout, data, weights_data, &weights, extras_data,
                            extras_id ? &extras : NULL);
        return packed;
    }
    tac_view packed = tac_add_temporary(c, group, TAC_F32, shape);
    tac_draft *step = tac_add_step(c, group, &tac_kernel_pack_recurrence, layout, sizeof *layout);
    tac_add_result(c, step, packed);
    tac_add_source(c, step, weights);
    if (extras_id)
        tac_add_source(c, step, extras);
    return packed;
}

void tac_lower_recurrent(tac_compiler *c, const tac_group *group)
{
    const tac_node *node = tac_node_at(c, group->anchor);
    int64_t hidden = tac_node_at(c, node->inputs[TAC_RECURRENT_WEIGHTS])->shape.dims[1];
    if (hidden == 0)
        return;
    const tac_kernel *kernel = tac_narrowest_kernel(c->kernels.recurrent, hidden);
    tac_cell_params params = params_for(c, node, hidden, kernel->lanes);
    tac_view packed = pack(c, group, &params);
    tac_id gates = node->inputs[TAC_RECURRENT_GATES];
    tac_id source = group->members.count > 0 ? tac_pack_projection(c, group, &params) : gates;
    tac_view initial = tac_view_of(c, node->inputs[TAC_RECURRENT_INITIAL]);

    tac_draft *step = tac_add_step(c, group, kernel, &params, sizeof params);
    tac_add_result(c, step, tac_view_of(c, group->anchor));
    if (params.carries_state)
        tac_add_updated(c, step, initial);
    else
        tac_add_source(c, step, initial);
    tac_add_source(c, step, tac_view_of(c, source));
    tac_add_source(c, step, packed);
    if (operand_of(node, TAC_RECURRENT_ACTIVE))
        tac_add_source(c, step, tac_view_of(c, node->inputs[TAC_RECURRENT_ACTIVE]));

    step->scratch_bytes = tac_cell_scratch_floats(&params.layout) * (int64_t)sizeof(float);
    step->step.multiply_adds = tac_dim_mul(
        c->g, tac_element_count(c->g, &tac_node_at(c, gates)->shape), hidden + params.inputs);
}
