/* Recurrent layers. Each direction is one product for the inputs of all steps, then the recurrence
 * itself; going backward is going forward over reversed views. */
#include "graph/compose/compose.h"

static const struct cell_kind {
    const char *call, *gates;
    tac_gate_function functions[3];
} kinds[] = {
    [TAC_CELL_RNN] = {"rnn", "h", {TAC_GATE_TANH, TAC_GATE_TANH, TAC_GATE_TANH}},
    [TAC_CELL_GRU] = {"gru", "rzn", {TAC_GATE_SIGMOID, TAC_GATE_TANH, TAC_GATE_TANH}},
    [TAC_CELL_LSTM] = {"lstm", "ifgo", {TAC_GATE_SIGMOID, TAC_GATE_TANH, TAC_GATE_TANH}},
};

enum { MAX_GATES = 4 };

typedef struct layer {
    tac_graph *g;
    tac_value x, weights, recurrence;
    tac_recurrent_options options;
    tac_recurrent_attrs attrs;
    tac_dim time, batch, hidden;
    int directions, gates;
    int place[MAX_GATES]; /* Where the caller keeps each of the primitive's gates. */
} layer;

static bool read_gate_order(layer *l)
{
    const char *ours = kinds[l->attrs.cell].gates, *theirs = l->options.gate_order;
    if (!theirs || l->attrs.cell == TAC_CELL_RNN)
        theirs = ours;
    l->gates = (int)strlen(ours);
    for (int gate = 0; gate < l->gates; gate++) {
        const char *found = strchr(theirs, ours[gate]);
        if (!found || strlen(theirs) != strlen(ours)) {
            tac_refuse(l->g, TAC_ERR_ARGUMENT,
                       "the gate order is \"%.16s\"; it must have each letter of \"%s\" once.",
                       theirs, ours);
            return false;
        }
        l->place[gate] = (int)(found - theirs);
    }
    return true;
}

static bool read_options(layer *l, const tac_recurrent_options *given)
{
    const tac_recurrent_options *o = &l->options;
    if (!tac_resolve_options(l->g, &l->options, sizeof l->options, given) || !read_gate_order(l))
        return false;
    tac_check_range(l->g, "the direction", o->direction, TAC_FORWARD, TAC_BIDIRECTIONAL);
    l->directions = o->direction == TAC_BIDIRECTIONAL ? 2 : 1;
    if (!(o->clip >= 0))
        tac_refuse(l->g, TAC_ERR_ARGUMENT, "the clip is %g; it must not be negative.",
                   (double)o->clip);
    if (l->attrs.cell != TAC_CELL_LSTM &&
        (tac_is_given(o->initial_cell) || tac_is_given(o->peepholes)))
        tac_refuse(l->g, TAC_ERR_ARGUMENT, "only tac_lstm takes an initial cell or peepholes.");
    l->attrs.clip = o->clip;
    l->attrs.reset_before = o->reset_before && l->attrs.cell == TAC_CELL_GRU;
    return tac_ok(l->g);
}

static bool check_operands(layer *l)
{
    const tac_recurrent_options *o = &l->options;
    if (!tac_check_type(l->x, TAC_VECTOR_FLOATS) || !tac_check_rank(l->x, 3, 3) ||
        !tac_check_rank(l->recurrence, 3, 3) || !tac_check_fixed(l->recurrence, 2))
        return false;
    l->time = tac_dim_of(l->x, 0);
    l->batch = tac_dim_of(l->x, 1);
    l->hidden = tac_dim_of(l->recurrence, 2);

    tac_dim d = l->directions, rows = l->gates * l->hidden;
    tac_check_operand(l->recurrence, l->x, TAC_SHAPE(d, rows, l->hidden));
    tac_check_operand(l->weights, l->x, TAC_SHAPE(d, rows, tac_dim_of(l->x, 2)));
    tac_check_operand(o->bias, l->x, TAC_SHAPE(d, rows));
    tac_check_operand(o->recurrent_bias, l->x, TAC_SHAPE(d, rows));
    tac_check_operand(o->initial_hidden, l->x, TAC_SHAPE(d, l->batch, l->hidden));
    tac_check_operand(o->initial_cell, l->x, TAC_SHAPE(d, l->batch, l->hidden));
    tac_check_operand(o->peepholes, l->x, TAC_SHAPE(d, 3 * l->hidden));
    if (tac_check_optional(l->g, o->lengths) && tac_is_given(o->lengths) &&
        tac_check_type(o->lengths, TAC_INTEGERS))
        tac_check_operand(o->lengths, o->lengths, TAC_SHAPE(l->batch));
    return tac_ok(l->g);
}

