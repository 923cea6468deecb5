/* The sample kernel of sample.h. */
#include "kernels/loops.h"
#include "kernels/map/vector/pixels.h"
#include "kernels/sample/vector/tile.h"

enum {
    /* A tile is a few short rows, so that what it reads stays near whichever way it is turned. */
    TILE_PIXELS = 1024,
    TILE_COLUMNS = 256,
    TILE_FLOATS = 4 * TILE_PIXELS,
    MOST_PLANES = 16, /* Channels in a block: these would evict each other's lines... */
    MOST_FLOATS = 64, /* ...and these lie side by side. */

    POSITION_ROOM = TILE_PIXELS + 2 * TAC_MOST_LANES,
    RESULT_ROOM = TILE_FLOATS + (MOST_FLOATS + 1) * TAC_MOST_LANES,
    PACKED_ROOM = TAC_MOST_CHANNELS * (TILE_COLUMNS + TAC_MOST_LANES)
};

/* The parts of the result, and the last three axes of an image. */
enum { ROWS, COLUMNS, CHANNELS, PARTS };

typedef struct sample_plan {
    int first_axis; /* The rows'. */
    int64_t tile[PARTS], tiles[PARTS];
    bool by_pixel;
    tac_loops pictures;
} sample_plan;

/* What a task makes. */
typedef struct part {
    const tac_step *step;
    const tac_worker *worker;
    int64_t offsets[TAC_MAX_LOOP_OPERANDS]; /* Of its picture. */
    int64_t first[PARTS], count[PARTS];
} part;

static int image_operand(const tac_step *step)
{
    return ((const tac_sample_params *)step->params)->epilogue->operand_count;
}

static int64_t stride_of(const tac_step *step, int operand, int axis)
{
    const tac_view *view = &step->operands[operand];
    axis += ((const sample_plan *)tac_plan_of(step))->first_axis;
    return view->dims[axis] == 1 ? 0 : view->strides[axis];
}

static void bind_sample(const tac_step *step, tac_kernel_call *call) TAC_RT
{
    sample_plan *plan = tac_plan_of(step);
    const tac_view *result = step->operands;
    int image = image_operand(step);
    plan->first_axis = result->rank - PARTS;
    tac_plan_loops(&plan->pictures, step->operands, step->operand_count,
                   (1U << plan->first_axis) - 1);

    const int64_t *sizes = result->dims + plan->first_axis;
    plan->by_pixel = result[image].dtype == TAC_F32 && stride_of(step, image, CHANNELS) == 1;
    plan->tile[CHANNELS] = tac_min64(sizes[CHANNELS], plan->by_pixel ? MOST_FLOATS : MOST_PLANES);
    int64_t pixels = tac_min64(TILE_FLOATS / plan->tile[CHANNELS], TILE_PIXELS);
    pixels -= pixels % VEC_LANES;
    plan->tile[COLUMNS] = tac_min64(sizes[COLUMNS], tac_min64(pixels, TILE_COLUMNS));
    plan->tile[ROWS] = pixels / plan->tile[COLUMNS];
    call->tasks = tac_loop_count(&plan->pictures, 0);
    for (int axis = 0; axis < PARTS; axis++) {
        plan->tiles[axis] = tac_ceil_div(sizes[axis], plan->tile[axis]);
        call->tasks *= plan->tiles[axis];
    }
    const tac_sample_params *params = step->params;
    call->cost = tac_count_axes(result, 0, result->rank) * tac_filter_width(params->how.filter);
}

/* An operand that has the result's rows and columns, from the part's first pixel and `channel`. */
static tac_plane plane_of(const part *p, int operand, int64_t channel)
{
    const tac_view *view = &p->step->operands[operand];
    int64_t at = p->offsets[operand] + channel * stride_of(p->step, operand, CHANNELS);
    tac_plane whole = {tac_data_at(p->worker, view, at), stride_of(p->step, operand, ROWS),
                       stride_of(p->step, operand, COLUMNS), view->dtype};
    return tac_plane_from(whole, p->first[ROWS], p->first[COLUMNS]);
}

