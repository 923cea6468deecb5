/* The nodes that compute on codes. */
#include "kernels/integer/integer.h"
#include "opt/lower/steps.h"
#include "opt/plan/products.h"

static const float *floats_of(tac_compiler *c, tac_id id)
{
    return tac_elements_of(c, id).data;
}

static tac_code_range code_range(const float *limits, tac_dtype dtype)
{
    int shift = tac_sign_flip(dtype);
    return (tac_code_range){.least = (uint8_t)((int)limits[0] + shift),
                            .greatest = (uint8_t)((int)limits[1] + shift),
                            .zero = (uint8_t)((int)limits[2] + shift)};
}

/* NULL if there is none, or it changes nothing. */
static const uint8_t *keep_table(tac_compiler *c, tac_id id)
{
    const uint8_t *entries = id ? tac_elements_of(c, id).data : NULL;
    for (int i = 0; entries && i <= UINT8_MAX; i++)
        if (entries[i] != i)
            return tac_keep_copy(c, entries, UINT8_MAX + 1, 1);
    return NULL;
}

void tac_lower_codes(tac_compiler *c, const tac_group *group)
{
    const tac_node node = *tac_node_at(c, group->anchor);
    bool adds = node.op == TAC_OP_INTEGER_ADD;
    tac_codes_params params = {.is_given_table =
                                   !adds && tac_node_at(c, node.inputs[1])->op != TAC_OP_CONSTANT};
    params.table = adds || params.is_given_table ? NULL : keep_table(c, node.inputs[1]);
    for (int i = 0; adds && i < 2; i++) {
        const float *term = floats_of(c, node.inputs[2]) + 2 * i;
        params.gains[i] = term[0];
        params.offset -=
            term[0] * (term[1] + (float)tac_sign_flip(tac_node_at(c, node.inputs[i])->dtype));
        params.codes = code_range(floats_of(c, node.inputs[3]), node.dtype);
    }
    tac_draft *step = tac_add_step(c, group, c->kernels.codes, &params, sizeof params);
    tac_add_result(c, step, tac_view_of(c, group->anchor));
    for (int i = 0; i <= adds; i++) {
        tac_add_source(c, step, tac_view_of(c, node.inputs[i]));
        step->may_overwrite[0] |= 2U << i;
    }
    if (params.is_given_table)
        tac_add_source(c, step, tac_view_of(c, node.inputs[1]));
}

static void choose_method(tac_compiler *c, tac_id id, tac_integer_params *params)
{
    tac_conv_problem problem = tac_conv_problem_of(c, id);
    tac_value zeros = tac_value_at(c->g, tac_node_at(c, id)->inputs[TAC_INTEGER_WEIGHT_ZERO]);
    tac_tensor known;
    tac_choose_integer_method(c->kernels.integer_product, &problem,
                              tac_known_data(zeros, &known) ? &known : NULL, params);
}

static tac_view pack_codes(tac_compiler *c, const tac_group *group, const tac_product *product,
                           const tac_integer_params *params)
{
    tac_graph *g = c->g;
    const tac_node *node = tac_node_at(c, group->anchor);
    tac_view sources[] = {tac_weights_to_pack(c, group->anchor),
                          tac_view_of(c, node->inputs[TAC_INTEGER_WEIGHT_ZERO])};
    int64_t lanes = c->kernels.integer_product->lanes;
    tac_dim vectors = tac_dim_div(g, tac_dim_add(g, product->channels, lanes - 1), lanes);
    tac_dim channels = tac_dim_add(g, tac_dim_mul(g, vectors, product->groups * lanes), lanes);

    tac_packing packing = {
        c->kernels.integer_product,
        {product->groups, params->kind == TAC_CONV_DENSE ? tac_taps_in_run(&params->window) : 0},
        sources,
        TAC_COUNT(sources),
        TAC_F32,
        tac_view_shape(sources)};
    packing.shape.rank = node->op == TAC_OP_INTEGER_MATMUL ? sources->rank - 1 : 1;
    packing.shape.dims[packing.shape.rank - 1] =
        tac_dim_mul(g, channels, tac_most_packed_words(params, sources->dims[sources->rank - 1]));

    tac_view packed;
    if (tac_place_packed(c, group, &packing, &packed)) {
        tac_step step = {.params = params,
                         .operands = (tac_view[]){packed, sources[0], sources[1]},
                         .operand_count = 3};
        tac_add_packing_step(c, group, c->kernels.integer_pack, step, sizeof *params, 0);
    }
    return tac_packed_operand(&packed, node->shape.rank);
}

