/* Folds padding into windows, and per-channel scales and offsets, such as a batch norm's, into the
 * weights and bias of the product before them. Narrow weights take no scale, so there all scales
 * become one after the bias. Only that one takes in a division: elsewhere a product may be exact,
 * and a quantiser's ties hang on its quotient. */
#include "opt/rewrite/simplify/rules.h"

#include <math.h>

int tac_channel_axis(tac_value product)
{
    return tac_op_of(product) == TAC_OP_CONV ? 1 : tac_rank_of(product) - 1;
}

int tac_weight_channel_axis(tac_value product)
{
    return tac_op_of(product) == TAC_OP_CONV ? 0 : tac_rank_of(tac_operand(product, 1)) - 1;
}

static tac_value absorb_padding(tac_value value)
{
    tac_node node = *tac_node_of(value);
    tac_window_attrs *window = &node.attrs.window;
    tac_value padded = tac_operand(value, 0);
    if (tac_op_of(padded) != TAC_OP_PAD)
        return value;
    const tac_pad_attrs pad = tac_node_of(padded)->attrs.pad;
    bool takes_max = node.op == TAC_OP_POOL && window->combine == TAC_OP_MAX;
    if (pad.mode != TAC_PAD_CONSTANT || pad.before[0] || pad.after[0] || pad.before[1] ||
        pad.after[1] || !tac_is_number(tac_operand(padded, 1), takes_max ? -INFINITY : 0))
        return value;

    for (int i = 0; i < node.shape.rank - 2; i++) {
        window->before[i] = tac_dim_add(value.graph, window->before[i], pad.before[2 + i]);
        window->after[i] = tac_dim_add(value.graph, window->after[i], pad.after[2 + i]);
    }
    tac_value operands[] = {tac_operand(padded, 0), tac_operand(value, node.input_count - 1)};
    return tac_rebuild(value.graph, &node, operands, node.input_count);
}

/* A pool whose one window is all of its input is a reduction. */
static tac_value simplify_pool(tac_value value)
{
    const tac_node *node = tac_node_of(value);
    const tac_window_attrs *window = &node->attrs.window;
    tac_value x = tac_operand(value, 0);
    tac_node reduce = {.op = TAC_OP_REDUCE, .attrs.reduce.combine = window->combine};
    for (int i = 0; i < node->shape.rank - 2; i++) {
        if (window->size[i] != tac_dim_of(x, 2 + i) || node->shape.dims[2 + i] != 1 ||
            window->before[i] || window->after[i])
            return absorb_padding(value);
        reduce.attrs.reduce.axes |= 4U << i;
    }
    return tac_emit(value.graph, reduce, TAC_VALUES(x));
}

/* product + bias, where the bias is a constant for each channel, or none. */
typedef struct layer {
    tac_value product, bias;
} layer;

static bool is_per_channel(tac_value operand, tac_value product)
{
    int axis = tac_channel_axis(product);
    return tac_is_constant(operand) && tac_varies_only_along(operand, axis, tac_rank_of(product)) &&
           (tac_fixed_count(operand) == 1 || tac_fixed_count(operand) == tac_dim_of(product, axis));
}

/* The rules below would compute anew a layer that anything else reads. */
static bool find_layer(const tac_rewriter *rewriter, tac_value value, layer *found)
{
    *found = (layer){value, TAC_NONE};
    if (tac_op_of(value) == TAC_OP_ADD) {
        uint32_t side = tac_is_conv_or_matmul(tac_operand(value, 1));
        *found = (layer){tac_operand(value, side), tac_operand(value, !side)};
    }
    return tac_is_conv_or_matmul(found->product) && tac_read_once(rewriter, value) &&
           tac_read_once(rewriter, found->product) &&
           (!tac_is_given(found->bias) || is_per_channel(found->bias, found->product));
}

