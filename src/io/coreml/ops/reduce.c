/* MIL's operations that combine, order or normalise the elements along axes. */
#include "io/coreml/ops/operations.h"

#include <float.h>
#include <math.h>

static tac_axes axes_or_all(const mil_call *call)
{
    return tac_mil_argument(call, "axes") ? tac_mil_integers(call, "axes") : TAC_ALL_AXES;
}

static tac_keep keep_of(const mil_call *call)
{
    return tac_mil_integer(call, "keep_dims", false) ? TAC_KEEP_AXES : TAC_DROP_AXES;
}

static tac_value reduce(mil_call *call)
{
    tac_value x = mil_x(call);
    tac_axes axes = axes_or_all(call);
    return call->operation->reduce(x, axes, keep_of(call));
}

static tac_value find(mil_call *call)
{
    tac_value x = mil_x(call);
    int axis = tac_mil_axis(call, "axis", -1, mil_rank(x));
    return call->operation->find(x, axis, keep_of(call));
}

static tac_order order_of(const mil_call *call)
{
    return tac_mil_integer(call, "ascending", false) ? TAC_ASCENDING : TAC_DESCENDING;
}

static tac_value argsort(mil_call *call)
{
    tac_value x = mil_x(call);
    int axis = tac_mil_axis(call, "axis", -1, mil_rank(x));
    return tac_sort(x, axis, order_of(call)).indices;
}

static tac_value topk(mil_call *call)
{
    tac_value x = mil_x(call);
    int axis = tac_mil_axis(call, "axis", -1, mil_rank(x));
    tac_shape k = tac_mil_shape_within(call, "k", tac_dim_of(x, axis));
    /* Sorted results serve either way, and the count of outputs says whether indices are wanted. */
    tac_mil_skip(call, "sort");
    tac_mil_skip(call, "return_indices");
    tac_ranked best = tac_top_k(x, k.rank ? k.dims[0] : 1, axis, order_of(call));
    tac_mil_set_output(call, 1, best.indices);
    return best.values;
}

static tac_value cumsum(mil_call *call)
{
    tac_value x = mil_x(call);
    tac_cumulative_options options = TAC_INIT(tac_cumulative_options);
    options.exclusive = tac_mil_integer(call, "exclusive", false);
    options.reverse = tac_mil_integer(call, "reverse", false);
    return tac_cumulative_sum(x, tac_mil_axis(call, "axis", 0, mil_rank(x)), &options);
}

static tac_value softmax(mil_call *call)
{
    tac_value x = mil_x(call);
    return tac_softmax(x, tac_mil_axis(call, "axis", -1, mil_rank(x)));
}

/* To the builder, an epsilon of 0 would mean its default. */
static tac_norm_options norm_options(const mil_call *call)
{
    tac_norm_options options = TAC_INIT(tac_norm_options);
    options.scale = tac_mil_optional(call, "gamma");
    options.bias = tac_mil_optional(call, "beta");
    options.epsilon = fmaxf(tac_mil_number(call, "epsilon", 1e-5F), FLT_MIN);
    return options;
}

static tac_value batch_norm(mil_call *call)
{
    tac_value x = mil_x(call), mean = tac_mil_tensor(call, "mean");
    tac_norm_options options = norm_options(call);
    return tac_batch_norm(x, mean, tac_mil_tensor(call, "variance"), 1, &options);
}

static tac_value instance_norm(mil_call *call)
{
    tac_norm_options options = norm_options(call);
    return tac_instance_norm(mil_x(call), 1, &options);
}

/* gamma and beta have only the normalised axes. */
static tac_value layer_norm(mil_call *call)
{
    tac_value x = mil_x(call);
    tac_norm_options options = norm_options(call);
    tac_axes axes = axes_or_all(call);
    tac_shape shape = tac_shape_of(x);
    for (int axis = 0; axes.rank >= 0 && axis < shape.rank; axis++) {
        bool listed = false;
        for (int i = 0; i < axes.rank; i++)
            listed = listed || axes.dims[i] == axis || axes.dims[i] == axis - shape.rank;
        if (!listed)
            shape.dims[axis] = 1;
    }
    if (options.scale.graph)
        options.scale = tac_reshape(options.scale, shape);
    if (options.bias.graph)
        options.bias = tac_reshape(options.bias, shape);
    return tac_layer_norm(x, axes, &options);
}

static tac_value l2_norm(mil_call *call)
{
    tac_value x = mil_x(call), sum = tac_reduce_sum_square(x, TAC_AXES(-3, -2, -1), TAC_KEEP_AXES);
    return tac_div(x,
                   tac_sqrt(tac_add(sum, tac_scalar(x, tac_mil_number(call, "epsilon", 1e-6F)))));
}

/* The window lies over the channels as PyTorch's does. */
static tac_value local_response_norm(mil_call *call)
{
    int64_t size = tac_mil_integer(call, "size", 1);
    if (size < 1)
        return tac_mil_refuse(call, TAC_ERR_FORMAT, "its size must be positive");
    float alpha = (float)tac_mil_number(call, "alpha", 1e-4F) / (float)size;
    float beta = (float)tac_mil_number(call, "beta", 0.75F);
    float bias = (float)tac_mil_number(call, "k", 1);
    return tac_local_response_norm(mil_x(call), 1, size / 2, (size - 1) / 2, alpha, beta, bias);
}

const mil_operation tac_mil_reduce_operations[] = {
    {"reduce_sum", reduce, .reduce = tac_reduce_sum},
    {"reduce_mean", reduce, .reduce = tac_reduce_mean},
    {"reduce_prod", reduce, .reduce = tac_reduce_product},
    {"reduce_min", reduce, .reduce = tac_reduce_min},
    {"reduce_max", reduce, .reduce = tac_reduce_max},
    {"reduce_sum_square", reduce, .reduce = tac_reduce_sum_square},
    {"reduce_l1_norm", reduce, .reduce = tac_reduce_l1},
    {"reduce_l2_norm", reduce, .reduce = tac_reduce_l2},
    {"reduce_log_sum", reduce, .reduce = tac_reduce_log_sum},
    {"reduce_log_sum_exp", reduce, .reduce = tac_reduce_log_sum_exp},
    {"reduce_argmin", find, .find = tac_argmin},
    {"reduce_argmax", find, .find = tac_argmax},
    {"argsort", .build = argsort},
    {"topk", .build = topk},
    {"cumsum", .build = cumsum},
    {"softmax", .build = softmax},
    {"batch_norm", .build = batch_norm},
    {"instance_norm", .build = instance_norm},
    {"layer_norm", .build = layer_norm},
    {"l2_norm", .build = l2_norm},
    {"local_response_norm", .build = local_response_norm},
    {.type = NULL},
};
