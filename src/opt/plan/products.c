#include "opt/plan/products.h"

/* The weights are the right-hand side, unless only the left is constant. */
static void describe_matmul(const tac_compiler *c, const tac_node *node, tac_product *product)
{
    bool swapped = node->op == TAC_OP_MATMUL && tac_views_constant(c, node->inputs[0]) &&
                   !tac_views_constant(c, node->inputs[1]);
    product->input = node->inputs[swapped];
    product->weights = node->inputs[!swapped];
    product->channel_axis = node->shape.rank - 1 - swapped;
    product->channels = node->shape.dims[product->channel_axis];
    /* The input's inner size is equal, but may be flexible where the weights' is a number. */
    const tac_shape *weights = &tac_node_at(c, product->weights)->shape;
    product->depth = weights->dims[weights->rank - 2 + swapped];
}

static void describe_window(const tac_compiler *c, const tac_node *node, tac_product *product)
{
    const tac_window_attrs *attrs = &node->attrs.window;
    int spatial = node->shape.rank - 2;
    product->input = node->inputs[0];
    product->channel_axis = 1;
    product->channels = node->shape.dims[1];
    product->depth = 1;
    product->padded = attrs->before[spatial - 1] != 0 || attrs->after[spatial - 1] != 0;
    for (int axis = 0; axis < spatial; axis++) {
        int w = TAC_CONV_WINDOW_AXES - spatial + axis;
        product->window.size[w] = attrs->size[axis];
        product->window.stride[w] = attrs->stride[axis];
        product->window.dilation[w] = attrs->dilation[axis];
        product->before[w] = attrs->before[axis];
        product->depth *= attrs->size[axis];
    }
    if (node->input_count == 1) {
        product->kind = attrs->combine == TAC_OP_MAX ? TAC_CONV_MAX_POOL : TAC_CONV_DEPTHWISE;
        return;
    }

    product->weights = node->inputs[1];
    const tac_shape *filter = &tac_node_at(c, product->weights)->shape;
    if (attrs->groups > 1 && filter->dims[0] == attrs->groups && filter->dims[1] == 1) {
        product->kind = TAC_CONV_DEPTHWISE;
        return;
    }
    product->groups = attrs->groups;
    product->channels = filter->dims[0] / attrs->groups;
    product->depth *= filter->dims[1];
}

tac_product tac_as_product(const tac_compiler *c, tac_id id)
{
    const tac_node *node = tac_node_at(c, id);
    tac_product product = {.groups = 1, .window = {{1, 1, 1}, {1, 1, 1}, {1, 1, 1}}};
    if (tac_is_matmul(node))
        describe_matmul(c, node, &product);
    else
        describe_window(c, node, &product);
    return product;
}

tac_conv_problem tac_conv_problem_of(tac_compiler *c, tac_id id)
{
    tac_product p = tac_as_product(c, id);
    const tac_shape *result = &tac_node_at(c, id)->shape, *input = &tac_node_at(c, p.input)->shape;
    int last = result->rank - 1;
    bool constant = p.weights && tac_views_constant(c, p.weights) &&
                    tac_pass_is_on(c, TAC_PASS_WEIGHT_REPACKING);
    return (tac_conv_problem){
        .op = tac_node_at(c, id)->op,
        .kind = p.kind,
        .window = p.window,
        .padded = p.padded,
        .streams = c->options.streaming,
        .groups = p.groups,
        .channels = tac_typical(c, p.channels),
        .depth = tac_typical(c, p.depth),
        .flexible_channels = !tac_dim_is_fixed(p.channels),
        .flexible_depth = !tac_dim_is_fixed(p.depth),
        .position_axes = last,
        .height = tac_typical(c, result->dims[last - 1]),
        .length = tac_typical(c, result->dims[last]),
        .results = tac_typical_elements(c, result),
        .inputs = tac_typical_elements(c, input),
        .input_channels = tac_typical(c, input->dims[input->rank - result->rank + p.channel_axis]),
        .only_channels_last = p.channel_axis == last,
        .constant_weights = constant ? tac_node_at(c, c->facts[p.weights].root)->dtype : 0,
        .nibbles = tac_node_at(c, p.weights)->op == TAC_OP_DEQUANTIZE_BLOCKS,
        .precise = c->options.precise_math};
}
