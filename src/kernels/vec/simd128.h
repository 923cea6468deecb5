/* WebAssembly's vectors. Only their relaxed extension has FMA, and its results depend on the CPU.
 * An engine maps them to as few as 16 registers. See vec.h. */
#include <wasm_simd128.h>

enum { VEC_LANES = 4, VEC_REGISTERS = 16, VEC_HAS_FMA = 0 };
#define VEC_SIMD128

typedef float vec __attribute__((vector_size(16)));
typedef int32_t ivec __attribute__((vector_size(16)));

TAC_INLINE vec vec_select(ivec mask, vec if_set, vec if_clear)
{
    return (vec)wasm_v128_bitselect((v128_t)if_set, (v128_t)if_clear, mask);
}

TAC_INLINE vec vec_load_first(const float *p, int64_t n)
{
    if (n == VEC_LANES)
        return (vec)wasm_v128_load(p);
    if (n == 1)
        return (vec)wasm_v128_load32_zero(p);
    v128_t pair = wasm_v128_load64_zero(p);
    return (vec)(n == 3 ? wasm_v128_load32_lane(p + 2, pair, 2) : pair);
}

TAC_INLINE void vec_store_first(float *p, vec v, int64_t n)
{
    if (n == VEC_LANES) {
        wasm_v128_store(p, (v128_t)v);
    } else if (n == 1) {
        p[0] = v[0];
    } else {
        wasm_v128_store64_lane(p, (v128_t)v, 0);
        if (n == 3)
            p[2] = v[2];
    }
}

TAC_INLINE ivec vec_widen(const void *p, tac_dtype dtype)
{
    if (tac_item_size(dtype) == 2)
        return dtype == TAC_I16 ? wasm_i32x4_load16x4(p) : wasm_u32x4_load16x4(p);
    v128_t bytes = wasm_v128_load32_zero(p);
    return dtype == TAC_I8 ? wasm_i32x4_extend_low_i16x8(wasm_i16x8_extend_low_i8x16(bytes))
                           : wasm_u32x4_extend_low_u16x8(wasm_u16x8_extend_low_u8x16(bytes));
}

#include "kernels/vec/halves.h"

TAC_INLINE void vec_store_f16(uint16_t *p, vec v)
{
    ivec halves = vec_to_halves(v);
    wasm_v128_store64_lane(p, wasm_i16x8_narrow_i32x4(halves, halves), 0);
}

/* Adding 1.5 * 2^23 leaves a small whole number in the low bits. Converting would take x86 several
 * instructions, since WebAssembly saturates. */
TAC_INLINE void vec_store_bytes(void *p, vec v)
{
    v128_t words = (v128_t)(v + 0x1.8p23F);
    v128_t bytes =
        wasm_i8x16_shuffle(words, words, 0, 4, 8, 12, 0, 4, 8, 12, 0, 4, 8, 12, 0, 4, 8, 12);
    wasm_v128_store32_lane(p, bytes, 0);
}

TAC_INLINE vec vec_fma(vec a, vec b, vec c)
{
    return a * b + c;
}

/* These give their first operand if either is NaN, and are one instruction on x86. */
TAC_INLINE vec vec_min(vec a, vec b)
{
    return (vec)wasm_f32x4_pmin((v128_t)b, (v128_t)a);
}

TAC_INLINE vec vec_max(vec a, vec b)
{
    return (vec)wasm_f32x4_pmax((v128_t)b, (v128_t)a);
}

TAC_INLINE vec vec_sqrt(vec x)
{
    return (vec)wasm_f32x4_sqrt((v128_t)x);
}

TAC_INLINE vec vec_floor(vec x)
{
    return (vec)wasm_f32x4_floor((v128_t)x);
}

TAC_INLINE vec vec_ceil(vec x)
{
    return (vec)wasm_f32x4_ceil((v128_t)x);
}

TAC_INLINE vec vec_round(vec x)
{
    return (vec)wasm_f32x4_nearest((v128_t)x);
}

TAC_INLINE float vec_sum(vec v)
{
    v += __builtin_shufflevector(v, v, 2, 3, 0, 1);
    return v[0] + v[1];
}

TAC_INLINE float vec_greatest(vec v)
{
    v = vec_max(v, __builtin_shufflevector(v, v, 2, 3, 0, 1));
    return vec_max(v, __builtin_shufflevector(v, v, 1, 0, 3, 2))[0];
}

TAC_INLINE uint32_t vec_mask_bits(ivec mask)
{
    return wasm_i32x4_bitmask(mask);
}

TAC_INLINE void vec_transpose(vec *rows)
{
    TAC_UNROLLED(round, 2) {
        vec zipped[4];
        TAC_UNROLLED(i, 2) {
            zipped[2 * i] = __builtin_shufflevector(rows[i], rows[i + 2], 0, 4, 1, 5);
            zipped[2 * i + 1] = __builtin_shufflevector(rows[i], rows[i + 2], 2, 6, 3, 7);
        }
        memcpy(rows, zipped, sizeof zipped);
    }
}
