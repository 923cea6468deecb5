/* Reading a graph, and the plan that a context made of it. Structs to fill are made with TAC_INIT;
 * what they point to lasts until the graph changes or the context is freed. A function returns
 * false when its index is past the end. Every function here is [not real-time safe]. */
#ifndef TACTUS_INSPECT_H
#define TACTUS_INSPECT_H

#include <tactus/context.h>

TAC_BEGIN_C

/* A graph is a list of nodes with ids from 1, each after its inputs and each with one result.
 * Their operators are the primitives of docs/operators.md, to which later releases may add. */
typedef struct tac_node_info {
    size_t size;
    const char *op;
    const char *name; /* Its label, or the name of an input or state; may be NULL. */
    tac_dtype dtype;
    tac_shape shape;
    const uint32_t *inputs; /* 0 where an optional one is left out. */
    size_t input_count;
    const void *data; /* A constant's packed elements. */
} tac_node_info;

TAC_API bool tac_graph_node(const tac_graph *g, uint32_t id, tac_node_info *info);

/* One attribute of a node, as a list of rank `count`, or as a number. Where there is no such
 * attribute they give rank -1 and NaN. */
TAC_API tac_shape tac_node_dims(const tac_graph *g, uint32_t id, const char *attribute);
TAC_API double tac_node_number(const tac_graph *g, uint32_t id, const char *attribute);

/* Lists in `order` the nodes that the ports need, each after its inputs, and so that a "loop" node
 * is followed by its whole body; then 0. loops[id] is the "loop" node that a node runs in, or 0.
 * Each array has room for one more than there are nodes. It fails if a value gets out of a loop
 * wrongly. */
TAC_API tac_status tac_graph_order(const tac_graph *g, uint32_t *order, uint32_t *loops,
                                   tac_error *error);

/* tac_evaluate, which calls `watch` after each node that an output needs, on each turn. `values` is
 * indexed by id, and holds that node's packed result and its inputs'. Unless the node is a constant
 * or a state, `watch` may overwrite the result's elements, and later nodes read what it wrote. */
typedef void tac_node_watcher(void *user, uint32_t id, const tac_tensor *values);
TAC_API tac_status tac_evaluate_watched(const tac_graph *g, const tac_tensor *args, size_t count,
                                        tac_node_watcher *watch, void *user, tac_error *error);

typedef enum tac_port_kind { TAC_PORT_INPUT, TAC_PORT_OUTPUT, TAC_PORT_STATE } tac_port_kind;

typedef struct tac_port_info {
    size_t size;
    const char *name;
    tac_dtype dtype;
    tac_shape shape;
    uint32_t node;
    uint32_t initial, next; /* A state's. */
} tac_port_info;

TAC_API size_t tac_graph_port_count(const tac_graph *g, tac_port_kind kind);
TAC_API bool tac_graph_port(const tac_graph *g, tac_port_kind kind, size_t index,
                            tac_port_info *info);

typedef enum tac_dim_kind {
    TAC_DIM_SYMBOL,
    TAC_DIM_ADD,
    TAC_DIM_MUL,
    TAC_DIM_DIV,
    TAC_DIM_MIN,
    TAC_DIM_MAX
} tac_dim_kind;

/* A flexible size is a symbol, or an operation on two sizes. */
typedef struct tac_dim_info {
    size_t size;
    tac_dim_kind kind;
    const char *name; /* A symbol's. */
    tac_dim a, b;     /* Its operands; or, of a symbol that a "measure" node gives, its bounds. */
} tac_dim_info;

/* False if `dim` is fixed. */
TAC_API bool tac_graph_dim(const tac_graph *g, tac_dim dim, tac_dim_info *info);

/* Writes a type and shape as messages show them, such as "f32[1, n - 2]", cut to fit. `g` may be
 * NULL for a shape from a context or a tensor. Returns `text`. */
TAC_API const char *tac_describe(const tac_graph *g, tac_dtype dtype, tac_shape shape, char *text,
                                 size_t capacity);

/* Sizes and counts in a plan are those at the largest shapes that the context has room for. */
typedef struct tac_plan_info {
    size_t size;
    const char *isa;
    size_t step_count;
    size_t arena_bytes;
    size_t arena_lower_bound_bytes; /* The most bytes alive at one step. */
    size_t weight_bytes, state_bytes;
    size_t scratch_bytes; /* Beside the arena, for each worker: the most that one step needs. */
} tac_plan_info;

typedef struct tac_step_info {
    size_t size;
    const char *kernel;
    const char *name;      /* Of the source node that it came from. */
    const char *operators; /* What it computes, such as "conv+add+max". */
    uint64_t multiply_adds;
    uint64_t bytes;        /* Read and written. */
    const uint32_t *nodes; /* In tac_context_graph. A node in no step is a view or a constant. */
    size_t node_count;
} tac_step_info;

/* A block of the arena. */
typedef struct tac_buffer_info {
    size_t size;
    const char *name;
    size_t offset, bytes;
    size_t first_step, last_step;
    uint32_t node; /* In tac_context_graph; 0 for one that only a step uses. */
} tac_buffer_info;

typedef struct tac_pass_info {
    size_t size;
    const char *name;
    const char *unit; /* What `changes` counts, such as "slices moved". */
    size_t changes;
    bool enabled;
} tac_pass_info;

TAC_API void tac_context_plan(const tac_context *ctx, tac_plan_info *info);
TAC_API bool tac_context_step(const tac_context *ctx, size_t index, tac_step_info *info);
TAC_API bool tac_context_buffer(const tac_context *ctx, size_t index, tac_buffer_info *info);
TAC_API bool tac_context_pass(const tac_context *ctx, size_t index, tac_pass_info *info);

/* The optimised graph, if `keep_plan` was set; otherwise NULL. */
TAC_API const tac_graph *tac_context_graph(const tac_context *ctx);

/* tac_execute, adding each step's time in nanoseconds to its element of `step_ns`. */
TAC_API tac_status tac_profile(tac_context *ctx, const tac_tensor *args, size_t count,
                               double *step_ns);

TAC_END_C

#endif
