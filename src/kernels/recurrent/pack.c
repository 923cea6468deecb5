#include "kernels/recurrent/recurrent.h"

static void pack(const tac_cell_layout *layout, float *packed, const float *weights,
                 const tac_view *weights_view, const float *extras, const tac_view *extras_view)
    TAC_RT
{
    int64_t hidden = layout->hidden, lanes = layout->lanes, pitch = layout->gates * lanes;
    int64_t extra_count = extras_view ? extras_view->dims[0] / hidden : 0;
    memset(packed, 0, (size_t)layout->packed_floats * sizeof *packed);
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

/* Idle lanes repeat the last unit. With weights of zero, an infinite input would make them NaN, and
 * the padded product would spread that to units that had only saturated. */
void tac_pack_projection_rows(const tac_cell_params *params, float *packed, const float *from,
                              int64_t first_row, int64_t rows)
{
    const tac_cell_layout *layout = &params->layout;
    int64_t lanes = layout->lanes;
    for (int64_t row = first_row; row < first_row + rows; row++) {
        for (int gate = 0; gate < layout->gates; gate++, from += layout->hidden) {
            for (int64_t unit = 0; unit < layout->blocks * lanes; unit++) {
                int64_t vector = (unit / lanes * (params->inputs + 1) + row) * layout->gates + gate;
                packed[vector * lanes + unit % lanes] += from[tac_min64(unit, layout->hidden - 1)];
            }
        }
    }
}

void tac_pack_cell_state(const tac_cell_params *params, float *rows, const float *from,
                         int64_t batch)
{
    const tac_cell_layout *layout = &params->layout;
    for (int64_t row = 0; row < batch; row++)
        for (int part = 0; part < 1 + (params->cell == TAC_CELL_LSTM);
             part++, from += layout->hidden)
            memcpy(rows + (3 * row + part) * (layout->row_floats / 3), from,
                   (size_t)layout->hidden * sizeof *from);
}

static void run_pack(const tac_step *step, tac_worker *worker, int64_t begin, int64_t end) TAC_RT
{
    (void)begin, (void)end;
    const tac_view *weights = &step->operands[1];
    const tac_view *extras = step->operand_count > 2 ? &step->operands[2] : NULL;
    pack(step->params, (float *)tac_data(worker, step->operands),
         (const float *)tac_data(worker, weights), weights,
         extras ? (const float *)tac_data(worker, extras) : NULL, extras);
}

TAC_SCALAR_KERNEL(pack_recurrence, .variants = TAC_ONE_VARIANT(run_pack));
