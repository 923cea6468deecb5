/* A dense 3x3 convolution by Winograd's F(2x2, 3x3): 16 products for four results, in place of 36,
 * and no less accurate. It has the operands of conv.h, with one term of rank 4, and weights that
 * are 16 groups of panels, one for each point of a transformed patch.
 *
 * A task is two rows of up to PATCHES patches. */
#include "kernels/conv/vector/tile_ends.h"
#include "kernels/map/vector/planes.h"

enum { PATCHES = 30 };

/* A line more than the patches need, so that the 16 points fall in different sets of the cache. */
static int64_t point_floats(int64_t channels)
{
    return PATCHES * channels + 16;
}

/* Where each part of the scratch begins, in floats. The epilogue's own comes first. */
typedef struct scratch_layout {
    int64_t inputs, outputs; /* Channels, in whole vectors. */
    int64_t lines;           /* [4][2 * PATCHES + 2][inputs] */
    int64_t points;          /* [16][PATCHES][inputs] */
    int64_t products;        /* [16][PATCHES][outputs] */
    int64_t results;         /* [2][2 * PATCHES][outputs] */
    int64_t end;
} scratch_layout;

static scratch_layout lay_out_scratch(const tac_step *step)
{
    scratch_layout s = {
        .inputs = tac_round_up(step->sizes[TAC_CONV_DEPTH] / 9, VEC_LANES),
        .outputs = tac_round_up(step->operands->dims[0], VEC_LANES),
        .lines = tac_map_scratch_floats(((const tac_conv_params *)step->params)->epilogue)};
    s.points = s.lines + 4 * (2 * PATCHES + 2) * s.inputs;
    s.products = s.points + 16 * point_floats(s.inputs);
    s.results = s.products + 16 * point_floats(s.outputs);
    s.end = s.results + 4 * PATCHES * s.outputs;
    return s;
}

typedef struct task {
    const tac_step *step;
    const tac_conv_params *params;
    tac_worker *worker;
    int64_t image, row, column, patches;
    int64_t inputs, outputs;
    float *lines, *points, *products, *results;
} task;

static tac_plane plane_at(const task *t, const tac_view *view, int64_t row, int64_t column)
{
    int64_t at = t->image * view->strides[1] + row * view->strides[2] + column * view->strides[3];
    return (tac_plane){tac_data_at(t->worker, view, at), view->strides[3], view->strides[0],
                       view->dtype};
}

/* Points at the four lines under the task: where they lie if it can, else at padded copies. */
static int64_t find_lines(const task *t, const float **lines)
{
    const tac_view *input = &t->step->operands[t->step->operand_count - 1];
    int64_t top = t->row - t->step->sizes[TAC_CONV_BEFORE + 1],
            left = t->column - t->step->sizes[TAC_CONV_BEFORE + 2];
    int64_t count = 2 * t->patches + 2;
    int64_t begin = tac_clamp64(-left, 0, count),
            end = tac_clamp64(input->dims[3] - left, begin, count);
    bool in_place = input->dtype == TAC_F32 && input->strides[0] == 1 &&
                    input->dims[0] == t->inputs && end - begin == count && top >= 0 &&
                    top + 4 <= input->dims[2];
    for (int i = 0; i < 4; i++) {
        float *copy = t->lines + i * (2 * PATCHES + 2) * t->inputs;
        bool inside = top + i >= 0 && top + i < input->dims[2] && end > begin;
        tac_plane plane = plane_at(t, input, inside ? top + i : 0, inside ? left + begin : 0);
        lines[i] = in_place ? (const float *)plane.data : copy;
        if (!in_place && (!inside || end - begin < count || input->dims[0] < t->inputs))
            memset(copy, 0, (size_t)(count * t->inputs) * sizeof(float));
        if (!in_place && inside)
            tac_read_plane(copy + begin * t->inputs, t->inputs, &plane, end - begin,
                           input->dims[0]);
    }
    return in_place ? input->strides[3] : t->inputs;
}

TAC_INLINE void to_points(vec *d)
{
    vec points[] = {d[0] - d[2], d[1] + d[2], d[2] - d[1], d[1] - d[3]};
    TAC_UNROLLED(i, 4)
        d[i] = points[i];
}

static void transform_inputs(const task *t)
{
    const float *lines[4];
    int64_t pitch = find_lines(t, lines), apart = point_floats(t->inputs);
    for (int64_t patch = 0; patch < t->patches; patch++) {
        for (int64_t channel = 0; channel < t->inputs; channel += VEC_LANES) {
            vec columns[4][4];
            TAC_UNROLLED(x, 4) {
                TAC_UNROLLED(y, 4)
                    columns[x][y] = vec_load(lines[y] + (2 * patch + x) * pitch + channel);
                to_points(columns[x]);
            }
            float *to = t->points + patch * t->inputs + channel;
            TAC_UNROLLED(y, 4) {
                vec row[] = {columns[0][y], columns[1][y], columns[2][y], columns[3][y]};
                to_points(row);
                TAC_UNROLLED(x, 4) {
                    vec_store(to, row[x]);
                    to = (float *)tac_opaque(to + apart);
                }
            }
        }
    }
}

