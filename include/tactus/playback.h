/* What a host must know to play a graph. It is stated on the graph, and goes wherever the graph
 * does: through tac_call, into a context, and through the files that tac_save writes. It changes no
 * result of tac_execute by itself; the audio processor acts on all of it.
 * Mistakes stick to the graph, and every function here is [not real-time safe]. */
#ifndef TACTUS_PLAYBACK_H
#define TACTUS_PLAYBACK_H

#include <tactus/context.h>

TAC_BEGIN_C

/* An f32 or f16 input that sets the sound. If it has several elements, this holds for each. */
typedef struct tac_knob {
    const char *name; /* The input's. */
    float least, greatest, initial;
} tac_knob;

/* Pointers last until the graph changes or the context is freed. Frames are the time input's. */
typedef struct tac_playback {
    size_t size;
    double sample_rate;     /* In Hz. 0 if unstated, and NaN if the graph's parts disagree. */
    const char *time_input; /* The input that carries the signal. NULL if unstated... */
    int time_axis;          /* ...and then this is -1. */
    int64_t prewarm;        /* Frames of silence to play first... */
    bool settles;           /* ...and whether to go on until the output is at rest. */
    int64_t prewarmed;      /* Those that a context has heard already, by tac_compile_options. */
    int64_t look_ahead;     /* Of the frames that it takes but does not give, those to come. */
    double loudness_db;     /* NaN if unstated, as are the two levels. */
    double input_level_dbu, output_level_dbu;
    const tac_knob *knobs;
    size_t knob_count;
} tac_playback;

/* Each fills `playback`, made with TAC_INIT. */
TAC_API void tac_graph_playback(const tac_graph *g, tac_playback *playback);
TAC_API void tac_context_playback(const tac_context *ctx, tac_playback *playback);

/* Each replaces what was stated before, or what tac_call brought. Inputs must be declared first. */
TAC_API void tac_graph_set_sample_rate(tac_graph *g, double hz);
TAC_API void tac_graph_set_time_axis(tac_graph *g, const char *input, int axis);
TAC_API void tac_graph_set_prewarm(tac_graph *g, int64_t frames, bool settles);
TAC_API void tac_graph_set_look_ahead(tac_graph *g, int64_t frames);
TAC_API void tac_graph_set_levels(tac_graph *g, double loudness_db, double input_level_dbu,
                                  double output_level_dbu);
TAC_API void tac_graph_set_knob(tac_graph *g, tac_knob knob);

TAC_END_C

#endif
