#include "kernels/conv/vector/plan.h"

enum { SHORT_LINE = 6, LONGEST_STRETCH = 768 };

static tac_slide slide_of(const tac_step *step, int term, int axis)
{
    const tac_conv_params *params = step->params;
    const tac_view *input = &step->operands[step->operand_count - params->term_count + term];
    tac_slide slide = {axis, 1, 1, 1, 0, input->dims[axis], input->strides[axis], 1};
    int w = axis - (input->rank - TAC_CONV_WINDOW_AXES);
    if (w >= 0) {
        const tac_conv_term *window = &params->terms[term];
        slide.size = window->size[w];
        slide.stride = window->stride[w];
        slide.dilation = window->dilation[w];
        slide.before = step->sizes[term * TAC_CONV_WINDOW_AXES + w];
        while (++w < TAC_CONV_WINDOW_AXES)
            slide.weights *= window->size[w];
    }
    return slide;
}

static bool is_window(const tac_step *step, const tac_slide *slide)
{
    return slide->size > 1 || slide->stride > 1 ||
           slide->extent != step->operands->dims[slide->axis];
}

static bool has_window(const tac_step *step, int axis)
{
    for (int term = 0; term < ((const tac_conv_params *)step->params)->term_count; term++) {
        tac_slide slide = slide_of(step, term, axis);
        if (is_window(step, &slide))
            return true;
    }
    return false;
}

static bool continues_line(const tac_step *step, const tac_conv_plan *plan, int axis)
{
    for (const tac_view *view = step->operands; view < step->operands + step->operand_count; view++)
        if (view->strides[axis] != view->strides[plan->line] * plan->length)
            return false;
    return !has_window(step, axis);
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
            (best == 1 || has_window(step, plan->line) ||
             result->strides[axis] != result->strides[plan->line] * best))
            plan->line = axis;
    }
    plan->outer &= ~(1U << plan->line);
    plan->length = result->dims[plan->line];

    for (int axis = plan->line - 1; axis >= 1; axis--) {
        if (plan->outer >> axis & 1 && continues_line(step, plan, axis) &&
            !has_window(step, plan->line)) {
            plan->length *= result->dims[axis];
            plan->outer &= ~(1U << axis);
        }
    }
}

static bool lies_along_vectors(const tac_conv_plan *plan, const tac_view *view)
{
    bool single = plan->planar ? plan->length == 1 : plan->channels == 1;
    return view->dtype == TAC_F32 && (single || view->strides[plan->planar ? plan->line : 0] == 1);
}

/* What one result is made of. */
typedef struct reads {
    int64_t taps, rows;
    bool staged;
} reads;

static void plan_term(const tac_step *step, tac_conv_plan *plan, int index, reads *r)
{
    const tac_conv_params *params = step->params;
    bool dense = params->kind == TAC_CONV_DENSE;
    tac_term_plan *term = &plan->terms[index];
    term->input = plan->weights + 1 + index;
    term->channels =
        params->groups > 1 ? term->input->dims[0] / params->groups : term->input->dims[0];
    term->weights = r->rows * params->width;
    term->across_count = 0;

    int64_t tap_rows = dense ? term->channels : 1, taps = 1;
    for (int axis = 1; axis < term->input->rank; axis++) {
        tac_slide slide = slide_of(step, index, axis);
        taps *= slide.size;
        if (axis == plan->line)
            term->taps_join = slide.weights == 1 || slide.size == 1;
        slide.weights *= tap_rows * params->width;
        if (axis == plan->line)
            term->line = slide;
        else if (plan->outer >> axis & 1 || is_window(step, &slide))
            term->across[term->across_count++] = slide;
    }
    r->taps += taps;
    r->rows += taps * tap_rows;

    tac_slide *line = &term->line;
    line->extent += plan->length - step->operands->dims[plan->line]; /* Merged axes. */
    int64_t last = line->extent - 1 + line->before - (line->size - 1) * line->dilation;
    if (line->stride == 1) {
        plan->inner_begin = tac_max64(plan->inner_begin, line->before);
        plan->inner_end = tac_min64(plan->inner_end, last + 1);
    } else {
        plan->inner_begin = tac_max64(plan->inner_begin, tac_ceil_div(line->before, line->stride));
        plan->inner_end = tac_min64(plan->inner_end, tac_floor_div(last, line->stride) + 1);
    }
    term->in_place = dense && !plan->planar ? term->input->dtype == TAC_F32
                                            : lies_along_vectors(plan, term->input) &&
                                                  (!plan->planar || line->stride == 1);
    r->staged |= !term->in_place;
}

