/* How every register tile begins and ends. A tile is `rows` by `vectors`, of whose last vector only
 * `lanes` exist. */
#ifndef TAC_KERNELS_CONV_TILE_ENDS_H
#define TAC_KERNELS_CONV_TILE_ENDS_H

#include "kernels/conv/vector/tiles.h"
#include "kernels/vec/maths.h"

enum { TILE_MOST = VEC_MULTIPLIES_BY_LANE ? 24 : 12 };

TAC_INLINE vec accumulate(tac_conv_kind kind, vec x, vec weight, vec sum)
{
    if (kind != TAC_CONV_MAX_POOL)
        return vec_fma(x, weight, sum);
    return (vec)((ivec)vec_max(x, sum) | vec_is_nan(x));
}

TAC_INLINE vec no_sum(tac_conv_kind kind)
{
    return kind == TAC_CONV_MAX_POOL ? vec_splat(-__builtin_inff()) : vec_zero();
}

void TAC_ISA(tac_activate_vector)(vec *sums, const tac_activation *activation) TAC_RT;

/* Does all that follows the scale and shift to rows of `columns` sums, each padded to whole
 * vectors, which it may overwrite. The tiles share this for their partial ends and for most
 * activations, which keeps their own code small. */
void TAC_ISA(tac_finish_sums)(const tac_block *block, vec *sums, int64_t row, int64_t column,
                              int64_t rows, int64_t columns) TAC_RT;

/* How much of a tile's end is inline: a clamp or a leak; or also tanh, a residual and a skip sum.
 * Those are most of its code, so only the tuned dense tiles have them. */
typedef enum tile_ends { SHORT_ENDS, LONG_ENDS } tile_ends;

TAC_INLINE tile_ends ends_of(tac_conv_kind kind)
{
    return kind == TAC_CONV_DENSE && VEC_HAS_FMA ? LONG_ENDS : SHORT_ENDS;
}

TAC_INLINE bool activates_inline(tile_ends ends, const tac_activation *activation)
{
    return activation->kind <= (ends == LONG_ENDS ? TAC_ACTIVATE_TANH : TAC_ACTIVATE_LEAK);
}

/* Stops the compiler from starting on many vectors at once, which NEON's large tiles leave no
 * registers for. */
TAC_INLINE vec in_turn(vec v)
{
#ifdef VEC_NEON
    __asm__ volatile("" : "+w"(v));
#endif
    return v;
}

TAC_INLINE void activate_inline(tile_ends ends, vec *sums, int count,
                                const tac_activation *activation)
{
    if (activation->kind == TAC_ACTIVATE_CLAMP) {
        vec least = vec_splat(activation->least), greatest = vec_splat(activation->greatest);
        TAC_UNROLLED(i, count)
            sums[i] = vec_max(least, sums[i]);
        if (activation->greatest < __builtin_inff())
            TAC_UNROLLED(i, count)
                sums[i] = vec_min(greatest, sums[i]);
    } else if (activation->kind == TAC_ACTIVATE_LEAK) {
        vec slope = vec_splat(activation->slope);
        TAC_UNROLLED(i, count)
            sums[i] = vec_max(sums[i] * slope, sums[i]);
    } else if (activation->kind == TAC_ACTIVATE_TANH && ends == LONG_ENDS) {
        TAC_UNROLLED(i, count)
            sums[i] = in_turn(vec_tanh(in_turn(sums[i])));
    }
}

TAC_INLINE vec activate_vector(vec sums, const tac_activation *activation)
{
    if (__builtin_expect(activates_inline(ends_of(TAC_CONV_DENSE), activation), true)) {
        activate_inline(ends_of(TAC_CONV_DENSE), &sums, 1, activation);
        return sums;
    }
    vec spilled = sums;
    TAC_ISA(tac_activate_vector)(&spilled, activation);
    return spilled;
}

