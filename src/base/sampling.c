#include "base/sampling.h"

/* NaN gives `low`. */
static double clamp(double x, double low, double high)
{
    return x > low ? (x < high ? x : high) : low;
}

static int64_t clamp_index(int64_t index, int64_t low, int64_t high)
{
    return index < low ? low : index > high ? high : index;
}

/* These two keep libm out of the callback. */
static int64_t round_down(double x)
{
    int64_t whole = (int64_t)x;
    return whole - ((double)whole > x);
}

static int64_t round_up(double x)
{
    return -round_down(-x);
}

/* The ends of TAC_GRID_CROP_AND_RESIZE's region are the centres of the first and last outputs. */
static void lay_crop_grid(tac_sampler *s, double inputs, double outputs, const float *region)
{
    double start = region ? region[0] : 0, end = region ? region[1] : 1;
    s->origin = (outputs > 1 ? start : (start + end) / 2) * (inputs - 1);
    s->span = (end - start) * (inputs - 1);
    s->steps = outputs > 1 ? outputs - 1 : 1;
}

/* `extent` inputs from s->origin become `outputs`; s->span / s->steps starts as the step. */
static void lay_grid(tac_sampler *s, double extent, double outputs)
{
    tac_resize_grid grid = s->how.grid;
    if (grid == TAC_GRID_ASYMMETRIC)
        return;
    if (grid == TAC_GRID_ALIGN_CORNERS || (grid == TAC_GRID_PYTORCH_HALF_PIXEL && outputs == 1)) {
        s->span = extent > 1 ? extent - 1 : 0;
        s->steps = outputs > 1 ? outputs - 1 : 1;
        return;
    }
    if (grid == TAC_GRID_HALF_PIXEL_SYMMETRIC)
        s->origin += (extent - outputs * s->span / s->steps) / 2;
    s->shift = 0.5;
    s->origin -= 0.5;
}

static int64_t count_taps(const tac_sampler *s)
{
    int64_t taps = round_up(tac_filter_width(s->how.filter) * s->stretch);
    if (s->how.filter == TAC_RESIZE_AREA) {
        double edge = s->origin + 0.5;
        bool whole_cells = s->shift > 0 && s->span / s->steps == (double)taps &&
                           s->stretch == (double)taps && edge == (double)round_down(edge);
        taps += !whole_cells;
    }
    return clamp_index(taps, 1, s->high - s->low + 1);
}

void tac_sampler_start(tac_sampler *s, const tac_sampling *how, int64_t inputs, int64_t outputs,
                       const float *region) TAC_RT
{
    bool crop_grid = how->grid == TAC_GRID_CROP_AND_RESIZE;
    double start = 0, end = (double)inputs;
    *s = (tac_sampler){.how = *how, .stretch = 1};
    if (region && !crop_grid) {
        start = clamp(region[0], 0, end);
        end = clamp(region[1], start, end);
    }
    s->low = clamp_index(round_down(start), 0, inputs - 1);
    s->high = clamp_index(round_up(end) - 1, s->low, inputs - 1);
    s->origin = start;
    s->span = s->how.scale > 0 ? 1 : end - start;
    s->steps = s->how.scale > 0 ? s->how.scale : (double)outputs;
    s->running = s->span / s->steps / 2;

    /* The upper limit bounds the time that a scale at odds with the sizes can take. */
    if (tac_filter_stretches(how))
        s->stretch = clamp(s->span / s->steps, how->filter == TAC_RESIZE_AREA ? 1e-6 : 1,
                           2 * (double)inputs);
    if (crop_grid)
        lay_crop_grid(s, (double)inputs, (double)outputs, region);
    else
        lay_grid(s, end - start, (double)outputs);
    s->taps = count_taps(s);
}

