/* Where a pool's windows overlap much, it becomes a chain of short pools, one axis at a time: of 4
 * neighbours, then of 4 such results that are 4 apart, and so on. The cost of an element then grows
 * with the logarithm of the window. A running sum would cost less still, but it drifts, and one
 * infinity spoils all that follows. */
#include "graph/compose/window.h"
#include "opt/rewrite/simplify/rules.h"

enum {
    RADIX = 4,
    SHORT_WINDOW = 2 * RADIX,
    /* How often an element is read: by the whole pool, and along one axis. */
    MOST_READS = 32,
    MOST_READS_ALONG_AXIS = 16,
    LONGEST_SPAN = 1 << 24 /* The chain stores what lies over the padding. */
};

/* A window along one spatial axis. */
typedef struct axis_window {
    int axis;
    tac_op combine;
    int64_t size, stride, dilation;
    tac_dim before, after;
} axis_window;

static tac_value slide(tac_value x, axis_window w)
{
    tac_node node = {.op = TAC_OP_POOL, .attrs.window.combine = w.combine};
    tac_window_attrs *window = &node.attrs.window;
    for (int i = 0; i < tac_rank_of(x) - 2; i++)
        window->size[i] = window->stride[i] = window->dilation[i] = 1;
    window->size[w.axis] = w.size;
    window->stride[w.axis] = w.stride;
    window->dilation[w.axis] = w.dilation;
    window->before[w.axis] = w.before;
    window->after[w.axis] = w.after;
    return tac_emit(x.graph, node, TAC_VALUES(x));
}

/* For a stride of 1. */
static tac_value slide_in_chain(tac_value x, axis_window w)
{
    if (w.size <= SHORT_WINDOW || !tac_ok(x.graph))
        return slide(x, w);

    tac_graph *g = x.graph;
    int64_t spare = w.size % RADIX;
    axis_window inner = w, outer = w;
    /* A maximum may meet an element twice, so its groups overlap to take in the spare ones. */
    inner.size = w.combine == TAC_OP_MAX ? RADIX + spare : RADIX;
    inner.before = tac_dim_min(g, w.before, (inner.size - 1) * w.dilation);
    inner.after = tac_dim_min(g, w.after, (inner.size - 1) * w.dilation);
    outer.size = w.size / RADIX;
    outer.dilation = w.dilation * RADIX;
    outer.before = tac_dim_sub(g, w.before, inner.before);
    outer.after = tac_dim_sub(g, w.after, inner.after);
    tac_value groups = slide_in_chain(slide(x, inner), outer);
    if (w.combine == TAC_OP_MAX || spare == 0)
        return groups;

    /* A sum adds them on: they come last in each window. */
    int axis = 2 + w.axis;
    tac_dim count = tac_dim_sub(g, tac_dim_of(groups, axis), spare * w.dilation);
    int64_t offset = (w.size - spare) * w.dilation;
    axis_window rest = w;
    rest.size = spare;
    rest.before = tac_dim_max(g, tac_dim_sub(g, w.before, offset), 0);
    tac_dim first = tac_dim_add(g, offset, tac_dim_sub(g, rest.before, w.before));
    return tac_add(tac_narrow(groups, axis, 0, count),
                   tac_narrow(slide(x, rest), axis, first, count));
}

static tac_value slide_and_thin(tac_value x, axis_window w, tac_dim outputs)
{
    tac_axis_range kept = {0, outputs, w.stride};
    /* An axis may fall short of the window by a stride, and then gives nothing. */
    w.after = tac_dim_add(x.graph, w.after, w.stride - 1);
    w.stride = 1;
    x = slide_in_chain(x, w);
    return tac_ok(x.graph) ? tac_sliced_along(x, 2 + w.axis, kept) : x;
}

static double reads_along(tac_value pool, int i)
{
    const tac_window_attrs *w = &tac_node_of(pool)->attrs.window;
    tac_dim length = tac_dim_of(tac_operand(pool, 0), 2 + i), outputs = tac_dim_of(pool, 2 + i);
    if (!tac_dim_is_fixed(length) || !tac_dim_is_fixed(outputs))
        return (double)w->size[i] / (double)w->stride[i];
    double padded = (double)((outputs - 1) * w->stride[i] + tac_window_axis(w, i).span);
    return (double)outputs * (double)tac_min64(w->size[i], length) / padded;
}

static bool is_worth_splitting(tac_value pool)
{
    const tac_node *node = tac_node_of(pool);
    double reads = 1;
    for (int i = 0; i < node->shape.rank - 2; i++) {
        if (tac_window_axis(&node->attrs.window, i).span > LONGEST_SPAN)
            return false;
        reads *= reads_along(pool, i);
    }
    bool would_round = node->dtype == TAC_F16 && node->attrs.window.combine == TAC_OP_ADD;
    return reads > MOST_READS && !would_round;
}

tac_value tac_split_pools(tac_rewriter *rewriter, tac_value value, void *user)
{
    (void)rewriter, (void)user;
    if (tac_op_of(value) != TAC_OP_POOL || !is_worth_splitting(value))
        return value;

    const tac_node node = *tac_node_of(value);
    const tac_window_attrs *window = &node.attrs.window;
    tac_value x = tac_operand(value, 0);
    for (int i = 0; i < node.shape.rank - 2; i++) {
        axis_window w = {i,
                         window->combine,
                         window->size[i],
                         window->stride[i],
                         window->dilation[i],
                         window->before[i],
                         window->after[i]};
        if (reads_along(value, i) > MOST_READS_ALONG_AXIS)
            x = slide_and_thin(x, w, node.shape.dims[2 + i]);
        else if (w.size > 1 || w.stride > 1 || w.before || w.after)
            x = slide(x, w);
    }
    return x;
}
