#include "audio/network.h"

#include "base/error.h"
#include "base/numbers.h"

#include <inttypes.h>
#include <tactus/inspect.h>
#include <tactus/stream.h>

static tac_status refuse(const tac_context *model, size_t position, const char *rule,
                         tac_error *error)
{
    char type[128];
    tac_describe(NULL, tac_argument_dtype(model, position), tac_argument_shape(model, position),
                 type, sizeof type);
    return tac_error_set(error, TAC_ERR_SHAPE, "cannot play this model: \"%s\" is %s, but %s.",
                         tac_argument_name(model, position), type, rule);
}

/* How many axes have a size other than 1. `axis` becomes the last of them. */
static int count_long_axes(tac_shape shape, int *axis)
{
    int count = 0;
    for (int i = 0; i < shape.rank; i++) {
        if (shape.dims[i] != 1) {
            *axis = i;
            count++;
        }
    }
    return count;
}

/* A knob of which the model states nothing starts at 0, or is its position. */
static void map_knobs(tac_network *network)
{
    tac_knob_map *map = &network->knob_map;
    map->count = network->argument_count - TAC_FIRST_KNOB;
    for (size_t i = 0; i < map->count; i++) {
        const char *name = tac_argument_name(network->ctx, TAC_FIRST_KNOB + i);
        if (map->by_position)
            map->knobs[i] = (tac_knob){.least = 0, .greatest = 1, .initial = 0.5F};
        for (size_t k = 0; k < network->stated.knob_count; k++)
            if (strcmp(network->stated.knobs[k].name, name) == 0)
                map->knobs[i] = network->stated.knobs[k];
    }
}

static tac_status read_arguments(tac_network *network, const tac_context *model, tac_error *error)
{
    size_t count = tac_argument_count(model), outputs = tac_output_count(model);
    if (outputs != 1 || count < TAC_FIRST_KNOB || count > TAC_AUDIO_ARGUMENTS)
        return tac_refuse_arguments(outputs, count - outputs, error);
    network->argument_count = count;
    for (size_t i = 0; i < count; i++) {
        tac_shape shape = tac_argument_shape(model, i);
        bool is_f32 = tac_argument_dtype(model, i) == TAC_F32;
        int axis = shape.rank - 1, long_axes = count_long_axes(shape, &axis);
        network->args[i] = tac_tensor_wrap(NULL, TAC_F32, shape);
        if (i < TAC_FIRST_KNOB) {
            if (!is_f32 || long_axes > 1 || axis < 0)
                return refuse(model, i, "audio is f32 with a size of 1 on all axes but time",
                              error);
            network->time_axis[i] = axis;
        } else {
            if (!is_f32 || long_axes > 0)
                return refuse(model, i, "an input after the audio is a knob, of one f32", error);
            network->args[i].data = &network->knobs[i - TAC_FIRST_KNOB];
        }
    }
    return TAC_OK;
}

static tac_dim *frames_of(tac_network *network, int position) TAC_RT
{
    return &network->args[position].shape.dims[network->time_axis[position]];
}

/* Makes room for a call of so many frames, and checks that it gives as many. */
static tac_status try_block(tac_network *network, int64_t frames, tac_error *error)
{
    tac_shape inputs[TAC_AUDIO_ARGUMENTS - 1], output;
    size_t count = network->argument_count - 1;
    *frames_of(network, TAC_AUDIO_IN) = frames;
    for (size_t i = 0; i < count; i++)
        inputs[i] = network->args[1 + i].shape;
    tac_status status = tac_reserve(network->ctx, inputs, count, error);
    if (status != TAC_OK)
        return status;
    if (tac_output_shapes(network->ctx, inputs, count, &output, 1) != TAC_OK)
        return tac_context_error(network->ctx, error);
    int64_t given = output.dims[network->time_axis[TAC_AUDIO_OUT]];
    return given == frames ? TAC_OK : tac_refuse_rate(given, frames, error);
}

/* For a model that was written for blocks, and so keeps any state itself. */
static tac_status time_blocks(tac_network *network, const tac_effect *effect, tac_error *error)
{
    tac_plan_info plan = TAC_INIT(tac_plan_info);
    tac_context_plan(network->ctx, &plan);
    bool has_state = plan.state_bytes > 0;
    if (!has_state && *frames_of(network, TAC_AUDIO_IN) < 0)
        return tac_error_set(error, TAC_ERR_ARGUMENT,
                             "cannot play this model: it would take each block for a whole signal. "
                             "Compile it with `streaming` set.");
    network->window = has_state ? effect->window : network->hop;
    network->latency = effect->delay;
    network->tail = network->window ? network->window - 1 : INT64_MAX;
    tac_status status = try_block(network, network->most, error);
    return status == TAC_OK ? try_block(network, network->hop, error) : status;
}

/* The frames that a result lacks are the past that it needs, but for any look-ahead. Silence stands
 * in for that past, so it is no part of the latency. */
