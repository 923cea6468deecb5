/* Elementwise primitives as ONNX. */
#include "io/common/functions.h"
#include "io/onnx/write/primitives.h"

#include <math.h>

static onnx_term *number(const onnx_term *like, double value)
{
    return tac_draft_number(like, value);
}

static onnx_term *equals(onnx_term *x, double value)
{
    return OP("Equal", x, number(x, value));
}

static onnx_term *below(onnx_term *x, double value)
{
    return OP("Less", x, number(x, value));
}

static onnx_term *plain(const onnx_primitive *p)
{
    return OP(p->op, tac_draft_widen(p->in[0]), tac_draft_widen(p->in[1]));
}

static onnx_term *comparing(const onnx_primitive *p)
{
    return tac_draft_from_comparable(
        OP(p->op, tac_draft_to_comparable(p->in[0]), tac_draft_to_comparable(p->in[1])),
        p->node.dtype);
}

static onnx_term *logic(const onnx_primitive *p)
{
    if (p->node.dtype == TAC_BOOL)
        return OP(p->op, p->in[0], p->in[1]);
    return OP(tac_draft_text(p->d, "Bitwise%s", p->op), p->in[0], p->in[1]);
}

static onnx_term *write_select(const onnx_primitive *p)
{
    return OP("Where", p->in[0], tac_draft_widen(p->in[1]), tac_draft_widen(p->in[2]));
}

static onnx_term *write_abs(const onnx_primitive *p)
{
    return tac_is_unsigned(p->node.dtype) ? p->in[0] : plain(p);
}

static onnx_term *write_sign(const onnx_primitive *p)
{
    return OP("Sign", p->in[0]);
}

/* The greatest value of a type, as an i64 with the same bits. */
static onnx_term *greatest_of(onnx_draft *d, tac_dtype dtype)
{
    return tac_draft_integer(d, (int64_t)(UINT64_MAX >> (64 - tac_value_bits(dtype))));
}

onnx_term *tac_draft_saturate(onnx_term *x, tac_dtype to)
{
    double end = ldexp(1, tac_value_bits(to)), least = tac_is_unsigned(to) ? 0 : -end;
    x = tac_draft_cast(x, tac_wide_type(x->dtype));
    double last = x->dtype == TAC_F64 ? nextafter(end, 0) : nextafterf((float)end, 0);
    x = OP("Where", OP("IsNaN", x), number(x, 0), x);
    onnx_term *clipped = OP("Clip", x, number(x, least), number(x, last));
    if (tac_dtype_size(to) < tac_dtype_size(x->dtype))
        return clipped;
    /* No such float is the greatest of these types. */
    return OP("Where", below(x, end), tac_draft_widen(tac_draft_cast(clipped, to)),
              tac_draft_cast(greatest_of(x->draft, to), to == TAC_I32 ? TAC_I32 : TAC_I64));
}

static onnx_term *saturate_integer(onnx_term *x, tac_dtype to)
{
    tac_dtype from = x->dtype;
    bool too_high = tac_value_bits(from) > tac_value_bits(to);
    bool too_low = !tac_is_unsigned(from) && (too_high || tac_is_unsigned(to));
    if (!too_high && !too_low)
        return x;
    x = tac_draft_cast(x, TAC_I64);
    onnx_term *greatest = greatest_of(x->draft, to);
    if (from == TAC_U64)
        x = OP("Where", below(x, 0), greatest, x);
    if (too_low)
        x = OP("Max", x, number(x, tac_is_unsigned(to) ? 0 : -ldexp(1, tac_value_bits(to))));
    return too_high ? OP("Min", x, greatest) : x;
}

/* No number of a float node is further from 0, as so many levels of its formula show. */
static double magnitude(const onnx_draft *d, uint32_t id, int levels)
{
    tac_node_info node = tac_draft_info(d, id);
    if (node.data && node.shape.rank == 0 && node.dtype != TAC_F16)
        return fabs(node.dtype == TAC_F32 ? *(const float *)node.data : *(const double *)node.data);
    if (levels > 0 && strcmp(node.op, "mul") == 0)
        return magnitude(d, node.inputs[0], levels - 1) * magnitude(d, node.inputs[1], levels - 1);
    if (strcmp(node.op, "sub") != 0)
        return INFINITY;
    tac_node_info whole = tac_draft_info(d, node.inputs[1]);
    bool rounds = strcmp(whole.op, "round") == 0 || strcmp(whole.op, "floor") == 0;
    return rounds && whole.inputs[0] == node.inputs[0] ? 1 : INFINITY;
}

