/* The kernel of winograd.h. It has the operands of conv.h, with one term of rank 3 or 4.
 *
 * Patches are numbered through all lines and images, so that a small image fills the tiles too. A
 * task is a batch of them, for some blocks of channels. A dilated layer is a plain one on each
 * phase of its positions. Along a line, the patches of a few phases interleave in a cell, so that
 * memory is still read and written in order. */
#include "kernels/conv/vector/tile_ends.h"
#include "kernels/conv/vector/winograd_tiles.h"
#include "kernels/map/vector/planes.h"

enum {
    MOST_PATCHES = 36, /* In a batch. */
    BLOCK = 64,        /* Output channels that are finished together. */
    LARGEST_CELL = 18,
    FEWEST_TASKS = 4
};

typedef struct axis_plan {
    int axis, points, results;
    int64_t dilation, before;
    /* The dilation is the product of the patches in a cell, and the phases that are taken apart. */
    int64_t cell, phases;
    int64_t cells; /* In each of those. */
} axis_plan;

/* Where each part of the scratch begins, in floats. The epilogue's own comes first. */
typedef struct scratch_layout {
    int64_t point_floats, tile_floats;
    int64_t points, products, results, staged, end;
} scratch_layout;

typedef struct winograd_plan {
    axis_plan down, across;
    scratch_layout scratch;
    int64_t cells, batches;
    int64_t grain,
        grains; /* A batch is whole grains of this many cells, which about fill a tile. */
    int64_t block, blocks, shares; /* A share of the blocks is one task's. */
    bool reads_in_place, stages_residual, direct;
} winograd_plan;

static const tac_winograd_method *method_of(const tac_step *step)
{
    return &((const tac_conv_params *)step->params)->method.winograd;
}

static const tac_view *input_of(const tac_step *step)
{
    return &step->operands[step->operand_count - 1];
}

static bool is_one_bundle(const tac_step *step)
{
    return method_of(step)->outputs >= step->operands->dims[0];
}

/* Part of the only bundle, or else whole ones. */
static int64_t block_channels(const tac_step *step)
{
    int64_t bundle = method_of(step)->outputs;
    if (!is_one_bundle(step))
        return tac_max64(BLOCK / bundle, 1) * bundle;
    return tac_min64(tac_round_up(tac_ceil_div(bundle, tac_ceil_div(bundle, BLOCK)), TAC_PANEL),
                     bundle);
}

static scratch_layout lay_out_scratch(const tac_step *step)
{
    const tac_winograd_method *method = method_of(step);
    tac_winograd_form form = tac_winograd_forms[method->form];
    int64_t points = form.down * form.across, block = block_channels(step);
    int64_t inputs = tac_round_up(tac_ceil_div(block, method->outputs) * method->inputs, TAC_CHUNK);
    int64_t columns = MOST_PATCHES * tac_winograd_results(form.across, form.taps);
    /* With a line to spare, the points fall in different sets of the cache. */
    scratch_layout s = {
        .point_floats = MOST_PATCHES * inputs + TAC_CHUNK,
        .tile_floats = TAC_PATCH_ROWS * inputs,
        .points = tac_map_scratch_floats(((const tac_conv_params *)step->params)->epilogue)};
    s.products = s.points + points * s.point_floats;
    s.results = s.products + MOST_PATCHES * points * TAC_PANEL;
    s.staged = s.results + tac_winograd_results(form.down, form.taps) * columns * block;
    s.end = s.staged + tac_max64(form.down * (columns + form.taps) * inputs, columns * block);
    return s;
}

typedef struct task {
    const tac_step *step;
    const winograd_plan *plan;
    const tac_worker *worker;
    int64_t first_cell, cells;
    int64_t channel, channels;
    int64_t starts[MOST_PATCHES]; /* Of their results in scratch. */
} task;

/* Cells side by side, and the place of their first result. Their patches go by phase. */
typedef struct strip {
    int64_t image, row, column, cells;
} strip;

