#include "kernels/vector/conv_plan.h"

enum { SHORT_LINE = 6, LONGEST_STRETCH = 768 };

static bool has_window(const tac_step *step, const tac_conv_plan *plan, int axis)
{
    for (int term = 0; term < ((const tac_conv_params *)step->params)->term_count; term++) {
        tac_slide slide = tac_slide_of(step, plan, term, axis);
        if (slide.size > 1 || slide.stride > 1 || slide.extent != step->operands->dims[axis])
            return true;
    }
    return false;
}

static bool continues_line(const tac_step *step, const tac_conv_plan *plan, int axis)
{
    for (const tac_view *view = step->operands; view < step->operands + step->operand_count; view++)
        if (view->strides[axis] != view->strides[plan->line] * plan->length)
            return false;
    return !has_window(step, plan, axis);
}

/* The last axis, unless that is short. A line shares one set of weights. */
static void choose_line(const tac_step *step, tac_conv_plan *plan)
{
    const tac_view *result = step->operands;
    plan->line = result->rank - 1;
    plan->outer = 0;
    for (int axis = result->rank - 1; axis >= 1; axis--) {
        int64_t best = result->dims[plan->line];
        plan->outer |= (uint32_t)(result->dims[axis] > 1) << axis;
        if (best < SHORT_LINE && result->dims[axis] > best && plan->weights->strides[axis] == 0 &&
            (best == 1 || has_window(step, plan, plan->line) ||
             result->strides[axis] != result->strides[plan->line] * best))
            plan->line = axis;
    }
    plan->outer &= ~(1U << plan->line);
    plan->length = result->dims[plan->line];

    for (int axis = plan->line - 1; axis >= 1 && !has_window(step, plan, plan->line); axis--) {
        if (plan->outer >> axis & 1 && continues_line(step, plan, axis)) {
            plan->length *= result->dims[axis];
            plan->outer &= ~(1U << axis);
        }
    }
}

static void find_inner(const tac_step *step, tac_conv_plan *plan)
{
    plan->inner_begin = 0;
    plan->inner_end = plan->length;
    if (!has_window(step, plan, plan->line))
        return;
    for (int term = 0; term < ((const tac_conv_params *)step->params)->term_count; term++) {
        tac_slide s = tac_slide_of(step, plan, term, plan->line);
        int64_t last = s.extent - 1 + s.before - (s.size - 1) * s.dilation;
        plan->inner_begin = tac_max64(plan->inner_begin, tac_ceil_div(s.before, s.stride));
        plan->inner_end = tac_min64(plan->inner_end, tac_floor_div(last, s.stride) + 1);
    }
}

static bool lies_along_vectors(const tac_conv_plan *plan, const tac_view *view)
{
    bool single = plan->planar ? plan->length == 1 : plan->channels == 1;
    return view->dtype == TAC_F32 && (single || view->strides[plan->planar ? plan->line : 0] == 1);
}

static bool may_stage(const tac_step *step, const tac_conv_plan *plan)
{
    const tac_conv_params *params = step->params;
    if (plan->planar && (plan->inner_begin > 0 || plan->inner_end < plan->length))
        return true;
    for (int term = 0; term < params->term_count; term++) {
        const tac_view *input = &plan->inputs[term];
        bool any_strides = params->kind == TAC_CONV_DENSE && !plan->planar;
        if (any_strides ? input->dtype != TAC_F32 : !lies_along_vectors(plan, input))
            return true;
        if (plan->planar && tac_slide_of(step, plan, term, plan->line).stride > 1)
            return true;
    }
    return false;
}

/* What one result is made of. */
typedef struct reads {
    int64_t taps, rows;
} reads;

static reads count_reads(const tac_step *step, const tac_conv_plan *plan)
{
    const tac_conv_params *params = step->params;
    reads r = {0};
    for (int term = 0; term < params->term_count; term++) {
        const int64_t *size = params->terms[term].size;
        int64_t taps = size[0] * size[1] * size[2];
        r.taps += taps;
        r.rows +=
            taps *
            (params->kind == TAC_CONV_DENSE ? plan->inputs[term].dims[0] / params->groups : 1);
    }
    return r;
}

static void choose_blocks(const tac_step *step, tac_conv_plan *plan, const reads *r, bool staged)
{
    const tac_conv_params *params = step->params;
    bool dense = params->kind == TAC_CONV_DENSE;
    plan->block_channels = dense ? tac_conv_block_channels(plan->channels, r->rows, params->width)
                                 : tac_min64(plan->channels, TAC_CONV_WIDEST_BLOCK);
    if (!dense && (staged || plan->planar))
        plan->block_channels = tac_min64(plan->block_channels, VEC_LANES);
    plan->channel_blocks = tac_ceil_div(plan->channels, plan->block_channels);

    /* A stretch's inputs and results stay in the first-level cache while its panels go by. */
    int64_t unit = plan->planar ? 2 * VEC_LANES : 24;
    int64_t depth = tac_max64(plan->block_channels, tac_min64(r->rows / r->taps, 128));
    int64_t most = tac_min64(TAC_CONV_RAW_FLOATS / depth, LONGEST_STRETCH);
    if (staged)
        most = tac_min64(most, step->sizes[params->term_count * TAC_CONV_WINDOW_AXES] /
                                   tac_max64(r->rows * (dense ? 1 : plan->block_channels), 1));
    most = most >= unit ? most / unit * unit : tac_max64(most, 1);
    plan->stretches = tac_ceil_div(plan->length, most);
    plan->stretch =
        tac_min64(most, tac_round_up(tac_ceil_div(plan->length, plan->stretches), unit));
    plan->stretches = tac_ceil_div(plan->length, plan->stretch);
}

void TAC_ISA(tac_prepare_conv)(tac_step *step) TAC_RT
{
    const tac_conv_params *params = step->params;
    tac_conv_plan *plan = step->plan;
    const tac_view *result = step->operands;
    plan->inputs = step->operands + step->operand_count - params->term_count;
    plan->weights = plan->inputs - 1;
    plan->residual = params->has_residual ? plan->weights - 1 : NULL;
    plan->channels = result->dims[0] / params->groups;
    choose_line(step, plan);
    find_inner(step, plan);

    plan->planar = params->planar && plan->length * tac_ceil_div(plan->channels, VEC_LANES) * 2 >
                                         plan->channels * tac_ceil_div(plan->length, VEC_LANES);
    plan->fill =
        (plan->planar ? TAC_ISA(tac_planar_blocks) : TAC_ISA(tac_channel_blocks))[params->kind];
    plan->direct = params->only_stores && lies_along_vectors(plan, result);
    plan->residual_in_place = plan->residual && lies_along_vectors(plan, plan->residual);

    reads r = count_reads(step, plan);
    bool staged = may_stage(step, plan);
    choose_blocks(step, plan, &r, staged);

    int64_t lines = tac_count_axes(result, 1, result->rank) / plan->length;
    step->tasks = params->groups * plan->channel_blocks * lines * plan->stretches;
    step->cost = step->cost * (r.rows + 8) / (2 * VEC_LANES);
    plan->has_block = false;
    plan->is_one_block = step->tasks == 1 && !staged && r.taps <= TAC_KEPT_RUNS &&
                         plan->inner_begin == 0 && plan->inner_end == plan->length &&
                         plan->weights->dtype == TAC_F32;
}
