/* The WaveNet of WaveNetVA, which GuitarML's SmartGuitarAmp and SmartGuitarPedal play and its
 * PedalNetRT trains. */
#include "io/amp/amp.h"

#include <math.h>
#include <string.h>

/* A layer's variables. The layers before and after the dilated ones have only the first two. */
enum { FILTER, BIAS, RESIDUAL_FILTER, RESIDUAL_BIAS, ROLES };

typedef struct wavenet {
    tac_amp *amp;
    tac_json variables;
    int64_t depth;           /* The dilated layers. They count from 0, so the input's is -1. */
    size_t (*places)[ROLES]; /* By layer + 1: a variable's index + 1, or 0 if there is none. */
} wavenet;

static const char *const role_names[ROLES][2] = {
    {"W_conv", "W"}, {"b_conv", "b"}, {"W_out", "W_out"}, {"b_out", "b_out"}};

static void place_variable(const wavenet *net, size_t index)
{
    tac_json variable = tac_json_item(net->variables, index);
    tac_json number = tac_json_member(variable, "layer_idx");
    double layer = tac_json_number(number, NAN);
    if (!(layer >= -1 && layer <= (double)net->depth && layer == floor(layer))) {
        tac_json_fail(number, TAC_ERR_FORMAT, "must be a whole number from -1 to %d.",
                      (int)net->depth);
        return;
    }
    const char *name = tac_json_text(tac_json_member(variable, "name"), NULL);
    tac_json_skip(variable, "data"); /* The last residual is stored, but leads nowhere. */
    size_t *places = net->places[(int)layer + 1];
    int roles = layer >= 0 && layer < (double)net->depth ? ROLES : RESIDUAL_FILTER;
    for (int role = 0; role < roles; role++) {
        if (strcmp(name, role_names[role][0]) != 0 && strcmp(name, role_names[role][1]) != 0)
            continue;
        if (places[role])
            tac_json_fail(variable, TAC_ERR_FORMAT, "repeats variables[%zu].", places[role] - 1);
        places[role] = index + 1;
        return;
    }
    tac_json_fail(variable, TAC_ERR_UNSUPPORTED, "is named \"%.40s\", which layer %d cannot use.",
                  name, (int)layer);
}

static tac_value read_variable(const wavenet *net, int64_t layer, int role, tac_shape shape)
{
    size_t place = net->places[layer + 1][role];
    if (!place)
        tac_json_fail(net->variables, TAC_ERR_FORMAT, "has no %s for layer %d.",
                      role_names[role][layer < 0 || layer == net->depth], (int)layer);
    tac_json data = tac_json_member(tac_json_item(net->variables, place - 1), "data");
    data.may_quote_numbers = true;
    int64_t count = 1;
    for (int i = 0; i < shape.rank; i++)
        count *= shape.dims[i];
    tac_graph_set_label(net->amp->graph, data.path);
    return tac_reshape(tac_json_tensor(data, TAC_SHAPE(count)), shape);
}

/* `role` is that of the filter, which its bias follows. */
static tac_value convolve(const wavenet *net, tac_value x, int64_t layer, int role, int64_t outputs,
                          int64_t taps, int64_t dilation)
{
    if (tac_loader_failed(net->amp->loader))
        return x;
    tac_value bias = read_variable(net, layer, role + 1, TAC_SHAPE(outputs));
    tac_value filter = read_variable(net, layer, role, TAC_SHAPE(taps, tac_dim_of(x, 1), outputs));
    return tac_amp_convolve(net->amp, x,
                            (tac_amp_conv){tac_transpose(filter, TAC_ALL_AXES), bias, dilation, 1});
}

static const struct activation {
    const char *name;
    tac_value (*apply)(tac_value x); /* NULL for none. */
    tac_value (*gate)(tac_value x);  /* Of as many channels again, or NULL. */
} activations[] = {
    {"gated", tac_tanh, tac_sigmoid}, {"softgated", tac_softsign, tac_softsign},
    {"tanh", tac_tanh, NULL},         {"sigmoid", tac_sigmoid, NULL},
    {"relu", tac_relu, NULL},         {"softsign", tac_softsign, NULL},
    {"linear", NULL, NULL},
};

static const struct activation *find_activation(tac_json json)
{
    const char *name = tac_json_text(json, NULL);
    for (size_t i = 0; i < TAC_COUNT(activations); i++)
        if (strcmp(name, activations[i].name) == 0)
            return &activations[i];
    tac_json_fail(json, TAC_ERR_UNSUPPORTED,
                  "is \"%.40s\", but must be gated, softgated, tanh, sigmoid, relu, softsign or "
                  "linear.",
                  name);
    return &activations[0];
}

static tac_value activate(const struct activation *f, tac_value x, int64_t channels)
{
    if (!f->gate)
        return f->apply ? f->apply(x) : x;
    tac_value signal = f->apply(tac_narrow(x, 1, 0, channels));
    return tac_mul(signal, f->gate(tac_narrow(x, 1, channels, channels)));
}

tac_value tac_smartamp_read(tac_amp *amp, tac_json root)
{
    int64_t inputs = tac_json_size(tac_json_member(root, "input_channels"), 0, TAC_AMP_MAX_WIDTH);
    int64_t outputs = tac_json_size(tac_json_member(root, "output_channels"), 0, TAC_AMP_MAX_WIDTH);
    int64_t width = tac_json_size(tac_json_member(root, "residual_channels"), 0, TAC_AMP_MAX_WIDTH);
    int64_t taps = tac_json_size(tac_json_member(root, "filter_width"), 0, TAC_AMP_MAX_REACH);
    const struct activation *f = find_activation(tac_json_member(root, "activation"));
    tac_json dilations = tac_json_member(root, "dilations");
    size_t depth = tac_amp_layer_count(dilations);
    amp->info->sample_rate = tac_amp_find_sample_rate(root, 44100);

    wavenet net = {amp, tac_json_member(root, "variables"), (int64_t)depth,
                   tac_loader_take(amp->loader, depth + 2, sizeof *net.places)};
    for (size_t i = 0; i < tac_json_length(net.variables) && !tac_loader_failed(amp->loader); i++)
        place_variable(&net, i);

    tac_value skips[TAC_AMP_MAX_LAYERS] = {0};
    tac_value x = convolve(&net, tac_amp_input(amp, inputs), -1, FILTER, width, 1, 1);
    for (int64_t i = 0; i < net.depth; i++) {
        int64_t dilation = tac_json_size(tac_json_item(dilations, (size_t)i), 0, TAC_AMP_MAX_REACH);
        tac_value z = convolve(&net, x, i, FILTER, f->gate ? 2 * width : width, taps, dilation);
        skips[i] = activate(f, z, width);
        if (i + 1 < net.depth)
            x = tac_add(x, convolve(&net, skips[i], i, RESIDUAL_FILTER, width, 1, 1));
    }
    x = convolve(&net, tac_concat(skips, depth, 1), net.depth, FILTER, outputs, 1, 1);
    amp->info->prewarm = amp->reach;

    double gain = tac_json_number(tac_json_member(root, "level_adjust"), 0); /* 0 means none. */
    return gain == 0 ? x : tac_mul(x, tac_scalar(x, gain));
}
