#include "audio/effect.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "base/options.h"

#include <inttypes.h>
#include <tactus/tactus.h>

/* A graph being built around the model. Its refusals stick to that graph. */
typedef struct wrapper {
    const tac_graph *model;
    tac_playback stated;
    tac_graph *g;
    size_t input_count, audio_index;
    tac_port_info audio, result;
    int time_axis;
} wrapper;

static tac_port_info port(const wrapper *w, tac_port_kind kind, size_t index)
{
    tac_port_info info = TAC_INIT(tac_port_info);
    tac_graph_port(w->model, kind, index, &info);
    return info;
}

static void refuse(const wrapper *w, const tac_port_info *at, const char *rule)
{
    char type[200];
    tac_error error;
    tac_describe(w->model, at->dtype, at->shape, type, sizeof type);
    tac_error_set(&error, TAC_ERR_SHAPE, "cannot play this model: \"%s\" is %s, but %s.", at->name,
                  type, rule);
    tac_graph_fail(w->g, error.status, error.message);
}

static const tac_knob *stated_knob(const wrapper *w, const char *name)
{
    for (size_t i = 0; i < w->stated.knob_count; i++)
        if (strcmp(w->stated.knobs[i].name, name) == 0)
            return &w->stated.knobs[i];
    return NULL;
}

/* The input that has time or, failing that, the first that is no knob. */
static size_t find_audio(const wrapper *w)
{
    for (size_t i = 0; i < w->input_count; i++) {
        const char *name = port(w, TAC_PORT_INPUT, i).name;
        if (w->stated.time_input ? strcmp(name, w->stated.time_input) == 0 : !stated_knob(w, name))
            return i;
    }
    return w->input_count;
}

/* The one flexible axis, or else the longest. -1 if several are flexible, or there is none. */
static int likely_time_axis(tac_shape shape)
{
    int flexible = -1, longest = shape.rank - 1;
    for (int axis = 0; axis < shape.rank; axis++) {
        if (!tac_dim_is_fixed(shape.dims[axis]) && flexible >= 0)
            return -1;
        if (!tac_dim_is_fixed(shape.dims[axis]))
            flexible = axis;
        else if (shape.dims[axis] > shape.dims[longest])
            longest = axis;
    }
    return flexible >= 0 ? flexible : longest;
}

/* A flexible size other than time is taken for a batch of one. */
static tac_shape one_batch(tac_shape shape)
{
    for (int axis = 0; axis < shape.rank; axis++)
        if (!tac_dim_is_fixed(shape.dims[axis]))
            shape.dims[axis] = 1;
    return shape;
}

/* Leaves out the axis `except`, unless that is -1. */
static int64_t count_elements(tac_shape shape, int except)
{
    int64_t count = 1;
    shape = one_batch(shape);
    for (int axis = 0; axis < shape.rank; axis++)
        count *= axis == except ? 1 : shape.dims[axis];
    return count;
}

static void require_mono(const wrapper *w, const tac_port_info *at, tac_shape shape, int time_axis)
{
    if (!tac_is_float(at->dtype) || count_elements(shape, time_axis) != 1)
        refuse(w, at,
               "sound is one channel of floating-point samples, with a size of 1 on all axes but "
               "time");
}

static void find_ports(wrapper *w)
{
    size_t output_count = tac_graph_port_count(w->model, TAC_PORT_OUTPUT);
    w->input_count = tac_graph_port_count(w->model, TAC_PORT_INPUT);
    w->audio_index = find_audio(w);
    if (output_count != 1 || w->audio_index == w->input_count ||
        w->input_count > 1 + TAC_MAX_KNOBS) {
        tac_error error;
        tac_refuse_arguments(output_count, w->input_count, &error);
        tac_graph_fail(w->g, error.status, error.message);
        return;
    }
    w->audio = port(w, TAC_PORT_INPUT, w->audio_index);
    w->result = port(w, TAC_PORT_OUTPUT, 0);
    w->time_axis = w->stated.time_input ? w->stated.time_axis : likely_time_axis(w->audio.shape);
    if (w->time_axis < 0)
        refuse(w, &w->audio,
               "it is not clear which axis is time. Say so with tac_graph_set_time_axis or the "
               "metadata tactus.time_axis, or fix the other sizes when loading");
    require_mono(w, &w->audio, w->audio.shape, w->time_axis);
}

