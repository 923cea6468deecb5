/* Runs a cell over a whole sequence. A block of units has all its gates in registers, from the
 * product through to the new state. Small cells are bound by the latency from one h to the next, so
 * sums are split into several chains, and the rows of a batch take turns within each step. */
#include "kernels/recurrent.h"

#include "kernels/vector/lines.h"
#include "kernels/vector/maths.h"

enum { MAX_GATES = 4, MAX_CHAINS = TAC_CELL_DEPTH_STEP };

/* Constants wherever they are inlined. The usual cell also has unit strides. */
typedef struct variant {
    tac_cell cell;
    bool usual;
} variant;

/* One block of units, for one row of the batch, at one step. */
typedef struct block {
    const tac_cell_params *params;
    const float *weights, *gates;
    const float *h; /* The whole of the last one. */
    float *next_h, *c, *result;
    int64_t first, left; /* The first unit, and how many there are from it on. */
    int64_t hidden, depth, gates_stride, result_stride;
} block;

TAC_INLINE int gate_count(variant v)
{
    return v.cell == TAC_CELL_LSTM ? 4 : v.cell == TAC_CELL_GRU ? 3 : 1;
}

TAC_INLINE vec load_units(const float *p, int64_t stride, int64_t left)
{
    if (stride == 1)
        return vec_load_up_to(p, left);
    float lanes[VEC_LANES] = {0};
    for (int64_t i = 0; i < tac_min64(left, VEC_LANES); i++)
        lanes[i] = p[i * stride];
    return vec_load(lanes);
}

TAC_INLINE void store_units(float *p, int64_t stride, vec units, int64_t left)
{
    if (stride == 1)
        vec_store_up_to(p, units, left);
    else
        for (int64_t i = 0; i < tac_min64(left, VEC_LANES); i++)
            p[i * stride] = units[i];
}

TAC_INLINE vec gate_input(const block *b, int gate)
{
    return load_units(b->gates + (gate * b->hidden + b->first) * b->gates_stride, b->gates_stride,
                      b->left);
}

TAC_INLINE vec extra(const block *b, int which, variant v)
{
    return vec_load(b->weights + (b->depth * gate_count(v) + which) * VEC_LANES);
}

/* Adds the product of `h` to the sums of `count` gates, from `first_gate` on. */
TAC_INLINE void add_product(vec *sums, const block *b, const float *h, int first_gate, int count,
                            variant v)
{
    const int gates = gate_count(v), chains = count <= 3 || VEC_REGISTERS > 16 ? MAX_CHAINS : 2;
    const float *weights = b->weights + first_gate * VEC_LANES;
    vec parts[MAX_CHAINS][MAX_GATES];
    TAC_UNROLLED(k, TAC_CELL_DEPTH_STEP)
        TAC_UNROLLED(gate, count) {
            vec w = vec_load(weights + (k * gates + gate) * VEC_LANES), x = vec_splat(h[k]);
            parts[k % chains][gate] = k == 0       ? vec_fma(w, x, sums[gate])
                                      : k < chains ? w * x
                                                   : vec_fma(w, x, parts[k % chains][gate]);
        }
    for (int64_t at = TAC_CELL_DEPTH_STEP; at < b->depth; at += TAC_CELL_DEPTH_STEP) {
        weights += TAC_CELL_DEPTH_STEP * gates * VEC_LANES;
        TAC_UNROLLED(k, TAC_CELL_DEPTH_STEP)
            TAC_UNROLLED(gate, count)
                parts[k % chains][gate] =
                    vec_fma(vec_load(weights + (k * gates + gate) * VEC_LANES),
                            vec_splat(h[at + k]), parts[k % chains][gate]);
    }
    TAC_UNROLLED(gate, count) {
        sums[gate] = parts[0][gate] + parts[1][gate];
        if (chains == 4)
            sums[gate] += parts[2][gate] + parts[3][gate];
    }
}

