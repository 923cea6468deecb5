/* Brings a network to the state in which it waits for the signal. */
#include "audio/network.h"
#include "base/numbers.h"

#include <math.h>

/* A model is at rest once its output is steady within a span, and from one span to the next. The
 * first bound is the looser, since rounding keeps some cells trembling for ever. */
enum { SPAN_FRAMES = 2048, LONGEST_SETTLING = 1 << 19 };
#define STEADY_WITHIN 1e-4
#define STEADY_BETWEEN 1e-6

typedef struct output_level {
    double least, greatest, mean;
} output_level;

/* A model of fixed size hears a whole number of hops. A failure is left for the rehearsal. */
static output_level play_silence(tac_network *network, int64_t frames)
{
    frames = tac_round_up(frames, network->hop);
    output_level level = {INFINITY, -INFINITY, 0};
    for (int64_t left = frames; left > 0; left -= network->most) {
        int64_t count = tac_min64(left, network->most);
        if (tac_network_call(network, count) != TAC_OK)
            return (output_level){NAN, NAN, NAN};
        for (int64_t i = 0; i < count; i++) {
            double sum = 0;
            for (int64_t c = 0; c < network->routing.output_channels; c++)
                sum += tac_plane(network->out, c)[i];
            level.least = fmin(level.least, sum);
            level.greatest = fmax(level.greatest, sum);
            level.mean += sum / (double)frames;
        }
    }
    return level;
}

static void settle(tac_network *network)
{
    if (network->out.channels > 0 && network->tail < LONGEST_SETTLING) {
        play_silence(network, network->latency + network->tail);
        return;
    }
    int64_t span = tac_round_up(SPAN_FRAMES, network->hop);
    double before = play_silence(network, network->latency + span).mean;
    for (int64_t played = span; played < LONGEST_SETTLING && isfinite(before); played += span) {
        output_level now = play_silence(network, span);
        double scale = fmax(1, fabs(now.mean));
        if (now.greatest - now.least <= STEADY_WITHIN * scale &&
            fabs(now.mean - before) <= STEADY_BETWEEN * scale)
            return;
        before = now.mean;
    }
}

/* Whether they are where compiling had them. */
static bool knobs_are_initial(const tac_network *network)
{
    for (size_t i = 0; i < network->knobs.count; i++) {
        const tac_knob *knob = &network->knobs.glides[i].knob;
        if (network->knobs.inputs[i] != (knob->name ? knob->initial : 0))
            return false;
    }
    return true;
}

void tac_prewarm_network(tac_network *network, const tac_play_options *options)
{
    const tac_playback *stated = &network->stated;
    int64_t frames = options->prewarm ? tac_max64(options->prewarm, 0)
                                      : tac_max64(stated->prewarm, stated->prewarmed);
    /* What the context heard when it was compiled counts only if the knobs are still there. */
    int64_t heard = knobs_are_initial(network) ? stated->prewarmed : 0;
    tac_clear_planes(network->in, network->most);
    tac_network_reset(network);
    play_silence(network, tac_max64(frames + network->history - heard, 0));
    if (stated->settles && !options->prewarm)
        settle(network);
    for (int64_t copy = 0; copy < network->routing.copies; copy++)
        tac_set_reset_point(network->copies[copy]);
}
