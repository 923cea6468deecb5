#include "cli/audio_effect.h"
#include "cli/tensors.h"

#include <float.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_FRAMES = 1 << 22 };

typedef struct wrapper {
    cli_model *model;
    const cli_effect_words *words;
    tac_graph *graph;
    size_t input_count, output_count;
    tac_value *inputs, *outputs; /* The model's. */
    tac_value *fed_states;       /* For each output, the state that it updates, or none. */
    size_t audio_in, audio_out;
    int time_axis;
    int64_t delay;
} wrapper;

static tac_port_info port(const wrapper *w, tac_port_kind kind, size_t index)
{
    tac_port_info info = TAC_INIT(tac_port_info);
    tac_graph_port(w->model->graph, kind, index, &info);
    return info;
}

/* The index of the port named by the first `length` characters of `name`, or -1. */
static ptrdiff_t find_port(const wrapper *w, tac_port_kind kind, const char *name, size_t length)
{
    for (size_t i = 0; i < tac_graph_port_count(w->model->graph, kind); i++) {
        const char *own = port(w, kind, i).name;
        if (strlen(own) == length && strncmp(own, name, length) == 0)
            return (ptrdiff_t)i;
    }
    return -1;
}

/* For a last message, so never freed. */
static const char *port_names(const wrapper *w, tac_port_kind kind, size_t first)
{
    char *text = app_format("%s", kind == TAC_PORT_INPUT && w->model->info.slimmable ? "size" : "");
    for (size_t i = first; i < tac_graph_port_count(w->model->graph, kind); i++) {
        char *longer = app_format("%s%s%s", text, text[0] ? ", " : "", port(w, kind, i).name);
        free(text);
        text = longer;
    }
    return text[0] ? text : "none";
}

static _Noreturn void fail_at_port(const wrapper *w, tac_port_info info, const char *why)
{
    char type[200];
    tac_describe(w->model->graph, info.dtype, info.shape, type, sizeof type);
    app_fail("the model's \"%s\" is %s: %s", info.name, type, why);
}

/* A flexible size other than time is taken for a batch of one. */
static tac_shape fixed_shape(tac_shape shape)
{
    for (int axis = 0; axis < shape.rank; axis++)
        if (!tac_dim_is_fixed(shape.dims[axis]))
            shape.dims[axis] = 1;
    return shape;
}

static tac_value vector_of(const wrapper *w, const float *numbers, size_t count)
{
    return tac_constant(w->graph, tac_tensor_wrap(numbers, TAC_F32, TAC_SHAPE(count)));
}

static tac_value filled(const wrapper *w, float number, tac_dtype dtype, tac_shape shape)
{
    tac_value scalar = tac_reshape(vector_of(w, &number, 1), TAC_SCALAR);
    return tac_broadcast(tac_cast(scalar, dtype), fixed_shape(shape));
}

/* `text` is one number for every element, or one for each, with commas between. */
static tac_value read_setting(const wrapper *w, tac_port_info info, char *text)
{
    tac_knob range = {.least = -FLT_MAX, .greatest = FLT_MAX};
    for (size_t i = 0; i < w->model->info.knob_count; i++)
        if (strcmp(w->model->info.knobs[i].name, info.name) == 0)
            range = w->model->info.knobs[i];

    size_t count = 0;
    float *numbers = app_allocate(strlen(text) + 1, sizeof *numbers);
    bool is_list = range.name == NULL;
    for (const char *word; (word = strsep(&text, is_list ? "," : ""));)
        numbers[count++] = (float)app_number(info.name, word, range.least, range.greatest);
    tac_value value = count == 1 ? filled(w, numbers[0], info.dtype, info.shape)
                                 : tac_reshape(tac_cast(vector_of(w, numbers, count), info.dtype),
                                               fixed_shape(info.shape));
    free(numbers);
    if (tac_graph_error(w->graph, NULL) == TAC_ERR_SHAPE)
        fail_at_port(w, info, "--set needs one number, or one for each element");
    return value;
}

