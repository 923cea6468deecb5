/* The iir primitive, for the builder calls and passes that make one. */
#ifndef TAC_GRAPH_DSP_IIR_H
#define TAC_GRAPH_DSP_IIR_H

#include "graph/compose/compose.h"

/* x can be filtered along the axis, which is then not negative. */
bool tac_check_signal(tac_value x, int *axis);

/* A list has one axis more than the signal, in front, along which it lists coefficients or states.
 * This joins lists whose other axes broadcast together, and overwrites `lists`. */
tac_value tac_join_lists(tac_value *lists, size_t count);
/* Values that broadcast together, stacked along a new first axis, with `rank` axes after it. */
tac_value tac_list_of(const tac_value *items, size_t count, int rank);

/* x through the sections that a list of coefficients describes, from a list of states, or from rest
 * if that is none. x is broadcast to the lists' channels. */
tac_value tac_filter_by(tac_value x, tac_iir_attrs iir, tac_value coefficients, tac_value initial);

#endif
