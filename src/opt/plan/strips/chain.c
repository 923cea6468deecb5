/* Finds a chain by walking back from its last node. A node joins if it is large, can be cut, and is
 * read only by members, which need much the same part of it. */
#include "opt/plan/strips/chain.h"

#include "graph/ops/operators.h"

#include <math.h>

double tac_strip_bytes(tac_compiler *c, tac_id id, const tac_strip *strip)
{
    const tac_node *node = tac_node_at(c, id);
    double bytes = tac_item_size(node->dtype);
    for (int axis = 0; axis < node->shape.rank; axis++) {
        tac_dim size = node->shape.dims[axis];
        int64_t most = tac_greatest(c, size);
        bool is_cut = false;
        for (int i = 0; strip && i < TAC_STRIP_DIRECTIONS; i++) {
            if (strip->spans[i].axis == axis) {
                most = tac_min64(most, tac_typical(c, strip->spans[i].count));
                is_cut = true;
            }
        }
        bytes *= (double)(strip && !is_cut ? tac_typical(c, size) : most);
    }
    return bytes;
}

int tac_resized_place(const tac_node *node, int axis)
{
    for (int place = 0; place < node->attrs.resize.axis_count; place++)
        if (node->attrs.resize.axes[place] == axis)
            return place;
    return -1;
}

static bool can_make_strip(const tac_chain *chain, tac_id id, const tac_strip *strip)
{
    tac_value value = tac_value_at(chain->c->g, id);
    const tac_node *node = tac_node_of(value);
    if (chain->nesting->loops[id] || tac_op_is(node->op, TAC_PRODUCT) ||
        tac_has_size_from_data(value.graph, node))
        return false;
    bool is_cut = false;
    for (const tac_span_of_axis *s = strip->spans; s < strip->spans + TAC_STRIP_DIRECTIONS; s++) {
        if (s->axis < 0)
            continue;
        is_cut = true;
        if (tac_op_is(tac_op_of(value), TAC_RESAMPLES)
                ? tac_resized_place(tac_node_of(value), s->axis) < 0 &&
                      tac_op_of(value) == TAC_OP_YUV
                : !tac_can_cut(value, s->axis, (tac_axis_range){s->start, s->count, 1}))
            return false;
    }
    return is_cut;
}

/* On every grid but a region's, output i lies among the inputs from i * ratio - 1 up to
 * (i + 1) * ratio. At an edge, all of a window's taps may lie on one side of that. */
static tac_span_of_axis under_resize(tac_value resize, tac_span_of_axis span)
{
    tac_graph *g = resize.graph;
    const tac_node *node = tac_node_of(resize);
    const tac_resize_attrs *attrs = &node->attrs.resize;
    int place = tac_resized_place(node, span.axis);
    if (place < 0)
        return span;
    if (node->op == TAC_OP_YUV || node->inputs[TAC_RESIZE_REGION] || attrs->scales[place] != 0 ||
        attrs->grid == TAC_GRID_CROP_AND_RESIZE)
        return (tac_span_of_axis){.axis = -1};

    tac_sampling how = tac_sampling_of(node, place);
    tac_dim inputs = tac_dim_of(tac_operand(resize, 0), span.axis);
    tac_dim margins = tac_dim_add(g, attrs->before[place], attrs->after[place]);
    tac_dim outputs = tac_dim_max(g, tac_dim_sub(g, node->shape.dims[span.axis], margins), 1);
    tac_dim stretch = tac_filter_stretches(&how) ? tac_dim_div(g, inputs, outputs) : 0;
    tac_dim reach = tac_dim_add(g, tac_dim_mul(g, stretch, tac_filter_width(how.filter)),
                                tac_filter_width(how.filter) + 2);
    tac_dim first = tac_dim_mul(g, tac_dim_sub(g, span.start, attrs->before[place]), inputs);
    span.start = tac_dim_sub(g, tac_dim_div(g, first, outputs), reach);
    span.count = tac_dim_add(g, tac_dim_div(g, tac_dim_mul(g, span.count, inputs), outputs),
                             tac_dim_mul(g, reach, 2));
    /* A strip that is all margin needs nothing, but is given something. */
    span.start =
        tac_dim_clamp(g, span.start, tac_dim_sub(g, 1, span.count), tac_dim_sub(g, inputs, 1));
    return span;
}

