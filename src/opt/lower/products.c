/* Convolutions, matrix products and pools. */
#include "opt/products.h"

#include "opt/lower/lowerings.h"

enum { STAGED_FLOATS = 8192, WORTH_SGEMM = 1 << 21 };

static float *by_channel(tac_compiler *c, int64_t channels, float value)
{
    size_t padded = (size_t)(channels + 2 * c->kernels.map->lanes);
    float *values = tac_keep_memory(c, padded, sizeof *values);
    c->program->weight_bytes += padded * sizeof *values;
    for (int64_t i = 0; i < channels; i++)
        values[i] = value;
    return values;
}

/* Works the head's constants into one scale and one bias. */
static void fold_affine(tac_compiler *c, const tac_head *head, int64_t channels,
                        tac_conv_params *params)
{
    if (head->affine.count == 0)
        return;
    float *bias = by_channel(c, channels, 0),
          *scale = head->scaled ? by_channel(c, channels, 1) : NULL;
    for (size_t m = 0; m < head->affine.count; m++) {
        const tac_node *node = tac_node_at(c, head->affine.items[m]);
        tac_tensor by;
        if (!tac_known_data(tac_value_at(c->g, tac_affine_constant(c, head->affine.items[m])), &by))
            tac_give_up(c, TAC_ERR_MEMORY, "out of memory while compiling");
        int64_t step = tac_element_count(c->g, &by.shape) > 1;
        for (int64_t i = 0; i < channels; i++) {
            float x = by.dtype == TAC_F32
                          ? ((const float *)by.data)[i * step]
                          : tac_half_to_float(((const uint16_t *)by.data)[i * step]);
            if (scale && node->op == TAC_OP_MUL) {
                scale[i] *= x;
                bias[i] = bias[i] == 0 ? 0 : bias[i] * x; /* Even if x is infinite. */
            } else {
                bias[i] += node->op == TAC_OP_ADD ? x : -x;
            }
        }
    }
    params->bias = bias;
    params->scale = scale;
}

/* A pool's weights: one row of ones, which every tap shares. */
static tac_view row_of_ones(tac_compiler *c, int rank)
{
    void *data;
    tac_shape shape = {rank, {TAC_CONV_WIDEST_BLOCK, 1, 1, 1, 1, 1, 1, 1}};
    tac_view view = tac_add_constant(c, TAC_F32, shape, &data);
    for (int i = 0; i < TAC_CONV_WIDEST_BLOCK; i++)
        ((float *)data)[i] = 1;
    return view;
}

static tac_view input_of(const tac_compiler *c, tac_id term)
{
    const tac_node *node = tac_node_at(c, term);
    tac_product product = tac_as_product(c, term);
    tac_view view = tac_view_of(c, product.input);
    if (node->op == TAC_OP_MATMUL) {
        tac_shape shape = node->shape;
        shape.dims[product.channel_axis] = product.rows;
        view = tac_broadcast_view(view, &shape);
    }
    return tac_move_view_axis(view, product.channel_axis, 0);
}

static bool may_stage(const tac_conv_params *params, const tac_product *product,
                      const tac_view *input, const tac_view *result)
{
    if (input->dtype != TAC_F32 || params->stages_padding)
        return true;
    if (!params->planar)
        return params->kind != TAC_CONV_DENSE && input->strides[0] != 1;
    /* The line may be any long axis of the result, and only the last is sure to be contiguous. */
    tac_dim length = input->dims[input->rank - 1];
    for (int axis = 1; axis < input->rank - 1; axis++)
        if (result->dims[axis] != 1)
            return true;
    return params->kind != TAC_CONV_DENSE || product->padded || product->window.stride[2] > 1 ||
           (length != 1 && input->strides[input->rank - 1] != 1);
}

/* Room for a few vectors of positions at least, and no more than all of them need. */
static tac_dim staging_room(tac_compiler *c, const tac_group *group, tac_dim rows)
{
    tac_graph *g = c->g;
    tac_product product = tac_as_product(c, group->anchor);
    int lanes = c->kernels.map->lanes;
    tac_shape positions = tac_node_at(c, group->anchor)->shape;
    positions.dims[product.channel_axis] = 1;
    tac_dim each = tac_dim_mul(g, rows, product.kind == TAC_CONV_DENSE ? 1 : lanes);
    tac_dim enough = tac_dim_max(g, tac_dim_mul(g, each, 2 * lanes), STAGED_FLOATS);
    return tac_dim_min(g, enough, tac_dim_mul(g, each, tac_element_count(g, &positions)));
}