static int64_t take_position(int64_t *number, const axis_plan *a, int64_t *cell)
{
    *cell = tac_take_digit(number, a->cells);
    return *cell * a->results * a->dilation + tac_take_digit(number, a->phases);
}

/* The strip that begins with the task's cell `at`. */
static strip strip_at(const task *t, int64_t at)
{
    int64_t cell;
    strip s = {.image = t->first_cell + at};
    s.column = take_position(&s.image, &t->plan->across, &cell);
    s.cells = tac_min64(t->plan->across.cells - cell, t->cells - at);
    s.row = take_position(&s.image, &t->plan->down, &cell);
    return s;
}

/* Of every `dilation`th position from `from` on, how many lie before `limit`; at most `most`. */
static int64_t count_before(int64_t limit, int64_t from, int64_t dilation, int64_t most)
{
    int64_t gap = tac_max64(limit - from, 0);
    return tac_min64(dilation == 1 ? gap : tac_ceil_div(gap, dilation), most);
}

/* An operand's line in one phase, with a row for each position. */
static tac_plane line_of(const task *t, const tac_view *view, strip s, int64_t channel)
{
    const axis_plan *across = &t->plan->across;
    int64_t at = channel * view->strides[0] + s.image * view->strides[1] +
                 s.row * view->strides[t->plan->down.axis] + s.column * view->strides[across->axis];
    return (tac_plane){tac_data_at(t->worker, view, at),
                       view->strides[across->axis] * across->phases, view->strides[0], view->dtype};
}

static int64_t rows_in(const tac_view *view)
{
    return view->rank > 3 ? view->dims[2] : 1;
}

static tac_patch_inputs find_inputs(const task *t, strip s, int64_t channel, int64_t channels)
{
    const tac_view *input = input_of(t->step);
    const axis_plan *down = &t->plan->down, *across = &t->plan->across;
    int64_t top = s.row - down->before, left = s.column - across->before;
    int64_t span = (s.cells - 1) * across->results + across->points;
    tac_patch_inputs in = {
        .channels = tac_round_up(channels, VEC_LANES),
        .down = {count_before(0, top, down->dilation, down->points),
                 count_before(rows_in(input), top, down->dilation, down->points),
                 input->strides[down->axis] * down->dilation},
        .across = {count_before(0, left, across->dilation, span),
                   count_before(input->dims[across->axis], left, across->dilation, span),
                   input->strides[across->axis] * across->dilation}};
    int64_t rows = in.down.end - in.down.first, columns = in.across.end - in.across.first;
    float *staged = (float *)t->worker->scratch + t->plan->scratch.staged;
    in.data = staged;
    if (rows == 0 || columns == 0)
        return in;

    s.row = top + in.down.first * down->dilation;
    s.column = left + in.across.first * across->dilation;
    if (t->plan->reads_in_place) {
        in.data = (const float *)line_of(t, input, s, channel).data;
        return in;
    }
    in.across.pitch = in.channels;
    in.down.pitch = columns * in.channels;
    for (int64_t i = 1; channels < in.channels && i <= rows * columns; i++)
        vec_store(staged + i * in.channels - VEC_LANES, vec_zero());
    for (int64_t y = 0; y < rows; y++, s.row += down->dilation) {
        tac_plane line = line_of(t, input, s, channel);
        line.row_stride *= across->cell;
        tac_read_plane(staged + y * in.down.pitch, in.channels, &line, columns, channels);
    }
    return in;
}

static tac_points points_of(const task *t)
{
    const scratch_layout *s = &t->plan->scratch;
    return (tac_points){(float *)t->worker->scratch + s->points, s->point_floats, s->tile_floats};
}

static const tac_transforms *transforms_of(const task *t)
{
    return &TAC_ISA(tac_winograd_transforms)[method_of(t->step)->form];
}

