/* NNEF's quantising operations, which round floats, and their inverses for stored codes. */
#include "io/nnef/read/ops/operations.h"

#include <math.h>

/* The least and greatest code. */
typedef struct code_range {
    double least, greatest;
} code_range;

static code_range codes_of(const nnef_call *call)
{
    int64_t bits = nnef_integer_argument(call, "bits");
    if (bits < 1 || bits > 64)
        tac_nnef_refuse(call, "bits is %d, and must be from 1 to 64", (int)bits);
    double count = exp2((double)bits);
    if (!nnef_integer_argument(call, "signed"))
        return (code_range){0, count - 1};
    return (code_range){-count / 2 + (double)nnef_integer_argument(call, "symmetric"),
                        count / 2 - 1};
}

/* Codes count from 0 here, whether signed or not. */
static tac_value from_steps(const nnef_call *call, tac_value steps)
{
    code_range codes = codes_of(call);
    tac_value least = nnef_operand(call, 1);
    tac_value span = tac_nnef_binary_op(tac_sub, nnef_operand(call, 2), least);
    tac_value fraction = tac_div(steps, tac_scalar(steps, codes.greatest - codes.least));
    return tac_nnef_binary_op(tac_add, tac_nnef_binary_op(tac_mul, fraction, span), least);
}

static tac_value min_max(nnef_call *call)
{
    code_range codes = codes_of(call);
    tac_value least = nnef_operand(call, 1), greatest = nnef_operand(call, 2);
    tac_value x = tac_nnef_binary_op(tac_min, nnef_operand(call, 0), greatest);
    x = tac_nnef_binary_op(tac_sub, tac_nnef_binary_op(tac_max, x, least), least);
    x = tac_nnef_binary_op(tac_div, x, tac_nnef_binary_op(tac_sub, greatest, least));
    x = tac_mul(x, tac_scalar(x, codes.greatest - codes.least));
    return from_steps(call, tac_nnef_round(x));
}

static tac_value from_codes(const nnef_call *call, tac_value codes)
{
    tac_value zero = tac_cast(nnef_operand(call, 1), call->reader->scalar);
    return tac_nnef_binary_op(tac_mul, tac_nnef_binary_op(tac_sub, codes, zero),
                              nnef_operand(call, 2));
}

static tac_value zero_point(nnef_call *call)
{
    code_range codes = codes_of(call);
    tac_value x = tac_nnef_binary_op(tac_div, nnef_operand(call, 0), nnef_operand(call, 2));
    x = tac_nnef_round(x);
    x = tac_nnef_binary_op(tac_add, x, tac_cast(nnef_operand(call, 1), call->reader->scalar));
    return from_codes(call, tac_clip(x, tac_scalar(x, codes.least), tac_scalar(x, codes.greatest)));
}

static tac_value logarithmic(nnef_call *call)
{
    tac_value x = nnef_operand(call, 0), two = tac_scalar(x, 2), log_two = tac_log(two);
    tac_value top = tac_ceil(tac_div(tac_log(nnef_operand(call, 1)), log_two));
    tac_value bottom = tac_sub(top, tac_scalar(x, codes_of(call).greatest));
    tac_value exponent = tac_nnef_binary_op(tac_min, tac_div(tac_log(tac_abs(x)), log_two), top);
    exponent = tac_nnef_round(tac_nnef_binary_op(tac_max, exponent, bottom));
    return tac_nnef_binary_op(tac_mul, tac_sign(x), tac_pow(two, exponent));
}

tac_value tac_nnef_dequantize(const nnef_call *quantizer, tac_value codes)
{
    const nnef_operation *operation = quantizer->fragment->standard;
    if (!operation || (operation->build != zero_point && operation->build != min_max))
        return tac_nnef_refuse(quantizer, "stored codes must be quantised by "
                                          "zero_point_linear_quantize or min_max_linear_quantize");
    tac_value values =
        operation->build == zero_point
            ? from_codes(quantizer, codes)
            : from_steps(quantizer, tac_sub(codes, tac_scalar(codes, codes_of(quantizer).least)));

    if (!nnef_same_shape(tac_shape_of(codes), tac_shape_of(values)))
        return tac_nnef_refuse(quantizer,
                               "the arrays do not broadcast to the variable. Nest them one "
                               "level for each axis, as in [[0.5, 0.25]] for axis 1");
    return values;
}

#define CODES "bits: integer, signed: logical, symmetric: logical"

const nnef_operation tac_nnef_quantize_operations[] = {
    {"linear_quantize", "x, min, max, bits: integer", .build = min_max},
    {"min_max_linear_quantize", "x, min, max, " CODES, .build = min_max},
    {"zero_point_linear_quantize", "x, zero_point: tensor<integer>, scale, " CODES,
     .build = zero_point},
    {"logarithmic_quantize", "x, max, bits: integer", .build = logarithmic},
    {.name = NULL},
};