static tac_status time_stream(tac_network *network, const tac_stream_info *stream,
                              const tac_play_options *options, tac_error *error)
{
    if (stream->time_axis < 0)
        return refuse(network->ctx, TAC_AUDIO_OUT, "audio has a time axis", error);
    if (stream->frames != stream->hop)
        return tac_refuse_rate(stream->frames, stream->hop, error);
    if (options->hop)
        return tac_error_set(error, TAC_ERR_ARGUMENT,
                             "a hop is for a model of fixed size, and this one takes any length.");
    int64_t lost = tac_max64(tac_min64(stream->shortfall, stream->latency), 0);
    tac_status status =
        tac_resolve_look_ahead(&network->look_ahead, options, &network->stated, lost, error);
    network->history = lost - network->look_ahead;
    network->latency = stream->latency - network->history;
    network->tail = stream->tail == INT64_MAX ? INT64_MAX : stream->tail + network->history;
    return status;
}

static tac_status find_timing(tac_network *network, const tac_effect *effect,
                              const tac_play_options *options, int64_t block, tac_error *error)
{
    tac_dim time = *frames_of(network, TAC_AUDIO_IN);
    if (time >= 0) {
        network->hop = network->most = time;
    } else {
        network->hop = 1;
        network->most = time == TAC_ANY ? block : tac_min64(block, TAC_UPTO(0) - time);
    }
    if (network->most < 1)
        return refuse(network->ctx, TAC_AUDIO_IN, "audio needs room for a frame", error);

    tac_stream_info stream = TAC_INIT(tac_stream_info);
    network->streams = tac_stream_query(network->ctx, TAC_AUDIO_OUT, &stream) == TAC_OK;
    if (network->streams)
        return time_stream(network, &stream, options, error);
    if (options->hop && options->hop != time)
        return refuse(network->ctx, TAC_AUDIO_IN, "a context's hop can only be its fixed length",
                      error);
    return time_blocks(network, effect, error);
}

tac_status tac_network_init(tac_network *network, const tac_effect *effect,
                            const tac_play_options *options, int64_t block, tac_error *error)
{
    tac_status status = read_arguments(network, effect->ctx, error);
    if (status != TAC_OK)
        return status;
    network->ctx = tac_context_clone(effect->ctx, error);
    if (!network->ctx)
        return TAC_ERR_MEMORY;
    network->stated.size = sizeof network->stated;
    tac_context_playback(network->ctx, &network->stated);
    network->knob_map.by_position = options->knobs_by_position;
    map_knobs(network);

    status = find_timing(network, effect, options, block, error);
    int64_t lag = network->history + network->latency;
    if (status == TAC_OK && tac_max64(network->hop, lag) > TAC_MAX_AUDIO_FRAMES)
        return tac_error_set(error, TAC_ERR_LIMIT,
                             "cannot play this model: its hop is %" PRId64 " frames and its "
                             "latency %" PRId64 ", but neither may pass %d.",
                             network->hop, lag, TAC_MAX_AUDIO_FRAMES);
    return status;
}

void tac_network_free(tac_network *network)
{
    tac_context_free(network->ctx);
}

void tac_network_reset(tac_network *network) TAC_RT
{
    tac_reset(network->ctx);
    network->to_skip = network->latency;
    network->to_end = -1;
}

void tac_network_end(tac_network *network) TAC_RT
{
    if (network->streams && network->to_end < 0)
        network->to_end = network->look_ahead;
}

void tac_network_set_knobs(tac_network *network, const float *values) TAC_RT
{
    tac_map_knobs(&network->knob_map, network->knobs, values);
}

tac_status tac_network_call(tac_network *network, float *out, const float *in, int64_t frames)
    TAC_RT
{
    *frames_of(network, TAC_AUDIO_IN) = *frames_of(network, TAC_AUDIO_OUT) = frames;
    network->args[TAC_AUDIO_IN].data = (float *)in;
    network->args[TAC_AUDIO_OUT].data = out;
    return tac_execute(network->ctx, network->args, network->argument_count);
}

static tac_status run_once(tac_network *network, tac_queue *to, tac_queue *from) TAC_RT
{
    int64_t frames = tac_min64(from->count, network->most);
    if (network->to_end == 0) {
        tac_stream_end(network->ctx);
    } else if (network->to_end > 0) {
        frames = tac_min64(frames, network->to_end);
        network->to_end -= frames;
    }
    if (frames > tac_queue_room(to))
        return TAC_ERR_SHAPE;
    tac_status status =
        tac_network_call(network, tac_queue_back(to), tac_queue_front(from), frames);
    tac_queue_drop(from, frames);
    to->count += frames;

    int64_t skipped = tac_min64(network->to_skip, to->count);
    tac_queue_drop(to, skipped);
    network->to_skip -= skipped;
    return status;
}

tac_status tac_network_run(tac_network *network, tac_queue *to, tac_queue *from) TAC_RT
{
    tac_status status = TAC_OK;
    while (status == TAC_OK && from->count >= network->hop)
        status = run_once(network, to, from);
    return status;
}
