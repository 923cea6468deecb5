/* The kernel of conv.h: turns each task's windows into runs for the tiles, and runs the epilogue.
 *
 * There is no im2col buffer. Inputs are read where they lie, and a stretch is cut wherever a tap
 * enters or leaves the padding. Only what the tiles cannot read is staged: another type, the wrong
 * axis contiguous, or padding under vectors that run along positions. */
#include "kernels/vector/conv_plan.h"
#include "kernels/vector/planes.h"

typedef struct task {
    const tac_step *step;
    const tac_conv_params *params;
    const tac_conv_plan *plan;
    tac_frame *frame;

    int64_t index[TAC_MAX_RANK]; /* Of its first result. */
    int64_t group, channels, positions;
    tac_run *runs, *runs_end;
    int64_t staged; /* Floats of scratch in use. */
} task;

/* One line of a term's input, and the weights of its first tap. */
typedef struct source {
    const tac_view *input;
    tac_slide slide;
    int64_t start, channels;
    int64_t row, tap_rows;
} source;

/* Where a tap's inputs lie, and the strides of their channels and positions. */
typedef struct tap {
    char *const *origin;
    int64_t start, channel_stride, position_stride;
} tap;

static void add_run(task *t, const source *s, const tap *where, int64_t first, int64_t count,
                    int64_t step)
{
    int64_t width = t->params->width;
    tac_run run = {where->origin, where->start,           count,
                   step,          where->position_stride, (s->row + first * s->tap_rows) * width};
    bool dense = t->params->kind == TAC_CONV_DENSE;
    int64_t rows = dense ? s->channels : 1;
    if (!dense && t->plan->planar)
        run.pitch = where->channel_stride;

    /* Taps whose inputs and weights both follow on are one run. */
    if (s->tap_rows == rows && (rows == 1 || step == rows * where->channel_stride)) {
        run.count *= rows;
        run.step = rows == 1 ? step : where->channel_stride;
        *t->runs_end++ = run;
        return;
    }
    run.count = rows;
    run.step = where->channel_stride;
    for (; count > 0; count--, run.start += step, run.weights += s->tap_rows * width)
        *t->runs_end++ = run;
}

/* The indices i below `count` for which from + i * step lies in 0..extent. */
static void clip(int64_t from, int64_t step, int64_t count, int64_t extent, int64_t *begin,
                 int64_t *end)
{
    *begin = from >= 0 ? 0 : tac_min64(step == 1 ? -from : tac_ceil_div(-from, step), count);
    *end = count;
    if (from + (count - 1) * step >= extent)
        *end = from >= extent ? 0 : step == 1 ? extent - from : tac_ceil_div(extent - from, step);
    *end = tac_max64(*end, *begin);
}

/* Copies `count` positions, `stride` apart, to scratch as the tiles like them, with padding. */
static tap stage(task *t, const source *s, int64_t from, int64_t stride, int64_t count)
{
    int64_t at = t->params->widened_floats + t->staged, begin, end;
    float *to = (float *)t->frame->scratch + at;
    t->staged += count * s->channels;
    clip(from, stride, count, s->slide.extent, &begin, &end);

    const tac_view *input = s->input;
    int64_t first = s->start + (from + begin * stride) * s->slide.pitch;
    tac_plane plane = {t->frame->bases[input->base] + first * input->item, stride * s->slide.pitch,
                       input->strides[0], input->dtype};
    if (!t->plan->planar) {
        TAC_ISA(tac_read_plane)(to, s->channels, &plane, count, s->channels);
        return (tap){&t->frame->scratch, at, 1, s->channels};
    }

    float padding = t->params->kind == TAC_CONV_MAX_POOL ? -__builtin_inff() : 0;
    for (int64_t i = begin > 0 ? 0 : end; i < count; i = i + 1 == begin ? end : i + 1)
        for (int64_t channel = 0; channel < s->channels; channel++)
            to[channel * count + i] = padding;
    tac_swap64(&plane.row_stride, &plane.column_stride);
    if (end > begin)
        TAC_ISA(tac_read_plane)(to + begin, count, &plane, s->channels, end - begin);
    return (tap){&t->frame->scratch, at, count, 1};
}

