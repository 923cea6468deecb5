/* The audio processor (libtactus-audio) plays one channel through a model, and holds what a plug-in
 * needs around that: hand-over between threads, fades, resampling, FIFOs and knob smoothing.
 * docs/plugins.md is the guide.
 *
 * [audio thread]   One call at a time among all so marked, from whichever thread.
 * [loader thread]  Likewise among these. They may run while the audio thread does.
 * [any thread]     At any time between tac_processor_new and tac_processor_free. */
#ifndef TACTUS_AUDIO_H
#define TACTUS_AUDIO_H

#include <tactus/context.h>

TAC_BEGIN_C

typedef struct tac_processor tac_processor;

#define TAC_MAX_KNOBS 32

typedef struct tac_processor_options {
    size_t size;
    tac_allocator allocator; /* The resampler has its own, and a model's clone has the model's. */
    double sample_rate;      /* The host's, in Hz. 0 means 48000. */
    size_t max_block;        /* Longer blocks are split. 0 means 1024 frames. */
    double fade_seconds;     /* Between models, and in from silence. 0 means 0.02. */
    double knob_seconds;     /* For a knob to reach a new value. 0 means 0.02. */
    bool no_fades;           /* For rendering: the model's own samples, from the first on. */
} tac_processor_options;

typedef struct tac_play_options {
    size_t size;
    double sample_rate; /* The model's, in Hz. 0 means the host's. */
    double input_gain_db, output_gain_db;
    bool dc_block; /* A 5 Hz high-pass after the model. */
} tac_play_options;

/* Until it has a model, a processor passes its input through. Returns NULL on failure.
 * [not real-time safe] */
TAC_API tac_processor *tac_processor_new(const tac_processor_options *options, tac_error *error);

/* Frees its models too. No other call may be running. Takes NULL. [not real-time safe] */
TAC_API void tac_processor_free(tac_processor *processor);

/* Hands a clone of `model` to the audio thread, which fades to it. `model` stays the caller's, and
 * may be freed at once. On failure, a NULL `model` included, whatever was playing plays on.
 *
 * The model's one output and its first input are f32 audio at one rate, with a size of 1 on every
 * axis but time. Further inputs are knobs, of one f32 each. It is either compiled for streaming, or
 * written for blocks: of one fixed size, or of any size if it has a tac_state.
 * [not real-time safe; loader thread] */
TAC_API tac_status tac_processor_load(tac_processor *processor, const tac_context *model,
                                      const tac_play_options *options, tac_error *error);

/* Whether a model has faded out and waits to be freed. [real-time safe; any thread] */
TAC_API bool tac_processor_has_retired(const tac_processor *processor) TAC_RT;

/* Frees such models, as tac_processor_load also does. [not real-time safe; loader thread] */
TAC_API void tac_processor_collect(tac_processor *processor);

/* Turns any number of frames of `in` into as many of `out`, which may be the same buffer.
 * Unless a pointer is NULL, it writes finite samples to all of `out`. TAC_ERR_NOT_FINITE tells that
 * it took NaN or infinity in `in` for silence, or restarted a model that gave one.
 * [real-time safe; audio thread] */
TAC_API tac_status tac_processor_process(tac_processor *processor, float *out, const float *in,
                                         size_t frames) TAC_RT;

/* Forgets the past: the model is as prewarmed, and fades and knobs are at their ends.
 * [real-time safe; audio thread] */
TAC_API void tac_processor_reset(tac_processor *processor) TAC_RT;

/* Says that the signal has ended, as tac_stream_end does. Process silence to flush the latency, and
 * reset to start anew. [real-time safe; audio thread] */
TAC_API void tac_processor_end(tac_processor *processor) TAC_RT;

/* Sets the knob that is the model's input `1 + index`. Knobs start at 0 and keep their values from
 * model to model. TAC_ERR_ARGUMENT if `value` is not finite or `index` is past TAC_MAX_KNOBS.
 * [real-time safe; any thread] */
TAC_API tac_status tac_processor_set_knob(tac_processor *processor, size_t index, float value)
    TAC_RT;

/* For the model loaded last, in the host's frames: how late the output is, and for how long after
 * that the past can still be heard. The tail of a model with feedback is INT64_MAX.
 * [real-time safe; any thread] */
TAC_API int64_t tac_processor_latency(const tac_processor *processor) TAC_RT;
TAC_API int64_t tac_processor_tail(const tac_processor *processor) TAC_RT;

TAC_END_C

#endif
