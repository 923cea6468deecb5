/* GuitarML's captures: the state of a PyTorch LSTM or GRU and of one linear layer. */
#include "io/amp/amp.h"

#include <stdio.h>
#include <string.h>

static tac_value layer_tensor(tac_json state, const char *kind, int layer, tac_shape shape)
{
    char key[40];
    snprintf(key, sizeof key, "rec.%s_l%d", kind, layer);
    return tac_json_tensor(tac_json_member(state, key), shape);
}

static const char *read_gate_order(tac_json unit)
{
    const char *name = tac_json_text(unit, NULL);
    if (strcmp(name, "GRU") == 0)
        return "rzn";
    if (strcmp(name, "LSTM") != 0)
        tac_json_fail(unit, TAC_ERR_UNSUPPORTED, "is \"%.40s\", but must be LSTM or GRU.", name);
    return "ifgo";
}

/* The trainer records no rate. It works at 44.1 kHz, as Proteus and NeuralPi do, but for
 * NeuralSeed, a pedal that runs at 48 kHz and has time only for a small GRU. */
static double implied_sample_rate(const char *gate_order, int64_t units)
{
    enum { SMALLEST_DESKTOP_GRU = 32 };
    return strlen(gate_order) == 3 && units < SMALLEST_DESKTOP_GRU ? 48000 : 44100;
}

tac_value tac_guitarml_read(tac_amp *amp, tac_json root)
{
    tac_json data = tac_json_member(root, "model_data");
    tac_json state = tac_json_member(root, "state_dict");
    tac_json kind = tac_json_member(data, "model");
    if (strcmp(tac_json_text(kind, "SimpleRNN"), "SimpleRNN") != 0)
        tac_json_fail(kind, TAC_ERR_UNSUPPORTED, "is \"%.40s\", but must be SimpleRNN.",
                      tac_json_text(kind, NULL));
    const char *order = read_gate_order(tac_json_member(data, "unit_type"));
    int64_t width = tac_json_size(tac_json_member(data, "input_size"), 1, 1 + TAC_AMP_MAX_KNOBS);
    int64_t units = tac_json_size(tac_json_member(data, "hidden_size"), 0, TAC_AMP_MAX_WIDTH);
    int64_t layers = tac_json_size(tac_json_member(data, "num_layers"), 1, TAC_AMP_MAX_LAYERS);
    int64_t outputs = tac_json_size(tac_json_member(data, "output_size"), 1, TAC_AMP_MAX_WIDTH);
    int64_t rows = (int64_t)strlen(order) * units;
    amp->info->sample_rate = tac_amp_find_sample_rate(
        root, tac_amp_find_sample_rate(data, implied_sample_rate(order, units)));
    amp->settles = true;

    tac_value audio = tac_amp_input(amp, 1), x = tac_amp_add_knobs(amp, audio, width - 1);
    for (int i = 0; i < layers; i++, width = units) {
        tac_amp_cell cell = {.gate_order = order};
        cell.weights = layer_tensor(state, "weight_ih", i, TAC_SHAPE(rows, width));
        cell.recurrence = layer_tensor(state, "weight_hh", i, TAC_SHAPE(rows, units));
        cell.bias = layer_tensor(state, "bias_ih", i, TAC_SHAPE(rows));
        cell.recurrent_bias = layer_tensor(state, "bias_hh", i, TAC_SHAPE(rows));
        tac_graph_set_label(amp->graph, "rec");
        x = tac_amp_recurrent(x, cell);
    }

    tac_graph_set_label(amp->graph, "lin");
    tac_value weights =
        tac_json_tensor(tac_json_member(state, "lin.weight"), TAC_SHAPE(outputs, units));
    tac_json bias = tac_json_member(state, "lin.bias");
    bool has_bias = tac_json_flag(tac_json_member(data, "bias_fl"), true) || bias.object;
    x = tac_amp_dense(amp, x, weights,
                      has_bias ? tac_json_tensor(bias, TAC_SHAPE(outputs)) : (tac_value){0});
    return tac_json_flag(tac_json_member(data, "skip"), false) ? tac_add(x, audio) : x;
}
