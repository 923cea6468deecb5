#include "cli/audio/effect.h"
#include "cli/tensors.h"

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
    const char **paths;          /* For each output, its file, or NULL. */
    tac_port_info audio;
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

static _Noreturn void fail_at_port(const tac_graph *g, tac_port_info info, const char *why)
{
    char type[200];
    tac_describe(g, info.dtype, info.shape, type, sizeof type);
    app_fail("the model's \"%s\" is %s: %s", info.name, type, why);
}

static _Noreturn void ask_for_value(const tac_graph *g, tac_port_info info)
{
    fail_at_port(g, info,
                 "give it a value with --set NAME=VALUE, or an output with --state OUT:IN");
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

static const tac_knob *find_knob(const tac_graph *g, const char *name)
{
    tac_playback stated = TAC_INIT(tac_playback);
    tac_graph_playback(g, &stated);
    for (size_t i = 0; i < stated.knob_count; i++)
        if (strcmp(stated.knobs[i].name, name) == 0)
            return &stated.knobs[i];
    return NULL;
}

static float *read_list(tac_port_info info, const tac_knob *knob, char *text, size_t *count)
{
    float least = knob ? fmaxf(knob->least, -FLT_MAX) : -FLT_MAX;
    float greatest = knob ? fminf(knob->greatest, FLT_MAX) : FLT_MAX;
    float *numbers = app_allocate(strlen(text) + 1, sizeof *numbers);
    bool is_list = !knob || app_element_count(fixed_shape(info.shape)) > 1;
    *count = 0;
    for (const char *word; (word = app_next_word(&text, is_list ? "," : ""));)
        numbers[(*count)++] = (float)app_number(info.name, word, least, greatest);
    return numbers;
}

/* `text` is one number for every element, or one for each: with commas between, or in a file. */
static tac_value read_setting(const wrapper *w, tac_port_info info, char *text)
{
    size_t count;
    float *numbers;
    if (app_has_ending(text, ".npy")) {
        tac_tensor file = cli_read_floats(text);
        numbers = file.data;
        count = app_element_count(file.shape);
    } else {
        numbers = read_list(info, find_knob(w->model->graph, info.name), text, &count);
    }
    tac_value value = count == 1 ? filled(w, numbers[0], info.dtype, info.shape)
                                 : tac_reshape(tac_cast(vector_of(w, numbers, count), info.dtype),
                                               fixed_shape(info.shape));
    free(numbers);
    if (tac_graph_error(w->graph, NULL) == TAC_ERR_SHAPE)
        fail_at_port(w->model->graph, info, "--set needs one number, or one for each element");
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
    return !w->inputs[input].graph &&
           !find_knob(w->model->graph, port(w, TAC_PORT_INPUT, input).name);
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

/* A flexible size is the signal's wherever the model says so. */
static tac_value same_input(const wrapper *w, tac_port_info info, tac_value audio)
{
    for (tac_dim *dim = info.shape.dims; dim < info.shape.dims + info.shape.rank; dim++) {
        tac_dim own = *dim;
        *dim = tac_dim_is_fixed(own) ? own : TAC_ANY;
        for (int axis = 0; audio.graph && axis < w->audio.shape.rank; axis++)
            *dim = w->audio.shape.dims[axis] == own ? tac_dim_of(audio, axis) : *dim;
    }
    return tac_input(w->graph, info.name, info.dtype, info.shape);
}

/* Whether it has a size that could be the signal's length. */
static bool could_be_key(const wrapper *w, tac_shape shape)
{
    for (int i = 0; i < shape.rank; i++)
        for (int k = 0; k < w->audio.shape.rank; k++)
            if (tac_dim_is_fixed(shape.dims[i])
                    ? shape.dims[i] > 1 && shape.dims[i] == w->audio.shape.dims[k]
                    : !tac_dim_is_fixed(w->audio.shape.dims[k]))
                return true;
    return false;
}

/* The signals and the knobs that are not set stay inputs, for the processor to feed. */
static void keep_inputs(wrapper *w)
{
    size_t index = find_audio(w);
    w->audio = port(w, TAC_PORT_INPUT, index);
    w->inputs[index] = same_input(w, w->audio, (tac_value){0});
    int rank = w->audio.shape.rank;
    if (w->words->time_axis && rank > 0)
        tac_graph_set_time_axis(
            w->graph, w->audio.name,
            (int)app_integer("--time-axis", w->words->time_axis, -rank, rank - 1));

    for (size_t i = 0; i < w->input_count; i++) {
        tac_port_info other = port(w, TAC_PORT_INPUT, i);
        if (is_free(w, i) && (!cli_is_float(other.dtype) || !could_be_key(w, other.shape)))
            ask_for_value(w->model->graph, other);
        if (is_free(w, i))
            w->inputs[i] = same_input(w, other, w->inputs[index]);
        else if (!w->inputs[i].graph)
            w->inputs[i] = tac_input(w->graph, other.name, other.dtype, fixed_shape(other.shape));
    }
}

bool cli_is_table(const char *path)
{
    return app_has_ending(path, ".npy") || app_has_ending(path, ".csv");
}

/* The output that "NAME=FILE" names, or -1 if the word is only a file. Either may hold a '='. */
static ptrdiff_t find_named_output(const wrapper *w, const char *word)
{
    for (const char *sign = word; (sign = strchr(sign, '=')); sign++) {
        ptrdiff_t index = find_port(w, TAC_PORT_OUTPUT, word, (size_t)(sign - word));
        if (index >= 0)
            return index;
    }
    if (cli_is_table(word) && word[strcspn(word, "/=")] == '=')
        app_fail_usage("the model has no output '%.*s'. Its outputs: %s.", (int)strcspn(word, "="),
                       word, port_names(w, TAC_PORT_OUTPUT, 0));
    return -1;
}

static bool is_shaped_like_audio(const wrapper *w, size_t output)
{
    tac_shape shape = port(w, TAC_PORT_OUTPUT, output).shape;
    return shape.rank == w->audio.shape.rank &&
           memcmp(shape.dims, w->audio.shape.dims, (size_t)shape.rank * sizeof *shape.dims) == 0;
}

/* The first that has no use yet. A table rather takes one that is not like the sound. */
static size_t next_output(const wrapper *w, const char *path)
{
    size_t found = w->output_count;
    for (size_t i = 0; i < w->output_count; i++) {
        if (w->paths[i] || w->fed_states[i].graph)
            continue;
        if (!cli_is_table(path) || !is_shaped_like_audio(w, i))
            return i;
        found = found < i ? found : i;
    }
    if (found == w->output_count)
        app_fail("the model has no output left for %s", path);
    return found;
}

/* Names go first, then sound files, then tables. */
static void assign_files(wrapper *w)
{
    for (int turn = 0; turn < 3; turn++) {
        for (size_t i = 0; i < w->words->output_count; i++) {
            const char *word = w->words->outputs[i];
            ptrdiff_t named = find_named_output(w, word);
            if (turn != (named >= 0 ? 0 : 1 + cli_is_table(word)))
                continue;
            size_t index = named >= 0 ? (size_t)named : next_output(w, word);
            const char *name = port(w, TAC_PORT_OUTPUT, index).name;
            if (w->paths[index])
                app_fail_usage("the output '%s' is given two files", name);
            w->paths[index] = named >= 0 ? word + strlen(name) + 1 : word;
        }
    }
}

static void call_model(wrapper *w, cli_effect *effect)
{
    tac_call(w->graph, w->model->graph, w->inputs, w->input_count, w->outputs, w->output_count);
    for (size_t i = 0; i < w->output_count; i++) {
        if (w->fed_states[i].graph)
            tac_state_update(w->fed_states[i], w->outputs[i]);
        else if (!w->paths[i])
            app_note("the output \"%s\" is not written, since it has no file",
                     port(w, TAC_PORT_OUTPUT, i).name);
    }
    for (int tables = 0; tables < 2; tables++) {
        for (size_t i = 0; i < w->output_count; i++) {
            if (!w->paths[i] || cli_is_table(w->paths[i]) != tables)
                continue;
            tac_output(port(w, TAC_PORT_OUTPUT, i).name, w->outputs[i]);
            effect->paths[effect->output_count++] = w->paths[i];
        }
    }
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

cli_effect cli_effect_new(cli_model *model, const char *path, const cli_effect_words *words)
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

    cli_effect effect = {w.graph, .paths = app_allocate(w.output_count, sizeof *effect.paths)};
    w.paths = app_allocate(w.output_count, sizeof *w.paths);
    assign_files(&w);
    call_model(&w, &effect);
    free(w.paths);
    free(w.inputs);
    return effect;
}

void cli_effect_free(cli_effect *effect)
{
    tac_graph_free(effect->graph);
    free(effect->paths);
}

void cli_effect_check_knobs(const cli_effect *effect, const tac_processor *processor)
{
    tac_port_info input = TAC_INIT(tac_port_info);
    tac_audio_port taken = TAC_INIT(tac_audio_port);
    for (size_t i = 0; tac_graph_port(effect->graph, TAC_PORT_INPUT, i, &input); i++)
        if (tac_processor_port(processor, effect->output_count + i, &taken) &&
            taken.role == TAC_AUDIO_KNOB && !find_knob(effect->graph, input.name))
            ask_for_value(effect->graph, input);
}
