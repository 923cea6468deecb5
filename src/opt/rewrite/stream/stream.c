/* Rewrites a graph for whole signals as one for a block: the walk, and the ports. */
#include "opt/rewrite/stream/stream.h"

enum { WORK_LIMIT = 1 << 27 };

/* A state that is updated from the signal is the author's own cache of its past. The stream keeps
 * that past itself, so the state is left to give its initial value, as it does offline. */
static void retire_caches(tac_streamer *s)
{
    tac_graph *g = s->g;
    bool *from_signal = tac_graph_take(g, g->node_count, sizeof *from_signal);
    for (tac_id id = 1; from_signal && id < g->node_count; id++) {
        const tac_node *node = &g->nodes[id];
        from_signal[id] = tac_time_axis_of(s, &node->shape, 0) >= 0;
        for (uint32_t i = 0; i < node->input_count && node->op != TAC_OP_EACH_FRAME; i++)
            from_signal[id] |= from_signal[node->inputs[i]];
    }
    for (size_t i = 0; from_signal && i < g->states.count; i++) {
        tac_port *state = &g->states.items[i];
        if (from_signal[state->next]) {
            s->signals[state->node] =
                (tac_signal){.block = tac_value_at(g, state->initial), .from_cache = true};
            state->next = 0;
        }
    }
}

static tac_signal stream_input(tac_streamer *s)
{
    tac_node node = s->node;
    if (tac_size_of(&s->g->sizes, node.shape.dims[s->axis])->kind != TAC_DIM_SYMBOL)
        return tac_cannot_stream(s,
                                 "its length is %s, but every input along time must have the "
                                 "same number of frames.",
                                 tac_show_dim(s->g, node.shape.dims[s->axis]));
    node.shape.dims[s->axis] = s->plan->block;
    return (tac_signal){
        .block = tac_add_node(s->g, &node), .clock = s->input_clock, .sequences = 1};
}

/* Whether an attribute, such as an iota's start, holds the length. */
static bool counts_length(tac_streamer *s)
{
    const tac_signal *cut = s->node.op == TAC_OP_SLICE ? &s->signals[s->node.inputs[0]] : NULL;
    int axis = cut && cut->clock ? cut->axis : s->axis;
    for (const tac_attribute *a = tac_attributes_of(s->node.op); a->name; a++) {
        tac_shape dims =
            a->type == TAC_ATTRIBUTE_DIM ? tac_attribute_dims(&s->node, a->name) : TAC_SCALAR;
        /* Along time, the operator's own rule sees to it. */
        int own =
            s->node.op == TAC_OP_IOTA || axis < 0 ? -1 : axis - (s->node.shape.rank - dims.rank);
        for (int i = 0; i < dims.rank; i++)
            if (i != own && tac_period_of(s, dims.dims[i]))
                return true;
    }
    return false;
}

static tac_signal stream_timeless(tac_streamer *s, const tac_signal *operands)
{
    tac_signal result = {.block = tac_value_at(s->g, s->id)};
    tac_value *blocks = tac_graph_take(s->g, s->node.input_count, sizeof *blocks);
    bool changed = false;
    for (uint32_t i = 0; blocks && i < s->node.input_count; i++) {
        blocks[i] = operands[i].block;
        changed |= blocks[i].id != s->node.inputs[i];
        result.is_frame |= operands[i].is_frame;
        result.from_cache |= operands[i].from_cache;
        result.ready = tac_max64(result.ready, operands[i].ready);
        result.overdue = tac_max64(result.overdue, operands[i].overdue);
    }
    if (changed)
        result.block = tac_fold(tac_rebuild(s->g, &s->node, blocks, s->node.input_count));
    return result;
}

static tac_signal refuse_cache(tac_streamer *s)
{
    return tac_cannot_stream(s, "it reads a state that is updated once a call from the signal, so "
                                "its result would depend on the block size. Use tac_each_frame, or "
                                "compile without `streaming`.");
}

/* Whether the current node's rule would wait for this operand, if it is an excerpt. */
static bool can_wait_for(tac_streamer *s, const tac_signal *operand)
{
    tac_op op = s->node.op;
    if (operand->clock || op == TAC_OP_CONCAT || op == TAC_OP_SLICE_ASSIGN)
        return true;
    if (operand->overdue)
        tac_refuse_last_frames(s);
    else if (operand->ready && !tac_op_is_elementwise(op) && op != TAC_OP_BROADCAST &&
             op != TAC_OP_IIR && !tac_op_is(op, TAC_OF_LOOP))
        tac_cannot_stream(s,
                          "a signal's first frames can only be put beside a signal, combined with "
                          "one element by element, or given to a loop or a filter. Run offline.");
    return tac_ok(s->g);
}

/* Whether the current node takes that operand as what came before the signal. */
static bool starts_signal(const tac_streamer *s, uint32_t operand)
{
    switch (s->node.op) {
    case TAC_OP_RECURRENT:
        return operand == TAC_RECURRENT_INITIAL && s->axis == 0;
    case TAC_OP_IIR:
        return operand == TAC_IIR_INITIAL && s->axis == s->node.attrs.iir.axis;
    default:
        return s->node.op == TAC_OP_LOOP_CARRY || (s->node.op == TAC_OP_CONCAT && operand == 0);
    }
}

