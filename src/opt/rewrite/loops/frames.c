/* Turns what lies between tac_each_frame and tac_join_frames into a loop, which carries the states
 * that move on with each frame.
 *
 * One loop will not do if the frames are split again from one of its results, or if work outside
 * reads one of its states. Then each stretch of work on a frame has a loop, a last one moves the
 * states on, and the stream must be cut into pieces of at most one turn. */
#include "graph/compose/compose.h"
#include "opt/rewrite/nodes.h"
#include "opt/rewrite/passes.h"

typedef struct flow {
    bool from_frame, from_state;
    bool needed_outside;
    uint32_t stage; /* Odd in a loop. */
    tac_value now;
} flow;

typedef struct converter {
    tac_graph *g;
    const tac_frame_loop *frames;
    flow *flows; /* Of the nodes before `end`. */
    tac_id end;
    tac_value *loops; /* By half the stage, each with its updates so far. */
} converter;

static tac_value add_part(tac_op op, tac_value loop, tac_value operand)
{
    return tac_emit(loop.graph, (tac_node){.op = op}, TAC_VALUES(loop, operand));
}

/* Returns whether work outside reads a state of the frames. */
static bool trace_flow(const converter *v)
{
    const tac_graph *g = v->g;
    flow *flows = v->flows;
    for (size_t i = 0; i < g->outputs.count; i++)
        flows[g->outputs.items[i].node].needed_outside = true;
    for (size_t i = 0; i < g->states.count; i++) {
        flows[g->states.items[i].node].from_state = v->frames->owns_state[i];
        flows[g->states.items[i].next].needed_outside |= !v->frames->owns_state[i];
    }
    for (tac_id id = 1; id < v->end; id++) {
        const tac_node *node = &g->nodes[id];
        flows[id].from_frame = node->op == TAC_OP_EACH_FRAME;
        for (uint32_t i = 0; i < node->input_count && node->op != TAC_OP_JOIN_FRAMES; i++) {
            flows[id].from_frame |= flows[node->inputs[i]].from_frame;
            flows[id].from_state |= flows[node->inputs[i]].from_state;
        }
    }
    bool is_read = false;
    for (tac_id id = v->end - 1; id > 0; id--) {
        const tac_node *node = &g->nodes[id];
        bool is_outside = flows[id].needed_outside && node->op != TAC_OP_JOIN_FRAMES;
        for (uint32_t i = 0; i < node->input_count; i++)
            flows[node->inputs[i]].needed_outside |= is_outside || node->op == TAC_OP_EACH_FRAME;
        is_read |= flows[id].from_state && flows[id].needed_outside;
    }
    return is_read;
}

/* Returns the last. */
static uint32_t find_stages(const converter *v, bool carries_states)
{
    uint32_t last = 0;
    for (tac_id id = 1; id < v->end; id++) {
        const tac_node *node = &v->g->nodes[id];
        flow *f = &v->flows[id];
        f->stage = 0;
        for (uint32_t i = 0; i < node->input_count; i++)
            f->stage = (uint32_t)tac_max64(f->stage, v->flows[node->inputs[i]].stage);
        if (node->op == TAC_OP_JOIN_FRAMES)
            f->stage = (f->stage | 1) + 1;
        else
            f->stage |= f->from_frame || (f->from_state && carries_states);
        last = (uint32_t)tac_max64(last, f->stage);
    }
    return last;
}

/* The node's value, for a reader in that stage. */
static tac_value value_in(const converter *v, tac_id id, uint32_t stage)
{
    const flow *f = &v->flows[id];
    if (f->stage % 2 == 0 || f->stage == stage)
        return f->now;
    return add_part(TAC_OP_LOOP_EACH, v->loops[stage / 2],
                    add_part(TAC_OP_LOOP_JOIN, v->loops[f->stage / 2], f->now));
}

static tac_value convert_node(const converter *v, tac_id id)
{
    tac_graph *g = v->g;
    tac_node node = g->nodes[id];
    uint32_t stage = v->flows[id].stage;
    g->label = node.name;
    if (node.op == TAC_OP_JOIN_FRAMES) {
        tac_value frame = tac_squeeze(v->flows[node.inputs[0]].now, TAC_AXES(node.attrs.axis));
        return tac_move_axis(add_part(TAC_OP_LOOP_JOIN, v->loops[stage / 2 - 1], frame), 0,
                             node.attrs.axis);
    }
    if (node.op == TAC_OP_EACH_FRAME) {
        tac_value by_turn = tac_move_axis(v->flows[node.inputs[0]].now, node.attrs.axis, 0);
        return tac_reshape(add_part(TAC_OP_LOOP_EACH, v->loops[stage / 2], by_turn), node.shape);
    }
    if (node.input_count == 0) /* A loop is begun again, so that it can be inside the new ones. */
        return node.op == TAC_OP_LOOP ? tac_add_node(g, &node) : tac_value_at(g, id);
    tac_value *operands = tac_graph_take(g, node.input_count, sizeof *operands);
    for (uint32_t i = 0; operands && i < node.input_count; i++)
        operands[i] = value_in(v, node.inputs[i], stage);
    return tac_rebuild(g, &node, operands, node.input_count);
}

