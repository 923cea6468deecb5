/* A product of dequantised codes becomes an integer product. That then takes in what follows it, a
 * node at a time: scales, biases, clamps and at last a quantize. With precise_math it takes only
 * what changes no rounding.
 *
 * Left alone: an input whose scale or zero point varies, weights whose do so within an output
 * channel, and floats from sums that could outgrow 32 bits. */
#include "opt/rewrite/integers/integers.h"

#include <math.h>

enum { WIDEST_PRODUCT = UINT8_MAX * UINT8_MAX, DEEPEST = 1 << 20 };

/* An integer product being made or changed. */
typedef struct product {
    tac_node node;
    tac_value in[TAC_INTEGER_OPERANDS];
    tac_limits limits;
} product;

static tac_value build(product *p)
{
    tac_graph *g = p->in[TAC_INTEGER_X].graph;
    p->in[TAC_INTEGER_LIMITS] = tac_floats_constant(g, &p->limits, 3);
    return tac_rebuild(g, &p->node, p->in, TAC_INTEGER_OPERANDS);
}

static product product_of(tac_value value)
{
    product p = {.node = *tac_node_of(value)};
    for (size_t i = 0; i < TAC_INTEGER_OPERANDS; i++)
        p.in[i] = tac_operand(value, i);
    memcpy(&p.limits, tac_node_of(p.in[TAC_INTEGER_LIMITS])->attrs.constant.data, sizeof p.limits);
    return p;
}

/* The inputs to each result, or -1 if that is flexible. */
static int64_t depth_of(const product *p)
{
    const tac_shape *weights = &tac_node_of(p->in[TAC_INTEGER_WEIGHTS])->shape;
    return p->node.op == TAC_OP_INTEGER_CONV
               ? tac_fixed_product(weights, 1, weights->rank)
               : tac_fixed_product(weights, weights->rank - 2, weights->rank - 1);
}

/* A pool's sums are those of a depthwise convolution with ones. */
static tac_value ones_for(tac_graph *g, tac_node *pool)
{
    tac_window_attrs *window = &pool->attrs.window;
    tac_shape shape = {pool->shape.rank, {pool->shape.dims[1], 1}};
    memcpy(shape.dims + 2, window->size, (size_t)(shape.rank - 2) * sizeof *window->size);
    int64_t count = tac_fixed_product(&shape, 0, shape.rank);
    if (window->combine != TAC_OP_ADD || count < 1 || count > DEEPEST)
        return TAC_NONE;
    window->groups = shape.dims[0];
    return tac_dequantize(tac_broadcast(tac_number(g, TAC_I8, 1), shape), tac_number(g, TAC_F32, 1),
                          TAC_NONE);
}

/* False unless the value is a product that can be done on codes. */
static bool start_product(tac_value value, product *p)
{
    tac_graph *g = value.graph;
    tac_op op = tac_op_of(value);
    tac_quantizer x, w;
    if (!tac_op_is(op, TAC_PRODUCT) ||
        !tac_is_per_tensor(tac_operand(value, 0), TAC_OP_DEQUANTIZE, &x))
        return false;
    *p = (product){.node = *tac_node_of(value), .limits = {-INFINITY, INFINITY, 0}};
    tac_value weights = op == TAC_OP_POOL ? ones_for(g, &p->node) : tac_operand(value, 1);
    if (!tac_is_given(weights) || tac_op_of(weights) != TAC_OP_DEQUANTIZE)
        return false;
    w = tac_quantizer_of(weights);
    int rank = tac_rank_of(weights), axis = op == TAC_OP_MATMUL ? rank - 1 : 0;
    if (!tac_has_shape(w.x, &tac_node_of(weights)->shape) ||
        !tac_varies_only_along(w.scale, axis, rank) || !tac_varies_only_along(w.zero, axis, rank))
        return false;

    p->node.op = op == TAC_OP_MATMUL ? TAC_OP_INTEGER_MATMUL : TAC_OP_INTEGER_CONV;
    p->in[TAC_INTEGER_X] = x.x;
    p->in[TAC_INTEGER_WEIGHTS] = w.x;
    p->in[TAC_INTEGER_X_SCALE] = tac_number(g, TAC_F32, 1);
    p->in[TAC_INTEGER_X_ZERO] = x.zero;
    p->in[TAC_INTEGER_WEIGHT_ZERO] = tac_as_vector(w.zero);
    p->in[TAC_INTEGER_SCALE] = tac_fold(tac_mul(x.scale, tac_as_vector(w.scale)));
    p->in[TAC_INTEGER_BIAS] = tac_as_vector(tac_number(g, TAC_F32, 0));
    return depth_of(p) > 0 && depth_of(p) <= DEEPEST;
}

