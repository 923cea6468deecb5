/* Between pixels of a few channels and a row of f32 for each channel, its *lane*. Here a plane's
 * rows are pixels, and its columns are channels. Lanes have slack to the end of a vector. */
#ifndef TAC_KERNELS_MAP_PIXELS_H
#define TAC_KERNELS_MAP_PIXELS_H

#include "kernels/map/vector/planes.h"
#include "kernels/picture.h"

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
/* Up to four vectors, rounded and saturated to u8: each half has four bytes of each in turn. What
 * an i32 cannot hold becomes the least one, which is right for NaN but not for a huge number. */
TAC_INLINE __m256i tac_pack_bytes(const __m256 *values, int count, bool may_be_huge)
{
    __m256i whole[4];
    TAC_UNROLLED(i, 4) {
        __m256 value =
            may_be_huge ? _mm256_min_ps(_mm256_set1_ps(UINT8_MAX), values[i]) : values[i];
        whole[i] = i == 0 || i < count ? _mm256_cvtps_epi32(value) : whole[0];
    }
    __m256i first = _mm256_packs_epi32(whole[0], whole[1]);
    return _mm256_packus_epi16(first, count > 2 ? _mm256_packs_epi32(whole[2], whole[3]) : first);
}

static const int8_t tac_pixel_orders[3][16] = {
    {0, 4, 1, 5, 2, 6, 3, 7},
    {0, 4, 8, 1, 5, 9, 2, 6, 10, 3, 7, 11},
    {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15}};

/* The same, where each half begins with four pixels. */
TAC_INLINE __m256i tac_pack_pixels(const __m256 *values, int channels, bool may_be_huge)
{
    __m256i bytes = tac_pack_bytes(values, channels, may_be_huge);
    if (channels == 1)
        return bytes;
    __m128i order = _mm_loadu_si128((const void *)tac_pixel_orders[channels - 2]);
    return _mm256_shuffle_epi8(bytes, _mm256_broadcastsi128_si256(order));
}

static const int32_t tac_pixel_joins[3][8] = {{0, 4}, {0, 1, 4, 5}, {0, 1, 2, 4, 5, 6}};

/* Stores those pixels end to end. */
TAC_INLINE void tac_store_eight_pixels(char *to, __m256i bytes, int channels)
{
    if (channels == 4) {
        _mm256_storeu_si256((void *)to, bytes);
        return;
    }
    bytes = _mm256_permutevar8x32_epi32(
        bytes, _mm256_loadu_si256((const void *)tac_pixel_joins[channels - 1]));
    if (channels == 1)
        _mm_storeu_si64(to, _mm256_castsi256_si128(bytes));
    else
        _mm_storeu_si128((void *)to, _mm256_castsi256_si128(bytes));
    if (channels == 3)
        _mm_storeu_si64(to + 16, _mm256_extracti128_si256(bytes, 1));
}
#endif

#endif
