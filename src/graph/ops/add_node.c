#include "graph/ops/add_node.h"

#include "graph/ops/operators.h"

static bool check_operands(tac_graph *g, const tac_operator *row, const tac_node *node)
{
    if (!tac_check_range(g, "the number of operands", node->input_count, row->least_operands,
                         row->most_operands))
        return false;
    for (uint32_t i = 0; i < node->input_count; i++) {
        bool required = i < row->least_operands || row->most_operands == TAC_MANY_OPERANDS;
        if (node->inputs[i] >= g->node_count || (required && !node->inputs[i]))
            tac_refuse(g, TAC_ERR_ARGUMENT, "operand %u is missing.", i + 1);
    }
    return tac_ok(g) &&
           (!node->input_count || tac_check_type(tac_input_of(g, node, 0), row->types));
}

/* Also zeroes the sizes past the rank. */
static bool check_result_shape(tac_graph *g, tac_shape *shape)
{
    if (!tac_check_range(g, "the result's rank", shape->rank, 0, TAC_MAX_RANK))
        return false;
    int64_t fixed_part = 1;
    for (int axis = 0; axis < TAC_MAX_RANK; axis++) {
        tac_dim size = shape->dims[axis] = axis < shape->rank ? shape->dims[axis] : 0;
        if (!tac_check_dim(g, "a size", size))
            return false;
        if (!tac_require_at_most(g, 0, size, "no size may be negative"))
            tac_refuse(g, TAC_ERR_SHAPE, "axis %d of the result would have the negative size %s.",
                       axis, tac_show_dim(g, size));
        if (size > 1)
            fixed_part = tac_size_apply(TAC_DIM_MUL, fixed_part, size);
    }
    if (fixed_part > TAC_MAX_ELEMENTS)
        tac_refuse(g, TAC_ERR_LIMIT, "the shape %s is past the limit of 2^40 elements.",
                   tac_show_shape(g, *shape));
    return tac_ok(g);
}

static bool infer(tac_graph *g, const tac_operator *row, tac_node *node)
{
    if (!check_operands(g, row, node))
        return false;
    const tac_node *first = tac_node_of(tac_input_of(g, node, 0));
    if (!tac_op_is(node->op, TAC_ASKS_TYPE))
        node->dtype = first->dtype;
    else if (tac_dtype_size(node->dtype) == 0)
        tac_refuse(g, TAC_ERR_TYPE, "%d is no element type. Use one such as TAC_F32.", node->dtype);
    bool asks_shape = tac_op_is(node->op, TAC_ASKS_SHAPE);
    if (!asks_shape)
        node->shape = first->shape;
    else
        check_result_shape(g, &node->shape);

    if (tac_ok(g) && row->infer)
        row->infer(g, node);
    return tac_ok(g) && (asks_shape || check_result_shape(g, &node->shape));
}

tac_value tac_add_node(tac_graph *g, const tac_node *node)
{
    const tac_operator *row = tac_operator_of(node->op);
    if (!row)
        return tac_refuse(g, TAC_ERR_UNSUPPORTED, "operator %d is unknown.", node->op);
    if (!tac_ok(g))
        return tac_value_at(g, 0);

    tac_node added = *node;
    const char *label = g->label;
    g->label = added.name = node->name ? node->name : label;
    g->call.adding = &added;
    tac_id id = 0;
    if (infer(g, row, &added)) {
        tac_zero_unused_attributes(&added);
        id = tac_append_node(g, &added);
    }
    g->call.adding = NULL;
    g->label = label;
    return tac_value_at(g, id);
}

tac_value tac_emit(tac_graph *g, tac_node node, const tac_value *inputs, size_t count)
{
    tac_id few[TAC_RECURRENT_OPERANDS];
    tac_id *ids = count <= TAC_COUNT(few) ? few : tac_graph_take(g, count, sizeof *ids);
    for (size_t i = 0; i < count && ids && tac_ok(g) && tac_check_optional(g, inputs[i]); i++)
        ids[i] = inputs[i].id;
    if (!tac_ok(g))
        return tac_value_at(g, 0);
    node.inputs = ids;
    node.input_count = (uint32_t)tac_min64((int64_t)count, UINT32_MAX);
    return tac_add_node(g, &node);
}
