/* A product quantises floats that have to be in memory anyway: an argument, or what must be seen
 * whole before its scale is known. Others are better quantised by the step that makes them.
 *
 * Where the scale and zero point are the usual ones for the floats' range, it finds those too:
 *
 *     least = min(min of x, 0)          step = (max(max of x, 0) - least) / 255
 *     scale = step == 0 ? 1 : step      zero = u8(round(-least / scale)) */
#include "opt/rewrite/integers/integers.h"

static tac_value unshaped(tac_value value)
{
    while (tac_op_of(value) == TAC_OP_RESHAPE)
        value = tac_operand(value, 0);
    return value;
}

/* That operand of the value if it is such an operator; otherwise none, which matches nothing. */
static tac_value inside(tac_value value, tac_op op, size_t index)
{
    return tac_op_of(value) == op ? unshaped(tac_operand(value, index)) : TAC_NONE;
}

static bool is_same(tac_value a, tac_value b)
{
    return a.id && unshaped(a).id == unshaped(b).id;
}

/* Whether it is the least or greatest of x's elements and 0. */
static bool is_end(tac_value value, tac_op end, tac_value x)
{
    tac_value reduced = inside(value, end, 0);
    return tac_is_number(inside(value, end, 1), 0) &&
           is_same(inside(reduced, TAC_OP_REDUCE, 0), x) &&
           tac_node_of(reduced)->attrs.reduce.combine == end && tac_fixed_count(reduced) == 1;
}

static bool follows_range(tac_quantizer q)
{
    tac_value scale = unshaped(q.scale), step = inside(scale, TAC_OP_SELECT, 2);
    tac_value is_flat = inside(scale, TAC_OP_SELECT, 0), span = inside(step, TAC_OP_DIV, 0);
    tac_value least = inside(span, TAC_OP_SUB, 1);
    tac_value ratio = inside(inside(unshaped(q.zero), TAC_OP_CAST, 0), TAC_OP_ROUND, 0);
    return is_end(least, TAC_OP_MIN, q.x) && is_end(inside(span, TAC_OP_SUB, 0), TAC_OP_MAX, q.x) &&
           tac_is_number(inside(step, TAC_OP_DIV, 1), UINT8_MAX) &&
           is_same(inside(is_flat, TAC_OP_EQUAL, 0), step) &&
           tac_is_number(inside(is_flat, TAC_OP_EQUAL, 1), 0) &&
           tac_is_number(inside(scale, TAC_OP_SELECT, 1), 1) &&
           is_same(inside(inside(ratio, TAC_OP_DIV, 0), TAC_OP_NEG, 0), least) &&
           is_same(inside(ratio, TAC_OP_DIV, 1), scale) && tac_dtype_of(q.zero) == TAC_U8;
}

/* What the product's scale is, apart from its input's; or none. */
static tac_value other_factor(tac_value scale, tac_value of_input)
{
    if (is_same(scale, of_input))
        return tac_scalar(scale, 1);
    for (size_t side = 0; side < 2; side++)
        if (is_same(inside(unshaped(scale), TAC_OP_MUL, side), of_input))
            return inside(unshaped(scale), TAC_OP_MUL, !side);
    return TAC_NONE;
}

static bool is_argument(tac_value value)
{
    while (tac_op_is_view(tac_op_of(value)))
        value = tac_operand(value, 0);
    return tac_op_of(value) == TAC_OP_INPUT;
}

tac_value tac_quantize_in_stage(tac_rewriter *rewriter, tac_value value, void *user)
{
    (void)rewriter, (void)user;
    tac_quantizer q;
    if (!tac_op_is_integer_product(tac_op_of(value)) ||
        !tac_is_per_tensor(tac_operand(value, TAC_INTEGER_X), TAC_OP_QUANTIZE, &q))
        return value;
    tac_value in[TAC_INTEGER_OPERANDS];
    for (size_t i = 0; i < TAC_INTEGER_OPERANDS; i++)
        in[i] = tac_operand(value, i);
    double zero;
    bool same_zero = is_same(in[TAC_INTEGER_X_ZERO], q.zero) ||
                     (tac_is_uniform(q.zero, &zero) && tac_is_number(in[TAC_INTEGER_X_ZERO], zero));
    if (!same_zero || (tac_is_constant(q.scale) && !is_argument(q.x)))
        return value;

    in[TAC_INTEGER_X] = q.x;
    in[TAC_INTEGER_X_SCALE] = q.scale;
    tac_value factor = other_factor(in[TAC_INTEGER_SCALE], q.scale);
    if (tac_is_given(factor) && follows_range(q)) {
        in[TAC_INTEGER_X_SCALE] = in[TAC_INTEGER_X_ZERO] = TAC_NONE;
        in[TAC_INTEGER_SCALE] = tac_as_vector(factor);
    }
    return tac_redo(value, in, TAC_INTEGER_OPERANDS);
}
