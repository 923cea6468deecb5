/* Any element in 64 bits, for the kernels that must be exact on every type: an integer as its
 * value, a bool as 0 or 1, and a float as its bits. */
#ifndef TAC_KERNELS_EXACT_WIDE_H
#define TAC_KERNELS_EXACT_WIDE_H

#include "kernels/kernel.h"

/* How many of them a kernel keeps on its stack at a time. */
enum { TAC_WIDE_STRIP = 64 };

void tac_read_wide(int64_t *to, const char *from, int64_t stride, int64_t count, tac_dtype dtype)
    TAC_RT;
/* Keeps the low bits, so integers wrap around. */
void tac_write_wide(char *to, int64_t stride, const int64_t *from, int64_t count, tac_dtype dtype)
    TAC_RT;

/* Converts to f64, to bool, or to an integer type, which saturates and takes NaN as 0. */
void tac_cast_wide(int64_t *values, int64_t count, tac_dtype from, tac_dtype to) TAC_RT;

static inline double tac_wide_to_real(int64_t bits, tac_dtype dtype)
{
    if (dtype == TAC_F64)
        return tac_bits_double((uint64_t)bits);
    return dtype == TAC_F16 ? tac_half_to_float((uint16_t)bits) : tac_bits_float((uint32_t)bits);
}

static inline int64_t tac_wide_from_real(double value, tac_dtype dtype)
{
    if (dtype == TAC_F64)
        return (int64_t)tac_double_bits(value);
    return dtype == TAC_F16 ? (int64_t)tac_float_to_half((float)value)
                            : (int64_t)tac_float_bits((float)value);
}

static inline bool tac_wide_less(int64_t a, int64_t b, tac_dtype dtype)
{
    return dtype == TAC_U64 ? (uint64_t)a < (uint64_t)b : a < b;
}

/* Add, sub, mul, div, min or max. The result has not been wrapped to a narrower type. */
TAC_INLINE int64_t tac_combine_integers(tac_op op, int64_t a, int64_t b, tac_dtype dtype)
{
    uint64_t x = (uint64_t)a, y = (uint64_t)b;
    switch (op) {
    case TAC_OP_ADD:
        return (int64_t)(x + y);
    case TAC_OP_SUB:
        return (int64_t)(x - y);
    case TAC_OP_MUL:
        return (int64_t)(x * y);
    case TAC_OP_DIV:
        if (b == 0)
            return 0;
        return dtype == TAC_U64 ? (int64_t)(x / y) : b == -1 ? (int64_t)(0 - x) : a / b;
    case TAC_OP_MIN:
        return tac_wide_less(a, b, dtype) ? a : b;
    default:
        return tac_wide_less(a, b, dtype) ? b : a;
    }
}

/* The same operators. NaN wins in min and max. */
TAC_INLINE double tac_combine_reals(tac_op op, double a, double b)
{
    switch (op) {
    case TAC_OP_ADD:
        return a + b;
    case TAC_OP_SUB:
        return a - b;
    case TAC_OP_MUL:
        return a * b;
    case TAC_OP_DIV:
        return a / b;
    case TAC_OP_MIN:
        return a < b || __builtin_isnan(a) ? a : b;
    default:
        return a > b || __builtin_isnan(a) ? a : b;
    }
}

/* The same on elements of any type. */
TAC_INLINE int64_t tac_combine_wide(tac_op op, int64_t a, int64_t b, tac_dtype dtype)
{
    if (!tac_is_float(dtype))
        return tac_combine_integers(op, a, b, dtype);
    double result = tac_combine_reals(op, tac_wide_to_real(a, dtype), tac_wide_to_real(b, dtype));
    return tac_wide_from_real(result, dtype);
}

/* The ends of the range of bool or an integer type. */
static inline int64_t tac_wide_greatest(tac_dtype dtype)
{
    int spare_bits = 64 - 8 * tac_item_size(dtype) + !tac_is_unsigned(dtype);
    return dtype == TAC_BOOL ? 1 : (int64_t)(UINT64_MAX >> spare_bits);
}

static inline int64_t tac_wide_least(tac_dtype dtype)
{
    return dtype == TAC_BOOL || tac_is_unsigned(dtype) ? 0 : -tac_wide_greatest(dtype) - 1;
}

#endif
