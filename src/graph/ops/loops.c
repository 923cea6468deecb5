/* The parts of a loop, and measure. The parts have no reference of their own:
 * graph/evaluate_loops.c runs them. */
#include "graph/ops/operators.h"

const tac_attribute tac_loop_attributes[] = {
    TAC_ATTRIBUTE("begin", DIM, loop.begin, 1),
    TAC_ATTRIBUTE("resumes", BOOL, loop.resumes, 1),
    {0},
};
const tac_attribute tac_loop_delay_attributes[] = {TAC_ATTRIBUTE("longest", I64, longest, 1), {0}};
const tac_attribute tac_measure_attributes[] = {TAC_ATTRIBUTE("size", DIM, size, 1), {0}};

static tac_dim turns_of(const tac_graph *g, const tac_node *part)
{
    return tac_input_shape(g, part, 0)->dims[0];
}

/* The second operand, whose type and shape the node is given. */
static tac_value take_after_operand(tac_graph *g, tac_node *node)
{
    tac_value x = tac_input_of(g, node, 1);
    node->dtype = tac_dtype_of(x);
    node->shape = tac_shape_of(x);
    return x;
}

static bool check_carried(tac_graph *g, const tac_node *node)
{
    tac_value carried = tac_input_of(g, node, 1);
    if (tac_node_of(carried)->op != TAC_OP_LOOP_CARRY ||
        tac_operand(carried, 0).id != tac_loop_of(g, node->inputs[0]))
        tac_refuse(g, TAC_ERR_ARGUMENT, "%s is not from this loop's tac_loop_carry.",
                   tac_show_name(carried));
    return tac_ok(g);
}

void tac_infer_loop_each(tac_graph *g, tac_node *node)
{
    tac_value x = take_after_operand(g, node);
    if (tac_check_rank(x, 1, TAC_MAX_RANK) && tac_check_size(x, 0, turns_of(g, node)))
        memmove(node->shape.dims, node->shape.dims + 1,
                (size_t)--node->shape.rank * sizeof(tac_dim));
}

void tac_infer_loop_carry(tac_graph *g, tac_node *node)
{
    take_after_operand(g, node);
}

void tac_infer_loop_update(tac_graph *g, tac_node *node)
{
    tac_value carried = tac_input_of(g, node, 1), next = tac_input_of(g, node, 2);
    if (check_carried(g, node) && tac_check_same_type(carried, next))
        tac_check_shape(next, "the update", tac_shape_of(carried));
}

void tac_infer_loop_delay(tac_graph *g, tac_node *node)
{
    tac_value x = take_after_operand(g, node), back = tac_input_of(g, node, 2);
    if (tac_check_type(x, TAC_ONLY_F32) && tac_check_same_type(x, back) &&
        tac_check_range(g, "the longest delay", node->attrs.longest, 0, TAC_LONGEST_DELAY))
        tac_check_shape(back, "the delay", node->shape);
}

void tac_infer_loop_join(tac_graph *g, tac_node *node)
{
    if (!tac_check_rank(take_after_operand(g, node), 0, TAC_MAX_RANK - 1))
        return;
    memmove(node->shape.dims + 1, node->shape.dims, (size_t)node->shape.rank++ * sizeof(tac_dim));
    node->shape.dims[0] = turns_of(g, node);
}

void tac_infer_loop_last(tac_graph *g, tac_node *node)
{
    take_after_operand(g, node);
    check_carried(g, node);
}
