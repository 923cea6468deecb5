/* Lays weights out as the panels of conv.h: once if they are constant, else in a step. A task is a
 * panel. */
#include "kernels/conv/winograd.h"
#include "kernels/loops.h"
#include "kernels/map/vector/planes.h"

enum { PACKED, WEIGHTS };

typedef struct panel {
    char *to;
    const char *from;
    int64_t columns; /* Channels that it holds. */
} panel;

static int channel_axis(const tac_step *step)
{
    return step->operands[PACKED].rank - 1;
}

static int64_t panels_in_group(const tac_step *step)
{
    const tac_conv_method *method = step->params;
    return tac_ceil_div(step->operands[WEIGHTS].dims[channel_axis(step)] / method->groups,
                        method->width);
}

static void bind_pack(const tac_step *step, tac_kernel_call *call) TAC_RT
{
    const tac_conv_method *method = step->params;
    call->tasks = tac_count_axes(step->operands, 0, channel_axis(step)) * method->groups *
                  panels_in_group(step);
}

static panel locate_panel(const tac_step *step, const tac_worker *worker, int64_t task,
                          int64_t rows)
{
    const tac_conv_method *method = step->params;
    const tac_view *to = &step->operands[PACKED], *from = &step->operands[WEIGHTS];
    int channel = channel_axis(step);
    int64_t panels = panels_in_group(step), channels = from->dims[channel] / method->groups;
    int64_t number = tac_take_digit(&task, method->groups * panels);
    int64_t first = number % panels * method->width;
    int64_t to_at = (number * rows + step->sizes[TAC_PACK_DEPTH_BEFORE]) * method->width;
    int64_t from_at = (number / panels * channels + first) * from->strides[channel];
    for (int axis = channel - 1; axis >= 0; axis--) {
        int64_t index = tac_take_digit(&task, to->dims[axis]);
        to_at += index * to->strides[axis];
        from_at += index * from->strides[axis];
    }
    return (panel){tac_data_at(worker, to, to_at), tac_data_at(worker, from, from_at),
                   tac_min64(method->width, channels - first)};
}

static void copy_panels(const tac_step *step, const tac_worker *worker, int64_t begin, int64_t end)
{
    const tac_view *to = &step->operands[PACKED], *from = &step->operands[WEIGHTS];
    int channel = channel_axis(step), last = from->rank - 1;
    int64_t rows = tac_count_axes(from, channel + 1, from->rank), innermost = from->dims[last];
    int64_t width = ((const tac_conv_method *)step->params)->width;
    for (int64_t task = begin; task < end; task++) {
        panel p = locate_panel(step, worker, task, step->sizes[TAC_PACK_DEPTH]);
        if (p.columns < width)
            memset(p.to, 0, (size_t)(rows * width * to->item));
        for (int64_t row = 0; row < rows; row += innermost, p.to += innermost * width * to->item) {
            int64_t at = 0, outer = row / innermost;
            for (int axis = last - 1; axis > channel; axis--)
                at += tac_take_digit(&outer, from->dims[axis]) * from->strides[axis];
            tac_plane plane = {(char *)p.from + at * from->item, from->strides[last],
                               from->strides[channel], from->dtype};
            if (to->dtype == TAC_F32)
                tac_read_plane((float *)p.to, width, &plane, innermost, p.columns);
            else
                for (int64_t i = 0; i < innermost; i++)
                    tac_copy_row(p.to + i * width * to->item, 1, tac_plane_from(plane, i, 0).data,
                                 plane.column_stride, p.columns, to->item);
        }
    }
}

/* What each tap adds to each point: its power of the point, over the value there of the polynomial
 * that vanishes at all the others. */
typedef struct tap_factors {
    float of[TAC_WINOGRAD_MOST_POINTS][TAC_WINOGRAD_MOST_POINTS];
} tap_factors;

static double point_at(int points, int i)
{
    return i == 0 ? 0 : tac_winograd_point(points, (i - 1) / 2) * (i % 2 ? 1.0 : -1.0);
}

