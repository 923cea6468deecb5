/* The resize kernel of resize.h. A task is a band of rows of one picture. */
#include "kernels/loops.h"
#include "kernels/vector/planes.h"
#include "kernels/vector/resize_stages.h"

typedef struct resize_plan {
    int64_t columns, rows, channels; /* Of the result. */
    int64_t band_rows, bands;
    tac_loops pictures;
} resize_plan;

/* The outputs of one direction. Those before `begin`, and past taps.count more, lie outside. */
typedef struct sampled {
    tac_taps taps;
    int64_t begin;
    int64_t low, inputs; /* The part of the input that is read. */
    bool mirrored;       /* The firsts count from that part's end. */
} sampled;

/* One worker's share of a call. */
typedef struct worker {
    const tac_step *step;
    const tac_resize_params *params;
    const resize_plan *plan;
    const tac_frame *frame;
    sampled x, y;

    tac_yuv_picture source;           /* Without chroma, only its `y` is used. */
    int64_t width;                    /* Floats in a pixel of `row`, or 1 for YUV. */
    int64_t lane_count;               /* Separate rows that the horizontal stage makes. */
    int64_t lanes[TAC_RESIZE_NARROW]; /* Which of them each channel is. */
    int64_t pixel;                    /* Floats for each column in one of them. */

    float *row, *band, *pixels, *ring;
    int64_t row_pitch, band_pitch, ring_pitch;
    int64_t ring_low, ring_high; /* The input rows that the ring holds: from, and up to. */
} worker;

static int64_t size_along(const tac_view *view, int axis)
{
    return axis < 0 ? 1 : view->dims[axis];
}

static int64_t stride_along(const tac_view *view, int axis)
{
    return axis < 0 || view->dims[axis] == 1 ? 0 : view->strides[axis];
}

static int axis_of(const tac_resize_params *params, int direction)
{
    return params->directions[direction].axis;
}

static const tac_view *input_of(const tac_step *step)
{
    const tac_resize_params *params = step->params;
    return &step->operands[params->epilogue->operand_count];
}

static void prepare_resize(tac_step *step) TAC_RT
{
    const tac_resize_params *params = step->params;
    resize_plan *plan = step->plan;
    const int axes[] = {axis_of(params, TAC_RESIZE_COLUMNS), axis_of(params, TAC_RESIZE_ROWS),
                        params->channel_axis};
    uint32_t others = ~0U;
    for (int i = 0; i < 3; i++)
        others &= axes[i] < 0 ? ~0U : ~(1U << axes[i]);
    tac_plan_loops(&plan->pictures, step->operands, params->epilogue->operand_count + 1, others);

    plan->columns = size_along(step->operands, axes[0]);
    plan->rows = size_along(step->operands, axes[1]);
    plan->channels = size_along(step->operands, axes[2]);
    plan->band_rows =
        tac_max64(TAC_RESIZE_BAND / (plan->columns * plan->channels), params->least_band);
    plan->bands = tac_ceil_div(plan->rows, plan->band_rows);
    step->tasks = tac_loop_count(&plan->pictures, 0) * plan->bands;
    step->cost = tac_count_axes(step->operands, 0, step->operands->rank) +
                 tac_count_axes(input_of(step), 0, input_of(step)->rank) / 4;
}

static float *scratch_at(const worker *w, int part)
{
    return (float *)w->frame->scratch + w->step->sizes[part];
}

static void start_sampler(tac_sampler *sampler, const worker *w, int direction, int64_t outputs)
{
    const tac_resize_direction *d = &w->params->directions[direction];
    const tac_view *input = input_of(w->step), *region = input + 1;
    float ends[2];
    if (d->region_at >= 0) {
        const float *numbers = (const float *)tac_data(w->frame, region);
        ends[0] = numbers[d->region_at * region->strides[0]];
        ends[1] = numbers[(d->region_at + region->dims[0] / 2) * region->strides[0]];
    }
    tac_sampler_start(sampler, &d->how, size_along(input, d->axis), outputs,
                      d->region_at >= 0 ? ends : NULL);
}

/* Drops the outputs that lie outside the input, which are at the two ends. */
static void drop_outside(sampled *s)
{
    tac_taps *t = &s->taps;
    int64_t begin = 0, end = t->count;
    while (begin < end && t->firsts[begin] < 0)
        begin++;
    while (begin < end && t->firsts[end - 1] < 0)
        end--;
    for (int64_t tap = 0; end - begin < t->count && tap < t->taps; tap++)
        for (int64_t i = begin; i < end; i++)
            t->weights[tap * (end - begin) + i - begin] = t->weights[tap * t->count + i];
    t->firsts += begin;
    t->count = end - begin;
    s->begin += begin;
}

