#include "audio/ports.h"

#include "base/error.h"
#include "base/numbers.h"

#include <inttypes.h>
#include <tactus/inspect.h>
#include <tactus/stream.h>

tac_status tac_refuse_port(const tac_model_ports *ports, const tac_model_port *port,
                           const char *rule, tac_error *error)
{
    char type[200];
    tac_describe(ports->g, port->dtype, port->shape, type, sizeof type);
    return tac_error_set(error, TAC_ERR_SHAPE, "cannot play this model: \"%s\" is %s, but %s.",
                         port->name, type, rule);
}

tac_status tac_refuse_memory(tac_error *error)
{
    return tac_error_set(error, TAC_ERR_MEMORY, "cannot play this model: out of memory.");
}

tac_status tac_refuse_idle_cabinet(tac_error *error)
{
    return tac_error_set(error, TAC_ERR_ARGUMENT, "there is no sound for the impulse response.");
}

tac_status tac_refuse_rate(int64_t given, int64_t taken, tac_error *error)
{
    return tac_error_set(error, TAC_ERR_SHAPE,
                         "cannot play this model: it gives %" PRId64 " frames for every %" PRId64
                         " that it takes, but audio must leave at the rate at which it enters.",
                         given, taken);
}

tac_status tac_refuse_cut_filter(int64_t window, tac_error *error)
{
    return tac_error_set(
        error, TAC_ERR_UNSUPPORTED,
        "cannot play this model: it is a filter whose length is fixed at %" PRId64
        " frames, so it would forget its past at each call. Export it as ONNX with a "
        "symbolic time axis. To play it in separate pieces all the same, set `hop`.",
        window);
}

tac_shape tac_port_shape(const tac_model_port *port, tac_dim frames)
{
    tac_shape shape = port->shape;
    for (int axis = 0; axis < shape.rank; axis++)
        if (axis == port->time_axis || !tac_is_number(shape.dims[axis]))
            shape.dims[axis] = axis == port->time_axis ? frames : 1;
    return shape;
}

tac_dim tac_port_frames(const tac_model_port *port)
{
    return port->time_axis < 0 ? 1 : port->shape.dims[port->time_axis];
}

int64_t tac_port_elements(const tac_model_port *port)
{
    tac_shape shape = tac_port_shape(port, 1);
    int64_t count = 1;
    for (int axis = 0; axis < shape.rank; axis++)
        count *= shape.dims[axis];
    return count;
}

int64_t tac_count_channels(const tac_model_ports *ports, tac_audio_role role)
{
    int64_t count = 0;
    for (const tac_model_port *port = ports->at; port < ports->at + ports->count; port++)
        count += port->role == role ? tac_port_elements(port) : 0;
    return count;
}

const tac_model_port *tac_first_sound(const tac_model_ports *ports)
{
    for (const tac_model_port *port = ports->at; port < ports->at + ports->outputs; port++)
        if (port->role == TAC_AUDIO_SOUND)
            return port;
    return NULL;
}

static tac_status set_counts(tac_model_ports *ports, size_t outputs, size_t inputs,
                             tac_error *error)
{
    if (outputs == 0 || inputs == 0 || outputs + inputs > TAC_MAX_AUDIO_PORTS)
        return tac_error_set(error, TAC_ERR_ARGUMENT,
                             "cannot play this model: it has %zu outputs and %zu inputs, but needs "
                             "one of each, and at most %d in all. Wrap it with tac_call, and keep "
                             "any state with tac_state.",
                             outputs, inputs, TAC_MAX_AUDIO_PORTS);
    ports->outputs = outputs;
    ports->count = outputs + inputs;
    return TAC_OK;
}

static void set_port(tac_model_ports *ports, size_t position, const char *name, tac_dtype dtype,
                     tac_shape shape)
{
    tac_model_port *port = &ports->at[position];
    *port = (tac_model_port){name, dtype, shape, NULL, port->role, port->time_axis};
    for (size_t i = 0; position >= ports->outputs && i < ports->stated.knob_count; i++)
        if (strcmp(ports->stated.knobs[i].name, name) == 0)
            port->knob = &ports->stated.knobs[i];
}

tac_status tac_read_graph_ports(tac_model_ports *ports, const tac_graph *g, tac_error *error)
{
    ports->g = g;
    ports->ctx = NULL;
    ports->stated.size = sizeof ports->stated;
    tac_graph_playback(g, &ports->stated);
    size_t outputs = tac_graph_port_count(g, TAC_PORT_OUTPUT);
    tac_status status = set_counts(ports, outputs, tac_graph_port_count(g, TAC_PORT_INPUT), error);
    for (size_t i = 0; status == TAC_OK && i < ports->count; i++) {
        tac_port_info info = TAC_INIT(tac_port_info);
        tac_graph_port(g, i < outputs ? TAC_PORT_OUTPUT : TAC_PORT_INPUT,
                       i < outputs ? i : i - outputs, &info);
        set_port(ports, i, info.name, info.dtype, info.shape);
    }
    return status;
}

