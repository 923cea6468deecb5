/* Copy elision gives every value its view.
 *
 * Going backwards, whatever would copy a value somewhere (an output, a state, a ring, a concat, a
 * pad, a slice destination, a loop's update or join) offers that place to the step that makes the
 * value. Going forwards, the rest get buffers, and aliases become views. Lowering later copies
 * whatever is not yet where it is wanted, so declining an offer is always safe. */
#include "opt/plan/moves.h"
#include "opt/plan/views.h"

/* Times count in half groups, so that a slice_assign can read its operand before it writes. */
#define NEVER UINT32_MAX

/* What comes with a place. */
typedef struct terms {
    uint32_t overwritten; /* By a slice_assign that shares its memory. */
    bool sized_by_data;   /* So the value is sure to fit only once such sizes have been checked. */
} terms;

typedef struct lifetime {
    uint32_t last_read; /* Of a root, through any alias. */
    terms place;
} lifetime;

static lifetime *find_lifetimes(tac_compiler *c)
{
    const tac_graph *g = c->g;
    lifetime *times = tac_scratch(c, g->node_count, sizeof *times);
    for (tac_id id = 1; id < g->node_count; id++) {
        const tac_node *node = tac_node_at(c, id);
        times[id].place.overwritten = NEVER;
        if (c->facts[id].is_result)
            times[c->facts[id].root].last_read = NEVER;
        for (uint32_t i = 0; i < node->input_count; i++) {
            uint32_t *last = &times[c->facts[node->inputs[i]].root].last_read;
            uint32_t now = 2 * c->facts[id].group + (node->op != TAC_OP_SLICE_ASSIGN || i > 0);
            now = tac_op_is(node->op, TAC_ENTERS_LOOP) ? NEVER : now;
            *last = now > *last ? now : *last;
        }
    }
    return times;
}

static int innermost_axis(tac_compiler *c, const tac_view *view)
{
    int innermost = -1;
    for (int axis = 0; axis < view->rank; axis++)
        if (view->dims[axis] != 1 &&
            (innermost < 0 || tac_abs64(tac_typical(c, view->strides[axis])) <=
                                  tac_abs64(tac_typical(c, view->strides[innermost]))))
            innermost = axis;
    return innermost;
}

static bool joins_by_cursor(const tac_compiler *c, tac_id id)
{
    tac_op op = tac_node_at(c, id)->op;
    return (op == TAC_OP_LOOP_JOIN || op == TAC_OP_LOOP_ASSEMBLE) && !tac_runs_on_machine(c, id);
}

/* Whether the node is made as often as a place in the region is filled. A join is whole only
 * outside its loop. */
static bool keeps_pace(const tac_compiler *c, tac_id id, uint32_t region)
{
    uint32_t loop = c->regions[c->facts[id].region].loop;
    return (joins_by_cursor(c, id) ? c->loops[loop].outer : loop) == c->regions[region].loop;
}

/* Whether a view can be worked out only once some size has been measured. */
static bool awaits_data(const tac_compiler *c, const tac_view *view)
{
    bool awaits = tac_is_from_data(c->g, view->offset);
    for (int axis = 0; axis < view->rank; axis++)
        awaits |= tac_is_from_data(c->g, view->strides[axis]);
    return awaits;
}

static bool is_sized_by_data(const tac_compiler *c, tac_id id)
{
    const tac_shape *shape = &tac_node_at(c, id)->shape;
    bool is_sized = false;
    for (int axis = 0; axis < shape->rank; axis++)
        is_sized |= tac_is_from_data(c->g, shape->dims[axis]);
    return is_sized;
}

static void offer(tac_compiler *c, lifetime *times, tac_id id, tac_view place, uint32_t region,
                  terms given)
{
    if (times[c->facts[id].root].last_read > given.overwritten)
        return;
    bool shared = false;
    for (; !c->facts[id].placed; id = tac_node_at(c, id)->inputs[0]) {
        tac_facts *facts = &c->facts[id];
        tac_view before = place;
        shared |= facts->readers > 1;
        if (facts->is_alias && !tac_undo_view(c->g, &before, tac_node_at(c, id)))
            return;
        if (facts->is_alias && !facts->is_copied) {
            place = before;
            given.sized_by_data |= is_sized_by_data(c, id);
            continue;
        }
        if (!keeps_pace(c, id, region) || (facts->region != region && awaits_data(c, &place)))
            return;
        if (given.sized_by_data &&
            c->regions[facts->region].measures_before < c->regions[region].measures_before)
            return;
        /* Other readers would suffer from an order that was not chosen for them. */
        if (shared && innermost_axis(c, &place) != innermost_axis(c, &facts->view))
            return;
        facts->view = place;
        facts->placed = true;
        times[id].place = given;
        c->changes++;
        return;
    }
}

