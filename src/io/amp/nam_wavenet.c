/* NAM's WaveNet: arrays of dilated residual layers, whose activations also sum into a head.
 *
 * Weights are taken at the widths in the config. A slimmed model then keeps the leading rows and
 * columns of each. */
#include "io/amp/nam.h"

#include "base/numbers.h"

#include <stdio.h>
#include <string.h>

typedef enum gating { UNGATED, GATED, BLENDED } gating;

/* Where a layer may scale and shift by the condition, in the order of the weights. */
enum {
    BEFORE_CONV,
    AFTER_CONV,
    BEFORE_MIXIN,
    AFTER_MIXIN,
    BEFORE_ACTIVATION,
    AFTER_ACTIVATION,
    AFTER_LAYER1X1,
    AFTER_HEAD1X1,
    FILM_COUNT
};

static const char *const film_keys[FILM_COUNT] = {
    "conv_pre_film",       "conv_post_film",       "input_mixin_pre_film", "input_mixin_post_film",
    "activation_pre_film", "activation_post_film", "layer1x1_post_film",   "head1x1_post_film",
};

typedef struct wavenet {
    tac_nam *nam;
    tac_value condition, trunk, skip; /* The last is none until the first layer. */
    int64_t trunk_width, skip_width;  /* Before slimming. */
} wavenet;

typedef struct array {
    tac_json json, layer1x1, head1x1;
    size_t layer_count;
    int64_t condition_size, channels, bottleneck, skip_width;
    tac_nam_widths slim;
    bool has_layer1x1, has_head1x1;
} array;

/* A convolution that is not there has no filter. */
typedef struct layer {
    gating mode;
    tac_amp_conv conv, mixin, layer1x1, head1x1, films[FILM_COUNT];
    bool shifts[FILM_COUNT];
} layer;

/* Convolves x, as wide as it is, into the first `outputs` channels. */
static tac_value convolve_slimmed(const wavenet *net, tac_value x, tac_amp_conv conv,
                                  int64_t outputs)
{
    if (tac_loader_failed(net->nam->amp->loader))
        return x;
    int64_t inputs = tac_dim_of(x, 1);
    if (outputs != tac_dim_of(conv.filter, 0) ||
        inputs != tac_dim_of(conv.filter, 1) * conv.groups) {
        if (conv.groups > 1)
            return tac_graph_fail(x.graph, TAC_ERR_UNSUPPORTED,
                                  "a WaveNet with groups cannot be slimmed. Run it at size 1.");
        conv.filter = tac_narrow(tac_narrow(conv.filter, 0, 0, outputs), 1, 0, inputs);
        if (conv.bias.graph)
            conv.bias = tac_narrow(conv.bias, 0, 0, outputs);
    }
    return tac_amp_convolve(net->nam->amp, x, conv);
}

static tac_value film(const wavenet *net, const layer *l, int place, tac_value x)
{
    if (!l->films[place].filter.graph)
        return x;
    int64_t width = tac_dim_of(x, 1);
    if (!l->shifts[place])
        return tac_mul(x, convolve_slimmed(net, net->condition, l->films[place], width));
    tac_value both = convolve_slimmed(net, net->condition, l->films[place], 2 * width);
    return tac_fma(x, tac_narrow(both, 1, 0, width), tac_narrow(both, 1, width, width));
}

/* A setting that is given once for all layers, or in a list with an entry for each. */
static tac_json for_layer(const array *a, const char *key, size_t index)
{
    tac_json json = tac_json_member(a->json, key);
    if (!tac_json_is_list(json))
        return json;
    if (tac_json_length(json) != a->layer_count)
        tac_json_fail(json, TAC_ERR_FORMAT, "has %zu entries, but there are %zu dilations.",
                      tac_json_length(json), a->layer_count);
    return tac_json_item(json, index);
}

static gating read_gating(const array *a, size_t index)
{
    bool is_gated = tac_json_flag(tac_json_member(a->json, "gated"), false);
    tac_json json = for_layer(a, "gating_mode", index);
    if (!json.object)
        return is_gated ? GATED : UNGATED;
    static const char *const names[] = {"none", "gated", "blended"};
    const char *name = tac_json_text(json, NULL);
    for (size_t mode = 0; mode < TAC_COUNT(names); mode++)
        if (strcmp(name, names[mode]) == 0)
            return (gating)mode;
    tac_json_fail(json, TAC_ERR_UNSUPPORTED, "is \"%.40s\", but must be none, gated or blended.",
                  name);
    return UNGATED;
}