static TAC_NOINLINE vec squash_by_options(const tac_cell_params *params, int which, vec x)
{
    if (params->clip > 0 && which < 2)
        x = vec_clamp(x, -params->clip, params->clip);
    switch (params->functions[which]) {
    case TAC_SQUASH_SIGMOID:
        return params->precise ? vec_precisely(TAC_OP_SIGMOID, x) : vec_sigmoid(x);
    case TAC_SQUASH_TANH:
        return params->precise ? vec_precisely(TAC_OP_TANH, x) : vec_tanh(x);
    case TAC_SQUASH_RELU:
        return vec_max(vec_zero(), x);
    case TAC_SQUASH_HARD_SIGMOID:
        return vec_clamp(x * 0.2F + 0.5F, 0, 1);
    default:
        return x;
    }
}

/* Function 0 of a gated cell is the sigmoid, as (1 + tanh(x / 2)) / 2: the error is absolute. */
TAC_INLINE vec squash(const block *b, int which, vec x, variant v)
{
    if (!v.usual)
        return squash_by_options(b->params, which, x);
    if (which > 0 || v.cell == TAC_CELL_RNN)
        return vec_tanh(x);
    return vec_fma(vec_tanh(x * 0.5F), vec_splat(0.5F), vec_splat(0.5F));
}

TAC_INLINE vec step_rnn(const block *b, variant v)
{
    vec sum = gate_input(b, 0);
    add_product(&sum, b, b->h, 0, 1, v);
    return squash(b, 0, sum, v);
}

TAC_INLINE vec blend_gru(const block *b, vec update, vec candidate)
{
    return vec_fma(1 - update, candidate, update * vec_load(b->h + b->first));
}

TAC_INLINE vec step_gru(const block *b, variant v)
{
    vec sums[] = {gate_input(b, 0), gate_input(b, 1), extra(b, 0, v)};
    add_product(sums, b, b->h, 0, 3, v);
    vec candidate = squash(b, 1, vec_fma(squash(b, 0, sums[0], v), sums[2], gate_input(b, 2)), v);
    return blend_gru(b, squash(b, 0, sums[1], v), candidate);
}

/* Where the reset gate comes before the product, every block's gates must be known first. */
TAC_INLINE void open_gru_gates(const block *b, float *reset_h, float *updates, variant v)
{
    vec sums[] = {gate_input(b, 0), gate_input(b, 1)};
    add_product(sums, b, b->h, 0, 2, v);
    vec_store(reset_h + b->first, squash(b, 0, sums[0], v) * vec_load(b->h + b->first));
    vec_store(updates + b->first, squash(b, 0, sums[1], v));
}

TAC_INLINE vec step_reset_gru(const block *b, const float *reset_h, const float *updates, variant v)
{
    vec sum = gate_input(b, 2) + extra(b, 0, v);
    add_product(&sum, b, reset_h, 2, 1, v);
    return blend_gru(b, vec_load(updates + b->first), squash(b, 1, sum, v));
}

TAC_INLINE vec step_lstm(const block *b, variant v)
{
    enum { INPUT, FORGET, CANDIDATE, OUTPUT };
    vec sums[] = {gate_input(b, 0), gate_input(b, 1), gate_input(b, 2), gate_input(b, 3)};
    add_product(sums, b, b->h, 0, 4, v);
    vec c = vec_load(b->c + b->first);
    bool peeps = !v.usual && b->params->has_peepholes;
    if (peeps) {
        sums[INPUT] = vec_fma(extra(b, 0, v), c, sums[INPUT]);
        sums[FORGET] = vec_fma(extra(b, 2, v), c, sums[FORGET]);
    }
    c = vec_fma(squash(b, 0, sums[INPUT], v), squash(b, 1, sums[CANDIDATE], v),
                squash(b, 0, sums[FORGET], v) * c);
    vec_store(b->c + b->first, c);
    store_units(b->result + (b->hidden + b->first) * b->result_stride, b->result_stride, c,
                b->left);
    if (peeps)
        sums[OUTPUT] = vec_fma(extra(b, 1, v), c, sums[OUTPUT]);
    return squash(b, 0, sums[OUTPUT], v) * squash(b, 2, c, v);
}

