/* Knobs that any thread sets, and that the audio thread moves there in a straight line. One that
 * has never been set is NaN, which each model takes for its own initial value. */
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

/* What a model makes of them. */
typedef struct tac_knob_map {
    tac_knob knobs[TAC_MAX_KNOBS]; /* A name is NULL if the model states nothing of that one. */
    size_t count;
    bool by_position;
} tac_knob_map;

void tac_knobs_init(tac_knobs *knobs, int64_t glide_frames);

/* What was last set. [any thread] */
void tac_knobs_read(const tac_knobs *knobs, float *values) TAC_RT;

/* Puts the knobs from `first` on there at once. */
void tac_knobs_jump(tac_knobs *knobs, size_t first) TAC_RT;

/* Moves the first `count` knobs, and returns for how many of `frames` their values hold. One that
 * is set for the first time starts from where `heard` has it. */
int64_t tac_knobs_advance(tac_knobs *knobs, size_t count, const tac_knob_map *heard, int64_t frames)
    TAC_RT;

/* Turns the processor's `values` into the model's `inputs`. */
void tac_map_knobs(const tac_knob_map *map, float *inputs, const float *values) TAC_RT;

#endif
