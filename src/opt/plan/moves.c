#include "opt/plan/moves.h"

#include "opt/plan/views.h"

size_t tac_part_count(const tac_compiler *c, tac_id id)
{
    const tac_node *node = tac_node_at(c, id);
    switch (node->op) {
    case TAC_OP_CONCAT:
        return node->input_count;
    case TAC_OP_PAD:
        return node->attrs.pad.mode == TAC_PAD_CONSTANT;
    case TAC_OP_SLICE_ASSIGN:
    case TAC_OP_JOIN_FRAMES:
        return 1;
    case TAC_OP_HISTORY:
        return c->facts[id].next.base != 0;
    default:
        return node->op == TAC_OP_RESHAPE && c->facts[id].is_copied;
    }
}

tac_view tac_add_cursor(tac_compiler *c, tac_id edge, tac_view whole)
{
    int axis = tac_node_at(c, edge)->attrs.axis;
    tac_region *region = &c->regions[c->facts[edge].region].kept;
    tac_view turn = tac_slice_view(c->g, whole, axis, 0, 1, 1);
    turn.base = tac_add_base(c, (tac_base){.kind = TAC_BASE_CURSOR, .over = whole.base});
    *TAC_APPEND(c, &c->program->pool, region->cursors, region->cursor_count) =
        (tac_cursor){turn.base, whole.base, tac_dim_mul(c->g, whole.strides[axis], whole.item)};
    return turn;
}

tac_view tac_next_part(tac_compiler *c, tac_id id, size_t index, tac_dim *at)
{
    const tac_node *node = tac_node_at(c, id);
    const tac_shape *part = &tac_node_at(c, node->inputs[index])->shape;
    tac_view view = c->facts[id].next.base ? c->facts[id].next : tac_view_of(c, id);
    if (node->op == TAC_OP_CONCAT) {
        int axis = node->attrs.axis;
        view = tac_slice_view(c->g, view, axis, *at, part->dims[axis], 1);
        *at = tac_dim_add(c->g, *at, part->dims[axis]);
    } else if (node->op == TAC_OP_PAD) {
        for (int axis = 0; axis < part->rank; axis++)
            view =
                tac_slice_view(c->g, view, axis, node->attrs.pad.before[axis], part->dims[axis], 1);
    } else if (node->op == TAC_OP_RESHAPE) {
        tac_undo_view(c->g, &view, node); /* It is packed, or was placed only because it can. */
    }
    return view;
}
