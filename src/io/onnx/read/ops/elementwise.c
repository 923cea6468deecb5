/* Arithmetic, logic, casts and activations. */
#include "io/common/functions.h"
#include "io/onnx/read/call.h"

#include <float.h>
#include <math.h>

static tac_value unary(onnx_call *c)
{
    return c->row->with.unary(c->in[0]);
}

/* Before opset 7, the second operand could line up with any axis of the first. */
static tac_value second_operand(onnx_call *c)
{
    tac_shape shape = tac_shape_of(c->in[1]);
    if (c->opset >= 7)
        return c->in[1];
    tac_onnx_dismiss(c, "broadcast"); /* It only permits what the shapes ask for. */
    if (!tac_onnx_attribute(c, "axis", KIND_INT))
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

static tac_value fold_inputs(onnx_call *c, tac_value (*combine)(tac_value a, tac_value b))
{
    const tac_value *inputs = tac_onnx_inputs(c);
    tac_value result = inputs[0];
    for (size_t i = 1; i < c->in_count; i++)
        result = combine(result, inputs[i]);
    return result;
}

static tac_value variadic(onnx_call *c)
{
    return fold_inputs(c, c->row->with.binary);
}

static tac_value op_sum(onnx_call *c)
{
    return fold_inputs(c, tac_add);
}

static tac_value op_mean(onnx_call *c)
{
    return tac_div(op_sum(c), tac_scalar(c->in[0], (double)c->in_count));
}

static tac_value op_identity(onnx_call *c)
{
    return c->in[0];
}

/* Whether x is a constant that loses nothing as that type. */
static bool is_exact_in(tac_value x, tac_dtype dtype)
{
    tac_tensor same;
    if (!tac_known_data(x, NULL))
        return false;
    tac_value kept = tac_equal(tac_onnx_cast_like(tac_cast(x, dtype), x), x);
    tac_value all = tac_reduce_min(tac_cast(kept, TAC_U8), TAC_ALL_AXES, TAC_DROP_AXES);
    return tac_known_data(all, &same) && *(const uint8_t *)same.data;
}

/* The exponent may have another type than the base, and then neither may be rounded. */
static tac_value power(tac_value base, tac_value exponent)
{
    tac_dtype dtype = tac_dtype_of(base);
    if (tac_dtype_of(exponent) == dtype || is_exact_in(exponent, dtype) ||
        (tac_is_integer(dtype) && tac_is_integer(tac_dtype_of(exponent))))
        return tac_pow(base, tac_cast(exponent, dtype));
    tac_value x = tac_onnx_real(base), y = tac_onnx_real(exponent);
    tac_dtype wider = tac_dtype_of(tac_dtype_of(x) == TAC_F32 ? y : x);
    return tac_cast(tac_pow(tac_cast(x, wider), tac_cast(y, wider)), dtype);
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
static tac_value convert(onnx_call *c, tac_dtype to)
{
    /* These two are for floats of 8 bits, which are refused. */
    tac_onnx_dismiss(c, "saturate");
    tac_onnx_dismiss(c, "round_mode");
    tac_value x = c->in[0];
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
    return convert(c, tac_onnx_type(c, "to", 0));
}

static tac_value op_cast_like(onnx_call *c)
{
    return convert(c, tac_dtype_of(c->in[1]));
}

static tac_value op_bit_cast(onnx_call *c)
{
    return tac_bitcast(c->in[0], tac_onnx_type(c, "to", 0));
}

static tac_value clip_bound(onnx_call *c, int input, const char *name, float otherwise)
{
    tac_value bound = tac_onnx_optional(c, input);
    if (bound.graph || (c->opset >= 11 && !tac_onnx_attribute(c, name, KIND_FLOAT)))
        return bound;
    return tac_scalar(c->in[0], tac_onnx_float(c, name, otherwise));
}

static tac_value op_clip(onnx_call *c)
{
    tac_value low = clip_bound(c, 1, "min", -FLT_MAX);
    return tac_clip(c->in[0], low, clip_bound(c, 2, "max", FLT_MAX));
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

static bool drops_any(onnx_call *c)
{
    tac_value ratio = tac_onnx_optional(c, 1), mode = tac_onnx_optional(c, 2);
    double usual_ratio = tac_onnx_float(c, "ratio", 0.5F);
    bool training = c->opset < 7
                        ? !tac_onnx_int(c, "is_test", 0)
                        : mode.graph && tac_onnx_known_number(c, mode, "training mode") != 0;
    return training && (ratio.graph ? tac_onnx_known_number(c, ratio, "ratio") : usual_ratio) != 0;
}

static tac_value op_dropout(onnx_call *c)
{
    tac_onnx_dismiss(c, "seed"); /* Nothing is drawn. */
    if (drops_any(c))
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
    return tac_prelu(c->in[0], per_channel ? tac_vector_along(c->in[1], 1, rank) : c->in[1]);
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
    bool first = c->opset < 6;
    tac_value y = tac_elu(c->in[0], tac_onnx_float(c, "alpha", first ? 1.6732F : 1.6732632F));
    return tac_mul(y, tac_scalar(y, tac_onnx_float(c, "gamma", first ? 1.0507F : 1.050701F)));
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

static tac_value op_geglu(onnx_call *c)
{
    return tac_mul(op_gelu(c), c->in[1]);
}

static tac_value op_mish(onnx_call *c)
{
    return tac_mul(c->in[0], tac_tanh(tac_softplus(c->in[0])));
}

static tac_value op_swish(onnx_call *c)
{
    tac_value x = c->in[0];
    float alpha = tac_onnx_float(c, "alpha", 1);
    return alpha == 1 ? tac_silu(x) : tac_mul(x, tac_sigmoid(tac_mul(x, tac_scalar(x, alpha))));
}

static tac_value op_swiglu(onnx_call *c)
{
    return tac_mul(op_swish(c), c->in[1]);
}

static tac_value op_shrink(onnx_call *c)
{
    tac_value x = tac_onnx_real(c->in[0]);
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

#define PLAIN(function, name) {name, 1, unary, {.unary = tac_##function}},

onnx_family tac_onnx_elementwise(void)
{
    static const onnx_operator rows[] = {
        TAC_ONNX_FUNCTIONS(PLAIN) /* Such as sin and exp. */
        {"Add", 2, binary, {.binary = tac_add}},
        {"And", 2, binary, {.binary = tac_and}},
        {"BitCast", 1, op_bit_cast, {0}},
        {"BitShift", 2, op_bit_shift, {0}},
        {"BitwiseAnd", 2, binary, {.binary = tac_and}},
        {"BitwiseNot", 1, unary, {.unary = tac_not}},
        {"BitwiseOr", 2, binary, {.binary = tac_or}},
        {"BitwiseXor", 2, binary, {.binary = tac_xor}},
        {"Cast", 1, op_cast, {0}},
        {"CastLike", 2, op_cast_like, {0}},
        {"Celu", 1, tac_onnx_formula, {.formula = op_celu}},
        {"Clip", 1, op_clip, {0}},
        {"Div", 2, binary, {.binary = tac_div}},
        {"Dropout", 1, op_dropout, {0}},
        {"Elu", 1, op_elu, {0}},
        {"Equal", 2, binary, {.binary = tac_equal}},
        {"Erf", 1, unary, {.unary = error_function}},
        {"Expm1", 1, unary, {.unary = tac_expm1}},
        {"GeGLU", 2, tac_onnx_formula, {.formula = op_geglu}},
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
        {"Log1p", 1, unary, {.unary = tac_log1p}},
        {"Max", 1, variadic, {.binary = tac_max}},
        {"Mean", 1, tac_onnx_formula, {.formula = op_mean}},
        {"Min", 1, variadic, {.binary = tac_min}},
        {"Mish", 1, tac_onnx_formula, {.formula = op_mish}},
        {"Mod", 2, op_mod, {0}},
        {"Mul", 2, binary, {.binary = tac_mul}},
        {"Not", 1, unary, {.unary = tac_not}},
        {"Or", 2, binary, {.binary = tac_or}},
        {"PRelu", 2, op_prelu, {0}},
        {"Pow", 2, binary, {.binary = power}},
        {"Reciprocal", 1, unary, {.unary = tac_reciprocal}},
        {"Relu", 1, unary, {.unary = tac_relu}},
        {"Round", 1, unary, {.unary = tac_round}},
        {"Selu", 1, tac_onnx_formula, {.formula = op_selu}},
        {"Shrink", 1, op_shrink, {0}},
        {"Softplus", 1, unary, {.unary = tac_softplus}},
        {"Softsign", 1, unary, {.unary = tac_softsign}},
        {"Sub", 2, binary, {.binary = tac_sub}},
        {"Sum", 1, tac_onnx_formula, {.formula = op_sum}},
        {"SwiGLU", 2, tac_onnx_formula, {.formula = op_swiglu}},
        {"Swish", 1, tac_onnx_formula, {.formula = op_swish}},
        {"ThresholdedRelu", 1, op_thresholded_relu, {0}},
        {"Where", 3, op_where, {0}},
        {"Xor", 2, binary, {.binary = tac_xor}},
    };
    return (onnx_family){rows, TAC_COUNT(rows)};
}