static bool can_read_in_place(const task *t, const source *s)
{
    if (s->input->dtype != TAC_F32)
        return false;
    if (t->plan->planar)
        return s->slide.stride * s->slide.pitch == 1 || t->plan->length == 1;
    return t->params->kind == TAC_CONV_DENSE || s->input->strides[0] == 1 || s->channels == 1;
}

static void add_line(task *t, const source *s)
{
    const tac_slide *slide = &s->slide;
    int64_t from = t->index[slide->axis] * slide->stride - slide->before;
    int64_t reach = (t->positions - 1) * slide->stride, begin, end;
    /* The taps that meet the input anywhere in the stretch. */
    clip(from + reach, slide->dilation, slide->size, slide->extent + reach, &begin, &end);
    if (begin == end)
        return;
    from += begin * slide->dilation;
    int64_t span = reach + (end - begin - 1) * slide->dilation + 1;

    if (from >= 0 && from + span <= slide->extent && can_read_in_place(t, s)) {
        tap where = {&t->frame->bases[s->input->base], s->start + from * slide->pitch,
                     s->input->strides[0], slide->stride * slide->pitch};
        add_run(t, s, &where, begin, end - begin, slide->dilation * slide->pitch);
    } else if (span <= (end - begin) * t->positions && (slide->stride == 1 || !t->plan->planar)) {
        tap where = stage(t, s, from, 1, span);
        int64_t step = slide->dilation * where.position_stride;
        where.position_stride *= slide->stride;
        add_run(t, s, &where, begin, end - begin, step);
    } else {
        for (int64_t k = begin; k < end; k++, from += slide->dilation) {
            tap where = stage(t, s, from, slide->stride, t->positions);
            add_run(t, s, &where, k, 1, 0);
        }
    }
}

/* Adds a line for each tap of the window's other axes. Returns the term's rows of weights. */
static int64_t add_term(task *t, int term, int64_t first_row)
{
    const tac_view *input = &t->plan->inputs[term];
    bool dense = t->params->kind == TAC_CONV_DENSE;
    int64_t groups = t->params->groups;
    source s = {.input = input, .slide = tac_slide_of(t->step, t->plan, term, t->plan->line)};
    s.channels = !dense ? t->channels : groups == 1 ? input->dims[0] : input->dims[0] / groups;
    int64_t rows = dense ? s.channels : 1;
    s.tap_rows = s.slide.size > 1 ? s.slide.rows * rows : rows;
    if (t->plan->length > t->step->operands->dims[t->plan->line])
        s.slide.extent = t->plan->length;

    int64_t start =
        input->offset + (dense ? t->group * s.channels : t->index[0]) * input->strides[0];
    struct {
        int64_t count, pitch, rows;
    } taps[TAC_CONV_WINDOW_AXES] = {{1, 0, 0}, {1, 0, 0}, {1, 0, 0}};
    for (int axis = 1, n = 0; axis < input->rank; axis++) {
        if (axis == t->plan->line)
            continue;
        tac_slide slide = tac_slide_of(t->step, t->plan, term, axis);
        int64_t from = t->index[axis] * slide.stride - slide.before, begin, end;
        clip(from, slide.dilation, slide.size, slide.extent, &begin, &end);
        start += (from + begin * slide.dilation) * slide.pitch;
        first_row += begin * slide.rows * rows;
        if (end - begin != 1) {
            taps[n].count = end - begin;
            taps[n].pitch = slide.dilation * slide.pitch;
            taps[n++].rows = slide.rows * rows;
        }
    }

    for (int64_t i = 0; i < taps[0].count; i++) {
        for (int64_t j = 0; j < taps[1].count; j++) {
            for (int64_t k = 0; k < taps[2].count; k++) {
                s.start = start + i * taps[0].pitch + j * taps[1].pitch + k * taps[2].pitch;
                s.row = first_row + i * taps[0].rows + j * taps[1].rows + k * taps[2].rows;
                add_line(t, &s);
            }
        }
    }
    const int64_t *size = t->params->terms[term].size;
    return size[0] * size[1] * size[2] * rows;
}

