/* Neural Amp Modeler's captures: a config, and one flat list of weights that it uses up. */
#ifndef TAC_IO_AMP_NAM_H
#define TAC_IO_AMP_NAM_H

#include "io/amp/amp.h"

/* The flat list of weights, which is used up from the front. */
typedef struct tac_nam_weights {
    const float *numbers;
    int64_t count, used;
} tac_nam_weights;

/* One model. A container, a chain or a WaveNet's condition holds others. */
typedef struct tac_nam {
    tac_amp *amp;
    tac_json root, config;
    tac_value input; /* None in the first to run, which declares it. */
    double size;     /* The size control, from 0 to 1. */
    bool is_part;    /* Of a chain or a WaveNet, so its levels are not the capture's. */
    bool is_bare;    /* Only a config, whose root and weights are its chain's. */
    tac_nam_weights *weights;
    int64_t prewarm;
} tac_nam;

/* Builds `nam->root`, and returns its output. Fills in `config`, `weights` and `prewarm`. */
tac_value tac_nam_build(tac_nam *nam);

/* The architectures that have weights. */
tac_value tac_nam_wavenet(tac_nam *nam);
tac_value tac_nam_lstm(tac_nam *nam);
tac_value tac_nam_convnet(tac_nam *nam);
tac_value tac_nam_linear(tac_nam *nam);

/* The model's input, with as many channels as its config says. */
tac_value tac_nam_input(tac_nam *nam);
/* A count of channels in `object`, required if `otherwise` is 0. */
int64_t tac_nam_width(tac_json object, const char *key, int64_t otherwise);

/* The next weights. Past the last it gives zeros, so that the error can say how many are needed. */
tac_value tac_nam_take(tac_nam *nam, tac_shape shape);

/* One weight as a number; 0 past the last. */
float tac_nam_take_number(tac_nam *nam);

/* A tap count or dilation of 0 means 1. `groups` may be left out. */
typedef struct tac_nam_conv_shape {
    int64_t inputs, outputs, taps, dilation;
    tac_json groups;
    bool bias;
} tac_nam_conv_shape;

tac_amp_conv tac_nam_take_conv(tac_nam *nam, tac_nam_conv_shape shape);

typedef struct tac_nam_widths {
    int64_t channels, bottleneck;
} tac_nam_widths;

/* `slimmable` is the array's setting of that name, and may be absent. */
tac_nam_widths tac_nam_slim(const tac_nam *nam, tac_json slimmable, tac_nam_widths full);

/* `width` is that of x before any slimming. */
tac_value tac_nam_activate(tac_value x, tac_json activation, int64_t width);

#endif
