/* Outputs that share memory with other arguments. */
#include "rt/context.h"

static tac_view within_period(tac_view view, int64_t period)
{
    for (int axis = 0; axis < view.rank; axis++)
        if (view.strides[axis] * view.item % period == 0)
            view.strides[axis] = 0;
    return view;
}

/* True for channels of interleaved audio, or parts of an image side by side: each keeps to its own
 * part of a period that one of a's strides sets. b lies `distance` bytes after a. If `nested`, two
 * that share a period, as Y and U do a row of YUYV, are compared again within it. */
static bool interleave(const tac_view *a, const tac_view *b, int64_t distance, bool nested)
{
    for (int axis = 0; axis < a->rank; axis++) {
        int64_t period = tac_abs64(a->strides[axis]) * a->item;
        if (period == 0)
            continue;
        int64_t a_low, a_high, b_low, b_high;
        tac_span_within(a, period, &a_low, &a_high);
        tac_span_within(b, period, &b_low, &b_high);
        int64_t shift = distance + b_low - a_low;
        shift -= tac_floor_div(shift, period) * period;
        if (shift + b_high - b_low > period || a_high - a_low > period)
            continue;
        if (shift >= a_high - a_low)
            return true;
        if (!nested)
            continue;
        tac_view a_part = within_period(*a, period), b_part = within_period(*b, period);
        int64_t apart = shift + a_low - b_low;
        if (interleave(&a_part, &b_part, apart, false) ||
            interleave(&b_part, &a_part, -apart, false))
            return true;
    }
    return false;
}

static bool spans_meet(const tac_given *a, const tac_given *b)
{
    int64_t shift = (int64_t)((uintptr_t)b->data - (uintptr_t)a->data);
    return shift < a->high - b->low && shift > a->low - b->high && a->high > 0 && b->high > 0;
}

static bool overlap(const tac_given *a, const tac_given *b)
{
    int64_t distance = (int64_t)((uintptr_t)b->data - (uintptr_t)a->data);
    return spans_meet(a, b) &&
           (distance == 0 || (!interleave(&a->view, &b->view, distance, true) &&
                              !interleave(&b->view, &a->view, -distance, true)));
}

static bool coincide(const tac_given *a, const tac_given *b)
{
    bool same = a->data == b->data && a->view.item == b->view.item && a->view.rank == b->view.rank;
    for (int axis = 0; same && axis < a->view.rank; axis++)
        same = a->view.dims[axis] == b->view.dims[axis] &&
               a->view.strides[axis] == b->view.strides[axis];
    return same;
}

/* What must be done with an input that an output lies over. */
static tac_copying remedy(const tac_context *ctx, size_t output, size_t input)
{
    const tac_program *program = ctx->program;
    const tac_argument *out = &program->arguments[output], *in = &program->arguments[input];
    bool exact = coincide(&ctx->given[output], &ctx->given[input]);
    int time = in->stream.time_axis;
    bool in_step = exact && time >= 0 && out->stream.time_axis == time &&
                   out->view.dims[time] == in->view.dims[time];
    if (ctx->block > program->chunk && !in_step)
        return TAC_COPY_WHOLE;

    const tac_base *read = &program->bases[input];
    bool safe =
        read->first_step == UINT32_MAX || read->last_step < program->bases[output].first_step;
    for (size_t i = 0; exact && i < in->twin_count; i++)
        safe |= in->twins[i] == output;
    if (safe)
        return TAC_COPY_NOTHING;
    return in_step ? TAC_COPY_PIECES : TAC_COPY_WHOLE;
}

static bool can_copy(const tac_given *given)
{
    int64_t bytes = tac_count_axes(&given->view, 0, given->view.rank) * given->view.item;
    return given->copying != TAC_COPY_WHOLE || (size_t)bytes <= given->copy_bytes;
}

static TAC_NOINLINE tac_status check_pair(tac_context *ctx, size_t output, size_t other) TAC_RT
{
    tac_given *given = &ctx->given[other];
    if (given->copying == TAC_COPY_WHOLE || !overlap(&ctx->given[output], given))
        return TAC_OK;
    bool is_input = other >= ctx->program->output_count;
    tac_copying copying = is_input ? remedy(ctx, output, other) : TAC_COPY_NOTHING;
    if (copying != TAC_COPY_NOTHING) {
        given->copying = copying;
        ctx->copies_inputs = true;
    }
    if (is_input && can_copy(given))
        return TAC_OK;
    ctx->fault.other = other;
    return tac_note_fault(ctx, TAC_FAULT_OVERLAP, output);
}

/* Among a few arguments, comparing every pair costs less than sorting them. */
static tac_status check_every_pair(tac_context *ctx)
{
    const tac_given *given = ctx->given;
    for (size_t output = 0; output < ctx->program->output_count; output++)
        for (size_t other = output + 1; other < ctx->program->argument_count; other++)
            if (spans_meet(&given[output], &given[other]) &&
                check_pair(ctx, output, other) != TAC_OK)
                return ctx->fault.status;
    return TAC_OK;
}

tac_status tac_check_overlaps(tac_context *ctx) TAC_RT
{
    enum { FEW_PAIRS = 64 };
    const tac_program *program = ctx->program;
    ctx->copies_inputs = false;
    for (size_t i = program->output_count; i < program->argument_count; i++) {
        tac_given *given = &ctx->given[i];
        given->copying = given->to_pack ? TAC_COPY_WHOLE : TAC_COPY_NOTHING;
        ctx->copies_inputs |= given->to_pack;
    }
    return program->output_count * program->argument_count <= FEW_PAIRS
               ? check_every_pair(ctx)
               : tac_visit_neighbours(ctx, check_pair);
}