/* The reference takes the same steps, so both pick the same pixel where two are as near. */
static void project(float *xs, float *ys, const part *p, int operand)
{
    const tac_view *view = &p->step->operands[operand];
    const float *numbers = (const float *)tac_data_at(p->worker, view, p->offsets[operand]);
    int lines = (int)view->dims[view->rank - 2];
    float matrix[3][3] = {0};
    for (int i = 0; i < 3 * lines; i++)
        matrix[i / 3][i % 3] = numbers[i / 3 * stride_of(p->step, operand, ROWS) +
                                       i % 3 * stride_of(p->step, operand, COLUMNS)];
    const int64_t *origin = p->step->sizes + TAC_SAMPLE_ORIGIN;
    vec first = vec_splat((float)(origin[X] + p->first[COLUMNS]));
    for (int lane = 0; lane < VEC_LANES; lane++)
        first[lane] += (float)lane;

    int64_t columns = p->count[COLUMNS];
    for (int64_t row = 0; row < p->count[ROWS]; row++, xs += columns, ys += columns) {
        float y = (float)(origin[Y] + p->first[ROWS] + row), starts[3];
        TAC_UNROLLED(i, 3)
            starts[i] = matrix[i][1] * y + matrix[i][2];
        vec x = first;
        for (int64_t at = 0; at < columns; at += VEC_LANES, x += (float)VEC_LANES) {
            vec across = x * matrix[X][0] + starts[X], down = x * matrix[Y][0] + starts[Y];
            if (lines == 3) {
                vec depth = x * matrix[2][0] + starts[2];
                across /= depth;
                down /= depth;
            }
            vec_store(xs + at, across);
            vec_store(ys + at, down);
        }
    }
}

static void find_positions(float *positions, int32_t *ahead, const part *p)
{
    const tac_sample_params *params = p->step->params;
    int operand = image_operand(p->step) + 1;
    int64_t rows = p->count[ROWS], columns = p->count[COLUMNS];
    if (params->how.by_matrix)
        project(positions, positions + POSITION_ROOM, p, operand);
    for (int axis = 0; axis < 2; axis++, positions += POSITION_ROOM) {
        if (!params->how.by_matrix) {
            tac_plane points = plane_of(p, operand, axis);
            tac_read_plane(positions, columns, &points, rows, columns);
        }
        vec_store(positions + rows * columns, vec_splat(positions[rows * columns - 1]));
        float far =
            positions[columns < TILE_COLUMNS ? (rows - 1) * columns : columns - 1] - *positions;
        ahead[axis] = far > -TAC_SAMPLE_REACH && far < TAC_SAMPLE_REACH ? (int32_t)far : 0;
    }
}

static tac_picture picture_of(const part *p, int operand)
{
    const tac_view *view = &p->step->operands[operand];
    int64_t channel_stride = stride_of(p->step, operand, CHANNELS);
    return (tac_picture){
        .data =
            tac_data_at(p->worker, view, p->offsets[operand] + p->first[CHANNELS] * channel_stride),
        .dtype = view->dtype,
        .channels = tac_min64(p->count[CHANNELS], view->dims[view->rank - 1]),
        .row_stride = stride_of(p->step, operand, ROWS),
        .column_stride = stride_of(p->step, operand, COLUMNS),
        .channel_stride = channel_stride,
    };
}

static void open_tile(tac_sample_tile *tile, const part *p)
{
    const tac_sample_params *params = p->step->params;
    int image = image_operand(p->step);
    const tac_view *view = &p->step->operands[image];
    tile->size[X] = (int32_t)view->dims[view->rank - 2];
    tile->size[Y] = (int32_t)view->dims[view->rank - 3];
    tile->pitch = tac_round_up(p->count[ROWS] * p->count[COLUMNS], VEC_LANES);
    tile->from.y = picture_of(p, image);
    if (!params->is_yuv)
        return;
    tile->from.u = picture_of(p, image + 2);
    tile->from.v = picture_of(p, image + 3);
    tile->from.column_phase = p->step->sizes[TAC_SAMPLE_PHASE + X];
    tile->from.row_phase = p->step->sizes[TAC_SAMPLE_PHASE + Y];
    tile->from.column_shift = params->how.chroma_shift[X];
    tile->from.row_shift = params->how.chroma_shift[Y];
    tile->from.colours = &params->colours;
}

static const float *results_of(const tac_sample_tile *tile, int64_t channel)
{
    const tac_colours *colours = tile->from.colours;
    return tile->to + (colours ? colours->order[channel] : channel) * tile->pitch;
}

/* Gives the results to the epilogue a channel at a time. */
static void finish_planes(const part *p, const tac_sample_tile *tile)
{
    const tac_map_program *program = ((const tac_sample_params *)p->step->params)->epilogue;
    tac_plane planes[TAC_MAP_MAX_OPERANDS + 1];
    for (int64_t c = 0; c < p->count[CHANNELS]; c++) {
        for (int i = 0; i < program->operand_count; i++)
            planes[i] = plane_of(p, i, p->first[CHANNELS] + c);
        planes[program->operand_count] =
            (tac_plane){(char *)results_of(tile, c), p->count[COLUMNS], 1, TAC_F32};
        tac_map_plane(program, planes, p->count[ROWS], p->count[COLUMNS], p->worker);
    }
}

