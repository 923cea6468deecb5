#include "audio/effect.h"

#include "audio/cabinet.h"
#include "base/error.h"
#include "base/options.h"

#include <inttypes.h>
#include <math.h>
#include <tactus/tactus.h>

/* A graph being built around the model. */
typedef struct wrapper {
    const tac_graph *model;
    const tac_host *host;
    const tac_play_options *options;
    tac_compile_options how;
    tac_effect *effect;
    tac_model_ports ports; /* The model's. */
    tac_graph *g;
    tac_value values[TAC_MAX_AUDIO_PORTS]; /* What it gives and takes at each port, in f32. */
} wrapper;

static bool has_state(const wrapper *w)
{
    return tac_graph_port_count(w->model, TAC_PORT_STATE) > 0;
}

static void add_inputs(wrapper *w, tac_dim frames)
{
    for (size_t i = w->ports.outputs; i < w->ports.count; i++) {
        const tac_model_port *port = &w->ports.at[i];
        w->values[i] = tac_input(w->g, port->name, TAC_F32, tac_port_shape(port, frames));
        if (port->knob)
            tac_graph_set_knob(w->g, *port->knob);
    }
    const tac_model_port *main = &w->ports.at[w->ports.main];
    tac_graph_set_time_axis(w->g, main->name, main->time_axis);
}

static void call_model(wrapper *w)
{
    size_t outputs = w->ports.outputs;
    for (size_t i = outputs; i < w->ports.count; i++)
        w->values[i] = tac_cast(w->values[i], w->ports.at[i].dtype);
    tac_call(w->g, w->model, w->values + outputs, w->ports.count - outputs, w->values, outputs);
    for (size_t i = 0; i < outputs; i++)
        w->values[i] = tac_cast(w->values[i], TAC_F32);
}

static void add_outputs(const wrapper *w)
{
    for (size_t i = 0; i < w->ports.outputs; i++)
        tac_output(w->ports.at[i].name, w->values[i]);
}

/* The model's roles carry over. */
static tac_status adopt_context(const wrapper *w, tac_context *ctx, tac_error *error)
{
    tac_effect *effect = w->effect;
    if (!ctx)
        return error->status;
    effect->contexts[effect->context_count++] = ctx;
    effect->ports = w->ports;
    return tac_read_context_ports(&effect->ports, effect->contexts[0], error);
}

static tac_value silent_state(const wrapper *w, size_t position, int64_t frames)
{
    const tac_model_port *port = &w->ports.at[position];
    tac_error name;
    tac_error_set(&name, TAC_OK, "%s's %s", port->name,
                  position < w->ports.outputs ? "overlap" : "past");
    tac_value zero = tac_scalar(w->values[position], 0);
    return tac_state(name.message, tac_broadcast(zero, tac_port_shape(port, frames)));
}

/* The model sees the latest `window` frames once a hop. */
static void add_past(wrapper *w, size_t position, int64_t window, int64_t hop)
{
    int axis = w->ports.at[position].time_axis;
    tac_value past = silent_state(w, position, window - hop), *x = &w->values[position];
    *x = tac_concat((tac_value[]){past, *x}, 2, axis);
    tac_state_update(past, tac_narrow(*x, axis, hop, window - hop));
}

/* Results that are longer than the hop overlap, and are added. */
static void add_overlap(wrapper *w, size_t position, int64_t given, int64_t hop)
{
    int axis = w->ports.at[position].time_axis;
    tac_value sum = silent_state(w, position, given - hop), *y = &w->values[position];
    tac_shape before = {.rank = w->ports.at[position].shape.rank}, after = before;
    after.dims[axis] = hop;
    *y = tac_add(*y, tac_pad(sum, before, after, NULL));
    tac_state_update(sum, tac_narrow(*y, axis, hop, given - hop));
    *y = tac_narrow(*y, axis, 0, hop);
}

static void call_each_hop(wrapper *w, int64_t window, int64_t given, int64_t hop)
{
    add_inputs(w, hop);
    for (size_t i = w->ports.outputs; window > hop && i < w->ports.count; i++)
        if (w->ports.at[i].role == TAC_AUDIO_SIGNAL)
            add_past(w, i, window, hop);
    call_model(w);
    for (size_t i = 0; i < w->ports.outputs; i++) {
        w->values[i] = tac_reshape(w->values[i], w->ports.at[i].shape);
        if (given > hop && w->ports.at[i].role == TAC_AUDIO_SOUND)
            add_overlap(w, i, given, hop);
    }
    add_outputs(w);
}

