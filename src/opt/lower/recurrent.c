#include "kernels/recurrent/recurrent.h"

#include "opt/lower/steps.h"
#include "opt/plan/products.h"

static tac_cell_params params_for(const tac_compiler *c, const tac_node *node)
{
    const tac_recurrent_attrs *attrs = &node->attrs.recurrent;
    tac_cell_params params = {
        .cell = attrs->cell,
        .clip = attrs->clip,
        .reset_before = attrs->reset_before,
        .has_peepholes = tac_input_of(c->g, node, TAC_RECURRENT_PEEPHOLES).id != 0,
        .has_active = tac_input_of(c->g, node, TAC_RECURRENT_ACTIVE).id != 0,
        .carries_state = attrs->carries_state,
        .precise = c->options.precise_math,
    };
    memcpy(params.functions, attrs->functions, sizeof params.functions);
    memcpy(params.alphas, attrs->alphas, sizeof params.alphas);
    memcpy(params.betas, attrs->betas, sizeof params.betas);
    return params;
}

static tac_view pack_weights(tac_compiler *c, const tac_group *group, const tac_kernel *kernel,
                             const tac_cell_params *params)
{
    const tac_node *node = tac_node_at(c, group->anchor);
    size_t place = params->has_peepholes ? TAC_RECURRENT_PEEPHOLES : TAC_RECURRENT_RESET_BIAS;
    tac_id extras = tac_input_of(c->g, node, place).id;
    tac_view operands[] = {
        {0}, tac_view_of(c, node->inputs[TAC_RECURRENT_WEIGHTS]), tac_view_of(c, extras)};
    tac_packing packing = {kernel,         {0},     operands + 1,
                           extras ? 2 : 1, TAC_F32, TAC_SHAPE(params->layout.packed_floats)};
    bool unfilled = tac_place_packed(c, group, &packing, operands);
    tac_view packed = operands[0];
    tac_step step = {
        .params = &params->layout, .operands = operands, .operand_count = (int)packing.count + 1};
    if (unfilled)
        tac_add_packing_step(c, group, &tac_kernel_pack_recurrence, step, sizeof params->layout, 0);
    return packed;
}

/* The weights of the product that makes the gates, and the sum of its biases. */
static const float *pack_projection(tac_compiler *c, const tac_group *group,
                                    const tac_kernel *kernel, const tac_node *product,
                                    const tac_cell_params *params)
{
    const tac_ids *biases = &(tac_ids){group->prologue.items + 1, group->prologue.count - 1};
    tac_view *sources = tac_scratch(c, biases->count + 1, sizeof *sources);
    sources[0] = tac_view_of(c, product->inputs[1]);
    for (size_t i = 0; i < biases->count; i++)
        sources[i + 1] = tac_view_of(c, tac_affine_constant(c, biases->items[i]));
    tac_packing packing = {kernel,  {params->inputs, params->layout.gates},
                           sources, biases->count + 1,
                           TAC_F32, TAC_SHAPE(params->layout.projection_floats)};
    void *data;
    tac_view packed = tac_add_packed(c, &packing, &data);
    for (size_t i = 0; data && i < biases->count; i++)
        tac_pack_projection_rows(
            params, data, tac_elements_of(c, tac_affine_constant(c, biases->items[i])).data, 0, 1);
    if (data)
        tac_pack_projection_rows(params, data, tac_elements_of(c, product->inputs[1]).data, 1,
                                 params->inputs);
    return tac_constant_data(c, &packed);
}

/* Nothing else reads a carried state, so it is kept in the form that the kernel works on. */
static tac_view pack_state(tac_compiler *c, tac_view state, const tac_cell_params *params)
{
    tac_shape shape = TAC_SHAPE(state.dims[0], params->layout.row_floats);
    const void *initial;
    size_t bytes = (size_t)tac_element_count(c->g, &shape) * sizeof(float);
    float *rows = tac_repack_state(c, state.base, bytes, &initial);
    tac_pack_cell_state(params, rows, initial, state.dims[0]);
    return tac_packed_view(c->g, state.base, TAC_F32, &shape, NULL);
}

void tac_lower_recurrent(tac_compiler *c, const tac_group *group)
{
    const tac_node *node = tac_node_at(c, group->anchor);
    int64_t hidden = tac_node_at(c, node->inputs[TAC_RECURRENT_WEIGHTS])->shape.dims[1];
    if (hidden == 0)
        return;
    const tac_node *projection =
        group->prologue.count ? tac_node_at(c, group->prologue.items[0]) : NULL;
    tac_cell_params params = params_for(c, node);
    if (projection)
        params.inputs = tac_node_at(c, projection->inputs[1])->shape.dims[0];
    const tac_kernel *kernel = tac_cell_choose(&c->kernels, hidden, &params);
    if (projection)
        params.projection = pack_projection(c, group, kernel, projection, &params);
    tac_view packed = pack_weights(c, group, kernel, &params);
    tac_id gates = node->inputs[TAC_RECURRENT_GATES];
    tac_view initial = tac_view_of(c, node->inputs[TAC_RECURRENT_INITIAL]);

    tac_draft *step = tac_add_step(c, group, kernel, &params, sizeof params);
    tac_add_result(c, step, tac_view_of(c, group->anchor));
    if (params.carries_state)
        tac_add_updated(c, step, pack_state(c, initial, &params));
    else
        tac_add_source(c, step, initial);
    tac_add_source(c, step, tac_view_of(c, projection ? projection->inputs[0] : gates));
    tac_add_source(c, step, packed);
    if (params.has_active)
        tac_add_source(c, step, tac_view_of(c, node->inputs[TAC_RECURRENT_ACTIVE]));
    step->step.multiply_adds = tac_dim_mul(
        c->g, tac_element_count(c->g, &tac_node_at(c, gates)->shape), hidden + params.inputs);
}
