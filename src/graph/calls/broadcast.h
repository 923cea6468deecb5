/* The primitives broadcast only a size that is the number 1. A flexible size that is never more,
 * such as that of x[-1:], is first padded to that number, so no pass or kernel has to know. */
#ifndef TAC_GRAPH_CALLS_BROADCAST_H
#define TAC_GRAPH_CALLS_BROADCAST_H

#include "graph/calls/builder.h"

/* x, with such a size made 1 on each axis where it would stretch to `shape`. */
tac_value tac_ready_to_broadcast(tac_value x, tac_shape shape);

#endif