static tac_value scale_layer(const tac_rewriter *rewriter, layer l, tac_value scale)
{
    tac_value weights = tac_operand(l.product, 1);
    bool shared =
        tac_fixed_count(weights) >= TAC_LARGE_CONSTANT && !tac_read_once(rewriter, weights);
    if (!tac_is_static(weights) || tac_op_is_elementwise(tac_op_of(weights)) || shared ||
        !tac_is_finite(scale))
        return TAC_NONE;

    tac_shape along = {tac_rank_of(weights) - tac_weight_channel_axis(l.product),
                       {tac_fixed_count(scale), 1, 1, 1, 1}};
    tac_value scaled = tac_fold(tac_mul(weights, tac_reshaped(scale, along)));
    if (!tac_is_constant(scaled))
        return TAC_NONE;
    tac_value product = tac_redo(l.product, TAC_VALUES(tac_operand(l.product, 0), scaled));
    return tac_is_given(l.bias) ? tac_add(product, tac_fold(tac_mul(l.bias, scale))) : product;
}

/* `x op constant` as (product + bias) * scale, where x is that on narrow weights; or none. */
static tac_value extend_scaled_layer(const tac_rewriter *rewriter, tac_op op, tac_value x,
                                     tac_value constant)
{
    layer l;
    if (tac_op_of(x) != TAC_OP_MUL || !tac_read_once(rewriter, x) ||
        !find_layer(rewriter, tac_operand(x, 0), &l))
        return TAC_NONE;
    tac_value scale = tac_operand(x, 1), weights = tac_operand(l.product, 1);
    if (tac_op_of(weights) != TAC_OP_CAST || !tac_is_static(weights) ||
        !is_per_channel(scale, l.product) || !is_per_channel(constant, l.product))
        return TAC_NONE;

    if (op == TAC_OP_MUL || op == TAC_OP_DIV) {
        scale = tac_fold((op == TAC_OP_MUL ? tac_mul : tac_div)(scale, constant));
        return tac_is_finite(scale) ? tac_mul(tac_operand(x, 0), scale) : TAC_NONE;
    }
    tac_value offset = tac_div(op == TAC_OP_SUB ? tac_neg(constant) : constant, scale);
    tac_value bias = tac_fold(tac_is_given(l.bias) ? tac_add(l.bias, offset) : offset);
    return tac_is_finite(bias) ? tac_mul(tac_add(l.product, bias), scale) : TAC_NONE;
}

/* `x op constant` as a layer, or none. */
static tac_value extend_layer(const tac_rewriter *rewriter, tac_op op, tac_value x,
                              tac_value constant)
{
    layer l;
    if (!find_layer(rewriter, x, &l))
        return extend_scaled_layer(rewriter, op, x, constant);
    if (op == TAC_OP_DIV || !is_per_channel(constant, l.product))
        return TAC_NONE;
    if (op == TAC_OP_MUL)
        return scale_layer(rewriter, l, constant);
    if (op == TAC_OP_ADD && !tac_is_given(l.bias))
        return TAC_NONE;
    tac_value offset = op == TAC_OP_SUB ? tac_neg(constant) : constant;
    return tac_add(l.product, tac_fold(tac_is_given(l.bias) ? tac_add(l.bias, offset) : offset));
}

tac_value tac_simplify_layers(tac_rewriter *rewriter, tac_value value, void *user)
{
    (void)user;
    tac_op op = tac_op_of(value);
    if (op == TAC_OP_CONV || op == TAC_OP_POOL)
        return op == TAC_OP_CONV ? absorb_padding(value) : simplify_pool(value);
    bool commutes = op == TAC_OP_ADD || op == TAC_OP_MUL;
    if ((!commutes && op != TAC_OP_SUB && op != TAC_OP_DIV) || tac_dtype_of(value) != TAC_F32)
        return value;
    uint32_t side = commutes && tac_is_constant(tac_operand(value, 0));
    return extend_layer(rewriter, op, tac_operand(value, side), tac_operand(value, !side));
}
