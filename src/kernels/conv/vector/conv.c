/* The kernel of conv.h: points each task's block at its operands, has the tiles fill it, and runs
 * the epilogue while it is in the cache. */
#include "kernels/conv/vector/runs.h"
#include "kernels/map/vector/planes.h"

/* Elements from an operand's base to the one at `index`, or to its first if that is NULL. */
TAC_INLINE int64_t start_of(const tac_view *view, const int64_t *index)
{
    int64_t start = view->offset;
    for (int axis = 0; index && axis < view->rank; axis++)
        start += index[axis] * view->strides[axis];
    return start;
}

/* Results that wait in scratch for the epilogue, and where they lie in the result. */
typedef struct raw_block {
    const tac_address *values;
    const int64_t *index;
    int64_t channels, positions;
} raw_block;

/* An operand's part of a block, with the vectors along its rows. */
TAC_INLINE tac_plane plane_of(const tac_conv_plan *plan, const tac_worker *worker,
                              const tac_view *view, const int64_t *index)
{
    int64_t across = view->strides[0], along = view->strides[plan->line];
    return (tac_plane){worker->bases[view->base] + start_of(view, index) * view->item,
                       plan->planar ? across : along, plan->planar ? along : across, view->dtype};
}

TAC_INLINE tac_address address_of(const tac_conv_task *t, const tac_view *view)
{
    bool by_channel = t->plan->planar || tac_is_one_position(t->plan);
    return (tac_address){&t->worker->bases[view->base], start_of(view, t->index),
                         view->strides[by_channel ? 0 : t->plan->line]};
}

static void point_at_results(const tac_step *step, const tac_conv_task *t, tac_block *block,
                             tac_address raw)
{
    const tac_conv_plan *plan = t->plan;
    int last = t->params->epilogue->result_count - 1;
    if (!plan->direct) {
        block->result = raw;
    } else {
        block->result = address_of(t, &step->operands[last]);
        if (t->params->epilogue_kind == TAC_EPILOGUE_ADD_SKIP)
            block->addend = address_of(t, &step->operands[last + 1]);
        if (last > 0)
            block->kept = address_of(t, &step->operands[0]);
    }
    if (plan->residual)
        block->residual = plan->stages_residual ? block->result : address_of(t, plan->residual);
}

#define FOUR(x) x, x, x, x
static const float ones[TAC_CONV_WIDEST_BLOCK] = {FOUR(FOUR(FOUR(1))), FOUR(FOUR(FOUR(1))),
                                                  FOUR(FOUR(FOUR(1)))};
static char *const pool_weights = (char *)ones;

static tac_address find_nibbles(const tac_conv_task *t, int64_t *widened)
{
    const tac_conv_plan *plan = t->plan;
    const tac_nibble_format *format = t->params->nibbles;
    tac_address words = {&t->worker->bases[plan->weights->base],
                         plan->weights->offset + t->index[0] / TAC_PANEL * format->panel_words,
                         format->panel_words};
    if (plan->tiles == TAC_TILES_NIBBLES)
        return words;
    tac_address wide = {&t->worker->scratch, plan->scratch.widened, plan->panel_floats};
    for (int64_t p = 0; *widened != words.start && p * TAC_PANEL < t->channels; p++)
        TAC_ISA(tac_widen_nibbles)(tac_locate(&wide, p), (const uint32_t *)tac_locate(&words, p),
                                   format, plan->panel_floats / TAC_PANEL);
    *widened = words.start;
    return wide;
}

/* Narrow weights are widened a block at a time. `*widened` says which block scratch holds. */
static tac_address find_weights(const tac_conv_task *t, int64_t *widened)
{
    if (!t->params->has_weights)
        return (tac_address){&pool_weights, 0, 0};
    if (t->params->nibbles)
        return find_nibbles(t, widened);
    const tac_conv_plan *plan = t->plan;
    const tac_view *view = plan->weights;
    int64_t width = plan->width, channel = t->index[0] - t->group * plan->channels;
    tac_address weights = {&t->worker->bases[view->base], view->offset, plan->panel_floats};
    if (t->params->kind != TAC_CONV_DENSE) {
        weights.start += channel;
        return weights;
    }

    if (t->index[0] > 0)
        weights.start +=
            (t->group * tac_ceil_div(plan->channels, width) + channel / width) * weights.pitch;
    for (int axis = 1; axis < view->rank; axis++)
        weights.start += t->index[axis] * view->strides[axis];
    if (view->dtype == TAC_F32 || plan->tiles == TAC_TILES_FETCHING)
        return weights;

    tac_address wide = {&t->worker->scratch, plan->scratch.widened, weights.pitch};
    if (*widened != weights.start) {
        int64_t count = tac_ceil_div(t->channels, width) * weights.pitch;
        tac_plane plane = {*weights.origin + weights.start * view->item, 0, 1, view->dtype};
        tac_read_plane(tac_locate(&wide, 0), count, &plane, 1, count);
        *widened = weights.start;
    }
    return wide;
}