static int64_t read_taps(const array *a, size_t index)
{
    tac_json one = for_layer(a, "kernel_size", index);
    tac_json each = for_layer(a, "kernel_sizes", index);
    if (one.object && each.object)
        tac_json_fail(one, TAC_ERR_FORMAT, "and kernel_sizes cannot both be given.");
    return tac_json_size(each.object ? each : one, 0, TAC_AMP_MAX_REACH);
}

static tac_amp_conv take_1x1(const wavenet *net, int64_t inputs, int64_t outputs, tac_json groups,
                             bool bias)
{
    return tac_nam_take_conv(
        net->nam,
        (tac_nam_conv_shape){.inputs = inputs, .outputs = outputs, .groups = groups, .bias = bias});
}

/* The other settings of a part that is not active are only the trainer's defaults. */
static bool is_active(tac_json part, bool otherwise)
{
    bool active = tac_json_flag(tac_json_member(part, "active"), otherwise);
    if (!active)
        tac_json_skip_all(part);
    return active;
}

static void take_films(const wavenet *net, const array *a, int64_t inner, layer *l)
{
    const int64_t widths[FILM_COUNT] = {a->channels,   inner,       a->condition_size, inner, inner,
                                        a->bottleneck, a->channels, a->skip_width};
    for (int place = 0; place < FILM_COUNT; place++) {
        tac_json json = tac_json_member(a->json, film_keys[place]);
        if (!tac_json_is_object(json)) {
            if (!tac_json_flag(json, false))
                continue;
            json.object = NULL;
        }
        if (!is_active(json, true))
            continue;
        if ((place == AFTER_LAYER1X1 && !a->has_layer1x1) ||
            (place == AFTER_HEAD1X1 && !a->has_head1x1))
            tac_json_fail(json, TAC_ERR_FORMAT, "is active, but the convolution before it is not.");
        l->shifts[place] = tac_json_flag(tac_json_member(json, "shift"), true);
        l->films[place] = take_1x1(net, a->condition_size, widths[place] << l->shifts[place],
                                   tac_json_member(json, "groups"), true);
    }
}

static layer take_layer(const wavenet *net, const array *a, size_t index)
{
    layer l = {.mode = read_gating(a, index)};
    int64_t inner = l.mode == UNGATED ? a->bottleneck : 2 * a->bottleneck;
    tac_nam_conv_shape conv = {
        .inputs = a->channels,
        .outputs = inner,
        .taps = read_taps(a, index),
        .dilation = tac_json_size(for_layer(a, "dilations", index), 0, TAC_AMP_MAX_REACH),
        .groups = tac_json_member(a->json, "groups_input"),
        .bias = true};
    l.conv = tac_nam_take_conv(net->nam, conv);
    l.mixin = take_1x1(net, a->condition_size, inner,
                       tac_json_member(a->json, "groups_input_mixin"), false);
    if (a->has_layer1x1)
        l.layer1x1 =
            take_1x1(net, a->bottleneck, a->channels, tac_json_member(a->layer1x1, "groups"), true);
    if (a->has_head1x1)
        l.head1x1 = take_1x1(net, a->bottleneck, a->skip_width,
                             tac_json_member(a->head1x1, "groups"), true);
    take_films(net, a, inner, &l);
    return l;
}

static tac_value activate(const array *a, size_t index, gating mode, tac_value z)
{
    tac_json primary = for_layer(a, "activation", index);
    if (mode == UNGATED)
        return tac_nam_activate(z, primary, a->bottleneck);

    tac_value halves[2];
    tac_split(z, 1, NULL, halves, 2);
    tac_json secondary = for_layer(a, "secondary_activation", index);
    tac_value gate = secondary.object ? tac_nam_activate(halves[1], secondary, a->bottleneck)
                                      : tac_sigmoid(halves[1]);
    tac_value active = tac_nam_activate(halves[0], primary, a->bottleneck);
    if (mode == GATED)
        return tac_mul(active, gate);
    return tac_fma(gate, tac_sub(active, halves[0]), halves[0]);
}

