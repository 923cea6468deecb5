/* A graph's storage: its nodes, ports and sizes, and its first mistake. */
#ifndef TAC_GRAPH_CORE_GRAPH_H
#define TAC_GRAPH_CORE_GRAPH_H

#include "base/error.h"
#include "base/memory.h"
#include "graph/core/node.h"
#include "graph/core/playback.h"
#include "graph/core/size_table.h"

/* An input, output or state. */
typedef struct tac_port {
    const char *name;
    tac_id node;
    tac_id initial, next; /* A state's; `next` is 0 if it is never updated. */
    tac_shape room;       /* Of an output with a size from data: the most that it can be. */
} tac_port;

typedef struct tac_ports {
    tac_port *items;
    size_t count;
} tac_ports;

static inline bool tac_has_room(const tac_port *output)
{
    return output->room.rank > 0;
}

/* What constants and sizes decide about a node's elements. known/ works it out when first asked. */
typedef struct tac_known {
    bool pending;        /* It may be decided, but has not been looked at. */
    bool borrowed;       /* `data` is the caller's. */
    const void *data;    /* The packed elements, where they are all numbers. */
    const tac_dim *dims; /* Otherwise each as a size, where that can be done. */
} tac_known;

static inline bool tac_is_decided(const tac_known *known)
{
    return known->data || known->dims;
}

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
    tac_known *known; /* One for each node. */
    int64_t folding_spent, constant_bytes;
    int64_t automatic_seeds; /* How many are taken. */
    tac_ports inputs, outputs, states;
    tac_sizes sizes;
    int64_t size_limit;
    tac_stated stated;
};

#define TAC_NONE ((tac_value){NULL, 0})

/* Expands to an array of values and its length, as two arguments. */
#define TAC_VALUES(...)                                                                            \
    (const tac_value[]){__VA_ARGS__}, sizeof((const tac_value[]){__VA_ARGS__}) / sizeof(tac_value)

static inline bool tac_ok(const tac_graph *g)
{
    return g && g->error.status == TAC_OK;
}

/* Whether an optional operand was given. */
static inline bool tac_is_given(tac_value value)
{
    return value.graph != NULL;
}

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

/* The same for a node that may not be in the graph yet; and that input's shape. */
static inline tac_value tac_input_of(tac_graph *g, const tac_node *node, size_t index)
{
    return index < node->input_count && node->inputs[index] ? tac_value_at(g, node->inputs[index])
                                                            : TAC_NONE;
}

static inline const tac_shape *tac_input_shape(const tac_graph *g, const tac_node *node,
                                               size_t index)
{
    return &g->nodes[node->inputs[index]].shape;
}

/* The loop's own node, given that or one of its updates. */
static inline tac_id tac_loop_of(const tac_graph *g, tac_id id)
{
    const tac_node *node = &g->nodes[id];
    return node->op == TAC_OP_LOOP_UPDATE ? g->nodes[node->inputs[1]].inputs[0] : id;
}

/* Records the first mistake, and returns a failed value. */
tac_value tac_fail(tac_graph *g, tac_status status, const char *format, ...) TAC_PRINTF(3, 4);

/* Zeroed memory that lasts as long as the graph; on NULL, the graph has failed. */
void *tac_graph_take(tac_graph *g, uint64_t count, size_t size);
void *tac_graph_keep(tac_graph *g, const void *items, uint64_t count, size_t size); /* A copy. */
char *tac_graph_string(tac_graph *g, const char *text); /* NULL gives NULL. */
/* tac_pool_grow; on NULL, the graph has failed. */
void *tac_graph_grow(tac_graph *g, void *items, size_t count, size_t size);
/* The same as tac_graph_take, for memory to give back with tac_release(&g->pool.allocator, ...). */
void *tac_graph_scratch(tac_graph *g, uint64_t count, size_t size);

const char *tac_op_name(tac_op op);

/* tac_graph_new_with, with room for this many nodes. */
tac_graph *tac_graph_new_for(const tac_allocator *allocator, tac_id node_count);

/* What is known of a node before any folding. */
tac_known tac_initially_known(const tac_graph *g, const tac_node *node);

/* Stores a node as it is, with a copy of its inputs. To have one checked, use tac_add_node. */
tac_id tac_append_node(tac_graph *g, tac_node *node);
void tac_append_port(tac_graph *g, tac_ports *ports, tac_port port);

/* Adds to `uses`, for each node, its readers among the ports and the nodes that they need. An input
 * or state port, or a measured size, counts as a reader, so only a dead node is left at 0. */
void tac_count_uses(const tac_graph *g, uint32_t *uses);

/* Replaces each node id in the ports by map[id]. */
void tac_map_ports(tac_graph *g, const tac_id *map);

/* Drops the nodes that no output or state needs, but for inputs. It renumbers the rest. */
void tac_graph_sweep(tac_graph *g);

#endif
