/* Keeps f16 and 8-bit weights narrow. However they were cast, dequantised and rearranged,
 * their product becomes product(x, cast(narrow constant)) * scale, which kernels read as it is.
 * Left alone: scales that differ within an output channel, and very few weights. */
#include "opt/rewrite/simplify/rules.h"

enum { MAX_VIEWS = 12 };

/* views((cast(stored) - zero) * scale); the last two may be none. */
typedef struct weights {
    tac_value stored, zero, scale;
    tac_value views[MAX_VIEWS]; /* Outermost first. */
    int view_count;
    int channel_axis; /* Of `stored`, or -1 if the views hide it. */
} weights;

static bool is_float_cast(tac_value value)
{
    return tac_op_of(value) == TAC_OP_CAST && tac_is_vector_float(tac_dtype_of(value));
}

static bool pads_with_zeros(tac_value value)
{
    return tac_op_of(value) == TAC_OP_PAD &&
           tac_node_of(value)->attrs.pad.mode == TAC_PAD_CONSTANT &&
           tac_is_number(tac_operand(value, 1), 0);
}

/* The axis of a view's operand that is its `axis`, whole; or -1. */
static int axis_beneath(tac_value view, int axis)
{
    const tac_node *node = tac_node_of(view);
    const tac_shape *from = &tac_node_of(tac_operand(view, 0))->shape;
    if (axis < 0)
        return -1;
    if (node->op == TAC_OP_TRANSPOSE)
        return node->attrs.order[axis];
    return node->op == TAC_OP_RESHAPE ? tac_kept_axis(from, &node->shape, axis) : -1;
}

static tac_value skip_views(tac_value value, weights *w)
{
    for (; w->view_count < MAX_VIEWS; value = tac_operand(value, 0)) {
        tac_op op = tac_op_of(value);
        if (op != TAC_OP_TRANSPOSE && op != TAC_OP_RESHAPE && op != TAC_OP_SLICE &&
            !pads_with_zeros(value))
            break;
        w->channel_axis = axis_beneath(value, w->channel_axis);
        w->views[w->view_count++] = value;
    }
    return value;
}

/* If the value is `rest op operand` with the shape of `rest`, moves on to that. */
static tac_value skip_operator(tac_value value, tac_op op, tac_value *operand)
{
    if (tac_op_of(value) != op)
        return value;
    uint32_t side = op == TAC_OP_MUL &&
                    tac_fixed_count(tac_operand(value, 0)) < tac_fixed_count(tac_operand(value, 1));
    if (!tac_has_shape(tac_operand(value, side), &tac_node_of(value)->shape))
        return value;
    *operand = tac_operand(value, !side);
    return tac_operand(value, side);
}

/* Folds an optional operand; false if constants do not decide it. */
static bool resolve(tac_value *operand)
{
    if (tac_is_given(*operand))
        *operand = tac_fold(tac_cast(*operand, TAC_F32));
    return !tac_is_given(*operand) || tac_is_finite(*operand);
}

static bool find_weights(tac_value product, weights *w)
{
    *w = (weights){.channel_axis = tac_weight_channel_axis(product)};
    tac_value value = skip_views(tac_operand(product, 1), w);
    /* Dequantising to f16 goes by way of f32. */
    if (is_float_cast(value) && tac_dtype_of(tac_operand(value, 0)) == TAC_F32)
        value = tac_operand(value, 0);
    value = skip_operator(value, TAC_OP_MUL, &w->scale);
    value = skip_operator(value, TAC_OP_SUB, &w->zero);
    if (!is_float_cast(value) || tac_fixed_count(value) < TAC_NARROW_WEIGHTS)
        return false;
    w->stored = tac_operand(value, 0);

    weights beneath = {0};
    return tac_is_narrow(tac_dtype_of(w->stored)) &&
           tac_is_constant(skip_views(w->stored, &beneath)) &&
           tac_fixed_count(tac_operand(product, 1)) >= TAC_NARROW_WEIGHTS && resolve(&w->scale) &&
           resolve(&w->zero) &&
           (!tac_is_given(w->scale) ||
            tac_varies_only_along(w->scale, w->channel_axis, tac_rank_of(w->stored)));
}

static bool all_bytes(tac_value constant)
{
    const float *elements = tac_node_of(constant)->attrs.constant.data;
    for (int64_t i = tac_fixed_count(constant); i-- > 0;)
        if (elements[i] < INT8_MIN || elements[i] > UINT8_MAX || elements[i] != (int)elements[i])
            return false;
    return true;
}

/* stored - zero, exactly and still narrow; or none. */
static tac_value centre(const weights *w)
{
    tac_dtype dtype = tac_dtype_of(w->stored);
    if (!tac_is_given(w->zero) || tac_is_within(w->zero, 0, 0))
        return w->stored;
    if (dtype == TAC_F16 || !all_bytes(w->zero))
        return TAC_NONE;
    tac_value difference = tac_sub(tac_cast(w->stored, TAC_F32), w->zero);
    return tac_cast(difference,
                    dtype == TAC_U8 && tac_is_within(w->zero, 128, 128) ? TAC_I8 : TAC_F16);
}

tac_value tac_keep_weights_narrow(tac_rewriter *rewriter, tac_value value, void *user)
{
    (void)rewriter, (void)user;
    weights w;
    if (!tac_is_conv_or_matmul(value) || tac_dtype_of(value) == TAC_F64 || !find_weights(value, &w))
        return value;
    tac_value given = tac_operand(value, 1), narrow = centre(&w);
    bool ready = tac_dtype_of(value) == TAC_F32 && tac_op_of(given) == TAC_OP_CAST &&
                 tac_is_constant(tac_operand(given, 0));
    if (ready || !tac_is_given(narrow))
        return value;

    while (w.view_count-- > 0) {
        tac_value view = w.views[w.view_count];
        narrow = tac_redo(view, (tac_value[]){narrow, tac_scalar(narrow, 0)},
                          tac_node_of(view)->input_count);
    }
    narrow = tac_fold(narrow);
    if (!tac_is_constant(narrow))
        return value;

    /* In f32, since the product can be far larger before its scale than after. */
    tac_value x = tac_cast(tac_operand(value, 0), TAC_F32);
    tac_value y = tac_redo(value, TAC_VALUES(x, tac_cast(narrow, TAC_F32)));
    if (tac_is_given(w.scale)) {
        tac_shape along = {tac_rank_of(y) - tac_channel_axis(value),
                           {tac_fixed_count(w.scale), 1, 1, 1}};
        y = tac_mul(y, tac_reshaped(w.scale, along));
    }
    return tac_cast(y, tac_dtype_of(value));
}
