/* One channel of a filter of any kind, a section at a time. */
#include "kernels/iir/iir.h"

/* One frame of a section of any kind, whose coefficients start at `at`. `next` is spare room. */
TAC_INLINE double advance(tac_iir_form form, int64_t n, const tac_filter_operand *c, int64_t at,
                          double *restrict s, double *restrict next, double x)
{
    if (form == TAC_IIR_DECAY)
        return s[0] = x + tac_filter_load(c, at) * s[0];
    if (form == TAC_IIR_DIRECT) {
        int64_t a_at = at + (n + 1) * c->item;
        double scale = 1 / tac_filter_load(c, a_at), y = tac_filter_load(c, at) * scale * x + s[0];
#pragma GCC unroll 2
        for (int64_t i = 1; i <= n; i++)
            s[i - 1] = tac_filter_load(c, at + i * c->item) * scale * x + (i < n ? s[i] : 0) -
                       tac_filter_load(c, a_at + i * c->item) * scale * y;
        return y;
    }
#pragma GCC unroll 3
    for (int64_t i = 0; i <= n; i++, at += (n + 1) * c->item) {
        next[i] = tac_filter_load(c, at + n * c->item) * x;
#pragma GCC unroll 2
        for (int64_t j = 0; j < n; j++)
            next[i] += tac_filter_load(c, at + j * c->item) * s[j];
    }
    memcpy(s, next, (size_t)n * sizeof *s);
    return next[n];
}

/* Given a form and an order of at most 2 as constants, it keeps the states in registers. */
TAC_INLINE void run_low_order(const tac_filter_task *task, tac_iir_form form, int order, int64_t at,
                              double *states, int64_t frames)
{
    const tac_filter_operand c = task->coefficients;
    double s[2], next[3], *signal = task->buffer;
    memcpy(s, states, (size_t)order * sizeof *s);
    for (int64_t t = 0; t < frames; t++, at += c.frame)
        signal[t] = advance(form, order, &c, at, s, next, signal[t]);
    memcpy(states, s, (size_t)order * sizeof *s);
}

_Static_assert(TAC_IIR_HIGHEST_ORDER < (TAC_BIQUAD_CHANNELS - 1) * TAC_FILTER_FRAMES,
               "the next states follow one channel's frames in the buffer");

static void run_section(const tac_filter_task *task, int64_t section, int64_t first, int64_t frames)
{
    const tac_iir_attrs *iir = &task->params->iir;
    const tac_filter_operand *c = &task->coefficients;
    int64_t at = first * c->frame + section * task->params->width * c->item;
    double *states = task->states + section * iir->order, *signal = task->buffer;
    if (iir->form == TAC_IIR_DECAY)
        run_low_order(task, TAC_IIR_DECAY, 1, at, states, frames);
    else if (iir->form == TAC_IIR_DIRECT && iir->order == 2)
        run_low_order(task, TAC_IIR_DIRECT, 2, at, states, frames);
    else if (iir->order == 2)
        run_low_order(task, TAC_IIR_STATE_SPACE, 2, at, states, frames);
    else
        for (int64_t t = 0; t < frames; t++, at += c->frame)
            signal[t] = advance(iir->form, iir->order, c, at, states, signal + TAC_FILTER_FRAMES,
                                signal[t]);
}

void tac_filter_one_channel(const tac_filter_task *task) TAC_RT
{
    double *signal = task->buffer;
    for (int64_t first = 0; first < task->frames; first += TAC_FILTER_FRAMES) {
        const tac_filter_operand x = tac_frames_from(task->x, first),
                                 y = tac_frames_from(task->y, first);
        int64_t frames = tac_min64(TAC_FILTER_FRAMES, task->frames - first);
        for (int64_t t = 0; t < frames; t++)
            signal[t] = tac_filter_load(&x, t * x.frame);
        for (int64_t k = 0; k < task->params->sections; k++)
            run_section(task, k, first, frames);
        tac_write_frames(&y, signal, 1, frames);
    }
}
