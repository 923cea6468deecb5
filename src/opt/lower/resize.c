/* resize and yuv. */
#include "kernels/resize/resize.h"
#include "opt/lower/steps.h"

#include <math.h>

static tac_resize_problem problem_of(tac_compiler *c, const tac_node *node)
{
    const tac_resize_attrs *attrs = &node->attrs.resize;
    const tac_node *source = tac_node_at(c, node->inputs[TAC_RESIZE_INPUT]);
    const tac_shape *input = &source->shape;
    tac_resize_problem problem = {.dtype = source->dtype,
                                  .rank = input->rank,
                                  .order = c->facts[node->inputs[TAC_RESIZE_INPUT]].order,
                                  .axis_count = attrs->axis_count,
                                  .axes = {attrs->axes[0], attrs->axes[1]},
                                  .how = {tac_sampling_of(node, 0), tac_sampling_of(node, 1)}};
    for (int axis = 0; axis < input->rank; axis++) {
        problem.inputs[axis] = tac_typical(c, input->dims[axis]);
        problem.outputs[axis] = tac_typical(c, node->shape.dims[axis]);
        if (!tac_dim_is_fixed(input->dims[axis]) || !tac_dim_is_fixed(node->shape.dims[axis]))
            problem.flexible_axes |= 1U << axis;
    }
    return problem;
}

/* The matrix's rows are some of red, which has no U, blue, which has no V, and green. */
tac_colours tac_colours_of(tac_compiler *c, tac_id id)
{
    tac_view view = tac_view_of(c, id);
    const float *matrix = tac_constant_data(c, &view);
    tac_colours colours = {0};
    for (int channel = 0; channel < tac_min64(view.dims[0], 3); channel++) {
        const float *row = matrix + channel * view.strides[0];
        float u = row[view.strides[1]], v = row[2 * view.strides[1]];
        int colour = u == 0 ? 0 : v == 0 ? 2 : 1;
        colours.order[channel] = colour;
        colours.luma = row[0];
        colours.offsets[colour] = row[3 * view.strides[1]];
        if (colour != 0)
            *(colour == 1 ? &colours.green_u : &colours.blue_u) = u;
        if (colour != 2)
            *(colour == 1 ? &colours.green_v : &colours.red_v) = v;
    }
    return colours;
}

static tac_dim size_along(const tac_node *node, int axis)
{
    return axis < 0 ? 1 : node->shape.dims[axis];
}

/* Applies a member, which is x with a constant that varies by channel alone, to x * scale + shift.
 */
static bool fold_member(tac_compiler *c, const tac_node *member, tac_id x,
                        tac_resize_params *params)
{
    tac_op op = member->op;
    bool commutes = op == TAC_OP_ADD || op == TAC_OP_MUL;
    if (!commutes && op != TAC_OP_SUB && op != TAC_OP_DIV)
        return false;
    int other = !(commutes && member->inputs[1] == x);
    if (member->inputs[!other] != x || tac_node_at(c, member->inputs[other])->op != TAC_OP_CONSTANT)
        return false;
    tac_view view = tac_broadcast_view(tac_view_of(c, member->inputs[other]), &member->shape);
    for (int axis = 0; axis < view.rank; axis++)
        if (view.strides[axis] != 0 && axis != params->channel_axis)
            return false;

    const float *numbers = tac_node_at(c, member->inputs[other])->attrs.constant.data;
    int64_t stride = params->channel_axis < 0 ? 0 : view.strides[params->channel_axis];
    for (int64_t i = 0; i < size_along(member, params->channel_axis); i++) {
        float number = numbers[i * stride], *scale = &params->scales[i],
              *shift = &params->shifts[i];
        if (op == TAC_OP_ADD || op == TAC_OP_SUB) {
            *shift += op == TAC_OP_ADD ? number : -number;
        } else {
            *scale = op == TAC_OP_MUL ? *scale * number : *scale / number;
            *shift = op == TAC_OP_MUL ? *shift * number : *shift / number;
        }
        if (!isnormal(*scale) || !isfinite(*shift))
            return false;
    }
    return true;
}

/* An epilogue that only normalises becomes the kernel's own scales and shifts. A nearest resize is
 * exact, so what follows it is left as written. */
static bool fold_epilogue(tac_compiler *c, const tac_group *group, tac_resize_params *params)
{
    const tac_node *node = tac_node_at(c, group->anchor);
    for (int i = 0; i < TAC_RESIZE_NARROW; i++) {
        params->scales[i] = 1;
        params->shifts[i] = -0.0F;
    }
    bool may_fold =
        params->narrow && params->ceiling == 0 && node->attrs.resize.filter != TAC_RESIZE_NEAREST;
    tac_resize_params folded = *params;
    tac_id x = group->anchor;
    for (size_t i = 0; i < group->members.count; x = group->members.items[i++]) {
        const tac_node *member = tac_node_at(c, group->members.items[i]);
        if (!may_fold || c->facts[x].escapes || !tac_same_shape(&member->shape, &node->shape) ||
            !fold_member(c, member, x, &folded))
            return false;
    }
    *params = folded;
    return true;
}

void tac_lower_resize(tac_compiler *c, const tac_group *group)
{
    const tac_node *node = tac_node_at(c, group->anchor);
    const tac_resize_attrs *attrs = &node->attrs.resize;
    tac_resize_params params = {.has_region = node->inputs[TAC_RESIZE_REGION] != 0,
                                .is_yuv = node->op == TAC_OP_YUV,
                                .coarse = (attrs->coarse || node->op == TAC_OP_YUV) &&
                                          !c->options.precise_math,
                                .gain = attrs->gain,
                                .outside = attrs->outside,
                                .ceiling = attrs->ceiling};
    tac_resize_problem problem = problem_of(c, node);
    tac_resize_choose(&problem, &params);
    if (params.is_yuv)
        params.colours = tac_colours_of(c, node->inputs[TAC_RESIZE_MATRIX]);
    for (int i = 0; params.is_yuv && i < TAC_RESIZE_DIRECTIONS; i++)
        params.directions[i].chroma_shift = attrs->chroma_shift[params.directions[i].place];

    tac_resize_params *kept = tac_keep_memory(c, 1, sizeof params);
    tac_draft *step = tac_add_step(c, group, c->kernels.resize, NULL, 0);
    params.has_no_epilogue = fold_epilogue(c, group, &params);
    size_t folded = params.has_no_epilogue ? group->members.count : 0;
    params.epilogue = tac_add_epilogue(
        c, step, group, folded ? group->members.items[folded - 1] : group->anchor, folded);
    *kept = params;
    step->step.params = kept;
    for (uint32_t i = 0; i < node->input_count && i < TAC_RESIZE_MATRIX; i++)
        if (node->inputs[i])
            tac_add_source(c, step, tac_view_of(c, node->inputs[i]));
    const tac_dim *sizes[] = {attrs->before, attrs->after, attrs->phase};
    for (int i = 0; i < TAC_RESIZE_SIZES; i++) {
        int place = params.directions[i % TAC_RESIZE_DIRECTIONS].place;
        tac_add_size(c, step, place < 0 ? 0 : sizes[i / TAC_RESIZE_DIRECTIONS][place]);
    }
}
