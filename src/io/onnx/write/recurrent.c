/* The recurrent primitive as RNN, GRU or LSTM.
 *
 * An LSTM's result holds its cell after every step, and ONNX gives only the last. That one stands
 * in for them all, since the builder hands out no other. */
#include "io/common/gates.h"
#include "io/onnx/activations.h"
#include "io/onnx/write/primitives.h"

enum { MOST_GATES = 4 };

static const struct {
    const char *op;
    int order[MOST_GATES]; /* Of ONNX's gates, among the primitive's. */
} cells[] = {[TAC_CELL_RNN] = {"RNN", {0}},
             [TAC_CELL_GRU] = {"GRU", {1, 0, 2}},
             [TAC_CELL_LSTM] = {"LSTM", {0, 3, 1, 2}}};

typedef struct layer {
    const onnx_primitive *p;
    onnx_draft *d;
    tac_cell cell;
    int64_t hidden, rows;
    onnx_term *x, *weights, *bias; /* The gates are x * transpose(weights) + bias, if any. */
    tac_dim width;                 /* Of x. */
} layer;

static bool is_lstm(const onnx_draft *d, uint32_t id)
{
    return strcmp(tac_draft_info(d, id).op, "recurrent") == 0 &&
           tac_node_number(d->graph, id, "cell") == TAC_CELL_LSTM;
}

static bool reads_hidden_only(const onnx_draft *d, uint32_t reader, const tac_shape *states)
{
    tac_node_info node = tac_draft_info(d, reader);
    return strcmp(node.op, "slice") == 0 && tac_node_dims(d->graph, reader, "step").dims[2] == 1 &&
           tac_node_dims(d->graph, reader, "start").dims[2] == 0 && node.shape.dims[2] >= 0 &&
           node.shape.dims[2] <= states->dims[2] / 2;
}

onnx_term *tac_draft_slice_source(const onnx_primitive *slice)
{
    onnx_term *x = slice->in[0];
    tac_shape states = tac_primitive_operand(slice, 0).shape;
    bool joined_here = x->role == ROLE_NODE && strcmp(x->op, "Concat") == 0;
    return joined_here && is_lstm(slice->d, slice->node.inputs[0]) &&
                   reads_hidden_only(slice->d, slice->id, &states)
               ? x->inputs[0]
               : x;
}

static bool was_made_by(const onnx_term *term, const char *op, int first_rank, int second_rank)
{
    return term->role == ROLE_NODE && strcmp(term->op, op) == 0 &&
           term->inputs[0]->shape.rank == first_rank && term->inputs[1]->shape.rank == second_rank;
}

/* ONNX's layers multiply their own input. They take over the product that made the gates or, if
 * there is none in sight, multiply by the identity. */
static void find_product(layer *l)
{
    onnx_term *gates = l->p->in[TAC_RECURRENT_GATES], *product = gates, *bias = NULL;
    if (was_made_by(gates, "Add", 3, 1) && gates->inputs[1]->shape.dims[0] == l->rows) {
        product = gates->inputs[0];
        bias = gates->inputs[1];
    }
    if (was_made_by(product, "MatMul", 3, 2) && product->shape.dims[2] == l->rows &&
        product->inputs[1]->shape.dims[0] > 0) {
        l->x = product->inputs[0];
        l->weights = OP("Transpose", product->inputs[1]);
        l->bias = bias;
        l->width = product->inputs[1]->shape.dims[0];
        return;
    }
    onnx_term *places = tac_draft_range(tac_draft_integer(l->d, l->rows));
    l->x = gates;
    l->weights = tac_draft_cast(OP("Equal", tac_draft_along(places, 0, 2), places), TAC_F32);
    l->width = l->rows;
}

static onnx_term *one_direction(onnx_term *x)
{
    return x ? OP("Unsqueeze", x, DIMS(x->draft, 0)) : NULL;
}

static onnx_term *part(const layer *l, onnx_term *x, int axis, int64_t index)
{
    return tac_draft_slice(x, axis, tac_draft_integer(l->d, index * l->hidden),
                           tac_draft_integer(l->d, (index + 1) * l->hidden));
}

static onnx_term *in_onnx_order(const layer *l, onnx_term *rows)
{
    onnx_term *gates[MOST_GATES] = {0};
    for (int gate = 0; gate < tac_cell_gates(l->cell); gate++)
        gates[gate] = part(l, rows, 0, cells[l->cell].order[gate]);
    return one_direction(
        tac_draft_int(tac_draft_node(l->d, "Concat", gates, MOST_GATES), "axis", 0));
}

static onnx_term *biases(const layer *l)
{
    onnx_term *reset = l->p->in[TAC_RECURRENT_RESET_BIAS], *zero = tac_draft_number(l->x, 0);
    onnx_term *zeros = OP("Expand", zero, DIMS(l->d, l->rows));
    onnx_term *recurrent =
        reset ? tac_draft_pad(reset, &TAC_SHAPE(l->rows - l->hidden), &TAC_SHAPE(0), NULL) : zeros;
    return tac_draft_concat(in_onnx_order(l, l->bias ? l->bias : zeros), one_direction(recurrent),
                            1);
}

