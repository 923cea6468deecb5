/* Moves elementwise operators across transposes and reshapes: up to a producer that they can fuse
 * with, or so that two transposes meet and cancel. */
#include "opt/rewrite/simplify/rules.h"

/* How many views, or operators between two transposes, a rule looks through. */
enum { MAX_DEPTH = 6 };

static bool is_rearrangement(tac_value value)
{
    return tac_op_of(value) == TAC_OP_TRANSPOSE || tac_op_of(value) == TAC_OP_RESHAPE;
}

tac_value tac_transpose_constant(tac_value constant, const int *order, int rank)
{
    if (tac_fixed_count(constant) == 1)
        return tac_settled(tac_reshaped(constant, TAC_SCALAR));
    tac_shape own = tac_shape_of(constant), full = {rank, {1, 1, 1, 1, 1, 1, 1, 1}};
    memcpy(full.dims + rank - own.rank, own.dims, (size_t)own.rank * sizeof(tac_dim));
    return tac_fold(tac_transposed(tac_reshaped(constant, full), order));
}

tac_value tac_reshape_vector(tac_value vector, int axis, const tac_shape *from, const tac_shape *to)
{
    int source = tac_kept_axis(from, to, axis), common = 0;
    tac_shape spread = TAC_SHAPE(1, to->dims[axis], 1);
    while (common < axis && common < from->rank && from->dims[common] == to->dims[common])
        common++;
    int64_t outer = tac_fixed_product(to, common, axis);
    for (int i = common; source < 0 && outer > 0 && i < from->rank; i++) {
        int64_t before = tac_fixed_product(from, common, i);
        int64_t through = tac_fixed_product(from, common, i + 1);
        if (through > 0 && outer % before == 0 && through % (outer * to->dims[axis]) == 0 &&
            from->dims[i] < TAC_LARGE_CONSTANT) {
            spread.dims[0] = outer / before;
            spread.dims[2] = through / (outer * to->dims[axis]);
            source = i;
        }
    }
    if (source < 0)
        return TAC_NONE;
    tac_shape along = {from->rank - source, {from->dims[source], 1, 1, 1, 1, 1, 1, 1}};
    tac_value column = tac_reshaped(vector, TAC_SHAPE(to->dims[axis], 1));
    return tac_fold(tac_reshaped(tac_broadcast(column, spread), along));
}

/* A constant that broadcasts to a view, as one for the view's operand; or none. */
static tac_value constant_beneath(tac_value constant, tac_value view)
{
    const tac_node node = *tac_node_of(view);
    int inverse[TAC_MAX_RANK] = {0};
    for (int axis = 0; node.op == TAC_OP_TRANSPOSE && axis < node.shape.rank; axis++)
        inverse[node.attrs.order[axis]] = axis;
    if (node.op == TAC_OP_TRANSPOSE || tac_fixed_count(constant) == 1)
        return tac_transpose_constant(constant, inverse, node.shape.rank);

    tac_shape from = tac_shape_of(tac_operand(view, 0));
    if (tac_fixed_count(constant) == tac_fixed_product(&from, 0, from.rank))
        return tac_settled(tac_reshaped(constant, from));
    for (int axis = 0; axis < node.shape.rank; axis++)
        if (tac_varies_only_along(constant, axis, node.shape.rank))
            return node.shape.dims[axis] > 1
                       ? tac_reshape_vector(constant, axis, &from, &node.shape)
                       : TAC_NONE;
    return TAC_NONE;
}

static bool same_rearrangement(tac_value a, tac_value b)
{
    const tac_node *first = tac_node_of(a), *second = tac_node_of(b);
    return first->op == second->op && tac_has_shape(b, &first->shape) &&
           memcmp(&first->attrs, &second->attrs, sizeof first->attrs) == 0 &&
           tac_has_shape(tac_operand(b, 0), &tac_node_of(tac_operand(a, 0))->shape);
}

/* How many views lie between this one and a producer that could take in its reader; 0 if there is
 * no such producer. A reshape with other readers stays, since it may be a copy. */
