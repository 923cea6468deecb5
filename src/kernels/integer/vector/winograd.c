#include "kernels/integer/vector/winograd.h"

#ifdef DOT_SUITS_WINOGRAD

enum { Z, Y, X };
enum { SIDE = 4 };

/* Each of these works along one axis, on elements `step` apart. */
TAC_INLINE void transform_inputs(hvec *d, int step)
{
    hvec a = d[0], b = d[step], c = d[2 * step];
    d[0] = a - c;
    d[step] = b + c;
    d[2 * step] = c - b;
    d[3 * step] = b - d[3 * step];
}

TAC_INLINE void transform_sums(uvec *m, int step)
{
    m[0] += m[step] + m[2 * step];
    m[step] -= m[2 * step] + m[3 * step];
}

/* Each of the points then has a row of channels for each patch. */
void tac_transform_patches(char *scratch, const tac_integer_plan *plan, int64_t rows,
                           int64_t columns) TAC_RT
{
    const int64_t down = plan->axes[Y].pitch, across = plan->axes[X].pitch;
    const int64_t point_bytes = plan->patches * across;
    char *to = scratch + plan->points_at;
    for (int64_t row = 0; row < rows; row += 2) {
        for (int64_t column = 0; column < columns; column += 2, to += across) {
            const char *from = scratch + plan->band_at + row * down + column * across;
            for (int64_t next = 0; next < across; next += BVEC_BYTES) {
                int64_t at = tac_min64(next, across - BVEC_BYTES);
                hvec d[TAC_WINOGRAD_POINTS];
                TAC_UNROLLED(i, SIDE) {
                    TAC_UNROLLED(j, SIDE)
                        d[SIDE * i + j] = (hvec)bvec_load(from + i * down + j * across + at);
                    transform_inputs(d + SIDE * i, 1);
                }
                TAC_UNROLLED(j, SIDE) {
                    transform_inputs(d + j, SIDE);
                    TAC_UNROLLED(i, SIDE)
                        bvec_store(to + (SIDE * i + j) * point_bytes + at, (bvec)d[SIDE * i + j]);
                }
            }
        }
    }
}

/* For one vector of channels. A patch's products are PANEL_VECTORS apart from point to point. */
static void finish_patches(const tac_plane *sums, const uvec *products, uvec start,
                           const int64_t *counts)
{
    const int64_t rows = counts[Y], columns = counts[X], pitch = sums->row_stride;
    int32_t *first = (int32_t *)sums->data;
    for (int64_t row = 0; row < rows; row += 2) {
        for (int64_t column = 0; column < columns; column += 2) {
            uvec m[TAC_WINOGRAD_POINTS];
            TAC_UNROLLED(i, SIDE) {
                TAC_UNROLLED(j, SIDE)
                    m[SIDE * i + j] = products[(SIDE * i + j) * PANEL_VECTORS];
                transform_sums(m + SIDE * i, 1);
            }
            products += TAC_WINOGRAD_POINTS * PANEL_VECTORS + 1;
            TAC_UNROLLED(j, 2) {
                transform_sums(m + j, SIDE);
                TAC_UNROLLED(i, 2)
                    if (row + i < rows && column + j < columns)
                        bvec_store(first + ((row + i) * columns + column + j) * pitch,
                                   (bvec)((uvec)((ivec)m[SIDE * i + j] >> 2) + start));
            }
        }
    }
}

tac_plane tac_sum_patches(char *scratch, const tac_integer_plan *plan, const char *packed,
                          int32_t zero, const int64_t *counts, int64_t channels) TAC_RT
{
    const tac_plane sums = {scratch + plan->band_sums_at, plan->block, 1, TAC_I32};
    const int64_t patches = tac_ceil_div(counts[Y], 2) * tac_ceil_div(counts[X], 2);
    uvec *products = (uvec *)(scratch + plan->products_at);
    /* The odd vector spreads the patches over the cache's sets. */
    tac_panel_job job = {.plan = plan,
                         .offsets = plan->offsets,
                         .pitch = (TAC_WINOGRAD_POINTS * PANEL_VECTORS + 1) * sizeof(uvec)};
    for (int64_t c = 0; c < channels; c += PANEL_CHANNELS) {
        int64_t vectors = tac_min64(tac_ceil_div(channels - c, VEC_LANES), PANEL_VECTORS);
        const char *panel = packed + c * plan->channel_bytes;
        for (int point = 0; point < TAC_WINOGRAD_POINTS; point++) {
            job.inputs = scratch + plan->points_at + point * plan->patches * plan->axes[X].pitch;
            job.panel =
                panel + point * vectors * VEC_LANES * (plan->channel_bytes / TAC_WINOGRAD_POINTS);
            job.to = (char *)(products + point * PANEL_VECTORS);
            tac_sum_panel(&job, patches, vectors, TAC_TILES_OF_WORDS);
        }
        for (int64_t v = 0; v < vectors; v++) {
            tac_plane part = tac_plane_from(sums, 0, c + v * VEC_LANES);
            uvec weight_sums = (uvec)vec_load(panel + v * sizeof(vec));
            finish_patches(&part, products + v, weight_sums * (uint32_t)-zero, counts);
        }
    }
    return sums;
}

void tac_encode_sums(const tac_panel_job *job, const tac_plane *to, tac_plane sums, int64_t count,
                     int64_t channels) TAC_RT
{
    const tac_encoder encoder = job->encoder;
    const int64_t pitch = to->row_stride;
    for (int64_t c = 0; c < channels; c += BVEC_BYTES) {
        const int64_t some = tac_min64(channels - c, BVEC_BYTES);
        vec scale[4], bias[4];
        TAC_UNROLLED(v, 4) {
            int64_t at = v * VEC_LANES < some ? c + v * VEC_LANES : c;
            scale[v] = vec_load(job->scale + at);
            bias[v] = vec_load(job->bias + at);
        }
        char *place = to->data + c;
        for (int64_t i = 0; i < count; i++, place += pitch) {
            ivec steps[4];
            TAC_UNROLLED(v, 4) {
                vec sum = vec_load_as(sums.data, i * sums.row_stride + c + v * VEC_LANES, TAC_I32);
                steps[v] = vec_to_nearest(vec_fma(sum, scale[v], bias[v]));
            }
            bvec_store_first(place, tac_encode(&encoder, steps), some);
        }
    }
}

void tac_float_sums(const tac_panel_job *job, const tac_plane *to, tac_plane sums, int64_t count,
                    int64_t channels) TAC_RT
{
    for (int64_t i = 0; i < count; i++) {
        for (int64_t c = 0; c < channels; c += VEC_LANES) {
            vec real =
                tac_scale_sums((ivec)vec_load((const int32_t *)sums.data + i * sums.row_stride + c),
                               vec_load(job->scale + c), vec_load(job->bias + c));
            vec_store((float *)to->data + i * to->row_stride + c,
                      vec_clamp(real, job->least, job->greatest));
        }
    }
}

#endif
