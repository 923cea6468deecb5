/* Convolutions, matrix products and pools. */
#include "opt/plan/products.h"

#include "graph/ops/reference.h"
#include "opt/lower/steps.h"

enum { WORTH_SGEMM = 1 << 21 };

static float *by_channel(tac_compiler *c, int64_t channels, float value)
{
    size_t padded = (size_t)(channels + TAC_CONV_BIAS_SLACK);
    float *values = tac_keep_memory(c, padded, sizeof *values);
    c->program->weight_bytes += padded * sizeof *values;
    for (int64_t i = 0; i < channels; i++)
        values[i] = value;
    return values;
}

/* Works the fused product's constants into one scale and one bias. */
static void fold_affine(tac_compiler *c, const tac_fused_product *fused, int64_t channels,
                        tac_conv_params *params)
{
    if (fused->affine.count == 0)
        return;
    float *bias = by_channel(c, channels, 0),
          *scale = fused->scaled ? by_channel(c, channels, 1) : NULL;
    for (size_t m = 0; m < fused->affine.count; m++) {
        const tac_node *node = tac_node_at(c, fused->affine.items[m]);
        tac_tensor by = tac_elements_of(c, tac_affine_constant(c, fused->affine.items[m]));
        int64_t step = tac_element_count(c->g, &by.shape) > 1;
        for (int64_t i = 0; i < channels; i++) {
            float x = (float)tac_load_real(&by, i * step);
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

tac_view tac_weights_to_pack(const tac_compiler *c, tac_id term)
{
    const tac_node *node = tac_node_at(c, term);
    tac_product product = tac_as_product(c, term);
    tac_view view = tac_view_of(c, product.weights);
    if (!tac_is_matmul(node))
        return tac_move_view_axis(view, 1, view.rank - 1);
    return product.weights == node->inputs[1] && product.channel_axis == node->shape.rank - 1
               ? tac_move_view_axis(view, view.rank - 1, view.rank - 2)
               : view;
}

static tac_view pack_weights(tac_compiler *c, const tac_group *group, const tac_conv_choice *choice,
                             tac_dim depth)
{
    tac_graph *g = c->g;
    const tac_ids *terms = &group->fused.terms;
    const tac_node *anchor = tac_node_at(c, group->anchor);
    tac_product product = tac_as_product(c, group->anchor);
    tac_view sources[TAC_CONV_MAX_TERMS] = {0};
    for (size_t t = 0; t < terms->count; t++)
        sources[t] = tac_weights_to_pack(c, terms->items[t]);

    int64_t multiple = choice->channel_multiple, groups = choice->method.groups;
    tac_dim channels = tac_dim_mul(g, product.channels, product.groups / groups);
    channels = tac_dim_mul(g, groups * multiple,
                           tac_dim_div(g, tac_dim_add(g, channels, multiple - 1), multiple));
    tac_packing packing = {choice->kernel, {multiple, product.groups}, sources,
                           terms->count,   choice->packed_dtype,       tac_view_shape(sources)};
    packing.shape.rank = anchor->op == TAC_OP_MATMUL ? sources->rank - 1 : 1;
    packing.shape.dims[packing.shape.rank - 1] =
        tac_dim_mul(g, channels, tac_dim_add(g, depth, choice->extra_depth));

    tac_view packed;
    bool unfilled = tac_place_packed(c, group, &packing, &packed);
    tac_dim sizes[] = {[TAC_PACK_DEPTH] = depth, [TAC_PACK_DEPTH_BEFORE] = 0};
    for (size_t t = 0; unfilled && t < terms->count; t++) {
        tac_step step = {.params = &choice->method,
                         .operands = (tac_view[]){packed, sources[t]},
                         .operand_count = 2,
                         .sizes = sizes};
        tac_add_packing_step(c, group, c->kernels.pack, step, sizeof choice->method,
                             TAC_COUNT(sizes));
        sizes[TAC_PACK_DEPTH_BEFORE] =
            tac_dim_add(g, sizes[TAC_PACK_DEPTH_BEFORE], tac_as_product(c, terms->items[t]).depth);
    }
    return tac_packed_operand(&packed, anchor->shape.rank);
}

tac_view tac_product_input(const tac_compiler *c, tac_id term)
{
    const tac_node *node = tac_node_at(c, term);
    tac_product product = tac_as_product(c, term);
    tac_view view = tac_view_of(c, product.input);
    if (tac_is_matmul(node)) {
        tac_shape shape = node->shape;
        shape.dims[product.channel_axis] = product.depth;
        view = tac_broadcast_view(view, &shape);
    }
    return tac_move_view_axis(view, product.channel_axis, 0);
}

static void add_operands(tac_compiler *c, tac_draft *step, const tac_group *group, tac_view weights,
                         tac_conv_params *params)
{
    const tac_fused_product *fused = &group->fused;
    params->epilogue = tac_add_epilogue(c, step, group, fused->result, fused->member_count);
    const tac_map_program *epilogue = params->epilogue;
    bool adds_skip = group->members.count == fused->member_count + 1 &&
                     tac_node_at(c, group->members.items[fused->member_count])->op == TAC_OP_ADD &&
                     epilogue->operand_count == epilogue->result_count + 1;
    params->epilogue_kind = fused->member_count == group->members.count ? TAC_EPILOGUE_STORE
                            : adds_skip                                 ? TAC_EPILOGUE_ADD_SKIP
                                                                        : TAC_EPILOGUE_MAP;
    if (fused->residual) {
        for (int i = 0; i < step->step.result_count; i++)
            step->may_overwrite[i] |= 1U << step->step.operand_count;
        tac_add_source(c, step,
                       tac_broadcast_view(tac_view_of(c, fused->residual),
                                          &tac_node_at(c, group->anchor)->shape));
    }
    int channel_axis = tac_as_product(c, group->anchor).channel_axis;
    for (int i = 0; i < step->step.operand_count; i++)
        step->step.operands[i] = tac_move_view_axis(step->step.operands[i], channel_axis, 0);
    if (params->has_weights)
        tac_add_source(c, step, weights);
    for (size_t t = 0; t < fused->terms.count; t++)
        tac_add_source(c, step, tac_product_input(c, fused->terms.items[t]));
}

static void add_windows(tac_compiler *c, tac_draft *step, const tac_group *group,
                        tac_conv_params *params)
{
    tac_conv_window *windows = tac_keep_memory(c, params->term_count, sizeof *windows);
    int64_t taps = 0;
    for (int t = 0; t < params->term_count; t++) {
        tac_product product = tac_as_product(c, group->fused.terms.items[t]);
        windows[t] = product.window;
        taps += tac_conv_taps(&windows[t]);
        for (int w = 0; w < TAC_CONV_WINDOW_AXES; w++)
            tac_add_size(c, step, product.before[w]);
    }
    if (taps > TAC_CONV_MAX_TAPS)
        tac_give_up(c, TAC_ERR_LIMIT, "\"%s\" has a window of %lld taps, but the limit is %d",
                    step->step.name, (long long)taps, TAC_CONV_MAX_TAPS);
    params->windows = windows;
}

/* As the layout pass meant it to lie, since an argument's strides are not known. */
static tac_layout layout_of(const tac_compiler *c, tac_id id, int channel_axis)
{
    return tac_line_axis(c, id) == channel_axis ? TAC_CHANNELS_LAST : TAC_CHANNELS_FIRST;
}

static tac_conv_choice choose(tac_compiler *c, const tac_group *group)
{
    const tac_ids *terms = &group->fused.terms;
    int rank = tac_node_at(c, group->anchor)->shape.rank;
    int channel_axis = tac_as_product(c, group->anchor).channel_axis;
    tac_conv_problem problems[TAC_CONV_MAX_TERMS];
    for (size_t t = 0; t < terms->count; t++) {
        tac_id input = tac_as_product(c, terms->items[t]).input;
        problems[t] = tac_conv_problem_of(c, terms->items[t]);
        problems[t].input_layout =
            layout_of(c, input, tac_node_at(c, input)->shape.rank - rank + channel_axis);
    }
    return tac_conv_choose(&c->kernels, problems, terms->count,
                           layout_of(c, group->anchor, channel_axis));
}

/* The group after which a term's input is there, or 0 if it is all from earlier blocks. */
static uint32_t ready_after(const tac_compiler *c, tac_id term)
{
    tac_id root = c->facts[tac_as_product(c, term).input].root;
    const tac_node *node = tac_node_at(c, root);
    if (node->op != TAC_OP_HISTORY)
        return c->facts[root].group;
    bool is_past = node->attrs.history.back != 0 &&
                   tac_same_shape(&node->shape, &tac_node_at(c, node->inputs[0])->shape);
    return is_past ? 0 : c->facts[root].group;
}

/* The newest input goes last, so that the processor can sum the others while it waits for it. */
static void sort_terms(const tac_compiler *c, const tac_ids *terms)
{
    for (size_t t = 1; t < terms->count; t++) {
        tac_id term = terms->items[t];
        size_t at = t;
        for (; at > 0 && ready_after(c, terms->items[at - 1]) > ready_after(c, term); at--)
            terms->items[at] = terms->items[at - 1];
        terms->items[at] = term;
    }
}

static void lower_by_tiles(tac_compiler *c, const tac_group *group)
{
    sort_terms(c, &group->fused.terms);
    const tac_fused_product *fused = &group->fused;
    const tac_node *anchor = tac_node_at(c, group->anchor);
    tac_product product = tac_as_product(c, group->anchor);
    tac_dim depth = 0;
    for (size_t t = 0; t < fused->terms.count; t++)
        depth = tac_dim_add(c->g, depth, tac_as_product(c, fused->terms.items[t]).depth);

    tac_conv_choice choice = choose(c, group);
    tac_conv_params *params = tac_keep_memory(c, 1, sizeof *params);
    *params = (tac_conv_params){.kind = product.kind,
                                .method = choice.method,
                                .has_weights = product.weights != 0,
                                .has_residual = fused->residual != 0,
                                .term_count = (int)fused->terms.count,
                                .activation = fused->activation};
    fold_affine(c, fused, anchor->shape.dims[product.channel_axis], params);
    tac_view weights = {0};
    if (choice.packed_dtype == TAC_U32) {
        tac_view words = tac_place_nibbles(c, group->anchor, &choice, &params->nibbles);
        weights = tac_packed_operand(&words, anchor->shape.rank);
    } else if (product.weights) {
        weights = pack_weights(c, group, &choice, depth);
    }

    tac_draft *step = tac_add_step(c, group, choice.kernel, NULL, 0);
    step->step.params = params;
    add_operands(c, step, group, weights, params);
    tac_add_size(c, step, depth);
    add_windows(c, step, group, params);
    if (product.weights)
        step->step.multiply_adds =
            tac_dim_mul(c->g, tac_element_count(c->g, &anchor->shape), depth);
    step->step.variant = choice.name;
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
    tac_dim sizes[] = {node->shape.dims[0], node->shape.dims[1], product.depth};
    bool suits = tac_typical_elements(c, &node->shape) * (double)tac_typical(c, product.depth) >=
                 WORTH_SGEMM;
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

/* Integers and doubles. */
static void lower_exactly(tac_compiler *c, const tac_group *group)
{
    const tac_node *node = tac_node_at(c, group->anchor);
    tac_draft *step = tac_add_step(c, group, &tac_kernel_exact_matmul, NULL, 0);
    tac_add_result(c, step, tac_view_of(c, group->anchor));
    for (int side = 0; side < 2; side++) {
        tac_view view = tac_view_of(c, node->inputs[side]);
        tac_shape shape = node->shape;
        tac_dim depth = shape.dims[shape.rank - 1 - side] = view.dims[view.rank - 1 - side];
        tac_add_source(c, step, tac_broadcast_view(view, &shape));
        step->step.multiply_adds = tac_dim_mul(c->g, tac_element_count(c->g, &node->shape), depth);
    }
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
        lower_exactly(c, group);
    else if (suits_sgemm(c, group))
        lower_by_sgemm(c, group);
    else
        lower_by_tiles(c, group);
}
