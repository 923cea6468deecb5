/* The layers, with their options. */
#include "webnn/webnn.h"

#include <math.h>
#include <string.h>

static tac_value side(const call *c, size_t position, const char *transposed)
{
    tac_value wide = tac_cast(operand(c, position), TAC_F32);
    return option_is(c, transposed, "true") ? tac_transpose(wide, TAC_ALL_AXES) : wide;
}

tac_value webnn_gemm(call *c)
{
    tac_value y = tac_matmul(side(c, 0, "aTranspose"), side(c, 1, "bTranspose"));
    y = tac_mul(y, tac_scalar(y, number_option(c, "alpha", 1)));
    tac_value addend = tensor_option(c, "c");
    if (addend.graph)
        y = tac_fma(tac_cast(addend, TAC_F32), tac_scalar(y, number_option(c, "beta", 1)), y);
    return tac_cast(y, tac_dtype_of(c->x));
}

static void read_pair(const call *c, const char *key, int64_t *pair)
{
    memcpy(pair, shape_of(member(c->options, key)).dims, 2 * sizeof *pair);
}

static void read_padding(const call *c, tac_dim *before, tac_dim *after)
{
    tac_shape padding = shape_of(member(c->options, "padding"));
    for (int i = 0; i < 2; i++) {
        before[i] = padding.dims[2 * i];
        after[i] = padding.dims[2 * i + 1];
    }
}

static tac_layout layout_option(const call *c, const char *key)
{
    return option_is(c, key, "nhwc") ? TAC_CHANNELS_LAST : TAC_CHANNELS_FIRST;
}

static tac_conv_options conv_options(const call *c)
{
    static const char *const filter_layouts[] = {
        [TAC_FILTER_OIX] = "oihw", [TAC_FILTER_IOX] = "iohw", [TAC_FILTER_OXI] = "ohwi",
        [TAC_FILTER_IXO] = "ihwo", [TAC_FILTER_XIO] = "hwio", [TAC_FILTER_XOI] = "hwoi"};
    tac_conv_options o = TAC_INIT(tac_conv_options);
    o.bias = tensor_option(c, "bias");
    o.groups = (int64_t)number_option(c, "groups", 1);
    o.layout = layout_option(c, "inputLayout");
    for (int layout = TAC_FILTER_OIX; layout <= TAC_FILTER_XOI; layout++)
        if (option_is(c, "filterLayout", filter_layouts[layout]))
            o.filter_layout = (tac_filter_layout)layout;
    read_padding(c, o.pad_before, o.pad_after);
    read_pair(c, "strides", o.stride);
    read_pair(c, "dilations", o.dilation);
    read_pair(c, "outputPadding", o.output_padding);
    read_pair(c, "outputSizes", o.output_size);
    return o;
}

tac_value webnn_conv(call *c)
{
    tac_conv_options options = conv_options(c);
    return tac_conv(c->x, operand(c, 1), &options);
}

tac_value webnn_conv_transpose(call *c)
{
    tac_conv_options options = conv_options(c);
    return tac_conv_transpose(c->x, operand(c, 1), &options);
}

static tac_value pool(const call *c, tac_value (*apply)(tac_value, const tac_pool_options *))
{
    tac_pool_options o = TAC_INIT(tac_pool_options);
    o.layout = layout_option(c, "layout");
    read_padding(c, o.pad_before, o.pad_after);
    read_pair(c, "windowDimensions", o.window);
    read_pair(c, "strides", o.stride);
    read_pair(c, "dilations", o.dilation);
    read_pair(c, "outputSizes", o.output_size);
    /* Unlike round_up, WebNN's rounding keeps a window that starts past the input. */
    for (int i = 0; i < 2 && option_is(c, "roundingType", "ceil") && !o.output_size[i]; i++) {
        int64_t size = tac_dim_of(c->x, i + (o.layout == TAC_CHANNELS_LAST ? 1 : 2));
        int64_t stride = o.stride[i] ? o.stride[i] : 1,
                dilation = o.dilation[i] ? o.dilation[i] : 1;
        int64_t span = ((o.window[i] ? o.window[i] : size) - 1) * dilation + 1;
        o.output_size[i] =
            (size + o.pad_before[i] + o.pad_after[i] - span + stride - 1) / stride + 1;
    }
    return apply(c->x, &o);
}

tac_value webnn_average_pool(call *c)
{
    return pool(c, tac_average_pool);
}

tac_value webnn_l2_pool(call *c)
{
    return pool(c, tac_l2_pool);
}

tac_value webnn_max_pool(call *c)
{
    return pool(c, tac_max_pool);
}

tac_value webnn_resample(call *c)
{
    tac_resize_options o = TAC_INIT(tac_resize_options);
    o.filter = option_is(c, "mode", "linear") ? TAC_RESIZE_LINEAR : TAC_RESIZE_NEAREST;
    tac_axes axes = axes_option(c, "axes", TAC_AXES(2, 3));
    tac_shape sizes = shape_of(member(c->options, "sizes"));
    json_object *scales = member(c->options, "scales");
    for (; sizes.rank < 2; sizes.rank++) {
        int i = sizes.rank;
        double scale = scales ? number_of(json_object_array_get_idx(scales, (size_t)i), 1) : 1;
        sizes.dims[i] = (tac_dim)floor((double)tac_dim_of(c->x, (int)axes.dims[i]) * scale);
    }
    return tac_resize(c->x, axes, sizes, &o);
}

