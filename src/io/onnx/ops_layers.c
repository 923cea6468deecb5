/* Matrix products and normalisations. */
#include "io/onnx/call.h"

#include <float.h>

enum { LARGEST_DETERMINANT = 64 };

static tac_value op_matmul(onnx_call *c)
{
    return tac_matmul(c->in[0], c->in[1]);
}

static tac_value scaled(tac_value x, float factor)
{
    return factor == 1 ? x : tac_mul(x, tac_scalar(x, factor));
}

static tac_value gemm_operand(onnx_call *c, int input, const char *flag)
{
    tac_onnx_has_rank(c, input, 2, 2);
    return tac_onnx_int(c, flag, 0) ? tac_transpose(c->in[input], TAC_ALL_AXES) : c->in[input];
}

static tac_value op_gemm(onnx_call *c)
{
    tac_value a = gemm_operand(c, 0, "transA"), b = gemm_operand(c, 1, "transB");
    tac_value product = scaled(tac_matmul(a, b), tac_onnx_float(c, "alpha", 1));
    float beta = tac_onnx_float(c, "beta", 1);
    return c->in[2].graph && beta != 0 ? tac_add(product, scaled(c->in[2], beta)) : product;
}

static tac_value op_einsum(onnx_call *c)
{
    const onnx_attribute *equation = tac_onnx_attribute(c, "equation", KIND_STRING);
    if (!equation)
        return tac_onnx_fail(c, TAC_ERR_FORMAT, "it has no equation");
    return tac_einsum(equation->text, c->in, c->in_count);
}

/* One step of Gaussian elimination on [..., n, n], which leaves [..., n - 1, n - 1]. Returns the
 * pivot, negated if its row had to change places with the first. */
static tac_value eliminate(tac_value *matrix, tac_dim n)
{
    tac_value a = *matrix, top = tac_narrow(a, -2, 0, 1);
    tac_value best = tac_argmax(tac_abs(tac_narrow(a, -1, 0, 1)), -2, TAC_KEEP_AXES);
    tac_value row = tac_gather_elements(a, tac_broadcast(best, tac_shape_of(top)), -2);
    tac_value pivot = tac_narrow(row, -1, 0, 1);
    tac_value places = tac_onnx_cast_like(tac_onnx_along(tac_iota(a.graph, n), 0, 2), best);
    tac_value rest = tac_narrow(tac_select(tac_equal(places, best), top, a), -2, 1, n - 1);

    tac_value divisor = tac_select(tac_equal(pivot, tac_scalar(a, 0)), tac_scalar(a, 1), pivot);
    tac_value ratios = tac_div(tac_narrow(rest, -1, 0, 1), divisor);
    *matrix = tac_narrow(tac_sub(rest, tac_mul(ratios, row)), -1, 1, n - 1);
    return tac_select(tac_equal(best, tac_scalar(best, 0)), pivot, tac_neg(pivot));
}

static tac_value op_det(onnx_call *c)
{
    tac_onnx_has_rank(c, 0, 2, TAC_MAX_RANK);
    tac_value matrix = tac_cast(c->in[0], TAC_F32), product = tac_scalar(matrix, 1);
    tac_dim n = tac_dim_of(matrix, -1);
    if (n < 1 || n > LARGEST_DETERMINANT || n != tac_dim_of(matrix, -2))
        return tac_onnx_fail(c, TAC_ERR_LIMIT, "it needs square matrices of a fixed size up to %d",
                             LARGEST_DETERMINANT);
    for (; n > 1; n--)
        product = tac_mul(product, eliminate(&matrix, n));
    return tac_onnx_cast_like(tac_squeeze(tac_mul(product, matrix), TAC_AXES(-2, -1)), c->in[0]);
}

/* For the scale and bias that follow the first input. The builder reads an epsilon of 0 as 1e-5. */
static tac_norm_options norm_options(onnx_call *c, tac_value x)
{
    float epsilon = tac_onnx_float(c, "epsilon", 1e-5F);
    return (tac_norm_options){.size = sizeof(tac_norm_options),
                              .scale = tac_onnx_cast_like(c->in[1], x),
                              .bias = tac_onnx_cast_like(c->in[2], x),
                              .epsilon = epsilon == 0 ? FLT_MIN : epsilon};
}

