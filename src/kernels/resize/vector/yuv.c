/* The vertical stage of a resize from YUV. Pixels are converted and clamped before they are
 * blended, so the result is that of converting the whole picture first. */
#include "kernels/map/vector/planes.h"
#include "kernels/resize/vector/stages.h"

enum { STAGED = 256 };

static void read_samples(float *to, const tac_picture *plane, int64_t row, int64_t column,
                         int64_t count)
{
    tac_plane part = {(char *)tac_sample_at(plane, row, column), 0, plane->column_stride,
                      plane->dtype};
    tac_read_plane(to, count, &part, 1, count);
}

/* Reads the chroma of `count` pixels, the first of which is half `half` of its pair. */
static void read_chroma(float *to, const tac_picture *plane, int64_t row, int64_t half,
                        int64_t count, int shift)
{
    if (shift == 0) {
        read_samples(to, plane, row, half, count);
        return;
    }
    float pairs[STAGED / 2 + 1];
    read_samples(pairs, plane, row, half / 2, (half % 2 + count + 1) / 2);
    for (int64_t i = 0; i < count; i++)
        to[i] = pairs[(uint64_t)(i + half % 2) / 2];
}

void TAC_ISA(tac_blend_yuv_rows)(float *to, int64_t pitch, const tac_yuv_picture *from,
                                 const tac_row_blend *blend, int64_t begin, int64_t end) TAC_RT
{
    const tac_colours c = *from->colours;
    float ys[STAGED], us[STAGED], vs[STAGED];
    for (int64_t column = begin; column < end; column += STAGED) {
        int64_t count = tac_min64(end - column, STAGED);
        for (int64_t i = count; i % VEC_LANES; i++)
            ys[i] = us[i] = vs[i] = 0;
        for (int64_t tap = 0; tap < blend->count; tap++) {
            int64_t row = blend->first + tap, chroma_row = tac_chroma_row(from, row);
            read_samples(ys, &from->y, row, column, count);
            read_chroma(us, &from->u, chroma_row, column + from->column_phase, count,
                        from->column_shift);
            read_chroma(vs, &from->v, chroma_row, column + from->column_phase, count,
                        from->column_shift);
            vec weight = vec_splat(blend->weights[tap * blend->stride]);
            for (int64_t at = 0; at < count; at += VEC_LANES) {
                vec y = vec_load(ys + at) * c.luma, u = vec_load(us + at), v = vec_load(vs + at);
                vec chroma[3] = {v * c.red_v, u * c.green_u + v * c.green_v, u * c.blue_u};
                TAC_UNROLLED(i, 3) {
                    float *sum = to + i * pitch + column - begin + at;
                    vec level = vec_clamp(chroma[i] + c.offsets[i] + y, 0, 1);
                    vec_store(sum, vec_fma(level, weight, tap ? vec_load(sum) : vec_zero()));
                }
            }
        }
    }
}
