#include "kernels/conv/vector/tile_ends.h"

static const tac_activation none = {.kind = TAC_ACTIVATE_NOT};
static const float minus_log2_e = -1.44269504F;

/* 1 + 2^x. A rounded sum is no better than its product with log2(e), so that needs none of
 * vec_exp's care. */
TAC_INLINE vec one_plus_two_to(vec x)
{
    const float c[] = {
        1, 0.693146974F, 0.240222426F, 0.0555073374F, 0.00967151338F, 0.00132647273F};
    const vec shift = vec_splat(0x1.8p23F + 127); /* Leaves a biased exponent in the low bits. */
    x = vec_clamp(x, -127, 128);
    vec shifted = x + shift;
    vec power = vec_two_to((ivec)shifted - 127);
    return vec_fma(vec_polynomial(x - (shifted - shift), c, 5), power, vec_splat(1));
}

TAC_INLINE vec activate(tac_activation_kind kind, const tac_activation *a, vec x)
{
    switch (kind) {
    case TAC_ACTIVATE_CLAMP:
        return vec_clamp(x, a->least, a->greatest);
    case TAC_ACTIVATE_LEAK:
        return vec_max(x * a->slope, x);
    case TAC_ACTIVATE_TANH:
        return vec_tanh(x);
    case TAC_ACTIVATE_SIGMOID:
        return 1 / one_plus_two_to(x * (a->slope * minus_log2_e));
    case TAC_ACTIVATE_SWISH:
        return x / one_plus_two_to(x * (a->slope * minus_log2_e));
    case TAC_ACTIVATE_CUBIC_SWISH:
        return x / one_plus_two_to(x * vec_fma(x * x, vec_splat(a->cubic * minus_log2_e),
                                               vec_splat(a->slope * minus_log2_e)));
    case TAC_ACTIVATE_HARD_SWISH:
        return x * a->gain *
               vec_clamp(vec_fma(x, vec_splat(a->slope), vec_splat(a->offset)), a->least,
                         a->greatest);
    case TAC_ACTIVATE_GELU:
        return vec_fma(vec_erf(x * a->slope), x * 0.5F, x * 0.5F);
    default:
        return x;
    }
}

/* Sums in rows of whole vectors, of which `columns` floats count. */
typedef struct spill {
    vec *sums;
    int64_t rows, columns;
} spill;

TAC_INLINE void store_as(tac_activation_kind kind, tac_activation activation, spill s, float *to,
                         int64_t pitch)
{
    for (; s.rows > 0; s.rows--, to += pitch)
        for (int64_t at = 0; at < s.columns; at += VEC_LANES) {
            vec y = activate(kind, &activation, *s.sums++);
            if (__builtin_expect(at + VEC_LANES <= s.columns, true))
                vec_store(to + at, y);
            else
                vec_store_first(to + at, y, s.columns - at);
        }
}

static TAC_NOINLINE void store_activated(const tac_activation *activation, vec *sums, int64_t rows,
                                         int64_t columns, float *to, int64_t pitch)
{
#define CASE(kind)                                                                                 \
    case TAC_ACTIVATE_##kind:                                                                      \
        store_as(TAC_ACTIVATE_##kind, *activation, (spill){sums, rows, columns}, to, pitch);       \
        break;
    // clang-format off
    switch (activation->kind) {
        CASE(NOT) CASE(CLAMP) CASE(LEAK) CASE(TANH)
        CASE(SIGMOID) CASE(SWISH) CASE(CUBIC_SWISH) CASE(HARD_SWISH) CASE(GELU)
    }
    // clang-format on
}

void TAC_ISA(tac_activate_vector)(vec *sums, const tac_activation *activation) TAC_RT
{
    store_activated(activation, sums, 1, VEC_LANES, (float *)sums, 0);
}

TAC_INLINE void add_operand(spill s, const tac_address *operand, int64_t row, int64_t column)
{
    const float *from = tac_locate(operand, row) + column;
    for (int64_t pitch = operand->pitch; s.rows > 0; s.rows--, from += pitch) {
        int64_t at = 0;
        for (; at + VEC_LANES <= s.columns; at += VEC_LANES)
            *s.sums++ += vec_load(from + at);
        if (at < s.columns)
            *s.sums++ += vec_load_first(from + at, s.columns - at);
    }
}

static TAC_NOINLINE void finish_by_passes(const tac_block *block, vec *sums, int64_t row,
                                          int64_t column, int64_t rows, int64_t columns)
{
    const tac_activation *activation = &block->activation;
    if (block->residual.origin)
        add_operand((spill){sums, rows, columns}, &block->residual, row, column);
    if (block->addend.origin) {
        int64_t floats = rows * tac_round_up(columns, VEC_LANES);
        if (activation->kind != TAC_ACTIVATE_NOT)
            store_activated(activation, sums, 1, floats, (float *)sums, 0);
        activation = &none;
        if (block->kept.origin)
            store_activated(&none, sums, rows, columns, tac_locate(&block->kept, row) + column,
                            block->kept.pitch);
        add_operand((spill){sums, rows, columns}, &block->addend, row, column);
    }
    store_activated(activation, sums, rows, columns, tac_locate(&block->result, row) + column,
                    block->result.pitch);
}

/* The partial tile of a narrow layer is too little work for several passes. */
void TAC_ISA(tac_finish_sums)(const tac_block *block, vec *sums, int64_t row, int64_t column,
                              int64_t rows, int64_t columns) TAC_RT
{
    if (rows > TILE_MOST || columns >= TAC_PANEL ||
        !activates_inline(LONG_ENDS, &block->activation)) {
        finish_by_passes(block, sums, row, column, rows, columns);
        return;
    }
    for (int64_t end = row + rows; row < end; row++) {
        vec pair[] = {sums[0], sums[columns > VEC_LANES]};
        if (columns <= VEC_LANES)
            finish_rows(LONG_ENDS, block, pair, row, column, 1, 1, columns);
        else
            finish_rows(LONG_ENDS, block, pair, row, column, 1, 2, columns - VEC_LANES);
        sums += 1 + (columns > VEC_LANES);
    }
}
