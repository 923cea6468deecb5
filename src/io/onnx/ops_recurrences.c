/* RNN, GRU and LSTM. */
#include "io/onnx/call.h"

enum { X, WEIGHTS, RECURRENCE, BIASES, LENGTHS, HIDDEN, CELL, PEEPHOLES };

/* Functions take their parameters, in turn, from the lists activation_alpha and activation_beta. */
static bool has_parameters(onnx_call *c, size_t turn, float alpha, float beta)
{
    const onnx_attribute *alphas = tac_onnx_attribute(c, "activation_alpha", KIND_FLOATS);
    const onnx_attribute *betas = tac_onnx_attribute(c, "activation_beta", KIND_FLOATS);
    return (!alphas || turn >= alphas->float_count || alphas->floats[turn] == alpha) &&
           (!betas || turn >= betas->float_count || betas->floats[turn] == beta);
}

static tac_gate_function gate_function(onnx_call *c, const char *name, size_t *turn)
{
    if (strcmp(name, "Sigmoid") == 0)
        return TAC_GATE_SIGMOID;
    if (strcmp(name, "Tanh") == 0)
        return TAC_GATE_TANH;
    if (strcmp(name, "Relu") == 0)
        return TAC_GATE_RELU;
    if (strcmp(name, "HardSigmoid") == 0 && has_parameters(c, (*turn)++, 0.2F, 0.5F))
        return TAC_GATE_HARD_SIGMOID;
    if (strcmp(name, "Affine") == 0 && has_parameters(c, (*turn)++, 1, 0))
        return TAC_GATE_IDENTITY;
    tac_onnx_fail(c, TAC_ERR_UNSUPPORTED,
                  "the activation \"%s\" is not supported. Use Sigmoid, Tanh, Relu, HardSigmoid "
                  "(0.2, 0.5) or Affine (1, 0)",
                  name);
    return TAC_GATE_DEFAULT;
}

static void read_functions(onnx_call *c, tac_recurrent_options *options, size_t per_direction)
{
    const onnx_attribute *names = tac_onnx_attribute(c, "activations", KIND_STRINGS);
    size_t used = options->direction == TAC_BIDIRECTIONAL ? 2 * per_direction : per_direction;
    size_t turn = 0;
    for (size_t i = 0; names && i < names->strings.count && i < used; i++) {
        tac_gate_function function = gate_function(c, names->strings.items[i], &turn);
        if (i < per_direction)
            options->functions[i] = function;
        else if (function != options->functions[i - per_direction])
            tac_onnx_fail(c, TAC_ERR_UNSUPPORTED, "both directions must have the same activations");
    }
}

/* Exporters often spell out that every sequence runs to the end. */
static bool all_full_length(tac_value lengths, tac_dim time)
{
    tac_dim dims[ONNX_LONGEST_LIST];
    int64_t count = tac_onnx_element_count(lengths);
    if (count < 0 || count > ONNX_LONGEST_LIST || !tac_known_dims(lengths, dims, TAC_COUNT(dims)))
        return false;
    while (count > 0 && dims[count - 1] == time)
        count--;
    return count == 0;
}

static tac_value swap_batch(tac_value x, bool batch_first)
{
    return batch_first && x.graph ? tac_transpose(x, TAC_AXES(1, 0, 2)) : x;
}

typedef tac_recurrent layer_fn(tac_value x, tac_value weights, tac_value recurrence,
                               const tac_recurrent_options *options);

static tac_value recur(onnx_call *c, layer_fn *layer, tac_recurrent_options options,
                       size_t functions)
{
    bool batch_first = tac_onnx_int(c, "layout", 0);
    tac_value x = swap_batch(c->in[X], batch_first);
    options.size = sizeof options;
    options.direction = (tac_direction)tac_onnx_choice(
        c, "direction", ONNX_CHOICES("forward", "reverse", "bidirectional"));
    options.clip = tac_onnx_float(c, "clip", 0);
    options.initial_hidden = swap_batch(c->in[HIDDEN], batch_first);
    options.initial_cell = swap_batch(c->in[CELL], batch_first);
    options.peepholes = c->in[PEEPHOLES];
    read_functions(c, &options, functions);
    if (c->in[LENGTHS].graph && !all_full_length(c->in[LENGTHS], tac_dim_of(x, 0)))
        options.lengths = c->in[LENGTHS];
    if (c->in[BIASES].graph) {
        tac_value halves[2];
        tac_split(c->in[BIASES], 1, NULL, halves, 2);
        options.bias = halves[0];
        options.recurrent_bias = halves[1];
    }

    tac_recurrent result = layer(x, c->in[WEIGHTS], c->in[RECURRENCE], &options);
    c->out[1] = swap_batch(result.hidden, batch_first);
    c->out[2] = swap_batch(result.cell, batch_first);
    return batch_first ? tac_transpose(result.sequence, TAC_AXES(2, 0, 1, 3)) : result.sequence;
}

static tac_value op_rnn(onnx_call *c)
{
    return recur(c, tac_rnn, (tac_recurrent_options){0}, 1);
}

static tac_value op_gru(onnx_call *c)
{
    bool reset_before = !tac_onnx_int(c, "linear_before_reset", 0);
    return recur(c, tac_gru,
                 (tac_recurrent_options){.gate_order = "zrn", .reset_before = reset_before}, 2);
}

static tac_value op_lstm(onnx_call *c)
{
    if (tac_onnx_int(c, "input_forget", 0))
        return tac_onnx_fail(c, TAC_ERR_UNSUPPORTED, "input_forget is not supported");
    return recur(c, tac_lstm, (tac_recurrent_options){.gate_order = "iofg"}, 3);
}

onnx_family tac_onnx_recurrences(void)
{
    static const onnx_operator rows[] = {
        {"GRU", 3, op_gru, {0}},
        {"LSTM", 3, op_lstm, {0}},
        {"RNN", 3, op_rnn, {0}},
    };
    return (onnx_family){rows, TAC_COUNT(rows)};
}
