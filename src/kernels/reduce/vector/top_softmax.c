/* A softmax at a few indices, the first of which is the peak's: one pass, which stores nothing. */
#include "kernels/reduce/vector/lines.h"
#include "kernels/vec/maths.h"

#include <math.h>

enum { RESULT, X, INDICES };
enum { CHAINS = 4, BLOCK = 2048 };

/* sum + exp(x), for x <= 0. The terms whose error grows with -x are those too small to count, so it
 * can work in powers of 2, with none of vec_exp's care over the reduction. */
TAC_INLINE vec add_exponential(vec sum, vec x)
{
    typedef uint32_t bits __attribute__((vector_size(sizeof(vec))));
    const float two_to[] = {
        1, 0.693146974F, 0.240222426F, 0.0555073370F, 0.00967151280F, 0.00132647269F};
    const vec log2_e = vec_splat(1.44269504F), shift = vec_splat(0x1.8p23F + 127);
    x = vec_max(vec_splat(-88), x);
    vec exponent = vec_fma(x, log2_e, shift), fraction = vec_fma(x, log2_e, shift - exponent);
    return vec_fma(vec_polynomial(fraction, two_to, 5), (vec)((bits)exponent << 23), sum);
}

static float sum_exponentials(const float *x, int64_t count, float peak)
{
    vec sums[CHAINS] = {0};
    int64_t at = 0;
    for (; at + CHAINS * VEC_LANES <= count; at += CHAINS * VEC_LANES)
        TAC_UNROLLED(i, CHAINS)
            sums[i] = add_exponential(sums[i], vec_load(x + at + i * VEC_LANES) - peak);
    for (; at < count; at += VEC_LANES) {
        vec shifted = vec_load_up_to(x + at, count - at) - peak;
        sums[0] =
            add_exponential(sums[0], vec_keep_first(shifted, count - at, vec_splat(-INFINITY)));
    }
    return vec_sum((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

static void top_of_line(const tac_plane *planes, int64_t length, int64_t k)
{
    const float *x = (const float *)planes[X].data;
    const int32_t *indices = (const int32_t *)planes[INDICES].data;
    float peak = x[indices[0] * planes[X].row_stride], stage[BLOCK];
    double sum = 0;
    for (int64_t start = 0; start < length; start += BLOCK) {
        tac_plane row = tac_column_of(&planes[X], 0, start);
        int64_t count = tac_min64(BLOCK, length - start);
        sum += sum_exponentials(tac_floats_of(&row, 1, count, stage).first, count, peak);
    }
    for (int64_t start = 0; start < k; start += VEC_LANES) {
        int64_t count = tac_min64(VEC_LANES, k - start);
        vec picked = vec_zero();
        for (int64_t i = 0; i < count; i++)
            picked[i] =
                x[indices[(start + i) * planes[INDICES].row_stride] * planes[X].row_stride] - peak;
        picked = vec_exp_of_negative(picked) / (float)sum;
        for (int64_t i = 0; i < count; i++)
            ((float *)planes[RESULT].data)[(start + i) * planes[RESULT].row_stride] = picked[i];
    }
}

static void bind_top_softmax(const tac_step *step, tac_kernel_call *call) TAC_RT
{
    tac_stretches *lines = tac_plan_of(step);
    tac_plan_loops(&lines->loops, step->operands, 3, ~(1U << *(const int *)step->params));
    call->tasks = tac_cut_stretches(lines, 1);
    call->cost = tac_count_axes(&step->operands[X], 0, step->operands[X].rank) * 5 / VEC_LANES;
}

static void run_top_softmax(const tac_step *step, tac_worker *worker, int64_t begin, int64_t end)
    TAC_RT
{
    int axis = *(const int *)step->params;
    for (int64_t task = begin; task < end; task++) {
        int64_t offsets[TAC_MAX_LOOP_OPERANDS] = {0};
        tac_locate_stretch(tac_plan_of(step), task, offsets);
        tac_plane planes[3];
        for (int i = 0; i < 3; i++)
            planes[i] = tac_bundle_plane(step, worker, tac_plan_of(step), offsets, i, axis);
        top_of_line(planes, step->operands[X].dims[axis], step->operands[RESULT].dims[axis]);
    }
}

TAC_VECTOR_KERNEL(top_softmax, .plan_bytes = sizeof(tac_stretches), .bind = bind_top_softmax,
                  .variants = TAC_ONE_VARIANT(run_top_softmax));