static void apply_settings(wrapper *w)
{
    for (size_t i = 0; i < cli_list_length(w->words->settings); i++) {
        char *name = app_format("%s", w->words->settings[i]);
        char *text = name + (cli_split_assignment("--set", name) - name);
        ptrdiff_t index = find_port(w, TAC_PORT_INPUT, name, strlen(name));
        if (index >= 0 && w->input_count > 1)
            w->inputs[index] = read_setting(w, port(w, TAC_PORT_INPUT, (size_t)index), text);
        else if (strcmp(name, "size") != 0 || !w->model->info.slimmable)
            app_fail_usage("the model has no knob '%s'. Its knobs: %s.", name,
                           port_names(w, TAC_PORT_INPUT, 1));
        free(name);
    }
    for (size_t i = 0; i < w->model->info.knob_count; i++) {
        const tac_knob *knob = &w->model->info.knobs[i];
        ptrdiff_t index = find_port(w, TAC_PORT_INPUT, knob->name, strlen(knob->name));
        if (index >= 0 && !w->inputs[index].graph)
            w->inputs[index] =
                filled(w, knob->initial, TAC_F32, port(w, TAC_PORT_INPUT, (size_t)index).shape);
    }
}

/* Names may hold colons too, so each colon of "OUT:IN" is tried. */
static void add_state(wrapper *w, const char *pair)
{
    for (const char *colon = pair; (colon = strchr(colon, ':')); colon++) {
        ptrdiff_t out = find_port(w, TAC_PORT_OUTPUT, pair, (size_t)(colon - pair));
        ptrdiff_t in = find_port(w, TAC_PORT_INPUT, colon + 1, strlen(colon + 1));
        if (out < 0 || in < 0)
            continue;
        if (w->inputs[in].graph || w->fed_states[out].graph)
            app_fail_usage("--state %s: one of the two is already in use", pair);
        tac_port_info info = port(w, TAC_PORT_INPUT, (size_t)in);
        w->fed_states[out] = w->inputs[in] =
            tac_state(info.name, filled(w, 0, info.dtype, info.shape));
        return;
    }
    app_fail_usage("--state needs OUT:IN, not '%s'. The model's outputs: %s. Its inputs: %s.", pair,
                   port_names(w, TAC_PORT_OUTPUT, 0), port_names(w, TAC_PORT_INPUT, 0));
}

static size_t first_unused(const tac_value *values, size_t from, size_t count)
{
    while (from < count && values[from].graph)
        from++;
    return from;
}

/* The sound is the first input and the first output that the options have no other use for. */
static void find_audio(wrapper *w)
{
    w->audio_in = first_unused(w->inputs, 0, w->input_count);
    w->audio_out = first_unused(w->fed_states, 0, w->output_count);
    if (w->audio_in == w->input_count || w->audio_out == w->output_count)
        app_fail("the model has no input or no output left for the sound");
    size_t other = first_unused(w->inputs, w->audio_in + 1, w->input_count);
    if (other < w->input_count)
        fail_at_port(w, port(w, TAC_PORT_INPUT, other),
                     "give it a value with --set NAME=VALUE, or an output with --state OUT:IN");
}

static int find_time_axis(const wrapper *w, tac_port_info audio)
{
    int rank = audio.shape.rank;
    if (rank == 0)
        fail_at_port(w, audio, "sound needs a time axis");
    if (w->words->time_axis)
        return (int)(app_integer("--time-axis", w->words->time_axis, -rank, rank - 1) + rank) %
               rank;
    if (w->model->info.time_axis >= 0)
        return w->model->info.time_axis;

    int flexible = -1, longest = rank - 1;
    for (int axis = 0; axis < rank; axis++) {
        tac_dim size = audio.shape.dims[axis];
        if (!tac_dim_is_fixed(size) && flexible >= 0)
            fail_at_port(w, audio, "say which axis is time with --time-axis N");
        if (!tac_dim_is_fixed(size))
            flexible = axis;
        else if (size > audio.shape.dims[longest])
            longest = axis;
    }
    return flexible >= 0 ? flexible : longest;
}

