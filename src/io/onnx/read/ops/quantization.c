/* Quantising, and products of quantised tensors. */
#include "io/onnx/read/ops/window.h"

enum { BYTE_RANGE = 256 };

/* Lays a scale or zero point out against the first input: whole, along an axis, or in blocks. */
static tac_value broadcastable_parameter(onnx_call *c, tac_value parameter)
{
    int64_t block = tac_onnx_count(c, "block_size", 0, 0), given = tac_onnx_int(c, "axis", 1);
    if (tac_onnx_element_count(parameter) == 1)
        return tac_reshape(parameter, TAC_SCALAR);
    int rank = tac_onnx_rank(c->in[0]), axis = tac_onnx_axis(c, given, rank);
    if (block == 0)
        return tac_vector_along(parameter, axis, rank);
    tac_dim size = tac_dim_of(c->in[0], axis);
    if (tac_dim_is_fixed(size) && size % block == 0 && tac_onnx_element_count(parameter) >= 0)
        return parameter;
    tac_dim blocks = tac_dim_div(c->g, tac_dim_add(c->g, size, block - 1), block);
    const char *rule = "a scale must have an element for each block";
    tac_dim_require(c->g, blocks, tac_dim_of(parameter, axis), rule);
    tac_dim_require(c->g, tac_dim_of(parameter, axis), blocks, rule);
    tac_value places = tac_iota(c->g, size);
    return tac_gather(parameter, tac_div(places, tac_onnx_size_like(places, block)), axis);
}

static tac_value zero_point(onnx_call *c, tac_dtype dtype)
{
    tac_value given = tac_onnx_optional(c, 2);
    return given.graph ? broadcastable_parameter(c, given)
                       : tac_cast(tac_scalar(c->in[1], 0), dtype);
}

static tac_value op_quantize_linear(onnx_call *c)
{
    tac_onnx_dismiss(c, "saturate"); /* It is for floats of 8 bits, which are refused. */
    tac_value scale = broadcastable_parameter(c, c->in[1]);
    tac_dtype usual = tac_is_float(tac_dtype_of(scale)) ? tac_dtype_of(scale) : TAC_F32;
    tac_dtype precision = tac_onnx_type(c, "precision", usual);
    if (precision == TAC_F16 && usual != TAC_F16)
        return tac_onnx_fail(c, TAC_ERR_UNSUPPORTED,
                             "a precision below that of its scale is not supported");
    tac_value zero = zero_point(c, tac_onnx_type(c, "output_dtype", TAC_U8));
    if (tac_onnx_type(c, "output_dtype", tac_dtype_of(zero)) != tac_dtype_of(zero))
        return tac_onnx_fail(c, TAC_ERR_FORMAT, "its output_dtype is not that of its zero point");
    return tac_quantize(tac_cast(c->in[0], precision), tac_cast(scale, precision), zero);
}

tac_value tac_onnx_dequantize_blocks(onnx_call *c, tac_value codes, tac_value scale, tac_value zero,
                                     int axis, int64_t block)
{
    tac_dim size = tac_dim_of(codes, axis), count = tac_dim_of(scale, axis);
    if (tac_onnx_rank(scale) != tac_onnx_rank(codes) || size < 0 ||
        count != tac_ceil_div(size, block))
        return tac_onnx_fail(c, TAC_ERR_SHAPE, "its scale must have an element for each block");
    if (count == 1 || size % block == 0)
        return tac_dequantize(codes, scale, zero);
    tac_shape before = {.rank = tac_onnx_rank(codes)}, after = before;
    after.dims[axis] = count * block - size;
    return tac_narrow(tac_dequantize(tac_pad(codes, before, after, NULL), scale, zero), axis, 0,
                      size);
}

static tac_value op_dequantize_linear(onnx_call *c)
{
    tac_value codes = c->in[0], scale = c->in[1], zero = tac_onnx_optional(c, 2);
    tac_dtype dtype = tac_onnx_type(c, "output_dtype", tac_dtype_of(scale));
    /* A small scale would vanish in f16. */
    scale = dtype == TAC_F16 ? scale : tac_cast(scale, dtype);
    int64_t block = tac_onnx_count(c, "block_size", 0, 0);
    if (block > 0 && tac_onnx_element_count(scale) > 1 && tac_onnx_element_count(codes) >= 0)
        return tac_cast(
            tac_onnx_dequantize_blocks(c, codes, scale, zero, tac_onnx_axis_attribute(c, 1), block),
            dtype);
    scale = broadcastable_parameter(c, scale);
    zero = zero.graph ? broadcastable_parameter(c, zero) : zero;
    return tac_cast(tac_dequantize(codes, scale, zero), dtype);
}

