/* The kernel of filter.h. A task is a band of rows of one picture, and is worked through in
 * segments of columns, so that the window's rows stay in the nearest cache.
 *
 * Channels that lie within a pixel in the input stay there. Otherwise each is a picture. */
#include "kernels/filter/vector/runs.h"
#include "kernels/loops.h"
#include "kernels/map/vector/planes.h"

enum { ROWS = TAC_FILTER_ROWS, COLUMNS = TAC_FILTER_COLUMNS };
enum { CACHE_BYTES = 512 << 10, WINDOW_BYTES = 24 << 10, CACHE_LINE = 64 };
enum { SHORTEST_SEGMENT = 320, LEAST_BAND = 64, AHEAD = 4 };

/* Where each part of the scratch begins, in bytes. The epilogue's own comes first. */
typedef struct filter_scratch {
    int64_t pitch; /* Of the rows in the working type. */
    int64_t tables, floats, lines, end;
} filter_scratch;

/* The rows in the working type that come before the ring. Each direction has one of fill. A line's
 * left border lies at the end of the row above, which has room for it. */
enum { FILL_ROWS, GROUPED_LINE = 2, RESULT_ROW, LINES = 5, RING = LINES + 4 };

typedef struct filter_plan {
    int64_t pixel; /* Elements in one, as they are worked on. */
    int64_t segment, band_rows, bands;
    bool reads_in_place, writes_in_place; /* Rows lie together, and are long enough for runs. */
    bool is_large;                        /* Too large to be in the cache already. */
    filter_scratch scratch;
    tac_loops pictures;
} filter_plan;

/* One worker's share of a call, and the segment that it is at. */
typedef struct filterer {
    const tac_step *step;
    const tac_filter_params *params;
    const filter_plan *plan;
    const tac_worker *worker;
    const tac_view *input;
    int row_axis;
    tac_combiner combine;
    int64_t pixel_bytes;
    int64_t offsets[TAC_MAX_LOOP_OPERANDS]; /* Of the picture. */

    /* Tables of runs. The rows' holds its ring twice over, so any window of it lies together. */
    const char **rows, **columns;
    int64_t *borders; /* Where in a line each column outside the input is copied from. */
    float *floats;

    int64_t first, count;  /* The result's columns. */
    int64_t low, inputs;   /* The input's. */
    int64_t before, after; /* The line's others. */
} filterer;

static const tac_view *input_of(const tac_step *step)
{
    return &step->operands[step->operand_count - 1];
}

static int64_t ring_rows(const tac_filter_params *params)
{
    return params->passes[ROWS].size + params->batch - 1;
}

/* The elements that a segment should have. */
static int64_t segment_elements(const tac_filter_params *params)
{
    int64_t rows = params->batch > 1 ? 12 : ring_rows(params) + 2;
    return tac_max64(WINDOW_BYTES / rows / tac_item_size(params->working), SHORTEST_SEGMENT);
}

static filter_scratch lay_out_scratch(const tac_step *step)
{
    const tac_filter_params *params = step->params;
    int64_t width = params->passes[COLUMNS].size;
    int64_t channels = step->operands->dims[step->operands->rank - 1];
    int64_t elements =
        tac_round_up(segment_elements(params) + tac_times(4 * width, channels), CACHE_LINE) +
        CACHE_LINE;
    filter_scratch s = {.pitch = elements * tac_item_size(params->working)};
    s.pitch |= CACHE_LINE; /* Rows then fall in different sets of the cache. */
    s.tables = tac_map_scratch_floats(params->epilogue) * (int64_t)sizeof(float);
    int64_t entries = 2 * ring_rows(params) + (2 * params->batch + 1) * width;
    s.floats = s.tables + tac_round_up(entries * (int64_t)sizeof(int64_t), CACHE_LINE);
    s.lines = s.floats + elements * (int64_t)sizeof(float);
    s.end = s.lines + tac_times(RING + ring_rows(params), s.pitch);
    return s;
}

static bool lies_together(const tac_view *view, int64_t pixel)
{
    const int64_t *strides = view->strides + view->rank - 2;
    return strides[0] == pixel && (pixel == 1 || strides[1] == 1);
}

