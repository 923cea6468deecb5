/* What each operator becomes in a stream. */
#include "opt/rewrite/stream/stream.h"

static const char *const ACROSS_TIME = "Use a pooling window, or run offline.";

/* The node as it is, on blocks. */
static tac_value on_blocks(tac_streamer *s, tac_node node, const tac_signal *operands,
                           const tac_signal *timing)
{
    tac_value *blocks = tac_graph_take(s->g, node.input_count, sizeof *blocks);
    if (!tac_ok(s->g))
        return tac_value_at(s->g, 0);
    for (uint32_t i = 0; i < node.input_count; i++)
        blocks[i] = operands[i].block;
    node.shape.dims[s->axis] = tac_dim_mul(s->g, timing->clock->count, timing->sequences);
    return tac_rebuild(s->g, &node, blocks, node.input_count);
}

/* For an operator that makes each frame from the same frame of its operands. */
static tac_signal stream_by_frame(tac_streamer *s, tac_signal *operands)
{
    tac_signal result = tac_align_signals(s, operands, s->node.input_count);
    result.block = on_blocks(s, s->node, operands, &result);
    return result;
}

/* For a view, under which padding that has not been made yet stays as it is. */
static tac_signal stream_view(tac_streamer *s, tac_signal *operands)
{
    tac_signal x = operands[0];
    x.block = on_blocks(s, s->node, &x, &x);
    if (tac_is_given(x.lead_in))
        x.lead_in = tac_rebuild(s->g, &s->node, &x.lead_in, 1);
    return x;
}

static tac_signal stream_by_element(tac_streamer *s, tac_signal *operands)
{
    for (uint32_t i = 0; i < s->node.input_count; i++) {
        tac_shape shape = tac_shape_of(operands[i].block);
        int axis = s->axis - (s->node.shape.rank - shape.rank);
        if (operands[i].clock ? operands[i].axis != axis : axis >= 0 && shape.dims[axis] != 1)
            return tac_cannot_stream(s,
                                     "%s, which neither has size 1 along time nor shares the "
                                     "input's time axis. Give inputs one size from tac_dim_new.",
                                     tac_show(tac_input_of(s->g, &s->node, i)));
    }
    tac_signal result = stream_by_frame(s, operands);
    s->infinite_warm_up |= s->node.op == TAC_OP_DIV && operands[1].clock && result.delay > 0;
    return result;
}

/* For an operator whose operands line up axis by axis, and whose own axes are not time. */
static tac_signal stream_across(tac_streamer *s, tac_signal *operands)
{
    for (uint32_t i = 0; i < s->node.input_count; i++)
        if (!operands[i].clock || operands[i].axis != s->axis)
            return tac_cannot_stream(s, "%s, which must run along time as the result does.",
                                     tac_show(tac_input_of(s->g, &s->node, i)));
    return stream_by_frame(s, operands);
}

static tac_signal refuse_along_time(tac_streamer *s, int axis)
{
    if (tac_op_is(s->node.op, TAC_INDEXES))
        return tac_cannot_stream(s, "its indices along time are not evenly spaced, may be out of "
                                    "range, or depend on data. Run offline.");
    return tac_cannot_stream(s, "it %s over axis %d, which is time. %s",
                             s->node.op == TAC_OP_REDUCE ? "reduces" : "works", axis, ACROSS_TIME);
}

static tac_signal stream_source(tac_streamer *s, const tac_signal *operands)
{
    tac_node node = s->node;
    if (node.op == TAC_OP_RANDOM)
        return tac_stream_random(s, tac_timing_for(s, node.shape.dims[s->axis]));
    bool repeats = node.op == TAC_OP_BROADCAST;
    if (repeats) {
        tac_shape shape = tac_shape_of(operands[0].block);
        int axis = s->axis - (node.shape.rank - shape.rank);
        repeats = axis < 0 || shape.dims[axis] == 1;
    }
    if (!repeats && node.op != TAC_OP_IOTA)
        return tac_cannot_stream(s, "it takes its size from the signal's whole length, which a "
                                    "stream does not have. Run offline.");

    tac_signal result = tac_timing_for(s, node.shape.dims[s->axis]);
    if (repeats && operands->ready) {
        result.delay = tac_max64(result.delay, tac_least_delay(s, operands, result.clock));
        result.memory = TAC_FOREVER;
    }
    if (node.op == TAC_OP_IOTA && tac_is_one_signal(s, &result)) {
        tac_dim elapsed = tac_read_tally(s, &result.clock->since_start, (int64_t)1 << 56);
        node.attrs.start =
            tac_dim_add(s->g, node.attrs.start, tac_dim_sub(s->g, elapsed, result.delay));
    }
    result.block = on_blocks(s, node, operands, &result);
    return result;
}

