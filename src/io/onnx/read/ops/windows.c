/* Convolution, pooling, and the operators that undo them. */
#include "io/onnx/read/ops/window.h"

static tac_conv_options conv_options(onnx_call *c, const onnx_window *window, tac_value bias)
{
    tac_conv_options options = {.size = sizeof options,
                                .bias = bias,
                                .padding = window->padding,
                                .groups = tac_onnx_count(c, "group", 1, 1)};
    memcpy(options.stride, window->stride, sizeof options.stride);
    memcpy(options.dilation, window->dilation, sizeof options.dilation);
    memcpy(options.pad_before, window->before, sizeof options.pad_before);
    memcpy(options.pad_after, window->after, sizeof options.pad_after);
    return options;
}

tac_value tac_onnx_convolve(onnx_call *c, tac_value x, tac_value filter, tac_value bias)
{
    onnx_window window = tac_onnx_auto_pad(c, tac_onnx_filter_window(c, filter));
    tac_conv_options options = conv_options(c, &window, bias);
    return tac_conv(x, filter, &options);
}

static tac_value op_conv(onnx_call *c)
{
    return tac_onnx_convolve(c, c->in[0], c->in[1], tac_onnx_optional(c, 2));
}

/* A depthwise convolution of the past and then the input, whose end is the next call's past. */
static tac_value op_causal_conv(onnx_call *c)
{
    tac_value x = c->in[0], bias = tac_onnx_optional(c, 2), past = tac_onnx_optional(c, 3);
    if (!tac_onnx_has_rank(c, 0, 3, 3) || !tac_onnx_has_rank(c, 1, 3, 3))
        return x;
    int64_t dilation = tac_onnx_count(c, "dilation", 1, 1);
    tac_dim history = tac_dim_mul(c->g, tac_dim_sub(c->g, tac_dim_of(c->in[1], 2), 1), dilation);
    tac_value whole = past.graph ? tac_concat((tac_value[]){past, x}, 2, 2)
                                 : tac_pad(x, TAC_SHAPE(0, 0, history), TAC_SHAPE(0, 0, 0), NULL);
    c->out[1] = tac_narrow(whole, 2, tac_dim_of(x, 2), history);
    tac_value y = tac_dim_of(x, 2) == 0
                      ? x
                      : tac_conv(whole, c->in[1],
                                 TAC_OPTIONS(tac_conv_options, .bias = bias, .dilation = {dilation},
                                             .groups = tac_dim_of(c->in[1], 0)));
    return tac_onnx_choice(c, "activation", ONNX_CHOICES("none", "silu", "swish")) ? tac_silu(y)
                                                                                   : y;
}

static tac_value op_conv_transpose(onnx_call *c)
{
    onnx_window window = tac_onnx_auto_pad(c, tac_onnx_filter_window(c, c->in[1]));
    tac_conv_options options = conv_options(c, &window, tac_onnx_optional(c, 2));
    int rank = window.size.rank;
    tac_onnx_per_axis(c, "output_padding", options.output_padding, rank, 0);
    onnx_list asked = tac_onnx_ints(c, -1, "output_shape");
    if (asked.count && asked.count != rank && asked.count != rank + 2)
        return tac_onnx_fail(c, TAC_ERR_SHAPE, "its output_shape needs %d sizes", rank);

    for (int axis = 0; asked.count && axis < rank; axis++) {
        options.output_size[axis] = asked.items[asked.count - rank + axis];
        if (options.output_size[axis] < 1)
            return tac_onnx_fail(c, TAC_ERR_SHAPE, "its output_shape must be positive");
    }
    /* With a shape, the standard sets any pads aside and crops both ends, the first the more. */
    if (asked.count && options.padding == TAC_PADDING_EXPLICIT)
        options.padding = TAC_PADDING_SAME_LOWER;
    return tac_conv_transpose(c->in[0], c->in[1], &options);
}

static onnx_window pool_window(onnx_call *c)
{
    onnx_list size = tac_onnx_ints(c, -1, "kernel_shape");
    tac_onnx_has_rank(c, 0, size.count + 2, size.count + 2);
    return tac_onnx_window(c, tac_onnx_shape(c, &size));
}

