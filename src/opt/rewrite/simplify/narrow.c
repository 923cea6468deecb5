/* Keeps f16 and 8-bit weights narrow, however they were rearranged. A product then has
 * cast(narrow constant), which kernels read as it is, or dequantize(constant codes).
 * Left alone: scales that differ within an output channel, and very few weights. */
#include "opt/rewrite/simplify/rules.h"

enum { MAX_VIEWS = 12 };

static bool pads_with_zeros(tac_value value)
{
    return tac_op_of(value) == TAC_OP_PAD &&
           tac_node_of(value)->attrs.pad.mode == TAC_PAD_CONSTANT &&
           tac_is_number(tac_operand(value, 1), 0);
}

static bool rearranges(tac_value value)
{
    tac_op op = tac_op_of(value);
    return op == TAC_OP_TRANSPOSE || op == TAC_OP_RESHAPE || op == TAC_OP_SLICE ||
           pads_with_zeros(value);
}

/* A scale or zero point for the view's operand, as one for the view; or none. */
static tac_value parameter_above(tac_value view, tac_value parameter)
{
    const tac_node node = *tac_node_of(view);
    tac_shape from = tac_shape_of(tac_operand(view, 0));
    if (tac_fixed_count(parameter) == 1)
        return tac_fold(tac_reshaped(parameter, TAC_SCALAR));
    int axis = 0;
    while (axis < from.rank && !tac_varies_only_along(parameter, axis, from.rank))
        axis++;
    if (axis == from.rank || !tac_is_constant(parameter = tac_fold(parameter)) ||
        tac_fixed_count(parameter) == 0)
        return TAC_NONE;

    tac_axis_range range;
    switch (node.op) {
    case TAC_OP_TRANSPOSE:
        return tac_transpose_constant(parameter, node.attrs.order, from.rank);
    case TAC_OP_RESHAPE:
        return tac_reshape_vector(parameter, axis, &node.shape, &from);
    case TAC_OP_SLICE:
        range = tac_box_of(view).ranges[axis];
        return tac_fold(
            tac_sliced_along(parameter, axis - (from.rank - tac_rank_of(parameter)), range));
    default:
        return node.shape.dims[axis] == from.dims[axis] ? parameter : TAC_NONE;
    }
}

tac_value tac_view_codes(tac_value view, tac_value x)
{
    if (!rearranges(view) || tac_op_of(x) != TAC_OP_DEQUANTIZE ||
        !tac_has_shape(tac_operand(x, 0), &tac_node_of(x)->shape))
        return TAC_NONE;
    tac_value scale = parameter_above(view, tac_operand(x, 1));
    tac_value zero = parameter_above(view, tac_operand(x, 2));
    if (!tac_is_given(scale) || !tac_is_given(zero) ||
        (pads_with_zeros(view) && (tac_rank_of(zero) > 0 || !tac_is_constant(scale))))
        return TAC_NONE;
    tac_value codes =
        tac_redo(view, (tac_value[]){tac_operand(x, 0), zero}, tac_node_of(view)->input_count);
    if (tac_is_static(tac_operand(x, 0)))
        codes = tac_settled(codes);
    return tac_redo(x, TAC_VALUES(codes, scale, zero));
}

static tac_value merge_equal(tac_value parameter, tac_value x)
{
    tac_tensor data;
    int64_t count = tac_fixed_count(parameter);
    if (count < 2 || tac_rank_of(parameter) > tac_rank_of(x) || !tac_known_data(parameter, &data))
        return parameter;
    size_t item = tac_dtype_size(data.dtype);
    if (memcmp(data.data, (const char *)data.data + item, (size_t)(count - 1) * item) != 0)
        return parameter;
    return tac_constant(x.graph, tac_tensor_wrap(data.data, data.dtype, TAC_SCALAR));
}

tac_value tac_merge_equal_parameters(tac_rewriter *rewriter, tac_value value, void *user)
{
    (void)rewriter, (void)user;
    tac_value x = tac_operand(value, 0), scale = tac_operand(value, 1),
              zero = tac_operand(value, 2);
    if (tac_op_of(value) != TAC_OP_DEQUANTIZE || !tac_has_shape(x, &tac_node_of(value)->shape))
        return value;
    tac_value operands[] = {x, merge_equal(scale, x), merge_equal(zero, x)};
    return operands[1].id == scale.id && operands[2].id == zero.id ? value
                                                                   : tac_redo(value, operands, 3);
}

/* Rearranged weights with their cast taken off: a narrow constant, or dequantised codes; or none.
 */
