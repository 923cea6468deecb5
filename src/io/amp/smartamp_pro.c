/* GuitarML's SmartAmpPro. Each sample comes from a window of the latest ones alone, through two
 * strided convolutions, an LSTM that starts at rest, and a dense layer. */
#include "base/numbers.h"
#include "io/amp/amp.h"

#include <inttypes.h>

enum { MOST_TAPS = 64, MOST_FILTERS = 64, MOST_STEPS = 32, LONGEST_WINDOW = 4096 };

/* Keras's Conv1D along the window, with "same" padding and no activation. */
typedef struct strided_conv {
    const float *kernel, *bias; /* [taps, inputs, outputs] and [outputs] */
    int64_t taps, outputs, stride, frames_in, frames_out, padding;
} strided_conv;

static strided_conv read_conv(tac_json layer, tac_json stride, int64_t frames, int64_t inputs)
{
    tac_json kernel = tac_json_member(layer, "kernel:0"), bias = tac_json_member(layer, "bias:0");
    strided_conv conv = {.frames_in = frames,
                         .taps = (int64_t)tac_amp_list_length(kernel, MOST_TAPS)};
    conv.outputs = (int64_t)tac_amp_list_length(bias, MOST_FILTERS);
    conv.stride = tac_json_size(stride, 0, LONGEST_WINDOW);
    conv.frames_out = (frames + conv.stride - 1) / conv.stride;
    conv.padding = tac_max64(0, (conv.frames_out - 1) * conv.stride + conv.taps - frames) / 2;
    conv.kernel = tac_json_floats(kernel, TAC_SHAPE(conv.taps, inputs, conv.outputs));
    conv.bias = tac_json_floats(bias, TAC_SHAPE(conv.outputs));
    return conv;
}

/* The frame that a tap reads for one frame of the result, or -1 for padding. */
static int64_t frame_read(const strided_conv *conv, int64_t frame, int64_t tap)
{
    int64_t at = frame * conv->stride + tap - conv->padding;
    return at >= 0 && at < conv->frames_in ? at : -1;
}

/* Adds `weight` times one element of the first convolution's result to a filter over the window. */
static void add_element(float *filter, float *bias, const strided_conv *first, int64_t frame,
                        int64_t channel, float weight)
{
    *bias += weight * first->bias[channel];
    for (int64_t tap = 0; tap < first->taps; tap++) {
        int64_t at = frame_read(first, frame, tap);
        if (at >= 0)
            filter[at] += weight * first->kernel[tap * first->outputs + channel];
    }
}

/* One frame of the second convolution, for every window. Both are linear, so this is one filter. */
static tac_value convolve_twice(tac_amp *amp, tac_value audio, const strided_conv *first,
                                const strided_conv *second, int64_t step)
{
    int64_t window = first->frames_in, outputs = second->outputs;
    float *filter = tac_loader_take(amp->loader, outputs * window, sizeof *filter);
    float *bias = tac_loader_take(amp->loader, outputs, sizeof *bias);
    if (tac_loader_failed(amp->loader))
        return audio;
    for (int64_t o = 0; o < outputs; o++) {
        bias[o] = second->bias[o];
        for (int64_t tap = 0; tap < second->taps; tap++) {
            int64_t frame = frame_read(second, step, tap);
            for (int64_t c = 0; frame >= 0 && c < first->outputs; c++)
                add_element(filter + o * window, bias + o, first, frame, c,
                            second->kernel[(tap * first->outputs + c) * outputs + o]);
        }
    }
    tac_amp_conv conv = {.dilation = 1, .groups = 1};
    conv.filter =
        tac_constant(amp->graph, tac_tensor_wrap(filter, TAC_F32, TAC_SHAPE(outputs, 1, window)));
    conv.bias = tac_constant(amp->graph, tac_tensor_wrap(bias, TAC_F32, TAC_SHAPE(outputs)));
    return tac_amp_convolve(amp, audio, conv);
}

/* The LSTM steps along the window, not along time, so its few steps are written out. */
typedef struct window_lstm {
    tac_amp *amp;
    int64_t units;
    tac_value weights, recurrence, bias;
    tac_value hidden, cell; /* None while at rest. */
} window_lstm;