static void add_operands(tac_compiler *c, tac_draft *step, const tac_group *group, tac_view weights,
                         tac_conv_params *params)
{
    const tac_head *head = &group->head;
    params->epilogue = tac_add_epilogue(c, step, group, head->tip, head->member_count);
    const tac_map_program *epilogue = params->epilogue;
    params->only_adds =
        group->members.count == head->member_count + 1 &&
        tac_node_at(c, group->members.items[head->member_count])->op == TAC_OP_ADD &&
        epilogue->operand_count == epilogue->result_count + 1;
    if (head->residual) {
        for (int i = 0; i < step->step.result_count; i++)
            step->may_overwrite[i] |= 1U << step->step.operand_count;
        tac_add_source(c, step,
                       tac_broadcast_view(tac_view_of(c, head->residual),
                                          &tac_node_at(c, group->anchor)->shape));
    }
    int channel_axis = tac_as_product(c, group->anchor).channel_axis;
    for (int i = 0; i < step->step.operand_count; i++)
        step->step.operands[i] = tac_move_view_axis(step->step.operands[i], channel_axis, 0);
    tac_add_source(c, step, weights);
    for (size_t t = 0; t < head->terms.count; t++)
        tac_add_source(c, step, input_of(c, head->terms.items[t]));
}

static void add_windows(tac_compiler *c, tac_draft *step, const tac_group *group, tac_dim rows,
                        tac_conv_params *params)
{
    tac_conv_term *terms = tac_keep_memory(c, (size_t)params->term_count, sizeof *terms);
    const tac_view *inputs = step->step.operands + step->step.operand_count - params->term_count;
    int64_t taps = 0;
    bool stages = false;
    for (int t = 0; t < params->term_count; t++) {
        tac_product product = tac_as_product(c, group->head.terms.items[t]);
        terms[t] = product.window;
        taps += terms[t].size[0] * terms[t].size[1] * terms[t].size[2];
        stages |= may_stage(params, &product, &inputs[t], step->step.operands);
        for (int w = 0; w < TAC_CONV_WINDOW_AXES; w++)
            tac_add_size(c, step, product.before[w]);
    }
    if (taps > TAC_CONV_MAX_TAPS)
        tac_give_up(c, TAC_ERR_LIMIT, "\"%s\" has a window of %lld taps, but the limit is %d",
                    step->step.name, (long long)taps, TAC_CONV_MAX_TAPS);
    params->terms = terms;
    params->raw_at = tac_map_tile_floats(params->epilogue);
    int64_t tiles = params->raw_at + TAC_CONV_RAW_FLOATS + taps * TAC_CONV_RUN_FLOATS;
    c->program->tile_floats = (size_t)tac_max64((int64_t)c->program->tile_floats, tiles);

    tac_dim staged = stages ? staging_room(c, group, rows) : 0;
    tac_add_size(c, step, staged);
    step->scratch_bytes =
        tac_dim_mul(c->g, tac_dim_add(c->g, staged, params->widened_floats), sizeof(float));
}

/* Whether copying a line out with its padding costs less than the segments at its ends would. */
static bool is_short_and_padded(tac_compiler *c, const tac_group *group)
{
    enum { CYCLES_A_LINE = 40, CYCLES_A_SEGMENT = 120 };
    const tac_shape *shape = &tac_node_at(c, group->anchor)->shape;
    tac_product p = tac_as_product(c, group->anchor);
    const int64_t *size = p.window.size;
    if (p.kind != TAC_CONV_DENSE || !p.padded || group->head.terms.count > 1 ||
        p.window.stride[2] > 1)
        return false;
    double floats =
        (double)tac_typical(c, shape->dims[shape->rank - 1]) * (double)p.rows / (double)size[2];
    return floats / c->kernels.map->lanes + (double)(size[0] * size[1] * CYCLES_A_LINE) <
           (double)((size[2] - 1) * CYCLES_A_SEGMENT);
}

static void lower_by_winograd(tac_compiler *c, const tac_group *group, tac_conv_params *params)
{
    tac_product product = tac_as_product(c, group->anchor);
    tac_view weights = tac_pack_winograd(c, group->anchor, &params->width);
    tac_draft *step = tac_add_step(c, group, c->kernels.winograd, NULL, 0);
    add_operands(c, step, group, weights, params);
    for (int w = 0; w < TAC_CONV_WINDOW_AXES; w++)
        tac_add_size(c, step, product.before[w]);
    step->step.params = memcpy(tac_keep_memory(c, 1, sizeof *params), params, sizeof *params);
    step->step.multiply_adds = tac_dim_mul(
        c->g, tac_element_count(c->g, &tac_node_at(c, group->anchor)->shape), product.rows);
    int lanes = c->kernels.map->lanes;
    step->scratch_bytes =
        (int64_t)sizeof(float) * tac_winograd_scratch_floats(tac_round_up(product.rows / 9, lanes),
                                                             tac_round_up(product.channels, lanes));
}