static void stage_residual(const tac_conv_plan *plan, const tac_worker *worker, raw_block at)
{
    tac_plane residual = plane_of(plan, worker, plan->residual, at.index);
    tac_read_plane(tac_locate(at.values, 0), at.values->pitch, &residual,
                   plan->planar ? at.channels : at.positions,
                   plan->planar ? at.positions : at.channels);
}

TAC_INLINE void run_epilogue(const tac_step *step, const tac_worker *worker, raw_block at)
{
    const tac_conv_params *params = step->params;
    const tac_conv_plan *plan = tac_plan_of(step);
    int64_t rows = plan->planar ? at.channels : at.positions;
    int64_t columns = plan->planar ? at.positions : at.channels, pitch = at.values->pitch;
    float *raw = tac_locate(at.values, 0);
    tac_plane planes[TAC_MAP_MAX_OPERANDS + 1];
    planes[0] = plane_of(plan, worker, step->operands, at.index);
    if (params->epilogue_kind == TAC_EPILOGUE_STORE) {
        tac_write_plane(planes, raw, pitch, rows, columns);
        return;
    }
    for (int i = 1; i < params->epilogue->operand_count; i++)
        planes[i] = plane_of(plan, worker, &step->operands[i], at.index);
    planes[params->epilogue->operand_count] = (tac_plane){(char *)raw, pitch, 1, TAC_F32};
    tac_map_plane(params->epilogue, planes, rows, columns, worker);
}

static tac_block start_tasks(const tac_step *step, const tac_worker *worker, tac_conv_task *t,
                             tac_conv_run *runs)
{
    t->params = step->params;
    t->plan = tac_plan_of(step);
    t->worker = worker;
    t->runs = runs;
    memset(t->index, 0, sizeof t->index);
    return (tac_block){.runs = runs, .width = t->plan->width, .activation = t->params->activation};
}

/* Points the block at all that the task needs but its inputs and results. */
TAC_INLINE void locate_task(const tac_view *result, tac_conv_task *t, tac_block *block,
                            int64_t number, int64_t *widened)
{
    const tac_conv_plan *plan = t->plan;
    t->index[plan->line] = tac_take_digit(&number, plan->stretches) * plan->stretch;
    for (int axis = result->rank - 1; axis >= 1; axis--)
        if (plan->outer >> axis & 1)
            t->index[axis] = tac_take_digit(&number, result->dims[axis]);
    int64_t before = tac_take_digit(&number, plan->channel_blocks);
    int64_t channel = before * plan->block_channels;
    t->group = number;
    t->index[0] = t->group * plan->channels + channel;
    block->channels = t->channels =
        before + 1 < plan->channel_blocks ? plan->block_channels : plan->channels - channel;

    block->weights = find_weights(t, widened);
    if (t->params->scale)
        block->scale = t->params->scale + t->index[0];
    if (t->params->bias)
        *(t->params->scale ? &block->shift : &block->bias) = t->params->bias + t->index[0];
    TAC_ISA(tac_find_lines)(t);
}

static void move_along(tac_block *block, int64_t positions)
{
    block->result.start += positions * block->result.pitch;
    block->residual.start += positions * block->residual.pitch;
    block->addend.start += positions * block->addend.pitch;
    block->kept.start += positions * block->kept.pitch;
}

static void fill_by_segments(tac_conv_task *t, tac_block *block, int64_t positions)
{
    int64_t begin = t->index[t->plan->line], end = begin + positions;
    for (t->at = begin;; t->at += t->positions) {
        TAC_ISA(tac_make_runs)(t, end);
        block->runs_end = t->runs_end;
        if (t->plan->tiles == TAC_TILES_NIBBLES)
            TAC_ISA(tac_nibble_block)(block, t->positions, t->params->nibbles,
                                      (float *)t->worker->scratch + t->plan->scratch.widened);
        else if (t->plan->tiles == TAC_TILES_FETCHING)
            TAC_ISA(tac_fetching_block)(block, t->positions, t->plan->weights->dtype);
        else
            t->plan->fill(block, t->positions);
        if (t->at + t->positions == end)
            break;
        move_along(block, t->positions);
    }
    move_along(block, begin - t->at);
}

