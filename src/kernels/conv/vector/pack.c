/* Lays weights out as the panels of conv.h: once if they are constant, else in a step. A task is a
 * panel. */
#include "kernels/conv/conv.h"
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

/* Three taps become four points: G g, for Winograd's F(2, 3). */
static void to_points(float *points, int64_t apart, const float *taps, int64_t stride)
{
    float first = taps[0], middle = taps[stride], last = taps[2 * stride];
    points[0] = first;
    points[apart] = (first + middle + last) / 2;
    points[2 * apart] = (first - middle + last) / 2;
    points[3 * apart] = last;
}

/* From f32 [output, y, x, input] to 16 sets of panels, one for each point. */
static void transform_panels(const tac_step *step, const tac_worker *worker, int64_t begin,
                             int64_t end)
{
    const int64_t *strides = step->operands[WEIGHTS].strides;
    int64_t inputs = step->operands[WEIGHTS].dims[3], apart = step->operands[PACKED].dims[0] / 16;
    int64_t width = ((const tac_conv_method *)step->params)->width;
    for (int64_t task = begin; task < end; task++) {
        panel p = locate_panel(step, worker, task, inputs);
        for (int64_t input = 0; input < inputs; input++) {
            for (int64_t column = 0; column < p.columns; column++) {
                const float *taps =
                    (const float *)p.from + column * strides[0] + input * strides[3];
                float rows[4 * 3], *points = (float *)p.to + input * width + column;
                for (int x = 0; x < 3; x++)
                    to_points(rows + x, 3, taps + x * strides[2], strides[1]);
                for (int y = 0; y < 4; y++)
                    to_points(points + 4 * y * apart, apart, rows + 3 * y, 1);
            }
        }
    }
}

static void run_pack(const tac_step *step, tac_worker *worker, int64_t begin, int64_t end) TAC_RT
{
    if (((const tac_conv_method *)step->params)->winograd)
        transform_panels(step, worker, begin, end);
    else
        copy_panels(step, worker, begin, end);
}

TAC_VECTOR_KERNEL(pack, .bind = bind_pack, .variants = TAC_ONE_VARIANT(run_pack));
