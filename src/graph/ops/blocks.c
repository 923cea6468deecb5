/* Codes of 4 bits, with a scale and a zero point for each block. */
#include "graph/ops/operators.h"

enum { CODES, SCALE, ZERO };

void tac_infer_dequantize_blocks(tac_graph *g, tac_node *node)
{
    tac_value codes = tac_input_of(g, node, CODES);
    for (uint32_t i = SCALE; i <= ZERO; i++) {
        tac_value parameter = tac_input_of(g, node, i);
        tac_check_type(parameter, TAC_ONLY_F32);
        tac_check_rank(parameter, node->shape.rank, node->shape.rank);
        for (int axis = 0; axis < node->shape.rank && tac_ok(g); axis++) {
            tac_dim size = node->shape.dims[axis], count = tac_dim_of(parameter, axis);
            int64_t block = node->attrs.blocks.size[axis];
            if (size < 1 || block < 1 || (count != 1 && count != tac_ceil_div(size, block)))
                tac_refuse(g, TAC_ERR_SHAPE, "%s but %s; each block needs one element.",
                           tac_show(codes), tac_show(parameter));
        }
    }
    node->dtype = TAC_F32;
}

static double parameter_at(const tac_evaluation *e, int operand, const int64_t *index)
{
    const tac_tensor *parameter = &e->in[operand];
    int64_t offset = 0;
    for (int axis = 0; axis < parameter->shape.rank; axis++)
        if (parameter->shape.dims[axis] > 1)
            offset += index[axis] / e->node->attrs.blocks.size[axis] * parameter->strides[axis];
    return tac_load_real(parameter, offset);
}

void tac_evaluate_dequantize_blocks(tac_evaluation *e)
{
    int64_t index[TAC_MAX_RANK] = {0}, next = 0;
    do {
        double steps = tac_load_real(&e->in[CODES], next) - parameter_at(e, ZERO, index);
        tac_store_real(&e->out, next++, steps * parameter_at(e, SCALE, index));
    } while (tac_next_index(&e->out.shape, index));
}

const tac_attribute tac_blocks_attributes[] = {
    TAC_ATTRIBUTE("block", I64, blocks.size, TAC_PER_AXIS),
    {0},
};