static void convert_stage(const converter *v, uint32_t stage)
{
    for (tac_id id = 1; id < v->end && tac_ok(v->g); id++)
        if (v->flows[id].stage == stage && !tac_is_given(v->flows[id].now))
            v->flows[id].now = convert_node(v, id);
}

static void add_update(const converter *v, tac_value *loop, tac_value carried, tac_value next)
{
    *loop = tac_emit(v->g, (tac_node){.op = TAC_OP_LOOP_UPDATE}, TAC_VALUES(*loop, carried, next));
}

/* The states' ports go, since the loop resumes. */
static void make_one_loop(const converter *v)
{
    tac_graph *g = v->g;
    const bool *owned = v->frames->owns_state;
    tac_port *states = g->states.items;
    convert_stage(v, 0);
    for (size_t i = 0; i < g->states.count; i++) {
        g->label = states[i].name;
        if (owned[i])
            v->flows[states[i].node].now =
                add_part(TAC_OP_LOOP_CARRY, *v->loops, tac_value_at(g, states[i].initial));
    }
    convert_stage(v, 1);
    size_t kept = 0;
    for (size_t i = 0; i < g->states.count; i++) {
        if (owned[i])
            add_update(v, v->loops, v->flows[states[i].node].now, v->flows[states[i].next].now);
        else
            states[kept++] = states[i];
    }
    g->states.count = kept;
    convert_stage(v, 2);
}

static void make_several_loops(const converter *v, uint32_t last_stage)
{
    tac_graph *g = v->g;
    for (uint32_t stage = 0; stage < last_stage; stage++)
        convert_stage(v, stage);
    tac_value *carried = tac_graph_take(g, g->states.count, sizeof *carried);
    tac_value loop = v->loops[last_stage / 2];
    tac_port *states = g->states.items;
    for (size_t i = 0; carried && i < g->states.count; i++) {
        if (!v->frames->owns_state[i])
            continue;
        carried[i] =
            add_part(TAC_OP_LOOP_CARRY, v->loops[last_stage / 2], tac_value_at(g, states[i].node));
        add_update(v, &loop, carried[i], value_in(v, states[i].next, last_stage));
    }
    for (size_t i = 0; carried && i < g->states.count; i++)
        if (v->frames->owns_state[i])
            states[i].next = add_part(TAC_OP_LOOP_LAST, loop, carried[i]).id;
}

static void move_ports(const converter *v)
{
    tac_graph *g = v->g;
    for (size_t i = 0; i < g->outputs.count; i++)
        g->outputs.items[i].node = v->flows[g->outputs.items[i].node].now.id;
    for (tac_port *state = g->states.items; state < g->states.items + g->states.count; state++)
        state->next = state->next < v->end ? v->flows[state->next].now.id : state->next;
}

bool tac_loop_over_frames(tac_graph *g, const tac_frame_loop *frames)
{
    converter v = {g, frames, tac_graph_take(g, g->node_count, sizeof(flow)), g->node_count, NULL};
    if (!v.flows)
        return true;
    bool is_one = !trace_flow(&v) && find_stages(&v, true) <= 2;
    uint32_t last_stage = is_one ? 1 : (find_stages(&v, false) + 1) | 1;
    v.loops = tac_graph_take(g, last_stage / 2 + 1, sizeof *v.loops);
    tac_node loop = {.op = TAC_OP_LOOP,
                     .dtype = TAC_BOOL,
                     .shape = TAC_SHAPE(frames->end),
                     .attrs.loop = {frames->begin, is_one}};
    if (!v.loops)
        return true;
    for (uint32_t i = 0; i <= last_stage / 2; i++)
        v.loops[i] = tac_add_node(g, &loop);
    if (tac_ok(g) && is_one)
        make_one_loop(&v);
    else if (tac_ok(g))
        make_several_loops(&v, last_stage);
    g->label = NULL;
    if (tac_ok(g))
        move_ports(&v);
    tac_graph_sweep(g);
    return is_one;
}
