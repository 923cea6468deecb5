#include "kernels/integer/plan.h"

enum { Z, Y, X };
enum {
    BLOCK = 64,         /* Channels: whole panels, and a cache line of codes. */
    MOST_UNSPLIT = 160, /* A depthwise layer's channels, if they are not whole blocks. */
    USUAL_POSITIONS = 256,
    BAND_WORK = 32 * 1024, /* Dot products that pay for starting a band. */
    BAND_BYTES = 192 * 1024,
    CHUNK_BYTES = 29 * 1024,    /* Words are read as soon as written, so they should stay in L1. */
    SLACK = 32 * TAC_MOST_LANES /* Staging and tiles go on to the end of their vectors. */
};

static int64_t size_along(const tac_view *operand, int axis)
{
    int own = operand->rank - TAC_CONV_WINDOW_AXES + axis;
    return own < 1 ? 1 : operand->dims[own];
}

static const tac_view *source_of(const tac_step *step, int which)
{
    return &step->operands[tac_result_operands(step->params) + which];
}

static int64_t run_count_of(const tac_integer_params *params, int depth)
{
    const tac_conv_window *window = &params->window;
    if (params->winograd)
        return 1;
    if (params->kind == TAC_CONV_DEPTHWISE)
        return tac_ceil_div(window->size[Z] * window->size[Y], depth) * window->size[X] *
               tac_parts_of_weight(params, depth);
    return tac_conv_taps(window) / (params->kind == TAC_CONV_DENSE ? tac_taps_in_run(window) : 1);
}

static int64_t words_in_run(const tac_integer_params *params, int64_t input_channels, int depth)
{
    if (params->kind != TAC_CONV_DENSE)
        return 1;
    int64_t taps = params->winograd ? 1 : tac_taps_in_run(&params->window);
    return tac_ceil_div(taps * input_channels, depth);
}

int64_t tac_packed_channel_bytes(const tac_integer_params *params, int64_t input_channels,
                                 tac_dot_format format) TAC_RT
{
    if (params->winograd)
        return 4 * tac_most_packed_words(params, input_channels);
    int64_t words =
        run_count_of(params, format.depth) * words_in_run(params, input_channels, format.depth);
    return TAC_INTEGER_HEADER_WORDS * (int64_t)sizeof(int32_t) +
           words * (params->kind == TAC_CONV_DENSE ? format.depth : 4);
}

size_t tac_integer_tail_bytes(const void *params)
{
    const int64_t *size = ((const tac_integer_params *)params)->window.size;
    return (size_t)(tac_max64(run_count_of(params, 2), run_count_of(params, 4)) +
                    size[Z] * size[Y]) *
           sizeof(int64_t);
}

static void describe(const tac_step *step, tac_dot_format format, tac_integer_plan *plan)
{
    const tac_integer_params *params = step->params;
    const tac_conv_window *window = &params->window;
    const tac_view *result = step->operands, *input = source_of(step, TAC_INTEGER_X);
    for (int w = Z; w <= X; w++) {
        int64_t every = tac_sampling_step(window, w), dilation = window->dilation[w] / every;
        int64_t pieces = tac_taps_are_apart(window, w) ? window->size[w] : 1;
        plan->axes[w] = (tac_band_axis){.outputs = size_along(result, w),
                                        .inputs = size_along(input, w),
                                        .input_stride = tac_window_stride(input, w),
                                        .step = every,
                                        .stride = window->stride[w] / every,
                                        .dilation = dilation,
                                        .reach = (window->size[w] - pieces) * dilation,
                                        .pieces = pieces,
                                        .gap = window->dilation[w]};
    }
    bool dense = params->kind == TAC_CONV_DENSE;
    plan->channels = result->dims[0] / params->groups;
    plan->input_channels = input->dims[0] / params->groups;
    plan->item = dense ? 4 / format.depth : 1;
    plan->lines = window->size[Z] * window->size[Y];
    bool whole = plan->channels <= MOST_UNSPLIT && plan->channels % BLOCK != 0;
    plan->block = !dense && whole ? plan->channels : BLOCK;
    plan->axes[X].pitch = (dense ? plan->input_channels : plan->block) * plan->item;
}

/* Returns the bytes that the axis spans. */
static int64_t set_axis(tac_band_axis *axis, int64_t outputs)
{
    axis->band = outputs;
    if (axis->pieces > 1)
        axis->dilation = outputs;
    return tac_times(axis->pitch, axis->pieces * tac_staged_count(axis, outputs));
}

/* The size of the fewest equal parts, none of which is longer than `most`. */
static int64_t even_share(int64_t whole, int64_t most)
{
    return tac_ceil_div(whole, tac_ceil_div(whole, most));
}

/* A row's words take more than its results do, unless its channels fall short of a vector. */
static int64_t row_bytes(const tac_integer_plan *plan, tac_dot_format format)
{
    return tac_max64(tac_times(plan->line_bytes, tac_ceil_div(plan->lines, format.depth)),
                     plan->axes[X].band * 4 * tac_round_up(plan->block, format.lanes));
}

