/* How every register tile begins and ends. A tile is `rows` by `vectors`, of whose last vector only
 * `lanes` exist. */
#ifndef TAC_KERNELS_VECTOR_TILE_ENDS_H
#define TAC_KERNELS_VECTOR_TILE_ENDS_H

#include "kernels/vector/maths.h"
#include "kernels/vector/tiles.h"

enum { TILE_MOST = 12 };

TAC_INLINE const float *run_inputs(const tac_run *run)
{
    return (const float *)*run->origin + run->start;
}

TAC_INLINE vec accumulate(tac_conv_kind kind, vec x, vec weight, vec sum)
{
    if (kind != TAC_CONV_MAX_POOL)
        return vec_fma(x, weight, sum);
    return (vec)((ivec)vec_max(x, sum) | (x != x)); // NOLINT(misc-redundant-expression)
}

TAC_INLINE vec no_sum(tac_conv_kind kind)
{
    return kind == TAC_CONV_MAX_POOL ? vec_splat(-__builtin_inff()) : vec_zero();
}

TAC_INLINE void activate(vec *sums, int count, const tac_activation *activation)
{
    if (activation->kind == TAC_ACTIVATE_CLAMP) {
        vec least = vec_splat(activation->least), greatest = vec_splat(activation->greatest);
        TAC_UNROLLED(i, count)
            sums[i] = vec_max(least, sums[i]);
        if (activation->greatest < __builtin_inff())
            TAC_UNROLLED(i, count)
                sums[i] = vec_min(greatest, sums[i]);
    } else if (activation->kind == TAC_ACTIVATE_LEAK) { /* The slope is from 0 to 1. */
        vec slope = vec_splat(activation->slope);
        TAC_UNROLLED(i, count)
            sums[i] = vec_max(sums[i] * slope, sums[i]);
    } else if (activation->kind == TAC_ACTIVATE_TANH) {
        TAC_UNROLLED(i, count)
            sums[i] = vec_tanh(sums[i]);
    }
}

TAC_INLINE void finish_tile(const tac_block *block, vec *sums, int64_t row, int64_t column,
                            int rows, int vectors, int64_t lanes)
{
    if (block->residual) {
        int64_t pitch = block->residual_pitch;
        const float *from = block->residual + row * pitch + column;
        if (lanes == VEC_LANES)
            TAC_UNROLLED(i, rows * vectors)
                sums[i] += vec_load(from + i / vectors * pitch + i % vectors * VEC_LANES);
        else
            TAC_UNROLLED(i, rows * vectors)
                sums[i] += vec_load_first(from + i / vectors * pitch + i % vectors * VEC_LANES,
                                          i % vectors == vectors - 1 ? lanes : VEC_LANES);
    }
    activate(sums, rows * vectors, &block->activation);

    int64_t pitch = block->result_pitch;
    float *to = block->result + row * pitch + column;
    if (lanes == VEC_LANES)
        TAC_UNROLLED(i, rows * vectors)
            vec_store(to + i / vectors * pitch + i % vectors * VEC_LANES, sums[i]);
    else
        TAC_UNROLLED(i, rows * vectors)
            vec_store_first(to + i / vectors * pitch + i % vectors * VEC_LANES, sums[i],
                            i % vectors == vectors - 1 ? lanes : VEC_LANES);
}

/* Fills the positions from `begin` to `end`, for the channels from `channel`, with tiles. */
typedef void tile_fn(const tac_block *block, const float *weights, int64_t channel, int64_t begin,
                     int64_t end) TAC_RT;

#endif
