/* The tables of inputs and weights that a resize works from. */
#include "kernels/resize/resize.h"

static void start_sampler(tac_sampler *sampler, const tac_step *step, const tac_worker *worker,
                          int direction, int64_t outputs)
{
    const tac_resize_direction *d =
        &((const tac_resize_params *)step->params)->directions[direction];
    const tac_view *input = tac_resize_input(step), *region = input + 1;
    float ends[2];
    bool has_region = d->place >= 0 && ((const tac_resize_params *)step->params)->has_region;
    if (has_region) {
        const float *numbers = (const float *)tac_data(worker, region);
        ends[0] = numbers[d->place * region->strides[0]];
        ends[1] = numbers[(d->place + region->dims[0] / 2) * region->strides[0]];
    }
    tac_sampler_start(sampler, &d->how, tac_size_along(input, d->axis), outputs,
                      has_region ? ends : NULL);
}

/* Drops the outputs that lie outside the input, which are at the two ends. */
static void drop_outside(tac_sampled *s)
{
    tac_taps *t = &s->taps;
    int64_t begin = 0, end = t->count;
    while (begin < end && t->firsts[begin] < 0)
        begin++;
    while (begin < end && t->firsts[end - 1] < 0)
        end--;
    for (int64_t tap = 0; end - begin < t->count && tap < t->taps; tap++)
        for (int64_t i = begin; i < end; i++)
            t->weights[tap * (end - begin) + i - begin] = t->weights[tap * t->count + i];
    t->firsts += begin;
    t->count = end - begin;
    s->begin += begin;
}

tac_sampled tac_sample_direction(const tac_step *step, const tac_worker *worker,
                                 const tac_resize_scratch *scratch, int direction, int64_t size)
    TAC_RT
{
    int64_t before = step->sizes[TAC_RESIZE_BEFORE + direction];
    int64_t after = step->sizes[TAC_RESIZE_AFTER + direction];
    tac_sampled s = {.taps = {.firsts = (int32_t *)worker->scratch + scratch->firsts[direction],
                              .weights = (float *)worker->scratch + scratch->weights[direction]},
                     .begin = tac_max64(before, 0)};
    tac_taps *t = &s.taps;
    t->count = tac_max64(size - s.begin - tac_max64(after, 0), 0);
    if (t->count == 0)
        return s;

    tac_sampler sampler;
    start_sampler(&sampler, step, worker, direction, size - before - after);
    t->taps = sampler.taps;
    tac_sampler_skip(&sampler, tac_max64(-before, 0));
    for (int64_t i = 0; i < t->count; i++)
        t->firsts[i] = (int32_t)tac_sampler_next(&sampler, t->weights + i, t->count);
    drop_outside(&s);
    if (t->count > 0) {
        s.low = tac_max64(tac_min64(t->firsts[0], t->firsts[t->count - 1]), 0);
        s.inputs = tac_max64(t->firsts[0], t->firsts[t->count - 1]) + t->taps - s.low;
    }
    return s;
}

void tac_index_columns(tac_sampled *x, int64_t width) TAC_RT
{
    tac_taps *t = &x->taps;
    for (int64_t i = 0; i < t->count; i++) {
        int64_t first = tac_max64(t->firsts[i] - x->low, 0);
        t->firsts[i] = (int32_t)((x->mirrored ? x->inputs - t->taps - first : first) * width);
    }
    memset(t->firsts + t->count, 0, TAC_RESIZE_SLACK * sizeof *t->firsts);
    for (int64_t tap = 0; x->mirrored && tap < t->taps / 2; tap++) {
        float *a = t->weights + tap * t->count, *b = t->weights + (t->taps - 1 - tap) * t->count;
        for (int64_t i = 0; i < t->count; i++) {
            float kept = a[i];
            a[i] = b[i];
            b[i] = kept;
        }
    }
}
