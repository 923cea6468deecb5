/* One direction of an RNN, a GRU or an LSTM. */
#include "graph/ops/operators.h"

#include <math.h>

static void check_operand(tac_graph *g, const tac_node *node, int index, const char *what,
                          tac_shape shape)
{
    tac_value operand = tac_input_of(g, node, (size_t)index);
    if (tac_is_given(operand) &&
        tac_check_type(operand, index == TAC_RECURRENT_ACTIVE ? TAC_BOOLS : 1 << TAC_F32))
        tac_check_shape(operand, what, shape);
}

void tac_infer_recurrent(tac_graph *g, tac_node *node)
{
    tac_value gates = tac_input_of(g, node, TAC_RECURRENT_GATES);
    tac_value weights = tac_input_of(g, node, TAC_RECURRENT_WEIGHTS);
    if (!tac_check_rank(gates, 3, 3) || !tac_check_rank(weights, 2, 2) ||
        !tac_check_fixed(weights, 1))
        return;
    tac_cell cell = node->attrs.recurrent.cell;
    tac_dim time = node->shape.dims[0], batch = node->shape.dims[1];
    tac_dim hidden = tac_dim_of(weights, 1), rows = tac_cell_gates(cell) * hidden;
    tac_dim state = cell == TAC_CELL_LSTM ? 2 * hidden : hidden;
    tac_check_size(gates, 2, rows);
    check_operand(g, node, TAC_RECURRENT_WEIGHTS, "the recurrence", TAC_SHAPE(rows, hidden));
    check_operand(g, node, TAC_RECURRENT_INITIAL, "the initial state", TAC_SHAPE(batch, state));
    check_operand(g, node, TAC_RECURRENT_RESET_BIAS, "the reset bias", TAC_SHAPE(hidden));
    check_operand(g, node, TAC_RECURRENT_PEEPHOLES, "the peepholes", TAC_SHAPE(3 * hidden));
    check_operand(g, node, TAC_RECURRENT_ACTIVE, "the mask", TAC_SHAPE(time, batch));
    node->shape.dims[2] = state;
}

/* One step of one sequence. */
typedef struct step {
    const tac_recurrent_attrs *attrs;
    int64_t hidden;
    const float *gates, *weights, *reset_bias, *peepholes;
    const float *before;
    float *after;
    double *carried; /* What the recurrent weights multiply. */
    double *resets;
} step;

static double activate(const step *s, int which, double x)
{
    double clip = s->attrs->clip, alpha = s->attrs->alphas[which], beta = s->attrs->betas[which];
    if (clip != 0 && which < 2 && fabs(x) > clip)
        x = copysign(clip, x);
    switch (s->attrs->functions[which]) {
    case TAC_GATE_SIGMOID:
        return 1 / (1 + exp(-x));
    case TAC_GATE_TANH:
        return tanh(x);
    case TAC_GATE_RELU:
        return x < 0 ? 0 : x;
    case TAC_GATE_HARD_SIGMOID:
        return isnan(x) ? x : fmin(fmax(alpha * x + beta, 0), 1);
    case TAC_GATE_AFFINE:
        return alpha * x + beta;
    case TAC_GATE_LEAKY_RELU:
        return x < 0 ? alpha * x : x;
    case TAC_GATE_THRESHOLDED_RELU:
        return x > alpha ? x : 0;
    case TAC_GATE_SCALED_TANH:
        return alpha * tanh(beta * x);
    case TAC_GATE_ELU:
        return x < 0 ? alpha * expm1(x) : x;
    case TAC_GATE_SOFTSIGN:
        return x / (1 + fabs(x));
    case TAC_GATE_SOFTPLUS:
        return fmax(x, 0) + log1p(exp(-fabs(x)));
    default:
        return x;
    }
}

static double recurrence(const step *s, int gate, int64_t unit)
{
    const float *row = s->weights + (gate * s->hidden + unit) * s->hidden;
    double sum = 0;
    for (int64_t i = 0; i < s->hidden; i++)
        sum += row[i] * s->carried[i];
    return sum;
}

static double gate_input(const step *s, int gate, int64_t unit)
{
    return s->gates[gate * s->hidden + unit] + recurrence(s, gate, unit);
}

static void step_rnn(const step *s)
{
    for (int64_t unit = 0; unit < s->hidden; unit++)
        s->after[unit] = (float)activate(s, 0, gate_input(s, 0, unit));
}

