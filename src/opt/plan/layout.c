/* Layout picks the memory order of each tensor.
 *
 * Tensors that elementwise work, slices or depthwise layers tie together form a family, which is
 * either planar or channels-last: whichever the products around it reckon cheaper. Everything else
 * follows its input, so a transpose is never more than a view. Kernels take any strides, so a poor
 * choice here costs time and nothing else. */
#include "opt/plan/products.h"
#include "opt/plan/views.h"

enum { FEW_LINES = 64, SHORT_LINE = 1024 };

typedef struct family {
    tac_id parent;
    double cycles[2];
} family;

static family *family_of(family *families, tac_id id)
{
    while (families[id].parent) {
        tac_id parent = families[id].parent;
        families[id].parent = families[parent].parent ? families[parent].parent : parent;
        id = parent;
    }
    return &families[id];
}

static bool follows_inputs(const tac_compiler *c, tac_id id)
{
    const tac_node *node = tac_node_at(c, id);
    if (tac_is_product(node))
        return tac_as_product(c, id).kind != TAC_CONV_DENSE;
    return tac_op_is_elementwise(node->op) || node->op == TAC_OP_SLICE ||
           tac_op_is(node->op, TAC_KEEPS_ORDER);
}

static void find_families(const tac_compiler *c, family *families)
{
    for (tac_id id = 1; id < c->g->node_count; id++) {
        const tac_node *node = tac_node_at(c, id);
        bool elementwise = tac_op_is_elementwise(node->op);
        uint32_t count = elementwise || node->op == TAC_OP_CONCAT ? node->input_count : 1;
        for (uint32_t i = 0; follows_inputs(c, id) && i < count; i++) {
            family *ours = family_of(families, id), *theirs = family_of(families, node->inputs[i]);
            bool whole = !elementwise ||
                         tac_same_shape(&node->shape, &tac_node_at(c, node->inputs[i])->shape);
            if (whole && ours != theirs && !tac_views_constant(c, node->inputs[i]))
                ours->parent = (tac_id)(theirs - families);
        }
    }
}

/* Integer kernels work along channels alone. */
static void weigh_codes(tac_compiler *c, family *families, tac_id id)
{
    tac_product product = tac_as_product(c, id);
    tac_id ends[] = {product.input, id};
    for (size_t i = 0; i < TAC_COUNT(ends) && !tac_is_matmul(tac_node_at(c, id)); i++) {
        const tac_shape *shape = &tac_node_at(c, ends[i])->shape;
        family_of(families, ends[i])->cycles[TAC_CHANNELS_FIRST] += tac_cycles_to_turn(
            &c->kernels, tac_typical_elements(c, shape), tac_typical(c, shape->dims[1]));
    }
}

static void weigh_families(tac_compiler *c, family *families)
{
    for (tac_id id = 1; id < c->g->node_count; id++) {
        if (tac_is_on_codes(tac_node_at(c, id)))
            weigh_codes(c, families, id);
        if (!tac_is_product(tac_node_at(c, id)))
            continue;
        tac_conv_problem p = tac_conv_problem_of(c, id);
        family *result = family_of(families, id);
        family *input = family_of(families, tac_as_product(c, id).input);
        for (int layout = TAC_CHANNELS_FIRST; layout <= TAC_CHANNELS_LAST && !p.only_channels_last;
             layout++) {
            if (follows_inputs(c, id)) {
                result->cycles[layout] += tac_conv_cycles(&c->kernels, &p, layout, layout);
            } else {
                result->cycles[layout] += tac_conv_cycles(&c->kernels, &p, -1, layout);
                input->cycles[layout] += tac_conv_cycles(&c->kernels, &p, layout, -1);
            }
        }
    }
    for (size_t i = 0; i < c->g->outputs.count; i++) {
        tac_id id = c->g->outputs.items[i].node;
        const tac_shape *shape = &tac_node_at(c, id)->shape;
        if (shape->rank > 2)
            family_of(families, id)->cycles[TAC_CHANNELS_LAST] += tac_cycles_to_turn(
                &c->kernels, tac_typical_elements(c, shape), tac_typical(c, shape->dims[1]));
    }
}