static void lower_by_tiles(tac_compiler *c, const tac_group *group)
{
    const tac_head *head = &group->head;
    const tac_node *anchor = tac_node_at(c, group->anchor);
    tac_product product = tac_as_product(c, group->anchor);
    tac_dim rows = 0;
    for (size_t t = 0; t < head->terms.count; t++)
        rows = tac_dim_add(c->g, rows, tac_as_product(c, head->terms.items[t]).rows);

    tac_conv_params params = {.kind = product.kind,
                              .planar = head->planar,
                              .has_residual = head->residual != 0,
                              .only_stores = head->member_count == group->members.count,
                              .term_count = (int)head->terms.count,
                              .groups = product.groups,
                              .stages_padding = is_short_and_padded(c, group),
                              .activation = head->activation};
    fold_affine(c, head, anchor->shape.dims[product.channel_axis], &params);
    if (head->terms.count == 1 && tac_suits_winograd(c, group->anchor)) {
        lower_by_winograd(c, group, &params);
        return;
    }
    tac_view weights = product.weights ? tac_pack_weights(c, group, rows, &params.width)
                                       : row_of_ones(c, anchor->shape.rank);
    if (weights.dtype != TAC_F32)
        params.widened_floats =
            rows * tac_round_up(tac_conv_block_channels(product.channels, rows, params.width),
                                params.width);

    tac_draft *step = tac_add_step(c, group, c->kernels.conv, NULL, 0);
    step->step.plan_bytes += head->terms.count * TAC_CONV_TERM_BYTES;
    add_operands(c, step, group, weights, &params);
    add_windows(c, step, group, rows, &params);
    step->step.params = memcpy(tac_keep_memory(c, 1, sizeof params), &params, sizeof params);
    if (product.weights)
        step->step.multiply_adds = tac_dim_mul(c->g, tac_element_count(c->g, &anchor->shape), rows);

    static const char *const names[][2] = {{"conv_channels", "conv_planar"},
                                           {"depthwise_channels", "depthwise_planar"},
                                           {"pool_channels", "pool_planar"},
                                           {"gemm", "gemm_planar"}};
    step->step.variant = names[anchor->op == TAC_OP_MATMUL ? 3
                               : anchor->op == TAC_OP_POOL ? 2
                                                           : (int)product.kind][head->planar];
}

static tac_view packed_copy(tac_compiler *c, const tac_group *group, tac_id id)
{
    tac_view copy = tac_add_temporary(c, group, TAC_F32, tac_node_at(c, id)->shape);
    tac_add_copy(c, group, copy, tac_view_of(c, id));
    return copy;
}

static bool suits_sgemm(tac_compiler *c, const tac_group *group)
{
    const tac_node *node = tac_node_at(c, group->anchor);
    tac_product product = tac_as_product(c, group->anchor);
    if (!c->options.not_real_time || !c->options.sgemm || node->op != TAC_OP_MATMUL ||
        node->shape.rank != 2 || group->members.count > 0 || tac_views_constant(c, product.weights))
        return false;
    tac_dim sizes[] = {node->shape.dims[0], node->shape.dims[1], product.rows};
    bool suits =
        tac_typical_elements(c, &node->shape) * (double)tac_typical(c, product.rows) >= WORTH_SGEMM;
    for (size_t i = 0; i < TAC_COUNT(sizes); i++)
        suits &= tac_dim_is_fixed(sizes[i]) && sizes[i] <= INT32_MAX;
    return suits;
}

/* BLAS takes only some strides. Copies cost little beside a large product. */
static void lower_by_sgemm(tac_compiler *c, const tac_group *group)
{
    const tac_node *node = tac_node_at(c, group->anchor);
    tac_view a = packed_copy(c, group, node->inputs[0]), b = packed_copy(c, group, node->inputs[1]);
    tac_view product = tac_add_temporary(c, group, TAC_F32, node->shape);
    tac_sgemm_params params = {c->options.sgemm};
    tac_draft *step = tac_add_step(c, group, &tac_kernel_sgemm, &params, sizeof params);
    tac_add_result(c, step, product);
    tac_add_source(c, step, a);
    tac_add_source(c, step, b);
    step->step.multiply_adds = a.dims[0] * a.dims[1] * b.dims[1];
    tac_add_copy(c, group, tac_view_of(c, group->anchor), product);
}

void tac_lower_product(tac_compiler *c, const tac_group *group)
{
    const tac_node *node = tac_node_at(c, group->anchor);
    if (tac_element_count(c->g, &node->shape) == 0)
        return;
    if (!tac_is_product(node) && node->op != TAC_OP_MATMUL)
        tac_give_up(c, TAC_ERR_UNSUPPORTED, "%s has no kernel for %s. Convert with tac_cast.",
                    tac_op_name(node->op), tac_dtype_name(node->dtype));
    if (!tac_is_product(node))
        tac_lower_integer_matmul(c, group);
    else if (suits_sgemm(c, group))
        lower_by_sgemm(c, group);
    else
        lower_by_tiles(c, group);
}
