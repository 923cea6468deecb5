/* Quantising, and products of quantised tensors. */
#include "io/onnx/read/ops/window.h"

/* Every whole number up to this is an f32. */
#define EXACT_IN_F32 (1 << 24)
enum { BYTE_RANGE = 256 };

/* Lays a scale or zero point out against the first input: whole, along an axis, or in blocks. */
static tac_value broadcastable_parameter(onnx_call *c, tac_value parameter)
{
    int64_t block = tac_onnx_count(c, "block_size", 0, 0), given = tac_onnx_int(c, "axis", 1);
    if (tac_onnx_element_count(parameter) == 1)
        return tac_reshape(parameter, TAC_SCALAR);
    int rank = tac_onnx_rank(c->in[0]), axis = tac_onnx_axis(c, given, rank);
    if (block == 0)
        return tac_onnx_along(parameter, axis, rank);
    tac_dim size = tac_dim_of(c->in[0], axis);
    if (tac_dim_is_fixed(size) && size % block == 0 && tac_onnx_element_count(parameter) >= 0)
        return parameter;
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

static tac_value op_dequantize_linear(onnx_call *c)
{
    tac_value scale = broadcastable_parameter(c, c->in[1]);
    tac_dtype dtype = tac_onnx_type(c, "output_dtype", tac_dtype_of(scale));
    /* A small scale would vanish in f16. */
    scale = dtype == TAC_F16 ? scale : tac_cast(scale, dtype);
    return tac_cast(tac_dequantize(c->in[0], scale, zero_point(c, tac_dtype_of(c->in[0]))), dtype);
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

/* A parameter as f32: a vector goes along `axis`, counted from the back. */
static tac_value parameter_along(tac_value parameter, int axis_from_back)
{
    parameter = tac_cast(parameter, TAC_F32);
    if (tac_onnx_element_count(parameter) == 1)
        return tac_reshape(parameter, TAC_SCALAR);
    return tac_onnx_rank(parameter) == 1 ? tac_onnx_along(parameter, 0, axis_from_back) : parameter;
}

static tac_value minus_zero_point(tac_value x, tac_value zero, int axis_from_back)
{
    x = tac_cast(x, TAC_F32);
    return zero.graph ? tac_sub(x, parameter_along(zero, axis_from_back)) : x;
}

typedef tac_value product_fn(onnx_call *c, tac_value a, tac_value b);

static tac_value multiply(onnx_call *c, tac_value a, tac_value b)
{
    (void)c;
    return tac_matmul(a, b);
}

static tac_value convolve(onnx_call *c, tac_value x, tac_value filter)
{
    return tac_onnx_convolve(c, x, filter, (tac_value){0});
}

/* The exact i32 product of bytes held in f32, on the fast float kernels. Where a sum of `terms`
 * products could outgrow an f32, b goes through in digits small enough that it cannot. */
static tac_value exact_product(onnx_call *c, product_fn *product, tac_value a, tac_value b,
                               tac_dim terms)
{
    int64_t least, most, base = BYTE_RANGE;
    tac_dim_range(c->g, terms, &least, &most);
    while (base > 2 && most > EXACT_IN_F32 / BYTE_RANGE / base)
        base /= 2;

    tac_value sum = {0}, radix = tac_scalar(b, (double)base);
    for (int64_t weight = 1; weight < BYTE_RANGE; weight *= base) {
        tac_value digit = weight * base < BYTE_RANGE ? tac_rem(b, radix) : b;
        tac_value part = tac_cast(product(c, a, digit), TAC_I32);
        sum = sum.graph ? tac_fma(part, tac_scalar(part, (double)weight), sum) : part;
        b = tac_div(tac_sub(b, digit), radix);
    }
    return sum;
}

/* Trained weights seldom come near the worst case, so most need no digits. */
static bool column_sums_fit_f32(tac_value b)
{
    if (tac_onnx_rank(b) < 2 || tac_onnx_element_count(b) <= 0)
        return false;
    tac_value sums = tac_reduce_l1(b, TAC_AXES(-2), TAC_DROP_AXES);
    tac_tensor heaviest;
    return tac_known_data(tac_reduce_max(sums, TAC_ALL_AXES, TAC_DROP_AXES), &heaviest) &&
           *(const float *)heaviest.data * BYTE_RANGE <= EXACT_IN_F32;
}

static tac_value op_matmul_integer(onnx_call *c)
{
    tac_value a = minus_zero_point(c->in[0], tac_onnx_optional(c, 2), 2);
    tac_value b = minus_zero_point(c->in[1], tac_onnx_optional(c, 3), 1);
    if (column_sums_fit_f32(b))
        return tac_cast(tac_matmul(a, b), TAC_I32);
    return exact_product(c, multiply, a, b, tac_dim_of(a, -1));
}

static tac_value op_conv_integer(onnx_call *c)
{
    tac_shape shape = tac_shape_of(c->in[1]);
    tac_value x = minus_zero_point(c->in[0], tac_onnx_optional(c, 2), 1);
    tac_value filter = minus_zero_point(c->in[1], tac_onnx_optional(c, 3), shape.rank);
    return exact_product(c, convolve, x, filter, tac_onnx_product(c->g, &shape, 1, shape.rank));
}

/* The inputs of both QLinear operators. */
enum { A, A_SCALE, A_ZERO, B, B_SCALE, B_ZERO, Y_SCALE, Y_ZERO, BIAS };

static tac_value requantize(onnx_call *c, tac_value sums, tac_value b_scale)
{
    tac_value gain = tac_div(tac_mul(parameter_along(c->in[A_SCALE], 2), b_scale),
                             parameter_along(c->in[Y_SCALE], 2));
    tac_value steps = tac_add(tac_round(tac_mul(sums, gain)), parameter_along(c->in[Y_ZERO], 2));
    return tac_onnx_cast_like(steps, c->in[Y_ZERO]);
}

static tac_value op_qlinear_matmul(onnx_call *c)
{
    tac_value a = minus_zero_point(c->in[A], c->in[A_ZERO], 2),
              b = minus_zero_point(c->in[B], c->in[B_ZERO], 1);
    return requantize(c, tac_matmul(a, b), parameter_along(c->in[B_SCALE], 1));
}

static tac_value op_qlinear_conv(onnx_call *c)
{
    int rank = tac_onnx_rank(c->in[B]);
    tac_value x = minus_zero_point(c->in[A], c->in[A_ZERO], 1);
    tac_value filter = minus_zero_point(c->in[B], c->in[B_ZERO], rank);
    tac_value sums =
        tac_onnx_convolve(c, x, filter, tac_onnx_cast_like(tac_onnx_optional(c, BIAS), x));
    return requantize(c, sums, parameter_along(c->in[B_SCALE], rank - 1));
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