static sampled sample(const worker *w, int direction, int64_t size)
{
    int64_t before = w->step->sizes[TAC_RESIZE_BEFORE + direction];
    int64_t after = w->step->sizes[TAC_RESIZE_AFTER + direction];
    sampled s = {.taps = {.firsts = (int32_t *)scratch_at(w, TAC_RESIZE_FIRSTS_AT + direction),
                          .weights = scratch_at(w, TAC_RESIZE_WEIGHTS_AT + direction)},
                 .begin = tac_max64(before, 0)};
    tac_taps *t = &s.taps;
    t->count = tac_max64(size - s.begin - tac_max64(after, 0), 0);
    if (t->count == 0)
        return s;

    tac_sampler sampler;
    start_sampler(&sampler, w, direction, size - before - after);
    t->taps = sampler.taps;
    for (int64_t i = tac_min64(before, 0); i < t->count; i++) {
        int64_t at = tac_max64(i, 0);
        t->firsts[at] = (int32_t)tac_sampler_next(&sampler, t->weights + at, t->count);
    }
    drop_outside(&s);
    if (t->count > 0) {
        s.low = tac_max64(tac_min64(t->firsts[0], t->firsts[t->count - 1]), 0);
        s.inputs = tac_max64(t->firsts[0], t->firsts[t->count - 1]) + t->taps - s.low;
    }
    return s;
}

/* Makes the columns' firsts count the floats of `row`, which holds pixels in memory order. */
static void index_row(sampled *x, int64_t width)
{
    tac_taps *t = &x->taps;
    for (int64_t i = 0; i < t->count; i++) {
        int64_t first = tac_max64(t->firsts[i] - x->low, 0);
        t->firsts[i] = (int32_t)((x->mirrored ? x->inputs - t->taps - first : first) * width);
    }
    memset(t->firsts + t->count, 0, TAC_RESIZE_SLACK * sizeof *t->firsts);
    for (int64_t tap = 0; x->mirrored && tap < t->taps / 2; tap++) {
        float *a = t->weights + tap * t->count, *b = t->weights + (t->taps - 1 - tap) * t->count;
        for (int64_t i = 0; i < t->count; i++) {
            float kept = a[i];
            a[i] = b[i];
            b[i] = kept;
        }
    }
}

/* A plane of the input from `column` on, in memory order, at `offset` elements. */
static tac_picture picture_of(const worker *w, const tac_view *view, int64_t offset, int64_t column)
{
    int64_t stride = stride_along(view, axis_of(w->params, TAC_RESIZE_COLUMNS));
    return (tac_picture){
        .data = tac_data(w->frame, view) + (offset + column * stride) * view->item,
        .dtype = view->dtype,
        .columns = w->x.inputs,
        .channels = size_along(view, w->params->channel_axis),
        .row_stride = stride_along(view, axis_of(w->params, TAC_RESIZE_ROWS)),
        .column_stride = w->x.mirrored ? -stride : stride,
        .channel_stride = stride_along(view, w->params->channel_axis),
    };
}

static void open_yuv(worker *w, int64_t column)
{
    const tac_view *chroma = input_of(w->step) + 1 + w->params->has_region;
    int64_t half = column + w->step->sizes[TAC_RESIZE_PHASE + TAC_RESIZE_COLUMNS];
    w->source.u = picture_of(w, &chroma[0], 0, half / 2);
    w->source.v = picture_of(w, &chroma[1], 0, half / 2);
    w->source.column_phase = (half + w->x.mirrored) % 2;
    w->source.row_phase = w->step->sizes[TAC_RESIZE_PHASE + TAC_RESIZE_ROWS];
    w->source.colours = &w->params->colours;
    w->width = 1;
    w->lane_count = 3;
    for (int channel = 0; channel < 3; channel++)
        w->lanes[channel] = w->params->colours.order[channel];
}

/* Pixels of up to four samples are blended as they lie, whichever of the samples are wanted, and in
 * whatever order: a row of them is then one long run. */
static void open_narrow(worker *w)
{
    tac_picture *p = &w->source.y;
    int64_t step = p->channel_stride, span = (p->channels - 1) * tac_abs64(step) + 1;
    bool as_they_lie = span <= p->column_stride && p->column_stride <= TAC_RESIZE_NARROW;
    int64_t first = step < 0 ? span - 1 : 0;
    for (int64_t channel = 0; channel < p->channels; channel++)
        w->lanes[channel] = as_they_lie ? first + channel * step : channel;
    w->width = w->lane_count = as_they_lie ? p->column_stride : p->channels;
    if (as_they_lie) {
        p->data -= first * tac_item_size(p->dtype);
        p->columns = (p->columns - 1) * p->column_stride + span;
        p->channels = p->column_stride = 1;
    }
}

