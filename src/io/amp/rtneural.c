/* RTNeural's chains of Keras layers, and what AIDA-X adds around them. */
#include "io/amp/amp.h"

#include <math.h>
#include <string.h>

typedef struct layer {
    tac_amp *amp;
    tac_json json, weights;
    int64_t inputs, outputs;
    int64_t frames_in, frames_out; /* In training; 0 if that was left open. */
} layer;

static tac_value weight(const layer *l, size_t index, tac_shape shape)
{
    return tac_json_tensor(tac_json_item(l->weights, index), shape);
}

/* Keras puts a matrix's outputs last. */
static tac_value reversed_weight(const layer *l, size_t index, tac_shape shape)
{
    return tac_transpose(weight(l, index, shape), TAC_ALL_AXES);
}

/* Whether there are `most` arrays of weights rather than `least`. */
static bool has_all_weights(const layer *l, size_t least, size_t most)
{
    size_t count = tac_json_length(l->weights);
    if (count != least && count != most)
        tac_json_fail(l->weights, TAC_ERR_FORMAT, "has %zu arrays, but the layer needs %zu.", count,
                      most);
    return count == most;
}

static tac_value optional_bias(const layer *l, size_t index, tac_shape shape)
{
    return has_all_weights(l, index, index + 1) ? weight(l, index, shape) : (tac_value){0};
}

static tac_value unchanged(tac_value x)
{
    return x;
}

static tac_value elu(tac_value x)
{
    return tac_elu(x, 1);
}

static tac_value softmax(tac_value x)
{
    return tac_softmax(x, 1);
}

/* The exporter writes "" for none, but AIDA-X's also for the usual functions of a cell. */
static const struct activation {
    const char *name;
    tac_value (*apply)(tac_value x);
    tac_gate_function in_cell;
} activations[] = {
    {"", unchanged, TAC_GATE_DEFAULT},          {"linear", unchanged, TAC_GATE_IDENTITY},
    {"tanh", tac_tanh, TAC_GATE_TANH},          {"relu", tac_relu, TAC_GATE_RELU},
    {"sigmoid", tac_sigmoid, TAC_GATE_SIGMOID}, {"elu", elu, TAC_GATE_ELU},
    {"softmax", softmax, TAC_GATE_DEFAULT},
};

static const struct activation *find_activation(tac_json json)
{
    const char *name = tac_json_text(json, "");
    for (size_t i = 0; i < TAC_COUNT(activations); i++)
        if (strcmp(name, activations[i].name) == 0)
            return &activations[i];
    tac_json_fail(json, TAC_ERR_UNSUPPORTED,
                  "is \"%.40s\", but must be tanh, relu, sigmoid, elu or softmax.", name);
    return &activations[0];
}

static tac_value activate(const layer *l, tac_value x)
{
    return find_activation(tac_json_member(l->json, "activation"))->apply(x);
}

static tac_value dense(const layer *l, tac_value x)
{
    tac_value weights = reversed_weight(l, 0, TAC_SHAPE(l->inputs, l->outputs));
    return activate(l,
                    tac_amp_dense(l->amp, x, weights, optional_bias(l, 1, TAC_SHAPE(l->outputs))));
}

/* Keras writes a size for each spatial axis. */
static int64_t spatial_size(const layer *l, const char *key, int64_t otherwise)
{
    tac_json json = tac_json_member(l->json, key);
    return tac_json_size(tac_json_is_list(json) ? tac_json_last(json) : json, otherwise,
                         TAC_AMP_MAX_REACH);
}

/* The exporter leaves out strides and padding, though a fixed length gives a stride away. Without
 * padding, a convolution gives what a causal one does once its history has filled. */
static void require_causal(const layer *l, int64_t span)
{
    tac_json padding = tac_json_member(l->json, "padding");
    const char *name = tac_json_text(padding, "causal");
    if (strcmp(name, "causal") != 0 && strcmp(name, "valid") != 0 && span > 0)
        tac_json_fail(padding, TAC_ERR_UNSUPPORTED, "is \"%.40s\", but must be causal or valid.",
                      name);
    int64_t lost = l->frames_in && l->frames_out ? l->frames_in - l->frames_out : 0;
    if (spatial_size(l, "strides", 1) != 1 || (lost != 0 && lost != span))
        tac_json_fail(l->json, TAC_ERR_UNSUPPORTED, "has strides, but must give every frame.");
}