static void bind_filter(const tac_step *step, tac_kernel_call *call) TAC_RT
{
    const tac_filter_params *params = step->params;
    const tac_view *input = input_of(step), *result = step->operands;
    filter_plan *plan = tac_plan_of(step);
    int row_axis = tac_filter_axis(input->rank, ROWS), channel_axis = row_axis + 2;
    bool interleaved =
        tac_abs64(input->strides[channel_axis]) < tac_abs64(input->strides[row_axis + 1]);
    plan->pixel = interleaved ? input->dims[channel_axis] : 1;
    tac_plan_loops(&plan->pictures, step->operands, step->operand_count,
                   ~((interleaved ? 7U : 3U) << row_axis));
    plan->scratch = lay_out_scratch(step);

    int64_t columns = result->dims[row_axis + 1], rows = result->dims[row_axis];
    int64_t widest =
        tac_max64(segment_elements(params) / plan->pixel, 2 * params->passes[COLUMNS].size);
    plan->segment = tac_ceil_div(columns, tac_ceil_div(columns, widest));
    int64_t last = columns - (columns - 1) / plan->segment * plan->segment;
    bool long_enough = last * plan->pixel >= SHORTEST_RUN;
    plan->reads_in_place = long_enough && lies_together(input, plan->pixel) &&
                           (input->dtype == TAC_F32 ||
                            (input->dtype == TAC_U8 && params->scale == (float)(int)params->scale));
    plan->writes_in_place = long_enough && params->only_stores &&
                            lies_together(result, plan->pixel) &&
                            (params->rounds || result->dtype == TAC_F32);

    plan->is_large = tac_count_axes(input, 0, input->rank) * input->item > CACHE_BYTES;
    plan->band_rows = tac_max64(LEAST_BAND, 8 * params->passes[ROWS].size);
    plan->bands = tac_ceil_div(rows, plan->band_rows);
    call->tasks = tac_loop_count(&plan->pictures, 0) * plan->bands;
    int64_t pairs =
        params->passes[ROWS].size / (2 * params->batch) + params->passes[COLUMNS].pairs.count;
    call->cost *= (pairs + 4) * tac_item_size(params->working);
    call->cost /= BVEC_BYTES;
}

static char *line_at(const filterer *f, int64_t index)
{
    return f->worker->scratch + f->plan->scratch.lines + index * f->plan->scratch.pitch;
}

/* A row of an operand from a column on, as pixels by channels, or as one row if it can be. */
TAC_INLINE tac_plane plane_of(const filterer *f, int operand, int64_t row, int64_t column)
{
    const tac_view *view = &f->step->operands[operand];
    const int64_t *strides = view->strides + f->row_axis;
    int64_t at = f->offsets[operand] + row * strides[0] + column * strides[1];
    bool planar = f->plan->pixel == 1;
    return (tac_plane){tac_data_at(f->worker, view, at), planar ? 0 : strides[1],
                       strides[planar ? 1 : 2], view->dtype};
}

static void convert(char *to, tac_dtype to_type, const void *from, tac_dtype from_type,
                    int64_t count, float factor)
{
    TAC_ISA(tac_convert_run)(to, to_type, from, from_type, count, factor);
}

/* The segment's part of a row, in the working type: where it lies, or else in `slot`. */
static const char *fetch_row(const filterer *f, int64_t row, char *slot)
{
    const tac_filter_params *params = f->params;
    int64_t pixel = f->plan->pixel, count = f->inputs * pixel;
    row = tac_padded_source(params->border, row, f->input->dims[f->row_axis]);
    if (row < 0)
        return line_at(f, FILL_ROWS + ROWS);
    tac_plane from = plane_of(f, f->step->operand_count - 1, row, f->low);
    if (!f->plan->reads_in_place) {
        float *floats = params->working == TAC_F32 ? (float *)slot : f->floats;
        tac_read_plane(floats, pixel, &from, pixel > 1 ? f->inputs : 1, pixel > 1 ? pixel : count);
        from = (tac_plane){(char *)floats, .dtype = TAC_F32};
    }
    if (from.dtype == params->working)
        return from.data;
    convert(slot, params->working, from.data, from.dtype, count, params->scale);
    return slot;
}

/* The hardware would not follow a segment from row to row. It is inline, as gcc drops a call that
 * does no more than this. */