static tap_factors find_factors(int points, int taps)
{
    tap_factors factors = {0};
    factors.of[points - 1][taps - 1] = 1;
    for (int i = 0; i < points - 1; i++) {
        double factor = 1;
        for (int other = 0; other < points - 1; other++)
            factor /= other == i ? 1 : point_at(points, i) - point_at(points, other);
        for (int tap = 0; tap < taps; tap++, factor *= point_at(points, i))
            factors.of[i][tap] = (float)factor;
    }
    return factors;
}

TAC_INLINE vec value_at(const float *factors, const vec *taps, int count)
{
    vec sum = vec_zero();
    for (int tap = 0; tap < count; tap++)
        sum = vec_fma(taps[tap], vec_splat(factors[tap]), sum);
    return sum;
}

/* A vector of channels' weights for one of their bundle's inputs, as [column][row]. */
static void gather_taps(vec (*taps)[TAC_WINOGRAD_MOST_POINTS], const tac_step *step,
                        const tac_worker *worker, int64_t channel, int64_t input)
{
    const tac_winograd_method *method = &((const tac_conv_method *)step->params)->winograd;
    const tac_view *from = &step->operands[WEIGHTS];
    int last = from->rank - 1;
    int64_t rows = last > 2 ? from->dims[1] : 1, columns = from->dims[last - 1];
    int64_t group = channel / method->outputs * method->outputs +
                    input / from->dims[last] * method->group_outputs;
    int64_t first = tac_max64(group - channel, 0);
    int64_t end =
        tac_min64(tac_min64(group + method->group_outputs, from->dims[0]) - channel, VEC_LANES);
    const float *weights = (const float *)tac_data(worker, from);
    int64_t start = channel * from->strides[0] + input % from->dims[last] * from->strides[last];
    for (int64_t x = 0; x < columns; x++) {
        for (int64_t y = 0; y < rows; y++) {
            int64_t at = start + y * from->strides[1] + x * from->strides[last - 1];
            taps[x][y] = vec_zero();
            for (int64_t lane = first; lane < end; lane++)
                taps[x][y][lane] = weights[at + lane * from->strides[0]];
        }
    }
}

/* From f32 [output, taps..., input] to the panels of winograd.h. Here a task is one vector wide. */
static void transform_panels(const tac_step *step, const tac_worker *worker, int64_t begin,
                             int64_t end)
{
    enum { MOST = TAC_WINOGRAD_MOST_POINTS };
    const tac_winograd_method *method = &((const tac_conv_method *)step->params)->winograd;
    tac_winograd_form form = tac_winograd_forms[method->form];
    int rows = form.down > 1 ? form.taps : 1;
    tap_factors down = find_factors(form.down, rows), across = find_factors(form.across, form.taps);
    for (int64_t channel = begin * VEC_LANES; channel < end * VEC_LANES; channel += VEC_LANES) {
        int64_t column = channel % method->outputs % (2 * VEC_LANES), first = channel - column;
        int64_t width =
            tac_winograd_width(method, first, step->operands[WEIGHTS].dims[0], VEC_LANES);
        float *to = (float *)tac_data(worker, &step->operands[PACKED]) +
                    first * form.down * form.across * method->inputs + column;
        for (int64_t input = 0; input < method->inputs; input++, to += width) {
            vec taps[MOST][MOST], line[MOST];
            gather_taps(taps, step, worker, channel, input);
            for (int y = 0; y < form.down; y++) {
                for (int x = 0; x < form.taps; x++)
                    line[x] = value_at(down.of[y], taps[x], rows);
                for (int x = 0; x < form.across; x++)
                    vec_store(to + (x * form.down + y) * method->inputs * width,
                              value_at(across.of[x], line, form.taps));
            }
        }
    }
}

static void run_pack(const tac_step *step, tac_worker *worker, int64_t begin, int64_t end) TAC_RT
{
    if (((const tac_conv_method *)step->params)->winograd.inputs > 0)
        transform_panels(step, worker, begin, end);
    else
        copy_panels(step, worker, begin, end);
}

TAC_VECTOR_KERNEL(pack, .bind = bind_pack, .variants = TAC_ONE_VARIANT(run_pack));