static void set_activations(const layer *l, onnx_term *node)
{
    const char *names[3];
    float alphas[3], betas[3];
    int count = tac_cell_activations(l->cell), alpha_count = 0, beta_count = 0;
    for (int i = 0; i < count; i++) {
        tac_gate_activation a = tac_node_activation(l->d->graph, l->p->id, i);
        if (a.function == TAC_GATE_IDENTITY)
            a = tac_usual_activation(TAC_GATE_AFFINE);
        names[i] = onnx_activations[a.function].name;
        if (onnx_activations[a.function].has_alpha)
            alphas[alpha_count++] = (float)a.alpha;
        if (onnx_activations[a.function].has_beta)
            betas[beta_count++] = (float)a.beta;
    }
    tac_draft_strings(node, "activations", names, count);
    if (alpha_count > 0)
        tac_draft_floats(node, "activation_alpha", alphas, alpha_count);
    if (beta_count > 0)
        tac_draft_floats(node, "activation_beta", betas, beta_count);
}

static void set_attributes(const layer *l, onnx_term *node)
{
    tac_draft_int(node, "hidden_size", l->hidden);
    set_activations(l, node);
    if (tac_primitive_number(l->p, "clip") != 0)
        tac_draft_float(node, "clip", tac_primitive_number(l->p, "clip"));
    if (l->cell == TAC_CELL_GRU)
        tac_draft_int(node, "linear_before_reset", !tac_primitive_int(l->p, "reset_before"));
}

/* x[steps[t, b], b, :], where x has this width. */
static onnx_term *pick_steps(const layer *l, onnx_term *x, onnx_term *steps, tac_dim width)
{
    const tac_dim *dims = l->p->node.shape.dims;
    onnx_term *indices =
        OP("Expand", OP("Unsqueeze", steps, DIMS(l->d, 2)), DIMS(l->d, dims[0], dims[1], width));
    return OP("GatherElements", x, indices);
}

/* The state after each step. ONNX can leave out steps only at the end of a sequence, so the active
 * ones move to the front, and their results are spread out again. */
static onnx_term *run_layer(layer *l)
{
    onnx_draft *d = l->d;
    const onnx_primitive *p = l->p;
    onnx_term *active = tac_draft_cast(p->in[TAC_RECURRENT_ACTIVE], TAC_I64), *lengths = NULL;
    onnx_term *initial = one_direction(p->in[TAC_RECURRENT_INITIAL]),
              *zero = tac_draft_integer(d, 0);
    onnx_term *hidden = l->cell == TAC_CELL_LSTM ? part(l, initial, 2, 0) : initial;
    onnx_term *cell = l->cell == TAC_CELL_LSTM ? part(l, initial, 2, 1) : NULL;
    if (active) {
        onnx_term *sorted =
            tac_draft_int(OP("TopK", active, DIMS(d, p->node.shape.dims[0])), "axis", 0);
        l->x = pick_steps(l, l->x, tac_draft_result(sorted, TAC_I64), l->width);
        lengths = tac_draft_int(OP("ReduceSum", active, DIMS(d, 0)), "keepdims", 0);
    }
    onnx_term *node = OP(cells[l->cell].op, l->x, in_onnx_order(l, l->weights),
                         in_onnx_order(l, p->in[TAC_RECURRENT_WEIGHTS]), biases(l),
                         tac_draft_cast(lengths, TAC_I32), hidden, cell,
                         one_direction(p->in[TAC_RECURRENT_PEEPHOLES]));
    set_attributes(l, node);
    tac_draft_result(node, TAC_F32);
    onnx_term *last_cell = cell ? tac_draft_result(node, TAC_F32) : NULL;
    onnx_term *y = OP("Squeeze", node, DIMS(d, 1));
    if (active)
        y = pick_steps(l, tac_draft_concat(hidden, y, 0), OP("CumSum", active, zero), l->hidden);
    if (!cell)
        return y;
    if (active)
        last_cell = OP("Where", OP("Equal", tac_draft_along(lengths, 1, 3), zero), cell, last_cell);
    return tac_draft_concat(y, OP("Expand", last_cell, DIMS(d, p->node.shape.dims[0], 1, 1)), 2);
}

static onnx_term *write_recurrent(const onnx_primitive *p)
{
    onnx_draft *d = p->d;
    tac_shape weights = tac_primitive_operand(p, TAC_RECURRENT_WEIGHTS).shape;
    layer l = {.p = p,
               .d = d,
               .cell = (tac_cell)tac_primitive_int(p, "cell"),
               .rows = weights.dims[0],
               .hidden = weights.dims[1]};
    find_product(&l);
    onnx_term *states = run_layer(&l);
    if (tac_primitive_int(p, "carries_state"))
        tac_draft_update(d->main.terms[p->node.inputs[TAC_RECURRENT_INITIAL]],
                         tac_draft_gather(states, tac_draft_integer(d, -1), 0));
    return states;
}

const onnx_rule *tac_onnx_recurrent_rules(void)
{
    static const onnx_rule rules[] = {{"recurrent", write_recurrent, NULL}, {0}};
    return rules;
}
