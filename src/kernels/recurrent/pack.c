#include "kernels/recurrent/recurrent.h"
#include "kernels/table.h"

void tac_pack_recurrence(const tac_cell_layout *layout, float *packed, const float *weights,
                         const tac_view *weights_view, const float *extras,
                         const tac_view *extras_view) TAC_RT
{
    int64_t hidden = layout->hidden, lanes = layout->lanes, pitch = layout->gates * lanes;
    int64_t extra_count = extras_view ? extras_view->dims[0] / hidden : 0;
    memset(packed, 0, (size_t)(layout->blocks * layout->block_floats) * sizeof *packed);
    for (int64_t unit = 0; unit < hidden; unit++) {
        float *to = packed + unit / lanes * layout->block_floats + unit % lanes;
        for (int gate = 0; gate < layout->gates; gate++) {
            const float *row = weights + (gate * hidden + unit) * weights_view->strides[0];
            for (int64_t k = 0; k < hidden; k++)
                to[k * pitch + gate * lanes] = row[k * weights_view->strides[1]];
        }
        for (int64_t i = 0; i < extra_count; i++)
            to[layout->depth * pitch + i * lanes] =
                extras[(i * hidden + unit) * extras_view->strides[0]];
    }
}

static void run_pack(const tac_step *step, tac_frame *frame, int64_t begin, int64_t end) TAC_RT
{
    (void)begin, (void)end;
    const tac_view *weights = &step->operands[1];
    const tac_view *extras = step->operand_count > 2 ? &step->operands[2] : NULL;
    tac_pack_recurrence(step->params, (float *)tac_data(frame, step->operands),
                        (const float *)tac_data(frame, weights), weights,
                        extras ? (const float *)tac_data(frame, extras) : NULL, extras);
}

const tac_kernel tac_kernel_pack_recurrence = {"pack_recurrence", NULL, run_pack, 0, 1};