/* Whether the tiles can do all that the epilogue would. */
static bool is_direct(const tac_step *step, const tac_conv_plan *plan)
{
    const tac_conv_params *params = step->params;
    bool direct = params->only_stores || params->only_adds;
    for (int i = 0; direct && i < params->epilogue->operand_count; i++)
        direct = lies_along_vectors(plan, &step->operands[i]);
    /* A staged residual waits where the result will be, which the addend may share. */
    return direct && !(params->only_adds && plan->residual && !plan->residual_in_place);
}

static void choose_blocks(const tac_step *step, tac_conv_plan *plan, const reads *r)
{
    const tac_conv_params *params = step->params;
    bool dense = params->kind == TAC_CONV_DENSE;
    plan->block_channels = dense ? tac_conv_block_channels(plan->channels, r->rows, params->width)
                                 : tac_min64(plan->channels, TAC_CONV_WIDEST_BLOCK);
    if (!dense && (r->staged || plan->planar))
        plan->block_channels = tac_min64(plan->block_channels, VEC_LANES);
    plan->channel_blocks = tac_ceil_div(plan->channels, plan->block_channels);

    /* A stretch's inputs and results stay in the first-level cache while its panels go by. */
    int64_t unit = plan->planar ? 2 * VEC_LANES : 24;
    int64_t depth =
        tac_max64(plan->block_channels, tac_min64(r->rows / tac_max64(r->taps, 1), 128));
    int64_t most = tac_min64(TAC_CONV_RAW_FLOATS / tac_max64(depth, 1), LONGEST_STRETCH);
    if (r->staged)
        most = tac_min64(most, step->sizes[params->term_count * TAC_CONV_WINDOW_AXES] /
                                   tac_max64(r->rows * (dense ? 1 : plan->block_channels), 1));
    most = most >= unit ? most / unit * unit : tac_max64(most, 1);
    plan->stretches = tac_ceil_div(plan->length, most);
    plan->stretch =
        tac_min64(most, tac_round_up(tac_ceil_div(plan->length, plan->stretches), unit));
    plan->stretches = tac_ceil_div(plan->length, plan->stretch);
}

static tac_block_fn *const by_kind[][2] = {
    [TAC_CONV_DENSE] = {TAC_ISA(tac_dense_block), TAC_ISA(tac_planar_dense_block)},
    [TAC_CONV_DEPTHWISE] = {TAC_ISA(tac_depthwise_block), TAC_ISA(tac_planar_depthwise_block)},
    [TAC_CONV_MAX_POOL] = {TAC_ISA(tac_pool_block), TAC_ISA(tac_planar_pool_block)},
};

static tac_block_fn *choose_tiles(const tac_conv_params *params, const tac_conv_plan *plan)
{
    if (plan->planar || params->kind != TAC_CONV_DENSE)
        return by_kind[params->kind][plan->planar];
    if (params->width == 1)
        return TAC_ISA(tac_dot_block);
    if (plan->length > 1 || tac_round_up(plan->channels, VEC_LANES) != params->width)
        return TAC_ISA(tac_dense_block);
    return plan->channels > VEC_LANES ? TAC_ISA(tac_wide_single_block)
                                      : TAC_ISA(tac_narrow_single_block);
}

void TAC_ISA(tac_prepare_conv)(tac_step *step) TAC_RT
{
    const tac_conv_params *params = step->params;
    tac_conv_plan *plan = step->plan;
    const tac_view *result = step->operands;
    plan->weights = step->operands + step->operand_count - params->term_count - 1;
    plan->residual = params->has_residual ? plan->weights - 1 : NULL;
    plan->channels = params->groups > 1 ? result->dims[0] / params->groups : result->dims[0];
    choose_line(step, plan);

    plan->planar = params->planar && plan->length * tac_ceil_div(plan->channels, VEC_LANES) * 2 >
                                         plan->channels * tac_ceil_div(plan->length, VEC_LANES);
    plan->fill = choose_tiles(params, plan);
    plan->residual_in_place = plan->residual && lies_along_vectors(plan, plan->residual);
    plan->direct = is_direct(step, plan);

    reads r = {0};
    plan->inner_begin = 0;
    plan->inner_end = plan->length;
    for (int term = 0; term < params->term_count; term++)
        plan_term(step, plan, term, &r);
    bool padded = plan->inner_begin > 0 || plan->inner_end < plan->length;
    r.staged |= padded && (plan->planar || params->stages_padding);
    choose_blocks(step, plan, &r);

    step->tasks = params->groups * plan->channel_blocks * plan->stretches;
    for (int axis = 1; axis < result->rank; axis++)
        step->tasks *= plan->outer >> axis & 1 ? result->dims[axis] : 1;
    step->cost = step->cost * (r.rows + 8) / (2 * VEC_LANES);
    plan->kept_fill = NULL;
    plan->has_block = false;
    plan->is_one_block = step->tasks == 1 && !r.staged && !padded && r.taps <= TAC_KEPT_RUNS &&
                         plan->weights->dtype == TAC_F32;
}
