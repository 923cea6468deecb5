/* RTNeural's chains of Keras layers, and what AIDA-X adds around them. */
#include "base/numbers.h"
#include "io/amp/amp.h"

#include <math.h>
#include <string.h>

enum { MOST_FEATURES = 1 << 13 };

/* What Keras writes as [batch, frames, features, channels], or without the features or the frames.
 */
typedef struct keras_shape {
    tac_json json;
    int64_t frames;   /* In training; 0 if that was left open. */
    int64_t features; /* 0 if it has no such axis. */
    int64_t channels;
} keras_shape;

typedef struct layer {
    tac_amp *amp;
    tac_json json, weights;
    int64_t inputs, outputs;
    int64_t frames_lost; /* In training; 0 if that was left open. */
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

/* The exporter leaves out a stride along time, though a fixed length gives one away. */
static void require_every_frame(const layer *l, int64_t stride, int64_t span)
{
    if (stride != 1 || (l->frames_lost != 0 && l->frames_lost != span))
        tac_json_fail(l->json, TAC_ERR_UNSUPPORTED, "has strides, but must give every frame.");
}

/* Without padding, a convolution gives what a causal one does once its history has filled. */
static void require_causal(const layer *l, int64_t span)
{
    tac_json padding = tac_json_member(l->json, "padding");
    const char *name = tac_json_text(padding, "causal");
    if (strcmp(name, "causal") != 0 && strcmp(name, "valid") != 0 && span > 0)
        tac_json_fail(padding, TAC_ERR_UNSUPPORTED, "is \"%.40s\", but must be causal or valid.",
                      name);
    require_every_frame(l, spatial_size(l, "strides", 1), span);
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

static bool pads_features(const layer *l)
{
    tac_json padding = tac_json_member(l->json, "padding");
    const char *name = tac_json_text(padding, NULL);
    if (strcmp(name, "same") != 0 && strcmp(name, "valid") != 0)
        tac_json_fail(padding, TAC_ERR_UNSUPPORTED, "is \"%.40s\", but must be same or valid.",
                      name);
    return strcmp(name, "same") == 0;
}

/* The dilation is along time, which is always causal. The stride and padding are the features'. */
static tac_value conv2d(const layer *l, tac_value x)
{
    int64_t taps = spatial_size(l, "kernel_size_time", 0),
            dilation = spatial_size(l, "dilation", 1);
    int64_t width = spatial_size(l, "kernel_size_feature", 0),
            stride = spatial_size(l, "strides", 1);
    tac_json filters = tac_json_member(l->json, "num_filters_out");
    tac_amp_require_width(filters, tac_json_size(filters, l->outputs, TAC_AMP_MAX_WIDTH),
                          l->outputs, "its shape");
    int64_t span = (taps - 1) * dilation, features = tac_dim_of(x, 3);
    require_every_frame(l, 1, span);
    tac_amp_reach_back(l->amp, span, features * l->inputs);
    int64_t last = (features - 1) / stride * stride;
    int64_t padding = pads_features(l) ? tac_max64(0, last + width - features) : 0;

    tac_value filter = weight(l, 0, TAC_SHAPE(taps, width, l->inputs, l->outputs));
    const tac_conv_options *options = TAC_OPTIONS(
        tac_conv_options, .bias = optional_bias(l, 1, TAC_SHAPE(l->outputs)), .stride = {1, stride},
        .dilation = {dilation, 1}, .pad_before = {span, padding / 2},
        .pad_after = {0, padding - padding / 2}, .filter_layout = TAC_FILTER_XIO);
    return activate(l, tac_conv(x, filter, options));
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
    if (l->frames_lost != 0)
        tac_json_fail(l->json, TAC_ERR_UNSUPPORTED,
                      "changes the number of frames, but its type does not say how.");
    return activate(l, x);
}

static const struct layer_type {
    const char *name;
    tac_value (*build)(const layer *l, tac_value x);
    enum { TAKES_VECTORS, TAKES_SPECTRA, TAKES_EITHER } takes;
    bool keeps_width;
} layer_types[] = {
    {"dense", dense, TAKES_VECTORS, false},
    {"time-distributed-dense", dense, TAKES_VECTORS, false},
    {"conv1d", conv1d, TAKES_VECTORS, false},
    {"conv2d", conv2d, TAKES_SPECTRA, false},
    {"lstm", lstm, TAKES_VECTORS, false},
    {"gru", gru, TAKES_VECTORS, false},
    {"prelu", prelu, TAKES_VECTORS, true},
    {"batchnorm", batchnorm, TAKES_VECTORS, true},
    {"batchnorm2d", batchnorm, TAKES_SPECTRA, true},
    {"activation", weightless, TAKES_EITHER, true},
    /* How the exporter writes an input, a dropout, noise or a reshaping. */
    {"unknown", weightless, TAKES_EITHER, true},
};

static const struct layer_type *find_layer_type(tac_json json)
{
    const char *name = tac_json_text(json, NULL);
    for (size_t i = 0; i < TAC_COUNT(layer_types); i++)
        if (strcmp(name, layer_types[i].name) == 0)
            return &layer_types[i];
    tac_json_fail(json, TAC_ERR_UNSUPPORTED,
                  "is \"%.40s\", an unknown layer. The known ones are dense, conv1d, conv2d, lstm, "
                  "gru, prelu, batchnorm, batchnorm2d and activation.",
                  name);
    return &layer_types[0];
}

static keras_shape read_shape(tac_json json)
{
    if (tac_json_length(json) == 1 && tac_json_is_list(tac_json_item(json, 0)))
        json = tac_json_item(json, 0); /* An input's is in a list. */
    size_t rank = tac_json_length(json);
    if (rank > 4)
        tac_json_fail(json, TAC_ERR_UNSUPPORTED,
                      "has %zu axes, but a signal has only batch, time, features and channels.",
                      rank);
    keras_shape shape = {.json = json};
    if (rank >= 3 && tac_json_item(json, 1).object)
        shape.frames = tac_json_size(tac_json_item(json, 1), 0, INT32_MAX);
    if (rank == 4)
        shape.features = tac_json_size(tac_json_item(json, 2), 0, MOST_FEATURES);
    shape.channels =
        tac_json_size(tac_json_last(json), 0, rank == 4 ? TAC_AMP_MAX_WIDTH : TAC_AMP_MAX_REACH);
    return shape;
}

static int64_t frame_size(const keras_shape *shape)
{
    return tac_max64(shape->features, 1) * shape->channels;
}

static tac_value to_keras(tac_value x)
{
    return tac_transpose(x, tac_shape_of(x).rank == 4 ? TAC_AXES(0, 2, 3, 1) : TAC_AXES(0, 2, 1));
}

static tac_value from_keras(tac_value x)
{
    return tac_transpose(x, tac_shape_of(x).rank == 4 ? TAC_AXES(0, 3, 1, 2) : TAC_AXES(0, 2, 1));
}

/* To RTNeural every frame is a vector, in Keras's order, which each layer divides as it needs. */
static tac_value regroup(tac_value x, const keras_shape *from, const keras_shape *to)
{
    tac_amp_require_width(to->json, frame_size(to), frame_size(from), "the layer's input");
    if (from->features == to->features)
        return x;
    if (from->features && to->features)
        tac_json_fail(to->json, TAC_ERR_UNSUPPORTED, "has other features than the layer's input.");
    tac_dim time = tac_dim_of(x, 2);
    tac_shape shape = to->features ? TAC_SHAPE(1, time, to->features, to->channels)
                                   : TAC_SHAPE(1, time, to->channels);
    return from_keras(tac_reshape(to_keras(x), shape));
}

static keras_shape shape_taken(tac_json json, const struct layer_type *type, const keras_shape *in,
                               const keras_shape *out)
{
    if (type->takes == TAKES_EITHER)
        return *out;
    if ((type->takes == TAKES_SPECTRA) != (out->features > 0))
        tac_json_fail(out->json, TAC_ERR_UNSUPPORTED, "has %zu axes, but a %s layer gives %d.",
                      tac_json_length(out->json), type->name, type->takes == TAKES_SPECTRA ? 4 : 3);
    keras_shape taken = {.json = json, .channels = frame_size(in)};
    if (type->takes == TAKES_SPECTRA) {
        taken.features =
            tac_json_size(tac_json_member(json, "num_features_in"), in->features, MOST_FEATURES);
        taken.channels =
            tac_json_size(tac_json_member(json, "num_filters_in"), in->channels, TAC_AMP_MAX_WIDTH);
    }
    return taken;
}

/* `shape` is that of x, and becomes that of the result. */
static tac_value build_layer(tac_amp *amp, tac_json json, tac_value x, keras_shape *shape)
{
    const struct layer_type *type = find_layer_type(tac_json_member(json, "type"));
    keras_shape in = *shape, out = read_shape(tac_json_member(json, "shape"));
    keras_shape taken = shape_taken(json, type, &in, &out);
    if (type->keeps_width)
        tac_amp_require_width(out.json, out.channels, taken.channels, "the layer's input");
    else
        tac_json_size(tac_json_last(out.json), 0, TAC_AMP_MAX_WIDTH);
    tac_graph_set_label(amp->graph, json.path);
    x = regroup(x, &in, &taken);
    if (tac_loader_failed(amp->loader))
        return x;

    layer l = {amp,
               json,
               tac_json_member(json, "weights"),
               taken.channels,
               out.channels,
               in.frames && out.frames ? in.frames - out.frames : 0};
    x = type->build(&l, x);
    if (out.features)
        tac_amp_require_width(tac_json_item(out.json, 2), out.features, tac_dim_of(x, 3),
                              "the layer's result");
    *shape = out;
    return x;
}

static tac_value build_layers(tac_amp *amp, tac_json layers, tac_value x, keras_shape *shape)
{
    size_t count = tac_amp_layer_count(layers);
    for (size_t i = 0; i < count && !tac_loader_failed(amp->loader); i++)
        x = build_layer(amp, tac_json_item(layers, i), x, shape);
    tac_graph_set_label(amp->graph, NULL);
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
    keras_shape shape = read_shape(tac_json_member(root, "in_shape"));
    tac_json layers = tac_json_member(root, "layers");
    if (shape.features) {
        amp->info->sample_rate = tac_amp_find_sample_rate(root, 0);
        tac_value spectra = tac_amp_spectral_input(amp, shape.features, shape.channels);
        return to_keras(build_layers(amp, layers, from_keras(spectra), &shape));
    }

    amp->info->sample_rate = tac_amp_find_sample_rate(root, 48000); /* As AIDA-X assumes. */
    amp->settles = true;
    int64_t width = tac_json_size(tac_json_last(shape.json), 0, 1 + TAC_AMP_MAX_KNOBS);
    tac_value audio = apply_gain(tac_amp_input(amp, 1), tac_json_member(root, "in_gain"));
    tac_value x = build_layers(amp, layers, tac_amp_add_knobs(amp, audio, width - 1), &shape);
    x = regroup(x, &shape, &(keras_shape){.json = shape.json, .channels = frame_size(&shape)});
    if (tac_json_flag(tac_json_member(root, "in_skip"), false))
        x = tac_add(x, audio);
    return apply_gain(x, tac_json_member(root, "out_gain"));
}
