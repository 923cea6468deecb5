/* What convolution and pooling share: layouts, and the geometry of a sliding window. */
#ifndef TAC_GRAPH_COMPOSE_WINDOW_H
#define TAC_GRAPH_COMPOSE_WINDOW_H

#include "graph/compose/compose.h"

/* Checks x's rank and the layout, and gives x as [batch, channels, spatial...]. */
tac_value tac_channels_first(tac_value x, tac_layout layout);
/* The way back. */
tac_value tac_in_layout(tac_value x, tac_layout layout);

/* Checks the first `spatial` axes of a window as the caller gave it, and fills in the defaults. */
bool tac_resolve_window(tac_graph *g, tac_window_attrs *window, int spatial, tac_padding padding);

/* Works out the padding that a mode other than TAC_PADDING_EXPLICIT asks for. */
void tac_pad_window(tac_value x, tac_window_attrs *window, tac_padding padding);

#endif
