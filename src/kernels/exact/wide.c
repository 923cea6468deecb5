#include "kernels/exact/wide.h"

#define READ(type)                                                                                 \
    for (int64_t i = 0; i < count; i++)                                                            \
        to[i] = ((const type *)from)[i * stride];                                                  \
    break

#define WRITE(type)                                                                                \
    for (int64_t i = 0; i < count; i++)                                                            \
        ((type *)to)[i * stride] = (type)from[i];                                                  \
    break

void tac_read_wide(int64_t *to, const char *from, int64_t stride, int64_t count, tac_dtype dtype)
    TAC_RT
{
    // clang-format off
    switch (dtype) {
    case TAC_I8:  READ(int8_t);
    case TAC_U8:  READ(uint8_t);
    case TAC_I16: READ(int16_t);
    case TAC_F16:
    case TAC_U16: READ(uint16_t);
    case TAC_I32: READ(int32_t);
    case TAC_F32:
    case TAC_U32: READ(uint32_t);
    case TAC_F64:
    case TAC_I64:
    case TAC_U64: READ(int64_t);
    case TAC_BOOL:
        for (int64_t i = 0; i < count; i++)
            to[i] = from[i * stride] != 0;
        break;
    }
    // clang-format on
}

void tac_write_wide(char *to, int64_t stride, const int64_t *from, int64_t count, tac_dtype dtype)
    TAC_RT
{
    // clang-format off
    switch (tac_item_size(dtype)) {
    case 1:  WRITE(uint8_t);
    case 2:  WRITE(uint16_t);
    case 4:  WRITE(uint32_t);
    default: WRITE(int64_t);
    }
    // clang-format on
}

TAC_INLINE int64_t saturate_real(double x, int64_t least, int64_t greatest)
{
    if (x > (double)least && x < (double)greatest)
        return (int64_t)x;
    return __builtin_isnan(x) ? 0 : x <= (double)least ? least : greatest;
}

TAC_INLINE int64_t real_to_u64(double x)
{
    return x >= 0x1p64 ? (int64_t)UINT64_MAX : x > 0 ? (int64_t)(uint64_t)x : 0;
}

/* Sets each value `x` to the expression. */
#define CONVERT(expression)                                                                        \
    for (int64_t i = 0; i < count; i++) {                                                          \
        int64_t x = values[i];                                                                     \
        values[i] = (expression);                                                                  \
    }

TAC_INLINE void cast_floats(int64_t *values, int64_t count, tac_dtype from, tac_dtype to)
{
    int64_t least = tac_wide_least(to), greatest = tac_wide_greatest(to);
    if (to == TAC_F64)
        CONVERT(tac_wide_from_real(tac_wide_to_real(x, from), to))
    else if (to == TAC_BOOL)
        CONVERT(tac_wide_to_real(x, from) != 0)
    else if (to == TAC_U64)
        CONVERT(real_to_u64(tac_wide_to_real(x, from)))
    else
        CONVERT(saturate_real(tac_wide_to_real(x, from), least, greatest))
}

static void cast_integers(int64_t *values, int64_t count, tac_dtype from, tac_dtype to)
{
    int64_t least = tac_wide_least(to), greatest = tac_wide_greatest(to);
    if (to == TAC_F64)
        CONVERT(tac_wide_from_real(from == TAC_U64 ? (double)(uint64_t)x : (double)x, to))
    else if (to == TAC_BOOL)
        CONVERT(x != 0)
    else if (from == TAC_U64)
        CONVERT(tac_combine_integers(TAC_OP_MIN, x, greatest, TAC_U64))
    else
        CONVERT(tac_clamp64(x, least, to == TAC_U64 ? INT64_MAX : greatest))
}

void tac_cast_wide(int64_t *values, int64_t count, tac_dtype from, tac_dtype to) TAC_RT
{
    if (from == TAC_F32)
        cast_floats(values, count, TAC_F32, to);
    else if (tac_is_float(from))
        cast_floats(values, count, from, to);
    else
        cast_integers(values, count, from, to);
}
