/* Softmax and its logarithm, in three passes: the peak, the sum of exp(x - peak), the result. */
#include "kernels/reduce/vector/lines.h"
#include "kernels/vec/maths.h"

#include <math.h>

enum { RESULT, X };
enum { CHAINS = 4, BLOCK = 64 * VEC_LANES };

/* Every use of the flags is inlined, since for a plain softmax they are constants. */
typedef struct flags {
    bool log, precise;
} flags;

TAC_INLINE vec exponential(vec x, flags how)
{
    return how.precise ? vec_precisely(TAC_OP_EXP, x) : vec_exp_of_negative(x);
}

/* For the logarithm, a term of exactly 1 is counted apart from the sum, whose small terms it would
 * round away. A confident class then has a log-probability that is tiny, and not 0. */
TAC_INLINE vec counted_apart(vec shifted, flags how)
{
    return how.log ? vec_select(shifted == 0, vec_splat(1), vec_zero()) : vec_zero();
}

/* What `finish` needs of the sum. */
TAC_INLINE vec adjustment_for(vec sum, vec ones, flags how)
{
    return how.log ? vec_precisely(TAC_OP_LOG1P, sum + (ones - 1)) : 1 / sum;
}

/* `kept` is x - peak for the logarithm, and otherwise its exponential. */
TAC_INLINE vec finish(vec kept, vec adjustment, flags how)
{
    return how.log ? kept - adjustment : kept * adjustment;
}

/* A NaN may be missed here, but not in the sum. */
TAC_INLINE float peak_of(const float *x, int64_t count)
{
    vec lowest = vec_splat(-INFINITY), chains[CHAINS] = {lowest, lowest, lowest, lowest};
    int64_t at = 0;
    for (; at + CHAINS * VEC_LANES <= count; at += CHAINS * VEC_LANES)
        TAC_UNROLLED(i, CHAINS)
            chains[i] = vec_max(chains[i], vec_load(x + at + i * VEC_LANES));
    vec peak = vec_max(vec_max(chains[0], chains[1]), vec_max(chains[2], chains[3]));
    for (; at < count; at += VEC_LANES)
        peak =
            vec_max(peak, vec_keep_first(vec_load_up_to(x + at, count - at), count - at, lowest));
    return vec_greatest(peak);
}

/* y may be x. */
TAC_INLINE void softmax_row(float *y, const float *x, int64_t count, flags how)
{
    vec peak = vec_splat(peak_of(x, count)), tail = vec_zero(), ones = vec_zero();
    int64_t whole = count - count % VEC_LANES, left = count - whole;
    double sum = 0;
    if (left > 0) {
        vec shifted = vec_load_first(x + whole, left) - peak;
        vec term = vec_keep_first(exponential(shifted, how), left, vec_zero());
        tail = how.log ? shifted : term;
        ones = vec_keep_first(counted_apart(shifted, how), left, vec_zero());
        sum = vec_sum(term - ones);
    }
    for (int64_t start = 0; start < whole; start += BLOCK) {
        vec part = vec_zero();
        for (int64_t i = start, stop = tac_min64(start + BLOCK, whole); i < stop; i += VEC_LANES) {
            vec shifted = vec_load(x + i) - peak, term = exponential(shifted, how);
            vec_store(y + i, how.log ? shifted : term);
            part += term - counted_apart(shifted, how);
            ones += counted_apart(shifted, how);
        }
        sum += vec_sum(part);
    }

    vec adjustment = adjustment_for(vec_splat((float)sum), vec_splat(vec_sum(ones)), how);
    for (int64_t i = 0; i < whole; i += VEC_LANES)
        vec_store(y + i, finish(vec_load(y + i), adjustment, how));
    if (left > 0)
        vec_store_first(y + whole, finish(tail, adjustment, how), left);
}

