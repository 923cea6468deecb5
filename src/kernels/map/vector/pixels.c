#include "kernels/map/vector/pixels.h"

#include "kernels/loops.h"
#include "kernels/vec/quads.h"

enum { STAGED = 256 };

/* Each load takes four floats, of which the last may be the next pixel's. Returns how many pixels
 * it has done. */
static int64_t separate(float *const *lanes, const float *from, int32_t stride, int64_t count,
                        int64_t channels)
{
    const int32_t firsts[] = {0, 0, 0, 0, 4 * stride};
    int64_t at = 0;
    for (; at + SPAN < count; at += SPAN) {
        quads q[4];
        TAC_UNROLLED(i, 4)
            q[i] = load_quads(from + (at + i) * stride, firsts);
        transpose_quads(q);
        TAC_UNROLLED(i, 4)
            if (i < channels)
                memcpy(lanes[i] + at, &q[i], sizeof *q);
    }
    return at;
}

void tac_read_pixels(float *const *lanes, const tac_plane *from, int64_t count, int64_t channels)
    TAC_RT
{
    int64_t done = 0;
    if (from->dtype == TAC_F32 && from->column_stride == 1 && channels > 1 &&
        from->row_stride >= channels && from->row_stride <= 2 * TAC_MOST_CHANNELS)
        done =
            separate(lanes, (const float *)from->data, (int32_t)from->row_stride, count, channels);
    for (int64_t i = 0; i < channels; i++) {
        tac_plane lane = {tac_plane_from(*from, done, i).data, 0, from->row_stride, from->dtype};
        tac_read_plane(lanes[i] + done, 0, &lane, 1, count - done);
    }
}

/* Each sample serves 2^shift pixels, and the first pixel is number `at` of them all. */
static void read_shared(float *to, const tac_picture *plane, int64_t row, int64_t at, int64_t count,
                        int shift)
{
    tac_plane part = {(char *)tac_sample_at(plane, row, at >> shift), plane->column_stride, 0,
                      plane->dtype};
    if (at & shift) {
        tac_read_plane(to++, 1, &part, 1, 1);
        part = count > 1 ? tac_plane_from(part, 1, 0) : part;
        count--;
    }
    if (shift == 0)
        tac_read_plane(to, 0, &(tac_plane){part.data, 0, part.row_stride, part.dtype}, 1, count);
    else if (count > 0)
        tac_read_plane(to, 2, &part, (count + 1) / 2, 2);
}

void tac_read_yuv(float *const lanes[3], const tac_yuv_picture *from, int64_t row, int64_t column,
                  int64_t count) TAC_RT
{
    read_shared(lanes[0], &from->y, row, column, count, 0);
    for (int i = 1; i < 3; i++)
        read_shared(lanes[i], i == 1 ? &from->u : &from->v, tac_chroma_row(from, row),
                    column + from->column_phase, count, from->column_shift);
}

#ifdef __AVX2__
/* At least a vector of them. The last overlaps the one before it. */
TAC_INLINE void pack_bytes(char *to, const float *const *lanes, int64_t count, int channels,
                           float gain)
{
    const float *from[TAC_MOST_CHANNELS];
    TAC_UNROLLED(i, channels)
        from[i] = lanes[i];
    for (int64_t next = 0; next < count; next += VEC_LANES) {
        int64_t at = tac_min64(next, count - VEC_LANES);
        vec values[TAC_MOST_CHANNELS] = {0};
        TAC_UNROLLED(i, channels)
            values[i] = vec_load(from[i] + at) * gain;
        tac_store_pixels(to + at * channels, values, channels, true);
    }
}
#endif

/* To the end of a vector. */
static void round_lane(char *to, const float *from, int64_t count, float gain)
{
    for (int64_t at = 0; at < count; at += VEC_LANES) {
        vec value = vec_load(from + at) * gain;
        value = (vec)((ivec)value & (value > 0));
        vec_store_bytes(to + at, vec_round(vec_min(vec_splat(UINT8_MAX), value)));
    }
}

void tac_write_byte_pixels(const tac_plane *to, const float *const *lanes, int64_t count,
                           int64_t channels, float gain) TAC_RT
{
#ifdef __AVX2__
    // clang-format off
    switch (count >= VEC_LANES && tac_is_packed_pixels(to, channels) ? channels : 0) {
    case 1: pack_bytes(to->data, lanes, count, 1, gain); return;
    case 2: pack_bytes(to->data, lanes, count, 2, gain); return;
    case 3: pack_bytes(to->data, lanes, count, 3, gain); return;
    case 4: pack_bytes(to->data, lanes, count, 4, gain); return;
    default: break;
    }
    // clang-format on
#endif
    char staged[STAGED];
    for (int64_t at = 0; at < count; at += STAGED) {
        int64_t part = tac_min64(count - at, STAGED);
        for (int64_t i = 0; i < channels; i++) {
            round_lane(staged, lanes[i] + at, part, gain);
            tac_copy_row(tac_plane_from(*to, at, i).data, to->row_stride, staged, 1, part, 1);
        }
    }
}

/* Each store writes four floats, and the next one covers those that are not the pixel's. */
static void interleave(float *to, const float *const *lanes, int64_t count, int64_t channels)
{
    const float *from[4];
    TAC_UNROLLED(i, 4)
        from[i] = lanes[i < channels ? i : 0];
    for (int64_t at = 0; at < count; at += SPAN) {
        quads q[4];
        TAC_UNROLLED(i, 4)
            q[i] = load_span(from[i] + at);
        transpose_quads(q);
        TAC_UNROLLED(i, SPAN)
            memcpy(to + (at + i) * channels, (const float *)&q[i % 4] + i / 4 * 4, 4 * sizeof *to);
    }
}

void tac_map_pixels(const tac_map_program *program, tac_plane *planes, const float *const *lanes,
                    int64_t count, int64_t channels, float *packed, const tac_worker *worker) TAC_RT
{
    int host = program->operand_count;
    if (program->byte_gain != 0) {
        tac_write_byte_pixels(planes, lanes, count, channels, program->byte_gain);
    } else if (channels > 1 && planes->column_stride == 1) {
        interleave(packed, lanes, count, channels);
        planes[host] = (tac_plane){(char *)packed, channels, 1, TAC_F32};
        tac_map_plane(program, planes, count, channels, worker);
    } else {
        for (int64_t channel = 0; channel < channels; channel++) {
            tac_plane rows[TAC_MAP_MAX_OPERANDS + 1];
            for (int i = 0; i < host; i++)
                rows[i] = (tac_plane){tac_plane_from(planes[i], 0, channel).data, 0,
                                      planes[i].row_stride, planes[i].dtype};
            rows[host] = (tac_plane){(char *)lanes[channel], 0, 1, TAC_F32};
            tac_map_plane(program, rows, 1, count, worker);
        }
    }
}