static tac_span_of_axis span_beneath(tac_value value, tac_span_of_axis span, uint32_t operand)
{
    tac_graph *g = value.graph;
    tac_op op = tac_op_of(value);
    tac_axis_range range = {span.start, span.count, 1};
    if (tac_op_is(op, TAC_RESAMPLES))
        return operand == 0 ? under_resize(value, span) : (tac_span_of_axis){.axis = -1};
    if (op == TAC_OP_SLICE) {
        range = tac_compose_ranges(g, tac_box_of(value).ranges[span.axis], range);
        tac_dim last = tac_dim_mul(g, tac_dim_sub(g, range.count, 1), tac_abs64(range.step));
        return (tac_span_of_axis){span.axis,
                                  range.step > 0 ? range.start : tac_dim_sub(g, range.start, last),
                                  tac_dim_add(g, last, 1)};
    }
    if (op == TAC_OP_FILTER)
        range = tac_under_filter(value, span.axis, range);
    return (tac_span_of_axis){tac_matching_axis(value, span.axis, operand), range.start,
                              range.count};
}

static tac_strip strip_beneath(tac_value value, const tac_strip *strip, uint32_t operand)
{
    tac_strip beneath = *strip;
    for (tac_span_of_axis *s = beneath.spans; s < beneath.spans + TAC_STRIP_DIRECTIONS; s++)
        if (s->axis >= 0)
            *s = span_beneath(value, *s, operand);
    return beneath;
}

/* Widens `span` to hold the other. False unless they keep the same short distance apart. */
static bool unite(tac_graph *g, tac_span_of_axis *span, tac_span_of_axis other)
{
    enum { NEAR = TAC_WIDEST_FILTER };
    if (span->axis < 0 || span->axis != other.axis)
        return span->axis == other.axis;
    tac_dim shift = tac_dim_sub(g, other.start, span->start);
    tac_dim excess = tac_dim_add(g, shift, tac_dim_sub(g, other.count, span->count));
    if (!tac_dim_is_fixed(shift) || !tac_dim_is_fixed(excess) || tac_abs64(shift) > NEAR)
        return false;
    span->start = tac_dim_add(g, span->start, tac_min64(shift, 0));
    span->count = tac_dim_add(g, span->count, tac_max64(excess, 0) - tac_min64(shift, 0));
    return true;
}

static void need(tac_chain *chain, tac_id id, const tac_strip *strip)
{
    tac_member *member = &chain->members[id];
    if (!member->reads && !member->is_result)
        member->needed = *strip;
    for (int i = 0; i < TAC_STRIP_DIRECTIONS; i++)
        member->clashes |= !unite(chain->c->g, &member->needed.spans[i], strip->spans[i]);
    chain->first = id < chain->first ? id : chain->first;
}

static tac_dim half_of(tac_graph *g, tac_dim size)
{
    return tac_dim_div(g, tac_dim_add(g, size, 1), 2);
}

/* An output of the lead's size, or like a plane of chroma beside it, is made in the same turns. */
static void try_as_result(tac_chain *chain, tac_id id, tac_strip strip)
{
    tac_graph *g = chain->c->g;
    const tac_shape *own = &g->nodes[id].shape, *lead = &g->nodes[chain->lead].shape;
    if (id > chain->lead || own->rank != lead->rank || chain->members[id].is_result)
        return;
    for (tac_span_of_axis *s = strip.spans; s < strip.spans + TAC_STRIP_DIRECTIONS; s++) {
        if (s->axis < 0 || own->dims[s->axis] == lead->dims[s->axis])
            continue;
        tac_dim_kind kind =
            lead->dims[s->axis] == half_of(g, own->dims[s->axis]) ? TAC_DIM_MUL : TAC_DIM_DIV;
        if (kind == TAC_DIM_DIV && own->dims[s->axis] != half_of(g, lead->dims[s->axis]))
            return;
        s->start = tac_dim_apply(g, kind, s->start, 2);
        s->count = tac_dim_apply(g, kind, s->count, 2);
    }
    need(chain, id, &strip);
    chain->members[id].own = strip;
    chain->members[id].is_result = true;
}

static bool joins(const tac_chain *chain, tac_id id)
{
    const tac_member *member = &chain->members[id];
    const tac_link *link = &chain->links[id];
    bool is_ours = member->reads == link->readers && (member->is_result || !link->is_port);
    if (member->clashes ||
        !(is_ours || id == chain->lead || (link->is_cheap && !member->is_result)))
        return false;
    /* What is small comes along only between a result and something larger. */
    bool is_large = tac_strip_bytes(chain->c, id, NULL) > TAC_SMALL_IMAGE_BYTES;
    chain->members[id].is_past_large = member->is_past_large || is_large;
    return (is_large || !member->is_past_large) && can_make_strip(chain, id, &member->needed);
}

