/* Checks a call's arguments, and turns them into sizes and addresses. */
#include "kernels/loops.h"
#include "rt/context.h"

static tac_status wrong_shape(tac_context *ctx, tac_fault_kind kind, size_t at,
                              const tac_shape *got, tac_shape wanted)
{
    ctx->fault.got = *got;
    ctx->fault.wanted = wanted;
    return tac_note_fault(ctx, kind, at);
}

/* Input shapes lie in an array of shapes or in one of tensors. */
static const tac_shape *shape_at(const tac_shape *first, size_t pitch, size_t index)
{
    return (const tac_shape *)((const char *)first + index * pitch);
}

static tac_status take_symbols(tac_context *ctx, size_t at, const tac_shape *shape, bool to_run)
{
    const tac_argument *argument = &ctx->program->arguments[at];
    if (shape->rank != argument->view.rank)
        return wrong_shape(ctx, TAC_FAULT_SHAPE, at, shape, argument->declared);
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        tac_dim dim = argument->view.dims[axis], size = shape->dims[axis];
        tac_dim declared = argument->declared.dims[axis];
        if (!tac_is_flexible(dim))
            continue;
        if (size < 0 || size > (declared == TAC_ANY ? TAC_MAX_ELEMENTS : TAC_UPTO(0) - declared))
            return wrong_shape(ctx, TAC_FAULT_SHAPE, at, shape, argument->declared);
        if (to_run && dim != ctx->program->block && size > tac_resolve(ctx->room.limits, dim))
            return wrong_shape(ctx, TAC_FAULT_ROOM, at, shape, argument->declared);
        ctx->sizes[tac_size_index(dim)] = size;
    }
    return TAC_OK;
}

static tac_status match_shape(tac_context *ctx, size_t at, const tac_shape *shape)
{
    const tac_shape *room = &ctx->program->arguments[at].room;
    bool same = shape->rank == room->rank;
    for (int axis = 0; same && axis < room->rank; axis++)
        same = shape->dims[axis] == tac_resolve(ctx->sizes, room->dims[axis]);
    return same ? TAC_OK
                : wrong_shape(ctx, TAC_FAULT_SHAPE, at, shape,
                              tac_resolve_shape(ctx->sizes, room->dims, room->rank));
}

/* Only sizes that are `to_run` need room. */
static tac_status take_sizes(tac_context *ctx, const tac_shape *inputs, size_t pitch, bool to_run)
{
    const tac_program *program = ctx->program;
    size_t first = program->output_count;
    tac_status status = TAC_OK;
    ctx->generation++;
    /* Backwards, so that the first input to have a size sets it. */
    for (size_t i = program->argument_count; status == TAC_OK && i-- > first;)
        status = take_symbols(ctx, i, shape_at(inputs, pitch, i - first), to_run);
    if (status != TAC_OK)
        return status;

    tac_load_counters(ctx);
    tac_compute_sizes(program, ctx->sizes);
    ctx->block = tac_resolve(ctx->sizes, program->block);
    for (size_t i = first; status == TAC_OK && i < program->argument_count; i++)
        status = match_shape(ctx, i, shape_at(inputs, pitch, i - first));
    return status == TAC_OK ? tac_run_checks(ctx, 0) : status;
}

tac_status tac_output_shapes(tac_context *ctx, const tac_shape *inputs, size_t input_count,
                             tac_shape *outputs, size_t output_count) TAC_RT
{
    if (!ctx)
        return TAC_ERR_ARGUMENT;
    const tac_program *program = ctx->program;
    if (ctx->progress.under_way)
        return tac_note_fault(ctx, TAC_FAULT_UNDER_WAY, 0);
    if ((!inputs && input_count) || !outputs || output_count != program->output_count ||
        input_count != program->argument_count - output_count)
        return tac_note_fault(ctx, TAC_FAULT_COUNT, input_count + output_count);
    tac_status status = take_sizes(ctx, inputs ? inputs : outputs, sizeof *inputs, false);
    for (size_t i = 0; status == TAC_OK && i < output_count; i++)
        outputs[i] = tac_resolve_shape(ctx->sizes, program->arguments[i].room.dims,
                                       program->arguments[i].room.rank);
    return status;
}

static void pack_strides(tac_view *view)
{
    uint64_t stride = 1;
    for (int axis = view->rank - 1; axis >= 0; axis--) {
        view->strides[axis] = view->dims[axis] > 1 ? (int64_t)stride : 0;
        stride *= (uint64_t)view->dims[axis];
    }
}

/* Notes a tensor whose shape is right. */
static tac_status take_layout(tac_context *ctx, size_t at, const tac_tensor *tensor)
{
    const int64_t farthest = (int64_t)1 << 50;
    const tac_argument *argument = &ctx->program->arguments[at];
    tac_given *given = &ctx->given[at];
    tac_view *view = &given->view;
    int64_t count = 1;
    for (int axis = 0; axis < view->rank; axis++)
        count = tac_times(count, view->dims[axis] = tensor->shape.dims[axis]);
    if (count > TAC_MAX_ELEMENTS)
        return wrong_shape(ctx, TAC_FAULT_SHAPE, at, &tensor->shape, argument->declared);

    pack_strides(view);
    given->has_strides = tensor->has_strides;
    given->to_pack = false;
    given->low = 0;
    given->high = count * view->item;
    if (count == 0)
        memset(view->strides, 0, sizeof view->strides);
    if (count == 0 || !tensor->has_strides)
        return TAC_OK;
    if (argument->packed && at < ctx->program->output_count)
        return tac_note_fault(ctx, TAC_FAULT_NOT_PACKED, at);

    given->high = view->item;
    for (int64_t axis = 0, reach = 0; axis < view->rank; axis++) {
        if (view->dims[axis] == 1)
            continue;
        int64_t stride = tac_clamp64(tensor->strides[axis], -farthest, farthest);
        reach += tac_times(tac_abs64(stride), view->dims[axis]);
        if (reach > farthest || (stride == 0 && at < ctx->program->output_count))
            return tac_note_fault(ctx, TAC_FAULT_STRIDES, at);
        given->to_pack |= argument->packed && stride != view->strides[axis];
        view->strides[axis] = stride;
        *(stride < 0 ? &given->low : &given->high) += stride * (view->dims[axis] - 1) * view->item;
    }
    return TAC_OK;
}

