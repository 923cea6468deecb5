#include "audio/knobs.h"

#include "base/numbers.h"

/* A model takes one value a call, so a moving knob shortens the calls to this. */
enum { FRAMES_A_STEP = 8 };

void tac_knobs_read(const tac_knobs *knobs, float *values) TAC_RT
{
    for (size_t i = 0; i < TAC_MAX_KNOBS; i++)
        values[i] = atomic_load_explicit(&knobs->wanted[i], memory_order_relaxed);
}

void tac_knobs_jump(tac_knobs *knobs) TAC_RT
{
    tac_knobs_read(knobs, knobs->goal);
    memcpy(knobs->value, knobs->goal, sizeof knobs->value);
    memset(knobs->frames_left, 0, sizeof knobs->frames_left);
}

int64_t tac_knobs_advance(tac_knobs *knobs, size_t count, int64_t frames) TAC_RT
{
    for (size_t i = 0; i < count; i++) {
        float wanted = atomic_load_explicit(&knobs->wanted[i], memory_order_relaxed);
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