static tac_value add_knob(const wrapper *w, tac_port_info input)
{
    const tac_knob *stated = stated_knob(w, input.name);
    if (!stated && (!tac_is_float(input.dtype) || count_elements(input.shape, -1) != 1))
        refuse(w, &input,
               "an input beside the audio is a knob, of one floating-point number. Bind it to a "
               "constant when loading");
    tac_value knob = tac_input(w->g, input.name, TAC_F32, TAC_SCALAR);
    if (stated)
        tac_graph_set_knob(w->g, *stated);
    return tac_broadcast(tac_cast(knob, input.dtype), one_batch(input.shape));
}

/* From a vector of samples to a vector of samples. */
static tac_value call_model(const wrapper *w, tac_value samples)
{
    tac_shape shape = one_batch(w->audio.shape);
    shape.dims[w->time_axis] = tac_dim_of(samples, 0);
    tac_value inputs[1 + TAC_MAX_KNOBS], result;
    for (size_t i = 0; i < w->input_count; i++)
        inputs[i] = i == w->audio_index ? tac_cast(tac_reshape(samples, shape), w->audio.dtype)
                                        : add_knob(w, port(w, TAC_PORT_INPUT, i));
    tac_call(w->g, w->model, inputs, w->input_count, &result, 1);

    shape = tac_shape_of(result);
    int axis = likely_time_axis(shape);
    require_mono(w, &w->result, shape, axis);
    return tac_cast(tac_reshape(result, TAC_SHAPE(axis < 0 ? 1 : shape.dims[axis])), TAC_F32);
}

static tac_value add_audio(const wrapper *w, tac_dim frames)
{
    tac_value x = tac_input(w->g, w->audio.name, TAC_F32, TAC_SHAPE(frames));
    tac_graph_set_time_axis(w->g, w->audio.name, 0);
    return x;
}

static tac_value silent_state(const char *name, tac_value like, int64_t frames)
{
    return tac_state(name, tac_broadcast(tac_scalar(like, 0), TAC_SHAPE(frames)));
}

/* The model sees the latest `window` frames once a hop. Results that are longer than the hop
 * overlap, and are added. */
static tac_value call_each_hop(const wrapper *w, int64_t window, int64_t given, int64_t hop)
{
    tac_value x = add_audio(w, hop);
    if (window > hop) {
        tac_value past = silent_state("audio's past", x, window - hop);
        x = tac_concat((tac_value[]){past, x}, 2, 0);
        tac_state_update(past, tac_narrow(x, 0, hop, window - hop));
    }
    tac_value y = call_model(w, x);
    if (given > hop) {
        tac_value sum = silent_state("audio's overlap", x, given - hop);
        y = tac_add(y, tac_pad(sum, TAC_SHAPE(0), TAC_SHAPE(hop), NULL));
        tac_state_update(sum, tac_narrow(y, 0, hop, given - hop));
    }
    return tac_narrow(y, 0, 0, hop);
}

static bool has_state(const wrapper *w)
{
    return tac_graph_port_count(w->model, TAC_PORT_STATE) > 0;
}

