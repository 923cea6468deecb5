#include "audio/voice.h"

#include "base/error.h"

#include <math.h>
#include <tactus/stream.h>

#define TINY 1e-20F
#define WILD 1e20F
#define DC_RADIANS_A_SECOND (5 * 6.283185307179586)

/* How long a new voice hears silence, beyond its latency, to find its level at rest. */
enum { REHEARSAL_FRAMES = 256 };

bool tac_clean_planes(tac_planes planes, int64_t frames, float gain) TAC_RT
{
    /* Magnitudes compare as integers, which neither NaN nor a denormal can slow or upset. */
    const int32_t tiny = (int32_t)tac_float_bits(TINY), wild = (int32_t)tac_float_bits(WILD);
    int32_t any_wild = 0;
    for (int64_t c = 0; c < planes.channels; c++) {
        float *samples = tac_plane(planes, c);
        for (int64_t i = 0; i < frames; i++) {
            uint32_t bits = tac_float_bits(samples[i]);
            int32_t magnitude = (int32_t)(bits & INT32_MAX);
            uint32_t keep = 0U - (uint32_t)((magnitude >= tiny) & (magnitude <= wild));
            any_wild |= magnitude > wild;
            samples[i] = tac_bits_float(bits & keep) * gain;
        }
    }
    return !any_wild;
}

static void block_dc(tac_voice *voice, tac_planes planes, int64_t frames) TAC_RT
{
    for (int64_t c = 0; c < planes.channels; c++) {
        float *samples = tac_plane(planes, c);
        double level = voice->dc_levels[c].now;
        for (int64_t i = 0; i < frames; i++) {
            double difference = samples[i] - level;
            if (fabs(difference) < TINY)
                difference = 0;
            level += voice->dc_rate * difference;
            samples[i] = (float)difference;
        }
        voice->dc_levels[c].now = level;
    }
}

static tac_status hear(tac_voice *voice, tac_planes in, int64_t frames) TAC_RT
{
    tac_planes arrived = tac_queue_back(&voice->arrived);
    tac_route_inputs(&voice->network.routing, voice->host, arrived, in, frames);
    if (voice->input_gain != 1)
        tac_clean_planes(arrived, frames, voice->input_gain);
    voice->arrived.count += frames;
    tac_queue *unheard = &voice->unheard, *played = &voice->played;
    unheard->count += tac_converter_run(&voice->to_model, tac_queue_back(unheard),
                                        tac_queue_room(unheard), &voice->arrived);

    int64_t old = played->count;
    tac_status status = tac_network_run(&voice->network, played, unheard);
    if (status != TAC_OK)
        return status;
    tac_planes fresh = tac_planes_from(tac_queue_front(played), old);
    if (!tac_clean_planes(fresh, played->count - old, voice->output_gain))
        return TAC_ERR_NOT_FINITE;
    if (voice->dc_rate > 0)
        block_dc(voice, fresh, played->count - old);
    return TAC_OK;
}

static tac_status fill_ready(tac_voice *voice, int64_t frames) TAC_RT
{
    int64_t silent = tac_min64(voice->silence, frames);
    if (silent > 0)
        tac_clear_planes(voice->ready, silent);
    voice->silence -= silent;
    int64_t made = tac_converter_run(&voice->to_host, tac_planes_from(voice->ready, silent),
                                     frames - silent, &voice->played);
    return silent + made == frames ? TAC_OK : TAC_ERR_SHAPE;
}

static tac_status advance(tac_voice *voice, tac_planes in, int64_t frames) TAC_RT
{
    for (int64_t done = 0, step; done < frames; done += step) {
        step = tac_knobs_advance(&voice->network.knobs, frames - done);
        tac_status status = hear(voice, tac_planes_from(in, done), step);
        if (status != TAC_OK)
            return status;
    }
    tac_status status = tac_voice_has_sound(voice) ? fill_ready(voice, frames) : TAC_OK;
    if (status != TAC_OK || !voice->cabinet.ctx)
        return status;
    status = tac_cabinet_stage_run(&voice->cabinet, voice->ready, frames);
    return tac_clean_planes(voice->cabinet.out, frames, 1) ? status : TAC_ERR_NOT_FINITE;
}

tac_status tac_voice_run(tac_voice *voice, tac_planes out, tac_planes in, int64_t frames) TAC_RT
{
    tac_status status = advance(voice, in, frames);
    tac_planes sound = voice->cabinet.ctx ? voice->cabinet.out : voice->ready;
    if (status != TAC_OK) {
        tac_voice_reset(voice);
        tac_clear_planes(sound, frames);
    }
    if (tac_voice_has_sound(voice))
        tac_mix_planes(out, sound, frames);
    return status;
}

