/* Only elementwise work, moves, reductions and matrix products have kernels for f64. */
#ifndef TAC_GRAPH_COMPOSE_DOUBLES_H
#define TAC_GRAPH_COMPOSE_DOUBLES_H

#include "graph/graph.h"

/* Rewrites the other primitives on f64 as those. */
void tac_expand_doubles(tac_graph *g);

#endif
