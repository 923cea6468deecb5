/* coremltools writes PyTorch's GRU as a loop over a counter i and a list of states:
 *
 *     while i < length:  states[i + 1] += cell(x[i], states[i]);  i += 1
 *
 * Read as one recurrent layer, it takes a flexible length and streams. Any loop that is not exactly
 * this is left to be unrolled. */
#include "base/numbers.h"
#include "io/coreml/ops/operations.h"

/* A name in a block, or NULL once a match has failed. */
typedef const char *mil_name;

typedef struct matcher {
    mil_reader *reader;
    tac_names producers; /* The operation, as tac_bytes, that defines each of the block's names. */
    mil_name counter, states;
    tac_value x;
} matcher;

/* Where the gates r, z and n are in each array. */
enum { RESET, UPDATE, CANDIDATE, GATES };

typedef struct projection {
    tac_value weights[GATES], biases[GATES];
} projection;

static mil_name nth_name(mil_reader *r, tac_bytes message, uint32_t tag, size_t position)
{
    for (tac_pb_field f = mil_fields(r, message); mil_next(r, &f, tag);)
        if (position-- == 0)
            return tac_mil_string(r, tag == BLOCK_OUTPUTS ? f.bytes
                                                          : mil_bytes(r, f.bytes, NAMED_NAME));
    return NULL;
}

/* Runs only the block's constants. */
static matcher open_block(mil_reader *r, tac_bytes block)
{
    matcher m = {r, .counter = nth_name(r, block, BLOCK_INPUTS, 0),
                 .states = nth_name(r, block, BLOCK_INPUTS, 1)};
    tac_mil_count_work(r, block.count);
    for (tac_pb_field f = mil_fields(r, block); mil_next(r, &f, BLOCK_OPERATIONS);) {
        const char *type = tac_mil_string(r, mil_bytes(r, f.bytes, OPERATION_TYPE));
        mil_name name = nth_name(r, f.bytes, OPERATION_OUTPUTS, 0);
        tac_bytes *producer = tac_pool_copy(&r->loader->scratch, &f.bytes, 1, sizeof f.bytes);
        if (!name || mil_field(r, f.bytes, OPERATION_BLOCKS).tag) /* It may write a state. */
            m.counter = NULL;
        else if (strncmp(type, "const", strlen("const")) == 0)
            tac_mil_run_operation(r, f.bytes);
        else if (!producer || !tac_names_set(&m.producers, &r->loader->scratch, name, producer))
            tac_mil_fail(r, TAC_ERR_MEMORY, "out of memory");
    }
    return m;
}

static bool same(mil_name a, mil_name b)
{
    return a && b && strcmp(a, b) == 0;
}

/* The loop's operations are matched and not run, so none may have an argument that is new. */
static bool has_usual_arguments(mil_reader *r, tac_bytes operation)
{
    static const char *const usual[] = {
        "a",       "axes", "axis", "b",       "batch_dims",       "bias",   "cond", "data", "dtype",
        "indices", "mode", "name", "updates", "validate_indices", "weight", "x",    "y"};
    for (tac_pb_field f = mil_fields(r, operation); tac_pb_next(&f);) {
        bool is_usual = f.tag != OPERATION_INPUTS && f.tag != OPERATION_ATTRIBUTES;
        for (size_t i = 0; i < TAC_COUNT(usual) && !is_usual; i++)
            is_usual = mil_equals(mil_bytes(r, f.bytes, ENTRY_KEY), usual[i]);
        if (!is_usual)
            return false;
    }
    return true;
}

static tac_bytes producer_of(const matcher *m, mil_name t, const char *type)
{
    const tac_bytes *producer = t ? tac_names_get(&m->producers, t) : NULL;
    bool fits = producer && mil_equals(mil_bytes(m->reader, *producer, OPERATION_TYPE), type);
    return fits && has_usual_arguments(m->reader, *producer) ? *producer : (tac_bytes){0};
}

/* An argument of the operation that makes `t`, if that is of this type. */
static mil_name exact_argument(const matcher *m, mil_name t, const char *type, const char *name)
{
    mil_reader *r = m->reader;
    tac_pb_field entry = tac_mil_find_named(r, producer_of(m, t, type), OPERATION_INPUTS, name);
    tac_bytes binding = mil_bytes(r, mil_bytes(r, entry.bytes, ENTRY_VALUE), LIST_ITEMS);
    tac_pb_field given = mil_field(r, binding, BINDING_NAME);
    return given.tag ? tac_mil_string(r, given.bytes) : NULL;
}