static tac_signal stream_pad(tac_streamer *s, tac_signal *operands)
{
    tac_node node = s->node;
    tac_pad_attrs *pad = &node.attrs.pad;
    tac_signal x = operands[0];
    tac_dim before = pad->before[x.axis], after = pad->after[x.axis];
    pad->before[x.axis] = pad->after[x.axis] = 0;

    bool pads_frames = false;
    for (int axis = 0; axis < node.shape.rank; axis++)
        pads_frames |= pad->before[axis] != 0 || pad->after[axis] != 0;
    if (pads_frames) {
        x = tac_align_signals(s, operands, 1);
        x.block = on_blocks(s, node, operands, &x);
    }
    int64_t front = tac_steady_size(s, before, "its padding");
    bool reads_back = tac_reads_padding(s, after);
    if (pad->mode == TAC_PAD_CONSTANT)
        return tac_pad_signal(s, x, front, reads_back, operands[1].block);
    return tac_pad_with_own_frames(s, x, pad->mode, front,
                                   reads_back ? tac_greatest_size(s, after) : 0);
}

/* The parts from `first` up to `end` as one. */
static tac_signal join_parts(tac_streamer *s, const tac_signal *parts, uint32_t first, uint32_t end)
{
    tac_signal joined = {0};
    tac_value *blocks = tac_graph_take(s->g, end - first, sizeof *blocks);
    for (uint32_t i = first; blocks && i < end; i++) {
        if (parts[i].clock)
            tac_cannot_stream(s, "it joins two signals end to end, and the first never ends.");
        blocks[i - first] = parts[i].block;
        joined.ready = tac_max64(joined.ready, parts[i].ready);
        joined.overdue = tac_max64(joined.overdue, parts[i].overdue);
    }
    if (!blocks || !tac_ok(s->g))
        return (tac_signal){.block = tac_value_at(s->g, 0)};
    joined.block = end - first == 1 ? blocks[0] : tac_concat(blocks, end - first, s->axis);
    tac_steady_size(s, tac_dim_of(joined.block, s->axis), "the length of a part");
    return joined;
}

static tac_signal stream_concat(tac_streamer *s, tac_signal *parts)
{
    if (s->node.attrs.axis != s->axis)
        return stream_across(s, parts);
    uint32_t at = 0, count = s->node.input_count;
    while (!parts[at].clock)
        at++;
    tac_signal x = parts[at];
    if (at + 1 < count)
        x = tac_append_part(s, x, join_parts(s, parts, at + 1, count));
    return at > 0 ? tac_prepend_part(s, x, join_parts(s, parts, 0, at)) : x;
}

static tac_signal stream_slice(tac_streamer *s, tac_signal *operands)
{
    tac_signal x = operands[0];
    tac_box box = tac_box_of(tac_value_at(s->g, s->id));
    tac_axis_range range = box.ranges[x.axis];
    box.ranges[x.axis] = tac_whole_range(tac_dim_of(x.block, x.axis));
    x.block = tac_sliced(x.block, &box);
    if (tac_is_given(x.lead_in)) {
        box.ranges[x.axis] = tac_whole_range(tac_dim_of(x.lead_in, x.axis));
        x.lead_in = tac_sliced(x.lead_in, &box);
    }
    return s->axis == x.axis ? tac_slice_time(s, x, range) : tac_take_excerpt(s, x, range);
}

static tac_signal stream_slice_assign(tac_streamer *s, tac_signal *operands)
{
    const tac_slice_attrs *slice = &s->node.attrs.slice;
    bool is_whole = slice->start[s->axis] == 0 && slice->step[s->axis] == 1 &&
                    operands[0].length == operands[1].length;
    if (is_whole || !operands[0].clock || (operands[1].clock && operands[1].axis != s->axis))
        return stream_across(s, operands);
    return tac_assign_along_time(s, operands[0], operands[1]);
}

