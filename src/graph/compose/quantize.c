/* Quantisation. Codes of 8 bits have primitives, unless they are in blocks, and so have constant
 * blocks of 4 bits. Other narrow integers are worked on as f32, which holds them exactly and fuses.
 */
#include "graph/compose/compose.h"
#include "graph/ops/reference.h"

/* A scale or zero point, with each element repeated over its block of x. */
static tac_value over_blocks(tac_value parameter, tac_value x)
{
    tac_shape own = tac_shape_of(parameter), whole = tac_shape_of(x);
    if (!tac_check_rank(parameter, 0, whole.rank))
        return parameter;
    for (int axis = 0; axis < own.rank; axis++) {
        tac_dim blocks = own.dims[axis], size = whole.dims[axis + whole.rank - own.rank];
        if (blocks <= 1 || !tac_dim_is_fixed(size))
            continue;
        if (size % blocks != 0)
            return tac_refuse(x.graph, TAC_ERR_SHAPE,
                              "%s but %s; a scale or zero point must broadcast, or divide an axis "
                              "into equal blocks. Reshape it to line up with its axis.",
                              tac_show(x), tac_show(parameter));
        parameter = tac_repeat(parameter, axis, size / blocks, TAC_REPEAT_EACH);
    }
    return parameter;
}

static bool is_narrow(tac_value integers)
{
    return tac_dtype_size(tac_dtype_of(integers)) <= 2;
}

static bool has_blocks(tac_value parameter, tac_value x)
{
    tac_shape own = tac_shape_of(parameter), whole = tac_shape_of(x);
    bool has = own.rank > whole.rank; /* It is refused with them. */
    for (int back = 1; !has && back <= own.rank; back++) {
        tac_dim blocks = own.dims[own.rank - back], size = whole.dims[whole.rank - back];
        has = blocks > 1 && tac_dim_is_fixed(size) && blocks != size;
    }
    return has;
}

static bool suits_primitive(tac_value x, tac_value scale, tac_value zero_point)
{
    return tac_is_byte(tac_dtype_of(zero_point)) && !has_blocks(scale, x) &&
           !has_blocks(zero_point, x);
}

tac_value tac_quantize(tac_value x, tac_value scale, tac_value zero_point)
{
    tac_graph *g = TAC_ENTER("quantize", x, scale, zero_point);
    tac_check_type(x, TAC_FLOATS);
    tac_check_same_type(x, scale);
    tac_check_type(zero_point, TAC_INTEGERS);

    if (tac_dtype_of(x) != TAC_F64 && suits_primitive(x, scale, zero_point))
        return tac_leave(g, tac_emit(g, (tac_node){.op = TAC_OP_QUANTIZE},
                                     TAC_VALUES(tac_widen(x), tac_widen(scale), zero_point)));

    tac_value steps = tac_round(tac_div(tac_widen(x), over_blocks(tac_widen(scale), x)));
    if (!is_narrow(zero_point)) {
        /* The bound leaves room to add a 32-bit zero point without wrapping. */
        tac_value bounded = tac_clip(steps, tac_scalar(steps, -0x1p62), tac_scalar(steps, 0x1p62));
        steps = tac_cast(bounded, TAC_I64);
    }
    tac_value zero = over_blocks(tac_cast(zero_point, tac_dtype_of(steps)), x);
    return tac_leave_as(g, tac_add(steps, zero), zero_point);
}

bool tac_are_nibbles(tac_value codes)
{
    tac_dtype dtype = tac_dtype_of(codes);
    tac_tensor known;
    if (!tac_is_byte(dtype) || !tac_known_data(codes, &known))
        return false;
    const uint8_t *bytes = known.data, lift = dtype == TAC_I8 ? 8 : 0;
    uint8_t high_bits = 0;
    for (int64_t i = 0, count = tac_count_of(&known.shape); i < count && high_bits == 0; i++)
        high_bits = (uint8_t)(bytes[i] + lift) >> 4;
    return high_bits == 0;
}

/* Constant codes of 4 bits, whose parameters have the same blocks, are a primitive. Else none. */
static tac_value dequantize_nibbles(tac_value x, tac_value scale, tac_value zero_point)
{
    tac_shape shape = tac_shape_of(x);
    tac_node node = {.op = TAC_OP_DEQUANTIZE_BLOCKS};
    tac_value in[] = {x, scale, zero_point};
    if (tac_dtype_of(scale) == TAC_F64 || !tac_are_nibbles(x))
        return TAC_NONE;
    for (int i = 1; i < 3; i++) {
        if (tac_shape_of(in[i]).rank > shape.rank || !tac_known_data(in[i], NULL))
            return TAC_NONE;
        in[i] = tac_fold(tac_prepend_axes(tac_cast(in[i], TAC_F32), shape.rank));
    }
    for (int axis = 0; axis < shape.rank; axis++) {
        int64_t scales = tac_dim_of(in[1], axis), zeros = tac_dim_of(in[2], axis);
        int64_t blocks = tac_max64(scales, zeros), fewer = tac_min64(scales, zeros);
        if ((fewer != 1 && fewer != blocks) || fewer < 1 || shape.dims[axis] < blocks ||
            shape.dims[axis] % blocks != 0)
            return TAC_NONE;
        node.attrs.blocks.size[axis] = shape.dims[axis] / blocks;
    }
    in[0] = tac_fold(x);
    return tac_emit(x.graph, node, in, TAC_COUNT(in));
}

tac_value tac_dequantize(tac_value x, tac_value scale, tac_value zero_point)
{
    tac_graph *g = TAC_ENTER("dequantize", x, scale);
    tac_check_type(x, TAC_INTEGERS);
    tac_check_type(scale, TAC_FLOATS);

    bool has_zero = tac_check_optional(g, zero_point) && tac_is_given(zero_point);
    tac_value zero = has_zero ? zero_point : tac_scalar(x, 0);
    bool fractional = tac_dtype_of(zero) == tac_dtype_of(scale);
    if (!fractional && tac_check_same_type(x, zero) && suits_primitive(x, scale, zero)) {
        tac_node node = {.op = TAC_OP_DEQUANTIZE};
        return tac_leave_as(g, tac_emit(g, node, TAC_VALUES(x, tac_widen(scale), zero)), scale);
    }

    tac_value nibbles = dequantize_nibbles(x, scale, zero), steps = x;
    if (tac_is_given(nibbles))
        return tac_leave_as(g, nibbles, scale);
    if (has_zero) {
        tac_dtype exact = fractional     ? tac_dtype_of(tac_widen(scale))
                          : is_narrow(x) ? TAC_F32
                                         : TAC_I64;
        steps = tac_sub(tac_cast(x, exact), over_blocks(tac_cast(zero_point, exact), x));
    }
    tac_value factor = over_blocks(tac_widen(scale), x);
    tac_value result = tac_mul(tac_cast(steps, tac_dtype_of(factor)), factor);
    return tac_leave_as(g, result, scale);
}
