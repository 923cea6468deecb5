/* The fused recurrent operators. Each keeps its state in variable tensors, from call to call.
 * An LSTM is a loop of its own, as the converter always gives it a clip that tac_lstm lacks. */
#include "io/tflite/ops/call.h"

enum { X, ACTIVATION = 0, CELL_CLIP, PROJECTION_CLIP };

static tac_value activate(const tfl_call *c, int activation, tac_value x)
{
    return activation == FUSED_TANH ? tac_tanh(x) : tac_tfl_clamp(c, activation, x);
}

static tac_value rounded(tfl_quantization q, tac_value x)
{
    return q.scale.graph ? tac_tfl_decode(q, tac_quantize(x, q.scale, q.zero_point)) : x;
}

/* What a quantised state holds after it has been given x. */
static tac_value as_kept(tfl_call *c, size_t state, tac_value x)
{
    return rounded(tac_tfl_input_quantization(c, state), x);
}

static void keep(tfl_call *c, size_t state, tac_value x)
{
    tac_value old = tac_tfl_stored(c, state);
    tfl_variable *variable = tac_tfl_value(c, state).variable;
    x = tac_tfl_encode(tac_tfl_input_quantization(c, state), tac_dtype_of(old), x);
    if (variable)
        tac_tfl_assign(c, variable, tac_reshape(x, tac_shape_of(old)));
    else
        tac_tfl_refuse(c, TAC_ERR_FORMAT, "its input %zu must be a variable", state);
}

/* A state as [batch, units]. */
static tac_value recall(tfl_call *c, size_t state, tac_dim units)
{
    return tac_reshape(tac_tfl_numbers(c, state), TAC_SHAPE(-1, units));
}

/* One direction of a layer: where its weights and states begin among the inputs. */
typedef struct direction {
    size_t weights, states;
    bool is_backward;
} direction;

static tac_value in_order(tac_value steps, direction d)
{
    return d.is_backward ? tac_reverse(steps, TAC_AXES(0)) : steps;
}

/* These take and give [time, batch, features]. */
typedef tac_value layer_fn(tfl_call *c, tac_value x, direction d);

static tac_value rnn(tfl_call *c, tac_value x, direction d)
{
    enum { WEIGHTS, RECURRENCE, BIAS };
    int activation = fb_byte(c->options, !tfl_is(c, "RNN"));
    tac_value weights = tac_tfl_weights(c, d.weights + WEIGHTS, X);
    tac_value recurrence = tac_tfl_weights(c, d.weights + RECURRENCE, X);
    tac_value sums = tac_linear(in_order(x, d), weights, tac_tfl_numbers(c, d.weights + BIAS));
    tac_value first = recall(c, d.states, tac_dim_of(weights, 0));

    tac_loop loop = tac_loop_begin(c->g, tac_dim_of(x, 0));
    tac_value hidden = tac_loop_carry(loop, first);
    tac_value sum = tac_reshape(tac_loop_each(loop, sums, 0), tac_shape_of(first));
    tac_value next =
        activate(c, activation, tac_add(sum, tac_linear(hidden, recurrence, (tac_value){0})));
    tac_loop_update(hidden, next);
    keep(c, d.states, tac_loop_last(loop, hidden));
    return in_order(tac_loop_join(loop, tac_unsqueeze(next, TAC_AXES(0)), 0), d);
}

enum { INPUT_GATE, FORGET_GATE, CELL_GATE, OUTPUT_GATE, GATES };
/* From a direction's first weights; the norms' scales are the operator's last inputs. */
enum { WEIGHTS = 0, RECURRENCES = 4, PEEPHOLES = 8, BIASES = 11, PROJECTION = 15, PROJECTION_BIAS };
enum { NORM_SCALES = 20 };

typedef struct lstm_cell {
    tfl_call *c;
    direction d;
    bool has_norms;
    int first_gate; /* Without an input gate, that is what the forget gate lets go. */
    tac_dim units;
} lstm_cell;

/* The gates' inputs from `first` on, end to end. */
static tac_value all_gates(const lstm_cell *l, size_t first, bool are_weights)
{
    tac_value parts[GATES];
    for (size_t gate = (size_t)l->first_gate; gate < GATES; gate++)
        parts[gate] = are_weights ? tac_tfl_weights(l->c, first + gate, X)
                                  : tac_tfl_numbers(l->c, first + gate);
    return tac_concat(parts + l->first_gate, (size_t)(GATES - l->first_gate), 0);
}

/* An LSTM on codes states the range of what each gate normalises, and then of what it projects. */
static tac_value as_intermediate(const tfl_call *c, int index, tac_value x)
{
    fb_vector tensors = fb_list(c->table, OPERATOR_INTERMEDIATES);
    if (tensors.count != GATES + 1)
        return x;
    tfl_tensor *tensor =
        tac_tfl_tensor(c->reader, c->subgraph, tac_fb_item(tensors, (size_t)index));
    return rounded(tac_tfl_quantization(c->reader, c->subgraph, tensor), x);
}

