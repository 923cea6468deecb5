/* Small models whose output is easy to foresee, and ways to play them. */
#ifndef TESTS_AUDIO_MODELS_H
#define TESTS_AUDIO_MODELS_H

#include "support/testing.h"

#include <tactus/audio.h>

#define HOST(...) TAC_OPTIONS(tac_processor_options, __VA_ARGS__)
#define PLAY(...) TAC_OPTIONS(tac_play_options, __VA_ARGS__)

/* gain * x + offset */
tac_context *line_model(double gain, double offset);
/* x times its one knob. */
tac_context *knob_model(void);
/* x, by way of a convolution that looks so many frames ahead. */
tac_context *look_ahead_model(int frames);
/* x, by way of a strided convolution and its transpose. */
tac_context *strided_model(int hop);
/* Every hop-th sample of x, held for the hop. */
tac_context *holding_model(int hop);
/* x, in blocks of exactly `hop`. */
tac_context *fixed_model(int hop);
/* h = x * x + keep * h + bias, after `prewarm` frames of silence. */
tac_context *feedback_model(float keep, float bias, int prewarm);

/* Frees the graph. */
tac_context *compile_model(tac_graph *g, const tac_compile_options *options);

/* Both free the model. */
void load_model(tac_processor *processor, tac_context *model, const tac_play_options *options);
tac_processor *new_player(const tac_processor_options *host, tac_context *model,
                          const tac_play_options *options);

/* The graph stays the caller's. */
tac_processor *new_graph_player(const tac_processor_options *host, const tac_graph *model,
                                const tac_play_options *options);

/* In place, in blocks of random sizes from 0 to `largest`. */
void play_randomly(tac_processor *processor, float *samples, size_t count, int largest);

void fill_level(float *samples, size_t count, float level);
float largest_step(const float *samples, size_t count);

#endif
