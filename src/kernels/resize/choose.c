/* Which axes a resize takes for its columns, rows and channels, and how it lays out its scratch. */
#include "kernels/resize/resize.h"

enum { TURNED_BAND = 8, MOST_RING_ROWS = 64 };

static bool is_narrow(const tac_resize_problem *problem, int axis)
{
    return axis < 0 ||
           (!(problem->flexible_axes >> axis & 1) && problem->outputs[axis] <= TAC_RESIZE_NARROW);
}

static int place_of(const tac_resize_problem *problem, int axis)
{
    for (int place = 0; place < problem->axis_count; place++)
        if (problem->axes[place] == axis)
            return place;
    return -1;
}

/* Goes outwards through the input's memory. An axis that is not resized stands in for a direction
 * that the problem lacks, so that rows are always worth the trip. */
static void choose_axes(const tac_resize_problem *problem, tac_resize_params *params)
{
    int direction = 0, spare = TAC_RESIZE_DIRECTIONS - problem->axis_count;
    params->channel_axis = params->directions[0].axis = params->directions[1].axis = -1;
    if (params->is_yuv)
        params->channel_axis = 3 - problem->axes[0] - problem->axes[1];

    for (int level = problem->rank - 1; level >= 0; level--) {
        int axis = problem->order[level];
        bool single = problem->outputs[axis] == 1 && !(problem->flexible_axes >> axis & 1);
        if (place_of(problem, axis) >= 0) {
            params->directions[direction++].axis = axis;
        } else if (single || axis == params->channel_axis) {
            continue;
        } else if (direction == 0 && params->channel_axis < 0 &&
                   (!spare || is_narrow(problem, axis))) {
            params->channel_axis = axis;
        } else if (spare) {
            params->directions[direction++].axis = axis;
            spare--;
        }
    }
}

/* At least as many taps as one output has. */
static int64_t most_taps(const tac_sampling *how, int64_t inputs, int64_t outputs)
{
    int64_t width = tac_filter_width(how->filter);
    if (!tac_filter_stretches(how))
        return width;
    double stretched = how->scale > 0
                           ? (double)width / how->scale
                           : (double)inputs * (double)width / (double)tac_max64(outputs, 1);
    return tac_min64(inputs,
                     tac_max64(stretched < INT32_MAX ? (int64_t)stretched : INT32_MAX, width) + 2);
}

void tac_resize_choose(const tac_resize_problem *problem, tac_resize_params *params)
{
    choose_axes(problem, params);
    for (int i = 0; i < TAC_RESIZE_DIRECTIONS; i++) {
        tac_resize_direction *d = &params->directions[i];
        d->place = place_of(problem, d->axis);
        d->how =
            d->place < 0 ? (tac_sampling){.filter = TAC_RESIZE_NEAREST} : problem->how[d->place];
    }
    const tac_resize_direction *columns = &params->directions[TAC_RESIZE_COLUMNS],
                               *rows = &params->directions[TAC_RESIZE_ROWS];
    params->narrow = is_narrow(problem, params->channel_axis);
    /* After a quarter turn, a row-major result is best written by blocks. */
    params->least_band = rows->axis > columns->axis && params->narrow ? TURNED_BAND : 1;
    if (params->ceiling > 0 && problem->axis_count == 2) {
        params->columns_first = columns->place == 0;
        params->rows_first = !params->columns_first;
    }
    if (params->columns_first) {
        int64_t taps =
            most_taps(&rows->how, problem->inputs[rows->axis], problem->outputs[rows->axis]);
        params->ring_rows =
            problem->flexible_axes ? MOST_RING_ROWS : tac_clamp64(taps, 1, MOST_RING_ROWS);
    } else if (params->narrow && problem->dtype == TAC_F32 && !params->is_yuv &&
               params->ceiling == 0 && rows->how.filter != TAC_RESIZE_NEAREST &&
               !tac_filter_stretches(&rows->how)) {
        params->ring_rows = tac_filter_width(rows->how.filter);
    }
}

/* The same for all outputs together. It never falls as `outputs` grows. */
static int64_t most_weights(const tac_sampling *how, int64_t inputs, int64_t outputs)
{
    if (!tac_filter_stretches(how) || how->scale > 0)
        return tac_times(most_taps(how, inputs, outputs), outputs);
    return tac_times(tac_max64(inputs, outputs), tac_filter_width(how->filter)) + 2 * outputs;
}

/* Takes `rows` rows of floats, each on a cache line and with its slack. */
static int64_t take(int64_t *used, int64_t floats, int64_t rows)
{
    int64_t at = *used;
    *used += tac_times(tac_round_up(floats, TAC_RESIZE_SLACK) + TAC_RESIZE_SLACK, rows);
    return at;
}

tac_resize_scratch tac_lay_out_resize_scratch(const tac_step *step) TAC_RT
{
    const tac_resize_params *params = step->params;
    const tac_view *input = tac_resize_input(step), *result = step->operands;
    tac_resize_scratch s = {.end = tac_map_scratch_floats(params->epilogue)};
    for (int i = 0; i < TAC_RESIZE_DIRECTIONS; i++) {
        const tac_resize_direction *d = &params->directions[i];
        int64_t outputs = tac_size_along(result, d->axis);
        s.firsts[i] = take(&s.end, outputs, 1);
        s.weights[i] =
            take(&s.end, most_weights(&d->how, tac_size_along(input, d->axis), outputs), 1);
    }

    int columns = params->directions[TAC_RESIZE_COLUMNS].axis;
    int64_t channels = tac_size_along(result, params->channel_axis);
    int64_t pixel = params->narrow ? 1 : channels;
    int64_t lanes = params->is_yuv ? 3 : params->narrow ? TAC_RESIZE_NARROW : 1;
    int64_t length = tac_times(tac_size_along(result, columns), pixel);
    int64_t band = tac_max64(tac_times(length, params->least_band), TAC_RESIZE_BAND);
    s.row = take(&s.end, tac_times(tac_size_along(input, columns), pixel), lanes);
    s.band = take(&s.end, band, lanes);
    s.pixels = take(&s.end, band, params->narrow ? channels : 0);
    s.ring = take(&s.end, length, params->ring_rows * lanes);
    return s;
}
