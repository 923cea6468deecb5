/* The resize kernel of resize.h. A task is a band of rows of one picture. */
#include "kernels/loops.h"
#include "kernels/map/vector/pixels.h"
#include "kernels/resize/vector/stages.h"

typedef struct resize_plan {
    int64_t columns, rows, channels; /* Of the result. */
    int64_t band_rows, bands;
    tac_resize_scratch scratch;
    tac_loops pictures;
} resize_plan;

/* One worker's share of a call. */
typedef struct resizer {
    const tac_step *step;
    const tac_resize_params *params;
    const resize_plan *plan;
    const tac_worker *worker;
    tac_sampled x, y;

    tac_yuv_picture source;           /* Without chroma, only its `y` is used. */
    int64_t width;                    /* Floats in a pixel of `row`, or 1 for YUV. */
    int64_t lane_count;               /* Separate rows that the horizontal stage makes. */
    int64_t lanes[TAC_RESIZE_NARROW]; /* Which of them each channel is. */
    int64_t pixel;                    /* Floats for each column in one of them. */

    bool bilinear_bytes, columns_first;
    tac_lanes levels; /* Their scales and shifts. */

    float *row, *band, *pixels, *ring;
    int64_t row_pitch, band_pitch, ring_pitch;
    int64_t ring_low, ring_high; /* The input rows that the ring holds: from, and up to. */
} resizer;

static int axis_of(const tac_resize_params *params, int direction)
{
    return params->directions[direction].axis;
}

static void bind_resize(const tac_step *step, tac_kernel_call *call) TAC_RT
{
    const tac_resize_params *params = step->params;
    resize_plan *plan = tac_plan_of(step);
    const int axes[] = {axis_of(params, TAC_RESIZE_COLUMNS), axis_of(params, TAC_RESIZE_ROWS),
                        params->channel_axis};
    uint32_t others = ~0U;
    for (int i = 0; i < 3; i++)
        others &= axes[i] < 0 ? ~0U : ~(1U << axes[i]);
    tac_plan_loops(&plan->pictures, step->operands, params->epilogue->operand_count + 1, others);

    plan->scratch = tac_lay_out_resize_scratch(step);
    plan->columns = tac_size_along(step->operands, axes[0]);
    plan->rows = tac_size_along(step->operands, axes[1]);
    plan->channels = tac_size_along(step->operands, axes[2]);
    plan->band_rows =
        tac_max64(TAC_RESIZE_BAND / (plan->columns * plan->channels), params->least_band);
    plan->bands = tac_ceil_div(plan->rows, plan->band_rows);
    call->tasks = tac_loop_count(&plan->pictures, 0) * plan->bands;
    call->cost = tac_count_axes(step->operands, 0, step->operands->rank) +
                 tac_count_axes(tac_resize_input(step), 0, tac_resize_input(step)->rank) / 4;
}

/* A plane of the input from `column` on, in memory order, at `offset` elements. */
static tac_picture picture_of(const resizer *w, const tac_view *view, int64_t offset,
                              int64_t column)
{
    int64_t stride = tac_stride_along(view, axis_of(w->params, TAC_RESIZE_COLUMNS));
    return (tac_picture){
        .data = tac_data_at(w->worker, view, offset + column * stride),
        .dtype = view->dtype,
        .columns = w->x.inputs,
        .channels = tac_size_along(view, w->params->channel_axis),
        .row_stride = tac_stride_along(view, axis_of(w->params, TAC_RESIZE_ROWS)),
        .column_stride = w->x.mirrored ? -stride : stride,
        .channel_stride = tac_stride_along(view, w->params->channel_axis),
    };
}

static void open_yuv(resizer *w, int64_t column)
{
    const tac_view *chroma = tac_resize_input(w->step) + 1 + w->params->has_region;
    int64_t half = column + w->step->sizes[TAC_RESIZE_PHASE + TAC_RESIZE_COLUMNS];
    int shift = w->source.column_shift = w->params->directions[TAC_RESIZE_COLUMNS].chroma_shift;
    w->source.u = picture_of(w, &chroma[0], 0, half >> shift);
    w->source.v = picture_of(w, &chroma[1], 0, half >> shift);
    w->source.column_phase = (half + w->x.mirrored) & shift;
    w->source.row_shift = w->params->directions[TAC_RESIZE_ROWS].chroma_shift;
    w->source.row_phase = w->step->sizes[TAC_RESIZE_PHASE + TAC_RESIZE_ROWS];
    w->source.colours = &w->params->colours;
    w->width = 1;
    w->lane_count = 3;
    for (int channel = 0; channel < 3; channel++)
        w->lanes[channel] = w->params->colours.order[channel];
}

/* Pixels of up to four samples are blended as they lie, whichever of the samples are wanted, and in
 * whatever order: a row of them is then contiguous. */