/* These two are for a tile whose vectors run along channels. */
TAC_INLINE void start_tile(tac_conv_kind kind, const tac_block *block, vec *sums, int64_t channel,
                           int rows, int vectors)
{
    TAC_UNROLLED(v, vectors) {
        vec bias = kind == TAC_CONV_MAX_POOL || !block->bias
                       ? no_sum(kind)
                       : vec_load(block->bias + channel + v * VEC_LANES);
        TAC_UNROLLED(r, rows)
            sums[r * vectors + v] = bias;
    }
}

TAC_INLINE void scale_columns(const tac_block *block, vec *sums, int64_t channel, int rows,
                              int vectors)
{
    if (!block->scale)
        return;
    TAC_UNROLLED(v, vectors) {
        vec scale = vec_load(block->scale + channel + v * VEC_LANES);
        vec shift = vec_load(block->shift + channel + v * VEC_LANES);
        TAC_UNROLLED(r, rows)
            sums[r * vectors + v] = vec_fma(sums[r * vectors + v], scale, shift);
    }
}

TAC_INLINE void scale_rows(const tac_block *block, vec *sums, int64_t channel, int rows,
                           int vectors)
{
    if (block->scale)
        TAC_UNROLLED(i, rows * vectors)
            sums[i] = vec_fma(sums[i], vec_splat(block->scale[channel + i / vectors]),
                              vec_splat(block->shift[channel + i / vectors]));
}

TAC_INLINE void add_rows(vec *sums, const tac_address *address, int64_t row, int64_t column,
                         int rows, int vectors, int64_t lanes)
{
    const float *from = tac_locate(address, row) + column;
    TAC_UNROLLED(r, rows) {
        TAC_UNROLLED(v, vectors)
            sums[r * vectors + v] += v < vectors - 1 || lanes == VEC_LANES
                                         ? vec_load(from + v * VEC_LANES)
                                         : vec_load_first(from + v * VEC_LANES, lanes);
        from = tac_opaque(from + address->pitch);
    }
}

TAC_INLINE void store_rows(const vec *sums, const tac_address *address, int64_t row, int64_t column,
                           int rows, int vectors, int64_t lanes)
{
    float *to = tac_locate(address, row) + column;
    int64_t pitch = address->pitch;
    TAC_UNROLLED(r, rows) {
        TAC_UNROLLED(v, vectors)
            vec_store_first(to + v * VEC_LANES, sums[r * vectors + v],
                            v < vectors - 1 ? VEC_LANES : lanes);
        to = (float *)tac_opaque(to + pitch);
    }
}

TAC_INLINE void finish_rows(tile_ends ends, const tac_block *block, vec *sums, int64_t row,
                            int64_t column, int rows, int vectors, int64_t lanes)
{
    if (ends == LONG_ENDS && block->residual.origin)
        add_rows(sums, &block->residual, row, column, rows, vectors, lanes);
    activate_inline(ends, sums, rows * vectors, &block->activation);
    if (ends == LONG_ENDS && block->addend.origin) {
        if (block->kept.origin)
            store_rows(sums, &block->kept, row, column, rows, vectors, lanes);
        add_rows(sums, &block->addend, row, column, rows, vectors, lanes);
    }
    store_rows(sums, &block->result, row, column, rows, vectors, lanes);
}

TAC_INLINE void finish_tile(tile_ends ends, const tac_block *block, vec *sums, int64_t row,
                            int64_t column, int rows, int vectors, int64_t lanes)
{
    bool adds = block->residual.origin || block->addend.origin;
    if (lanes < VEC_LANES || !activates_inline(ends, &block->activation) ||
        (adds && ends == SHORT_ENDS)) {
        vec spilled[TILE_MOST];
        TAC_UNROLLED(i, rows * vectors)
            spilled[i] = sums[i];
        TAC_ISA(tac_finish_sums)(block, spilled, row, column, rows,
                                 (vectors - 1) * VEC_LANES + lanes);
        return;
    }
    finish_rows(ends, block, sums, row, column, rows, vectors, VEC_LANES);
}

/* Fills the positions from `begin` to `end`, for the channels from `channel`, with tiles. */
typedef void tile_fn(const tac_block *block, const float *weights, int64_t channel, int64_t begin,
                     int64_t end) TAC_RT;

#endif
