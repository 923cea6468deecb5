/* What the families of amp capture share. A signal is f32[1, channels, time], or
 * f32[1, channels, time, features] where each frame is a spectrum. */
#ifndef TAC_IO_AMP_AMP_H
#define TAC_IO_AMP_AMP_H

#include "io/amp/json.h"

enum {
    TAC_AMP_MAX_WIDTH = 1024,
    TAC_AMP_MAX_LAYERS = 512, /* In one list. */
    TAC_AMP_MAX_KNOBS = 16,
    TAC_AMP_MAX_REACH = 1 << 18,
    TAC_AMP_MAX_HISTORY = 1 << 24
};

typedef struct tac_amp {
    tac_loader *loader;
    tac_graph *graph;
    tac_model_info *info;
    int64_t reach;   /* The receptive field so far, in frames, less the newest. */
    int64_t history; /* The same in samples, counting each channel. */
    bool settles;    /* It has cells that start far from rest, and names no prewarming. */
} tac_amp;

/* Each declares the inputs, fills in `info`, and returns the output. */
tac_value tac_nam_read(tac_amp *amp, tac_json root);
tac_value tac_rtneural_read(tac_amp *amp, tac_json root);
tac_value tac_guitarml_read(tac_amp *amp, tac_json root);
tac_value tac_smartamp_read(tac_amp *amp, tac_json root);
tac_value tac_smartamp_pro_read(tac_amp *amp, tac_json root);

tac_value tac_amp_input(tac_amp *amp, int64_t channels);
/* f32[1, time, features, channels], as Keras has it. */
tac_value tac_amp_spectral_input(tac_amp *amp, int64_t features, int64_t channels);
/* Declares the inputs knob1, knob2... and puts them after the channels of `audio`. */
tac_value tac_amp_add_knobs(tac_amp *amp, tac_value audio, int64_t count);

/* 0 if absent. */
double tac_amp_sample_rate(tac_json json);
/* The rate that an object's metadata states, or else the object itself, in either spelling. */
double tac_amp_find_sample_rate(tac_json object, double otherwise);
/* The length of a list, from 1 to `most`, or else 0. */
size_t tac_amp_list_length(tac_json list, size_t most);
size_t tac_amp_layer_count(tac_json list);
/* Fails the load unless `json`, which gave `width`, fits what feeds it. */
void tac_amp_require_width(tac_json json, int64_t width, int64_t fed, const char *feeder);
/* The number in `json`, or 1. It must divide both widths. */
int64_t tac_amp_groups(tac_json json, int64_t inputs, int64_t outputs);

typedef struct tac_amp_conv {
    tac_value filter; /* [outputs, inputs / groups, taps], the last tap for the newest sample */
    tac_value bias;   /* [outputs], or none */
    int64_t dilation, groups;
} tac_amp_conv;

/* Counts a layer's memory of `frames`, each of `width` samples, against the limits. */
void tac_amp_reach_back(tac_amp *amp, int64_t frames, int64_t width);
tac_value tac_amp_convolve(tac_amp *amp, tac_value x, tac_amp_conv conv);
/* `weights` is [outputs, inputs]. */
tac_value tac_amp_dense(tac_amp *amp, tac_value x, tac_value weights, tac_value bias);
tac_value tac_amp_batch_norm(tac_value x, tac_value mean, tac_value variance, tac_value scale,
                             tac_value bias, double epsilon);

/* With G gates of H units: weights [G H, inputs], recurrence [G H, H], biases [G H], states [H].
 * Those after the first two may be none. */
typedef struct tac_amp_cell {
    const char *gate_order; /* Four letters for an LSTM, three for a GRU. */
    tac_value weights, recurrence, bias, recurrent_bias, hidden, cell;
    tac_gate_function gate_function, state_function; /* By default, sigmoid and tanh. */
    bool reset_before;                               /* As in tac_recurrent_options. */
} tac_amp_cell;

tac_value tac_amp_recurrent(tac_value x, tac_amp_cell cell);

#endif
