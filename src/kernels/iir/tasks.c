/* What all variants do around the filter itself. */
#include "kernels/iir/iir.h"

enum { BUFFER_BYTES = sizeof(double) * TAC_FILTER_FRAMES * TAC_BIQUAD_CHANNELS };

int64_t tac_filter_scratch_bytes(const tac_step *step) TAC_RT
{
    const tac_filter_params *params = step->params;
    int64_t pitch = params->iir.form == TAC_IIR_DECAY ? TAC_DECAY_CHANNELS
                    : tac_has_biquads(params)         ? TAC_BIQUAD_CHANNELS
                                                      : 1;
    return BUFFER_BYTES +
           params->sections * tac_section_states(params) * pitch * (int64_t)sizeof(double);
}

void tac_read_biquad(const tac_filter_task *task, int64_t channel, int64_t section,
                     tac_biquad_matrix *to) TAC_RT
{
    const tac_filter_operand *from = &task->coefficients;
    const tac_iir_attrs *iir = &task->params->iir;
    int64_t at = channel * from->channel + section * task->params->width * from->item;
    *to = (tac_biquad_matrix){0};
    if (iir->form == TAC_IIR_STATE_SPACE) {
        int step = 3 - iir->order; /* Order 1 fills the corners. */
        for (int row = 0; row < 3; row += step)
            for (int column = 0; column < 3; column += step, at += from->item)
                to->m[row][column] = tac_filter_load(from, at);
        return;
    }
    int64_t a_at = at + (iir->order + 1) * from->item;
    double scale = 1 / tac_filter_load(from, a_at), b0 = tac_filter_load(from, at) * scale;
    for (int i = 1; i <= iir->order; i++) {
        double a = tac_filter_load(from, a_at + i * from->item) * scale;
        to->m[i - 1][0] = -a;
        to->m[i - 1][2] = tac_filter_load(from, at + i * from->item) * scale - a * b0;
    }
    to->m[0][1] = to->m[2][0] = 1;
    to->m[2][2] = b0;
}

TAC_INLINE tac_filter_operand locate(const tac_step *step, const tac_worker *worker, int operand,
                                     const int64_t *offsets, int64_t first_frame)
{
    const tac_filter_plan *plan = tac_plan_of(step);
    const tac_view *view = &step->operands[operand];
    int64_t frame = view->strides[((const tac_filter_params *)step->params)->iir.axis];
    return (tac_filter_operand){tac_data_at(worker, view, offsets[operand] + first_frame * frame),
                                view->dtype, frame, tac_stretch_stride(&plan->channels, operand),
                                view->strides[view->rank - 1]};
}

TAC_INLINE void copy_channels(double *to, int64_t to_stride, const double *from,
                              int64_t from_stride, int64_t count)
{
    if (count == 1)
        *to = *from;
    else
        tac_copy_row((char *)to, to_stride, (const char *)from, from_stride, count, sizeof *to);
}

/* Idle lanes, and the second state of a biquad of order 1, hold zeros. */
static void load_states(const tac_filter_task *task, const tac_filter_operand *state)
{
    int64_t order = task->params->iir.order, rows = tac_section_states(task->params);
    if (task->channels < task->pitch || order < rows)
        memset(task->states, 0,
               (size_t)(task->params->sections * rows * task->pitch) * sizeof(double));
    const double *from = (const double *)state->data;
    for (int64_t k = 0; k < task->params->sections; k++)
        for (int64_t i = 0; i < order; i++, from += state->item)
            copy_channels(task->states + (k * rows + i) * task->pitch, 1, from, state->channel,
                          task->channels);
}

static void store_states(const tac_filter_task *task, const tac_filter_operand *state)
{
    int64_t order = task->params->iir.order, rows = tac_section_states(task->params);
    double *to = (double *)state->data;
    for (int64_t k = 0; k < task->params->sections; k++)
        for (int64_t i = 0; i < order; i++, to += state->item)
            copy_channels(to, state->channel, task->states + (k * rows + i) * task->pitch, 1,
                          task->channels);
}

void tac_run_filters(const tac_step *step, tac_worker *worker, int64_t begin, int64_t end,
                     int64_t pitch, tac_filter_fn *filter) TAC_RT
{
    const tac_filter_params *params = step->params;
    const tac_filter_plan *plan = tac_plan_of(step);
    int64_t skipped = tac_min64(step->sizes[0], *plan->length);
    for (int64_t stretch = begin; stretch < end; stretch++) {
        int64_t offsets[TAC_MAX_LOOP_OPERANDS];
        int64_t channels = tac_locate_stretch(&plan->channels, stretch, offsets);
        tac_filter_task task = {
            .params = params,
            .frames = *plan->length - skipped,
            .channels = channels,
            .y = locate(step, worker, TAC_FILTER_RESULT, offsets, skipped),
            .x = locate(step, worker, TAC_FILTER_X, offsets, skipped),
            .coefficients = locate(step, worker, TAC_FILTER_COEFFICIENTS, offsets, skipped),
            .states = (double *)(worker->scratch + BUFFER_BYTES),
            .pitch = pitch,
            .buffer = worker->scratch,
        };
        for (int64_t t = -skipped; t < 0; t++)
            for (int64_t i = 0; i < channels; i++)
                tac_filter_store(&task.y, t * task.y.frame + i * task.y.channel, 0);

        tac_filter_operand state = locate(step, worker, TAC_FILTER_STATE, offsets, 0);
        load_states(&task, &state);
        filter(&task);
        if (params->iir.carries_state)
            store_states(&task, &state);
    }
}