/* As when a fraction goes into fixed point. */
static bool fits_signed_integer(const onnx_primitive *cast)
{
    tac_dtype from = cast->in[0]->dtype, to = cast->node.dtype;
    return (from == TAC_F32 || from == TAC_F64) && tac_is_integer(to) && !tac_is_unsigned(to) &&
           magnitude(cast->d, cast->node.inputs[0], 2) <= ldexp(1, tac_value_bits(to) - 1);
}

static onnx_term *write_cast(const onnx_primitive *p)
{
    onnx_term *x = p->in[0], *product = tac_draft_exact_product(p);
    if (product)
        return product;
    if (fits_signed_integer(p))
        return OP("Where", OP("IsNaN", x), number(x, 0), x);
    if (!tac_is_integer(p->node.dtype) || x->dtype == TAC_BOOL)
        return x;
    return (tac_is_float(x->dtype) ? tac_draft_saturate : saturate_integer)(x, p->node.dtype);
}

static onnx_term *write_bitcast(const onnx_primitive *p)
{
    if (!tac_is_float(p->node.dtype) && !tac_is_float(p->in[0]->dtype))
        return p->in[0];
    onnx_term *bits = tac_draft_int(OP("BitCast", p->in[0]), "to", tac_onnx_element(p->node.dtype));
    bits->dtype = p->node.dtype;
    return bits;
}

/* tanh(x / 2) (exp(x) + 1), which keeps its precision near 0. */
static onnx_term *write_expm1(const onnx_primitive *p)
{
    onnx_term *x = tac_draft_cast(p->in[0], tac_wide_type(p->node.dtype));
    return OP("Mul", OP("Tanh", OP("Mul", x, number(x, 0.5))),
              OP("Add", OP("Exp", x), number(x, 1)));
}

/* Near 0, it gives back what rounding 1 + x lost. */
static onnx_term *write_log1p(const onnx_primitive *p)
{
    onnx_term *x = tac_draft_cast(p->in[0], tac_wide_type(p->node.dtype)),
              *sum = OP("Add", x, number(x, 1));
    onnx_term *logarithm = OP("Log", sum);
    onnx_term *lost = OP("Div", OP("Sub", x, OP("Sub", sum, number(x, 1))), sum);
    return OP("Where", below(OP("Abs", x), 0.5), OP("Add", logarithm, lost), logarithm);
}

/* Whether the divisor is a constant that cannot trap. */
static bool divides_safely(const onnx_primitive *p)
{
    static const uint64_t traps[] = {0, UINT64_MAX};
    tac_node_info divisor = tac_primitive_operand(p, 1);
    size_t size = tac_dtype_size(divisor.dtype);
    return divisor.data && divisor.shape.rank == 0 && memcmp(divisor.data, &traps[0], size) != 0 &&
           memcmp(divisor.data, &traps[1], size) != 0;
}

/* Dividing by 0 gives 0, and the least integer by -1 wraps around: both would trap. */
static onnx_term *divide(const onnx_primitive *p)
{
    tac_dtype dtype = p->node.dtype;
    bool remainder = strcmp(p->op, "Mod") == 0;
    onnx_term *a = tac_draft_widen(p->in[0]), *b = tac_draft_widen(p->in[1]);
    if (tac_is_float(dtype))
        return remainder ? tac_draft_int(OP("Mod", a, b), "fmod", 1) : OP("Div", a, b);
    onnx_term *traps = equals(b, 0);
    if (!tac_is_unsigned(dtype))
        traps = OP("Or", traps, equals(b, -1));
    bool safe = divides_safely(p);
    onnx_term *divisor = safe ? b : OP("Where", traps, number(b, 1), b);
    onnx_term *quotient = dtype == TAC_U64
                              ? tac_draft_widen(OP("Div", p->in[0], tac_draft_cast(divisor, dtype)))
                              : OP("Div", a, divisor);
    if (remainder)
        return OP("Sub", a, OP("Mul", quotient, divisor));
    return safe ? quotient : OP("Where", traps, OP("Mul", a, b), quotient);
}