static tac_pool_options pool_options(onnx_call *c, const onnx_window *window)
{
    tac_pool_options options = {.size = sizeof options,
                                .padding = window->padding,
                                .round_up = tac_onnx_int(c, "ceil_mode", 0)};
    memcpy(options.window, window->size.dims, sizeof options.window);
    memcpy(options.stride, window->stride, sizeof options.stride);
    memcpy(options.dilation, window->dilation, sizeof options.dilation);
    memcpy(options.pad_before, window->before, sizeof options.pad_before);
    memcpy(options.pad_after, window->after, sizeof options.pad_after);
    return options;
}

static tac_value op_max_pool(onnx_call *c)
{
    onnx_window window = tac_onnx_auto_pad(c, pool_window(c));
    tac_pool_options options = pool_options(c, &window);
    tac_value x = tac_onnx_from_codes(c->in[0]);
    tac_value maxima = tac_onnx_to_codes(tac_max_pool(x, &options), c->in[0]);
    bool column_major = tac_onnx_int(c, "storage_order", 0);
    if (tac_onnx_wants(c, 1) && tac_graph_error(c->g, NULL) == TAC_OK)
        c->out[1] = tac_onnx_max_pool_indices(x, &window, tac_shape_of(maxima), column_major);
    return maxima;
}

static tac_value op_average_pool(onnx_call *c)
{
    onnx_window window = tac_onnx_auto_pad(c, pool_window(c));
    tac_pool_options options = pool_options(c, &window);
    options.count_padding = tac_onnx_int(c, "count_include_pad", 0);
    return tac_average_pool(c->in[0], &options);
}

static tac_value lp_norm(tac_value x, int64_t p, tac_axes axes)
{
    tac_value powers = tac_pow(tac_abs(x), tac_scalar(x, (double)p));
    return tac_pow(tac_reduce_sum(powers, axes, TAC_KEEP_AXES), tac_scalar(x, 1 / (double)p));
}

static tac_value op_lp_pool(onnx_call *c)
{
    onnx_window window = tac_onnx_auto_pad(c, pool_window(c));
    tac_pool_options options = pool_options(c, &window);
    tac_value x = c->in[0];
    double half = (double)tac_onnx_count(c, "p", 2, 1) / 2;
    if (half == 1)
        return tac_l2_pool(x, &options);
    tac_value roots = tac_l2_pool(tac_pow(tac_abs(x), tac_scalar(x, half)), &options);
    return tac_pow(roots, tac_scalar(x, 1 / half));
}

static tac_axes spatial_axes(onnx_call *c)
{
    tac_onnx_has_rank(c, 0, 2, TAC_MAX_RANK);
    tac_axes axes = tac_onnx_spatial(c->in[0]);
    for (int i = 0; i < axes.rank; i++)
        axes.dims[i] = i + 2;
    return axes;
}

static tac_value global_pool(onnx_call *c)
{
    return c->row->with.reduce(c->in[0], spatial_axes(c), TAC_KEEP_AXES);
}

static tac_value op_global_lp_pool(onnx_call *c)
{
    return lp_norm(c->in[0], tac_onnx_count(c, "p", 2, 1), spatial_axes(c));
}

static tac_value op_max_unpool(onnx_call *c)
{
    tac_graph *g = c->g;
    onnx_window window = pool_window(c);
    onnx_list asked = tac_onnx_dims(c, 2, "output_shape");
    tac_shape shape = tac_shape_of(c->in[0]);
    for (int axis = 0; axis < window.size.rank; axis++) {
        tac_dim covered =
            tac_windows_cover(g, tac_onnx_sliding(&window, axis), shape.dims[axis + 2]);
        shape.dims[axis + 2] = tac_dim_sub(g, covered, window.before[axis] + window.after[axis]);
    }
    if (asked.given)
        shape = tac_onnx_shape(c, &asked);
    tac_value zeros = tac_broadcast(tac_scalar(c->in[0], 0),
                                    TAC_SHAPE(tac_size_product(g, &shape, 0, shape.rank)));
    tac_value filled =
        tac_scatter_elements(zeros, tac_vector_along(c->in[1], 0, 1),
                             tac_vector_along(c->in[0], 0, 1), 0, TAC_SCATTER_REPLACE);
    return tac_reshape(filled, shape);
}

