/* NNEF has no loops, so a recurrent layer is written out step by step. */
#include "io/common/gates.h"
#include "io/nnef/write/rebuild.h"

enum { LEAST_STATEMENTS_A_STEP = 5 };

typedef struct cell {
    const nnef_node *node;
    int64_t size;
    tac_value weights; /* [H, G * H] */
} cell;

/* One gate's part of the last axis, or one half of an LSTM's state. */
static tac_value gate_slice(const cell *c, tac_value all, int which)
{
    return tac_narrow(all, -1, which * c->size, c->size);
}

static tac_value activate(const cell *c, int which, tac_value x)
{
    double clip = nnef_float_attribute(c->node, "clip");
    if (clip > 0 && which < 2)
        x = tac_clip(x, tac_scalar(x, -clip), tac_scalar(x, clip));
    tac_gate_activation a = tac_node_activation(c->node->value.graph, c->node->value.id, which);
    float alpha = (float)a.alpha, beta = (float)a.beta;
    switch (a.function) {
    case TAC_GATE_SIGMOID:
        return tac_sigmoid(x);
    case TAC_GATE_TANH:
        return tac_tanh(x);
    case TAC_GATE_RELU:
        return tac_relu(x);
    case TAC_GATE_HARD_SIGMOID:
        return tac_hard_sigmoid(x, alpha, beta);
    case TAC_GATE_AFFINE:
        return tac_add(tac_mul(x, tac_scalar(x, alpha)), tac_scalar(x, beta));
    case TAC_GATE_LEAKY_RELU:
        return tac_leaky_relu(x, alpha);
    case TAC_GATE_THRESHOLDED_RELU:
        return tac_thresholded_relu(x, alpha);
    case TAC_GATE_SCALED_TANH:
        return tac_scaled_tanh(x, alpha, beta);
    case TAC_GATE_ELU:
        return tac_elu(x, alpha);
    case TAC_GATE_SOFTSIGN:
        return tac_softsign(x);
    case TAC_GATE_SOFTPLUS:
        return tac_softplus(x);
    default:
        return x;
    }
}

static tac_value gru_step(const cell *c, tac_value gates, tac_value h)
{
    tac_value recurrence = tac_matmul(h, c->weights), sums = tac_add(gates, recurrence);
    tac_value reset = activate(c, 0, gate_slice(c, sums, 0)),
              keep = activate(c, 0, gate_slice(c, sums, 1));
    tac_value bias = nnef_input(c->node, TAC_RECURRENT_RESET_BIAS),
              carried = gate_slice(c, recurrence, 2);
    if (nnef_int_attribute(c->node, "reset_before"))
        carried = tac_matmul(tac_mul(reset, h), gate_slice(c, c->weights, 2));
    else
        carried = tac_mul(reset, bias.graph ? tac_add(carried, bias) : carried);
    tac_value fresh = activate(c, 1, tac_add(gate_slice(c, gates, 2), carried));
    return tac_add(fresh, tac_mul(keep, tac_sub(h, fresh)));
}

static tac_value lstm_gate(const cell *c, tac_value sum, int peephole, tac_value memory)
{
    tac_value peepholes = nnef_input(c->node, TAC_RECURRENT_PEEPHOLES);
    if (peepholes.graph)
        sum = tac_add(sum, tac_mul(gate_slice(c, peepholes, peephole), memory));
    return activate(c, 0, sum);
}

/* The gates are in the order i, f, g, o, and the peepholes i, o, f. */
static tac_value lstm_step(const cell *c, tac_value gates, tac_value state)
{
    tac_value sums = tac_add(gates, tac_matmul(gate_slice(c, state, 0), c->weights));
    tac_value memory = gate_slice(c, state, 1),
              input = lstm_gate(c, gate_slice(c, sums, 0), 0, memory);
    tac_value kept = tac_mul(lstm_gate(c, gate_slice(c, sums, 1), 2, memory), memory);
    memory = tac_add(kept, tac_mul(input, activate(c, 1, gate_slice(c, sums, 2))));
    tac_value output = lstm_gate(c, gate_slice(c, sums, 3), 1, memory);
    return tac_concat((tac_value[]){tac_mul(output, activate(c, 2, memory)), memory}, 2, 1);
}

static tac_value step(const cell *c, int64_t time, tac_value state)
{
    tac_value gates =
        tac_squeeze(tac_narrow(nnef_input(c->node, TAC_RECURRENT_GATES), 0, time, 1), TAC_AXES(0));
    tac_value active = nnef_input(c->node, TAC_RECURRENT_ACTIVE), next;
    int kind = nnef_int_attribute(c->node, "cell");
    if (kind == TAC_CELL_RNN)
        next = activate(c, 0, tac_add(gates, tac_matmul(state, c->weights)));
    else
        next = kind == TAC_CELL_GRU ? gru_step(c, gates, state) : lstm_step(c, gates, state);
    if (!active.graph)
        return next;
    return tac_select(tac_reshape(tac_narrow(active, 0, time, 1), TAC_SHAPE(-1, 1)), next, state);
}

tac_value tac_nnef_unroll(const nnef_node *node)
{
    tac_value weights = nnef_input(node, TAC_RECURRENT_WEIGHTS),
              state = nnef_input(node, TAC_RECURRENT_INITIAL);
    cell c = {node, tac_dim_of(weights, 1), tac_transpose(weights, TAC_ALL_AXES)};
    int64_t length = node->info.shape.dims[0];
    if (length > NNEF_MAX_STATEMENTS / LEAST_STATEMENTS_A_STEP)
        return tac_nnef_refuse_node(
            node, "it has no loops, and %lld steps are too many to write out", (long long)length);
    tac_allocator allocator = {0};
    tac_value *states = tac_allocate(&allocator, length, sizeof *states);
    if (!states)
        return tac_graph_fail(weights.graph, TAC_ERR_MEMORY, "out of memory.");
    for (int64_t time = 0; time < length; time++)
        states[time] = state = step(&c, time, state);
    tac_value all = tac_reshape(tac_concat(states, (size_t)length, 0), node->info.shape);
    tac_release(&allocator, states);
    return all;
}
