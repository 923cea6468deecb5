/* Arithmetic, logic, casts and activations. */
#include "io/onnx/call.h"

#include <math.h>

static tac_value unary(onnx_call *c)
{
    return c->row->with.unary(c->in[0]);
}

/* Before opset 7, the second operand could line up with any axis of the first. */
static tac_value second_operand(onnx_call *c)
{
    tac_shape shape = tac_shape_of(c->in[1]);
    if (c->opset >= 7 || !tac_onnx_attribute(c, "axis", KIND_INT))
        return c->in[1];
    int rank = tac_onnx_rank(c->in[0]) - tac_onnx_axis_attribute(c, 0);
    while (shape.rank < rank)
        shape.dims[shape.rank++] = 1;
    return tac_reshape(c->in[1], shape);
}

static tac_value binary(onnx_call *c)
{
    return c->row->with.binary(c->in[0], second_operand(c));
}

static tac_value variadic(onnx_call *c)
{
    tac_value result = c->in[0];
    for (size_t i = 1; i < c->in_count; i++)
        result = c->row->with.binary(result, c->in[i]);
    return result;
}

static tac_value op_mean(onnx_call *c)
{
    return tac_div(variadic(c), tac_scalar(c->in[0], (double)c->in_count));
}

static tac_value op_identity(onnx_call *c)
{
    return c->in[0];
}

/* The exponent may have another type than the base. */
static tac_value power(tac_value base, tac_value exponent)
{
    bool mixed = tac_dtype_of(base) != tac_dtype_of(exponent);
    if (!mixed || (tac_is_integer(tac_dtype_of(base)) && tac_is_integer(tac_dtype_of(exponent))))
        return tac_pow(base, tac_onnx_cast_like(exponent, base));
    return tac_onnx_cast_like(tac_pow(tac_cast(base, TAC_F32), tac_cast(exponent, TAC_F32)), base);
}

static tac_value op_mod(onnx_call *c)
{
    return (tac_onnx_int(c, "fmod", 0) ? tac_rem : tac_mod)(c->in[0], c->in[1]);
}

static tac_value op_bit_shift(onnx_call *c)
{
    bool right = tac_onnx_choice(c, "direction", ONNX_CHOICES("LEFT", "RIGHT"));
    return (right ? tac_shift_right : tac_shift_left)(c->in[0], c->in[1]);
}

static tac_dtype integer_type(size_t size, bool is_unsigned)
{
    tac_dtype dtype = TAC_I8;
    while (tac_dtype_size(dtype) != size || tac_is_unsigned(dtype) != is_unsigned)
        dtype++;
    return dtype;
}

static bool holds_flexible_sizes(tac_value x)
{
    tac_dim dims[ONNX_LONGEST_LIST];
    tac_tensor data;
    return tac_known_dims(x, dims, TAC_COUNT(dims)) && !tac_known_data(x, &data);
}

/* Between integers ONNX keeps the low bits, where tac_cast saturates. */
static tac_value convert(tac_value x, tac_dtype to)
{
    tac_dtype from = tac_dtype_of(x);
    size_t from_size = tac_dtype_size(from), to_size = tac_dtype_size(to);
    bool widens = to_size > from_size && (tac_is_unsigned(from) || !tac_is_unsigned(to));
    if (!tac_is_integer(from) || !tac_is_integer(to) || from == to || widens ||
        holds_flexible_sizes(x))
        return tac_cast(x, to);
    if (to_size >= from_size)
        return tac_bitcast(tac_cast(x, integer_type(to_size, tac_is_unsigned(from))), to);
    tac_value low_bits = tac_and(x, tac_scalar(x, ldexp(1, 8 * (int)to_size) - 1));
    return tac_bitcast(tac_cast(low_bits, integer_type(to_size, true)), to);
}

static tac_value op_cast(onnx_call *c)
{
    return convert(c->in[0], tac_onnx_type(c, "to", 0));
}

static tac_value op_cast_like(onnx_call *c)
{
    return convert(c->in[0], tac_dtype_of(c->in[1]));
}

static tac_value op_bit_cast(onnx_call *c)
{
    if (tac_onnx_int(c, "to", 0) == ONNX_DOUBLE)
        return tac_onnx_fail(c, TAC_ERR_UNSUPPORTED, "the bits of a double are not supported");
    return tac_bitcast(c->in[0], tac_onnx_type(c, "to", 0));
}

static tac_value clip_bound(onnx_call *c, int input, const char *name)
{
    const onnx_attribute *a = tac_onnx_attribute(c, name, KIND_FLOAT);
    return a ? tac_scalar(c->in[0], a->number) : c->in[input];
}

static tac_value op_clip(onnx_call *c)
{
    tac_value low = clip_bound(c, 1, "min");
    return tac_clip(c->in[0], low, clip_bound(c, 2, "max"));
}