static void describe_result(tac_compiler *c, const tac_node *node, tac_integer_params *params)
{
    const float *limits = floats_of(c, node->inputs[TAC_INTEGER_LIMITS]);
    params->least = limits[0];
    params->greatest = limits[1];
    if (tac_is_byte(node->dtype))
        params->codes = code_range(limits, node->dtype);
    params->table = keep_table(c, node->inputs[TAC_INTEGER_TABLE]);
}

/* Each share of a step's tasks would find the range anew, so for workers a step before it does. */
static void plan_range(tac_compiler *c, const tac_group *group, tac_view *sources,
                       tac_integer_params *params)
{
    params->dynamic = true;
    params->finds_range = c->options.parallel.workers <= 1;
    if (params->finds_range) {
        sources[TAC_INTEGER_X_SCALE] = sources[TAC_INTEGER_X_ZERO] = sources[TAC_INTEGER_WEIGHTS];
        return;
    }
    sources[TAC_INTEGER_X_SCALE] = tac_add_temporary(c, group, TAC_F32, TAC_SCALAR);
    sources[TAC_INTEGER_X_ZERO] = tac_add_temporary(c, group, TAC_U8, TAC_SCALAR);
    tac_draft *step = tac_add_step(c, group, c->kernels.dynamic_range, NULL, 0);
    tac_add_result(c, step, sources[TAC_INTEGER_X_SCALE]);
    tac_add_result(c, step, sources[TAC_INTEGER_X_ZERO]);
    tac_add_source(c, step, sources[TAC_INTEGER_X]);
}

void tac_lower_by_bands(tac_compiler *c, const tac_group *group)
{
    const tac_node node = *tac_node_at(c, group->anchor);
    if (tac_element_count(c->g, &node.shape) == 0)
        return;
    tac_product product = tac_as_product(c, group->anchor);
    tac_integer_params *params = tac_keep_memory(c, 1, sizeof *params);
    *params = (tac_integer_params){.kind = product.kind,
                                   .window = product.window,
                                   .groups = product.groups,
                                   .result = node.dtype,
                                   .only_stores = group->members.count == 0};
    tac_view sources[TAC_INTEGER_BIAS + 1] = {tac_product_input(c, group->anchor)};
    if (product.weights) {
        choose_method(c, group->anchor, params);
        describe_result(c, &node, params);
        sources[TAC_INTEGER_WEIGHTS] = pack_codes(c, group, &product, params);
        for (int i = TAC_INTEGER_X_SCALE; i <= TAC_INTEGER_BIAS; i++)
            sources[i] = tac_view_of(c, node.inputs[i]);
        if (!node.inputs[TAC_INTEGER_X_SCALE])
            plan_range(c, group, sources, params);
    }

    tac_draft *step = tac_add_step(c, group, c->kernels.integer_product, NULL, 0);
    step->step.params = params;
    if (node.dtype == TAC_F32)
        params->epilogue = tac_add_epilogue(c, step, group, group->anchor, 0);
    else
        tac_add_result(c, step, tac_view_of(c, group->anchor));
    for (int i = 0; i < step->step.operand_count; i++)
        step->step.operands[i] =
            tac_move_view_axis(step->step.operands[i], product.channel_axis, 0);
    for (size_t i = 0; i < (product.weights ? TAC_COUNT(sources) : 1); i++)
        tac_add_source(c, step, sources[i]);
    for (int w = 0; w < TAC_CONV_WINDOW_AXES; w++)
        tac_add_size(c, step, product.before[w]);
    if (product.weights)
        step->step.multiply_adds =
            tac_dim_mul(c->g, tac_element_count(c->g, &node.shape), product.depth);
}
