/* Gives each node the region that it runs in.
 *
 * A graph is one flat list, so that every rewrite works inside a body too. The body is what lies
 * between the nodes that open it and those that close it, and whatever depends on its states:
 *
 *   region 0   outside    all that needs no result of the body
 *   region 1   preamble   what only the body needs, and is the same on every turn
 *   region 2   body       once for each turn, after which its states move on
 *   region 3   outside    the rest, and the outputs
 *
 * That will not do if the body is opened again on one of its own results, or if work outside reads
 * one of its states. Then body and outside go on alternating, the states move on in a last region,
 * and a stream is cut into pieces of at most one turn. */
#include "opt/compiler.h"

enum { OUTSIDE, PREAMBLE, BODY };

typedef struct flow {
    bool from_entry, from_state; /* It depends on the body's. */
    bool needed_outside;
} flow;

static bool is_body_state(const tac_compiler *c, size_t index)
{
    return c->options.streaming && c->stream.loop.owns_state[index];
}

static bool is_outside(const tac_node *node, flow f)
{
    return tac_op_is(node->op, TAC_SOURCE) ||
           (f.needed_outside && !f.from_entry && !tac_op_is(node->op, TAC_CLOSES_BODY));
}

static flow *trace_flow(tac_compiler *c)
{
    const tac_graph *g = c->g;
    flow *flows = tac_scratch(c, g->node_count, sizeof *flows);
    for (size_t i = 0; i < g->outputs.count; i++)
        flows[g->outputs.items[i].node].needed_outside = true;
    for (size_t i = 0; i < g->states.count; i++) {
        flows[g->states.items[i].node].from_state = is_body_state(c, i);
        flows[g->states.items[i].next].needed_outside |= !is_body_state(c, i);
    }
    for (tac_id id = 1; id < g->node_count; id++) {
        const tac_node *node = tac_node_at(c, id);
        if (tac_op_is(node->op, TAC_BODY_EDGE) && !c->options.streaming)
            tac_give_up(c, TAC_ERR_UNSUPPORTED,
                        "a graph with tac_each_frame can only stream. Set the option streaming.");
        flows[id].from_entry = tac_op_is(node->op, TAC_OPENS_BODY);
        for (uint32_t i = 0; i < node->input_count && !tac_op_is(node->op, TAC_CLOSES_BODY); i++) {
            flows[id].from_entry |= flows[node->inputs[i]].from_entry;
            flows[id].from_state |= flows[node->inputs[i]].from_state;
        }
    }
    for (tac_id id = g->node_count - 1; id > 0; id--) {
        const tac_node *node = tac_node_at(c, id);
        bool reads_outside = is_outside(node, flows[id]) || tac_op_is(node->op, TAC_OPENS_BODY);
        for (uint32_t i = 0; i < node->input_count; i++)
            flows[node->inputs[i]].needed_outside |= reads_outside;
    }
    return flows;
}

/* The first region of a kind from this one on. */
static uint32_t next_outside(uint32_t region)
{
    return region == OUTSIDE ? OUTSIDE : (region > BODY ? region : BODY) | 1;
}

static uint32_t next_body(uint32_t region)
{
    return region > BODY ? region + region % 2 : BODY;
}

static uint32_t region_for(const tac_compiler *c, const tac_node *node, flow f)
{
    uint32_t ready = OUTSIDE;
    for (uint32_t i = 0; i < node->input_count; i++) {
        bool is_result = tac_op_is(tac_node_at(c, node->inputs[i])->op, TAC_CLOSES_BODY);
        ready = (uint32_t)tac_max64(ready, c->facts[node->inputs[i]].region + is_result);
    }
    if (is_outside(node, f))
        return next_outside(ready);
    bool varies = f.from_entry || f.from_state || tac_op_is(node->op, TAC_CLOSES_BODY);
    return varies ? next_body(ready) : PREAMBLE;
}

static void make_regions(tac_compiler *c, uint32_t count)
{
    const tac_frame_loop *loop = &c->stream.loop;
    c->regions = tac_scratch(c, c->region_count = count, sizeof *c->regions);
    for (uint32_t r = 0; r < count; r++) {
        tac_planned_region *region = &c->regions[r];
        region->in_body = r != next_outside(r);
        region->kept.end = 1;
        if (r == PREAMBLE)
            region->kept.end = tac_dim_min(c->g, tac_dim_sub(c->g, loop->end, loop->begin), 1);
        else if (region->in_body)
            region->kept = (tac_region){.begin = loop->begin, .end = loop->end};
    }
    for (tac_id id = 1; id < c->g->node_count; id++)
        tac_push_id(c, &c->regions[c->facts[id].region].nodes, id);
}

static void cut_into_single_turns(tac_compiler *c)
{
    if (c->stream.loop.gap == 0)
        tac_give_up(
            c, TAC_ERR_UNSUPPORTED,
            "cannot stream each_frame: one input frame brings several of its own, while its "
            "states or joined results are used between them. Split the frames before "
            "raising the rate, and join them only once they are finished.");
    c->program->chunk = tac_min64(c->program->chunk, c->stream.loop.gap);
}

void tac_find_regions(tac_compiler *c)
{
    const flow *flows = trace_flow(c);
    uint32_t last = c->stream.loop.end ? BODY : OUTSIDE;
    bool loops = true;
    for (tac_id id = 1; id < c->g->node_count; id++) {
        uint32_t region = c->facts[id].region = region_for(c, tac_node_at(c, id), flows[id]);
        last = (uint32_t)tac_max64(last, region);
        loops &= region <= BODY + 1 && !(flows[id].from_state && flows[id].needed_outside);
    }
    c->output_region = next_outside(last);
    make_regions(c, c->output_region + 1 + !loops);
    if (!loops)
        cut_into_single_turns(c);

    uint32_t last_body = loops ? BODY : c->output_region + 1;
    for (uint32_t i = 0; i < c->g->states.count; i++) {
        tac_region *region = &c->regions[is_body_state(c, i) ? last_body : c->output_region].kept;
        if (c->g->states.items[i].next)
            *TAC_APPEND(c, &c->program->pool, region->states, region->state_count) = i;
    }
}