/* After the band come its transformed patches, one panel's products, and the block's sums. */
static void lay_out_patches(tac_integer_plan *plan, tac_dot_format format)
{
    plan->patches = plan->axes[Y].band / 2 * (plan->axes[X].band / 2);
    plan->points_at = tac_round_up(plan->scratch_bytes, 64);
    plan->products_at = plan->points_at + TAC_WINOGRAD_POINTS * plan->patches * plan->axes[X].pitch;
    plan->band_sums_at =
        plan->products_at +
        plan->patches * 4 * (TAC_WINOGRAD_POINTS * format.panel_channels + format.lanes);
    plan->scratch_bytes = plan->band_sums_at + plan->patches * 4 * 4 * BLOCK + SLACK;
}

/* Lays out a band of this many outputs. */
static void set_band(const tac_step *step, tac_dot_format format, tac_integer_plan *plan,
                     int64_t rows, int64_t columns)
{
    const tac_integer_params *params = step->params;
    tac_band_axis *axes = plan->axes;
    axes[Y].pitch = set_axis(&axes[X], tac_round_up(columns, 1 + params->winograd));
    axes[Z].pitch = set_axis(&axes[Y], tac_round_up(rows, 1 + params->winograd));
    int64_t staged = set_axis(&axes[Z], 1), results = TAC_CHUNK_POSITIONS * 4 * MOST_UNSPLIT,
            words = 0;
    if (params->kind == TAC_CONV_DEPTHWISE) {
        plan->line_bytes = 4 * axes[Y].pitch;
        int64_t row = row_bytes(plan, format);
        plan->chunk_rows = even_share(rows, tac_max64(CHUNK_BYTES / row, 1));
        results = words = tac_max64(CHUNK_BYTES, tac_round_up(row, 64));
    }

    /* Before the chunk are the epilogue's strips, the block's scales and its biases. */
    int64_t floats = params->epilogue ? tac_map_scratch_floats(params->epilogue) : 0;
    plan->chunk_at = (floats + 2 * TAC_MOST_BLOCK_CHANNELS) * 4;
    plan->sums_at = plan->chunk_at + results;
    plan->words_at = plan->sums_at + (params->asymmetric ? USUAL_POSITIONS * 4 * format.lanes : 0);
    plan->band_at = plan->words_at + words + SLACK;
    plan->scratch_bytes = plan->band_at + staged + SLACK;
    if (params->winograd)
        lay_out_patches(plan, format);
}

static int64_t most_band_bytes(const tac_integer_params *params)
{
    return params->winograd ? 4 * BAND_BYTES : BAND_BYTES;
}

static bool fits(const tac_integer_params *params, const tac_integer_plan *plan)
{
    return plan->scratch_bytes - plan->band_at <= most_band_bytes(params) &&
           plan->band_at - plan->words_at <= CHUNK_BYTES + SLACK;
}

/* A band is whole rows, or a part of one. */
static void choose_band(const tac_step *step, tac_dot_format format, tac_integer_plan *plan)
{
    const tac_integer_params *params = step->params;
    int64_t height = plan->axes[Y].outputs, width = plan->axes[X].outputs;
    bool dense = params->kind == TAC_CONV_DENSE;
    bool batched = dense && tac_window_stride(source_of(step, TAC_INTEGER_WEIGHTS), Y) != 0;
    int64_t work = plan->run_count * plan->run_bytes / 4 *
                   tac_ceil_div(dense ? plan->channels : plan->block, format.lanes);
    int64_t most =
        tac_clamp64(BAND_WORK / work, USUAL_POSITIONS,
                    params->asymmetric || params->winograd ? USUAL_POSITIONS : TAC_BAND_POSITIONS);

    int64_t columns = even_share(width, most);
    for (; set_band(step, format, plan, 1, columns), columns > 1 && !fits(params, plan);)
        columns = even_share(width, columns - 1);
    int64_t rows = columns < width || batched ? 1 : even_share(height, most / columns);
    for (; set_band(step, format, plan, rows, columns), rows > 1 && !fits(params, plan);)
        rows = even_share(height, rows - 1);
}

/* No band is larger than the whole, nor than both the least one and one that fits. */
int64_t tac_integer_scratch_bytes(const tac_step *step, tac_dot_format format) TAC_RT
{
    tac_integer_plan plan;
    describe(step, format, &plan);
    if (((const tac_integer_params *)step->params)->kind != TAC_CONV_DENSE)
        plan.axes[X].pitch = plan.block = tac_min64(plan.channels, MOST_UNSPLIT);
    set_band(step, format, &plan, tac_min64(plan.axes[Y].outputs, TAC_BAND_POSITIONS),
             tac_min64(plan.axes[X].outputs, TAC_BAND_POSITIONS));
    int64_t whole = plan.scratch_bytes - plan.band_at;
    set_band(step, format, &plan, 1, 1);
    return tac_max64(plan.scratch_bytes,
                     plan.band_at + tac_min64(whole, most_band_bytes(step->params)));
}