/* Those of a batch of one. A scalar is one frame. */
static tac_status fix_output_shapes(wrapper *w, int64_t window, tac_error *error)
{
    tac_shape shapes[TAC_MAX_AUDIO_PORTS] = {0};
    size_t outputs = w->ports.outputs;
    for (size_t i = outputs; i < w->ports.count; i++)
        shapes[i] = tac_port_shape(&w->ports.at[i], window);
    tac_status status = tac_evaluate_shapes(w->model, shapes + outputs, w->ports.count - outputs,
                                            shapes, outputs, error);
    for (size_t i = 0; status == TAC_OK && i < outputs; i++)
        w->ports.at[i].shape = shapes[i].rank > 0 ? shapes[i] : TAC_SHAPE(1);
    return status;
}

static tac_status check_fixed(const wrapper *w, int64_t window, int64_t given, int64_t hop,
                              tac_error *error)
{
    for (const tac_model_port *port = w->ports.at; port < w->ports.at + w->ports.outputs; port++)
        if (port->role == TAC_AUDIO_SOUND && tac_port_frames(port) != given)
            return tac_refuse_port(&w->ports, port, "all sounds must have one length", error);
    if (window < 1 || window > TAC_MAX_AUDIO_FRAMES)
        return tac_error_set(error, TAC_ERR_LIMIT,
                             "cannot play this model: it takes %" PRId64
                             " frames, but must take from 1 to %d.",
                             window, TAC_MAX_AUDIO_FRAMES);
    if (hop > given)
        return tac_error_set(error, TAC_ERR_ARGUMENT,
                             "the hop is %" PRId64 " frames, but the model gives only %" PRId64 ".",
                             hop, given);
    bool may_be_cut = tac_first_sound(&w->ports) && window > 1 && !has_state(w) && !w->options->hop;
    return may_be_cut ? tac_check_padding(&w->ports, &w->how.allocator, error) : TAC_OK;
}

static tac_status compile_fixed(wrapper *w, int64_t window, tac_error *error)
{
    if (fix_output_shapes(w, window, error) != TAC_OK ||
        tac_assign_outputs(&w->ports, w->options, error) != TAC_OK)
        return error->status;
    const tac_model_port *sound = tac_first_sound(&w->ports);
    int64_t given = sound ? tac_port_frames(sound) : window, look_ahead;
    int64_t hop = w->options->hop ? w->options->hop : given;
    if (check_fixed(w, window, given, hop, error) != TAC_OK ||
        tac_resolve_look_ahead(&look_ahead, w->options, &w->ports.stated, window - given, error) !=
            TAC_OK)
        return error->status;
    w->effect->window = has_state(w) || hop < given ? 0 : window;
    w->effect->delay = sound ? given - hop + look_ahead : 0;
    call_each_hop(w, window, given, hop);
    return adopt_context(w, tac_compile(w->g, &w->how, error), error);
}

static void call_on_any_length(wrapper *w)
{
    add_inputs(w, tac_dim_new(w->g, "frames", TAC_ANY));
    call_model(w);
}

static tac_status compile_flexible(wrapper *w, tac_error *error)
{
    call_on_any_length(w);
    add_outputs(w);
    w->how.streaming = true;
    tac_context *ctx = tac_compile(w->g, &w->how, error);
    if (!ctx && error->status == TAC_ERR_UNSUPPORTED && has_state(w) && w->ports.outputs == 1) {
        /* It was written for blocks, and keeps its past in a way of its own. With more outputs,
         * that might be true of only a meter. */
        w->how.streaming = false;
        ctx = tac_compile(w->g, &w->how, error);
    }
    if (adopt_context(w, ctx, error) != TAC_OK)
        return error->status;
    /* Only now is it known which outputs keep pace. Their types are still the model's. */
    tac_model_ports *ports = &w->effect->ports;
    for (size_t i = 0; i < ports->outputs; i++)
        ports->at[i].dtype = w->ports.at[i].dtype;
    return tac_assign_outputs(ports, w->options, error);
}

/* As [channels, time]. */
static tac_value as_rows(tac_value x, const tac_model_port *port)
{
    tac_axes order = {.rank = port->shape.rank};
    for (int axis = 0; axis < order.rank - 1; axis++)
        order.dims[axis] = axis + (axis >= port->time_axis);
    order.dims[order.rank - 1] = port->time_axis;
    return tac_reshape(tac_transpose(x, order),
                       TAC_SHAPE(tac_port_elements(port), tac_dim_of(x, port->time_axis)));
}

static tac_status compile_with_taps(wrapper *w, const tac_cabinet *cabinet, tac_error *error)
{
    tac_graph_free(w->g);
    w->g = tac_graph_new_with(&w->how.allocator);
    call_on_any_length(w);
    for (size_t i = 0; i < w->ports.outputs; i++) {
        const tac_model_port *port = &w->ports.at[i];
        if (port->role != TAC_AUDIO_SOUND)
            continue;
        int64_t channels = tac_port_elements(port), rows = cabinet->taps.channels;
        if (channels != rows && channels != 1 && rows != 1)
            return tac_error_set(error, TAC_ERR_SHAPE,
                                 "the impulse response has %" PRId64 " channels and \"%s\" has "
                                 "%" PRId64 ", but they must have as many, or either only one.",
                                 rows, port->name, channels);
        w->values[i] = tac_apply_cabinet(cabinet, as_rows(w->values[i], port));
    }
    add_outputs(w);
    return adopt_context(w, tac_compile(w->g, &w->how, error), error);
}