/* A few rows of the batch. A row's scratch is one h, its c, and the other h. */
typedef struct sequence {
    const tac_step *step;
    const tac_frame *frame;
    int64_t first_row, rows, padded;
    float *scratch;
} sequence;

TAC_INLINE float *row_of(const sequence *s, int operand, int batch_axis)
{
    const tac_view *view = &s->step->operands[operand];
    return (float *)tac_data(s->frame, view) + s->first_row * view->strides[batch_axis];
}

TAC_INLINE bool is_held(const sequence *s, int64_t time, int64_t row)
{
    if (s->step->operand_count <= TAC_CELL_ACTIVE)
        return false;
    const tac_view *active = &s->step->operands[TAC_CELL_ACTIVE];
    int64_t at = time * active->strides[0] + (s->first_row + row) * active->strides[1];
    return !tac_data(s->frame, active)[at];
}

TAC_INLINE vec step_held(const block *b, variant v)
{
    if (v.cell == TAC_CELL_LSTM)
        store_units(b->result + (b->hidden + b->first) * b->result_stride, b->result_stride,
                    vec_load(b->c + b->first), b->left);
    return vec_load(b->h + b->first);
}

TAC_INLINE void step_row(block b, float *shared, int64_t padded, bool held, variant v)
{
    int64_t block_floats = (b.depth * gate_count(v) + TAC_CELL_EXTRAS) * VEC_LANES;
    bool resets_first = !v.usual && v.cell == TAC_CELL_GRU && b.params->reset_before;
    if (resets_first)
        for (block g = b; g.first < g.hidden; g.first += VEC_LANES, g.weights += block_floats) {
            g.left = g.hidden - g.first;
            open_gru_gates(&g, shared, shared + padded, v);
        }
    for (; b.first < b.hidden; b.first += VEC_LANES, b.weights += block_floats) {
        b.left = b.hidden - b.first;
        vec h = held                      ? step_held(&b, v)
                : resets_first            ? step_reset_gru(&b, shared, shared + padded, v)
                : v.cell == TAC_CELL_LSTM ? step_lstm(&b, v)
                : v.cell == TAC_CELL_GRU  ? step_gru(&b, v)
                                          : step_rnn(&b, v);
        if (!v.usual && b.left < VEC_LANES) /* These functions may leave infinity in the padding. */
            h = vec_keep_first(h, b.left, vec_zero());
        vec_store(b.next_h + b.first, h);
        store_units(b.result + b.first * b.result_stride, b.result_stride, h, b.left);
    }
}

TAC_INLINE void advance(const sequence *s, variant v)
{
    const tac_cell_params *params = s->step->params;
    const tac_view *result = &s->step->operands[TAC_CELL_RESULT];
    const tac_view *gates = &s->step->operands[TAC_CELL_GATES];
    const float *first_gates = row_of(s, TAC_CELL_GATES, 1);
    float *first_result = row_of(s, TAC_CELL_RESULT, 1);
    block b = {
        .params = params,
        .weights = (const float *)tac_data(s->frame, &s->step->operands[TAC_CELL_WEIGHTS]),
        .hidden = params->layout.hidden,
        .depth = params->layout.depth,
        .gates_stride = v.usual ? 1 : gates->strides[2],
        .result_stride = v.usual ? 1 : result->strides[2],
    };
    int64_t padded = s->padded, steps = result->dims[0];
    for (int64_t time = 0; time < steps; time++) {
        for (int64_t row = 0; row < s->rows; row++) {
            b.c = s->scratch + (3 * row + 1) * padded;
            b.h = b.c + (time & 1 ? padded : -padded);
            b.next_h = b.c + (time & 1 ? -padded : padded);
            b.gates = first_gates + time * gates->strides[0] + row * gates->strides[1];
            b.result = first_result + time * result->strides[0] + row * result->strides[1];
            step_row(b, s->scratch + 3 * TAC_CELL_ROWS * padded, padded,
                     !v.usual && is_held(s, time, row), v);
        }
    }
}