/* Those of the block's bundles. */
static TAC_NOINLINE void transform_inputs(const task *t)
{
    const tac_winograd_method *method = method_of(t->step);
    int64_t first = t->channel / method->outputs * method->inputs;
    int64_t channels = tac_min64(tac_ceil_div(t->channels, method->outputs) * method->inputs,
                                 input_of(t->step)->dims[0] - first);
    tac_points points = points_of(t);
    const axis_plan *across = &t->plan->across;
    for (int64_t at = 0, patch = 0; at < t->cells;) {
        strip s = strip_at(t, at);
        for (int64_t i = 0; i < across->cell; i++, patch += s.cells, s.column += across->phases) {
            tac_patch_inputs inputs = find_inputs(t, s, first, channels);
            transforms_of(t)->to_points(&points, patch, s.cells, across->results, &inputs);
        }
        at += s.cells;
    }
}

/* They wait in scratch as [row][column][channel], with each strip's columns in order. */
static tac_patch_results results_of(const task *t)
{
    const axis_plan *across = &t->plan->across;
    int64_t pitch = across->cell * tac_round_up(t->channels, VEC_LANES);
    return (tac_patch_results){.data = (float *)t->worker->scratch + t->plan->scratch.results,
                               .starts = t->starts,
                               .row_pitch = t->cells * across->results * pitch,
                               .column_pitch = pitch};
}

static void place_results(task *t)
{
    const axis_plan *across = &t->plan->across;
    int64_t *start = t->starts, channels = tac_round_up(t->channels, VEC_LANES);
    for (int64_t at = 0, end; at < t->cells; at = end) {
        end = at + strip_at(t, at).cells;
        for (int64_t phase = 0; phase < across->cell; phase++)
            for (int64_t cell = at; cell < end; cell++)
                *start++ = (cell * across->cell * across->results + phase) * channels;
    }
}

static TAC_NOINLINE void compute_block(const task *t)
{
    const tac_conv_params *params = t->step->params;
    const tac_winograd_method *method = method_of(t->step);
    const tac_view *input = input_of(t->step);
    const float *weights = (const float *)tac_data(t->worker, input - 1);
    tac_points points = points_of(t);
    tac_point_products panel = {.products = (float *)t->worker->scratch + t->plan->scratch.products,
                                .patches = t->cells * t->plan->across.cell,
                                .points = t->plan->down.points * t->plan->across.points,
                                .packed_inputs = method->inputs};
    int64_t all_inputs = tac_round_up(input->dims[0], TAC_WINOGRAD_INPUT_MULTIPLE);
    int64_t first_bundle = t->channel / method->outputs;
    for (int64_t at = 0; at < t->channels; at += panel.vectors * VEC_LANES) {
        int64_t channel = t->channel + at, bundle = channel / method->outputs;
        panel.vectors =
            tac_winograd_width(method, channel, t->step->operands->dims[0], VEC_LANES) / VEC_LANES;
        panel.weights = weights + channel * panel.points * method->inputs;
        panel.first_input = (bundle - first_bundle) * method->inputs;
        panel.inputs = tac_min64(method->inputs, all_inputs - bundle * method->inputs);
        TAC_ISA(tac_multiply_points)(&panel, &points);

        tac_patch_results results = results_of(t);
        results.data += at;
        results.scale = params->scale ? params->scale + channel : NULL;
        results.bias = params->bias ? params->bias + channel : NULL;
        transforms_of(t)->from_points(&results, &panel);
    }
}

static tac_address address_of(const tac_plane *plane)
{
    return (tac_address){&plane->data, 0, plane->row_stride};
}

