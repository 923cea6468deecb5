/* The hand-over of voices between two threads, and the fades between them.
 *
 * A voice goes from the loader to `pending`, to `playing`, to `leaving` while its successor fades
 * in, and to `retired`, where the loader frees it. Neither thread ever waits for the other. Nor
 * do the threads that copy out readings: while one may be inside a voice, the loader spares them.
 */
#include "audio/voice.h"
#include "base/error.h"
#include "base/options.h"

#include <math.h>

enum {
    LONGEST_SECONDS = 60,
    GREATEST_GAIN_DB = 120,
    LONGEST_PREWARM = 1 << 24,
};

struct tac_processor {
    tac_pool pool; /* Holds the processor too. */
    tac_host host;
    int64_t fade_frames;
    tac_setting settings[TAC_MAX_KNOBS];

    _Atomic(tac_voice *) pending, retired, spared; /* The last two are lists. */
    _Atomic int64_t latency, tail;
    const tac_voice *latest; /* The loader's own. */

    _Atomic(tac_voice *) readable; /* It follows `playing`. */
    atomic_size_t readers;

    /* The audio thread's own. Where a voice is NULL or has no sound, the input stands in for it. */
    tac_voice *playing, *leaving;
    bool started;   /* It has given a sample since it was made or reset. */
    bool switching; /* The fade is from `leaving`, not from silence. */
    int64_t faded;  /* Frames of the fade done; negative until `playing` is past its latency. */
    int64_t next_position; /* No reading of an earlier voice has reached it. */
    tac_planes input, output, fading_out;
};

static double or_default(double value, double fallback)
{
    return value == 0 ? fallback : value;
}

static bool in_range(const char *name, double value, double least, double greatest,
                     tac_error *error)
{
    if (value >= least && value <= greatest)
        return true;
    tac_error_set(error, TAC_ERR_ARGUMENT, "%s is %.10g, but must be from %.10g to %.10g.", name,
                  value, least, greatest);
    return false;
}

static bool read_host_options(tac_processor_options *ours, const tac_processor_options *theirs,
                              tac_error *error)
{
    if (!tac_read_options(ours, sizeof *ours, theirs)) {
        tac_error_set(error, TAC_ERR_ARGUMENT, "make tac_processor_options with TAC_INIT.");
        return false;
    }
    ours->sample_rate = or_default(ours->sample_rate, 48000);
    ours->max_block = ours->max_block ? ours->max_block : 1024;
    ours->fade_seconds = or_default(ours->fade_seconds, 0.02);
    ours->knob_seconds = or_default(ours->knob_seconds, 0.02);
    ours->channels = ours->channels ? ours->channels : 1;
    ours->output_channels = ours->output_channels ? ours->output_channels : ours->channels;
    return in_range("the host's sample rate", ours->sample_rate, TAC_LEAST_RATE, TAC_GREATEST_RATE,
                    error) &&
           in_range("max_block", (double)ours->max_block, 1, TAC_MAX_AUDIO_FRAMES, error) &&
           in_range("channels", (double)ours->channels, 1, TAC_MAX_CHANNELS, error) &&
           in_range("key_channels", (double)ours->key_channels, 0, TAC_MAX_CHANNELS, error) &&
           in_range("output_channels", (double)ours->output_channels, 1, TAC_MAX_CHANNELS, error) &&
           in_range("fade_seconds", ours->fade_seconds, 0, LONGEST_SECONDS, error) &&
           in_range("knob_seconds", ours->knob_seconds, 0, LONGEST_SECONDS, error);
}

static bool read_play_options(tac_play_options *ours, const tac_play_options *theirs,
                              tac_error *error)
{
    if (!tac_read_options(ours, sizeof *ours, theirs)) {
        tac_error_set(error, TAC_ERR_ARGUMENT, "make tac_play_options with TAC_INIT.");
        return false;
    }
    if (ours->only_listens && ours->sounds) {
        tac_error_set(error, TAC_ERR_ARGUMENT, "a model that only listens has no `sounds`.");
        return false;
    }
    return in_range("prewarm", (double)ours->prewarm, TAC_NO_FRAMES, LONGEST_PREWARM, error) &&
           in_range("look_ahead", (double)ours->look_ahead, TAC_NO_FRAMES, TAC_MAX_AUDIO_FRAMES,
                    error) &&
           in_range("hop", (double)ours->hop, 0, TAC_MAX_AUDIO_FRAMES, error) &&
           in_range("the input gain in dB", ours->input_gain_db, -GREATEST_GAIN_DB,
                    GREATEST_GAIN_DB, error) &&
           in_range("the output gain in dB", ours->output_gain_db, -GREATEST_GAIN_DB,
                    GREATEST_GAIN_DB, error);
}

