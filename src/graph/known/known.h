/* Folding: values that constants and sizes decide are computed once, when first asked for. */
#ifndef TAC_GRAPH_KNOWN_KNOWN_H
#define TAC_GRAPH_KNOWN_KNOWN_H

#include "graph/core/graph.h"

/* The constant that the reference evaluator makes of a value that constants alone decide. Returns
 * `value` itself if they do not, or if the result is too large to fold. */
tac_value tac_fold(tac_value value);

#endif