/* Before its activation. */
static tac_value gate_of(const lstm_cell *l, tac_value sums, int gate, tac_value cell)
{
    tfl_call *c = l->c;
    tac_value sum =
        tac_narrow(sums, -1, tac_dim_mul(c->g, gate - l->first_gate, l->units), l->units);
    size_t peephole = l->d.weights + PEEPHOLES + (size_t)(gate - (gate == OUTPUT_GATE));
    if (gate != CELL_GATE && tac_tfl_has_input(c, peephole))
        sum = tac_add(sum, tac_mul(cell, tac_tfl_weights(c, peephole, X)));
    if (!l->has_norms)
        return sum;
    tac_norm_options options = {sizeof options, .epsilon = 1e-8F};
    options.scale = tac_tfl_numbers(c, NORM_SCALES + (size_t)gate);
    options.bias = tac_tfl_numbers(c, l->d.weights + BIASES + (size_t)gate);
    return tac_layer_norm(as_intermediate(c, gate, sum), TAC_AXES(-1), &options);
}

static tac_value clipped(const tfl_call *c, int option, tac_value x)
{
    double bound = (double)tac_fb_float(c->options, option);
    return bound > 0 ? tac_clip(x, tac_scalar(x, -bound), tac_scalar(x, bound)) : x;
}

/* Gives the next hidden state, and moves the cell on. */
static tac_value lstm_step(const lstm_cell *l, tac_value sums, tac_value *cell)
{
    tfl_call *c = l->c;
    int activation = fb_byte(c->options, ACTIVATION);
    tac_value forget = tac_sigmoid(gate_of(l, sums, FORGET_GATE, *cell));
    tac_value admit = l->first_gate == INPUT_GATE ? tac_sigmoid(gate_of(l, sums, INPUT_GATE, *cell))
                                                  : tac_sub(tac_scalar(forget, 1), forget);
    tac_value news = tac_mul(admit, activate(c, activation, gate_of(l, sums, CELL_GATE, *cell)));
    *cell =
        as_kept(c, l->d.states + 1, clipped(c, CELL_CLIP, tac_add(tac_mul(forget, *cell), news)));

    tac_value shown = tac_sigmoid(gate_of(l, sums, OUTPUT_GATE, *cell));
    tac_value hidden = tac_mul(shown, activate(c, activation, *cell));
    if (tac_tfl_has_input(c, l->d.weights + PROJECTION)) {
        tac_value projection = tac_tfl_weights(c, l->d.weights + PROJECTION, X);
        hidden = as_intermediate(c, GATES, hidden);
        hidden =
            tac_linear(hidden, projection, tac_tfl_optional(c, l->d.weights + PROJECTION_BIAS));
        hidden = clipped(c, PROJECTION_CLIP, hidden);
    }
    return as_kept(c, l->d.states, hidden);
}

static tac_value lstm(tfl_call *c, tac_value x, direction d)
{
    enum { DIAGONAL = 5 };
    bool one_way = tfl_is(c, "UNIDIRECTIONAL_SEQUENCE_LSTM");
    lstm_cell l = {c, d,
                   .has_norms = (one_way || tfl_is(c, "LSTM")) &&
                                tac_tfl_has_input(c, NORM_SCALES + FORGET_GATE),
                   .first_gate =
                       tac_tfl_has_input(c, d.weights + WEIGHTS) ? INPUT_GATE : FORGET_GATE,
                   .units = tac_dim_of(tac_tfl_stored(c, d.weights + WEIGHTS + CELL_GATE), 0)};
    tac_value recurrence = all_gates(&l, d.weights + RECURRENCES, true);
    tac_value bias = l.has_norms ? (tac_value){0} : all_gates(&l, d.weights + BIASES, false);
    tac_value sums = tac_linear(in_order(x, d), all_gates(&l, d.weights + WEIGHTS, true), bias);
    bool is_diagonal = one_way && fb_byte(c->options, DIAGONAL);
    tac_value first_hidden = recall(c, d.states, is_diagonal ? l.units : tac_dim_of(recurrence, 1));
    tac_value first_cell = recall(c, d.states + 1, l.units);

    tac_loop loop = tac_loop_begin(c->g, tac_dim_of(x, 0));
    tac_value hidden = tac_loop_carry(loop, first_hidden), cell = tac_loop_carry(loop, first_cell);
    tac_value echo = is_diagonal
                         ? tac_mul(tac_tile(hidden, TAC_SHAPE(1, GATES - l.first_gate)), recurrence)
                         : tac_linear(hidden, recurrence, (tac_value){0});
    tac_value sum = tac_add(tac_reshape(tac_loop_each(loop, sums, 0), tac_shape_of(echo)), echo);
    tac_value next_cell = cell, next_hidden = lstm_step(&l, sum, &next_cell);
    tac_loop_update(hidden, next_hidden);
    tac_loop_update(cell, next_cell);
    keep(c, d.states, tac_loop_last(loop, hidden));
    keep(c, d.states + 1, tac_loop_last(loop, cell));
    return in_order(tac_loop_join(loop, tac_unsqueeze(next_hidden, TAC_AXES(0)), 0), d);
}

