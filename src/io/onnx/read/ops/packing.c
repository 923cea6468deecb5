/* Pack and Unpack. Codes are the digits of a group's number, whose bits fill words; at each level
 * the least significant comes first. The work is done in i64, along the last axis. */
#include "io/onnx/read/call.h"

enum { MOST_DIGITS = 63 };

/* A way to write a number. */
typedef struct numeral {
    int64_t radix, digits;
} numeral;

typedef struct packing {
    numeral codes, bits; /* A group, both ways. */
    tac_axes order;      /* Swaps the packed axis with the last. */
} packing;

static packing read_packing(onnx_call *c)
{
    packing p = {.codes = {2, 1}, .bits = {2, 1}};
    p.order = (tac_axes){tac_onnx_rank(c->in[0]), {0, 1, 2, 3, 4, 5, 6, 7}};
    int axis = tac_onnx_axis_attribute(c, -1);
    if (!tac_onnx_has_rank(c, 0, 1, TAC_MAX_RANK - 1))
        return p;
    tac_swap64(&p.order.dims[axis], &p.order.dims[p.order.rank - 1]);

    int64_t bits = tac_onnx_count(c, "bits", 0, 0), values = 1;
    numeral codes =
        bits ? (numeral){(int64_t)1 << tac_min64(bits, 9), 1}
             : (numeral){tac_onnx_count(c, "radix", 0, 2), tac_onnx_count(c, "group_size", 0, 1)};
    for (int64_t i = 0; i < codes.digits; i++) {
        if (codes.radix > 256 || values > INT64_MAX / codes.radix) {
            tac_onnx_fail(c, TAC_ERR_FORMAT, "a code must fit in 8 bits, and a group in 63");
            return p;
        }
        values *= codes.radix;
    }
    p.codes = codes;
    while ((values - 1) >> p.bits.digits)
        p.bits.digits++;
    return p;
}

static tac_value place_values(tac_graph *g, numeral n)
{
    int64_t values[MOST_DIGITS] = {1};
    for (int64_t i = 1; i < n.digits; i++)
        values[i] = values[i - 1] * n.radix;
    return tac_constant(g, tac_tensor_wrap(values, TAC_I64, TAC_SHAPE(n.digits)));
}

static tac_dim numbers_in(tac_graph *g, tac_dim digits, numeral n)
{
    return tac_dim_div(g, tac_dim_add(g, digits, n.digits - 1), n.digits);
}

static tac_value to_digits(tac_value numbers, numeral n)
{
    tac_shape shape = tac_shape_of(numbers);
    if (shape.rank < 1)
        return numbers;
    shape.dims[shape.rank - 1] = tac_dim_mul(numbers.graph, shape.dims[shape.rank - 1], n.digits);
    tac_value shifted =
        tac_div(tac_unsqueeze(numbers, TAC_AXES(-1)), place_values(numbers.graph, n));
    return tac_reshape(tac_rem(shifted, tac_scalar(numbers, (double)n.radix)), shape);
}

/* Zeros complete the last number. */
static tac_value from_digits(tac_value digits, numeral n)
{
    tac_graph *g = digits.graph;
    tac_shape shape = tac_shape_of(digits), before = {.rank = shape.rank}, after = before;
    if (shape.rank < 1)
        return digits;
    int last = shape.rank - 1;
    tac_dim count = numbers_in(g, shape.dims[last], n);
    after.dims[last] = tac_dim_sub(g, tac_dim_mul(g, count, n.digits), shape.dims[last]);
    shape.dims[last] = count;
    shape.dims[shape.rank++] = n.digits;
    tac_value rows = tac_reshape(tac_pad(digits, before, after, NULL), shape);
    return tac_reduce_sum(tac_mul(rows, place_values(g, n)), TAC_AXES(-1), TAC_DROP_AXES);
}

static numeral word_of(onnx_call *c, tac_dtype dtype)
{
    if (dtype != TAC_U8 && dtype != TAC_U32)
        tac_onnx_fail(c, TAC_ERR_FORMAT, "its words must be uint8 or uint32");
    return (numeral){2, dtype == TAC_U32 ? 32 : 8};
}

static tac_value op_pack(onnx_call *c)
{
    packing p = read_packing(c);
    tac_dtype dtype = tac_onnx_type(c, "output_type", TAC_U8);
    tac_value codes = tac_cast(tac_transpose(c->in[0], p.order), TAC_I64);
    tac_value bits = to_digits(from_digits(codes, p.codes), p.bits);
    return tac_transpose(tac_cast(from_digits(bits, word_of(c, dtype)), dtype), p.order);
}

static tac_value op_unpack(onnx_call *c)
{
    packing p = read_packing(c);
    tac_dim count = tac_onnx_size(c, c->in[1], TAC_ANY, "count");
    tac_value words = tac_cast(tac_transpose(c->in[0], p.order), TAC_I64);
    tac_value bits = to_digits(words, word_of(c, tac_dtype_of(c->in[0])));
    bits =
        tac_narrow(bits, -1, 0, tac_dim_mul(c->g, numbers_in(c->g, count, p.codes), p.bits.digits));
    tac_value codes = tac_narrow(to_digits(from_digits(bits, p.bits), p.codes), -1, 0, count);
    return tac_transpose(tac_cast(codes, TAC_U8), p.order);
}

onnx_family tac_onnx_packing(void)
{
    static const onnx_operator rows[] = {{"Pack", 1, op_pack, {0}}, {"Unpack", 2, op_unpack, {0}}};
    return (onnx_family){rows, TAC_COUNT(rows)};
}