static tac_signal stream_timed(tac_streamer *s, tac_signal *operands)
{
    const tac_node *node = &s->node;
    if (node->op == TAC_OP_INPUT)
        return stream_input(s);
    for (uint32_t i = 0; i < node->input_count; i++)
        if (!can_wait_for(s, &operands[i]))
            return operands[i];
    if (node->op == TAC_OP_JOIN_FRAMES)
        return operands->from_cache ? refuse_cache(s) : tac_stream_join_frames(s, operands[0]);
    for (uint32_t i = 0; i < node->input_count; i++) {
        if (operands[i].from_cache && !starts_signal(s, i))
            return refuse_cache(s);
        if (operands[i].is_frame)
            return tac_cannot_stream(s, "it mixes one frame with a whole signal. Pass the frame "
                                        "through tac_join_frames first.");
    }
    return s->nesting.loops[s->id] ? tac_stream_loop_part(s, operands)
                                   : tac_stream_node(s, operands);
}

static tac_signal stream_one(tac_streamer *s)
{
    const tac_node *node = &s->node;
    tac_signal *operands = tac_graph_scratch(s->g, node->input_count, sizeof *operands),
               result = {0};
    bool timed = s->axis >= 0 || node->op == TAC_OP_JOIN_FRAMES;
    for (uint32_t i = 0; operands && i < node->input_count; i++) {
        operands[i] = s->signals[node->inputs[i]];
        timed |= operands[i].clock != NULL;
    }

    if (s->axis >= 0 && tac_time_axis_of(s, &node->shape, s->axis + 1) >= 0)
        tac_cannot_stream(s,
                          "%s, with time on two axes. Attention streams if its mask leaves each "
                          "frame a window of fixed width. Otherwise, run offline.",
                          tac_show(tac_value_at(s->g, s->id)));
    else if (counts_length(s))
        tac_cannot_stream(s, "it uses the signal's length or end, which a stream does not have. "
                             "Leave it out of the outputs, or run offline.");
    else if (operands && node->op == TAC_OP_EACH_FRAME)
        result = tac_stream_each_frame(s, operands[0]);
    else if (operands)
        result = timed ? stream_timed(s, operands) : stream_timeless(s, operands);
    tac_release(&s->g->pool.allocator, operands);
    return result;
}

static void stream_nodes(tac_streamer *s, tac_id end)
{
    uint32_t *uses = tac_graph_take(s->g, end, sizeof *uses);
    if (!uses || tac_find_nesting(s->g, &s->g->pool, &s->nesting, &s->g->error) != TAC_OK)
        return;
    tac_count_uses(s->g, uses);
    tac_find_unread_frames(s, uses, end);
    for (uint32_t place = 0; place < s->nesting.count && tac_ok(s->g); place++) {
        tac_id id = s->nesting.order[place];
        if (s->signals[id].from_cache)
            continue;
        tac_set_current_node(s, id);
        s->axis = tac_time_axis_of(s, &s->node.shape, 0);
        tac_signal *signal = &s->signals[id];
        *signal = s->node.op == TAC_OP_LOOP ? tac_stream_loop(s, place) : stream_one(s);
        if (!signal->clock || !tac_ok(s->g))
            continue;
        signal->axis = s->axis;
        signal->length = s->node.shape.dims[s->axis];
        if (!tac_keeps_pace(s, signal->length, signal->clock, signal->sequences))
            tac_cannot_stream(s,
                              "its length is %s, which does not keep pace with its input. Crop "
                              "or pad time only by fixed counts.",
                              tac_show_dim(s->g, signal->length));
        else if (tac_abs64(signal->delay) > INT32_MAX ||
                 (signal->memory > TAC_MAX_ELEMENTS && signal->memory != TAC_FOREVER))
            tac_cannot_stream(s, "its latency or its tail is past the limit of a stream.");
    }
}

static int64_t period_of_clocks(const tac_streamer *s)
{
    int64_t period = 1;
    for (const tac_clock *clock = s->newest_clock; clock; clock = clock->older)
        period = tac_min64(period / tac_gcd(period, clock->hop) * clock->hop, TAC_LONGEST_PERIOD);
    return period;
}

static tac_stream_info describe(const tac_streamer *s, const tac_signal *x)
{
    tac_stream_info info = {
        .size = sizeof info, .time_axis = -1, .hop = 1, .period = period_of_clocks(s)};
    if (x->clock) {
        info.time_axis = x->axis;
        info.frames = x->clock->frames;
        info.hop = x->clock->hop;
        info.latency = x->delay;
        info.tail = x->memory == TAC_FOREVER ? TAC_FOREVER : tac_max64(x->memory - x->delay, 0);
    }
    return info;
}

/* By how much the offline signal is shorter than its rate would make it, for a long input of whole
 * periods. */