/* Runtimes take an integer power in floating point, which neither wraps nor is exact. */
static onnx_term *write_pow(const onnx_primitive *p)
{
    if (tac_is_float(p->node.dtype))
        return plain(p);
    onnx_term *base = tac_draft_cast(p->in[0], TAC_I64), *square = base;
    onnx_term *exponent = tac_draft_cast(p->in[1], TAC_I64), *one = number(base, 1), *result = one;
    tac_node_info given = tac_primitive_operand(p, 1);
    uint64_t possible = UINT64_MAX >> (64 - 8 * tac_dtype_size(given.dtype));
    if (given.data && given.shape.rank == 0)
        memcpy(&possible, given.data, tac_dtype_size(given.dtype));
    for (uint64_t bit = 1; bit == 1 || (bit != 0 && bit <= possible); bit <<= 1) {
        onnx_term *set = OP("BitwiseAnd", exponent, tac_draft_integer(p->d, (int64_t)bit));
        result = OP("Mul", OP("Where", equals(set, 0), one, square), result);
        square = OP("Mul", square, square);
    }
    if (tac_is_unsigned(p->node.dtype))
        return result;
    onnx_term *vanishes = OP("And", below(exponent, 0), OP("Not", equals(OP("Abs", base), 1)));
    return OP("Where", vanishes, number(base, 0), result);
}

static onnx_term *write_prelu(const onnx_primitive *p)
{
    onnx_term *x = tac_draft_widen(p->in[0]), *slope = tac_draft_widen(p->in[1]);
    tac_shape from = tac_primitive_operand(p, 0).shape;
    bool keeps_shape =
        from.rank == p->node.shape.rank &&
        memcmp(from.dims, p->node.shape.dims, (size_t)from.rank * sizeof(tac_dim)) == 0;
    if (keeps_shape && tac_is_float(x->dtype))
        return OP("PRelu", x, slope);
    return OP("Where", below(x, 0), OP("Mul", x, slope), x);
}

/* BitShift takes only unsigned types and counts under their width. */
static onnx_term *shift(const onnx_primitive *p)
{
    onnx_term *a = tac_draft_cast(p->in[0], TAC_I64), *count = tac_draft_cast(p->in[1], TAC_I64);
    onnx_term *zero = number(a, 0), *sign = NULL;
    if (strcmp(p->op, "RIGHT") == 0 && !tac_is_unsigned(p->node.dtype)) {
        sign = OP("Where", below(a, 0), number(a, -1), zero);
        a = OP("BitwiseXor", a, sign);
    }
    onnx_term *kept = OP("BitwiseAnd", count, number(count, 63));
    onnx_term *shifted =
        tac_draft_string(OP("BitShift", tac_draft_cast(a, TAC_U64), tac_draft_cast(kept, TAC_U64)),
                         "direction", p->op);
    shifted = OP("Where", OP("Equal", kept, count), tac_draft_widen(shifted), zero);
    return sign ? OP("BitwiseXor", shifted, sign) : shifted;
}

#define PLAIN(function, name) {#function, plain, name},

const onnx_rule *tac_onnx_elementwise_rules(void)
{
    static const onnx_rule rules[] = {
        {"add", plain, "Add"},
        {"sub", plain, "Sub"},
        {"mul", plain, "Mul"},
        {"div", divide, "Div"},
        {"rem", divide, "Mod"},
        {"pow", write_pow, "Pow"},
        {"min", comparing, "Min"},
        {"max", comparing, "Max"},
        {"prelu", write_prelu, NULL},
        {"equal", plain, "Equal"},
        {"less", comparing, "Less"},
        {"less_equal", comparing, "LessOrEqual"},
        {"and", logic, "And"},
        {"or", logic, "Or"},
        {"xor", logic, "Xor"},
        {"not", logic, "Not"},
        {"shift_left", shift, "LEFT"},
        {"shift_right", shift, "RIGHT"},
        {"select", write_select, NULL},
        {"cast", write_cast, NULL},
        {"bitcast", write_bitcast, NULL},
        {"abs", write_abs, "Abs"},
        {"sign", write_sign, NULL},
        {"round", plain, "Round"},
        {"expm1", write_expm1, NULL},
        {"log1p", write_log1p, NULL},
        {"erf", plain, "Erf"},
        TAC_ONNX_FUNCTIONS(PLAIN) /* After the rules that know better for some types. */
        {0},
    };
    return rules;
}