void tac_voice_reset(tac_voice *voice) TAC_RT
{
    tac_network_reset(&voice->network);
    tac_converter_reset(&voice->to_model);
    tac_converter_reset(&voice->to_host);
    voice->arrived.count = voice->unheard.count = voice->played.count = 0;
    if (voice->cabinet.ctx)
        tac_reset(voice->cabinet.ctx);
    voice->silence = voice->latency - voice->cabinet.latency;
    for (int64_t c = 0; c < voice->ready.channels; c++)
        voice->dc_levels[c].now = voice->dc_levels[c].at_rest;
}

void tac_voice_end(tac_voice *voice) TAC_RT
{
    /* A resampler still holds the last of the signal, and rings on: the model must hear that. */
    if (voice->to_model.look_ahead == 0)
        tac_network_end(&voice->network, voice->unheard.count);
}

tac_reading *tac_voice_reading(tac_voice *voice, const char *name) TAC_RT
{
    for (size_t i = 0; voice && i < voice->network.output_count; i++) {
        tac_network_port *port = &voice->network.ports[i];
        if (port->info.role == TAC_AUDIO_READING && strcmp(port->info.name, name) == 0)
            return &port->reading;
    }
    return NULL;
}

tac_audio_port tac_voice_port(const tac_voice *voice, size_t position)
{
    tac_audio_port port = voice->network.ports[position].info;
    int64_t channels = voice->cabinet.out.channels;
    if (port.role == TAC_AUDIO_SOUND && channels > voice->ready.channels) {
        port.shape = TAC_SHAPE(channels, 1);
        port.time_axis = 1;
        port.elements = (size_t)channels;
    }
    return port;
}

/* The most frames at one rate that so many at another can become, rounding at both ends. */
static int64_t at_rate(int64_t frames, int64_t from_hz, int64_t to_hz)
{
    return from_hz == to_hz ? frames : tac_ceil_div((frames + 1) * to_hz, from_hz) + 1;
}

static bool connect_stages(tac_voice *voice, int64_t rate)
{
    const tac_host *host = voice->host;
    tac_pool *pool = &voice->pool;
    int64_t taken = voice->network.in.channels, given = voice->network.out.channels;
    int64_t burst =
        at_rate(host->block + 2, host->rate, rate) + tac_network_backlog(&voice->network);
    voice->dc_levels = tac_pool_take(pool, given, sizeof *voice->dc_levels);
    return voice->dc_levels &&
           tac_converter_init(&voice->to_model, pool, taken, host->rate, rate) &&
           tac_converter_init(&voice->to_host, pool, given, rate, given ? host->rate : rate) &&
           tac_planes_init(&voice->arrived.memory, pool, taken, host->block) &&
           tac_planes_init(&voice->unheard.memory, pool, taken, burst) &&
           tac_planes_init(&voice->played.memory, pool, given, burst + voice->to_host.look_ahead) &&
           tac_planes_init(&voice->ready, pool, given, host->block);
}

/* So many of the model's frames, after the converter in front of it, in the host's frames. */
static int64_t in_host_frames(const tac_voice *voice, int64_t frames, int64_t hz)
{
    return voice->to_model.look_ahead + tac_ceil_div(frames * voice->host->rate, hz);
}

static void measure_timing(tac_voice *voice, int64_t hz)
{
    const tac_network *network = &voice->network;
    int64_t backlog = tac_network_backlog(network), reach = voice->to_host.look_ahead;
    if (tac_voice_has_sound(voice)) {
        bool has_feedback = network->tail > INT32_MAX || voice->dc_rate > 0;
        voice->latency =
            in_host_frames(voice, backlog + network->latency + reach, hz) + voice->cabinet.latency;
        voice->tail = has_feedback
                          ? INT64_MAX
                          : in_host_frames(voice, network->tail + reach, hz) + voice->cabinet.tail;
    }
    for (tac_network_port *port = network->ports; port < network->ports + network->port_count;
         port++) {
        tac_audio_port *info = &port->info;
        if (info->role == TAC_AUDIO_READING) {
            int64_t lag = port->hop ? tac_ceil_div(port->latency * port->hop, port->frames) : 0;
            info->rate = port->hop ? (double)hz * (double)port->frames / (double)port->hop : 0;
            info->latency = in_host_frames(voice, backlog + lag, hz);
        } else if (info->role != TAC_AUDIO_KNOB) {
            info->rate = (double)hz;
            info->latency = info->role == TAC_AUDIO_SOUND ? voice->latency : 0;
        }
    }
}

