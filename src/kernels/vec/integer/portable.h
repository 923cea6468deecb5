/* Any CPU. See vec/integer.h. */

enum { DOT_DEPTH = 2, DOT_IS_SIGNED = 0 };

TAC_INLINE ivec dot_load_weights(const int8_t *p)
{
#ifdef __SSE2__
    __m128i bytes = _mm_loadu_si64(p);
    return (ivec)_mm_srai_epi16(_mm_unpacklo_epi8(bytes, bytes), 8);
#else
    int8_t bytes __attribute__((vector_size(2 * VEC_LANES)));
    memcpy(&bytes, p, sizeof bytes);
    return (ivec) __builtin_convertvector(bytes, hvec);
#endif
}

TAC_INLINE ivec dot_load_words(const void *p)
{
    return (ivec)vec_load(p);
}

TAC_INLINE ivec dot_splat(const void *p)
{
    return ivec_load_splat(p);
}

TAC_INLINE void dot_interleave(ivec *words, const bvec *rows)
{
    TAC_UNROLLED(i, 4)
        words[i] = vec_widen((const uint8_t *)&rows[0] + VEC_LANES * i, TAC_U8) |
                   vec_widen((const uint8_t *)&rows[1] + VEC_LANES * i, TAC_U8) << 16;
}

TAC_INLINE ivec dot_add(ivec sums, ivec words, ivec weights)
{
#ifdef __SSE2__
    return (ivec)((uvec)sums + (uvec)_mm_madd_epi16((__m128i)words, (__m128i)weights));
#else
    hvec x = (hvec)words, w = (hvec)weights;
    uvec total = (uvec)sums;
    TAC_UNROLLED(i, VEC_LANES)
        total[i] += (uint32_t)(x[2 * i] * w[2 * i] + x[2 * i + 1] * w[2 * i + 1]);
    return (ivec)total;
#endif
}

TAC_INLINE ivec vec_to_nearest(vec v)
{
#ifdef __SSE2__
    return (ivec)_mm_cvtps_epi32(v);
#else
    return __builtin_convertvector(vec_round(v), ivec);
#endif
}

TAC_INLINE bvec bvec_pack(const ivec *four, hvec zero)
{
#ifdef __SSE2__
    __m128i halves[2];
    TAC_UNROLLED(i, 2)
        halves[i] = _mm_adds_epi16(_mm_packs_epi32((__m128i)four[2 * i], (__m128i)four[2 * i + 1]),
                                   (__m128i)zero);
    return (bvec)_mm_packus_epi16(halves[0], halves[1]);
#else
    bvec packed = {0};
    for (int i = 0; i < BVEC_BYTES; i++)
        packed[i] =
            (uint8_t)tac_clamp64((int64_t)four[i / VEC_LANES][i % VEC_LANES] + zero[0], 0, 255);
    return packed;
#endif
}

TAC_INLINE void bvec_store_words(char *p, bvec v)
{
#ifdef __SSE2__
    bvec_store(p, (bvec)_mm_unpacklo_epi8((__m128i)v, _mm_setzero_si128()));
    bvec_store(p + BVEC_BYTES, (bvec)_mm_unpackhi_epi8((__m128i)v, _mm_setzero_si128()));
#else
    for (int i = 0; i < BVEC_BYTES; i++)
        memcpy(p + 2 * i, &(uint16_t){v[i]}, sizeof(uint16_t));
#endif
}

#define bvec_load_first bvec_load_unmasked
#define bvec_store_first bvec_store_unmasked

TAC_INLINE bvec bvec_min(bvec a, bvec b)
{
    return b ^ ((a ^ b) & (bvec)(a < b));
}

TAC_INLINE bvec bvec_max(bvec a, bvec b)
{
    return a ^ ((a ^ b) & (bvec)(a < b));
}

TAC_INLINE bvec bvec_look_up(const uint8_t *table, bvec v)
{
    for (int i = 0; i < BVEC_BYTES; i++)
        v[i] = table[v[i]];
    return v;
}
