/* Normalisations. */
#include "io/onnx/read/call.h"

#include <float.h>

/* For the scale and bias that follow the first input. The builder reads an epsilon of 0 as 1e-5. */
static tac_norm_options norm_options(onnx_call *c, tac_value x, tac_value bias)
{
    float epsilon = tac_onnx_float(c, "epsilon", 1e-5F);
    return (tac_norm_options){.size = sizeof(tac_norm_options),
                              .scale = tac_onnx_cast_like(c->in[1], x),
                              .bias = tac_onnx_cast_like(bias, x),
                              .epsilon = epsilon == 0 ? FLT_MIN : epsilon};
}

static tac_value op_batch_norm(onnx_call *c)
{
    if (c->opset < 7 ? !tac_onnx_int(c, "is_test", 0) : tac_onnx_int(c, "training_mode", 0))
        return tac_onnx_fail(c, TAC_ERR_UNSUPPORTED,
                             "training mode is not supported. Export the model for inference");
    tac_onnx_dismiss(c, "momentum"); /* It is for training. */
    tac_onnx_dismiss(c, "spatial");  /* The statistics' shape shows it. */
    tac_value x = c->in[0];
    tac_norm_options options = norm_options(c, x, c->in[2]);
    tac_value mean = tac_onnx_cast_like(c->in[3], x), variance = tac_onnx_cast_like(c->in[4], x);
    if (tac_onnx_rank(mean) == 1 && tac_onnx_rank(x) > 1)
        return tac_batch_norm(x, mean, variance, 1, &options);
    /* Opsets 7 and 8 allow statistics for each position. */
    tac_value gain =
        tac_mul(options.scale, tac_rsqrt(tac_add(variance, tac_scalar(x, options.epsilon))));
    return tac_fma(tac_sub(x, mean), gain, options.bias);
}

static tac_value op_instance_norm(onnx_call *c)
{
    tac_norm_options options = norm_options(c, c->in[0], c->in[2]);
    return tac_instance_norm(c->in[0], 1, &options);
}

static tac_value per_channel(tac_value per_group, int64_t groups, tac_dim channels)
{
    tac_shape shape = TAC_SHAPE(groups, tac_dim_div(per_group.graph, channels, groups));
    return tac_vector_along(tac_broadcast(tac_vector_along(per_group, 0, 2), shape), 0, 1);
}

static tac_value op_group_norm(onnx_call *c)
{
    int64_t groups = tac_onnx_count(c, "num_groups", 0, 1);
    tac_value x = tac_onnx_in_precision(c, "stash_type", c->in[0]);
    tac_norm_options options = norm_options(c, x, c->in[2]);
    if (c->opset < 21 && tac_onnx_element_count(options.scale) == groups) {
        options.scale = per_channel(options.scale, groups, tac_dim_of(x, 1));
        options.bias = per_channel(options.bias, groups, tac_dim_of(x, 1));
    }
    return tac_onnx_cast_like(tac_group_norm(x, 1, groups, &options), c->in[0]);
}

static tac_axes trailing_axes(onnx_call *c)
{
    tac_axes axes = {0};
    for (int axis = tac_onnx_axis_attribute(c, -1); axis < tac_onnx_rank(c->in[0]); axis++)
        axes.dims[axes.rank++] = axis;
    return axes;
}

static tac_value variance_about(tac_value x, tac_value mean, tac_axes axes)
{
    tac_value deviation = tac_sub(x, mean);
    return tac_reduce_mean(tac_mul(deviation, deviation), axes, TAC_KEEP_AXES);
}

static tac_value op_layer_norm(onnx_call *c)
{
    tac_axes axes = trailing_axes(c);
    tac_value x = tac_onnx_in_precision(c, "stash_type", c->in[0]);
    tac_norm_options options = norm_options(c, x, tac_onnx_optional(c, 2));
    if (tac_onnx_wants(c, 1) || tac_onnx_wants(c, 2)) {
        tac_dtype dtype = tac_onnx_type(c, "stash_type", TAC_F32);
        tac_value mean = tac_reduce_mean(x, axes, TAC_KEEP_AXES);
        tac_value variance = tac_add(variance_about(x, mean, axes), tac_scalar(x, options.epsilon));
        c->out[1] = tac_cast(mean, dtype);
        c->out[2] = tac_cast(tac_rsqrt(variance), dtype);
    }
    return tac_onnx_cast_like(tac_layer_norm(x, axes, &options), c->in[0]);
}

