/* The kernel of conv.h: points each task's block at its operands, has the tiles fill it, and runs
 * the epilogue while it is in the cache. */
#include "kernels/conv/vector/runs.h"
#include "kernels/map/vector/planes.h"

/* Elements from an operand's base to a task's first. */
TAC_INLINE int64_t start_of(const tac_view *view, const int64_t *index)
{
    int64_t start = view->offset;
    for (int axis = 0; axis < view->rank; axis++)
        start += index[axis] * view->strides[axis];
    return start;
}

/* An operand's part of a task, with the vectors along its rows. */
static tac_plane plane_of(const tac_conv_task *t, const tac_view *view)
{
    const tac_conv_plan *plan = t->plan;
    int64_t across = view->strides[0], along = view->strides[plan->line];
    return (tac_plane){t->frame->bases[view->base] + start_of(view, t->index) * view->item,
                       plan->planar ? across : along, plan->planar ? along : across, view->dtype};
}

TAC_INLINE tac_address address_of(const tac_conv_task *t, const tac_view *view)
{
    return (tac_address){&t->frame->bases[view->base], start_of(view, t->index),
                         view->strides[t->plan->planar ? 0 : t->plan->line]};
}

static void point_at_results(const tac_step *step, const tac_conv_task *t, tac_block *block)
{
    const tac_conv_plan *plan = t->plan;
    int last = t->params->epilogue->result_count - 1;
    if (!plan->direct) {
        block->result = (tac_address){&t->frame->tile_bytes, t->params->raw_at,
                                      plan->planar ? block->positions : block->channels};
    } else {
        block->result = address_of(t, &step->operands[last]);
        if (t->params->only_adds)
            block->addend = address_of(t, &step->operands[last + 1]);
        if (last > 0)
            block->kept = address_of(t, &step->operands[0]);
    }
    if (plan->residual)
        block->residual = plan->residual_in_place ? address_of(t, plan->residual) : block->result;
}

/* Narrow weights are widened a block at a time. `*widened` says which block scratch holds. */
static tac_address find_weights(const tac_conv_task *t, int64_t *widened)
{
    const tac_view *view = t->plan->weights;
    int64_t width = t->params->width, channel = t->index[0] - t->group * t->plan->channels;
    tac_address weights = {&t->frame->bases[view->base], view->offset, view->strides[0]};
    if (t->params->kind != TAC_CONV_DENSE) {
        weights.start += width ? channel : 0;
        return weights;
    }

    if (t->index[0] > 0)
        weights.start +=
            (t->group * tac_ceil_div(t->plan->channels, width) + channel / width) * weights.pitch;
    for (int axis = 1; axis < view->rank; axis++)
        weights.start += t->index[axis] * view->strides[axis];
    if (view->dtype == TAC_F32)
        return weights;

    if (*widened != weights.start) {
        int64_t count = tac_ceil_div(t->channels, width) * weights.pitch;
        tac_plane plane = {*weights.origin + weights.start * view->item, 0, 1, view->dtype};
        tac_read_plane((float *)t->frame->scratch, count, &plane, 1, count);
        *widened = weights.start;
    }
    return (tac_address){&t->frame->scratch, 0, weights.pitch};
}

static void stage_residual(const tac_conv_task *t, const tac_block *block)
{
    bool planar = t->plan->planar;
    tac_plane residual = plane_of(t, t->plan->residual);
    tac_read_plane(tac_locate(&block->result, 0), block->result.pitch, &residual,
                   planar ? block->channels : block->positions,
                   planar ? block->positions : block->channels);
}

static void run_epilogue(const tac_step *step, const tac_conv_task *t, const tac_block *block)
{
    const tac_map_program *epilogue = t->params->epilogue;
    int64_t rows = t->plan->planar ? block->channels : block->positions;
    int64_t columns = block->result.pitch;
    float *raw = tac_locate(&block->result, 0);
    tac_plane planes[TAC_MAP_MAX_OPERANDS + 1];
    planes[0] = plane_of(t, step->operands);
    if (t->params->only_stores) {
        tac_write_plane(planes, raw, columns, rows, columns);
        return;
    }
    for (int i = 1; i < epilogue->operand_count; i++)
        planes[i] = plane_of(t, &step->operands[i]);
    planes[epilogue->operand_count] = (tac_plane){(char *)raw, columns, 1, TAC_F32};
    tac_map_plane(epilogue, planes, rows, columns, t->frame->tiles);
}

