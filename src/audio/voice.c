#include "audio/voice.h"

#include "base/error.h"
#include "base/numbers.h"

#include <math.h>
#include <tactus/stream.h>

#define TINY 1e-20F
#define WILD 1e20F
#define DC_RADIANS_A_SECOND (5 * 6.283185307179586)

/* How long a new voice hears silence, beyond its latency, to find its level at rest. */
enum { REHEARSAL_FRAMES = 256 };

bool tac_clean_samples(float *out, const float *in, int64_t count, float gain) TAC_RT
{
    /* Magnitudes compare as integers, which neither NaN nor a denormal can slow or upset. */
    const int32_t tiny = (int32_t)tac_float_bits(TINY), wild = (int32_t)tac_float_bits(WILD);
    int32_t any_wild = 0;
    for (int64_t i = 0; i < count; i++) {
        uint32_t bits = tac_float_bits(in[i]);
        int32_t magnitude = (int32_t)(bits & INT32_MAX);
        uint32_t keep = 0U - (uint32_t)((magnitude >= tiny) & (magnitude <= wild));
        any_wild |= magnitude > wild;
        out[i] = tac_bits_float(bits & keep) * gain;
    }
    return !any_wild;
}

static void block_dc(tac_voice *voice, float *samples, int64_t count) TAC_RT
{
    double level = voice->dc_level;
    for (int64_t i = 0; i < count; i++) {
        double difference = samples[i] - level;
        if (fabs(difference) < TINY)
            difference = 0;
        level += voice->dc_rate * difference;
        samples[i] = (float)difference;
    }
    voice->dc_level = level;
}

static tac_status advance(tac_voice *voice, const float *in, int64_t frames, const float *knobs)
    TAC_RT
{
    tac_clean_samples(tac_queue_back(&voice->arrived), in, frames, voice->input_gain);
    voice->arrived.count += frames;
    tac_converter_run(&voice->to_model, &voice->unheard, &voice->arrived);

    tac_network_set_knobs(&voice->network, knobs);
    tac_status status = tac_network_run(&voice->network, &voice->played, &voice->unheard);
    if (status != TAC_OK)
        return status;
    float *played = tac_queue_front(&voice->played);
    if (!tac_clean_samples(played, played, voice->played.count, voice->output_gain))
        return TAC_ERR_NOT_FINITE;
    if (voice->dc_rate > 0)
        block_dc(voice, played, voice->played.count);

    tac_converter_run(&voice->to_host, &voice->ready, &voice->played);
    return voice->silence + voice->ready.count < frames ? TAC_ERR_SHAPE : TAC_OK;
}

tac_status tac_voice_run(tac_voice *voice, float *out, const float *in, int64_t frames,
                         const float *knobs) TAC_RT
{
    tac_status status = advance(voice, in, frames, knobs);
    if (status != TAC_OK) {
        tac_voice_reset(voice);
        memset(out, 0, (size_t)frames * sizeof *out);
        return status;
    }
    int64_t silent = tac_min64(voice->silence, frames);
    memset(out, 0, (size_t)silent * sizeof *out);
    memcpy(out + silent, tac_queue_front(&voice->ready), (size_t)(frames - silent) * sizeof *out);
    voice->silence -= silent;
    tac_queue_drop(&voice->ready, frames - silent);
    return TAC_OK;
}

void tac_voice_reset(tac_voice *voice) TAC_RT
{
    tac_network_reset(&voice->network);
    tac_converter_reset(&voice->to_model);
    tac_converter_reset(&voice->to_host);
    voice->arrived.count = voice->unheard.count = voice->played.count = voice->ready.count = 0;
    voice->silence = voice->latency;
    voice->dc_level = voice->rest_level;
}

void tac_voice_end(tac_voice *voice) TAC_RT
{
    /* A resampler still holds the last of the signal, and rings on: the model must hear that. */
    if (voice->to_model.look_ahead == 0)
        tac_network_end(&voice->network);
}

/* The most frames at one rate that so many at another can become, rounding at both ends. */
static int64_t at_rate(int64_t frames, int64_t from_hz, int64_t to_hz)
{
    return from_hz == to_hz ? frames : tac_ceil_div((frames + 1) * to_hz, from_hz) + 1;
}

static bool connect_stages(tac_voice *voice, const tac_host *host, int64_t rate)
{
    int64_t block = at_rate(host->block, host->rate, rate), hop = voice->network.hop;
    int64_t burst = block + hop;
    tac_pool *pool = &voice->pool;
    return tac_converter_init(&voice->to_model, pool, host->rate, rate) &&
           tac_converter_init(&voice->to_host, pool, rate, host->rate) &&
           tac_queue_init(&voice->arrived, pool, host->block) &&
           tac_queue_init(&voice->unheard, pool, burst) &&
           tac_queue_init(&voice->played, pool, burst) &&
           tac_queue_init(&voice->ready, pool, at_rate(burst + 1, rate, host->rate) + 1);
}