static int depth_of_producer(const tac_rewriter *rewriter, tac_value view)
{
    int depth = 0;
    for (; is_rearrangement(view) && depth < MAX_DEPTH; view = tac_operand(view, 0), depth++)
        if (!tac_read_once(rewriter, view) && (depth > 0 || tac_op_of(view) == TAC_OP_RESHAPE))
            return 0;
    bool fuses = tac_is_conv_or_matmul(view) || tac_op_is_elementwise(tac_op_of(view));
    return fuses && tac_read_once(rewriter, view) ? depth : 0;
}

/* Replaces each operand by what it is beneath `view`. False if one has no such form. */
static bool step_beneath(tac_value view, tac_value *operands, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        if (tac_is_constant(operands[i]))
            operands[i] = constant_beneath(operands[i], view);
        else if (same_rearrangement(view, operands[i]))
            operands[i] = tac_operand(operands[i], 0);
        else
            return false;
        if (!operands[i].id)
            return false;
    }
    return true;
}

/* f(view(p), constants) as view(f(p, constants)), where p's own step can compute f. */
static tac_value join_producer(const tac_rewriter *rewriter, tac_value value)
{
    const tac_node node = *tac_node_of(value);
    tac_value operands[3], views[MAX_DEPTH + 1] = {0};
    int depth = 0;
    for (uint32_t i = 0; i < node.input_count; i++) {
        operands[i] = tac_operand(value, i);
        if (depth == 0 && tac_has_shape(operands[i], &node.shape)) {
            views[0] = operands[i];
            depth = depth_of_producer(rewriter, views[0]);
        }
    }
    for (int level = 0; level < depth; level++) {
        if (!step_beneath(views[level], operands, node.input_count))
            return value;
        views[level + 1] = tac_operand(views[level], 0);
    }
    if (depth == 0)
        return value;
    tac_value result = tac_redo(value, operands, node.input_count);
    while (depth-- > 0)
        result = tac_redo(views[depth], TAC_VALUES(result));
    return result;
}

/* Whether x is made, by elementwise operators that nothing else reads, of constants and of
 * transposes that `order` undoes. */
static bool is_undone_by(const tac_rewriter *rewriter, tac_value x, const tac_node *transpose,
                         int depth)
{
    const tac_node *node = tac_node_of(x);
    if (node->op == TAC_OP_CONSTANT)
        return true;
    bool undone = node->shape.rank == transpose->shape.rank;
    if (node->op == TAC_OP_TRANSPOSE) {
        for (int axis = 0; undone && axis < node->shape.rank; axis++)
            undone = node->attrs.order[transpose->attrs.order[axis]] == axis;
        return undone;
    }
    undone &= depth > 0 && tac_op_is_elementwise(node->op) && tac_read_once(rewriter, x);
    for (uint32_t i = 0; undone && i < node->input_count; i++)
        undone = is_undone_by(rewriter, tac_operand(x, i), transpose, depth - 1);
    return undone;
}

static tac_value undo(tac_value x, const tac_node *transpose)
{
    if (tac_is_constant(x))
        return tac_transpose_constant(x, transpose->attrs.order, transpose->shape.rank);
    if (!tac_op_is_elementwise(tac_op_of(x)))
        return tac_transposed(x, transpose->attrs.order);
    uint32_t count = tac_node_of(x)->input_count;
    tac_value operands[3];
    for (uint32_t i = 0; i < count; i++)
        operands[i] = undo(tac_operand(x, i), transpose);
    return tac_redo(x, operands, count);
}

tac_value tac_cross_views(tac_rewriter *rewriter, tac_value value, void *user)
{
    (void)user;
    const tac_node node = *tac_node_of(value);
    tac_value result = value;
    if (tac_op_is_elementwise(node.op))
        result = join_producer(rewriter, value);
    else if (node.op == TAC_OP_TRANSPOSE && !tac_is_constant(tac_operand(value, 0)) &&
             is_undone_by(rewriter, tac_operand(value, 0), &node, MAX_DEPTH))
        result = undo(tac_operand(value, 0), &node);
    return tac_has_shape(result, &node.shape) ? result : value;
}
