/* A NAM model's outer object, and the architectures that only arrange other models. */
#include "io/amp/nam.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Every part of a capture that states a rate must state the same. */
static void read_sample_rate(tac_model_info *info, tac_json root)
{
    tac_json json = tac_json_member(root, "sample_rate");
    double rate = tac_amp_sample_rate(json);
    if (info->sample_rate == 0)
        info->sample_rate = rate;
    else if (rate > 0 && rate != info->sample_rate)
        tac_json_fail(json, TAC_ERR_FORMAT, "is %.0f, but the rest of the capture runs at %.0f Hz.",
                      rate, info->sample_rate);
}

/* Takes what this model says, and keeps the rest from any container around it. */
static void read_levels(tac_model_info *info, tac_json metadata)
{
    if (!tac_json_is_object(metadata))
        return;
    info->loudness_db =
        tac_json_loose_number(tac_json_member(metadata, "loudness"), info->loudness_db);
    info->input_level_dbu =
        tac_json_loose_number(tac_json_member(metadata, "input_level_dbu"), info->input_level_dbu);
    info->output_level_dbu = tac_json_loose_number(tac_json_member(metadata, "output_level_dbu"),
                                                   info->output_level_dbu);
    tac_json_skip_all(metadata);
}

static tac_value container(tac_nam *nam)
{
    tac_json submodels = tac_json_member(nam->config, "submodels");
    size_t count = tac_amp_layer_count(submodels), chosen = 0;
    double below = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        tac_json max_value = tac_json_member(tac_json_item(submodels, i), "max_value");
        tac_json_skip(tac_json_item(submodels, i), "model");
        double bound = tac_json_number(max_value, NAN);
        if (!(bound > below) || (i == count - 1 && bound < 1))
            tac_json_fail(max_value, TAC_ERR_FORMAT,
                          "must be above the one before it, and the last at least 1.");
        if (nam->size >= below)
            chosen = i;
        below = bound;
    }
    tac_nam inner = {.amp = nam->amp,
                     .root = tac_json_member(tac_json_item(submodels, chosen), "model"),
                     .input = nam->input,
                     .size = 1,
                     .is_part = nam->is_part};
    nam->amp->info->slimmable = true;
    tac_value output = tac_nam_build(&inner);
    nam->prewarm = inner.prewarm;
    return output;
}

static tac_value sequential(tac_nam *nam);

static const struct architecture {
    const char *name;
    const char *own_key; /* Only its config has this. */
    tac_value (*build)(tac_nam *nam);
} architectures[] = {
    {"WaveNet", "layers", tac_nam_wavenet},         {"LSTM", "hidden_size", tac_nam_lstm},
    {"ConvNet", "dilations", tac_nam_convnet},      {"Linear", "receptive_field", tac_nam_linear},
    {"SlimmableContainer", "submodels", container}, {"Sequential", "models", sequential},
};

/* The trainer, up to 0.13, writes only the config of each link, and joins their weights. */
static tac_value build_link(tac_nam *link, const tac_nam *chain)
{
    for (size_t i = 0; i < TAC_COUNT(architectures); i++) {
        if (!tac_json_has(link->root, architectures[i].own_key))
            continue;
        link->config = link->root;
        link->root = chain->root;
        link->weights = chain->weights;
        link->is_bare = true;
        return architectures[i].build(link);
    }
    return tac_nam_build(link);
}

static tac_value sequential(tac_nam *nam)
{
    tac_json models = tac_json_member(nam->config, "models");
    size_t count = tac_amp_layer_count(models);
    tac_value x = nam->input;
    for (size_t i = 0; i < count && !tac_loader_failed(models.loader); i++) {
        tac_nam link = {.amp = nam->amp,
                        .root = tac_json_item(models, i),
                        .input = x,
                        .size = nam->size,
                        .is_part = true};
        x = build_link(&link, nam);
        nam->prewarm += link.prewarm;
    }
    return x;
}

static const struct architecture *find_architecture(tac_json json)
{
    const char *name = tac_json_text(json, NULL);
    for (size_t i = 0; i < TAC_COUNT(architectures); i++)
        if (strcmp(name, architectures[i].name) == 0)
            return &architectures[i];
    tac_json_fail(json, TAC_ERR_UNSUPPORTED,
                  "is \"%.40s\", but must be WaveNet, LSTM, ConvNet, Linear, Sequential or "
                  "SlimmableContainer.",
                  name);
    return NULL;
}

static void check_version(tac_json json)
{
    const char *text = tac_json_text(json, NULL);
    char *end;
    long minor = strncmp(text, "0.", 2) == 0 ? strtol(text + 2, &end, 10) : 0;
    if (minor < 5 || minor > 7 || *end != '.')
        tac_json_fail(json, TAC_ERR_UNSUPPORTED,
                      "is \"%.40s\", but tactus reads NAM files from 0.5.0 to 0.7.x.", text);
}

tac_value tac_nam_build(tac_nam *nam)
{
    check_version(tac_json_member(nam->root, "version"));
    const struct architecture *architecture =
        find_architecture(tac_json_member(nam->root, "architecture"));
    read_sample_rate(nam->amp->info, nam->root);
    if (!nam->is_part)
        read_levels(nam->amp->info, tac_json_member(nam->root, "metadata"));

    nam->config = tac_json_member(nam->root, "config");
    tac_json list = tac_json_member(nam->root, "weights");
    tac_nam_weights *weights = nam->weights = tac_loader_take(list.loader, 1, sizeof *weights);
    if (weights && list.object) {
        weights->count = (int64_t)tac_json_length(list);
        weights->numbers = tac_json_floats(list, TAC_SHAPE(weights->count));
    }
    if (!architecture || !weights || tac_loader_failed(list.loader))
        return (tac_value){nam->amp->graph, 0};

    tac_value output = architecture->build(nam);
    if (weights->used != weights->count)
        tac_json_fail(list, TAC_ERR_FORMAT,
                      "has %" PRId64 " numbers, but this %s's config needs %" PRId64 ".",
                      weights->count, architecture->name, weights->used);
    return output;
}

tac_value tac_nam_read(tac_amp *amp, tac_json root)
{
    double slimming = amp->loader->options.slimming;
    if (!(slimming >= 0 && slimming <= 1))
        return tac_graph_fail(amp->graph, TAC_ERR_ARGUMENT, "`slimming` must be from 0 to 1.");

    /* Rounded, so that a size on a boundary stays there on its way through a float. */
    tac_nam nam = {.amp = amp, .root = root, .size = round((1 - slimming) * 1e6) / 1e6};
    tac_value output = tac_nam_build(&nam);
    amp->info->prewarm = nam.prewarm;
    if (amp->info->sample_rate == 0)
        amp->info->sample_rate = 48000;
    return output;
}