/* One direction's part of an operand, or none, as f32. */
static tac_value direction_of(tac_value operand, int direction)
{
    if (!tac_is_given(operand))
        return operand;
    return tac_widen(tac_squeeze(tac_narrow(operand, 0, direction, 1), TAC_AXES(0)));
}

/* The same for weights or biases, with the gates in the primitive's order. */
static tac_value gates_of(const layer *l, tac_value operand, int direction)
{
    tac_value part = direction_of(operand, direction), gates[MAX_GATES];
    bool in_order = true;
    for (int gate = 0; gate < l->gates; gate++)
        in_order &= l->place[gate] == gate;
    if (in_order || !tac_is_given(part))
        return part;
    for (int gate = 0; gate < l->gates; gate++)
        gates[gate] = tac_narrow(part, 0, l->place[gate] * l->hidden, l->hidden);
    return tac_concat(gates, (size_t)l->gates, 0);
}

/* Sets the operands that the input's weights and the two biases make. */
static void project_input(const layer *l, tac_value x, int direction, tac_value *operands)
{
    tac_value bias = gates_of(l, l->options.bias, direction);
    tac_value more = gates_of(l, l->options.recurrent_bias, direction);
    if (tac_is_given(more) && l->attrs.cell == TAC_CELL_GRU && !l->attrs.reset_before) {
        operands[TAC_RECURRENT_RESET_BIAS] = tac_narrow(more, 0, 2 * l->hidden, l->hidden);
        more = tac_pad_axis(more, 0, 0, -l->hidden, TAC_NONE);
        more = tac_pad_axis(more, 0, 0, l->hidden, TAC_NONE);
    }
    if (tac_is_given(more))
        bias = tac_is_given(bias) ? tac_add(bias, more) : more;
    operands[TAC_RECURRENT_GATES] =
        tac_linear(tac_widen(x), gates_of(l, l->weights, direction), bias);
}

static tac_value initial_state(const layer *l, int direction)
{
    tac_value parts[] = {l->options.initial_hidden, l->options.initial_cell};
    size_t count = l->attrs.cell == TAC_CELL_LSTM ? 2 : 1;
    for (size_t i = 0; i < count; i++)
        parts[i] = tac_is_given(parts[i]) ? direction_of(parts[i], direction)
                                          : tac_broadcast(tac_number(l->g, TAC_F32, 0),
                                                          TAC_SHAPE(l->batch, l->hidden));
    return count == 1 ? parts[0] : tac_concat(parts, count, 1);
}

/* bool [time, batch], or none if every sequence is whole. */
static tac_value active_steps(const layer *l)
{
    if (!tac_is_given(l->options.lengths))
        return TAC_NONE;
    tac_value step = tac_along_axis(tac_iota(l->g, l->time), 0, 2);
    return tac_less(step, tac_cast(l->options.lengths, TAC_I64));
}

/* [1, batch, state] after the last step, which is the initial state if there may be no step. */
static tac_value last_state(const layer *l, tac_value states, tac_value initial)
{
    if (!tac_proven_at_most(l->g, 1, l->time)) {
        tac_value last = tac_slice_axis(states, 0, -1, TAC_END);
        states = tac_concat(TAC_VALUES(tac_unsqueeze(initial, TAC_AXES(0)), last), 0);
    }
    return tac_narrow(states, 0, tac_dim_sub(l->g, tac_dim_of(states, 0), 1), 1);
}

static tac_value in_order(tac_value steps, bool backward)
{
    return backward && tac_is_given(steps) ? tac_reverse(steps, TAC_AXES(0)) : steps;
}