static tac_value uncast(tac_value weights, int depth)
{
    tac_value x = tac_operand(weights, 0);
    if (tac_op_of(weights) == TAC_OP_CAST && tac_is_vector_float(tac_dtype_of(weights)))
        return tac_is_narrow(tac_dtype_of(x)) || tac_op_of(x) == TAC_OP_DEQUANTIZE ? x : TAC_NONE;
    if (depth == 0 || !rearranges(weights) || !tac_is_given(x = uncast(x, depth - 1)))
        return TAC_NONE;
    if (tac_op_of(x) == TAC_OP_DEQUANTIZE)
        return tac_view_codes(weights, x);
    return tac_redo(weights, (tac_value[]){x, tac_scalar(x, 0)}, tac_node_of(weights)->input_count);
}

/* In f32, since the product can be far larger before its scale than after. */
static tac_value narrow_product(tac_value value)
{
    tac_value given = tac_operand(value, 1);
    bool ready = tac_dtype_of(value) == TAC_F32 && tac_op_of(given) == TAC_OP_CAST &&
                 tac_is_constant(tac_operand(given, 0));
    tac_value narrow =
        ready || tac_fixed_count(given) < TAC_NARROW_WEIGHTS ? TAC_NONE : uncast(given, MAX_VIEWS);
    if (!tac_is_given(narrow))
        return value;
    bool coded = tac_op_of(narrow) == TAC_OP_DEQUANTIZE;
    if (coded ? tac_dtype_of(narrow) != TAC_F32 || !tac_known_data(tac_operand(narrow, 0), NULL)
              : !tac_is_constant(narrow = tac_fold(narrow)))
        return value;
    tac_value x = tac_cast(tac_operand(value, 0), TAC_F32);
    return tac_redo(value, TAC_VALUES(x, tac_cast(narrow, TAC_F32)));
}

/* Then the product is left for tac_use_integers. */
static bool may_be_codes(tac_value x)
{
    for (int depth = 0; depth < MAX_VIEWS; depth++, x = tac_operand(x, 0))
        if (!tac_op_is(tac_op_of(x), TAC_MOVES) && tac_op_of(x) != TAC_OP_POOL &&
            tac_op_of(x) != TAC_OP_RESIZE)
            break;
    return tac_op_of(x) == TAC_OP_DEQUANTIZE;
}

tac_value tac_keep_weights_narrow(tac_rewriter *rewriter, tac_value value, void *user)
{
    if (tac_is_conv_or_matmul(value) && tac_dtype_of(value) != TAC_F64) {
        tac_value product = narrow_product(value);
        if (!may_be_codes(tac_operand(product, 0)))
            product = tac_scale_after_product(rewriter, product, user);
        return tac_cast(product, tac_dtype_of(value));
    }
    tac_value x = tac_operand(value, 0);
    bool of_weights = tac_op_of(x) == TAC_OP_DEQUANTIZE && tac_known_data(tac_operand(x, 0), NULL);
    tac_value viewed = of_weights ? tac_view_codes(value, x) : TAC_NONE;
    return tac_is_given(viewed) ? viewed : tac_merge_equal_parameters(rewriter, value, user);
}

/* codes - zero, exactly and still narrow. */
static tac_value centre(tac_value codes, tac_value zero)
{
    zero = tac_fold(tac_cast(zero, TAC_F32));
    if (tac_is_within(zero, 0, 0))
        return codes;
    return tac_cast(tac_sub(tac_cast(codes, TAC_F32), zero),
                    tac_is_within(zero, 128, 128) ? TAC_I8 : TAC_F16);
}

tac_value tac_scale_after_product(tac_rewriter *rewriter, tac_value value, void *user)
{
    (void)rewriter, (void)user;
    tac_value weights = tac_operand(value, 1), codes = tac_operand(weights, 0);
    if (!tac_is_conv_or_matmul(value) || tac_dtype_of(value) != TAC_F32 ||
        tac_op_of(weights) != TAC_OP_DEQUANTIZE || tac_fixed_count(codes) < TAC_NARROW_WEIGHTS ||
        !tac_has_shape(codes, &tac_node_of(weights)->shape))
        return value;
    tac_value scale = tac_fold(tac_operand(weights, 1));
    if (!tac_is_finite(scale) ||
        !tac_varies_only_along(scale, tac_weight_channel_axis(value), tac_rank_of(codes)) ||
        !tac_is_constant(codes = tac_fold(centre(codes, tac_operand(weights, 2)))))
        return value;
    tac_value y = tac_redo(value, TAC_VALUES(tac_operand(value, 0), tac_cast(codes, TAC_F32)));
    tac_shape along = {tac_rank_of(y) - tac_channel_axis(value), {tac_fixed_count(scale), 1, 1, 1}};
    return tac_mul(y, tac_fold(tac_reshaped(scale, along)));
}
