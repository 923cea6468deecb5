/* Layout picks the memory order of each tensor, and which way each product's vectors run.
 *
 * Tensors that elementwise work, slices or depthwise layers tie together form a family, which is
 * either planar or channels-last: whichever the products around it reckon cheaper. Everything else
 * follows its input, so a transpose is never more than a view. Kernels take any strides, so a poor
 * choice here costs time and nothing else. */
#include "opt/lower.h"
#include "opt/products.h"

#include <math.h>

enum { PLANAR, CHANNELS_LAST };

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

/* Rough cycles for a product. */
typedef struct estimate {
    double vectors_along[2]; /* Indexed by the layout whose contiguous axis they follow. */
    double turn_input, turn_result;
    bool reads_any; /* With vectors along channels, it reads either layout nearly as quickly. */
} estimate;

static double waste(double count, int lanes)
{
    return count < 1 ? 1 : ceil(count / lanes) * lanes / count;
}

/* A transpose by blocks is some three times quicker than one by elements. */
static double cycles_to_turn(tac_compiler *c, const tac_shape *shape, int channel_axis)
{
    double elements = tac_typical_elements(c, shape);
    double channels = (double)tac_typical(c, shape->dims[channel_axis]);
    if (channels <= 1 || elements <= channels)
        return 0;
    return elements * (fmin(channels, elements / channels) >= c->kernels.map->lanes ? 0.5 : 1.5);
}

static estimate estimate_product(tac_compiler *c, tac_id id)
{
    const tac_shape *result = &tac_node_at(c, id)->shape;
    tac_product p = tac_as_product(c, id);
    const tac_shape *input = &tac_node_at(c, p.input)->shape;
    const int64_t *size = p.window.size;
    int lanes = c->kernels.map->lanes, last = result->rank - 1;
    double elements = tac_typical_elements(c, result),
           channels = (double)tac_typical(c, p.channels);
    double work = elements * (double)(tac_typical(c, p.rows) + 2) / (2 * lanes);

    double line = (double)tac_typical(c, result->dims[last]);
    if (result->rank > 3 && ((size[1] * size[2] == 1 && p.window.stride[2] == 1) || line == 1))
        line *= (double)tac_typical(c, result->dims[last - 1]);
    double lines = (double)(size[0] * size[1]), read = tac_typical_elements(c, input);
    double staging =
        p.window.stride[2] > 1
            ? read * lines * (double)size[2] / (double)(p.window.stride[1] * p.window.stride[2])
        : p.padded ? read * lines * (1.0 / lanes + 8 / fmax(line, 1)) * fmin(1, 256 / fmax(line, 1))
                   : 0;

    estimate e = {.turn_result = cycles_to_turn(c, result, p.channel_axis)};
    e.vectors_along[PLANAR] = work * waste(line, lanes) * (line <= lanes ? 1.3 : 1.1) + staging;
    e.vectors_along[CHANNELS_LAST] = work * waste(channels, lanes) * (channels <= lanes ? 1.15 : 1);
    e.reads_any = p.kind == TAC_CONV_DENSE;
    if (tac_suits_dot(c, &p)) {
        e.vectors_along[CHANNELS_LAST] = 1.4 * work + 5 * elements;
        e.reads_any = false;
    } else if (tac_suits_winograd(c, id)) {
        e.vectors_along[CHANNELS_LAST] *= 0.55;
        e.vectors_along[PLANAR] = INFINITY;
        e.reads_any = false;
    }
    if (p.channel_axis == last)
        e.vectors_along[PLANAR] = INFINITY;
    else
        e.turn_input =
            lines * cycles_to_turn(c, input, input->rank - result->rank + p.channel_axis);
    return e;
}

static double cycles_between(const estimate *e, int vectors, int input, int result)
{
    double turn_input =
        e->reads_any && vectors == CHANNELS_LAST ? 0.02 * e->vectors_along[vectors] : e->turn_input;
    return e->vectors_along[vectors] + (input != vectors ? turn_input : 0) +
           (result != vectors ? e->turn_result : 0);
}

static void weigh_families(tac_compiler *c, family *families)
{
    for (tac_id id = 1; id < c->g->node_count; id++) {
        if (!tac_is_product(tac_node_at(c, id)))
            continue;
        tac_product p = tac_as_product(c, id);
        estimate e = estimate_product(c, id);
        for (int layout = PLANAR;
             layout <= CHANNELS_LAST && p.channel_axis < tac_node_at(c, id)->shape.rank - 1;
             layout++) {
            if (p.kind != TAC_CONV_DENSE) {
                family_of(families, id)->cycles[layout] += e.vectors_along[layout];
                continue;
            }
            family_of(families, id)->cycles[layout] +=
                fmin(cycles_between(&e, PLANAR, PLANAR, layout),
                     cycles_between(&e, CHANNELS_LAST, CHANNELS_LAST, layout));
            family_of(families, p.input)->cycles[layout] +=
                fmin(cycles_between(&e, PLANAR, layout, PLANAR),
                     cycles_between(&e, CHANNELS_LAST, layout, CHANNELS_LAST));
        }
    }
    for (size_t i = 0; i < c->g->outputs.count; i++) {
        tac_id id = c->g->outputs.items[i].node;
        if (tac_node_at(c, id)->shape.rank > 2)
            family_of(families, id)->cycles[CHANNELS_LAST] +=
                cycles_to_turn(c, &tac_node_at(c, id)->shape, 1);
    }
}

