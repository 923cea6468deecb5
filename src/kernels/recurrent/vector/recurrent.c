/* Runs a cell over a whole sequence, with its state in scratch, padded to whole vectors. A task is
 * a pair of rows of the batch. */
#include "kernels/recurrent/vector/cells.h"

typedef struct recurrent_plan {
    tac_advance_fn *advance;
} recurrent_plan;

static bool has_rows(const tac_view *view)
{
    return view->strides[2] == 1 || view->dims[2] == 1;
}

static void prepare_recurrent(tac_step *step) TAC_RT
{
    const tac_cell_params *params = step->params;
    const tac_view *result = &step->operands[TAC_CELL_RESULT];
    bool usual = params->is_usual && has_rows(result) &&
                 (params->projection || has_rows(&step->operands[TAC_CELL_GATES]));
    recurrent_plan *plan = step->plan;
    plan->advance = !usual                          ? TAC_ISA(tac_advance_any_cell)
                    : params->cell == TAC_CELL_LSTM ? TAC_ISA(tac_advance_lstm)
                    : params->cell == TAC_CELL_GRU  ? TAC_ISA(tac_advance_gru)
                                                    : TAC_ISA(tac_advance_rnn);
    step->tasks = tac_ceil_div(result->dims[1], 2);
    step->cost = tac_count_axes(result, 0, 2) * params->layout.blocks *
                 (params->layout.block_floats / VEC_LANES + 40);
}

/* Between h or c of the initial operand, and its place among the states. */
TAC_INLINE void exchange(const tac_sequence *s, float *theirs, const tac_view *view, int64_t place,
                         bool save)
{
    int64_t hidden = s->params->layout.hidden, padded = s->padded, rows = s->rows;
    int64_t row_stride = view->strides[0], stride = view->strides[1];
    for (int64_t unit = 0; unit < hidden; unit += VEC_LANES) {
        float *ours = s->states + place * padded + unit;
        for (int64_t row = 0; row < rows; row++, ours += 3 * padded) {
            float *units = theirs + row * row_stride + unit * stride;
            if (save)
                tac_store_units(units, stride, vec_load(ours), hidden - unit);
            else
                vec_store(ours, tac_load_units(units, stride, hidden - unit));
        }
    }
}

TAC_INLINE void exchange_state(const tac_sequence *s, float *theirs, const tac_view *view,
                               bool save)
{
    exchange(s, theirs, view, save && s->steps % 2 ? 2 : 0, save);
    if (s->params->cell == TAC_CELL_LSTM)
        exchange(s, theirs + s->params->layout.hidden * view->strides[1], view, 1, save);
}

static void run_recurrent(const tac_step *step, tac_frame *frame, int64_t begin, int64_t end) TAC_RT
{
    const tac_cell_params *params = step->params;
    const tac_view *result = &step->operands[TAC_CELL_RESULT];
    const tac_view *gates = &step->operands[TAC_CELL_GATES];
    const tac_view *initial = &step->operands[TAC_CELL_INITIAL];
    const tac_view *active =
        step->operand_count > TAC_CELL_ACTIVE ? &step->operands[TAC_CELL_ACTIVE] : NULL;
    int64_t end_row = tac_min64(2 * end, result->dims[1]);
    for (int64_t row = 2 * begin; row < end_row; row += TAC_CELL_ROWS) {
        tac_sequence s = {
            .params = params,
            .weights = (const float *)tac_data(frame, &step->operands[TAC_CELL_WEIGHTS]),
            .gates = (const float *)tac_data(frame, gates) + row * gates->strides[1],
            .active = active ? tac_data(frame, active) + row * active->strides[1] : NULL,
            .result = (float *)tac_data(frame, result) + row * result->strides[1],
            .gates_strides = gates->strides,
            .result_strides = result->strides,
            .active_strides = active ? active->strides : NULL,
            .steps = result->dims[0],
            .rows = tac_min64(TAC_CELL_ROWS, end_row - row),
            .states = (float *)frame->scratch,
            .padded = params->layout.blocks * VEC_LANES,
        };
        float *state = (float *)tac_data(frame, initial) + row * initial->strides[0];
        exchange_state(&s, state, initial, false);
        ((const recurrent_plan *)step->plan)->advance(&s);
        if (params->carries_state)
            exchange_state(&s, state, initial, true);
    }
}

const tac_kernel TAC_ISA(tac_kernel_recurrent) = {"recurrent", prepare_recurrent, run_recurrent,
                                                  sizeof(recurrent_plan), VEC_LANES};
