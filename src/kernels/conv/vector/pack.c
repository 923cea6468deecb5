/* Lays weights out as the panels of conv.h: once if they are constant, else in a step. */
#include "kernels/conv/conv.h"
#include "kernels/map/vector/planes.h"

static void prepare_pack(tac_step *step) TAC_RT
{
    step->tasks = tac_count_axes(step->operands, 0, step->operands->rank - 2);
}

static void copy_narrow(char *to, int64_t width, const tac_plane *from, int64_t rows,
                        int64_t columns)
{
    for (int64_t row = 0; row < rows; row++) {
        for (int64_t column = 0; column < columns; column++) {
            int64_t at = row * from->row_stride + column * from->column_stride;
            if (tac_item_size(from->dtype) == 1)
                to[row * width + column] = from->data[at];
            else
                ((uint16_t *)to)[row * width + column] = ((const uint16_t *)from->data)[at];
        }
    }
}

static void pack_panel(const tac_step *step, const tac_frame *frame, int64_t task)
{
    const tac_view *to = &step->operands[0], *from = &step->operands[1];
    int64_t groups = ((const tac_pack_params *)step->params)->groups;
    int channel = to->rank - 3, last = from->rank - 1;
    int64_t rows = to->dims[channel + 1], width = to->dims[channel + 2];
    int64_t panels = to->dims[channel] / groups, channels = from->dims[channel] / groups;

    int64_t panel = tac_take_digit(&task, to->dims[channel]), first = panel % panels * width;
    int64_t to_at = panel * to->strides[channel];
    int64_t from_at = (panel / panels * channels + first) * from->strides[channel];
    for (int axis = channel - 1; axis >= 0; axis--) {
        int64_t index = tac_take_digit(&task, to->dims[axis]);
        to_at += index * to->strides[axis];
        from_at += index * from->strides[axis];
    }

    char *out = tac_data(frame, to) + to_at * to->item;
    int64_t columns = tac_min64(width, channels - first), run = from->dims[last];
    if (columns < width)
        memset(out, 0, (size_t)(rows * width * to->item));
    for (int64_t row = 0; row < rows; row += run, out += run * width * to->item) {
        int64_t at = from_at, outer = row / run;
        for (int axis = last - 1; axis > channel; axis--)
            at += tac_take_digit(&outer, from->dims[axis]) * from->strides[axis];
        tac_plane plane = {tac_data(frame, from) + at * from->item, from->strides[last],
                           from->strides[channel], from->dtype};
        if (to->dtype == TAC_F32)
            tac_read_plane((float *)out, width, &plane, run, columns);
        else
            copy_narrow(out, width, &plane, run, columns);
    }
}

static void run_pack(const tac_step *step, tac_frame *frame, int64_t begin, int64_t end) TAC_RT
{
    for (int64_t task = begin; task < end; task++)
        pack_panel(step, frame, task);
}

const tac_kernel TAC_ISA(tac_kernel_pack) = {"pack", prepare_pack, run_pack, 0, VEC_LANES};
