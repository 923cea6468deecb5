/* A stereo echo with a tone control and a peak meter. docs/plugins.md prints its code. */
#ifndef EXAMPLES_ECHO_H
#define EXAMPLES_ECHO_H

#include <tactus/audio.h>

typedef struct echo_knobs {
    float seconds[2]; /* Left and right. */
    float feedback;
    float cutoff; /* In Hz. */
} echo_knobs;

/* Returns NULL on failure. [not real-time safe] */
tac_processor *echo_new(double rate, tac_error *error);

/* Takes two channels. `out` may be `in`. [real-time safe; audio thread] */
void echo_run(tac_processor *echo, float *const *out, const float *const *in, size_t frames,
              const echo_knobs *knobs) TAC_RT;

/* Each channel's latest peak. False until there is one. [real-time safe; any thread] */
bool echo_meter(tac_processor *echo, float peaks[2]) TAC_RT;

#endif