/* By falling stride. An axis with no stride stays just inside the axis before it. */
static void order_like(tac_compiler *c, const tac_view *view, uint8_t *order)
{
    int64_t strides[TAC_MAX_RANK];
    for (int axis = 0; axis < view->rank; axis++) {
        strides[axis] = view->strides[axis] != 0 ? tac_abs64(tac_typical(c, view->strides[axis]))
                        : axis > 0               ? strides[axis - 1]
                                                 : INT64_MAX;
        int at = axis;
        for (; at > 0 && strides[order[at - 1]] < strides[axis]; at--)
            order[at] = order[at - 1];
        order[at] = (uint8_t)axis;
    }
}

static void order_product(tac_compiler *c, tac_id id, const family *weighed, uint8_t *order)
{
    tac_product p = tac_as_product(c, id);
    int rank = tac_node_at(c, id)->shape.rank;
    if (tac_is_on_codes(tac_node_at(c, id)) ||
        weighed->cycles[TAC_CHANNELS_LAST] < weighed->cycles[TAC_CHANNELS_FIRST]) {
        memmove(order + p.channel_axis, order + p.channel_axis + 1,
                (size_t)(rank - 1 - p.channel_axis));
        order[rank - 1] = (uint8_t)p.channel_axis;
    }
}

/* Each turn's result lies together, in the order that it is made in. */
static void order_by_turn(const tac_compiler *c, const tac_node *join, uint8_t *order)
{
    const uint8_t *made = c->facts[join->inputs[1]].order;
    for (int level = 1; level < join->shape.rank; level++)
        order[level] = made[level - 1] + 1;
}

/* Between the steps of a strip, planes need no shuffles and a mask no spreading. That is lost if
 * the strip must end as pixels of three or four channels. */
static bool suits_planes(const tac_compiler *c, tac_id id)
{
    const tac_ids *body = &c->loops[c->facts[id].loop].body;
    bool is_strip = false;
    for (size_t i = 0; tac_node_at(c, id)->op == TAC_OP_YUV && i < body->count; i++) {
        const tac_node *node = tac_node_at(c, body->items[i]);
        if (node->op != TAC_OP_LOOP_ASSEMBLE)
            continue;
        tac_dim channels = node->shape.dims[node->shape.rank - 1];
        if (channels == 3 || channels == 4)
            return false;
        is_strip = true;
    }
    return is_strip;
}

static void order_as_planes(const tac_resize_attrs *yuv, uint8_t *order)
{
    order[1] = (uint8_t)tac_min64(yuv->axes[0], yuv->axes[1]);
    order[2] = (uint8_t)tac_max64(yuv->axes[0], yuv->axes[1]);
    order[0] = (uint8_t)(3 - order[1] - order[2]);
}

/* The input whose order a node should take, or 0: the largest that is not constant. */
static tac_id example_for(tac_compiler *c, tac_id id)
{
    const tac_node *node = tac_node_at(c, id);
    tac_id anchor = c->groups[c->facts[id].group].anchor, best = 0;
    if (anchor && anchor < id && tac_same_shape(&tac_node_at(c, anchor)->shape, &node->shape))
        return anchor;
    bool any = tac_op_is_elementwise(node->op) || node->op == TAC_OP_CONCAT;
    uint32_t count = any ? node->input_count : tac_op_is(node->op, TAC_KEEPS_ORDER);
    double most = 0;
    for (uint32_t i = 0; i < count; i++) {
        const tac_shape *shape = &tac_node_at(c, node->inputs[i])->shape;
        double elements = tac_typical_elements(c, shape);
        if (shape->rank == node->shape.rank && elements > most &&
            !tac_views_constant(c, node->inputs[i])) {
            best = node->inputs[i];
            most = elements;
        }
    }
    return best;
}

int tac_line_axis(const tac_compiler *c, tac_id id)
{
    const tac_shape *shape = &tac_node_at(c, id)->shape;
    for (int level = shape->rank - 1; level >= 0; level--)
        if (shape->dims[c->facts[id].order[level]] != 1)
            return c->facts[id].order[level];
    return -1;
}

/* Where a stream's block has a few short lines along time, each gets room for the longest block.
 * Then no stride changes with the block's size, but that a single frame is packed. */
