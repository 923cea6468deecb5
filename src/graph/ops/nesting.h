/* Which loop each node runs in, and an order in which they can run.
 *
 * A graph is one flat list, so that every rewrite works inside a loop too. A loop's body is
 * whatever depends on its turn; the rest stays outside, and is computed once. Where a node depends
 * on two loops, the one that was begun later is inside the other.
 *
 * A node also needs the nodes that measure its sizes, wherever in the list they are. */
#ifndef TAC_GRAPH_OPS_NESTING_H
#define TAC_GRAPH_OPS_NESTING_H

#include "graph/core/graph.h"

enum { TAC_DEEPEST_LOOP = 8 };

typedef struct tac_nesting {
    /* The live nodes, each after its inputs. A loop's own node is followed by its whole body. */
    tac_id *order;
    uint32_t count;
    /* By node. A loop's own node is outside it, and those that leave it are inside. */
    tac_id *loops;
    uint32_t *ends; /* Of a loop's own node: the place in `order` after its body. */
} tac_nesting;

/* Refuses a graph in which a value gets out of a loop but by leaving it, or a loop needs its own
 * result. The arrays are from `pool`. */
tac_status tac_find_nesting(const tac_graph *g, tac_pool *pool, tac_nesting *nesting,
                            tac_error *error);

/* Fills a zeroed array with, for each size, how many measures have run once it can be worked out.
 */
void tac_find_deciders(const tac_graph *g, const tac_nesting *nesting, uint32_t *deciders);

static inline uint32_t tac_decider_of(const uint32_t *deciders, tac_dim dim)
{
    return tac_dim_is_fixed(dim) ? 0 : deciders[tac_size_index(dim)];
}

/* The innermost loop from turn to turn of which the node's value changes, or 0. */
static inline tac_id tac_varies_with(const tac_graph *g, const tac_nesting *nesting, tac_id id)
{
    tac_op op = g->nodes[id].op;
    if (op == TAC_OP_LOOP)
        return id;
    return nesting->loops[tac_op_is(op, TAC_LEAVES_LOOP) ? nesting->loops[id] : id];
}

/* False, too, if the graph has failed. */
static inline bool tac_has_loop(const tac_graph *g)
{
    tac_id first = 1;
    while (first < g->node_count && g->nodes[first].op != TAC_OP_LOOP)
        first++;
    return first < g->node_count && tac_ok(g);
}

#endif
