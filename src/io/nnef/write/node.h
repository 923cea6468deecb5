/* A node of the graph that is being saved, and its attributes. */
#ifndef TAC_IO_NNEF_WRITE_NODE_H
#define TAC_IO_NNEF_WRITE_NODE_H

#include "base/error.h"
#include "base/memory.h"
#include "io/nnef/syntax/tree.h"

enum {
    NNEF_MAX_STATEMENTS = 50000, /* Few enough that the reader takes them back. */
    NNEF_MAX_TABLE = 1 << 24,    /* Elements in a table that stands in for an operator. */
    NNEF_EXACT_INTEGER = 1 << 24 /* Arithmetic is on scalars, which hold integers up to this. */
};

typedef struct nnef_node {
    tac_value value;
    tac_node_info info;
} nnef_node;

static inline nnef_node nnef_node_of(tac_value value)
{
    nnef_node node = {value, {.size = sizeof node.info, .op = ""}};
    tac_graph_node(value.graph, value.id, &node.info);
    return node;
}

static inline bool nnef_node_is(const nnef_node *node, const char *op)
{
    return strcmp(node->info.op, op) == 0;
}

/* None if it is left out. */
static inline tac_value nnef_input(const nnef_node *node, size_t position)
{
    tac_node_info now = nnef_node_of(node->value).info; /* Its pointers move as the graph grows. */
    uint32_t id = position < now.input_count ? now.inputs[position] : 0;
    return (tac_value){id ? node->value.graph : NULL, id};
}

static inline tac_shape nnef_list_attribute(const nnef_node *node, const char *attribute)
{
    return tac_node_dims(node->value.graph, node->value.id, attribute);
}

static inline int nnef_int_attribute(const nnef_node *node, const char *attribute)
{
    return (int)nnef_list_attribute(node, attribute).dims[0];
}

static inline double nnef_float_attribute(const nnef_node *node, const char *attribute)
{
    return tac_node_number(node->value.graph, node->value.id, attribute);
}

/* Every size in the copy is fixed. */
static inline int64_t nnef_element_count(tac_shape shape)
{
    int64_t count = 1;
    for (int axis = 0; axis < shape.rank; axis++)
        count *= shape.dims[axis];
    return count;
}

/* Fails the save, naming the node. Returns a failed value. */
tac_value tac_nnef_refuse_node(const nnef_node *node, const char *format, ...) TAC_PRINTF(2, 3);

/* x with as many leading axes of size 1 as that takes. */
tac_value tac_nnef_prepend_axes(tac_value x, int rank);

#endif
