#include "graph/graph.h"
#include "graph/ops/reference.h"

static void copy_ports(tac_graph *g, tac_ports *ports, const tac_ports *source)
{
    for (size_t i = 0; i < source->count; i++) {
        tac_port port = source->items[i];
        port.name = tac_graph_string(g, port.name);
        tac_append_port(g, ports, port);
    }
}

static void copy_node(tac_graph *g, tac_node node, bool deep)
{
    node.name = tac_graph_string(g, node.name);
    if (node.op == TAC_OP_CONSTANT && deep) {
        node.attrs.constant.data = tac_graph_keep(
            g, node.attrs.constant.data, tac_count_of(&node.shape), tac_dtype_size(node.dtype));
        node.attrs.constant.borrowed = false;
    }
    tac_append_node(g, &node);
}

tac_graph *tac_graph_copy(const tac_graph *g, const tac_allocator *allocator, bool deep)
{
    tac_graph *copy = tac_graph_new_for(allocator, g->node_count);
    if (!copy)
        return NULL;
    tac_copy_sizes(copy, &g->sizes);
    for (tac_id id = 1; id < g->node_count && tac_ok(copy); id++)
        copy_node(copy, g->nodes[id], deep);
    copy_ports(copy, &copy->inputs, &g->inputs);
    copy_ports(copy, &copy->outputs, &g->outputs);
    copy_ports(copy, &copy->states, &g->states);
    if (!tac_ok(copy)) {
        tac_graph_free(copy);
        return NULL;
    }
    copy->constant_bytes = g->constant_bytes;
    copy->error = g->error;
    return copy;
}