tac_status tac_read_context_ports(tac_model_ports *ports, const tac_context *ctx, tac_error *error)
{
    ports->g = NULL;
    ports->ctx = ctx;
    ports->stated.size = sizeof ports->stated;
    tac_context_playback(ctx, &ports->stated);
    size_t outputs = tac_output_count(ctx);
    tac_status status = set_counts(ports, outputs, tac_argument_count(ctx) - outputs, error);
    for (size_t i = 0; status == TAC_OK && i < ports->count; i++) {
        set_port(ports, i, tac_argument_name(ctx, i), tac_argument_dtype(ctx, i),
                 tac_argument_shape(ctx, i));
        if (ports->at[i].dtype != TAC_F32)
            status =
                tac_refuse_port(ports, &ports->at[i],
                                "a context's audio is f32, as are its knobs and readings", error);
    }
    return status;
}

/* False unless they are a stream's. */
static bool query_stream(const tac_model_ports *ports, const tac_model_port *port,
                         tac_stream_info *info)
{
    *info = (tac_stream_info)TAC_INIT(tac_stream_info);
    return tac_stream_query(ports->ctx, (size_t)(port - ports->at), info) == TAC_OK;
}

/* How many there are. `axis` becomes the last of them, or -1. */
static int count_flexible_axes(tac_shape shape, int *axis)
{
    int count = 0;
    *axis = -1;
    for (int i = 0; i < shape.rank; i++) {
        if (!tac_is_number(shape.dims[i])) {
            *axis = i;
            count++;
        }
    }
    return count;
}

static int longest_axis(tac_shape shape)
{
    int longest = shape.rank - 1;
    for (int axis = 0; axis < shape.rank; axis++)
        if (shape.dims[axis] > shape.dims[longest])
            longest = axis;
    return longest;
}

/* The one flexible axis, or else the longest, unless that leaves what is more like a picture or a
 * spectrum than channels. -1 if it is not clear. */
static int likely_time_axis(tac_shape shape)
{
    int axis, flexible = count_flexible_axes(shape, &axis);
    if (flexible > 0)
        return flexible == 1 ? axis : -1;
    tac_model_port guess = {.shape = shape, .time_axis = longest_axis(shape)};
    int64_t most = shape.rank <= 3 ? TAC_MOST_SPEAKERS : 1;
    return tac_port_elements(&guess) <= most ? guess.time_axis : -1;
}

/* The input that has time or, failing that, the first that is no knob. */
static bool is_main(const tac_model_ports *ports, const tac_model_port *port)
{
    tac_stream_info stream;
    if (query_stream(ports, port, &stream))
        return stream.time_axis >= 0;
    const char *stated = ports->stated.time_input;
    return stated ? strcmp(port->name, stated) == 0 : !port->knob;
}

/* Of an input, once the main one has its own. */
static int find_time_axis(const tac_model_ports *ports, const tac_model_port *port)
{
    const tac_model_port *main = &ports->at[ports->main];
    tac_stream_info stream;
    if (query_stream(ports, port, &stream))
        return stream.time_axis;
    if (port == main)
        return ports->stated.time_input ? ports->stated.time_axis : likely_time_axis(port->shape);
    tac_dim frames = tac_port_frames(main);
    if (port->knob || frames == 1)
        return -1;
    bool flexible = !tac_is_number(frames);
    if (port->shape.rank == main->shape.rank) {
        tac_dim own = port->shape.dims[main->time_axis];
        if (flexible ? !tac_is_number(own) : own == frames)
            return main->time_axis;
    }
    for (int axis = port->shape.rank - 1; flexible && axis >= 0; axis--)
        if (port->shape.dims[axis] == frames)
            return axis;
    return -1;
}

tac_status tac_assign_inputs(tac_model_ports *ports, tac_error *error)
{
    ports->main = ports->outputs;
    while (ports->main < ports->count && !is_main(ports, &ports->at[ports->main]))
        ports->main++;
    if (ports->main == ports->count)
        return tac_error_set(error, TAC_ERR_ARGUMENT,
                             "cannot play this model: all of its inputs are knobs.");
    tac_model_port *main = &ports->at[ports->main];
    main->time_axis = find_time_axis(ports, main);
    if (main->time_axis < 0)
        return tac_refuse_port(
            ports, main,
            "it is not clear which axis is time. Say so with tac_graph_set_time_axis or the "
            "metadata tactus.time_axis, or fix the other sizes when loading",
            error);

    size_t knobs = 0;
    for (tac_model_port *port = ports->at + ports->outputs; port < ports->at + ports->count;
         port++) {
        port->time_axis = find_time_axis(ports, port);
        port->role = port->time_axis < 0 ? TAC_AUDIO_KNOB : TAC_AUDIO_SIGNAL;
        if (!tac_is_float(port->dtype) || tac_port_elements(port) == 0)
            return tac_refuse_port(ports, port,
                                   "sound and knobs are floating-point numbers. Make any other "
                                   "input a constant with TAC_BIND_CONSTANT when loading",
                                   error);
        if (port->role == TAC_AUDIO_KNOB && ++knobs > TAC_MAX_KNOBS)
            return tac_error_set(error, TAC_ERR_ARGUMENT,
                                 "cannot play this model: it has more than %d knobs.",
                                 TAC_MAX_KNOBS);
    }
    return TAC_OK;
}

