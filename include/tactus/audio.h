/* The audio processor (libtactus-audio) plays one channel through a model, and holds what a plug-in
 * needs around that: hand-over between threads, fades, resampling, FIFOs and knob smoothing.
 * docs/plugins.md is the guide.
 *
 * [audio thread]   One call at a time among all so marked, from whichever thread.
 * [loader thread]  Likewise among these. They may run while the audio thread does.
 * [any thread]     At any time between tac_processor_new and tac_processor_free. */
#ifndef TACTUS_AUDIO_H
#define TACTUS_AUDIO_H

#include <tactus/playback.h>

TAC_BEGIN_C

typedef struct tac_processor tac_processor;

#define TAC_MAX_KNOBS 32

typedef struct tac_processor_options {
    size_t size;
    tac_allocator allocator; /* But a context's clone has the context's. */
    double sample_rate;      /* The host's, in Hz. 0 means 48000. */
    size_t max_block;        /* Longer blocks are split. 0 means 1024 frames. */
    double fade_seconds;     /* Between models, and in from silence. 0 means 0.02. */
    double knob_seconds;     /* For a knob to reach a new value. 0 means 0.02. */
    bool no_fades;           /* For rendering: the model's own samples, from the first on. */
} tac_processor_options;

/* For a count of frames that is to be 0, whatever the model states. */
#define TAC_NO_FRAMES (-1)

/* Each default is what the model states (see playback.h). Frames are the model's. */
typedef struct tac_play_options {
    size_t size;
    double sample_rate; /* The model's, in Hz. If it states none, the host's. */
    double input_gain_db, output_gain_db;
    bool dc_block; /* A 5 Hz high-pass after the model. */

    int64_t prewarm;    /* Exactly so many frames of silence first. TAC_NO_FRAMES starts cold. */
    int64_t look_ahead; /* Of the frames that the model takes but does not give, those to come. */
    /* Call a model of fixed size every so many frames, and add its results where they overlap. The
     * default is as many as it gives, unless that would cut a filter into pieces. */
    int64_t hop;
    /* Knobs are set from 0 to 1, which is each one's range, with its initial value at 0.5.
     * A knob of which the model states nothing takes the position itself. */
    bool knobs_by_position;
    const tac_compile_options *compile; /* For tac_processor_play, which sees to the streaming. */
} tac_play_options;

/* Until it has a model, a processor passes its input through. Returns NULL on failure.
 * [not real-time safe] */
TAC_API tac_processor *tac_processor_new(const tac_processor_options *options, tac_error *error);

/* Frees its models too. No other call may be running. Takes NULL. [not real-time safe] */
TAC_API void tac_processor_free(tac_processor *processor);

/* Compiles `model`, prewarms it, and hands it to the audio thread, which fades to it. `model` stays
 * the caller's, and may be freed at once. On failure, a NULL `model` included, whatever was playing
 * plays on.
 *
 * The model has one output and one input of mono audio, at one rate. Its other inputs are knobs.
 * [not real-time safe; loader thread] */
TAC_API tac_status tac_processor_play(tac_processor *processor, const tac_graph *model,
                                      const tac_play_options *options, tac_error *error);

/* The same with a clone of a context, so that processors can share its weights.
 *
 * Its output and its first input are f32, with a size of 1 on every axis but time, and each knob is
 * one f32. It is either compiled for streaming, or written for blocks: of one fixed size, or of any
 * size if it has a tac_state.
 * [not real-time safe; loader thread] */
TAC_API tac_status tac_processor_load(tac_processor *processor, const tac_context *model,
                                      const tac_play_options *options, tac_error *error);

/* Whether a model has faded out and waits to be freed. [real-time safe; any thread] */
TAC_API bool tac_processor_has_retired(const tac_processor *processor) TAC_RT;

/* Frees such models, as handing over another also does. [not real-time safe; loader thread] */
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

/* Sets a knob, counting the model's inputs other than the audio. It keeps that value from model to
 * model. Until then it has each model's initial value, or 0 if the model states none.
 * TAC_ERR_ARGUMENT if `value` is not finite or `index` is past TAC_MAX_KNOBS.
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