/* Foresees fusion and copy elision, enough to tell whether strips would save anything. */
static bool shares_step(const tac_chain *chain, tac_id reader, tac_id id)
{
    const tac_node *node = tac_node_at(chain->c, id), *user = tac_node_at(chain->c, reader);
    if (tac_op_is(user->op, TAC_MOVES))
        return !chain->members[reader].is_stored && user->op != TAC_OP_SLICE &&
               user->op != TAC_OP_BROADCAST;
    return tac_op_is_elementwise(user->op) && tac_same_shape(&node->shape, &user->shape) &&
           (tac_op_is_elementwise(node->op) || tac_op_is(node->op, TAC_HOSTS_EPILOGUE));
}

static void add_member(tac_chain *chain, tac_id id)
{
    tac_value value = tac_value_at(chain->c->g, id);
    const tac_node *node = tac_node_of(value);
    tac_member *member = &chain->members[id];
    member->is_member = true;
    if (tac_op_is(node->op, TAC_HOSTS_EPILOGUE) && member->step) {
        member->is_stored |= chain->members[member->step].is_hosted;
        chain->members[member->step].is_hosted = true;
    }
    member->is_stored &= !member->is_result;
    if (member->is_stored || member->is_result || !member->step || tac_op_is(node->op, TAC_MOVES))
        member->step = tac_op_is_elementwise(node->op) ? id : 0;
    chain->saves |= member->is_stored && member->is_past_large && !tac_op_is_view(node->op);
    chain->has_filter |= node->op == TAC_OP_FILTER;

    for (uint32_t i = 0; i < node->input_count; i++) {
        tac_member *operand = &chain->members[node->inputs[i]];
        if (!node->inputs[i])
            continue;
        tac_strip strip = strip_beneath(value, &member->needed, i);
        /* A resize takes a strip through a view that must never be copied. */
        operand->clashes |=
            node->op == TAC_OP_RESIZE && !tac_pass_is_on(chain->c, TAC_PASS_COPY_ELISION);
        need(chain, node->inputs[i], &strip);
        operand->is_stored |= !shares_step(chain, id, node->inputs[i]) ||
                              (operand->reads && operand->step != member->step);
        operand->step = member->step;
        operand->is_past_large |= member->is_past_large;
        operand->reads++;
        operand->last_reader = operand->last_reader ? operand->last_reader : id;
    }
}

/* A view holds all of what it views. */
static void weigh(tac_chain *chain)
{
    tac_compiler *c = chain->c;
    double held = 0, made = 0;
    for (tac_id id = chain->first; id <= chain->lead; id++) {
        tac_member *member = &chain->members[id];
        if (!member->is_member)
            continue;
        const tac_node *node = tac_node_at(c, id);
        bool is_view = tac_op_is_view(node->op);
        double bytes = is_view ? 0 : tac_strip_bytes(c, id, &member->needed);
        made += bytes;
        if (is_view && chain->members[node->inputs[0]].is_member)
            bytes = tac_strip_bytes(c, node->inputs[0], &chain->members[node->inputs[0]].needed);
        if (member->last_reader && (member->is_stored || member->is_result)) {
            chain->members[member->last_reader].freed += bytes;
            held += bytes;
        }
        chain->bytes = fmax(chain->bytes, held);
        held -= member->freed;
    }
    chain->work = made / tac_strip_bytes(c, chain->lead, &chain->members[chain->lead].own);
}

void tac_trace_chain(tac_chain *chain, tac_id lead, const tac_strip *strip)
{
    const tac_graph *g = chain->c->g;
    memset(chain->members + chain->first, 0,
           (chain->lead - chain->first + 1) * sizeof *chain->members);
    *chain = (tac_chain){chain->c,       chain->nesting, chain->links,
                         chain->members, .first = lead,  .lead = lead};
    try_as_result(chain, lead, *strip);
    for (size_t i = 0; chain->links[lead].is_port && i < g->outputs.count; i++)
        try_as_result(chain, g->outputs.items[i].node, *strip);
    for (tac_id id = lead; id >= chain->first; id--)
        if ((chain->members[id].reads || chain->members[id].is_result) && joins(chain, id))
            add_member(chain, id);
    weigh(chain);
}
