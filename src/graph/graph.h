/* A graph as the library sees it. */
#ifndef TAC_GRAPH_GRAPH_H
#define TAC_GRAPH_GRAPH_H

#include "base/error.h"
#include "base/memory.h"
#include "graph/node.h"
#include "graph/playback.h"
#include "graph/sizes.h"

/* An input, output or state. */
typedef struct tac_port {
    const char *name;
    tac_id node;
    tac_id initial, next; /* A state's; `next` is 0 if it is never updated. */
} tac_port;

typedef struct tac_ports {
    tac_port *items;
    size_t count;
} tac_ports;

/* The outermost public builder call that is open. */
typedef struct tac_open_call {
    const char *name;
    const tac_node *adding; /* The primitive being inferred, if any. */
    tac_id operands[3];
    int depth;
} tac_open_call;

enum { TAC_MAX_NODES = 1 << 22, TAC_MAX_ARGUMENTS = 4096 };

struct tac_graph {
    tac_pool pool;
    tac_error error; /* The first mistake. */
    const char *label;
    tac_open_call call;

    /* Each after its inputs. Adding one may move them all; an old pointer can still be read, but
     * not written, until the next sweep. */
    tac_node *nodes;
    tac_id node_count, node_capacity;
    struct tac_known *known; /* Beside the nodes: what is known of each one's elements. */
    int64_t folding_spent, constant_bytes;
    tac_ports inputs, outputs, states;
    tac_sizes sizes;
    tac_stated stated;
};

static inline tac_value tac_value_at(tac_graph *g, tac_id id)
{
    return (tac_value){g, id};
}

/* The placeholder node, of no type, for a failed value or none. */
const tac_node *tac_node_of(tac_value value);

/* A node's input, or none where an optional one is left out. */
static inline tac_value tac_operand(tac_value value, size_t index)
{
    const tac_node *node = tac_node_of(value);
    tac_id id = index < node->input_count ? node->inputs[index] : 0;
    return (tac_value){id ? value.graph : NULL, id};
}

/* Records the first mistake, and returns a failed value. */
tac_value tac_fail(tac_graph *g, tac_status status, const char *format, ...) TAC_PRINTF(3, 4);

/* Zeroed memory that lasts as long as the graph; on NULL, the graph has failed. */
void *tac_graph_take(tac_graph *g, size_t count, size_t size);
char *tac_graph_string(tac_graph *g, const char *text); /* NULL gives NULL. */
/* tac_pool_grow; on NULL, the graph has failed. */
void *tac_graph_grow(tac_graph *g, void *items, size_t count, size_t size);
/* The same as tac_graph_take, for memory to give back with tac_release(&g->pool.allocator, ...). */
void *tac_graph_scratch(tac_graph *g, size_t count, size_t size);

/* Adds a primitive. Its row of the operator table checks the operands and infers the type and
 * shape, except where those are what the node asks for (the shape of a reshape or slice, the type
 * of a cast). The inputs are copied, and a node without a name gets the current label. */
tac_value tac_add_node(tac_graph *g, const tac_node *node);

const char *tac_op_name(tac_op op);

/* A graph with the same ids and sizes, or NULL. It shares the constants' data unless `deep`, and
 * states nothing about playback. */
tac_graph *tac_graph_copy(const tac_graph *g, const tac_allocator *allocator, bool deep);

void tac_append_port(tac_graph *g, tac_ports *ports, tac_port port);

/* Adds to `uses`, for each node, its readers among the ports and the nodes that they need. An input
 * or state port counts as a reader, so only a dead node is left at 0. */
void tac_count_uses(const tac_graph *g, uint32_t *uses);

/* Replaces each node id in the ports by map[id]. */
void tac_map_ports(tac_graph *g, const tac_id *map);

/* Drops the nodes that no output or state needs, but for inputs. It renumbers the rest. */
void tac_graph_sweep(tac_graph *g);

#endif
