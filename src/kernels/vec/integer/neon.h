/* NEON, with or without the dot product. See vec/integer.h. */

/* Into every lane. As a float, or it would go by way of a general register. */
TAC_INLINE vec load_word(const void *p)
{
    float word;
    memcpy(&word, p, sizeof word);
    __asm__("" : "+w"(word));
    return vdupq_n_f32(word);
}

#ifdef __ARM_FEATURE_DOTPROD
enum { DOT_DEPTH = 4, DOT_IS_SIGNED = 1 };

TAC_INLINE ivec dot_load_weights(const int8_t *p)
{
    return (ivec)vld1q_s8(p);
}

TAC_INLINE ivec dot_load_words(const void *p)
{
    return (ivec)vec_load(p);
}

TAC_INLINE ivec dot_splat(const void *p)
{
    return (ivec)load_word(p);
}

TAC_INLINE void dot_interleave(ivec *words, const bvec *rows)
{
    uint8x16x2_t even = vzipq_u8(rows[0], rows[2]), odd = vzipq_u8(rows[1], rows[3]);
    TAC_UNROLLED(half, 2) {
        words[2 * half] = (ivec)vzip1q_u8(even.val[half], odd.val[half]);
        words[2 * half + 1] = (ivec)vzip2q_u8(even.val[half], odd.val[half]);
    }
}

TAC_INLINE ivec dot_add(ivec sums, ivec words, ivec weights)
{
    return vdotq_s32(sums, (int8x16_t)weights, (int8x16_t)words);
}
#else
/* Once loaded, a vector has the first factors of its words and then the second, as smlal takes
 * them. */
enum { DOT_DEPTH = 2, DOT_IS_SIGNED = 0 };
#define DOT_SUITS_WINOGRAD

TAC_INLINE ivec dot_load_weights(const int8_t *p)
{
    return (ivec)vmovl_s8(vtbl1_s8(vld1_s8(p), (int8x8_t){0, 2, 4, 6, 1, 3, 5, 7}));
}

TAC_INLINE ivec dot_load_words(const void *p)
{
    const bvec order = {0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15};
    return (ivec)vqtbl1q_u8(bvec_load(p), order);
}

TAC_INLINE ivec dot_splat(const void *p)
{
    const bvec order = {0, 1, 0, 1, 0, 1, 0, 1, 2, 3, 2, 3, 2, 3, 2, 3};
    return (ivec)vqtbl1q_u8((bvec)load_word(p), order);
}

TAC_INLINE void dot_interleave(ivec *words, const bvec *rows)
{
    uint8x16x2_t pairs = vzipq_u8(rows[0], rows[1]);
    TAC_UNROLLED(half, 2) {
        words[2 * half] = (ivec)vmovl_u8(vget_low_u8(pairs.val[half]));
        words[2 * half + 1] = (ivec)vmovl_high_u8(pairs.val[half]);
    }
}

TAC_INLINE ivec dot_add(ivec sums, ivec words, ivec weights)
{
    int16x8_t x = (int16x8_t)words, w = (int16x8_t)weights;
    return vmlal_high_s16(vmlal_s16(sums, vget_low_s16(x), vget_low_s16(w)), x, w);
}
#endif

TAC_INLINE ivec vec_to_nearest(vec v)
{
    return vcvtnq_s32_f32(v);
}

TAC_INLINE bvec bvec_pack(const ivec *four, hvec zero)
{
    int16x8_t halves[2];
    TAC_UNROLLED(i, 2)
        halves[i] = vqaddq_s16(vqmovn_high_s32(vqmovn_s32(four[2 * i]), four[2 * i + 1]), zero);
    return vqmovun_high_s16(vqmovun_s16(halves[0]), halves[1]);
}

TAC_INLINE void bvec_store_words(char *p, bvec v)
{
    bvec_store(p, DOT_DEPTH == 4 ? v : (bvec)vmovl_u8(vget_low_u8(v)));
    if (DOT_DEPTH == 2)
        bvec_store(p + BVEC_BYTES, (bvec)vmovl_high_u8(v));
}

#define bvec_load_first bvec_load_unmasked
#define bvec_store_first bvec_store_unmasked

TAC_INLINE bvec bvec_min(bvec a, bvec b)
{
    return vminq_u8(a, b);
}

TAC_INLINE bvec bvec_max(bvec a, bvec b)
{
    return vmaxq_u8(a, b);
}

/* An index past a part's 64 bytes leaves its lane as it was. */
TAC_INLINE bvec bvec_look_up(const uint8_t *table, bvec v)
{
    bvec found = v;
    TAC_UNROLLED(i, 4)
        found = vqtbx4q_u8(found, vld1q_u8_x4(table + 64 * i), v - (uint8_t)(64 * i));
    return found;
}
