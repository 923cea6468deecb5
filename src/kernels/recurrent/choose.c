#include "kernels/recurrent/recurrent.h"

static bool is_usual(const tac_cell_params *params)
{
    bool usual = params->clip == 0 && !params->reset_before && !params->has_peepholes &&
                 !params->precise && !params->has_active;
    for (int i = 0; i < tac_cell_activations(params->cell); i++) {
        bool is_gate = i == 0 && params->cell != TAC_CELL_RNN;
        usual &= params->functions[i] == (is_gate ? TAC_GATE_SIGMOID : TAC_GATE_TANH);
    }
    return usual;
}

const tac_kernel *tac_cell_choose(const tac_kernels *kernels, int64_t hidden,
                                  tac_cell_params *params)
{
    const tac_kernel *kernel = tac_narrowest_kernel(kernels->recurrent, hidden);
    tac_cell_layout *layout = &params->layout;
    *layout = (tac_cell_layout){.hidden = hidden,
                                .depth = tac_round_up(hidden, TAC_CELL_DEPTH_STEP),
                                .blocks = tac_ceil_div(hidden, kernel->lanes),
                                .gates = tac_cell_gates(params->cell),
                                .lanes = kernel->lanes};
    layout->block_floats = (layout->depth * layout->gates + TAC_CELL_EXTRAS) * layout->lanes;
    layout->packed_floats = layout->blocks * layout->block_floats;
    layout->projection_floats =
        layout->blocks * (params->inputs + 1) * layout->gates * layout->lanes;
    layout->row_floats = 3 * layout->blocks * layout->lanes;
    params->is_usual = is_usual(params);
    return kernel;
}