/* How far from the task's position every tap stays on one side of the input's edges. */
static int64_t segment_end(const task *t, int64_t end)
{
    const tac_conv_plan *plan = t->plan;
    int64_t at = t->index[plan->line];
    if (plan->planar)
        return end;
    if (at >= plan->inner_begin && at < plan->inner_end)
        return tac_min64(end, plan->inner_end);
    for (int term = 0; term < t->params->term_count && end > at + 1; term++) {
        tac_slide s = tac_slide_of(t->step, plan, term, plan->line);
        for (int64_t k = 0; k < s.size && end > at + 1; k++) {
            int64_t from = at * s.stride + k * s.dilation - s.before;
            int64_t gap = from < 0 ? -from : s.extent - from;
            if (gap > 0)
                end = tac_min64(end, at + (gap <= s.stride ? 1 : tac_ceil_div(gap, s.stride)));
        }
    }
    return end;
}

/* An operand's part of a task, with the vectors along its rows. `index` may be NULL for zeros. */
TAC_INLINE tac_plane plane_of(const tac_conv_plan *plan, const tac_frame *frame,
                              const tac_view *view, const int64_t *index)
{
    int64_t at = 0;
    for (int axis = 0; index && axis < view->rank; axis++)
        at += index[axis] * view->strides[axis];
    int64_t across = view->strides[0], along = view->strides[plan->line];
    return (tac_plane){tac_data(frame, view) + at * view->item, plan->planar ? across : along,
                       plan->planar ? along : across, view->dtype};
}

/* Points the block at its results and its residual. */
TAC_INLINE void aim(const tac_step *step, tac_frame *frame, tac_block *block, const int64_t *index)
{
    const tac_conv_plan *plan = step->plan;
    int64_t rows = plan->planar ? block->channels : block->positions;
    int64_t columns = plan->planar ? block->positions : block->channels;
    block->result = frame->tiles + ((const tac_conv_params *)step->params)->raw_at;
    block->result_pitch = columns;
    if (plan->direct) {
        tac_plane result = plane_of(plan, frame, step->operands, index);
        block->result = (float *)result.data;
        block->result_pitch = result.row_stride;
    }
    if (!plan->residual)
        return;

    tac_plane residual = plane_of(plan, frame, plan->residual, index);
    block->residual = plan->residual_in_place ? (const float *)residual.data : block->result;
    block->residual_pitch = plan->residual_in_place ? residual.row_stride : block->result_pitch;
    if (!plan->residual_in_place)
        TAC_ISA(tac_read_plane)(block->result, block->result_pitch, &residual, rows, columns);
}

static void run_epilogue(const tac_step *step, tac_frame *frame, const tac_block *block,
                         const int64_t *index)
{
    const tac_conv_plan *plan = step->plan;
    const tac_conv_params *params = step->params;
    const tac_map_program *epilogue = params->epilogue;
    int64_t rows = plan->planar ? block->channels : block->positions, columns = block->result_pitch;
    tac_plane planes[TAC_MAP_MAX_OPERANDS + 1];
    planes[0] = plane_of(plan, frame, step->operands, index);
    if (params->only_stores) {
        TAC_ISA(tac_write_plane)(planes, block->result, columns, rows, columns);
        return;
    }
    for (int i = 1; i < epilogue->operand_count; i++)
        planes[i] = plane_of(plan, frame, &step->operands[i], index);
    planes[epilogue->operand_count] = (tac_plane){(char *)block->result, columns, 1, TAC_F32};
    TAC_ISA(tac_map_plane)(epilogue, planes, rows, columns, frame->tiles);
}

