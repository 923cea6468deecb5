#include "kernels/attention/vector/products.h"

/* Past the block's end, the last row is repeated. */
TAC_INLINE void find_rows(const tac_block *block, int64_t first, const float **rows)
{
    TAC_UNROLLED(r, TAC_TILE_ROWS)
        rows[r] = block->first + tac_min64(first + r, block->count - 1) * block->count_stride;
}

TAC_INLINE void multiply_tiles(float *out, const float *in, const tac_block *block,
                               const float *keep, int vectors)
{
    const int64_t pitch = vectors * VEC_LANES, stride = block->depth_stride;
    const float *end = in + block->depth * pitch;
    for (int64_t j = 0; j < block->count; j += TAC_TILE_ROWS, out += TAC_TILE_ROWS * pitch) {
        const float *rows[TAC_TILE_ROWS];
        find_rows(block, j, rows);
        vec sums[TAC_TILE_ROWS][TAC_TILE_VECTORS] = {0};
        int64_t at = 0;
        for (const float *next = in; next < end; next += pitch, at += stride) {
            vec lanes[TAC_TILE_VECTORS];
            TAC_UNROLLED(v, vectors)
                lanes[v] = vec_in_register(vec_load(next + v * VEC_LANES));
            TAC_UNROLLED(r, TAC_TILE_ROWS)
                TAC_UNROLLED(v, vectors)
                    sums[r][v] = vec_fma(vec_splat(rows[r][at]), lanes[v], sums[r][v]);
        }
        if (keep)
            TAC_UNROLLED(v, vectors)
                TAC_UNROLLED(r, TAC_TILE_ROWS)
                    sums[r][v] = vec_fma(vec_load(out + r * pitch + v * VEC_LANES),
                                         vec_load(keep + v * VEC_LANES), sums[r][v]);
        TAC_UNROLLED(r, TAC_TILE_ROWS)
            TAC_UNROLLED(v, vectors)
                vec_store(out + r * pitch + v * VEC_LANES, sums[r][v]);
    }
}

void TAC_ISA(tac_multiply_many)(float *out, const float *in, const tac_block *block,
                                const float *keep, int vectors) TAC_RT
{
    const tac_block local = *block; /* Stores cannot change this one. */
    TAC_UNROLLED(fewer, TAC_TILE_VECTORS)
        if (vectors == TAC_TILE_VECTORS - fewer)
            multiply_tiles(out, in, &local, keep, TAC_TILE_VECTORS - fewer);
}

/* With the vectors along the depth. */
static void multiply_by_dots(float *out, const float *in, const tac_block *block, const float *keep)
{
    int64_t left = block->depth % VEC_LANES, whole = block->depth - left;
    for (int64_t j = 0; j < block->count; j += TAC_TILE_ROWS) {
        const float *rows[TAC_TILE_ROWS];
        find_rows(block, j, rows);
        vec sums[TAC_TILE_ROWS] = {0};
        for (int64_t k = 0; k < whole; k += VEC_LANES)
            TAC_UNROLLED(r, TAC_TILE_ROWS)
                sums[r] = vec_fma(vec_load(rows[r] + k), vec_load(in + k), sums[r]);
        for (int64_t k = whole; k < block->depth; k++)
            TAC_UNROLLED(r, TAC_TILE_ROWS)
                sums[r] = vec_fma((vec){rows[r][k]}, (vec){in[k]}, sums[r]);
        TAC_UNROLLED(r, TAC_TILE_ROWS)
            out[j + r] = vec_sum(sums[r]) + (keep ? out[j + r] * *keep : 0);
    }
}

/* With the vectors along the count: `vectors` whole ones, or else one of `lanes`. */
TAC_INLINE void add_rows(float *out, const float *in, const tac_block *block, int64_t j,
                         const float *keep, int vectors, int64_t lanes)
{
    vec sums[TAC_TILE_ROWS] = {0};
    for (int64_t k = 0; k < block->depth; k++) {
        const float *row = block->first + k * block->depth_stride + j;
        TAC_UNROLLED(v, vectors)
            sums[v] =
                vec_fma(vectors > 1 ? vec_load(row + v * VEC_LANES) : vec_load_first(row, lanes),
                        vec_splat(in[k]), sums[v]);
    }
    TAC_UNROLLED(v, vectors) {
        float *to = out + j + v * VEC_LANES;
        vec_store(to, keep ? vec_fma(vec_load(to), vec_splat(*keep), sums[v]) : sums[v]);
    }
}

void TAC_ISA(tac_multiply_one)(float *out, const float *in, const tac_block *block,
                               const float *keep) TAC_RT
{
    if (block->count_stride != 1) {
        multiply_by_dots(out, in, block, keep);
        return;
    }
    int64_t j = 0;
    for (; j + TAC_TILE_ROWS * VEC_LANES <= block->count; j += TAC_TILE_ROWS * VEC_LANES)
        add_rows(out, in, block, j, keep, TAC_TILE_ROWS, VEC_LANES);
    for (; j < block->count; j += VEC_LANES)
        add_rows(out, in, block, j, keep, 1, tac_min64(block->count - j, VEC_LANES));
}
