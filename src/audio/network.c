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

static tac_status read_arguments(tac_network *network, const tac_context *model, tac_error *error)
{
    size_t count = tac_argument_count(model), outputs = tac_output_count(model);
    if (outputs != 1 || count < TAC_FIRST_KNOB || count > TAC_AUDIO_ARGUMENTS)
        return tac_error_set(error, TAC_ERR_ARGUMENT,
                             "cannot play this model: it has %zu outputs and %zu inputs, but needs "
                             "one output, one audio input and at most %d knobs. Wrap it with "
                             "tac_call, and keep any state with tac_state.",
                             outputs, count - outputs, TAC_MAX_KNOBS);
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
        if (i != TAC_AUDIO_OUT)
            network->input_shapes[i - 1] = shape;
    }
    return TAC_OK;
}

static tac_dim *frames_of(tac_network *network, int position) TAC_RT
{
    return &network->args[position].shape.dims[network->time_axis[position]];
}

/* Sizes the audio arguments for a call that takes `frames`, and asks how many it gives. */
static tac_status ask_output_size(tac_network *network, int64_t frames) TAC_RT
{
    *frames_of(network, TAC_AUDIO_IN) = frames;
    network->input_shapes[0] = network->args[TAC_AUDIO_IN].shape;
    return tac_output_shapes(network->ctx, network->input_shapes, network->argument_count - 1,
                             &network->args[TAC_AUDIO_OUT].shape, 1);
}

static tac_status refuse_rate(int64_t given, int64_t taken, tac_error *error)
{
    return tac_error_set(error, TAC_ERR_SHAPE,
                         "cannot play this model: it gives %" PRId64 " frames for every %" PRId64
                         " that it takes, but audio must leave at the rate at which it enters.",
                         given, taken);
}

/* For a model that was written for blocks, and so keeps any state itself. */
static tac_status prepare_blocks(tac_network *network, tac_error *error)
{
    tac_plan_info plan = TAC_INIT(tac_plan_info);
    tac_context_plan(network->ctx, &plan);
    bool has_state = plan.state_bytes > 0;
    if (!has_state && *frames_of(network, TAC_AUDIO_IN) < 0)
        return tac_error_set(error, TAC_ERR_ARGUMENT,
                             "cannot play this model: it would take each block for a whole signal. "
                             "Compile it with `streaming` set.");
    network->hop = network->least;
    network->tail = has_state ? INT64_MAX : network->hop - 1;

    network->input_shapes[0].dims[network->time_axis[TAC_AUDIO_IN]] = network->most;
    tac_status status =
        tac_reserve(network->ctx, network->input_shapes, network->argument_count - 1, error);
    const int64_t sizes[] = {network->most, network->least};
    for (int i = 0; i < 2 && status == TAC_OK; i++) {
        status = ask_output_size(network, sizes[i]);
        if (status != TAC_OK)
            tac_context_error(network->ctx, error);
        else if (*frames_of(network, TAC_AUDIO_OUT) != sizes[i])
            status = refuse_rate(*frames_of(network, TAC_AUDIO_OUT), sizes[i], error);
    }
    return status;
}

static tac_status prepare_timing(tac_network *network, int64_t block, tac_error *error)
{
    tac_dim time = *frames_of(network, TAC_AUDIO_IN);
    if (time >= 0) {
        network->least = network->most = time;
    } else {
        network->least = 1;
        network->most = time == TAC_ANY ? block : tac_min64(block, TAC_UPTO(0) - time);
    }
    if (network->most < 1)
        return refuse(network->ctx, TAC_AUDIO_IN, "audio needs room for a frame", error);

    tac_stream_info stream = TAC_INIT(tac_stream_info);
    network->streams = tac_stream_query(network->ctx, TAC_AUDIO_OUT, &stream) == TAC_OK;
    if (!network->streams)
        return prepare_blocks(network, error);
    if (stream.time_axis < 0)
        return refuse(network->ctx, TAC_AUDIO_OUT, "audio has a time axis", error);
    if (stream.frames != stream.hop)
        return refuse_rate(stream.frames, stream.hop, error);
    network->hop = stream.hop;
    network->latency = stream.latency;
    network->tail = stream.tail;
    return TAC_OK;
}

tac_status tac_network_init(tac_network *network, const tac_context *model, int64_t block,
                            tac_error *error)
{
    tac_status status = read_arguments(network, model, error);
    if (status != TAC_OK)
        return status;
    network->ctx = tac_context_clone(model, error);
    if (!network->ctx)
        return TAC_ERR_MEMORY;
    status = prepare_timing(network, block, error);
    if (status == TAC_OK && tac_max64(network->hop, network->latency) > TAC_MAX_AUDIO_FRAMES)
        return tac_error_set(error, TAC_ERR_LIMIT,
                             "cannot play this model: its hop is %" PRId64 " frames and its "
                             "latency %" PRId64 ", but neither may pass %d.",
                             network->hop, network->latency, TAC_MAX_AUDIO_FRAMES);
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
}

static tac_status run_once(tac_network *network, tac_queue *to, tac_queue *from) TAC_RT
{
    int64_t frames = tac_min64(from->count, network->most);
    *frames_of(network, TAC_AUDIO_IN) = *frames_of(network, TAC_AUDIO_OUT) = frames;
    tac_status status =
        network->streams && network->hop > 1 ? ask_output_size(network, frames) : TAC_OK;
    if (status != TAC_OK)
        return status;
    int64_t given = *frames_of(network, TAC_AUDIO_OUT);
    if (given > tac_queue_room(to))
        return TAC_ERR_SHAPE;

    network->args[TAC_AUDIO_IN].data = tac_queue_front(from);
    network->args[TAC_AUDIO_OUT].data = tac_queue_back(to);
    status = tac_execute(network->ctx, network->args, network->argument_count);
    tac_queue_drop(from, frames);
    to->count += given;

    int64_t skipped = tac_min64(network->to_skip, to->count);
    tac_queue_drop(to, skipped);
    network->to_skip -= skipped;
    return status;
}

tac_status tac_network_run(tac_network *network, tac_queue *to, tac_queue *from, const float *knobs)
    TAC_RT
{
    memcpy(network->knobs, knobs, (network->argument_count - TAC_FIRST_KNOB) * sizeof *knobs);
    tac_status status = TAC_OK;
    while (status == TAC_OK && from->count >= network->least)
        status = run_once(network, to, from);
    return status;
}

/* A stream gives each hop as soon as it can, and a causal one even before the hop's end. So try. */
int64_t tac_network_lag(tac_network *network, tac_queue *to, tac_queue *from)
{
    if (!network->streams)
        return network->hop - 1;
    int64_t lag = 0;
    for (int64_t taken = 1; taken < network->hop; taken++) {
        *tac_queue_back(from) = 0;
        from->count = 1;
        run_once(network, to, from);
        lag = tac_max64(lag, taken - to->count);
    }
    return lag + network->latency;
}
