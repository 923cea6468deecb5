/* The inputs and the settings that all families of amp capture have. */
#include "io/amp/amp.h"

#include <inttypes.h>
#include <stdio.h>

static tac_value signal_input(tac_amp *amp, const char *name, tac_shape shape, int time_axis)
{
    const char *axes[TAC_MAX_RANK] = {0};
    axes[time_axis] = "time";
    tac_value signal = tac_loader_input(amp->loader, name, TAC_F32, shape, axes);
    tac_tensor bound;
    if (!tac_known_data(signal, &bound))
        tac_graph_set_time_axis(amp->graph, name, time_axis);
    return signal;
}

tac_value tac_amp_input(tac_amp *amp, int64_t channels)
{
    return signal_input(amp, "audio", TAC_SHAPE(1, channels, TAC_ANY), 2);
}

tac_value tac_amp_spectral_input(tac_amp *amp, int64_t features, int64_t channels)
{
    return signal_input(amp, "features", TAC_SHAPE(1, TAC_ANY, features, channels), 1);
}

tac_value tac_amp_add_knobs(tac_amp *amp, tac_value audio, int64_t count)
{
    if (count <= 0)
        return audio;
    tac_value channels[1 + TAC_AMP_MAX_KNOBS] = {audio};
    for (int i = 0; i < count; i++) {
        char name[32];
        snprintf(name, sizeof name, "knob%d", i + 1);
        tac_value knob = tac_loader_input(amp->loader, name, TAC_F32, TAC_SHAPE(1), NULL);
        channels[1 + i] = tac_broadcast(knob, TAC_SHAPE(1, 1, tac_dim_of(audio, 2)));
        tac_tensor bound;
        if (!tac_known_data(knob, &bound))
            tac_graph_set_knob(
                amp->graph, (tac_knob){.name = name, .least = 0, .greatest = 1, .initial = 0.5F});
    }
    return tac_concat(channels, 1 + (size_t)count, 1);
}

double tac_amp_sample_rate(tac_json json)
{
    enum { LEAST = 1000, GREATEST = 768000 };
    double rate = json.object ? tac_json_loose_number(json, 0) : -1;
    if (rate >= LEAST && rate <= GREATEST)
        return rate;
    if (rate != -1) /* Which is how NAM's engine writes "unknown". */
        tac_json_fail(json, TAC_ERR_FORMAT, "must be a number of hertz from %d to %d.", LEAST,
                      GREATEST);
    return 0;
}

double tac_amp_find_sample_rate(tac_json object, double otherwise)
{
    tac_json metadata = tac_json_member(object, "metadata");
    const tac_json places[] = {object, metadata};
    for (size_t i = 0; i < TAC_COUNT(places) && tac_json_is_object(places[i]); i++) {
        double one = tac_amp_sample_rate(tac_json_member(places[i], "samplerate"));
        double other = tac_amp_sample_rate(tac_json_member(places[i], "sample_rate"));
        if (one > 0 || other > 0)
            otherwise = one > 0 ? one : other;
    }
    tac_json_skip_all(metadata);
    return otherwise;
}

size_t tac_amp_list_length(tac_json list, size_t most)
{
    size_t count = tac_json_length(list);
    if (count >= 1 && count <= most)
        return count;
    tac_json_fail(list, count ? TAC_ERR_LIMIT : TAC_ERR_FORMAT,
                  "has %zu entries, but must have from 1 to %zu.", count, most);
    return 0;
}

size_t tac_amp_layer_count(tac_json list)
{
    return tac_amp_list_length(list, TAC_AMP_MAX_LAYERS);
}

void tac_amp_require_width(tac_json json, int64_t width, int64_t fed, const char *feeder)
{
    if (width != fed)
        tac_json_fail(json, TAC_ERR_FORMAT,
                      "makes a width of %" PRId64 ", but %s has a width of %" PRId64 ".", width,
                      feeder, fed);
}

int64_t tac_amp_groups(tac_json json, int64_t inputs, int64_t outputs)
{
    int64_t groups = tac_json_size(json, 1, TAC_AMP_MAX_WIDTH);
    if (inputs % groups == 0 && outputs % groups == 0)
        return groups;
    tac_json_fail(json, TAC_ERR_FORMAT,
                  "is %" PRId64 ", but must divide both %" PRId64 " and %" PRId64 " channels.",
                  groups, inputs, outputs);
    return 1;
}
