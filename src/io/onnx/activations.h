/* The activations of RNN, GRU and LSTM, by tac_gate_function. Each takes its parameters, in turn,
 * from the attributes activation_alpha and activation_beta. */
#ifndef TAC_IO_ONNX_ACTIVATIONS_H
#define TAC_IO_ONNX_ACTIVATIONS_H

#include "base/recurrent.h"

static const struct onnx_activation {
    const char *name; /* NULL where ONNX has none. */
    bool has_alpha, has_beta;
} onnx_activations[] = {
    [TAC_GATE_SIGMOID] = {"Sigmoid", false, false},
    [TAC_GATE_TANH] = {"Tanh", false, false},
    [TAC_GATE_RELU] = {"Relu", false, false},
    [TAC_GATE_HARD_SIGMOID] = {"HardSigmoid", true, true},
    [TAC_GATE_AFFINE] = {"Affine", true, true},
    [TAC_GATE_LEAKY_RELU] = {"LeakyRelu", true, false},
    [TAC_GATE_THRESHOLDED_RELU] = {"ThresholdedRelu", true, false},
    [TAC_GATE_SCALED_TANH] = {"ScaledTanh", true, true},
    [TAC_GATE_ELU] = {"Elu", true, false},
    [TAC_GATE_SOFTSIGN] = {"Softsign", false, false},
    [TAC_GATE_SOFTPLUS] = {"Softplus", false, false},
};

#endif
