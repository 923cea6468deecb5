/* Operators that work element by element. */
#include "io/tflite/ops/call.h"

#include "base/numbers.h"

#include <math.h>

static tac_value unary(tfl_call *c)
{
    return c->code->operator->unary(tac_tfl_numbers(c, 0));
}

/* The first option, where there is one, is the activation. The second says how LiteRT computes on
 * int16, not what. */
static tac_value binary(tfl_call *c)
{
    tac_value a = tac_tfl_numbers(c, 0), b = tac_tfl_numbers(c, 1);
    return tac_tfl_clamp(c, fb_byte(c->options, 0), c->code->operator->binary(a, b));
}

static tac_value multiply(tfl_call *c)
{
    tfl_value a = tac_tfl_value(c, 0), b = tac_tfl_value(c, 1);
    if (!a.imaginary.graph || !b.imaginary.graph || fb_byte(c->options, 0) != FUSED_NONE)
        return binary(c);
    tac_value real = tac_sub(tac_mul(a.data, b.data), tac_mul(a.imaginary, b.imaginary));
    tac_value imaginary = tac_add(tac_mul(a.data, b.imaginary), tac_mul(a.imaginary, b.data));
    tac_tfl_set_value(c, 0, (tfl_value){.data = real, .imaginary = imaginary});
    return (tac_value){0};
}

/* The output's type and scale say what to convert to. */
static tac_value convert(tfl_call *c)
{
    return tac_tfl_numbers(c, 0);
}

/* Integers wrap, as in C, where tac_cast would saturate. */
static tac_value cast(tfl_call *c)
{
    tfl_value x = tac_tfl_value(c, 0);
    const tfl_type *to = tac_tfl_output_tensor(c, 0)->type;
    tac_value y = x.imaginary.graph && to->kind != TFL_COMPLEX ? x.data : tac_tfl_stored(c, 0);
    tac_dtype from = tac_dtype_of(y);
    int bits = (int)to->bits, from_bits = 8 * (int)tac_dtype_size(from);
    if (!tac_is_integer(from) || !tac_is_integer(to->dtype))
        return tac_cast(y, to->dtype);
    if (bits == from_bits)
        return tac_bitcast(y, to->dtype);
    if (bits > from_bits && (tac_is_unsigned(from) || !tac_is_unsigned(to->dtype)))
        return tac_cast(y, to->dtype);
    tac_dim sizes[TAC_MAX_RANK];
    if (bits == 32 && tac_known_dims(y, sizes, TAC_MAX_RANK))
        return tac_cast(y, to->dtype); /* Shapes stay known. */

    y = from == TAC_U64 ? tac_bitcast(y, TAC_I64) : tac_cast(y, TAC_I64);
    if (bits == 64)
        return tac_bitcast(y, to->dtype);
    tac_dtype low = bits == 8 ? TAC_U8 : bits == 16 ? TAC_U16 : TAC_U32;
    return tac_bitcast(tac_cast(tac_and(y, tac_scalar(y, ldexp(1, bits) - 1)), low), to->dtype);
}

static tac_value bitcast(tfl_call *c)
{
    return tac_bitcast(tac_tfl_stored(c, 0), tac_tfl_output_tensor(c, 0)->type->dtype);
}

static tac_value square(tac_value x)
{
    return tac_mul(x, x);
}

static tac_value squared_difference(tac_value a, tac_value b)
{
    return square(tac_sub(a, b));
}

static tac_value floor_div(tac_value a, tac_value b)
{
    if (tac_is_float(tac_dtype_of(a)))
        return tac_floor(tac_div(a, b));
    tac_value rest = tac_rem(a, b), zero = tac_scalar(a, 0);
    tac_value rounded_up = tac_less(tac_mul(tac_sign(rest), tac_sign(b)), zero);
    return tac_sub(tac_div(a, b), tac_cast(rounded_up, tac_dtype_of(a)));
}

/* -0 included. */
static tac_value is_negative(tac_value x)
{
    tac_value bits = tac_bitcast(x, tac_dtype_of(x) == TAC_F64 ? TAC_I64 : TAC_I32);
    return tac_less(bits, tac_scalar(bits, 0));
}

