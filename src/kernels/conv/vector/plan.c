#include "kernels/conv/vector/plan.h"

enum {
    SHORT_LINE = 6,
    LONGEST_STRETCH = 768,
    STRETCH_FLOATS = 6144, /* Inputs and results that stay in the first-level cache. */
    WEIGHT_FLOATS = 32768, /* A block's weights should fit in the second. */
    MANY_WEIGHTS = 2 * WEIGHT_FLOATS,
    STAGED_FLOATS = 8192,
    MOST_STAGED_FLOATS = 1 << 18,
    /* Up to this many channels, idle lanes in a short block cost less than binding it anew. */
    NARROW_LAYER = 32,
    FEW_POSITIONS =
        2, /* For more, widening narrow weights once costs less than decoding for each. */
    SMALL_STEP_CYCLES = 1 << 16 /* Less than threads would share. */
};

static int64_t count_taps(const tac_conv_params *params)
{
    int64_t taps = 0;
    for (int term = 0; term < params->term_count; term++)
        taps += tac_conv_taps(&params->windows[term]);
    return taps;
}

/* One for each group. */
static int64_t room_for_blocks(const tac_conv_params *params)
{
    return tac_min64(params->method.groups, TAC_CONV_MOST_BOUND_BLOCKS);
}

static int64_t room_for_runs(const tac_conv_params *params)
{
    return tac_min64(room_for_blocks(params) * count_taps(params), TAC_CONV_MOST_BOUND_RUNS);
}

size_t TAC_ISA(tac_conv_plan_tail_bytes)(const void *params)
{
    return (size_t)room_for_blocks(params) * sizeof(tac_block) +
           (size_t)room_for_runs(params) * sizeof(tac_conv_run) +
           (size_t)((const tac_conv_params *)params)->term_count * sizeof(tac_term_plan);
}

/* The channels that are worked on together, out of a group's, for dense weights. */
static int64_t dense_block_channels(const tac_step *step)
{
    const tac_conv_method *method = &((const tac_conv_params *)step->params)->method;
    int64_t depth = tac_max64(step->sizes[TAC_CONV_DEPTH], 1);
    int64_t most = tac_min64(WEIGHT_FLOATS / depth, TAC_CONV_WIDEST_BLOCK);
    return tac_min64(step->operands->dims[0] / method->groups,
                     tac_max64(most / method->width, 1) * method->width);
}

tac_conv_scratch TAC_ISA(tac_lay_out_conv_scratch)(const tac_step *step) TAC_RT
{
    const tac_conv_params *params = step->params;
    const tac_view *result = step->operands;
    int64_t depth = step->sizes[TAC_CONV_DEPTH];
    tac_conv_scratch s = {.raw = tac_map_scratch_floats(params->epilogue)};
    s.runs = s.raw + TAC_CONV_RAW_FLOATS;
    s.staged = s.widened =
        s.runs + tac_round_up(count_taps(params) * (int64_t)sizeof(tac_conv_run), 64) / 4;
    if (params->has_weights &&
        step->operands[step->operand_count - params->term_count - 1].dtype != TAC_F32)
        s.staged += depth * tac_round_up(dense_block_channels(step), params->method.width);

    int64_t positions = 1;
    for (int axis = 1; axis < result->rank; axis++)
        positions =
            tac_times(positions, axis == step->length_axis ? step->longest : result->dims[axis]);
    /* Staging has room for a few vectors of positions, and no more than all of them need. */
    int64_t each = tac_times(depth, params->kind == TAC_CONV_DENSE ? 1 : VEC_LANES);
    int64_t enough = tac_clamp64(tac_times(each, 2 * VEC_LANES), STAGED_FLOATS, MOST_STAGED_FLOATS);
    s.end = s.staged + tac_min64(tac_max64(enough, each), tac_times(each, positions));
    return s;
}