/* So many of the model's frames and the reach of both converters, in the host's frames. */
static int64_t with_converters(const tac_voice *voice, int64_t frames, int64_t host_hz, int64_t hz)
{
    return voice->to_model.look_ahead +
           tac_ceil_div((frames + voice->to_host.look_ahead) * host_hz, hz);
}

static void measure_timing(tac_voice *voice, int64_t host_hz, int64_t hz)
{
    int64_t lag = voice->network.hop - 1 + voice->network.latency;
    voice->latency = with_converters(voice, lag, host_hz, hz);
    bool has_feedback = voice->network.tail > INT32_MAX || voice->dc_rate > 0;
    voice->tail =
        has_feedback ? INT64_MAX : with_converters(voice, voice->network.tail, host_hz, hz);
}

static tac_status refuse_silence(const tac_network *network, tac_status status, tac_error *error)
{
    for (size_t i = 0; i < network->knob_map.count; i++)
        if (!network->knob_map.knobs[i].name && network->knobs[i] == 0)
            return tac_error_set(error, status,
                                 "cannot play this model: it fails on silence (%s). If its knob "
                                 "\"%s\" cannot start at 0, state an initial value "
                                 "(tac_graph_set_knob, or the metadata tactus.knob.NAME).",
                                 tac_status_text(status),
                                 tac_argument_name(network->ctx, TAC_FIRST_KNOB + i));
    return tac_error_set(error, status, "cannot play this model: it fails on silence (%s).",
                         tac_status_text(status));
}

/* Plays silence, which finds the level at rest, turns away a model that cannot even do that, and
 * takes the audio thread's whole path once, so that it meets no page fault or unbound symbol. */
static tac_status rehearse(tac_voice *voice, int64_t block, const float *knobs, tac_error *error)
{
    float samples[REHEARSAL_FRAMES];
    int64_t frames = tac_min64(block, REHEARSAL_FRAMES);
    double dc_rate = voice->dc_rate;
    voice->dc_rate = 0;
    tac_voice_reset(voice);
    for (int64_t done = 0; done < voice->latency + REHEARSAL_FRAMES; done += frames) {
        memset(samples, 0, sizeof samples);
        tac_status status = tac_voice_run(voice, samples, samples, frames, knobs);
        if (status != TAC_OK)
            return refuse_silence(&voice->network, status, error);
        voice->rest_level = samples[frames - 1];
    }
    voice->dc_rate = dc_rate;
    tac_stream_end(voice->network.ctx);
    tac_voice_reset(voice);
    return TAC_OK;
}

static tac_status prepare(tac_voice *voice, const tac_effect *effect, const tac_host *host,
                          const tac_play_options *options, const float *knobs, tac_error *error)
{
    tac_network *network = &voice->network;
    int64_t rate = llround(options->sample_rate);
    tac_status status =
        tac_network_init(network, effect, options, at_rate(host->block, host->rate, rate), error);
    if (status != TAC_OK)
        return status;
    tac_network_set_knobs(network, knobs);
    if (!options->hop && (status = tac_check_seams(network, &host->allocator, error)) != TAC_OK)
        return status;
    if (!connect_stages(voice, host, rate))
        return tac_error_set(error, TAC_ERR_MEMORY, "cannot play this model: out of memory.");
    measure_timing(voice, host->rate, rate);
    tac_prewarm_network(network, options, voice->played.memory, voice->unheard.memory);
    return rehearse(voice, host->block, knobs, error);
}

tac_voice *tac_voice_new(const tac_effect *effect, const tac_host *host,
                         const tac_play_options *options, const float *knobs, tac_error *error)
{
    tac_voice *voice = tac_allocate(&host->allocator, 1, sizeof *voice);
    if (!voice) {
        tac_error_set(error, TAC_ERR_MEMORY, "cannot play this model: out of memory.");
        return NULL;
    }
    voice->pool.allocator = host->allocator;
    voice->input_gain = (float)pow(10, options->input_gain_db / 20);
    voice->output_gain = (float)pow(10, options->output_gain_db / 20);
    voice->dc_rate = options->dc_block ? -expm1(-DC_RADIANS_A_SECOND / options->sample_rate) : 0;

    if (prepare(voice, effect, host, options, knobs, error) != TAC_OK) {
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
    tac_pool_free(&voice->pool);
    tac_release(&allocator, voice);
}