/* The sound must be chosen before compiling, from the shapes of a batch of one. */
static tac_status find_sound_early(wrapper *w, tac_error *error)
{
    call_on_any_length(w);
    if (tac_graph_error(w->g, error) != TAC_OK)
        return error->status;
    tac_model_ports *ports = &w->ports;
    for (size_t i = 0; i < ports->outputs; i++)
        ports->at[i].shape = tac_shape_of(w->values[i]);
    ports->g = w->g;
    if (tac_assign_outputs(ports, w->options, error) != TAC_OK)
        return error->status;
    return tac_first_sound(ports) ? TAC_OK : tac_refuse_idle_cabinet(error);
}

/* Mono copies of the model each get their own channel of the impulse response, if it has as many.
 */
static tac_status compile_with_cabinet(wrapper *w, tac_pool *pool, tac_error *error)
{
    tac_cabinet cabinet;
    tac_routing routing;
    if (find_sound_early(w, error) != TAC_OK ||
        tac_cabinet_init(&cabinet, pool, w->options, llround(w->options->sample_rate), error) !=
            TAC_OK)
        return error->status;
    bool apart = tac_plan_routing(&routing, &w->ports, w->host, NULL) == TAC_OK &&
                 routing.output_channels == 1 && routing.copies == cabinet.taps.channels;
    w->how.streaming = true;
    for (int64_t copy = 0; copy < (apart ? routing.copies : 1); copy++) {
        tac_cabinet own = cabinet;
        if (apart)
            own.taps = (tac_planes){tac_plane(cabinet.taps, copy), 1, cabinet.taps.pitch};
        if (compile_with_taps(w, &own, error) != TAC_OK)
            return error->status;
    }
    for (tac_model_port *port = w->effect->ports.at; port < w->effect->ports.at + w->ports.outputs;
         port++)
        port->time_axis = port->role == TAC_AUDIO_SOUND ? 1 : port->time_axis;
    w->effect->has_cabinet = true;
    return TAC_OK;
}

tac_status tac_effect_of_graph(tac_effect *effect, const tac_graph *model, const tac_host *host,
                               const tac_play_options *options, tac_error *error)
{
    *effect = (tac_effect){0};
    wrapper w = {.model = model, .host = host, .options = options, .effect = effect};
    tac_compile_options *how = &w.how;
    if (!tac_read_options(how, sizeof *how, options->compile) || how->streaming || how->time_axis ||
        how->time_input || how->prewarm || how->not_real_time)
        return tac_error_set(error, TAC_ERR_ARGUMENT,
                             "make `compile` with TAC_INIT, and set neither its streaming fields "
                             "nor not_real_time.");
    how->size = sizeof *how;
    how->allocator = how->allocator.allocate ? how->allocator : host->allocator;
    if (tac_graph_error(model, error) != TAC_OK ||
        tac_read_graph_ports(&w.ports, model, error) != TAC_OK ||
        tac_assign_inputs(&w.ports, error) != TAC_OK)
        return error->status;

    w.g = tac_graph_new_with(&how->allocator);
    tac_pool pool = {.allocator = how->allocator};
    tac_dim frames = tac_port_frames(&w.ports.at[w.ports.main]);
    tac_status status = tac_is_number(frames)       ? compile_fixed(&w, frames, error)
                        : options->impulse_response ? compile_with_cabinet(&w, &pool, error)
                                                    : compile_flexible(&w, error);
    tac_pool_free(&pool);
    tac_graph_free(w.g);
    if (status != TAC_ERR_UNSUPPORTED || !options->impulse_response || !has_state(&w))
        return status;

    /* It may have been written for blocks. */
    tac_play_options alone = *options;
    alone.impulse_response = NULL;
    tac_effect_free(effect);
    return tac_effect_of_graph(effect, model, host, &alone, error);
}

tac_status tac_effect_of_context(tac_effect *effect, const tac_context *model,
                                 const tac_play_options *options, tac_error *error)
{
    *effect = (tac_effect){0};
    if (tac_read_context_ports(&effect->ports, model, error) != TAC_OK ||
        tac_assign_inputs(&effect->ports, error) != TAC_OK)
        return error->status;
    return tac_assign_outputs(&effect->ports, options, error);
}

void tac_effect_free(tac_effect *effect)
{
    for (int64_t i = 0; i < effect->context_count; i++)
        tac_context_free(effect->contexts[i]);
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
