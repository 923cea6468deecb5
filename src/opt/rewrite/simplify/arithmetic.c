/* Identities of elementwise operators, and of reductions that have nothing to combine.
 * Left alone: x + 0 on floats, which turns -0 into 0; x * 0 and x - x, which keep NaN; and any
 * regrouping of float sums or products. */
#include "opt/rewrite/simplify/rules.h"

#include <math.h>

/* Whether every value of one type is a value of the other. */
static bool holds_all_of(tac_dtype wide, tac_dtype narrow)
{
    if (narrow == TAC_BOOL)
        return true;
    bool larger = tac_dtype_size(wide) > tac_dtype_size(narrow);
    if (tac_is_float(wide))
        return larger;
    return larger && tac_is_integer(narrow) && (tac_is_unsigned(narrow) || !tac_is_unsigned(wide));
}

static tac_value simplify_cast(tac_value value, tac_value x)
{
    tac_dtype dtype = tac_dtype_of(value);
    if (tac_dtype_of(x) == dtype)
        return x;
    tac_value source = tac_operand(x, 0);
    if (tac_op_of(x) != TAC_OP_CAST || !holds_all_of(tac_dtype_of(x), tac_dtype_of(source)))
        return TAC_NONE;
    return tac_dtype_of(source) == dtype ? source : tac_cast(source, dtype);
}

/* As a square root, x ^ 0.5 keeps the sign of -0, and gives NaN rather than infinity for -inf. */
static tac_value simplify_power(tac_value x, double exponent)
{
    if (exponent == 1)
        return x;
    if (exponent == 2)
        return tac_mul(x, x);
    if (tac_dtype_of(x) != TAC_F16 && exponent == 3)
        return tac_mul(tac_mul(x, x), x);
    if (exponent == 0.5)
        return tac_sqrt(x);
    return exponent == -1 && tac_is_float(tac_dtype_of(x)) ? tac_reciprocal(x) : TAC_NONE;
}

/* Only a power of two has a reciprocal that gives the very same results. */
static tac_value simplify_division(tac_value x, double divisor)
{
    int exponent;
    if (divisor == 1)
        return x;
    if (tac_is_float(tac_dtype_of(x)) && fabs(frexp(divisor, &exponent)) == 0.5 &&
        tac_abs64(exponent) < 14)
        return tac_mul(x, tac_scalar(x, 1 / divisor));
    return TAC_NONE;
}

/* Something simpler than `x op number`, or none. */
static tac_value with_number(tac_op op, tac_value x, double number)
{
    bool is_float = tac_is_float(tac_dtype_of(x));
    switch (op) {
    case TAC_OP_ADD:
        return number == 0 && (!is_float || signbit(number)) ? x : TAC_NONE;
    case TAC_OP_SUB:
        return number == 0 && !signbit(number) ? x : TAC_NONE;
    case TAC_OP_MUL:
    case TAC_OP_PRELU:
        return number == 1 ? x : TAC_NONE;
    case TAC_OP_DIV:
        return simplify_division(x, number);
    case TAC_OP_POW:
        return simplify_power(x, number);
    case TAC_OP_MIN:
        return number == INFINITY ? x : TAC_NONE;
    case TAC_OP_MAX:
        return number == -INFINITY ? x : TAC_NONE;
    default:
        return TAC_NONE;
    }
}

static tac_value simplify_binary(tac_op op, tac_value a, tac_value b)
{
    double number;
    if (tac_is_uniform(b, &number))
        return with_number(op, a, number);
    return tac_op_is(op, TAC_COMMUTES) && tac_is_uniform(a, &number) ? with_number(op, b, number)
                                                                     : TAC_NONE;
}

static tac_value simplify_select(const tac_value *operands)
{
    double truth;
    if (tac_is_uniform(operands[0], &truth))
        return operands[truth != 0 ? 1 : 2];
    if (tac_op_of(operands[0]) == TAC_OP_NOT)
        return tac_select(tac_operand(operands[0], 0), operands[2], operands[1]);
    return TAC_NONE;
}

/* Something simpler that broadcasts to the value, or none. */
static tac_value simplify_elementwise(tac_value value)
{
    tac_op op = tac_op_of(value);
    uint32_t count = tac_node_of(value)->input_count;
    tac_value operands[3] = {0};
    bool spread = false;
    for (uint32_t i = 0; i < count; i++) {
        operands[i] = tac_operand(value, i);
        if (tac_op_of(operands[i]) == TAC_OP_BROADCAST) {
            operands[i] = tac_operand(operands[i], 0);
            spread = true;
        }
    }
    if (spread)
        return tac_redo(value, operands, count);

    if (op == TAC_OP_CAST)
        return simplify_cast(value, operands[0]);
    if ((op == TAC_OP_NEG || op == TAC_OP_NOT) && tac_op_of(operands[0]) == op)
        return tac_operand(operands[0], 0);
    if (op == TAC_OP_SELECT)
        return simplify_select(operands);
    return count == 2 ? simplify_binary(op, operands[0], operands[1]) : TAC_NONE;
}

tac_value tac_simplify_arithmetic(tac_rewriter *rewriter, tac_value value, void *user)
{
    (void)rewriter, (void)user;
    tac_op op = tac_op_of(value);
    tac_shape shape = tac_shape_of(value);
    if (op == TAC_OP_REDUCE && tac_has_shape(tac_operand(value, 0), &shape))
        return tac_operand(value, 0);
    tac_value result = tac_op_is_elementwise(op) ? simplify_elementwise(value) : TAC_NONE;
    if (!tac_is_given(result))
        return value;
    if (tac_op_is_elementwise(tac_op_of(result)))
        result = tac_fold_constants(rewriter, result, user);
    return tac_has_shape(result, &shape) ? result : tac_broadcast(result, shape);
}
