/* Tells the families of amp capture apart, and reads what they have in common. */
#include "io/amp/amp.h"
#include "io/formats.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

static const struct family {
    const char *key, *format;
    tac_value (*read)(tac_amp *amp, tac_json root);
    bool settles; /* Its engine names no prewarming, though its cells start far from rest. */
} families[] = {
    {"architecture", "nam", tac_nam_read, false},
    {"in_shape", "rtneural", tac_rtneural_read, true},
    {"model_data", "guitarml", tac_guitarml_read, true},
};

bool tac_amp_probe(const tac_source *source)
{
    return tac_json_probe(source->bytes);
}

static void read_family(tac_loader *loader, tac_json root)
{
    tac_model_info *info = &loader->model->info;
    tac_amp amp = {.loader = loader, .graph = loader->model->graph, .info = info};
    info->loudness_db = info->input_level_dbu = info->output_level_dbu = NAN;
    for (size_t i = 0; i < TAC_COUNT(families); i++) {
        if (tac_json_member(root, families[i].key).object) {
            info->format = families[i].format;
            tac_output("output", families[i].read(&amp, root));
            tac_graph_set_sample_rate(amp.graph, info->sample_rate);
            tac_graph_set_prewarm(amp.graph, info->prewarm, families[i].settles);
            tac_graph_set_levels(amp.graph, info->loudness_db, info->input_level_dbu,
                                 info->output_level_dbu);
            return;
        }
    }
    tac_loader_fail(loader, TAC_ERR_FORMAT,
                    "this JSON is not an amp capture: it has no \"architecture\" (NAM), "
                    "\"in_shape\" (RTNeural, AIDA-X) or \"model_data\" (GuitarML).");
}

tac_status tac_amp_read(tac_loader *loader)
{
    tac_json root = tac_json_parse(loader);
    if (!tac_loader_failed(loader))
        read_family(loader, root);
    tac_json_free(root);
    return tac_graph_error(loader->model->graph, NULL);
}

tac_value tac_amp_input(tac_amp *amp, int64_t channels)
{
    static const char *const axes[] = {NULL, NULL, "time"};
    tac_value audio =
        tac_loader_input(amp->loader, "audio", TAC_F32, TAC_SHAPE(1, channels, TAC_ANY), axes);
    tac_tensor bound;
    if (!tac_known_data(audio, &bound))
        tac_graph_set_time_axis(amp->graph, "audio", 2);
    return audio;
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

size_t tac_amp_layer_count(tac_json list)
{
    size_t count = tac_json_length(list);
    if (count >= 1 && count <= TAC_AMP_MAX_LAYERS)
        return count;
    tac_json_fail(list, count ? TAC_ERR_LIMIT : TAC_ERR_FORMAT,
                  "has %zu entries, but must have from 1 to %d.", count, TAC_AMP_MAX_LAYERS);
    return 0;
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
