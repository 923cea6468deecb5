/* A bitcrusher: saturate, quantise, and mix with the dry signal. */
#ifndef EXAMPLES_BITCRUSHER_H
#define EXAMPLES_BITCRUSHER_H

#include <tactus/tactus.h>

enum { BITCRUSHER_MAX_FRAMES = 4096 };

typedef struct bitcrusher_knobs {
    float resolution; /* Levels between 0 and 1. */
    float gain;       /* Into the saturation. */
    float mix;        /* From 0, dry, to 1, wet. */
} bitcrusher_knobs;

/* Each computes in `precision`, TAC_F32 or TAC_F16. The graph's inputs are the sound and then the
 * knobs. The context is NULL on failure. [not real-time safe] */
tac_graph *bitcrusher_graph(tac_dtype precision);
tac_context *bitcrusher_new(tac_dtype precision, tac_error *error);

/* Crushes up to BITCRUSHER_MAX_FRAMES samples that lie `stride` apart, as one channel of
 * interleaved audio does. `out` may be `in`. [real-time safe] */
tac_status bitcrusher_run(tac_context *ctx, float *out, const float *in, size_t frames, int stride,
                          const bitcrusher_knobs *knobs) TAC_RT;

#endif