/* Dividing the smaller by the greater keeps the quotient finite. */
tac_value tac_tfl_atan2(tac_value y, tac_value x)
{
    const double pi = 3.14159265358979323846;
    tac_value zero = tac_scalar(x, 0), across = tac_abs(x), up = tac_abs(y);
    tac_value ratio = tac_div(tac_min(across, up), tac_max(across, up));
    tac_value even = tac_cast(tac_greater(up, zero), tac_dtype_of(x));
    tac_value angle = tac_atan(tac_select(tac_equal(across, up), even, ratio));
    angle = tac_select(tac_greater(up, across), tac_sub(tac_scalar(x, pi / 2), angle), angle);
    angle = tac_select(is_negative(x), tac_sub(tac_scalar(x, pi), angle), angle);
    return tac_select(is_negative(y), tac_neg(angle), angle);
}

/* tac_mod would lose track of flexible sizes. */
static tac_value floor_mod(tac_value a, tac_value b)
{
    return tac_is_float(tac_dtype_of(a)) ? tac_mod(a, b) : tac_sub(a, tac_mul(floor_div(a, b), b));
}

static tac_value relu_n1_to_1(tac_value x)
{
    return tac_clip(x, tac_scalar(x, -1), tac_scalar(x, 1));
}

static tac_value relu_0_to_1(tac_value x)
{
    return tac_clip(x, tac_scalar(x, 0), tac_scalar(x, 1));
}

static tac_value elu(tac_value x)
{
    return tac_elu(x, 1);
}

static tac_value leaky_relu(tfl_call *c)
{
    return tac_leaky_relu(tac_tfl_numbers(c, 0), tac_fb_float(c->options, 0));
}

static tac_value gelu(tfl_call *c)
{
    return tac_gelu(tac_tfl_numbers(c, 0), fb_byte(c->options, 0) ? TAC_GELU_TANH : TAC_GELU_EXACT);
}

static tac_value add_n(tfl_call *c)
{
    tac_value sum = tac_tfl_numbers(c, 0);
    for (size_t i = 1; i < c->inputs.count; i++)
        sum = tac_add(sum, tac_tfl_numbers(c, i));
    return sum;
}

/* The older SELECT takes a vector as a condition for each row. */
static tac_value select_elements(tfl_call *c)
{
    tac_value condition = tac_tfl_stored(c, 0), a = tac_tfl_stored(c, 1), b = tac_tfl_stored(c, 2);
    if (tfl_is(c, "SELECT") && tfl_rank(condition) == 1 && tfl_rank(a) > 1)
        condition = tac_vector_along(condition, 0, tfl_rank(a));
    return tac_select(condition, a, b);
}

/* The range is moved so that 0 is one of its levels. Halves round away from zero. */
static tac_value fake_quantize(tfl_call *c)
{
    enum { MIN, MAX, BITS, NARROW };
    float least = tac_fb_float(c->options, MIN), greatest = tac_fb_float(c->options, MAX);
    int bits = fb_int(c->options, BITS);
    if (bits < 2 || bits > 16 || !(least < greatest) || fb_byte(c->options, NARROW))
        return tac_tfl_refuse(c, TAC_ERR_UNSUPPORTED, "it needs a full range of 2 to 16 bits");
    float top = (float)((1 << bits) - 1), step = (greatest - least) / top;
    float zero = roundf(fminf(fmaxf(-least / step, 0), top));
    tac_value x = tac_tfl_numbers(c, 0), low = tac_scalar(x, (double)(-zero * step));
    x = tac_sub(tac_clip(x, low, tac_scalar(x, (double)((top - zero) * step))), low);
    x = tac_floor(tac_add(tac_mul(x, tac_scalar(x, (double)(1 / step))), tac_scalar(x, 0.5)));
    return tac_add(tac_mul(x, tac_scalar(x, (double)step)), low);
}