enum { INPUT_GATE, FORGET_GATE, CANDIDATE, OUTPUT_GATE, GATES };

static tac_value gate(const window_lstm *lstm, tac_value x, int which)
{
    int64_t units = lstm->units, first = which * units;
    tac_value sum = tac_amp_dense(lstm->amp, x, tac_narrow(lstm->weights, 0, first, units),
                                  tac_narrow(lstm->bias, 0, first, units));
    if (lstm->hidden.graph) {
        tac_value recurrence = tac_narrow(lstm->recurrence, 0, first, units);
        sum = tac_add(sum, tac_amp_dense(lstm->amp, lstm->hidden, recurrence, (tac_value){0}));
    }
    return which == CANDIDATE ? tac_tanh(sum) : tac_sigmoid(sum);
}

static void advance(window_lstm *lstm, tac_value x)
{
    tac_value admitted = gate(lstm, x, INPUT_GATE);
    tac_value cell = tac_mul(admitted, gate(lstm, x, CANDIDATE));
    if (lstm->cell.graph)
        cell = tac_add(cell, tac_mul(gate(lstm, x, FORGET_GATE), lstm->cell));
    tac_value shown = gate(lstm, x, OUTPUT_GATE);
    lstm->hidden = tac_mul(shown, tac_tanh(cell));
    lstm->cell = cell;
}

/* Keras puts a matrix's outputs last. */
static tac_value read_matrix(tac_json json, int64_t inputs, int64_t outputs)
{
    return tac_transpose(tac_json_tensor(json, TAC_SHAPE(inputs, outputs)), TAC_ALL_AXES);
}

static window_lstm read_lstm(tac_amp *amp, tac_json json, const strided_conv *feeder, int64_t units)
{
    window_lstm lstm = {.amp = amp, .units = units};
    lstm.weights = read_matrix(tac_json_member(json, "kernel:0"), feeder->outputs, GATES * units);
    lstm.bias = tac_json_tensor(tac_json_member(json, "bias:0"), TAC_SHAPE(GATES * units));
    /* One step needs no recurrence. With a later Keras, the exporter leaves this husk for it. */
    tac_json_skip(json, "lstm_cell");
    tac_json recurrence = tac_json_member(json, "recurrent_kernel:0");
    if (feeder->frames_out > 1)
        lstm.recurrence = read_matrix(recurrence, units, GATES * units);
    return lstm;
}

tac_value tac_smartamp_pro_read(tac_amp *amp, tac_json root)
{
    amp->info->sample_rate = tac_amp_find_sample_rate(root, 44100);
    tac_json window = tac_json_member(root, "input_size"), dense = tac_json_member(root, "dense");
    tac_json layer = tac_json_member(root, "conv1d");
    int64_t frames = tac_json_size(window, 0, LONGEST_WINDOW);
    strided_conv first = read_conv(layer, tac_json_member(root, "conv1d_stride"), frames, 1);
    layer = tac_json_member(root, "conv1d_1");
    strided_conv second =
        read_conv(layer, tac_json_member(root, "conv1d_1_stride"), first.frames_out, first.outputs);
    if (second.frames_out > MOST_STEPS)
        tac_json_fail(window, TAC_ERR_LIMIT,
                      "leaves the LSTM %" PRId64 " steps for each sample, but the limit is %d.",
                      second.frames_out, MOST_STEPS);

    tac_json mix = tac_json_member(dense, "kernel:0");
    int64_t units = (int64_t)tac_amp_list_length(mix, TAC_AMP_MAX_WIDTH);
    window_lstm lstm = read_lstm(amp, tac_json_member(root, "lstm"), &second, units);
    tac_value audio = tac_amp_input(amp, 1);
    for (int64_t step = 0; step < second.frames_out && !tac_loader_failed(amp->loader); step++) {
        tac_graph_set_label(amp->graph, "conv1d");
        tac_value x = convolve_twice(amp, audio, &first, &second, step);
        tac_graph_set_label(amp->graph, "lstm");
        advance(&lstm, x);
    }
    tac_graph_set_label(amp->graph, "dense");
    tac_value bias = tac_json_tensor(tac_json_member(dense, "bias:0"), TAC_SHAPE(1));
    return tac_amp_dense(amp, lstm.hidden, read_matrix(mix, units, 1), bias);
}
