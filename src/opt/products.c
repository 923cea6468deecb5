#include "opt/products.h"

/* The weights are the right-hand side, unless only the left is constant. */
static void describe_matmul(const tac_compiler *c, const tac_node *node, tac_product *product)
{
    bool swapped =
        tac_views_constant(c, node->inputs[0]) && !tac_views_constant(c, node->inputs[1]);
    product->input = node->inputs[swapped];
    product->weights = node->inputs[!swapped];
    product->channel_axis = node->shape.rank - 1 - swapped;
    product->channels = node->shape.dims[product->channel_axis];
    /* The input's inner size is equal, but may be flexible where the weights' is a number. */
    const tac_shape *weights = &tac_node_at(c, product->weights)->shape;
    product->rows = weights->dims[weights->rank - 2 + swapped];
}

static void describe_window(const tac_compiler *c, const tac_node *node, tac_product *product)
{
    const tac_window_attrs *attrs = &node->attrs.window;
    int spatial = node->shape.rank - 2;
    product->input = node->inputs[0];
    product->channel_axis = 1;
    product->channels = node->shape.dims[1];
    product->rows = 1;
    product->padded = attrs->before[spatial - 1] != 0 || attrs->after[spatial - 1] != 0;
    for (int axis = 0; axis < spatial; axis++) {
        int w = TAC_CONV_WINDOW_AXES - spatial + axis;
        product->window.size[w] = attrs->size[axis];
        product->window.stride[w] = attrs->stride[axis];
        product->window.dilation[w] = attrs->dilation[axis];
        product->before[w] = attrs->before[axis];
        product->rows *= attrs->size[axis];
    }
    if (node->op == TAC_OP_POOL) {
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
    product->rows *= filter->dims[1];
}

tac_product tac_as_product(const tac_compiler *c, tac_id id)
{
    const tac_node *node = tac_node_at(c, id);
    tac_product product = {.groups = 1, .window = {{1, 1, 1}, {1, 1, 1}, {1, 1, 1}}};
    if (node->op == TAC_OP_MATMUL)
        describe_matmul(c, node, &product);
    else
        describe_window(c, node, &product);
    return product;
}

bool tac_suits_winograd(tac_compiler *c, tac_id id)
{
    enum { FEWEST_CHANNELS = 16, NARROWEST = 12, SHORTEST = 4 };
    const tac_node *node = tac_node_at(c, id);
    tac_product p = tac_as_product(c, id);
    const tac_conv_term plain = {{1, 3, 3}, {1, 1, 1}, {1, 1, 1}};
    if (node->op != TAC_OP_CONV || node->shape.rank != 4 || p.kind != TAC_CONV_DENSE ||
        p.groups > 1 || memcmp(&p.window, &plain, sizeof plain) != 0 || c->options.precise_math ||
        !tac_pass_is_on(c, TAC_PASS_WEIGHT_REPACKING))
        return false;
    const tac_node *filter = tac_node_at(c, p.weights);
    return filter->op == TAC_OP_CONSTANT && filter->dtype == TAC_F32 &&
           p.channels > c->kernels.map->lanes && p.rows / 9 >= FEWEST_CHANNELS &&
           tac_typical(c, node->shape.dims[3]) >= NARROWEST &&
           tac_typical(c, node->shape.dims[2]) >= SHORTEST;
}

bool tac_suits_dot(const tac_compiler *c, const tac_product *product)
{
    const int64_t *size = product->window.size;
    if (product->kind != TAC_CONV_DENSE || product->channels != 1)
        return false;
    bool joined = product->window.dilation[2] == 1 && product->groups == 1;
    return !tac_dim_is_fixed(product->rows) ||
           product->rows / (size[0] * size[1] * (joined ? 1 : size[2])) >= c->kernels.map->lanes;
}
