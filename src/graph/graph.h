/* What the optimiser sees of a graph. The folders are layers, each of which calls only those before
 * it: core, sizes, ops, known, calls, compose, image. The files beside this work on whole graphs.
 */
#ifndef TAC_GRAPH_GRAPH_H
#define TAC_GRAPH_GRAPH_H

#include "graph/calls/builder.h"

/* A graph with the same ids and sizes, or NULL. It shares the constants' data unless `deep`, and
 * states nothing about playback. */
tac_graph *tac_graph_copy(const tac_graph *g, const tac_allocator *allocator, bool deep);

#endif
