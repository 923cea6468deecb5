#include "opt/plan/moves.h"

#include "opt/plan/views.h"

size_t tac_part_count(const tac_compiler *c, tac_id id)
{
    const tac_node *node = tac_node_at(c, id);
    if (tac_runs_on_machine(c, id))
        return 0;
    switch (node->op) {
    case TAC_OP_CONCAT:
        return node->input_count;
    case TAC_OP_PAD:
        return node->attrs.pad.mode == TAC_PAD_CONSTANT;
    case TAC_OP_SLICE_ASSIGN:
    case TAC_OP_LOOP_JOIN:
    case TAC_OP_LOOP_ASSEMBLE:
    case TAC_OP_LOOP_UPDATE:
        return 1;
    case TAC_OP_HISTORY:
        return c->facts[id].next.base != 0;
    default:
        return node->op == TAC_OP_RESHAPE && c->facts[id].is_copied;
    }
}

tac_id tac_part_at(const tac_compiler *c, tac_id id, size_t index)
{
    const tac_node *node = tac_node_at(c, id);
    return node->inputs[tac_op_is(node->op, TAC_OF_LOOP) ? node->input_count - 1 : index];
}

tac_view tac_next_part(tac_compiler *c, tac_id id, size_t index, tac_dim *at)
{
    const tac_node *node = tac_node_at(c, id);
    const tac_shape *part = &tac_node_at(c, tac_part_at(c, id, index))->shape;
    tac_view view = c->facts[id].next.base ? c->facts[id].next : tac_view_of(c, id);
    if (node->op == TAC_OP_CONCAT) {
        int axis = node->attrs.axis;
        view = tac_slice_view(c->g, view, axis, *at, part->dims[axis], 1);
        *at = tac_dim_add(c->g, *at, part->dims[axis]);
    } else if (node->op == TAC_OP_PAD || node->op == TAC_OP_LOOP_ASSEMBLE) {
        const tac_dim *start =
            node->op == TAC_OP_PAD ? node->attrs.pad.before : node->attrs.slice.start;
        for (int axis = 0; axis < part->rank; axis++)
            view = tac_slice_view(c->g, view, axis, start[axis], part->dims[axis], 1);
    } else if (node->op == TAC_OP_RESHAPE) {
        tac_undo_view(c->g, &view, node); /* It is packed, or was placed only because it can. */
    }
    return view;
}
