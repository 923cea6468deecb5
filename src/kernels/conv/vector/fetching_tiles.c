/* A dense product of a position or two by many weights, of f32, f16 or i8. Its time is that of
 * fetching them, and a core fetches several streams half as fast again as one, so it takes several
 * panels at once. */
#include "kernels/conv/vector/tile_ends.h"

enum { PANELS = 6 };

/* Converting i8 costs more than fetching it, so a count that divides the usual widths is better. */
TAC_INLINE int panels_at_once(tac_dtype dtype)
{
    return dtype == TAC_I8 ? 4 : PANELS;
}

/* Past the block's end, its last panel is repeated. */
TAC_INLINE void sum_panels(vec *totals, const tac_block *block, int64_t first, int64_t position,
                           tac_dtype dtype)
{
    const char *panels[PANELS];
    int64_t last = (block->channels - 1) / TAC_PANEL;
    TAC_UNROLLED(p, panels_at_once(dtype))
        panels[p] = *block->weights.origin +
                    (block->weights.start + tac_min64(first + p, last) * block->weights.pitch) *
                        tac_item_size(dtype);
    vec sums[2 * PANELS] = {0};
    for (const tac_conv_run *run = block->runs; run < block->runs_end; run++) {
        const float *input = tac_locate(&run->inputs, position);
        for (int64_t k = 0, at = run->weights; k < run->count; k++, at += TAC_PANEL) {
            vec x = vec_splat(input[k * run->step]);
            TAC_UNROLLED(i, 2 * panels_at_once(dtype))
                sums[i] =
                    vec_fma(x, vec_load_as(panels[i / 2], at + i % 2 * VEC_LANES, dtype), sums[i]);
        }
    }
    TAC_UNROLLED(i, 2 * PANELS)
        totals[i] = sums[i];
}

void TAC_ISA(tac_fetching_block)(const tac_block *block, int64_t positions, tac_dtype dtype) TAC_RT
{
    int64_t channels = panels_at_once(dtype) * TAC_PANEL;
    for (int64_t first = 0; first < block->channels; first += channels) {
        for (int64_t position = 0; position < positions; position++) {
            vec sums[2 * PANELS];
            if (dtype == TAC_F32)
                sum_panels(sums, block, first / TAC_PANEL, position, TAC_F32);
            else if (dtype == TAC_F16)
                sum_panels(sums, block, first / TAC_PANEL, position, TAC_F16);
            else
                sum_panels(sums, block, first / TAC_PANEL, position, TAC_I8);
            int64_t count = tac_min64(block->channels - first, channels);
            for (int64_t i = 0; i * VEC_LANES < count; i++) {
                if (block->bias)
                    sums[i] += vec_load(block->bias + first + i * VEC_LANES);
                scale_columns(block, sums + i, first + i * VEC_LANES, 1, 1);
            }
            TAC_ISA(tac_finish_sums)(block, sums, position, first, 1, count);
        }
    }
}
