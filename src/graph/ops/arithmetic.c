/* What conversions and the operators with two operands do to one element. */
#include "base/functions.h"
#include "graph/ops/operators.h"

#include <math.h>

static int width_of(tac_dtype dtype)
{
    return 8 * (int)tac_dtype_size(dtype);
}

static tac_element whole(int64_t value)
{
    return (tac_element){.whole = value};
}

static tac_element bits(uint64_t value)
{
    return (tac_element){.bits = value};
}

static tac_element real(double value)
{
    return (tac_element){.real = value};
}

static tac_element convert_to_integer(tac_element x, tac_dtype from, tac_dtype to)
{
    int digits = width_of(to) - !tac_is_unsigned(to);
    uint64_t greatest = UINT64_MAX >> (64 - digits);
    int64_t least = tac_is_unsigned(to) ? 0 : -(int64_t)greatest - 1;
    if (!tac_is_float(from)) {
        if (from != TAC_U64 && x.whole < 0)
            return whole(tac_max64(x.whole, least));
        return bits(x.bits < greatest ? x.bits : greatest);
    }
    if (isnan(x.real))
        return whole(0);
    if (x.real <= (double)least)
        return whole(least);
    if (x.real >= (double)greatest)
        return bits(greatest);
    return x.real < 0 ? whole((int64_t)x.real) : bits((uint64_t)x.real);
}

tac_element tac_convert_element(tac_element x, tac_dtype from, tac_dtype to)
{
    if (to == TAC_BOOL)
        return whole(tac_is_float(from) ? x.real != 0 : x.whole != 0);
    if (!tac_is_float(to))
        return convert_to_integer(x, from, to);
    if (tac_is_float(from))
        return x;
    if (to == TAC_F64)
        return real(from == TAC_U64 ? (double)x.bits : (double)x.whole);
    /* Straight to f32, since going through a double could round twice. */
    return real(from == TAC_U64 ? (float)x.bits : (float)x.whole);
}

static tac_element divide(bool is_signed, tac_element a, tac_element b)
{
    if (b.bits == 0)
        return whole(0);
    if (!is_signed)
        return bits(a.bits / b.bits);
    return b.whole == -1 ? bits(0 - a.bits) : whole(a.whole / b.whole);
}

static tac_element power(bool is_signed, tac_element base, tac_element exponent)
{
    /* Rounded towards zero, a negative power is 0 unless the base is 1 or -1. */
    if (is_signed && exponent.whole < 0 && base.whole != 1 && base.whole != -1)
        return whole(0);
    uint64_t result = 1;
    for (; exponent.bits != 0; exponent.bits >>= 1, base.bits *= base.bits)
        if (exponent.bits & 1)
            result *= base.bits;
    return bits(result);
}

static tac_element shift_right(tac_dtype dtype, tac_element a, tac_element count)
{
    uint64_t sign = !tac_is_unsigned(dtype) && a.whole < 0 ? UINT64_MAX : 0;
    return bits(count.bits < (uint64_t)width_of(dtype) ? sign ^ (sign ^ a.bits) >> count.bits
                                                       : sign);
}

static tac_element combine_integers(tac_op op, tac_dtype dtype, tac_element a, tac_element b)
{
    bool is_signed = !tac_is_unsigned(dtype);
    bool less = is_signed ? a.whole < b.whole : a.bits < b.bits;
    switch (op) {
    case TAC_OP_ADD:
        return bits(a.bits + b.bits);
    case TAC_OP_SUB:
        return bits(a.bits - b.bits);
    case TAC_OP_MUL:
        return bits(a.bits * b.bits);
    case TAC_OP_DIV:
        return divide(is_signed, a, b);
    case TAC_OP_REM:
        return bits(b.bits == 0 ? 0 : a.bits - b.bits * divide(is_signed, a, b).bits);
    case TAC_OP_POW:
        return power(is_signed, a, b);
    case TAC_OP_MIN:
        return less ? a : b;
    case TAC_OP_MAX:
        return less ? b : a;
    case TAC_OP_PRELU:
        return a.whole < 0 ? bits(a.bits * b.bits) : a;
    case TAC_OP_EQUAL:
        return whole(a.bits == b.bits);
    case TAC_OP_LESS:
        return whole(less);
    case TAC_OP_LESS_EQUAL:
        return whole(less || a.bits == b.bits);
    case TAC_OP_AND:
        return bits(a.bits & b.bits);
    case TAC_OP_OR:
        return bits(a.bits | b.bits);
    case TAC_OP_XOR:
        return bits(a.bits ^ b.bits);
    case TAC_OP_SHIFT_LEFT:
        return bits(b.bits < (uint64_t)width_of(dtype) ? a.bits << b.bits : 0);
    default:
        return shift_right(dtype, a, b);
    }
}

tac_element tac_combine_elements(tac_op op, tac_dtype dtype, tac_element a, tac_element b)
{
    if (!tac_is_float(dtype))
        return combine_integers(op, dtype, a, b);
    double result = tac_compute_real(op, a.real, b.real);
    return tac_op_is(op, TAC_COMPARES) ? whole(result != 0) : real(result);
}