static void open_narrow(resizer *w)
{
    tac_picture *p = &w->source.y;
    int64_t step = p->channel_stride, span = (p->channels - 1) * tac_abs64(step) + 1;
    bool as_they_lie =
        span >= p->channels && span <= p->column_stride && p->column_stride <= TAC_RESIZE_NARROW;
    int64_t first = step < 0 ? span - 1 : 0;
    for (int64_t channel = 0; channel < p->channels; channel++)
        w->lanes[channel] = as_they_lie ? first + channel * step : channel;
    w->width = w->lane_count = as_they_lie ? p->column_stride : p->channels;
    if (as_they_lie) {
        p->data -= first * tac_item_size(p->dtype);
        p->columns = (p->columns - 1) * p->column_stride + span;
        p->channels = p->column_stride = 1;
    } else if (step == 0 && p->channels == 3) { /* Grey, seen as colour: three lanes of one row. */
        w->width = p->channels = 1;
    }
}

static void open_picture(resizer *w, int64_t offset)
{
    int64_t column = w->x.mirrored ? w->x.low + w->x.inputs - 1 : w->x.low;
    w->source.y = picture_of(w, tac_resize_input(w->step), offset, column);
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

/* Lanes in scratch, `pitch` apart. */
static tac_lanes lanes_at(const resizer *w, float *first, int64_t pitch)
{
    tac_lanes lanes = w->levels;
    for (int64_t lane = 0; lane < w->lane_count; lane++)
        lanes.to[lane] = first + lane * pitch;
    return lanes;
}

static void blend_rows(const resizer *w, const tac_row_blend *rows)
{
    if (!w->params->is_yuv)
        TAC_ISA(tac_blend_rows)(w->row, &w->source.y, rows);
#ifdef __AVX2__
    else if (w->params->coarse && TAC_ISA(tac_yuv_is_bytes)(&w->source))
        TAC_ISA(tac_blend_yuv_bytes)(w->row, w->row_pitch, &w->source, rows);
#endif
    else
        TAC_ISA(tac_blend_yuv_rows)(w->row, w->row_pitch, &w->source, rows, 0, w->x.inputs);
}

static void blend(const resizer *w, const tac_lanes *lanes, const tac_row_blend *rows)
{
    const tac_resize_params *params = w->params;
#ifdef __AVX2__
    if (w->bilinear_bytes) {
        TAC_ISA(tac_blend_bilinear_bytes)(lanes, w->row, &w->source, w->width, rows, &w->x.taps,
                                          params->gain);
        return;
    }
#endif
    blend_rows(w, rows);
    if (params->rows_first)
        saturate(w->row, w->row_pitch, params->is_yuv ? 3 : 1, w->x.inputs * w->width,
                 params->ceiling);

    if (w->lane_count > w->width)
        TAC_ISA(tac_blend_planar_columns)(lanes, w->row, params->is_yuv ? w->row_pitch : 0,
                                          &w->x.taps);
    else if (params->narrow)
        TAC_ISA(tac_blend_narrow_columns)(lanes, w->row, w->width, &w->x.taps);
    else
        TAC_ISA(tac_blend_wide_columns)(lanes->to[0], w->row, w->width, &w->x.taps);
}

/* An input row with its columns blended and clamped, from the ring if it is still there. */
static const float *ring_row(resizer *w, int64_t row)
{
    int64_t slots = w->params->ring_rows;
    float *slot = w->ring + row % slots * w->lane_count * w->ring_pitch;
    if (row >= w->ring_low && row < w->ring_high)
        return slot;
    w->ring_low = row == w->ring_high ? tac_max64(w->ring_low, row + 1 - slots) : row;
    w->ring_high = row + 1;
    tac_lanes lanes = lanes_at(w, slot, w->ring_pitch);
    blend(w, &lanes, &(tac_row_blend){row, 1, &w->params->gain, 0});
    if (w->params->ceiling > 0)
        saturate(slot, w->ring_pitch, w->lane_count, w->x.taps.count * w->pixel,
                 w->params->ceiling);
    return slot;
}

TAC_INLINE void add_weighted(float *sums, const float *row, int64_t count, vec weight,
                             bool is_first)
{
    int64_t at = 0;
    for (; at + VEC_LANES <= count; at += VEC_LANES)
        vec_store(sums + at,
                  vec_fma(vec_load(row + at), weight, is_first ? vec_zero() : vec_load(sums + at)));
    if (at < count) {
        vec last = is_first ? vec_zero() : vec_load_first(sums + at, count - at);
        vec_store_first(sums + at, vec_fma(vec_load(row + at), weight, last), count - at);
    }
}

static void blend_columns_first(resizer *w, const tac_lanes *lanes, const tac_row_blend *rows)
{
    for (int64_t tap = 0; tap < rows->count; tap++) {
        const float *from = ring_row(w, rows->first + tap);
        for (int64_t lane = 0; lane < w->lane_count; lane++)
            add_weighted(lanes->to[lane], from + lane * w->ring_pitch, w->x.taps.count * w->pixel,
                         vec_splat(rows->weights[tap * rows->stride]), tap == 0);
    }
}

static void make_row(resizer *w, tac_lanes lanes, int64_t row)
{
    const tac_taps *y = &w->y.taps;
    int64_t at = row - w->y.begin, length = w->plan->columns * w->pixel;
    bool inside = at >= 0 && at < y->count && w->x.taps.count > 0;
    int64_t begin = inside ? w->x.begin * w->pixel : 0,
            count = inside ? w->x.taps.count * w->pixel : 0;
    for (int64_t lane = 0; begin > 0 && lane < w->lane_count; lane++)
        lanes.to[lane] += begin;
    if (inside) {
        tac_row_blend rows = {tac_max64(y->firsts[at], 0), y->taps, y->weights + at, y->count};
        if (w->columns_first)
            blend_columns_first(w, &lanes, &rows);
        else
            blend(w, &lanes, &rows);
        if (w->params->ceiling > 0)
            saturate(lanes.to[0], w->band_pitch, w->lane_count, count, w->params->ceiling);
    }
    for (int64_t lane = 0; count < length && lane < w->lane_count; lane++) {
        float outside = w->params->outside * lanes.scales[lane] + lanes.shifts[lane];
        fill(lanes.to[lane] - begin, begin, outside);
        fill(lanes.to[lane] + count, length - begin - count, outside);
    }
}

/* The epilogue's operands along two axes, from `row` and `channel`. */
static void find_planes(const resizer *w, tac_plane *planes, const int64_t *offsets, int64_t row,
                        int64_t channel, const int axes[2])
{
    for (int i = 0; i < w->params->epilogue->operand_count; i++) {
        const tac_view *view = &w->step->operands[i];
        int64_t at = offsets[i] +
                     row * tac_stride_along(view, axis_of(w->params, TAC_RESIZE_ROWS)) +
                     channel * tac_stride_along(view, w->params->channel_axis);
        planes[i] = (tac_plane){tac_data_at(w->worker, view, at), tac_stride_along(view, axes[0]),
                                tac_stride_along(view, axes[1]), view->dtype};
    }
}

/* Runs the epilogue on packed floats. */
static void finish(const resizer *w, tac_plane *planes, const float *values, int64_t rows,
                   int64_t columns)
{
    const tac_map_program *program = w->params->epilogue;
    planes[program->operand_count] = (tac_plane){(char *)values, columns, 1, TAC_F32};
    tac_map_plane(program, planes, rows, columns, w->worker);
}

static void finish_band(const resizer *w, const int64_t *offsets, int64_t first, int64_t rows)
{
    const tac_resize_params *params = w->params;
    const int axes[] = {axis_of(params, TAC_RESIZE_ROWS), axis_of(params, TAC_RESIZE_COLUMNS),
                        params->channel_axis};
    int64_t columns = w->plan->columns, channels = w->plan->channels;
    tac_plane planes[TAC_MAP_MAX_OPERANDS + 1];
    if (params->narrow && tac_stride_along(w->step->operands, params->channel_axis) != 1) {
        for (int64_t channel = 0; channel < channels; channel++) {
            find_planes(w, planes, offsets, first, channel, axes);
            finish(w, planes, w->band + w->lanes[channel] * w->band_pitch, rows, columns);
        }
        return;
    }
    for (int64_t row = 0; row < rows; row++) {
        const float *lanes[TAC_RESIZE_NARROW];
        for (int channel = 0; channel < TAC_RESIZE_NARROW; channel++)
            lanes[channel] = w->band + w->lanes[channel] * w->band_pitch + row * columns;
        find_planes(w, planes, offsets, first + row, 0, axes + 1);
        if (params->narrow)
            tac_map_pixels(params->epilogue, planes, lanes, columns, channels, w->pixels,
                           w->worker);
        else
            finish(w, planes, w->band + row * columns * channels, columns, channels);
    }
}

/* Whether the horizontal stage can write the result itself. */
static bool writes_result(const resizer *w)
{
    const tac_resize_params *params = w->params;
    const tac_view *result = w->step->operands;
    int64_t channels = w->plan->channels;
    if (!params->has_no_epilogue || params->ceiling > 0 || result->dtype != TAC_F32 ||
        tac_stride_along(result, axis_of(params, TAC_RESIZE_COLUMNS)) != w->pixel)
        return false;
    return params->narrow ||
           (channels % VEC_LANES == 0 && tac_stride_along(result, params->channel_axis) == 1);
}

static void make_band(resizer *w, const int64_t *offsets, int64_t first, int64_t rows,
                      bool in_place)
{
    const tac_view *result = w->step->operands;
    int64_t row_stride = tac_stride_along(result, axis_of(w->params, TAC_RESIZE_ROWS));
    int64_t channel_stride = tac_stride_along(result, w->params->channel_axis);
    for (int64_t row = 0; row < rows; row++) {
        tac_lanes lanes = lanes_at(w, w->band + row * w->plan->columns * w->pixel, w->band_pitch);
        for (int64_t c = 0; in_place && c < (w->params->narrow ? w->plan->channels : 1); c++)
            lanes.to[w->lanes[c]] = (float *)tac_data(w->worker, result) + offsets[0] +
                                    (first + row) * row_stride + c * channel_stride;
        make_row(w, lanes, first + row);
    }
    if (!in_place)
        finish_band(w, offsets, first, rows);
}

static void start_resizer(resizer *w)
{
    const tac_resize_params *params = w->params;
    w->x = tac_sample_direction(w->step, w->worker, &w->plan->scratch, TAC_RESIZE_COLUMNS,
                                w->plan->columns);
    w->y =
        tac_sample_direction(w->step, w->worker, &w->plan->scratch, TAC_RESIZE_ROWS, w->plan->rows);
    w->x.mirrored = w->x.inputs > 1 && tac_stride_along(tac_resize_input(w->step),
                                                        axis_of(params, TAC_RESIZE_COLUMNS)) < 0;
    open_picture(w, 0);
    tac_index_columns(&w->x, params->narrow ? w->width : 1);
#ifdef __AVX2__
    w->bilinear_bytes = params->coarse && params->narrow && w->y.taps.taps == 2 &&
                        params->directions[TAC_RESIZE_ROWS].how.filter != TAC_RESIZE_CUBIC &&
                        TAC_ISA(tac_start_bilinear_bytes)(&w->x.taps, &w->source, w->width);
#endif
    w->columns_first =
        params->columns_first || (params->ring_rows > 0 && w->y.taps.count >= 2 * w->y.inputs);
    bool gain_comes_later = w->columns_first || w->bilinear_bytes;
    for (int64_t i = 0; !gain_comes_later && i < w->y.taps.count * w->y.taps.taps; i++)
        w->y.taps.weights[i] *= params->gain;

    for (int64_t c = 0; c < (params->narrow ? w->plan->channels : 1); c++) {
        w->levels.scales[w->lanes[c]] = params->scales[c];
        w->levels.shifts[w->lanes[c]] = params->shifts[c];
    }

    w->pixel = params->narrow ? 1 : w->plan->channels;
    int64_t length = w->plan->columns * w->pixel;
    w->row = (float *)w->worker->scratch + w->plan->scratch.row;
    w->band = (float *)w->worker->scratch + w->plan->scratch.band;
    w->pixels = (float *)w->worker->scratch + w->plan->scratch.pixels;
    w->ring = (float *)w->worker->scratch + w->plan->scratch.ring;
    w->row_pitch = tac_round_up(w->x.inputs, TAC_RESIZE_SLACK) + TAC_RESIZE_SLACK;
    w->band_pitch = tac_round_up(w->plan->band_rows * length, TAC_RESIZE_SLACK) + TAC_RESIZE_SLACK;
    w->ring_pitch = tac_round_up(length, TAC_RESIZE_SLACK) + TAC_RESIZE_SLACK;
}

static void run_resize(const tac_step *step, tac_worker *worker, int64_t begin, int64_t end) TAC_RT
{
    const resize_plan *plan = tac_plan_of(step);
    resizer w = {.step = step, .params = step->params, .plan = plan, .worker = worker};
    start_resizer(&w);
    bool in_place = writes_result(&w);

    int64_t offsets[TAC_MAX_LOOP_OPERANDS] = {0}, picture = begin / plan->bands;
    for (int64_t task = begin, band = begin % plan->bands; task < end; picture++, band = 0) {
        tac_loop_offsets(&plan->pictures, 0, picture, offsets);
        open_picture(&w, offsets[w.params->epilogue->operand_count]);
        for (; task < end && band < plan->bands; task++, band++) {
            int64_t first = band * plan->band_rows;
            make_band(&w, offsets, first, tac_min64(plan->band_rows, plan->rows - first), in_place);
        }
    }
}

static int64_t resize_scratch_bytes(const tac_step *step) TAC_RT
{
    return tac_lay_out_resize_scratch(step).end * (int64_t)sizeof(float);
}

TAC_VECTOR_KERNEL(resize, .plan_bytes = sizeof(resize_plan), .scratch_bytes = resize_scratch_bytes,
                  .bind = bind_resize, .variants = TAC_ONE_VARIANT(run_resize));
