#include "kernels/colour/vector/yuv.h"

#ifdef __AVX2__

void TAC_ISA(tac_start_yuv)(tac_yuv_converter *k, const tac_yuv_picture *picture, int channels,
                            bool to_bytes) TAC_RT
{
    k->samples = start_converter(picture, to_bytes ? (parts)hvec_in_turn() : order_for_floats());
    k->picture = picture;
    k->channels = channels;
    if (!to_bytes)
        return;
    /* Eight reds and eight greens share a part of one vector, and blues and alphas of another. */
    int8_t picks[2][2 * PART_BYTES];
    memset(picks, -1, sizeof picks);
    for (int pixel = 0; pixel < 8; pixel++) {
        for (int channel = 0; channel < channels; channel++) {
            int colour = channel < 3 ? picture->colours->order[channel] : 3;
            picks[colour / 2][pixel * channels + channel] = (int8_t)(colour % 2 * 8 + pixel);
        }
    }
    for (int i = 0; i < 4; i++)
        k->picks[i / 2][i % 2] = in_every_part(picks[i % 2] + i / 2 * PART_BYTES);
}

/* Eight pixels are a part of `heads`, and then all or half of the same part of `tails`. */
TAC_INLINE void store_parts(char *to, parts heads, parts tails, int channels)
{
#ifdef VEC_AVX512
    if (channels == 4) {
        const parts orders[] = {{0, 1, 8, 9, 2, 3, 10, 11}, {4, 5, 12, 13, 6, 7, 14, 15}};
        TAC_UNROLLED(i, 2)
            _mm512_storeu_si512(to + 64 * i, _mm512_permutex2var_epi64(heads, orders[i], tails));
        return;
    }
    const parts orders[] = {{0, 1, 8, 2, 3, 10, 4, 5}, {12, 6, 7, 14}};
    _mm512_storeu_si512(to, _mm512_permutex2var_epi64(heads, orders[0], tails));
    bvec_store_quarters(to + 64, (bvec)_mm512_permutex2var_epi64(heads, orders[1], tails), 0, 2);
#else
    if (channels == 4) {
        _mm256_storeu_si256((void *)to, _mm256_permute2x128_si256(heads, tails, 0x20));
        _mm256_storeu_si256((void *)(to + 32), _mm256_permute2x128_si256(heads, tails, 0x31));
        return;
    }
    _mm256_storeu2_m128i((void *)(to + 24), (void *)to, heads);
    _mm_storeu_si64(to + 16, _mm256_castsi256_si128(tails));
    _mm_storeu_si64(to + 40, _mm256_extracti128_si256(tails, 1));
#endif
}

TAC_INLINE void store_bytes(char *to, const tac_yuv_converter *k, parts *colours)
{
    TAC_UNROLLED(i, 3)
        colours[i] = X86(mulhrs_epi16)(colours[i], X86(set1_epi16)(1 << (15 - FRACTION_BITS)));
    parts firsts = X86(packus_epi16)(colours[0], colours[1]), eights[2];
    parts lasts = X86(packus_epi16)(colours[2], X86(set1_epi16)(UINT8_MAX));
    TAC_UNROLLED(i, 2)
        eights[i] =
            X86(shuffle_epi8)(firsts, k->picks[i][0]) | X86(shuffle_epi8)(lasts, k->picks[i][1]);
    store_parts(to, eights[0], eights[1], k->channels);
}

TAC_INLINE void convert(const tac_yuv_converter *restrict k, tac_pixel_run to, int64_t row,
                        int64_t first, int64_t count, yuv_form form)
{
    int64_t chroma_row = tac_chroma_row(k->picture, row);
    for (int64_t next = 0; next < count; next += STEP) {
        int64_t at = tac_min64(next, count - STEP);
        parts terms[3], colours[3];
        convert_chroma(terms, &k->samples, chroma_row, first + at, form);
        if (to.bytes) {
            add_luma(colours, &k->samples, terms, row, first + at, form);
            store_bytes(to.bytes + k->channels * at, k, colours);
        } else {
            convert_luma(colours, &k->samples, terms, row, first + at, form);
            TAC_UNROLLED(i, 6)
                vec_store(to.lanes[i / 2] + at + i % 2 * VEC_LANES,
                          colour_floats(colours[i / 2], i % 2) * (1.0F / WHITE));
        }
    }
}

void TAC_ISA(tac_convert_yuv)(const tac_yuv_converter *k, const tac_pixel_run *to, int64_t row,
                              int64_t first, int64_t count) TAC_RT
{
    if (k->samples.form == PAIRED)
        convert(k, *to, row, first, count, PAIRED);
    else
        convert(k, *to, row, first, count, k->samples.form);
}

#endif
