/* Delaying, aligning and padding signals. */
#include "graph/compose/compose.h"
#include "opt/rewrite/stream/stream.h"

#include <inttypes.h>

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

tac_value tac_read_frames(tac_streamer *s, const tac_signal *x, tac_dim back, tac_dim length)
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

int64_t tac_least_delay(tac_streamer *s, const tac_signal *x, const tac_clock *clock)
{
    return tac_max64(x->delay - tac_lead_range(s, x->clock, clock).least, 0);
}

tac_signal tac_retime(tac_streamer *s, tac_signal x, tac_clock *clock, int64_t delay)
{
    if (x.clock == clock && x.delay == delay)
        return x;
    tac_interval lead = tac_lead_range(s, x.clock, clock);
    tac_dim back = tac_dim_add(s->g, tac_lead_now(s, x.clock, clock, lead), delay - x.delay);
    x.block = tac_read_frames(s, &x, back, clock->count);
    x.memory = tac_size_apply(TAC_DIM_ADD, x.memory, lead.greatest + delay - x.delay);
    x.clock = clock;
    x.delay = delay;
    x.fill = TAC_NONE;
    return x;
}

static int64_t delay_on(tac_streamer *s, const tac_signal *signals, size_t count,
                        const tac_clock *clock)
{
    int64_t delay = 0;
    for (size_t i = 0; i < count && tac_spend(s, 1); i++)
        if (signals[i].clock)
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
    for (tac_signal *x = first; x < signals + count; x++) {
        if (x->clock)
            *x = tac_retime(s, *x, best, delay);
        memory = tac_max64(memory, x->memory);
    }
    tac_signal aligned = *first;
    aligned.memory = memory;
    return aligned;
}

tac_signal tac_timing_for(tac_streamer *s, tac_dim length)
{
    for (tac_id id = s->id - 1; id > 0 && tac_spend(s, 1); id--) {
        const tac_signal *twin = &s->signals[id];
        if (twin->clock && twin->length == length)
            return (tac_signal){.clock = twin->clock,
                                .sequences = twin->sequences,
                                .delay = tac_max64(twin->delay, 0)};
    }
    tac_clock *oldest = NULL;
    for (tac_clock *clock = s->newest_clock; clock; clock = clock->older)
        oldest = tac_keeps_pace(s, length, clock, 1) ? clock : oldest;
    if (!oldest)
        return tac_cannot_stream(s, "its length is %s, and no signal before it has that rate.",
                                 tac_show_dim(s->g, length));
    return (tac_signal){.clock = oldest, .sequences = 1};
}

/* The place of this block's first frame in the offline signal, true up to 0. */
static tac_dim from_start(tac_streamer *s, const tac_signal *x)
{
    tac_is_one_signal(s, x);
    return tac_dim_sub(s->g, tac_read_tally(s, &x->clock->since_start, x->delay), x->delay);
}

/* The place of each frame of the block, given its first's. */
static tac_value places(tac_streamer *s, const tac_signal *x, tac_dim first)
{
    return tac_count_from(s->g, first, x->clock->count);
}

/* How many of them are negative. */
static tac_dim count_before(tac_streamer *s, const tac_signal *x, tac_dim first)
{
    return tac_dim_clamp(s->g, tac_dim_mul(s->g, first, -1), 0, x->clock->count);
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
    return not_negative(places(s, x, from_start(s, x)));
}

tac_value tac_mask_warm_up(tac_streamer *s, const tac_signal *x, tac_value fill)
{
    return x->delay > 0 ? overwrite(x, 0, count_before(s, x, from_start(s, x)), fill) : x->block;
}

/* The frames of the signal that have yet to come out when an input of this length ends. */
static tac_dim frames_owed(tac_streamer *s, const tac_signal *x, tac_dim input)
{
    tac_dim end = tac_dim_add(s->g, tac_size_for(s, x->length, input), x->delay);
    return tac_dim_sub(s->g, end, tac_total_of(s, x->clock, input));
}

/* The place of this block's first frame from the offline signal's end, true up to `beyond`, and far
 * back until the stream ends. It delays a signal that could run past an end not yet known. */
