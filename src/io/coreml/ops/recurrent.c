/* MIL's recurrent layers. Their states are [batch, directions * hidden]. */
#include "io/coreml/ops/operations.h"

#include <stdio.h>

static tac_gate_function gate_function(const mil_call *call, const char *name)
{
    static const tac_gate_function functions[] = {
        TAC_GATE_DEFAULT,      TAC_GATE_SIGMOID,      TAC_GATE_TANH,    TAC_GATE_RELU,
        TAC_GATE_HARD_SIGMOID, TAC_GATE_HARD_SIGMOID, TAC_GATE_IDENTITY};
    return functions[tac_mil_choice(
        call, name,
        MIL_CHOICES("", "sigmoid", "tanh", "relu", "hard_sigmoid", "sigmoid_hard", "linear"), 0)];
}

/* A weight with a leading axis for the directions; none if neither has it. */
static tac_value stack_directions(const mil_call *call, const char *name, tac_direction direction)
{
    char back_name[32];
    snprintf(back_name, sizeof back_name, "%s_back", name);
    size_t count = direction == TAC_BIDIRECTIONAL ? 2 : 1;
    tac_value sides[2] = {tac_mil_optional(call, name)};
    if (count == 2)
        sides[1] = tac_mil_optional(call, back_name);
    tac_value given = sides[0].graph ? sides[0] : sides[1];
    if (!given.graph)
        return given;
    for (size_t i = 0; i < count; i++) {
        if (!sides[i].graph)
            sides[i] = tac_broadcast(tac_scalar(given, 0), tac_shape_of(given));
        sides[i] = tac_unsqueeze(sides[i], TAC_AXES(0));
    }
    return tac_concat(sides, count, 0);
}

static tac_value initial_state(const mil_call *call, const char *name, tac_direction direction)
{
    tac_value state = tac_mil_tensor(call, name);
    state = tac_reshape(
        state, TAC_SHAPE(tac_dim_of(state, 0), direction == TAC_BIDIRECTIONAL ? 2 : 1, -1));
    return tac_transpose(state, TAC_AXES(1, 0, 2));
}

/* [time, directions, batch, hidden] as [time, batch, directions * hidden]. */
static tac_value join_directions(tac_value steps)
{
    tac_shape shape = tac_shape_of(steps);
    tac_dim width = tac_dim_mul(steps.graph, shape.dims[1], shape.dims[3]);
    return tac_reshape(tac_transpose(steps, TAC_AXES(0, 2, 1, 3)),
                       TAC_SHAPE(shape.dims[0], shape.dims[2], width));
}

static tac_value final_state(tac_value state)
{
    return tac_squeeze(join_directions(tac_unsqueeze(state, TAC_AXES(0))), TAC_AXES(0));
}

static tac_recurrent_options common_options(const mil_call *call)
{
    tac_recurrent_options options = TAC_INIT(tac_recurrent_options);
    options.direction = (tac_direction)tac_mil_choice(
        call, "direction", MIL_CHOICES("forward", "reverse", "bidirectional"), TAC_FORWARD);
    options.bias = stack_directions(call, "bias", options.direction);
    options.initial_hidden = initial_state(call, "initial_h", options.direction);
    return options;
}

static tac_value run(mil_call *call, const tac_recurrent_options *options,
                     tac_recurrent (*layer)(tac_value, tac_value, tac_value,
                                            const tac_recurrent_options *))
{
    tac_value x = mil_x(call), weights = stack_directions(call, "weight_ih", options->direction);
    tac_recurrent result =
        layer(x, weights, stack_directions(call, "weight_hh", options->direction), options);
    tac_value hidden = final_state(result.hidden);
    tac_mil_set_output(call, 1, hidden);
    if (layer == tac_lstm)
        tac_mil_set_output(call, 2, final_state(result.cell));
    if (tac_mil_integer(call, "output_sequence", false))
        return join_directions(result.sequence);
    return tac_unsqueeze(hidden, TAC_AXES(0));
}

static tac_value rnn(mil_call *call)
{
    tac_recurrent_options options = common_options(call);
    options.functions[0] = gate_function(call, "activation");
    return run(call, &options, tac_rnn);
}

static tac_value gru(mil_call *call)
{
    if (tac_mil_integer(call, "reset_after", false))
        return tac_mil_refuse(call, TAC_ERR_UNSUPPORTED, "tactus does not support reset_after");
    tac_recurrent_options options = common_options(call);
    options.gate_order = "rnz";
    options.functions[0] = gate_function(call, "recurrent_activation");
    options.functions[1] = gate_function(call, "activation");
    tac_value input_bias = stack_directions(call, "input_bias", options.direction);
    if (input_bias.graph)
        options.bias = options.bias.graph ? tac_add(options.bias, input_bias) : input_bias;
    return run(call, &options, tac_gru);
}

static tac_value lstm(mil_call *call)
{
    if (tac_mil_argument(call, "clip"))
        return tac_mil_refuse(call, TAC_ERR_UNSUPPORTED, "tactus does not support clip");
    tac_recurrent_options options = common_options(call);
    options.gate_order = "ifog";
    options.initial_cell = initial_state(call, "initial_c", options.direction);
    options.functions[0] = gate_function(call, "recurrent_activation");
    options.functions[1] = gate_function(call, "cell_activation");
    options.functions[2] = gate_function(call, "activation");
    tac_value peepholes = stack_directions(call, "peephole", options.direction), ifo[3];
    if (peepholes.graph) {
        tac_split(peepholes, 1, NULL, ifo, 3);
        options.peepholes = tac_concat((tac_value[]){ifo[0], ifo[2], ifo[1]}, 3, 1);
    }
    return run(call, &options, tac_lstm);
}

const mil_operation tac_mil_recurrent_operations[] = {
    {"rnn", .build = rnn},
    {"gru", .build = gru},
    {"lstm", .build = lstm},
    {.type = NULL},
};