static tac_signal stream_matmul(tac_streamer *s, tac_signal *sides)
{
    for (int side = 0; side < 2; side++)
        if (sides[side].clock &&
            sides[side].axis == tac_shape_of(sides[side].block).rank - 1 - side)
            return tac_cannot_stream(s, "it sums over time. %s", ACROSS_TIME);
    return s->axis < s->node.shape.rank - 2 ? stream_by_element(s, sides)
                                            : stream_by_frame(s, sides);
}

static tac_signal stream_window(tac_streamer *s, tac_signal *operands)
{
    bool is_conv = s->node.op == TAC_OP_CONV;
    if (is_conv && (operands[1].clock || operands[0].axis == 1))
        return tac_cannot_stream(s, "time is its channels, or an axis of its filter.");
    if (operands[0].axis < 2)
        return stream_by_frame(s, operands);
    return tac_stream_window(s, operands[0], is_conv ? operands[1].block : TAC_NONE);
}

/* The total so far goes in front of each block. An offline scan carries floats in double, so this
 * does too, and gives the same bits at any block size. */
static tac_signal stream_scan(tac_streamer *s, tac_signal *operands)
{
    if (!tac_works_along(&s->node, operands->axis))
        return stream_by_frame(s, operands);
    tac_signal x = tac_align_signals(s, operands, 1);
    if (!tac_is_one_signal(s, &x))
        return x;
    tac_dtype dtype = s->node.dtype;
    bool widens = tac_is_vector_float(dtype);
    double identity = s->node.attrs.reduce.combine == TAC_OP_MUL;
    tac_value frames = tac_mask_warm_up(s, &x, tac_scalar(x.block, identity));
    frames = widens ? tac_cast(frames, TAC_F64) : frames;

    tac_shape one_frame = tac_shape_of(frames);
    one_frame.dims[x.axis] = 1;
    tac_value carried = tac_new_state(s, tac_broadcast(tac_scalar(frames, identity), one_frame));
    tac_value joined = tac_concat(TAC_VALUES(carried, frames), x.axis);
    tac_value totals = tac_rebuild(s->g, &s->node, &joined, 1);
    tac_state_update(carried, tac_narrow(totals, x.axis, x.clock->count, 1));

    totals = tac_narrow(totals, x.axis, 1, x.clock->count);
    x.block = widens ? tac_cast(totals, dtype) : totals;
    x.memory = TAC_FOREVER;
    return x;
}

static tac_signal stream_recurrent(tac_streamer *s, tac_signal *given)
{
    tac_node node = s->node;
    tac_signal operands[TAC_RECURRENT_OPERANDS] = {0};
    memcpy(operands, given, node.input_count * sizeof *given);
    node.input_count = TAC_RECURRENT_OPERANDS;
    tac_signal *initial = &operands[TAC_RECURRENT_INITIAL],
               *active = &operands[TAC_RECURRENT_ACTIVE];
    if (!operands[TAC_RECURRENT_GATES].clock || (initial->clock != NULL) != (s->axis == 1) ||
        (tac_is_given(active->block) && !active->clock))
        return tac_cannot_stream(s, "its input, initial state and lengths disagree about time.");

    tac_signal result = tac_align_signals(s, operands, node.input_count);
    if (s->axis == 0 && tac_is_one_signal(s, &result)) {
        node.attrs.recurrent.carries_state = true;
        initial->block = tac_new_state(s, initial->block);
        result.memory = TAC_FOREVER;
        if (result.delay > 0) {
            tac_value begun = tac_broadcast(tac_unsqueeze(tac_has_begun(s, &result), TAC_AXES(1)),
                                            TAC_SHAPE(result.clock->count, node.shape.dims[1]));
            active->block = active->clock ? tac_and(active->block, begun) : begun;
        }
    }
    result.block = on_blocks(s, node, operands, &result);
    return result;
}

/* One along time has been rewritten; see resizing.c. */
static tac_signal stream_resize(tac_streamer *s, tac_signal *operands)
{
    return operands->clock ? stream_by_frame(s, operands) : stream_across(s, operands);
}

