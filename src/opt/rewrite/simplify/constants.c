/* Computes what constants alone decide. Left alone, since they cost nothing as they are: a
 * broadcast, a transpose or slice of a large constant, and the cast or the
 * dequantize of narrow weights. */
#include "opt/rewrite/simplify/rules.h"

#include <float.h>
#include <math.h>

static bool is_large(tac_value value)
{
    return tac_fixed_count(value) >= TAC_LARGE_CONSTANT;
}

/* A constant, or a large part or rearrangement of one that needs no copy. */
static bool is_stored(tac_value value)
{
    if (tac_op_of(value) == TAC_OP_TRANSPOSE && is_large(value))
        value = tac_operand(value, 0);
    if (tac_op_of(value) == TAC_OP_SLICE && is_large(value))
        value = tac_operand(value, 0);
    return tac_is_constant(value);
}

static bool is_narrow_weight(tac_value value)
{
    if (tac_op_of(value) == TAC_OP_DEQUANTIZE)
        return is_stored(tac_operand(value, 0)) && tac_is_constant(tac_operand(value, 1)) &&
               tac_is_constant(tac_operand(value, 2));
    if (tac_op_of(value) != TAC_OP_CAST || tac_dtype_of(value) != TAC_F32 ||
        tac_fixed_count(value) < TAC_NARROW_WEIGHTS)
        return false;
    tac_value source = tac_operand(value, 0);
    return tac_is_constant(source) && tac_is_narrow(tac_dtype_of(source));
}

bool tac_is_static(tac_value value)
{
    if (tac_op_of(value) == TAC_OP_BROADCAST && tac_fixed_count(value) >= 0)
        value = tac_operand(value, 0);
    return is_stored(value) || is_narrow_weight(value);
}

tac_value tac_settled(tac_value value)
{
    tac_node beneath = *tac_node_of(tac_operand(value, 0));
    if (tac_op_of(value) != TAC_OP_RESHAPE || beneath.op != TAC_OP_CONSTANT ||
        tac_fixed_count(value) < 0)
        return tac_is_static(value) ? value : tac_fold(value);
    beneath.shape = tac_shape_of(value); /* The same elements, with no copy. */
    return tac_add_node(value.graph, &beneath);
}

/* A large mask of positions, which attention makes for itself as it goes. */
static bool compares_all_pairs(tac_value value)
{
    const int64_t many = 1 << 10;
    int64_t count = tac_fixed_count(value);
    return tac_op_is(tac_op_of(value), TAC_COMPARES) && count > many * many &&
           tac_fixed_count(tac_operand(value, 0)) <= count / many &&
           tac_fixed_count(tac_operand(value, 1)) <= count / many;
}

static bool is_foldable(tac_value value)
{
    const tac_node *node = tac_node_of(value);
    if (!tac_op_is(node->op, TAC_PURE) || node->op == TAC_OP_DEQUANTIZE_BLOCKS ||
        tac_fixed_count(value) < 0 || compares_all_pairs(value))
        return false;
    for (uint32_t i = 0; i < node->input_count; i++) {
        tac_value operand = tac_operand(value, i);
        /* tac_simplify_arithmetic first takes the broadcast outside. */
        bool spread = tac_op_of(operand) == TAC_OP_BROADCAST && tac_op_is_elementwise(node->op);
        if (operand.id && (spread || !tac_is_static(operand)))
            return false;
    }
    return true;
}

/* Only a product reads narrow weights as they are; other readers would cast them on every call. */
static tac_value widen_stray_weights(tac_value value)
{
    uint32_t count = tac_node_of(value)->input_count;
    tac_value operands[TAC_RECURRENT_OPERANDS];
    if (count > TAC_COUNT(operands))
        return value;
    bool widened = false;
    for (uint32_t i = 0; i < count; i++) {
        tac_value operand = tac_operand(value, i);
        bool stray = is_narrow_weight(operand) && !(i == 1 && tac_is_conv_or_matmul(value));
        operands[i] = !operand.id ? TAC_NONE : stray ? tac_fold(operand) : operand;
        widened |= operands[i].id != operand.id;
    }
    return widened ? tac_redo(value, operands, count) : value;
}

tac_value tac_fold_constants(tac_rewriter *rewriter, tac_value value, void *user)
{
    (void)rewriter, (void)user;
    return is_foldable(value) ? tac_settled(value) : widen_stray_weights(value);
}

bool tac_is_number(tac_value value, double number)
{
    double found;
    return tac_is_uniform(value, &found) && found == number && !signbit(found) == !signbit(number);
}

bool tac_is_within(tac_value constant, float least, float greatest)
{
    if (!tac_is_constant(constant))
        return false;
    const float *elements = tac_node_of(constant)->attrs.constant.data;
    for (int64_t i = tac_fixed_count(constant); i-- > 0;)
        if (!(elements[i] >= least && elements[i] <= greatest))
            return false;
    return true;
}

bool tac_is_finite(tac_value constant)
{
    return tac_is_within(constant, -FLT_MAX, FLT_MAX);
}
