/* The builder calls of elementwise.h that are one primitive. */
#include "graph/calls/broadcast.h"

static tac_value emit(tac_graph *g, tac_op op, const tac_value *operands, size_t count)
{
    tac_value ready[3];
    for (size_t i = 0; i < count; i++) {
        ready[i] = operands[i];
        for (size_t other = 0; other < count && tac_ok(g); other++)
            ready[i] = tac_ready_to_broadcast(ready[i], tac_shape_of(operands[other]));
    }
    return tac_emit(g, (tac_node){.op = op}, ready, count);
}

static tac_value apply(tac_op op, const tac_value *operands, size_t count)
{
    tac_graph *g = tac_enter(tac_op_name(op), operands, count);
    return tac_leave(g, emit(g, op, operands, count));
}

static tac_value convert(tac_op op, tac_value x, tac_dtype dtype)
{
    tac_graph *g = TAC_ENTER(tac_op_name(op), x);
    if (dtype != tac_dtype_of(x))
        x = tac_emit(g, (tac_node){.op = op, .dtype = dtype}, &x, 1);
    return tac_leave(g, x);
}

tac_value tac_cast(tac_value x, tac_dtype dtype)
{
    return convert(TAC_OP_CAST, x, dtype);
}

tac_value tac_bitcast(tac_value x, tac_dtype dtype)
{
    return convert(TAC_OP_BITCAST, x, dtype);
}

#define UNARY(function, op)                                                                        \
    tac_value function(tac_value x)                                                                \
    {                                                                                              \
        return apply(op, &x, 1);                                                                   \
    }

#define BINARY(function, op)                                                                       \
    tac_value function(tac_value a, tac_value b)                                                   \
    {                                                                                              \
        return apply(op, TAC_VALUES(a, b));                                                        \
    }

UNARY(tac_neg, TAC_OP_NEG)
UNARY(tac_abs, TAC_OP_ABS)
UNARY(tac_sign, TAC_OP_SIGN)
UNARY(tac_not, TAC_OP_NOT)
UNARY(tac_floor, TAC_OP_FLOOR)
UNARY(tac_ceil, TAC_OP_CEIL)
UNARY(tac_round, TAC_OP_ROUND)
UNARY(tac_sqrt, TAC_OP_SQRT)
UNARY(tac_exp, TAC_OP_EXP)
UNARY(tac_tanh, TAC_OP_TANH)
UNARY(tac_sigmoid, TAC_OP_SIGMOID)
UNARY(tac_erf, TAC_OP_ERF)
UNARY(tac_expm1, TAC_OP_EXPM1)
UNARY(tac_log, TAC_OP_LOG)
UNARY(tac_log1p, TAC_OP_LOG1P)
UNARY(tac_sin, TAC_OP_SIN)
UNARY(tac_cos, TAC_OP_COS)
UNARY(tac_tan, TAC_OP_TAN)
UNARY(tac_asin, TAC_OP_ASIN)
UNARY(tac_acos, TAC_OP_ACOS)
UNARY(tac_atan, TAC_OP_ATAN)
UNARY(tac_sinh, TAC_OP_SINH)
UNARY(tac_cosh, TAC_OP_COSH)
UNARY(tac_asinh, TAC_OP_ASINH)
UNARY(tac_acosh, TAC_OP_ACOSH)
UNARY(tac_atanh, TAC_OP_ATANH)

BINARY(tac_add, TAC_OP_ADD)
BINARY(tac_sub, TAC_OP_SUB)
BINARY(tac_mul, TAC_OP_MUL)
BINARY(tac_div, TAC_OP_DIV)
BINARY(tac_rem, TAC_OP_REM)
BINARY(tac_pow, TAC_OP_POW)
BINARY(tac_min, TAC_OP_MIN)
BINARY(tac_max, TAC_OP_MAX)
BINARY(tac_equal, TAC_OP_EQUAL)
BINARY(tac_less, TAC_OP_LESS)
BINARY(tac_less_equal, TAC_OP_LESS_EQUAL)
BINARY(tac_and, TAC_OP_AND)
BINARY(tac_or, TAC_OP_OR)
BINARY(tac_xor, TAC_OP_XOR)
BINARY(tac_shift_left, TAC_OP_SHIFT_LEFT)
BINARY(tac_shift_right, TAC_OP_SHIFT_RIGHT)

tac_value tac_prelu(tac_value x, tac_value slope)
{
    return apply(TAC_OP_PRELU, TAC_VALUES(x, slope));
}

tac_value tac_select(tac_value condition, tac_value if_true, tac_value if_false)
{
    return apply(TAC_OP_SELECT, TAC_VALUES(condition, if_true, if_false));
}

tac_value tac_not_equal(tac_value a, tac_value b)
{
    tac_graph *g = TAC_ENTER("not_equal", a, b);
    return tac_leave(g, tac_not(tac_equal(a, b)));
}

static tac_value compare_swapped(const char *call, tac_op op, tac_value a, tac_value b)
{
    tac_graph *g = TAC_ENTER(call, a, b);
    tac_check_same_type(a, b);
    return tac_leave(g, emit(g, op, TAC_VALUES(b, a)));
}

tac_value tac_greater(tac_value a, tac_value b)
{
    return compare_swapped("greater", TAC_OP_LESS, a, b);
}

tac_value tac_greater_equal(tac_value a, tac_value b)
{
    return compare_swapped("greater_equal", TAC_OP_LESS_EQUAL, a, b);
}