/* One vector of lines, in place. */
TAC_INLINE void softmax_columns(float *x, int64_t pitch, int64_t count, flags how)
{
    vec peak = vec_load(x), sum = vec_zero(), ones = vec_zero();
    for (int64_t i = 1; i < count; i++)
        peak = vec_max(peak, vec_load(x + i * pitch));
    for (int64_t i = 0; i < count; i++) {
        vec shifted = vec_load(x + i * pitch) - peak, term = exponential(shifted, how);
        vec_store(x + i * pitch, how.log ? shifted : term);
        sum += term - counted_apart(shifted, how);
        ones += counted_apart(shifted, how);
    }
    vec adjustment = adjustment_for(sum, ones, how);
    for (int64_t i = 0; i < count; i++)
        vec_store(x + i * pitch, finish(vec_load(x + i * pitch), adjustment, how));
}

TAC_INLINE void softmax_bundle(const tac_step *step, tac_worker *worker, int64_t task, flags how)
{
    const tac_bundle_plan *plan = tac_plan_of(step);
    int axis = ((const tac_softmax_params *)step->params)->axis;
    int64_t offsets[TAC_MAX_LOOP_OPERANDS] = {0},
            width = tac_locate_stretch(&plan->lines, task, offsets);
    int64_t count = step->operands[X].dims[axis];
    tac_plane x = tac_bundle_plane(step, worker, &plan->lines, offsets, X, axis);
    tac_plane result = tac_bundle_plane(step, worker, &plan->lines, offsets, RESULT, axis);
    float *workspace = (float *)worker->scratch;

    if (plan->across) {
        int64_t pitch = tac_round_up(width, VEC_LANES);
        tac_read_plane(workspace, pitch, &x, count, width);
        for (int64_t line = 0; line < width; line += VEC_LANES)
            softmax_columns(workspace + line, pitch, count, how);
        tac_write_plane(&result, workspace, pitch, count, width);
        return;
    }
    for (int64_t line = 0; line < width; line++) {
        tac_plane from = tac_column_of(&x, line, 0), to = tac_column_of(&result, line, 0);
        bool direct = tac_is_float_row(&to);
        softmax_row(direct ? (float *)to.data : workspace,
                    tac_floats_of(&from, 1, count, workspace).first, count, how);
        if (!direct)
            tac_write_plane(&to, workspace, count, 1, count);
    }
}

static void bind_softmax(const tac_step *step, tac_kernel_call *call) TAC_RT
{
    int axis = ((const tac_softmax_params *)step->params)->axis;
    tac_bundle_plan *plan = tac_plan_of(step);
    const tac_view *x = &step->operands[X];
    tac_plan_loops(&plan->lines.loops, step->operands, 2, ~(1U << axis));
    int64_t width = tac_lines_in_workspace(x->dims[axis]);
    plan->across = width > 0 && tac_goes_across(&plan->lines, X, x->dims[axis], x->strides[axis]);
    call->tasks = tac_cut_stretches(&plan->lines, tac_max64(width, 1));
    call->cost = tac_count_axes(x, 0, x->rank) * 12 / VEC_LANES;
}

static void run_softmax(const tac_step *step, tac_worker *worker, int64_t begin, int64_t end) TAC_RT
{
    const tac_softmax_params *params = step->params;
    for (int64_t task = begin; task < end; task++) {
        if (params->precise || params->log)
            softmax_bundle(step, worker, task, (flags){params->log, params->precise});
        else
            softmax_bundle(step, worker, task, (flags){false, false});
    }
}

static int64_t softmax_scratch_bytes(const tac_step *step) TAC_RT
{
    int axis = ((const tac_softmax_params *)step->params)->axis;
    const tac_view *x = &step->operands[X];
    return tac_max64(tac_times(x->dims[axis], sizeof(float)), tac_workspace_bytes(x, axis));
}

TAC_VECTOR_KERNEL(softmax, .plan_bytes = sizeof(tac_bundle_plan),
                  .scratch_bytes = softmax_scratch_bytes, .bind = bind_softmax,
                  .variants = TAC_ONE_VARIANT(run_softmax));
