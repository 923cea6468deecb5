#include "graph/compose/window.h"

tac_value tac_channels_first(tac_value x, tac_layout layout)
{
    if (!tac_check_rank(x, 3, 2 + TAC_MAX_SPATIAL) ||
        !tac_check_range(x.graph, "the layout", layout, TAC_CHANNELS_FIRST, TAC_CHANNELS_LAST))
        return x;
    return layout == TAC_CHANNELS_LAST ? tac_move_axis(x, tac_shape_of(x).rank - 1, 1) : x;
}

tac_value tac_in_layout(tac_value x, tac_layout layout)
{
    return layout == TAC_CHANNELS_LAST ? tac_move_axis(x, 1, tac_shape_of(x).rank - 1) : x;
}

bool tac_resolve_window(tac_graph *g, tac_window_attrs *window, int spatial, tac_padding padding)
{
    tac_check_range(g, "the padding mode", padding, TAC_PADDING_EXPLICIT, TAC_PADDING_CAUSAL);
    for (int i = 0; i < spatial; i++) {
        window->stride[i] += window->stride[i] == 0;
        window->dilation[i] += window->dilation[i] == 0;
        tac_check_range(g, "the window's size", window->size[i], 1, INT32_MAX);
        tac_check_range(g, "the stride", window->stride[i], 1, INT32_MAX);
        tac_check_range(g, "the dilation", window->dilation[i], 1, INT32_MAX);
        tac_check_dim(g, "the padding", window->before[i]);
        tac_check_dim(g, "the padding", window->after[i]);
        if (tac_ok(g))
            tac_check_range(g, "the window's span", tac_window_axis(window, i).span, 1, INT32_MAX);
    }
    return tac_ok(g);
}

void tac_pad_window(tac_value x, tac_window_attrs *window, tac_padding padding)
{
    for (int i = 0; i < tac_shape_of(x).rank - 2 && tac_ok(x.graph); i++)
        tac_resolve_padding(x.graph, tac_window_axis(window, i), tac_dim_of(x, 2 + i), padding,
                            &window->before[i], &window->after[i]);
}