/* `frame` gets room for one silent frame, coming in or going out. */
static tac_processor *allocate_processor(const tac_host *host, float **frame)
{
    tac_pool pool = {.allocator = host->allocator};
    tac_processor *processor = tac_pool_take(&pool, 1, sizeof *processor);
    int64_t widest = tac_max64(host->channels + host->key_channels, host->output_channels);
    *frame = tac_pool_take(&pool, widest, sizeof **frame);
    if (processor && *frame &&
        tac_planes_init(&processor->input, &pool, host->channels + host->key_channels,
                        host->block) &&
        tac_planes_init(&processor->output, &pool, host->output_channels, host->block) &&
        tac_planes_init(&processor->fading_out, &pool, host->output_channels, host->block)) {
        processor->pool = pool;
        processor->host = *host;
        return processor;
    }
    tac_pool_free(&pool);
    return NULL;
}

tac_processor *tac_processor_new(const tac_processor_options *options, tac_error *error)
{
    tac_processor_options given;
    if (!read_host_options(&given, options, error))
        return NULL;
    float *frame;
    tac_processor *processor = allocate_processor(
        &(tac_host){.allocator = given.allocator,
                    .rate = llround(given.sample_rate),
                    .block = (int64_t)given.max_block,
                    .glide_frames = tac_max64(1, llround(given.knob_seconds * given.sample_rate)),
                    .channels = (int64_t)given.channels,
                    .key_channels = (int64_t)given.key_channels,
                    .output_channels = (int64_t)given.output_channels},
        &frame);
    if (!processor) {
        tac_error_set(error, TAC_ERR_MEMORY, "cannot make a processor: out of memory.");
        return NULL;
    }
    processor->fade_frames = given.no_fades ? 0 : llround(given.fade_seconds * given.sample_rate);
    for (size_t i = 0; i < TAC_MAX_KNOBS; i++)
        tac_setting_init(&processor->settings[i]);

    /* Takes the audio thread's path once, so that it meets no page fault or unbound symbol. */
    tac_processor_process(processor, frame, frame, 1);
    tac_processor_reset(processor);
    tac_error_clear(error);
    return processor;
}

void tac_processor_free(tac_processor *processor)
{
    if (!processor)
        return;
    tac_processor_collect(processor);
    tac_voice_free(atomic_load(&processor->pending));
    tac_voice_free(processor->playing);
    tac_voice_free(processor->leaving);
    tac_pool pool = processor->pool;
    tac_pool_free(&pool);
}

static bool resolve_rate(tac_play_options *options, double stated, const tac_host *host,
                         tac_error *error)
{
    if (options->sample_rate == 0 && isnan(stated)) {
        tac_error_set(error, TAC_ERR_ARGUMENT,
                      "cannot play this model: its parts are for different sample rates. Choose "
                      "one with `sample_rate`, or play them apart.");
        return false;
    }
    options->sample_rate = or_default(options->sample_rate, or_default(stated, (double)host->rate));
    return in_range("the model's sample rate", options->sample_rate, TAC_LEAST_RATE,
                    TAC_GREATEST_RATE, error);
}

static tac_status hand_over(tac_processor *processor, const tac_effect *effect,
                            const tac_play_options *options, tac_error *error)
{
    tac_processor_collect(processor);
    tac_voice *voice = tac_voice_new(effect, &processor->host, options, processor->settings, error);
    if (!voice)
        return error->status;
    processor->latest = voice;
    atomic_store(&processor->latency, voice->latency);
    atomic_store(&processor->tail, voice->tail);
    tac_voice_free(atomic_exchange(&processor->pending, voice)); /* One that was never heard. */
    tac_error_clear(error);
    return TAC_OK;
}

/* The model is either `g` or `ctx`. */
static tac_status load(tac_processor *processor, const tac_graph *g, const tac_context *ctx,
                       const tac_play_options *options, tac_error *error)
{
    tac_error unread;
    error = error ? error : &unread;
    if (!processor || (!g && !ctx))
        return tac_error_set(error, TAC_ERR_ARGUMENT, "cannot play: the %s is NULL.",
                             processor ? "model" : "processor");
    tac_playback stated = TAC_INIT(tac_playback);
    if (g)
        tac_graph_playback(g, &stated);
    else
        tac_context_playback(ctx, &stated);
    tac_play_options given;
    if (!read_play_options(&given, options, error) ||
        !resolve_rate(&given, stated.sample_rate, &processor->host, error))
        return error->status;

    tac_effect effect;
    tac_status status = g ? tac_effect_of_graph(&effect, g, &processor->host, &given, error)
                          : tac_effect_of_context(&effect, ctx, &given, error);
    if (status == TAC_OK)
        status = hand_over(processor, &effect, &given, error);
    tac_effect_free(&effect);
    return status;
}

