/* A model of fixed size with no state starts afresh at each call. That is right for one that works
 * sample by sample, or frame by frame, and wrong for a filter that was exported at a fixed length.
 * Nothing in a context says which it is, so this plays noise through it to see. */
#include "audio/network.h"
#include "base/memory.h"
#include "base/numbers.h"

#include <math.h>

/* Of the output's range. It is above the rounding of f16. */
#define TOLERANCE 1e-3F

typedef struct probe {
    tac_network *network;
    int64_t window, given;
    int64_t length;       /* The window, rounded up to whole calls. */
    float *noise;         /* Two lengths. */
    float *changed;       /* One length. */
    float *first, *other; /* The result for the noise's start, and another. */
    float tolerance;
} probe;

/* Channels differ in level, so that none cancels another. */
static float level_of(int64_t channel)
{
    return 4 / (4 + (float)channel);
}

/* The model's result, as one channel, for the window that ends where `x` has had its length. */
static void respond(const probe *p, float *y, const float *x)
{
    tac_network *network = p->network;
    tac_network_reset(network);
    for (int64_t at = 0; at < p->length; at += p->given) {
        for (int64_t c = 0; c < network->in.channels; c++)
            for (int64_t i = 0; i < p->given; i++)
                tac_plane(network->in, c)[i] = level_of(c) * x[at + i];
        tac_network_call(network, p->given);
    }
    memset(y, 0, (size_t)p->given * sizeof *y);
    for (int64_t c = 0; c < network->routing.output_channels; c++)
        for (int64_t i = 0; i < p->given; i++)
            y[i] += level_of(c) * tac_plane(network->out, c)[i];
}

static bool differ(const probe *p, const float *a, const float *b, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        if (fabsf(a[i] - b[i]) > p->tolerance)
            return true;
    return false;
}

/* Whether frames come out the same after a cut has moved. A model with frames of its own passes
 * when they divide the move, and any such size divides `given / factor` for some prime factor. */
static bool is_seamless(const probe *p)
{
    int64_t rest = p->given;
    for (int64_t factor = 2; rest > 1; factor++) {
        if (rest % factor != 0)
            continue;
        int64_t move = p->given / factor;
        respond(p, p->other, p->noise + move);
        if (!differ(p, p->first + move, p->other, p->given - move))
            return true;
        while (rest % factor == 0)
            rest /= factor;
    }
    return false;
}

/* Which parts of the result are moved by a change to the window. */
typedef struct reach {
    bool first_half, second_half, start, end;
} reach;

/* Both silence and louder noise are tried: a gate notices only the one, and a peak the other. */
static reach reach_of(const probe *p, int64_t start, int64_t count)
{
    static const float gains[] = {0, 4};
    int64_t middle = p->given / 2, edge = tac_ceil_div(p->given, 8);
    reach found = {0};
    for (size_t k = 0; k < TAC_COUNT(gains); k++) {
        memcpy(p->changed, p->noise, (size_t)p->length * sizeof(float));
        for (int64_t i = 0; i < count; i++)
            p->changed[p->length - p->window + start + i] = gains[k] * p->noise[p->length + i];
        respond(p, p->other, p->changed);
        found.first_half |= differ(p, p->first, p->other, middle);
        found.second_half |= differ(p, p->first + middle, p->other + middle, p->given - middle);
        found.start |= differ(p, p->first, p->other, edge);
        found.end |= differ(p, p->first + p->given - edge, p->other + p->given - edge, edge);
    }
    return found;
}

/* A filter carries sound across the middle of the window, but not to both of its ends, as a
 * transform of the whole frame does. */
static bool is_filter(const probe *p)
{
    int64_t half = p->window / 2;
    reach early = reach_of(p, 0, half), late = reach_of(p, half, p->window - half);
    return (early.second_half || late.first_half) && !(early.end && late.start);
}

static bool has_seams_at(probe *p, float level)
{
    uint32_t random = 1;
    for (int64_t i = 0; i < 2 * p->length; i++) {
        random = random * 1664525 + 1013904223;
        p->noise[i] = level * ((float)(random >> 8) * 0x1p-23F - 1);
    }
    respond(p, p->first, p->noise);
    float least = INFINITY, greatest = -INFINITY;
    for (int64_t i = 0; i < p->given; i++) {
        least = fminf(least, p->first[i]);
        greatest = fmaxf(greatest, p->first[i]);
    }
    p->tolerance = TOLERANCE * (greatest - least);
    return !is_seamless(p) && is_filter(p);
}

/* A limiter has a past only when it is loud, and an expander when it is quiet. */
static bool has_seams(probe *p)
{
    return has_seams_at(p, 0.5F) || has_seams_at(p, 2) || has_seams_at(p, 0x1p-8F);
}

/* A knob such as a mix may hide the filter until it is turned. */
static bool has_seams_with_knobs_turned(probe *p)
{
    tac_knobs *knobs = &p->network->knobs;
    for (size_t i = 0; i < knobs->count; i++) {
        const tac_knob *knob = &knobs->glides[i].knob;
        float range = knob->greatest - knob->least;
        knobs->inputs[i] =
            range > 0 && isfinite(range) ? knob->least + 0.7F * range : knobs->inputs[i] + 0.3F;
    }
    bool found = knobs->count > 0 && has_seams(p);
    tac_knobs_apply(knobs);
    return found;
}

tac_status tac_check_seams(tac_network *network, const tac_allocator *allocator, tac_error *error)
{
    /* One frame has no seam to find, but only a model with a past asks to be prewarmed. */
    if (network->window == 1 && (network->stated.settles || network->stated.prewarm > 1))
        return tac_refuse_cut_filter(1, error);
    if (network->window == 0 || network->hop == 1 || network->out.channels == 0)
        return TAC_OK;
    probe p = {.network = network, .window = network->window, .given = network->hop};
    p.length = tac_round_up(p.window, p.given);
    p.noise = tac_allocate(allocator, 3 * p.length + 2 * p.given, sizeof(float));
    if (!p.noise)
        return tac_refuse_memory(error);
    p.changed = p.noise + 2 * p.length;
    p.first = p.changed + p.length;
    p.other = p.first + p.given;
    bool refused = has_seams(&p) || has_seams_with_knobs_turned(&p);
    tac_release(allocator, p.noise);
    return refused ? tac_refuse_cut_filter(p.window, error) : TAC_OK;
}
