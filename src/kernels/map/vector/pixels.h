/* Between pixels of a few channels and a row of f32 for each channel, its *lane*. Here a plane's
 * rows are pixels, and its columns are channels. Lanes have slack to the end of a vector. */
#ifndef TAC_KERNELS_MAP_PIXELS_H
#define TAC_KERNELS_MAP_PIXELS_H

#include "kernels/map/vector/planes.h"
#include "kernels/picture.h"
#include "kernels/vec/shuffles.h"

#define tac_read_pixels TAC_MAP_ISA(tac_read_pixels)
#define tac_read_yuv TAC_MAP_ISA(tac_read_yuv)
#define tac_write_byte_pixels TAC_MAP_ISA(tac_write_byte_pixels)
#define tac_map_pixels TAC_MAP_ISA(tac_map_pixels)

static inline bool tac_is_packed_pixels(const tac_plane *plane, int64_t channels)
{
    return plane->row_stride == channels && (channels == 1 || plane->column_stride == 1);
}

void tac_read_pixels(float *const *lanes, const tac_plane *from, int64_t count, int64_t channels)
    TAC_RT;

/* The Y, U and V of `count` pixels from `column` on, which is at least one. The lanes of U and V
 * must have room for one more. */
void tac_read_yuv(float *const lanes[3], const tac_yuv_picture *from, int64_t row, int64_t column,
                  int64_t count) TAC_RT;

/* Writes gain * lane as u8, rounded and saturated. */
void tac_write_byte_pixels(const tac_plane *to, const float *const *lanes, int64_t count,
                           int64_t channels, float gain) TAC_RT;

/* Runs a hosted program on the lanes. `planes` has its operands, and room for one more. `packed` is
 * scratch for all the pixels' floats, and for eight pixels more. */
void tac_map_pixels(const tac_map_program *program, tac_plane *planes, const float *const *lanes,
                    int64_t count, int64_t channels, float *packed, const tac_worker *worker)
    TAC_RT;

#ifdef __AVX2__
/* Up to four vectors, rounded and saturated to u8: each part has four bytes of each in turn. What
 * an i32 cannot hold becomes the least one, which is right for NaN but not for a huge number. */
TAC_INLINE parts tac_pack_bytes(const vec *values, int count, bool may_be_huge)
{
    parts whole[4];
    TAC_UNROLLED(i, 4) {
        vec value = may_be_huge ? vec_min(vec_splat(UINT8_MAX), values[i]) : values[i];
        whole[i] = i == 0 || i < count ? (parts)vec_to_nearest(value) : whole[0];
    }
    parts first = X86(packs_epi32)(whole[0], whole[1]);
    return X86(packus_epi16)(first, count > 2 ? X86(packs_epi32)(whole[2], whole[3]) : first);
}

static const int8_t tac_pixel_orders[3][PART_BYTES] = {
    {0, 4, 1, 5, 2, 6, 3, 7},
    {0, 4, 8, 1, 5, 9, 2, 6, 10, 3, 7, 11},
    {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15}};
static const int32_t tac_pixel_joins[3][TAC_MOST_LANES] = {
    {0, 4, 8, 12}, {0, 1, 4, 5, 8, 9, 12, 13}, {0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14}};

/* The same for a vector of each channel, stored as pixels end to end. */
TAC_INLINE void tac_store_pixels(char *to, const vec *values, int channels, bool may_be_huge)
{
    parts bytes = tac_pack_bytes(values, channels, may_be_huge);
    if (channels > 1)
        bytes = X86(shuffle_epi8)(bytes, in_every_part(tac_pixel_orders[channels - 2]));
    if (channels < 4)
        bytes = permute_lanes(bytes, (ivec)vec_load(tac_pixel_joins[channels - 1]));
    // clang-format off
    switch (channels) {
    case 1:  bvec_store_quarters(to, (bvec)bytes, 0, 1); break;
    case 2:  bvec_store_quarters(to, (bvec)bytes, 0, 2); break;
    case 3:  bvec_store_quarters(to, (bvec)bytes, 0, 3); break;
    default: bvec_store(to, (bvec)bytes); break;
    }
    // clang-format on
}
#endif

#endif
