/* What the recurrent kernel's two paths share. Both work a tile at a time: one or two blocks of
 * units, whose gates stay in registers from the product through to the new state. */
#ifndef TAC_KERNELS_RECURRENT_CELLS_H
#define TAC_KERNELS_RECURRENT_CELLS_H

#include "kernels/recurrent/recurrent.h"
#include "kernels/reduce/vector/lines.h"

enum { TAC_MAX_GATES = 4, TAC_TILE_CELLS = 2 };

/* A few rows of the batch, over the whole sequence. Strides count floats. */
typedef struct tac_sequence {
    const tac_cell_params *params;
    const float *weights, *gates;
    const char *active; /* May be NULL. */
    float *result;
    const int64_t *gates_strides, *result_strides, *active_strides;
    int64_t steps, rows;
    /* Each row has an h for even steps, its c, and an h for odd ones, of `padded` floats each. */
    float *states, *reset_h; /* All share one more, for a GRU whose reset gate comes first. */
    int64_t padded;
} tac_sequence;

/* One row of the batch, at one step. */
typedef struct tac_cell_row {
    const float *source, *h;
    float *next_h, *c, *result;
} tac_cell_row;

TAC_INLINE tac_cell_row tac_cell_row_at(const tac_sequence *s, int64_t time, int64_t row)
{
    float *c = s->states + (3 * row + 1) * s->padded;
    int64_t side = time & 1 ? s->padded : -s->padded;
    return (tac_cell_row){s->gates + time * s->gates_strides[0] + row * s->gates_strides[1],
                          c + side, c - side, c,
                          s->result + time * s->result_strides[0] + row * s->result_strides[1]};
}

typedef void tac_advance_fn(const tac_sequence *s) TAC_RT;

/* cells_usual.c, for rows of the result and of ready-made gates that are contiguous. */
tac_advance_fn TAC_ISA(tac_advance_rnn), TAC_ISA(tac_advance_gru), TAC_ISA(tac_advance_lstm);
/* The same as kernel variants, for one step of one row whose state is carried. */
tac_run_fn TAC_ISA(tac_step_rnn), TAC_ISA(tac_step_gru), TAC_ISA(tac_step_lstm);
/* cells_any.c */
tac_advance_fn TAC_ISA(tac_advance_any_cell);

/* Constants wherever they are inlined. A cell is one block of one row; a tile has two cells at
 * most, of which the second is the next block or else the next row. */
typedef struct tac_tile_form {
    int gates, blocks, rows;
} tac_tile_form;

TAC_INLINE int tac_block_of(tac_tile_form form, int cell)
{
    return form.blocks > 1 ? cell : 0;
}

TAC_INLINE int tac_row_of(tac_tile_form form, int cell)
{
    return form.rows > 1 ? cell : 0;
}

TAC_INLINE float *tac_floats_at(const tac_worker *worker, const tac_view *view)
{
    return (float *)worker->bases[view->base] + view->offset;
}

TAC_INLINE void tac_copy_vectors(float *to, const float *from, int64_t floats)
{
    for (int64_t i = 0; i < floats; i += VEC_LANES)
        vec_store(to + i, vec_load(tac_opaque(from + i)));
}

TAC_INLINE vec tac_load_units(const float *p, int64_t stride, int64_t left)
{
    return stride == 1 ? vec_load_up_to(p, left)
                       : vec_load_strided(p, stride, tac_min64(left, VEC_LANES));
}

TAC_INLINE void tac_store_units(float *p, int64_t stride, vec units, int64_t left)
{
    vec_store_strided(p, stride, units, tac_min64(left, VEC_LANES));
}

/* Each block's weights, [depth][gate][lane], and each row's numbers that they multiply. */
typedef struct tac_factors {
    const float *weights[TAC_TILE_CELLS], *numbers[TAC_TILE_CELLS];
} tac_factors;

TAC_INLINE tac_factors tac_factors_at(const float *weights, int64_t block_floats,
                                      const float *numbers, int64_t row_stride, tac_tile_form form)
{
    return (tac_factors){{weights, weights + tac_block_of(form, 1) * block_floats},
                         {numbers, numbers + tac_row_of(form, 1) * row_stride}};
}

/* Hiding the pointers stops gcc from keeping an offset on the stack for every load. */
TAC_INLINE void tac_skip_terms(tac_factors *f, tac_tile_form form, int terms, int64_t stride)
{
    TAC_UNROLLED(block, form.blocks) {
        f->weights[block] += terms * form.gates * VEC_LANES;
        __asm__("" : "+r"(f->weights[block]));
    }
    TAC_UNROLLED(row, form.rows) {
        f->numbers[row] += terms * stride;
        __asm__("" : "+r"(f->numbers[row]));
    }
}

