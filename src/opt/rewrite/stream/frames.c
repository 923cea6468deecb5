/* tac_each_frame and tac_join_frames, and the states that belong to what lies between them. */
#include "opt/rewrite/stream/stream.h"

static int64_t shortest_gap(tac_streamer *s, const tac_clock *clock)
{
    int64_t gap = clock->hop, previous = -clock->hop;
    for (int64_t input = 1; input <= 2 * clock->hop && tac_ok(s->g); input++) {
        int64_t frames = tac_total_of(s, clock, input) - tac_total_of(s, clock, input - 1);
        if (frames > 1)
            return 0;
        if (frames > 0) {
            gap = tac_min64(gap, input - previous);
            previous = input;
        }
    }
    return gap;
}

/* Warm-up frames are not run, so that they leave the states alone. */
static void start_frames(tac_streamer *s, tac_signal x)
{
    s->frames = x;
    s->frames.delay = tac_max64(x.delay, 0);
    s->plan->loop = (tac_frame_loop){
        .begin = tac_warm_up_frames(s, &x), .end = x.clock->count, .gap = shortest_gap(s, x.clock)};
}

tac_signal tac_stream_each_frame(tac_streamer *s, tac_signal x)
{
    if (!x.clock || x.axis != s->node.attrs.axis || !tac_is_one_signal(s, &x))
        return tac_cannot_stream(s, "its axis %d is not time.", s->node.attrs.axis);
    if (!s->frames.clock)
        start_frames(s, x = tac_settle(s, x));
    if (!tac_keeps_pace(s, x.length, s->frames.clock, 1) ||
        tac_least_delay(s, &x, s->frames.clock) > s->frames.delay)
        return tac_cannot_stream(s, "its frames come later than those of the graph's first "
                                    "tac_each_frame, or at another rate. Split this signal first.");
    x = tac_retime(s, x, s->frames.clock, s->frames.delay);
    s->frames.memory = s->g->states.count ? TAC_FOREVER : tac_max64(s->frames.memory, x.memory);
    return (tac_signal){.block = tac_rebuild(s->g, &s->node, &x.block, 1), .is_frame = true};
}

tac_signal tac_stream_join_frames(tac_streamer *s, tac_signal frame)
{
    if (!s->frames.clock || frame.clock || s->axis != s->node.attrs.axis)
        return tac_cannot_stream(s, "its operand is not made from tac_each_frame.");
    tac_signal result = s->frames;
    tac_node node = s->node;
    node.shape.dims[s->axis] = result.clock->count;
    result.axis = s->axis;
    result.fill = TAC_NONE;
    result.block = tac_rebuild(s->g, &node, &frame.block, 1);
    return result;
}

/* Sets of nodes, each known by one of them. A node whose entry is 0 is in none. */
static tac_id set_of(tac_id *sets, tac_id id)
{
    while (sets[id] != id)
        id = sets[id] = sets[sets[id]];
    return id;
}

static void unite(tac_id *sets, tac_id id, tac_id other)
{
    if (!sets[other])
        return;
    sets[id] = sets[id] ? sets[id] : id;
    tac_id ours = set_of(sets, id);
    sets[ours] = set_of(sets, other);
}

/* A state is the body's if values off the time axis that change tie it to a frame, either way: so a
 * delay line is, and so is a counter that the body only reads. */
void tac_find_frame_states(tac_streamer *s, tac_id end, size_t offline_states)
{
    tac_graph *g = s->g;
    bool *owned = s->plan->loop.owns_state = tac_graph_take(g, g->states.count, sizeof *owned);
    tac_id *sets = s->frames.clock && owned ? tac_graph_take(g, end, sizeof *sets) : NULL,
           frame = 0;
    if (!sets)
        return;
    const tac_port *states = g->states.items;
    for (size_t i = 0; i < offline_states; i++)
        sets[states[i].node] = states[i].next ? states[i].node : 0;
    for (tac_id id = 1; id < end; id++) {
        const tac_node *node = &g->nodes[id];
        if (node->op == TAC_OP_EACH_FRAME) {
            sets[id] = id;
            unite(sets, id, frame);
            frame = id;
        } else if (node->op == TAC_OP_JOIN_FRAMES) {
            unite(sets, frame, node->inputs[0]);
        } else if (s->signals[id].block.id && !s->signals[id].clock) {
            for (uint32_t i = 0; i < node->input_count; i++)
                unite(sets, id, node->inputs[i]);
        }
    }
    for (size_t i = 0; i < offline_states; i++)
        unite(sets, states[i].node, states[i].next);
    for (size_t i = 0; i < offline_states; i++)
        owned[i] = states[i].next && set_of(sets, states[i].node) == set_of(sets, frame);
}
