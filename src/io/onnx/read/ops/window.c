#include "io/onnx/read/ops/window.h"

#include <inttypes.h>

tac_shape tac_onnx_spatial(tac_value x)
{
    tac_shape whole = tac_shape_of(x), spatial = {0};
    for (int axis = 2; axis < whole.rank; axis++)
        spatial.dims[spatial.rank++] = whole.dims[axis];
    return spatial;
}

tac_shape tac_onnx_with_spatial(tac_dim first, tac_dim second, const tac_shape *spatial)
{
    tac_shape whole = TAC_SHAPE(first, second);
    for (int axis = 0; axis < spatial->rank && whole.rank < TAC_MAX_RANK; axis++)
        whole.dims[whole.rank++] = spatial->dims[axis];
    return whole;
}

tac_value tac_onnx_flatten_spatial(tac_value x)
{
    tac_shape shape = tac_shape_of(x);
    return tac_reshape(x, TAC_SHAPE(shape.dims[0], shape.dims[1],
                                    tac_size_product(x.graph, &shape, 2, shape.rank)));
}

static bool in_range(int64_t value, int64_t least)
{
    return value >= least && value <= INT32_MAX;
}

void tac_onnx_per_axis(onnx_call *c, const char *name, int64_t *values, int count, int64_t least)
{
    onnx_list list = tac_onnx_ints(c, -1, name);
    bool good = list.count == count;
    for (int i = 0; i < list.count; i++)
        good = good && in_range(list.items[i], least);
    if (list.count && !good)
        tac_onnx_fail(c, TAC_ERR_FORMAT, "its %s must be %d numbers from %" PRId64 " to %d", name,
                      count, least, INT32_MAX);
    for (int i = 0; i < count; i++)
        values[i] = good ? list.items[i] : least;
}

onnx_window tac_onnx_window(onnx_call *c, tac_shape size)
{
    if (size.rank < 1 || size.rank > TAC_MAX_SPATIAL)
        tac_onnx_fail(c, TAC_ERR_UNSUPPORTED, "its window has %d axes; 1 to %d are supported",
                      size.rank, TAC_MAX_SPATIAL);
    for (int axis = 0; axis < size.rank; axis++)
        if (!in_range(size.dims[axis], 1))
            tac_onnx_fail(c, TAC_ERR_SHAPE, "its window's sizes must be fixed, from 1 to %d",
                          INT32_MAX);
    if (!tac_onnx_ok(c))
        return (onnx_window){0};

    onnx_window window = {.size = size};
    int64_t pads[2 * TAC_MAX_SPATIAL] = {0};
    tac_onnx_per_axis(c, "strides", window.stride, size.rank, 1);
    tac_onnx_per_axis(c, "dilations", window.dilation, size.rank, 1);
    tac_onnx_per_axis(c, "pads", pads, 2 * size.rank, 0);
    for (int axis = 0; axis < size.rank; axis++) {
        window.before[axis] = pads[axis];
        window.after[axis] = pads[size.rank + axis];
    }
    for (int axis = 0; axis < size.rank; axis++)
        if (tac_onnx_sliding(&window, axis).span > INT32_MAX)
            tac_onnx_fail(c, TAC_ERR_LIMIT, "its window spans over %d elements", INT32_MAX);
    return tac_onnx_ok(c) ? window : (onnx_window){0};
}

onnx_window tac_onnx_filter_window(onnx_call *c, tac_value filter)
{
    tac_shape size = tac_onnx_spatial(filter);
    onnx_list stated = tac_onnx_ints(c, -1, "kernel_shape");
    if (stated.count > 0 &&
        (stated.count != size.rank ||
         memcmp(stated.items, size.dims, (size_t)size.rank * sizeof(tac_dim)) != 0))
        tac_onnx_fail(c, TAC_ERR_SHAPE, "its kernel_shape is not that of its filter");
    return tac_onnx_window(c, size);
}

onnx_window tac_onnx_auto_pad(onnx_call *c, onnx_window window)
{
    static const tac_padding paddings[] = {TAC_PADDING_EXPLICIT, TAC_PADDING_EXPLICIT,
                                           TAC_PADDING_SAME_UPPER, TAC_PADDING_SAME_LOWER};
    int automatic =
        tac_onnx_choice(c, "auto_pad", ONNX_CHOICES("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"));
    for (int axis = 0; automatic && axis < window.size.rank; axis++)
        if (window.before[axis] != 0 || window.after[axis] != 0)
            tac_onnx_fail(c, TAC_ERR_FORMAT, "it has both pads and auto_pad, and needs just one");
    window.padding = paddings[automatic];
    return window;
}

tac_sliding tac_onnx_sliding(const onnx_window *window, int axis)
{
    return tac_sliding_of(window->size.dims[axis], window->dilation[axis], window->stride[axis]);
}

tac_shape tac_onnx_window_counts(tac_graph *g, const onnx_window *window, const tac_shape *image)
{
    tac_shape counts = {.rank = window->size.rank};
    for (int axis = 0; axis < counts.rank; axis++) {
        tac_dim padded =
            tac_dim_add(g, image->dims[axis], window->before[axis] + window->after[axis]);
        counts.dims[axis] = tac_windows_in(g, tac_onnx_sliding(window, axis), padded);
    }
    return counts;
}

/* For each element of `shape`, in order: its position along `axis`, times `step`. */
static tac_value positions(tac_graph *g, const tac_shape *shape, int axis, int64_t step)
{
    tac_value line = tac_iota(g, shape->dims[axis]);
    line = tac_mul(line, tac_onnx_size_like(line, step));
    return tac_broadcast(tac_vector_along(line, axis, shape->rank), *shape);
}

tac_value tac_onnx_tap_places(tac_graph *g, const onnx_window *window, const tac_shape *counts,
                              int axis)
{
    tac_value taps = positions(g, &window->size, axis, window->dilation[axis]);
    tac_value starts = positions(g, counts, axis, window->stride[axis]);
    taps = tac_sub(taps, tac_onnx_size_like(taps, window->before[axis]));
    return tac_add(tac_vector_along(taps, 0, 2), tac_vector_along(starts, 1, 2));
}
