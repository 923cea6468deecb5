/* Cuts the graph's order into regions, at each start and end of a loop, and after each measure. A
 * loop that runs on the machine is one step, so it cuts nothing. */
#include "opt/plan/machine.h"

static void start_region(tac_compiler *c, uint32_t loop)
{
    *TAC_APPEND(c, &c->scratch, c->regions, c->region_count) =
        (tac_planned_region){.loop = loop, .measures_before = c->program->measure_count};
}

/* Ends the present region at an edge of the loop, and returns the number of the next. */
static uint32_t cross_edge(tac_compiler *c, uint32_t loop, uint32_t into)
{
    c->regions[c->region_count - 1].kept.loop = loop;
    start_region(c, into);
    return (uint32_t)c->region_count - 1;
}

static void add_nodes(tac_compiler *c, tac_ids nodes, uint32_t within);

static void add_loop(tac_compiler *c, tac_id id, tac_ids body, uint32_t within)
{
    const tac_node *node = tac_node_at(c, id);
    uint32_t index = c->facts[id].loop = (uint32_t)c->loop_count++;
    tac_planned_loop *loop = &c->loops[index];
    *loop = (tac_planned_loop){
        id, within, body, .kept = {.begin = node->attrs.loop.begin, .end = node->shape.dims[0]}};
    loop->machine = tac_choose_machine(c, loop);
    if (!loop->machine) {
        loop->kept.first_region = cross_edge(c, index, index);
        add_nodes(c, body, index);
        loop->kept.end_region = cross_edge(c, index, within);
        return;
    }
    for (size_t i = 0; i < body.count; i++) {
        tac_facts *facts = &c->facts[body.items[i]];
        *facts = (tac_facts){.readers = facts->readers,
                             .is_result = facts->is_result,
                             .root = body.items[i],
                             .region = c->facts[id].region,
                             .loop = index};
    }
}

static void add_nodes(tac_compiler *c, tac_ids nodes, uint32_t within)
{
    for (tac_id *at = nodes.items, *end = at + nodes.count; at < end;) {
        tac_id id = *at++;
        c->facts[id].region = (uint32_t)c->region_count - 1;
        c->facts[id].loop = within;
        tac_push_id(c, &c->regions[c->region_count - 1].nodes, id);
        if (tac_node_at(c, id)->op == TAC_OP_LOOP) {
            tac_ids body = {at, (size_t)(c->nesting.order + c->nesting.ends[id] - at)};
            add_loop(c, id, body, within);
            at += body.count;
        } else if (tac_node_at(c, id)->op == TAC_OP_MEASURE) {
            c->regions[c->region_count - 1].kept.measure = ++c->program->measure_count;
            start_region(c, within);
        }
    }
}

void tac_find_regions(tac_compiler *c)
{
    if (tac_find_nesting(c->g, &c->scratch, &c->nesting, &c->g->error) != TAC_OK)
        tac_check_graph(c);
    size_t loop_count = 1;
    for (tac_id id = 1; id < c->g->node_count; id++)
        loop_count += tac_node_at(c, id)->op == TAC_OP_LOOP;
    c->loops = tac_scratch(c, loop_count, sizeof *c->loops);
    c->loop_count = 1;
    start_region(c, 0);
    add_nodes(c, (tac_ids){c->nesting.order, c->nesting.count}, 0);
    c->loops->kept.end_region = (uint32_t)c->region_count;
}
