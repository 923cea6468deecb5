#include "opt/plan/machines.h"

bool tac_needs_exact_machine(const tac_compiler *c, const tac_node *node)
{
    tac_dtype from = tac_node_at(c, node->inputs[node->input_count - 1])->dtype;
    switch (node->op) {
    case TAC_OP_BITCAST:
        return true;
    case TAC_OP_CAST:
        return !tac_is_vector_float(node->dtype) &&
               !(tac_fits_f32(from) && tac_fits_f32(node->dtype));
    case TAC_OP_MIN:
    case TAC_OP_MAX:
    case TAC_OP_EQUAL:
    case TAC_OP_LESS:
    case TAC_OP_LESS_EQUAL:
    case TAC_OP_SELECT:
        return !tac_fits_f32(from);
    default:
        return tac_is_integer(from) || from == TAC_F64;
    }
}

bool tac_is_immediate(const tac_compiler *c, tac_id id, float *value)
{
    const tac_node *root = tac_node_at(c, c->facts[id].root);
    if (root->op != TAC_OP_CONSTANT || !tac_is_vector_float(root->dtype) ||
        tac_element_count(c->g, &root->shape) != 1)
        return false;
    const void *data = root->attrs.constant.data;
    *value =
        root->dtype == TAC_F32 ? *(const float *)data : tac_half_to_float(*(const uint16_t *)data);
    return true;
}
