/* The kernel of colour.h. A task is a row. */
#include "kernels/colour/vector/yuv.h"
#include "kernels/loops.h"
#include "kernels/map/vector/pixels.h"

/* Pixels that are staged at once, and floats from one lane of them to the next. */
enum { CHUNK = 512, PITCH = CHUNK + 3 * TAC_MOST_LANES };
/* Each of these has a lane for every channel. */
enum { STAGED_INPUTS, STAGED_RESULTS, PACKED_RESULTS, STAGES };

/* One worker's share of a call. */
typedef struct painter {
    tac_mixer mixer;
#ifdef __AVX2__
    tac_yuv_converter converter;
#endif
    const tac_colour_params *params;
    const tac_worker *worker;
    float *stages;
    tac_pixel_run inputs, results; /* Where they are staged. */

    tac_plane planes[TAC_MAP_MAX_OPERANDS + 1]; /* This row of each operand, up to the input. */
    const tac_plane *source;                    /* The last of them. */
    int64_t row;
    tac_yuv_picture yuv;

    float gain; /* What the mixer has taken over from an epilogue that makes bytes, or 1. */
    bool reads_bytes, reads_floats, writes_bytes, writes_floats; /* Where they lie. */
} painter;

static const tac_view *input_of(const tac_step *step)
{
    return step->operands + ((const tac_colour_params *)step->params)->epilogue->operand_count;
}

static void bind_colour(const tac_step *step, tac_kernel_call *call) TAC_RT
{
    const tac_colour_params *params = step->params;
    tac_loops *rows = tac_plan_of(step);
    tac_plan_loops(rows, step->operands, params->epilogue->operand_count + 1,
                   ~(1U << params->column_axis | 1U << params->channel_axis));
    call->tasks = tac_loop_count(rows, 0);
    call->cost = tac_count_axes(step->operands, 0, step->operands->rank) / 2;
}

static void take_matrix(painter *p, const tac_view *input)
{
    tac_mixer *m = &p->mixer;
    const tac_view *weights = input + 1, *bias = input + 2;
    m->inputs = (int)weights->dims[0];
    p->gain = p->params->epilogue->byte_gain != 0 ? p->params->epilogue->byte_gain : 1;
    for (int o = 0; o < m->outputs; o++) {
        m->bias[o] =
            vec_splat(*(float *)tac_data_at(p->worker, bias, o * bias->strides[0]) * p->gain);
        for (int i = 0; i < m->inputs; i++) {
            int64_t at = i * weights->strides[0] + o * weights->strides[1];
            m->weights[o][i] = vec_splat(*(float *)tac_data_at(p->worker, weights, at) * p->gain);
        }
    }
    tac_plane row = *p->source;
    p->reads_floats = row.dtype == TAC_F32 && row.row_stride == 1;
    p->reads_bytes =
        row.dtype == TAC_U8 && TAC_ISA(tac_mix_from_bytes)(m, row.row_stride, row.column_stride);
}

static tac_picture picture_of(const painter *p, const tac_view *view)
{
    int columns = p->params->column_axis, rows = 3 - columns - p->params->channel_axis;
    return (tac_picture){.data = tac_data(p->worker, view),
                         .dtype = view->dtype,
                         .columns = view->dims[columns],
                         .channels = 1,
                         .row_stride = tac_stride_along(view, rows),
                         .column_stride = tac_stride_along(view, columns)};
}