static tac_value bucketize(tfl_call *c)
{
    fb_vector list = fb_list(c->options, 0);
    float *bounds = tac_tfl_take(c->reader, list.count, sizeof *bounds);
    if (!bounds)
        return tfl_failed(c);
    memcpy(bounds, tac_fb_contents(list).data, list.count * sizeof *bounds);
    tac_value x = tac_unsqueeze(tac_tfl_numbers(c, 0), TAC_AXES(-1));
    tac_dtype dtype = tac_dtype_of(x) == TAC_F64 ? TAC_F64 : TAC_F32;
    tac_value edges =
        tac_constant(c->g, tac_tensor_wrap(bounds, TAC_F32, TAC_SHAPE((tac_dim)list.count)));
    tac_value passed = tac_less_equal(tac_cast(edges, dtype), tac_cast(x, dtype));
    return tac_reduce_sum(tac_cast(passed, TAC_I32), TAC_AXES(-1), TAC_DROP_AXES);
}

const tfl_operator tac_tfl_elementwise[] = {
    {"ABS", unary, .unary = tac_abs},
    {"CEIL", unary, .unary = tac_ceil},
    {"COS", unary, .unary = tac_cos},
    {"ELU", unary, .unary = elu},
    {"EXP", unary, .unary = tac_exp},
    {"FLOOR", unary, .unary = tac_floor},
    {"HARD_SWISH", unary, .unary = tac_hard_swish},
    {"LOG", unary, .unary = tac_log},
    {"LOGICAL_NOT", unary, .unary = tac_not},
    {"LOGISTIC", unary, .unary = tac_sigmoid},
    {"NEG", unary, .unary = tac_neg, .by_parts = true},
    {"RELU", unary, .unary = tac_relu},
    {"RELU6", unary, .unary = tac_relu6},
    {"RELU_0_TO_1", unary, .unary = relu_0_to_1},
    {"RELU_N1_TO_1", unary, .unary = relu_n1_to_1},
    {"ROUND", unary, .unary = tac_round},
    {"RSQRT", unary, .unary = tac_rsqrt},
    {"SIGN", unary, .unary = tac_sign},
    {"SIN", unary, .unary = tac_sin},
    {"SQRT", unary, .unary = tac_sqrt},
    {"SQUARE", unary, .unary = square},
    {"TANH", unary, .unary = tac_tanh},
    {"ADD", binary, .binary = tac_add, .by_parts = true},
    {"ATAN2", binary, .binary = tac_tfl_atan2},
    {"BITWISE_XOR", binary, .binary = tac_xor},
    {"DIV", binary, .binary = tac_div},
    {"EQUAL", binary, .binary = tac_equal},
    {"FLOOR_DIV", binary, .binary = floor_div},
    {"FLOOR_MOD", binary, .binary = floor_mod},
    {"GREATER", binary, .binary = tac_greater},
    {"GREATER_EQUAL", binary, .binary = tac_greater_equal},
    {"LESS", binary, .binary = tac_less},
    {"LESS_EQUAL", binary, .binary = tac_less_equal},
    {"LOGICAL_AND", binary, .binary = tac_and},
    {"LOGICAL_OR", binary, .binary = tac_or},
    {"MAXIMUM", binary, .binary = tac_max},
    {"MINIMUM", binary, .binary = tac_min},
    {"NOT_EQUAL", binary, .binary = tac_not_equal},
    {"POW", binary, .binary = tac_pow},
    {"PRELU", binary, .binary = tac_prelu},
    {"RIGHT_SHIFT", binary, .binary = tac_shift_right},
    {"SQUARED_DIFFERENCE", binary, .binary = squared_difference},
    {"SUB", binary, .binary = tac_sub, .by_parts = true},
    {"ADD_N", .build = add_n},
    {"BITCAST", .build = bitcast},
    {"BUCKETIZE", .build = bucketize},
    {"CAST", cast, .by_parts = true},
    {"DEQUANTIZE", .build = convert},
    {"FAKE_QUANT", .build = fake_quantize},
    {"GELU", .build = gelu},
    {"LEAKY_RELU", .build = leaky_relu},
    {"MUL", multiply, .binary = tac_mul},
    {"QUANTIZE", .build = convert},
    {"SELECT", .build = select_elements},
    {"SELECT_V2", .build = select_elements},
    {.name = NULL},
};
