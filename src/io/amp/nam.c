/* What every NAM model has, and all the architectures but WaveNet. */
#include "io/amp/nam.h"

#include "base/numbers.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

int64_t tac_nam_width(tac_json object, const char *key, int64_t otherwise)
{
    return tac_json_size(tac_json_member(object, key), otherwise, TAC_AMP_MAX_WIDTH);
}

tac_value tac_nam_input(tac_nam *nam)
{
    int64_t channels = tac_nam_width(nam->config, "in_channels", 1);
    if (!nam->input.graph)
        nam->input = tac_amp_input(nam->amp, channels);
    tac_amp_require_width(nam->config, channels, tac_dim_of(nam->input, 1), "the audio input");
    return nam->input;
}

/* NULL if there are too few. */
static const float *next_weights(tac_nam *nam, int64_t count)
{
    nam->weights_used += count;
    return nam->weights_used <= nam->weight_count ? nam->weights + nam->weights_used - count : NULL;
}

tac_value tac_nam_take(tac_nam *nam, tac_shape shape)
{
    int64_t count = 1;
    for (int axis = 0; axis < shape.rank; axis++)
        count *= shape.dims[axis];
    const float *weights = next_weights(nam, count);
    if (!weights)
        return tac_broadcast(tac_scalar(nam->input, 0), shape);
    return tac_constant(nam->amp->graph, tac_tensor_wrap(weights, TAC_F32, shape));
}

tac_amp_conv tac_nam_take_conv(tac_nam *nam, tac_nam_conv_shape shape)
{
    tac_amp_conv conv = {.dilation = tac_max64(shape.dilation, 1)};
    conv.groups = tac_amp_groups(shape.groups, shape.inputs, shape.outputs);
    conv.filter = tac_nam_take(
        nam, TAC_SHAPE(shape.outputs, shape.inputs / conv.groups, tac_max64(shape.taps, 1)));
    if (shape.bias)
        conv.bias = tac_nam_take(nam, TAC_SHAPE(shape.outputs));
    return conv;
}

static tac_value output_layer(tac_nam *nam, tac_value x, int64_t width)
{
    tac_graph_set_label(nam->amp->graph, "head");
    tac_nam_conv_shape shape = {
        .inputs = width, .outputs = tac_nam_width(nam->config, "out_channels", 1), .bias = true};
    return tac_amp_convolve(nam->amp, x, tac_nam_take_conv(nam, shape));
}

static tac_value lstm(tac_nam *nam)
{
    bool outermost = !nam->input.graph;
    tac_value x = tac_nam_input(nam);
    tac_json input_size = tac_json_member(nam->config, "input_size");
    int64_t width = tac_json_size(input_size, 0, 1 + TAC_AMP_MAX_KNOBS);
    if (outermost && !tac_loader_failed(nam->amp->loader))
        x = tac_amp_add_knobs(nam->amp, x, width - tac_dim_of(x, 1));
    tac_amp_require_width(input_size, width, tac_dim_of(x, 1), "the audio input");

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
        x = tac_amp_recur(x, cell);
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
    const float *epsilon = next_weights(nam, 1);
    return tac_amp_batch_norm(x, arrays[0], arrays[1], arrays[2], arrays[3],
                              epsilon ? *epsilon : 0);
}

static tac_value convnet(tac_nam *nam)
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

static tac_value linear(tac_nam *nam)
{
    tac_value x = tac_nam_input(nam);
    tac_amp_require_width(nam->config, tac_dim_of(x, 1), 1, "a Linear model");
    tac_nam_conv_shape shape = {
        .inputs = 1,
        .outputs = 1,
        .taps =
            tac_json_size(tac_json_member(nam->config, "receptive_field"), 0, TAC_AMP_MAX_REACH),
        .bias = tac_json_flag(tac_json_member(nam->config, "bias"), false)};
    tac_amp_conv conv = tac_nam_take_conv(nam, shape);
    conv.filter = tac_reverse(conv.filter, TAC_AXES(2)); /* Here the first tap is the newest. */
    return tac_amp_convolve(nam->amp, x, conv);
}

