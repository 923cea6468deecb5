/* What a caller inherits of what its callees state about playback. */
#include "graph/call_playback.h"

#include "graph/calls/builder.h"

#include <math.h>

/* Long enough for padding and rounding to vanish beside it; common strides divide it. */
#define LONG_SIGNAL (((int64_t)1 << 24) * 9 * 25 * 49)

static tac_value fed_to(const tac_graph *callee, const tac_value *inputs, const char *name)
{
    size_t index = 0;
    while (callee->inputs.items[index].name != name)
        index++;
    return inputs[index];
}

/* The input of which `value` is only another shape, or NULL. */
static const tac_port *input_behind(tac_value value)
{
    while (tac_node_of(value)->op == TAC_OP_RESHAPE || tac_node_of(value)->op == TAC_OP_BROADCAST)
        value = tac_operand(value, 0);
    const tac_ports *inputs = &value.graph->inputs;
    for (size_t i = 0; i < inputs->count; i++)
        if (inputs->items[i].node == value.id)
            return &inputs->items[i];
    return NULL;
}

static void inherit_knob(tac_graph *g, tac_knob knob, tac_value fed)
{
    const tac_port *input = input_behind(fed);
    if (!input)
        return;
    for (size_t i = 0; i < g->stated.playback.knob_count; i++)
        if (g->stated.playback.knobs[i].name == input->name)
            return;
    knob.name = input->name;
    tac_graph_set_knob(g, knob);
}

/* The flexible size `dim` where `symbol` is `length`, and any other symbol is 1. */
static int64_t size_at(tac_graph *g, tac_dim dim, tac_dim symbol, int64_t length)
{
    size_t count = tac_size_index(dim) + 1;
    int64_t *values = tac_graph_scratch(g, count, sizeof *values);
    if (!values)
        return 0;
    for (size_t i = 0; i < count; i++) {
        const tac_size *size = &g->sizes.items[i];
        if (size->kind == TAC_DIM_SYMBOL)
            values[i] = tac_size_at(i) == symbol ? length : 1;
        else
            values[i] = tac_size_apply(
                size->kind, tac_dim_is_fixed(size->a) ? size->a : values[tac_size_index(size->a)],
                tac_dim_is_fixed(size->b) ? size->b : values[tac_size_index(size->b)]);
    }
    int64_t result = values[count - 1];
    tac_release(&g->pool.allocator, values);
    return result;
}

/* How many frames `length` gains for each of `time`; 0 if it does not follow it. */
static double pace(tac_graph *g, tac_dim length, tac_dim time)
{
    if (tac_dim_is_fixed(length) || tac_dim_is_fixed(time))
        return length == time;
    return ((double)size_at(g, length, time, 2 * LONG_SIGNAL) -
            (double)size_at(g, length, time, LONG_SIGNAL)) /
           (double)LONG_SIGNAL;
}

/* Unless an input is fed as it is, time is the last axis of the first input that `fed` follows. */
static void inherit_time_axis(tac_graph *g, tac_value fed, int fed_axis)
{
    if (!g->stated.playback.time_input && tac_node_of(fed)->op == TAC_OP_INPUT)
        tac_graph_set_time_axis(g, input_behind(fed)->name, fed_axis);
    tac_dim length = tac_dim_of(fed, fed_axis);
    for (size_t i = 0; i < g->inputs.count && !g->stated.playback.time_input; i++) {
        const tac_port *input = &g->inputs.items[i];
        const tac_shape *shape = &g->nodes[input->node].shape;
        int axis = shape->rank - 1;
        while (axis >= 0 && pace(g, length, shape->dims[axis]) <= 0)
            axis--;
        if (axis >= 0)
            tac_graph_set_time_axis(g, input->name, axis);
    }
}