static tac_context *compile_fixed(const wrapper *w, tac_effect *effect,
                                  const tac_play_options *options, const tac_compile_options *how,
                                  tac_error *error)
{
    int64_t window = w->audio.shape.dims[w->time_axis], look_ahead;
    int64_t given = count_elements(w->result.shape, -1), hop = options->hop ? options->hop : given;
    if (given < 1 || given > window)
        tac_refuse_rate(given, window, error);
    else if (window > TAC_MAX_AUDIO_FRAMES)
        tac_error_set(error, TAC_ERR_LIMIT,
                      "cannot play this model: it takes %" PRId64 " frames, but the limit is %d.",
                      window, TAC_MAX_AUDIO_FRAMES);
    else if (hop > given)
        tac_error_set(error, TAC_ERR_ARGUMENT,
                      "the hop is %" PRId64 " frames, but the model gives only %" PRId64 ".", hop,
                      given);
    else if (tac_resolve_look_ahead(&look_ahead, options, &w->stated, window - given, error) ==
             TAC_OK) {
        effect->window = has_state(w) || hop < given ? 0 : window;
        effect->delay = given - hop + look_ahead;
        tac_output(w->result.name, call_each_hop(w, window, given, hop));
        return tac_compile(w->g, how, error);
    }
    return NULL;
}

static tac_context *compile_flexible(const wrapper *w, tac_compile_options how, tac_error *error)
{
    tac_output(w->result.name, call_model(w, add_audio(w, TAC_ANY)));
    how.streaming = true;
    tac_context *ctx = tac_compile(w->g, &how, error);
    if (ctx || error->status != TAC_ERR_UNSUPPORTED || !has_state(w))
        return ctx;
    /* It was written for blocks, and keeps its past in a way of its own. */
    how.streaming = false;
    return tac_compile(w->g, &how, error);
}

tac_context *tac_compile_effect(tac_effect *effect, const tac_graph *model,
                                const tac_play_options *options, const tac_allocator *allocator,
                                tac_error *error)
{
    *effect = (tac_effect){0};
    tac_compile_options how;
    if (!tac_read_options(&how, sizeof how, options->compile) || how.streaming || how.time_axis ||
        how.time_input || how.prewarm || how.not_real_time) {
        tac_error_set(error, TAC_ERR_ARGUMENT,
                      "make `compile` with TAC_INIT, and set neither its streaming fields nor "
                      "not_real_time.");
        return NULL;
    }
    how.size = sizeof how;
    how.allocator = how.allocator.allocate ? how.allocator : *allocator;
    if (tac_graph_error(model, error) != TAC_OK)
        return NULL;

    wrapper w = {
        .model = model, .stated = TAC_INIT(tac_playback), .g = tac_graph_new_with(&how.allocator)};
    tac_graph_playback(model, &w.stated);
    find_ports(&w);
    tac_context *ctx = NULL;
    if (tac_graph_error(w.g, error) == TAC_OK)
        ctx = tac_dim_is_fixed(w.audio.shape.dims[w.time_axis])
                  ? compile_fixed(&w, effect, options, &how, error)
                  : compile_flexible(&w, how, error);
    tac_graph_free(w.g);
    effect->ctx = ctx;
    return ctx;
}

tac_status tac_resolve_look_ahead(int64_t *frames, const tac_play_options *options,
                                  const tac_playback *stated, int64_t lost, tac_error *error)
{
    /* A graph around the model may have padded it, and so lose less than the model states. */
    *frames = options->look_ahead ? tac_max64(options->look_ahead, 0)
                                  : tac_min64(stated->look_ahead, lost);
    if (*frames <= lost)
        return TAC_OK;
    return tac_error_set(error, TAC_ERR_ARGUMENT,
                         "the look-ahead is %" PRId64 " frames, but the model gives only %" PRId64
                         " fewer than it takes.",
                         *frames, lost);
}

tac_status tac_refuse_arguments(size_t outputs, size_t inputs, tac_error *error)
{
    return tac_error_set(error, TAC_ERR_ARGUMENT,
                         "cannot play this model: it has %zu outputs and %zu inputs, but needs one "
                         "output, one audio input and at most %d knobs. Wrap it with tac_call, and "
                         "keep any state with tac_state.",
                         outputs, inputs, TAC_MAX_KNOBS);
}

tac_status tac_refuse_rate(int64_t given, int64_t taken, tac_error *error)
{
    return tac_error_set(error, TAC_ERR_SHAPE,
                         "cannot play this model: it gives %" PRId64 " frames for every %" PRId64
                         " that it takes, but audio must leave at the rate at which it enters.",
                         given, taken);
}