static void give_buffer(tac_compiler *c, tac_id id)
{
    const tac_node *node = tac_node_at(c, id);
    tac_facts *facts = &c->facts[id];
    if (facts->placed)
        return;
    tac_base base = {.kind = TAC_BASE_ARENA,
                     .name = node->name ? node->name : tac_op_name(node->op),
                     .node = id};
    tac_shape room = node->shape;
    for (int axis = 0; facts->line_room && axis < room.rank; axis++) {
        if (!tac_dim_is_fixed(room.dims[axis])) {
            base.slack_after = room.dims[axis];
            room.dims[axis] = facts->line_room;
        }
    }
    tac_dim count =
        tac_dim_add(c->g, tac_element_count(c->g, &room), facts->line_room ? TAC_MOST_LANES : 0);
    base.bytes = tac_dim_mul(c->g, count, facts->view.item);
    facts->view.base = tac_add_base(c, base);
    facts->placed = true;
}

/* Once nothing more can be offered to the node. */
static void settle(tac_compiler *c, tac_id id)
{
    tac_facts *facts = &c->facts[id];
    give_buffer(c, id);
    if (joins_by_cursor(c, id) && !facts->next.base)
        facts->next = tac_add_cursor(c, id, facts->view);
}

static void offer_ports(tac_compiler *c, lifetime *times)
{
    const tac_graph *g = c->g;
    uint32_t last = (uint32_t)c->region_count - 1;
    const terms lasting = {.overwritten = NEVER};
    for (const tac_port *state = g->states.items; state < g->states.items + g->states.count;
         state++)
        if (state->next)
            offer(c, times, state->next, c->facts[state->node].next, last, lasting);
    for (size_t i = 0; i < g->outputs.count; i++)
        offer(c, times, g->outputs.items[i].node, c->program->arguments[i].view, last, lasting);
}

static void offer_places(tac_compiler *c)
{
    lifetime *times = find_lifetimes(c);
    offer_ports(c, times);
    for (tac_id id = c->g->node_count - 1; id > 0; id--) {
        const tac_node *node = tac_node_at(c, id);
        size_t count = tac_part_count(c, id);
        if (count > 0)
            settle(c, id);
        terms given = times[id].place;
        if (node->op == TAC_OP_SLICE_ASSIGN)
            given.overwritten = 2 * c->facts[id].group;
        given.sized_by_data |= is_sized_by_data(c, id);
        tac_dim at = 0;
        for (size_t i = 0; i < count; i++)
            offer(c, times, tac_part_at(c, id, i), tac_next_part(c, id, i, &at),
                  c->facts[id].region, given);
    }
}

static void view_alias(tac_compiler *c, tac_id id)
{
    const tac_node *node = tac_node_at(c, id);
    tac_facts *facts = &c->facts[id];
    tac_view view = c->facts[node->inputs[0]].view;
    if (!facts->is_copied && tac_apply_view(c->g, &view, node)) {
        facts->view = view;
        c->changes++;
        return;
    }
    if (!facts->is_copied) /* Its input was placed where it cannot be reshaped. */
        facts->view = tac_packed_view(c->g, 0, view.dtype, &node->shape, NULL);
    facts->is_copied = true;
    give_buffer(c, id);
    int64_t group = tac_max64(c->facts[facts->root].group, c->regions[facts->region].first_group);
    tac_push_id(c, &c->groups[group].copies, id);
}

void tac_place_values(tac_compiler *c)
{
    for (tac_id id = 1; id < c->g->node_count; id++) {
        const tac_node *node = tac_node_at(c, id);
        tac_facts *facts = &c->facts[id];
        if (node->op != TAC_OP_CONSTANT)
            continue;
        tac_base base = {.kind = TAC_BASE_CONSTANT, .data = node->attrs.constant.data, .node = id};
        base.bytes = tac_element_count(c->g, &node->shape) * facts->view.item;
        facts->view.base = tac_add_base(c, base);
        facts->placed = true;
    }
    if (tac_pass_is_on(c, TAC_PASS_COPY_ELISION))
        offer_places(c);
    for (tac_id id = 1; id < c->g->node_count; id++) {
        if (c->facts[id].is_alias)
            view_alias(c, id);
        else if (tac_node_at(c, id)->op == TAC_OP_LOOP_EACH && !tac_runs_on_machine(c, id))
            c->facts[id].view =
                tac_add_cursor(c, id, tac_view_of(c, tac_node_at(c, id)->inputs[1]));
        else if (c->facts[id].escapes)
            settle(c, id);
    }
}
