/* Makes a network: clones its contexts, finds its timing, and lays out its arguments. */
#include "audio/network.h"
#include "base/error.h"

#include <inttypes.h>
#include <tactus/inspect.h>
#include <tactus/stream.h>

/* A reading keeps a second of its frames, but of wide ones only so many values. */
enum { MOST_KEPT_VALUES = 1 << 20 };

static tac_status make_copies(tac_network *network, tac_pool *pool, const tac_effect *effect,
                              tac_error *error)
{
    const tac_model_ports *ports = &effect->ports;
    network->port_count = ports->count;
    network->output_count = ports->outputs;
    network->stated = ports->stated;
    network->copies =
        (tac_context **)tac_pool_take(pool, network->routing.copies, sizeof(tac_context *));
    network->ports = tac_pool_take(pool, ports->count, sizeof *network->ports);
    network->args = tac_pool_take(pool, ports->count, sizeof *network->args);
    if (!network->copies || !network->ports || !network->args)
        return tac_refuse_memory(error);
    for (int64_t copy = 0; copy < network->routing.copies; copy++) {
        const tac_context *model =
            copy < effect->context_count ? effect->contexts[copy] : ports->ctx;
        if (!(network->copies[copy] = tac_context_clone(model, error)))
            return TAC_ERR_MEMORY;
    }
    for (size_t i = 0; i < ports->count; i++) {
        const tac_model_port *port = &ports->at[i];
        network->ports[i].info = (tac_audio_port){.name = port->name,
                                                  .role = port->role,
                                                  .shape = tac_port_shape(port, 1),
                                                  .time_axis = port->time_axis,
                                                  .elements = (size_t)tac_port_elements(port),
                                                  .copies = (size_t)network->routing.copies};
        network->args[i] = tac_tensor_wrap(NULL, TAC_F32, network->ports[i].info.shape);
    }
    return TAC_OK;
}

/* Makes room for a call of so many frames, and sees how many it gives. */
static tac_status try_block(tac_network *network, const tac_model_ports *ports, int64_t frames,
                            tac_error *error)
{
    tac_shape shapes[TAC_MAX_AUDIO_PORTS], *inputs = shapes + ports->outputs;
    size_t count = ports->count - ports->outputs;
    for (size_t i = ports->outputs; i < ports->count; i++)
        shapes[i] = tac_port_shape(&ports->at[i], frames);
    for (int64_t copy = 0; copy < network->routing.copies; copy++)
        if (tac_reserve(network->copies[copy], inputs, count, error) != TAC_OK)
            return error->status;
    if (tac_output_shapes(network->copies[0], inputs, count, shapes, ports->outputs) != TAC_OK)
        return tac_context_error(network->copies[0], error);
    for (size_t i = 0; i < ports->outputs; i++) {
        tac_network_port *port = &network->ports[i];
        int64_t given = port->info.time_axis < 0 ? 1 : shapes[i].dims[port->info.time_axis];
        if (port->info.role == TAC_AUDIO_SOUND && given != frames)
            return tac_refuse_rate(given, frames, error);
        port->most = tac_max64(port->most, given);
    }
    return TAC_OK;
}

/* For a model that was written for blocks, and so keeps any state itself. */
static tac_status time_blocks(tac_network *network, const tac_effect *effect, bool fixed,
                              tac_error *error)
{
    tac_plan_info plan = TAC_INIT(tac_plan_info);
    tac_context_plan(network->copies[0], &plan);
    bool has_state = plan.state_bytes > 0;
    if (!has_state && !fixed)
        return tac_error_set(error, TAC_ERR_ARGUMENT,
                             "cannot play this model: it would take each block for a whole signal. "
                             "Compile it with `streaming` set.");
    network->window = has_state ? effect->window : network->hop;
    network->latency = effect->delay;
    network->tail = network->window ? network->window - 1 : INT64_MAX;
    for (size_t i = 0; fixed && i < network->output_count; i++) {
        network->ports[i].frames = 1;
        network->ports[i].hop = network->hop;
    }
    if (try_block(network, &effect->ports, network->most, error) != TAC_OK)
        return error->status;
    return try_block(network, &effect->ports, network->hop, error);
}

