/* The cells that nearly every model has: sigmoid gates, tanh elsewhere, and no options. What counts
 * is the length of the chain from one h to the next, so the functions are arranged to be short. */
#include "kernels/recurrent/vector/cells.h"
#include "kernels/vec/maths.h"

/* With a leading coefficient of 1, for an argument `wide` times as large. Estrin's scheme. */
TAC_INLINE vec monic_quartic(vec x, vec square, const float *c, float wide)
{
    const float w = wide * wide;
    vec low =
        vec_fma(x, vec_splat(c[1] / c[4] * w * w * w), vec_splat(c[0] / c[4] * w * w * w * w));
    vec high = vec_fma(x, vec_splat(c[3] / c[4] * w), vec_splat(c[2] / c[4] * w * w));
    return vec_fma(square, square + high, low);
}

/* By the fit of maths.h, tanh(x / wide) is x * ratio * GAIN / wide. The ratio comes last, so
 * callers multiply the rest into a product that they need anyway. */
typedef struct factored {
    vec x, ratio;
} factored;

#define GAIN (vec_tanh_odd[4] / vec_tanh_even[4])

TAC_INLINE factored factor_tanh(vec x, float wide, float limit)
{
    x = vec_clamp(x, -limit, limit);
    vec square = x * x, fourth = square * square;
    return (factored){x, monic_quartic(square, fourth, vec_tanh_odd, wide) /
                             monic_quartic(square, fourth, vec_tanh_even, wide)};
}

TAC_INLINE factored tanh_of(vec x)
{
    return factor_tanh(x, 1, 8.1F);
}

/* The sigmoid is (1 + tanh(x / 2)) / 2, so its error is absolute. */
TAC_INLINE vec sigmoid_times(vec x, float scale)
{
    factored t = factor_tanh(x, 2, 18);
    return vec_fma(t.ratio, t.x * (scale * GAIN / 4), vec_splat(scale / 2));
}

/* scale * sigmoid(x) + offset */
TAC_INLINE vec scaled_sigmoid(vec x, vec scale, vec offset)
{
    factored t = factor_tanh(x, 2, 18);
    return vec_fma(t.ratio, t.x * (GAIN / 4) * scale, vec_fma(scale, vec_splat(0.5F), offset));
}

/* The gate that keeps the state. The fit passes 1 before the clamp, so a saturated gate is exactly
 * 1, and the state neither leaks nor grows. */
TAC_INLINE vec keeping_gate(vec x)
{
    return vec_min(vec_splat(1), sigmoid_times(x, 1));
}

/* The sequence's numbers, where no store can be thought to change them. */
typedef struct geometry {
    const tac_cell_params *params;
    const float *weights;
    int64_t source_row, source_stride, result_row, state_row;
} geometry;

/* `at` is the cell's offset among the states, and `ahead` in the result. */
TAC_INLINE void put_h(const tac_cell_row *p, int64_t at, int64_t ahead, int64_t left, vec h)
{
    vec_store(p->next_h + at, h);
    vec_store_up_to(p->result + ahead, h, left);
}

TAC_INLINE void run_tile(const geometry *g, const tac_cell_row *p, int64_t unit, tac_tile_form form)
{
    const tac_cell_layout *layout = &g->params->layout;
    const int cells = form.blocks * form.rows;
    tac_factors f =
        tac_factors_at(g->weights + unit * (layout->depth * form.gates + TAC_CELL_EXTRAS),
                       layout->block_floats, p->h, g->state_row, form);
    vec sums[TAC_TILE_CELLS][TAC_MAX_GATES], kept[TAC_TILE_CELLS];
    int64_t at[TAC_TILE_CELLS], ahead[TAC_TILE_CELLS], left[TAC_TILE_CELLS];
    tac_open_sums(sums, g->params, form, p->source, g->source_row, g->source_stride, unit, true);
    TAC_UNROLLED(i, cells) {
        int64_t first = unit + tac_block_of(form, i) * VEC_LANES;
        at[i] = first + tac_row_of(form, i) * g->state_row;
        ahead[i] = first + tac_row_of(form, i) * g->result_row;
        left[i] = i + 1 < form.blocks ? VEC_LANES : layout->hidden - first;
        if (form.gates == 3) { /* The reset gate scales only h's part of the candidate. */
            kept[i] = sums[i][2];
            sums[i][2] = tac_cell_extra(f.weights[tac_block_of(form, i)], layout->depth, 3, 0);
        }
    }
    tac_add_recurrence(sums, f, form, layout->depth);

    if (form.gates == 1) {
        TAC_UNROLLED(i, cells)
            put_h(p, at[i], ahead[i], left[i], vec_tanh(sums[i][0]));
    } else if (form.gates == 3) {
        TAC_UNROLLED(i, cells)
            kept[i] = scaled_sigmoid(sums[i][0], sums[i][2], kept[i]);
        TAC_UNROLLED(i, cells) {
            vec update = keeping_gate(sums[i][1]), old = update * vec_load(p->h + at[i]);
            factored fresh = tanh_of(kept[i]);
            vec h = vec_fma(fresh.ratio,
                            fresh.x * vec_fma(update, vec_splat(-GAIN), vec_splat(GAIN)), old);
            put_h(p, at[i], ahead[i], left[i], h);
        }
    } else {
        TAC_UNROLLED(i, cells) {
            vec old = keeping_gate(sums[i][1]) * vec_load(p->c + at[i]);
            vec input = sigmoid_times(sums[i][0], GAIN);
            factored fresh = tanh_of(sums[i][2]);
            kept[i] = vec_fma(fresh.ratio, fresh.x * input, old);
            vec_store(p->c + at[i], kept[i]);
        }
        TAC_UNROLLED(i, cells) {
            vec output = sigmoid_times(sums[i][3], GAIN);
            factored shown = tanh_of(kept[i]);
            put_h(p, at[i], ahead[i], left[i], shown.ratio * (shown.x * output));
        }
        TAC_UNROLLED(i, cells)
            vec_store_up_to(p->result + layout->hidden + ahead[i], kept[i], left[i]);
    }
}