static tac_status refuse_silence(const tac_network *network, tac_status status, tac_error *error)
{
    for (const tac_network_port *port = network->ports; port < network->ports + network->port_count;
         port++) {
        if (port->info.role == TAC_AUDIO_KNOB && *port->data == 0 &&
            !network->knobs.glides[port->data - network->knobs.inputs].knob.name)
            return tac_error_set(error, status,
                                 "cannot play this model: it fails on silence (%s), perhaps since "
                                 "its knob \"%s\" cannot start at 0. State an initial value with "
                                 "tac_graph_set_knob, or the metadata tactus.knob.NAME.",
                                 tac_status_text(status), port->info.name);
    }
    return tac_error_set(error, status, "cannot play this model: it fails on silence (%s).",
                         tac_status_text(status));
}

/* Plays silence, which finds the level at rest, turns away a model that cannot even do that, and
 * takes the audio thread's whole path once, so that it meets no page fault or unbound symbol. */
static tac_status rehearse(tac_voice *voice, tac_error *error)
{
    const tac_host *host = voice->host;
    float silence[REHEARSAL_FRAMES] = {0}, heard[REHEARSAL_FRAMES];
    tac_planes in = {silence, host->channels + host->key_channels, 0};
    int64_t frames = tac_min64(host->block, REHEARSAL_FRAMES), latency = 0;
    for (size_t i = 0; i < voice->network.output_count; i++)
        latency = tac_max64(latency, voice->network.ports[i].info.latency);
    double dc_rate = voice->dc_rate;
    voice->dc_rate = 0;
    tac_voice_reset(voice);
    for (int64_t done = 0; done < latency + REHEARSAL_FRAMES; done += frames) {
        tac_status status = tac_voice_run(voice, (tac_planes){heard, 1, 0}, in, frames);
        if (status != TAC_OK)
            return refuse_silence(&voice->network, status, error);
    }
    for (int64_t c = 0; c < voice->ready.channels; c++)
        voice->dc_levels[c].at_rest = tac_plane(voice->ready, c)[frames - 1];
    voice->dc_rate = dc_rate;
    tac_stream_end(voice->network.copies[0]);
    tac_voice_reset(voice);
    return TAC_OK;
}

static tac_status add_cabinet(tac_voice *voice, const tac_play_options *options, tac_error *error)
{
    if (!tac_voice_has_sound(voice))
        return tac_refuse_idle_cabinet(error);
    return tac_cabinet_stage_init(&voice->cabinet, &voice->pool, voice->ready.channels, voice->host,
                                  options, error);
}

static tac_status prepare(tac_voice *voice, const tac_effect *effect,
                          const tac_play_options *options, const tac_setting *settings,
                          tac_error *error)
{
    const tac_host *host = voice->host;
    tac_network *network = &voice->network;
    int64_t rate = llround(options->sample_rate), block = at_rate(host->block, host->rate, rate);
    network->knobs =
        (tac_knobs){.glide_frames = host->glide_frames, .by_position = options->knobs_by_position};
    if (tac_plan_routing(&network->routing, &effect->ports, host, error) != TAC_OK)
        return error->status;
    if (!tac_knobs_init(&network->knobs, &voice->pool, &effect->ports, settings))
        return tac_refuse_memory(error);
    if (tac_network_init(network, &voice->pool, effect, options, block, error) != TAC_OK ||
        (!options->hop && tac_check_seams(network, &host->allocator, error) != TAC_OK))
        return error->status;
    if (!connect_stages(voice, rate))
        return tac_refuse_memory(error);
    if (options->impulse_response && !effect->has_cabinet &&
        add_cabinet(voice, options, error) != TAC_OK)
        return error->status;
    measure_timing(voice, rate);
    tac_prewarm_network(network, options);
    if (network->spread.frames > 0)
        tac_weigh_spread(network);
    return rehearse(voice, error);
}

tac_voice *tac_voice_new(const tac_effect *effect, const tac_host *host,
                         const tac_play_options *options, const tac_setting *settings,
                         tac_error *error)
{
    tac_voice *voice = tac_allocate(&host->allocator, 1, sizeof *voice);
    if (!voice) {
        tac_refuse_memory(error);
        return NULL;
    }
    voice->pool.allocator = host->allocator;
    voice->host = host;
    voice->input_gain = (float)pow(10, options->input_gain_db / 20);
    voice->output_gain = (float)pow(10, options->output_gain_db / 20);
    voice->dc_rate = options->dc_block ? -expm1(-DC_RADIANS_A_SECOND / options->sample_rate) : 0;

    if (prepare(voice, effect, options, settings, error) != TAC_OK) {
        tac_voice_free(voice);
        return NULL;
    }
    return voice;
}

void tac_voice_free(tac_voice *voice)
{
    if (!voice)
        return;
    tac_allocator allocator = voice->pool.allocator;
    tac_network_free(&voice->network);
    tac_context_free(voice->cabinet.ctx);
    tac_pool_free(&voice->pool);
    tac_release(&allocator, voice);
}