/* Each variant is its own function, so that it has all the registers to itself. */
#define DEFINE_ADVANCE(name, cell, usual)                                                          \
    static TAC_NOINLINE void name(const sequence *s) TAC_RT                                        \
    {                                                                                              \
        advance(s, (variant){cell, usual});                                                        \
    }

DEFINE_ADVANCE(advance_rnn, TAC_CELL_RNN, true)
DEFINE_ADVANCE(advance_gru, TAC_CELL_GRU, true)
DEFINE_ADVANCE(advance_lstm, TAC_CELL_LSTM, true)
DEFINE_ADVANCE(advance_any_rnn, TAC_CELL_RNN, false)
DEFINE_ADVANCE(advance_any_gru, TAC_CELL_GRU, false)
DEFINE_ADVANCE(advance_any_lstm, TAC_CELL_LSTM, false)

typedef struct recurrent_plan {
    void (*advance)(const sequence *s) TAC_RT;
} recurrent_plan;

/* Between the initial operand and the scratch, where the h in use lies at `h_place`. */
TAC_INLINE void exchange_state(const sequence *s, int64_t h_place, bool save)
{
    const tac_cell_params *params = s->step->params;
    const tac_view *view = &s->step->operands[TAC_CELL_INITIAL];
    int64_t hidden = params->layout.hidden, stride = view->dims[1] == 1 ? 1 : view->strides[1];
    float *first = row_of(s, TAC_CELL_INITIAL, 0);
    for (int64_t row = 0; row < s->rows; row++) {
        for (int part = 0; part <= (params->cell == TAC_CELL_LSTM); part++) {
            float *theirs = first + row * view->strides[0] + part * hidden * stride;
            float *ours = s->scratch + (3 * row + (part ? 1 : h_place)) * s->padded;
            for (int64_t i = 0; i < hidden; i += VEC_LANES) {
                if (save)
                    store_units(theirs + i * stride, stride, vec_load(ours + i), hidden - i);
                else
                    vec_store(ours + i, load_units(theirs + i * stride, stride, hidden - i));
            }
        }
    }
}

static void prepare_recurrent(tac_step *step) TAC_RT
{
    const tac_cell_params *params = step->params;
    const tac_view *result = &step->operands[TAC_CELL_RESULT];
    const tac_view *gates = &step->operands[TAC_CELL_GATES];
    bool usual = params->is_usual && (result->strides[2] == 1 || result->dims[2] == 1) &&
                 (gates->strides[2] == 1 || gates->dims[2] == 1);
    recurrent_plan *plan = step->plan;
    if (params->cell == TAC_CELL_LSTM)
        plan->advance = usual ? advance_lstm : advance_any_lstm;
    else if (params->cell == TAC_CELL_GRU)
        plan->advance = usual ? advance_gru : advance_any_gru;
    else
        plan->advance = usual ? advance_rnn : advance_any_rnn;
    step->tasks = result->dims[1];
    step->cost = tac_count_axes(result, 0, 2) * params->layout.blocks *
                 (params->layout.block_floats / VEC_LANES + 40);
}

static void run_recurrent(const tac_step *step, tac_frame *frame, int64_t begin, int64_t end) TAC_RT
{
    const tac_cell_params *params = step->params;
    sequence s = {
        step, frame, begin, 0, params->layout.blocks * VEC_LANES, (float *)frame->scratch};
    for (; s.first_row < end; s.first_row += s.rows) {
        s.rows = tac_min64(TAC_CELL_ROWS, end - s.first_row);
        exchange_state(&s, 0, false);
        ((const recurrent_plan *)step->plan)->advance(&s);
        if (params->carries_state)
            exchange_state(&s, step->operands[TAC_CELL_RESULT].dims[0] % 2 * 2, true);
    }
}

const tac_kernel TAC_ISA(tac_kernel_recurrent) = {"recurrent", prepare_recurrent, run_recurrent,
                                                  sizeof(recurrent_plan)};
