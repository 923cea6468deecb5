/* Knobs that any thread sets, and that the audio thread moves there in a straight line. */
#ifndef TAC_AUDIO_KNOBS_H
#define TAC_AUDIO_KNOBS_H

#include "audio/ports.h"
#include "base/memory.h"

#include <stdatomic.h>

/* What was last asked of one knob, which outlasts the models. What has not been set is NaN: an
 * element then follows the whole, and the whole is at each model's initial value. */
typedef struct tac_setting {
    _Atomic float whole, elements[TAC_MAX_KNOB_ELEMENTS];
    atomic_bool has_elements;
} tac_setting;

void tac_setting_init(tac_setting *setting);
void tac_set_whole(tac_setting *setting, float value) TAC_RT;
void tac_set_element(tac_setting *setting, size_t element, float value) TAC_RT;

/* One element of one of a model's knobs. */
typedef struct tac_glide {
    tac_knob knob; /* Its name is NULL if the model states nothing of it. */
    const tac_setting *setting;
    size_t element;
    float value, goal;
    int64_t frames_left;
} tac_glide;

/* The elements of all of a model's knobs, one knob after another. */
typedef struct tac_knobs {
    tac_glide *glides;
    float *inputs; /* What the model reads. */
    size_t count;
    int64_t glide_frames;
    bool by_position;
} tac_knobs;

/* Set `glide_frames` and `by_position` first. False if out of memory. */
bool tac_knobs_init(tac_knobs *knobs, tac_pool *pool, const tac_model_ports *ports,
                    const tac_setting *settings);

/* Puts them at their settings at once. */
void tac_knobs_jump(tac_knobs *knobs) TAC_RT;

/* Moves them, and returns for how many of `frames` their values hold. */
int64_t tac_knobs_advance(tac_knobs *knobs, int64_t frames) TAC_RT;

/* Brings `inputs` up to date. */
void tac_knobs_apply(tac_knobs *knobs) TAC_RT;

#endif
