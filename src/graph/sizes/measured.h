/* Sizes that data decides: symbols that a node measures as the graph runs. */
#ifndef TAC_GRAPH_SIZES_MEASURED_H
#define TAC_GRAPH_SIZES_MEASURED_H

#include "graph/sizes/sizes.h"

/* Its node is yet to be added. */
tac_dim tac_new_measured_size(tac_graph *g, tac_dim least, tac_dim greatest);

typedef struct tac_dim_bounds {
    tac_dim least, greatest;
} tac_dim_bounds;

/* What a size lies between, whatever the measured symbols are that come after the first `kept`
 * sizes. */
tac_dim_bounds tac_bounds_without_data(tac_graph *g, tac_dim dim, size_t kept);

#endif
