#include "kernels/conv/vector/runs.h"

#include "kernels/map/vector/planes.h"

/* The indices i below `count` for which from + i * step lies in 0..extent. */
TAC_INLINE void clip(int64_t from, int64_t step, int64_t count, int64_t extent, int64_t *begin,
                     int64_t *end)
{
    *begin = from >= 0 ? 0 : tac_min64(step == 1 ? -from : tac_ceil_div(-from, step), count);
    *end = count;
    if (from + (count - 1) * step >= extent)
        *end = from >= extent ? 0 : step == 1 ? extent - from : tac_ceil_div(extent - from, step);
    *end = tac_max64(*end, *begin);
}

void TAC_ISA(tac_find_lines)(tac_conv_task *t) TAC_RT
{
    for (int i = 0; i < t->params->term_count; i++) {
        const tac_term_plan *term = &t->plan->terms[i];
        tac_lines *lines = &t->lines[i];
        int64_t channel =
            t->params->kind == TAC_CONV_DENSE ? t->group * term->channels : t->index[0];
        lines->start = term->input->offset + channel * term->input->strides[0];
        lines->weights = term->weights;
        lines->level_count = 0;
        for (const tac_slide *s = term->across; s < term->across + term->across_count; s++) {
            int64_t from = t->index[s->axis] * s->stride - s->before, begin, end;
            clip(from, s->dilation, s->size, s->extent, &begin, &end);
            if (begin == end) {
                lines->level_count = -1;
                break;
            }
            lines->start += (from + begin * s->dilation) * s->pitch;
            lines->weights += begin * s->weights;
            if (end - begin > 1) {
                lines->levels[lines->level_count].count = end - begin;
                lines->levels[lines->level_count].pitch = s->dilation * s->pitch;
                lines->levels[lines->level_count++].weights = s->weights;
            }
        }
    }
}

tac_sliding_window TAC_ISA(tac_find_window)(const tac_conv_task *t, const tac_block *block,
                                            int64_t at) TAC_RT
{
    const tac_term_plan *term = t->plan->terms;
    const tac_slide *line = &term->line;
    const tac_lines *lines = t->lines;
    int64_t from = (t->index[line->axis] + at) * line->stride - line->before;
    tac_sliding_window w = {.inputs = (const float *)t->worker->bases[term->input->base],
                            .weights = tac_locate(&block->weights, 0) + lines->weights,
                            .pitch = line->dilation * line->pitch,
                            .weight_pitch = line->weights};
    clip(from, line->dilation, t->plan->stretch * line->stride + line->size, line->extent, &w.first,
         &w.end);
    if (lines->level_count < 0 || w.first == w.end)
        return w;
    w.inputs += lines->start + (from + w.first * line->dilation) * line->pitch;
    w.lines = 1;
    if (lines->level_count > 0) {
        w.lines = lines->levels->count;
        w.line_pitch = lines->levels->pitch;
        w.line_weights = lines->levels->weights;
    }
    return w;
}

/* Some consecutive taps along one line. */
typedef struct taps {
    tac_address inputs; /* With the pitch of their positions. */
    int64_t channel_stride, step, count, weights;
} taps;

TAC_INLINE void add_taps(tac_conv_task *t, const tac_term_plan *term, taps these)
{
    bool dense = t->params->kind == TAC_CONV_DENSE;
    int64_t tap_depth = dense ? term->channels : 1;
    tac_conv_run run = {these.inputs, tap_depth, these.channel_stride, these.weights, NULL};
    if (!dense && t->plan->planar)
        run.inputs.pitch = these.channel_stride;

    /* Taps whose inputs and weights both follow on are one run. */
    bool follow_on = these.step == tap_depth * these.channel_stride && !t->plan->keeps_taps_apart;
    if (term->taps_join && (tap_depth == 1 || follow_on)) {
        run.count *= these.count;
        run.step = run.count == 1 ? 1 : tap_depth == 1 ? these.step : these.channel_stride;
        *t->runs_end++ = run;
        return;
    }
    for (; these.count > 0; these.count--) {
        *t->runs_end++ = run;
        run.inputs.start += these.step;
        run.weights += term->line.weights;
    }
}

/* Copies `count` positions of the line at `start`, `stride` apart, to scratch as the tiles like. */
static taps stage(tac_conv_task *t, const tac_term_plan *term, int64_t start, int64_t from,
                  int64_t stride, int64_t count)
{
    int64_t channels = t->params->kind == TAC_CONV_DENSE ? term->channels : t->channels;
    int64_t at = t->plan->scratch.staged + t->staged, begin, end;
    float *to = (float *)t->worker->scratch + at;
    t->staged += count * channels;
    clip(from, stride, count, term->line.extent, &begin, &end);

    const tac_view *input = term->input;
    start += (from + begin * stride) * term->line.pitch;
    tac_plane plane = {t->worker->bases[input->base] + start * input->item,
                       stride * term->line.pitch, input->strides[0], input->dtype};
    if (!t->plan->planar) {
        for (int64_t i = 0; i < begin * channels; i++)
            to[i] = 0;
        for (int64_t i = end * channels; i < count * channels; i++)
            to[i] = 0;
        if (end > begin)
            tac_read_plane(to + begin * channels, channels, &plane, end - begin, channels);
        return (taps){{&t->worker->scratch, at, channels}, .channel_stride = 1};
    }

    float padding = t->params->kind == TAC_CONV_MAX_POOL ? -__builtin_inff() : 0;
    for (int64_t i = begin > 0 ? 0 : end; i < count; i = i + 1 == begin ? end : i + 1)
        for (int64_t channel = 0; channel < channels; channel++)
            to[channel * count + i] = padding;
    tac_swap64(&plane.row_stride, &plane.column_stride);
    if (end > begin)
        tac_read_plane(to + begin, count, &plane, channels, end - begin);
    return (taps){{&t->worker->scratch, at, 1}, .channel_stride = count};
}

