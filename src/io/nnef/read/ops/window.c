#include "io/nnef/read/ops/window.h"

nnef_window tac_nnef_unit_window(int rank)
{
    tac_shape ones = {rank, {1, 1, 1, 1, 1, 1, 1, 1}}, zeros = {rank, {0}};
    return (nnef_window){ones, ones, ones, zeros, zeros, TAC_PAD_CONSTANT, false};
}

void tac_nnef_read_border(const nnef_call *call, nnef_window *window)
{
    nnef_value border = tac_nnef_argument(call, "border");
    if (border.kind == NNEF_NONE || strcmp(border.text, "constant") == 0)
        window->border = TAC_PAD_CONSTANT;
    else if (strcmp(border.text, "replicate") == 0)
        window->border = TAC_PAD_EDGE;
    else if (strcmp(border.text, "reflect") == 0)
        window->border = TAC_PAD_REFLECT;
    else if (strcmp(border.text, "reflect-even") == 0)
        window->border = TAC_PAD_SYMMETRIC;
    else if (strcmp(border.text, "ignore") == 0)
        window->ignore_border = true;
    else
        tac_nnef_refuse(call,
                        "the border '%.40s' is not 'constant', 'replicate', 'reflect', "
                        "'reflect-even' or 'ignore'",
                        border.text);
}

/* An empty list is fine, and stands for the default. */
static bool has_items(const nnef_call *call, const char *name, int wanted)
{
    uint32_t count = tac_nnef_argument(call, name).count;
    if (count != 0 && count != (uint32_t)wanted)
        tac_nnef_refuse(call, "%s has %u items, but needs %d for this tensor", name, count, wanted);
    return count != 0 && count == (uint32_t)wanted;
}

bool tac_nnef_read_padding(const nnef_call *call, int first, nnef_window *window)
{
    if (!has_items(call, "padding", window->size.rank - first))
        return window->size.rank == first;
    const nnef_value *pair = tac_nnef_argument(call, "padding").items;
    for (int axis = first; axis < window->size.rank; axis++, pair++) {
        window->before.dims[axis] = pair->items[0].integer;
        window->after.dims[axis] = pair->items[1].integer;
    }
    return true;
}

static void read_steps(const nnef_call *call, const char *name, int first, tac_shape *steps)
{
    if (!has_items(call, name, steps->rank - first))
        return;
    tac_shape given = tac_nnef_extents(call, name);
    for (int i = 0; i < given.rank; i++)
        steps->dims[first + i] = given.dims[i];
}

static nnef_window read_geometry(const nnef_call *call, tac_shape size, int first)
{
    nnef_window window = tac_nnef_unit_window(size.rank);
    for (int axis = first; axis < size.rank; axis++) {
        if (size.dims[axis] < 1 || size.dims[axis] > INT32_MAX)
            tac_nnef_refuse(call, "the window needs a fixed size that fits in 32 bits");
        else
            window.size.dims[axis] = size.dims[axis];
    }
    tac_nnef_read_border(call, &window);
    read_steps(call, "stride", first, &window.stride);
    read_steps(call, "dilation", first, &window.dilation);
    for (int axis = first; axis < size.rank; axis++) {
        if (nnef_axis(&window, axis).span > INT32_MAX) {
            tac_nnef_refuse(call, "the dilated window does not fit in 32 bits");
            window.dilation.dims[axis] = 1;
        }
    }
    return window;
}

static void pad_automatically(tac_graph *g, nnef_window *window, int axis, tac_dim size)
{
    tac_resolve_padding(g, nnef_axis(window, axis), size, TAC_PADDING_SAME_UPPER,
                        &window->before.dims[axis], &window->after.dims[axis]);
}

nnef_window tac_nnef_window(const nnef_call *call, tac_value x, tac_shape size, int first)
{
    nnef_window window = read_geometry(call, size, first);
    if (!tac_nnef_read_padding(call, first, &window))
        for (int axis = first; axis < size.rank; axis++)
            pad_automatically(x.graph, &window, axis, tac_dim_of(x, axis));
    return window;
}

/* The forward operation must take a tensor of the size asked for back to the input's. */
static void fit_output(const nnef_call *call, nnef_window *window, int axis, tac_dim in,
                       tac_dim out)
{
    tac_graph *g = call->reader->graph;
    tac_dim spare = tac_dim_sub(g, tac_windows_cover(g, nnef_axis(window, axis), in), out);
    tac_dim after = tac_dim_sub(g, spare, window->before.dims[axis]);
    tac_dim slack = tac_dim_sub(g, window->after.dims[axis], after);
    if (tac_dim_is_fixed(slack) && (slack < 0 || slack >= window->stride.dims[axis]))
        tac_nnef_refuse(call, "output_shape does not agree with the input on axis %d", axis);
    window->after.dims[axis] = after;
}