TAC_INLINE geometry geometry_of(const tac_sequence *s, const tac_cell_params *params)
{
    return (geometry){
        params,       s->weights, s->gates_strides[1], s->gates_strides[2], s->result_strides[1],
        3 * s->padded};
}

/* Pairs of rows share their weights' loads, and take turns so that their chains overlap. */
TAC_INLINE void advance_pairs(const tac_sequence *s, int gates)
{
    const tac_cell_params params = *s->params;
    const geometry g = geometry_of(s, &params);
    for (int64_t time = 0; time < s->steps; time++) {
        for (int64_t unit = 0; unit < params.layout.hidden; unit += VEC_LANES) {
            for (int64_t row = 0; row + 1 < s->rows; row += 2) {
                tac_cell_row p = tac_cell_row_at(s, time, row);
                run_tile(&g, &p, unit, (tac_tile_form){gates, 1, 2});
            }
        }
    }
}

TAC_INLINE void run_row(const geometry *g, const tac_cell_row *p, int64_t units, int gates,
                        bool one_block)
{
    int64_t unit = 0;
    for (; !one_block && unit + VEC_LANES < units; unit += 2 * VEC_LANES)
        run_tile(g, p, unit, (tac_tile_form){gates, 2, 1});
    if (one_block || unit < units)
        run_tile(g, p, unit, (tac_tile_form){gates, 1, 1});
}

TAC_INLINE void advance_last_row(const tac_sequence *s, int gates, bool one_block)
{
    const tac_cell_params params = *s->params;
    const geometry g = geometry_of(s, &params);
    tac_cell_row p = tac_cell_row_at(s, 0, s->rows - 1);
    int64_t source_step = s->gates_strides[0], result_step = s->result_strides[0];
    for (int64_t left = s->steps; left > 0; left--) {
        run_row(&g, &p, params.layout.hidden, gates, one_block);
        p = (tac_cell_row){p.source + source_step, p.next_h, (float *)p.h, p.c,
                           p.result + result_step};
    }
}

TAC_INLINE void advance(const tac_sequence *s, int gates)
{
    if (s->rows > 1)
        advance_pairs(s, gates);
    if (s->rows % 2 == 0)
        return;
    if (s->padded == VEC_LANES)
        advance_last_row(s, gates, true);
    else
        advance_last_row(s, gates, false);
}

/* A cell of one tile has read all of h before it writes any, so it needs no second h. */
TAC_INLINE void step_once(const tac_step *step, const tac_worker *worker, int gates)
{
    const tac_view *operands = step->operands;
    const tac_cell_params *params = step->params;
    const geometry g = {.params = params,
                        .weights = tac_floats_at(worker, &operands[TAC_CELL_WEIGHTS]),
                        .source_stride = operands[TAC_CELL_GATES].strides[2]};
    int64_t blocks = params->layout.blocks, padded = blocks * VEC_LANES;
    float *h = tac_floats_at(worker, &operands[TAC_CELL_INITIAL]);
    tac_cell_row p = {tac_floats_at(worker, &operands[TAC_CELL_GATES]), h,
                      blocks > TAC_TILE_CELLS ? h + 2 * padded : h, h + padded,
                      tac_floats_at(worker, &operands[TAC_CELL_RESULT])};

    run_row(&g, &p, padded, gates, false);
    if (p.next_h != h)
        tac_copy_vectors(h, p.next_h, padded);
}

#define DEFINE_CELL(name, gates)                                                                   \
    void TAC_ISA(tac_advance_##name)(const tac_sequence *s) TAC_RT                                 \
    {                                                                                              \
        advance(s, gates);                                                                         \
    }                                                                                              \
    void TAC_ISA(tac_step_##name)(const tac_step *step, tac_worker *worker, int64_t begin,         \
                                  int64_t end) TAC_RT                                              \
    {                                                                                              \
        (void)begin, (void)end;                                                                    \
        step_once(step, worker, gates);                                                            \
    }

DEFINE_CELL(rnn, 1)
DEFINE_CELL(gru, 3)
DEFINE_CELL(lstm, 4)