static void take_yuv(painter *p, const tac_step *step)
{
    const tac_colours *c = &p->params->colours;
    const tac_view *planes = input_of(step);
    p->yuv = (tac_yuv_picture){.y = picture_of(p, planes),
                               .u = picture_of(p, planes + 1),
                               .v = picture_of(p, planes + 2),
                               .column_phase = step->sizes[0],
                               .row_phase = step->sizes[1],
                               .column_shift = p->params->column_shift,
                               .row_shift = p->params->row_shift,
                               .colours = c};
    const float rows[3][3] = {
        {c->luma, 0, c->red_v}, {c->luma, c->green_u, c->green_v}, {c->luma, c->blue_u, 0}};
    tac_mixer *m = &p->mixer;
    m->inputs = 3;
    m->clamps = true;
    m->bias[3] = vec_splat(1);
    for (int o = 0; o < tac_min64(m->outputs, 3); o++) {
        m->bias[o] = vec_splat(c->offsets[c->order[o]]);
        for (int i = 0; i < 3; i++)
            m->weights[o][i] = vec_splat(rows[c->order[o]][i]);
    }
    p->gain = 1;
    p->writes_bytes &= m->outputs >= 3 && p->params->epilogue->byte_gain == UINT8_MAX;
#ifdef __AVX2__
    p->reads_bytes =
        p->params->coarse && form_of(&p->yuv) != OTHER_FORM && (m->outputs < 4 || p->writes_bytes);
    if (p->reads_bytes)
        TAC_ISA(tac_start_yuv)(&p->converter, &p->yuv, m->outputs, p->writes_bytes);
#endif
    p->writes_bytes &= p->reads_bytes;
}

static void start_painter(painter *p, const tac_step *step)
{
    const tac_colour_params *params = p->params;
    for (int i = 0; i < TAC_MOST_CHANNELS; i++) {
        p->inputs.lanes[i] = p->stages + (STAGED_INPUTS * TAC_MOST_CHANNELS + i) * PITCH;
        p->results.lanes[i] = p->stages + (STAGED_RESULTS * TAC_MOST_CHANNELS + i) * PITCH;
    }
    p->mixer.outputs = (int)step->operands->dims[params->channel_axis];
    for (const tac_view *view = step->operands; view <= input_of(step); view++)
        p->planes[view - step->operands] =
            (tac_plane){NULL, tac_stride_along(view, params->column_axis),
                        tac_stride_along(view, params->channel_axis), view->dtype};
    p->source = &p->planes[params->epilogue->operand_count];
    tac_plane result = p->planes[0];
    p->writes_floats = params->has_no_epilogue && result.dtype == TAC_F32 && result.row_stride == 1;
#ifdef __AVX2__
    p->writes_bytes =
        params->epilogue->byte_gain != 0 && tac_is_packed_pixels(&result, p->mixer.outputs);
#endif
    if (params->is_yuv)
        take_yuv(p, step);
    else
        take_matrix(p, input_of(step));
}

TAC_INLINE tac_pixel_run run_in(const tac_plane *row, int64_t column, int channels, bool bytes)
{
    tac_pixel_run run = {0};
    if (bytes)
        run.bytes = row->data + column * row->row_stride +
                    tac_min64(row->column_stride, 0) * (channels - 1);
    TAC_UNROLLED(i, TAC_MOST_CHANNELS)
        if (!bytes && i < channels)
            run.lanes[i] = (float *)row->data + column * row->row_stride + i * row->column_stride;
    return run;
}

/* Gives staged results to the epilogue. */
static void finish(const painter *p, int64_t column, int64_t count)
{
    const tac_map_program *program = p->params->epilogue;
    const float *const *lanes = (const float *const *)p->results.lanes;
    tac_plane planes[TAC_MAP_MAX_OPERANDS + 1];
    planes[0] = tac_plane_from(p->planes[0], column, 0);
    for (int i = 1; i < program->operand_count; i++)
        planes[i] = tac_plane_from(p->planes[i], column, 0);
    if (p->gain != 1)
        tac_write_byte_pixels(planes, lanes, count, p->mixer.outputs, 1);
    else
        tac_map_pixels(program, planes, lanes, count, p->mixer.outputs,
                       p->stages + PACKED_RESULTS * TAC_MOST_CHANNELS * PITCH, p->worker);
}

