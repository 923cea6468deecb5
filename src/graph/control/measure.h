/* Between values and sizes. */
#ifndef TAC_GRAPH_CONTROL_MEASURE_H
#define TAC_GRAPH_CONTROL_MEASURE_H

#include "graph/compose/compose.h"
#include "graph/sizes/measured.h"

/* A new symbol for the one element of an i64 value. */
tac_dim tac_measure(tac_value count, tac_dim least, tac_dim greatest);

/* The same, within `limit`; or, if sizes alone decide the count, that, within `bound` or TAC_ANY.
 */
tac_dim tac_size_from(tac_value count, tac_dim bound, tac_dim limit);

static inline tac_value tac_size_as_value(tac_graph *g, tac_dim size)
{
    return tac_from_dims(g, &size, 1);
}

#endif