static void require_mono(const wrapper *w, tac_port_info info, int time_axis)
{
    tac_shape shape = fixed_shape(info.shape);
    bool is_mono = info.dtype == TAC_F32 || info.dtype == TAC_F16;
    for (int axis = 0; axis < shape.rank; axis++)
        is_mono &= axis == time_axis || shape.dims[axis] == 1;
    if (!is_mono)
        fail_at_port(
            w, info,
            "tactus audio needs one channel of floating-point samples, with a size of 1 "
            "on every axis but time (see --time-axis). For other tensors, use tactus run.");
}

/* From a vector of samples to a vector of samples. */
static tac_value call_model(wrapper *w, tac_value samples)
{
    tac_port_info audio = port(w, TAC_PORT_INPUT, w->audio_in);
    tac_shape shape = fixed_shape(audio.shape);
    shape.dims[w->time_axis] = tac_dim_of(samples, 0);
    w->inputs[w->audio_in] = tac_cast(tac_reshape(samples, shape), audio.dtype);

    tac_error error;
    if (tac_call(w->graph, w->model->graph, w->inputs, w->input_count, w->outputs,
                 w->output_count)) {
        tac_graph_error(w->graph, &error);
        app_fail("%s", error.message);
    }
    for (size_t i = 0; i < w->output_count; i++)
        if (w->fed_states[i].graph)
            tac_state_update(w->fed_states[i], w->outputs[i]);

    tac_value result = w->outputs[w->audio_out];
    shape = tac_shape_of(result);
    int axis = 0;
    while (axis < shape.rank - 1 && shape.dims[axis] == 1)
        axis++;
    for (int other = 0; other < shape.rank; other++)
        if (!tac_dim_is_fixed(shape.dims[other]))
            axis = other;
    require_mono(w, port(w, TAC_PORT_OUTPUT, w->audio_out), axis);
    return tac_cast(tac_reshape(result, TAC_SHAPE(shape.rank ? shape.dims[axis] : 1)), TAC_F32);
}

static int64_t read_look_ahead(const wrapper *w, int64_t lost)
{
    return w->words->look_ahead ? app_integer("--look-ahead", w->words->look_ahead, 0, lost) : 0;
}

/* How many frames fewer than it takes the model gives, as unpadded convolutions do. */
static int64_t frames_lost(const wrapper *w)
{
    tac_shape *shapes = app_allocate(w->input_count + w->output_count, sizeof *shapes);
    tac_shape *results = shapes + w->input_count;
    for (size_t i = 0; i < w->input_count; i++)
        shapes[i] = fixed_shape(port(w, TAC_PORT_INPUT, i).shape);

    /* Common strides divide this. A second length tells a loss from a change of rate. */
    const int64_t length = (int64_t)(1 << 14) * 9 * 25;
    int64_t lost[2] = {0};
    for (int i = 0; i < 2; i++) {
        int64_t taken = shapes[w->audio_in].dims[w->time_axis] = length << i, given = 1;
        if (tac_evaluate_shapes(w->model->graph, shapes, w->input_count, results, w->output_count,
                                NULL) != TAC_OK)
            break;
        for (int axis = 0; axis < results[w->audio_out].rank; axis++)
            given *= results[w->audio_out].dims[axis];
        lost[i] = taken - given;
    }
    free(shapes);
    return lost[0] > 0 && llabs(lost[1] - lost[0]) < length / 64 ? lost[0] : 0;
}

/* What a model loses is taken for history, unless --look-ahead says that some is the future. */
static tac_value wrap_whole_signal(wrapper *w, int64_t block)
{
    if (w->words->hop)
        app_fail_usage("--hop is for a model of fixed size, and this one takes any length");
    tac_value x = tac_input(w->graph, "audio", TAC_F32, TAC_SHAPE(TAC_UPTO(block)));
    int64_t lost = frames_lost(w), ahead = read_look_ahead(w, lost);
    if (lost == 0)
        return call_model(w, x);
    tac_value y = call_model(w, tac_pad(x, TAC_SHAPE(lost - ahead), TAC_SHAPE(ahead), NULL));
    if (tac_graph_port_count(w->graph, TAC_PORT_STATE) > 0)
        app_fail("the model has state, yet gives %" PRId64 " frames fewer than it takes. Give its "
                 "time axis a size with --dim NAME=N.",
                 lost);
    return y;
}