/* The taps of a line that meet the input anywhere in the segment, and the inputs that they span. */
typedef struct reach {
    int64_t from, span, count, weights;
} reach;

static void stage_line(tac_conv_task *t, const tac_term_plan *term, reach r, int64_t start)
{
    const tac_slide *line = &term->line;
    if (r.span <= r.count * t->positions && (line->stride == 1 || !t->plan->planar)) {
        taps all = stage(t, term, start, r.from, 1, r.span);
        all.step = line->dilation * all.inputs.pitch;
        all.inputs.pitch *= line->stride;
        all.count = r.count;
        all.weights = r.weights;
        add_taps(t, term, all);
        return;
    }
    for (int64_t k = 0; k < r.count; k++) {
        taps one = stage(t, term, start, r.from + k * line->dilation, line->stride, t->positions);
        one.count = 1;
        one.weights = r.weights + k * line->weights;
        add_taps(t, term, one);
    }
}

static TAC_NOINLINE void stage_lines(tac_conv_task *t, const tac_term_plan *term,
                                     const tac_lines *lines, reach r)
{
    for (int64_t number = 0;; number++) {
        reach moved = r;
        int64_t start = lines->start, rest = number;
        for (int level = lines->level_count - 1; level >= 0; level--) {
            int64_t index = tac_take_digit(&rest, lines->levels[level].count);
            start += index * lines->levels[level].pitch;
            moved.weights += index * lines->levels[level].weights;
        }
        if (rest > 0)
            return;
        stage_line(t, term, moved, start);
    }
}

static void add_term(tac_conv_task *t, const tac_term_plan *term, const tac_lines *lines)
{
    const tac_slide *line = &term->line;
    int64_t from = t->at * line->stride - line->before;
    int64_t sweep = (t->positions - 1) * line->stride, begin, end;
    clip(from + sweep, line->dilation, line->size, line->extent + sweep, &begin, &end);
    if (begin == end || lines->level_count < 0 || line->extent == 0)
        return;
    reach r = {from + begin * line->dilation, sweep + (end - begin - 1) * line->dilation + 1,
               end - begin, lines->weights + begin * line->weights};
    if (!term->in_place || r.from < 0 || r.from + r.span > line->extent) {
        stage_lines(t, term, lines, r);
        return;
    }

    /* The other lines' runs are the first one's, moved. */
    const tac_conv_run *first = t->runs_end;
    tac_address inputs = {&t->worker->bases[term->input->base], lines->start + r.from * line->pitch,
                          line->stride * line->pitch};
    add_taps(
        t, term,
        (taps){inputs, term->input->strides[0], line->dilation * line->pitch, r.count, r.weights});
    tac_conv_run *to = t->runs_end;
    for (int level = lines->level_count - 1; level >= 0; level--) {
        const tac_conv_run *source = first;
        for (int64_t n = (to - first) * (lines->levels[level].count - 1); n > 0; n--, to++) {
            *to = *source++;
            to->inputs.start += lines->levels[level].pitch;
            to->weights += lines->levels[level].weights;
        }
    }
    t->runs_end = to;
}

/* How far from t->at every tap stays on one side of the input's edges. */
static int64_t segment_end(const tac_conv_task *t, int64_t end)
{
    const tac_conv_plan *plan = t->plan;
    if (plan->planar || t->params->method.stages_padding)
        return end;
    if (t->at >= plan->inner_begin && t->at < plan->inner_end)
        return tac_min64(end, plan->inner_end);
    if (t->at + 1 == plan->inner_begin)
        return t->at + 1;
    for (int term = 0; term < t->params->term_count && end > t->at + 1; term++) {
        const tac_slide *s = &plan->terms[term].line;
        for (int64_t k = 0; k < s->size && end > t->at + 1; k++) {
            int64_t from = t->at * s->stride + k * s->dilation - s->before;
            int64_t gap = from < 0 ? -from : s->extent - from;
            if (gap > 0)
                end = tac_min64(end, t->at + (s->stride == 1 ? gap : tac_ceil_div(gap, s->stride)));
        }
    }
    return end;
}

void TAC_ISA(tac_make_runs)(tac_conv_task *t, int64_t end) TAC_RT
{
    t->positions = segment_end(t, end) - t->at;
    t->runs_end = t->runs;
    t->staged = 0;
    for (int i = 0; i < t->params->term_count; i++)
        add_term(t, &t->plan->terms[i], &t->lines[i]);
}