/* Takes what this model says, and keeps the rest from any container around it. */
static void read_metadata(tac_model_info *info, tac_json root)
{
    double rate = tac_amp_sample_rate(tac_json_member(root, "sample_rate"));
    if (rate > 0)
        info->sample_rate = rate;
    tac_json metadata = tac_json_member(root, "metadata");
    if (!tac_json_is_object(metadata))
        return;
    info->loudness_db =
        tac_json_loose_number(tac_json_member(metadata, "loudness"), info->loudness_db);
    info->input_level_dbu =
        tac_json_loose_number(tac_json_member(metadata, "input_level_dbu"), info->input_level_dbu);
    info->output_level_dbu = tac_json_loose_number(tac_json_member(metadata, "output_level_dbu"),
                                                   info->output_level_dbu);
}

static tac_value container(tac_nam *nam)
{
    tac_json submodels = tac_json_member(nam->config, "submodels");
    size_t count = tac_amp_layer_count(submodels), chosen = 0;
    double below = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        tac_json max_value = tac_json_member(tac_json_item(submodels, i), "max_value");
        double bound = tac_json_number(max_value, NAN);
        if (!(bound > below) || (i == count - 1 && bound < 1))
            tac_json_fail(max_value, TAC_ERR_FORMAT,
                          "must be above the one before it, and the last at least 1.");
        if (nam->size >= below)
            chosen = i;
        below = bound;
    }
    tac_nam inner = {.amp = nam->amp,
                     .root = tac_json_member(tac_json_item(submodels, chosen), "model"),
                     .input = nam->input,
                     .size = 1};
    if (!nam->input.graph) {
        read_metadata(nam->amp->info, inner.root);
        nam->amp->info->slimmable = true;
    }
    tac_value output = tac_nam_build(&inner);
    nam->prewarm = inner.prewarm;
    return output;
}

static const struct architecture {
    const char *name;
    tac_value (*build)(tac_nam *nam);
} architectures[] = {
    {"WaveNet", tac_nam_wavenet},      {"LSTM", lstm}, {"ConvNet", convnet}, {"Linear", linear},
    {"SlimmableContainer", container},
};

static const struct architecture *find_architecture(tac_json json)
{
    const char *name = tac_json_text(json, NULL);
    for (size_t i = 0; i < TAC_COUNT(architectures); i++)
        if (strcmp(name, architectures[i].name) == 0)
            return &architectures[i];
    tac_json_fail(json, TAC_ERR_UNSUPPORTED,
                  "is \"%.40s\", but must be WaveNet, LSTM, ConvNet, Linear or SlimmableContainer.",
                  name);
    return NULL;
}

static void check_version(tac_json json)
{
    const char *text = tac_json_text(json, NULL);
    char *end;
    long minor = strncmp(text, "0.", 2) == 0 ? strtol(text + 2, &end, 10) : 0;
    if (minor < 5 || minor > 7 || *end != '.')
        tac_json_fail(json, TAC_ERR_UNSUPPORTED,
                      "is \"%.40s\", but tactus reads NAM files from 0.5.0 to 0.7.x.", text);
}

tac_value tac_nam_build(tac_nam *nam)
{
    check_version(tac_json_member(nam->root, "version"));
    const struct architecture *architecture =
        find_architecture(tac_json_member(nam->root, "architecture"));
    nam->config = tac_json_member(nam->root, "config");
    tac_json weights = tac_json_member(nam->root, "weights");
    if (weights.object) {
        nam->weight_count = (int64_t)tac_json_length(weights);
        nam->weights = tac_json_floats(weights, TAC_SHAPE(nam->weight_count));
    }
    if (!architecture || tac_loader_failed(nam->amp->loader))
        return (tac_value){nam->amp->graph, 0};

    tac_value output = architecture->build(nam);
    if (nam->weights_used != nam->weight_count)
        tac_json_fail(weights, TAC_ERR_FORMAT,
                      "has %" PRId64 " numbers, but this %s's config needs %" PRId64 ".",
                      nam->weight_count, architecture->name, nam->weights_used);
    return output;
}

tac_value tac_nam_read(tac_amp *amp, tac_json root)
{
    double slimming = amp->loader->options.slimming;
    if (!(slimming >= 0 && slimming <= 1))
        return tac_graph_fail(amp->graph, TAC_ERR_ARGUMENT, "`slimming` must be from 0 to 1.");
    amp->info->sample_rate = 48000;
    read_metadata(amp->info, root);

    /* Rounded, so that a size on a boundary stays there on its way through a float. */
    tac_nam nam = {.amp = amp, .root = root, .size = round((1 - slimming) * 1e6) / 1e6};
    tac_value output = tac_nam_build(&nam);
    amp->info->prewarm = nam.prewarm;
    return output;
}
