/* Reading values and graphs from outside. */
#include "base/options.h"
#include "graph/ops/nesting.h"
#include "graph/ops/operators.h"

static const tac_node *node_at(const tac_graph *g, uint32_t id)
{
    return g && id < g->node_count ? &g->nodes[id] : tac_node_of(TAC_NONE);
}

bool tac_graph_node(const tac_graph *g, uint32_t id, tac_node_info *info)
{
    const tac_node *node = node_at(g, id);
    tac_node_info ours = {.op = tac_op_name(node->op),
                          .name = node->name,
                          .dtype = node->dtype,
                          .shape = node->shape,
                          .inputs = node->inputs,
                          .input_count = node->input_count,
                          .data = node->op == TAC_OP_CONSTANT ? node->attrs.constant.data : NULL};
    return node->op != TAC_OP_NONE && tac_write_info(info, &ours, sizeof ours);
}

tac_shape tac_node_dims(const tac_graph *g, uint32_t id, const char *attribute)
{
    return tac_attribute_dims(node_at(g, id), attribute);
}

double tac_node_number(const tac_graph *g, uint32_t id, const char *attribute)
{
    return tac_attribute_number(node_at(g, id), attribute);
}

tac_status tac_graph_order(const tac_graph *g, uint32_t *order, uint32_t *loops, tac_error *error)
{
    tac_status status = tac_graph_error(g, error);
    if (status != TAC_OK)
        return status;
    if (!order || !loops)
        return tac_error_set(error, TAC_ERR_ARGUMENT, "an array for the graph's order is NULL.");
    tac_pool pool = {.allocator = g->pool.allocator};
    tac_nesting nesting;
    status = tac_find_nesting(g, &pool, &nesting, error);
    if (status == TAC_OK) {
        memcpy(order, nesting.order, g->node_count * sizeof *order);
        memcpy(loops, nesting.loops, g->node_count * sizeof *loops);
    }
    tac_pool_free(&pool);
    return status;
}

static tac_ports ports_of(const tac_graph *g, tac_port_kind kind)
{
    if (!g || (size_t)kind > TAC_PORT_STATE)
        return (tac_ports){0};
    const tac_ports lists[] = {g->inputs, g->outputs, g->states};
    return lists[kind];
}

size_t tac_graph_port_count(const tac_graph *g, tac_port_kind kind)
{
    return ports_of(g, kind).count;
}

bool tac_graph_port(const tac_graph *g, tac_port_kind kind, size_t index, tac_port_info *info)
{
    tac_ports ports = ports_of(g, kind);
    if (index >= ports.count)
        return false;
    const tac_port *port = &ports.items[index];
    tac_port_info ours = {.name = port->name,
                          .dtype = g->nodes[port->node].dtype,
                          .shape = g->nodes[port->node].shape,
                          .node = port->node,
                          .initial = port->initial,
                          .next = port->next};
    return tac_write_info(info, &ours, sizeof ours);
}

bool tac_graph_dim(const tac_graph *g, tac_dim dim, tac_dim_info *info)
{
    const tac_size *size = g ? tac_size_of(&g->sizes, dim) : NULL;
    if (!size)
        return false;
    tac_dim_info ours = {.kind = size->kind, .name = size->name, .a = size->a, .b = size->b};
    return tac_write_info(info, &ours, sizeof ours);
}
