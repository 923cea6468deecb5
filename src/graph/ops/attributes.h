/* A node's attributes in their public form. */
#ifndef TAC_GRAPH_OPS_ATTRIBUTES_H
#define TAC_GRAPH_OPS_ATTRIBUTES_H

#include "graph/ops/operators.h"

#include <tactus/primitives.h>

/* False if `index` is past the row's list. */
bool tac_read_attribute(const tac_node *node, size_t index, tac_node_attribute *attribute);

/* Sets one, of a node that has its operator and rank, or refuses it. */
void tac_write_attribute(tac_graph *g, tac_node *node, const tac_node_attribute *attribute);

#endif