/* Looks through casts to floats, or else to integers of 16 bits or more. */
static mil_name skip_casts(const matcher *m, mil_name t, bool floats)
{
    for (int depth = 0; depth < MIL_MAX_DEPTH; depth++) {
        mil_call cast = {.reader = m->reader, .message = producer_of(m, t, "cast")};
        const mil_element *to = tac_mil_declared(&cast).element;
        if (!to || to->bits < 16 || tac_is_float(to->dtype) != floats)
            break;
        t = exact_argument(m, t, "cast", "x");
    }
    return t;
}

static mil_name argument(const matcher *m, mil_name t, const char *type, const char *name)
{
    return skip_casts(m, exact_argument(m, t, type, name), true);
}

/* What a name stands for, if that is the same at every step. */
static mil_value invariant(const matcher *m, mil_name t)
{
    bool varies =
        !t || same(t, m->counter) || same(t, m->states) || tac_names_get(&m->producers, t);
    const mil_value *value = varies ? NULL : tac_names_get(&m->reader->values, t);
    return value ? *value : (mil_value){0};
}

/* Whether a value is known, and each of its elements is this number. */
static bool is_all(tac_value value, float number)
{
    tac_tensor known;
    if (!value.graph ||
        !tac_known_data(tac_reshape(tac_cast(value, TAC_F32), TAC_SHAPE(-1)), &known))
        return false;
    for (int64_t i = 0; i < known.shape.dims[0]; i++)
        if (((const float *)known.data)[i] != number)
            return false;
    return true;
}

static bool has_number(const matcher *m, mil_name t, const char *type, const char *name,
                       float number)
{
    return is_all(invariant(m, argument(m, t, type, name)).tensor, number);
}

/* The converter guards indices with select(i >= 0, i, ...), which a counter always passes. */
static mil_name skip_index_guards(const matcher *m, mil_name t)
{
    t = skip_casts(m, t, false);
    for (int depth = 0; depth < MIL_MAX_DEPTH; depth++) {
        mil_name test = exact_argument(m, t, "select", "cond"),
                 kept = exact_argument(m, t, "select", "a");
        if (!same(exact_argument(m, test, "greater_equal", "x"), kept) ||
            !has_number(m, test, "greater_equal", "y", 0))
            break;
        t = skip_casts(m, kept, false);
    }
    return t;
}

static bool is_next_count(const matcher *m, mil_name t)
{
    t = skip_index_guards(m, t);
    return same(skip_index_guards(m, exact_argument(m, t, "add", "x")), m->counter) &&
           has_number(m, t, "add", "y", 1);
}

/* The list, if `t` is list[i]. */
static mil_name indexed_list(const matcher *m, mil_name t)
{
    mil_name row = argument(m, t, "squeeze", "x");
    bool fits = has_number(m, t, "squeeze", "axes", 0) && has_number(m, row, "gather", "axis", 0) &&
                same(skip_index_guards(m, exact_argument(m, row, "gather", "indices")), m->counter);
    return fits ? argument(m, row, "gather", "x") : NULL;
}

static bool read_linear(const matcher *m, mil_name t, projection *p, int gate)
{
    p->weights[gate] = invariant(m, argument(m, t, "linear", "weight")).tensor;
    p->biases[gate] = invariant(m, argument(m, t, "linear", "bias")).tensor;
    return p->weights[gate].graph && p->biases[gate].graph;
}

static bool read_gate(matcher *m, mil_name of_x, mil_name of_state, projection sides[2], int gate)
{
    tac_value x = invariant(m, indexed_list(m, argument(m, of_x, "linear", "x"))).tensor;
    bool fits = x.graph && (!m->x.graph || m->x.id == x.id) &&
                same(indexed_list(m, argument(m, of_state, "linear", "x")), m->states);
    m->x = x;
    return fits && read_linear(m, of_x, &sides[0], gate) &&
           read_linear(m, of_state, &sides[1], gate);
}

static bool read_sigmoid_gate(matcher *m, mil_name t, projection sides[2], int gate)
{
    mil_name sum = argument(m, t, "sigmoid", "x");
    return read_gate(m, argument(m, sum, "add", "x"), argument(m, sum, "add", "y"), sides, gate);
}