static void multiply(const task *t)
{
    const tac_view *input = &t->step->operands[t->step->operand_count - 1], *weights = input - 1;
    char *const *scratch = &t->worker->scratch;
    const float *origin = (const float *)*scratch;
    int64_t width = t->params->method.width;
    tac_conv_run run = {{scratch, t->points - origin, t->inputs}, input->dims[0], 1, 0, NULL};
    tac_block block = {.runs = &run,
                       .runs_end = &run + 1,
                       .channels = t->outputs,
                       .width = width,
                       .weights = {&t->worker->bases[weights->base], 0, input->dims[0] * width},
                       .result = {scratch, t->products - origin, t->outputs}};
    for (int point = 0; point < 16; point++) {
        TAC_ISA(tac_dense_block)(&block, t->patches);
        run.inputs.start += point_floats(t->inputs);
        block.result.start += point_floats(t->outputs);
        block.weights.start += weights->dims[0] / 16;
    }
}

/* `results` holds the residual beforehand, if there is one. */
static void transform_products(const task *t)
{
    const tac_conv_params *params = t->params;
    int64_t apart = point_floats(t->outputs);
    for (int64_t patch = 0; patch < t->patches; patch++) {
        for (int64_t channel = 0; channel < t->outputs; channel += VEC_LANES) {
            const float *from = t->products + patch * t->outputs + channel;
            vec halves[4][2], sums[4];
            TAC_UNROLLED(y, 4) {
                vec m[4];
                TAC_UNROLLED(x, 4) {
                    m[x] = vec_load(from);
                    from = tac_opaque(from + apart);
                }
                halves[y][0] = m[0] + m[1] + m[2];
                halves[y][1] = m[1] - m[2] - m[3];
            }
            float *to[4];
            TAC_UNROLLED(i, 4) {
                int x = i % 2;
                sums[i] = i < 2 ? halves[0][x] + halves[1][x] + halves[2][x]
                                : halves[1][x] - halves[2][x] - halves[3][x];
                to[i] = t->results + (i / 2 * 2 * PATCHES + 2 * patch + x) * t->outputs + channel;
                if (params->scale)
                    sums[i] *= vec_load(params->scale + channel);
                if (params->bias)
                    sums[i] += vec_load(params->bias + channel);
                if (params->has_residual)
                    sums[i] += vec_load(to[i]);
            }
            TAC_UNROLLED(i, 4)
                vec_store(to[i], activate_vector(sums[i], &params->activation));
        }
    }
}

static void run_task(const task *t)
{
    const tac_view *operands = t->step->operands;
    const tac_map_program *epilogue = t->params->epilogue;
    int64_t rows = tac_min64(2, operands->dims[2] - t->row), channels = operands->dims[0];
    int64_t columns = tac_min64(2 * t->patches, operands->dims[3] - t->column);
    transform_inputs(t);
    multiply(t);
    for (int64_t y = 0; t->params->has_residual && y < rows; y++) {
        tac_plane residual = plane_at(t, &operands[epilogue->operand_count], t->row + y, t->column);
        tac_read_plane(t->results + y * 2 * PATCHES * t->outputs, t->outputs, &residual, columns,
                       channels);
    }
    transform_products(t);

    for (int64_t y = 0; y < rows; y++) {
        tac_plane planes[TAC_MAP_MAX_OPERANDS + 1];
        float *raw = t->results + y * 2 * PATCHES * t->outputs;
        for (int i = 0; i < epilogue->operand_count; i++)
            planes[i] = plane_at(t, &operands[i], t->row + y, t->column);
        planes[epilogue->operand_count] = (tac_plane){(char *)raw, t->outputs, 1, TAC_F32};
        if (t->params->epilogue_kind == TAC_EPILOGUE_STORE)
            tac_write_plane(planes, raw, t->outputs, columns, channels);
        else
            tac_map_plane(epilogue, planes, columns, channels, t->worker);
    }
}

static int64_t count_stretches(const tac_view *result)
{
    return tac_ceil_div(result->dims[3], 2 * PATCHES);
}

static void bind_winograd(const tac_step *step, tac_kernel_call *call) TAC_RT
{
    const tac_view *result = step->operands;
    call->tasks = result->dims[1] * tac_ceil_div(result->dims[2], 2) * count_stretches(result);
    call->cost = call->cost * step->operands[step->operand_count - 1].dims[0] * 2 / VEC_LANES;
}

static void run_winograd(const tac_step *step, tac_worker *worker, int64_t begin, int64_t end)
    TAC_RT
{
    const tac_view *result = step->operands;
    scratch_layout s = lay_out_scratch(step);
    float *scratch = (float *)worker->scratch;
    task t = {.step = step,
              .params = step->params,
              .worker = worker,
              .inputs = s.inputs,
              .outputs = s.outputs,
              .lines = scratch + s.lines,
              .points = scratch + s.points,
              .products = scratch + s.products,
              .results = scratch + s.results};

    int64_t stretches = count_stretches(result), patches = tac_ceil_div(result->dims[3], 2);
    for (int64_t number = begin; number < end; number++) {
        t.image = number;
        int64_t stretch = tac_take_digit(&t.image, stretches);
        t.row = 2 * tac_take_digit(&t.image, tac_ceil_div(result->dims[2], 2));
        t.column = 2 * PATCHES * stretch;
        t.patches = tac_min64(PATCHES, patches - PATCHES * stretch);
        run_task(&t);
    }
}

static int64_t winograd_scratch_bytes(const tac_step *step) TAC_RT
{
    return lay_out_scratch(step).end * (int64_t)sizeof(float);
}

TAC_VECTOR_KERNEL(winograd, .scratch_bytes = winograd_scratch_bytes, .bind = bind_winograd,
                  .variants = TAC_ONE_VARIANT(run_winograd));