static int64_t shortfall_of(tac_streamer *s, const tac_signal *x)
{
    if (!x->clock || !tac_ok(s->g))
        return 0;
    int64_t period = tac_common_period(s, tac_period_of(s, x->length), x->clock->hop);
    int64_t input = tac_long_length(period);
    return input / x->clock->hop * x->clock->frames - tac_size_for(s, x->length, input);
}

/* An output at a whole multiple of the input's rate keeps in step with it, block for block. */
static tac_signal finish_output(tac_streamer *s, tac_id id)
{
    tac_signal x = s->signals[id];
    tac_set_current_node(s, id);
    if (x.is_frame)
        return tac_cannot_stream(s, "an output is one frame. Pass it through tac_join_frames.");
    if (x.from_cache)
        return refuse_cache(s);
    if (!x.clock && (x.ready || x.overdue))
        return tac_cannot_stream(s, "an output has no time axis, but holds frames from the "
                                    "signal's start or end. Leave it out, or run offline.");
    if (!x.clock || !tac_is_one_signal(s, &x))
        return x;
    tac_clock *clock = x.clock;
    if (clock->frames % clock->hop == 0)
        clock = tac_scaled_clock(s, s->input_clock, clock->frames / clock->hop);
    x = tac_retime(s, x, clock, tac_least_delay(s, &x, clock));
    if (s->infinite_warm_up)
        x.block = tac_keep_warm_up_finite(s, &x);
    return x;
}

static void finish_ports(tac_streamer *s, size_t offline_states)
{
    tac_graph *g = s->g;
    tac_stream_info *info = tac_graph_take(g, g->outputs.count + g->inputs.count, sizeof *info);
    s->plan->arguments = info;
    for (size_t i = 0; i < g->outputs.count && info && tac_ok(g); i++) {
        tac_id offline = g->outputs.items[i].node;
        tac_signal output = finish_output(s, offline);
        g->outputs.items[i].node = output.block.id;
        *info = describe(s, &output);
        info->shortfall = shortfall_of(s, &s->signals[offline]);
        info++;
    }
    for (size_t i = 0; i < g->inputs.count && info && tac_ok(g); i++) {
        tac_signal input = s->signals[g->inputs.items[i].node];
        while (tac_node_of(input.block)->op != TAC_OP_INPUT) /* It has been masked. */
            input.block = tac_operand(input.block, 0);
        g->inputs.items[i].node = input.block.id;
        *info++ = describe(s, &input);
    }
    for (size_t i = 0; i < offline_states && tac_ok(g); i++) {
        tac_id *next = &g->states.items[i].next;
        tac_set_current_node(s, *next);
        if (s->signals[*next].from_cache)
            refuse_cache(s);
        *next = s->signals[*next].block.id;
    }
}

static bool find_time(tac_streamer *s, size_t input, int axis)
{
    tac_graph *g = s->g;
    tac_value signal = tac_value_at(g, g->inputs.items[input].node);
    int rank = tac_shape_of(signal).rank;
    tac_dim time = axis >= -rank && axis < rank ? tac_dim_of(signal, axis) : 0;
    const tac_size *size = tac_size_of(&g->sizes, time);
    if (!size || size->kind != TAC_DIM_SYMBOL) {
        tac_fail(g, TAC_ERR_ARGUMENT,
                 "cannot stream along axis %d: %s, and time must be an axis of flexible size. "
                 "Declare it TAC_UPTO(the longest block), or set `time_axis`.",
                 axis, tac_show(signal));
        return false;
    }
    tac_size symbol = *size;
    if (!tac_find_lengths(s, time))
        return false;
    s->plan->block = tac_dim_new(g, symbol.name,
                                 symbol.bound == TAC_UNBOUNDED ? TAC_ANY : TAC_UPTO(symbol.bound));
    tac_start_clocks(s);
    return tac_ok(g);
}

size_t tac_make_streaming(tac_graph *g, size_t input, int axis, bool simplifies,
                          const tac_kernel *fft_conv, tac_stream_plan *plan)
{
    *plan = (tac_stream_plan){0};
    tac_streamer s = {.g = g, .plan = plan, .fft_conv = fft_conv, .work_left = WORK_LIMIT};
    if (tac_ok(g) && find_time(&s, input, axis))
        tac_prepare_stream(&s, simplifies);
    tac_id end = g->node_count;
    size_t offline_states = g->states.count, histories = 0;
    s.signals = tac_graph_scratch(g, end, sizeof *s.signals);
    if (s.signals && tac_ok(g)) {
        const char *label = g->label;
        retire_caches(&s);
        stream_nodes(&s, end);
        tac_find_frame_states(&s, end, offline_states);
        tac_stop_counting_calls(&s, end, offline_states);
        finish_ports(&s, offline_states);
        tac_finish_clocks(&s);
        tac_graph_sweep(g);
        g->label = label;
    }
    tac_release(&g->pool.allocator, s.signals);
    for (tac_id id = 1; id < g->node_count; id++)
        histories += g->nodes[id].op == TAC_OP_HISTORY;
    return histories + g->states.count - offline_states;
}