static tac_value conv1d(const layer *l, tac_value x)
{
    int64_t taps = spatial_size(l, "kernel_size", 0);
    tac_amp_conv conv = {.dilation = spatial_size(l, "dilation", 1)};
    require_causal(l, (taps - 1) * conv.dilation);
    conv.groups = tac_amp_groups(tac_json_member(l->json, "groups"), l->inputs, l->outputs);
    conv.filter = reversed_weight(l, 0, TAC_SHAPE(taps, l->inputs / conv.groups, l->outputs));
    conv.bias = optional_bias(l, 1, TAC_SHAPE(l->outputs));
    return activate(l, tac_amp_convolve(l->amp, x, conv));
}

static tac_gate_function cell_function(const layer *l, const char *key)
{
    tac_json json = tac_json_member(l->json, key);
    const struct activation *activation = find_activation(json);
    if (activation->apply == softmax)
        tac_json_fail(json, TAC_ERR_UNSUPPORTED, "is softmax, which a cell cannot use.");
    return activation->in_cell;
}

/* A cell's `activation` is its inner function, and is not applied to its output again. */
static tac_amp_cell read_cell(const layer *l, const char *gate_order)
{
    int64_t rows = (int64_t)strlen(gate_order) * l->outputs;
    tac_amp_cell cell = {.gate_order = gate_order};
    cell.gate_function = cell_function(l, "recurrent_activation");
    cell.state_function = cell_function(l, "activation");
    cell.weights = reversed_weight(l, 0, TAC_SHAPE(l->inputs, rows));
    cell.recurrence = reversed_weight(l, 1, TAC_SHAPE(l->outputs, rows));
    return cell;
}

static tac_value lstm(const layer *l, tac_value x)
{
    tac_amp_cell cell = read_cell(l, "ifgo");
    cell.bias = optional_bias(l, 2, TAC_SHAPE(4 * l->outputs));
    return tac_amp_recurrent(x, cell);
}

static tac_value gru(const layer *l, tac_value x)
{
    tac_amp_cell cell = read_cell(l, "zrn");
    if (!has_all_weights(l, 2, 3))
        return tac_amp_recurrent(x, cell);

    /* Keras keeps the recurrent bias apart only if the reset gate comes after it. */
    tac_shape row = TAC_SHAPE(3 * l->outputs);
    tac_json biases = tac_json_item(l->weights, 2);
    cell.reset_before = !tac_json_is_list(tac_json_item(biases, 0));
    if (cell.reset_before) {
        cell.bias = tac_json_tensor(biases, row);
    } else {
        tac_value both = tac_json_tensor(biases, TAC_SHAPE(2, row.dims[0]));
        cell.bias = tac_reshape(tac_narrow(both, 0, 0, 1), row);
        cell.recurrent_bias = tac_reshape(tac_narrow(both, 0, 1, 1), row);
    }
    return tac_amp_recurrent(x, cell);
}

static tac_value prelu(const layer *l, tac_value x)
{
    has_all_weights(l, 1, 1);
    tac_json slopes = tac_json_item(l->weights, 0);
    if (tac_json_is_list(tac_json_item(slopes, 0)) && tac_json_length(slopes) == 1)
        slopes = tac_json_item(slopes, 0);
    int64_t count = tac_json_length(slopes) == 1 ? 1 : l->outputs;
    tac_value column = tac_unsqueeze(tac_json_tensor(slopes, TAC_SHAPE(count)), TAC_AXES(1));
    return activate(l, tac_prelu(x, column));
}

static tac_value batchnorm(const layer *l, tac_value x)
{
    tac_value arrays[4] = {0}; /* The scale and the bias, which may be left out, come first. */
    size_t first = has_all_weights(l, 2, 4) ? 0 : 2;
    for (size_t i = first; i < 4; i++)
        arrays[i] = weight(l, i - first, TAC_SHAPE(l->outputs));
    double epsilon = tac_json_number(tac_json_member(l->json, "epsilon"), 1e-3);
    return activate(l, tac_amp_batch_norm(x, arrays[2], arrays[3], arrays[0], arrays[1], epsilon));
}

static tac_value weightless(const layer *l, tac_value x)
{
    if (l->weights.object && tac_json_length(l->weights) > 0)
        tac_json_fail(l->json, TAC_ERR_UNSUPPORTED,
                      "has weights, but its type does not say what they are for.");
    if (l->frames_in && l->frames_out && l->frames_in != l->frames_out)
        tac_json_fail(l->json, TAC_ERR_UNSUPPORTED,
                      "changes the number of frames, but its type does not say how.");
    return activate(l, x);
}

