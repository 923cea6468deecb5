#include "cli/audio_effect.h"
#include "app/shapes.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct wrapper {
    cli_model *model;
    const cli_effect_words *words;
    tac_graph *graph;
    size_t input_count, output_count;
    tac_value *inputs, *outputs; /* The model's. */
    tac_value *fed_states;       /* For each output, the state that it updates, or none. */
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

/* A flexible size is taken for a batch of one. */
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

static const tac_knob *find_knob(const wrapper *w, const char *name)
{
    for (size_t i = 0; i < w->model->info.knob_count; i++)
        if (strcmp(w->model->info.knobs[i].name, name) == 0)
            return &w->model->info.knobs[i];
    return NULL;
}

/* `text` is one number for every element, or one for each, with commas between. */
static tac_value read_setting(const wrapper *w, tac_port_info info, char *text)
{
    const tac_knob *knob = find_knob(w, info.name);
    float least = knob ? fmaxf(knob->least, -FLT_MAX) : -FLT_MAX;
    float greatest = knob ? fminf(knob->greatest, FLT_MAX) : FLT_MAX;

    size_t count = 0;
    float *numbers = app_allocate(strlen(text) + 1, sizeof *numbers);
    bool is_list = !knob || app_element_count(fixed_shape(info.shape)) > 1;
    for (const char *word; (word = strsep(&text, is_list ? "," : ""));)
        numbers[count++] = (float)app_number(info.name, word, least, greatest);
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

static bool is_free(const wrapper *w, size_t input)
{
    return !w->inputs[input].graph && !find_knob(w, port(w, TAC_PORT_INPUT, input).name);
}

/* The input that the model says has time, or else the first that has no other use. */
static size_t find_audio(const wrapper *w)
{
    tac_playback stated = TAC_INIT(tac_playback);
    tac_graph_playback(w->model->graph, &stated);
    for (size_t i = 0; i < w->input_count; i++)
        if (is_free(w, i) &&
            (!stated.time_input || strcmp(stated.time_input, port(w, TAC_PORT_INPUT, i).name) == 0))
            return i;
    app_fail("the model has no input left for the sound");
}

static tac_value same_input(const wrapper *w, tac_port_info info)
{
    for (int axis = 0; axis < info.shape.rank; axis++)
        if (!tac_dim_is_fixed(info.shape.dims[axis]))
            info.shape.dims[axis] = TAC_ANY;
    return tac_input(w->graph, info.name, info.dtype, info.shape);
}

/* The sound and the knobs that are not set stay inputs, for the processor to feed. */
static void keep_inputs(wrapper *w)
{
    size_t index = find_audio(w);
    tac_port_info audio = port(w, TAC_PORT_INPUT, index);
    w->inputs[index] = same_input(w, audio);
    int rank = audio.shape.rank;
    if (w->words->time_axis && rank > 0)
        tac_graph_set_time_axis(
            w->graph, audio.name,
            (int)app_integer("--time-axis", w->words->time_axis, -rank, rank - 1));

    for (size_t i = 0; i < w->input_count; i++) {
        tac_port_info other = port(w, TAC_PORT_INPUT, i);
        if (is_free(w, i))
            fail_at_port(w, other,
                         "give it a value with --set NAME=VALUE, or an output with --state OUT:IN");
        if (!w->inputs[i].graph)
            w->inputs[i] = tac_input(w->graph, other.name, other.dtype, fixed_shape(other.shape));
    }
}

/* The sound is the first output that feeds no state. */
static void call_model(wrapper *w)
{
    tac_call(w->graph, w->model->graph, w->inputs, w->input_count, w->outputs, w->output_count);
    size_t sound = w->output_count;
    for (size_t i = w->output_count; i-- > 0;) {
        if (w->fed_states[i].graph)
            tac_state_update(w->fed_states[i], w->outputs[i]);
        else
            sound = i;
    }
    if (sound == w->output_count)
        app_fail("the model has no output left for the sound");
    tac_output(port(w, TAC_PORT_OUTPUT, sound).name, w->outputs[sound]);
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

tac_graph *cli_effect_new(cli_model *model, const char *path, const cli_effect_words *words)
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
    keep_inputs(&w);
    call_model(&w);
    free(w.inputs);
    return w.graph;
}
