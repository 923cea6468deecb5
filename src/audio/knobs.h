/* Knobs that any thread sets, and that the audio thread moves there in a straight line. */
#ifndef TAC_AUDIO_KNOBS_H
#define TAC_AUDIO_KNOBS_H

#include <stdatomic.h>
#include <tactus/audio.h>

typedef struct tac_knobs {
    _Atomic float wanted[TAC_MAX_KNOBS];
    float value[TAC_MAX_KNOBS], goal[TAC_MAX_KNOBS];
    int64_t frames_left[TAC_MAX_KNOBS];
    int64_t glide_frames;
} tac_knobs;

/* What was last set. [any thread] */
void tac_knobs_read(const tac_knobs *knobs, float *values) TAC_RT;

/* Puts every knob there at once. */
void tac_knobs_jump(tac_knobs *knobs) TAC_RT;

/* Moves the first `count` knobs, and returns for how many of `frames` their values hold. */
int64_t tac_knobs_advance(tac_knobs *knobs, size_t count, int64_t frames) TAC_RT;

#endif