/* `sums` has a row for each of `columns` results, from the strip's first. */
static TAC_NOINLINE void finish_line(const task *t, strip s, tac_plane sums, int64_t columns)
{
    const tac_conv_params *params = t->step->params;
    const tac_map_program *epilogue = params->epilogue;
    int count = epilogue->operand_count, last = epilogue->result_count - 1;
    tac_plane planes[TAC_MAP_MAX_OPERANDS + 1], residual;
    for (int i = 0; i < count; i++)
        planes[i] = line_of(t, &t->step->operands[i], s, t->channel);
    planes[count] = sums;

    tac_block block = {.result = address_of(&planes[t->plan->direct ? last : count]),
                       .activation = params->activation};
    if (t->plan->direct && params->epilogue_kind == TAC_EPILOGUE_ADD_SKIP)
        block.addend = address_of(&planes[last + 1]);
    if (t->plan->direct && last > 0)
        block.kept = address_of(&planes[0]);
    if (params->has_residual) {
        residual = line_of(t, &t->step->operands[count], s, t->channel);
        if (t->plan->stages_residual) {
            float *staged = (float *)t->worker->scratch + t->plan->scratch.staged;
            tac_read_plane(staged, sums.row_stride, &residual, columns, t->channels);
            residual = (tac_plane){(char *)staged, sums.row_stride, 1, TAC_F32};
        }
        block.residual = address_of(&residual);
    }
    if (t->plan->direct || params->has_residual || params->activation.kind != TAC_ACTIVATE_NOT)
        TAC_ISA(tac_finish_sums)(&block, (vec *)sums.data, 0, 0, columns, t->channels);

    if (t->plan->direct)
        return;
    if (params->epilogue_kind == TAC_EPILOGUE_STORE)
        tac_write_plane(planes, (const float *)sums.data, sums.row_stride, columns, t->channels);
    else
        tac_map_plane(epilogue, planes, columns, t->channels, t->worker);
}

static void finish_block(const task *t)
{
    const tac_view *result = t->step->operands;
    const axis_plan *down = &t->plan->down, *across = &t->plan->across;
    tac_patch_results results = results_of(t);
    for (int64_t at = 0; at < t->cells;) {
        strip s = strip_at(t, at);
        int64_t rows = count_before(rows_in(result), s.row, down->dilation, down->results);
        int64_t columns = count_before(result->dims[across->axis], s.column, across->phases,
                                       s.cells * across->cell * across->results);
        tac_plane sums = {(char *)(results.data + at * across->results * results.column_pitch),
                          tac_round_up(t->channels, VEC_LANES), 1, TAC_F32};
        for (int64_t y = 0; y < rows && columns > 0; y++, s.row += down->dilation) {
            finish_line(t, s, sums, columns);
            sums.data += results.row_pitch * (int64_t)sizeof(float);
        }
        at += s.cells;
    }
}

static int64_t first_cell_of(const winograd_plan *plan, int64_t batch)
{
    int64_t each = plan->grains / plan->batches, larger = plan->grains % plan->batches;
    return tac_min64((batch * each + tac_min64(batch, larger)) * plan->grain, plan->cells);
}

static void run_winograd(const tac_step *step, tac_worker *worker, int64_t begin, int64_t end)
    TAC_RT
{
    const winograd_plan *plan = tac_plan_of(step);
    task t = {.step = step, .plan = plan, .worker = worker};
    for (int64_t number = begin, transformed = -1; number < end; number++) {
        int64_t batch = number, share = tac_take_digit(&batch, plan->shares);
        t.first_cell = first_cell_of(plan, batch);
        t.cells = first_cell_of(plan, batch + 1) - t.first_cell;
        for (int64_t block = share * plan->blocks / plan->shares;
             block < (share + 1) * plan->blocks / plan->shares; block++) {
            t.channel = block * plan->block;
            t.channels = tac_min64(plan->block, step->operands->dims[0] - t.channel);
            if (batch != transformed || !is_one_bundle(step))
                transform_inputs(&t);
            transformed = batch;
            place_results(&t);
            compute_block(&t);
            finish_block(&t);
        }
    }
}