/* sums[cell][gate] += term k of the product's next `terms`. */
TAC_INLINE void tac_add_term(vec sums[][TAC_MAX_GATES], const tac_factors *f, tac_tile_form form,
                             int k, int terms)
{
    vec x[TAC_TILE_CELLS];
    TAC_UNROLLED(row, form.rows)
        x[row] = vec_splat_among(f->numbers[row], k, terms);
    TAC_UNROLLED(block, form.blocks) {
        TAC_UNROLLED(gate, form.gates) {
            vec w = vec_load(f->weights[block] + (k * form.gates + gate) * VEC_LANES);
            if (form.rows > 1)
                w = vec_in_register(w);
            TAC_UNROLLED(row, form.rows)
                sums[block + row][gate] = vec_fma(w, x[row], sums[block + row][gate]);
        }
    }
}

/* Sets the sums to the input's part of the gates, for the tile whose first unit is `unit`.
 * `source` is at the tile's first row, and `stride` is its stride along the last axis. */
TAC_INLINE void tac_open_sums(vec sums[][TAC_MAX_GATES], const tac_cell_params *params,
                              tac_tile_form form, const float *source, int64_t row_stride,
                              int64_t stride, int64_t unit, bool contiguous)
{
    const int cells = form.blocks * form.rows;
    if (!params->projection) {
        int64_t hidden = params->layout.hidden;
        stride = contiguous ? 1 : stride;
        TAC_UNROLLED(cell, cells) {
            int64_t first = unit + tac_block_of(form, cell) * VEC_LANES;
            const float *row = source + tac_row_of(form, cell) * row_stride;
            TAC_UNROLLED(gate, form.gates)
                sums[cell][gate] =
                    tac_load_units(row + (gate * hidden + first) * stride, stride, hidden - first);
        }
        return;
    }
    int64_t unit_floats = (params->inputs + 1) * form.gates;
    tac_factors f = tac_factors_at(params->projection + unit * unit_floats, unit_floats * VEC_LANES,
                                   source, row_stride, form);
    tac_skip_terms(&f, form, 1, 0);
    TAC_UNROLLED(cell, cells)
        TAC_UNROLLED(gate, form.gates)
            sums[cell][gate] =
                vec_load(f.weights[tac_block_of(form, cell)] + (gate - form.gates) * VEC_LANES);
    int64_t left = params->inputs;
    do {
        tac_add_term(sums, &f, form, 0, 1);
        tac_skip_terms(&f, form, 1, stride);
    } while (--left > 0);
}

/* Adds the product of h. Each sum is split into as many chains as the registers hold, since a small
 * cell is bound by the latency from one h to the next. */
TAC_INLINE void tac_add_recurrence(vec sums[][TAC_MAX_GATES], tac_factors f, tac_tile_form form,
                                   int64_t depth)
{
    const int cells = form.blocks * form.rows;
    const int room = (VEC_REGISTERS > 16 ? 16 : 12) / (cells * form.gates);
    const int chains = room >= 4 ? 4 : room >= 2 ? 2 : 1;
    vec parts[TAC_CELL_DEPTH_STEP][TAC_TILE_CELLS][TAC_MAX_GATES];
    TAC_UNROLLED(chain, chains)
        TAC_UNROLLED(cell, cells)
            TAC_UNROLLED(gate, form.gates)
                parts[chain][cell][gate] = chain == 0 ? sums[cell][gate] : vec_zero();
    do {
        TAC_UNROLLED(k, TAC_CELL_DEPTH_STEP)
            tac_add_term(parts[k % chains], &f, form, k, TAC_CELL_DEPTH_STEP);
        tac_skip_terms(&f, form, TAC_CELL_DEPTH_STEP, 1);
    } while ((depth -= TAC_CELL_DEPTH_STEP) > 0);
    TAC_UNROLLED(cell, cells) {
        TAC_UNROLLED(gate, form.gates) {
            sums[cell][gate] = parts[0][cell][gate];
            if (chains > 1)
                sums[cell][gate] += parts[1][cell][gate];
            if (chains > 2)
                sums[cell][gate] += parts[2][cell][gate] + parts[3][cell][gate];
        }
    }
}

/* One of the vectors that follow a block's weights. */
TAC_INLINE vec tac_cell_extra(const float *weights, int64_t depth, int gates, int which)
{
    return vec_load(weights + (depth * gates + which) * VEC_LANES);
}

#endif