static void give_lines_room(tac_compiler *c, tac_id id)
{
    tac_graph *g = c->g;
    tac_facts *facts = &c->facts[id];
    tac_shape room = tac_node_at(c, id)->shape;
    int axis = tac_line_axis(c, id);
    if (!c->options.streaming || axis < 0 || !tac_pass_is_on(c, TAC_PASS_LAYOUT))
        return;
    tac_dim *line = &room.dims[axis], length = *line;
    int64_t longest = tac_greatest(c, length);
    *line = 1;
    tac_dim lines = tac_element_count(g, &room);
    if (tac_dim_is_fixed(length) || longest < 2 || longest > SHORT_LINE ||
        !tac_dim_is_fixed(lines) || lines > FEW_LINES)
        return;

    facts->line_room = tac_round_up(longest, TAC_MOST_LANES);
    *line = tac_dim_clamp(g, tac_dim_mul(g, tac_dim_sub(g, length, 1), facts->line_room), 1,
                          facts->line_room);
    tac_view spaced = tac_packed_view(g, 0, facts->view.dtype, &room, facts->order);
    memcpy(facts->view.strides, spaced.strides, sizeof spaced.strides);
}

/* Of an alias that needs memory of its own. A reshape that only merges axes keeps their order, each
 * going by its innermost part, so that a shuffle of channels leaves them where they were. */
static tac_view copy_of_alias(tac_compiler *c, const tac_node *node, const tac_view *source)
{
    tac_view plain = tac_packed_view(c->g, 0, source->dtype, &node->shape, NULL), parts = plain;
    int own = 0;
    for (int axis = 0; axis < plain.rank; axis++) {
        parts.strides[axis] = 0;
        for (tac_dim size = 1; size != plain.dims[axis]; own++) {
            if (own == source->rank || node->op != TAC_OP_RESHAPE)
                return plain;
            size = tac_dim_mul(c->g, size, source->dims[own]);
            int64_t stride = tac_abs64(tac_typical(c, source->strides[own]));
            if (stride != 0 && (parts.strides[axis] == 0 || stride < parts.strides[axis]))
                parts.strides[axis] = stride;
        }
    }
    uint8_t order[TAC_MAX_RANK];
    order_like(c, &parts, order);
    tac_view kept = tac_packed_view(c->g, 0, source->dtype, &node->shape, order), undone = kept;
    return tac_pass_is_on(c, TAC_PASS_LAYOUT) && tac_undo_view(c->g, &undone, node) ? kept : plain;
}

/* Gives the node the view that it would have if nothing were placed in anything else. */
static void lay_out(tac_compiler *c, tac_id id, family *families)
{
    const tac_node *node = tac_node_at(c, id);
    tac_facts *facts = &c->facts[id];
    for (uint8_t axis = 0; axis < TAC_MAX_RANK; axis++)
        facts->order[axis] = axis;
    if (node->op == TAC_OP_LOOP_EACH) {
        facts->view = tac_first_row(tac_view_of(c, node->inputs[1]));
        order_like(c, &facts->view, facts->order);
        return;
    }
    if (facts->is_alias) {
        facts->view = c->facts[node->inputs[0]].view;
        facts->is_copied = !tac_pass_is_on(c, TAC_PASS_COPY_ELISION) && tac_op_is_view(node->op);
        facts->is_copied |= !tac_apply_view(c->g, &facts->view, node);
        if (facts->is_copied)
            facts->view = copy_of_alias(c, node, &c->facts[node->inputs[0]].view);
        order_like(c, &facts->view, facts->order);
        return;
    }

    if (tac_pass_is_on(c, TAC_PASS_LAYOUT)) {
        tac_id example = example_for(c, id);
        if (tac_is_product(node) || tac_is_on_codes(node))
            order_product(c, id, family_of(families, id), facts->order);
        else if (node->op == TAC_OP_LOOP_JOIN)
            order_by_turn(c, node, facts->order);
        else if (node->op == TAC_OP_LOOP_ASSEMBLE)
            order_like(c, &c->facts[node->inputs[1]].view, facts->order);
        else if (suits_planes(c, id))
            order_as_planes(&node->attrs.resize, facts->order);
        else if (example)
            order_like(c, &c->facts[example].view, facts->order);
    }
    tac_dtype stored = facts->stored;
    facts->view = tac_packed_view(c->g, 0, stored, &node->shape, facts->order);
    tac_view plain = tac_packed_view(c->g, 0, stored, &node->shape, NULL);
    c->changes += facts->escapes && !tac_same_view(&facts->view, &plain);
    give_lines_room(c, id);
}

void tac_choose_layouts(tac_compiler *c)
{
    family *families = tac_scratch(c, c->g->node_count, sizeof *families);
    find_families(c, families);
    weigh_families(c, families);
    tac_bound_by_piece(c, true);
    for (tac_id id = 1; id < c->g->node_count; id++)
        lay_out(c, id, families);
    tac_bound_by_piece(c, false);
}
