#include "kernels/fft_conv/fft_conv.h"

#include "opt/lower/steps.h"

static tac_view pack_spectra(tac_compiler *c, const tac_group *group, tac_view filter,
                             const tac_fft_conv_params *params, int64_t partition)
{
    const tac_fft_conv_problem *p = &params->problem;
    tac_view operands[] = {{0}, filter};
    tac_packing packing = {c->kernels.fft_conv,
                           {partition, p->streams},
                           &filter,
                           1,
                           TAC_F32,
                           TAC_SHAPE(p->groups, params->group_floats)};
    bool unfilled = tac_place_packed(c, group, &packing, operands);
    tac_view spectra = operands[0];
    tac_step step = {.params = params, .operands = operands, .operand_count = 2};
    if (unfilled)
        tac_add_packing_step(c, group, c->kernels.pack_spectra, step, sizeof *params, 0);
    return spectra;
}

void tac_lower_fft_conv(tac_compiler *c, const tac_group *group)
{
    const tac_node *node = tac_node_at(c, group->anchor);
    const tac_fft_conv_attrs *attrs = &node->attrs.fft_conv;
    tac_view filter = tac_view_of(c, node->inputs[1]);
    tac_fft_conv_params params = {.problem = {.groups = attrs->groups,
                                              .inputs = filter.dims[1],
                                              .outputs = filter.dims[0] / attrs->groups,
                                              .taps = filter.dims[2],
                                              .streams = attrs->streams}};
    if (!tac_plan_fft_conv(c->kernels.fft_conv, attrs->partition, &c->program->pool, &params))
        tac_give_up(c, TAC_ERR_MEMORY, "out of memory while compiling");
    tac_view spectra = pack_spectra(c, group, filter, &params, attrs->partition);

    tac_draft *step = tac_add_step(c, group, c->kernels.fft_conv, &params, sizeof params);
    tac_add_result(c, step, tac_view_of(c, group->anchor));
    tac_add_source(c, step, tac_view_of(c, node->inputs[0]));
    tac_add_source(c, step, spectra);
    if (attrs->streams) {
        tac_shape banks = TAC_SHAPE(node->shape.dims[0], attrs->groups, params.bank_floats);
        tac_add_updated(c, step, tac_add_kernel_state(c, TAC_F32, banks));
    } else {
        tac_add_size(c, step, attrs->offset);
    }

    /* Four for each complex product. */
    int64_t partitions = 0;
    for (int i = 0; i < params.level_count; i++)
        partitions += params.levels[i].partitions;
    step->step.multiply_adds =
        tac_dim_mul(c->g, tac_element_count(c->g, &node->shape), 4 * partitions * filter.dims[1]);
}