tac_status tac_processor_play(tac_processor *processor, const tac_graph *model,
                              const tac_play_options *options, tac_error *error)
{
    return load(processor, model, NULL, options, error);
}

tac_status tac_processor_load(tac_processor *processor, const tac_context *model,
                              const tac_play_options *options, tac_error *error)
{
    return load(processor, NULL, model, options, error);
}

bool tac_processor_port(const tac_processor *processor, size_t position, tac_audio_port *port)
{
    const tac_voice *voice = processor ? processor->latest : NULL;
    if (!voice || position >= voice->network.port_count)
        return false;
    tac_audio_port info = tac_voice_port(voice, position);
    return tac_write_info(port, &info, sizeof *port);
}

bool tac_processor_has_retired(const tac_processor *processor) TAC_RT
{
    return processor && (atomic_load(&processor->retired) || atomic_load(&processor->spared));
}

void tac_processor_collect(tac_processor *processor)
{
    if (!processor)
        return;
    tac_voice *voices = atomic_exchange(&processor->retired, NULL), **end = &voices;
    while (*end)
        end = &(*end)->next_retired;
    *end = atomic_load(&processor->spared);
    /* A reader that comes after this finds a voice that is not among these. */
    bool in_use = atomic_load(&processor->readers) > 0;
    atomic_store(&processor->spared, in_use ? voices : NULL);
    while (voices && !in_use) {
        tac_voice *next = voices->next_retired;
        tac_voice_free(voices);
        voices = next;
    }
}

static void finish_switch(tac_processor *processor) TAC_RT
{
    if (processor->leaving) {
        /* Only this thread adds to the list, so it can take the whole and put it back longer. */
        processor->leaving->next_retired = atomic_exchange(&processor->retired, NULL);
        atomic_store(&processor->retired, processor->leaving);
    }
    processor->leaving = NULL;
    processor->switching = false;
}

static void start_fade(tac_processor *processor) TAC_RT
{
    bool changes_sound = processor->switching || tac_voice_has_sound(processor->playing);
    bool fades = processor->playing && changes_sound && processor->fade_frames > 0;
    processor->faded = fades ? -processor->playing->latency : processor->fade_frames;
}

static bool is_fading(const tac_processor *processor) TAC_RT
{
    return processor->faded < processor->fade_frames;
}

/* Positions only grow, so that a reader's stays good. */
static void hand_over_readings(tac_processor *processor) TAC_RT
{
    for (size_t i = 0; processor->leaving && i < processor->leaving->network.output_count; i++) {
        int64_t reached = atomic_load(&processor->leaving->network.ports[i].reading.written);
        processor->next_position = tac_max64(processor->next_position, reached);
    }
    for (size_t i = 0; i < processor->playing->network.output_count; i++)
        tac_reading_start(&processor->playing->network.ports[i].reading, processor->next_position);
    atomic_store(&processor->readable, processor->playing);
}

static void take_pending(tac_processor *processor) TAC_RT
{
    if (!atomic_load_explicit(&processor->pending, memory_order_relaxed))
        return;
    processor->leaving = processor->playing;
    processor->playing = atomic_exchange(&processor->pending, NULL);
    tac_knobs_jump(&processor->playing->network.knobs);
    hand_over_readings(processor);
    processor->switching = processor->started;
    start_fade(processor);
    if (!processor->started || !is_fading(processor))
        finish_switch(processor);
}

static tac_status play(tac_processor *processor, tac_voice *voice, tac_planes out, int64_t frames)
    TAC_RT
{
    tac_planes in = processor->input;
    if (!tac_voice_has_sound(voice))
        tac_mix_planes(out, (tac_planes){in.first, processor->host.channels, in.pitch}, frames);
    return voice ? tac_voice_run(voice, out, in, frames) : TAC_OK;
}

static void fade_in(tac_processor *processor, int64_t frames) TAC_RT
{
    if (processor->switching)
        play(processor, processor->leaving, processor->fading_out, frames);
    else
        tac_clear_planes(processor->fading_out, frames);
    frames = tac_min64(frames, processor->fade_frames - processor->faded);
    for (int64_t c = 0; c < processor->output.channels; c++) {
        float *out = tac_plane(processor->output, c), *old = tac_plane(processor->fading_out, c);
        for (int64_t i = 0; i < frames; i++) {
            float t = (float)tac_max64(processor->faded + i, 0) / (float)processor->fade_frames;
            out[i] = old[i] + (out[i] - old[i]) * (t * t * (3 - 2 * t));
        }
    }
    processor->faded += frames;
    if (!is_fading(processor))
        finish_switch(processor);
}

