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

/* How much of `total` goes first under one of the TAC_PADDING_SAME modes. */
tac_dim tac_leading_half(tac_graph *g, tac_dim total, tac_padding padding);

/* The padding at the end of a spatial axis of x with which `outputs` windows just fit. */
tac_dim tac_padding_to_fit(tac_value x, const tac_window_attrs *window, int axis, tac_dim outputs);

static inline int64_t tac_window_span(const tac_window_attrs *window, int axis)
{
    return (window->size[axis] - 1) * window->dilation[axis] + 1;
}

#endif
