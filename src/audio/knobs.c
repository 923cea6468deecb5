#include "audio/knobs.h"

#include "base/numbers.h"

#include <math.h>

/* A model takes one value a call, so a moving knob shortens the calls to this. */
enum { FRAMES_A_STEP = 8 };

#define MIDDLE 0.5F

void tac_setting_init(tac_setting *setting)
{
    atomic_init(&setting->has_elements, true);
    tac_set_whole(setting, NAN);
}

void tac_set_whole(tac_setting *setting, float value) TAC_RT
{
    atomic_store_explicit(&setting->whole, value, memory_order_relaxed);
    if (atomic_load(&setting->has_elements) && atomic_exchange(&setting->has_elements, false))
        for (size_t i = 0; i < TAC_MAX_KNOB_ELEMENTS; i++)
            atomic_store_explicit(&setting->elements[i], NAN, memory_order_relaxed);
}

void tac_set_element(tac_setting *setting, size_t element, float value) TAC_RT
{
    atomic_store_explicit(&setting->elements[element], value, memory_order_relaxed);
    atomic_store_explicit(&setting->has_elements, true, memory_order_release);
}

bool tac_knobs_init(tac_knobs *knobs, tac_pool *pool, const tac_model_ports *ports,
                    const tac_setting *settings)
{
    knobs->count = (size_t)tac_count_channels(ports, TAC_AUDIO_KNOB);
    knobs->glides = tac_pool_take(pool, knobs->count, sizeof *knobs->glides);
    knobs->inputs = tac_pool_take(pool, knobs->count, sizeof *knobs->inputs);
    if (!knobs->glides || !knobs->inputs)
        return false;

    /* A knob of which the model states nothing starts at 0, or is its position. */
    tac_knob unstated = {.greatest = knobs->by_position,
                         .initial = knobs->by_position ? MIDDLE : 0};
    tac_glide *next = knobs->glides;
    for (const tac_model_port *port = ports->at; port < ports->at + ports->count; port++) {
        if (port->role != TAC_AUDIO_KNOB)
            continue;
        for (size_t i = 0, count = (size_t)tac_port_elements(port); i < count; i++)
            *next++ = (tac_glide){port->knob ? *port->knob : unstated, settings, .element = i};
        settings++;
    }
    tac_knobs_jump(knobs);
    tac_knobs_apply(knobs);
    return true;
}

static float goal_of(const tac_knobs *knobs, const tac_glide *glide) TAC_RT
{
    float goal = NAN;
    if (glide->element < TAC_MAX_KNOB_ELEMENTS)
        goal =
            atomic_load_explicit(&glide->setting->elements[glide->element], memory_order_relaxed);
    if (isnan(goal))
        goal = atomic_load_explicit(&glide->setting->whole, memory_order_relaxed);
    if (isnan(goal))
        goal = knobs->by_position ? MIDDLE : glide->knob.initial;
    return goal;
}

void tac_knobs_jump(tac_knobs *knobs) TAC_RT
{
    for (tac_glide *glide = knobs->glides; glide < knobs->glides + knobs->count; glide++) {
        glide->value = glide->goal = goal_of(knobs, glide);
        glide->frames_left = 0;
    }
}

int64_t tac_knobs_advance(tac_knobs *knobs, int64_t frames) TAC_RT
{
    for (tac_glide *glide = knobs->glides; glide < knobs->glides + knobs->count; glide++) {
        float goal = goal_of(knobs, glide);
        if (goal != glide->goal) {
            glide->goal = goal;
            glide->frames_left = knobs->glide_frames;
        }
        int64_t left = glide->frames_left;
        if (left == 0)
            continue;
        frames = tac_min64(frames, FRAMES_A_STEP);
        glide->frames_left = tac_max64(left - frames, 0);
        double share_left = (double)glide->frames_left / (double)left;
        glide->value = (float)(goal + ((double)glide->value - goal) * share_left);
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

void tac_knobs_apply(tac_knobs *knobs) TAC_RT
{
    for (size_t i = 0; i < knobs->count; i++) {
        const tac_glide *glide = &knobs->glides[i];
        knobs->inputs[i] = knobs->by_position ? value_at(&glide->knob, glide->value) : glide->value;
    }
}