/* Narrow weights are widened a block at a time. `*widened` says which block scratch holds. */
static const float *find_weights(const task *t, const char **widened)
{
    const tac_view *view = t->plan->weights;
    int64_t width = t->params->width, channel = t->index[0] - t->group * t->plan->channels;
    if (t->params->kind != TAC_CONV_DENSE)
        return (const float *)tac_data(t->frame, view) + (width ? channel : 0);

    int64_t at = 0;
    if (t->index[0] > 0)
        at = (t->group * tac_ceil_div(t->plan->channels, width) + channel / width) *
             view->strides[0];
    for (int axis = 1; axis < view->rank; axis++)
        at += t->index[axis] * view->strides[axis];
    tac_plane plane = {tac_data(t->frame, view) + at * view->item, 0, 1, view->dtype};
    if (view->dtype == TAC_F32)
        return (const float *)plane.data;

    int64_t count = tac_ceil_div(t->channels, width) * view->strides[0];
    if (*widened != plane.data)
        TAC_ISA(tac_read_plane)((float *)t->frame->scratch, count, &plane, 1, count);
    *widened = plane.data;
    return (const float *)t->frame->scratch;
}

static void locate_task(task *t, int64_t number)
{
    const tac_conv_plan *plan = t->plan;
    const tac_view *result = t->step->operands;
    t->index[plan->line] = tac_take_digit(&number, plan->stretches) * plan->stretch;
    for (int axis = result->rank - 1; axis >= 1; axis--)
        if (plan->outer >> axis & 1)
            t->index[axis] = tac_take_digit(&number, result->dims[axis]);
    int64_t channel = tac_take_digit(&number, plan->channel_blocks) * plan->block_channels;
    t->group = number;
    t->index[0] = t->group * plan->channels + channel;
    t->channels = tac_min64(plan->block_channels, plan->channels - channel);
}

static void run_task(task *t, tac_block *block, const char **widened)
{
    const tac_conv_plan *plan = t->plan;
    const tac_conv_params *params = t->params;
    int64_t *at = &t->index[plan->line], begin = *at;
    int64_t end = tac_min64(begin + plan->stretch, plan->length);
    *block = (tac_block){.positions = end - begin,
                         .channels = t->channels,
                         .weights = find_weights(t, widened),
                         .bias = params->bias ? params->bias + t->index[0] : NULL,
                         .width = params->width,
                         .panel_pitch = plan->weights->strides[0],
                         .activation = params->activation};
    aim(t->step, t->frame, block, t->index);

    for (tac_block segment = *block; *at < end; *at += t->positions) {
        t->positions = segment_end(t, end) - *at;
        t->runs_end = t->runs;
        t->staged = 0;
        for (int64_t term = 0, row = 0; term < params->term_count; term++)
            row += add_term(t, (int)term, row);
        segment.runs = block->runs = t->runs;
        segment.runs_end = block->runs_end = t->runs_end;
        segment.positions = t->positions;
        segment.result = block->result + (*at - begin) * block->result_pitch;
        if (block->residual)
            segment.residual = block->residual + (*at - begin) * block->residual_pitch;
        plan->fill(&segment);
    }
    *at = begin;
    if (!plan->direct)
        run_epilogue(t->step, t->frame, block, t->index);
}

static TAC_NOINLINE void run_tasks(const tac_step *step, tac_frame *frame, int64_t begin,
                                   int64_t end)
{
    tac_conv_plan *plan = step->plan;
    const tac_conv_params *params = step->params;
    task t = {.step = step, .params = params, .plan = plan, .frame = frame};
    t.runs = plan->is_one_block ? plan->runs
                                : (tac_run *)(frame->tiles + params->raw_at + TAC_CONV_RAW_FLOATS);
    tac_block block;
    const char *widened = NULL;
    for (int64_t number = begin; number < end; number++) {
        locate_task(&t, number);
        run_task(&t, plan->is_one_block ? &plan->block : &block, &widened);
    }
    if (plan->is_one_block)
        plan->has_block = true;
}

static void run_conv(const tac_step *step, tac_frame *frame, int64_t begin, int64_t end) TAC_RT
{
    tac_conv_plan *plan = step->plan;
    if (!plan->has_block) {
        run_tasks(step, frame, begin, end);
        return;
    }
    plan->block.weights = (const float *)tac_data(frame, plan->weights);
    aim(step, frame, &plan->block, NULL);
    plan->fill(&plan->block);
    if (!plan->direct)
        run_epilogue(step, frame, &plan->block, NULL);
}

const tac_kernel TAC_ISA(tac_kernel_conv) = {"conv", TAC_ISA(tac_prepare_conv), run_conv,
                                             sizeof(tac_conv_plan)};
