/* Stating what a host must know, and asking for it. */
#include "base/options.h"
#include "graph/calls/builder.h"

#include <math.h>

enum { LEAST_RATE = 1, GREATEST_RATE = 100000000, LONGEST_LOOK_AHEAD = 1 << 26 };

void tac_graph_playback(const tac_graph *g, tac_playback *playback)
{
    if (g)
        tac_write_info(playback, &g->stated.playback, sizeof g->stated.playback);
}

void tac_graph_set_sample_rate(tac_graph *g, double hz)
{
    tac_enter_graph(g, "set_sample_rate");
    if (hz != 0 && (hz < LEAST_RATE || hz > GREATEST_RATE))
        tac_refuse(g, TAC_ERR_ARGUMENT, "the sample rate is %g Hz, but must be from %d to %d.", hz,
                   LEAST_RATE, GREATEST_RATE);
    if (tac_ok(g)) {
        g->stated.playback.sample_rate = hz;
        g->stated.has_own_rate = hz > 0;
    }
    tac_leave(g, TAC_NONE);
}

/* NULL once the graph has failed. */
static const tac_port *input_named(tac_graph *g, const char *name)
{
    for (size_t i = 0; tac_ok(g) && name && i < g->inputs.count; i++)
        if (strcmp(g->inputs.items[i].name, name) == 0)
            return &g->inputs.items[i];
    tac_refuse(g, TAC_ERR_ARGUMENT, "the graph has no input named \"%s\".", name ? name : "");
    return NULL;
}

void tac_graph_set_time_axis(tac_graph *g, const char *input, int axis)
{
    tac_enter_graph(g, "set_time_axis");
    const tac_port *port = input_named(g, input);
    if (port && tac_resolve_axis(tac_value_at(g, port->node), &axis)) {
        g->stated.playback.time_input = port->name;
        g->stated.playback.time_axis = axis;
    }
    tac_leave(g, TAC_NONE);
}

void tac_graph_set_prewarm(tac_graph *g, int64_t frames, bool settles)
{
    tac_enter_graph(g, "set_prewarm");
    if (tac_check_range(g, "the number of frames", frames, 0, TAC_LONGEST_PREWARM)) {
        g->stated.playback.prewarm = frames;
        g->stated.playback.settles = settles;
    }
    tac_leave(g, TAC_NONE);
}

void tac_graph_set_look_ahead(tac_graph *g, int64_t frames)
{
    tac_enter_graph(g, "set_look_ahead");
    if (tac_check_range(g, "the number of frames", frames, 0, LONGEST_LOOK_AHEAD))
        g->stated.playback.look_ahead = frames;
    tac_leave(g, TAC_NONE);
}

void tac_graph_set_levels(tac_graph *g, double loudness_db, double input_level_dbu,
                          double output_level_dbu)
{
    tac_enter_graph(g, "set_levels");
    if (isinf(loudness_db) || isinf(input_level_dbu) || isinf(output_level_dbu))
        tac_refuse(g, TAC_ERR_ARGUMENT, "a level is infinite. Use NaN for one that is unknown.");
    if (tac_ok(g)) {
        g->stated.playback.loudness_db = loudness_db;
        g->stated.playback.input_level_dbu = input_level_dbu;
        g->stated.playback.output_level_dbu = output_level_dbu;
    }
    tac_leave(g, TAC_NONE);
}

static void put_knob(tac_graph *g, tac_knob knob)
{
    tac_playback *playback = &g->stated.playback;
    size_t at = 0;
    while (at < playback->knob_count && playback->knobs[at].name != knob.name)
        at++;
    tac_knob *knobs = (tac_knob *)playback->knobs;
    if (at == playback->knob_count)
        knobs = tac_graph_grow(g, knobs, playback->knob_count, sizeof *knobs);
    if (!knobs)
        return;
    knobs[at] = knob;
    playback->knobs = knobs;
    playback->knob_count += at == playback->knob_count;
}

void tac_graph_set_knob(tac_graph *g, tac_knob knob)
{
    tac_enter_graph(g, "set_knob");
    const tac_port *port = input_named(g, knob.name);
    if (!(isfinite(knob.initial) && knob.least <= knob.initial && knob.initial <= knob.greatest))
        tac_refuse(g, TAC_ERR_ARGUMENT, "the initial value is %g, but must be from %g to %g.",
                   (double)knob.initial, (double)knob.least, (double)knob.greatest);
    if (port && tac_check_type(tac_value_at(g, port->node), 1 << TAC_F32 | 1 << TAC_F16)) {
        knob.name = port->name;
        put_knob(g, knob);
    }
    tac_leave(g, TAC_NONE);
}
