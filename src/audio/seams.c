/* A model of fixed size with no state starts afresh at each call. That is right for one that works
 * sample by sample, or frame by frame, and wrong for a filter that was exported at a fixed length.
 * Nothing in a context says which it is, so this plays noise through it to see. */
#include "audio/network.h"
#include "base/error.h"
#include "base/numbers.h"

#include <inttypes.h>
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

/* The model's result for the window that ends where `x` has had its length. */
static void respond(const probe *p, float *y, const float *x)
{
    tac_reset(p->network->ctx);
    for (int64_t at = 0; at < p->length; at += p->given)
        tac_network_call(p->network, y, x + at, p->given);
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

/* Fills `other` with the result when `count` frames of the window, from `start`, are different. */
static void change_input(const probe *p, int64_t start, int64_t count)
{
    memcpy(p->changed, p->noise, (size_t)p->length * sizeof(float));
    memcpy(p->changed + p->length - p->window + start, p->noise + p->length,
           (size_t)count * sizeof(float));
    respond(p, p->other, p->changed);
}

/* A filter carries sound across the middle of the window, but not to both of its ends, as a
 * transform of the whole frame does. */
static bool is_filter(const probe *p)
{
    int64_t half = p->window / 2, middle = p->given / 2, end = tac_ceil_div(p->given, 8);
    change_input(p, 0, half);
    bool crosses = differ(p, p->first + middle, p->other + middle, p->given - middle);
    bool reaches_last = differ(p, p->first + p->given - end, p->other + p->given - end, end);
    change_input(p, half, p->window - half);
    crosses |= differ(p, p->first, p->other, middle);
    return crosses && !(reaches_last && differ(p, p->first, p->other, end));
}

static bool has_seams(probe *p)
{
    uint32_t random = 1;
    for (int64_t i = 0; i < 2 * p->length; i++) {
        random = random * 1664525 + 1013904223;
        p->noise[i] = (float)(random >> 8) * 0x1p-24F - 0.5F;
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

tac_status tac_check_seams(tac_network *network, const tac_allocator *allocator, tac_error *error)
{
    if (network->window == 0 || network->hop == 1)
        return TAC_OK;
    probe p = {.network = network, .window = network->window, .given = network->hop};
    p.length = tac_round_up(p.window, p.given);
    p.noise = tac_allocate(allocator, (size_t)(3 * p.length + 2 * p.given), sizeof(float));
    if (!p.noise)
        return tac_error_set(error, TAC_ERR_MEMORY, "cannot play this model: out of memory.");
    p.changed = p.noise + 2 * p.length;
    p.first = p.changed + p.length;
    p.other = p.first + p.given;
    bool refused = has_seams(&p);
    tac_release(allocator, p.noise);
    if (!refused)
        return TAC_OK;
    return tac_error_set(
        error, TAC_ERR_UNSUPPORTED,
        "cannot play this model: it is a filter whose length is fixed at %" PRId64
        " frames, so it would forget its past at each call. Export it with a "
        "symbolic time axis. To play it in separate pieces all the same, set `hop`.",
        p.window);
}