/* The frames that a result lacks are the past that it needs, but for any look-ahead. Silence stands
 * in for that past, so it is no part of the latency. */
static tac_status time_sound(tac_network *network, const tac_stream_info *stream,
                             const tac_play_options *options, tac_error *error)
{
    if (stream->frames != stream->hop)
        return tac_refuse_rate(stream->frames, stream->hop, error);
    int64_t lost = tac_max64(tac_min64(stream->shortfall, stream->latency), 0);
    tac_status status =
        tac_resolve_look_ahead(&network->look_ahead, options, &network->stated, lost, error);
    network->history = lost - network->look_ahead;
    network->latency = stream->latency - network->history;
    int64_t tail = stream->tail == INT64_MAX ? INT64_MAX : stream->tail + network->history;
    network->tail = tac_max64(network->tail, tail);
    return status;
}

static void time_reading(const tac_network *network, tac_network_port *port,
                         const tac_stream_info *stream)
{
    port->most = 1;
    if (stream->time_axis < 0)
        return;
    port->frames = stream->frames;
    port->hop = stream->hop;
    port->latency = stream->latency;
    port->most += tac_ceil_div((network->most + stream->period) * stream->frames, stream->hop);
}

static tac_status time_stream(tac_network *network, const tac_model_ports *ports,
                              const tac_play_options *options, tac_error *error)
{
    tac_stream_info first = {0};
    for (size_t i = 0; i < ports->outputs; i++) {
        tac_stream_info stream = TAC_INIT(tac_stream_info);
        tac_stream_query(network->copies[0], i, &stream);
        if (ports->at[i].role == TAC_AUDIO_READING) {
            time_reading(network, &network->ports[i], &stream);
            continue;
        }
        first = first.size ? first : stream;
        if (stream.latency != first.latency || stream.shortfall != first.shortfall)
            return tac_refuse_port(ports, &ports->at[i],
                                   "it is out of step with the sound before it. Make them one "
                                   "output with tac_concat",
                                   error);
        if (time_sound(network, &stream, options, error) != TAC_OK)
            return error->status;
    }
    return TAC_OK;
}

static tac_status find_timing(tac_network *network, const tac_effect *effect,
                              const tac_play_options *options, int64_t block, tac_error *error)
{
    const tac_model_ports *ports = &effect->ports;
    const tac_model_port *main = &ports->at[ports->main];
    tac_dim time = tac_port_frames(main);
    bool fixed = tac_is_number(time);
    int64_t bound = fixed ? time : time == TAC_ANY ? INT64_MAX : TAC_UPTO(0) - time;
    if (bound < 1)
        return tac_refuse_port(ports, main, "audio needs room for a frame", error);
    network->hop = fixed ? time : 1;
    network->most = fixed ? time : tac_min64(block, bound);

    tac_stream_info stream = TAC_INIT(tac_stream_info);
    network->streams = tac_stream_query(ports->ctx, ports->main, &stream) == TAC_OK;
    network->period = network->streams ? stream.period : network->hop;
    if (options->hop && network->streams)
        return tac_error_set(error, TAC_ERR_ARGUMENT,
                             "a hop is for a model of fixed size, and this one takes any length.");
    if (options->hop && options->hop != time)
        return tac_refuse_port(ports, main, "a context's hop can only be its fixed length", error);
    if (options->spread)
        tac_plan_spread(network, bound);
    return network->streams ? time_stream(network, ports, options, error)
                            : time_blocks(network, effect, fixed, error);
}

/* Its frames lie `along` apart, and the elements of each `across` apart, in row-major order. */
static void set_strides(tac_tensor *arg, const tac_audio_port *port, int64_t along, int64_t across)
{
    arg->has_strides = port->time_axis >= 0 && (port->elements > 1 || along > 1);
    for (int axis = arg->shape.rank - 1; axis >= 0; axis--) {
        arg->strides[axis] = axis == port->time_axis ? along : across;
        across *= port->shape.dims[axis];
    }
}