static bool can_read_in_place(const tac_step *step, tac_dot_format format,
                              const tac_integer_plan *plan)
{
    const tac_integer_params *params = step->params;
    const tac_view *input = source_of(step, TAC_INTEGER_X);
    bool can = params->kind == TAC_CONV_DENSE && tac_conv_taps(&params->window) == 1 &&
               plan->item == 1 && input->dtype == (format.is_signed ? TAC_I8 : TAC_U8) &&
               input->strides[0] == 1 && plan->input_channels % format.depth == 0;
    for (int w = Z; w <= X; w++)
        can &= step->sizes[w] == 0 &&
               tac_times(plan->axes[w].step, tac_abs64(plan->axes[w].input_stride)) <
                   INT32_MAX / TAC_BAND_POSITIONS &&
               (plan->axes[w].outputs - 1) * plan->axes[w].step < plan->axes[w].inputs;
    return can;
}

static void list_positions(const tac_integer_params *params, tac_dot_format format,
                           tac_integer_plan *plan)
{
    const tac_band_axis *y = &plan->axes[Y], *x = &plan->axes[X];
    if (params->winograd) {
        for (int64_t patch = 0; patch < plan->patches; patch++)
            plan->offsets[patch] = (int32_t)(patch * x->pitch);
        return;
    }

    int64_t period = y->band, down = y->stride * y->pitch, across = x->stride * x->pitch;
    if (plan->reads_in_place) {
        down = y->step * y->input_stride;
        across = x->step * x->input_stride;
    } else if (params->kind == TAC_CONV_DEPTHWISE) {
        down = tac_ceil_div(plan->lines, format.depth) * plan->line_bytes;
        across *= 4;
        period = plan->chunk_rows;
    }
    for (int64_t row = 0; row < y->band; row++)
        for (int64_t column = 0, first = row % period * down; column < x->band; column++)
            plan->offsets[row * x->band + column] = (int32_t)(first + column * across);
}

static void list_runs(const tac_integer_params *params, tac_dot_format format,
                      tac_integer_plan *plan)
{
    const tac_band_axis *axes = plan->axes;
    const int64_t *size = params->window.size;
    int64_t *lines = plan->runs + plan->run_count, across = axes[X].dilation * axes[X].pitch;
    for (int64_t line = 0; line < plan->lines; line++)
        lines[line] = line / size[Y] * axes[Z].dilation * axes[Z].pitch +
                      line % size[Y] * axes[Y].dilation * axes[Y].pitch;
    for (int64_t run = 0; run < plan->run_count; run++) {
        if (params->kind == TAC_CONV_DEPTHWISE) {
            int64_t tap = run / tac_parts_of_weight(params, format.depth);
            plan->runs[run] = tap / size[X] * plan->line_bytes + tap % size[X] * across * 4;
        } else {
            int64_t each = tac_ceil_div(plan->run_count, plan->lines);
            plan->runs[run] = lines[run / each] + run % each * across;
        }
    }
}

void tac_bind_integer(const tac_step *step, tac_kernel_call *call, tac_dot_format format) TAC_RT
{
    const tac_integer_params *params = step->params;
    const tac_view *result = step->operands;
    tac_integer_plan *plan = tac_plan_of(step);
    describe(step, format, plan);
    plan->run_count = run_count_of(params, format.depth);
    plan->run_bytes = 4 * words_in_run(params, plan->input_channels, format.depth);
    choose_band(step, format, plan);
    plan->reads_in_place = can_read_in_place(step, format, plan);
    plan->channel_bytes = tac_packed_channel_bytes(params, plan->input_channels, format);
    list_positions(params, format, plan);
    list_runs(params, format, plan);

    int64_t rows = plan->axes[Y].band;
    int64_t columns = tac_min64(plan->axes[X].band, plan->axes[X].outputs);
    plan->evenly_spaced = true;
    for (const tac_view *view = result; view < result + tac_result_operands(params); view++)
        plan->evenly_spaced &=
            rows == 1 || tac_window_stride(view, Y) == columns * tac_window_stride(view, X);
    plan->writes_in_place = plan->evenly_spaced && result->strides[0] == 1 &&
                            (!params->epilogue || params->only_stores);

    if (params->kind == TAC_CONV_DENSE && !params->winograd)
        plan->block *=
            tac_clamp64(TAC_CHUNK_POSITIONS / (rows * columns), 1, TAC_MOST_BLOCK_CHANNELS / BLOCK);
    plan->blocks = tac_ceil_div(plan->channels, plan->block);
    call->tasks = plan->blocks * params->groups *
                  tac_count_axes(result, 1, result->rank - TAC_CONV_WINDOW_AXES);
    for (int w = Z; w <= X; w++) {
        plan->axes[w].bands = tac_ceil_div(plan->axes[w].outputs, plan->axes[w].band);
        call->tasks *= plan->axes[w].bands;
    }
    call->cost =
        tac_times(call->cost, (params->winograd ? 4 : plan->run_count) * plan->run_bytes / 4 + 4) /
        2 / format.lanes;
    call->variant = params->winograd ? TAC_BY_WINOGRAD : (int)params->kind;
}
