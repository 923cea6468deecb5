/* Gives each random node a state that counts its calls, so that no two draw the same numbers.
 * Streaming then counts frames in its place, or stops it; see stream/random.c. */
#include "opt/rewrite/nodes.h"
#include "opt/rewrite/passes.h"

tac_value tac_new_counter(tac_graph *g, int64_t first, tac_dim step)
{
    tac_value counter = tac_state("draws", tac_from_dims(g, &first, 1));
    tac_state_update(counter, tac_add(counter, tac_from_dims(g, &step, 1)));
    return counter;
}

/* A rule may add no port, so the states are made first, in the order of their nodes. */
static tac_value attach_counter(tac_rewriter *rewriter, tac_value value, void *next_state)
{
    (void)rewriter;
    if (tac_op_of(value) != TAC_OP_RANDOM)
        return value;
    tac_graph *g = value.graph;
    tac_value counter = tac_value_at(g, g->states.items[(*(size_t *)next_state)++].node);
    return tac_redo(value, &counter, 1);
}

void tac_count_draws(tac_graph *g)
{
    size_t next_state = g->states.count;
    for (tac_id id = 1, end = g->node_count; id < end; id++)
        if (g->nodes[id].op == TAC_OP_RANDOM)
            tac_new_counter(g, 0, 1);
    if (g->states.count > next_state)
        tac_rewrite(g, attach_counter, &next_state);
}