static tac_value op_rms_norm(onnx_call *c)
{
    tac_value x = tac_onnx_in_precision(c, "stash_type", c->in[0]);
    tac_norm_options options = norm_options(c, x, (tac_value){0});
    return tac_onnx_cast_like(tac_rms_norm(x, trailing_axes(c), &options), c->in[1]);
}

static tac_value op_lp_norm(onnx_call *c)
{
    tac_value x = c->in[0], zero = tac_scalar(x, 0);
    int64_t p = tac_onnx_int(c, "p", 2);
    if (p != 1 && p != 2)
        return tac_onnx_fail(c, TAC_ERR_FORMAT, "its p must be 1 or 2");
    tac_value norm = (p == 1 ? tac_reduce_l1 : tac_reduce_l2)(
        x, TAC_AXES(tac_onnx_axis_attribute(c, -1)), TAC_KEEP_AXES);
    return tac_select(tac_equal(norm, zero), zero, tac_div(x, norm));
}

static tac_value op_mean_variance_norm(onnx_call *c)
{
    bool given;
    tac_value x = c->in[0], epsilon = tac_scalar(x, tac_onnx_float(c, "epsilon", 1e-9F));
    tac_axes axes = tac_onnx_axes(c, -1, tac_onnx_rank(x), &given);
    if (axes.rank == 0)
        axes = given ? TAC_ALL_AXES : TAC_AXES(0, 2, 3);
    tac_value mean = tac_reduce_mean(x, axes, TAC_KEEP_AXES);
    return tac_div(tac_sub(x, mean), tac_add(tac_sqrt(variance_about(x, mean, axes)), epsilon));
}

static tac_value op_lrn(onnx_call *c)
{
    int64_t size = tac_onnx_count(c, "size", 0, 1);
    return tac_local_response_norm(c->in[0], 1, (size - 1) / 2, size / 2,
                                   tac_onnx_float(c, "alpha", 1e-4F) / (float)size,
                                   tac_onnx_float(c, "beta", 0.75F), tac_onnx_float(c, "bias", 1));
}

/* Retired from the standard, but still in old files. */
static tac_value op_image_scaler(onnx_call *c)
{
    tac_value x = c->in[0], y = tac_mul(x, tac_scalar(x, tac_onnx_float(c, "scale", 1)));
    const onnx_attribute *a = tac_onnx_attribute(c, "bias", KIND_FLOATS);
    if (!tac_onnx_has_rank(c, 0, 4, 4) || !a || a->float_count == 0)
        return y;
    tac_value bias =
        tac_constant(c->g, tac_tensor_wrap(a->floats, TAC_F32, TAC_SHAPE((tac_dim)a->float_count)));
    return tac_add(y, tac_vector_along(tac_onnx_cast_like(bias, x), 1, 4));
}

onnx_family tac_onnx_norms(void)
{
    static const onnx_operator rows[] = {
        {"BatchNormalization", 5, tac_onnx_formula, {.formula = op_batch_norm}},
        {"GroupNormalization", 3, op_group_norm, {0}},
        {"ImageScaler", 1, tac_onnx_formula, {.formula = op_image_scaler}},
        {"InstanceNormalization", 3, op_instance_norm, {0}},
        {"LRN", 1, op_lrn, {0}},
        {"LayerNormalization", 2, op_layer_norm, {0}},
        {"LpNormalization", 1, tac_onnx_formula, {.formula = op_lp_norm}},
        {"MeanVarianceNormalization", 1, tac_onnx_formula, {.formula = op_mean_variance_norm}},
        {"RMSNormalization", 2, op_rms_norm, {0}},
    };
    return (onnx_family){rows, TAC_COUNT(rows)};
}
