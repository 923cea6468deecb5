/* The recurrent primitive's kinds and operands, which graphs, kernels and writers share. */
#ifndef TAC_BASE_RECURRENT_H
#define TAC_BASE_RECURRENT_H

#include <tactus/nn.h>

typedef enum tac_cell { TAC_CELL_RNN, TAC_CELL_GRU, TAC_CELL_LSTM } tac_cell;

/* It runs one direction, forward, in f32. The gates' order is "ifgo" or "rzn". A state is h, and
 * for an LSTM h then c. The result is the state after each step, [time, batch, state]. */
enum {
    TAC_RECURRENT_GATES,      /* [time, batch, G * H]: the input's product, and the biases. */
    TAC_RECURRENT_WEIGHTS,    /* [G * H, H] */
    TAC_RECURRENT_INITIAL,    /* [batch, state] */
    TAC_RECURRENT_RESET_BIAS, /* [H], or none: the GRU's bias inside the reset gate's product. */
    TAC_RECURRENT_PEEPHOLES,  /* [3 * H] for i, o, f, or none */
    TAC_RECURRENT_ACTIVE,     /* bool [time, batch], or none: where false, the state is held. */
    TAC_RECURRENT_OPERANDS
};

static inline int tac_cell_gates(tac_cell cell)
{
    return cell == TAC_CELL_LSTM ? 4 : cell == TAC_CELL_GRU ? 3 : 1;
}

/* How many of the three activations it uses. */
static inline int tac_cell_activations(tac_cell cell)
{
    return cell == TAC_CELL_LSTM ? 3 : cell == TAC_CELL_GRU ? 2 : 1;
}

/* A function with the parameters that it has where none are given. */
static inline tac_gate_activation tac_usual_activation(tac_gate_function function)
{
    switch (function) {
    case TAC_GATE_HARD_SIGMOID:
        return (tac_gate_activation){function, 0.2, 0.5};
    case TAC_GATE_LEAKY_RELU:
        return (tac_gate_activation){function, 0.01, 0};
    case TAC_GATE_SCALED_TANH:
        return (tac_gate_activation){function, 1, 1};
    default:
        return (tac_gate_activation){function, 1, 0};
    }
}

#endif
