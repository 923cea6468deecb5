/* Random numbers in a stream are those of the first offline call, however the blocks fall. */
#include "opt/rewrite/stream/stream.h"

tac_signal tac_stream_random(tac_streamer *s, tac_signal timing)
{
    if (!tac_is_one_signal(s, &timing))
        return timing;
    tac_node node = s->node;
    node.attrs.random.axis = s->axis;
    node.shape.dims[s->axis] = timing.clock->count;
    tac_value first_frame = tac_new_counter(s->g, -timing.delay, timing.clock->count);
    timing.block = tac_rebuild(s->g, &node, &first_frame, 1);
    return timing;
}

void tac_stop_counting_calls(tac_streamer *s, tac_id end, size_t offline_states)
{
    tac_graph *g = s->g;
    for (tac_id id = 1; id < end && tac_ok(g); id++)
        for (size_t i = 0; g->nodes[id].op == TAC_OP_RANDOM && i < offline_states; i++)
            if (g->states.items[i].node == g->nodes[id].inputs[0] && !s->plan->loop.owns_state[i])
                g->states.items[i].next = 0;
}