static tac_recurrent_attrs attrs_of(const layer *l, int direction)
{
    tac_recurrent_attrs attrs = l->attrs;
    for (int i = 0; i < 3; i++) {
        tac_gate_function plain = l->options.functions[i];
        tac_gate_activation chosen = l->options.activations[direction][i];
        if (!chosen.function)
            chosen = tac_usual_activation(plain ? plain : kinds[attrs.cell].functions[i]);
        tac_check_range(l->g, "a gate function", chosen.function, TAC_GATE_DEFAULT,
                        TAC_GATE_SOFTPLUS);
        attrs.functions[i] = chosen.function;
        attrs.alphas[i] = (float)chosen.alpha;
        attrs.betas[i] = (float)chosen.beta;
    }
    return attrs;
}

static tac_recurrent run_direction(const layer *l, int direction)
{
    bool backward = direction == 1 || l->options.direction == TAC_BACKWARD;
    tac_value active = active_steps(l), operands[TAC_RECURRENT_OPERANDS] = {0};
    project_input(l, in_order(l->x, backward), direction, operands);
    operands[TAC_RECURRENT_WEIGHTS] = gates_of(l, l->recurrence, direction);
    operands[TAC_RECURRENT_INITIAL] = initial_state(l, direction);
    operands[TAC_RECURRENT_PEEPHOLES] = direction_of(l->options.peepholes, direction);
    operands[TAC_RECURRENT_ACTIVE] = in_order(active, backward);
    tac_node node = {.op = TAC_OP_RECURRENT, .attrs.recurrent = attrs_of(l, direction)};
    tac_value states = tac_emit(l->g, node, operands, TAC_RECURRENT_OPERANDS);

    tac_value sequence = in_order(tac_narrow(states, 2, 0, l->hidden), backward);
    if (tac_is_given(active))
        sequence = tac_select(tac_unsqueeze(active, TAC_AXES(2)), sequence, tac_scalar(states, 0));
    tac_value last = last_state(l, states, operands[TAC_RECURRENT_INITIAL]);
    return (tac_recurrent){
        .sequence = tac_unsqueeze(sequence, TAC_AXES(1)),
        .hidden = tac_narrow(last, 2, 0, l->hidden),
        .cell = tac_slice_axis(last, 2, l->hidden, TAC_END),
    };
}

static tac_value join(const layer *l, tac_value first, tac_value second, int axis)
{
    tac_value both = l->directions == 1 ? first : tac_concat(TAC_VALUES(first, second), axis);
    return tac_dtype_of(l->x) == TAC_F32 ? both : tac_cast(both, TAC_F16);
}

static tac_recurrent recur(tac_cell cell, tac_value x, tac_value weights, tac_value recurrence,
                           const tac_recurrent_options *options)
{
    tac_graph *g = TAC_ENTER(kinds[cell].call, x, weights, recurrence);
    layer l = {.g = g, .x = x, .weights = weights, .recurrence = recurrence, .attrs.cell = cell};
    tac_recurrent result = {0};
    if (read_options(&l, options) && check_operands(&l)) {
        tac_recurrent first = run_direction(&l, 0);
        tac_recurrent second = l.directions == 2 ? run_direction(&l, 1) : first;
        result.sequence = join(&l, first.sequence, second.sequence, 1);
        result.hidden = join(&l, first.hidden, second.hidden, 0);
        if (cell == TAC_CELL_LSTM)
            result.cell = join(&l, first.cell, second.cell, 0);
    }
    tac_value sequence = tac_leave(g, result.sequence);
    return tac_ok(g) ? result : (tac_recurrent){sequence, sequence, sequence};
}

tac_recurrent tac_rnn(tac_value x, tac_value weights, tac_value recurrence,
                      const tac_recurrent_options *options)
{
    return recur(TAC_CELL_RNN, x, weights, recurrence, options);
}

tac_recurrent tac_gru(tac_value x, tac_value weights, tac_value recurrence,
                      const tac_recurrent_options *options)
{
    return recur(TAC_CELL_GRU, x, weights, recurrence, options);
}

tac_recurrent tac_lstm(tac_value x, tac_value weights, tac_value recurrence,
                       const tac_recurrent_options *options)
{
    return recur(TAC_CELL_LSTM, x, weights, recurrence, options);
}
