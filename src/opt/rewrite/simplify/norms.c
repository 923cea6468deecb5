/* Recognises a layer norm or an RMS norm that is spelled out, as d / sqrt(mean(d * d) + epsilon) or
 * d times the reciprocal of that root, where d is x or x - mean(x). */
#include "opt/rewrite/simplify/rules.h"

static bool is_mean(tac_value value)
{
    return tac_op_of(value) == TAC_OP_REDUCE && tac_node_of(value)->attrs.reduce.mean;
}

static bool is_square_of(tac_value value, tac_value d)
{
    return tac_op_of(value) == TAC_OP_MUL && tac_operand(value, 0).id == d.id &&
           tac_operand(value, 1).id == d.id;
}

/* Whether `root` is sqrt(mean(d * d) + epsilon). */
static bool is_deviation(tac_value root, tac_value d, tac_normalize_attrs *attrs)
{
    if (tac_op_of(root) != TAC_OP_SQRT || tac_op_of(tac_operand(root, 0)) != TAC_OP_ADD)
        return false;
    tac_value sum = tac_operand(root, 0);
    uint32_t side = is_mean(tac_operand(sum, 1));
    tac_value variance = tac_operand(sum, side);
    double epsilon;
    if (!is_mean(variance) || !is_square_of(tac_operand(variance, 0), d) ||
        !tac_is_uniform(tac_operand(sum, !side), &epsilon) || !(epsilon >= 0))
        return false;
    attrs->axes = tac_node_of(variance)->attrs.reduce.axes;
    attrs->epsilon = (float)epsilon;
    return true;
}

static bool is_centered(tac_value d, uint32_t axes)
{
    if (tac_op_of(d) != TAC_OP_SUB)
        return false;
    tac_value mean = tac_operand(d, 1);
    return is_mean(mean) && tac_node_of(mean)->attrs.reduce.axes == axes &&
           tac_operand(mean, 0).id == tac_operand(d, 0).id;
}

static bool is_reciprocal(tac_value value)
{
    return tac_op_of(value) == TAC_OP_DIV && tac_is_number(tac_operand(value, 0), 1);
}

tac_value tac_recognise_norms(tac_rewriter *rewriter, tac_value value, void *user)
{
    (void)rewriter, (void)user;
    tac_op op = tac_op_of(value);
    if ((op != TAC_OP_DIV && op != TAC_OP_MUL) || tac_dtype_of(value) != TAC_F32)
        return value;
    uint32_t side = op == TAC_OP_MUL && is_reciprocal(tac_operand(value, 0));
    tac_value d = tac_operand(value, side), root = tac_operand(value, !side);
    if (op == TAC_OP_MUL) {
        if (!is_reciprocal(root))
            return value;
        root = tac_operand(root, 1);
    }

    tac_node node = {.op = TAC_OP_NORMALIZE};
    if (!is_deviation(root, d, &node.attrs.normalize) || tac_rank_of(d) != tac_rank_of(value))
        return value;
    node.attrs.normalize.center = is_centered(d, node.attrs.normalize.axes);
    tac_value x = node.attrs.normalize.center ? tac_operand(d, 0) : d;
    return tac_emit(value.graph, node, TAC_VALUES(x));
}
