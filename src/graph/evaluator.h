/* What the files of the reference evaluator share. */
#ifndef TAC_GRAPH_EVALUATOR_H
#define TAC_GRAPH_EVALUATOR_H

#include "graph/ops/nesting.h"
#include "graph/ops/operators.h"

typedef struct tac_evaluator {
    const tac_graph *g;
    tac_error *error;
    tac_pool pool;
    tac_nesting nesting;
    tac_dim *sizes;       /* The value of each flexible size. */
    uint32_t *deciders;   /* See tac_find_deciders. */
    tac_tensor *values;   /* Of each node. */
    void **owned;         /* The memory of each value that is not a constant's. */
    uint32_t *uses;       /* Readers still to come. */
    tac_tensor *operands; /* Room for any node's. */
    tac_node_watcher *watch;
    void *user;
} tac_evaluator;

static inline tac_status tac_evaluator_out_of_memory(const tac_evaluator *e)
{
    return tac_error_set(e->error, TAC_ERR_MEMORY, "out of memory while evaluating the graph");
}

/* evaluate_sizes.c */
tac_status tac_work_out_sizes(tac_evaluator *e, const tac_shape *inputs);
tac_status tac_evaluate_measure(const tac_evaluator *e, tac_id id);
/* The node with this call's sizes; and one with the type and shape of a port's argument. */
tac_status tac_resolve_node(const tac_evaluator *e, tac_id id, tac_node *node);
tac_status tac_resolve_port(const tac_evaluator *e, const tac_port *port, tac_node *node);

/* Gives a node zeroed memory in place of any that it had. False if there is none. */
static inline bool tac_allocate_value(const tac_evaluator *e, tac_id id, tac_dtype dtype,
                                      tac_shape shape)
{
    tac_release(&e->pool.allocator, e->owned[id]);
    e->owned[id] = tac_allocate(&e->pool.allocator, tac_count_of(&shape), tac_dtype_size(dtype));
    e->values[id] = tac_packed(e->owned[id], dtype, shape);
    return e->owned[id] != NULL;
}

/* evaluate_loops.c: what a part of a loop does before the first turn, in its place in each, and
 * after each. `node` has this call's sizes. */
bool tac_start_loop_part(const tac_evaluator *e, tac_id id, const tac_node *node, int64_t turns);
void tac_run_loop_part(const tac_evaluator *e, tac_id id, int64_t turn);
void tac_end_turn(const tac_evaluator *e, tac_id id);

#endif