static void build_layer(wavenet *net, const array *a, size_t index)
{
    char label[sizeof a->json.path + 32];
    snprintf(label, sizeof label, "%s[%zu]", a->json.path, index);
    tac_graph_set_label(net->nam->amp->graph, label);
    layer l = take_layer(net, a, index);

    int64_t inner = l.mode == UNGATED ? a->slim.bottleneck : 2 * a->slim.bottleneck;
    tac_value z = convolve_slimmed(net, film(net, &l, BEFORE_CONV, net->trunk), l.conv, inner);
    tac_value mixin =
        convolve_slimmed(net, film(net, &l, BEFORE_MIXIN, net->condition), l.mixin, inner);
    z = film(net, &l, AFTER_CONV, z);
    z = film(net, &l, BEFORE_ACTIVATION, tac_add(z, film(net, &l, AFTER_MIXIN, mixin)));
    tac_value active = film(net, &l, AFTER_ACTIVATION, activate(a, index, l.mode, z));

    tac_value skip = active;
    if (a->has_head1x1)
        skip =
            film(net, &l, AFTER_HEAD1X1, convolve_slimmed(net, active, l.head1x1, a->skip_width));
    if (net->skip.graph)
        tac_amp_require_width(a->json, tac_dim_of(skip, 1), tac_dim_of(net->skip, 1),
                              "the slimmed head before it");
    net->skip = net->skip.graph ? tac_add(net->skip, skip) : skip;

    tac_value residual = active;
    if (a->has_layer1x1)
        residual = film(net, &l, AFTER_LAYER1X1,
                        convolve_slimmed(net, active, l.layer1x1, a->slim.channels));
    net->trunk = tac_add(net->trunk, residual);
}

static array read_array(const tac_nam *nam, tac_json json)
{
    array a = {.json = json,
               .layer1x1 = tac_json_member(json, "layer1x1"),
               .head1x1 = tac_json_member(json, "head1x1")};
    a.layer_count = tac_amp_layer_count(tac_json_member(json, "dilations"));
    a.condition_size = tac_nam_width(json, "condition_size", 0);
    a.channels = tac_nam_width(json, "channels", 0);
    a.bottleneck = tac_nam_width(json, "bottleneck", a.channels);
    a.has_layer1x1 = is_active(a.layer1x1, true);
    a.has_head1x1 = is_active(a.head1x1, false);
    a.skip_width = a.has_head1x1 ? tac_nam_width(a.head1x1, "out_channels", 0) : a.bottleneck;
    a.slim = tac_nam_slim(nam, tac_json_member(json, "slimmable"),
                          (tac_nam_widths){a.channels, a.bottleneck});
    tac_json_skip(json, "secondary_activation"); /* An ungated layer has no use for it. */
    if (!a.has_layer1x1)
        tac_amp_require_width(tac_json_member(json, "bottleneck"), a.bottleneck, a.channels,
                              "an array without layer1x1");
    return a;
}

static tac_nam_conv_shape read_array_head(const array *a)
{
    tac_nam_conv_shape shape = {.inputs = a->skip_width};
    tac_json head = tac_json_member(a->json, "head");
    if (head.object) {
        tac_json_skip(a->json, "head_size"); /* The older keys give way. */
        tac_json_skip(a->json, "head_bias");
        shape.outputs = tac_nam_width(head, "out_channels", 0);
        shape.taps = tac_json_size(tac_json_member(head, "kernel_size"), 1, TAC_AMP_MAX_REACH);
        shape.dilation =
            tac_json_size(tac_json_member(head, "head_dilation"), 1, TAC_AMP_MAX_REACH);
        shape.bias = tac_json_flag(tac_json_member(head, "bias"), false);
    } else {
        shape.outputs = tac_nam_width(a->json, "head_size", 0);
        shape.bias = tac_json_flag(tac_json_member(a->json, "head_bias"), false);
    }
    return shape;
}