static void step_gru(const step *s)
{
    enum { RESET, UPDATE, NEW };
    double *updates = s->resets + s->hidden;
    for (int64_t unit = 0; unit < s->hidden; unit++) {
        s->resets[unit] = activate(s, 0, gate_input(s, RESET, unit));
        updates[unit] = activate(s, 0, gate_input(s, UPDATE, unit));
    }
    for (int64_t unit = 0; s->attrs->reset_before && unit < s->hidden; unit++)
        s->carried[unit] *= s->resets[unit];
    for (int64_t unit = 0; unit < s->hidden; unit++) {
        double past = recurrence(s, NEW, unit) + (s->reset_bias ? s->reset_bias[unit] : 0);
        past *= s->attrs->reset_before ? 1 : s->resets[unit];
        double candidate = activate(s, 1, s->gates[NEW * s->hidden + unit] + past);
        s->after[unit] = (float)((1 - updates[unit]) * candidate + updates[unit] * s->before[unit]);
    }
}

static double peek(const step *s, int which, int64_t unit, double cell)
{
    return s->peepholes ? s->peepholes[which * s->hidden + unit] * cell : 0;
}

static void step_lstm(const step *s)
{
    enum { INPUT, FORGET, CANDIDATE, OUTPUT };
    enum { PEEK_INPUT, PEEK_OUTPUT, PEEK_FORGET };
    for (int64_t unit = 0; unit < s->hidden; unit++) {
        double cell = s->before[s->hidden + unit];
        double input = activate(s, 0, gate_input(s, INPUT, unit) + peek(s, PEEK_INPUT, unit, cell));
        double forget =
            activate(s, 0, gate_input(s, FORGET, unit) + peek(s, PEEK_FORGET, unit, cell));
        cell = forget * cell + input * activate(s, 1, gate_input(s, CANDIDATE, unit));
        double output =
            activate(s, 0, gate_input(s, OUTPUT, unit) + peek(s, PEEK_OUTPUT, unit, cell));
        s->after[unit] = (float)(output * activate(s, 2, cell));
        s->after[s->hidden + unit] = (float)cell;
    }
}

static const void *optional_data(const tac_evaluation *e, uint32_t index)
{
    return index < e->node->input_count ? e->in[index].data : NULL;
}

void tac_evaluate_recurrent(tac_evaluation *e)
{
    static void (*const cells[])(const step *) = {
        [TAC_CELL_RNN] = step_rnn, [TAC_CELL_GRU] = step_gru, [TAC_CELL_LSTM] = step_lstm};
    const tac_tensor *gates = &e->in[TAC_RECURRENT_GATES];
    const float *initial = e->in[TAC_RECURRENT_INITIAL].data;
    const uint8_t *active = optional_data(e, TAC_RECURRENT_ACTIVE);
    step s = {.attrs = &e->node->attrs.recurrent,
              .hidden = e->in[TAC_RECURRENT_WEIGHTS].shape.dims[1],
              .weights = e->in[TAC_RECURRENT_WEIGHTS].data,
              .reset_bias = optional_data(e, TAC_RECURRENT_RESET_BIAS),
              .peepholes = optional_data(e, TAC_RECURRENT_PEEPHOLES)};
    s.carried = tac_evaluation_take(e, s.hidden, sizeof *s.carried);
    s.resets = tac_evaluation_take(e, 2 * s.hidden, sizeof *s.resets);

    int64_t batch = e->out.shape.dims[1], state = e->out.shape.dims[2];
    for (int64_t row = 0; row < e->out.shape.dims[0] * batch && !e->out_of_memory; row++) {
        s.gates = (const float *)gates->data + row * gates->strides[1];
        s.after = (float *)e->out.data + row * state;
        s.before = row < batch ? initial + row * state : s.after - batch * state;
        for (int64_t unit = 0; unit < s.hidden; unit++)
            s.carried[unit] = s.before[unit];
        if (active && !active[row])
            memcpy(s.after, s.before, (size_t)state * sizeof(float));
        else
            cells[s.attrs->cell](&s);
    }
}

const tac_attribute tac_recurrent_attributes[] = {
    TAC_ATTRIBUTE("cell", INT, recurrent.cell, 1),
    TAC_ATTRIBUTE("functions", INT, recurrent.functions, 3),
    TAC_ATTRIBUTE("first_alpha", FLOAT, recurrent.alphas[0], 1),
    TAC_ATTRIBUTE("first_beta", FLOAT, recurrent.betas[0], 1),
    TAC_ATTRIBUTE("second_alpha", FLOAT, recurrent.alphas[1], 1),
    TAC_ATTRIBUTE("second_beta", FLOAT, recurrent.betas[1], 1),
    TAC_ATTRIBUTE("third_alpha", FLOAT, recurrent.alphas[2], 1),
    TAC_ATTRIBUTE("third_beta", FLOAT, recurrent.betas[2], 1),
    TAC_ATTRIBUTE("clip", FLOAT, recurrent.clip, 1),
    TAC_ATTRIBUTE("reset_before", BOOL, recurrent.reset_before, 1),
    TAC_ATTRIBUTE("carries_state", BOOL, recurrent.carries_state, 1),
    {0},
};