static void open_picture(worker *w, int64_t offset)
{
    int64_t column = w->x.mirrored ? w->x.low + w->x.inputs - 1 : w->x.low;
    w->source.y = picture_of(w, input_of(w->step), offset, column);
    w->width = w->plan->channels;
    w->lane_count = 1;
    w->ring_low = w->ring_high = 0;
    if (w->params->is_yuv)
        open_yuv(w, column);
    else if (w->params->narrow)
        open_narrow(w);
}

static void fill(float *to, int64_t count, float value)
{
    for (int64_t i = 0; i < count; i++)
        to[i] = value;
}

static void saturate(float *rows, int64_t pitch, int64_t row_count, int64_t count, float ceiling)
{
    for (int64_t row = 0; row < row_count; row++)
        for (float *at = rows + row * pitch; at < rows + row * pitch + count; at += VEC_LANES)
            vec_store(at, vec_clamp(vec_load(at), 0, ceiling));
}

/* Both stages, into lanes that are `pitch` apart. */
static void blend(const worker *w, float *to, int64_t pitch, const tac_row_blend *rows)
{
    const tac_resize_params *params = w->params;
    if (params->is_yuv)
        TAC_ISA(tac_blend_yuv_rows)(w->row, w->row_pitch, &w->source, rows);
    else
        TAC_ISA(tac_blend_rows)(w->row, &w->source.y, rows);
    if (params->ceiling > 0 && !params->columns_first)
        saturate(w->row, w->row_pitch, params->is_yuv ? 3 : 1, w->x.inputs * w->width,
                 params->ceiling);

    if (params->is_yuv)
        TAC_ISA(tac_blend_planar_columns)(to, pitch, w->row, w->row_pitch, &w->x.taps);
    else if (params->narrow)
        TAC_ISA(tac_blend_narrow_columns)(to, pitch, w->row, w->width, &w->x.taps);
    else
        TAC_ISA(tac_blend_wide_columns)(to, w->row, w->width, &w->x.taps);
}

/* An input row with its columns blended and clamped, from the ring if it is still there. */
static const float *ring_row(worker *w, int64_t row)
{
    int64_t slots = w->step->sizes[TAC_RESIZE_RING_ROWS];
    float *slot = w->ring + row % slots * w->lane_count * w->ring_pitch;
    if (row >= w->ring_low && row < w->ring_high)
        return slot;
    w->ring_low = row == w->ring_high ? tac_max64(w->ring_low, row + 1 - slots) : row;
    w->ring_high = row + 1;
    blend(w, slot, w->ring_pitch, &(tac_row_blend){row, 1, &w->params->gain, 0});
    saturate(slot, w->ring_pitch, w->lane_count, w->x.taps.count * w->pixel, w->params->ceiling);
    return slot;
}

static void blend_columns_first(worker *w, float *to, const tac_row_blend *rows)
{
    for (int64_t tap = 0; tap < rows->count; tap++) {
        const float *from = ring_row(w, rows->first + tap);
        vec weight = vec_splat(rows->weights[tap * rows->stride]);
        for (int64_t lane = 0; lane < w->lane_count; lane++) {
            float *sum = to + lane * w->band_pitch;
            const float *part = from + lane * w->ring_pitch;
            for (int64_t at = 0, end = w->x.taps.count * w->pixel; at < end; at += VEC_LANES)
                vec_store(sum + at, vec_fma(vec_load(part + at), weight,
                                            tap ? vec_load(sum + at) : vec_zero()));
        }
    }
}

static void make_row(worker *w, float *to, int64_t row)
{
    const tac_taps *y = &w->y.taps;
    int64_t at = row - w->y.begin, begin = 0, end = 0, length = w->plan->columns * w->pixel;
    if (at >= 0 && at < y->count && w->x.taps.count > 0) {
        begin = w->x.begin * w->pixel;
        end = begin + w->x.taps.count * w->pixel;
        tac_row_blend rows = {tac_max64(y->firsts[at], 0), y->taps, y->weights + at, y->count};
        if (w->params->columns_first)
            blend_columns_first(w, to + begin, &rows);
        else
            blend(w, to + begin, w->band_pitch, &rows);
        if (w->params->ceiling > 0)
            saturate(to + begin, w->band_pitch, w->lane_count, end - begin, w->params->ceiling);
    }
    for (int64_t lane = 0; end - begin < length && lane < w->lane_count; lane++) {
        fill(to + lane * w->band_pitch, begin, w->params->outside);
        fill(to + lane * w->band_pitch + end, length - end, w->params->outside);
    }
}

