#include "graph/core/graph.h"

#include <math.h>
#include <string.h>

enum { SPARE_NODES = 32 };

static const tac_node no_node;

tac_value tac_fail(tac_graph *g, tac_status status, const char *format, ...)
{
    if (tac_ok(g)) {
        va_list values;
        va_start(values, format);
        tac_error_vset(&g->error, status, format, values);
        va_end(values);
    }
    return tac_value_at(g, 0);
}

tac_value tac_graph_fail(tac_graph *g, tac_status status, const char *message)
{
    return tac_fail(g, status == TAC_OK ? TAC_ERR_ARGUMENT : status, "%s",
                    message ? message : tac_status_text(status));
}

tac_status tac_graph_error(const tac_graph *g, tac_error *error)
{
    if (!g)
        return tac_error_set(error, TAC_ERR_MEMORY,
                             "the graph is NULL, as tac_graph_new gives when out of memory");
    if (error)
        *error = g->error;
    return g->error.status;
}

static void *or_fail(tac_graph *g, void *memory)
{
    if (!memory)
        tac_fail(g, TAC_ERR_MEMORY, "out of memory while building the graph");
    return memory;
}

void *tac_graph_take(tac_graph *g, uint64_t count, size_t size)
{
    return g ? or_fail(g, tac_pool_take(&g->pool, count, size)) : NULL;
}

void *tac_graph_keep(tac_graph *g, const void *items, uint64_t count, size_t size)
{
    return or_fail(g, tac_pool_copy(&g->pool, items, count, size));
}

char *tac_graph_string(tac_graph *g, const char *text)
{
    return g && text ? or_fail(g, tac_pool_string(&g->pool, text)) : NULL;
}

void *tac_graph_grow(tac_graph *g, void *items, size_t count, size_t size)
{
    return or_fail(g, tac_pool_grow(&g->pool, items, count, size));
}

void *tac_graph_scratch(tac_graph *g, uint64_t count, size_t size)
{
    return g ? or_fail(g, tac_allocate(&g->pool.allocator, count, size)) : NULL;
}

static bool reserve_nodes(tac_graph *g, tac_id capacity)
{
    tac_node *nodes = tac_graph_take(g, capacity, sizeof *nodes);
    tac_known *known = tac_graph_take(g, capacity, sizeof *known);
    if (!nodes || !known)
        return false;
    if (g->nodes) {
        memcpy(nodes, g->nodes, g->node_count * sizeof *nodes);
        memcpy(known, g->known, g->node_count * sizeof *known);
    }
    g->nodes = nodes;
    g->known = known;
    g->node_capacity = capacity;
    return true;
}

static tac_stated nothing_stated(void)
{
    return (tac_stated){.playback = {.size = sizeof(tac_playback),
                                     .time_axis = -1,
                                     .loudness_db = NAN,
                                     .input_level_dbu = NAN,
                                     .output_level_dbu = NAN}};
}

tac_graph *tac_graph_new_for(const tac_allocator *allocator, tac_id node_count)
{
    tac_pool pool = {.allocator = allocator ? *allocator : (tac_allocator){0}};
    tac_graph *g = tac_pool_take(&pool, 1, sizeof *g);
    if (!g)
        return NULL;
    g->pool = pool;
    g->node_count = 1;
    g->stated = nothing_stated();
    if (reserve_nodes(g, node_count + SPARE_NODES))
        return g;
    tac_graph_free(g);
    return NULL;
}

tac_graph *tac_graph_new_with(const tac_allocator *allocator)
{
    return tac_graph_new_for(allocator, 0);
}

tac_graph *tac_graph_new(void)
{
    return tac_graph_new_with(NULL);
}

void tac_graph_free(tac_graph *g)
{
    if (g)
        tac_pool_free(&g->pool);
}

void tac_graph_set_label(tac_graph *g, const char *label)
{
    if (g)
        g->label = tac_graph_string(g, label);
}

const tac_node *tac_node_of(tac_value value)
{
    const tac_graph *g = value.graph;
    return g && value.id < g->node_count ? &g->nodes[value.id] : &no_node;
}

tac_dtype tac_dtype_of(tac_value value)
{
    return tac_node_of(value)->dtype;
}

tac_shape tac_shape_of(tac_value value)
{
    return tac_node_of(value)->shape;
}

const char *tac_op_name(tac_op op)
{
#define NAME(ID, name, ...) [TAC_OP_##ID] = #name,
    static const char *const names[TAC_OP_COUNT] = {[TAC_OP_NONE] = "none", TAC_OPERATORS(NAME)};
#undef NAME
    return names[op];
}

tac_known tac_initially_known(const tac_graph *g, const tac_node *node)
{
    if (node->op == TAC_OP_CONSTANT)
        return (tac_known){.data = node->attrs.constant.data,
                           .borrowed = node->attrs.constant.borrowed};
    bool pending = tac_op_is(node->op, TAC_PURE);
    for (uint32_t i = 0; i < node->input_count && pending; i++) {
        const tac_known *input = &g->known[node->inputs[i]];
        pending = !node->inputs[i] || input->pending || tac_is_decided(input);
    }
    for (int axis = 0; axis < node->shape.rank; axis++)
        pending &= tac_dim_is_fixed(node->shape.dims[axis]);
    return (tac_known){.pending = pending};
}

tac_id tac_append_node(tac_graph *g, tac_node *node)
{
    if (g->node_count == TAC_MAX_NODES)
        tac_fail(g, TAC_ERR_LIMIT, "a graph may have at most %d nodes.", TAC_MAX_NODES);
    else if (g->node_count == g->node_capacity)
        reserve_nodes(g, 2 * g->node_capacity);
    node->inputs = node->input_count
                       ? tac_graph_keep(g, node->inputs, node->input_count, sizeof(tac_id))
                       : NULL;
    if (!tac_ok(g))
        return 0;
    if (node->op == TAC_OP_MEASURE)
        g->sizes.items[tac_size_index(node->attrs.size)].measure = g->node_count;
    g->nodes[g->node_count] = *node;
    g->known[g->node_count] = tac_initially_known(g, node);
    return g->node_count++;
}

void tac_append_port(tac_graph *g, tac_ports *ports, tac_port port)
{
    tac_port *items = tac_ok(g) ? tac_graph_grow(g, ports->items, ports->count, sizeof port) : NULL;
    if (items) {
        items[ports->count++] = port;
        ports->items = items;
    }
}
