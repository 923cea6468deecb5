/* Runs a cell over a whole sequence, with its state padded to whole vectors: in scratch, unless it
 * is carried from call to call in that form. A task is a pair of rows of the batch. */
#include "kernels/recurrent/vector/cells.h"

/* The first six are in the order of tac_cell. */
enum { RNN, GRU, LSTM, ONE_RNN_STEP, ONE_GRU_STEP, ONE_LSTM_STEP, ANY_CELL };

typedef struct recurrent_plan {
    tac_advance_fn *advance;
    const int64_t *steps;
} recurrent_plan;

static bool has_rows(const tac_view *view)
{
    return view->strides[2] == 1 || view->dims[2] == 1;
}

static void bind_recurrent(const tac_step *step, tac_kernel_call *call) TAC_RT
{
    const tac_cell_params *params = step->params;
    const tac_view *result = &step->operands[TAC_CELL_RESULT];
    bool usual = params->is_usual && has_rows(result) &&
                 (params->projection || has_rows(&step->operands[TAC_CELL_GATES]));
    bool one_step = params->carries_state && result->dims[0] == 1 && result->dims[1] == 1;
    recurrent_plan *plan = tac_plan_of(step);
    plan->advance = !usual                          ? TAC_ISA(tac_advance_any_cell)
                    : params->cell == TAC_CELL_LSTM ? TAC_ISA(tac_advance_lstm)
                    : params->cell == TAC_CELL_GRU  ? TAC_ISA(tac_advance_gru)
                                                    : TAC_ISA(tac_advance_rnn);
    call->variant = !usual ? ANY_CELL : (one_step ? ONE_RNN_STEP : RNN) + (int)params->cell;
    call->tasks = tac_ceil_div(result->dims[1], 2);
    call->cost = tac_count_axes(result, 0, 2) * params->layout.blocks *
                 (params->layout.block_floats / VEC_LANES + 40);
    call->any_length = step->length_axis == 0 && result->dims[0] > 1 && call->tasks == 1;
    plan->steps = call->any_length ? step->length : &result->dims[0];
}

static void load_state(const tac_sequence *s, const float *from, const tac_view *view)
{
    int64_t hidden = s->params->layout.hidden, stride = view->strides[1];
    for (int64_t row = 0; row < s->rows; row++, from += view->strides[0])
        for (int part = 0; part < 1 + (s->params->cell == TAC_CELL_LSTM); part++)
            for (int64_t unit = 0; unit < hidden; unit += VEC_LANES)
                vec_store(
                    s->states + (3 * row + part) * s->padded + unit,
                    tac_load_units(from + (part * hidden + unit) * stride, stride, hidden - unit));
}

static void run_recurrent(const tac_step *step, tac_worker *worker, int64_t begin, int64_t end)
    TAC_RT
{
    const tac_cell_params *params = step->params;
    const recurrent_plan *plan = tac_plan_of(step);
    const tac_view *result = &step->operands[TAC_CELL_RESULT];
    const tac_view *gates = &step->operands[TAC_CELL_GATES];
    const tac_view *initial = &step->operands[TAC_CELL_INITIAL];
    const tac_view *active = params->has_active ? &step->operands[TAC_CELL_ACTIVE] : NULL;
    int64_t end_row = tac_min64(2 * end, result->dims[1]),
            padded = params->layout.blocks * VEC_LANES;
    for (int64_t row = 2 * begin; row < end_row; row += TAC_CELL_ROWS) {
        float *state = tac_floats_at(worker, initial) + row * initial->strides[0];
        tac_sequence s = {
            .params = params,
            .weights = tac_floats_at(worker, &step->operands[TAC_CELL_WEIGHTS]),
            .gates = tac_floats_at(worker, gates) + row * gates->strides[1],
            .active = active ? tac_data(worker, active) + row * active->strides[1] : NULL,
            .result = tac_floats_at(worker, result) + row * result->strides[1],
            .gates_strides = gates->strides,
            .result_strides = result->strides,
            .active_strides = active ? active->strides : NULL,
            .steps = *plan->steps,
            .rows = tac_min64(TAC_CELL_ROWS, end_row - row),
            .states = params->carries_state ? state : (float *)worker->scratch + padded,
            .reset_h = (float *)worker->scratch,
            .padded = padded,
        };
        if (!params->carries_state)
            load_state(&s, state, initial);
        plan->advance(&s);
        for (int64_t r = 0; params->carries_state && s.steps % 2 && r < s.rows; r++)
            tac_copy_vectors(state + 3 * r * padded, state + (3 * r + 2) * padded, padded);
    }
}

static int64_t recurrent_scratch_bytes(const tac_step *step) TAC_RT
{
    const tac_cell_layout *layout = &((const tac_cell_params *)step->params)->layout;
    int64_t rows = tac_min64(step->operands[TAC_CELL_RESULT].dims[1], TAC_CELL_ROWS);
    return (3 * rows + 1) * layout->blocks * (int64_t)sizeof(vec);
}

TAC_VECTOR_KERNEL(
    recurrent, .plan_bytes = sizeof(recurrent_plan), .scratch_bytes = recurrent_scratch_bytes,
    .bind = bind_recurrent,
    .variants = TAC_VARIANTS([RNN] = {"RNN", run_recurrent}, [GRU] = {"GRU", run_recurrent},
                             [LSTM] = {"LSTM", run_recurrent},
                             [ONE_RNN_STEP] = {"one RNN step", TAC_ISA(tac_step_rnn)},
                             [ONE_GRU_STEP] = {"one GRU step", TAC_ISA(tac_step_gru)},
                             [ONE_LSTM_STEP] = {"one LSTM step", TAC_ISA(tac_step_lstm)},
                             [ANY_CELL] = {"any cell", run_recurrent}));