TAC_INLINE void fetch_ahead(const filterer *f, int operand, int64_t row, int64_t column,
                            int64_t count)
{
    const tac_view *view = &f->step->operands[operand];
    if (row + AHEAD < 0 || row + AHEAD >= view->dims[f->row_axis])
        return;
    const char *data = plane_of(f, operand, row + AHEAD, column).data;
    for (int64_t at = 0, end = count * f->plan->pixel * view->item; at < end; at += CACHE_LINE)
        __builtin_prefetch(data + at);
}

static void open_segment(filterer *f, int64_t first)
{
    int64_t width = f->params->passes[COLUMNS].size, reach = width / 2, bytes = f->pixel_bytes;
    int64_t columns = f->input->dims[f->row_axis + 1], start = f->step->sizes[COLUMNS] + first;
    f->first = first;
    f->count = tac_min64(f->plan->segment, f->step->operands->dims[f->row_axis + 1] - first);
    f->low = tac_max64(start - reach, 0);
    f->inputs = tac_min64(start + f->count + reach, columns) - f->low;
    f->before = f->low - (start - reach);
    f->after = f->count + 2 * reach - f->before - f->inputs;

    for (int64_t i = 0; i < f->before + f->after; i++) {
        int64_t place = i - f->before + (i < f->before ? 0 : columns);
        f->borders[i] = (tac_padded_source(f->params->border, place, columns) - f->low) * bytes;
    }
    for (int64_t line = 0; line < f->params->batch; line++) {
        const char **runs = f->columns + 2 * width * line;
        for (int64_t tap = 0; tap < width; tap++) {
            runs[tap] = line_at(f, LINES + line) + (tap - f->before) * bytes;
            runs[width + tap] = line_at(f, GROUPED_LINE) + tap * bytes;
        }
    }
}

static void add_borders(const filterer *f, char *line)
{
    const char *fill =
        f->params->border == TAC_PAD_CONSTANT ? line_at(f, FILL_ROWS + COLUMNS) : NULL;
    const int64_t bytes = f->pixel_bytes, before = f->before, count = before + f->after;
    for (int64_t i = 0; i < count; i++) {
        char *to = line + (i - before + (i < before ? 0 : f->inputs)) * bytes;
        const char *from = fill ? fill : line + f->borders[i];
        for (int64_t at = 0; at < bytes; at++)
            to[at] = from[at];
    }
}

static void run_epilogue(const filterer *f, int64_t row, const float *values)
{
    const tac_map_program *program = f->params->epilogue;
    int64_t pixel = f->plan->pixel;
    tac_plane planes[TAC_MAP_MAX_OPERANDS + 1];
    for (int i = 0; i < program->operand_count; i++)
        planes[i] = plane_of(f, i, row, f->first);
    planes[program->operand_count] = (tac_plane){(char *)values, pixel, 1, TAC_F32};
    tac_map_plane(program, planes, pixel > 1 ? f->count : 1, pixel > 1 ? pixel : f->count,
                  f->worker);
}

/* Takes a row from the working type to the result's, by way of f32 unless it need not. */
static void finish_row(const filterer *f, int64_t row, char *result)
{
    const tac_filter_params *params = f->params;
    int64_t count = f->count * f->plan->pixel;
    char *values = line_at(f, RESULT_ROW), *floats = (char *)f->floats;
    tac_dtype dtype = params->working;
    float gain = params->gain;
    if (params->rounds) {
        char *bytes = result ? result : line_at(f, GROUPED_LINE);
        if (dtype != TAC_F32 && !params->keeps_levels) {
            convert(floats, TAC_F32, values, dtype, count, 1);
            values = floats;
            dtype = TAC_F32;
        }
        if (dtype == TAC_U8)
            bytes = values;
        else
            convert(bytes, TAC_U8, values, dtype, count, gain);
        if (result)
            return;
        values = bytes;
        dtype = TAC_U8;
        gain = 1;
    }
    convert(result ? result : floats, TAC_F32, values, dtype, count, gain);
    if (!result)
        run_epilogue(f, row, f->floats);
}

static void make_row(const filterer *f, int64_t row, int64_t line)
{
    const tac_filter_params *params = f->params;
    const tac_filter_pass *pass = &params->passes[COLUMNS];
    const char *const *runs = f->columns + 2 * pass->size * line;
    if (pass->group > 1)
        f->combine.pairs(line_at(f, GROUPED_LINE), runs, &pass->grouping,
                         (f->count + pass->size - pass->group) * f->pixel_bytes);
    char *result = f->plan->writes_in_place ? plane_of(f, 0, row, f->first).data : NULL;
    if (result && f->plan->is_large)
        fetch_ahead(f, 0, row, f->first, f->count);
    bool is_final = result && params->keeps_levels && params->working == f->step->operands->dtype;
    f->combine.pairs(is_final ? result : line_at(f, RESULT_ROW), runs, &pass->pairs,
                     f->count * f->pixel_bytes);
    if (!is_final)
        finish_row(f, row, result);
}

