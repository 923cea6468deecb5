/* The operators that move elements, or number them. */
#include "opt/plan/moves.h"

#include "kernels/move/move.h"
#include "opt/lower/steps.h"

void tac_lower_move(tac_compiler *c, const tac_group *group)
{
    tac_dim at = 0;
    for (size_t i = 0; i < tac_part_count(c, group->anchor); i++)
        tac_add_copy(c, group, tac_next_part(c, group->anchor, i, &at),
                     tac_view_of(c, tac_part_at(c, group->anchor, i)));
}

void tac_lower_measure(tac_compiler *c, const tac_group *group)
{
    tac_add_copy(c, group, tac_view_of(c, group->anchor),
                 tac_view_of(c, tac_node_at(c, group->anchor)->inputs[0]));
}

void tac_lower_copied_alias(tac_compiler *c, const tac_group *group)
{
    const tac_node *node = tac_node_at(c, group->anchor);
    tac_view from = tac_view_of(c, node->inputs[0]);
    if (node->op == TAC_OP_RESHAPE)
        tac_lower_move(c, group);
    else if (tac_apply_view(c->g, &from, node))
        tac_add_copy(c, group, tac_view_of(c, group->anchor), from);
}

void tac_lower_slice_assign(tac_compiler *c, const tac_group *group)
{
    const tac_node *node = tac_node_at(c, group->anchor);
    tac_view to = tac_view_of(c, group->anchor), update = tac_view_of(c, node->inputs[1]);
    for (int axis = 0; axis < to.rank; axis++)
        to = tac_slice_view(c->g, to, axis, node->attrs.slice.start[axis], update.dims[axis],
                            node->attrs.slice.step[axis]);
    tac_lower_move(c, group);
    tac_add_copy(c, group, to, update);
}

static void pad_from_edges(tac_compiler *c, const tac_group *group)
{
    const tac_node *node = tac_node_at(c, group->anchor);
    if (node->shape.rank == 0) {
        tac_add_copy(c, group, tac_view_of(c, group->anchor), tac_view_of(c, node->inputs[0]));
        return;
    }
    tac_draft *step = tac_add_plain_step(c, group, &tac_kernel_pad_from_edges,
                                         &node->attrs.pad.mode, sizeof(tac_pad_mode));
    for (int axis = 0; axis < node->shape.rank; axis++)
        tac_add_size(c, step, node->attrs.pad.before[axis]);
}

void tac_lower_pad(tac_compiler *c, const tac_group *group)
{
    const tac_node *node = tac_node_at(c, group->anchor);
    const tac_pad_attrs *pad = &node->attrs.pad;
    if (pad->mode != TAC_PAD_CONSTANT) {
        pad_from_edges(c, group);
        return;
    }
    tac_lower_move(c, group);

    /* Each axis fills its two borders of what the axes before it left. */
    tac_graph *g = c->g;
    tac_view rest = tac_view_of(c, group->anchor), value = tac_view_of(c, node->inputs[1]);
    value.rank = 0;
    for (int axis = 0; axis < rest.rank; axis++) {
        tac_dim kept = tac_node_at(c, node->inputs[0])->shape.dims[axis];
        tac_dim end = tac_dim_add(g, pad->before[axis], kept);
        tac_add_copy(c, group, tac_slice_view(g, rest, axis, 0, pad->before[axis], 1), value);
        tac_add_copy(c, group, tac_slice_view(g, rest, axis, end, pad->after[axis], 1), value);
        rest = tac_slice_view(g, rest, axis, pad->before[axis], kept, 1);
    }
}

void tac_lower_gather(tac_compiler *c, const tac_group *group)
{
    const tac_node *node = tac_node_at(c, group->anchor);
    tac_index_params params = {.op = node->op, .axis = node->attrs.index.axis};
    tac_add_plain_step(c, group, &tac_kernel_gather, &params, sizeof params);
}

void tac_lower_scatter(tac_compiler *c, const tac_group *group)
{
    const tac_node *node = tac_node_at(c, group->anchor);
    tac_view result = tac_view_of(c, group->anchor);
    tac_add_copy(c, group, result, tac_view_of(c, node->inputs[0]));

    tac_index_params params = {node->op, node->attrs.index.axis,
                               tac_scatter_combiner(node->attrs.index.mode)};
    tac_draft *step = tac_add_step(c, group, &tac_kernel_scatter, &params, sizeof params);
    tac_add_updated(c, step, result);
    tac_add_source(c, step, tac_view_of(c, node->inputs[1]));
    tac_add_source(c, step, tac_view_of(c, node->inputs[2]));
}

void tac_lower_iota(tac_compiler *c, const tac_group *group)
{
    tac_draft *step = tac_add_plain_step(c, group, &tac_kernel_iota, NULL, 0);
    tac_add_size(c, step, tac_node_at(c, group->anchor)->attrs.start);
}
