/* The one way that a new node enters a graph, so every node has been checked. */
#ifndef TAC_GRAPH_OPS_ADD_NODE_H
#define TAC_GRAPH_OPS_ADD_NODE_H

#include "graph/core/graph.h"

/* Adds a primitive. Its row of the operator table checks the operands and infers the type and
 * shape, except where those are what the node asks for (the shape of a reshape or slice, the type
 * of a cast). The inputs are copied, and a node without a name gets the current label. */
tac_value tac_add_node(tac_graph *g, const tac_node *node);

/* tac_add_node for a node whose inputs are these values, each of `g` or none:
 *     tac_emit(g, (tac_node){.op = TAC_OP_SCAN, .attrs = attrs}, TAC_VALUES(x))
 * Attributes are copied field by field, so their padding need not be zero. */
tac_value tac_emit(tac_graph *g, tac_node node, const tac_value *inputs, size_t count);

#endif