static axis_plan plan_axis(const tac_step *step, int from_last, int points, int taps)
{
    const tac_view *result = step->operands;
    int w = TAC_CONV_WINDOW_AXES - 1 - from_last;
    axis_plan a = {.axis = result->rank - 1 - from_last,
                   .points = points,
                   .results = tac_winograd_results(points, taps),
                   .dilation = ((const tac_conv_params *)step->params)->windows->dilation[w],
                   .before = step->sizes[TAC_CONV_BEFORE + w]};
    a.cell = from_last ? 1 : tac_min64(a.dilation, LARGEST_CELL);
    while (a.dilation % a.cell != 0)
        a.cell--;
    a.phases = a.dilation / a.cell;
    a.cells =
        tac_ceil_div(from_last ? rows_in(result) : result->dims[a.axis], a.dilation * a.results);
    return a;
}

static bool lies_along_vectors(const tac_view *view)
{
    return view->dtype == TAC_F32 && view->strides[0] == 1;
}

/* Larger batches read the weights less often, and smaller ones stay nearer in the cache. An even
 * number of them shares out better. */
static void choose_tasks(const tac_step *step, winograd_plan *plan)
{
    int64_t cell = plan->across.cell, most = method_of(step)->inputs > BLOCK ? MOST_PATCHES : 24;
    plan->grain = tac_max64(TAC_PATCH_ROWS / cell, 1);
    plan->grains = tac_ceil_div(plan->cells, plan->grain);
    int64_t batches = tac_ceil_div(plan->grains, most / (plan->grain * cell));
    plan->block = block_channels(step);
    if (batches == 1 && plan->block >= step->operands->dims[0]) { /* Two threads need two tasks. */
        if (is_one_bundle(step) && plan->block > TAC_PANEL)
            plan->block = tac_round_up(plan->block / 2, TAC_PANEL);
        else
            batches = 2;
    }
    plan->batches = batches = tac_min64(batches + (batches > 1 && batches % 2), plan->grains);
    plan->blocks = tac_ceil_div(step->operands->dims[0], plan->block);
    plan->shares = is_one_bundle(step)
                       ? tac_min64(plan->blocks, tac_ceil_div(FEWEST_TASKS, batches))
                       : plan->blocks;
}

static void bind_winograd(const tac_step *step, tac_kernel_call *call) TAC_RT
{
    const tac_conv_params *params = step->params;
    const tac_winograd_method *method = method_of(step);
    const tac_view *input = input_of(step);
    tac_winograd_form form = tac_winograd_forms[method->form];
    winograd_plan *plan = tac_plan_of(step);
    plan->scratch = lay_out_scratch(step);
    plan->down = plan_axis(step, 1, form.down, form.taps);
    plan->across = plan_axis(step, 0, form.across, form.taps);
    plan->cells = step->operands->dims[1] * plan->down.phases * plan->down.cells *
                  plan->across.phases * plan->across.cells;
    choose_tasks(step, plan);

    int own = params->epilogue->operand_count;
    plan->reads_in_place = lies_along_vectors(input) && input->dims[0] % VEC_LANES == 0;
    plan->stages_residual = params->has_residual && !lies_along_vectors(&step->operands[own]);
    plan->direct = params->epilogue_kind != TAC_EPILOGUE_MAP;
    for (int i = 0; i < own; i++)
        plan->direct &= lies_along_vectors(&step->operands[i]);

    call->variant = method->form;
    call->tasks = plan->batches * plan->shares;
    call->cost = tac_times(plan->cells * plan->across.cell * step->operands->dims[0],
                           form.down * form.across * (method->inputs + 16)) /
                 (2 * VEC_LANES);
}

static int64_t winograd_scratch_bytes(const tac_step *step) TAC_RT
{
    return lay_out_scratch(step).end * (int64_t)sizeof(float);
}

#define VARIANT(down, across, taps) {#down "x" #across " points, " #taps " taps", run_winograd},
TAC_VECTOR_KERNEL(winograd, .plan_bytes = sizeof(winograd_plan),
                  .scratch_bytes = winograd_scratch_bytes, .bind = bind_winograd,
                  .variants = (const tac_variant[]){TAC_WINOGRAD_FORMS(VARIANT){0}});