/* From `input` to `output`. */
static tac_status process_piece(tac_processor *processor, int64_t frames) TAC_RT
{
    bool clean = tac_clean_planes(processor->input, frames, 1);
    tac_status status = play(processor, processor->playing, processor->output, frames);
    if (is_fading(processor))
        fade_in(processor, frames);
    if (status != TAC_OK) {
        /* The voice has reset itself. One that keeps failing must not hold up the next. */
        finish_switch(processor);
        start_fade(processor);
        processor->started = false;
        return status;
    }
    processor->started = true;
    return clean ? TAC_OK : TAC_ERR_NOT_FINITE;
}

static void copy_samples(float *to, size_t to_stride, const float *from, size_t from_stride,
                         size_t count) TAC_RT
{
    if (to && !from)
        memset(to, 0, count * sizeof *to);
    else if (to && to_stride == 1 && from_stride == 1)
        memcpy(to, from, count * sizeof *to);
    else if (to)
        for (size_t i = 0; i < count; i++)
            to[i * to_stride] = from[i * from_stride];
}

/* `out` and `in` have a pointer for each channel, or one for all if they are interleaved. */
static tac_status process(tac_processor *processor, float *const *out, const float *const *in,
                          size_t frames, bool interleaved) TAC_RT
{
    if (!processor->started && processor->playing)
        tac_knobs_jump(&processor->playing->network.knobs);
    if (!processor->started || !is_fading(processor))
        take_pending(processor);

    size_t ins = (size_t)processor->input.channels, outs = (size_t)processor->output.channels;
    size_t block = (size_t)processor->host.block;
    tac_status status = TAC_OK;
    for (size_t done = 0; done < frames; done += block) {
        size_t piece = frames - done < block ? frames - done : block;
        for (size_t c = 0; c < ins; c++) {
            const float *from = interleaved ? *in + done * ins + c : in[c] ? in[c] + done : NULL;
            copy_samples(tac_plane(processor->input, (int64_t)c), 1, from, interleaved ? ins : 1,
                         piece);
        }
        tac_status outcome = process_piece(processor, (int64_t)piece);
        status = status == TAC_OK ? outcome : status;
        for (size_t c = 0; c < outs; c++) {
            float *to = interleaved ? *out + done * outs + c : out[c] ? out[c] + done : NULL;
            copy_samples(to, interleaved ? outs : 1, tac_plane(processor->output, (int64_t)c), 1,
                         piece);
        }
    }
    return status;
}

tac_status tac_processor_process(tac_processor *processor, float *out, const float *in,
                                 size_t frames) TAC_RT
{
    if (!processor || (frames > 0 && (!out || !in)))
        return TAC_ERR_ARGUMENT;
    return process(processor, &out, &in, frames, true);
}

tac_status tac_processor_process_planar(tac_processor *processor, float *const *out,
                                        const float *const *in, size_t frames) TAC_RT
{
    if (!processor || (frames > 0 && (!out || !in)))
        return TAC_ERR_ARGUMENT;
    return process(processor, out, in, frames, false);
}

size_t tac_processor_read(tac_processor *processor, const char *name, float *values,
                          size_t capacity, int64_t *position) TAC_RT
{
    if (!processor || !name || !values)
        return 0;
    atomic_fetch_add(&processor->readers, 1);
    const tac_reading *reading = tac_voice_reading(atomic_load(&processor->readable), name);
    size_t count = reading ? tac_reading_copy(reading, values, capacity, position) : 0;
    atomic_fetch_sub(&processor->readers, 1);
    return count;
}

void tac_processor_reset(tac_processor *processor) TAC_RT
{
    if (!processor)
        return;
    finish_switch(processor);
    if (processor->playing)
        tac_voice_reset(processor->playing);
    start_fade(processor);
    processor->started = false;
}

void tac_processor_end(tac_processor *processor) TAC_RT
{
    if (processor && processor->playing)
        tac_voice_end(processor->playing);
}

tac_status tac_processor_set_knob(tac_processor *processor, size_t index, float value) TAC_RT
{
    if (!processor || index >= TAC_MAX_KNOBS || !isfinite(value))
        return TAC_ERR_ARGUMENT;
    tac_set_whole(&processor->settings[index], value);
    return TAC_OK;
}

tac_status tac_processor_set_knob_element(tac_processor *processor, size_t index, size_t element,
                                          float value) TAC_RT
{
    if (!processor || index >= TAC_MAX_KNOBS || element >= TAC_MAX_KNOB_ELEMENTS ||
        !isfinite(value))
        return TAC_ERR_ARGUMENT;
    tac_set_element(&processor->settings[index], element, value);
    return TAC_OK;
}

int64_t tac_processor_latency(const tac_processor *processor) TAC_RT
{
    return processor ? atomic_load(&processor->latency) : 0;
}

int64_t tac_processor_tail(const tac_processor *processor) TAC_RT
{
    return processor ? atomic_load(&processor->tail) : 0;
}