/* The view that a copy of an input has. */
static tac_view copied_view(const tac_context *ctx, size_t at)
{
    tac_view view = ctx->given[at].view;
    if (ctx->given[at].copying == TAC_COPY_PIECES) {
        int64_t *frames = &view.dims[ctx->program->arguments[at].stream.time_axis];
        *frames = tac_min64(*frames, ctx->program->chunk);
    }
    pack_strides(&view);
    return view;
}

static void point_at(tac_context *ctx, size_t at, char *data, const tac_view *view)
{
    const tac_argument *argument = &ctx->program->arguments[at];
    tac_given *given = &ctx->given[at];
    int time = argument->stream.time_axis;
    ctx->bases[at] = data;
    given->frame_bytes =
        time < 0 || given->copying == TAC_COPY_PIECES ? 0 : view->strides[time] * view->item;
    for (int axis = 0; !argument->packed && axis < view->rank; axis++)
        if (tac_is_flexible(argument->view.strides[axis]))
            ctx->sizes[tac_size_index(argument->view.strides[axis])] = view->strides[axis];
}

/* An empty tensor may have no address, but steps still add offsets to one. */
static char *address_of(tac_given *given)
{
    return given->data ? given->data : (char *)given;
}

static tac_status check_addresses(tac_context *ctx, const tac_tensor *args)
{
    for (size_t i = 0, count = ctx->program->argument_count; i < count; i++) {
        tac_given *given = &ctx->given[i];
        given->data = args[i].data;
        ctx->bases[i] = address_of(given);
        if ((!given->data || (uintptr_t)given->data & (uintptr_t)(given->view.item - 1)) &&
            given->high > 0)
            return tac_note_fault(ctx, TAC_FAULT_POINTER, i);
    }
    return tac_check_overlaps(ctx);
}

/* Points the steps at each argument or at its copy, whose strides may differ. */
static void take_strides(tac_context *ctx)
{
    for (size_t i = 0; i < ctx->program->argument_count; i++) {
        tac_given *given = &ctx->given[i];
        if (given->copying == TAC_COPY_NOTHING) {
            point_at(ctx, i, address_of(given), &given->view);
        } else {
            tac_view view = copied_view(ctx, i);
            point_at(ctx, i, given->copy, &view);
        }
    }
    if (ctx->program->sizes_follow_strides)
        tac_compute_sizes(ctx->program, ctx->sizes);
    ctx->checked_generation = ++ctx->generation;
}

tac_status tac_take_addresses(tac_context *ctx, const tac_tensor *args) TAC_RT
{
    bool copied = ctx->copies_inputs;
    tac_status status = check_addresses(ctx, args);
    if (status == TAC_OK && (copied || ctx->copies_inputs))
        take_strides(ctx);
    return status;
}

tac_status tac_take_layouts(tac_context *ctx, const tac_tensor *args) TAC_RT
{
    size_t count = ctx->program->argument_count, first = ctx->program->output_count;
    if (!ctx->room.arena)
        return tac_note_fault(ctx, TAC_FAULT_NO_ARENA, 0);
    for (size_t i = 0; i < count; i++) {
        if (args[i].dtype == ctx->given[i].view.dtype)
            continue;
        ctx->fault.dtype = args[i].dtype;
        return tac_note_fault(ctx, TAC_FAULT_TYPE, i);
    }
    tac_status status = take_sizes(ctx, &args[count > first ? first : 0].shape, sizeof *args, true);
    for (size_t i = 0; status == TAC_OK && i < first; i++)
        status = match_shape(ctx, i, &args[i].shape);
    for (size_t i = 0; status == TAC_OK && i < count; i++)
        status = take_layout(ctx, i, &args[i]);
    if (status == TAC_OK)
        status = check_addresses(ctx, args);
    if (status == TAC_OK)
        take_strides(ctx);
    return status;
}

static void copy_input(tac_context *ctx, size_t input, int64_t first, int64_t frames)
{
    const tac_given *given = &ctx->given[input];
    tac_view views[] = {copied_view(ctx, input), given->view};
    const char *from = given->data;
    if (given->copying == TAC_COPY_PIECES) {
        int time = ctx->program->arguments[input].stream.time_axis;
        views[0].dims[time] = frames;
        from += first * given->view.strides[time] * given->view.item;
    }
    tac_loops loops;
    tac_plan_loops(&loops, views, 2, ~0U);
    tac_copy_loops(&loops, given->copy, from, given->view.item, 0, tac_loop_count(&loops, 1));
}

void tac_copy_inputs(tac_context *ctx, tac_copying copying, int64_t first, int64_t frames) TAC_RT
{
    for (size_t i = 0; ctx->copies_inputs && i < ctx->program->argument_count; i++)
        if (ctx->given[i].copying == copying)
            copy_input(ctx, i, first, frames);
}
