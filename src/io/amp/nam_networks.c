/* NAM's LSTM, ConvNet and Linear. */
#include "io/amp/nam.h"

#include "base/numbers.h"

static tac_value output_layer(tac_nam *nam, tac_value x, int64_t width)
{
    tac_graph_set_label(nam->amp->graph, "head");
    tac_nam_conv_shape shape = {
        .inputs = width, .outputs = tac_nam_width(nam->config, "out_channels", 1), .bias = true};
    return tac_amp_convolve(nam->amp, x, tac_nam_take_conv(nam, shape));
}

tac_value tac_nam_lstm(tac_nam *nam)
{
    bool is_first = !nam->input.graph;
    tac_value x = tac_nam_input(nam);
    tac_json input_size = tac_json_member(nam->config, "input_size");
    int64_t width = tac_json_size(input_size, 0, 1 + TAC_AMP_MAX_KNOBS);
    if (is_first && !tac_loader_failed(nam->amp->loader))
        x = tac_amp_add_knobs(nam->amp, x, width - tac_dim_of(x, 1));
    tac_amp_require_width(input_size, width, tac_dim_of(x, 1), "its input");

    int64_t units = tac_nam_width(nam->config, "hidden_size", 0);
    int64_t layers =
        tac_json_size(tac_json_member(nam->config, "num_layers"), 0, TAC_AMP_MAX_LAYERS);
    tac_graph_set_label(nam->amp->graph, "lstm");
    for (int64_t i = 0; i < layers; i++, width = units) {
        tac_value both = tac_nam_take(nam, TAC_SHAPE(4 * units, width + units));
        tac_amp_cell cell = {.gate_order = "ifgo",
                             .weights = tac_narrow(both, 1, 0, width),
                             .recurrence = tac_narrow(both, 1, width, units)};
        cell.bias = tac_nam_take(nam, TAC_SHAPE(4 * units));
        cell.hidden = tac_nam_take(nam, TAC_SHAPE(units));
        cell.cell = tac_nam_take(nam, TAC_SHAPE(units));
        x = tac_amp_recurrent(x, cell);
    }
    double rate = tac_amp_sample_rate(tac_json_member(nam->root, "sample_rate"));
    nam->prewarm = tac_max64(1, (int64_t)(rate / 2));
    return output_layer(nam, x, units);
}

static tac_value batch_norm(tac_nam *nam, tac_value x, int64_t width)
{
    tac_value arrays[4]; /* Mean, variance, scale and bias. */
    for (size_t i = 0; i < TAC_COUNT(arrays); i++)
        arrays[i] = tac_nam_take(nam, TAC_SHAPE(width));
    return tac_amp_batch_norm(x, arrays[0], arrays[1], arrays[2], arrays[3],
                              tac_nam_take_number(nam));
}

tac_value tac_nam_convnet(tac_nam *nam)
{
    tac_value x = tac_nam_input(nam);
    tac_json dilations = tac_json_member(nam->config, "dilations");
    bool normalises = tac_json_flag(tac_json_member(nam->config, "batchnorm"), false);
    tac_nam_conv_shape block = {.inputs = tac_nam_width(nam->config, "in_channels", 1),
                                .outputs = tac_nam_width(nam->config, "channels", 0),
                                .taps = 2,
                                .groups = tac_json_member(nam->config, "groups"),
                                .bias = !normalises};
    nam->prewarm = 1;
    for (size_t i = 0, count = tac_amp_layer_count(dilations); i < count; i++) {
        tac_json dilation = tac_json_item(dilations, i);
        tac_graph_set_label(nam->amp->graph, dilation.path);
        block.dilation = tac_json_size(dilation, 0, TAC_AMP_MAX_REACH);
        nam->prewarm += block.dilation;
        x = tac_amp_convolve(nam->amp, x, tac_nam_take_conv(nam, block));
        if (normalises)
            x = batch_norm(nam, x, block.outputs);
        x = tac_nam_activate(x, tac_json_member(nam->config, "activation"), block.outputs);
        block.inputs = block.outputs;
    }
    return output_layer(nam, x, block.outputs);
}

/* Between equal widths, one filter serves every channel. Otherwise one side is a single channel. */
tac_value tac_nam_linear(tac_nam *nam)
{
    bool is_first = !nam->input.graph;
    tac_value x = tac_nam_input(nam);
    int64_t inputs = tac_nam_width(nam->config, "in_channels", 1);
    int64_t outputs = tac_nam_width(nam->config, "out_channels", 1);
    bool is_shared = inputs == outputs;
    if (!is_shared && inputs > 1 && outputs > 1)
        tac_json_fail(nam->config, TAC_ERR_FORMAT,
                      "must have equal in_channels and out_channels, or 1 of either.");
    tac_json_skip(nam->config, "implementation"); /* A hint about speed. */
    tac_nam_conv_shape shape = {
        .inputs = is_shared ? 1 : inputs,
        .outputs = is_shared ? 1 : outputs,
        .taps =
            tac_json_size(tac_json_member(nam->config, "receptive_field"), 0, TAC_AMP_MAX_REACH),
        .bias = tac_json_flag(tac_json_member(nam->config, "bias"), false)};
    tac_amp_conv conv = tac_nam_take_conv(nam, shape);
    nam->prewarm = is_first ? 0 : shape.taps - 1; /* Another model turns silence into an offset. */

    /* The first tap is the newest, except from the trainers that wrote bare configs. */
    if (!nam->is_bare)
        conv.filter = tac_reverse(conv.filter, TAC_AXES(2));
    if (is_shared) {
        conv.groups = inputs;
        conv.filter = tac_broadcast(conv.filter, TAC_SHAPE(inputs, 1, shape.taps));
        if (shape.bias)
            conv.bias = tac_broadcast(conv.bias, TAC_SHAPE(inputs));
    }
    return tac_amp_convolve(nam->amp, x, conv);
}
