/* What the files of the reference evaluator share. */
#ifndef TAC_GRAPH_EVALUATOR_H
#define TAC_GRAPH_EVALUATOR_H

#include "graph/core/nesting.h"
#include "graph/ops/operators.h"

typedef struct tac_evaluator {
    const tac_graph *g;
    tac_error *error;
    tac_pool pool;
    tac_nesting nesting;
    tac_dim *sizes;       /* The value of each flexible size. */
    tac_tensor *values;   /* Of each node. */
    void **owned;         /* The memory of each value that is not a constant's. */
    uint32_t *uses;       /* Readers still to come. */
    tac_tensor *operands; /* Room for any node's. */
    tac_node_watcher *watch;
    void *user;
} tac_evaluator;

/* Gives a node zeroed memory in place of any that it had. False if there is none. */
static inline bool tac_allocate_value(const tac_evaluator *e, tac_id id, tac_dtype dtype,
                                      tac_shape shape)
{
    tac_release(&e->pool.allocator, e->owned[id]);
    e->owned[id] =
        tac_allocate(&e->pool.allocator, (size_t)tac_count_of(&shape), tac_dtype_size(dtype));
    e->values[id] = tac_packed(e->owned[id], dtype, shape);
    return e->owned[id] != NULL;
}

/* evaluate_loops.c: what a part of a loop does before the first turn, in its place in each, and
 * after each. `node` has this call's sizes. */
bool tac_start_loop_part(const tac_evaluator *e, tac_id id, const tac_node *node, int64_t turns);
void tac_run_loop_part(const tac_evaluator *e, tac_id id, int64_t turn);
void tac_end_turn(const tac_evaluator *e, tac_id id);

#endif
