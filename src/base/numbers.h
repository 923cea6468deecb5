/* Facts about element types, and the scalar arithmetic that every layer must agree on. */
#ifndef TAC_BASE_NUMBERS_H
#define TAC_BASE_NUMBERS_H

#include <string.h>
#include <tactus/types.h>

/* No tensor has more elements, so sizes in bytes cannot overflow. */
#define TAC_MAX_ELEMENTS ((int64_t)1 << 40)

static inline bool tac_is_float(tac_dtype dtype)
{
    return dtype == TAC_F32 || dtype == TAC_F16 || dtype == TAC_F64;
}

/* The floats that vector kernels compute with. */
static inline bool tac_is_vector_float(tac_dtype dtype)
{
    return dtype == TAC_F32 || dtype == TAC_F16;
}

static inline bool tac_is_integer(tac_dtype dtype)
{
    return dtype >= TAC_I8 && dtype <= TAC_U64;
}

static inline bool tac_is_byte(tac_dtype dtype)
{
    return dtype == TAC_I8 || dtype == TAC_U8;
}

static inline bool tac_is_unsigned(tac_dtype dtype)
{
    return dtype == TAC_U8 || dtype == TAC_U16 || dtype == TAC_U32 || dtype == TAC_U64;
}

static const unsigned char tac_item_sizes[] = {
    [TAC_F32] = 4, [TAC_F16] = 2, [TAC_BOOL] = 1, [TAC_I8] = 1,  [TAC_U8] = 1,  [TAC_I16] = 2,
    [TAC_U16] = 2, [TAC_I32] = 4, [TAC_U32] = 4,  [TAC_I64] = 8, [TAC_U64] = 8, [TAC_F64] = 8,
};

/* tac_dtype_size, inline, for a type known to be one. */
static inline int tac_item_size(tac_dtype dtype)
{
    return tac_item_sizes[dtype];
}

/* Whether an f32 holds every value of the type. */
static inline bool tac_fits_f32(tac_dtype dtype)
{
    return dtype == TAC_F32 || tac_item_size(dtype) <= 2;
}

/* The float type in which a formula over this one is computed. */
static inline tac_dtype tac_wide_type(tac_dtype dtype)
{
    return dtype == TAC_F64 ? TAC_F64 : TAC_F32;
}

static inline void tac_swap64(int64_t *a, int64_t *b)
{
    int64_t old_a = *a;
    *a = *b;
    *b = old_a;
}

static inline int64_t tac_min64(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t tac_max64(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t tac_clamp64(int64_t x, int64_t least, int64_t greatest)
{
    return tac_max64(least, tac_min64(x, greatest));
}

static inline int64_t tac_abs64(int64_t x)
{
    return x < 0 ? -x : x;
}

/* Rounds down; by zero it gives 0. */
static inline int64_t tac_floor_div(int64_t a, int64_t b)
{
    return b == 0 ? 0 : a / b - (a % b != 0 && (a < 0) != (b < 0));
}

/* For a >= 0 and b > 0. */
static inline int64_t tac_ceil_div(int64_t a, int64_t b)
{
    return (a + b - 1) / b;
}

static inline int64_t tac_round_up(int64_t a, int64_t multiple)
{
    return tac_ceil_div(a, multiple) * multiple;
}

static inline int64_t tac_gcd(int64_t a, int64_t b)
{
    while (b != 0) {
        int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return tac_abs64(a);
}

static inline uint32_t tac_float_bits(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float tac_bits_float(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint64_t tac_double_bits(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline double tac_bits_double(uint64_t bits)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Neither conversion forms an f32 denormal, so flush-to-zero does not change them. */
static inline float tac_half_to_float(uint16_t half)
{
    uint32_t sign = (uint32_t)(half & 0x8000) << 16, magnitude = half & 0x7fffU;
    if (magnitude < 0x400)
        return tac_bits_float(sign | tac_float_bits((float)magnitude * 0x1p-24F));
    uint32_t rebias = magnitude < 0x7c00 ? 127 - 15 : 255 - 31;
    return tac_bits_float(sign | ((magnitude << 13) + (rebias << 23)));
}

static inline uint16_t tac_float_to_half(float value)
{
    uint32_t bits = tac_float_bits(value), sign = bits >> 16 & 0x8000,
             magnitude = bits & 0x7fffffff;
    if (magnitude >= (127 + 16) << 23)
        return (uint16_t)(sign | (magnitude > 0x7f800000 ? 0x7e00 : 0x7c00));
    if (magnitude < (127 - 14) << 23) /* Adding 0.5 rounds to a multiple of 2^-24. */
        return (uint16_t)(sign | (tac_float_bits(tac_bits_float(magnitude) + 0.5F) & 0x7ff));
    magnitude += 0xfff + (magnitude >> 13 & 1);
    return (uint16_t)(sign | (magnitude - ((127 - 15) << 23)) >> 13);
}

#endif
