/* WebAssembly, whose dot product takes pairs of 16 bits. See vec/integer.h. */

enum { DOT_DEPTH = 2, DOT_IS_SIGNED = 0 };

TAC_INLINE ivec dot_load_weights(const int8_t *p)
{
    return wasm_i16x8_load8x8(p);
}

TAC_INLINE ivec dot_load_words(const void *p)
{
    return wasm_v128_load(p);
}

TAC_INLINE ivec dot_splat(const void *p)
{
    return wasm_v128_load32_splat(p);
}

TAC_INLINE void dot_interleave(ivec *words, const bvec *rows)
{
    bvec a = rows[0], b = rows[1];
    const bvec pairs[] = {
        __builtin_shufflevector(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23),
        __builtin_shufflevector(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15,
                                31)};
    TAC_UNROLLED(half, 2) {
        words[2 * half] = wasm_u16x8_extend_low_u8x16((v128_t)pairs[half]);
        words[2 * half + 1] = wasm_u16x8_extend_high_u8x16((v128_t)pairs[half]);
    }
}

TAC_INLINE ivec dot_add(ivec sums, ivec words, ivec weights)
{
    return wasm_i32x4_add(sums, wasm_i32x4_dot_i16x8(words, weights));
}

TAC_INLINE ivec vec_to_nearest(vec v)
{
    return wasm_i32x4_trunc_sat_f32x4((v128_t)vec_round(v));
}

TAC_INLINE bvec bvec_pack(const ivec *four, hvec zero)
{
    v128_t halves[2];
    TAC_UNROLLED(i, 2)
        halves[i] =
            wasm_i16x8_add_sat(wasm_i16x8_narrow_i32x4(four[2 * i], four[2 * i + 1]), (v128_t)zero);
    return (bvec)wasm_u8x16_narrow_i16x8(halves[0], halves[1]);
}

TAC_INLINE void bvec_store_words(char *p, bvec v)
{
    wasm_v128_store(p, wasm_u16x8_extend_low_u8x16((v128_t)v));
    wasm_v128_store(p + BVEC_BYTES, wasm_u16x8_extend_high_u8x16((v128_t)v));
}

#define bvec_load_first bvec_load_unmasked
#define bvec_store_first bvec_store_unmasked

TAC_INLINE bvec bvec_min(bvec a, bvec b)
{
    return (bvec)wasm_u8x16_min((v128_t)a, (v128_t)b);
}

TAC_INLINE bvec bvec_max(bvec a, bvec b)
{
    return (bvec)wasm_u8x16_max((v128_t)a, (v128_t)b);
}

/* An index past a part's 16 bytes finds zero. */
TAC_INLINE bvec bvec_look_up(const uint8_t *table, bvec v)
{
    v128_t found = {0};
    TAC_UNROLLED(i, 16)
        found |=
            wasm_i8x16_swizzle(wasm_v128_load(table + 16 * i), (v128_t)(v - (uint8_t)(16 * i)));
    return (bvec)found;
}
