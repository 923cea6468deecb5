#include "audio/routing.h"

#include "base/error.h"

#include <inttypes.h>

bool tac_can_mix(int64_t from, int64_t to)
{
    return from == to || from == 0 || to <= 1 || from == 1;
}

/* Those of the model's channels that are no key. */
static int64_t count_main_channels(const tac_model_ports *ports, const tac_host *host,
                                   int64_t taken, int64_t given)
{
    const tac_model_port *first = ports->at + ports->outputs;
    while (first->role != TAC_AUDIO_SIGNAL)
        first++;
    if (host->key_channels == 0)
        return taken;
    if (tac_port_elements(first) < taken)
        return tac_port_elements(first);
    if (taken == host->channels + host->key_channels)
        return host->channels;
    return given > 0 && given < taken ? given : taken;
}

static bool takes_inputs(const tac_routing *r, const tac_host *host)
{
    int64_t channels = r->copies * r->channels, keys = r->copies * r->key_channels;
    return tac_can_mix(host->channels, channels) &&
           (channels == host->channels || channels <= TAC_MOST_SPEAKERS) &&
           (tac_can_mix(host->key_channels, keys) || host->key_channels == r->key_channels) &&
           keys <= TAC_MAX_CHANNELS;
}

static bool fits(const tac_routing *r, const tac_host *host)
{
    int64_t given = r->copies * r->output_channels;
    return takes_inputs(r, host) && tac_can_mix(given, host->output_channels) &&
           given <= TAC_MAX_CHANNELS;
}

tac_status tac_plan_routing(tac_routing *routing, const tac_model_ports *ports,
                            const tac_host *host, tac_error *error)
{
    int64_t taken = tac_count_channels(ports, TAC_AUDIO_SIGNAL);
    int64_t given = tac_count_channels(ports, TAC_AUDIO_SOUND);
    int64_t channels = count_main_channels(ports, host, taken, given);
    *routing =
        (tac_routing){tac_max64(host->channels / channels, 1), channels, taken - channels, given};
    if (fits(routing, host))
        return TAC_OK;
    routing->copies = 1;
    if (fits(routing, host))
        return TAC_OK;
    if (takes_inputs(routing, host))
        return tac_error_set(error, TAC_ERR_SHAPE,
                             "cannot play this model: it gives %" PRId64 " channels, which cannot "
                             "be mixed to %" PRId64 ".",
                             given, host->output_channels);
    return tac_error_set(
        error, TAC_ERR_SHAPE,
        "cannot play this model: it takes %" PRId64 " channels, but the sound has "
        "%" PRId64 "%s.%s",
        taken, host->channels + host->key_channels, host->key_channels ? " with its sidechain" : "",
        ports->at[ports->main].time_axis == 0 && taken > TAC_MOST_SPEAKERS
            ? " Perhaps its first axis is a batch, and time is another. Say so with "
              "tac_graph_set_time_axis."
            : "");
}

/* Channel `index` of the `count` that `from` is mixed to. */
static void mix_plane(float *to, int64_t index, int64_t count, tac_planes from, int64_t frames)
    TAC_RT
{
    memcpy(to, tac_plane(from, index < from.channels ? index : index % from.channels),
           (size_t)frames * sizeof *to);
    if (count > 1 || from.channels == 1)
        return;
    for (int64_t c = 1; c < from.channels; c++)
        for (int64_t i = 0; i < frames; i++)
            to[i] += tac_plane(from, c)[i];
    for (int64_t i = 0; i < frames; i++)
        to[i] /= (float)from.channels;
}

void tac_mix_planes(tac_planes to, tac_planes from, int64_t frames) TAC_RT
{
    for (int64_t c = 0; c < to.channels; c++)
        mix_plane(tac_plane(to, c), c, to.channels, from, frames);
}

void tac_route_inputs(const tac_routing *routing, const tac_host *host, tac_planes to,
                      tac_planes from, int64_t frames) TAC_RT
{
    tac_planes keys = {tac_plane(from, host->channels), host->key_channels, from.pitch};
    from.channels = host->channels;
    int64_t next = 0;
    for (int64_t copy = 0; copy < routing->copies; copy++) {
        for (int64_t c = 0; c < routing->channels; c++)
            mix_plane(tac_plane(to, next++), copy * routing->channels + c,
                      routing->copies * routing->channels, from, frames);
        for (int64_t c = 0; c < routing->key_channels; c++)
            mix_plane(tac_plane(to, next++), copy * routing->key_channels + c,
                      routing->copies * routing->key_channels, keys, frames);
    }
}