static tac_dim from_end(tac_streamer *s, tac_signal *x, int64_t beyond)
{
    tac_graph *g = s->g;
    int64_t period = tac_common_period(s, tac_period_of(s, x->length), x->clock->hop);
    int64_t base = tac_long_length(period), least = 0, most = 0;
    for (int64_t residue = 0; residue < period && tac_is_one_signal(s, x); residue++) {
        int64_t owed = frames_owed(s, x, base + residue);
        least = tac_min64(least, owed);
        most = tac_max64(most, owed);
    }
    if (least < 0)
        *x = tac_retime(s, *x, x->clock, x->delay - least);

    tac_dim owed = frames_owed(s, x, tac_dim_add(g, base, tac_end_residue(s, x->clock, period)));
    tac_dim flushed = tac_read_tally(s, &x->clock->since_end, most - least + beyond);
    tac_dim never = tac_dim_mul(g, tac_dim_sub(g, s->plan->ended, 1), TAC_MAX_ELEMENTS);
    tac_dim first = tac_dim_mul(g, s->plan->ended, tac_dim_sub(g, flushed, owed));
    return tac_dim_add(g, first, never);
}

/* The one value that a constant repeats, or none. */
static tac_value uniform_value(tac_value value)
{
    while (tac_node_of(value)->op == TAC_OP_BROADCAST)
        value = tac_operand(value, 0);
    tac_tensor data;
    if (!tac_known_data(value, &data) || tac_count_of(&data.shape) == 0)
        return TAC_NONE;
    size_t size = tac_dtype_size(data.dtype), bytes = (size_t)tac_count_of(&data.shape) * size;
    if (memcmp(data.data, (const char *)data.data + size, bytes - size) != 0)
        return TAC_NONE;
    return tac_constant(value.graph, tac_tensor_wrap(data.data, data.dtype, TAC_SCALAR));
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
    if (before > 0 && x.delay < 0 && fill.id != x.fill.id)
        x = tac_retime(s, x, x.clock, 0);
    if (after) {
        tac_dim first = from_end(s, &x, 0), left = count_before(s, &x, first);
        x.block = overwrite(&x, left, tac_dim_sub(s->g, x.clock->count, left), fill);
    }
    if (before > 0) {
        x.block = tac_mask_warm_up(s, &x, fill);
        x.delay -= before;
        x.fill = x.delay < 0 ? fill : TAC_NONE;
    }
    return x;
}

/* The frames of `part` at these positions, which are clamped to it. */
static tac_value frames_at(const tac_signal *x, tac_value part, tac_value positions)
{
    tac_value last = tac_scalar(positions, (double)(tac_dim_of(part, x->axis) - 1));
    return tac_gather(part, tac_clip(positions, tac_scalar(positions, 0), last), x->axis);
}

static tac_signal append(tac_streamer *s, tac_signal x, tac_value part, int64_t frames)
{
    tac_value fill = uniform_value(part);
    if (tac_is_given(fill))
        return tac_pad_signal(s, x, 0, true, fill);
    tac_dim first = from_end(s, &x, frames);
    tac_value positions = places(s, &x, first);
    x.block = tac_select(along_time(&x, not_negative(positions)), frames_at(&x, part, positions),
                         x.block);
    return x;
}

static tac_signal prepend(tac_streamer *s, tac_signal x, tac_value part, int64_t frames)
{
    tac_value fill = uniform_value(part);
    if (tac_is_given(fill))
        return tac_pad_signal(s, x, frames, false, fill);
    x = tac_retime(s, x, x.clock, tac_max64(x.delay, frames));
    tac_value positions = places(s, &x, from_start(s, &x));
    tac_value lead_in =
        frames_at(&x, part, tac_add(positions, tac_scalar(positions, (double)frames)));
    x.block = tac_select(along_time(&x, not_negative(positions)), x.block, lead_in);
    x.delay -= frames;
    return x;
}

tac_signal tac_surround_signal(tac_streamer *s, tac_signal x, tac_value before, tac_value after)
{
    const char *what = "the length of a part";
    int64_t front = tac_is_given(before) ? tac_steady_size(s, tac_dim_of(before, x.axis), what) : 0;
    int64_t back = tac_is_given(after) ? tac_steady_size(s, tac_dim_of(after, x.axis), what) : 0;
    if (back > 0)
        x = append(s, x, after, back);
    return front > 0 ? prepend(s, x, before, front) : x;
}
