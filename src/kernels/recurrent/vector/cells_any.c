/* Recurrent cells with any options and any strides, one block of one row at a time. */
#include "kernels/recurrent/vector/cells.h"
#include "kernels/vec/maths.h"

typedef struct cell {
    const tac_sequence *s;
    tac_cell_row row;
    int64_t unit; /* The block's first. */
} cell;

static vec tanh_of(const tac_cell_params *params, vec x)
{
    return params->precise ? vec_precisely(TAC_OP_TANH, x) : vec_tanh(x);
}

static TAC_NOINLINE vec activate(const tac_cell_params *params, int which, vec x)
{
    float alpha = params->alphas[which], beta = params->betas[which];
    if (params->clip > 0 && which < 2)
        x = vec_clamp(x, -params->clip, params->clip);
    switch (params->functions[which]) {
    case TAC_GATE_SIGMOID:
        return params->precise ? vec_precisely(TAC_OP_SIGMOID, x) : vec_sigmoid(x);
    case TAC_GATE_TANH:
        return tanh_of(params, x);
    case TAC_GATE_RELU:
        return vec_max(vec_zero(), x);
    case TAC_GATE_HARD_SIGMOID:
        return vec_clamp(x * alpha + beta, 0, 1);
    case TAC_GATE_AFFINE:
        return x * alpha + beta;
    case TAC_GATE_LEAKY_RELU:
        return vec_select(x < 0, x * alpha, x);
    case TAC_GATE_THRESHOLDED_RELU:
        return vec_select(x > alpha, x, vec_zero());
    case TAC_GATE_SCALED_TANH:
        return tanh_of(params, x * beta) * alpha;
    case TAC_GATE_ELU:
        return vec_select(x < 0, vec_precisely(TAC_OP_EXPM1, x) * alpha, x);
    case TAC_GATE_SOFTSIGN:
        return x / (1 + vec_abs(x));
    case TAC_GATE_SOFTPLUS:
        return vec_max(vec_zero(), x) + vec_precisely(TAC_OP_LOG1P, vec_exp(-vec_abs(x)));
    default:
        return x;
    }
}

static const float *weights_of(const cell *b)
{
    return b->s->weights + b->unit / VEC_LANES * b->s->params->layout.block_floats;
}

static vec extra(const cell *b, int which)
{
    const tac_cell_layout *layout = &b->s->params->layout;
    return tac_cell_extra(weights_of(b), layout->depth, layout->gates, which);
}

TAC_INLINE void open_sums(vec sums[][TAC_MAX_GATES], const cell *b, int gates)
{
    tac_open_sums(sums, b->s->params, (tac_tile_form){gates, 1, 1}, b->row.source, 0,
                  b->s->gates_strides[2], b->unit, false);
}

TAC_INLINE void add_product(vec sums[][TAC_MAX_GATES], const cell *b, const float *h, int gates)
{
    tac_add_recurrence(sums, (tac_factors){{weights_of(b)}, {h}}, (tac_tile_form){gates, 1, 1},
                       b->s->params->layout.depth);
}

static vec step_rnn(const cell *b)
{
    vec sums[1][TAC_MAX_GATES];
    open_sums(sums, b, 1);
    add_product(sums, b, b->row.h, 1);
    return activate(b->s->params, 0, sums[0][0]);
}

enum { RESET, UPDATE, NEW };

/* The first half of a GRU whose reset gate comes first. It leaves the update gate in c's place. */
static void open_gru_gates(const cell *b)
{
    vec sums[1][TAC_MAX_GATES];
    open_sums(sums, b, 3);
    add_product(sums, b, b->row.h, 3);
    vec reset = activate(b->s->params, 0, sums[0][RESET]);
    vec_store(b->s->reset_h + b->unit, reset * vec_load(b->row.h + b->unit));
    vec_store(b->row.c + b->unit, sums[0][UPDATE]);
}

static vec step_gru(const cell *b)
{
    const tac_cell_params *params = b->s->params;
    vec sums[1][TAC_MAX_GATES];
    open_sums(sums, b, 3);
    vec from_input = sums[0][NEW];
    sums[0][NEW] = extra(b, 0);
    add_product(sums, b, params->reset_before ? b->s->reset_h : b->row.h, 3);
    if (params->reset_before)
        sums[0][UPDATE] = vec_load(b->row.c + b->unit);
    else
        sums[0][NEW] *= activate(params, 0, sums[0][RESET]);
    vec update = activate(params, 0, sums[0][UPDATE]);
    return vec_fma(1 - update, activate(params, 1, from_input + sums[0][NEW]),
                   update * vec_load(b->row.h + b->unit));
}

static vec step_lstm(const cell *b)
{
    enum { INPUT, FORGET, CANDIDATE, OUTPUT };
    const tac_cell_params *params = b->s->params;
    vec sums[1][TAC_MAX_GATES], *gates = sums[0], c = vec_load(b->row.c + b->unit);
    open_sums(sums, b, 4);
    add_product(sums, b, b->row.h, 4);
    if (params->has_peepholes) {
        gates[INPUT] = vec_fma(extra(b, 0), c, gates[INPUT]);
        gates[FORGET] = vec_fma(extra(b, 2), c, gates[FORGET]);
    }
    c = vec_fma(activate(params, 0, gates[INPUT]), activate(params, 1, gates[CANDIDATE]),
                activate(params, 0, gates[FORGET]) * c);
    vec_store(b->row.c + b->unit, c);
    if (params->has_peepholes)
        gates[OUTPUT] = vec_fma(extra(b, 1), c, gates[OUTPUT]);
    return activate(params, 0, gates[OUTPUT]) * activate(params, 2, c);
}

static void step_row(cell *b, bool held)
{
    const tac_cell_params *params = b->s->params;
    int64_t hidden = params->layout.hidden, stride = b->s->result_strides[2];
    for (b->unit = 0; params->reset_before && b->unit < hidden; b->unit += VEC_LANES)
        open_gru_gates(b);
    for (b->unit = 0; b->unit < hidden; b->unit += VEC_LANES) {
        vec h = held                            ? vec_load(b->row.h + b->unit)
                : params->cell == TAC_CELL_LSTM ? step_lstm(b)
                : params->cell == TAC_CELL_GRU  ? step_gru(b)
                                                : step_rnn(b);
        /* Unbounded functions could turn the padding into NaN. */
        int64_t left = hidden - b->unit;
        vec_store(b->row.next_h + b->unit, vec_keep_first(h, left, vec_zero()));
        tac_store_units(b->row.result + b->unit * stride, stride, h, left);
        if (params->cell == TAC_CELL_LSTM)
            tac_store_units(b->row.result + (hidden + b->unit) * stride, stride,
                            vec_load(b->row.c + b->unit), left);
    }
}

void TAC_ISA(tac_advance_any_cell)(const tac_sequence *s) TAC_RT
{
    for (int64_t time = 0; time < s->steps; time++) {
        for (int64_t row = 0; row < s->rows; row++) {
            cell b = {s, tac_cell_row_at(s, time, row), 0};
            bool held =
                s->active && !s->active[time * s->active_strides[0] + row * s->active_strides[1]];
            step_row(&b, held);
        }
    }
}
