#include "kernels/attention/vector/products.h"

/* Past the block's end, the last row is repeated. */
TAC_INLINE void find_rows(const tac_block *block, int64_t first, int64_t apart, const float **rows)
{
    TAC_UNROLLED(r, TAC_TILE_ROWS)
        rows[r] =
            block->first + tac_min64(first + r * apart, block->count - 1) * block->count_stride;
}

TAC_INLINE void multiply_tiles(float *out, const float *in, const tac_block *block,
                               const float *keep, int vectors)
{
    const int64_t pitch = vectors * VEC_LANES, stride = block->depth_stride;
    const float *end = in + block->depth * pitch;
    for (int64_t j = 0; j < block->count; j += TAC_TILE_ROWS, out += TAC_TILE_ROWS * pitch) {
        const float *rows[TAC_TILE_ROWS];
        find_rows(block, j, 1, rows);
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

/* One query waits for memory, which gives several streams faster than one. So these two take rows
 * from several parts of the block at once. The first has its vectors along the depth. */
static void multiply_by_dots(float *out, const float *in, const tac_block *block, const float *keep)
{
    int64_t whole = block->depth - block->depth % VEC_LANES;
    int64_t part = tac_ceil_div(block->count, TAC_TILE_ROWS);
    for (int64_t j = 0; j < part; j++) {
        const float *rows[TAC_TILE_ROWS];
        find_rows(block, j, part, rows);
        vec sums[TAC_TILE_ROWS] = {0};
        for (int64_t k = 0; k < whole; k += VEC_LANES)
            TAC_UNROLLED(r, TAC_TILE_ROWS)
                sums[r] = vec_fma(vec_load(rows[r] + k), vec_load(in + k), sums[r]);
        for (int64_t k = whole; k < block->depth; k++)
            TAC_UNROLLED(r, TAC_TILE_ROWS)
                sums[r] = vec_fma((vec){rows[r][k]}, (vec){in[k]}, sums[r]);
        TAC_UNROLLED(r, TAC_TILE_ROWS)
            out[j + r * part] = vec_sum(sums[r]) + (keep ? out[j + r * part] * *keep : 0);
    }
}

static void add_rows(float *out, const float *in, const tac_block *block, const float *keep)
{
    int64_t left = block->count % VEC_LANES, whole = block->count - left;
    for (int64_t j = 0; j < block->count; j += VEC_LANES)
        vec_store(out + j, keep ? vec_load(out + j) * *keep : vec_zero());
    const tac_block turned = {block->first, .count = block->depth,
                              .count_stride = block->depth_stride};
    int64_t part = tac_ceil_div(block->depth, TAC_TILE_ROWS);
    for (int64_t k = 0; k < part; k++) {
        const float *rows[TAC_TILE_ROWS];
        vec factors[TAC_TILE_ROWS];
        find_rows(&turned, k, part, rows);
        TAC_UNROLLED(r, TAC_TILE_ROWS)
            factors[r] = vec_splat(k + r * part < block->depth ? in[k + r * part] : 0);
        for (int64_t j = 0; j < block->count; j += VEC_LANES) {
            vec sum = vec_zero();
            TAC_UNROLLED(r, TAC_TILE_ROWS)
                sum = vec_fma(j < whole ? vec_load(rows[r] + j) : vec_load_first(rows[r] + j, left),
                              factors[r], sum);
            vec_store(out + j, vec_load(out + j) + sum);
        }
    }
}

void TAC_ISA(tac_multiply_one)(float *out, const float *in, const tac_block *block,
                               const float *keep) TAC_RT
{
    if (block->count_stride == 1)
        add_rows(out, in, block, keep);
    else
        multiply_by_dots(out, in, block, keep);
}