static tac_signal stream_iir(tac_streamer *s, tac_signal *operands)
{
    tac_node node = s->node;
    tac_iir_attrs *iir = &node.attrs.iir;
    for (int i = 0; i < TAC_IIR_OPERANDS; i++)
        if (operands[i].clock && operands[i].axis != s->axis + (i != TAC_IIR_X))
            return tac_cannot_stream(s, "its input and coefficients disagree about time.");

    tac_signal result = tac_align_signals(s, operands, node.input_count);
    if (s->axis == iir->axis && tac_is_one_signal(s, &result)) {
        tac_value *initial = &operands[TAC_IIR_INITIAL].block;
        tac_shape states = tac_shape_of(*initial);
        for (int axis = 0; axis < node.shape.rank; axis++)
            states.dims[axis + 1] = axis == iir->axis ? 1 : node.shape.dims[axis];
        *initial = tac_new_state(s, tac_broadcast(*initial, states));
        iir->carries_state = true;
        iir->skipped = tac_warm_up_frames(s, &result);
        result.memory = TAC_FOREVER;
    }
    result.block = on_blocks(s, node, operands, &result);
    return result;
}

static tac_signal stream_unfold(tac_streamer *s, tac_signal *x)
{
    return tac_works_along(&s->node, x->axis) ? tac_stream_unfold(s, *x) : stream_view(s, x);
}

static tac_signal stream_gather(tac_streamer *s, tac_signal *operands)
{
    if (operands->clock && tac_works_along(&s->node, operands->axis))
        return refuse_along_time(s, operands->axis);
    return stream_by_frame(s, operands);
}

/* For gather_nd and scatter_nd, whose indices are places on the axes after the batch's. */
static tac_signal stream_by_place(tac_streamer *s, tac_signal *operands)
{
    const tac_signal *x = &operands[0], *places = &operands[1];
    int first = s->node.attrs.index.axis, end = first + (int)tac_dim_of(places->block, -1);
    if (x->clock && x->axis >= first && x->axis < end)
        return refuse_along_time(s, x->axis);
    if (s->node.op == TAC_OP_SCATTER_ND && (places->clock || !x->clock || !operands[2].clock))
        return tac_cannot_stream(s,
                                 "its data and updates must run along time, and its indices not.");
    return stream_by_frame(s, operands);
}

/* Time may be an axis of the batch, the channels, or a side of the points. */
static tac_signal stream_sample(tac_streamer *s, tac_signal *operands)
{
    for (int i = 0; i < 2; i++) {
        int back = tac_rank_of(operands[i].block) - operands[i].axis;
        bool in_batch = back > (i == 1 && s->node.attrs.sample.by_matrix ? 2 : 3);
        bool lines_up = i == 0 ? back == 1 : back > 1 && !s->node.attrs.sample.by_matrix;
        if (operands[i].clock && !in_batch && !lines_up)
            return refuse_along_time(s, operands[i].axis);
    }
    return stream_by_frame(s, operands);
}

static tac_signal stream_never(tac_streamer *s, tac_signal *operands)
{
    (void)operands;
    return tac_cannot_stream(s, "this operator needs the whole signal. Run offline.");
}

/* The walk in stream.c sees to sources, loops, and the edges of tac_each_frame. */
#define stream_by_walk NULL
#define stream_reshape tac_stream_reshape
#define RULE(ID, name, least, most, types, traits, infer, evaluate, attributes, stream, lower)     \
    [TAC_OP_##ID] = stream_##stream,
typedef tac_signal rule(tac_streamer *s, tac_signal *operands);
static rule *const rules[TAC_OP_COUNT] = {TAC_OPERATORS(RULE)};

tac_signal tac_stream_node(tac_streamer *s, tac_signal *operands)
{
    const tac_signal *timed = NULL;
    for (uint32_t i = s->node.input_count; i-- > 0;)
        timed = operands[i].clock ? &operands[i] : timed;
    if (!timed)
        return stream_source(s, operands);

    if (rules[s->node.op] == stream_across && tac_works_along(&s->node, timed->axis))
        return refuse_along_time(s, timed->axis);
    if (s->axis < 0 && s->node.op != TAC_OP_SLICE)
        return tac_cannot_stream(s,
                                 "its result has no time axis, so it needs the whole signal, or "
                                 "one of a fixed length. %s",
                                 ACROSS_TIME);
    return rules[s->node.op](s, operands);
}
