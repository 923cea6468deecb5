/* A loop along time runs over each block's frames, and resumes where the last block left off. */
#include "opt/rewrite/stream/stream.h"

static bool takes_signal(const tac_streamer *s, tac_id id)
{
    const tac_node *node = &s->g->nodes[id];
    return node->op == TAC_OP_LOOP_EACH && node->inputs[0] == s->id &&
           s->signals[node->inputs[1]].clock;
}

/* The input frames that the excerpts in a loop's body wait for. */
static int64_t wait_of_body(const tac_streamer *s, const tac_id *body, const tac_id *end)
{
    int64_t ready = 0;
    for (const tac_id *id = body; id < end; id++) {
        const tac_node *node = &s->g->nodes[*id];
        for (uint32_t i = 0; i < node->input_count; i++)
            if (!s->signals[node->inputs[i]].clock)
                ready = tac_max64(ready, s->signals[node->inputs[i]].ready);
    }
    return ready;
}

/* Gives the signals that enter the current loop one timing, and keeps each at its entry's place. */
static tac_signal align_entries(tac_streamer *s, const tac_id *body, const tac_id *end)
{
    tac_signal *entries = tac_graph_take(s->g, end - body + 1, sizeof *entries);
    size_t count = 0;
    for (const tac_id *id = body; entries && id < end; id++)
        if (takes_signal(s, *id))
            entries[count++] = s->signals[s->g->nodes[*id].inputs[1]];
    tac_signal excerpts = {.ready = wait_of_body(s, body, end)};
    if (count == 0) {
        tac_signal timing = tac_timing_for(s, s->node.shape.dims[0]);
        if (excerpts.ready && tac_ok(s->g)) {
            timing.delay = tac_max64(timing.delay, tac_least_delay(s, &excerpts, timing.clock));
            timing.memory = TAC_FOREVER;
        }
        return timing;
    }
    entries[count] = excerpts;
    tac_signal timing = tac_align_signals(s, entries, count + 1);
    for (const tac_id *id = body; id < end; id++)
        if (takes_signal(s, *id))
            s->signals[*id] = *entries++;
    return timing;
}

tac_signal tac_stream_loop(tac_streamer *s, uint32_t place)
{
    tac_node node = s->node;
    if (s->axis < 0) /* It is begun again, so that it stays inside the loops that were. */
        return (tac_signal){.block = tac_add_node(s->g, &node)};
    if (s->nesting.loops[s->id])
        return tac_cannot_stream(s, "it runs along time inside a loop. Run offline.");
    const tac_id *order = s->nesting.order;
    tac_signal timing = align_entries(s, order + place + 1, order + s->nesting.ends[s->id]);
    if (!tac_ok(s->g) || !tac_is_one_signal(s, &timing))
        return timing;

    int64_t longest = 0;
    for (uint32_t at = place + 1; at < s->nesting.ends[s->id]; at++) {
        const tac_node *part = &s->g->nodes[order[at]];
        if (part->op == TAC_OP_LOOP_CARRY || part->op == TAC_OP_LOOP_DELAY)
            longest =
                tac_size_apply(TAC_DIM_ADD, longest,
                               part->op == TAC_OP_LOOP_CARRY ? TAC_FOREVER : part->attrs.longest);
    }
    node.shape.dims[0] = timing.clock->count;
    node.attrs.loop = (tac_loop_attrs){tac_warm_up_frames(s, &timing), true};
    timing.block = tac_add_node(s->g, &node);
    timing.fill = TAC_NONE;
    timing.memory = tac_size_apply(TAC_DIM_ADD, timing.memory, longest);
    return timing;
}

static tac_signal refuse_signal(tac_streamer *s)
{
    return tac_cannot_stream(s, "it works on a whole signal inside a loop. Take the signal's "
                                "frames with tac_loop_each, or run offline.");
}

static bool can_resume(tac_streamer *s, const tac_signal *operands)
{
    if (s->node.op == TAC_OP_LOOP_LAST)
        tac_cannot_stream(s, "a loop's last value needs the whole signal. Join its turns, or run "
                             "offline.");
    else if (s->node.op == TAC_OP_LOOP_CARRY && !tac_known_data(operands[1].block, NULL))
        tac_cannot_stream(s, "its initial value must have a fixed size. Fix the batch size.");
    else if (s->node.op == TAC_OP_LOOP_DELAY && tac_fixed_count(operands[1].block) < 0)
        tac_cannot_stream(s, "it has a flexible size besides time. Fix it.");
    return tac_ok(s->g);
}

tac_signal tac_stream_loop_part(tac_streamer *s, tac_signal *operands)
{
    tac_signal result = operands[0];
    if (!result.clock || !tac_op_is(s->node.op, TAC_OF_LOOP))
        return refuse_signal(s);
    tac_value blocks[3] = {result.block};
    for (uint32_t i = 1; i < s->node.input_count; i++) {
        bool enters = s->node.op == TAC_OP_LOOP_EACH;
        if (enters && (!operands[i].clock || operands[i].axis != 0))
            return tac_cannot_stream(s, "the loop runs along time, but %s.",
                                     tac_show(tac_input_of(s->g, &s->node, i)));
        if (!enters && operands[i].clock)
            return refuse_signal(s);
        blocks[i] = enters ? s->signals[s->id].block : operands[i].block;
    }
    if (!can_resume(s, operands))
        return result;
    result.block = tac_rebuild(s->g, &s->node, blocks, s->node.input_count);
    return s->axis < 0 ? (tac_signal){.block = result.block} : result;
}