/* Where an output of a model of fixed size would have time, if it were sound. */
static int fixed_time_axis(const tac_model_port *main, tac_shape shape)
{
    tac_model_port alike = {.shape = shape, .time_axis = main->time_axis};
    bool same_axis =
        shape.rank == main->shape.rank && tac_port_elements(&alike) == tac_port_elements(main);
    return same_axis ? main->time_axis : longest_axis(shape);
}

static bool keeps_pace(const tac_model_ports *ports, const tac_model_port *port)
{
    const tac_model_port *main = &ports->at[ports->main];
    tac_stream_info stream;
    if (!tac_is_float(port->dtype) || port->time_axis < 0 || tac_port_elements(port) == 0)
        return false;
    if (query_stream(ports, port, &stream))
        return stream.frames == stream.hop;
    tac_dim taken = tac_port_frames(main), given = tac_port_frames(port);
    if (!tac_is_number(taken) || given == taken)
        return true;
    int64_t channels = tac_port_elements(port);
    return given > 0 && given < taken && (channels == 1 || channels == tac_port_elements(main));
}

static tac_status name_sound(tac_model_ports *ports, const char *name, tac_error *error)
{
    for (tac_model_port *port = ports->at; port < ports->at + ports->outputs; port++) {
        if (strcmp(port->name, name) != 0)
            continue;
        port->role = TAC_AUDIO_SOUND;
        return keeps_pace(ports, port)
                   ? TAC_OK
                   : tac_refuse_port(ports, port,
                                     "audio is floating-point samples, which must leave at the "
                                     "rate at which it enters",
                                     error);
    }
    return tac_error_set(error, TAC_ERR_ARGUMENT,
                         "cannot play this model: it has no output \"%s\" for the sound.", name);
}

static bool have_one_shape(const tac_model_port *a, const tac_model_port *b)
{
    tac_shape ours = tac_port_shape(a, 1), theirs = tac_port_shape(b, 1);
    return ours.rank == theirs.rank &&
           memcmp(ours.dims, theirs.dims, (size_t)ours.rank * sizeof *ours.dims) == 0;
}

/* Taken for a knob and a reading, a state that the caller is meant to feed back would be lost. */
static tac_status refuse_open_states(const tac_model_ports *ports, tac_error *error)
{
    for (const tac_model_port *in = ports->at + ports->outputs; in < ports->at + ports->count; in++)
        for (const tac_model_port *out = ports->at; out < ports->at + ports->outputs; out++)
            if (in->role == TAC_AUDIO_KNOB && !in->knob && ports->outputs > 1 &&
                out->time_axis < 0 && have_one_shape(in, out))
                return tac_refuse_port(ports, in,
                                       "so is an output, as if they were a state. Connect them "
                                       "with tac_state, or state that this is a knob",
                                       error);
    return TAC_OK;
}

tac_status tac_assign_outputs(tac_model_ports *ports, const tac_play_options *options,
                              tac_error *error)
{
    const tac_model_port *main = &ports->at[ports->main];
    bool fixed = tac_is_number(tac_port_frames(main));
    bool seeks_sound = !options->only_listens && !options->sounds;
    for (tac_model_port *port = ports->at; port < ports->at + ports->outputs; port++) {
        tac_stream_info stream;
        if (query_stream(ports, port, &stream))
            port->time_axis = stream.time_axis;
        else if (fixed)
            port->time_axis = fixed_time_axis(main, port->shape);
        else
            count_flexible_axes(port->shape, &port->time_axis);
        port->role = seeks_sound && keeps_pace(ports, port) ? TAC_AUDIO_SOUND : TAC_AUDIO_READING;
        seeks_sound &= port->role != TAC_AUDIO_SOUND;
    }
    for (const char *const *name = options->sounds; name && *name; name++) {
        tac_status status = name_sound(ports, *name, error);
        if (status != TAC_OK)
            return status;
    }
    for (tac_model_port *port = ports->at; fixed && port < ports->at + ports->outputs; port++)
        if (port->role == TAC_AUDIO_READING)
            port->time_axis = -1;
    return refuse_open_states(ports, error);
}