static void locate_task(const tac_view *result, tac_conv_task *t, int64_t number)
{
    const tac_conv_plan *plan = t->plan;
    t->index[plan->line] = tac_take_digit(&number, plan->stretches) * plan->stretch;
    for (int axis = result->rank - 1; axis >= 1; axis--)
        if (plan->outer >> axis & 1)
            t->index[axis] = tac_take_digit(&number, result->dims[axis]);
    int64_t channel = tac_take_digit(&number, plan->channel_blocks) * plan->block_channels;
    t->group = number;
    t->index[0] = t->group * plan->channels + channel;
    t->channels = tac_min64(plan->block_channels, plan->channels - channel);
}

static void move_along(tac_block *block, int64_t positions)
{
    block->result.start += positions * block->result.pitch;
    block->residual.start += positions * block->residual.pitch;
    block->addend.start += positions * block->addend.pitch;
    block->kept.start += positions * block->kept.pitch;
}

/* Leaves the block as the whole task's, with its last segment's runs. */
static void fill_by_segments(tac_conv_task *t, tac_block *block)
{
    int64_t begin = t->index[t->plan->line], end = begin + block->positions;
    TAC_ISA(tac_find_lines)(t);
    for (t->at = begin;; t->at += t->positions) {
        TAC_ISA(tac_make_runs)(t, end);
        block->runs_end = t->runs_end;
        block->positions = t->positions;
        t->plan->fill(block);
        if (t->at + t->positions == end)
            break;
        move_along(block, t->positions);
    }
    move_along(block, begin - t->at);
    block->positions = end - begin;
}

static TAC_NOINLINE void run_tasks(const tac_step *step, tac_frame *frame, int64_t begin,
                                   int64_t end)
{
    tac_conv_plan *plan = step->plan;
    const tac_conv_params *params = step->params;
    tac_conv_task t;
    t.params = params;
    t.plan = plan;
    t.frame = frame;
    memset(t.index, 0, sizeof t.index);
    t.runs = plan->is_one_block
                 ? plan->runs
                 : (tac_conv_run *)(frame->tiles + params->raw_at + TAC_CONV_RAW_FLOATS);

    tac_block own, *block = plan->is_one_block ? &plan->block : &own;
    bool kept = plan->is_one_block && plan->has_block;
    if (!kept)
        *block =
            (tac_block){.runs = t.runs, .width = params->width, .activation = params->activation};
    for (int64_t number = begin, widened = -1; number < end; number++) {
        if (!kept) {
            locate_task(step->operands, &t, number);
            block->positions = tac_min64(plan->stretch, plan->length - t.index[plan->line]);
            block->channels = t.channels;
            block->weights = find_weights(&t, &widened);
            if (params->scale)
                block->scale = params->scale + t.index[0];
            if (params->bias)
                *(params->scale ? &block->shift : &block->bias) = params->bias + t.index[0];
            point_at_results(step, &t, block);
        }
        if (plan->residual && !plan->residual_in_place)
            stage_residual(&t, block);
        if (kept)
            plan->fill(block);
        else
            fill_by_segments(&t, block);
        if (!plan->direct)
            run_epilogue(step, &t, block);
    }

    if (plan->is_one_block) {
        plan->has_block = true;
        if (plan->direct && (!plan->residual || plan->residual_in_place))
            plan->kept_fill = plan->fill;
    }
}

static void run_conv(const tac_step *step, tac_frame *frame, int64_t begin, int64_t end) TAC_RT
{
    const tac_conv_plan *plan = step->plan;
    if (plan->kept_fill)
        plan->kept_fill(&plan->block);
    else
        run_tasks(step, frame, begin, end);
}

const tac_kernel TAC_ISA(tac_kernel_conv) = {"conv", TAC_ISA(tac_prepare_conv), run_conv,
                                             sizeof(tac_conv_plan), VEC_LANES};