static tac_value op_dynamic_quantize_linear(onnx_call *c)
{
    tac_value x = c->in[0], zero = tac_scalar(x, 0);
    tac_value least = tac_min(tac_reduce_min(x, TAC_ALL_AXES, TAC_DROP_AXES), zero);
    tac_value greatest = tac_max(tac_reduce_max(x, TAC_ALL_AXES, TAC_DROP_AXES), zero);
    tac_value step = tac_div(tac_sub(greatest, least), tac_scalar(x, BYTE_RANGE - 1));
    c->out[1] = tac_select(tac_equal(step, zero), tac_scalar(x, 1), step);
    c->out[2] = tac_cast(tac_round(tac_div(tac_neg(least), c->out[1])), TAC_U8);
    return tac_quantize(x, c->out[1], c->out[2]);
}

/* A scale or zero point, which may be none: a vector goes along an axis, counted from the back. */
static tac_value parameter_along(tac_value parameter, int axis_from_back)
{
    if (!parameter.graph)
        return parameter;
    if (tac_onnx_element_count(parameter) == 1)
        return tac_reshape(parameter, TAC_SCALAR);
    return tac_onnx_rank(parameter) == 1 ? tac_vector_along(parameter, 0, axis_from_back)
                                         : parameter;
}

/* An input less its zero point. Doubles hold the sums of their products exactly, and the optimiser
 * computes those in integers. */
static tac_value centred(onnx_call *c, size_t input, int axis_from_back)
{
    tac_value one = tac_constant(c->g, tac_tensor_wrap(&(double){1}, TAC_F64, TAC_SCALAR));
    return tac_dequantize(c->in[input], one,
                          parameter_along(tac_onnx_optional(c, input + 2), axis_from_back));
}

static tac_value op_matmul_integer(onnx_call *c)
{
    tac_value a = centred(c, 0, 2);
    return tac_cast(tac_matmul(a, centred(c, 1, 1)), TAC_I32);
}

static tac_value op_conv_integer(onnx_call *c)
{
    tac_value x = centred(c, 0, 1), filter = centred(c, 1, tac_onnx_rank(c->in[1]));
    return tac_cast(tac_onnx_convolve(c, x, filter, (tac_value){0}), TAC_I32);
}

/* The inputs of both QLinear operators. */
enum { A, A_SCALE, A_ZERO, B, B_SCALE, B_ZERO, Y_SCALE, Y_ZERO, BIAS };

static tac_value scale_along(onnx_call *c, size_t input, int axis_from_back)
{
    return parameter_along(tac_cast(c->in[input], TAC_F32), axis_from_back);
}

/* The input's scale and zero point follow it. */
static tac_value dequantized(onnx_call *c, size_t input, int axis_from_back)
{
    tac_value scale = scale_along(c, input + 1, axis_from_back);
    return tac_dequantize(c->in[input], scale, parameter_along(c->in[input + 2], axis_from_back));
}

static tac_value requantize(onnx_call *c, tac_value y)
{
    tac_value scale = scale_along(c, Y_SCALE, 2);
    return tac_quantize(y, scale, parameter_along(c->in[Y_ZERO], 2));
}

static tac_value op_qlinear_matmul(onnx_call *c)
{
    tac_value a = dequantized(c, A, 2);
    return requantize(c, tac_matmul(a, dequantized(c, B, 1)));
}

static tac_value op_qlinear_conv(onnx_call *c)
{
    tac_value x = dequantized(c, A, 1), filter = dequantized(c, B, tac_onnx_rank(c->in[B]));
    tac_value bias = tac_onnx_optional(c, BIAS);
    if (bias.graph) {
        tac_value scale = scale_along(c, A_SCALE, 1);
        bias = tac_dequantize(bias, tac_mul(scale, scale_along(c, B_SCALE, 1)), (tac_value){0});
    }
    return requantize(c, tac_onnx_convolve(c, x, filter, bias));
}

onnx_family tac_onnx_quantization(void)
{
    static const onnx_operator rows[] = {
        {"ConvInteger", 2, op_conv_integer, {0}},
        {"DequantizeLinear", 2, op_dequantize_linear, {0}},
        {"DynamicQuantizeLinear", 1, op_dynamic_quantize_linear, {0}},
        {"MatMulInteger", 2, op_matmul_integer, {0}},
        {"QLinearConv", 8, op_qlinear_conv, {0}},
        {"QLinearMatMul", 8, op_qlinear_matmul, {0}},
        {"QuantizeLinear", 2, op_quantize_linear, {0}},
    };
    return (onnx_family){rows, TAC_COUNT(rows)};
}
