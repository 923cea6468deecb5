/* Operators that combine, order or normalise the elements along axes. */
#include "io/tflite/ops/call.h"

/* An axis may be listed twice, and a scalar has nothing to reduce. */
static tac_value reduce(tfl_call *c)
{
    tac_value x = tac_tfl_numbers(c, 0);
    tac_axes listed = tac_tfl_integers(c, 1, "axes"), axes = {0};
    unsigned seen = 0;
    for (int i = 0; i < listed.rank && tfl_rank(x) > 0; i++) {
        int axis = tac_tfl_axis(c, listed.dims[i], tfl_rank(x));
        if (!(seen >> axis & 1))
            axes.dims[axes.rank++] = axis;
        seen |= 1U << axis;
    }
    return c->code->operator->reduce(x, axes,
                                     fb_byte(c->options, 0) ? TAC_KEEP_AXES : TAC_DROP_AXES);
}

static tac_value find(tfl_call *c)
{
    tac_value x = tac_tfl_stored(c, 0);
    return c->code->operator->find(x, tac_tfl_integer(c, 1, "axis"), TAC_DROP_AXES);
}

static tac_value top_k(tfl_call *c)
{
    tac_value x = tac_tfl_stored(c, 0);
    tac_dim k = tac_loader_size(c->reader->loader, tac_tfl_stored(c, 1), 0, tac_dim_of(x, -1));
    tac_ranked best = tac_top_k(x, k, -1, TAC_DESCENDING);
    tac_tfl_set_output(c, 1, best.indices);
    return best.values;
}

static tac_value cumulative_sum(tfl_call *c)
{
    enum { EXCLUSIVE, REVERSE };
    tac_value x = tac_tfl_numbers(c, 0);
    return tac_cumulative_sum(x, tac_tfl_integer(c, 1, "axis"),
                              TAC_OPTIONS(tac_cumulative_options,
                                          .exclusive = fb_byte(c->options, EXCLUSIVE),
                                          .reverse = fb_byte(c->options, REVERSE)));
}

static tac_value softmax(tfl_call *c)
{
    tac_value x = tac_tfl_numbers(c, 0);
    float beta = tac_fb_float(c->options, 0);
    return tac_softmax(beta == 1 ? x : tac_mul(x, tac_scalar(x, (double)beta)), -1);
}

static tac_value log_softmax(tfl_call *c)
{
    return tac_log_softmax(tac_tfl_numbers(c, 0), -1);
}

static tac_value l2_normalize(tfl_call *c)
{
    if (fb_byte(c->options, 0) != FUSED_NONE)
        return tac_tfl_refuse(c, TAC_ERR_UNSUPPORTED, "it cannot fuse an activation");
    return tac_l2_normalize(tac_tfl_numbers(c, 0), TAC_AXES(-1), 1e-12F);
}

static tac_value local_response_norm(tfl_call *c)
{
    enum { RADIUS, BIAS, ALPHA, BETA };
    int radius = fb_int(c->options, RADIUS);
    return tac_local_response_norm(tac_tfl_numbers(c, 0), -1, radius, radius,
                                   tac_fb_float(c->options, ALPHA), tac_fb_float(c->options, BETA),
                                   tac_fb_float(c->options, BIAS));
}

const tfl_operator tac_tfl_reductions[] = {
    {"MEAN", reduce, .reduce = tac_reduce_mean},
    {"REDUCE_ALL", reduce, .reduce = tac_reduce_min},
    {"REDUCE_ANY", reduce, .reduce = tac_reduce_max},
    {"REDUCE_MAX", reduce, .reduce = tac_reduce_max},
    {"REDUCE_MIN", reduce, .reduce = tac_reduce_min},
    {"REDUCE_PROD", reduce, .reduce = tac_reduce_product},
    {"SUM", reduce, .reduce = tac_reduce_sum},
    {"ARG_MAX", find, .find = tac_argmax},
    {"ARG_MIN", find, .find = tac_argmin},
    {"CUMSUM", .build = cumulative_sum},
    {"L2_NORMALIZATION", .build = l2_normalize},
    {"LOCAL_RESPONSE_NORMALIZATION", .build = local_response_norm},
    {"LOG_SOFTMAX", .build = log_softmax},
    {"SOFTMAX", .build = softmax},
    {"TOPK_V2", .build = top_k},
    {.name = NULL},
};