static tac_value multiples(tac_graph *g, tac_dim count, int64_t step)
{
    tac_value counted = tac_iota(g, count);
    return tac_mul(counted, tac_onnx_size_like(counted, step));
}

/* Adds up the windows of spatial axis i, whose taps and starts are on `axis` and the next. */
static tac_value fold_axis(tac_value columns, int axis, const onnx_window *window, int i,
                           tac_dim size)
{
    tac_graph *g = columns.graph;
    tac_value taps = multiples(g, tac_dim_of(columns, axis), window->dilation[i]);
    tac_value starts = multiples(g, tac_dim_of(columns, axis + 1), window->stride[i]);
    tac_shape padded = tac_shape_of(columns);
    padded.rank--;
    for (int later = axis + 1; later < padded.rank; later++)
        padded.dims[later] = padded.dims[later + 1];
    padded.dims[axis] = tac_dim_add(g, size, window->before[i] + window->after[i]);
    tac_value sums =
        tac_scatter(tac_broadcast(tac_scalar(columns, 0), padded),
                    tac_add(tac_vector_along(taps, 0, 2), starts), columns, axis, TAC_SCATTER_ADD);
    return tac_narrow(sums, axis, window->before[i], size);
}

static tac_value op_col2im(onnx_call *c)
{
    tac_graph *g = c->g;
    onnx_list sizes = tac_onnx_dims(c, 1, "image_shape"),
              block = tac_onnx_ints(c, 2, "block_shape");
    tac_shape image = tac_onnx_shape(c, &sizes);
    onnx_window window = tac_onnx_window(c, tac_onnx_shape(c, &block));
    if (!tac_onnx_has_rank(c, 0, 3, 3) || sizes.count != block.count)
        return tac_onnx_fail(c, TAC_ERR_SHAPE, "its image and its block differ in rank");
    tac_shape counts = tac_onnx_window_counts(g, &window, &image);

    int spatial = window.size.rank;
    tac_dim taps = tac_size_product(g, &window.size, 0, spatial);
    tac_shape split = {2 + 2 * spatial, {tac_dim_of(c->in[0], 0)}};
    tac_axes order = {split.rank, {0, 1}};
    split.dims[1] = tac_dim_div(g, tac_dim_of(c->in[0], 1), tac_max64(taps, 1));
    for (int i = 0; i < spatial; i++) {
        split.dims[2 + i] = window.size.dims[i];
        split.dims[2 + spatial + i] = counts.dims[i];
        order.dims[2 + 2 * i] = 2 + i;
        order.dims[3 + 2 * i] = 2 + spatial + i;
    }
    tac_value y = tac_transpose(tac_reshape(c->in[0], split), order);
    for (int i = 0; i < spatial; i++)
        y = fold_axis(y, 2 + i, &window, i, image.dims[i]);
    return y;
}

onnx_family tac_onnx_windows(void)
{
    static const onnx_operator rows[] = {
        {"AveragePool", 1, op_average_pool, {0}},
        {"CausalConvWithState", 2, op_causal_conv, {0}},
        {"Col2Im", 3, tac_onnx_formula, {.formula = op_col2im}},
        {"Conv", 2, op_conv, {0}},
        {"ConvTranspose", 2, op_conv_transpose, {0}},
        {"GlobalAveragePool", 1, global_pool, {.reduce = tac_reduce_mean}},
        {"GlobalLpPool", 1, tac_onnx_formula, {.formula = op_global_lp_pool}},
        {"GlobalMaxPool", 1, global_pool, {.reduce = tac_reduce_max}},
        {"LpPool", 1, tac_onnx_formula, {.formula = op_lp_pool}},
        {"MaxPool", 1, op_max_pool, {0}},
        {"MaxUnpool", 2, op_max_unpool, {0}},
    };
    return (onnx_family){rows, TAC_COUNT(rows)};
}