/* The sliding tiles would wait for each tap's weights in turn. */
static void fetch_taps(const tac_conv_plan *plan, const tac_block *block)
{
    const float *weights = tac_locate(&block->weights, 0);
    for (int64_t channel = 0; channel < block->channels; channel += TAC_MOST_LANES)
        for (int64_t at = 0; at < plan->panel_floats; at += plan->width)
            __builtin_prefetch(weights + at + channel);
}

/* A dilated window is a plain one on each phase of the positions. */
static void fill_by_sliding(const tac_conv_task *t, const tac_block *block, int64_t positions)
{
    if (block->has_new_weights)
        fetch_taps(t->plan, block);
    int64_t phases = t->plan->terms->line.dilation;
    if (phases == 1) {
        tac_sliding_window window = TAC_ISA(tac_find_window)(t, block, 0);
        t->plan->slide(block, &window, positions);
        return;
    }
    for (int64_t phase = 0; phase < tac_min64(phases, positions); phase++) {
        tac_sliding_window window = TAC_ISA(tac_find_window)(t, block, phase);
        tac_block part = *block;
        move_along(&part, phase);
        part.result.pitch *= phases;
        part.residual.pitch *= phases;
        part.addend.pitch *= phases;
        part.kept.pitch *= phases;
        t->plan->slide(&part, &window, tac_ceil_div(positions - phase, phases));
    }
}

static void run_tasks(const tac_step *step, tac_worker *worker, int64_t begin, int64_t end) TAC_RT
{
    const tac_conv_plan *plan = tac_plan_of(step);
    tac_conv_task t;
    tac_block block = start_tasks(step, worker, &t,
                                  (tac_conv_run *)((float *)worker->scratch + plan->scratch.runs));
    for (int64_t number = begin, widened = -1, last_weights = -1; number < end; number++) {
        locate_task(step->operands, &t, &block, number, &widened);
        raw_block at = {&block.result, t.index, block.channels,
                        tac_min64(plan->stretch, *plan->positions - t.index[plan->line])};
        if (at.positions <= 0)
            continue;
        point_at_results(step, &t, &block,
                         (tac_address){&worker->scratch, plan->scratch.raw,
                                       plan->planar ? at.positions : at.channels});
        if (plan->stages_residual)
            stage_residual(plan, worker, at);
        block.has_new_weights = block.weights.start != last_weights;
        last_weights = block.weights.start;
        if (plan->tiles == TAC_TILES_SLIDING)
            fill_by_sliding(&t, &block, at.positions);
        else
            fill_by_segments(&t, &block, at.positions);
        if (!plan->direct)
            run_epilogue(step, worker, at);
    }
}

static void run_position(const tac_step *step, tac_worker *worker, int64_t begin, int64_t end)
    TAC_RT
{
    (void)worker, (void)begin, (void)end;
    const tac_conv_plan *plan = tac_plan_of(step);
    plan->fill(plan->blocks, 1);
}

static void run_block(const tac_step *step, tac_worker *worker, int64_t begin, int64_t end) TAC_RT
{
    (void)worker, (void)begin, (void)end;
    const tac_conv_plan *plan = tac_plan_of(step);
    plan->fill(plan->blocks, (*plan->positions + plan->spare) & ~plan->spare);
}

static void run_blocks(const tac_step *step, tac_worker *worker, int64_t begin, int64_t end) TAC_RT
{
    (void)begin, (void)end;
    const tac_conv_plan *plan = tac_plan_of(step);
    raw_block all = {&plan->blocks->result, NULL, step->operands->dims[0], *plan->positions};
    if (plan->stages_residual)
        stage_residual(plan, worker, all);
    for (int64_t i = 0; i < plan->bound_blocks; i++)
        plan->fill(&plan->blocks[i], (all.positions + plan->spare) & ~plan->spare);
    all.positions = (all.positions + plan->epilogue_spare) & ~plan->epilogue_spare;
    if (!plan->direct)
        run_epilogue(step, worker, all);
}

static void link_alike_runs(tac_conv_run *runs, tac_conv_run *end, int64_t width)
{
    for (tac_conv_run *next = end; next > runs; next--) {
        tac_conv_run *run = next - 1;
        bool alike = next < end && next->count == run->count && next->step == run->step &&
                     next->weights == run->weights + run->count * width;
        run->unlike = alike ? next->unlike : next;
    }
}

