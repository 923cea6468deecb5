/* A network's side of the audio thread. */
#include "audio/network.h"

#include <tactus/stream.h>

void tac_network_reset(tac_network *network) TAC_RT
{
    for (int64_t copy = 0; copy < network->routing.copies; copy++)
        tac_reset(network->copies[copy]);
    for (size_t i = 0; i < network->output_count; i++)
        network->ports[i].to_skip = network->ports[i].latency;
    network->to_skip = network->latency;
    network->to_end = -1;
    network->spread.credit = 0;
    network->spread.held = 0;
    network->spread.copy = -1;
}

void tac_network_end(tac_network *network, int64_t waiting) TAC_RT
{
    if (network->streams && network->to_end < 0)
        network->to_end = waiting + network->look_ahead;
}

int64_t tac_network_take(tac_network *network, tac_queue *from) TAC_RT
{
    int64_t frames = tac_min64(from->count, network->most);
    if (network->to_end == 0) {
        for (int64_t copy = 0; copy < network->routing.copies; copy++)
            tac_stream_end(network->copies[copy]);
    } else if (network->to_end > 0) {
        frames = tac_min64(frames, network->to_end);
        network->to_end -= frames;
    }
    tac_knobs_apply(&network->knobs);
    return tac_queue_take(from, network->in, frames);
}

static tac_status size_readings(tac_network *network) TAC_RT
{
    size_t outputs = network->output_count;
    for (size_t i = outputs; i < network->port_count; i++)
        network->shapes[i] = network->args[i].shape;
    tac_status status = tac_output_shapes(network->copies[0], network->shapes + outputs,
                                          network->port_count - outputs, network->shapes, outputs);
    for (size_t i = 0; status == TAC_OK && i < outputs; i++) {
        const tac_network_port *port = &network->ports[i];
        int axis = port->info.time_axis;
        if (port->info.role != TAC_AUDIO_READING || axis < 0)
            continue;
        network->args[i].shape.dims[axis] = network->shapes[i].dims[axis];
        status = network->shapes[i].dims[axis] <= port->most ? TAC_OK : TAC_ERR_SHAPE;
    }
    return status;
}

tac_status tac_network_size_call(tac_network *network, int64_t frames) TAC_RT
{
    network->frames = frames;
    for (size_t i = 0; i < network->port_count; i++)
        if (network->ports[i].info.time_axis >= 0)
            network->args[i].shape.dims[network->ports[i].info.time_axis] = frames;
    return network->shapes ? size_readings(network) : TAC_OK;
}

const tac_tensor *tac_network_arguments(tac_network *network, int64_t copy) TAC_RT
{
    for (size_t i = 0; i < network->port_count; i++)
        network->args[i].data = network->ports[i].data + copy * network->ports[i].copy_pitch;
    return network->args;
}

tac_status tac_network_call(tac_network *network, int64_t frames) TAC_RT
{
    tac_status status = tac_network_size_call(network, frames);
    for (int64_t copy = 0; status == TAC_OK && copy < network->routing.copies; copy++)
        status = tac_execute(network->copies[copy], tac_network_arguments(network, copy),
                             network->port_count);
    return status;
}

/* Of `frames`, those at the front that are still warm-up. */
static int64_t skip(int64_t *to_skip, int64_t frames) TAC_RT
{
    int64_t skipped = tac_min64(*to_skip, frames);
    *to_skip -= skipped;
    return skipped;
}

tac_status tac_network_give(tac_network *network, tac_queue *to) TAC_RT
{
    for (size_t i = 0; i < network->output_count; i++) {
        tac_network_port *port = &network->ports[i];
        if (port->info.role != TAC_AUDIO_READING)
            continue;
        int axis = port->info.time_axis;
        int64_t frames = axis < 0 ? 1 : network->args[i].shape.dims[axis];
        int64_t skipped = skip(&port->to_skip, frames);
        tac_reading_write(&port->reading, port->data + skipped * port->reading.width,
                          frames - skipped);
    }
    if (network->out.channels == 0)
        return TAC_OK;
    int64_t skipped = skip(&network->to_skip, network->frames), frames = network->frames - skipped;
    if (frames > tac_queue_room(to))
        return TAC_ERR_SHAPE;
    tac_copy_planes(tac_queue_back(to), tac_planes_from(network->out, skipped), frames);
    to->count += frames;
    return TAC_OK;
}

tac_status tac_network_run(tac_network *network, tac_queue *to, tac_queue *from) TAC_RT
{
    if (network->spread.frames > 0)
        return tac_run_spread(network, to, from);
    tac_status status = TAC_OK;
    while (status == TAC_OK && from->count >= network->hop) {
        status = tac_network_call(network, tac_network_take(network, from));
        if (status == TAC_OK)
            status = tac_network_give(network, to);
    }
    return status;
}
