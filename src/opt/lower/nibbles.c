/* Packs a product's weights of 4 bits. */
#include "opt/lower/steps.h"

/* From the weights' axes to [channel, taps..., input]. A matrix's leading axes are 1. */
static tac_view reordered(tac_view view, tac_op op)
{
    return op == TAC_OP_CONV ? tac_move_view_axis(view, 1, view.rank - 1)
                             : tac_move_view_axis(view, view.rank - 1, 0);
}

static tac_tensor tensor_of(const tac_compiler *c, const tac_view *view)
{
    tac_tensor tensor =
        tac_tensor_wrap(tac_constant_data(c, view), view->dtype, tac_view_shape(view));
    tensor.has_strides = 1;
    memcpy(tensor.strides, view->strides, sizeof tensor.strides);
    return tensor;
}

tac_view tac_place_nibbles(tac_compiler *c, tac_id product, const tac_conv_choice *choice,
                           const tac_nibble_format **format)
{
    const tac_node *node = tac_node_at(c, product), *weights = tac_node_at(c, node->inputs[1]);
    tac_view views[3], blocks = {.rank = weights->shape.rank};
    for (size_t i = 0; i < TAC_COUNT(views); i++)
        views[i] = reordered(tac_view_of(c, weights->inputs[i]), node->op);
    memcpy(blocks.dims, weights->attrs.blocks.size, sizeof blocks.dims);
    blocks = reordered(blocks, node->op);
    tac_nibble_source source = {
        tensor_of(c, views), tensor_of(c, views + 1), tensor_of(c, views + 2), {0}};
    memcpy(source.block, blocks.dims, sizeof source.block);

    int64_t width = choice->method.width;
    tac_nibble_format chosen = tac_choose_nibble_format(&source, width);
    *format = tac_keep_copy(c, &chosen, 1, sizeof chosen);
    tac_packing packing = {
        choice->kernel, {width, chosen.rows},
        views,          TAC_COUNT(views),
        TAC_U32,        TAC_SHAPE(tac_ceil_div(views->dims[0], width) * chosen.panel_words)};
    void *unfilled;
    tac_view packed = tac_add_packed(c, &packing, &unfilled);
    if (unfilled)
        tac_pack_nibbles(unfilled, &chosen, &source, width);
    return packed;
}