/* Less than a vector is staged on both sides, and made up to one. */
static void paint_floats(const painter *p, int64_t column, int64_t count)
{
    const tac_mixer *m = &p->mixer;
    bool is_yuv = p->params->is_yuv, is_long = count >= VEC_LANES;
    tac_pixel_run from = p->inputs;
    for (int i = 0; !is_long && i < m->inputs; i++)
        vec_store(from.lanes[i], vec_zero());
    if (is_yuv)
        tac_read_yuv(from.lanes, &p->yuv, p->row, column, count);
    else if (is_long && (p->reads_bytes || p->reads_floats))
        from = run_in(p->source, column, m->inputs, p->reads_bytes);
    else
        tac_read_pixels(from.lanes, (tac_plane[]){tac_plane_from(*p->source, column, 0)}, count,
                        m->inputs);

    bool in_place = is_long && (p->writes_floats || (p->writes_bytes && !is_yuv));
    tac_pixel_run to =
        in_place ? run_in(p->planes, column, m->outputs, p->writes_bytes) : p->results;
    TAC_ISA(tac_mix)(m, &to, &from, is_long ? count : VEC_LANES);
    if (!in_place)
        finish(p, column, count);
}

/* Of what is left of a row, leaving enough that the rest need not be short. */
static int64_t next_chunk(int64_t left)
{
    return left < CHUNK + 2 * TAC_MOST_LANES ? left : CHUNK;
}

#ifdef __AVX2__
/* A pixel at either end, whose pair a crop has cut, is done alone. */
static void paint_yuv_bytes(const painter *p, int64_t columns)
{
    int64_t phase = p->yuv.column_phase, pairs = p->converter.samples.count;
    int channels = p->mixer.outputs;
    if (phase)
        paint_floats(p, 0, 1);
    for (int64_t at = 0, count; at < pairs; at += count) {
        count = p->writes_bytes ? pairs : next_chunk(pairs - at);
        bool in_place = p->writes_bytes || p->writes_floats;
        tac_pixel_run wanted =
            in_place ? run_in(p->planes, phase + at, channels, p->writes_bytes) : p->results;
        tac_pixel_run to = p->inputs; /* Colours that are not wanted go there. */
        to.bytes = wanted.bytes;
        TAC_UNROLLED(i, 3)
            if (!to.bytes && i < channels)
                to.lanes[p->params->colours.order[i]] = wanted.lanes[i];
        TAC_ISA(tac_convert_yuv)(&p->converter, &to, p->row, at, count);
        if (!in_place)
            finish(p, phase + at, count);
    }
    if (phase + pairs < columns)
        paint_floats(p, columns - 1, 1);
}
#endif

static void paint_row(const painter *p, int64_t columns)
{
#ifdef __AVX2__
    if (p->params->is_yuv && p->reads_bytes) {
        paint_yuv_bytes(p, columns);
        return;
    }
#endif
    bool stages = !(p->reads_bytes || p->reads_floats) || !(p->writes_bytes || p->writes_floats);
    for (int64_t at = 0, count; at < columns; at += count) {
        count = stages ? next_chunk(columns - at) : columns;
        paint_floats(p, at, count);
    }
}

static void run_colour(const tac_step *step, tac_worker *worker, int64_t begin, int64_t end) TAC_RT
{
    const tac_colour_params *params = step->params;
    painter p = {.params = params,
                 .worker = worker,
                 .stages = (float *)worker->scratch + tac_map_scratch_floats(params->epilogue)};
    start_painter(&p, step);
    int count = params->epilogue->operand_count;
    int64_t offsets[TAC_MAX_LOOP_OPERANDS] = {0};
    for (p.row = begin; p.row < end; p.row++) {
        tac_loop_offsets(tac_plan_of(step), 0, p.row, offsets);
        for (int i = 0; i <= count; i++)
            p.planes[i].data = tac_data_at(worker, &step->operands[i], offsets[i]);
        paint_row(&p, step->operands->dims[params->column_axis]);
    }
}

static int64_t colour_scratch_bytes(const tac_step *step) TAC_RT
{
    const tac_colour_params *params = step->params;
    return (tac_map_scratch_floats(params->epilogue) + STAGES * TAC_MOST_CHANNELS * PITCH) *
           (int64_t)sizeof(float);
}

TAC_VECTOR_KERNEL(colour, .plan_bytes = sizeof(tac_loops), .scratch_bytes = colour_scratch_bytes,
                  .bind = bind_colour, .variants = TAC_ONE_VARIANT(run_colour));
