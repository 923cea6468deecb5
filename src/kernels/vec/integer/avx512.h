/* AVX-512, with VNNI. See vec/integer.h. */

enum { DOT_DEPTH = 4, DOT_IS_SIGNED = 0 };

TAC_INLINE ivec dot_load_weights(const int8_t *p)
{
    return (ivec)vec_load(p);
}

TAC_INLINE ivec dot_add(ivec sums, ivec words, ivec weights)
{
    return (ivec)_mm512_dpbusd_epi32((__m512i)sums, (__m512i)words, (__m512i)weights);
}

TAC_INLINE ivec dot_load_words(const void *p)
{
    return (ivec)vec_load(p);
}

TAC_INLINE ivec dot_splat(const void *p)
{
    return ivec_load_splat(p);
}

/* Packing and unpacking keep to each quarter. This transposes the lanes, as 4 by 4, to suit. */
TAC_INLINE __m512i deal_to_quarters(__m512i v)
{
    const ivec order = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
    return _mm512_permutexvar_epi32((__m512i)order, v);
}

TAC_INLINE void dot_interleave(ivec *words, const bvec *rows)
{
    __m512i dealt[4];
    TAC_UNROLLED(i, DOT_DEPTH)
        dealt[i] = deal_to_quarters((__m512i)rows[i]);
    TAC_UNROLLED(half, 2) {
        __m512i even = half ? _mm512_unpackhi_epi8(dealt[0], dealt[2])
                            : _mm512_unpacklo_epi8(dealt[0], dealt[2]);
        __m512i odd = half ? _mm512_unpackhi_epi8(dealt[1], dealt[3])
                           : _mm512_unpacklo_epi8(dealt[1], dealt[3]);
        words[2 * half] = (ivec)_mm512_unpacklo_epi8(even, odd);
        words[2 * half + 1] = (ivec)_mm512_unpackhi_epi8(even, odd);
    }
}

TAC_INLINE ivec vec_to_nearest(vec v)
{
    return (ivec)_mm512_cvtps_epi32(v);
}

TAC_INLINE bvec bvec_pack(const ivec *four, hvec zero)
{
    __m512i halves[2];
    TAC_UNROLLED(i, 2)
        halves[i] = _mm512_adds_epi16(
            _mm512_packs_epi32((__m512i)four[2 * i], (__m512i)four[2 * i + 1]), (__m512i)zero);
    return (bvec)deal_to_quarters(_mm512_packus_epi16(halves[0], halves[1]));
}

#define bvec_store_words bvec_store

TAC_INLINE bvec bvec_load_first(const void *p, int64_t n)
{
    return (bvec)_mm512_maskz_loadu_epi8(UINT64_MAX >> (BVEC_BYTES - n), p);
}

TAC_INLINE void bvec_store_first(void *p, bvec v, int64_t n)
{
    _mm512_mask_storeu_epi8(p, UINT64_MAX >> (BVEC_BYTES - n), (__m512i)v);
}

TAC_INLINE bvec bvec_min(bvec a, bvec b)
{
    return (bvec)_mm512_min_epu8((__m512i)a, (__m512i)b);
}

TAC_INLINE bvec bvec_max(bvec a, bvec b)
{
    return (bvec)_mm512_max_epu8((__m512i)a, (__m512i)b);
}

/* The pair of entries that holds the one named by the low byte of each 16 bits. */
TAC_INLINE __m512i look_up_pairs(const uint8_t *table, __m512i v, __mmask32 in_second_half)
{
    __m512i index = _mm512_srli_epi16(v, 1), halves[2];
    TAC_UNROLLED(i, 2)
        halves[i] = _mm512_permutex2var_epi16((__m512i)bvec_load(table + 128 * i), index,
                                              (__m512i)bvec_load(table + 128 * i + 64));
    return _mm512_mask_blend_epi16(in_second_half, halves[0], halves[1]);
}

/* Permuting bytes needs VBMI, which the first processors with VNNI lack. */
TAC_INLINE bvec bvec_look_up(const uint8_t *table, bvec v)
{
    const uint64_t odd_bytes = 0xaaaaaaaaaaaaaaaa;
    __m512i codes = (__m512i)v;
    __m512i even = look_up_pairs(table, codes, _mm512_movepi16_mask(_mm512_slli_epi16(codes, 8)));
    __m512i odd = look_up_pairs(table, _mm512_srli_epi16(codes, 8), _mm512_movepi16_mask(codes));
    const ivec pairs = {0x02020000, 0x06060404, 0x0a0a0808, 0x0e0e0c0c, 0x02020000, 0x06060404,
                        0x0a0a0808, 0x0e0e0c0c, 0x02020000, 0x06060404, 0x0a0a0808, 0x0e0e0c0c,
                        0x02020000, 0x06060404, 0x0a0a0808, 0x0e0e0c0c};
    __m512i within = (__m512i)((v & 1) | (bvec)pairs);
    return (bvec)_mm512_mask_blend_epi8(odd_bytes, _mm512_shuffle_epi8(even, within),
                                        _mm512_shuffle_epi8(odd, within));
}
