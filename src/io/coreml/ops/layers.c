/* MIL's matrix products, attention, convolutions and pools. */
#include "io/coreml/ops/operations.h"

static tac_value linear(mil_call *call)
{
    tac_value x = mil_x(call), weight = tac_mil_tensor(call, "weight");
    return tac_linear(x, weight, tac_mil_optional(call, "bias"));
}

static tac_value matmul(mil_call *call)
{
    tac_value x = mil_x(call), y = tac_mil_tensor(call, "y");
    x = tac_mil_integer(call, "transpose_x", false) ? tac_swap_last_axes(x) : x;
    return tac_matmul(x, tac_mil_integer(call, "transpose_y", false) ? tac_swap_last_axes(y) : y);
}

static tac_value einsum(mil_call *call)
{
    size_t count;
    const tac_value *operands = tac_mil_tensors(call, "values", &count);
    const mil_value *equation = tac_mil_argument(call, "equation");
    if (!operands || !equation || !equation->text)
        return tac_mil_refuse(call, TAC_ERR_FORMAT, "it needs an equation");
    return tac_einsum(equation->text, operands, count);
}

static tac_value attention(mil_call *call)
{
    tac_value query = tac_mil_tensor(call, "query"), key = tac_mil_tensor(call, "key");
    tac_value value = tac_mil_tensor(call, "value"), mask = tac_mil_optional(call, "attn_mask");
    return tac_attention(query, key, value, TAC_OPTIONS(tac_attention_options, .mask = mask))
        .result;
}

static void read_steps(const mil_call *call, const char *name, tac_value x, int64_t *steps)
{
    tac_shape list = tac_mil_integers(call, name);
    if (list.rank && (list.rank != mil_rank(x) - 2 || list.rank > TAC_MAX_SPATIAL))
        tac_mil_refuse(call, TAC_ERR_FORMAT, "its %s need one item for each spatial axis", name);
    for (int i = 0; i < list.rank && i < TAC_MAX_SPATIAL; i++) {
        steps[i] = list.dims[i];
        if (steps[i] < 1)
            tac_mil_refuse(call, TAC_ERR_FORMAT, "its %s must be positive", name);
    }
}

static tac_padding read_padding(const mil_call *call, tac_dim *before, tac_dim *after)
{
    enum { CUSTOM, SAME, SAME_LOWER, VALID };
    int kind = tac_mil_choice(call, "pad_type",
                              MIL_CHOICES("custom", "same", "same_lower", "valid"), VALID);
    if (kind != CUSTOM)
        tac_mil_skip(call, "pad");
    if (kind == SAME || kind == SAME_LOWER)
        return kind == SAME ? TAC_PADDING_SAME_UPPER : TAC_PADDING_SAME_LOWER;
    tac_shape counts = kind == CUSTOM ? tac_mil_integers(call, "pad") : TAC_SCALAR;
    for (size_t i = 0; i < TAC_MAX_SPATIAL; i++) {
        before[i] = counts.dims[2 * i];
        after[i] = counts.dims[2 * i + 1];
    }
    return TAC_PADDING_EXPLICIT;
}

static tac_value conv(mil_call *call)
{
    tac_value x = mil_x(call), weight = tac_mil_tensor(call, "weight");
    tac_conv_options options = TAC_INIT(tac_conv_options);
    options.bias = tac_mil_optional(call, "bias");
    options.groups = tac_mil_integer(call, "groups", 1);
    options.padding = read_padding(call, options.pad_before, options.pad_after);
    read_steps(call, "strides", x, options.stride);
    read_steps(call, "dilations", x, options.dilation);
    if (mil_is(call, "conv"))
        return tac_conv(x, weight, &options);

    tac_shape output = tac_mil_shape(call, "output_shape");
    for (int i = 0; i + 2 < output.rank && i < TAC_MAX_SPATIAL; i++)
        options.output_size[i] = output.dims[i + 2];
    return tac_conv_transpose(x, weight, &options);
}

static tac_value pool(mil_call *call)
{
    tac_value x = mil_x(call);
    tac_pool_options options = TAC_INIT(tac_pool_options);
    options.padding = read_padding(call, options.pad_before, options.pad_after);
    options.round_up = tac_mil_integer(call, "ceil_mode", false);
    options.count_padding = !tac_mil_integer(call, "exclude_padding_from_average", false);
    read_steps(call, "kernel_sizes", x, options.window);
    read_steps(call, "strides", x, options.stride);
    return call->operation->pool(x, &options);
}

const mil_operation tac_mil_layer_operations[] = {
    {"max_pool", pool, .pool = tac_max_pool},
    {"avg_pool", pool, .pool = tac_average_pool},
    {"l2_pool", pool, .pool = tac_l2_pool},
    {"linear", .build = linear},
    {"matmul", .build = matmul},
    {"einsum", .build = einsum},
    {"scaled_dot_product_attention", .build = attention},
    {"conv", .build = conv},
    {"conv_transpose", .build = conv},
    {.type = NULL},
};
