/* AVX2, with or without AVX-VNNI. See vec/integer.h. */

#ifdef __AVXVNNI__
enum { DOT_DEPTH = 4, DOT_IS_SIGNED = 0 };

TAC_INLINE ivec dot_load_weights(const int8_t *p)
{
    return (ivec)vec_load(p);
}

TAC_INLINE ivec dot_add(ivec sums, ivec words, ivec weights)
{
    return (ivec)_mm256_dpbusd_avx_epi32((__m256i)sums, (__m256i)words, (__m256i)weights);
}
#else
/* The product of bytes, vpmaddubsw, would saturate. */
enum { DOT_DEPTH = 2, DOT_IS_SIGNED = 0 };
#define DOT_SUITS_WINOGRAD

TAC_INLINE ivec dot_load_weights(const int8_t *p)
{
    return (ivec)_mm256_cvtepi8_epi16(_mm_loadu_si128((const __m128i *)p));
}

/* gcc would add into the product's register and then move it, which costs a fifth of the speed. */
TAC_INLINE ivec dot_add(ivec sums, ivec words, ivec weights)
{
    __asm__("vpaddd %1, %0, %0"
            : "+x"(sums)
            : "x"(_mm256_madd_epi16((__m256i)words, (__m256i)weights)));
    return sums;
}
#endif

TAC_INLINE ivec dot_load_words(const void *p)
{
    return (ivec)vec_load(p);
}

TAC_INLINE ivec dot_splat(const void *p)
{
    return ivec_load_splat(p);
}

/* Unpacking keeps to each half, so the rows are first dealt out to the halves. */
TAC_INLINE void dot_interleave(ivec *words, const bvec *rows)
{
    __m256i dealt[4] = {0};
    TAC_UNROLLED(i, DOT_DEPTH)
        dealt[i * 4 / DOT_DEPTH] = _mm256_permutevar8x32_epi32(
            (__m256i)rows[i], _mm256_setr_epi32(0, 2, 4, 6, 1, 3, 5, 7));
    TAC_UNROLLED(half, 2) {
        __m256i even = half ? _mm256_unpackhi_epi8(dealt[0], dealt[2])
                            : _mm256_unpacklo_epi8(dealt[0], dealt[2]);
        __m256i odd = DOT_DEPTH == 2 ? dealt[1]
                      : half         ? _mm256_unpackhi_epi8(dealt[1], dealt[3])
                                     : _mm256_unpacklo_epi8(dealt[1], dealt[3]);
        words[2 * half] = (ivec)_mm256_unpacklo_epi8(even, odd);
        words[2 * half + 1] = (ivec)_mm256_unpackhi_epi8(even, odd);
    }
}

TAC_INLINE ivec vec_to_nearest(vec v)
{
    return (ivec)_mm256_cvtps_epi32(v);
}

TAC_INLINE bvec bvec_pack(const ivec *four, hvec zero)
{
    __m256i halves[2];
    TAC_UNROLLED(i, 2)
        halves[i] = _mm256_adds_epi16(
            _mm256_packs_epi32((__m256i)four[2 * i], (__m256i)four[2 * i + 1]), (__m256i)zero);
    return (bvec)_mm256_permutevar8x32_epi32(_mm256_packus_epi16(halves[0], halves[1]),
                                             _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}

TAC_INLINE void bvec_store_words(char *p, bvec v)
{
    bvec_store(p,
               DOT_DEPTH == 4 ? v : (bvec)_mm256_cvtepu8_epi16(_mm256_castsi256_si128((__m256i)v)));
    if (DOT_DEPTH == 2)
        bvec_store(p + BVEC_BYTES,
                   (bvec)_mm256_cvtepu8_epi16(_mm256_extracti128_si256((__m256i)v, 1)));
}

TAC_INLINE bvec bvec_load_first(const void *p, int64_t n)
{
    if (n < BVEC_BYTES && n % 4 == 0)
        return (bvec)vec_load_first(p, n / 4);
    return bvec_load_unmasked(p, n);
}

#define bvec_store_first bvec_store_unmasked

TAC_INLINE bvec bvec_min(bvec a, bvec b)
{
    return (bvec)_mm256_min_epu8((__m256i)a, (__m256i)b);
}

TAC_INLINE bvec bvec_max(bvec a, bvec b)
{
    return (bvec)_mm256_max_epu8((__m256i)a, (__m256i)b);
}

/* A shuffle looks in 16 bytes, and gives 0 for an index whose top bit is set. Each half of the
 * table is searched for the low seven bits, and the top one chooses. */
TAC_INLINE bvec bvec_look_up(const uint8_t *table, bvec v)
{
    bvec rest = v & 0x7f;
    __m256i found[2] = {0};
    TAC_UNROLLED(i, 8) {
        __m256i index = _mm256_adds_epu8((__m256i)rest, _mm256_set1_epi8(0x70));
        TAC_UNROLLED(half, 2) {
            __m128i part = _mm_loadu_si128((const __m128i *)table + 8 * half + i);
            found[half] |= _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(part), index);
        }
        rest -= 16;
    }
    return (bvec)_mm256_blendv_epi8(found[0], found[1], (__m256i)v);
}
