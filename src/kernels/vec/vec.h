/* The vector layer. Sources in a family's vector/ are compiled once for each instruction set, over
 * this.
 *
 * `vec` is a GNU vector of VEC_LANES floats, so + - * / and comparisons just work; `ivec` holds as
 * many i32, and a comparison gives one of all ones or all zeros. A header in vec/ adds what C
 * cannot say. Loads and stores need only their element's alignment.
 *
 *   vec_load_first(p, n), vec_store_first(p, v, n)   0 < n <= VEC_LANES lanes; the rest load 0.
 *   vec_load_f16(p), vec_store_f16(p, v)
 *   vec_widen(p, dtype)                              From integers of 8 or 16 bits, to an ivec.
 *   vec_store_bytes(p, v)                            From whole numbers that fit i8 or u8.
 *   vec_fma(a, b, c)                                 a * b + c, rounded once if VEC_HAS_FMA.
 *   vec_min(a, b), vec_max(a, b)                     NaN if b is; anything if only a is.
 *   vec_select(mask, if_set, if_clear)
 *   vec_sqrt, vec_floor, vec_ceil, vec_round
 *   vec_sum(v), vec_greatest(v)                      Across the lanes.
 *   vec_mask_bits(mask)                              Bit i is set if lane i is.
 *   vec_transpose(rows)                              VEC_LANES vectors, in place. */
#ifndef TAC_KERNELS_VEC_VEC_H
#define TAC_KERNELS_VEC_VEC_H

#include "kernels/kernel.h"

#define TAC_PASTE_(a, b) a##_##b
#define TAC_PASTE(a, b) TAC_PASTE_(a, b)

/* Gives a name the suffix of the instruction set being compiled. */
#define TAC_ISA(name) TAC_PASTE(name, TAC_ISA_NAME)
/* The same for what the map family lends to the others, which a set may leave as it was. */
#define TAC_MAP_ISA(name) TAC_PASTE(name, TAC_MAP_ISA_NAME)

/* As TAC_SCALAR_KERNEL, for this instruction set's version of a kernel. */
#define TAC_VECTOR_KERNEL(id, ...)                                                                 \
    const tac_kernel TAC_ISA(tac_kernel_##id) = {.name = #id, .lanes = VEC_LANES, __VA_ARGS__}

/* A loop to a bound known when compiling, unrolled so that arrays of vectors become registers. */
#ifdef TAC_COMPACT
#define TAC_UNROLL
#define TAC_NOT_UNROLLED
#elif defined(__clang__)
#define TAC_UNROLL _Pragma("clang loop unroll(full)")
#define TAC_NOT_UNROLLED _Pragma("clang loop unroll(disable)")
#else
#define TAC_UNROLL _Pragma("GCC unroll 32")
#define TAC_NOT_UNROLLED _Pragma("GCC unroll 1")
#endif
#define TAC_UNROLLED(i, count) TAC_UNROLL for (int i = 0; i < (count); i++)

#include TAC_ISA_HEADER

_Static_assert((int)VEC_LANES <= TAC_MOST_LANES, "slack is sized for the widest vector");

TAC_INLINE vec vec_load(const void *p)
{
    vec v;
    memcpy(&v, p, sizeof v);
    return v;
}

/* From element `at` of an array of f32, f16, i32, or integers of 8 or 16 bits. */
TAC_INLINE vec vec_load_as(const void *array, int64_t at, tac_dtype dtype)
{
    const void *p = (const char *)array + at * tac_item_size(dtype);
    if (dtype == TAC_F32 || dtype == TAC_F16)
        return dtype == TAC_F32 ? vec_load(p) : vec_load_f16(p);
    return __builtin_convertvector(dtype == TAC_I32 ? (ivec)vec_load(p) : vec_widen(p, dtype), vec);
}

TAC_INLINE void vec_store(float *p, vec v)
{
    memcpy(p, &v, sizeof v);
}

TAC_INLINE vec vec_zero(void)
{
    return (vec){0};
}

TAC_INLINE vec vec_splat(float x)
{
    return x - (vec){0};
}

TAC_INLINE bool vec_any(ivec mask)
{
    return vec_mask_bits(mask) != 0;
}

TAC_INLINE ivec vec_is_nan(vec x)
{
    return x != x; // NOLINT(misc-redundant-expression)
}

/* Stops the compiler from loading a vector again for each use. */
TAC_INLINE vec vec_in_register(vec v)
{
#ifdef __AVX__
    __asm__("" : "+v"(v));
#elif defined(VEC_NEON)
    __asm__("" : "+w"(v));
#endif
    return v;
}

/* NEON multiplies by any lane of a register, so one load brings a vector of factors. Its CPUs start
 * up to four products a cycle, each four cycles long, so its tiles have at least 16 sums. */
#ifdef VEC_NEON
#define VEC_MULTIPLIES_BY_LANE 1
#else
#define VEC_MULTIPLIES_BY_LANE 0
#endif

/* vec_splat(p[i]), where all `count` at `p` are wanted in turn. Both numbers are constants. */
TAC_INLINE vec vec_splat_among(const float *p, int i, int count)
{
    if (VEC_MULTIPLIES_BY_LANE && i < count - count % VEC_LANES)
        return vec_splat(vec_load(p + i - i % VEC_LANES)[i % VEC_LANES]);
    return vec_splat(p[i]);
}

/* Stops the compiler from rewriting a chain of pointers as many multiplications. */
TAC_INLINE const float *tac_opaque(const float *pointer)
{
    __asm__("" : "+r"(pointer));
    return pointer;
}

/* Asks for memory that may lie outside any operand. */
TAC_INLINE void tac_prefetch(uintptr_t address)
{
    __builtin_prefetch((const void *)address); // NOLINT(performance-no-int-to-ptr)
}

/* The first `count` lanes, `stride` floats apart. The rest load 0. */
TAC_INLINE vec vec_load_strided(const float *p, int64_t stride, int64_t count)
{
    if (stride == 1)
        return count == VEC_LANES ? vec_load(p) : vec_load_first(p, count);
    vec v = {*p};
    TAC_UNROLLED(i, VEC_LANES - 1) {
        if (count == i + 1)
            break;
        p = tac_opaque(p + stride);
        v[i + 1] = *p;
    }
    return v;
}

TAC_INLINE void vec_store_strided(float *p, int64_t stride, vec v, int64_t count)
{
    if (stride == 1) {
        vec_store_first(p, v, count);
        return;
    }
    *p = v[0];
    TAC_UNROLLED(i, VEC_LANES - 1) {
        if (count == i + 1)
            break;
        p = (float *)tac_opaque(p + stride);
        *p = v[i + 1];
    }
}

TAC_INLINE vec vec_abs(vec x)
{
    return (vec)((ivec)x & INT32_MAX);
}

TAC_INLINE vec vec_sign(vec x)
{
    return vec_select(x > 0, vec_splat(1), vec_select(x < 0, vec_splat(-1), x));
}

TAC_INLINE vec vec_clamp(vec x, float least, float greatest)
{
    return vec_min(vec_splat(greatest), vec_max(vec_splat(least), x));
}

/* 1 where the mask is set, else 0. */
TAC_INLINE vec vec_from_mask(ivec mask)
{
    return (vec)(mask & (ivec)vec_splat(1));
}

#endif