/* The same, a row of pixels at a time. */
static void finish_pixels(const part *p, const tac_sample_tile *tile)
{
    const tac_map_program *program = ((const tac_sample_params *)p->step->params)->epilogue;
    int64_t columns = p->count[COLUMNS], channels = p->count[CHANNELS];
    tac_plane rows[TAC_MAP_MAX_OPERANDS], planes[TAC_MAP_MAX_OPERANDS + 1];
    for (int i = 0; i < program->operand_count; i++) {
        rows[i] = plane_of(p, i, p->first[CHANNELS]);
        planes[i] = (tac_plane){NULL, rows[i].column_stride, stride_of(p->step, i, CHANNELS),
                                rows[i].dtype};
    }
    for (int64_t row = 0; row < p->count[ROWS]; row++) {
        for (int i = 0; i < program->operand_count; i++)
            planes[i].data = tac_plane_from(rows[i], row, 0).data;
        if (tile->by_pixel) {
            planes[program->operand_count] =
                (tac_plane){(char *)(tile->to + row * columns * channels), channels, 1, TAC_F32};
            tac_map_plane(program, planes, columns, channels, p->worker);
            continue;
        }
        const float *lanes[TAC_MOST_CHANNELS];
        for (int64_t c = 0; c < channels; c++)
            lanes[c] = results_of(tile, c) + row * columns;
        tac_map_pixels(program, planes, lanes, columns, channels, tile->to + RESULT_ROOM,
                       p->worker);
    }
}

static tac_palette palette_of(const tac_colours *c)
{
    return (tac_palette){
        vec_splat(c->luma),
        {vec_zero(), vec_splat(c->green_u), vec_splat(c->blue_u)},
        {vec_splat(c->red_v), vec_splat(c->green_v)},
        {vec_splat(c->offsets[0]), vec_splat(c->offsets[1]), vec_splat(c->offsets[2])}};
}

static void run_sample(const tac_step *step, tac_worker *worker, int64_t begin, int64_t end) TAC_RT
{
    const int innermost_first[] = {COLUMNS, ROWS, CHANNELS};
    const tac_sample_params *params = step->params;
    const sample_plan *plan = tac_plan_of(step);
    float *positions = (float *)worker->scratch + tac_map_scratch_floats(params->epilogue);
    part p = {.step = step, .worker = worker};
    tac_sample_tile tile = {.palette = palette_of(&params->colours),
                            .how = &params->how,
                            .taps = tac_filter_width(params->how.filter),
                            .positions = {positions, positions + POSITION_ROOM},
                            .to = positions + 2 * POSITION_ROOM,
                            .by_pixel = plan->by_pixel};
    for (int64_t task = begin; task < end; task++) {
        int64_t rest = task;
        for (int i = 0; i < PARTS; i++) {
            int axis = innermost_first[i];
            p.first[axis] = tac_take_digit(&rest, plan->tiles[axis]) * plan->tile[axis];
            p.count[axis] = tac_min64(step->operands->dims[plan->first_axis + axis] - p.first[axis],
                                      plan->tile[axis]);
        }
        tac_loop_offsets(&plan->pictures, 0, rest, p.offsets);
        find_positions(positions, tile.ahead, &p);
        open_tile(&tile, &p);
        if (!TAC_ISA(tac_sample_inside)(&tile))
            for (int64_t at = 0; at < tile.pitch; at += VEC_LANES)
                TAC_ISA(tac_sample_anywhere)(&tile, at);
        bool packs = params->epilogue->byte_gain != 0 || stride_of(step, 0, CHANNELS) == 1;
        if (tile.by_pixel || (packs && p.count[CHANNELS] <= TAC_MOST_CHANNELS))
            finish_pixels(&p, &tile);
        else
            finish_planes(&p, &tile);
    }
}

static int64_t sample_scratch_bytes(const tac_step *step) TAC_RT
{
    const tac_sample_params *params = step->params;
    return (tac_map_scratch_floats(params->epilogue) + 2 * POSITION_ROOM + RESULT_ROOM +
            PACKED_ROOM) *
           (int64_t)sizeof(float);
}

TAC_VECTOR_KERNEL(sample, .plan_bytes = sizeof(sample_plan), .scratch_bytes = sample_scratch_bytes,
                  .bind = bind_sample, .variants = TAC_ONE_VARIANT(run_sample));