/* `next` is absent after the last array. */
static void build_array(wavenet *net, tac_json json, tac_json next)
{
    array a = read_array(net->nam, json);
    tac_amp_require_width(tac_json_member(json, "input_size"), tac_nam_width(json, "input_size", 0),
                          net->trunk_width, "what comes before");
    tac_amp_require_width(tac_json_member(json, "condition_size"), a.condition_size,
                          tac_dim_of(net->condition, 1), "the condition");
    if (net->skip.graph)
        tac_amp_require_width(json, a.skip_width, net->skip_width, "the head before it");

    tac_graph_set_label(net->nam->amp->graph, json.path);
    tac_amp_conv rechannel = take_1x1(net, net->trunk_width, a.channels, (tac_json){0}, false);
    net->trunk = convolve_slimmed(net, net->trunk, rechannel, a.slim.channels);
    net->trunk_width = a.channels;
    for (size_t i = 0; i < a.layer_count && !tac_loader_failed(json.loader); i++)
        build_layer(net, &a, i);

    tac_graph_set_label(net->nam->amp->graph, tac_json_member(json, "head").path);
    tac_nam_conv_shape head = read_array_head(&a);
    int64_t kept = net->skip_width = head.outputs;
    if (next.object) {
        array following = read_array(net->nam, next);
        if (!following.has_head1x1)
            kept = tac_min64(kept, following.slim.bottleneck);
    }
    net->skip = convolve_slimmed(net, net->skip, tac_nam_take_conv(net->nam, head), kept);
}

/* The optional head runs after the scale, but its weights come before it. */
static size_t take_head(const wavenet *net, tac_json head, tac_amp_conv **convs)
{
    if (!head.object)
        return 0;
    tac_amp_require_width(head, tac_nam_width(head, "in_channels", net->skip_width),
                          net->skip_width, "the last array's head");
    tac_json_skip(head, "channels"); /* A single convolution has no use for it. */
    tac_json sizes = tac_json_member(head, "kernel_sizes");
    size_t count = tac_amp_layer_count(sizes);
    *convs = tac_loader_take(head.loader, count + 1, sizeof **convs);
    tac_nam_conv_shape shape = {.outputs = net->skip_width, .bias = true};
    for (size_t i = 0; *convs && i < count; i++) {
        shape.inputs = shape.outputs;
        shape.outputs = tac_nam_width(head, i + 1 < count ? "channels" : "out_channels", 0);
        shape.taps = tac_json_size(tac_json_item(sizes, i), 0, TAC_AMP_MAX_REACH);
        (*convs)[i] = tac_nam_take_conv(net->nam, shape);
    }
    return *convs ? count : 0;
}

static tac_value build_output(const wavenet *net)
{
    tac_json head = tac_json_member(net->nam->config, "head");
    tac_graph_set_label(net->nam->amp->graph, head.path);
    tac_amp_conv *convs = NULL;
    size_t count = take_head(net, head, &convs);

    /* The last weight is the scale. The config's head_scale is only a copy. */
    tac_json_skip(net->nam->config, "head_scale");
    tac_value y = tac_mul(net->skip, tac_nam_take(net->nam, TAC_SCALAR));
    for (size_t i = 0; i < count; i++) {
        y = tac_nam_activate(y, tac_json_member(head, "activation"), tac_dim_of(y, 1));
        y = tac_amp_convolve(net->nam->amp, y, convs[i]);
    }
    return y;
}

tac_value tac_nam_wavenet(tac_nam *nam)
{
    wavenet net = {.nam = nam, .trunk_width = tac_nam_width(nam->config, "in_channels", 1)};
    net.condition = net.trunk = tac_nam_input(nam);
    tac_nam conditioner = {.amp = nam->amp,
                           .root = tac_json_member(nam->config, "condition_dsp"),
                           .input = net.trunk,
                           .size = 1,
                           .is_part = true};
    bool is_conditioned = conditioner.root.object != NULL;
    if (is_conditioned)
        net.condition = tac_nam_build(&conditioner);

    int64_t reach_before = nam->amp->reach;
    tac_json arrays = tac_json_member(nam->config, "layers");
    size_t count = tac_amp_layer_count(arrays);
    for (size_t i = 0; i < count && !tac_loader_failed(arrays.loader); i++)
        build_array(&net, tac_json_item(arrays, i), tac_json_item(arrays, i + 1));
    tac_value output = build_output(&net);
    nam->prewarm = (is_conditioned ? conditioner.prewarm : 1) + nam->amp->reach - reach_before;
    return output;
}
