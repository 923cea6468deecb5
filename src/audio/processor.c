/* The hand-over of voices between two threads, and the fades between them.
 *
 * A voice goes from the loader to `pending`, to `playing`, to `leaving` while its successor fades
 * in, and to `retired`, where the loader frees it. Neither thread ever waits for the other. */
#include "audio/knobs.h"
#include "audio/voice.h"
#include "base/error.h"
#include "base/numbers.h"
#include "base/options.h"

#include <math.h>

enum {
    LEAST_RATE = 1000,
    GREATEST_RATE = 768000,
    LONGEST_SECONDS = 60,
    GREATEST_GAIN_DB = 120,
    LONGEST_PREWARM = 1 << 24,
};

struct tac_processor {
    tac_host host;
    int64_t fade_frames;
    tac_knobs knobs;

    _Atomic(tac_voice *) pending, retired; /* The second is a list. */
    _Atomic int64_t latency, tail;

    /* The audio thread's own. Where a voice is NULL, the input stands in for it. */
    tac_voice *playing, *leaving;
    bool started;   /* It has given a sample since it was made or reset. */
    bool switching; /* The fade is from `leaving`, not from silence. */
    int64_t faded;  /* Frames of the fade done; negative until `playing` is past its latency. */
    float *input, *fading_out;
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
    return in_range("the host's sample rate", ours->sample_rate, LEAST_RATE, GREATEST_RATE,
                    error) &&
           in_range("max_block", (double)ours->max_block, 1, TAC_MAX_AUDIO_FRAMES, error) &&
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
    return in_range("prewarm", (double)ours->prewarm, TAC_NO_FRAMES, LONGEST_PREWARM, error) &&
           in_range("look_ahead", (double)ours->look_ahead, TAC_NO_FRAMES, TAC_MAX_AUDIO_FRAMES,
                    error) &&
           in_range("hop", (double)ours->hop, 0, TAC_MAX_AUDIO_FRAMES, error) &&
           in_range("the input gain in dB", ours->input_gain_db, -GREATEST_GAIN_DB,
                    GREATEST_GAIN_DB, error) &&
           in_range("the output gain in dB", ours->output_gain_db, -GREATEST_GAIN_DB,
                    GREATEST_GAIN_DB, error);
}

tac_processor *tac_processor_new(const tac_processor_options *options, tac_error *error)
{
    tac_processor_options given;
    if (!read_host_options(&given, options, error))
        return NULL;
    tac_processor *processor = tac_allocate(&given.allocator, 1, sizeof *processor);
    float *buffers = tac_allocate(&given.allocator, 2 * given.max_block, sizeof *buffers);
    if (!processor || !buffers) {
        tac_release(&given.allocator, processor);
        tac_release(&given.allocator, buffers);
        tac_error_set(error, TAC_ERR_MEMORY, "cannot make a processor: out of memory.");
        return NULL;
    }
    processor->host =
        (tac_host){given.allocator, llround(given.sample_rate), (int64_t)given.max_block};
    processor->fade_frames = given.no_fades ? 0 : llround(given.fade_seconds * given.sample_rate);
    tac_knobs_init(&processor->knobs,
                   tac_max64(1, llround(given.knob_seconds * given.sample_rate)));
    processor->input = buffers;
    processor->fading_out = buffers + given.max_block;

    /* Takes the audio thread's path once, so that it meets no page fault or unbound symbol. */
    float sample = 0;
    tac_processor_process(processor, &sample, &sample, 1);
    tac_processor_reset(processor);
    tac_error_clear(error);
    return processor;
}

void tac_processor_free(tac_processor *processor)
{
    if (!processor)
        return;
    tac_allocator allocator = processor->host.allocator;
    tac_processor_collect(processor);
    tac_voice_free(atomic_load(&processor->pending));
    tac_voice_free(processor->playing);
    tac_voice_free(processor->leaving);
    tac_release(&allocator, processor->input);
    tac_release(&allocator, processor);
}

static bool resolve_rate(tac_play_options *options, const tac_context *model, const tac_host *host,
                         tac_error *error)
{
    tac_playback stated = TAC_INIT(tac_playback);
    tac_context_playback(model, &stated);
    if (options->sample_rate == 0 && isnan(stated.sample_rate)) {
        tac_error_set(error, TAC_ERR_ARGUMENT,
                      "cannot play this model: its parts are for different sample rates. Choose "
                      "one with `sample_rate`, or play them apart.");
        return false;
    }
    options->sample_rate =
        or_default(options->sample_rate, or_default(stated.sample_rate, (double)host->rate));
    return in_range("the model's sample rate", options->sample_rate, LEAST_RATE, GREATEST_RATE,
                    error);
}

static tac_status hand_over(tac_processor *processor, const tac_effect *effect,
                            tac_play_options *options, tac_error *error)
{
    if (!resolve_rate(options, effect->ctx, &processor->host, error))
        return error->status;
    tac_processor_collect(processor);
    float knobs[TAC_MAX_KNOBS];
    tac_knobs_read(&processor->knobs, knobs);
    tac_voice *voice = tac_voice_new(effect, &processor->host, options, knobs, error);
    if (!voice)
        return error->status;
    atomic_store(&processor->latency, voice->latency);
    atomic_store(&processor->tail, voice->tail);
    tac_voice_free(atomic_exchange(&processor->pending, voice)); /* One that was never heard. */
    tac_error_clear(error);
    return TAC_OK;
}

