/* Pooling: the sum or maximum of windows, or a reduction where one window covers everything. */
#include "graph/compose/window.h"

/* A call's operand, channels first, with its options checked. */
typedef struct pooling {
    tac_value x;
    tac_pool_options options;
    tac_window_attrs window;
    tac_dim asked_after[TAC_MAX_SPATIAL]; /* The padding before rounding changed it. */
    tac_axes spatial;
    bool global;
} pooling;

/* Gives the end of an axis the padding that yields the outputs asked for, and no more. */
static void fit_end(pooling *p, int i)
{
    tac_graph *g = p->x.graph;
    tac_window_attrs *w = &p->window;
    tac_sliding sliding = tac_window_axis(w, i);
    p->asked_after[i] = w->after[i];
    if (p->options.round_up) {
        tac_dim rounded =
            tac_dim_min(g, tac_dim_add(g, w->after[i], sliding.stride - 1), sliding.span - 1);
        w->after[i] = tac_dim_max(g, w->after[i], rounded);
    }
    tac_dim outputs = p->options.output_size[i];
    tac_dim begun = tac_dim_add(g, tac_dim_of(p->x, 2 + i), w->before[i]);
    tac_dim padded = tac_dim_add(g, begun, w->after[i]);
    if (!outputs && padded >= sliding.span && w->after[i] >= 0)
        outputs = tac_windows_in(g, sliding, padded);
    if (outputs && tac_check_dim(g, "the output size", outputs))
        w->after[i] = tac_padding_for(g, sliding, begun, outputs);
}

static bool prepare(pooling *p, tac_value x, const tac_pool_options *given)
{
    const tac_pool_options *o = &p->options;
    *p = (pooling){0};
    tac_resolve_options(x.graph, &p->options, sizeof p->options, given);
    p->x = tac_channels_first(x, o->layout);
    if (!tac_ok(x.graph))
        return false;

    bool whole = true, plain = o->padding == TAC_PADDING_EXPLICIT;
    p->spatial = (tac_axes){tac_shape_of(x).rank - 2, {2, 3, 4}};
    for (int i = 0; i < p->spatial.rank; i++) {
        whole &= o->window[i] == 0;
        plain &= !o->pad_before[i] && !o->pad_after[i] && !o->output_size[i] &&
                 (o->dilation[i] == 0 || o->dilation[i] == 1);
    }
    p->global = whole && plain;
    if (p->global)
        return true;

    for (int i = 0; i < p->spatial.rank; i++) {
        bool covers = whole && tac_check_fixed(p->x, 2 + i);
        p->window.size[i] = covers ? tac_dim_of(p->x, 2 + i) : o->window[i];
        p->window.stride[i] = o->stride[i];
        p->window.dilation[i] = o->dilation[i];
        p->window.before[i] = o->pad_before[i];
        p->window.after[i] = o->pad_after[i];
    }
    if (!tac_resolve_window(x.graph, &p->window, p->spatial.rank, o->padding))
        return false;
    tac_pad_window(p->x, &p->window, o->padding);
    for (int i = 0; i < p->spatial.rank; i++)
        fit_end(p, i);
    return tac_ok(x.graph);
}

static tac_value slide(tac_value x, tac_window_attrs window, tac_op combine)
{
    window.combine = combine;
    return tac_emit(x.graph, (tac_node){.op = TAC_OP_POOL, .attrs.window = window}, TAC_VALUES(x));
}

static tac_value combine_windows(const pooling *p, tac_value x, tac_op combine)
{
    if (!p->global)
        return slide(x, p->window, combine);
    return (combine == TAC_OP_MAX ? tac_reduce_max : tac_reduce_sum)(x, p->spatial, TAC_KEEP_AXES);
}

static tac_value finish(const pooling *p, tac_value y)
{
    for (int i = 0; i < p->spatial.rank && tac_ok(y.graph); i++) {
        tac_dim outputs = p->options.output_size[i];
        if (outputs && outputs != tac_dim_of(y, 2 + i))
            y = tac_narrow(y, 2 + i, 0, outputs);
    }
    return tac_leave_as(p->x.graph, tac_in_layout(y, p->options.layout), p->x);
}

/* How many elements count in each window along one axis, at least 1, to broadcast to the sums. */
static tac_value count_along(const pooling *p, int i)
{
    tac_graph *g = p->x.graph;
    const tac_window_attrs *w = &p->window;
    tac_window_attrs line = {.size = {w->size[i]},
                             .stride = {w->stride[i]},
                             .dilation = {w->dilation[i]},
                             .before = {w->before[i]},
                             .after = {w->after[i]}};
    tac_dim length = tac_dim_of(p->x, 2 + i);
    if (p->options.count_padding) {
        tac_dim counted = tac_dim_min(g, p->asked_after[i], w->after[i]);
        length = tac_dim_add(g, length, tac_dim_add(g, w->before[i], counted));
        line.before[0] = 0;
        line.after[0] = tac_dim_sub(g, w->after[i], counted);
    }
    tac_dtype dtype = tac_wide_type(tac_dtype_of(p->x));
    if (line.before[0] == 0 && line.after[0] == 0)
        return tac_number(g, dtype, (double)w->size[i]);

    tac_value one = tac_number(g, dtype, 1);
    tac_value counts = slide(tac_broadcast(one, TAC_SHAPE(1, 1, length)), line, TAC_OP_ADD);
    return tac_along_axis(tac_squeeze(tac_max(counts, one), TAC_AXES(0, 1)), i, p->spatial.rank);
}

tac_value tac_max_pool(tac_value x, const tac_pool_options *options)
{
    tac_graph *g = TAC_ENTER("max_pool", x);
    pooling p;
    if (!prepare(&p, x, options))
        return tac_leave(g, x);
    bool narrow = tac_is_integer(tac_dtype_of(x)) && tac_dtype_size(tac_dtype_of(x)) <= 2;
    return finish(&p, combine_windows(&p, narrow ? tac_cast(p.x, TAC_F32) : p.x, TAC_OP_MAX));
}

tac_value tac_average_pool(tac_value x, const tac_pool_options *options)
{
    tac_graph *g = TAC_ENTER("average_pool", x);
    pooling p;
    if (!tac_check_type(x, TAC_FLOATS) || !prepare(&p, x, options))
        return tac_leave(g, x);
    if (p.global)
        return finish(&p, tac_reduce_mean(p.x, p.spatial, TAC_KEEP_AXES));

    tac_value sums = slide(tac_widen(p.x), p.window, TAC_OP_ADD), counts = count_along(&p, 0);
    for (int i = 1; i < p.spatial.rank; i++)
        counts = tac_mul(counts, count_along(&p, i));
    return finish(&p, tac_mul(sums, tac_reciprocal(counts)));
}

tac_value tac_l2_pool(tac_value x, const tac_pool_options *options)
{
    tac_graph *g = TAC_ENTER("l2_pool", x);
    pooling p;
    if (!tac_check_type(x, TAC_FLOATS) || !prepare(&p, x, options))
        return tac_leave(g, x);
    tac_value v = tac_widen(p.x);
    return finish(&p, tac_sqrt(combine_windows(&p, tac_mul(v, v), TAC_OP_ADD)));
}
