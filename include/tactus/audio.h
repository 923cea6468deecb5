/* The audio processor (libtactus-audio) plays sound through a model, and holds what a plug-in needs
 * around that: channels, hand-over between threads, fades, resampling, FIFOs, knob smoothing and
 * meters. docs/plugins.md is the guide.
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
#define TAC_MAX_KNOB_ELEMENTS 256
#define TAC_MAX_CHANNELS 16384 /* Each value in a frame of a spectrum is one. */

typedef struct tac_processor_options {
    size_t size;
    tac_allocator allocator; /* But a context's clone has the context's. */
    double sample_rate;      /* The host's, in Hz. 0 means 48000. */
    size_t max_block;        /* Longer blocks are split. 0 means 1024 frames. */
    double fade_seconds;     /* Between models, and in from silence. 0 means 0.02. */
    double knob_seconds;     /* For a knob to reach a new value. 0 means 0.02. */
    bool no_fades;           /* For rendering: the model's own samples, from the first on. */

    size_t channels;        /* Coming in. 0 means 1. */
    size_t key_channels;    /* A sidechain's, which come in after those. */
    size_t output_channels; /* 0 means `channels`. */
} tac_processor_options;

/* A cabinet or a room. It is resampled as need be, and keeps its gain. */
typedef struct tac_impulse_response {
    const float *samples; /* Interleaved. */
    size_t frames, channels;
    double sample_rate; /* In Hz. 0 means the model's. */
} tac_impulse_response;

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

    /* The names of the outputs that are sound, up to a NULL. The default is the first that keeps
     * pace with the input. The others are readings: see tac_processor_read. */
    const char *const *sounds;
    bool only_listens; /* Every output is a reading, and the input passes through. */

    /* Spreads the work of each of the model's hops over the next, for one more hop of latency. */
    bool spread;
    /* It follows the model, and stays the caller's. */
    const tac_impulse_response *impulse_response;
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
 * The inputs that run along time take the host's channels, and the others are knobs. A model with
 * fewer channels than the host is played several times over, side by side.
 * [not real-time safe; loader thread] */
TAC_API tac_status tac_processor_play(tac_processor *processor, const tac_graph *model,
                                      const tac_play_options *options, tac_error *error);

/* The same with a clone of a context, so that processors can share its weights.
 *
 * Its arguments are f32. It is either compiled for streaming, or written for blocks: of one fixed
 * size, or of any size if it has a tac_state.
 * [not real-time safe; loader thread] */
TAC_API tac_status tac_processor_load(tac_processor *processor, const tac_context *model,
                                      const tac_play_options *options, tac_error *error);

typedef enum tac_audio_role {
    TAC_AUDIO_SIGNAL, /* An input that takes channels of the host's. */
    TAC_AUDIO_KNOB,
    TAC_AUDIO_SOUND, /* An output that is heard. */
    TAC_AUDIO_READING
} tac_audio_role;

typedef struct tac_audio_port {
    size_t size;
    const char *name; /* It lasts until the next model is handed over. */
    tac_audio_role role;
    tac_shape shape; /* Of one frame, so with a size of 1 along time. */
    int time_axis;   /* -1 for a knob, or a reading that has one frame for each call. */
    size_t elements; /* In that shape. */
    size_t copies;   /* Of the model. A frame of a reading has the elements of each in turn. */
    double rate;     /* Frames a second; 0 if they do not come at a steady rate. */
    int64_t latency; /* An output's, in the host's frames. */
} tac_audio_port;

/* Fills `port`, made with TAC_INIT, for the model loaded last: its outputs first, then its inputs.
 * False if `position` is past them. [not real-time safe; loader thread] */
TAC_API bool tac_processor_port(const tac_processor *processor, size_t position,
                                tac_audio_port *port);

/* Whether a model has faded out and waits to be freed. [real-time safe; any thread] */
TAC_API bool tac_processor_has_retired(const tac_processor *processor) TAC_RT;

/* Frees such models, as handing over another also does. [not real-time safe; loader thread] */
TAC_API void tac_processor_collect(tac_processor *processor);

/* Turns any number of frames of `in` into as many of `out`. Both are interleaved, and they may be
 * the same buffer unless more channels go out than come in.
 * Unless a pointer is NULL, it writes finite samples to all of `out`. TAC_ERR_NOT_FINITE tells that
 * it took NaN or infinity in `in` for silence, or restarted a model that gave one.
 * [real-time safe; audio thread] */
TAC_API tac_status tac_processor_process(tac_processor *processor, float *out, const float *in,
                                         size_t frames) TAC_RT;

/* The same with a buffer for each channel. Any output may be any input. A channel that is NULL is
 * silent, or is not written. [real-time safe; audio thread] */
TAC_API tac_status tac_processor_process_planar(tac_processor *processor, float *const *out,
                                                const float *const *in, size_t frames) TAC_RT;

/* Copies whole frames of an output that is not sound, and returns how many values it wrote: none if
 * the model now playing has no such reading, or has given no frame yet.
 *
 * With a NULL `position` they are the latest that fit. Otherwise they start there, or at the oldest
 * of the last second, and it moves past them. Start it at 0; it holds from model to model.
 * [real-time safe; any thread] */
TAC_API size_t tac_processor_read(tac_processor *processor, const char *name, float *values,
                                  size_t capacity, int64_t *position) TAC_RT;

/* Forgets the past: the model is as prewarmed, and fades and knobs are at their ends.
 * [real-time safe; audio thread] */
TAC_API void tac_processor_reset(tac_processor *processor) TAC_RT;

/* Says that the signal has ended, as tac_stream_end does. Process silence to flush the latency, and
 * reset to start anew. [real-time safe; audio thread] */
TAC_API void tac_processor_end(tac_processor *processor) TAC_RT;

/* Sets every element of a knob, counting the model's knobs in order. It keeps that value from model
 * to model. Until then it has each model's initial value, or 0 if the model states none.
 * TAC_ERR_ARGUMENT if `value` is not finite or `index` is past TAC_MAX_KNOBS.
 * [real-time safe; any thread] */
TAC_API tac_status tac_processor_set_knob(tac_processor *processor, size_t index, float value)
    TAC_RT;

/* The same for one element, counted in row-major order, below TAC_MAX_KNOB_ELEMENTS.
 * [real-time safe; any thread] */
TAC_API tac_status tac_processor_set_knob_element(tac_processor *processor, size_t index,
                                                  size_t element, float value) TAC_RT;

/* For the model loaded last, in the host's frames: how late the output is, and for how long after
 * that the past can still be heard. The tail of a model with feedback is INT64_MAX.
 * [real-time safe; any thread] */
TAC_API int64_t tac_processor_latency(const tac_processor *processor) TAC_RT;
TAC_API int64_t tac_processor_tail(const tac_processor *processor) TAC_RT;

TAC_END_C

#endif