static tac_value op_batch_norm(onnx_call *c)
{
    if (tac_onnx_int(c, "training_mode", 0))
        return tac_onnx_fail(c, TAC_ERR_UNSUPPORTED,
                             "training mode is not supported. Export the model for inference");
    /* Statistics kept wider than x may not fit in its type. */
    tac_value x = tac_dtype_of(c->in[4]) == TAC_F32 ? tac_cast(c->in[0], TAC_F32) : c->in[0];
    tac_norm_options options = norm_options(c, x);
    tac_value mean = tac_onnx_cast_like(c->in[3], x), variance = tac_onnx_cast_like(c->in[4], x);
    if (tac_onnx_rank(mean) == 1 && tac_onnx_rank(x) > 1)
        return tac_onnx_cast_like(tac_batch_norm(x, mean, variance, 1, &options), c->in[0]);
    /* Opsets 7 and 8 allow statistics for each position. */
    tac_value gain =
        tac_mul(options.scale, tac_rsqrt(tac_add(variance, tac_scalar(x, options.epsilon))));
    return tac_onnx_cast_like(tac_fma(tac_sub(x, mean), gain, options.bias), c->in[0]);
}

static tac_value op_instance_norm(onnx_call *c)
{
    tac_norm_options options = norm_options(c, c->in[0]);
    return tac_instance_norm(c->in[0], 1, &options);
}

static tac_value per_channel(tac_value per_group, int64_t groups, tac_dim channels)
{
    tac_shape shape = TAC_SHAPE(groups, tac_dim_div(per_group.graph, channels, groups));
    return tac_onnx_along(tac_broadcast(tac_onnx_along(per_group, 0, 2), shape), 0, 1);
}

static tac_value op_group_norm(onnx_call *c)
{
    int64_t groups = tac_onnx_count(c, "num_groups", 0, 1);
    tac_norm_options options = norm_options(c, c->in[0]);
    if (c->opset < 21 && tac_onnx_element_count(options.scale) == groups) {
        options.scale = per_channel(options.scale, groups, tac_dim_of(c->in[0], 1));
        options.bias = per_channel(options.bias, groups, tac_dim_of(c->in[0], 1));
    }
    return tac_group_norm(c->in[0], 1, groups, &options);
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
    tac_norm_options options = norm_options(c, c->in[0]);
    if (c->out_count > 1) {
        tac_value x = tac_cast(c->in[0], TAC_F32);
        c->out[1] = tac_reduce_mean(x, axes, TAC_KEEP_AXES);
        c->out[2] =
            tac_rsqrt(tac_add(variance_about(x, c->out[1], axes), tac_scalar(x, options.epsilon)));
    }
    return tac_layer_norm(c->in[0], axes, &options);
}

static tac_value op_rms_norm(onnx_call *c)
{
    tac_value x = tac_dtype_of(c->in[1]) == TAC_F32 ? tac_cast(c->in[0], TAC_F32) : c->in[0];
    tac_norm_options options = norm_options(c, x);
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
    tac_value x = c->in[0];
    tac_axes axes = tac_onnx_axes(c, -1, tac_onnx_rank(x), &given);
    if (!given)
        axes = TAC_AXES(0, 2, 3);
    tac_value mean = tac_reduce_mean(x, axes, TAC_KEEP_AXES);
    tac_value spread = tac_add(tac_sqrt(variance_about(x, mean, axes)), tac_scalar(x, 1e-9));
    return tac_div(tac_sub(x, mean), spread);
}

static tac_value op_lrn(onnx_call *c)
{
    tac_onnx_has_rank(c, 0, 2, TAC_MAX_RANK - 1);
    tac_value x = c->in[0];
    int64_t size = tac_onnx_count(c, "size", 0, 1);
    tac_shape before = {.rank = tac_onnx_rank(x)}, after = before;
    before.dims[1] = (size - 1) / 2;
    after.dims[1] = size / 2;
    tac_value neighbours = tac_unfold(tac_pad(tac_mul(x, x), before, after, NULL), 1, size, 1);
    tac_value energy = tac_reduce_mean(neighbours, TAC_AXES(2), TAC_DROP_AXES);
    tac_value base = tac_add(scaled(energy, tac_onnx_float(c, "alpha", 1e-4F)),
                             tac_scalar(x, tac_onnx_float(c, "bias", 1)));
    return tac_div(x, tac_pow(base, tac_scalar(x, tac_onnx_float(c, "beta", 0.75F))));
}

onnx_family tac_onnx_layers(void)
{
    static const onnx_operator rows[] = {
        {"BatchNormalization", 5, op_batch_norm, {0}},
        {"Det", 1, op_det, {0}},
        {"Einsum", 1, op_einsum, {0}},
        {"Gemm", 2, op_gemm, {0}},
        {"GroupNormalization", 3, op_group_norm, {0}},
        {"InstanceNormalization", 3, op_instance_norm, {0}},
        {"LRN", 1, op_lrn, {0}},
        {"LayerNormalization", 2, op_layer_norm, {0}},
        {"LpNormalization", 1, op_lp_norm, {0}},
        {"MatMul", 2, op_matmul, {0}},
        {"MeanVarianceNormalization", 1, op_mean_variance_norm, {0}},
        {"RMSNormalization", 2, op_rms_norm, {0}},
    };
    return (onnx_family){rows, TAC_COUNT(rows)};
}
