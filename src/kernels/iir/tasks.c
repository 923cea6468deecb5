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

void tac_read_biquad(const tac_filter_task *task, int64_t channel, int64_t section, double *to,
                     int64_t pitch) TAC_RT
{
    const tac_filter_operand from = task->coefficients;
    int64_t order = task->params->iir.order,
            at = channel * from.channel + section * task->params->width * from.item;
    if (task->params->iir.form == TAC_IIR_STATE_SPACE) {
        int64_t step = 3 - order; /* Order 1 fills the corners. */
        for (int64_t row = 0; row < 3; row += step)
            for (int64_t column = 0; column < 3; column += step, at += from.item)
                to[(3 * row + column) * pitch] = tac_filter_load(&from, at);
        return;
    }
    int64_t a_at = at + (order + 1) * from.item;
    double scale = 1 / tac_filter_load(&from, a_at), b0 = tac_filter_load(&from, at) * scale;
    to[1 * pitch] = to[6 * pitch] = 1;
    to[8 * pitch] = b0;
    for (int64_t i = 1; i <= order; i++, to += 3 * pitch) {
        double a = tac_filter_load(&from, a_at + i * from.item) * scale;
        to[0] = -a;
        to[2 * pitch] = tac_filter_load(&from, at + i * from.item) * scale - a * b0;
    }
}

void tac_write_frames(const tac_filter_operand *to, const double *from, int64_t pitch,
                      int64_t frames) TAC_RT
{
    if (to->dtype == TAC_F64) {
        tac_copy_row(to->data, to->frame, (const char *)from, pitch, frames, sizeof *from);
        return;
    }
    float *floats = (float *)to->data;
#pragma GCC unroll 4
    for (int64_t t = 0, stride = to->frame; t < frames; t++)
        floats[t * stride] = (float)from[t * pitch];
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

/* Between the operand and the task's scratch. */
static void move_states(const tac_filter_task *task, const tac_filter_operand *state, bool loads)
{
    int64_t order = task->params->iir.order, count = task->params->sections * order,
            pitch = task->pitch * (order < tac_section_states(task->params) ? 2 : 1);
    /* Idle lanes, and the second state of a biquad of order 1, hold zeros. */
    if (loads && task->channels < pitch)
        memset(task->states, 0, (size_t)(count * pitch) * sizeof(double));
    bool is_row = task->channels == 1;
    int64_t ours = is_row ? pitch : 1, theirs = is_row ? state->item : state->channel,
            length = is_row ? count : task->channels;
    for (int64_t i = 0; i < (is_row ? 1 : count); i++) {
        char *own = (char *)(task->states + i * pitch),
             *kept = (char *)((double *)state->data + i * state->item);
        if (loads)
            tac_copy_row(own, ours, kept, theirs, length, sizeof(double));
        else
            tac_copy_row(kept, theirs, own, ours, length, sizeof(double));
    }
}

void tac_run_filters(const tac_step *step, tac_worker *worker, int64_t begin, int64_t end,
                     int64_t pitch, tac_filter_fn *filter) TAC_RT
{
    const tac_filter_params *params = step->params;
    const tac_filter_plan *plan = tac_plan_of(step);
    int64_t skipped = tac_min64(step->sizes[0], *plan->length);
    for (int64_t stretch = begin; stretch < end; stretch++) {
        int64_t offsets[TAC_FILTER_ALL] = {0};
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
        for (int64_t i = 0; skipped > 0 && i < channels; i++) {
            tac_filter_operand y = tac_frames_from(task.y, -skipped);
            y.data += i * y.channel * step->operands->item;
            tac_write_frames(&y, &(double){0}, 0, skipped);
        }

        tac_filter_operand state = locate(step, worker, TAC_FILTER_STATE, offsets, 0);
        move_states(&task, &state, true);
        filter(&task);
        if (params->iir.carries_state)
            move_states(&task, &state, false);
    }
}
