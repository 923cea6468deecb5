/* NNEF has no loops, so a recurrent layer is written out step by step. */
#include "io/nnef/writer.h"

/* The primitive's operands, and its kinds of cell. */
enum { GATES, WEIGHTS, INITIAL, RESET_BIAS, PEEPHOLES, ACTIVE };
enum { CELL_RNN, CELL_GRU, CELL_LSTM };
enum { LEAST_STATEMENTS_A_STEP = 5 };

typedef struct cell {
    const nnef_node *node;
    int64_t size;
    tac_value weights; /* [H, G * H] */
} cell;

/* One gate's share of the last axis, or one half of an LSTM's state. */
static tac_value share(const cell *c, tac_value all, int which)
{
    return tac_narrow(all, -1, which * c->size, c->size);
}

static tac_value activate(const cell *c, int which, tac_value x)
{
    double clip = nnef_real(c->node, "clip");
    if (clip > 0 && which < 2)
        x = tac_clip(x, tac_scalar(x, -clip), tac_scalar(x, clip));
    switch (nnef_dims(c->node, "functions").dims[which]) {
    case TAC_GATE_SIGMOID:
        return tac_sigmoid(x);
    case TAC_GATE_TANH:
        return tac_tanh(x);
    case TAC_GATE_RELU:
        return tac_relu(x);
    case TAC_GATE_HARD_SIGMOID:
        return tac_hard_sigmoid(x, 0.2F, 0.5F);
    default:
        return x;
    }
}

static tac_value gru_step(const cell *c, tac_value gates, tac_value h)
{
    tac_value recurrence = tac_matmul(h, c->weights), sums = tac_add(gates, recurrence);
    tac_value reset = activate(c, 0, share(c, sums, 0)), keep = activate(c, 0, share(c, sums, 1));
    tac_value bias = nnef_input(c->node, RESET_BIAS), carried = share(c, recurrence, 2);
    if (nnef_whole(c->node, "reset_before"))
        carried = tac_matmul(tac_mul(reset, h), share(c, c->weights, 2));
    else
        carried = tac_mul(reset, bias.graph ? tac_add(carried, bias) : carried);
    tac_value fresh = activate(c, 1, tac_add(share(c, gates, 2), carried));
    return tac_add(fresh, tac_mul(keep, tac_sub(h, fresh)));
}

static tac_value lstm_gate(const cell *c, tac_value sum, int peephole, tac_value memory)
{
    tac_value peepholes = nnef_input(c->node, PEEPHOLES);
    if (peepholes.graph)
        sum = tac_add(sum, tac_mul(share(c, peepholes, peephole), memory));
    return activate(c, 0, sum);
}

/* The gates are in the order i, f, g, o, and the peepholes i, o, f. */
static tac_value lstm_step(const cell *c, tac_value gates, tac_value state)
{
    tac_value sums = tac_add(gates, tac_matmul(share(c, state, 0), c->weights));
    tac_value memory = share(c, state, 1), input = lstm_gate(c, share(c, sums, 0), 0, memory);
    tac_value kept = tac_mul(lstm_gate(c, share(c, sums, 1), 2, memory), memory);
    memory = tac_add(kept, tac_mul(input, activate(c, 1, share(c, sums, 2))));
    tac_value output = lstm_gate(c, share(c, sums, 3), 1, memory);
    return tac_concat((tac_value[]){tac_mul(output, activate(c, 2, memory)), memory}, 2, 1);
}

static tac_value step(const cell *c, int64_t time, tac_value state)
{
    tac_value gates = tac_squeeze(tac_narrow(nnef_input(c->node, GATES), 0, time, 1), TAC_AXES(0));
    tac_value active = nnef_input(c->node, ACTIVE), next;
    int kind = nnef_whole(c->node, "cell");
    if (kind == CELL_RNN)
        next = activate(c, 0, tac_add(gates, tac_matmul(state, c->weights)));
    else
        next = kind == CELL_GRU ? gru_step(c, gates, state) : lstm_step(c, gates, state);
    if (!active.graph)
        return next;
    return tac_select(tac_reshape(tac_narrow(active, 0, time, 1), TAC_SHAPE(-1, 1)), next, state);
}

tac_value tac_nnef_unroll(const nnef_node *node)
{
    tac_value weights = nnef_input(node, WEIGHTS), state = nnef_input(node, INITIAL);
    cell c = {node, tac_dim_of(weights, 1), tac_transpose(weights, TAC_ALL_AXES)};
    int64_t length = node->info.shape.dims[0];
    if (length > NNEF_MAX_STATEMENTS / LEAST_STATEMENTS_A_STEP)
        return tac_nnef_cannot(node, "it has no loops, and %lld steps are too many to write out",
                               (long long)length);
    tac_allocator allocator = {0};
    tac_value *states = tac_allocate(&allocator, (size_t)length, sizeof *states);
    if (!states)
        return tac_graph_fail(weights.graph, TAC_ERR_MEMORY, "out of memory.");
    for (int64_t time = 0; time < length; time++)
        states[time] = state = step(&c, time, state);
    tac_value all = tac_reshape(tac_concat(states, (size_t)length, 0), node->info.shape);
    tac_release(&allocator, states);
    return all;
}