/* h = (1 - z) * tanh(linear(x) + r * linear(h)) + z * h */
static bool read_cell(matcher *m, mil_name h, projection sides[2])
{
    mil_name fresh = argument(m, h, "add", "x"), kept = argument(m, h, "add", "y");
    mil_name z = argument(m, kept, "mul", "x"), complement = argument(m, fresh, "mul", "x");
    mil_name sum = argument(m, argument(m, fresh, "mul", "y"), "tanh", "x");
    mil_name gated = argument(m, sum, "add", "y");
    return same(indexed_list(m, argument(m, kept, "mul", "y")), m->states) &&
           has_number(m, complement, "sub", "x", 1) &&
           same(argument(m, complement, "sub", "y"), z) && read_sigmoid_gate(m, z, sides, UPDATE) &&
           read_sigmoid_gate(m, argument(m, gated, "mul", "x"), sides, RESET) &&
           read_gate(m, argument(m, sum, "add", "x"), argument(m, gated, "mul", "y"), sides,
                     CANDIDATE);
}

static bool read_body(matcher *m, tac_bytes block, projection sides[2])
{
    mil_name list = skip_casts(m, nth_name(m->reader, block, BLOCK_OUTPUTS, 1), true);
    mil_name row = argument(m, list, "scatter", "updates");
    const char *mode = invariant(m, exact_argument(m, list, "scatter", "mode")).text;
    return is_next_count(m, nth_name(m->reader, block, BLOCK_OUTPUTS, 0)) &&
           is_next_count(m, exact_argument(m, list, "scatter", "indices")) &&
           same(argument(m, list, "scatter", "data"), m->states) && same(mode, "add") &&
           has_number(m, list, "scatter", "axis", 0) &&
           has_number(m, row, "expand_dims", "axes", 0) &&
           read_cell(m, argument(m, row, "expand_dims", "x"), sides);
}

static bool counts_to(mil_reader *r, tac_bytes block, tac_dim length)
{
    matcher m = open_block(r, block);
    mil_name test = nth_name(r, block, BLOCK_OUTPUTS, 0);
    tac_value end = invariant(&m, exact_argument(&m, test, "less", "y")).tensor;
    tac_dim steps;
    return same(skip_index_guards(&m, exact_argument(&m, test, "less", "x")), m.counter) &&
           end.graph && tac_known_dims(end, &steps, 1) && tac_dim_sub(r->graph, steps, length) == 0;
}

static tac_value input_if(tac_value value, const char *op, size_t count, size_t position)
{
    tac_node_info node = TAC_INIT(tac_node_info);
    if (!tac_graph_node(value.graph, value.id, &node) || strcmp(node.op, op) != 0 ||
        node.input_count != count)
        return (tac_value){0};
    return (tac_value){value.graph, node.inputs[position]};
}

/* The first state, if `length` rows of zeros follow it; otherwise none. */
static tac_value first_state(tac_value states, tac_dim length)
{
    tac_value first = input_if(states, "concat", 2, 0), rest = input_if(states, "concat", 2, 1);
    if (mil_rank(states) != 3 || tac_dim_sub(states.graph, tac_dim_of(states, 0), length) != 1)
        return (tac_value){0};
    if (first.graph && tac_dim_of(first, 0) == 1 && is_all(input_if(rest, "broadcast", 1, 0), 0))
        return first;
    return is_all(tac_narrow(states, 0, 1, length), 0) ? tac_narrow(states, 0, 0, 1)
                                                       : (tac_value){0};
}

static tac_value joined(const tac_value parts[GATES])
{
    return tac_unsqueeze(tac_concat(parts, GATES, 0), TAC_AXES(0));
}

bool tac_mil_read_gru_loop(mil_reader *r, const tac_bytes blocks[2], tac_value variables[2])
{
    projection sides[2];
    matcher m = open_block(r, blocks[1]);
    if (!read_body(&m, blocks[1], sides) || mil_rank(m.x) != 3 || !is_all(variables[0], 0))
        return false;
    tac_dim length = tac_dim_of(m.x, 0);
    tac_value first = first_state(variables[1], length);
    if (!first.graph || !counts_to(r, blocks[0], length))
        return false;

    tac_recurrent_options options = {.size = sizeof options, .initial_hidden = first};
    options.bias = joined(sides[0].biases);
    options.recurrent_bias = joined(sides[1].biases);
    tac_value weights = joined(sides[0].weights);
    tac_value sequence = tac_gru(m.x, weights, joined(sides[1].weights), &options).sequence;
    variables[0] = tac_reshape(tac_from_dims(r->graph, &length, 1), tac_shape_of(variables[0]));
    variables[1] = tac_concat((tac_value[]){first, tac_squeeze(sequence, TAC_AXES(1))}, 2, 0);
    return true;
}