static double next_position(tac_sampler *s)
{
    double index = (double)s->next++;
    if (s->how.ties == TAC_TIES_OPENCV && s->span > 0)
        return s->origin + index * (1 / (s->steps / s->span));
    if (s->how.ties == TAC_TIES_PILLOW) {
        double position = s->origin + 0.5 + s->running;
        s->running += s->span / s->steps;
        return (double)round_down(position);
    }
    double position = s->origin + (index + s->shift) * s->span / s->steps;
    /* A file's scale is an f32 near the ratio that was meant. Rounding to f32 finds that ratio's
     * ties, as long as an f32 has bits to spare for the fraction. */
    bool snaps = s->how.filter == TAC_RESIZE_NEAREST && s->how.scale > 0;
    return snaps && position > -1 && position < UINT16_MAX ? (float)position : position;
}

void tac_sampler_skip(tac_sampler *s, int64_t count) TAC_RT
{
    s->next += count;
    for (int64_t i = 0; s->how.ties == TAC_TIES_PILLOW && i < count; i++)
        s->running += s->span / s->steps;
}

static int64_t nearest(double position, tac_resize_rounding rounding)
{
    switch (rounding) {
    case TAC_NEAREST_HALF_DOWN:
        return round_up(position - 0.5);
    case TAC_NEAREST_HALF_UP:
        return round_down(position + 0.5);
    case TAC_NEAREST_FLOOR:
        return round_down(position);
    default:
        return round_up(position);
    }
}

/* The weight, not yet normalised, of an input this far from the output. */
static double weigh(const tac_sampler *s, double distance)
{
    if (s->how.filter == TAC_RESIZE_AREA)
        return clamp((s->stretch + 1) / 2 - distance, 0, s->stretch < 1 ? s->stretch : 1);
    double x = distance / s->stretch, a = s->how.cubic_a;
    if (s->how.filter == TAC_RESIZE_LINEAR)
        return x < 1 ? 1 - x : 0;
    if (x <= 1)
        return ((a + 2) * x - (a + 3)) * x * x + 1;
    return x < 2 ? a * (((x - 5) * x + 8) * x - 4) : 0;
}

static int64_t spread(const tac_sampler *s, double position, double reach, float *weights,
                      ptrdiff_t stride)
{
    int64_t begin = round_down(position - reach) + 1, end = round_up(position + reach);
    int64_t first = clamp_index(begin, s->low, s->high + 1 - s->taps), last = first + s->taps - 1;
    if (s->how.filter == TAC_RESIZE_LINEAR && s->stretch == 1 && s->taps == 2 && first == begin) {
        weights[0] = (float)((double)last - position);
        weights[stride] = (float)(position - (double)first);
        return first;
    }
    double total = 0;
    for (int64_t at = begin; at < end; at++) {
        if (s->how.exclude_outside && (at < s->low || at > s->high))
            continue;
        double distance = (double)at - position;
        double weight = weigh(s, distance < 0 ? -distance : distance);
        weights[(clamp_index(at, first, last) - first) * stride] += (float)weight;
        total += weight;
    }
    if (total == 0) {
        weights[(clamp_index(begin, first, last) - first) * stride] = 1;
        return first;
    }
    for (int64_t tap = 0; total != 1 && tap < s->taps; tap++)
        weights[tap * stride] = (float)(weights[tap * stride] / total);
    return first;
}

int64_t tac_sampler_next(tac_sampler *s, float *weights, ptrdiff_t stride) TAC_RT
{
    for (int64_t tap = 0; tap < s->taps; tap++)
        weights[tap * stride] = 0;

    double position = next_position(s);
    if (s->how.grid == TAC_GRID_CROP_AND_RESIZE && !(position >= 0 && position <= (double)s->high))
        return -1;

    double width = tac_filter_width(s->how.filter) * s->stretch;
    double reach = (width + (s->how.filter == TAC_RESIZE_AREA)) / 2;
    position = clamp(position, (double)s->low - reach, (double)s->high + reach);
    if (s->how.filter != TAC_RESIZE_NEAREST)
        return spread(s, position, reach, weights, stride);
    weights[0] = 1;
    return clamp_index(nearest(position, s->how.rounding), s->low, s->high);
}
