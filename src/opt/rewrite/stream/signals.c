/* Delaying, aligning and padding signals. */
#include "graph/compose/compose.h"
#include "opt/rewrite/stream/stream.h"

#include <inttypes.h>
#include <math.h>

bool tac_is_one_signal(tac_streamer *s, const tac_signal *x)
{
    if (x->sequences > 1)
        tac_cannot_stream(s, "a reshape has merged time with an axis before it, so frames are not "
                             "in order. Keep time an axis of its own.");
    return tac_ok(s->g);
}

static tac_value not_negative(tac_value positions)
{
    return tac_greater_equal(positions, tac_scalar(positions, 0));
}

/* A vector over frames, shaped to broadcast to x. */
static tac_value along_time(const tac_signal *x, tac_value vector)
{
    return tac_along_axis(vector, x->axis, tac_shape_of(x->block).rank);
}

tac_value tac_paste(tac_value frames, tac_box box, int axis, tac_value part, tac_dim first)
{
    tac_graph *g = frames.graph;
    tac_dim length = tac_dim_of(frames, axis), size = tac_dim_of(part, axis);
    tac_dim to = tac_dim_clamp(g, tac_dim_mul(g, first, -1), 0, length);
    tac_dim from = tac_dim_clamp(g, first, 0, size);
    tac_dim count = tac_dim_min(g, tac_dim_sub(g, length, to), tac_dim_sub(g, size, from));
    box.ranges[axis] = (tac_axis_range){to, count, 1};
    return tac_assigned(
        frames, &box, tac_sliced_along(part, axis, (tac_axis_range){from, count, 1}), tac_reshaped);
}

tac_value tac_new_state(tac_streamer *s, tac_value initial)
{
    if (!tac_known_data(initial, NULL))
        tac_cannot_stream(s, "its initial state must be a constant of fixed size. Fix the batch "
                             "size, and bind any input that gives the state.");
    return tac_state(s->node.name ? s->node.name : tac_op_name(s->node.op), initial);
}

static tac_value read_history(tac_streamer *s, const tac_signal *x, tac_dim back, tac_dim length)
{
    tac_graph *g = s->g;
    if (!tac_is_one_signal(s, x) || (back == 0 && length == x->clock->count))
        return x->block;
    tac_node node = {.op = TAC_OP_HISTORY,
                     .shape = tac_shape_of(x->block),
                     .attrs.history = {.axis = x->axis, .back = back}};
    node.shape.dims[x->axis] = length;
    int64_t *reach = &node.attrs.history.reach;
    tac_dim_range(g, back, NULL, reach);
    if (*reach > TAC_LONGEST_REACH)
        tac_cannot_stream(s, "it needs %" PRId64 " frames of the past, and the limit is %d.",
                          *reach, TAC_LONGEST_REACH);

    tac_value frames = tac_emit(g, node, &x->block, 1);
    if (!tac_is_given(x->fill))
        return frames;
    tac_dim first = tac_dim_sub(g, tac_read_tally(s, &x->clock->since_start, *reach), back);
    return tac_select(along_time(x, not_negative(tac_count_from(g, first, length))), frames,
                      x->fill);
}

tac_value tac_read_frames(tac_streamer *s, const tac_signal *x, tac_dim back, tac_dim length)
{
    tac_value frames = read_history(s, x, back, length);
    if (!tac_is_given(x->lead_in) || !tac_ok(s->g))
        return frames;
    int64_t reach;
    tac_dim_range(s->g, back, NULL, &reach);
    int64_t mark = reach + tac_dim_of(x->lead_in, x->axis);
    tac_dim first = tac_dim_add(s->g, tac_from_start(s, x, mark), tac_dim_sub(s->g, mark, back));
    return tac_paste(frames, tac_whole_box(frames), x->axis, x->lead_in, first);
}

int64_t tac_least_delay(tac_streamer *s, const tac_signal *x, const tac_clock *clock)
{
    int64_t wait = x->ready ? tac_total_of(s, clock, x->ready - 1) : 0;
    return x->clock ? tac_max64(x->delay - tac_lead_range(s, x->clock, clock).least, wait) : wait;
}

