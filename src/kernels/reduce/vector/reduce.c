/* Reductions to a float, and the least or greatest of a type that f32 holds exactly. */
#include "kernels/exact/wide.h"
#include "kernels/reduce/vector/fold.h"

enum { X, RESULT };

static void bind_reduce(const tac_step *step, tac_kernel_call *call) TAC_RT
{
    const tac_reduce_params *params = step->params;
    tac_fold_plan *plan = tac_plan_of(step);
    tac_view views[] = {[X] = step->operands[1], [RESULT] = step->operands[0]};
    call->tasks = TAC_ISA(tac_plan_fold)(plan, views, 2, params->axes) * params->parts;
    call->cost = tac_loop_count(&plan->lines.loops, 0) * (plan->length / VEC_LANES + 4);
}

static void store(const tac_plane *to, const double *totals, int64_t width, int64_t divisor)
{
    float results[TAC_FOLD_WIDTH];
    double scale = 1 / (double)divisor;
    for (int64_t line = 0; line < width; line++)
        results[line] = (float)(totals[line] * scale);
    if (!tac_is_float(to->dtype)) { /* An empty line has left an infinity. */
        double least = (double)tac_wide_least(to->dtype);
        double greatest = (double)tac_wide_greatest(to->dtype);
        for (int64_t line = 0; line < width; line++)
            results[line] = (float)tac_combine_reals(
                TAC_OP_MIN, greatest, tac_combine_reals(TAC_OP_MAX, least, totals[line]));
    }
    tac_write_plane(to, results, width, 1, width);
}

static void run_reduce(const tac_step *step, tac_worker *worker, int64_t begin, int64_t end) TAC_RT
{
    const tac_reduce_params *params = step->params;
    const tac_fold_plan *plan = tac_plan_of(step);
    const tac_view *result = &step->operands[0], *x = &step->operands[1];
    tac_fold_job job = {.kind = params->combine == TAC_OP_ADD   ? TAC_FOLD_SUM
                                : params->combine == TAC_OP_MUL ? TAC_FOLD_PRODUCT
                                : params->combine == TAC_OP_MIN ? TAC_FOLD_MIN
                                                                : TAC_FOLD_MAX};
    int64_t part_length = plan->length, part_stride = 0;
    if (params->parts > 1) {
        part_length = tac_round_up(tac_ceil_div(plan->length, params->parts), 64);
        part_stride = result->strides[__builtin_ctz(params->axes)];
    }

    for (int64_t task = begin; task < end; task++) {
        int64_t bundle = task, part = tac_take_digit(&bundle, params->parts);
        int64_t offsets[TAC_MAX_LOOP_OPERANDS] = {0};
        job.width = tac_locate_stretch(&plan->lines, bundle, offsets);
        job.data = tac_data_at(worker, x, offsets[X]);
        job.begin = part * part_length;
        job.end = tac_min64(job.begin + part_length, plan->length);
        double totals[TAC_FOLD_WIDTH];
        TAC_ISA(tac_fold)(plan, &job, totals);

        int64_t at = offsets[RESULT] + part * part_stride;
        tac_plane to = {tac_data_at(worker, result, at), 0,
                        tac_stretch_stride(&plan->lines, RESULT), result->dtype};
        store(&to, totals, job.width, step->sizes[0]);
    }
}

TAC_VECTOR_KERNEL(reduce, .plan_bytes = sizeof(tac_fold_plan), .bind = bind_reduce,
                  .variants = TAC_ONE_VARIANT(run_reduce));