static tac_value op_where(onnx_call *c)
{
    return tac_select(c->in[0], c->in[1], c->in[2]);
}

static tac_value op_is_inf(onnx_call *c)
{
    tac_value x = c->in[0];
    bool positive = tac_onnx_int(c, "detect_positive", 1);
    bool negative = tac_onnx_int(c, "detect_negative", 1);
    if (positive && negative)
        return tac_is_inf(x);
    double sought = positive ? INFINITY : -INFINITY;
    return tac_equal(x, tac_scalar(x, positive || negative ? sought : NAN));
}

static tac_value op_dropout(onnx_call *c)
{
    bool training = c->in[2].graph && tac_onnx_known_number(c, c->in[2], "training mode") != 0;
    if (training && (!c->in[1].graph || tac_onnx_known_number(c, c->in[1], "ratio") != 0))
        return tac_onnx_fail(c, TAC_ERR_UNSUPPORTED,
                             "training mode is not supported. Export the model for inference");
    if (tac_onnx_wants(c, 1)) {
        tac_value kept = tac_scalar(c->in[0], 1);
        c->out[1] =
            tac_broadcast(c->opset < 10 ? kept : tac_cast(kept, TAC_BOOL), tac_shape_of(c->in[0]));
    }
    return c->in[0];
}

static tac_value op_leaky_relu(onnx_call *c)
{
    return tac_leaky_relu(c->in[0], tac_onnx_float(c, "alpha", 0.01F));
}

static tac_value op_prelu(onnx_call *c)
{
    int rank = tac_onnx_rank(c->in[0]);
    bool per_channel = c->opset < 7 && rank > 2 && tac_onnx_rank(c->in[1]) == 1;
    return tac_prelu(c->in[0], per_channel ? tac_onnx_along(c->in[1], 1, rank) : c->in[1]);
}

static tac_value op_thresholded_relu(onnx_call *c)
{
    return tac_thresholded_relu(c->in[0], tac_onnx_float(c, "alpha", 1));
}

static tac_value op_elu(onnx_call *c)
{
    return tac_elu(c->in[0], tac_onnx_float(c, "alpha", 1));
}

static tac_value op_selu(onnx_call *c)
{
    tac_value y = tac_elu(c->in[0], tac_onnx_float(c, "alpha", 1.6732632F));
    return tac_mul(y, tac_scalar(y, tac_onnx_float(c, "gamma", 1.050701F)));
}

static tac_value op_celu(onnx_call *c)
{
    tac_value x = c->in[0], alpha = tac_scalar(x, tac_onnx_float(c, "alpha", 1));
    tac_value below = tac_mul(alpha, tac_expm1(tac_div(x, alpha)));
    return tac_select(tac_greater(x, tac_scalar(x, 0)), x, below);
}

static tac_value op_hard_sigmoid(onnx_call *c)
{
    return tac_hard_sigmoid(c->in[0], tac_onnx_float(c, "alpha", 0.2F),
                            tac_onnx_float(c, "beta", 0.5F));
}

static tac_value op_gelu(onnx_call *c)
{
    bool approximate = tac_onnx_choice(c, "approximate", ONNX_CHOICES("none", "tanh"));
    return tac_gelu(c->in[0], approximate ? TAC_GELU_TANH : TAC_GELU_EXACT);
}

static tac_value mish(tac_value x)
{
    return tac_mul(x, tac_tanh(tac_softplus(x)));
}

static tac_value op_swish(onnx_call *c)
{
    tac_value x = c->in[0];
    float alpha = tac_onnx_float(c, "alpha", 1);
    return alpha == 1 ? tac_silu(x) : tac_mul(x, tac_sigmoid(tac_mul(x, tac_scalar(x, alpha))));
}

static tac_value op_shrink(onnx_call *c)
{
    tac_value x = tac_cast(c->in[0], TAC_F32);
    tac_value bias = tac_scalar(x, tac_onnx_float(c, "bias", 0));
    tac_value edge = tac_scalar(x, tac_onnx_float(c, "lambd", 0.5F));
    tac_value above = tac_select(tac_greater(x, edge), tac_sub(x, bias), tac_scalar(x, 0));
    return tac_onnx_cast_like(tac_select(tac_less(x, tac_neg(edge)), tac_add(x, bias), above),
                              c->in[0]);
}

/* ONNX Runtime takes integers here, as the standard once did. */
static tac_value error_function(tac_value x)
{
    return tac_is_float(tac_dtype_of(x)) ? tac_erf(x)
                                         : tac_onnx_cast_like(tac_erf(tac_cast(x, TAC_F32)), x);
}

