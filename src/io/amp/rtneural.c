/* RTNeural's chains of Keras layers, and what AIDA-X adds around them. */
#include "io/amp/amp.h"

#include <math.h>
#include <string.h>

typedef struct layer {
    tac_amp *amp;
    tac_json json, weights;
    int64_t inputs, outputs;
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

static tac_value activate(const layer *l, tac_value x)
{
    tac_json json = tac_json_member(l->json, "activation");
    const char *name = tac_json_text(json, "");
    if (strcmp(name, "tanh") == 0)
        return tac_tanh(x);
    if (strcmp(name, "relu") == 0)
        return tac_relu(x);
    if (strcmp(name, "sigmoid") == 0)
        return tac_sigmoid(x);
    if (strcmp(name, "elu") == 0)
        return tac_elu(x, 1);
    if (strcmp(name, "softmax") == 0)
        return tac_softmax(x, 1);
    if (name[0] && strcmp(name, "linear") != 0)
        tac_json_fail(json, TAC_ERR_UNSUPPORTED,
                      "is \"%.40s\", but must be tanh, relu, sigmoid, elu or softmax.", name);
    return x;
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

static tac_value conv1d(const layer *l, tac_value x)
{
    int64_t taps = spatial_size(l, "kernel_size", 0);
    tac_amp_conv conv = {.dilation = spatial_size(l, "dilation", 1)};
    conv.groups = tac_amp_groups(tac_json_member(l->json, "groups"), l->inputs, l->outputs);
    conv.filter = reversed_weight(l, 0, TAC_SHAPE(taps, l->inputs / conv.groups, l->outputs));
    conv.bias = optional_bias(l, 1, TAC_SHAPE(l->outputs));
    return activate(l, tac_amp_convolve(l->amp, x, conv));
}

/* A cell's `activation` only names its inner function, and is not applied to its output. */
static tac_amp_cell read_cell(const layer *l, const char *gate_order)
{
    int64_t rows = (int64_t)strlen(gate_order) * l->outputs;
    tac_amp_cell cell = {.gate_order = gate_order};
    cell.weights = reversed_weight(l, 0, TAC_SHAPE(l->inputs, rows));
    cell.recurrence = reversed_weight(l, 1, TAC_SHAPE(l->outputs, rows));
    return cell;
}

static tac_value lstm(const layer *l, tac_value x)
{
    tac_amp_cell cell = read_cell(l, "ifgo");
    cell.bias = optional_bias(l, 2, TAC_SHAPE(4 * l->outputs));
    return tac_amp_recur(x, cell);
}

static tac_value gru(const layer *l, tac_value x)
{
    tac_amp_cell cell = read_cell(l, "zrn");
    tac_value biases = optional_bias(l, 2, TAC_SHAPE(2, 3 * l->outputs));
    if (biases.graph) {
        cell.bias = tac_squeeze(tac_narrow(biases, 0, 0, 1), TAC_AXES(0));
        cell.recurrent_bias = tac_squeeze(tac_narrow(biases, 0, 1, 1), TAC_AXES(0));
    }
    return tac_amp_recur(x, cell);
}

static tac_value prelu(const layer *l, tac_value x)
{
    has_all_weights(l, 1, 1);
    tac_json slopes = tac_json_item(l->weights, 0);
    if (tac_json_is_list(tac_json_item(slopes, 0)) && tac_json_length(slopes) == 1)
        slopes = tac_json_item(slopes, 0);
    int64_t count = tac_json_length(slopes) == 1 ? 1 : l->outputs;
    return tac_prelu(x, tac_unsqueeze(tac_json_tensor(slopes, TAC_SHAPE(count)), TAC_AXES(1)));
}

static tac_value batchnorm(const layer *l, tac_value x)
{
    tac_value arrays[4] = {0}; /* The scale and the bias, which may be left out, come first. */
    size_t first = has_all_weights(l, 2, 4) ? 0 : 2;
    for (size_t i = first; i < 4; i++)
        arrays[i] = weight(l, i - first, TAC_SHAPE(l->outputs));
    return tac_amp_batch_norm(x, arrays[2], arrays[3], arrays[0], arrays[1],
                              tac_json_number(tac_json_member(l->json, "epsilon"), 1e-3));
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
    {"activation", activate, true},
};

static tac_value build_layer(tac_amp *amp, tac_json json, tac_value x)
{
    tac_json type = tac_json_member(json, "type"), shape = tac_json_member(json, "shape");
    const char *name = tac_json_text(type, NULL);
    for (size_t i = 0; i < TAC_COUNT(layer_types); i++) {
        if (strcmp(name, layer_types[i].name) != 0)
            continue;
        layer l = {amp, json, tac_json_member(json, "weights"), tac_dim_of(x, 1),
                   tac_json_size(tac_json_last(shape), 0, TAC_AMP_MAX_WIDTH)};
        if (layer_types[i].keeps_width)
            tac_amp_require_width(shape, l.outputs, l.inputs, "the layer's input");
        tac_graph_set_label(amp->graph, json.path);
        return layer_types[i].build(&l, x);
    }
    tac_json_fail(type, TAC_ERR_UNSUPPORTED,
                  "is \"%.40s\", an unknown layer. The known ones are dense, conv1d, lstm, gru, "
                  "prelu, batchnorm and activation.",
                  name);
    return x;
}

/* The exporter writes Keras's input as a layer that it does not know. */
static bool is_input_layer(tac_json json)
{
    tac_json weights = tac_json_member(json, "weights");
    return strcmp(tac_json_text(tac_json_member(json, "type"), NULL), "unknown") == 0 &&
           (!weights.object || tac_json_length(weights) == 0);
}

static tac_value apply_gain(tac_value x, tac_json decibels)
{
    enum { MOST_DECIBELS = 200 };
    double gain = tac_json_number(decibels, 0);
    if (fabs(gain) > MOST_DECIBELS)
        tac_json_fail(decibels, TAC_ERR_FORMAT, "must be within %d dB of 0.", MOST_DECIBELS);
    return gain == 0 ? x : tac_mul(x, tac_scalar(x, pow(10, gain / 20)));
}

static double read_sample_rate(tac_json root)
{
    tac_json metadata = tac_json_member(root, "metadata");
    double rate = 0;
    if (tac_json_is_object(metadata))
        rate = tac_amp_sample_rate(tac_json_member(metadata, "samplerate"));
    if (rate == 0)
        rate = tac_amp_sample_rate(tac_json_member(root, "samplerate"));
    return rate == 0 ? 48000 : rate;
}

tac_value tac_rtneural_read(tac_amp *amp, tac_json root)
{
    amp->info->sample_rate = read_sample_rate(root);
    int64_t width =
        tac_json_size(tac_json_last(tac_json_member(root, "in_shape")), 0, 1 + TAC_AMP_MAX_KNOBS);
    tac_value audio = apply_gain(tac_amp_input(amp, 1), tac_json_member(root, "in_gain"));
    tac_value x = tac_amp_add_knobs(amp, audio, width - 1);

    tac_json layers = tac_json_member(root, "layers");
    size_t count = tac_amp_layer_count(layers);
    for (size_t i = 0; i < count && !tac_loader_failed(amp->loader); i++)
        if (i > 0 || !is_input_layer(tac_json_item(layers, i)))
            x = build_layer(amp, tac_json_item(layers, i), x);

    tac_graph_set_label(amp->graph, NULL);
    if (tac_json_flag(tac_json_member(root, "in_skip"), false))
        x = tac_add(x, audio);
    return apply_gain(x, tac_json_member(root, "out_gain"));
}
