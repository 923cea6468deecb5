/* Building a graph again from what inspect.h reads of it, as the C that tac_save writes does. The
 * nodes must be those of a valid graph: operands, types and shapes are checked, but not every
 * attribute's range. To write a graph of your own, use the calls of tactus.h, which check all.
 * Mistakes stick to the graph, and every function here is [not real-time safe]. */
#ifndef TACTUS_PRIMITIVES_H
#define TACTUS_PRIMITIVES_H

#include <tactus/inspect.h>

TAC_BEGIN_C

/* An attribute is either whole numbers and sizes, or one real number. */
typedef struct tac_node_attribute {
    const char *name;
    tac_shape dims; /* As tac_node_dims gives them. */
    double number;
} tac_node_attribute;

/* Reads a node's attributes in turn. False if `index` is past them. */
TAC_API bool tac_graph_attribute(const tac_graph *g, uint32_t id, size_t index,
                                 tac_node_attribute *attribute);

/* Adds exactly one node, which has the next id. Attributes that are left out are zero. A constant
 * borrows its data, and a state has its initial value as its one input. */
TAC_API tac_value tac_graph_add_node(tac_graph *g, const tac_node_info *node,
                                     const tac_node_attribute *attributes, size_t count);

/* A symbol between two sizes. Add the "measure" node that gives it before any node that uses it. */
TAC_API tac_dim tac_dim_new_measured(tac_graph *g, tac_dim least, tac_dim greatest);

/* What each call checks before it writes: `slack` is not negative or, if `exact`, is zero. */
typedef struct tac_dim_check {
    tac_dim slack;
    bool exact;
    const char *message; /* Names the operator and the rule. */
} tac_dim_check;

/* Reads a graph's checks in turn. False if `index` is past them. */
TAC_API bool tac_graph_check(const tac_graph *g, size_t index, tac_dim_check *check);
TAC_API void tac_graph_add_check(tac_graph *g, tac_dim_check check);

TAC_END_C

#endif