static tac_value time_first(tac_value x, bool is_already)
{
    return is_already ? x : tac_transpose(x, TAC_AXES(1, 0, 2));
}

/* An input of rank 2 is one step. */
static tac_value one_way(tfl_call *c, layer_fn *layer, direction d, bool time_major)
{
    tac_value x = tac_tfl_numbers(c, X);
    if (tfl_rank(x) == 2)
        return tac_squeeze(layer(c, tac_unsqueeze(x, TAC_AXES(0)), d), TAC_AXES(0));
    return time_first(layer(c, time_first(x, time_major), d), time_major);
}

/* Auxiliary inputs come after all that is read here, and so are refused. */
static tac_value both_ways(tfl_call *c, layer_fn *layer, direction forward, direction backward,
                           bool time_major, bool merges)
{
    tac_value ways[2];
    ways[0] = one_way(c, layer, forward, time_major);
    ways[1] = one_way(c, layer, backward, time_major);
    if (merges)
        return tac_concat(ways, 2, -1);
    tac_tfl_set_output(c, 1, ways[1]);
    return ways[0];
}

static tac_value rnn_one_way(tfl_call *c)
{
    return one_way(c, rnn, (direction){1, 4, false}, tfl_is(c, "RNN") || fb_byte(c->options, 0));
}

static tac_value rnn_both_ways(tfl_call *c)
{
    enum { TIME_MAJOR, MERGES = 2 };
    return both_ways(c, rnn, (direction){1, 4, false}, (direction){5, 8, true},
                     fb_byte(c->options, TIME_MAJOR), fb_byte(c->options, MERGES));
}

static tac_value lstm_one_way(tfl_call *c)
{
    enum { IS_BASIC = 3, TIME_MAJOR = 3 };
    bool is_cell = tfl_is(c, "LSTM");
    if (is_cell && fb_byte(c->options, IS_BASIC))
        return tac_tfl_refuse(c, TAC_ERR_UNSUPPORTED, "tactus has its FULL kernel, not BASIC");
    return one_way(c, lstm, (direction){1, 18, false}, is_cell || fb_byte(c->options, TIME_MAJOR));
}

static tac_value lstm_both_ways(tfl_call *c)
{
    enum { MERGES = 3, TIME_MAJOR };
    return both_ways(c, lstm, (direction){1, 35, false}, (direction){18, 37, true},
                     tac_fb_integer(c->options, TIME_MAJOR, 1, true), fb_byte(c->options, MERGES));
}

/* Each filter remembers its last few features and weighs them; `rank` filters make a unit. */
static tac_value svdf(tfl_call *c)
{
    enum { FEATURE_WEIGHTS = 1, TIME_WEIGHTS, BIAS, STATE };
    enum { RANK, SVDF_ACTIVATION };
    tac_value x = tac_tfl_numbers(c, X), taps = tac_tfl_weights(c, TIME_WEIGHTS, X);
    tac_dim filters = tac_dim_of(taps, 0), length = tac_dim_of(taps, 1);
    tac_value memory = tac_reshape(tac_tfl_numbers(c, STATE), TAC_SHAPE(-1, filters, length));
    tac_dim batch = tac_dim_of(memory, 0),
            rank = tac_tfl_positive(c, fb_int(c->options, RANK), "rank");
    tac_value features = tac_linear(x, tac_tfl_weights(c, FEATURE_WEIGHTS, X), (tac_value){0});
    features = tac_reshape(as_kept(c, STATE, features), TAC_SHAPE(batch, filters, 1));
    memory = tac_concat((tac_value[]){tac_slice_axis(memory, 2, 1, TAC_END), features}, 2, 2);
    keep(c, STATE, memory);

    tac_shape units = TAC_SHAPE(batch, tac_dim_div(c->g, filters, rank), -1);
    tac_value y =
        tac_reduce_sum(tac_reshape(tac_mul(memory, taps), units), TAC_AXES(2), TAC_DROP_AXES);
    tac_value bias = tac_tfl_optional(c, BIAS);
    return activate(c, fb_byte(c->options, SVDF_ACTIVATION), bias.graph ? tac_add(y, bias) : y);
}

const tfl_operator tac_tfl_recurrences[] = {
    {"BIDIRECTIONAL_SEQUENCE_LSTM", .build = lstm_both_ways},
    {"BIDIRECTIONAL_SEQUENCE_RNN", .build = rnn_both_ways},
    {"LSTM", .build = lstm_one_way},
    {"RNN", .build = rnn_one_way},
    {"SVDF", .build = svdf},
    {"UNIDIRECTIONAL_SEQUENCE_LSTM", .build = lstm_one_way},
    {"UNIDIRECTIONAL_SEQUENCE_RNN", .build = rnn_one_way},
    {.name = NULL},
};
