/* RNN, GRU and LSTM. */
#include "io/onnx/activations.h"
#include "io/onnx/read/call.h"

enum { X, WEIGHTS, RECURRENCE, BIASES, LENGTHS, HIDDEN, CELL, PEEPHOLES };

/* activation_alpha or activation_beta. */
typedef struct parameters {
    const char *name;
    const float *values;
    size_t count, taken;
} parameters;

static parameters parameters_of(onnx_call *c, const char *name)
{
    const onnx_attribute *list = tac_onnx_attribute(c, name, KIND_FLOATS);
    return (parameters){name, list ? list->floats : NULL, list ? list->float_count : 0, 0};
}

/* The next value, for the activation at `place` among `used`. Runtimes differ over a list with a
 * value for every activation, even those that take none. */
static double take(const onnx_call *c, parameters *list, size_t place, size_t used,
                   double otherwise)
{
    if (list->taken == list->count)
        return otherwise;
    if (list->count >= used && list->values[list->taken] != list->values[place])
        tac_onnx_fail(c, TAC_ERR_FORMAT,
                      "its %s is ambiguous. List values only for the activations that take one",
                      list->name);
    return list->values[list->taken++];
}

static tac_gate_function function_named(const onnx_call *c, const char *name)
{
    /* ONNX Runtime takes any case, and so files have any. */
    for (size_t i = 0; i < TAC_COUNT(onnx_activations); i++)
        if (onnx_activations[i].name &&
            tac_same_in_any_case(name, onnx_activations[i].name, SIZE_MAX))
            return (tac_gate_function)i;
    tac_onnx_fail(c, TAC_ERR_UNSUPPORTED, "the activation \"%s\" is not one of ONNX's", name);
    return TAC_GATE_DEFAULT;
}

static void read_activations(onnx_call *c, tac_recurrent_options *options, tac_cell cell)
{
    const onnx_attribute *names = tac_onnx_attribute(c, "activations", KIND_STRINGS);
    parameters alphas = parameters_of(c, "activation_alpha");
    parameters betas = parameters_of(c, "activation_beta");
    size_t each = (size_t)tac_cell_activations(cell), count = names ? names->strings.count : 0;
    size_t used = options->direction == TAC_BIDIRECTIONAL ? 2 * each : each;
    /* An RNN's default lists both directions, whether it has them or not. */
    if (count != 0 && count != used && count != 2 * each)
        tac_onnx_fail(c, TAC_ERR_FORMAT, "it lists %zu activations, but needs %zu", count, used);
    for (size_t i = 0; i < count && i < used; i++) {
        tac_gate_activation a = tac_usual_activation(function_named(c, names->strings.items[i]));
        if (a.function == TAC_GATE_SCALED_TANH &&
            (alphas.taken == alphas.count || betas.taken == betas.count))
            tac_onnx_fail(c, TAC_ERR_FORMAT, "its ScaledTanh needs an alpha and a beta");
        if (onnx_activations[a.function].has_alpha)
            a.alpha = take(c, &alphas, i, used, a.alpha);
        if (onnx_activations[a.function].has_beta)
            a.beta = take(c, &betas, i, used, a.beta);
        options->activations[i / each][i % each] = a;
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

static tac_value build_layer(onnx_call *c, layer_fn *layer, tac_cell cell,
                             tac_recurrent_options options)
{
    bool batch_first = tac_onnx_int(c, "layout", 0);
    tac_value x = swap_batch(c->in[X], batch_first);
    tac_value lengths = tac_onnx_optional(c, LENGTHS), biases = tac_onnx_optional(c, BIASES);
    tac_onnx_confirm(c, "hidden_size", tac_dim_of(c->in[RECURRENCE], -1));
    if (c->opset < 7)
        tac_onnx_dismiss(c, "output_sequence"); /* The outputs show it. */
    options.size = sizeof options;
    options.direction = (tac_direction)tac_onnx_choice(
        c, "direction", ONNX_CHOICES("forward", "reverse", "bidirectional"));
    options.clip = tac_onnx_float(c, "clip", 0);
    options.initial_hidden = swap_batch(tac_onnx_optional(c, HIDDEN), batch_first);
    if (cell == TAC_CELL_LSTM) {
        options.initial_cell = swap_batch(tac_onnx_optional(c, CELL), batch_first);
        options.peepholes = tac_onnx_optional(c, PEEPHOLES);
    }
    read_activations(c, &options, cell);
    if (lengths.graph && !all_full_length(lengths, tac_dim_of(x, 0)))
        options.lengths = lengths;
    if (biases.graph) {
        tac_value halves[2];
        tac_split(biases, 1, NULL, halves, 2);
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
    return build_layer(c, tac_rnn, TAC_CELL_RNN, (tac_recurrent_options){0});
}

static tac_value op_gru(onnx_call *c)
{
    bool reset_before = !tac_onnx_int(c, "linear_before_reset", 0);
    return build_layer(c, tac_gru, TAC_CELL_GRU,
                       (tac_recurrent_options){.gate_order = "zrn", .reset_before = reset_before});
}

static tac_value op_lstm(onnx_call *c)
{
    if (tac_onnx_int(c, "input_forget", 0))
        return tac_onnx_fail(c, TAC_ERR_UNSUPPORTED, "input_forget is not supported");
    return build_layer(c, tac_lstm, TAC_CELL_LSTM, (tac_recurrent_options){.gate_order = "iofg"});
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