/* A model of fixed size sees the latest `window` frames once a hop. Results that are longer than
 * the hop overlap, and are added. */
static tac_value wrap_window(wrapper *w, int64_t window)
{
    tac_port_info result = port(w, TAC_PORT_OUTPUT, w->audio_out);
    int64_t given = (int64_t)app_element_count(fixed_shape(result.shape));
    if (given < 1 || given > window || window > MOST_FRAMES)
        fail_at_port(w, result, "sound must leave a model at the rate at which it enters");
    int64_t hop = w->words->hop ? app_integer("--hop", w->words->hop, 1, given) : given;
    w->delay = given - hop + read_look_ahead(w, window - given);

    tac_value x = tac_input(w->graph, "audio", TAC_F32, TAC_SHAPE(hop));
    if (window > hop) {
        tac_value past = tac_state("audio's past", filled(w, 0, TAC_F32, TAC_SHAPE(window - hop)));
        x = tac_concat((tac_value[]){past, x}, 2, 0);
        tac_state_update(past, tac_narrow(x, 0, hop, window - hop));
    }
    tac_value y = call_model(w, x);
    if (given > hop) {
        tac_value sum = tac_state("audio's overlap", filled(w, 0, TAC_F32, TAC_SHAPE(given - hop)));
        y = tac_add(y, tac_pad(sum, TAC_SHAPE(0), TAC_SHAPE(hop), NULL));
        tac_state_update(sum, tac_narrow(y, 0, hop, given - hop));
    }
    return tac_narrow(y, 0, 0, hop);
}

/* `size` chooses which graph is loaded, so it is no input. */
static void load_at_size(cli_model *model, const char *path, char *const *settings)
{
    cli_model_load(model, path, NULL, 0);
    for (size_t i = 0; model->info.slimmable && i < cli_list_length(settings); i++) {
        if (strncmp(settings[i], "size=", 5) != 0)
            continue;
        app_number("size", settings[i] + 5, 0, 1);
        free(model->slim);
        model->slim = app_format("%s", settings[i] + 5);
        cli_model_load(model, path, NULL, 0);
    }
}

cli_effect cli_effect_new(cli_model *model, const char *path, const cli_effect_words *words,
                          int64_t block)
{
    load_at_size(model, path, words->settings);
    wrapper w = {.model = model,
                 .words = words,
                 .graph = tac_graph_new(),
                 .input_count = tac_graph_port_count(model->graph, TAC_PORT_INPUT),
                 .output_count = tac_graph_port_count(model->graph, TAC_PORT_OUTPUT)};
    w.inputs = app_allocate(w.input_count + 2 * w.output_count, sizeof *w.inputs);
    w.outputs = w.inputs + w.input_count;
    w.fed_states = w.outputs + w.output_count;
    apply_settings(&w);
    for (size_t i = 0; i < cli_list_length(words->states); i++)
        add_state(&w, words->states[i]);
    find_audio(&w);

    tac_port_info audio = port(&w, TAC_PORT_INPUT, w.audio_in);
    w.time_axis = find_time_axis(&w, audio);
    require_mono(&w, audio, w.time_axis);
    int64_t least, greatest;
    tac_dim_range(model->graph, audio.shape.dims[w.time_axis], &least, &greatest);
    bool is_fixed = tac_dim_is_fixed(audio.shape.dims[w.time_axis]);
    tac_output("sound", is_fixed ? wrap_window(&w, greatest)
                                 : wrap_whole_signal(&w, block < greatest ? block : greatest));

    /* A model that carries its own state was written for blocks already. */
    tac_compile_options options = cli_compile_options(model, CLI_REAL_TIME);
    options.streaming = tac_graph_port_count(w.graph, TAC_PORT_STATE) == 0 && !is_fixed;
    options.prewarm = options.streaming ? model->info.prewarm : 0;
    cli_effect effect = {cli_compile(w.graph, &options), w.delay};
    tac_graph_free(w.graph);
    free(w.inputs);
    return effect;
}