/* Runs the epilogue on packed floats that stand for these two axes, from `row` and `channel`. */
static void finish(const worker *w, const int64_t *offsets, int64_t row, int64_t channel,
                   const float *values, const int axes[2], int64_t rows, int64_t columns)
{
    const tac_map_program *program = w->params->epilogue;
    tac_plane planes[TAC_MAP_MAX_OPERANDS + 1];
    for (int i = 0; i < program->operand_count; i++) {
        const tac_view *view = &w->step->operands[i];
        int64_t at = offsets[i] + row * stride_along(view, axis_of(w->params, TAC_RESIZE_ROWS)) +
                     channel * stride_along(view, w->params->channel_axis);
        planes[i] =
            (tac_plane){tac_data(w->frame, view) + at * view->item, stride_along(view, axes[0]),
                        stride_along(view, axes[1]), view->dtype};
    }
    planes[program->operand_count] = (tac_plane){(char *)values, columns, 1, TAC_F32};
    TAC_ISA(tac_map_plane)(program, planes, rows, columns, w->frame->tiles);
}

static void finish_band(const worker *w, const int64_t *offsets, int64_t first, int64_t rows)
{
    const tac_resize_params *params = w->params;
    const int axes[] = {axis_of(params, TAC_RESIZE_ROWS), axis_of(params, TAC_RESIZE_COLUMNS),
                        params->channel_axis};
    int64_t columns = w->plan->columns, channels = w->plan->channels;
    const float *lanes[TAC_RESIZE_NARROW];
    for (int channel = 0; channel < TAC_RESIZE_NARROW; channel++)
        lanes[channel] = w->band + w->lanes[channel] * w->band_pitch;

    if (params->narrow && stride_along(w->step->operands, params->channel_axis) != 1) {
        for (int64_t channel = 0; channel < channels; channel++)
            finish(w, offsets, first, channel, lanes[channel], axes, rows, columns);
        return;
    }
    if (params->narrow)
        TAC_ISA(tac_interleave)(w->pixels, lanes, channels, rows * columns);
    const float *pixels = params->narrow ? w->pixels : w->band;
    for (int64_t row = 0; row < rows; row++)
        finish(w, offsets, first + row, 0, pixels + row * columns * channels, axes + 1, columns,
               channels);
}

static void start_worker(worker *w)
{
    const tac_resize_params *params = w->params;
    w->x = sample(w, TAC_RESIZE_COLUMNS, w->plan->columns);
    w->y = sample(w, TAC_RESIZE_ROWS, w->plan->rows);
    w->x.mirrored =
        w->x.inputs > 1 && stride_along(input_of(w->step), axis_of(params, TAC_RESIZE_COLUMNS)) < 0;
    open_picture(w, 0);
    index_row(&w->x, w->width);
    for (int64_t i = 0; !params->columns_first && i < w->y.taps.count * w->y.taps.taps; i++)
        w->y.taps.weights[i] *= params->gain;

    w->pixel = params->narrow ? 1 : w->plan->channels;
    int64_t length = w->plan->columns * w->pixel;
    w->row = scratch_at(w, TAC_RESIZE_ROW_AT);
    w->band = scratch_at(w, TAC_RESIZE_BAND_AT);
    w->pixels = scratch_at(w, TAC_RESIZE_PIXELS_AT);
    w->ring = scratch_at(w, TAC_RESIZE_RING_AT);
    w->row_pitch = tac_round_up(w->x.inputs, TAC_RESIZE_SLACK) + TAC_RESIZE_SLACK;
    w->band_pitch = tac_round_up(w->plan->band_rows * length, TAC_RESIZE_SLACK) + TAC_RESIZE_SLACK;
    w->ring_pitch = tac_round_up(length, TAC_RESIZE_SLACK) + TAC_RESIZE_SLACK;
}

static void run_resize(const tac_step *step, tac_frame *frame, int64_t begin, int64_t end) TAC_RT
{
    const resize_plan *plan = step->plan;
    worker w = {.step = step, .params = step->params, .plan = plan, .frame = frame};
    start_worker(&w);

    int64_t offsets[TAC_MAX_LOOP_OPERANDS] = {0}, picture = begin / plan->bands;
    for (int64_t task = begin, band = begin % plan->bands; task < end; picture++, band = 0) {
        tac_loop_offsets(&plan->pictures, 0, picture, offsets);
        open_picture(&w, offsets[w.params->epilogue->operand_count]);
        for (; task < end && band < plan->bands; task++, band++) {
            int64_t first = band * plan->band_rows;
            int64_t rows = tac_min64(plan->band_rows, plan->rows - first);
            for (int64_t row = 0; row < rows; row++)
                make_row(&w, w.band + row * plan->columns * w.pixel, first + row);
            finish_band(&w, offsets, first, rows);
        }
    }
}

const tac_kernel TAC_ISA(tac_kernel_resize) = {"resize", prepare_resize, run_resize,
                                               sizeof(resize_plan)};
