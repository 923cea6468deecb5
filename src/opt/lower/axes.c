/* The operators that work along axes. */
#include "kernels/dft/dft.h"
#include "kernels/reduce/reduce.h"
#include "opt/lower/steps.h"
#include "opt/rewrite/nodes.h"

static void add_reduction(tac_compiler *c, const tac_group *group, const tac_kernel *kernel,
                          tac_reduce_params params, tac_view to, tac_view from, tac_dim divisor)
{
    tac_draft *step = tac_add_step(c, group, kernel, &params, sizeof params);
    tac_add_result(c, step, to);
    tac_add_source(c, step, from);
    tac_add_size(c, step, divisor);
}

void tac_lower_reduce(tac_compiler *c, const tac_group *group)
{
    const tac_node *node = tac_node_at(c, group->anchor);
    tac_view result = tac_view_of(c, group->anchor), x = tac_view_of(c, node->inputs[0]);
    tac_reduce_params params = {node->attrs.reduce.combine, node->attrs.reduce.axes, 1};
    tac_dim length = tac_count_along(c->g, tac_view_shape(&x), params.axes);
    tac_dim divisor = node->attrs.reduce.mean ? length : 1;

    bool picks = params.combine == TAC_OP_MIN || params.combine == TAC_OP_MAX;
    if (!tac_is_vector_float(result.dtype) && !(picks && result.item <= 2)) {
        add_reduction(c, group, &tac_kernel_exact_reduce, params, result, x, divisor);
        return;
    }
    int64_t part_count = tac_choose_reduce_parts(
        tac_greatest(c, tac_count_along(c->g, tac_view_shape(&x), ~params.axes)),
        tac_greatest(c, length));
    if (part_count > 1) {
        tac_reduce_params in_parts = {params.combine, params.axes, part_count};
        tac_shape shape = node->shape;
        shape.dims[__builtin_ctz(params.axes)] = part_count;
        tac_view parts = tac_add_temporary(c, group, TAC_F32, shape);
        add_reduction(c, group, c->kernels.reduce, in_parts, parts, x, 1);
        x = parts;
    }
    add_reduction(c, group, c->kernels.reduce, params, result, x, divisor);
}

void tac_lower_softmax(tac_compiler *c, const tac_group *group)
{
    const tac_node *node = tac_node_at(c, group->anchor);
    tac_softmax_params params = {node->attrs.softmax.axis, node->attrs.softmax.log,
                                 c->options.precise_math};
    tac_add_plain_step(c, group, c->kernels.softmax, &params, sizeof params);
}

void tac_lower_normalize(tac_compiler *c, const tac_group *group)
{
    const tac_node *node = tac_node_at(c, group->anchor);
    const tac_normalize_attrs *attrs = &node->attrs.normalize;
    tac_view x = tac_view_of(c, node->inputs[0]);
    tac_draft *step = tac_add_step(c, group, c->kernels.normalize, NULL, 0);
    tac_normalize_params *params = tac_keep_memory(c, 1, sizeof *params);
    *params = (tac_normalize_params){tac_add_epilogue(c, step, group, group->anchor, 0),
                                     attrs->axes, attrs->center, attrs->epsilon};
    step->step.params = params;
    tac_add_source(c, step, x);
}

void tac_lower_dft(tac_compiler *c, const tac_group *group)
{
    const tac_node *node = tac_node_at(c, group->anchor);
    const tac_dft_attrs *attrs = &node->attrs.dft;
    const tac_shape *x = &tac_node_at(c, node->inputs[0])->shape;
    bool real = attrs->one_sided && (attrs->inverse || x->dims[x->rank - 1] == 1);
    tac_dft_params params = {.length = attrs->length, .inverse = attrs->inverse};
    if (!tac_plan_dft(c->kernels.dft, real, &c->program->pool, &params))
        tac_give_up(c, TAC_ERR_MEMORY, "out of memory while planning a Fourier transform.");
    tac_add_plain_step(c, group, c->kernels.dft, &params, sizeof params);
}