static void make_batch(const filterer *f, int64_t first_row, int64_t rows,
                       const char *const *window)
{
    const tac_filter_pass *pass = &f->params->passes[ROWS];
    int64_t bytes = f->inputs * f->pixel_bytes;
    if (f->params->batch > 1)
        f->combine.fours(line_at(f, LINES), f->plan->scratch.pitch, window, pass, bytes);
    else
        f->combine.pairs(line_at(f, LINES), window, &pass->pairs, bytes);
    for (int64_t line = 0; line < rows; line++)
        add_borders(f, line_at(f, LINES + line));
    for (int64_t line = 0; line < rows; line++)
        make_row(f, first_row + line, line);
}

static void make_segment(const filterer *f, int64_t first_row, int64_t rows)
{
    int64_t slots = ring_rows(f->params), batch = f->params->batch, slot = 0;
    int64_t top = f->step->sizes[ROWS] + first_row - f->params->passes[ROWS].size / 2;
    for (int64_t done = 0, fetched = 0; done < rows; done += batch) {
        for (; fetched < done + slots; fetched++) {
            if (f->plan->reads_in_place && f->plan->is_large)
                fetch_ahead(f, f->step->operand_count - 1, top + fetched, f->low, f->inputs);
            f->rows[slot] = f->rows[slot + slots] =
                fetch_row(f, top + fetched, line_at(f, RING + slot));
            slot = slot + 1 < slots ? slot + 1 : 0;
        }
        make_batch(f, first_row + done, tac_min64(batch, rows - done), f->rows + slot);
    }
}

static void make_fill_row(const filterer *f, int direction)
{
    int64_t count = (f->plan->scratch.lines - f->plan->scratch.floats) / (int64_t)sizeof(float);
    for (int64_t i = 0; i < count; i += VEC_LANES)
        vec_store(f->floats + i, vec_splat(f->params->fills[direction]));
    convert(line_at(f, FILL_ROWS + direction), f->params->working, f->floats, TAC_F32, count, 1);
}

static void run_filter(const tac_step *step, tac_worker *worker, int64_t begin, int64_t end) TAC_RT
{
    const tac_filter_params *params = step->params;
    const filter_plan *plan = tac_plan_of(step);
    filterer f = {step,
                  params,
                  plan,
                  worker,
                  input_of(step),
                  .row_axis = tac_filter_axis(step->operands->rank, ROWS),
                  .combine = TAC_ISA(tac_choose_combiner)(params->combine, params->working),
                  .pixel_bytes = plan->pixel * tac_item_size(params->working),
                  .borders = (int64_t *)(worker->scratch + plan->scratch.tables),
                  .floats = (float *)(worker->scratch + plan->scratch.floats)};
    f.rows = (const char **)(f.borders + params->passes[COLUMNS].size);
    f.columns = f.rows + 2 * ring_rows(params);
    for (int i = 0; params->border == TAC_PAD_CONSTANT && i < TAC_FILTER_DIRECTIONS; i++)
        make_fill_row(&f, i);

    const int64_t *dims = step->operands->dims + f.row_axis;
    for (int64_t task = begin; task < end; task++) {
        int64_t picture = task, row = tac_take_digit(&picture, plan->bands) * plan->band_rows;
        tac_loop_offsets(&plan->pictures, 0, picture, f.offsets);
        for (int64_t column = 0; column < dims[COLUMNS]; column += plan->segment) {
            open_segment(&f, column);
            make_segment(&f, row, tac_min64(plan->band_rows, dims[ROWS] - row));
        }
    }
}

static int64_t filter_scratch_bytes(const tac_step *step) TAC_RT
{
    return lay_out_scratch(step).end;
}

TAC_VECTOR_KERNEL(filter, .plan_bytes = sizeof(filter_plan), .scratch_bytes = filter_scratch_bytes,
                  .bind = bind_filter, .variants = TAC_ONE_VARIANT(run_filter));