static tac_slide slide_of(const tac_step *step, int term, int axis)
{
    const tac_conv_params *params = step->params;
    const tac_view *input = &step->operands[step->operand_count - params->term_count + term];
    tac_slide slide = {axis, 1, 1, 1, 0, input->dims[axis], input->strides[axis], 1};
    int w = axis - (input->rank - TAC_CONV_WINDOW_AXES);
    if (w >= 0) {
        const tac_conv_window *window = &params->windows[term];
        slide.size = window->size[w];
        slide.stride = window->stride[w];
        slide.dilation = window->dilation[w];
        slide.before = step->sizes[TAC_CONV_BEFORE + term * TAC_CONV_WINDOW_AXES + w];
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
        // NOLINTNEXTLINE(clang-analyzer-core.BitwiseShift): a rank is at most TAC_MAX_RANK.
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

static int64_t channels_in_group(const tac_conv_params *params, const tac_view *view)
{
    return params->method.groups > 1 ? view->dims[0] / params->method.groups : view->dims[0];
}

/* What one result is made of. */
typedef struct reads {
    int64_t taps, depth;
    bool staged;
} reads;

static void plan_term(const tac_step *step, tac_conv_plan *plan, int index, reads *r)
{
    const tac_conv_params *params = step->params;
    bool dense = params->kind == TAC_CONV_DENSE;
    tac_term_plan *term = &plan->terms[index];
    term->input = &step->operands[step->operand_count - params->term_count + index];
    term->channels = channels_in_group(params, term->input);
    term->weights = r->depth * plan->width;
    term->across_count = 0;

    int64_t tap_depth = dense ? term->channels : 1, taps = 1;
    for (int axis = 1; axis < term->input->rank; axis++) {
        tac_slide slide = slide_of(step, index, axis);
        taps *= slide.size;
        if (axis == plan->line)
            term->taps_join = slide.weights == 1 || slide.size == 1;
        slide.weights *= tap_depth * plan->width;
        if (axis == plan->line)
            term->line = slide;
        else if (plan->outer >> axis & 1 || is_window(step, &slide))
            term->across[term->across_count++] = slide;
    }
    r->taps += taps;
    r->depth += taps * tap_depth;

    tac_slide *line = &term->line;
    line->extent +=
        plan->length - step->operands->dims[plan->line]; /* Merged, or at its longest. */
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

/* Whether the tiles can read or write an operand of the result's shape where it lies. */
static bool suits_tiles(const tac_conv_plan *plan, const tac_view *view)
{
    return tac_is_one_position(plan) ? view->dtype == TAC_F32 : lies_along_vectors(plan, view);
}

static bool is_direct(const tac_step *step, const tac_conv_plan *plan)
{
    const tac_conv_params *params = step->params;
    bool direct = params->epilogue_kind != TAC_EPILOGUE_MAP;
    for (int i = 0; direct && i < params->epilogue->operand_count; i++)
        direct = suits_tiles(plan, &step->operands[i]);
    /* A staged residual waits where the result will be, which the addend may share. */
    return direct && !(plan->stages_residual && (params->epilogue_kind == TAC_EPILOGUE_ADD_SKIP ||
                                                 tac_is_one_position(plan)));
}

/* The most positions whose results and staged inputs fit the scratch. */
static int64_t longest_stretch(const tac_conv_plan *plan, const reads *r, bool dense)
{
    int64_t widest = plan->block_channels + (plan->slide ? plan->channels % VEC_LANES : 0);
    int64_t most = tac_min64(TAC_CONV_RAW_FLOATS / widest, LONGEST_STRETCH);
    if (r->staged)
        most = tac_min64(most, (plan->scratch.end - plan->scratch.staged) /
                                   tac_max64(r->depth * (dense ? 1 : plan->block_channels), 1));
    return tac_max64(most, 1);
}

static int64_t positions_in_tile(const tac_conv_plan *plan, bool dense)
{
    if (plan->planar)
        return 2 * VEC_LANES;
    return plan->slide ? 10 : dense && plan->block_channels > VEC_LANES ? TAC_PANEL_ROWS : 8;
}

/* They are of about one length, in whole tiles, so that none is left with a few positions. */
static void choose_stretches(tac_conv_plan *plan, const reads *r, bool dense)
{
    int64_t unit = positions_in_tile(plan, dense);
    int64_t position_floats =
        tac_max64(plan->block_channels, tac_min64(r->depth / tac_max64(r->taps, 1), 128));
    int64_t most = longest_stretch(plan, r, dense);
    if (!plan->slide)
        most = tac_min64(most, STRETCH_FLOATS / tac_max64(position_floats, 1));
    most = most >= unit ? most / unit * unit : most;
    plan->stretches = tac_ceil_div(plan->length, most);
    plan->stretch =
        tac_min64(most, tac_round_up(tac_ceil_div(plan->length, plan->stretches), unit));
    plan->stretches = tac_ceil_div(plan->length, plan->stretch);
}

static bool has_few_positions(const tac_conv_plan *plan)
{
    return plan->outer == 0 && plan->length <= FEW_POSITIONS;
}

/* Of a dense step. Narrow weights, however few, would otherwise be widened through scratch. */
static bool waits_for_weights(const tac_conv_plan *plan)
{
    tac_dtype dtype = plan->weights->dtype;
    bool many = plan->channels * plan->panel_floats >= MANY_WEIGHTS * TAC_PANEL;
    return !plan->planar && has_few_positions(plan) && plan->width == TAC_PANEL &&
           plan->channels >= 4 * TAC_PANEL &&
           (dtype == TAC_F32 ? many : dtype == TAC_F16 || dtype == TAC_I8);
}

static bool sums_nibbles(const tac_conv_params *params, const tac_conv_plan *plan)
{
    return params->method.sums_nibbles && !plan->planar && has_few_positions(plan);
}

static tac_sliding_fn *find_sliding_tile(const tac_conv_params *params, const tac_conv_plan *plan)
{
    const tac_term_plan *term = plan->terms;
    const tac_slide *line = &term->line;
    int windows = 0;
    for (int i = 0; i < term->across_count; i++)
        windows += term->across[i].size > 1;
    /* Vectors that overlap must not add to what the one before has stored. */
    bool may_overlap = !params->has_residual && params->epilogue_kind != TAC_EPILOGUE_ADD_SKIP;
    bool suits = params->kind == TAC_CONV_DEPTHWISE && params->term_count == 1 && !plan->planar &&
                 term->in_place && windows <= 1 && plan->length > 1 &&
                 (line->stride == 1 || line->dilation == 1) &&
                 line->before <= (line->size - 1) * line->dilation && plan->channels >= VEC_LANES &&
                 (may_overlap || plan->channels % VEC_LANES == 0);
    return suits ? TAC_ISA(tac_find_sliding_tile)(line->size, line->stride) : NULL;
}

/* Where it can, few enough that the lines under a window stay in the first-level cache. */
static int64_t sliding_block_channels(const tac_conv_plan *plan)
{
    enum { FEWEST = 32, WIDEST = TAC_CONV_WIDEST_BLOCK - TAC_MOST_LANES };
    const tac_slide *line = &plan->terms->line;
    int64_t most = STRETCH_FLOATS / (tac_max64(line->extent, 1) * line->size);
    most = most < FEWEST ? WIDEST : tac_min64(most, WIDEST) / TAC_MOST_LANES * TAC_MOST_LANES;
    return tac_round_up(tac_ceil_div(plan->channels, tac_ceil_div(plan->channels, most)),
                        TAC_MOST_LANES);
}

static void choose_blocks(const tac_step *step, tac_conv_plan *plan, const reads *r)
{
    const tac_conv_params *params = step->params;
    int64_t most = TAC_CONV_WIDEST_BLOCK;
    if (plan->slide)
        most = sliding_block_channels(plan);
    else if (params->kind != TAC_CONV_DENSE)
        most = r->staged || plan->planar ? VEC_LANES : most;
    /* For few positions, no weight need stay in the cache. */
    else if (!sums_nibbles(params, plan) && !waits_for_weights(plan))
        most = dense_block_channels(step);
    plan->block_channels = tac_min64(plan->channels, most);
    /* Less than a vector cannot slide, so it joins the block before it. */
    plan->channel_blocks =
        tac_ceil_div(plan->channels - (plan->slide ? VEC_LANES - 1 : 0), plan->block_channels);
}

static tac_conv_variant choose_tiles(const tac_conv_params *params, const tac_conv_plan *plan)
{
    if (plan->slide && !plan->bound_blocks)
        return TAC_TILES_SLIDING;
    if (params->kind != TAC_CONV_DENSE)
        return (params->kind == TAC_CONV_DEPTHWISE ? TAC_TILES_DEPTHWISE : TAC_TILES_POOL) +
               plan->planar;
    if (plan->planar)
        return TAC_TILES_PLANAR_DENSE;
    if (sums_nibbles(params, plan))
        return TAC_TILES_NIBBLES;
    if (waits_for_weights(plan) && !plan->bound_blocks)
        return TAC_TILES_FETCHING;
    if (!plan->bound_blocks || plan->length > 1)
        return plan->width == 1 ? TAC_TILES_DOT : TAC_TILES_DENSE;
    return plan->width == 1           ? TAC_TILES_SINGLE_DOT
           : plan->width == VEC_LANES ? TAC_TILES_SINGLE_NARROW
                                      : TAC_TILES_SINGLE_WIDE;
}

static tac_block_fn *const block_functions[] = {
    [TAC_TILES_DENSE] = TAC_ISA(tac_dense_block),
    [TAC_TILES_PLANAR_DENSE] = TAC_ISA(tac_planar_dense_block),
    [TAC_TILES_DEPTHWISE] = TAC_ISA(tac_depthwise_block),
    [TAC_TILES_PLANAR_DEPTHWISE] = TAC_ISA(tac_planar_depthwise_block),
    [TAC_TILES_POOL] = TAC_ISA(tac_pool_block),
    [TAC_TILES_PLANAR_POOL] = TAC_ISA(tac_planar_pool_block),
    [TAC_TILES_DOT] = TAC_ISA(tac_dot_block),
    [TAC_TILES_SINGLE_DOT] = TAC_ISA(tac_single_dot_block),
    [TAC_TILES_SINGLE_NARROW] = TAC_ISA(tac_single_narrow_block),
    [TAC_TILES_SINGLE_WIDE] = TAC_ISA(tac_single_wide_block),
};

static int64_t cycles_of(const tac_step *step, int64_t results)
{
    return tac_times(results, step->sizes[TAC_CONV_DEPTH] + 8) / (2 * VEC_LANES);
}

/* Whether the step is one short line that meets no padding. It is then planned at its longest. */
static bool takes_any_length(const tac_step *step, const tac_conv_plan *plan)
{
    const tac_conv_params *params = step->params;
    int64_t channels = step->operands->dims[0], longest = tac_round_up(step->longest, VEC_LANES);
    bool any = plan->line == step->length_axis && plan->outer == 0 && plan->length > 1 &&
               plan->length == step->operands->dims[plan->line] && longest <= LONGEST_STRETCH &&
               longest * channels <= TAC_CONV_RAW_FLOATS &&
               (!params->method.planar || channels <= NARROW_LAYER) &&
               cycles_of(step, longest * channels) <= SMALL_STEP_CYCLES;
    for (int term = 0; any && term < params->term_count; term++) {
        tac_slide s = slide_of(step, term, plan->line);
        any =
            s.stride == 1 && s.before == 0 && s.extent >= plan->length + (s.size - 1) * s.dilation;
    }
    return any;
}

static bool fills_planar_vectors(int64_t channels, int64_t length)
{
    return length > 1 && length * tac_ceil_div(channels, VEC_LANES) * 2 >
                             channels * tac_ceil_div(length, VEC_LANES);
}

static const tac_view no_weights = {.dtype = TAC_F32};

static void find_operands(const tac_step *step, tac_conv_plan *plan)
{
    const tac_conv_params *params = step->params;
    const tac_view *inputs = step->operands + step->operand_count - params->term_count;
    plan->runs = (tac_conv_run *)(plan->blocks + room_for_blocks(params));
    plan->terms = (tac_term_plan *)(plan->runs + room_for_runs(params));
    plan->scratch = TAC_ISA(tac_lay_out_conv_scratch)(step);
    plan->weights = params->has_weights ? inputs - 1 : &no_weights;
    plan->residual = params->has_residual ? &step->operands[params->epilogue->operand_count] : NULL;
    plan->width = params->has_weights ? params->method.width : 0;
    plan->panel_floats = step->sizes[TAC_CONV_DEPTH] * plan->width;
    plan->channels = channels_in_group(params, step->operands);
}

void TAC_ISA(tac_plan_conv)(const tac_step *step, tac_kernel_call *call) TAC_RT
{
    const tac_conv_params *params = step->params;
    tac_conv_plan *plan = tac_plan_of(step);
    const tac_view *result = step->operands;
    find_operands(step, plan);
    choose_line(step, plan);
    call->any_length = takes_any_length(step, plan);
    call->cost = cycles_of(step, call->cost);
    plan->positions = call->any_length ? step->length : &plan->length;
    plan->length = call->any_length ? step->longest : plan->length;
    plan->planar = params->method.planar && fills_planar_vectors(plan->channels, plan->length);

    bool dense = params->kind == TAC_CONV_DENSE;
    reads r = {0};
    plan->inner_begin = 0;
    plan->inner_end = plan->length;
    for (int term = 0; term < params->term_count; term++)
        plan_term(step, plan, term, &r);
    bool padded = plan->inner_begin > 0 || plan->inner_end < plan->length;
    r.staged |= padded && (plan->planar || params->method.stages_padding);

    plan->slide = find_sliding_tile(params, plan);
    choose_blocks(step, plan, &r);
    choose_stretches(plan, &r, dense);
    call->tasks = params->method.groups * plan->channel_blocks;
    for (int axis = 1; axis < result->rank; axis++)
        call->tasks *= plan->outer >> axis & 1 ? result->dims[axis] : 1;

    /* Blocks that wait together for one epilogue must fit its buffer. */
    bool small = call->tasks == 1 ||
                 (call->cost <= SMALL_STEP_CYCLES &&
                  result->dims[0] * tac_round_up(plan->length, VEC_LANES) <= TAC_CONV_RAW_FLOATS);
    bool binds = small && plan->outer == 0 && (call->any_length || plan->stretches == 1) &&
                 !r.staged && !padded && call->tasks <= room_for_blocks(params) &&
                 call->tasks * r.taps <= room_for_runs(params) && plan->weights->dtype == TAC_F32;
    plan->bound_blocks = binds ? call->tasks : 0;
    if (binds) {
        plan->stretch = plan->length;
        plan->stretches = call->tasks = 1;
    }
    call->tasks *= plan->stretches;

    plan->tiles = choose_tiles(params, plan);
    plan->keeps_taps_apart =
        tac_is_one_position(plan) && plan->channels > 1 && plan->channels <= TAC_PANEL;
    plan->fill = block_functions[plan->tiles];
    plan->stages_residual = plan->residual && !suits_tiles(plan, plan->residual);
    plan->direct = is_direct(step, plan);
}