static const struct layer_type {
    const char *name;
    tac_value (*build)(const layer *l, tac_value x);
    bool keeps_width;
} layer_types[] = {
    {"dense", dense, false},
    {"time-distributed-dense", dense, false},
    {"conv1d", conv1d, false},
    {"lstm", lstm, false},
    {"gru", gru, false},
    {"prelu", prelu, true},
    {"batchnorm", batchnorm, true},
    {"activation", weightless, true},
    {"unknown", weightless, true}, /* How the exporter writes an input, a dropout or noise. */
};

/* Keras's shape, [batch, frames, channels] or [batch, channels]. An input's is in a list. */
static tac_json shape_of(tac_json json, const char *key)
{
    tac_json shape = tac_json_member(json, key);
    if (tac_json_length(shape) == 1 && tac_json_is_list(tac_json_item(shape, 0)))
        shape = tac_json_item(shape, 0);
    if (tac_json_length(shape) > 3)
        tac_json_fail(shape, TAC_ERR_UNSUPPORTED,
                      "has %zu axes, but a sound has only batch, time and channels.",
                      tac_json_length(shape));
    return shape;
}

static int64_t frames_of(tac_json shape)
{
    tac_json frames = tac_json_item(shape, 1);
    return tac_json_length(shape) == 3 && frames.object ? tac_json_size(frames, 0, INT32_MAX) : 0;
}

/* `shape` is that of x, and becomes that of the result. */
static tac_value build_layer(tac_amp *amp, tac_json json, tac_value x, tac_json *shape)
{
    tac_json type = tac_json_member(json, "type");
    const char *name = tac_json_text(type, NULL);
    for (size_t i = 0; i < TAC_COUNT(layer_types); i++) {
        if (strcmp(name, layer_types[i].name) != 0)
            continue;
        layer l = {amp, json, tac_json_member(json, "weights"), .inputs = tac_dim_of(x, 1),
                   .frames_in = frames_of(*shape)};
        *shape = shape_of(json, "shape");
        l.outputs = tac_json_size(tac_json_last(*shape), 0, TAC_AMP_MAX_WIDTH);
        l.frames_out = frames_of(*shape);
        if (layer_types[i].keeps_width)
            tac_amp_require_width(*shape, l.outputs, l.inputs, "the layer's input");
        tac_graph_set_label(amp->graph, json.path);
        return layer_types[i].build(&l, x);
    }
    tac_json_fail(type, TAC_ERR_UNSUPPORTED,
                  "is \"%.40s\", an unknown layer. The known ones are dense, conv1d, lstm, gru, "
                  "prelu, batchnorm and activation.",
                  name);
    return x;
}

static tac_value apply_gain(tac_value x, tac_json decibels)
{
    enum { MOST_DECIBELS = 200 };
    double gain = tac_json_number(decibels, 0);
    if (fabs(gain) > MOST_DECIBELS)
        tac_json_fail(decibels, TAC_ERR_FORMAT, "must be within %d dB of 0.", MOST_DECIBELS);
    return gain == 0 ? x : tac_mul(x, tac_scalar(x, pow(10, gain / 20)));
}

tac_value tac_rtneural_read(tac_amp *amp, tac_json root)
{
    amp->info->sample_rate = tac_amp_find_sample_rate(root, 48000); /* As AIDA-X assumes. */
    tac_json shape = shape_of(root, "in_shape");
    int64_t width = tac_json_size(tac_json_last(shape), 0, 1 + TAC_AMP_MAX_KNOBS);
    tac_value audio = apply_gain(tac_amp_input(amp, 1), tac_json_member(root, "in_gain"));
    tac_value x = tac_amp_add_knobs(amp, audio, width - 1);

    tac_json layers = tac_json_member(root, "layers");
    size_t count = tac_amp_layer_count(layers);
    for (size_t i = 0; i < count && !tac_loader_failed(amp->loader); i++)
        x = build_layer(amp, tac_json_item(layers, i), x, &shape);

    tac_graph_set_label(amp->graph, NULL);
    if (tac_json_flag(tac_json_member(root, "in_skip"), false))
        x = tac_add(x, audio);
    return apply_gain(x, tac_json_member(root, "out_gain"));
}
