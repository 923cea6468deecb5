/* The vertical stage of a resize from YUV. Pixels are converted and clamped before they are
 * blended, so the result is that of converting the whole picture first. */
#include "kernels/map/vector/pixels.h"
#include "kernels/resize/vector/stages.h"

enum { STAGED = 256 };

void TAC_ISA(tac_blend_yuv_rows)(float *to, int64_t pitch, const tac_yuv_picture *from,
                                 const tac_row_blend *blend, int64_t begin, int64_t end) TAC_RT
{
    const tac_colours c = *from->colours;
    float ys[STAGED], us[STAGED + 1], vs[STAGED + 1];
    for (int64_t column = begin; column < end; column += STAGED) {
        int64_t count = tac_min64(end - column, STAGED);
        for (int64_t i = count; i % VEC_LANES; i++)
            ys[i] = us[i] = vs[i] = 0;
        for (int64_t tap = 0; tap < blend->count; tap++) {
            tac_read_yuv((float *[]){ys, us, vs}, from, blend->first + tap, column, count);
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
