/* Rebuilds each primitive that NNEF lacks from those that it has. */
#ifndef TAC_IO_NNEF_WRITE_REBUILD_H
#define TAC_IO_NNEF_WRITE_REBUILD_H

#include "io/nnef/write/node.h"

/* The same result by other nodes; or the node's own value, if it can be written as it is. */
tac_value tac_nnef_rebuild(const nnef_node *node);
/* Its parts, for the operators that only move elements, and for recurrence. */
tac_value tac_nnef_rebuild_movement(const nnef_node *node);
tac_value tac_nnef_unroll(const nnef_node *node);

#endif