tac_status tac_processor_play(tac_processor *processor, const tac_graph *model,
                              const tac_play_options *options, tac_error *error)
{
    tac_error unread;
    error = error ? error : &unread;
    if (!processor || !model)
        return tac_error_set(error, TAC_ERR_ARGUMENT, "tac_processor_play: the %s is NULL.",
                             processor ? "model" : "processor");
    tac_play_options given;
    if (!read_play_options(&given, options, error))
        return error->status;
    tac_effect effect;
    tac_context *ctx =
        tac_compile_effect(&effect, model, &given, &processor->host.allocator, error);
    tac_status status = ctx ? hand_over(processor, &effect, &given, error) : error->status;
    tac_context_free(ctx);
    return status;
}

tac_status tac_processor_load(tac_processor *processor, const tac_context *model,
                              const tac_play_options *options, tac_error *error)
{
    tac_error unread;
    error = error ? error : &unread;
    if (!processor || !model)
        return tac_error_set(error, TAC_ERR_ARGUMENT, "tac_processor_load: the %s is NULL.",
                             processor ? "model" : "processor");
    tac_play_options given;
    if (!read_play_options(&given, options, error))
        return error->status;
    return hand_over(processor, &(tac_effect){.ctx = model}, &given, error);
}

bool tac_processor_has_retired(const tac_processor *processor) TAC_RT
{
    return processor && atomic_load(&processor->retired) != NULL;
}

void tac_processor_collect(tac_processor *processor)
{
    tac_voice *voice = processor ? atomic_exchange(&processor->retired, NULL) : NULL;
    while (voice) {
        tac_voice *next = voice->next_retired;
        tac_voice_free(voice);
        voice = next;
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
    bool fades = processor->playing && processor->fade_frames > 0;
    processor->faded = fades ? -processor->playing->latency : processor->fade_frames;
}

static bool is_fading(const tac_processor *processor) TAC_RT
{
    return processor->faded < processor->fade_frames;
}

static const tac_knob_map no_knobs;

static const tac_knob_map *knobs_of(const tac_voice *voice) TAC_RT
{
    return voice ? &voice->network.knob_map : &no_knobs;
}

static void take_pending(tac_processor *processor) TAC_RT
{
    if (!atomic_load_explicit(&processor->pending, memory_order_relaxed))
        return;
    /* A knob that nothing hears yet has no need to glide. */
    tac_knobs_jump(&processor->knobs, knobs_of(processor->playing)->count);
    processor->leaving = processor->playing;
    processor->playing = atomic_exchange(&processor->pending, NULL);
    processor->switching = true;
    start_fade(processor);
    if (!processor->started || !is_fading(processor))
        finish_switch(processor);
}

static tac_status play(tac_processor *processor, tac_voice *voice, float *out, int64_t frames)
    TAC_RT
{
    if (voice)
        return tac_voice_run(voice, out, processor->input, frames, processor->knobs.value);
    memcpy(out, processor->input, (size_t)frames * sizeof *out);
    return TAC_OK;
}

static void fade_in(tac_processor *processor, float *out, int64_t frames) TAC_RT
{
    float *old = processor->fading_out;
    if (processor->switching)
        play(processor, processor->leaving, old, frames);
    else
        memset(old, 0, (size_t)frames * sizeof *old);
    for (int64_t i = 0; i < frames && is_fading(processor); i++) {
        float t = (float)tac_max64(processor->faded++, 0) / (float)processor->fade_frames;
        out[i] = old[i] + (out[i] - old[i]) * (t * t * (3 - 2 * t));
    }
    if (!is_fading(processor))
        finish_switch(processor);
}

static tac_status process_piece(tac_processor *processor, float *out, const float *in,
                                int64_t frames) TAC_RT
{
    bool clean = tac_clean_samples(processor->input, in, frames, 1);
    tac_status status = play(processor, processor->playing, out, frames);
    if (is_fading(processor))
        fade_in(processor, out, frames);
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

tac_status tac_processor_process(tac_processor *processor, float *out, const float *in,
                                 size_t frames) TAC_RT
{
    if (!processor || (frames > 0 && (!out || !in)))
        return TAC_ERR_ARGUMENT;
    if (!processor->started)
        tac_knobs_jump(&processor->knobs, 0);
    if (!processor->started || !is_fading(processor))
        take_pending(processor);

    const tac_knob_map *playing = knobs_of(processor->playing),
                       *leaving = knobs_of(processor->leaving);
    size_t knob_count = playing->count > leaving->count ? playing->count : leaving->count;
    tac_status status = TAC_OK;
    for (size_t done = 0; done < frames;) {
        int64_t piece = tac_min64((int64_t)(frames - done), processor->host.block);
        piece = tac_knobs_advance(&processor->knobs, knob_count, playing, piece);
        tac_status outcome = process_piece(processor, out + done, in + done, piece);
        status = status == TAC_OK ? outcome : status;
        done += (size_t)piece;
    }
    return status;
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
    atomic_store_explicit(&processor->knobs.wanted[index], value, memory_order_relaxed);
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