static tac_norm_options norm_options(const call *c)
{
    return (tac_norm_options){sizeof(tac_norm_options), tensor_option(c, "scale"),
                              tensor_option(c, "bias"), (float)number_option(c, "epsilon", 1e-5)};
}

tac_value webnn_batch_norm(call *c)
{
    tac_norm_options o = norm_options(c);
    return tac_batch_norm(c->x, operand(c, 1), operand(c, 2), (int)number_option(c, "axis", 1), &o);
}

tac_value webnn_instance_norm(call *c)
{
    tac_norm_options o = norm_options(c);
    return tac_instance_norm(c->x, layout_option(c, "layout") == TAC_CHANNELS_LAST ? -1 : 1, &o);
}

/* A scale or bias whose axes are `axes` of x, in that order, shaped to broadcast to x. */
static tac_value lined_up(tac_value parameter, tac_value x, tac_axes axes)
{
    if (!parameter.graph)
        return parameter;
    tac_shape shape = {tac_shape_of(x).rank, {1, 1, 1, 1, 1, 1, 1, 1}};
    tac_axes order = {0};
    for (int axis = 0; axis < shape.rank; axis++) {
        for (int i = 0; i < axes.rank; i++) {
            if (axes.dims[i] == axis) {
                order.dims[order.rank++] = i;
                shape.dims[axis] = tac_dim_of(x, axis);
            }
        }
    }
    return tac_reshape(tac_transpose(parameter, order), shape);
}

tac_value webnn_layer_norm(call *c)
{
    int rank = tac_shape_of(c->x).rank;
    tac_axes axes = axes_option(c, "axes", (tac_axes){rank ? rank - 1 : 0, {1, 2, 3, 4, 5, 6, 7}});
    tac_norm_options o = norm_options(c);
    o.scale = lined_up(o.scale, c->x, axes);
    o.bias = lined_up(o.bias, c->x, axes);
    return tac_layer_norm(c->x, axes, &o);
}

static tac_recurrent_options recurrent_options(const call *c, const char *gate_order)
{
    tac_recurrent_options o = TAC_INIT(tac_recurrent_options);
    o.bias = tensor_option(c, "bias");
    o.recurrent_bias = tensor_option(c, "recurrentBias");
    o.peepholes = tensor_option(c, "peepholeWeight");
    o.initial_hidden = tensor_option(c, "initialHiddenState");
    o.initial_cell = tensor_option(c, "initialCellState");
    o.gate_order = text_of(member(c->options, "layout"), gate_order);
    o.reset_before = option_is(c, "resetAfter", "false");
    o.direction = option_is(c, "direction", "both")       ? TAC_BIDIRECTIONAL
                  : option_is(c, "direction", "backward") ? TAC_BACKWARD
                                                          : TAC_FORWARD;
    json_object *activations = member(c->options, "activations");
    for (size_t i = 0; activations && i < json_object_array_length(activations) && i < 3; i++) {
        const char *name = json_object_get_string(json_object_array_get_idx(activations, i));
        o.functions[i] = strcmp(name, "relu") == 0   ? TAC_GATE_RELU
                         : strcmp(name, "tanh") == 0 ? TAC_GATE_TANH
                                                     : TAC_GATE_SIGMOID;
    }
    return o;
}

tac_value webnn_gru(call *c)
{
    tac_recurrent_options o = recurrent_options(c, "zrn");
    tac_recurrent y = tac_gru(c->x, operand(c, 1), operand(c, 2), &o);
    c->results[1] = y.sequence;
    return y.hidden;
}

tac_value webnn_lstm(call *c)
{
    tac_recurrent_options o = recurrent_options(c, "iofg");
    tac_recurrent y = tac_lstm(c->x, operand(c, 1), operand(c, 2), &o);
    c->results[1] = y.cell;
    c->results[2] = y.sequence;
    return y.hidden;
}

/* With a first axis for one step or direction. */
static tac_value single(tac_value value)
{
    return value.graph ? tac_unsqueeze(value, TAC_AXES(0)) : value;
}

static tac_recurrent_options cell_options(const call *c, const char *gate_order)
{
    tac_recurrent_options o = recurrent_options(c, gate_order);
    o.bias = single(o.bias);
    o.recurrent_bias = single(o.recurrent_bias);
    o.peepholes = single(o.peepholes);
    o.initial_hidden = single(operand(c, 3));
    return o;
}

tac_value webnn_gru_cell(call *c)
{
    tac_recurrent_options o = cell_options(c, "zrn");
    tac_recurrent y = tac_gru(single(c->x), single(operand(c, 1)), single(operand(c, 2)), &o);
    return tac_squeeze(y.hidden, TAC_AXES(0));
}

tac_value webnn_lstm_cell(call *c)
{
    tac_recurrent_options o = cell_options(c, "iofg");
    o.initial_cell = single(operand(c, 4));
    tac_recurrent y = tac_lstm(single(c->x), single(operand(c, 1)), single(operand(c, 2)), &o);
    c->results[1] = tac_squeeze(y.cell, TAC_AXES(0));
    return tac_squeeze(y.hidden, TAC_AXES(0));
}