static void row_major(uint8_t *order)
{
    for (uint8_t axis = 0; axis < TAC_MAX_RANK; axis++)
        order[axis] = axis;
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

static int layout_of(tac_compiler *c, const tac_view *view, int channel_axis)
{
    bool last = view->dims[channel_axis] != 1 &&
                tac_abs64(tac_typical(c, view->strides[channel_axis])) == 1;
    return last ? CHANNELS_LAST : PLANAR;
}

static void order_product(tac_compiler *c, tac_id id, const family *weighed, uint8_t *order)
{
    tac_product p = tac_as_product(c, id);
    int rank = tac_node_at(c, id)->shape.rank;
    if (p.channel_axis == rank - 1)
        return;
    int layout = weighed->cycles[CHANNELS_LAST] < weighed->cycles[PLANAR];
    if (layout == CHANNELS_LAST) {
        memmove(order + p.channel_axis, order + p.channel_axis + 1,
                (size_t)(rank - 1 - p.channel_axis));
        order[rank - 1] = (uint8_t)p.channel_axis;
    }
}

/* Which way a group's vectors run, given how its terms' inputs and its result lie. */
static void choose_vectors(tac_compiler *c, tac_group *group)
{
    double cycles[2] = {0, 0};
    for (size_t t = 0; t < group->head.terms.count; t++) {
        tac_id id = group->head.terms.items[t];
        tac_product p = tac_as_product(c, id);
        estimate e = estimate_product(c, id);
        e.turn_result *= t == 0;
        const tac_view *input = &c->facts[p.input].view, *result = &c->facts[group->anchor].view;
        int from = layout_of(c, input, input->rank - result->rank + p.channel_axis);
        for (int vectors = PLANAR; vectors <= CHANNELS_LAST; vectors++)
            cycles[vectors] +=
                cycles_between(&e, vectors, from, layout_of(c, result, p.channel_axis));
    }
    group->head.planar = cycles[PLANAR] < cycles[CHANNELS_LAST];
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

/* Tiles read and write only f32, so an f16 result that goes from one to the next is left so. */
static bool stays_wide(const tac_compiler *c, tac_id id)
{
    return c->facts[id].may_stay_wide && c->groups[c->facts[id].group].head.terms.count > 0 &&
           tac_pass_is_on(c, TAC_PASS_LAYOUT);
}

/* Gives the node the view that it would have if nothing were placed in anything else. */
static void lay_out(tac_compiler *c, tac_id id, family *families)
{
    const tac_node *node = tac_node_at(c, id);
    tac_facts *facts = &c->facts[id];
    row_major(facts->order);
    if (facts->is_alias) {
        facts->view = c->facts[node->inputs[0]].view;
        facts->is_copied = !tac_pass_is_on(c, TAC_PASS_COPY_ELISION) && tac_op_is_view(node->op);
        facts->is_copied |= !tac_apply_view(c->g, &facts->view, node);
        if (facts->is_copied)
            facts->view = tac_packed_view(c->g, 0, facts->view.dtype, &node->shape, NULL);
        order_like(c, &facts->view, facts->order);
        return;
    }

    if (tac_pass_is_on(c, TAC_PASS_LAYOUT)) {
        tac_id example = example_for(c, id);
        if (tac_is_product(node))
            order_product(c, id, family_of(families, id), facts->order);
        else if (example)
            order_like(c, &c->facts[example].view, facts->order);
    }
    tac_dtype stored = stays_wide(c, id) ? TAC_F32 : node->dtype;
    facts->view = tac_packed_view(c->g, 0, stored, &node->shape, facts->order);
    tac_view plain = tac_packed_view(c->g, 0, stored, &node->shape, NULL);
    c->changes += facts->escapes && !tac_same_view(&facts->view, &plain);
}

void tac_choose_layouts(tac_compiler *c)
{
    family *families = tac_scratch(c, c->g->node_count, sizeof *families);
    find_families(c, families);
    weigh_families(c, families);
    for (tac_id id = 1; id < c->g->node_count; id++)
        lay_out(c, id, families);
    for (size_t i = 1; i < c->group_count; i++)
        choose_vectors(c, &c->groups[i]);
}