nnef_window tac_nnef_reverse_window(const nnef_call *call, tac_value x, tac_shape size, int first)
{
    nnef_window window = read_geometry(call, size, first);
    bool automatic = !tac_nnef_read_padding(call, first, &window);
    bool sized = has_items(call, "output_shape", size.rank);
    tac_shape output = tac_nnef_extents(call, "output_shape");
    for (int axis = first; axis < size.rank && (automatic || sized); axis++) {
        tac_dim in = tac_dim_of(x, axis);
        tac_dim out =
            sized ? output.dims[axis] : tac_dim_mul(x.graph, in, window.stride.dims[axis]);
        if (automatic)
            pad_automatically(x.graph, &window, axis, out);
        fit_output(call, &window, axis, in, out);
    }
    return window;
}

static bool is_zero(tac_shape list)
{
    for (int axis = 0; axis < list.rank; axis++)
        if (list.dims[axis] != 0)
            return false;
    return true;
}

/* Each item passed through `bound` with 0, which keeps one sign of it. */
static tac_shape one_sign(tac_graph *g, tac_dim (*bound)(tac_graph *, tac_dim, tac_dim),
                          tac_shape list)
{
    for (int axis = 0; axis < list.rank; axis++)
        list.dims[axis] = bound(g, list.dims[axis], 0);
    return list;
}

static tac_value pad_if_any(tac_value x, tac_shape before, tac_shape after,
                            const tac_pad_options *options)
{
    return is_zero(before) && is_zero(after) ? x : tac_pad(x, before, after, options);
}

/* A border mirrors the whole tensor, so cropping comes second. */
tac_value tac_nnef_apply_padding(tac_value x, nnef_window *window, double value)
{
    tac_graph *g = x.graph;
    tac_pad_options options = {sizeof options, window->border, tac_scalar(x, value)};
    x = pad_if_any(x, one_sign(g, tac_dim_max, window->before),
                   one_sign(g, tac_dim_max, window->after), &options);
    x = pad_if_any(x, one_sign(g, tac_dim_min, window->before),
                   one_sign(g, tac_dim_min, window->after), NULL);
    window->before = window->after = (tac_shape){window->size.rank, {0}};
    return x;
}

bool tac_nnef_is_zero_padding(const tac_graph *g, const nnef_window *window)
{
    int64_t before, after, greatest;
    for (int axis = 0; axis < window->size.rank; axis++) {
        tac_dim_range(g, window->before.dims[axis], &before, &greatest);
        tac_dim_range(g, window->after.dims[axis], &after, &greatest);
        if (before < 0 || after < 0)
            return false;
    }
    return window->border == TAC_PAD_CONSTANT;
}

/* Adds the border elements whose windows would reach the result, and crops that much more. */
static tac_value pad_for_transpose(tac_value x, nnef_window *window)
{
    tac_graph *g = x.graph;
    nnef_window border = *window;
    tac_dim *crops[] = {window->before.dims, window->after.dims};
    tac_dim *extras[] = {border.before.dims, border.after.dims};
    for (int axis = 2; axis < window->size.rank; axis++) {
        int64_t stride = window->stride.dims[axis];
        for (size_t side = 0; side < 2; side++) {
            tac_dim overhang = tac_dim_sub(g, nnef_axis(window, axis).span - 1, crops[side][axis]);
            tac_dim extra = tac_dim_max(g, tac_dim_div(g, overhang, stride), 0);
            extras[side][axis] = extra;
            crops[side][axis] = tac_dim_add(g, crops[side][axis], tac_dim_mul(g, extra, stride));
        }
    }
    return tac_nnef_apply_padding(x, &border, 0);
}

tac_value tac_nnef_conv_transpose(tac_value x, tac_value filter, int64_t groups, nnef_window window)
{
    tac_graph *g = x.graph;
    if (window.border != TAC_PAD_CONSTANT)
        x = pad_for_transpose(x, &window);

    tac_conv_options options = {.size = sizeof options, .groups = groups};
    tac_shape before = one_sign(g, tac_dim_max, window.before);
    tac_shape after = one_sign(g, tac_dim_max, window.after);
    for (int axis = 2; axis < window.size.rank; axis++) {
        options.stride[axis - 2] = window.stride.dims[axis];
        options.dilation[axis - 2] = window.dilation.dims[axis];
        options.pad_before[axis - 2] = before.dims[axis];
        options.pad_after[axis - 2] = after.dims[axis];
        /* What is left of a negative crop adds zeros. */
        before.dims[axis] = tac_dim_sub(g, before.dims[axis], window.before.dims[axis]);
        after.dims[axis] = tac_dim_sub(g, after.dims[axis], window.after.dims[axis]);
    }
    return pad_if_any(tac_conv_transpose(x, filter, &options), before, after, NULL);
}
