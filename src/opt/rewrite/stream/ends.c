/* The ends of a signal: excerpts taken from them, what is put before and after them, and
 * assignments that stop short of them. */
#include "graph/compose/compose.h"
#include "opt/rewrite/stream/stream.h"

/* A state that holds the last `frames` frames before a boundary. `first` is the place of this
 * block's first frame from there. */
static tac_value hold_frames(tac_streamer *s, const tac_signal *x, tac_dim first, int64_t frames)
{
    tac_graph *g = s->g;
    tac_shape shape = tac_shape_of(x->block);
    shape.dims[x->axis] = frames;
    tac_value held = tac_new_state(s, tac_broadcast(tac_scalar(x->block, 0), shape));
    tac_dim end = tac_count_before(s, x, first), fresh = tac_dim_min(g, end, frames);
    tac_axis_range latest = {tac_dim_sub(g, end, fresh), fresh, 1};
    tac_value joined =
        tac_concat(TAC_VALUES(held, tac_sliced_along(x->block, x->axis, latest)), x->axis);
    tac_value next = tac_sliced_along(joined, x->axis, (tac_axis_range){fresh, frames, 1});
    tac_state_update(held, next);
    return next;
}

tac_signal tac_take_excerpt(tac_streamer *s, tac_signal x, tac_axis_range range)
{
    tac_graph *g = s->g;
    int64_t frames = tac_max64(range.count - 1, 0) * tac_abs64(range.step) + 1;
    tac_dim end = tac_dim_add(g, range.start, range.step < 0 ? 1 : frames);
    if (!tac_dim_is_fixed(range.count) || tac_max64(frames, end) > TAC_LONGEST_REACH ||
        (!tac_dim_is_fixed(end) && !tac_keeps_pace(s, end, x.clock, 1)))
        return tac_cannot_stream(s, "a stream can keep only a fixed number of frames, near the "
                                    "signal's start or its end.");
    x = tac_settle(s, x);
    tac_signal excerpt = {0};
    tac_dim first;
    if (tac_dim_is_fixed(end)) {
        first = tac_from_start(s, &x, end);
        excerpt.ready = tac_input_for(x.clock, x.delay + end);
    } else {
        x.length = end;
        first = tac_from_end(s, &x, 0, 0);
        excerpt.overdue = tac_last_frame_overdue(s, &x);
    }
    range.start = range.step < 0 ? frames - 1 : 0;
    excerpt.block = tac_sliced_along(hold_frames(s, &x, first, frames), x.axis, range);
    return excerpt;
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

/* x with a part that does not run along time in the box, which starts a fixed way from its start or
 * from its end. */
static tac_signal paste_part(tac_streamer *s, tac_signal x, tac_box box, const tac_signal *part)
{
    tac_axis_range range = box.ranges[x.axis];
    tac_dim first;
    x = tac_settle(s, x);
    if (!tac_dim_is_fixed(range.start)) {
        x.length = range.start;
        first = tac_from_end(s, &x, range.count, part->overdue);
        x.memory = part->ready ? TAC_FOREVER : x.memory;
    } else if (part->overdue) {
        return tac_refuse_last_frames(s);
    } else {
        int64_t delay = tac_least_delay(s, part, x.clock) - range.start;
        x = tac_retime(s, x, x.clock, tac_max64(x.delay, delay));
        x.memory = tac_max64(x.memory, part->ready ? x.delay + range.start + range.count : 0);
        first = tac_from_start(s, &x, range.start + range.count);
        first = tac_dim_add(s->g, first, range.count);
    }
    x.block = tac_paste(x.block, box, x.axis, part->block, first);
    return x;
}

tac_signal tac_append_part(tac_streamer *s, tac_signal x, tac_signal part)
{
    if (!tac_ok(s->g) || tac_dim_of(part.block, x.axis) == 0)
        return x;
    tac_value fill = uniform_value(part.block);
    if (tac_is_given(fill))
        return tac_pad_signal(s, x, 0, true, fill);
    tac_dim first = tac_from_end(s, &x, tac_dim_of(part.block, x.axis), part.overdue);
    x.block = tac_paste(x.block, tac_whole_box(x.block), x.axis, part.block, first);
    x.memory = part.ready ? TAC_FOREVER : x.memory;
    return x;
}

tac_signal tac_prepend_part(tac_streamer *s, tac_signal x, tac_signal part)
{
    int64_t frames = tac_dim_of(part.block, x.axis);
    if (!tac_ok(s->g) || frames == 0)
        return x;
    tac_value fill = uniform_value(part.block);
    if (tac_is_given(fill))
        return tac_pad_signal(s, x, frames, false, fill);
    if (part.overdue)
        return tac_refuse_last_frames(s);
    x = tac_settle(s, x);
    x.memory = tac_max64(x.memory, part.ready ? x.delay : 0);
    x.delay -= frames;
    x.lead_in = part.block;
    x.ready = part.ready;
    return x;
}

/* The padding for one end of x, whose outermost frame is `edge`. `inward` is 1 or -1. */
static tac_signal border(tac_streamer *s, tac_signal x, tac_pad_mode mode, int64_t frames,
                         tac_dim edge, int inward)
{
    int64_t skipped = mode == TAC_PAD_REFLECT, count = mode == TAC_PAD_EDGE ? 1 : frames;
    tac_dim last = tac_dim_add(s->g, edge, inward > 0 ? skipped + count - 1 : -skipped);
    tac_signal part = tac_take_excerpt(s, x, (tac_axis_range){last, count, -1});
    tac_shape shape = tac_shape_of(part.block);
    shape.dims[x.axis] = frames;
    part.block = tac_broadcast(part.block, shape);
    return part;
}

tac_signal tac_pad_with_own_frames(tac_streamer *s, tac_signal x, tac_pad_mode mode, int64_t before,
                                   int64_t after)
{
    if (before == 0 && after == 0)
        return x;
    if (mode == TAC_PAD_WRAP && before > 0)
        return tac_refuse_last_frames(s);
    x = tac_settle(s, x);
    tac_signal padded = x;
    if (after > 0) {
        tac_signal part = mode == TAC_PAD_WRAP
                              ? tac_take_excerpt(s, x, (tac_axis_range){0, after, 1})
                              : border(s, x, mode, after, tac_dim_sub(s->g, x.length, 1), -1);
        part.overdue = 0; /* A signal's own last frames are never late for it. */
        padded = tac_append_part(s, x, part);
    }
    return before > 0 ? tac_prepend_part(s, padded, border(s, x, mode, before, 0, 1)) : padded;
}

/* The block of `to` with a range of its frames, and the box on other axes, taken from `from`. */
static tac_value copy_frames(tac_value to, tac_box box, tac_value from, int axis,
                             tac_axis_range range)
{
    box.ranges[axis] = range;
    if (!tac_cut_axes(to, &box))
        return from;
    return tac_assigned(to, &box, tac_sliced_along(from, axis, range), tac_reshaped);
}

/* The update is put on the target's clock, each frame at its place, and written throughout. The
 * target's own frames then go back outside the range, which takes no work in a steady stream. */
static tac_signal assign_signal(tac_streamer *s, tac_signal x, tac_box box, tac_signal update)
{
    tac_graph *g = s->g;
    tac_axis_range range = box.ranges[x.axis];
    int64_t start = tac_steady_size(s, range.start, "its start along time");
    update = tac_speed_up(s, tac_settle(s, update), range.step);
    update.block = tac_repeat(update.block, x.axis, range.step, TAC_REPEAT_EACH);
    update.delay -= start;
    update.length = tac_dim_add(g, start, tac_dim_mul(g, range.count, range.step));
    bool stops_early = !tac_proven_at_most(g, x.length, update.length);

    tac_signal both[] = {x, update}, result = tac_align_signals(s, both, 2);
    update = both[1];
    tac_dim from_end = stops_early ? tac_from_end(s, &update, 0, 0) : 0;
    x = tac_retime(s, result, update.clock, update.delay);
    result = x;
    result.block = copy_frames(x.block, box, update.block, x.axis,
                               tac_every_nth_frame(s, &x, start, range.step));

    box = tac_whole_box(x.block);
    if (start >= range.step) {
        tac_dim early = tac_count_before(s, &x, tac_from_start(s, &x, start));
        result.block =
            copy_frames(result.block, box, x.block, x.axis, (tac_axis_range){0, early, 1});
    }
    if (stops_early) {
        tac_dim left = tac_count_before(s, &x, from_end);
        result.block = copy_frames(result.block, box, x.block, x.axis,
                                   (tac_axis_range){left, tac_dim_sub(g, x.clock->count, left), 1});
    }
    return result;
}

tac_signal tac_assign_along_time(tac_streamer *s, tac_signal x, tac_signal update)
{
    tac_box box = tac_box_of(tac_value_at(s->g, s->id));
    tac_axis_range range = box.ranges[x.axis];
    if (range.step < 0)
        return tac_cannot_stream(s, "it reverses time. Go forward only, or run offline.");
    if (!tac_is_one_signal(s, &x))
        return x;
    if (update.clock)
        return assign_signal(s, x, box, update);
    if (range.step > 1 || range.count < 0 || range.start > TAC_LONGEST_REACH ||
        (range.start < 0 && !tac_keeps_pace(s, range.start, x.clock, 1)))
        return tac_cannot_stream(s, "a fixed number of frames can be assigned only side by side, "
                                    "near the signal's start or its end.");
    return paste_part(s, x, box, &update);
}
