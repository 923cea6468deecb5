/* The vertical stage of a resize, which is also where samples become f32. */
#include "kernels/map/vector/planes.h"
#include "kernels/resize/vector/stages.h"

enum { BLOCK = 4, STAGED = 512 };

/* Consecutive samples of the rows to blend. */
typedef struct source_rows {
    const char *first;
    int64_t row_bytes;
    const float *weights;
    int64_t stride;
    vec ends[2]; /* The first weight and the last, which are all that two rows need. */
} source_rows;

TAC_INLINE void blend_vectors(float *to, const source_rows *r, int64_t at, int width, int64_t rows,
                              tac_dtype dtype)
{
    vec sums[BLOCK];
    TAC_UNROLLED(i, width)
        sums[i] = vec_load_as(r->first, at + i * VEC_LANES, dtype) * r->ends[0];
    for (int64_t row = 1; row < rows; row++) {
        vec weight = rows == 2 ? r->ends[1] : vec_splat(r->weights[row * r->stride]);
        TAC_UNROLLED(i, width)
            sums[i] = vec_fma(vec_load_as(r->first + row * r->row_bytes, at + i * VEC_LANES, dtype),
                              weight, sums[i]);
    }
    TAC_UNROLLED(i, width)
        vec_store(to + at + i * VEC_LANES, sums[i]);
}

TAC_INLINE void blend_samples(float *to, source_rows r, int64_t count, int64_t rows,
                              tac_dtype dtype)
{
    int64_t at = 0;
    for (; at + BLOCK * VEC_LANES <= count; at += BLOCK * VEC_LANES)
        blend_vectors(to, &r, at, BLOCK, rows, dtype);
    for (; at < count; at += VEC_LANES)
        blend_vectors(to, &r, tac_min64(at, count - VEC_LANES), 1, rows, dtype);
}

TAC_INLINE void blend_packed(float *to, const tac_picture *from, const tac_row_blend *blend,
                             tac_dtype dtype)
{
    int64_t row_bytes = from->row_stride * tac_item_size(dtype), rows = blend->count;
    source_rows r = {
        from->data + blend->first * row_bytes,
        row_bytes,
        blend->weights,
        blend->stride,
        {vec_splat(blend->weights[0]), vec_splat(blend->weights[(rows - 1) * blend->stride])}};
    if (rows == 2)
        blend_samples(to, r, from->columns * from->channels, 2, dtype);
    else
        blend_samples(to, r, from->columns * from->channels, rows, dtype);
}

/* Any type and strides, through a small buffer. */
static void blend_staged(float *to, const tac_picture *from, const tac_row_blend *blend)
{
    float staged[STAGED];
    int64_t item = tac_item_size(from->dtype), total = from->columns * from->channels;
    for (int64_t done = 0; done < total;) {
        int64_t column = done / from->channels, channel = done % from->channels;
        int64_t channels = tac_min64(from->channels - channel, STAGED);
        int64_t columns =
            channels < from->channels ? 1 : tac_min64(from->columns - column, STAGED / channels);
        for (int64_t row = 0; row < blend->count; row++) {
            int64_t at = (blend->first + row) * from->row_stride + column * from->column_stride +
                         channel * from->channel_stride;
            tac_plane part = {(char *)from->data + at * item, from->column_stride,
                              from->channel_stride, from->dtype};
            tac_read_plane(staged, channels, &part, columns, channels);
            float weight = blend->weights[row * blend->stride];
            for (int64_t i = 0; i < columns * channels; i++)
                to[done + i] = row ? to[done + i] + staged[i] * weight : staged[i] * weight;
        }
        done += columns * channels;
    }
}

void TAC_ISA(tac_blend_rows)(float *to, const tac_picture *from, const tac_row_blend *blend) TAC_RT
{
    bool packed = from->column_stride == from->channels &&
                  (from->channels == 1 || from->channel_stride == 1) &&
                  from->columns * from->channels >= VEC_LANES;
    // clang-format off
    switch (packed ? from->dtype : TAC_BOOL) {
    case TAC_U8:  blend_packed(to, from, blend, TAC_U8); break;
    case TAC_U16: blend_packed(to, from, blend, TAC_U16); break;
    case TAC_F16: blend_packed(to, from, blend, TAC_F16); break;
    case TAC_F32: blend_packed(to, from, blend, TAC_F32); break;
    default:      blend_staged(to, from, blend); break;
    }
    // clang-format on
}
