/* The arithmetic of a window that slides along one axis, for the builder and the formats alike.
 * Lengths and counts may be flexible. */
#ifndef TAC_BASE_WINDOW_H
#define TAC_BASE_WINDOW_H

#include <tactus/nn.h>

typedef struct tac_sliding {
    int64_t span; /* From its first tap to its last. */
    int64_t stride;
} tac_sliding;

static inline tac_sliding tac_sliding_of(int64_t taps, int64_t dilation, int64_t stride)
{
    return (tac_sliding){(taps - 1) * dilation + 1, stride};
}

/* How many windows fit in this length. */
static inline tac_dim tac_windows_in(tac_graph *g, tac_sliding w, tac_dim length)
{
    return tac_dim_add(g, tac_dim_div(g, tac_dim_sub(g, length, w.span), w.stride), 1);
}

/* The length that this many windows cover. */
static inline tac_dim tac_windows_cover(tac_graph *g, tac_sliding w, tac_dim count)
{
    return tac_dim_add(g, tac_dim_mul(g, count, w.stride), w.span - w.stride);
}

/* What must be added to a length, if anything, for this many windows to fit. */
static inline tac_dim tac_padding_for(tac_graph *g, tac_sliding w, tac_dim length, tac_dim count)
{
    return tac_dim_max(g, tac_dim_sub(g, tac_windows_cover(g, w, count), length), 0);
}

/* How much of `total` goes first under one of the TAC_PADDING_SAME modes. */
static inline tac_dim tac_leading_half(tac_graph *g, tac_dim total, tac_padding padding)
{
    return tac_dim_div(g, tac_dim_add(g, total, padding == TAC_PADDING_SAME_LOWER), 2);
}

/* Sets the padding that the mode asks for. Explicit padding stays as it is. */
static inline void tac_resolve_padding(tac_graph *g, tac_sliding w, tac_dim length,
                                       tac_padding padding, tac_dim *before, tac_dim *after)
{
    if (padding == TAC_PADDING_CAUSAL) {
        *before = w.span - 1;
        *after = 0;
    } else if (padding != TAC_PADDING_EXPLICIT) {
        tac_dim count = tac_dim_div(g, tac_dim_add(g, length, w.stride - 1), w.stride);
        tac_dim total = tac_padding_for(g, w, length, count);
        *before = tac_leading_half(g, total, padding);
        *after = tac_dim_sub(g, total, *before);
    }
}

#endif