static tac_value start_floats(tac_value value)
{
    product p;
    bool fits = tac_dtype_of(value) == TAC_F32 && start_product(value, &p) &&
                depth_of(&p) <= INT32_MAX / WIDEST_PRODUCT;
    return fits ? build(&p) : value;
}

/* The sums themselves are written as a product of doubles, with no scales, that is cast to i32. */
static tac_value start_sums(tac_value cast)
{
    product p;
    tac_value doubles = tac_operand(cast, 0);
    if (tac_dtype_of(doubles) != TAC_F64 || !tac_is_conv_or_matmul(doubles) ||
        !start_product(doubles, &p) || !tac_is_number(p.in[TAC_INTEGER_SCALE], 1))
        return cast;
    p.node.dtype = TAC_I32;
    p.in[TAC_INTEGER_SCALE] = tac_as_vector(p.in[TAC_INTEGER_X_SCALE]);
    return build(&p);
}

static double greatest_magnitude(tac_value constant)
{
    if (!tac_is_finite(constant))
        return INFINITY;
    const float *elements = tac_node_of(constant)->attrs.constant.data;
    double greatest = 0;
    for (int64_t i = tac_fixed_count(constant); i-- > 0;)
        greatest = fmax(greatest, fabsf(elements[i]));
    return greatest;
}

static bool take_quantize(product *p, tac_value value)
{
    double scale, zero;
    if (!tac_has_known_scale(value, TAC_OP_QUANTIZE, &scale, &zero))
        return false;
    tac_value *gain = &p->in[TAC_INTEGER_SCALE], *bias = &p->in[TAC_INTEGER_BIAS];
    *gain = tac_fold(tac_div(*gain, tac_scalar(*gain, scale)));
    *bias = tac_fold(tac_div(*bias, tac_scalar(*bias, scale)));
    p->limits = tac_quantize_limits(p->limits, scale, zero, tac_dtype_of(value));
    return greatest_magnitude(*gain) * WIDEST_PRODUCT * (double)depth_of(p) +
               greatest_magnitude(*bias) <
           TAC_MOST_STEPS;
}

/* `p op other`, where that is a constant for each channel. A first scale need not be constant. */
static bool take_affine(product *p, tac_op op, tac_value other, bool precise)
{
    int rank = p->node.shape.rank, axis = p->node.op == TAC_OP_INTEGER_CONV ? 1 : rank - 1;
    if (!tac_varies_only_along(other, axis, rank) || p->limits.least > -INFINITY ||
        p->limits.greatest < INFINITY)
        return false;
    tac_value *scale = &p->in[TAC_INTEGER_SCALE], *bias = &p->in[TAC_INTEGER_BIAS];
    other = tac_as_vector(other);
    if (op == TAC_OP_MUL && tac_is_number(*scale, 1) && tac_is_number(*bias, 0)) {
        *scale = other;
        return true;
    }
    if (precise || !tac_is_finite(other))
        return false;
    if (op == TAC_OP_MUL)
        *scale = tac_fold(tac_mul(*scale, other));
    *bias = tac_fold((op == TAC_OP_MUL ? tac_mul : tac_add)(*bias, other));
    return true;
}

static bool take_reader(product *p, tac_value reader, uint32_t side, bool precise)
{
    tac_op op = tac_op_of(reader);
    if (p->node.dtype != TAC_F32)
        return p->node.dtype == TAC_I32 && op == TAC_OP_CAST && tac_dtype_of(reader) == TAC_F32;
    if (tac_clamped_operand(reader) == (int)side) {
        p->limits = tac_clamp_limits(reader, p->limits);
        return true;
    }
    if (op == TAC_OP_ADD || op == TAC_OP_MUL)
        return take_affine(p, op, tac_operand(reader, !side), precise);
    return side == 0 && !precise && take_quantize(p, reader);
}

tac_value tac_multiply_codes(tac_rewriter *rewriter, tac_value value, void *precise)
{
    const tac_node node = *tac_node_of(value);
    if (!tac_op_is_elementwise(node.op))
        return start_floats(value);
    if (node.op == TAC_OP_CAST && node.dtype == TAC_I32)
        return start_sums(value);

    for (uint32_t side = 0; side < node.input_count; side++) {
        tac_value x = tac_operand(value, side);
        if (!tac_op_is_integer_product(tac_op_of(x)) || !tac_read_once(rewriter, x) ||
            !tac_has_shape(x, &node.shape))
            continue;
        product p = product_of(x);
        if (take_reader(&p, value, side, *(const bool *)precise)) {
            p.node.dtype = node.dtype;
            return build(&p);
        }
    }
    return value;
}
