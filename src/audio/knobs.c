#include "audio/knobs.h"

#include "base/numbers.h"

#include <math.h>

/* A model takes one value a call, so a moving knob shortens the calls to this. */
enum { FRAMES_A_STEP = 8 };

#define MIDDLE 0.5F

void tac_knobs_init(tac_knobs *knobs, int64_t glide_frames)
{
    for (size_t i = 0; i < TAC_MAX_KNOBS; i++)
        atomic_init(&knobs->wanted[i], NAN);
    knobs->glide_frames = glide_frames;
    tac_knobs_jump(knobs, 0);
}

void tac_knobs_read(const tac_knobs *knobs, float *values) TAC_RT
{
    for (size_t i = 0; i < TAC_MAX_KNOBS; i++)
        values[i] = atomic_load_explicit(&knobs->wanted[i], memory_order_relaxed);
}

void tac_knobs_jump(tac_knobs *knobs, size_t first) TAC_RT
{
    for (size_t i = first; i < TAC_MAX_KNOBS; i++) {
        knobs->goal[i] = atomic_load_explicit(&knobs->wanted[i], memory_order_relaxed);
        knobs->value[i] = knobs->goal[i];
        knobs->frames_left[i] = 0;
    }
}

/* The setting that gives the knob its initial value. */
static float first_setting(const tac_knob_map *map, size_t index) TAC_RT
{
    return map->by_position ? MIDDLE : map->knobs[index].initial;
}

int64_t tac_knobs_advance(tac_knobs *knobs, size_t count, const tac_knob_map *heard, int64_t frames)
    TAC_RT
{
    for (size_t i = 0; i < count; i++) {
        float wanted = atomic_load_explicit(&knobs->wanted[i], memory_order_relaxed);
        if (isnan(wanted))
            continue;
        if (isnan(knobs->value[i]))
            knobs->value[i] = knobs->goal[i] = i < heard->count ? first_setting(heard, i) : wanted;
        if (wanted != knobs->goal[i]) {
            knobs->goal[i] = wanted;
            knobs->frames_left[i] = knobs->glide_frames;
        }
        int64_t left = knobs->frames_left[i];
        if (left == 0)
            continue;
        frames = tac_min64(frames, FRAMES_A_STEP);
        knobs->frames_left[i] = tac_max64(left - frames, 0);
        double share_left = (double)knobs->frames_left[i] / (double)left;
        knobs->value[i] = (float)(wanted + ((double)knobs->value[i] - wanted) * share_left);
    }
    return frames;
}

/* Two straight lines that meet at the initial value. An open end is as far from that as 0 is. */
static float value_at(const tac_knob *knob, float position) TAC_RT
{
    double end = position < MIDDLE ? knob->least : knob->greatest, initial = knob->initial;
    double reach = initial == 0 ? 1 : fabs(initial);
    if (!isinf(end))
        reach = fabs(end - initial);
    return (float)(initial + reach * (2.0 * position - 1));
}

void tac_map_knobs(const tac_knob_map *map, float *inputs, const float *values) TAC_RT
{
    for (size_t i = 0; i < map->count; i++) {
        const tac_knob *knob = &map->knobs[i];
        if (isnan(values[i]))
            inputs[i] = knob->initial;
        else
            inputs[i] = map->by_position ? value_at(knob, values[i]) : values[i];
    }
}