/* What the operands from `first` up to `end` have to spare after a line. */
static int64_t find_spare(const tac_step *step, const tac_kernel_call *call, int first, int end)
{
    const tac_conv_plan *plan = tac_plan_of(step);
    bool slack = plan->planar && call->any_length;
    for (const tac_view *view = step->operands + first; view < step->operands + end; view++)
        slack &=
            view->strides[plan->line] == 0 || (view->has_slack && view->strides[plan->line] == 1);
    return slack ? VEC_LANES - 1 : 0;
}

static void bind_blocks(const tac_step *step, const tac_kernel_call *call)
{
    tac_conv_plan *plan = tac_plan_of(step);
    int64_t columns = call->any_length ? tac_round_up(plan->length, VEC_LANES) : plan->length;
    tac_conv_task t;
    tac_conv_run *runs = plan->runs;
    for (int64_t i = 0; i < plan->bound_blocks; i++, runs = t.runs_end) {
        tac_block *block = &plan->blocks[i];
        *block = start_tasks(step, step->caller, &t, runs);
        locate_task(step->operands, &t, block, i, &(int64_t){-1});
        int64_t pitch = plan->planar                ? columns
                        : tac_is_one_position(plan) ? 1
                                                    : step->operands->dims[0];
        point_at_results(step, &t, block,
                         (tac_address){&step->caller->scratch,
                                       plan->scratch.raw + t.index[0] * (plan->planar ? pitch : 1),
                                       pitch});
        t.at = 0;
        TAC_ISA(tac_make_runs)(&t, plan->length);
        block->runs_end = t.runs_end;
        link_alike_runs(runs, t.runs_end, plan->width);
    }

    int own = ((const tac_conv_params *)step->params)->epilogue->operand_count;
    plan->spare = find_spare(step, call, plan->direct ? 0 : own, step->operand_count);
    plan->epilogue_spare = plan->spare & find_spare(step, call, 0, own);
}

static void bind_conv(const tac_step *step, tac_kernel_call *call) TAC_RT
{
    tac_conv_plan *plan = tac_plan_of(step);
    TAC_ISA(tac_plan_conv)(step, call);
    call->variant = (int)plan->tiles;
    if (plan->bound_blocks == 0)
        return;

    bind_blocks(step, call);
    tac_block_fn *square =
        tac_is_one_position(plan) ? TAC_ISA(tac_find_square_tile)(plan->blocks) : NULL;
    plan->fill = square ? square : plan->fill;
    if (plan->bound_blocks > 1 || !plan->direct || plan->stages_residual)
        call->variant = TAC_BOUND_BLOCKS;
    else if (square)
        call->variant = TAC_ONE_SQUARE_BLOCK;
    else if (!tac_is_one_position(plan))
        call->variant = TAC_ONE_BLOCK;
}

static int64_t conv_scratch_bytes(const tac_step *step) TAC_RT
{
    return TAC_ISA(tac_lay_out_conv_scratch)(step).end * (int64_t)sizeof(float);
}

TAC_VECTOR_KERNEL(
    conv, .plan_bytes = sizeof(tac_conv_plan), .plan_tail_bytes = TAC_ISA(tac_conv_plan_tail_bytes),
    .scratch_bytes = conv_scratch_bytes, .bind = bind_conv,
    .variants = TAC_VARIANTS(
        [TAC_TILES_DENSE] = {"dense", run_tasks},
        [TAC_TILES_PLANAR_DENSE] = {"planar dense", run_tasks},
        [TAC_TILES_DEPTHWISE] = {"depthwise", run_tasks},
        [TAC_TILES_PLANAR_DEPTHWISE] = {"planar depthwise", run_tasks},
        [TAC_TILES_POOL] = {"pool", run_tasks},
        [TAC_TILES_PLANAR_POOL] = {"planar pool", run_tasks},
        [TAC_TILES_SLIDING] = {"sliding", run_tasks}, [TAC_TILES_DOT] = {"dot", run_tasks},
        [TAC_TILES_NIBBLES] = {"4 bits", run_tasks}, [TAC_TILES_FETCHING] = {"fetching", run_tasks},
        [TAC_TILES_SINGLE_DOT] = {"one dot", run_position},
        [TAC_TILES_SINGLE_NARROW] = {"one narrow position", run_position},
        [TAC_TILES_SINGLE_WIDE] = {"one wide position", run_position},
        [TAC_ONE_BLOCK] = {"one block", run_block},
        [TAC_ONE_SQUARE_BLOCK] = {"one square block", run_position},
        [TAC_BOUND_BLOCKS] = {"bound blocks", run_blocks}));
