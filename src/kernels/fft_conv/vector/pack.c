/* Transforms a filter's partitions. A level's are [output][strip][input][partition][STRIP]. */
#include "kernels/fft_conv/vector/transform.h"

enum { SPECTRA, FILTER };

static int64_t pack_scratch(const tac_step *step) TAC_RT
{
    const tac_fft_conv_params *params = step->params;
    return 4 * params->levels[params->level_count - 1].size * (int64_t)sizeof(float);
}

static void bind_pack(const tac_step *step, tac_kernel_call *call) TAC_RT
{
    call->tasks = step->operands[FILTER].dims[0];
    call->cost *= 4;
}

/* `youngest` is the last tap of an output's first input. The inverse's scale goes in here. */
static void pack_level(const tac_step *step, const tac_partition_level *level,
                       const float *youngest, cvec *spectra, float *scratch)
{
    const tac_fft_conv_params *params = step->params;
    const int64_t *strides = step->operands[FILTER].strides;
    int64_t size = level->size, count = params->problem.inputs * level->partitions;
    transform t = {(const cvec *)params->twiddles, level, (cvec *)scratch, scratch + 2 * size,
                   scratch + 3 * size};
    memset(t.newer, 0, (size_t)size * sizeof(float));
    float scale = 1 / (float)size;
    for (int64_t i = 0; i < count; i++) {
        const float *taps = youngest + i / level->partitions * strides[1];
        int64_t age = level->first_tap + i % level->partitions * size;
        for (int64_t k = 0; k < size; k++, age++)
            t.older[k] = age < params->problem.taps ? taps[-age * strides[2]] * scale : 0;
        TAC_ISA(tac_transform_tiles)(&t, spectra + i * STRIP, count * STRIP, 0, tiles_of(level));
    }
}

static void run_pack(const tac_step *step, tac_worker *worker, int64_t begin, int64_t end) TAC_RT
{
    const tac_fft_conv_params *params = step->params;
    const tac_fft_conv_problem *p = &params->problem;
    const tac_view *filter = &step->operands[FILTER];
    for (int64_t channel = begin; channel < end; channel++) {
        int64_t last = channel * filter->strides[0] + (p->taps - 1) * filter->strides[2];
        float *group = (float *)tac_data_at(worker, &step->operands[SPECTRA],
                                            channel / p->outputs * params->group_floats);
        for (int i = 0; i < params->level_count; i++) {
            const tac_partition_level *level = &params->levels[i];
            int64_t floats = p->inputs * level->partitions * 2 * level->size;
            pack_level(step, level, (const float *)tac_data_at(worker, filter, last),
                       (cvec *)(group + level->spectra + channel % p->outputs * floats),
                       (float *)worker->scratch);
        }
    }
}

TAC_VECTOR_KERNEL(pack_spectra, .scratch_bytes = pack_scratch, .bind = bind_pack,
                  .variants = TAC_ONE_VARIANT(run_pack));