static bool lay_out_reading(tac_network *network, tac_pool *pool, size_t position, int64_t rate,
                            int64_t block)
{
    tac_network_port *port = &network->ports[position];
    int64_t width = network->routing.copies * (int64_t)port->info.elements;
    port->data = tac_pool_take(pool, port->most * width, sizeof *port->data);
    port->copy_pitch = (int64_t)port->info.elements;
    set_strides(&network->args[position], &port->info, width, 1);

    /* With no steady rate, a second may have any number of calls. */
    bool steady = port->hop > 0;
    int64_t frames = steady ? port->frames : port->most, hop = steady ? port->hop : network->most;
    int64_t burst = port->most + tac_ceil_div((block + tac_network_backlog(network)) * frames, hop);
    int64_t kept =
        tac_min64(steady ? tac_ceil_div(rate * frames, hop) : rate, MOST_KEPT_VALUES / (width + 1));
    if (port->info.time_axis >= 0 && (!steady || frames != hop) && !network->shapes) {
        network->shapes = tac_pool_take(pool, network->port_count, sizeof *network->shapes);
        if (!network->shapes)
            return false;
    }
    return port->data && tac_reading_init(&port->reading, pool, width, kept + burst);
}

static bool lay_out_arguments(tac_network *network, tac_pool *pool, int64_t rate, int64_t block)
{
    const tac_routing *routing = &network->routing;
    int64_t taken = routing->channels + routing->key_channels, given = routing->output_channels;
    int64_t pitch = tac_round_up(network->most, TAC_ALIGNMENT / (int64_t)sizeof(float));
    if (!tac_planes_init(&network->in, pool, routing->copies * taken, pitch) ||
        !tac_planes_init(&network->out, pool, routing->copies * given, pitch))
        return false;

    float *next[] = {[TAC_AUDIO_SIGNAL] = network->in.first,
                     [TAC_AUDIO_KNOB] = network->knobs.inputs,
                     [TAC_AUDIO_SOUND] = network->out.first};
    for (size_t i = 0; i < network->port_count; i++) {
        tac_network_port *port = &network->ports[i];
        tac_audio_role role = port->info.role;
        if (role == TAC_AUDIO_READING) {
            if (!lay_out_reading(network, pool, i, rate, block))
                return false;
            continue;
        }
        port->data = next[role];
        next[role] += (int64_t)port->info.elements * (role == TAC_AUDIO_KNOB ? 1 : pitch);
        if (role != TAC_AUDIO_KNOB)
            port->copy_pitch = (role == TAC_AUDIO_SOUND ? given : taken) * pitch;
        set_strides(&network->args[i], &port->info, 1, pitch);
    }
    return true;
}

tac_status tac_network_init(tac_network *network, tac_pool *pool, const tac_effect *effect,
                            const tac_play_options *options, int64_t block, tac_error *error)
{
    if (make_copies(network, pool, effect, error) != TAC_OK ||
        find_timing(network, effect, options, block, error) != TAC_OK)
        return error->status;
    int64_t lag = network->history + network->latency;
    if (tac_max64(network->hop, lag) > TAC_MAX_AUDIO_FRAMES)
        return tac_error_set(error, TAC_ERR_LIMIT,
                             "cannot play this model: its hop is %" PRId64 " frames and its "
                             "latency %" PRId64 ", but neither may pass %d.",
                             network->hop, lag, TAC_MAX_AUDIO_FRAMES);
    return lay_out_arguments(network, pool, (int64_t)options->sample_rate, block)
               ? TAC_OK
               : tac_refuse_memory(error);
}

void tac_network_free(tac_network *network)
{
    for (int64_t copy = 0; network->copies && copy < network->routing.copies; copy++)
        tac_context_free(network->copies[copy]);
}