tac_signal tac_retime(tac_streamer *s, tac_signal x, tac_clock *clock, int64_t delay)
{
    if (x.clock == clock && x.delay == delay && !tac_is_given(x.lead_in))
        return x;
    tac_interval lead = tac_lead_range(s, x.clock, clock);
    tac_dim back = tac_dim_add(s->g, tac_lead_now(s, x.clock, clock, lead), delay - x.delay);
    x.block = tac_read_frames(s, &x, back, clock->count);
    x.memory = tac_size_apply(TAC_DIM_ADD, x.memory, lead.greatest + delay - x.delay);
    x.clock = clock;
    x.delay = delay;
    x.fill = x.lead_in = TAC_NONE;
    x.ready = 0;
    return x;
}

tac_signal tac_settle(tac_streamer *s, tac_signal x)
{
    return tac_retime(s, x, x.clock, tac_least_delay(s, &x, x.clock));
}

static int64_t delay_on(tac_streamer *s, const tac_signal *signals, size_t count,
                        const tac_clock *clock)
{
    int64_t delay = 0;
    for (size_t i = 0; i < count && tac_spend(s, 1); i++)
        delay = tac_max64(delay, tac_least_delay(s, &signals[i], clock));
    return delay;
}

static bool same_rate(const tac_signal *a, const tac_signal *b)
{
    return a->sequences == b->sequences &&
           a->clock->frames * b->clock->hop == b->clock->frames * a->clock->hop;
}

tac_signal tac_align_signals(tac_streamer *s, tac_signal *signals, size_t count)
{
    tac_signal *first = signals;
    while (!first->clock)
        first++;
    tac_clock *best = first->clock;
    int64_t delay = delay_on(s, signals, count, best), memory = 0;
    for (const tac_signal *x = first; x < signals + count; x++) {
        if (x->clock && !same_rate(x, first))
            return tac_cannot_stream(s, "its operands run at different rates.");
        if (!x->clock || x->clock == best)
            continue;
        int64_t rival = delay_on(s, signals, count, x->clock);
        if (rival < delay || (rival == delay && x->clock->hop < best->hop)) {
            best = x->clock;
            delay = rival;
        }
    }
    for (tac_signal *x = signals; x < signals + count; x++) {
        if (x->clock)
            *x = tac_retime(s, *x, best, delay);
        memory = tac_max64(memory, x->ready ? TAC_FOREVER : x->memory);
    }
    tac_signal aligned = *first;
    aligned.memory = memory;
    return aligned;
}

static int64_t first_frame_due(const tac_signal *x)
{
    return tac_input_for(x->clock, tac_max64(x->delay, 0) + 1);
}

/* The earliest twin makes nothing wait. Sequences cannot be retimed, so there it is the nearest. */
tac_signal tac_timing_for(tac_streamer *s, tac_dim length)
{
    const tac_signal *twin = NULL;
    for (tac_id id = s->id - 1; id > 0 && tac_spend(s, 1); id--) {
        const tac_signal *x = &s->signals[id];
        if (x->clock && x->length == length &&
            (!twin || (x->sequences == 1 && first_frame_due(x) < first_frame_due(twin))))
            twin = x;
        if (twin && (twin->sequences > 1 || first_frame_due(twin) <= 1))
            break;
    }
    if (twin)
        return (tac_signal){
            .clock = twin->clock, .sequences = twin->sequences, .delay = tac_max64(twin->delay, 0)};
    tac_clock *oldest = NULL;
    for (tac_clock *clock = s->newest_clock; clock; clock = clock->older)
        oldest = tac_keeps_pace(s, length, clock, 1) ? clock : oldest;
    return (tac_signal){.clock = oldest ? oldest : tac_clock_for(s, length), .sequences = 1};
}

tac_dim tac_from_start(tac_streamer *s, const tac_signal *x, int64_t mark)
{
    tac_is_one_signal(s, x);
    int64_t before = x->delay + mark;
    return tac_dim_sub(s->g, tac_read_tally(s, &x->clock->since_start, before), before);
}

tac_dim tac_count_before(tac_streamer *s, const tac_signal *x, tac_dim first)
{
    return tac_dim_clamp(s->g, tac_dim_mul(s->g, first, -1), 0, x->clock->count);
}

tac_dim tac_warm_up_frames(tac_streamer *s, const tac_signal *x)
{
    return x->delay > 0 ? tac_count_before(s, x, tac_from_start(s, x, 0)) : 0;
}

/* In a steady stream the run is empty, so this costs far less than tac_select would. */
static tac_value overwrite(const tac_signal *x, tac_dim start, tac_dim count, tac_value fill)
{
    tac_box box = tac_whole_box(x->block);
    box.ranges[x->axis] = (tac_axis_range){start, count, 1};
    return tac_assigned(x->block, &box, tac_is_given(fill) ? fill : tac_scalar(x->block, 0),
                        tac_broadcast);
}