/* The callee's frames for each of the caller's: 2 if the caller oversamples around it. */
static double follow_time(tac_graph *g, const tac_graph *callee, const tac_value *inputs)
{
    const tac_playback *ours = &g->stated.playback, *theirs = &callee->stated.playback;
    if (!theirs->time_input)
        return 1;
    tac_value fed = fed_to(callee, inputs, theirs->time_input);
    tac_dim length = tac_dim_of(fed, theirs->time_axis);
    inherit_time_axis(g, fed, theirs->time_axis);
    for (size_t i = 0; i < g->inputs.count; i++) {
        const tac_port *input = &g->inputs.items[i];
        double ratio = input->name == ours->time_input
                           ? pace(g, length, g->nodes[input->node].shape.dims[ours->time_axis])
                           : 0;
        if (ratio > 0)
            return ratio;
    }
    return 1;
}

/* The furthest that any of `values` looks ahead through earlier calls. */
static int64_t look_ahead_of(tac_graph *g, const tac_value *values, size_t count)
{
    const tac_stated *stated = &g->stated;
    int64_t *frames =
        stated->look_ahead_count ? tac_graph_scratch(g, g->node_count, sizeof *frames) : NULL;
    if (!frames)
        return 0;
    for (size_t i = 0; i < stated->look_ahead_count; i++)
        frames[stated->look_aheads[i].node] = stated->look_aheads[i].frames;
    for (tac_id id = 1; id < g->node_count; id++)
        for (uint32_t i = 0; i < g->nodes[id].input_count; i++)
            frames[id] = tac_max64(frames[id], frames[g->nodes[id].inputs[i]]);
    int64_t furthest = 0;
    for (size_t i = 0; i < count; i++)
        furthest = tac_max64(furthest, frames[values[i].id]);
    tac_release(&g->pool.allocator, frames);
    return furthest;
}

/* Look-aheads add up in series, and not side by side. */
static void inherit_look_ahead(tac_graph *g, int64_t frames, const tac_graph *callee,
                               const tac_value *inputs, const tac_value *outputs)
{
    tac_stated *stated = &g->stated;
    frames += look_ahead_of(g, inputs, callee->inputs.count);
    tac_graph_set_look_ahead(g, tac_max64(stated->playback.look_ahead, frames));
    for (size_t i = 0; i < callee->outputs.count; i++) {
        tac_look_ahead *list =
            tac_graph_grow(g, stated->look_aheads, stated->look_ahead_count, sizeof *list);
        if (!list)
            return;
        list[stated->look_ahead_count++] = (tac_look_ahead){outputs[i].id, frames};
        stated->look_aheads = list;
    }
}

static int64_t callers_frames(int64_t frames, double ratio)
{
    return (int64_t)fmin(ceil((double)frames / ratio), (double)TAC_MAX_ELEMENTS);
}

static double first_known(double a, double b)
{
    return isnan(a) ? b : a;
}

void tac_inherit_playback(tac_graph *g, const tac_graph *callee, const tac_value *inputs,
                          const tac_value *outputs)
{
    tac_playback *ours = &g->stated.playback;
    const tac_playback *theirs = &callee->stated.playback;
    for (size_t i = 0; i < theirs->knob_count; i++)
        inherit_knob(g, theirs->knobs[i], fed_to(callee, inputs, theirs->knobs[i].name));

    double ratio = follow_time(g, callee, inputs), rate = theirs->sample_rate / ratio;
    if (rate != 0 && !g->stated.has_own_rate)
        ours->sample_rate = ours->sample_rate == 0 || ours->sample_rate == rate ? rate : NAN;

    /* Each model in a chain starts to warm up only when the one before it is done. */
    ours->prewarm =
        tac_min64(ours->prewarm + callers_frames(theirs->prewarm, ratio), TAC_LONGEST_PREWARM);
    ours->settles |= theirs->settles;
    if (theirs->look_ahead > 0)
        inherit_look_ahead(g, callers_frames(theirs->look_ahead, ratio), callee, inputs, outputs);

    /* A chain is fed as its first model is, and is as loud as its last. */
    ours->input_level_dbu = first_known(ours->input_level_dbu, theirs->input_level_dbu);
    ours->output_level_dbu = first_known(theirs->output_level_dbu, ours->output_level_dbu);
    ours->loudness_db = first_known(theirs->loudness_db, ours->loudness_db);
}