onnx_family tac_onnx_elementwise(void)
{
    static const onnx_operator rows[] = {
        {"Abs", 1, unary, {.unary = tac_abs}},
        {"Acos", 1, unary, {.unary = tac_acos}},
        {"Acosh", 1, unary, {.unary = tac_acosh}},
        {"Add", 2, binary, {.binary = tac_add}},
        {"And", 2, binary, {.binary = tac_and}},
        {"Asin", 1, unary, {.unary = tac_asin}},
        {"Asinh", 1, unary, {.unary = tac_asinh}},
        {"Atan", 1, unary, {.unary = tac_atan}},
        {"Atanh", 1, unary, {.unary = tac_atanh}},
        {"BitCast", 1, op_bit_cast, {0}},
        {"BitShift", 2, op_bit_shift, {0}},
        {"BitwiseAnd", 2, binary, {.binary = tac_and}},
        {"BitwiseNot", 1, unary, {.unary = tac_not}},
        {"BitwiseOr", 2, binary, {.binary = tac_or}},
        {"BitwiseXor", 2, binary, {.binary = tac_xor}},
        {"Cast", 1, op_cast, {0}},
        {"CastLike", 2, op_cast_like, {0}},
        {"Ceil", 1, unary, {.unary = tac_ceil}},
        {"Celu", 1, op_celu, {0}},
        {"Clip", 1, op_clip, {0}},
        {"Cos", 1, unary, {.unary = tac_cos}},
        {"Cosh", 1, unary, {.unary = tac_cosh}},
        {"Div", 2, binary, {.binary = tac_div}},
        {"Dropout", 1, op_dropout, {0}},
        {"Elu", 1, op_elu, {0}},
        {"Equal", 2, binary, {.binary = tac_equal}},
        {"Erf", 1, unary, {.unary = error_function}},
        {"Exp", 1, unary, {.unary = tac_exp}},
        {"Expm1", 1, unary, {.unary = tac_expm1}},
        {"Floor", 1, unary, {.unary = tac_floor}},
        {"Gelu", 1, op_gelu, {0}},
        {"Greater", 2, binary, {.binary = tac_greater}},
        {"GreaterOrEqual", 2, binary, {.binary = tac_greater_equal}},
        {"HardSigmoid", 1, op_hard_sigmoid, {0}},
        {"HardSwish", 1, unary, {.unary = tac_hard_swish}},
        {"Identity", 1, op_identity, {0}},
        {"IsInf", 1, op_is_inf, {0}},
        {"IsNaN", 1, unary, {.unary = tac_is_nan}},
        {"LeakyRelu", 1, op_leaky_relu, {0}},
        {"Less", 2, binary, {.binary = tac_less}},
        {"LessOrEqual", 2, binary, {.binary = tac_less_equal}},
        {"Log", 1, unary, {.unary = tac_log}},
        {"Log1p", 1, unary, {.unary = tac_log1p}},
        {"Max", 1, variadic, {.binary = tac_max}},
        {"Mean", 1, op_mean, {.binary = tac_add}},
        {"Min", 1, variadic, {.binary = tac_min}},
        {"Mish", 1, unary, {.unary = mish}},
        {"Mod", 2, op_mod, {0}},
        {"Mul", 2, binary, {.binary = tac_mul}},
        {"Neg", 1, unary, {.unary = tac_neg}},
        {"Not", 1, unary, {.unary = tac_not}},
        {"Or", 2, binary, {.binary = tac_or}},
        {"PRelu", 2, op_prelu, {0}},
        {"Pow", 2, binary, {.binary = power}},
        {"Reciprocal", 1, unary, {.unary = tac_reciprocal}},
        {"Relu", 1, unary, {.unary = tac_relu}},
        {"Round", 1, unary, {.unary = tac_round}},
        {"Selu", 1, op_selu, {0}},
        {"Shrink", 1, op_shrink, {0}},
        {"Sigmoid", 1, unary, {.unary = tac_sigmoid}},
        {"Sign", 1, unary, {.unary = tac_sign}},
        {"Sin", 1, unary, {.unary = tac_sin}},
        {"Sinh", 1, unary, {.unary = tac_sinh}},
        {"Softplus", 1, unary, {.unary = tac_softplus}},
        {"Softsign", 1, unary, {.unary = tac_softsign}},
        {"Sqrt", 1, unary, {.unary = tac_sqrt}},
        {"Sub", 2, binary, {.binary = tac_sub}},
        {"Sum", 1, variadic, {.binary = tac_add}},
        {"Swish", 1, op_swish, {0}},
        {"Tan", 1, unary, {.unary = tac_tan}},
        {"Tanh", 1, unary, {.unary = tac_tanh}},
        {"ThresholdedRelu", 1, op_thresholded_relu, {0}},
        {"Where", 3, op_where, {0}},
        {"Xor", 2, binary, {.binary = tac_xor}},
    };
    return (onnx_family){rows, TAC_COUNT(rows)};
}
