/* Running a network both whole and in blocks. Signals are f32 [1, channels, time]. */
#ifndef TESTS_STREAM_STREAMS_H
#define TESTS_STREAM_STREAMS_H

#include "support/building.h"

enum { CHANNELS = 2, LONGEST_BLOCK = 40 };

/* Builds on x. It must build the same again from the same random state. */
typedef tac_value network(tac_value x, test_random *random);

/* Channel c starts at samples + c * frames. */
typedef struct recording {
    float *samples;
    int64_t channels, frames;
} recording;

recording silence(int64_t channels, int64_t frames);
recording noise(test_random *random, int64_t frames);

tac_value random_weights(tac_graph *g, test_random *random, tac_shape shape);
/* The same, in x's graph and type. */
tac_value weights_like(tac_value x, test_random *random, tac_shape shape);
/* With random weights and a random bias. */
tac_value convolve(tac_value x, test_random *random, int64_t taps, tac_conv_options options);
tac_value pad_time(tac_value x, tac_dim before, tac_dim after, double value);

tac_graph *build_network(network *build, uint64_t seed, tac_dim time);
/* Fails the test if it cannot. `options` may be NULL. */
tac_context *compile_stream(const tac_graph *g, const tac_compile_options *options);
tac_stream_info output_timing(const tac_context *ctx);

recording run_offline(const tac_graph *g, recording input);
/* Plays the input in random blocks, ends the stream, and feeds it NaN until `frames` have come out
 * after the latency. Returns those. */
recording run_in_blocks(tac_context *ctx, recording input, int64_t frames, test_random *random);
/* Frees `got`. */
void assert_same_signal(recording got, recording wanted, uint64_t seed);

/* Checks that blocks join up to the offline result, again after a reset, and in a clone. Returns
 * the output's timing. */
tac_stream_info assert_streams(network *build, uint64_t seed, int64_t frames,
                               uint32_t disabled_passes);

#endif