tac_value tac_has_begun(tac_streamer *s, const tac_signal *x)
{
    return not_negative(tac_count_from(s->g, tac_from_start(s, x, 0), x->clock->count));
}

tac_value tac_mask_warm_up(tac_streamer *s, const tac_signal *x, tac_value fill)
{
    return x->delay > 0 ? overwrite(x, 0, tac_warm_up_frames(s, x), fill) : x->block;
}

tac_value tac_keep_warm_up_finite(tac_streamer *s, const tac_signal *x)
{
    if (x->delay <= 0 || !tac_is_float(tac_dtype_of(x->block)))
        return x->block;
    tac_dim count = tac_warm_up_frames(s, x);
    tac_value frames = tac_sliced_along(x->block, x->axis, tac_whole_range(count));
    tac_value is_finite = tac_less(tac_abs(frames), tac_scalar(frames, INFINITY));
    return overwrite(x, 0, count, tac_select(is_finite, frames, tac_scalar(frames, 0)));
}

/* The frames of the signal that have yet to come out when an input of this length ends. */
static tac_dim frames_owed(tac_streamer *s, const tac_signal *x, tac_dim input)
{
    tac_dim end = tac_dim_add(s->g, tac_size_for(s, x->length, input), x->delay);
    return tac_dim_sub(s->g, end, tac_total_of(s, x->clock, input));
}

int64_t tac_last_frame_overdue(tac_streamer *s, const tac_signal *x)
{
    int64_t period = tac_common_period(s, tac_period_of(s, x->length), x->clock->hop);
    int64_t base = tac_long_length(period), overdue = 1;
    for (int64_t input = base; input < base + period && tac_ok(s->g); input++) {
        int64_t frames = tac_size_for(s, x->length, input) + x->delay;
        overdue = tac_max64(overdue, tac_input_for(x->clock, frames) - input);
    }
    return overdue;
}

tac_dim tac_from_end(tac_streamer *s, tac_signal *x, int64_t beyond, int64_t overdue)
{
    tac_graph *g = s->g;
    int64_t period = tac_common_period(s, tac_period_of(s, x->length), x->clock->hop);
    int64_t base = tac_long_length(period), least = 0, most = 0;
    for (int64_t residue = 0; residue < period && tac_is_one_signal(s, x); residue++) {
        int64_t input = base + residue, owed = frames_owed(s, x, input);
        int64_t too_soon = tac_total_of(s, x->clock, input + tac_max64(overdue - 1, 0)) -
                           tac_total_of(s, x->clock, input);
        least = tac_min64(least, owed - too_soon);
        most = tac_max64(most, owed);
    }
    if (least < 0) {
        int64_t delay = tac_max64(x->delay - least, tac_least_delay(s, x, x->clock));
        most += delay - x->delay;
        *x = tac_retime(s, *x, x->clock, delay);
    }

    tac_dim owed = frames_owed(s, x, tac_dim_add(g, base, tac_end_residue(s, x->clock, period)));
    tac_dim flushed = tac_read_tally(s, &x->clock->since_end, most + beyond);
    tac_dim never = tac_dim_mul(g, tac_dim_sub(g, s->plan->ended, 1), TAC_MAX_ELEMENTS);
    tac_dim first = tac_dim_mul(g, s->plan->ended, tac_dim_sub(g, flushed, owed));
    return tac_dim_add(g, first, never);
}

static bool is_zero(tac_value scalar)
{
    tac_tensor data;
    return !tac_is_given(scalar) ||
           (tac_known_data(scalar, &data) && tac_load_element(&data, 0).bits == 0);
}

tac_signal tac_pad_signal(tac_streamer *s, tac_signal x, int64_t before, bool after, tac_value fill)
{
    if ((before == 0 && !after) || !tac_is_one_signal(s, &x))
        return x;
    fill = is_zero(fill) ? TAC_NONE : fill;
    if (before > 0 && (tac_is_given(x.lead_in) || (x.delay < 0 && fill.id != x.fill.id)))
        x = tac_settle(s, x);
    if (after) {
        tac_dim first = tac_from_end(s, &x, 0, 0), left = tac_count_before(s, &x, first);
        x.block = overwrite(&x, left, tac_dim_sub(s->g, x.clock->count, left), fill);
    }
    if (before > 0) {
        x.block = tac_mask_warm_up(s, &x, fill);
        x.delay -= before;
        x.fill = x.delay < 0 ? fill : TAC_NONE;
    }
    return x;
}
